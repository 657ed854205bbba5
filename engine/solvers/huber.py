"""Newton's method for the Huber loss, which is exact once no residual changes its segment."""

import numpy as np

from engine.core.progress import checkpoint
from engine.core.sample import Array

from .normal_equations import compute_weighted_gram

_MAX_ITERATIONS = 30
_MIN_STEP_LENGTH = 1e-3
_MIN_RELATIVE_CURVATURE = 1e-7  # of the Hessian's smallest eigenvalue to its largest


def minimize_huber(x: Array, targets: Array, delta: float, l2: Array) -> Array | None:
    """Minimize mean Huber(target − w·x) + Σ l2·w² from w = 0, for (size, n) columns `x`.

    Return None if too few residuals are within `delta` to determine a step. The minimum may then
    not be unique, and needs the interior-point method.
    """
    weights, residuals, ridge = np.zeros(len(x)), targets, 2 * len(targets) * l2
    clipped = residuals.clip(-delta, delta)
    is_inlier = clipped == residuals
    hessian = compute_weighted_gram(x, is_inlier * 1.0) + np.diag(ridge)
    for iteration in range(_MAX_ITERATIONS):
        checkpoint(iteration / (iteration + 4))
        eigenvalues, eigenvectors = np.linalg.eigh(hessian)
        if not eigenvalues[0] > _MIN_RELATIVE_CURVATURE * max(eigenvalues[-1], 1):
            return None
        step = eigenvectors @ ((x @ clipped - ridge * weights) @ eigenvectors / eigenvalues)
        output_step, step_length = step @ x, 1.0
        while True:
            new_residuals = residuals - step_length * output_step
            new_clipped = new_residuals.clip(-delta, delta)
            new_weights, new_is_inlier = weights + step_length * step, new_clipped == new_residuals
            changed_rows = np.flatnonzero(new_is_inlier != is_inlier)
            keeps_segments = not len(changed_rows) and ((new_clipped == clipped) | is_inlier).all()
            if step_length == 1 and keeps_segments:
                return np.asarray(new_weights)
            # Differenced pointwise, so that a far outlier's loss does not absorb the others'.
            clipped_change = new_clipped - clipped
            loss_change = (
                clipped_change @ (residuals - (new_clipped + clipped) / 2)
                - step_length * (new_clipped @ output_step)
                + ridge @ (new_weights**2 - weights**2) / 2
            )
            if loss_change < 0:
                break
            if (step_length := step_length / 2) < _MIN_STEP_LENGTH:
                return None
        changed_x = x.take(changed_rows, axis=1)
        hessian += changed_x * np.where(new_is_inlier[changed_rows], 1.0, -1.0) @ changed_x.T
        weights, residuals = new_weights, new_residuals
        clipped, is_inlier = new_clipped, new_is_inlier
    return None
