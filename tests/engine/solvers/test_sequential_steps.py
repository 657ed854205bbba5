"""One-sample gradient steps under the squared loss, compared with a loop over the points."""

import numpy as np
import pytest

from engine.solvers.sequential_steps import compute_output_gradients


@pytest.mark.parametrize(("size", "column_count", "n"), [(4, 1, 2501), (3, 3, 2000), (15, 2, 250)])
def test_gradients_match_loop(size, column_count, n):
    rng = np.random.default_rng(0)
    x, targets = rng.normal(size=(size, n)), rng.normal(size=(column_count, n))
    step_sizes = 0.02 / np.arange(1, n + 1) ** 0.3
    weights, expected = np.zeros((column_count, size)), np.empty_like(targets)
    for k in range(n):
        expected[:, k] = 2 * (weights @ x[:, k] - targets[:, k])
        weights -= step_sizes[k] * np.outer(expected[:, k], x[:, k])
    actual = compute_output_gradients(x, -2 * targets, step_sizes)
    np.testing.assert_allclose(actual, expected, atol=1e-11)
