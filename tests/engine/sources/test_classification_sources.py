"""Posteriors, Bayes risks and validation of the classification generators."""

from copy import replace

import numpy as np
import pytest
from scipy import integrate, stats
from sklearn.datasets import make_moons

from engine.core.random_streams import RandomStreams
from engine.sources.gaussians import GaussianComponent, GaussiansSource
from engine.sources.patterns import (
    BlobMixturesSource,
    ConcentricRingsSource,
    MoonsSource,
    SpiralsSource,
    XorSource,
)

TASK = "classification"
PRESETS = GaussiansSource.list_presets(TASK)


def get_bayes_risk(source):
    return source.get_truth(TASK).irreducible_risk


def test_example_2_6_class_sizes_and_bayes_accuracy_match_reference():
    assert PRESETS["Example 2.6"] == GaussiansSource()
    assert np.bincount(GaussiansSource().draw_sample(TASK, RandomStreams(0)).y).tolist() == [10, 10]
    assert 1 - get_bayes_risk(GaussiansSource()) == pytest.approx(0.8504, abs=5e-5)
    assert 1 - get_bayes_risk(PRESETS["Unequal priors"]) == pytest.approx(0.903, abs=5e-4)


@pytest.mark.parametrize("name", PRESETS)
def test_gaussian_posterior_matches_bayes_rule(name):
    source = PRESETS[name]
    x = source.draw_sample(TASK, RandomStreams(0)).x
    joint = np.stack(
        [c.prior * stats.multivariate_normal(c.mean, c.covariance).pdf(x) for c in source.classes]
    )
    posterior = source.get_truth(TASK).compute_output(x)
    np.testing.assert_allclose(posterior, (joint / joint.sum(axis=0)).T)


def test_univariate_bayes_risk_matches_quadrature():
    overlap, _ = integrate.quad(
        lambda x: min(stats.norm.pdf(x), stats.norm.pdf(x, 2, 0.4**0.5)) / 2, -6, 9, epsabs=1e-7
    )
    assert get_bayes_risk(PRESETS["One input"]) == pytest.approx(overlap, abs=1e-5)


@pytest.mark.parametrize("variance", [0.3, 1e-2, 1e-4, 1e-6])
def test_nested_gaussians_bayes_risk_matches_closed_form(variance):
    narrow = GaussianComponent(mean=(0.7, 0.0), covariance=((variance, 0.0), (0.0, variance)))
    # The narrow class is predicted inside a circle; squared radii are non-central χ².
    centre = 0.7 / (1 - variance)
    radius_squared = variance / (1 - variance) * (0.49 / (1 - variance) - 2 * np.log(variance))
    wide_inside = stats.ncx2.cdf(radius_squared, 2, centre**2)
    narrow_outside = stats.ncx2.sf(radius_squared / variance, 2, (centre - 0.7) ** 2 / variance)
    bayes_risk = get_bayes_risk(GaussiansSource(classes=(GaussianComponent(), narrow)))
    assert bayes_risk == pytest.approx((wide_inside + narrow_outside) / 2, abs=1e-5)


@pytest.mark.parametrize("spread", [0.02, 0.25, 1])
@pytest.mark.parametrize("noise", [0, 0.1, 0.5])
def test_xor_bayes_risk_matches_closed_form(spread, noise):
    crossing_probability = stats.norm.sf(0.5 / spread)
    noise_free = 2 * crossing_probability * (1 - crossing_probability)
    expected = noise_free * (1 - noise) + (1 - noise_free) * noise
    bayes_risk = get_bayes_risk(XorSource(spread=spread, label_noise=noise))
    assert bayes_risk == pytest.approx(expected, abs=1e-5)


def test_rings_bayes_risk_matches_rice_distributions():
    r = np.linspace(0, 2, 20_001)
    inner, outer = (stats.rice.pdf(r, radius / 0.12, scale=0.12) for radius in (0.5, 1))
    overlap = integrate.trapezoid(np.minimum(inner, outer) / 2, r)
    assert get_bayes_risk(ConcentricRingsSource(spread=0.12)) == pytest.approx(overlap, abs=1e-5)


def test_moons_match_sklearn():
    x, y = make_moons(40_000, noise=0.2, random_state=0)
    truth = MoonsSource(spread=0.2).get_truth(TASK)
    error_rate = np.mean(truth.compute_output(x).argmax(axis=-1) != y)
    assert error_rate == pytest.approx(truth.irreducible_risk, abs=0.003)


@pytest.mark.parametrize(
    "source",
    [
        replace(PRESETS["Three classes"], label_noise=0.3),
        replace(PRESETS["Unequal priors"], balanced=False),
        BlobMixturesSource(classes=8, blobs=3, label_noise=0.1),
        XorSource(),
        ConcentricRingsSource(classes=3, balanced=False),
        MoonsSource(label_noise=0.2),
        SpiralsSource(classes=4, turns=0.75, spread=0.1),
    ],
    ids=type,
)
def test_posterior_matches_label_frequencies_in_large_sample(source):
    n, truth = 30_000, source.get_truth(TASK)
    sample = replace(source, n=n).draw_sample(TASK, RandomStreams(4))
    posterior = truth.compute_output(sample.x)
    labels = sample.y[:, None] == np.arange(sample.class_count)
    bins = (posterior * 4.999).astype(int)
    for in_bin in (bins == index for index in range(5)):
        count_deviation = ((labels - posterior) * in_bin).sum(axis=0)
        variance = (posterior * (1 - posterior) * in_bin).sum(axis=0)
        assert (np.abs(count_deviation) <= 4 * np.sqrt(variance)).all()
    error_rate = np.mean(posterior.argmax(axis=-1) != sample.y)
    standard_error = np.sqrt(truth.irreducible_risk / n)
    assert error_rate == pytest.approx(truth.irreducible_risk, abs=4 * standard_error)


def test_balanced_counts_follow_unnormalized_priors():
    components = tuple(GaussianComponent(prior=prior) for prior in (1, 2, 7))
    for n in range(2, 61):
        labels = GaussiansSource(n=n, classes=components).draw_sample(TASK, RandomStreams(0)).y
        assert np.abs(np.bincount(labels, minlength=3) - n * np.array([0.1, 0.2, 0.7])).max() < 0.9


def test_label_noise_flips_nested_label_sets_and_preserves_inputs():
    noise_free, low_noise, high_noise = (
        ConcentricRingsSource(label_noise=p).draw_sample(TASK, RandomStreams(0))
        for p in (0, 0.1, 0.3)
    )
    np.testing.assert_array_equal(noise_free.x, high_noise.x)
    low_flips, high_flips = (np.flatnonzero(s.y != noise_free.y) for s in (low_noise, high_noise))
    assert set(low_flips) < set(high_flips)


def test_spread_rescales_same_random_draws():
    a, b, c = (
        SpiralsSource(spread=s).draw_sample(TASK, RandomStreams(0)).x for s in (0.1, 0.2, 0.3)
    )
    np.testing.assert_allclose(c - b, b - a, atol=1e-12)


@pytest.mark.parametrize(
    ("component", "message"),
    [
        (GaussianComponent(mean=(0,), covariance=((1,),)), "mean needs 2"),
        (GaussianComponent(covariance=((1,),)), "2 row"),
        (GaussianComponent(covariance=((1, 0), (0,))), "2 row"),
        (GaussianComponent(covariance=((1, 0), (0, 0))), "above zero"),
        (GaussianComponent(covariance=((1, 0.5), (0, 1))), "not symmetric"),
        (GaussianComponent(covariance=((1, 2), (2, 4))), "between −2 and 2"),
        (GaussianComponent(mean=(1e15, 0)), "rounding"),
    ],
)
def test_invalid_component_error_reports_class_index(component, message):
    reason = GaussiansSource(classes=(GaussianComponent(), component)).get_validation_error(TASK)
    assert reason.startswith("Class 1: ") and message in reason


def test_single_class_is_valid_for_density_but_not_classification():
    source = GaussiansSource(classes=(GaussianComponent(),))
    assert "two classes" in source.get_validation_error(TASK)
    assert source.get_validation_error("density") is None


def test_bayes_risk_is_invariant_to_large_offset():
    shifted_components = tuple(
        replace(c, mean=tuple(m + 1e9 for m in c.mean)) for c in GaussiansSource().classes
    )
    bayes_risk = get_bayes_risk(GaussiansSource(classes=shifted_components))
    assert bayes_risk == pytest.approx(get_bayes_risk(GaussiansSource()), abs=1e-7)
