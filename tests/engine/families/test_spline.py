"""Regression splines, compared with scipy and scikit-learn."""

import numpy as np
import pytest
from scipy.interpolate import LSQBivariateSpline, NdBSpline, make_lsq_spline
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import SplineTransformer
from support.fitting import fit_family
from support.synthetic_samples import draw_uniform_queries, make_sine_sample

from engine.core.errors import Refusal
from engine.core.random_streams import RandomStreams
from engine.families.spline import Spline
from engine.models.losses import SquaredLoss
from engine.models.parameters import ParameterContext


def compute_breakpoints(sample, knots):
    return np.linspace(*sample.bounds.T, knots + 2).T


@pytest.mark.parametrize("degree", range(4))
def test_spline_matches_scipy(degree):
    sample, query_points = make_sine_sample(80, 1), draw_uniform_queries(1, 0.9)
    sorted_sample = sample.take_rows(sample.x[:, 0].argsort())
    knots = np.pad(compute_breakpoints(sample, 5)[0], degree, "edge")
    reference = make_lsq_spline(sorted_sample.x[:, 0], sorted_sample.y, knots, degree)
    model = fit_family(Spline(knots=5, degree=degree), sample)
    np.testing.assert_allclose(
        model.compute_output(query_points), reference(query_points[:, 0]), atol=1e-10
    )
    assert model.complexity == len(reference.c)


def test_bivariate_spline_matches_scipy():
    sample, query_points = make_sine_sample(300, 2), draw_uniform_queries(2, 0.9)
    reference = LSQBivariateSpline(*sample.x.T, sample.y, *compute_breakpoints(sample, 2)[:, 1:-1])
    model = fit_family(Spline(knots=2, degree=3), sample)
    np.testing.assert_allclose(
        model.compute_output(query_points), reference.ev(*query_points.T), atol=1e-9
    )


@pytest.mark.parametrize("degree", [2, 3])
def test_spline_extrapolates_linearly(degree):
    sample, query_points = make_sine_sample(80, 1), draw_uniform_queries(1, 5)
    transform_features = (
        SplineTransformer(6, degree, extrapolation="linear").fit(sample.x).transform
    )
    reference = LinearRegression().fit(transform_features(sample.x), sample.y)
    model = fit_family(Spline(knots=4, degree=degree), sample)
    np.testing.assert_allclose(
        model.compute_output(query_points),
        reference.predict(transform_features(query_points)),
        atol=1e-8,
    )


@pytest.mark.parametrize(("input_count", "degree"), [(1, 0), (1, 3), (2, 1), (2, 2)])
def test_l2_penalty_equals_function_variance(input_count, degree):
    sample = make_sine_sample(200, input_count)
    family = Spline(knots=3, degree=degree)
    (model,), (penalty,), _ = family.fit_path("l2", [0.01], sample, SquaredLoss(), RandomStreams(0))
    midpoints = tuple(np.linspace(*bounds, 1601)[1::2] for bounds in sample.bounds)
    assert penalty == pytest.approx(model.compute_output_on_grid(midpoints).var(), rel=1e-4)


def test_roughness_penalty_is_refused_for_linear_spline():
    with pytest.raises(Refusal, match="second derivative"):
        Spline(degree=1).fit_path(
            "roughness", [1], make_sine_sample(20, 1), SquaredLoss(), RandomStreams(0)
        )


def test_linear_spline_is_linear_between_knots():
    sample, family = make_sine_sample(60, 1), Spline(knots=3, degree=1)
    model, query_points = fit_family(family, sample), draw_uniform_queries(1, 0.8)
    breakpoints = np.r_[sample.x.min(), family.compute_knot_positions(sample)[0], sample.x.max()]
    expected = np.interp(
        query_points[:, 0], breakpoints, model.compute_output(breakpoints[:, None])
    )
    np.testing.assert_allclose(model.compute_output(query_points), expected, atol=1e-12)


@pytest.mark.parametrize("input_count", [1, 2])
def test_listed_b_spline_coefficients_reproduce_fit(input_count):
    sample = make_sine_sample(80, input_count)
    model = fit_family(Spline(knots=2, degree=3), sample)
    values = [parameter.value for parameter in model.list_parameters(ParameterContext(sample))]
    knot_vectors = np.reshape(values[: 10 * input_count], (input_count, 10))
    coefficients = np.reshape(values[10 * input_count :], (6,) * input_count).T
    reference = NdBSpline(tuple(knot_vectors), coefficients, 3)
    np.testing.assert_allclose(model.compute_output(sample.x), reference(sample.x), atol=1e-9)
