"""How complex a linear regression the sample supports, judged by the variance of its predictions.

A score computed at the sample's points cannot detect a fit that diverges between or beyond them.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from engine.core.sample import Array, Sample
from engine.models.bases import Basis

from .factorization import FactorizedDesign

_MAX_HELD_OUT_VARIANCE = 10  # of the prediction at a point left out, relative to the variance of y
_DECISIVE_RATIO = 2  # between median squared residuals
_POINTS_PER_HELD_OUT, _MAX_HELD_OUT_POINTS = 50, 4
_MAX_LEVERAGE_POINTS = 2000
_MAX_VARIANCE_NODES = 300
_POINTS_PER_TAIL_POINT, _MIN_TAIL_POINTS, _MAX_TAIL_POINTS = 20, 2, 10
_TAIL_MEAN_EXCESSES = 3  # an exponential tail has 5% of its points beyond this many
_LONG_TAIL_RATIO = 3  # between the distances from the median to the two extremes

_UNSUPPORTED_MINIMUM_NOTE = (
    "A more complex fit has a slightly lower validation risk, but was not selected: between and "
    "beyond the points, its variance exceeds that of the noise."
)


class CandidateFeatures(NamedTuple):
    """The features of several candidates. Variances are relative to the noise."""

    q: Array  # (rows, n): the rows of each candidate are orthonormal, and span its features
    row_mask: Array  # (candidates, rows): 1 where the row belongs to the candidate, else 0
    gap_variances: Array  # of each least-squares fit between the points
    tail_variances: Array  # of each least-squares fit at the worse of `estimate_tail_points`

    @classmethod
    def from_design(cls, design: FactorizedDesign, sizes: Sequence[int]) -> CandidateFeatures:
        """Return the features of each prefix of the basis with `sizes` terms."""
        orthonormal = design.orthonormal
        term_indices = np.flatnonzero(orthonormal.independent_mask)
        directions = orthonormal.transform.T[term_indices]
        row_mask = (term_indices < np.array(sizes)[:, None]).astype(float)
        gap_variances = tail_variances = np.zeros(len(sizes))
        if design.sample.input_count == 1:
            x = np.sort(design.sample.x[:, 0])
            nodes = np.concatenate([estimate_tail_points(x)[:, None], _build_gap_nodes(x)])
            variances = row_mask @ np.square(directions @ design.basis.compute_features(nodes))
            gap_variances, tail_variances = variances[:, 2:].mean(1), variances[:, :2].max(1)
        return cls(design.build_matrix(directions), row_mask, gap_variances, tail_variances)

    @classmethod
    def from_separate_designs(cls, designs: Sequence[FactorizedDesign]) -> CandidateFeatures:
        """Return the features of candidates that each have their own design."""
        parts = [cls.from_design(design, [design.basis.size]) for design in designs]
        return cls(
            np.concatenate([part.q for part in parts]),
            np.repeat(np.eye(len(parts)), [len(part.q) for part in parts], axis=1),
            np.concatenate([part.gap_variances for part in parts]),
            np.concatenate([part.tail_variances for part in parts]),
        )


def count_supported_candidates(
    candidates: CandidateFeatures, sample: Sample, max_tail_variance: float = np.inf
) -> int:
    """Return the number of `candidates` before the first that `sample` does not determine.

    The first candidate, and those with no more terms than a linear function, always count, as do
    those up to a decisively better one. `max_tail_variance` is relative to the variance of y.
    """
    q, row_mask, gap_variances, tail_variances = candidates
    y = sample.y - sample.y.mean()
    y_variance = float(y @ y) / sample.n
    squared_residuals = np.square(y - (row_mask * (q @ y)) @ q)
    term_counts = row_mask.sum(axis=1)
    has_freedom = term_counts < sample.n - 1
    unbiased_variances = (
        squared_residuals[has_freedom].sum(1) / (sample.n - term_counts)[has_freedom]
    )
    noise_variance = min(unbiased_variances.tolist(), default=y_variance)
    count = max(int((term_counts <= sample.input_count + 1).sum()), 1)
    # A point that every candidate interpolates, such as a category's only one, decides nothing.
    is_relevant = row_mask[count - 1] @ np.square(q) < 1 - 1e-13
    # As fractions of their limits. At a gap variance of 1, a fit is worse than a constant.
    relative_variances = np.maximum(
        np.maximum(gap_variances, tail_variances / max_tail_variance),
        _compute_held_out_variances(q[:, is_relevant], row_mask) / _MAX_HELD_OUT_VARIANCE,
    )
    is_unsupported = (term_counts == sample.n) | (noise_variance * relative_variances > y_variance)
    if not is_unsupported[count:].any():
        return len(row_mask)
    count += int(is_unsupported[count:].argmax())
    return max(count, _count_required_candidates(squared_residuals, term_counts, count - 1))


def _count_required_candidates(
    squared_residuals: Array, term_counts: Array, last_index: int
) -> int:
    """Return the count up to a candidate decisively better than that at `last_index`, or 0.

    One far x makes every flexible candidate unsupported. Ending before them would discard what
    the other points show clearly. The criterion is BIC with twice its penalty.
    """
    n = squared_residuals.shape[1]
    scores = (
        n * np.log(np.maximum(squared_residuals.sum(axis=1), 1e-300)) + 2 * np.log(n) * term_counts
    )
    best_index = int(np.where(term_counts <= n / 2, scores, np.inf).argmin())
    # Medians, because fitting the far points themselves is no gain.
    best_median, last_median = np.median(squared_residuals[[best_index, last_index]], axis=1)
    return best_index + 1 if _DECISIVE_RATIO * best_median < last_median else 0


def _compute_held_out_variances(q: Array, row_mask: Array) -> Array:
    """Leave out each candidate's points of highest leverage; return the largest variance at one.

    Relative to the noise, their predictions have the covariance S(I − S)⁻¹, where S is their block
    of the hat matrix.
    """
    point_count = min(max(q.shape[1] // _POINTS_PER_HELD_OUT, 1), _MAX_HELD_OUT_POINTS)
    point_indices = np.argsort(row_mask @ np.square(q))[:, -point_count:]
    blocks = q.T[point_indices] * row_mask[:, None]
    leverages, axes = np.linalg.eigh(blocks @ blocks.mT)
    variances = np.matvec(np.square(axes), leverages / np.maximum(1 - leverages, 1e-16))
    return np.asarray(variances.max(axis=1, initial=0))


def estimate_tail_points(values: Array) -> Array:
    """Return two points, as far below and above the `values` of one input as a new one may fall.

    Each tail is taken to be exponential, with the mean excess of its outermost points as its scale.
    """
    x = np.sort(values)
    count = min(max(len(x) // _POINTS_PER_TAIL_POINT, _MIN_TAIL_POINTS), _MAX_TAIL_POINTS)
    lowest, highest = x[: count + 1], x[-count - 1 :]
    excesses = np.array([(lowest - lowest[-1]).sum(), (highest - highest[0]).sum()]) / count
    return np.asarray(x[[0, -1]] + _TAIL_MEAN_EXCESSES * excesses)


def has_long_tail(values: Array) -> bool:
    """Return whether `values` extend much further on one side of their median than on the other."""
    extents = np.abs(np.array([values.min(), values.max()]) - np.median(values))
    return bool(extents.max() > _LONG_TAIL_RATIO * extents.min())


def subsample_with_extremes(sample: Sample) -> Sample:
    """Return a small `sample`; of a large one, its most outlying points and a spread of others."""
    if sample.n <= _MAX_LEVERAGE_POINTS:
        return sample
    deviations = np.abs(sample.x - sample.x.mean(axis=0))
    distances = (deviations / np.maximum(deviations.mean(axis=0), 1e-300)).max(axis=1)
    order, count = np.argsort(-distances), _MAX_LEVERAGE_POINTS // 2
    return sample.take_rows(np.r_[order[:count], order[count :: (sample.n - count) // count]])


def compute_mean_squares(basis: Basis, directions: Array, sample: Sample) -> Array:
    """Return the mean square at a new x of each function in the (k, size) `directions`."""
    if sample.input_count > 1:
        return _compute_mean_squares_at(basis, directions, _reflect_nearest_neighbours(sample))
    # A new x is equally likely to fall in each of the n + 1 gaps around the n values.
    x = np.sort(sample.x[:, 0])
    # The outer gaps are unknown: take twice the mean gap, or the nearest two gaps in a long tail.
    min_gap, neighbour = 2 * (x[-1] - x[0]) / sample.n, min(2, sample.n - 1)
    low_gap, high_gap = np.maximum([x[neighbour] - x[0], x[-1] - x[-1 - neighbour]], min_gap)
    edges = np.r_[x[0] - low_gap, x, x[-1] + high_gap]
    return _compute_mean_squares_at(basis, directions, _build_gap_nodes(edges))


def _compute_mean_squares_at(basis: Basis, directions: Array, nodes: Array) -> Array:
    return np.asarray(np.square(directions @ basis.compute_features(nodes)).mean(axis=1))


def _build_gap_nodes(edges: Array) -> Array:
    """Return (m, 1) nodes, equally many in each gap between the sorted `edges`."""
    gap_count = max(len(edges) - 1, 1)
    node_count = min(3 * gap_count, _MAX_VARIANCE_NODES)
    positions = (np.arange(node_count) + 0.5) * gap_count / node_count
    return np.asarray(np.interp(positions, np.arange(len(edges)), edges))[:, None]


def _reflect_nearest_neighbours(sample: Sample) -> Array:
    """Return 2x − x′ for points x with nearest neighbour x′: as far from `sample` as a new x."""
    x = sample.x[:: -(-sample.n // _MAX_VARIANCE_NODES)]
    columns = (x / np.maximum(x.std(axis=0), 1e-300)).T
    distances = np.square(columns[:, :, None] - columns[:, None]).sum(axis=0)
    np.fill_diagonal(distances, np.inf)
    return np.asarray(2 * x - x[distances.argmin(axis=1)])


def exclude_unsupported(risks: Array, variances: Array | None) -> tuple[Array, tuple[str, ...]]:
    """Return `risks` with infinity for unsupported fits, and a note if that moves the minimum.

    `variances` are those of the fits at a new x, relative to the noise. A fit with variance v > 1
    is supported only if its risk is v² times lower than that of every fit with v ≤ 1.
    """
    if variances is None:
        return risks, ()
    is_stable = variances <= max(1, variances.min())
    max_risk = np.fmin.reduce(risks[is_stable], initial=np.inf)
    is_excluded = ~is_stable & (risks * variances**2 > max_risk)
    supported_risks = np.where(is_excluded, np.inf, risks)
    is_minimum_moved = np.fmin.reduce(risks) < np.fmin.reduce(supported_risks)
    return supported_risks, (_UNSUPPORTED_MINIMUM_NOTE,) * bool(is_minimum_moved)
