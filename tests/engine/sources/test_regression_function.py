"""The regression generator, with its noise and input distributions."""

import math
import tomllib

import numpy as np
import pytest
from scipy import stats

from engine.core.decoding import parse_config
from engine.core.random_streams import RandomStreams
from engine.sources.input_distributions import (
    ClusteredInputs,
    GridInputs,
    NormalInputs,
    UniformInputs,
)
from engine.sources.noise import (
    CauchyNoise,
    GaussianNoise,
    GrowingNoise,
    LaplaceNoise,
    NoNoise,
    OutlierNoise,
    StudentNoise,
)
from engine.sources.regression_function import FunctionSource

TASK = "regression"
NOISE_CLASSES = [GaussianNoise, LaplaceNoise, StudentNoise, CauchyNoise, OutlierNoise, GrowingNoise]


def draw_curve_sample(**settings):
    source = FunctionSource(**{"n": 50_000, "formula": "0", **settings})
    return source.draw_sample(TASK, RandomStreams(2))


def compute_outlier_cdf(y):
    inlier_std = 2 / math.sqrt(0.8 + 0.2 * 25)
    return 0.8 * stats.norm.cdf(y, scale=inlier_std) + 0.2 * stats.norm.cdf(y, scale=5 * inlier_std)


def test_example_2_7_parses_and_has_known_approximation_errors():
    text = 'kind = "curve"\nformula = "x^2"\nn = 10\nnoise = { kind = "gaussian", sigma = 0.5 }'
    truth = parse_config(tomllib.loads(text), FunctionSource).get_truth(TASK)
    rule = truth.get_quadrature_rule(0)
    assert truth.irreducible_risk == 0.25
    assert rule.integrate((rule.true_output - 1 / 3) ** 2)[0] == pytest.approx(4 / 45, rel=1e-10)
    line_residuals = rule.true_output - rule.x[:, 0] + 1 / 6
    assert rule.integrate(line_residuals**2)[0] == pytest.approx(1 / 180)


@pytest.mark.parametrize(
    ("noise", "cdf", "irreducible_risk"),
    [
        (GaussianNoise(sigma=2), stats.norm(scale=2).cdf, 4),
        (LaplaceNoise(sigma=2), stats.laplace(scale=math.sqrt(2)).cdf, 4),
        (StudentNoise(sigma=2, degrees=4), stats.t(4, scale=2 / stats.t(4).std()).cdf, 4),
        (StudentNoise(sigma=2, degrees=2), stats.t(2, scale=2).cdf, math.inf),
        (CauchyNoise(sigma=2), stats.cauchy(scale=2).cdf, math.inf),
        (OutlierNoise(sigma=2, share=0.2, ratio=5), compute_outlier_cdf, 4),
    ],
)
def test_noise_matches_declared_distribution(noise, cdf, irreducible_risk):
    assert stats.kstest(draw_curve_sample(noise=noise).y, cdf).pvalue > 0.01
    assert FunctionSource(noise=noise).get_truth(TASK).irreducible_risk == irreducible_risk


@pytest.mark.parametrize("input_distribution", [UniformInputs(), NormalInputs(), ClusteredInputs()])
def test_growing_noise_increases_with_x_and_preserves_mean_variance(input_distribution):
    sample = draw_curve_sample(inputs=input_distribution, noise=GrowingNoise(sigma=2))
    is_left = sample.x[:, 0] < 0.5
    assert sample.y[~is_left].std() > 1.5 * sample.y[is_left].std()
    assert sample.y.var() == pytest.approx(4, rel=0.03)


@pytest.mark.parametrize("noise", NOISE_CLASSES)
def test_sigma_rescales_same_random_draws(noise):
    small, large = (draw_curve_sample(n=50, noise=noise(sigma=sigma)) for sigma in (0.1, 0.7))
    np.testing.assert_array_equal(small.x, large.x)
    np.testing.assert_allclose(7 * small.y, large.y)
    np.testing.assert_array_equal(np.sign(small.y), np.sign(draw_curve_sample(n=50).y))
    assert FunctionSource(noise=noise(sigma=0)).get_truth(TASK).irreducible_risk == 0


@pytest.mark.parametrize("noise", NOISE_CLASSES)
def test_output_bounds_contain_most_points(noise):
    low, high = FunctionSource(formula="x", noise=noise()).get_truth(TASK).output_bounds
    y = draw_curve_sample(formula="x", noise=noise()).y
    assert np.mean((y > low) & (y < high)) > 0.95
    assert high - low < 3 * np.ptp(np.quantile(y, [0.01, 0.99]))


def test_noise_free_outputs_equal_formula():
    sample = draw_curve_sample(n=20, formula="x1 - x2^2", noise=NoNoise())
    np.testing.assert_allclose(sample.y, sample.x[:, 0] - sample.x[:, 1] ** 2)
    low, high = FunctionSource(formula="3", noise=NoNoise()).get_truth(TASK).output_bounds
    assert low < 3 < high


@pytest.mark.parametrize(
    ("input_distribution", "cdf"),
    [
        (UniformInputs(low=-2, high=3), stats.uniform(-2, 5).cdf),
        (NormalInputs(mean=1, sigma=2), stats.norm(1, 2).cdf),
        (
            ClusteredInputs(low=2, high=12, gap=0.6),
            lambda x: np.interp(x, [2, 4, 10, 12], [0, 0.5, 0.5, 1]),
        ),
    ],
)
def test_inputs_match_declared_distribution(input_distribution, cdf):
    assert stats.kstest(draw_curve_sample(inputs=input_distribution).x[:, 0], cdf).pvalue > 0.01


def test_grid_inputs_are_evenly_spaced():
    line = draw_curve_sample(n=5, inputs=GridInputs()).x[:, 0]
    np.testing.assert_allclose(line, [0, 0.25, 0.5, 0.75, 1])
    square = draw_curve_sample(n=9, formula="x1", inputs=GridInputs(high=2)).x
    assert square.tolist() == [[x1, x2] for x2 in range(3) for x1 in range(3)]
    for n in range(2, 40):
        x = draw_curve_sample(n=n, formula="x1", inputs=GridInputs()).x
        assert len(np.unique(x, axis=0)) == n


def test_invalid_input_distribution_is_refused():
    assert "empty" in FunctionSource(inputs=UniformInputs(low=1, high=1)).get_validation_error(TASK)
    narrow_source = FunctionSource(inputs=NormalInputs(mean=1e9, sigma=1e-9))
    assert "rounding" in narrow_source.get_validation_error(TASK)
