"""Counts, means and covariances of groups of points, and their reuse between folds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from engine.core.cache import cache_for_sample
from engine.core.errors import Refusal
from engine.core.progress import iterate_chunks, map_with_progress
from engine.core.sample import Array, Sample

from .normals import BLOCK_SIZE, compute_outer_products, extract_variances

_MIN_DOWNDATE_SIZE = 20_000  # entries of x; below this, a direct pass is as fast
_MIN_RETAINED_SCATTER = 0.25  # a downdate that removes more would amplify rounding errors


class GroupMoments(NamedTuple):
    """Maximum-likelihood estimates for each group; all zero for an empty group."""

    counts: Array  # (..., groups)
    means: Array  # (..., groups, d)
    covariances: Array  # (..., groups, d, d)


def compute_mean_and_covariance(x: Array) -> tuple[Array, Array]:
    """Return the (..., d) mean and the (..., d, d) ML covariance of (..., n, d) `x`."""
    *batch_shape, n, d = x.shape
    _validate_point_count(n)
    ones = np.ones(n)
    initial_mean = ones @ x / n
    # A second pass about the initial mean is accurate at any offset, and exactly 0 for ties.
    correction, scatter = np.zeros((*batch_shape, d)), np.zeros((*batch_shape, d, d))
    for rows in iterate_chunks(n, max(BLOCK_SIZE * n // x.size, 128)):
        deviations = np.subtract(x[..., rows, :].mT, initial_mean[..., None], order="C")
        correction += deviations @ ones[rows]
        scatter += deviations @ deviations.mT
    correction /= n
    return initial_mean + correction, scatter / n - compute_outer_products(correction)


def compute_class_moments(sample: Sample) -> GroupMoments:
    """Return the moments of each class, or of one group of all points if there are no classes."""
    _validate_point_count(sample.n)
    if sample.n * sample.input_count < _MIN_DOWNDATE_SIZE or sample.x.ndim > 2:
        return _compute_moments(sample)

    def compute_shared_moments() -> GroupMoments:
        if (origin := sample.origin) and not sample.has_encoded_inputs:
            held_out = _compute_moments(origin.sample.take_rows(origin.held_out_rows))
            if moments := _downdate_moments(compute_class_moments(origin.sample), held_out):
                return moments
        return _compute_moments(sample)

    return cache_for_sample(sample, GroupMoments, compute_shared_moments)


def compute_fold_moments(sample: Sample, held_out_points: Sequence[Array]) -> GroupMoments | None:
    """Return the moments of unlabelled `sample` without each of `held_out_points`, as groups.

    Return None if a downdate would lose precision.
    """
    moments = map_with_progress(compute_mean_and_covariance, held_out_points)
    counts = np.array([len(points) for points in held_out_points], float)
    removed = GroupMoments(counts, *map(np.array, zip(*moments, strict=True)))
    return _downdate_moments(compute_class_moments(sample), removed)


def _validate_point_count(n: int) -> None:
    if n == 0:
        raise Refusal("There are no points to fit. Add some, or choose other data.")


def _compute_moments(sample: Sample) -> GroupMoments:
    x, d = sample.x, sample.input_count
    if not sample.class_count:
        mean, covariance = compute_mean_and_covariance(x)
        counts = np.full((*x.shape[:-2], 1), float(sample.n))
        return GroupMoments(counts, mean[..., None, :], covariance[..., None, :, :])
    if x.ndim > 2 or x.size * sample.class_count <= BLOCK_SIZE:
        return _compute_masked_moments(x, sample.y, sample.class_count)

    def compute_class(label: int) -> tuple[float, Array, Array]:
        points = x.compress(sample.y == label, axis=0)
        if not len(points):
            return 0.0, np.zeros(d), np.zeros((d, d))
        return float(len(points)), *compute_mean_and_covariance(points)

    results = map_with_progress(compute_class, range(sample.class_count))
    return GroupMoments(*map(np.array, zip(*results, strict=True)))


def _compute_masked_moments(x: Array, labels: Array, group_count: int) -> GroupMoments:
    """Process all groups at once, for a small sample or a batch whose samples' labels differ."""
    *batch_shape, n, d = x.shape
    masks = labels[..., None, :] == np.arange(group_count)[:, None]
    counts = masks.sum(axis=-1, dtype=float)
    divisor = np.maximum(counts, 1)[..., None]
    initial_means = masks @ x / divisor
    corrections, scatter = np.zeros_like(initial_means), np.zeros((*batch_shape, group_count, d, d))
    for rows in iterate_chunks(n, max(BLOCK_SIZE * n // (x.size * group_count), 128)):
        columns = np.ascontiguousarray(x[..., rows, :].mT)
        deviations = columns[..., None, :, :] - initial_means[..., None]
        deviations *= masks[..., None, rows]
        corrections += np.einsum("...m->...", deviations)
        scatter += deviations @ deviations.mT
    corrections /= divisor
    covariances = scatter / divisor[..., None] - compute_outer_products(corrections)
    return GroupMoments(counts, initial_means + corrections, covariances)


def _downdate_moments(total: GroupMoments, removed: GroupMoments) -> GroupMoments | None:
    """Return the moments of `total` without `removed`, or None if that would lose precision."""
    counts = total.counts - removed.counts
    if (counts < _MIN_RETAINED_SCATTER * total.counts).any():
        return None
    divisor, offsets = np.maximum(counts, 1)[:, None], total.means - removed.means
    shifts = offsets * removed.counts[:, None] / divisor
    total_scatter = total.counts[:, None, None] * total.covariances
    scatter = (
        total_scatter
        - removed.counts[:, None, None] * removed.covariances
        - (total.counts * removed.counts)[:, None, None]
        * compute_outer_products(offsets)
        / divisor[..., None]
    )
    variances = extract_variances(scatter)
    if (variances < _MIN_RETAINED_SCATTER * extract_variances(total_scatter)).any():
        return None
    # Far from 0, the rounding errors of the means would enter the covariances through `offsets`.
    if ((variances > 0) & (variances < 1e-6 * divisor * total.means**2)).any():
        return None
    return GroupMoments(counts, total.means + shifts, scatter / divisor[..., None])
