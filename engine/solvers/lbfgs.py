"""Batched L-BFGS, so that a path of small fits costs about as much as one fit."""

from collections.abc import Callable, Iterator

import numpy as np

from engine.core.sample import Array

# Maps (k, size) points and their (k,) problem indices to (k,) values and their gradients.
BatchObjective = Callable[[Array, Array], tuple[Array, Array]]

_HISTORY_SIZE = 16
_MAX_BACKTRACKS = 25  # per line search
_MIN_DECREASE = 1e-11  # a problem has converged when its objective decreases by less


class _InverseHessian:
    """Each problem's inverse Hessian estimate, from its latest steps S and gradient changes Y.

    This is the compact form of Byrd, Nocedal and Schnabel, with R the triangle of S·Yᵀ.
    """

    def __init__(self, gradients: Array) -> None:
        problem_count, parameter_count = gradients.shape
        self.s, self.y = np.zeros((2, problem_count, _HISTORY_SIZE, parameter_count))
        self.sy = np.zeros((problem_count, _HISTORY_SIZE))
        self.r_inverse = np.zeros((problem_count, _HISTORY_SIZE, _HISTORY_SIZE))
        self.scale = 1 / np.maximum(np.linalg.norm(gradients, axis=-1, keepdims=True), 1)

    def multiply_gradients(self, gradients: Array) -> Array:
        """Return the product of the inverse Hessian estimate and `gradients`."""
        alpha = np.matvec(self.r_inverse, np.matvec(self.s, gradients))
        scaled_residual = self.scale * (gradients - np.vecmat(alpha, self.y))
        beta = np.vecmat(self.sy * alpha - np.matvec(self.y, scaled_residual), self.r_inverse)
        return np.asarray(scaled_residual + np.vecmat(beta, self.s))

    def store_pair(self, history_index: int, s: Array, y: Array) -> None:
        """Replace the oldest pair, at `history_index`. Nonconvex pairs get zero weight."""
        sy, yy = np.vecdot(s, y), np.vecdot(y, y) + 1e-300
        is_convex = sy > 1e-10 * yy
        rho = is_convex / np.maximum(sy, 1e-300)
        self.s[:, history_index], self.y[:, history_index], self.sy[:, history_index] = s, y, sy
        self.r_inverse[:, history_index] = 0  # the oldest pair's column has no other nonzero entry
        self.r_inverse[..., history_index] = (
            np.matvec(self.r_inverse, np.matvec(self.s, y)) * -rho[:, None]
        )
        self.r_inverse[:, history_index, history_index] = rho
        self.scale = np.where(is_convex, sy / yy, 2 * self.scale[:, 0])[:, None]

    def retain_problems(self, mask: Array) -> None:
        self.__dict__ = {name: array[mask] for name, array in vars(self).items()}


def iterate_lbfgs(objective: BatchObjective, starts: Array) -> Iterator[Array]:
    """Yield the (problems, size) points after each iteration, until all problems converge."""
    points, problem_indices = starts, np.arange(len(starts))
    active_points = starts
    values, gradients = objective(active_points, problem_indices)
    inverse_hessian, history_index = _InverseHessian(gradients), 0
    while len(problem_indices):
        steps = -inverse_hessian.multiply_gradients(gradients)
        new_values, new_gradients = _backtrack_steps(
            objective, problem_indices, active_points, values, gradients, steps
        )
        active_points = active_points + steps
        inverse_hessian.store_pair(history_index, steps, new_gradients - gradients)
        points = points.copy()
        points[problem_indices] = active_points
        yield points
        is_improving = values - new_values > _MIN_DECREASE
        values, gradients = new_values, new_gradients
        history_index = (history_index + 1) % _HISTORY_SIZE
        if not is_improving.all():
            active_points = active_points[is_improving]
            problem_indices = problem_indices[is_improving]
            values, gradients = values[is_improving], gradients[is_improving]
            inverse_hessian.retain_problems(is_improving)


def _backtrack_steps(
    objective: BatchObjective,
    problem_indices: Array,
    active_points: Array,
    values: Array,
    gradients: Array,
    steps: Array,
) -> tuple[Array, Array]:
    """Shrink `steps` in place until Armijo's rule holds; return the new values and gradients."""
    slopes = np.vecdot(gradients, steps)  # directional derivatives
    new_values, new_gradients = objective(active_points + steps, problem_indices)
    for attempt in range(_MAX_BACKTRACKS):
        (rejected,) = np.nonzero(new_values > values + 1e-4 * slopes)
        if not len(rejected):
            break
        # Use the minimizer of the interpolating parabola; the last attempt takes a zero step.
        parabola_minimizer = -slopes[rejected] / (2 * (new_values - values - slopes)[rejected])
        shrink_factor = np.clip(parabola_minimizer, 0.1, 0.5) * (attempt < _MAX_BACKTRACKS - 1)
        steps[rejected] *= shrink_factor[:, None]
        slopes[rejected] *= shrink_factor
        new_values[rejected], new_gradients[rejected] = objective(
            active_points[rejected] + steps[rejected], problem_indices[rejected]
        )
    return new_values, new_gradients
