"""The interior-point solver for piecewise quadratic losses."""

import numpy as np
import pytest
from support.synthetic_samples import draw_legendre_features

from engine.models.losses import AbsoluteLoss, EpsilonInsensitiveLoss, HingeLoss, HuberLoss
from engine.solvers import interior_point


@pytest.mark.parametrize(
    "loss",
    [AbsoluteLoss(), HuberLoss(delta=0.05), EpsilonInsensitiveLoss(epsilon=0.1), HingeLoss()],
    ids=str,
)
@pytest.mark.parametrize(("l2", "l1"), [(0, 0), (0.01, 0), (0, 0.01)])
def test_pooling_points_preserves_weights(loss, l2, l1, monkeypatch):
    rng, n = np.random.default_rng(1), 6000
    x = draw_legendre_features(n, rng)
    targets = np.sin(3 * x[1]) + 0.5 * rng.standard_t(2, n)
    if isinstance(loss, HingeLoss):
        x, targets = x * np.sign(targets), np.ones(n)
    is_penalized = np.arange(4) > 0
    problem = x, targets, loss.list_pieces(), l2 * is_penalized, l1 * is_penalized
    sizes, minimize_pooled = [], interior_point.minimize_pooled

    def record_size(x, targets, *arguments):
        sizes.append(len(targets))
        return minimize_pooled(x, targets, *arguments)

    monkeypatch.setattr(interior_point, "minimize_pooled", record_size)
    actual = interior_point.minimize_piecewise_loss(*problem)
    assert max(sizes) < n
    expected = minimize_pooled(x, targets, np.ones(n), *problem[2:])
    np.testing.assert_allclose(actual, expected, atol=1e-6)


@pytest.mark.parametrize(("l2", "l1"), [(0.01, 0), (0, 0.01)])
def test_batched_classes_match_separate_fits(l2, l1):
    rng, n = np.random.default_rng(2), 150
    x, pieces = draw_legendre_features(n, rng), HingeLoss().list_pieces()
    signs = np.sign(x[1:] + rng.normal(size=(3, n)) * [[0.01], [0.3], [2]])
    penalties = l2 * (np.arange(4) > 0), l1 * (np.arange(4) > 0)
    expected = [
        interior_point.minimize_piecewise_loss(x * y, np.ones(n), pieces, *penalties) for y in signs
    ]
    actual = interior_point.minimize_margin_losses(x, signs, pieces, *penalties)
    np.testing.assert_allclose(actual, expected, atol=1e-7)
