"""Lloyd's algorithm, and the k-means++ starts that EM uses too. Points are (d, m) columns."""

import numpy as np

from engine.core.progress import checkpoint, iterate_chunks
from engine.core.sample import Array
from engine.models.normals import BLOCK_SIZE

from .incremental_lloyd import (
    TIE_TOLERANCE,
    ClusterSums,
    compute_distance_coefficients,
    compute_distance_features,
    find_last_true_rows,
)
from .restarts import IterativeSolver, StepFunction
from .weighted_points import WeightedPoints

_MIN_INCREMENTAL_POINTS = 2500  # below this, `ClusterSums` costs more than it saves
_EXACT_DISTORTION_THRESHOLD = 1e-6  # below this distortion, rounding errors are significant


def compute_centre_distances(points: Array, centres: Array) -> Array:
    """Return the (..., k, m) squared distances from (..., k, d) `centres` to `points`."""
    differences = points - centres[..., None]
    return np.asarray(np.einsum("...im,...im->...m", differences, differences))


def assign_clusters(distances: Array) -> Array:
    """Return each point's nearest centre. Several times faster than `argmin` along columns."""
    return find_last_true_rows(distances == distances.min(axis=-2, keepdims=True))


def _compute_memberships(distances: Array, tie_tolerance: float) -> Array:
    """Return (restarts, k, m) one-hot memberships; ties go to the last cluster."""
    thresholds = np.minimum.reduce(distances, axis=1, keepdims=True)
    thresholds += tie_tolerance
    memberships: Array = distances <= thresholds
    if np.count_nonzero(memberships) > thresholds.size:
        cluster_indices = np.arange(memberships.shape[1], dtype=np.uint8)[:, None]
        memberships = find_last_true_rows(memberships)[:, None] == cluster_indices
    return memberships


def initialize_kmeans_plus_plus(
    weighted_points: WeightedPoints, draws: Array
) -> tuple[Array, Array]:
    """Return (restarts, k, d) centres by greedy k-means++, and each restart's distortion.

    Each centre is the best of several points, drawn with probability proportional to their squared
    distance from the previous centres. `draws` holds (restarts, k, trials) uniform numbers.
    """
    points, weights = weighted_points.points, weighted_points.weights
    restart_count, k, trial_count = draws.shape
    centres, distortions = np.empty((restart_count, k, len(points))), np.empty(restart_count)
    for group in iterate_chunks(restart_count, BLOCK_SIZE // (trial_count * len(weighted_points))):
        restart_indices = np.arange(len(draws[group]))
        min_distances = np.ones((len(restart_indices), len(weighted_points)))
        for j in range(k):
            checkpoint((group.start + len(restart_indices) * j / k) / restart_count)
            cumulative_weights = np.cumsum(min_distances * weights, axis=-1)
            thresholds = draws[group, j, : trial_count if j else 1] * cumulative_weights[:, -1:]
            candidate_indices = map(np.searchsorted, cumulative_weights, thresholds, strict=True)
            candidates = points.T[np.array(list(candidate_indices))]
            distances = compute_centre_distances(points, candidates)
            if j:
                np.minimum(distances, min_distances[:, None], out=distances)
            candidate_distortions = distances @ weights
            min_distortions = candidate_distortions.min(axis=-1, keepdims=True)
            best_indices = (candidate_distortions <= min_distortions * (1 + 1e-9)).argmax(axis=-1)
            centres[group, j] = candidates[restart_indices, best_indices]
            min_distances = distances[restart_indices, best_indices]
        distortions[group] = min_distances @ weights
    return centres, distortions


def _compute_features(points: Array, weights: Array) -> Array:
    """Return rows of |u|², 1 and u for the distances, then the same times the weights."""
    features = compute_distance_features(points)
    return np.concatenate([features, weights * features])


def _build_lloyd_step(weighted_points: WeightedPoints, k: int) -> StepFunction:
    d = len(weighted_points.points)
    iterate_blocks = weighted_points.build_feature_iterator(_compute_features, 2 * d + 4, k)
    is_large = len(weighted_points) >= _MIN_INCREMENTAL_POINTS
    cluster_sums = ClusterSums(weighted_points, k) if is_large else None
    # Incremental sums leave rounding errors in an empty cluster.
    min_cluster_weight = weighted_points.weights.min() / 2

    def sum_members(block: Array, distances: Array, tie_tolerance: float) -> Array:
        memberships = _compute_memberships(distances.reshape(-1, k, block.shape[1]), tie_tolerance)
        return np.asarray(memberships.astype(float).reshape(-1, block.shape[1]) @ block[d + 2 :].T)

    def accumulate_clusters(centres: Array) -> tuple[Array, Array]:
        """Return the distortions, and (restarts × k) rows of each cluster's Σ weight × features."""
        # |u − c|² = |u|² + |c|² − 2c·u is one matrix product, but loses digits in tight clusters.
        coefficients = compute_distance_coefficients(centres.reshape(-1, d))
        if cluster_sums and len(centres) == 1:
            sums = cluster_sums.assign_points(centres[0], coefficients)
        else:
            block_sums = [
                sum_members(block, coefficients @ block[: d + 2], TIE_TOLERANCE)
                for block, _ in iterate_blocks()
            ]
            sums = sum(block_sums[1:], block_sums[0])
        shape = len(centres), -1
        return np.vecdot(coefficients.reshape(shape), sums.reshape(shape)), sums

    def accumulate_clusters_exactly(centres: Array) -> tuple[Array, Array]:
        distortions, sums = np.zeros(len(centres)), np.zeros((len(centres) * k, d + 2))
        for block, weights in iterate_blocks():
            distances = compute_centre_distances(block[2 : d + 2], centres)
            distortions += distances.min(axis=1) @ weights
            sums += sum_members(block, distances, 0)
        return distortions, sums

    def take_step(centres: Array) -> tuple[Array, Array]:
        distortions, sums = accumulate_clusters(centres)
        if min(distortions.tolist()) < _EXACT_DISTORTION_THRESHOLD:
            distortions, sums = accumulate_clusters_exactly(centres)
            distortions += 1e-300
        weights = sums[:, 1]
        if min(weights.tolist()) >= min_cluster_weight:
            return np.log(distortions), (sums[:, 2:] / weights[:, None]).reshape(centres.shape)
        means = (sums[:, 2:] / weights[:, None].clip(min_cluster_weight)).reshape(centres.shape)
        is_empty = weights.reshape(-1, k) < min_cluster_weight
        for restart in np.flatnonzero(is_empty.any(axis=1)):
            _relocate_empty_clusters(weighted_points.points, means[restart], is_empty[restart])
        return np.log(distortions), means

    return take_step


def _relocate_empty_clusters(points: Array, centres: Array, is_empty: Array) -> None:
    """Move each empty cluster's centre to the point farthest from the other centres."""
    min_distances, new_centres = np.full(points.shape[1], np.inf), centres[~is_empty]
    for cluster in np.flatnonzero(is_empty):
        for rows in iterate_chunks(len(min_distances), BLOCK_SIZE // new_centres.size):
            new_distances = compute_centre_distances(points[:, rows], new_centres).min(axis=0)
            min_distances[rows] = np.minimum(min_distances[rows], new_distances)
        centres[cluster] = points[:, min_distances.argmax()]
        new_centres = centres[cluster, None]


LLOYD_SOLVER = IterativeSolver(
    _build_lloyd_step, steps_per_round=4, tolerance=1e-7, max_iterations=1000
)
