"""Accuracy and error estimates of the quadrature rules."""

import math

import numpy as np
import pytest
from numpy.polynomial.hermite_e import HermiteE
from numpy.polynomial.legendre import Legendre
from scipy import stats

from engine.sources.base import MAX_QUADRATURE_LEVEL, SUBRULE_COUNT
from engine.sources.densities import (
    HeavyTailedSource,
    NormalSource,
    RingSource,
    SkewedSource,
    UniformSource,
)
from engine.sources.gaussians import GaussiansSource
from engine.sources.input_distributions import ClusteredInputs, NormalInputs
from engine.sources.patterns import MoonsSource, SpiralsSource, XorSource
from engine.sources.quadrature import build_lattice
from engine.sources.regression_function import FunctionSource


def compute_integral(source, level, function):
    rule = source.get_truth(source.tasks[0]).get_quadrature_rule(level)
    return rule.integrate(function(rule.x))[0]


def compute_half_space_probability(source, label, direction, offset):
    """Return P(direction·x > offset) for the class `label`, in closed form."""
    if isinstance(source, GaussiansSource):
        component = source.classes[label]
        std = math.sqrt(direction @ component.covariance @ direction)
        return stats.norm.sf(offset, direction @ component.mean, std)
    blob_centres = source.get_truth("classification").centres[label]
    return stats.norm.sf(offset, blob_centres @ direction, source.spread).mean()


@pytest.mark.parametrize("component_count", [1, 2, 8])
@pytest.mark.parametrize("level", range(MAX_QUADRATURE_LEVEL + 1))
def test_lattice_and_subsets_have_no_low_frequency_alias(level, component_count):
    """No frequency below about √m/2 aliases to a constant on m points."""
    points = build_lattice(level, 2, component_count)
    for subset in (points, points[::SUBRULE_COUNT]):
        m = len(subset)
        step = round((subset[1, 1] - subset[0, 1]) * m)
        vertical_frequencies = np.arange(1, m)
        horizontal_frequencies = np.minimum(
            vertical_frequencies * step % m, -vertical_frequencies * step % m
        )
        assert np.hypot(horizontal_frequencies, vertical_frequencies).min() > 0.55 * math.sqrt(m)


@pytest.mark.parametrize("degree", [15, 30])
@pytest.mark.parametrize("formula", ["x", "x1"])
def test_squared_polynomial_integrals_have_eight_digits_at_level_zero(formula, degree):
    hermite, legendre = HermiteE.basis(degree), Legendre.basis(degree, domain=(0, 1))
    normal = FunctionSource(formula=formula, inputs=NormalInputs(mean=0, sigma=1))
    actual = compute_integral(
        normal, 0, lambda x: hermite(x.sum(axis=-1) / math.sqrt(x.shape[1])) ** 2
    )
    assert actual == pytest.approx(math.factorial(degree), rel=1e-8)
    actual = compute_integral(FunctionSource(formula=formula), 0, lambda x: legendre(x[:, -1]) ** 2)
    assert actual == pytest.approx(1 / (2 * degree + 1), rel=1e-8)


@pytest.mark.parametrize(
    ("source", "expected_moment"),
    [
        (HeavyTailedSource(degrees=3), 1),
        (HeavyTailedSource(degrees=3, inputs=2), 1),
        (HeavyTailedSource(degrees=1000, inputs=2), 1),
        (SkewedSource(skew=1.25), stats.lognorm(1.25).moment(2)),
        (SkewedSource(skew=1.25, inputs=2), stats.lognorm(1.25).moment(2)),
        (NormalSource(mean=3, sigma=2, inputs=2, correlation=0.999), 13),
        (UniformSource(low=-1, high=2, inputs=2), 1),
        (RingSource(spread=0.01), 0.5001),
        (RingSource(spread=1), 1.5),
        (FunctionSource(inputs=ClusteredInputs(gap=0.4)), (0.3**3 + 1 - 0.7**3) / 3 / 0.6),
    ],
)
def test_second_moments_have_eight_digits_at_level_zero(source, expected_moment):
    moment = compute_integral(source, 0, lambda x: x[:, -1] ** 2)
    assert moment == pytest.approx(expected_moment, rel=1e-8)


@pytest.mark.parametrize("input_count", [1, 2])
def test_nodes_cover_tails_and_support_boundaries(input_count):
    x = NormalSource(inputs=input_count).get_truth("density").get_quadrature_rule(0).x
    assert (x.min(axis=0) < -8).all() and (x.max(axis=0) > 8).all()
    x = UniformSource(inputs=input_count).get_truth("density").get_quadrature_rule(0).x
    assert (x.min(axis=0) < 1e-8).all() and (x.max(axis=0) > 1 - 1e-8).all()


@pytest.mark.parametrize(
    "source", [GaussiansSource(), XorSource(), MoonsSource(), SpiralsSource()], ids=type
)
def test_error_estimate_is_calibrated_for_linear_boundaries(source):
    truth, rng = source.get_truth("classification"), np.random.default_rng(0)
    errors, estimates = np.empty((2, 3, 40))
    for line_index, angle in enumerate([*np.arange(8) * np.pi / 4, *rng.uniform(0, 2 * np.pi, 32)]):
        direction, offset = np.array([np.cos(angle), np.sin(angle)]), rng.uniform(-0.5, 0.5)
        false_positive_rate, true_positive_rate = (
            compute_half_space_probability(source, label, direction, offset) for label in (0, 1)
        )
        for level in range(3):
            rule = truth.get_quadrature_rule(level)
            posterior = rule.true_output
            accuracy = np.where(rule.x @ direction > offset, posterior[:, 1], posterior[:, 0])
            excess, estimates[level, line_index] = rule.integrate(posterior.max(axis=-1) - accuracy)
            exact_risk = (false_positive_rate + 1 - true_positive_rate) / 2
            errors[level, line_index] = abs(truth.irreducible_risk + excess - exact_risk)
    # Under Student's t with 7 degrees of freedom, 2% of errors exceed 3 times the estimate.
    assert np.mean(errors > 3 * estimates) <= 0.05
    assert np.median(estimates / errors) < 5
    assert np.median(errors[2]) < 1e-4


def test_error_estimate_bounds_univariate_discontinuity():
    rule = NormalSource().get_truth("density").get_quadrature_rule(0)
    thresholds = np.linspace(-3, 3, 101)
    actual, estimate = rule.integrate((rule.x[:, 0] < thresholds[:, None]).astype(float))
    assert (np.abs(actual - stats.norm.cdf(thresholds)) < estimate).all()
    assert estimate.max() < 5e-3
