"""Early stopping, compared with explicit gradient descent and ridge regression."""

import numpy as np
import pytest
from numpy.polynomial import Legendre
from sklearn.linear_model import Ridge
from support.fitting import fit_descent
from support.reference_formulas import compute_centred_features

from engine.experiments.results import fit
from engine.selection.cross_validation import compute_empirical_risk
from fdgui.document.schema import experiment

CUBIC = {"kind": "polynomial", "degree": 3}
FINITE_DIFFERENCE_TOLERANCE = 2e-8  # the engine computes roughness by finite differences


def compute_smoothed_features(model, training):
    """Return centred features in which the squared weight norm is Σw² + 0.1·(exact roughness)."""
    widening = 1 + 16 / 30  # the basis spans the range of all 30 points, plus 8/n on each side
    second_derivatives = [
        Legendre.basis(j).deriv(2) * (2 * j + 1) ** 0.5 / widening**2
        for j in range(1, model.basis.size)
    ]
    roughness = np.array(
        [[(a * b).integ(lbnd=-1)(1) / 2 for a in second_derivatives] for b in second_derivatives]
    )
    cholesky_factor = np.linalg.cholesky(
        np.linalg.inv(np.eye(len(second_derivatives)) + 0.1 * roughness)
    )
    return compute_centred_features(model, training, training) @ cholesky_factor


def test_closed_form_matches_gradient_descent_and_degrees_of_freedom():
    _, principle_result = fit_descent("early_stopping", {**CUBIC, "degree": 6}, rate=0.2, steps=60)
    training = principle_result.training
    path = principle_result.candidate_path
    models = dict(zip(path.values, path.models, strict=True))
    x, n = compute_smoothed_features(principle_result.model, training), training.n
    d2 = np.linalg.svd(x, compute_uv=False) ** 2
    w, y = np.zeros(6), training.y - training.y.mean()
    for t in range(61):
        if t in models:
            np.testing.assert_allclose(
                models[t].compute_output(training.x),
                training.y.mean() + x @ w,
                atol=FINITE_DIFFERENCE_TOLERANCE,
            )
            assert models[t].complexity == pytest.approx(1 + (1 - (1 - 0.2 * d2 / n) ** t).sum())
        w = w - 0.2 * x.T @ (x @ w - y) / n


def test_momentum_matches_nesterov_with_warmup():
    _, principle_result = fit_descent(
        "early_stopping", {**CUBIC, "degree": 6}, rate=0.2, momentum=0.7, steps=15
    )
    training = principle_result.training
    x = compute_smoothed_features(principle_result.model, training)
    y = training.y - training.y.mean()
    w = w_previous = np.zeros(6)
    assert list(principle_result.candidate_path.values) == list(range(16))
    for step_index, model in enumerate(principle_result.candidate_path.models):
        expected = training.y.mean() + x @ w
        np.testing.assert_allclose(
            model.compute_output(training.x), expected, atol=FINITE_DIFFERENCE_TOLERANCE
        )
        w_lookahead = w + min(0.7, step_index / (step_index + 3)) * (w - w_previous)
        w_previous, w = w, w_lookahead - 0.2 * x.T @ (x @ w_lookahead - y) / training.n


def test_equivalent_ridge_fit_has_equal_degrees_of_freedom():
    _, principle_result = fit_descent("early_stopping", {**CUBIC, "degree": 6}, steps=60)
    training = principle_result.training
    x = compute_smoothed_features(principle_result.model, training)
    for step_index in (1, 10, 30):
        alpha = training.n * principle_result.ridge_strengths[step_index]
        hat_matrix = x @ np.linalg.solve(x.T @ x + alpha * np.eye(6), x.T)
        assert principle_result.candidate_path.models[step_index].complexity == pytest.approx(
            1 + hat_matrix.trace()
        )
        expected = Ridge(alpha).fit(x, training.y).predict(x)
        np.testing.assert_allclose(
            principle_result.ridge_path.models[step_index].compute_output(training.x),
            expected,
            atol=FINITE_DIFFERENCE_TOLERANCE,
        )


@pytest.mark.parametrize(("momentum", "steps"), [(0, 100_000), (0.9, 4000)])
def test_converges_to_least_squares_and_selects_minimum_validation_risk(momentum, steps):
    snapshot, principle_result = fit_descent("early_stopping", momentum=momentum, steps=steps)
    training = principle_result.training
    validation = principle_result.validation
    models = principle_result.candidate_path.models
    assert sorted([*training.y, *validation.y]) == sorted(snapshot.sample.y) and validation.n == 9
    least_squares_coefficients = np.polynomial.polynomial.polyfit(training.x[:, 0], training.y, 3)
    np.testing.assert_allclose(models[-1].coefficients, least_squares_coefficients, rtol=1e-6)
    residuals = (
        np.polynomial.polynomial.polyval(training.x[:, 0], least_squares_coefficients) - training.y
    )
    assert principle_result.training_risks[-1] == pytest.approx(np.mean(residuals**2))
    min_validation_risk = min(compute_empirical_risk(model, validation) for model in models)
    assert compute_empirical_risk(principle_result.model, validation) == pytest.approx(
        min_validation_risk
    )


@pytest.mark.parametrize("kind", ["penalization", "early_stopping"])
def test_default_settings_regularize_degree_15_polynomial(kind):
    learner = {"family": {**CUBIC, "degree": 15}, "principle": {"kind": kind}}
    fits = [fit(experiment(seed=seed, learners=[learner])).learners[0] for seed in range(12)]
    assert np.quantile([f.true_risk for f in fits], 0.75) < 0.2  # a constant has risk near 0.6
