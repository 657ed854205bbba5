"""Newton's method for the logistic loss, with two classes or more."""

from typing import NamedTuple

import numpy as np

from engine.core.progress import checkpoint, track_subtask
from engine.core.sample import Array

from .lasso import solve_lasso
from .logistic_loss import (
    LossEvaluation,
    allows_single_precision,
    build_logistic_loss,
    compute_softmax_hessian,
    to_single_precision,
)

_MAX_ITERATIONS = 200
_MIN_DECREASE = 1e-10
_MIN_REUSED_DECREASE = 1e-12  # lower, because a step with an earlier Hessian leaves a larger error
# Added to the Hessian's diagonal, relative to its trace. Far from the boundary the loss is flat,
# so without it rounding error, which depends on the data's units, would steer the steps.
_DAMPING = 1e-11
_MIN_DAMPING = 1e-14  # it falls to this while it is what limits the steps
_FLAT_CURVATURE = 1e-7  # relative to the trace
_SEPARATION_TOLERANCE = 1e-6  # on the largest loss of margin, relative to the largest gain
_WARM_START_POINTS_PER_WEIGHT = 100  # above this, initialize from a fit to a subsample
_SUBSAMPLE_RATIO = 11
_MIN_SUBSAMPLE_DECREASE = 0.02  # of a well-conditioned subsample fit: below its sampling error
_MIN_APPROXIMATED_WORK = 1e6  # points × weights², from which an approximate Hessian saves time
# A large multinomial fit keeps a Hessian while each step divides the predicted decrease by this.
_MIN_REUSE_GAIN, _MIN_REUSE_WEIGHTS = 20, 10
_MAX_DAMPED_DECREASE = 3e-7  # of a step that only the damping limits, and that ends the iteration


class LogisticFit(NamedTuple):
    weights: Array  # (columns, size)
    is_unbounded: bool  # the loss keeps decreasing as the weights grow
    hessian: Array  # of the objective's smooth part, over the flattened weights
    ridge_diagonal: Array  # the L2 penalty's contribution to the Hessian

    @property
    def degrees_of_freedom(self) -> float:
        """Effective degrees of freedom."""
        shrinkage = 0.0
        if self.ridge_diagonal.any():
            shrinkage = np.linalg.inv(self.hessian).diagonal() @ self.ridge_diagonal
        return float(len(self.ridge_diagonal) - shrinkage)


def minimize_logistic(
    x: Array,
    labels: Array,
    code_matrix: Array,
    l2: Array,
    l1: Array | None = None,
    start: Array | None = None,
    point_weights: Array | None = None,
) -> LogisticFit:
    """Minimize mean −ln softmax(code·W·x)[label] + Σ l2·w² + Σ l1·|w| over W's rows w.

    `x` is (size, n). The (classes, columns) `code_matrix` maps W's outputs to class scores.
    `point_weights` are those of the mean over a subsample, and sum to about 1.
    """
    feature_count, output_count = len(x), code_matrix.shape[1]
    is_unpenalized = not l2.any() and l1 is None
    # Without a penalty the Hessian only steers the steps, so a costly one may be approximate.
    hessian_work = len(labels) * (feature_count * output_count) ** 2
    is_approximate = is_unpenalized and hessian_work > _MIN_APPROXIMATED_WORK
    evaluate_loss = build_logistic_loss(x, labels, code_matrix, is_approximate)
    mean_weights = 1 / len(labels) if point_weights is None else point_weights
    ridge_diagonal = np.tile(2 * l2, output_count)

    def evaluate_objective(weights: Array) -> tuple[float, LossEvaluation]:
        loss = evaluate_loss(weights, mean_weights)
        penalty = ridge_diagonal @ weights**2 / 2 + compute_l1_penalty(weights)
        return float(loss.compute_value() + penalty), loss

    def compute_l1_penalty(weights: Array) -> float:
        return 0.0 if l1 is None else float(np.tile(l1, output_count) @ np.abs(weights))

    min_large_size = max(_WARM_START_POINTS_PER_WEIGHT * len(ridge_diagonal), 10_000)
    is_large, initial = len(labels) > min_large_size and is_unpenalized, None
    if is_large:
        rows, subsample_weights = _draw_leverage_subsample(x, mean_weights)
        with track_subtask(0, _SUBSAMPLE_RATIO):
            subsample_fit = minimize_logistic(
                x.take(rows, axis=1), labels[rows], code_matrix, l2, None, start, subsample_weights
            )
        weights = subsample_fit.weights.ravel()
        initial = evaluate_objective(weights)
    if initial is None or not initial[0] < np.log(len(code_matrix)):  # the loss at zero weights
        weights = np.zeros(output_count * feature_count) if start is None else start.ravel()
        initial = evaluate_objective(weights)
    value, loss = initial

    def compute_newton_step(gradient: Array, hessian: Array) -> Array:
        if l1 is None:
            return -np.linalg.solve(hessian, gradient)
        linear_term = hessian @ weights - gradient
        minimizer = solve_lasso(hessian, linear_term, weights, np.tile(l1, output_count))
        return np.asarray(minimizer - weights)

    is_single_precision = is_approximate and output_count > 1
    hessian, max_reuse_decrease, relative_damping = np.empty((0, 0)), 0.0, _DAMPING
    for iteration in range(_MAX_ITERATIONS):
        checkpoint(iteration / (iteration + 8))
        gradient = loss.compute_gradient() + ridge_diagonal * weights
        if max_reuse_decrease:
            newton_step = compute_newton_step(gradient, hessian)
        is_reused = max_reuse_decrease and -gradient @ newton_step < max_reuse_decrease
        if not is_reused:
            if is_single_precision:
                probabilities = to_single_precision(loss.compute_probabilities())
                hessian = compute_softmax_hessian(x, probabilities, code_matrix, mean_weights)
                is_single_precision = allows_single_precision(hessian)
            if not is_single_precision:
                hessian = loss.compute_hessian()
            diagonal = np.einsum("ii->i", hessian)  # a writable view
            diagonal += ridge_diagonal
            damping = relative_damping * diagonal.sum() + 1e-30
            diagonal += damping
            newton_step = compute_newton_step(gradient, hessian)
        l1_decrease = compute_l1_penalty(weights) - compute_l1_penalty(weights + newton_step)
        predicted_decrease = l1_decrease - gradient @ newton_step
        for halvings in range(50):
            checkpoint(iteration / (iteration + 8))
            trial_weights = weights + newton_step / 2**halvings
            trial_value, trial_loss = evaluate_objective(trial_weights)
            if trial_value <= value - 1e-4 * predicted_decrease / 2**halvings + 1e-15:
                weights, value, loss = trial_weights, trial_value, trial_loss
                break
        # Along a flat direction, damped steps would gain next to nothing for dozens of iterations.
        damped_decrease = min(damping * (newton_step @ newton_step), _MAX_DAMPED_DECREASE)
        tolerance = _MIN_REUSED_DECREASE if is_reused else _MIN_DECREASE
        if is_single_precision and point_weights is not None:
            tolerance = _MIN_SUBSAMPLE_DECREASE
        if predicted_decrease - damped_decrease < tolerance:
            break
        if 2 * damping * (newton_step @ newton_step) > predicted_decrease:
            if relative_damping == _MIN_DAMPING and predicted_decrease < _MAX_DAMPED_DECREASE:
                break
            relative_damping = max(relative_damping / 10, _MIN_DAMPING)
        if is_large and output_count > 1 and len(weights) >= _MIN_REUSE_WEIGHTS:
            max_reuse_decrease = predicted_decrease / _MIN_REUSE_GAIN
    # Newton steps vanish near a finite minimum, but stay large relative to diverging weights.
    step_norm, weight_norm = (newton_step @ newton_step) ** 0.5, (weights @ weights) ** 0.5
    is_unbounded = bool(step_norm > 5e-3 * (weight_norm + 1))
    # The start may have diverged to where steps are damped, if the Hessian has a flat direction.
    if is_large and not (is_unbounded or is_single_precision):
        is_unbounded = _has_separating_direction(x, labels, code_matrix, hessian)
    weight_matrix = weights.reshape(output_count, feature_count)
    return LogisticFit(weight_matrix, is_unbounded, hessian, ridge_diagonal)


def _has_separating_direction(x: Array, labels: Array, code_matrix: Array, hessian: Array) -> bool:
    """Return whether a flat direction of `hessian` raises some margins and lowers none."""
    eigenvalues, eigenvectors = np.linalg.eigh(hessian)
    for direction in eigenvectors.T[eigenvalues < _FLAT_CURVATURE * eigenvalues.sum()]:
        checkpoint()
        scores = code_matrix @ direction.reshape(-1, len(x)) @ x
        margins = scores[labels, np.arange(len(labels))] - scores
        smaller, larger = sorted([margins.max(), -margins.min()])
        if smaller < _SEPARATION_TOLERANCE * larger:
            return True
    return False


def _draw_leverage_subsample(x: Array, point_weights: Array | float) -> tuple[Array, Array]:
    """Return a systematic subsample's rows and point weights, for nearly orthonormal `x`.

    A point's probability grows with its leverage, so the few points that alone determine a weight,
    such as those in a spline's corner piece, are all kept.
    """
    importances = np.einsum("pn,pn->n", x, x) * point_weights
    probabilities = (importances / importances.mean() + 1) / (2 * _SUBSAMPLE_RATIO)
    np.minimum(probabilities, 1, out=probabilities)
    rows = np.flatnonzero(np.diff(np.floor(probabilities.cumsum()), prepend=0))
    return rows, (point_weights / probabilities)[rows]
