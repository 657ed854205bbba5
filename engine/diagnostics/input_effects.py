"""Reduce a function of many inputs to one or two: partial dependence, slices and rankings."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from engine.core.encoding import InputColumn, expand_indicators
from engine.core.progress import map_with_progress
from engine.core.sample import Array, Sample

_MAX_SUMMARY_ROWS = 5000  # for a ranking or a regression between inputs
_MAX_BIN_COUNT = 10
_BLOCK_SIZE = 1000  # points evaluated between two checkpoints


class PrincipalPlane(NamedTuple):
    """The plane of the first two principal components of x / `scales`."""

    mean: Array
    scales: Array
    components: Array  # (2, inputs)
    variance_fractions: Array  # (2,)

    @classmethod
    def fit(cls, sample: Sample) -> PrincipalPlane:
        mean = sample.x.mean(axis=0)
        centred = (sample.x - mean) / sample.scales
        variances, vectors = np.linalg.eigh(centred.T @ centred)
        components = np.vstack([vectors.T[::-1], np.zeros_like(mean)])[:2]
        # The sign of an eigenvector is arbitrary, so make its largest entry positive.
        components *= np.sign(components[[0, 1], np.abs(components).argmax(axis=1)])[:, None]
        fractions = np.append(variances[::-1], 0)[:2].clip(0) / (variances.sum() or 1)
        return cls(mean, sample.scales, components, fractions)

    def project_inputs(self, x: Array) -> Array:
        return np.asarray((x - self.mean) / self.scales @ self.components.T)

    def embed_points(self, points: Array) -> Array:
        return np.asarray(points @ self.components * self.scales + self.mean)


def read_column(x: Array, column: InputColumn) -> Array:
    """Return the number, or the category's code, of each row of `x`."""
    return column.read_codes(x) if column.categories else x[:, column.start]


def find_observed_rows(sample: Sample, columns: Sequence[InputColumn]) -> Array:
    """Return the indices of the rows in which none of `columns` is imputed."""
    if sample.missing_mask is None:
        return np.arange(sample.n)
    return np.flatnonzero(~sample.missing_mask[:, [c.start for c in columns]].any(axis=1))


def select_representative_rows(sample: Sample, max_count: int) -> Sample:
    """Return at most `max_count` rows, evenly spaced in the order of y, to keep its mean."""
    if sample.n <= max_count:
        return sample
    ranks = ((np.arange(max_count) + 0.5) * sample.n / max_count).astype(int)
    return sample.take_rows(np.argsort(sample.y, kind="stable")[ranks])


def select_informative_columns(
    sample: Sample, candidates: Sequence[InputColumn], count: int
) -> list[InputColumn]:
    """Select `count` of `candidates`, each the one whose bins explain most of what is left of y.

    No model is involved, so a plot keeps its axes while the learners change.
    """
    sample = select_representative_rows(sample, _MAX_SUMMARY_ROWS)
    targets = np.eye(sample.class_count)[sample.y] if sample.class_count else sample.y[:, None]
    residuals, remaining, selected = targets - targets.mean(axis=0), list(candidates), []
    for _ in range(min(count, len(remaining))):
        fits = [_fit_bin_means(sample, column, residuals) for column in remaining]
        best_index = int(np.argmax([score for score, _ in fits]))
        selected.append(remaining.pop(best_index))
        residuals = residuals - fits[best_index][1]
    return selected


def _fit_bin_means(sample: Sample, column: InputColumn, targets: Array) -> tuple[float, Array]:
    """Return the explained sum of squares beyond chance, and each row's mean of its bin."""
    values = read_column(sample.x, column)
    if not column.categories:
        bin_count = int(np.clip(np.sqrt(sample.n) / 2, 2, _MAX_BIN_COUNT))
        edges = np.quantile(values, np.arange(1, bin_count) / bin_count)
        values = np.searchsorted(edges, values) + np.searchsorted(edges, values, "right")
    _, bins, counts = np.unique(values, return_inverse=True, return_counts=True)
    means = np.column_stack([np.bincount(bins, target) / counts for target in targets.T])[bins]
    chance = (len(counts) - 1) * (targets**2).sum() / sample.n
    return float((means**2).sum() - chance) if len(counts) > 1 else -np.inf, means


def evaluate_in_blocks(function: Callable[[Array], Array], x: Array) -> Array:
    blocks = np.array_split(x, -(-len(x) // _BLOCK_SIZE))
    with np.errstate(over="ignore", invalid="ignore"):  # a very wide range may overflow
        return np.concatenate(map_with_progress(function, blocks))


def compute_partial_dependence(
    function: Callable[[Array], Array], x: Array, column: InputColumn, values: Array
) -> Array:
    """Return the mean of `function` over the rows of `x`, with `column` at each of `values`."""
    points = np.tile(x, (len(values), 1))
    points[:, column.inputs] = _encode_values(values, column).repeat(len(x), axis=0)
    outputs = evaluate_in_blocks(function, points)
    return np.asarray(outputs.reshape(len(values), len(x), *outputs.shape[1:]).mean(axis=1))


def build_slice_inputs(
    sample: Sample, columns: Sequence[InputColumn], points: Array, is_conditional: bool
) -> Array:
    """Return the inputs at which `columns` have the values in the rows of `points`.

    Every other column has its mean or its most frequent category. If `is_conditional`, a numeric
    one follows its linear regression on `columns` instead, which keeps the slice near the data.
    """
    sample = select_representative_rows(sample, _MAX_SUMMARY_ROWS)
    indices = np.concatenate([np.arange(sample.input_count)[c.inputs] for c in columns])
    encoded = np.hstack([_encode_values(v, c) for v, c in zip(points.T, columns, strict=True)])
    x = np.tile(sample.encoder.fill_values, (len(points), 1))
    if is_conditional:
        numeric = [column.start for column in sample.names.columns if not column.categories]
        mean, spreads = sample.x.mean(axis=0), sample.x[:, indices].std(axis=0)
        spreads[spreads == 0] = 1
        centred = sample.x - mean
        slopes = np.linalg.lstsq(centred[:, indices] / spreads, centred[:, numeric], 1e-6)[0]
        x[:, numeric] += (encoded - mean[indices]) / spreads @ slopes
    x[:, indices] = encoded
    return x


def _encode_values(values: Array, column: InputColumn) -> Array:
    """Return the inputs for `values` of `column`. A code is rounded to the nearest category."""
    if column.categories:
        values = np.rint(values).clip(0, len(column.categories) - 1)
    return expand_indicators(values[:, None].astype(float), [column._replace(start=0)])
