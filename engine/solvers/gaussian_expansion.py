"""Sums of Gaussians at many points of the plane, by a tensor-product Chebyshev expansion.

A Gaussian is a product of one factor for each input, and over a bounded interval each factor is a
short Chebyshev series. So the cost of a query does not depend on the number of Gaussians. The error
is below 1e-13·Σ|weight|.
"""

import numpy as np

from engine.core.progress import iterate_chunks
from engine.core.sample import Array

# A series reaches rounding error with this many terms, plus this many for each σ of its interval.
_BASE_TERM_COUNT, _TERMS_PER_SIGMA = 14, 4.2
_MIN_QUERIES = 1000  # fewer do not repay the expansion
# Costs, relative to one term of the direct sum.
_RECURRENCE_COST, _PRODUCT_COST = 0.4, 0.012
_BLOCK_SIZE = 2048


def sum_gaussians(weights: Array, centres: Array, queries: Array) -> Array | None:
    """Return Σₖ wₖ·exp(−½|query − centreₖ|²) as (..., m), for (..., k) `weights`.

    Return None if the direct sum is faster.
    """
    from numpy.polynomial.chebyshev import chebvander

    if queries.shape[1] != 2 or len(queries) < _MIN_QUERIES or not len(centres):
        return None
    columns, flat_weights = np.ascontiguousarray(queries.T), weights.reshape(-1, len(centres))
    lows, widths = columns.min(axis=1), np.ptp(columns, axis=1)
    term_counts = np.ceil(_BASE_TERM_COUNT + _TERMS_PER_SIGMA * widths)
    with np.errstate(over="ignore"):
        product_count = len(flat_weights) * term_counts.prod()
    cost = _RECURRENCE_COST * term_counts.sum() + _PRODUCT_COST * product_count
    if not (cost < len(centres) and widths.all()):
        return None
    first, second = map(
        _expand_gaussians, centres.T - lows[:, None], widths, term_counts, strict=True
    )
    coefficients = (first * flat_weights[:, None]) @ second.T
    positions = (columns - lows[:, None]) / widths[:, None] * 2 - 1
    sums = np.empty((len(flat_weights), len(queries)))
    for block in iterate_chunks(len(queries), _BLOCK_SIZE):
        first_terms = chebvander(positions[0, block], len(first) - 1).T
        second_terms = chebvander(positions[1, block], len(second) - 1).T
        sums[:, block] = np.einsum("wim,im->wm", coefficients @ second_terms, first_terms)
    return sums.reshape(*weights.shape[:-1], -1)


def _expand_gaussians(centres: Array, width: float, term_count: float) -> Array:
    """Return the (terms, k) Chebyshev coefficients on [0, `width`] of Gaussians at `centres`."""
    from numpy.polynomial.chebyshev import chebpts1, chebvander

    nodes = chebpts1(int(term_count))
    squared_distances = np.square((nodes[:, None] + 1) * (width / 2) - centres)
    values = np.exp(-0.5 * np.minimum(squared_distances, 200))  # subnormal numbers are slow
    coefficients = chebvander(nodes, len(nodes) - 1).T @ values * (2 / len(nodes))
    coefficients[0] /= 2
    return np.asarray(coefficients)
