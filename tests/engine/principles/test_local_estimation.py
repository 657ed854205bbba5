"""Local estimation, compared with statsmodels and scikit-learn."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import PolynomialFeatures
from statsmodels.nonparametric.kernel_regression import KernelReg
from statsmodels.regression.linear_model import WLS
from support.reference_formulas import KERNEL_PROFILES
from support.scene_builders import make_local_scene
from support.synthetic_samples import draw_sine_arrays

from engine.core.errors import Refusal
from engine.experiments.results import fit
from engine.experiments.runner import run_experiment
from engine.solvers.interpolation import MAX_EXACT_POINTS
from engine.sources.points import Points
from fdgui.document.schema import experiment


def fit_local(*args, **settings):
    return (
        next(run_experiment(make_local_scene(*args, **settings)))
        .learner_results[0]
        .principle_result
    )


@pytest.mark.parametrize("input_count", [1, 2])
@pytest.mark.parametrize(("degree", "regression_type"), [(0, "lc"), (1, "ll")])
def test_local_constant_and_linear_match_statsmodels(input_count, degree, regression_type):
    x, y = draw_sine_arrays(input_count)
    queries = np.random.default_rng(0).uniform(size=(15, input_count))
    expected, _ = KernelReg(
        y, x, "c" * input_count, regression_type, bw=[0.15] * input_count, rng=0
    ).fit(queries)
    model = fit_local(x, y, degree, bandwidth=0.15).model
    np.testing.assert_allclose(model.compute_output(queries), expected, atol=1e-9)


@pytest.mark.parametrize("kernel", KERNEL_PROFILES)
def test_local_constant_matches_kernel_smoother(kernel):
    x, y = draw_sine_arrays(1)
    settings = {"bandwidth": 0.1, "kernel": kernel}
    smoother = {"family": {"kind": "kernel_smoother", **settings}}
    data = Points.from_arrays(x, y, task="regression")
    (learner_result,) = next(
        run_experiment(experiment(data=data, learners=[smoother]))
    ).learner_results
    model = fit_local(x, y, 0, **settings).model
    np.testing.assert_allclose(
        model.compute_output(x), learner_result.model.compute_output(x), atol=1e-9
    )
    assert model.complexity == pytest.approx(learner_result.model.complexity)


@pytest.mark.parametrize("kernel", KERNEL_PROFILES)
def test_query_fit_matches_weighted_least_squares(kernel):
    x, y = draw_sine_arrays(2)
    query = np.array([0.4, 0.6])
    transform_features = PolynomialFeatures(2).fit_transform
    weights = KERNEL_PROFILES[kernel](np.linalg.norm(x - query, axis=1) / 0.45)
    expected = WLS(y, transform_features(x), weights).fit().predict(transform_features(x))
    model = fit_local(x, y, 2, bandwidth=0.45, kernel=kernel).model
    np.testing.assert_allclose(
        model.compute_point_weights(query)[1], weights / weights.sum(), atol=1e-12
    )
    np.testing.assert_allclose(model.fit_at_query(query).compute_output(x), expected, atol=1e-8)
    assert model.compute_output(query[None]) == pytest.approx(
        model.fit_at_query(query).compute_output(query[None])
    )


@pytest.mark.parametrize(("input_count", "class_count"), [(1, 2), (2, 2), (2, 3)])
def test_query_classifier_matches_weighted_logistic_regression(input_count, class_count):
    (x, y), query = draw_sine_arrays(input_count, class_count), np.full((1, input_count), 0.45)
    weights = KERNEL_PROFILES["gaussian"](np.linalg.norm(x - query, axis=1) / 0.3)
    expected = LogisticRegression(alpha=0, tol=1e-10).fit(x, y, weights).predict_proba(query)
    model = fit_local(x, y, 1, bandwidth=0.3).model
    # The regularizer, 10⁻⁴ times the mean of f², changes a probability by less than atol.
    np.testing.assert_allclose(
        model.to_probabilities(model.compute_output(query)), expected, atol=5e-4
    )


def test_complexity_equals_hat_matrix_trace():
    x, y = draw_sine_arrays(1, n=12)
    hat_matrix = [
        fit_local(x, unit_vector, 1, bandwidth=0.2).model.compute_output(x)
        for unit_vector in np.eye(len(x))
    ]
    assert fit_local(x, y, 1, bandwidth=0.2).model.complexity == pytest.approx(np.trace(hat_matrix))


@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov", "box"])
@pytest.mark.parametrize("input_count", [1, 2])
def test_interpolated_output_matches_per_query_fits(input_count, kernel):
    x, y = draw_sine_arrays(input_count)
    model = fit_local(x, y, 1, kernel=kernel).model
    queries = np.random.default_rng(1).uniform(size=(20_000, input_count))
    exact = model.compute_output(queries[:MAX_EXACT_POINTS])
    np.testing.assert_allclose(
        model.compute_output(queries)[:MAX_EXACT_POINTS], exact, atol=0.002 * y.std()
    )


def test_empty_window_returns_nan_with_note():
    x = np.array([0, 0.1, 0.2, 5, 5.1, 5.2])[:, None]
    result = fit_local(x, x[:, 0] ** 2, 1, bandwidth=0.5, kernel="box")
    assert np.isnan(result.model.compute_output(np.array([[2.5]]))).all()
    assert result.model.fit_at_query(np.array([2.5])) is None
    assert "has a gap" in " ".join(result.notes)


@pytest.mark.parametrize(("n", "degree", "message"), [(50_000, 1, "points"), (50, 12, "13 terms")])
def test_excessive_point_or_term_count_is_refused(n, degree, message):
    learner = {"family": {"degree": degree}, "principle": {"kind": "local"}}
    with pytest.raises(Refusal, match=message):
        fit(experiment(data={"n": n}, learners=[learner]))


def test_interpolated_probabilities_match_per_query_fits():
    x, y = draw_sine_arrays(2, class_count=2)
    queries = np.random.default_rng(1).uniform(size=(20_000, 2))
    interpolated_model, exact_model = (fit_local(x, y, 2).model for _ in range(2))
    exact = exact_model.to_probabilities(exact_model.compute_output(queries[:MAX_EXACT_POINTS]))
    np.testing.assert_allclose(
        interpolated_model.to_probabilities(
            interpolated_model.compute_output(queries)[:MAX_EXACT_POINTS]
        ),
        exact,
        atol=0.005,
    )
    np.testing.assert_allclose(
        interpolated_model.to_probabilities(
            interpolated_model.compute_output(queries[:MAX_EXACT_POINTS])
        ),
        exact,
        atol=1e-4,
    )
