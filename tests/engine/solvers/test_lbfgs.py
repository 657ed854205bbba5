"""The batched L-BFGS solver."""

import numpy as np
from scipy.optimize import rosen, rosen_der

from engine.solvers.lbfgs import iterate_lbfgs


def test_minimizes_rosenbrock_from_multiple_starts():
    def evaluate_objective(points, start_indices):
        return rosen(points.T), np.array([rosen_der(point) for point in points])

    starts = np.array([[-1.2, 1.0], [2.0, -1.0], [0.0, 0.0]])
    *_, solutions = iterate_lbfgs(evaluate_objective, starts)
    np.testing.assert_allclose(solutions, 1, atol=1e-4)
