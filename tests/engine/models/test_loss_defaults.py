"""Automatic δ, ε and λ follow the scale of y, and explicit values are in the units of y."""

import numpy as np
import pytest
from scipy.stats import norm
from sklearn.svm import SVR

from engine.core.random_streams import RandomStreams
from engine.core.sample import ColumnNames, Sample
from engine.core.splitting import split_folds, split_rows
from engine.families.polynomial import Polynomial
from engine.models.losses import EpsilonInsensitiveLoss, HuberLoss
from engine.selection.principle import LearningProblem
from fdgui import Points, experiment, fit

ROBUST_LOSSES = ["absolute", "huber", "epsilon_insensitive"]
X = np.arange(40.0)
Y = X + np.random.default_rng(0).normal(size=len(X))


def make_sample(y):
    return Sample("regression", np.arange(len(y))[:, None] * 1.0, y, ColumnNames.build_default(1))


def fit_learner(y, family, loss):
    learners = [{"family": family, "loss": loss}]
    return fit(
        experiment(data=Points.from_arrays(X, y, task="regression"), learners=learners)
    ).learners[0]


@pytest.mark.parametrize("loss", ROBUST_LOSSES)
@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_kernel_machine_fits_line_at_any_scale(loss, scale):
    result, reference = (
        fit_learner(unit * Y, {"kind": "kernel_machine"}, {"kind": loss}) for unit in (scale, 1)
    )
    assert result.empirical_risk < np.var(scale * Y) / 20
    assert result.cross_validated_risk / scale**2 == pytest.approx(
        reference.cross_validated_risk, rel=1e-4
    )


def test_automatic_strength_follows_explicit_delta():
    result = fit_learner(1000 * Y, {"kind": "kernel_machine"}, {"kind": "huber", "delta": 0.3})
    assert result.empirical_risk < np.var(1000 * Y) / 20
    assert "delta" not in result.chosen


@pytest.mark.parametrize(("strength", "epsilon"), [(0.003, 0.1), (None, None)])
def test_explicit_or_reported_values_reproduce_sklearn_svr(strength, epsilon):
    result = fit_learner(
        Y,
        {"kind": "kernel_machine", "bandwidth": 8, "strength": strength},
        {"kind": "epsilon_insensitive", "epsilon": epsilon},
    )
    strength, epsilon = strength or result.chosen["strength"], epsilon or result.chosen["epsilon"]
    svr = SVR(C=1 / (2 * len(X) * strength), epsilon=epsilon, gamma=1 / 128, tol=1e-8)
    expected = svr.fit(X[:, None], Y).predict(X[:, None])
    np.testing.assert_allclose(result.predict(X), expected, atol=1e-3)


def test_output_spread_is_normal_sigma_and_ignores_outlier_size():
    y = norm.ppf(np.linspace(0, 1, 2001)[1:-1], scale=7)
    assert make_sample(y).output_spread == pytest.approx(7, rel=0.01)
    spreads = {make_sample(np.r_[y, [outlier] * 100]).output_spread for outlier in (1e3, 1e12)}
    assert len(spreads) == 1


def test_output_spread_of_mostly_tied_values_follows_scale():
    assert make_sample(np.r_[np.zeros(15), 8e-9]).output_spread == pytest.approx(2e-9)


@pytest.mark.parametrize("loss", [HuberLoss(), EpsilonInsensitiveLoss()], ids=repr)
def test_candidate_refit_resolves_loss_on_fold(loss):
    sample, streams, family = make_sample(Y**3), RandomStreams(0), Polynomial(degree=1)
    fold = sample.take_rows(slice(15))
    (model,) = LearningProblem(family, loss, sample, streams).fit_candidates([1]).refit(fold)
    expected = family.fit(fold, loss.resolve_defaults(fold), streams)
    np.testing.assert_allclose(model.compute_output(fold.x), expected.compute_output(fold.x))


def test_cross_validated_risk_resolves_defaults_on_each_fold():
    learners = [{"family": {"kind": "kernel_machine"}, "loss": {"kind": "huber"}}]
    scene = experiment(data=Points.from_arrays(X, Y**3, task="regression"), learners=learners)
    result, (learner,) = fit(scene), scene.learners
    sample, streams, errors = result.sample, RandomStreams(scene.seed), []
    for rows in split_folds(sample, 10, streams, "assessment"):
        fold, _ = split_rows(sample, rows)
        model = learner.family.fit(fold, HuberLoss(delta=0.4 * fold.output_spread), streams)
        errors.extend(sample.y[rows] - model.compute_output(sample.x[rows]))
    assert result.learners[0].cross_validated_risk == pytest.approx(np.mean(np.square(errors)))
