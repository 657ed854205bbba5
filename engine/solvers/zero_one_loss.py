"""Exact minimization of the 0/1 loss over thresholds in one input and lines in two.

Give each distinct point a net count: its positive labels minus its negative ones. The best
classifier is the half-plane with the largest sum of net counts, its score. Translate its boundary
inwards until it meets a point: that point's net count is positive, or excluding it would raise the
score. So it suffices to rotate a line about each positive point and update the score as it passes
the others, which takes O(n² log n).
"""

import numpy as np

from engine.core.progress import iterate_chunks
from engine.core.sample import Array

from .duplicates import group_duplicate_rows

# Decimal data that is tied or collinear is so in binary only up to rounding error.
_POSITION_TOLERANCE = 1e-12
_ANGLE_TOLERANCE = 1e-9
_BLOCK_VALUE_COUNT = 1 << 15
_MAX_TIED_CANDIDATES = 64  # equally accurate lines whose margins are compared


def minimize_zero_one_loss(x: Array, is_positive: Array) -> Array:
    """Return the w for which sign(w₀ + w₁·x + …) misclassifies the fewest points.

    `x` is (n, 0 to 2) and of order one. w₁… has unit length, or is zero if no boundary has fewer
    errors than a constant.
    """
    signs = np.where(is_positive, 1, -1)
    constant_weights: Array = np.r_[1.0 if signs.sum() > 0 else -1.0, np.zeros(x.shape[1])]
    if x.shape[1] == 0:
        return constant_weights
    points, net_counts = _merge_duplicates(x, signs)
    if (net_counts >= 0).all() or (net_counts <= 0).all():
        return constant_weights
    # Orient the labels so that the positive points, which are the pivots, are the smaller set.
    orientation = 1 if (net_counts > 0).sum() <= (net_counts < 0).sum() else -1
    net_counts = orientation * net_counts
    find_best_boundary = _find_best_threshold if x.shape[1] == 1 else _find_best_line
    best_score, normal, offset = find_best_boundary(points, net_counts)
    if best_score <= max(net_counts.sum(), 0):
        return constant_weights
    return np.asarray(np.append(-offset, normal) * orientation)


def _merge_duplicates(x: Array, signs: Array) -> tuple[Array, Array]:
    """Return the sorted distinct points and their net counts, omitting net counts of zero."""
    order, first_indices = group_duplicate_rows(np.rint(x / _POSITION_TOLERANCE))
    net_counts = np.add.reduceat(signs[order], first_indices)
    return x[order[first_indices[net_counts != 0]]], net_counts[net_counts != 0]


def _find_best_threshold(points: Array, net_counts: Array) -> tuple[int, Array, float]:
    """Return (score, normal, offset) of the best normal·x > offset; ties go to the widest gap."""
    x, scores_below = points[:, 0], net_counts.cumsum()[:-1]
    scores = np.stack([net_counts.sum() - scores_below, scores_below])
    best_gaps = np.where(scores == scores.max(), np.diff(x), 0)
    side, gap_index = np.unravel_index(best_gaps.argmax(), scores.shape)
    sign = -1.0 if side else 1.0
    return scores.max(), np.array([sign]), sign * (x[gap_index] + x[gap_index + 1]) / 2


def _find_best_line(points: Array, net_counts: Array) -> tuple[int, Array, float]:
    (pivots,) = np.nonzero(net_counts > 0)
    best_score, candidates = 0, np.empty((0, 3))
    for rows in iterate_chunks(len(pivots), _BLOCK_VALUE_COUNT // len(points)):
        chunk_score, chunk_candidates = _sweep_angles(points, net_counts, pivots[rows])
        if chunk_score < best_score:
            continue
        if chunk_score == best_score:
            chunk_candidates = np.concatenate([candidates, chunk_candidates])
        widest_first = np.argsort(chunk_candidates[:, 1] - chunk_candidates[:, 2], kind="stable")
        best_score, candidates = chunk_score, chunk_candidates[widest_first[:_MAX_TIED_CANDIDATES]]
    if best_score <= max(net_counts.sum(), 0):
        return best_score, np.zeros(2), 0.0
    pivot_indices, low, high = candidates.T
    return best_score, *_maximize_margin(points, points[pivot_indices.astype(int)], low, high)


def _sweep_angles(points: Array, net_counts: Array, pivots: Array) -> tuple[int, Array]:
    """Return the best score on or left of a line through one of `pivots` and no other point.

    Also return a row (pivot, start angle, end angle) for each line that attains it.
    """
    dx, dy = (points[:, i] - points[pivots, i, None] for i in (0, 1))
    angles = np.arctan2(dy, dx)
    other_counts = np.where(np.arange(len(points)) == pivots[:, None], 0, net_counts)
    # As the line rotates from 0 to π, a point above leaves its left side, and one below enters it.
    is_below = angles < 0
    angles += np.pi * is_below
    order = angles.argsort(axis=1)
    changes = np.take_along_axis(np.where(is_below, other_counts, -other_counts), order, axis=1)
    initial_scores = np.where(is_below, 0, other_counts).sum(axis=1, keepdims=True)
    left_scores = initial_scores + changes.cumsum(axis=1)
    right_scores = other_counts.sum(axis=1, keepdims=True) - left_scores
    start_angles = np.take_along_axis(angles, order, axis=1)
    end_angles = np.c_[start_angles[:, 1:], start_angles[:, 0] + np.pi]
    # No line separates points that are collinear with the pivot.
    has_gap = end_angles - start_angles > _ANGLE_TOLERANCE
    scores = (np.stack([left_scores, right_scores]) + net_counts[pivots, None]) * has_gap
    half_turns, row, gap_index = np.nonzero(scores == scores.max())
    low = start_angles[row, gap_index] + np.pi * half_turns
    high = end_angles[row, gap_index] + np.pi * half_turns
    return scores.max(), np.c_[pivots[row], low, high]


def _maximize_margin(points: Array, pivots: Array, low: Array, high: Array) -> tuple[Array, float]:
    """Return (normal, offset) of maximum margin, over (k, 2) `pivots` and angles `low`–`high`."""
    offsets = pivots[:, None] - points

    def compute_normals(angles: Array) -> Array:
        return np.stack([-np.sin(angles), np.cos(angles)], axis=-1)

    is_outside = np.matvec(offsets, compute_normals((low + high) / 2)) > 0

    def compute_margins(angles: Array) -> Array:
        distances = np.matvec(offsets, compute_normals(angles))
        return np.asarray(np.where(is_outside, distances, np.inf).min(-1))

    # The margin is a minimum of concave sine arcs, so it is unimodal: use ternary search.
    for _ in range(40):
        first, second = (2 * low + high) / 3, (low + 2 * high) / 3
        is_increasing = compute_margins(first) < compute_margins(second)
        low, high = np.where(is_increasing, first, low), np.where(is_increasing, high, second)
    angles = (low + high) / 2
    best_index = compute_margins(angles).argmax()
    normal = compute_normals(angles[best_index])
    return normal, float(pivots[best_index] @ normal - compute_margins(angles)[best_index] / 2)
