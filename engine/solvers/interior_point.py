"""A primal-dual interior-point method for convex piecewise-quadratic losses.

    minimize over w   Σᵢ max over lowᵢ ≤ aᵢ ≤ highᵢ of [aᵢ(tᵢ − xᵢ·w) − sᵢaᵢ²/2]  +  ½ wᵀPw

At the optimum Σ aᵢxᵢ = Pw, and each aᵢ is a subgradient of the loss at its residual. An iteration
is one weighted least-squares solve; about fifteen reach the optimum, even at a breakpoint.
"""

from collections.abc import Callable, Sequence
from math import isqrt

import numpy as np

from engine.core.progress import checkpoint, iterate_chunks, map_with_progress
from engine.core.sample import Array
from engine.models.losses import LossPiece

from .normal_equations import build_linear_solver, compute_weighted_gram

_BASE_MAX_ITERATIONS = 80
_DUALITY_GAP_TOLERANCE = 1e-11
_MIN_POINTS_TO_POOL = 5000
_CHUNK_SIZE = 5000  # points per matrix product, to bound its memory
# Up to these sizes, call overhead outweighs arithmetic, so the classes are solved in one batch.
_MAX_BATCHED_POINTS, _MAX_BATCHED_VALUES = 2000, 150_000


def minimize_piecewise_loss(
    x: Array, targets: Array, pieces: Sequence[LossPiece], l2: Array, l1: Array
) -> Array:
    """Minimize mean loss(target − w·x) + Σ l2·w² + Σ l1·|w|, for (size, n) columns x.

    For large n, most residuals lie far inside a linear segment of the loss, where the points can be
    pooled into their mean. A fit to a subsample predicts each point's segment, and the solution is
    exact once every pooled point stays in its segment (Portnoy and Koenker, 1997).
    """
    n = len(targets)
    subset_size = round((len(x) * n) ** (2 / 3))
    if n >= max(_MIN_POINTS_TO_POOL, 3 * subset_size):
        subsample = slice(None, None, n // subset_size | 1)
        subsample_x = np.ascontiguousarray(x[:, subsample])
        w = minimize_piecewise_loss(subsample_x, targets[subsample], pieces, l2, l1)
        segment_ids, distances = _assign_segments(targets - w @ x, pieces)
        distances /= _estimate_prediction_scales(x, _find_smallest_indices(distances, subset_size))
        is_unpooled = distances <= 0
        while subset_size < n / 2 and is_unpooled.mean() < 1 / 2:
            checkpoint()
            is_unpooled[_find_smallest_indices(distances, subset_size)] = True
            pooled_problem = _pool_points(x, targets, is_unpooled, segment_ids)
            w = minimize_pooled(*pooled_problem, pieces, l2, l1)
            new_segment_ids, _ = _assign_segments(targets - w @ x, pieces)
            is_misassigned = (new_segment_ids != segment_ids) & ~is_unpooled
            if not is_misassigned.any():
                return w
            if is_misassigned.sum() < subset_size:
                is_unpooled |= is_misassigned
                subset_size += subset_size // 8
            else:
                subset_size *= 2
    return minimize_pooled(x, targets, np.ones(n), pieces, l2, l1)


def minimize_margin_losses(
    x: Array, signs: Array, pieces: Sequence[LossPiece], l2: Array, l1: Array
) -> Array:
    """Return the weights that minimize the loss of 1 − y·w·x, for each row y of ±1 `signs`."""
    n = x.shape[1]
    ones = np.ones(n)
    if len(signs) > 1 and n <= _MAX_BATCHED_POINTS and len(signs) * x.size <= _MAX_BATCHED_VALUES:
        return minimize_pooled(x * signs[:, None], ones, ones, pieces, l2, l1)

    def fit_signs(y: Array) -> Array:
        # Apply and remove the signs in place: a copy of `x` may not fit in memory.
        weights = minimize_piecewise_loss(np.multiply(x, y, out=x), ones, pieces, l2, l1)
        np.multiply(x, y, out=x)
        return weights

    return np.array(map_with_progress(fit_signs, list(signs)))


def _find_smallest_indices(values: Array, count: int) -> Array:
    return np.argpartition(values, count)[:count]


def _estimate_prediction_scales(x: Array, active_indices: Array) -> Array:
    """Return each prediction's relative standard error, for a fit to the `active_indices`."""
    active_columns = x[:, active_indices]
    eigenvalues, eigenvectors = np.linalg.eigh(active_columns @ active_columns.T)
    eigenvalues = np.maximum(eigenvalues, 1e-12 * eigenvalues[-1] + 1e-300)
    whitening = (eigenvectors / np.sqrt(eigenvalues)).T
    blocks = iterate_chunks(x.shape[1], _CHUNK_SIZE)
    norms = np.concatenate([np.linalg.norm(whitening @ x[:, rows], axis=0) for rows in blocks])
    return np.asarray(norms + 1e-300)


def _assign_segments(residuals: Array, pieces: Sequence[LossPiece]) -> tuple[Array, Array]:
    """Return the id of each residual's loss segment, and its distance to a breakpoint."""
    segment_ids, distances = np.zeros(len(residuals), np.int8), np.full(len(residuals), np.inf)
    for piece in pieces:
        checkpoint()
        z = piece.sign * residuals - piece.slack
        above, below = z - piece.high * piece.smoothing, piece.low * piece.smoothing - z
        segment_ids = 3 * segment_ids + (above > 0) - (below > 0)
        distances = np.minimum(distances, np.maximum(above, below))
    return segment_ids, distances


def _pool_points(
    x: Array, targets: Array, is_unpooled: Array, segment_ids: Array
) -> tuple[Array, Array, Array]:
    """Return columns, targets and counts of the unpooled points, then of each segment's mean."""
    pool_masks = (segment_ids == np.unique(segment_ids[~is_unpooled])[:, None]) & ~is_unpooled
    counts = pool_masks.sum(axis=1)
    averaging_weights = pool_masks / counts[:, None]
    checkpoint()
    return (
        np.hstack([x[:, is_unpooled], x @ averaging_weights.T]),
        np.r_[targets[is_unpooled], averaging_weights @ targets],
        np.r_[np.ones(is_unpooled.sum()), counts],
    )


def minimize_pooled(
    x: Array, targets: Array, counts: Array, pieces: Sequence[LossPiece], l2: Array, l1: Array
) -> Array:
    """Solve `minimize_piecewise_loss`'s problem, where column i represents `counts[i]` points.

    A leading axis of `x` indexes problems that share the other arguments.
    """
    n, piece_counts = counts.sum(), np.tile(counts, len(pieces))
    # Rescale so that the targets and the loss's gradients are of order one.
    target_scale = float(np.abs(targets) @ counts / n) or 1.0
    low, high, sign, slack, softness = np.repeat(np.array(pieces, float).T, len(targets), axis=1)
    gradient_scale = min(high[0], np.abs(targets).max() + target_scale) if softness[0] else high[0]
    # An L1 penalty is one more absolute loss for each weight, with the target zero.
    is_penalized = l1 > 0
    l1_bounds, zeros = n * l1[is_penalized], np.zeros(is_penalized.sum())
    l1_columns = np.broadcast_to(np.eye(len(l1))[:, is_penalized], (*x.shape[:-1], len(zeros)))
    columns = np.concatenate([*[x] * len(pieces), l1_columns], axis=-1)
    columns[..., : len(sign)] *= sign * piece_counts
    w = _solve_primal_dual(
        columns,
        np.append((np.tile(targets, len(pieces)) * sign - slack) * piece_counts, zeros)
        / target_scale,
        np.append(low, -l1_bounds) / gradient_scale,
        np.append(high, l1_bounds) / gradient_scale,
        np.append(softness * piece_counts, zeros) * gradient_scale / target_scale,
        # The 1e-12 barely moves a unique optimum, and otherwise selects the minimum-norm one.
        np.diag(2 * n * l2 * target_scale / gradient_scale + 1e-12),
    )
    return target_scale * np.where(is_penalized & (np.abs(w) < 1e-8), 0.0, w)


def _solve_primal_dual(
    x: Array, t: Array, low: Array, high: Array, softness: Array, penalty: Array
) -> Array:
    """Return the optimal w for (..., size, n) columns `x` and targets `t` of order one."""
    *batch_shape, _, n = x.shape
    w, a = np.zeros(x.shape[:-1]), np.full((*batch_shape, n), (low + high) / 2)
    # Index 0 is for the lower bound on a, and index 1 for the upper bound.
    slacks = np.array([a - low, high - a])
    bound_signs = np.array([1.0, -1.0]).reshape(2, *[1] * a.ndim)
    multipliers = np.maximum(-bound_signs * t, 0) + np.ones_like(slacks)
    is_smooth, diagonal_inflation = bool(softness.any()), 1 + 1e-14 * np.eye(len(penalty))
    solutions, pending = w.copy(), np.arange(len(w))
    for iteration in range(_BASE_MAX_ITERATIONS + isqrt(n)):  # more points shorten the steps
        checkpoint(iteration / (iteration + 10))
        residuals = t - np.vecmat(w, x)
        if is_smooth:
            residuals -= softness * a
        duality_gap = _compute_duality_gap(slacks, multipliers)
        stationarity_residual = np.matvec(x, a) - w.dot(penalty)
        is_solved = duality_gap < _DUALITY_GAP_TOLERANCE * (abs(np.vecdot(a, residuals)) + 1)
        if is_solved.any() if batch_shape else is_solved:
            tolerance = 1e-8 * np.abs(a).sum(axis=-1) + 1e-12
            is_solved &= np.abs(stationarity_residual).max(axis=-1) < tolerance
            if is_solved.all():
                break
            if is_solved.any():  # the batch continues without the solved problems
                solutions[pending] = w
                pending, x, w, a = (array[~is_solved] for array in (pending, x, w, a))
                slacks, multipliers = slacks[:, ~is_solved], multipliers[:, ~is_solved]
                continue
        barrier_curvatures = multipliers / slacks
        point_weights = 1 / (softness + barrier_curvatures[0] + barrier_curvatures[1])
        solve_system = _build_normal_solver(x, point_weights, penalty, diagonal_inflation)

        # Mehrotra's predictor-corrector: the gap after an affine step sets the centring target.
        multiplier_offset, weighted_residuals = -multipliers, residuals * point_weights
        for is_predictor in (True, False):
            checkpoint(iteration / (iteration + 10))
            dw = solve_system(stationarity_residual + np.matvec(x, weighted_residuals))
            da = weighted_residuals - np.vecmat(dw, x) * point_weights
            slack_step = bound_signs * da
            multiplier_step = multiplier_offset - barrier_curvatures * slack_step
            relative_steps = np.minimum(slack_step / slacks, multiplier_step / multipliers)
            min_step = np.minimum.reduce(relative_steps, axis=(0, -1), initial=-0.999)
            step_length = -0.999 / (min_step[:, None] if batch_shape else min_step)
            slack_step *= step_length
            next_slacks = slacks + slack_step
            next_multipliers = multipliers + step_length * multiplier_step
            if is_predictor:
                predicted_gap = _compute_duality_gap(next_slacks, next_multipliers)
                target_gap = (predicted_gap / duality_gap) ** 3 * duality_gap / (2 * n)
                centring = (target_gap[..., None] - slack_step * multiplier_step) / slacks
                multiplier_offset += centring
                weighted_residuals += (centring[0] - centring[1]) * point_weights
        w, a = w + step_length * dw, a + step_length * da
        slacks, multipliers = next_slacks, next_multipliers
    solutions[pending] = w
    return solutions


def _compute_duality_gap(slacks: Array, multipliers: Array) -> Array:
    gaps = np.vecdot(slacks, multipliers)
    total: Array = gaps[0] + gaps[1]
    return total


def _build_normal_solver(
    x: Array, weights: Array, penalty: Array, diagonal_inflation: Array
) -> Callable[[Array], Array]:
    """Return a solver of the weighted normal equations, for (..., size) right sides."""
    is_batch = x.ndim > 2
    gram = (x * weights[:, None]) @ x.mT if is_batch else compute_weighted_gram(x, weights)
    matrix = gram * diagonal_inflation + penalty
    if is_batch:
        return lambda right_sides: np.linalg.solve(matrix, right_sides[..., None])[..., 0]
    return build_linear_solver(matrix)
