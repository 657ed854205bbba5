"""The minimum of a smooth loss without a fold's rows, starting from the minimum over all rows.

The solution of a fold is near that of the sample, and so is its Hessian, so a few quasi-Newton
steps reach it. Each function yields None for a fold whose minimum may not be unique, because the
start would then carry information about the held-out rows.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import numpy as np

from engine.core.progress import checkpoint, iterate_chunks
from engine.core.sample import Array

from .logistic_loss import (
    allows_single_precision,
    build_logistic_loss,
    compute_softmax_hessian,
    to_single_precision,
)
from .normal_equations import compute_weighted_gram, is_positive_definite

_MAX_ITERATIONS = 20
_MIN_RETAINED_CURVATURE = 0.05  # of a fold's Hessian to the sample's, in every direction
_MAX_SINGLE_PRECISION_WEIGHTS = 500  # with more, the Hessians of all folds take too much memory
_INLIER_FRACTION = 0.999  # of δ: a larger residual may be on the boundary of its segment
_RADIUS_FACTOR = 2  # the bound on a fold's change of the weights, relative to its first step
_BLOCK_VALUE_COUNT = 1 << 15  # scores per block, to fit the CPU cache
_STEP_TOLERANCE = 1e-6  # on the root mean square change of the outputs, in their natural unit


def update_logistic_fits(
    x: Array, labels: Array, code_matrix: Array, weights: Array, folds: Sequence[slice]
) -> Iterator[Array | None]:
    """Yield the (columns, size) unpenalized weights without each of `folds`.

    The rows of `x` are orthogonal with mean square 1, and `weights` is the minimum over all points.
    `folds` are consecutive, from point 0.
    """
    n, start = len(labels), np.zeros(weights.size)
    probabilities = build_logistic_loss(x, labels, code_matrix)(
        weights.ravel(), 1.0
    ).compute_probabilities()
    is_label = labels == np.arange(len(code_matrix))[:, None]
    errors = code_matrix.T @ (probabilities - is_label)
    gradient = errors @ x.T
    parts = [*folds, slice(folds[-1].stop, n)]

    def iterate_part_hessians(point_probabilities: Array) -> Iterator[Array]:
        for rows in parts:
            checkpoint()
            yield compute_softmax_hessian(x[:, rows], point_probabilities[:, rows], code_matrix)

    part_hessians: Iterable[Array]
    if is_single_precision := weights.size <= _MAX_SINGLE_PRECISION_WEIGHTS:
        step_probabilities = to_single_precision(probabilities)
        part_hessians = list(iterate_part_hessians(step_probabilities))
        hessian = sum(part_hessians, np.zeros((weights.size, weights.size)))
        is_single_precision = allows_single_precision(hessian / n)
    if not is_single_precision:
        step_probabilities, part_hessians = probabilities, iterate_part_hessians(probabilities)
        hessian = compute_softmax_hessian(x, probabilities, code_matrix)
    step_x = x.astype(step_probabilities.dtype, copy=False)

    def compute_gradient(initial_gradient: Array, held_out_rows: slice, step: Array) -> Array:
        class_steps = code_matrix @ step.reshape(weights.shape)
        change_before, change_after = (
            _compute_gradient_change(step_x[:, rows], step_probabilities[:, rows], class_steps)
            for rows in (slice(held_out_rows.start), slice(held_out_rows.stop, n))
        )
        change = code_matrix.T @ (change_before + change_after)
        return np.asarray(initial_gradient + change.ravel())

    for rows, held_out_hessian in zip(folds, part_hessians, strict=False):
        fold_hessian, step = hessian - held_out_hessian, None
        if _retains_curvature(fold_hessian, hessian):
            fold_gradient = (gradient - errors[:, rows] @ x[:, rows].T).ravel()
            compute = partial(compute_gradient, fold_gradient, rows)
            with np.errstate(all="ignore"):  # an overflow gives NaN, which ends the iteration
                step = _find_stationary_point(
                    compute, start, fold_gradient, fold_hessian, _STEP_TOLERANCE
                )
        yield None if step is None else weights + step.reshape(weights.shape)


def _compute_gradient_change(x: Array, probabilities: Array, class_steps: Array) -> Array:
    """Return the (classes, size) change of the gradient as the weights change by `class_steps`.

    Every term is proportional to the step, and so is its rounding error in the dtype of `x`.
    """
    class_steps, change = class_steps.astype(x.dtype), np.zeros(class_steps.shape)
    for rows in iterate_chunks(x.shape[1], _BLOCK_VALUE_COUNT // len(class_steps)):
        gains = class_steps @ x[:, rows]
        np.exp(gains, out=gains)
        gains -= 1
        mean_gains = np.einsum("cn,cn->n", gains, probabilities[:, rows])
        gains -= mean_gains
        gains *= probabilities[:, rows]
        gains *= 1 / (1 + mean_gains)
        change += gains @ x[:, rows].T
    return change


def update_huber_fits(
    x: Array, residuals: Array, delta: float, folds: Sequence[slice], fold_deltas: Sequence[float]
) -> Iterator[Array | None]:
    """Yield the (1, size) change of the unpenalized weights without each of `folds`.

    `x` is as in `update_logistic_fits`, and `residuals` are those of the minimum for `delta`.
    The gradient is affine in the change, except at the few points that may cross ±δ.
    """
    magnitudes, start = np.abs(residuals), np.zeros(len(x))
    inlier_weights = (magnitudes < delta) * 1.0
    # Under a threshold δ, a point that stays in its segment has the slope terms[0] + δ·terms[1].
    terms = np.array([-residuals * inlier_weights, np.sign(residuals) * (inlier_weights - 1)])
    hessian, gradient_terms = compute_weighted_gram(x, inlier_weights), terms @ x.T
    tolerance = _STEP_TOLERANCE * float(np.minimum(magnitudes, delta).mean())
    # A point's output changes by at most its norm times that of the weights' change.
    inverse_norms = np.einsum("pn,pn->n", x, x) ** -0.5
    max_delta_change = max(abs(d - delta) + (1 - _INLIER_FRACTION) * d for d in fold_deltas)
    safe_radii = (np.abs(magnitudes - delta) - max_delta_change) * inverse_norms

    def update_fit(rows: slice, fold_delta: float) -> Array | None:
        held_out_x = x[:, rows]
        fold_hessian = hessian - held_out_x * inlier_weights[rows] @ held_out_x.T
        if not _retains_curvature(fold_hessian, hessian):
            return None
        fold_terms = gradient_terms - terms[:, rows] @ held_out_x.T
        affine_gradient = fold_terms[0] + fold_delta * fold_terms[1]
        radius = _RADIUS_FACTOR * math.hypot(*np.linalg.solve(fold_hessian, affine_gradient))
        is_near = safe_radii <= radius
        is_near[rows] = False
        near_x = x.take(near_rows := np.flatnonzero(is_near), axis=1)
        near_residuals, near_weights = residuals.take(near_rows), inlier_weights.take(near_rows)
        near_terms = terms.take(near_rows, axis=1) @ near_x.T
        far_gradient = affine_gradient - near_terms[0] - fold_delta * near_terms[1]
        far_hessian = fold_hessian - near_x * near_weights @ near_x.T

        def compute_gradient(w: Array) -> Array:
            slopes = np.minimum(np.maximum(w @ near_x - near_residuals, -fold_delta), fold_delta)
            return np.asarray(far_gradient + far_hessian @ w + near_x @ slopes)

        step = _find_stationary_point(
            compute_gradient, start, compute_gradient(start), fold_hessian, tolerance
        )
        if step is None or step @ step > radius**2:
            return None
        # The minimum is unique only if the points that are still inliers determine it.
        is_inlier = np.abs(near_residuals - step @ near_x) <= _INLIER_FRACTION * fold_delta
        final_hessian = far_hessian + near_x * (near_weights * is_inlier) @ near_x.T
        return step[None] if _retains_curvature(final_hessian, hessian) else None

    return map(update_fit, folds, fold_deltas, strict=True)


def _retains_curvature(fold_hessian: Array, hessian: Array) -> bool:
    margin = 1e-9 * hessian.trace() * np.eye(len(hessian))  # rejects a singular `hessian`
    return is_positive_definite(fold_hessian - _MIN_RETAINED_CURVATURE * hessian - margin)


def _find_stationary_point(
    compute_gradient: Callable[[Array], Array],
    weights: Array,
    gradient: Array,
    hessian: Array,
    tolerance: float,
) -> Array | None:
    """Run BFGS with unit steps from `weights`. Return None unless it converges quickly."""
    inverse = np.linalg.inv(hessian)
    step = -inverse @ gradient
    for _ in range(_MAX_ITERATIONS):
        checkpoint()
        weights = weights + step
        if step @ step <= tolerance**2:
            return np.asarray(weights)
        new_gradient = compute_gradient(weights)
        change = new_gradient - gradient
        if not (curvature := change @ step) > 0:
            return None
        mapped_change = inverse @ change / curvature
        direction = (1 + change @ mapped_change) / (2 * curvature) * step - mapped_change
        pair = np.array([direction, step])
        inverse += pair.T @ pair[::-1].copy()
        gradient, step = new_gradient, -inverse @ new_gradient
    return None
