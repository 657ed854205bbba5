"""The lasso path, checked by its optimality (KKT) conditions."""

import numpy as np
import pytest

from engine.solvers.lasso import solve_lasso_path


@pytest.mark.parametrize(("n", "correlation"), [(200, 0), (30, 0.99), (8, 0.5)])
def test_path_satisfies_kkt_conditions(n, correlation):
    rng = np.random.default_rng(1)
    x = (1 - correlation) ** 0.5 * rng.normal(size=(12, n)) + correlation**0.5 * rng.normal(size=n)
    hessian, linear_term = x @ x.T / n, x @ (x[1] - x[2] + rng.normal(size=n)) / n
    l1_path = np.outer(np.logspace(0.5, -4, 17), np.arange(12) > 0)
    path = solve_lasso_path(hessian, linear_term, l1_path)
    descent = linear_term - path @ hessian
    assert (np.abs(descent) <= l1_path + 1e-9).all()
    np.testing.assert_allclose(descent[path != 0], (l1_path * np.sign(path))[path != 0], atol=1e-9)
