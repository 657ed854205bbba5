"""Newton's method for the Huber loss, checked by its stationarity condition."""

import numpy as np
import pytest

from engine.solvers.huber import minimize_huber


@pytest.mark.parametrize("strength", [0, 0.1])
@pytest.mark.parametrize("outlier", [10, 1e12])
def test_gradient_vanishes(strength, outlier):
    rng = np.random.default_rng(0)
    x = np.r_[np.ones((1, 500)), rng.normal(size=(4, 500))]
    targets = np.r_[outlier, (rng.normal(size=5) @ x + rng.standard_t(2, 500))[1:]]
    weights = minimize_huber(x, targets, 0.5, np.full(5, strength))
    loss_gradient = -x @ (targets - weights @ x).clip(-0.5, 0.5) / 500
    np.testing.assert_allclose(loss_gradient + 2 * strength * weights, 0, atol=1e-12)


def test_flat_minimum_is_declined():
    assert minimize_huber(np.ones((1, 2)), np.array([-5.0, 5.0]), 1, np.zeros(1)) is None
