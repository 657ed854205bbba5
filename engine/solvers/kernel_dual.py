"""A proximal semismooth Newton method for the dual of a kernel machine.

    minimize over α   ½ αᵀKα − tᵀα + slack·Σ|αᵢ| + ½ ridge·Σαᵢ²,   with low ≤ α ≤ high and Σα = 0

The fit is f = Kα + b. A proximal term ½ μ‖α − centre‖² rounds each kink of the primal loss, so that
Newton's method with a line search converges on the primal. A step solves a linear system only in
the free points, whose α is strictly between its bounds. The centre then moves and μ shrinks.
"""

from typing import NamedTuple

import numpy as np

from engine.core.lazy_dataclass import dataclass
from engine.core.progress import checkpoint
from engine.core.sample import Array

_MAX_ITERATIONS = 400
_MAX_LINE_SEARCH_STEPS = 30
_TOLERANCE = 1e-8  # on the optimality conditions, for targets of order one
# The width μ·max|α| of a rounded kink, at the first iteration.
_COLD_WIDTH, _WARM_WIDTH = 1.0, 0.2
_INITIAL_UNIT = 10.0  # limit on the assumed scale of α·K(x, x) at the first iteration
_WIDTH_FACTOR = 0.3
_INNER_TOLERANCE = 0.03  # the centre moves once the mean error of a free α is this share of max|α|
_MIN_SUBSAMPLED_POINTS, _SUBSAMPLE_STRIDE = 400, 3
_MIN_SPARSE_POINTS = 300  # below this, a dense product is faster than selecting rows
_MIN_ITERATIVE_POINTS = 250  # below this, Cholesky is faster than conjugate gradients


class DualSolution(NamedTuple):
    """The weights α, and the residuals t − f."""

    alphas: Array
    residuals: Array


@dataclass(frozen=True)
class DualProblem:
    """The terms of the module's objective, for `targets` of order one."""

    matrix: Array
    targets: Array
    low: Array
    high: Array
    slack: float = 0.0
    ridge: float = 0.0

    def compute_alphas(self, shifted_residuals: Array, damping: float) -> Array:
        """Return the α that is optimal at each of `shifted_residuals`, (r + μ·centre)/`damping`."""
        z = shifted_residuals
        if self.slack:
            z = z - np.minimum(np.maximum(z, -self.slack / damping), self.slack / damping)
        alphas: Array = np.minimum(np.maximum(z, self.low), self.high)
        return alphas

    def find_free_indices(self, alphas: Array) -> Array:
        is_free = (alphas > self.low) & (alphas < self.high)
        indices: Array = (is_free & (alphas != 0) if self.slack else is_free).nonzero()[0]
        return indices

    def multiply_matrix(self, vector: Array) -> Array:
        """Return K·`vector`, reading only the rows that a sparse `vector` needs."""
        if len(vector) >= _MIN_SPARSE_POINTS:
            indices = vector.nonzero()[0]
            if 5 * len(indices) < len(vector):
                return np.asarray(vector[indices] @ self.matrix.take(indices, axis=0))
        return np.asarray(self.matrix.dot(vector))


def solve_dual(problem: DualProblem, start: DualSolution | None = None) -> DualSolution | None:
    """Return the optimum, or None if the iterations run out. `start` need not be feasible."""
    start = start or _solve_subsample(problem)
    box_size, n = float(np.maximum(problem.high, -problem.low).max()), len(problem.targets)
    alphas, residuals = start or (np.zeros(n), problem.targets)
    # The scale of α. Under a weak penalty, the bounds may be far larger than any α.
    max_kernel_value = float(problem.matrix.diagonal().max())
    min_unit = min(box_size, 1 / max_kernel_value)
    unit = min(box_size, _INITIAL_UNIT / max_kernel_value)
    min_mu = 1e-12 * max_kernel_value  # keeps the systems positive definite despite rounding
    mu = max((_WARM_WIDTH if start else _COLD_WIDTH) / unit - problem.ridge, min_mu)
    centre, damping = alphas, mu + problem.ridge
    implied = problem.compute_alphas((residuals + mu * centre) / damping, damping)
    residuals = problem.targets - problem.multiply_matrix(alphas)
    free, solver = problem.find_free_indices(implied), _BorderedSolver()
    is_new_centre, exact_count, ones = True, 0, np.ones(n)  # a dot product is faster than `sum`
    for iteration in range(_MAX_ITERATIONS):
        checkpoint(iteration / (iteration + 10))
        # The other points go to their bounds. After μ shrinks, `free` is still that of the previous
        # μ, which predicts the next optimum far better than the residuals do.
        step, shifted_residuals = implied - alphas, residuals + mu * centre
        step[free] = 0
        bound_change = problem.multiply_matrix(step)
        right_side = (shifted_residuals - bound_change)[free] - damping * alphas[free]
        if problem.slack:
            right_side -= np.copysign(problem.slack, implied[free])
        free_rows = problem.matrix.take(free, axis=0)
        free_step, intercept_step = solver.solve(
            free_rows.take(free, axis=1), damping, right_side, -float((alphas + step).dot(ones))
        )
        step[free] = free_step
        kernel_change = bound_change + free_step.dot(free_rows)
        output_change = kernel_change + intercept_step
        z, z_step = shifted_residuals / damping, output_change / damping
        if iteration:
            penalty_terms = alphas.dot(kernel_change) / damping, step.dot(kernel_change) / damping
            length, implied = _search_line(problem, damping, z, z_step, *penalty_terms)
        else:  # the first step restores Σα = 0 and the intercept, so it is taken whole
            length, implied = 1.0, problem.compute_alphas(z - z_step, damping)
        alphas, residuals = alphas + length * step, residuals - length * output_change
        errors = np.abs(implied - alphas)
        total_error = float(errors.dot(ones))
        is_exact = (
            total_error < 1e-6 * unit * n
            and errors.max() < min(1e-6 * unit, _TOLERANCE / damping)
            and abs(alphas.dot(ones)) < _TOLERANCE * unit
        )
        if is_exact and mu * np.abs(alphas - centre).max() < _TOLERANCE:
            return DualSolution(np.where(implied == 0, 0, alphas), residuals)
        exact_count = exact_count + 1 if is_exact and is_new_centre else 0
        is_new_centre = bool(is_exact or total_error < _INNER_TOLERANCE * unit * len(free))
        free = problem.find_free_indices(implied)
        if is_new_centre:
            # Shrink faster while the free set stays the same.
            centre, unit = implied, max(float(np.abs(implied).max()), min_unit)
            mu *= _WIDTH_FACTOR ** (1 + 4 * exact_count)
            mu = max(mu, 0 if problem.ridge else _TOLERANCE / unit, min_mu)
            damping = mu + problem.ridge
    return None


def _solve_subsample(problem: DualProblem) -> DualSolution | None:
    """Return a start from a fit to some points, which avoids steps with all the points free."""
    if len(problem.targets) < _MIN_SUBSAMPLED_POINTS:
        return None
    stride = _SUBSAMPLE_STRIDE
    targets, rows = problem.targets[::stride], problem.matrix[::stride]
    low, high = stride * problem.low[::stride], stride * problem.high[::stride]
    matrix = np.ascontiguousarray(rows[:, ::stride])
    solution = solve_dual(
        DualProblem(matrix, targets, low, high, problem.slack, problem.ridge / stride)
    )
    if solution is None:
        return None
    residuals = problem.targets - solution.alphas @ rows
    residuals += solution.residuals[0] - residuals[0]  # the intercept
    return DualSolution(np.zeros(len(residuals)), residuals)


def _search_line(
    problem: DualProblem,
    damping: float,
    z: Array,
    z_step: Array,
    penalty_slope: float,
    penalty_curvature: float,
) -> tuple[float, Array]:
    """Return a step length up to 1 near the primal's minimum, and the α implied there."""

    def compute_slope(length: float) -> tuple[float, Array]:
        implied = problem.compute_alphas(z - length * z_step, damping)
        return penalty_slope + length * penalty_curvature - float(implied.dot(z_step)), implied

    lower, upper, length = 0.0, 1.0, 1.0
    upper_slope, implied = compute_slope(upper)
    if upper_slope <= 1e-6 * penalty_curvature:
        return length, implied
    lower_slope = compute_slope(lower)[0]
    if not 0 < (tolerance := -0.1 * lower_slope) < upper_slope:
        return length, implied
    for _ in range(_MAX_LINE_SEARCH_STEPS):  # regula falsi, which halves the retained end's slope
        length = lower + (upper - lower) * lower_slope / (lower_slope - upper_slope)
        slope, implied = compute_slope(length)
        if abs(slope) < tolerance:
            break
        if slope > 0:
            upper, upper_slope, lower_slope = length, slope, lower_slope / 2
        else:
            lower, lower_slope, upper_slope = length, slope, upper_slope / 2
    return length, implied


class _BorderedSolver:
    """Solves (A + damping·I)x + b = `right_side` with Σx = `total`, for x and the scalar b."""

    def __init__(self) -> None:
        from scipy.linalg.lapack import dposv

        self._solve_cholesky = dposv
        self._is_well_conditioned = True  # conjugate gradients have not yet failed

    def solve(
        self, matrix: Array, damping: float, right_side: Array, total: float
    ) -> tuple[Array, float]:
        """Return x and b. This overwrites `matrix`."""
        size = len(matrix)
        if not size:  # only the intercept can reduce Σα
            return right_side, -damping * total
        matrix.ravel()[:: size + 1] += damping
        if size >= _MIN_ITERATIVE_POINTS and self._is_well_conditioned:
            if solution := _solve_conjugate_gradients(matrix, right_side, total):
                return solution
            self._is_well_conditioned = False
        sides = np.empty((2, size))
        sides[0], sides[1] = right_side, 1
        solutions = self._solve_cholesky(
            matrix.T, sides.T, lower=True, overwrite_a=True, overwrite_b=True
        )[1].T
        particular_sum, unit_sum = solutions.sum(axis=1).tolist()
        intercept = (particular_sum - total) / unit_sum
        return solutions[0] - intercept * solutions[1], intercept


def _solve_conjugate_gradients(
    matrix: Array, right_side: Array, total: float
) -> tuple[Array, float] | None:
    """Solve `_BorderedSolver`'s system, or return None once Cholesky would have been faster."""
    size = len(matrix)
    x = np.full(size, total / size)
    remainder = right_side - matrix.dot(x)
    direction = gradient = remainder - remainder.sum() / size
    squared_norm = float(gradient.dot(gradient))
    tolerance = 1e-12 * squared_norm
    for _ in range(10 + size // 25):
        if squared_norm <= tolerance:
            return x, float(remainder.sum() / size)
        checkpoint()
        product = matrix.dot(direction)
        length = squared_norm / direction.dot(product)
        x, remainder = x + length * direction, remainder - length * product
        gradient = remainder - remainder.sum() / size
        previous_norm, squared_norm = squared_norm, float(gradient.dot(gradient))
        direction = gradient + squared_norm / previous_norm * direction
    return None
