"""Convergence diagnostics of Markov chains: split R-hat and the effective sample size.

Both take (draws, chains, quantities) arrays and use ranks, so heavy tails do not distort them.
"""

import numpy as np

from engine.core.sample import Array


def compute_split_r_hat(draws: Array) -> Array:
    """Return each quantity's R-hat, which is near 1 if all half-chains have one distribution.

    It is the larger of the values for the draws and for their distances from the median.
    """
    distances = np.abs(draws - np.median(draws, axis=(0, 1)))
    variances = [_compute_variances(_split_and_normalize(values)) for values in (draws, distances)]
    return np.asarray(np.sqrt(np.max([pooled / within for within, pooled in variances], axis=0)))


def compute_effective_sample_size(draws: Array) -> Array:
    """Return the number of independent draws that would locate each quantity as precisely."""
    halves = _split_and_normalize(draws)
    length, half_count, _ = halves.shape
    within, pooled = _compute_variances(halves)
    spectrum = np.fft.rfft(halves - halves.mean(axis=0), 2 * length, axis=0)
    autocovariances = np.fft.irfft(np.abs(spectrum) ** 2, axis=0)[:length].mean(axis=1) / length
    correlations = 1 - (within - autocovariances) / pooled
    correlations[0] = 1
    # Geyer's initial monotone sequence: sums of adjacent lags are positive and decreasing.
    pair_sums = correlations[: length - 1 : 2] + correlations[1::2]
    correlation_time = 2 * np.minimum.accumulate(pair_sums).clip(0).sum(axis=0) - 1
    # Negative correlation can give more than the number of draws, which is not reported.
    return np.asarray(length * half_count / np.maximum(correlation_time, 1))


def _split_and_normalize(draws: Array) -> Array:
    """Split each chain in two, and replace each value by the normal quantile of its rank."""
    from scipy.special import ndtri

    length = len(draws) // 2
    halves = np.concatenate([draws[:length], draws[-length:]], axis=1)
    columns = halves.reshape(-1, halves.shape[-1]).T
    ranks = [
        (ordered.searchsorted(column, "left") + ordered.searchsorted(column, "right") + 1) / 2
        for column, ordered in zip(columns, np.sort(columns), strict=True)
    ]
    quantiles = ndtri((np.transpose(ranks) - 3 / 8) / (columns.shape[1] + 1 / 4))
    return np.asarray(quantiles).reshape(halves.shape)


def _compute_variances(chains: Array) -> tuple[Array, Array]:
    """Return the mean variance within a chain, and the estimate of the variance over all."""
    within = chains.var(axis=0, ddof=1).mean(axis=0) + 1e-12
    return within, within * (1 - 1 / len(chains)) + chains.mean(axis=0).var(axis=0, ddof=1)
