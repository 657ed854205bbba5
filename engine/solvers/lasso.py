"""An active-set method for a quadratic plus an L1 penalty. Inactive weights are exactly zero."""

import numpy as np

from engine.core.progress import checkpoint
from engine.core.sample import Array

_MAX_BATCH_SIZE = 64  # weights; with more, solving for the active ones alone is faster
_MAX_BATCH_ITERATIONS = 8
_MIN_RELATIVE_EIGENVALUE = 1e-8  # below it, the solution may not be unique


def solve_lasso_path(hessian: Array, linear_term: Array, l1_path: Array) -> Array:
    """Return `solve_lasso` for each row of `l1_path`, which should be in descending order."""
    path, is_solved = _solve_batch(hessian, linear_term, l1_path)
    for index in np.flatnonzero(~is_solved):
        checkpoint(index / len(path))
        start = path[index - 1] if index else np.zeros(len(hessian))
        path[index] = solve_lasso(hessian, linear_term, start, l1_path[index])
    return path


def _solve_batch(hessian: Array, linear_term: Array, l1_path: Array) -> tuple[Array, Array]:
    """Return weights for every row of `l1_path`, and which of them satisfy the KKT conditions.

    A primal-dual active-set step changes many signs at once. It takes few steps, but may cycle.
    """
    path, is_solved = np.zeros(l1_path.shape), np.zeros(len(l1_path), bool)
    if len(hessian) > _MAX_BATCH_SIZE:
        return path, is_solved
    eigenvalues = np.linalg.eigvalsh(hessian)
    if not eigenvalues[0] > _MIN_RELATIVE_EIGENVALUE * eigenvalues[-1]:
        return path, is_solved
    identity = np.eye(len(hessian))
    scores = hessian.diagonal() * np.linalg.solve(hessian, linear_term)
    signs = np.sign(scores) * (np.abs(scores) > l1_path)
    for _ in range(_MAX_BATCH_ITERATIONS):
        checkpoint()
        rows = np.flatnonzero(~is_solved)
        l1, row_signs = l1_path[rows], signs[rows]
        is_active = (row_signs != 0) | (l1 == 0)
        systems = np.where(is_active[:, None] & is_active[..., None], hessian, identity)
        right_sides = (linear_term - l1 * row_signs) * is_active
        path[rows] = w = np.linalg.solve(systems, right_sides[..., None])[..., 0]
        descent = linear_term - w @ hessian
        is_entering = ~is_active & (np.abs(descent) > l1 * (1 + 1e-9))
        is_leaving = (l1 > 0) & (w * row_signs < 0)
        signs[rows] = np.where(is_entering, np.sign(descent), row_signs * ~is_leaving)
        is_solved[rows] = ~(is_entering | is_leaving).any(axis=1)
        if is_solved.all():
            break
    return path + 0.0, is_solved  # the sum turns −0 into 0


def solve_lasso(hessian: Array, linear_term: Array, start: Array, l1: Array) -> Array:
    """Return the w that minimizes ½ wᵀHw − linear_term·w + Σ l1·|w|, starting from `start`.

    With the signs of the nonzero weights fixed, this is a linear solve. Step towards its solution
    and deactivate the first weight that reaches zero. At the solution, activate the weight that
    most violates the optimality (KKT) conditions.
    """
    hessian = hessian + 1e-14 * hessian.trace() * np.eye(len(linear_term))  # it may be singular
    w, is_subproblem_solved = start.copy(), False
    for _ in range(100 + 20 * len(w)):
        checkpoint()
        is_active, signs = (w != 0) | (l1 == 0), np.sign(w)
        if is_subproblem_solved:
            gradient = hessian @ w - linear_term
            kkt_violations = np.where(is_active, 0, np.abs(gradient) - l1 * (1 + 1e-9))
            if kkt_violations.max() <= 0:
                break
            entering_index = kkt_violations.argmax()
            is_active[entering_index] = True
            signs[entering_index] = -np.sign(gradient[entering_index])
        subproblem_solution = np.zeros_like(w)
        subproblem_solution[is_active] = np.linalg.solve(
            hessian[is_active][:, is_active], (linear_term - l1 * signs)[is_active]
        )
        (crossing_indices,) = np.nonzero((l1 > 0) & (subproblem_solution * signs < 0))
        if is_subproblem_solved := len(crossing_indices) == 0:
            w = subproblem_solution
        else:
            step_fractions = w[crossing_indices] / (w - subproblem_solution)[crossing_indices]
            if step_fractions.min() == 0:  # the entering weight's violation was rounding error
                break
            w += step_fractions.min() * (subproblem_solution - w)
            w[crossing_indices[step_fractions.argmin()]] = 0
    return w
