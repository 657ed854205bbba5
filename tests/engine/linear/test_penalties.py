"""Penalized linear fits, compared with independent solvers."""

from collections import namedtuple
from copy import replace

import numpy as np
import pytest
from numpy.polynomial import Polynomial as NumpyPolynomial
from sklearn.linear_model import Lasso, LogisticRegression, QuantileRegressor, Ridge
from sklearn.svm import SVC, SVR

from engine.core.random_streams import RandomStreams
from engine.core.sample import ColumnNames, Sample
from engine.families.kernel_machine import KernelMachine
from engine.families.polynomial import Polynomial
from engine.linear import penalties
from engine.models.losses import (
    AbsoluteLoss,
    EpsilonInsensitiveLoss,
    HingeLoss,
    HuberLoss,
    LogisticLoss,
    SquaredLoss,
)
from fdgui import experiment

CURVE_SAMPLE = experiment().data.draw_sample("regression", RandomStreams(1))
N = CURVE_SAMPLE.n
PenalizedFit = namedtuple("PenalizedFit", "model penalty")


def draw_spiral_sample(class_count):
    data = {"kind": "spirals", "classes": class_count, "n": 90, "spread": 0.2}
    return experiment(task="classification", data=data).data.draw_sample(
        "classification", RandomStreams(1)
    )


def fit_penalized(sample, loss, penalty, strength, degree=6):
    family = Polynomial(degree=degree)
    path = family.fit_path(penalty, [10 * strength, strength], sample, loss, RandomStreams(0))
    fit = PenalizedFit(path.models[-1], path.penalties[-1])
    return fit, family.build_penalized_basis(sample, penalty).compute_features(sample.x)[1:].T


@pytest.mark.parametrize(
    ("loss", "class_count"),
    [
        (SquaredLoss(), 0),
        (EpsilonInsensitiveLoss(epsilon=0.1), 0),
        (HuberLoss(delta=0.3), 0),
        (SquaredLoss(), 3),
        (HingeLoss(), 2),
        (LogisticLoss(), 3),
    ],
    ids=str,
)
def test_single_penalized_fit_skips_spectral_decomposition(loss, class_count, monkeypatch):
    rng = np.random.default_rng(3)
    x, queries = rng.normal(size=(2, 90, 2))
    y = np.sin(2 * x[:, 0]) + rng.normal(0, 0.3, 90)
    y = np.digitize(y, [-0.3, 0.4][: class_count - 1]) if class_count else y + 50
    sample = Sample(
        "classification" if class_count else "regression",
        x,
        y,
        ColumnNames.build_default(2, class_count),
    )
    family = KernelMachine(bandwidth=0.4)
    with monkeypatch.context() as patch:
        patch.delattr(penalties.PenaltySpectrum, "from_design")
        direct_model = family.fit(sample, loss, RandomStreams(0))
    monkeypatch.setattr(penalties, "_MIN_DIRECT_TERMS", np.inf)
    reference = family.fit(sample, loss, RandomStreams(0))
    np.testing.assert_allclose(
        direct_model.compute_output(queries), reference.compute_output(queries), atol=1e-6
    )
    assert direct_model.complexity == pytest.approx(reference.complexity)
    if isinstance(loss, SquaredLoss):
        np.testing.assert_allclose(
            direct_model.predict_leave_one_out(), reference.predict_leave_one_out(), atol=1e-8
        )


@pytest.mark.parametrize("degree", [6, 30])
@pytest.mark.parametrize("strength", [1e-5, 0.3])
def test_ridge_matches_sklearn(strength, degree):
    (model, penalty), features = fit_penalized(CURVE_SAMPLE, SquaredLoss(), "l2", strength, degree)
    reference = Ridge(N * strength, solver="svd").fit(features, CURVE_SAMPLE.y)
    np.testing.assert_allclose(
        model.weights[0], [reference.intercept_, *reference.coef_], atol=1e-8
    )
    d = np.linalg.svd(features - features.mean(axis=0), compute_uv=False)
    assert model.complexity == pytest.approx(1 + np.sum(d**2 / (d**2 + N * strength)))
    # Φ is the variance of the function over the sample's range.
    nodes, weights = np.polynomial.legendre.leggauss(40)
    f = model.compute_output(np.interp(nodes, [-1, 1], CURVE_SAMPLE.bounds[0])[:, None])
    assert penalty == pytest.approx(np.cov(f, aweights=weights, ddof=0))


@pytest.mark.parametrize("strength", [1e-4, 0.03, 5])
def test_lasso_matches_sklearn(strength):
    (model, _), features = fit_penalized(CURVE_SAMPLE, SquaredLoss(), "l1", strength, 10)
    reference = Lasso(strength / 2, tol=1e-13, max_iter=10**6).fit(features, CURVE_SAMPLE.y)
    np.testing.assert_allclose(
        model.weights[0], [reference.intercept_, *reference.coef_], atol=1e-7
    )
    assert model.complexity == 1 + np.count_nonzero(reference.coef_)


@pytest.mark.parametrize("strength", [1e-6, 1e-2, 1e6])
def test_roughness_penalty_matches_exact_integral(strength):
    (model, penalty), _ = fit_penalized(CURVE_SAMPLE, SquaredLoss(), "roughness", strength)
    u = np.interp(CURVE_SAMPLE.x[:, 0], CURVE_SAMPLE.bounds[0], [-1, 1])
    second_derivatives = [NumpyPolynomial.basis(power).deriv(2) for power in range(7)]
    limit = 1 + 16 / N  # the range, 2 wide, is extended by 8/n of itself on each side
    matrix = np.array(
        [
            [(a * b).integ(lbnd=-limit)(limit) / (2 * limit) for a in second_derivatives]
            for b in second_derivatives
        ]
    )
    powers = np.vander(u, 7, increasing=True)
    w = np.linalg.solve(powers.T @ powers / N + strength * matrix, powers.T @ CURVE_SAMPLE.y / N)
    np.testing.assert_allclose(model.compute_output(CURVE_SAMPLE.x), powers @ w, atol=1e-5)
    assert penalty == pytest.approx(w @ matrix @ w, rel=1e-3, abs=1e-12)


@pytest.mark.parametrize("class_count", [2, 3])
def test_l2_logistic_regression_matches_sklearn(class_count):
    sample = draw_spiral_sample(class_count)
    (model, _), features = fit_penalized(sample, LogisticLoss(), "l2", 0.01, 3)
    reference = LogisticRegression(alpha=2 * 90 * 0.01, solver="newton-cg", tol=1e-12).fit(
        features, sample.y
    )
    np.testing.assert_allclose(
        model.to_probabilities(model.compute_output(sample.x)),
        reference.predict_proba(features),
        atol=1e-6,
    )
    assert class_count - 1 < model.complexity < 10 * (class_count - 1)


def test_l1_logistic_regression_matches_sklearn():
    sample = draw_spiral_sample(2)
    (model, _), features = fit_penalized(sample, LogisticLoss(), "l1", 0.02, 3)
    reference = LogisticRegression(
        alpha=90 * 0.02, l1_ratio=1, solver="saga", tol=1e-10, max_iter=10**5, random_state=0
    )
    np.testing.assert_allclose(
        model.function_weights[1:], reference.fit(features, sample.y).coef_[0], atol=1e-5
    )


def test_l2_hinge_fit_matches_sklearn_svc():
    sample = draw_spiral_sample(2)
    (model, _), features = fit_penalized(sample, HingeLoss(), "l2", 0.01, 3)
    reference = SVC(kernel="linear", C=1 / (2 * 90 * 0.01), tol=1e-9).fit(features, sample.y)
    np.testing.assert_allclose(model.function_weights[1:], reference.coef_[0], atol=1e-4)
    assert model.complexity == np.sum(np.abs(reference.dual_coef_) < reference.C * (1 - 1e-6))


@pytest.mark.parametrize(
    "loss", [AbsoluteLoss(), HuberLoss(delta=0.3), EpsilonInsensitiveLoss(epsilon=0.1)]
)
@pytest.mark.parametrize(("penalty", "strength"), [("l2", 3), ("l2", 0.05), ("roughness", 1e-3)])
def test_piecewise_loss_degrees_of_freedom_equal_divergence(loss, penalty, strength):
    sample, perturbation = CURVE_SAMPLE.take_rows(slice(15)), 1e-4

    def fit_targets(y):
        return fit_penalized(replace(sample, y=y), loss, penalty, strength)[0].model

    model = fit_targets(sample.y)
    perturbed_outputs = [
        fit_targets(y).compute_output(sample.x) for y in sample.y + perturbation * np.eye(sample.n)
    ]
    divergence = np.trace(perturbed_outputs - model.compute_output(sample.x)) / perturbation
    assert model.complexity == pytest.approx(divergence, abs=0.01)


def test_l2_epsilon_insensitive_fit_matches_sklearn_svr():
    (model, _), features = fit_penalized(
        CURVE_SAMPLE, EpsilonInsensitiveLoss(epsilon=0.2), "l2", 0.05
    )
    reference = SVR(kernel="linear", C=1 / (2 * N * 0.05), epsilon=0.2, tol=1e-9).fit(
        features, CURVE_SAMPLE.y
    )
    np.testing.assert_allclose(model.weights[0, 1:], reference.coef_[0], atol=1e-4)


def test_l1_absolute_loss_fit_matches_sklearn_quantile_regression():
    (model, penalty), features = fit_penalized(CURVE_SAMPLE, AbsoluteLoss(), "l1", 0.1)
    reference = QuantileRegressor(alpha=0.05).fit(features, CURVE_SAMPLE.y)
    optimum = (
        np.abs(reference.predict(features) - CURVE_SAMPLE.y).mean()
        + 0.1 * np.abs(reference.coef_).sum()
    )
    empirical_risk = np.abs(model.compute_output(CURVE_SAMPLE.x) - CURVE_SAMPLE.y).mean()
    assert empirical_risk + 0.1 * penalty == pytest.approx(optimum, rel=1e-7)
    assert model.complexity == 1 + np.count_nonzero(np.abs(reference.coef_) > 1e-9)
