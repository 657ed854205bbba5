"""A robust loss gives the same fit however far an outlier in y is."""

import numpy as np
import pytest
from sklearn.linear_model import QuantileRegressor
from support.fitting import fit_family
from support.synthetic_samples import make_sample

from engine.core.random_streams import RandomStreams
from engine.families.kernel_machine import KernelMachine
from engine.families.polynomial import Polynomial
from engine.families.spline import Spline
from engine.models.capabilities import FitContext
from engine.models.losses import AbsoluteLoss, EpsilonInsensitiveLoss, HuberLoss
from engine.principles.penalization import Penalization
from engine.selection.principle import LearningProblem


def draw_sample(outlier):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(101, 2))
    y = x @ [1, -0.5] + 0.3 * rng.normal(size=len(x))
    return make_sample("regression", x, np.r_[outlier, y[1:]])


@pytest.mark.parametrize("outlier", [1e6, 1e12, -1e30])
def test_absolute_loss_matches_scikit_learn(outlier):
    sample = draw_sample(100 * np.sign(outlier))
    expected = QuantileRegressor(alpha=0).fit(sample.x, sample.y).predict(sample.x)
    model = fit_family(Polynomial(degree=1), draw_sample(outlier), AbsoluteLoss())
    np.testing.assert_allclose(model.compute_output(sample.x), expected, atol=1e-6)


@pytest.mark.parametrize("loss", [HuberLoss(), AbsoluteLoss(), EpsilonInsensitiveLoss()])
@pytest.mark.parametrize(
    ("family", "penalty"),
    [(Polynomial(degree=1), "l1"), (Polynomial(degree=2), "l2"), (Spline(knots=0), "roughness")],
)
def test_penalized_fit_ignores_the_outlier_distance(family, penalty, loss):
    def compute_outputs(outlier):
        sample = draw_sample(outlier)
        problem = LearningProblem(family, loss.resolve_defaults(sample), sample, RandomStreams(1))
        model = Penalization(strength=0.01, penalty=penalty).learn(problem).model
        return model.compute_output(sample.x)

    np.testing.assert_allclose(compute_outputs(-1e18), compute_outputs(-100), atol=1e-5)


@pytest.mark.parametrize("loss", [HuberLoss(), AbsoluteLoss()])
@pytest.mark.parametrize("penalty", ["l1", "l2"])
def test_selected_strength_ignores_the_outlier_distance(penalty, loss):
    def compute_outputs(outlier):
        sample = draw_sample(outlier)
        problem = LearningProblem(Polynomial(degree=1), loss, sample, RandomStreams(1))
        return Penalization(penalty=penalty).learn(problem).model.compute_output(sample.x)

    np.testing.assert_allclose(compute_outputs(1e7), compute_outputs(100), atol=1e-5)


def test_support_vectors_ignore_the_outlier_distance():
    def count_support_vectors(outlier):
        sample, family = draw_sample(outlier), KernelMachine()
        loss = EpsilonInsensitiveLoss().resolve_defaults(sample)
        model = fit_family(family, sample, loss)
        (component,) = family.list_components(model, FitContext(sample, loss, True))
        return component.points.n

    assert count_support_vectors(1e9) == count_support_vectors(100) < 90


def test_far_point_on_the_line_is_not_clipped():
    x = np.r_[np.linspace(-1, 1, 50), 1e7][:, None]
    sample = make_sample("regression", x, 2 * x[:, 0])
    model = fit_family(Polynomial(degree=1), sample, AbsoluteLoss())
    np.testing.assert_allclose(model.compute_output(x), sample.y, rtol=1e-6, atol=1e-3)
