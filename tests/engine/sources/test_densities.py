"""The density generators, compared with scipy."""

import math
from copy import replace

import numpy as np
import pytest
from scipy import integrate, stats
from scipy.spatial.distance import pdist

from engine.core.random_streams import RandomStreams
from engine.sources.densities import (
    HeavyTailedSource,
    NormalMixtureSource,
    NormalSource,
    RingSource,
    SkewedSource,
    UniformSource,
)
from engine.sources.gaussians import GaussiansSource

TASK = "density"


def draw_points(source, n=30_000):
    return replace(source, n=n).draw_sample(TASK, RandomStreams(6)).x


@pytest.mark.parametrize(
    ("source", "reference"),
    [
        (NormalSource(mean=2, sigma=3), stats.norm(2, 3)),
        (SkewedSource(skew=0.9), stats.lognorm(0.9)),
        (UniformSource(low=-1, high=3), stats.uniform(-1, 4)),
        (HeavyTailedSource(degrees=3), stats.t(3, scale=1 / stats.t(3).std())),
        (HeavyTailedSource(degrees=7.5), stats.t(7.5, scale=1 / stats.t(7.5).std())),
    ],
)
def test_univariate_density_matches_scipy(source, reference):
    truth, x = source.get_truth(TASK), np.linspace(-5, 5, 41)
    np.testing.assert_allclose(truth.compute_output(x[:, None]), reference.logpdf(x))
    np.testing.assert_allclose(truth.cdf(x), reference.cdf(x))
    assert truth.irreducible_risk == pytest.approx(reference.entropy(), abs=1e-9)
    assert stats.kstest(draw_points(source)[:, 0], reference.cdf).pvalue > 0.01
    assert source.get_truth("quantization").irreducible_risk == 0


@pytest.mark.parametrize(
    ("source", "reference"),
    [
        (
            NormalSource(inputs=2, mean=1, sigma=2, correlation=-0.5),
            stats.multivariate_normal([1, 1], [[4, -2], [-2, 4]]),
        ),
        (HeavyTailedSource(inputs=2, degrees=4), stats.multivariate_t([0, 0], np.eye(2) / 2, df=4)),
    ],
)
def test_bivariate_density_matches_scipy(source, reference):
    truth, x = source.get_truth(TASK), draw_points(source, 50)
    np.testing.assert_allclose(truth.compute_output(x), reference.logpdf(x))
    assert truth.irreducible_risk == pytest.approx(reference.entropy(), abs=1e-9)


@pytest.mark.parametrize("source_class", [SkewedSource, UniformSource])
def test_two_independent_inputs_double_entropy(source_class):
    univariate_source = source_class(high=3) if source_class is UniformSource else source_class()
    entropy = replace(univariate_source, inputs=2).get_truth(TASK).irreducible_risk
    assert entropy == pytest.approx(2 * univariate_source.get_truth(TASK).irreducible_risk)


@pytest.mark.parametrize("spread", [0.1, 1])
def test_ring_radius_has_rice_distribution(spread):
    source, rice = RingSource(spread=spread), stats.rice(1 / spread, scale=spread)
    truth, x = source.get_truth(TASK), draw_points(source)
    r = np.hypot(*x.T)
    assert stats.kstest(r, rice.cdf).pvalue > 0.01
    np.testing.assert_allclose(np.exp(truth.compute_output(x)), rice.pdf(r) / (2 * np.pi * r))
    r = np.linspace(1e-9, 1 + 9 * spread, 20_001)
    entropy = -integrate.simpson(rice.pdf(r) * np.log(rice.pdf(r) / (2 * np.pi * r)), x=r)
    assert truth.irreducible_risk == pytest.approx(entropy, abs=1e-8)


def test_mixture_matches_scipy():
    source = GaussiansSource.list_presets(TASK)["Spike on a hill"]
    reference = stats.Mixture([stats.Normal(), stats.Normal(mu=1, sigma=0.1)], weights=[0.8, 0.2])
    truth, x = source.get_truth(TASK), np.linspace(-9, 9, 3601)
    np.testing.assert_allclose(truth.compute_output(x[:, None]), reference.logpdf(x))
    np.testing.assert_allclose(truth.cdf(x), reference.cdf(x))
    entropy = -integrate.trapezoid(reference.pdf(x) * reference.logpdf(x), x)
    assert truth.irreducible_risk == pytest.approx(entropy, abs=1e-8)
    assert stats.kstest(draw_points(source)[:, 0], reference.cdf).pvalue > 0.01


@pytest.mark.parametrize("input_count", [1, 2])
@pytest.mark.parametrize("component_count", [2, 5, 8])
def test_separated_mixture_entropy_adds_log_component_count(input_count, component_count):
    source = NormalMixtureSource(inputs=input_count, components=component_count, separation=20)
    assert pdist(source.build_distribution().means).min() == pytest.approx(20)
    entropy = input_count * stats.norm.entropy() + math.log(component_count)
    assert source.get_truth(TASK).irreducible_risk == pytest.approx(entropy, abs=1e-8)


@pytest.mark.parametrize(
    "source", [NormalSource(correlation=0.5), GaussiansSource(label_noise=0.2)]
)
def test_inactive_fields_do_not_affect_sample(source):
    replacement_values = {"correlation": 0.9, "label_noise": 0.4, "balanced": False}
    inactive_fields = source.get_inactive_fields(source.get_shape(TASK))
    assert inactive_fields
    edited_source = replace(source, **{name: replacement_values[name] for name in inactive_fields})
    np.testing.assert_array_equal(draw_points(edited_source, 50), draw_points(source, 50))
