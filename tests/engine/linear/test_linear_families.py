"""Polynomial and trigonometric families under every loss, compared with independent solvers."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.polynomial.legendre import legvander
from scipy.optimize import linprog, minimize
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.preprocessing import PolynomialFeatures
from support.fitting import fit_family

import fdgui
from engine.core.random_streams import RandomStreams
from engine.core.sample import ColumnNames, Sample
from engine.families.polynomial import Polynomial
from engine.families.trigonometric import Trigonometric
from engine.models.base import build_grid_points
from engine.models.losses import (
    AbsoluteLoss,
    EpsilonInsensitiveLoss,
    HingeLoss,
    HuberLoss,
    LogisticLoss,
    SquaredLoss,
)

NIST_DIRECTORY = Path(os.environ.get("NIST_DIRECTORY", ""))
NIST_DATASETS = ["norris", "pontius", "filip", *(f"wampler{i}" for i in range(1, 6))]


def make_supervised_sample(x, y, class_count=0):
    x = np.asarray(x, float)
    x = x[:, None] if x.ndim == 1 else x
    task = "classification" if class_count else "regression"
    return Sample(task, x, np.asarray(y), ColumnNames.build_default(x.shape[-1], class_count))


def compute_mean_loss(model, sample, loss):
    return loss.compute_losses(sample.task, sample.y, model.compute_output(sample.x)).mean()


def draw_sine_sample(n, input_count=1, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 2, (n, input_count))
    return make_supervised_sample(x, np.sin(2 * x).sum(axis=1) + 0.3 * rng.standard_t(3, n))


def draw_blob_sample(n, class_count, seed=0):
    rng = np.random.default_rng(seed)
    y = np.arange(n) % class_count
    return make_supervised_sample(
        rng.normal(size=(n, 2)) + np.c_[np.cos(2 * y), np.sin(2 * y)], y, class_count
    )


def minimize_hinge_sum(rows, targets):
    """Return min over w of Σ max(0, target − row·w), solved as a linear program."""
    n, size = rows.shape
    costs, bounds = np.r_[np.zeros(size), np.ones(n)], [(None, None)] * size + [(0, None)] * n
    return linprog(costs, A_ub=-np.c_[rows, np.eye(n)], b_ub=-targets, bounds=bounds).fun


@pytest.mark.skipif("NIST_DIRECTORY" not in os.environ, reason="NIST_DIRECTORY is not set")
@pytest.mark.parametrize("name", NIST_DATASETS)
def test_coefficients_match_nist_to_seven_digits(name):
    certified = json.loads((NIST_DIRECTORY / "certified.json").read_text())["coefficients"]
    expected = certified[f"nist_{name}.csv"]
    y, x = np.loadtxt(NIST_DIRECTORY / f"nist_{name}.csv", delimiter=",", skiprows=1).T
    model = fit_family(Polynomial(degree=len(expected) - 1), make_supervised_sample(x, y))
    np.testing.assert_allclose(model.coefficients, expected, rtol=1e-7)


@pytest.mark.parametrize("input_count", [1, 2, 3])
def test_least_squares_matches_sklearn(input_count):
    sample, queries = draw_sine_sample(80, input_count), draw_sine_sample(20, input_count, seed=1).x
    powers = PolynomialFeatures(3)
    reference = LinearRegression(tol=0).fit(powers.fit_transform(sample.x), sample.y)
    actual = fit_family(Polynomial(degree=3), sample).compute_output(queries)
    np.testing.assert_allclose(actual, reference.predict(powers.transform(queries)), atol=1e-9)


def test_chunked_fit_matches_numpy():
    sample = draw_sine_sample(150_000)
    expected = np.polyfit(sample.x[:, 0], sample.y, 4)[::-1]
    np.testing.assert_allclose(
        fit_family(Polynomial(degree=4), sample).coefficients, expected, rtol=1e-9
    )


def test_trigonometric_fit_matches_statsmodels():
    sample = draw_sine_sample(60)
    angles = 2 * np.pi * sample.x * [1, 2, 3] / 4.0
    reference = sm.OLS(sample.y, sm.add_constant(np.c_[np.sin(angles), np.cos(angles)])).fit()
    model = fit_family(Trigonometric(harmonics=3, period=4.0), sample)
    np.testing.assert_allclose(model.compute_output(sample.x), reference.fittedvalues, atol=1e-10)
    assert model.complexity == 7


@pytest.mark.parametrize("family", [Polynomial(degree=4), Trigonometric(harmonics=3)])
@pytest.mark.parametrize(
    "sample", [draw_sine_sample(90, 2), draw_blob_sample(90, 3)], ids=["values", "classes"]
)
def test_grid_output_matches_pointwise_output(family, sample):
    model, axes = fit_family(family, sample), (np.linspace(-1, 2, 7), np.linspace(0, 1, 5))
    assert model.basis.size == family.count_terms(2)
    np.testing.assert_allclose(
        model.compute_output_on_grid(axes), model.compute_output(build_grid_points(axes)), atol=1e-9
    )


@pytest.mark.parametrize("n", [5, 12, 31, 40, 200])
@pytest.mark.parametrize("distribution", ["uniform", "normal", "exponential", "standard_cauchy"])
def test_training_risk_is_non_increasing_in_degree(n, distribution):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        sample = make_supervised_sample(getattr(rng, distribution)(size=n), rng.normal(size=n))
        risks = [
            compute_mean_loss(fit_family(Polynomial(degree=d), sample), sample, SquaredLoss())
            for d in range(31)
        ]
        assert np.diff(risks).max() < 1e-6 * risks[0]


@pytest.mark.parametrize("loss", [SquaredLoss(), AbsoluteLoss()])
def test_candidate_path_matches_individual_fits(loss):
    sample, complexity_values = draw_sine_sample(41), range(9)
    for degree, model in enumerate(
        Polynomial().fit_candidates(complexity_values, sample, loss, RandomStreams(0))
    ):
        individual_fit = fit_family(Polynomial(degree=degree), sample, loss)
        np.testing.assert_allclose(
            model.compute_output(sample.x), individual_fit.compute_output(sample.x), atol=1e-6
        )


@pytest.mark.parametrize("degree", [2, 9])
def test_batch_fit_matches_individual_fits(degree):
    samples = [draw_sine_sample(8, seed=seed) for seed in range(4)]
    queries = np.linspace(-1, 2, 9)[:, None]
    batch = make_supervised_sample([s.x for s in samples], [s.y for s in samples])
    expected = [fit_family(Polynomial(degree=degree), s).compute_output(queries) for s in samples]
    np.testing.assert_allclose(
        fit_family(Polynomial(degree=degree), batch).compute_output(queries), expected
    )


def test_underdetermined_fit_is_minimum_norm_interpolant():
    sample = draw_sine_sample(6)
    model = fit_family(Polynomial(degree=9), sample)
    features = model.basis.compute_features(sample.x)[1:].T
    expected = np.linalg.pinv(features - features.mean(axis=0)) @ (sample.y - sample.y.mean())
    np.testing.assert_allclose(model.compute_output(sample.x), sample.y, atol=1e-9)
    np.testing.assert_allclose(model.weights[0, 1:], expected, atol=1e-8)
    assert "10 terms but there are only 6 points" in model.notes[0]


@pytest.mark.parametrize("loss", [SquaredLoss(), AbsoluteLoss()])
@pytest.mark.parametrize(("scale", "offset"), [(1e12, 0), (1e-12, 0), (1, 1e9)])
def test_fit_is_invariant_to_scale_and_offset(loss, scale, offset):
    sample = draw_sine_sample(41)
    transformed = make_supervised_sample(sample.x * scale + offset, sample.y * scale + offset)
    expected = fit_family(Polynomial(), sample, loss).compute_output(sample.x)
    np.testing.assert_allclose(
        (fit_family(Polynomial(), transformed, loss).compute_output(transformed.x) - offset)
        / scale,
        expected,
        atol=1e-5,
    )


def test_engel_median_regression_matches_published_coefficients():
    engel = sm.datasets.engel.load().data
    model = fit_family(
        Polynomial(degree=1), make_supervised_sample(engel.income, engel.foodexp), AbsoluteLoss()
    )
    np.testing.assert_allclose(model.coefficients, [81.48225, 0.56018], atol=5e-6)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("loss", "epsilon"), [(AbsoluteLoss(), 0), (EpsilonInsensitiveLoss(epsilon=0.2), 0.2)]
)
def test_piecewise_linear_loss_matches_linear_program_optimum(loss, epsilon, seed):
    sample = draw_sine_sample(70, seed=seed)
    powers = np.vander(sample.x[:, 0], 7)
    optimum = minimize_hinge_sum(np.r_[powers, -powers], np.r_[sample.y, -sample.y] - epsilon) / 70
    assert compute_mean_loss(
        fit_family(Polynomial(degree=6), sample, loss), sample, loss
    ) == pytest.approx(optimum, rel=1e-8)


@pytest.mark.parametrize("n", [8, 100])
def test_hinge_loss_matches_linear_program_optimum(n):
    sample = draw_blob_sample(n, 2)
    rows = PolynomialFeatures(2).fit_transform(sample.x) * (2 * sample.y[:, None] - 1)
    actual = compute_mean_loss(
        fit_family(Polynomial(degree=2), sample, HingeLoss()), sample, HingeLoss()
    )
    assert actual == pytest.approx(minimize_hinge_sum(rows, np.ones(n)) / n, abs=1e-8)


@pytest.mark.parametrize("delta", [0.05, 0.5, 1e9])
def test_huber_loss_matches_scipy_optimum(delta):
    from scipy.special import huber

    sample, loss = draw_sine_sample(70), HuberLoss(delta=delta)
    powers = np.vander(sample.x[:, 0], 3)
    optimum = minimize(lambda w: huber(delta, sample.y - powers @ w).mean(), np.zeros(3), tol=1e-12)
    assert compute_mean_loss(
        fit_family(Polynomial(degree=2), sample, loss), sample, loss
    ) == pytest.approx(optimum.fun, rel=1e-8)


@pytest.mark.parametrize("class_count", [2, 3, 8])
def test_logistic_probabilities_match_sklearn(class_count):
    sample = draw_blob_sample(320, class_count)
    features = PolynomialFeatures(2, include_bias=False).fit_transform(sample.x)
    reference = LogisticRegression(alpha=0, solver="newton-cg", tol=1e-10).fit(features, sample.y)
    model = fit_family(Polynomial(degree=2), sample, LogisticLoss())
    np.testing.assert_allclose(
        model.to_probabilities(model.compute_output(sample.x)),
        reference.predict_proba(features),
        atol=1e-6,
    )
    assert model.complexity == 6 * (class_count - 1)
    assert not model.notes


@pytest.mark.parametrize("class_count", [2, 4])
def test_squared_loss_classifier_matches_sklearn(class_count):
    sample = draw_blob_sample(100, class_count)
    reference = RidgeClassifier(alpha=1e-12).fit(sample.x, sample.y)
    scores = fit_family(Polynomial(degree=1), sample).compute_output(sample.x)
    actual = scores if class_count > 2 else scores[:, 1] - scores[:, 0]
    np.testing.assert_allclose(actual, reference.decision_function(sample.x), atol=1e-9)


@pytest.mark.parametrize(("y", "class_count"), [([0, 0, 0, 1, 1, 1], 2), ([0, 0, 1, 2, 1, 2], 3)])
def test_separable_classes_add_note(y, class_count):
    model = fit_family(
        Polynomial(degree=1), make_supervised_sample(range(6), y, class_count), LogisticLoss()
    )
    assert model.compute_output(np.array([[0.0], [1.0]])).argmax(axis=1).tolist() == [0, 0]
    assert "no maximum" in model.notes[0]


# "normal" is too ill-conditioned for a Cholesky factorization.
@pytest.mark.parametrize("input_distribution", ["uniform", "normal"])
def test_large_sample_high_degree_fit_matches_lstsq(input_distribution):
    scene = fdgui.experiment(
        data={"n": 5000, "inputs": {"kind": input_distribution}},
        learners=[{"family": {"degree": 12}}],
    )
    result = fdgui.fit(scene)
    x, y = result.sample.x[:, 0], result.sample.y
    features = legvander(2 * (x - x.min()) / np.ptp(x) - 1, 12)
    expected = features @ np.linalg.lstsq(features, y)[0]
    np.testing.assert_allclose(result.learners[0].predict(x), expected, atol=1e-10)
