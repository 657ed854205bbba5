"""Autocorrelated noise, covariate shift, active learning and the encoding of a category."""

import numpy as np
import pytest
from scipy import integrate, stats
from scipy.spatial.distance import cdist
from sklearn.preprocessing import PolynomialFeatures

import fdgui
from engine.core.random_streams import RandomStreams
from engine.sources.covariate_shift import ShiftedNormalInputs, ShiftedUniformInputs
from engine.sources.datasets import Penguins
from engine.sources.input_distributions import (
    ClusteredInputs,
    GridInputs,
    NormalInputs,
    UniformInputs,
)
from engine.sources.noise import AutocorrelatedNoise, GaussianNoise, GrowingNoise, NoNoise
from engine.sources.regression_function import FunctionSource
from engine.sources.sampling import (
    LargestChangeRule,
    LargestGapRule,
    LargestVarianceRule,
    ManualQueries,
)

TASK = "regression"
RULES = [LargestGapRule(), LargestVarianceRule(), LargestChangeRule()]


def draw_sample(repetitions=0, **settings):
    return FunctionSource(**settings).draw_sample(TASK, RandomStreams(3, repetitions))


def test_autocorrelated_noise_is_the_cholesky_transform_of_independent_noise():
    sample = draw_sample(n=75, formula="0", noise=AutocorrelatedNoise(sigma=2, length=0.1))
    innovations = draw_sample(n=75, formula="0", noise=GaussianNoise(sigma=2)).y
    root = np.linalg.cholesky(np.exp(-cdist(sample.x, sample.x) / 0.1))
    np.testing.assert_allclose(sample.y, root @ innovations, atol=1e-10)


def test_queries_have_the_covariance_of_autocorrelated_noise():
    queries = ManualQueries(queries=((0.4,), (0.45,), (1.2,), (-0.1,), (0.5,), (0.4,)))
    noise = AutocorrelatedNoise(sigma=1, length=0.3)
    batch = draw_sample(
        range(8000), n=3, formula="0", inputs=GridInputs(), noise=noise, sampling=queries
    )
    expected = np.exp(-cdist(batch.x[0], batch.x[0]) / 0.3)
    np.testing.assert_allclose(np.cov(batch.y.T), expected, atol=4 * (2 / 8000) ** 0.5)


@pytest.mark.parametrize("noise", [GaussianNoise(), GrowingNoise(), AutocorrelatedNoise()])
def test_a_query_changes_no_earlier_point(noise):
    queries = ((0.2,), (0.7,))
    samples = [draw_sample(noise=noise, sampling=ManualQueries(queries[:k])) for k in range(3)]
    assert np.array_equal(samples[0].y, draw_sample(noise=noise).y)
    assert np.array_equal(samples[2].y[:31], samples[1].y)
    assert np.array_equal(samples[1].y[:30], samples[0].y)
    assert samples[2].x[30:, 0].tolist() == [0.2, 0.7]


@pytest.mark.parametrize("inputs", [UniformInputs(1, 3), NormalInputs(), ClusteredInputs()])
def test_input_density_matches_the_draws(inputs):
    x = np.linspace(*inputs.support, 20_001)
    cdf = integrate.cumulative_trapezoid(inputs.compute_density(x), x, initial=0)
    draws = draw_sample(n=5000, inputs=inputs).x[:, 0]
    assert cdf[-1] == pytest.approx(1, abs=1e-3)
    assert stats.kstest(draws, lambda values: np.interp(values, x, cdf)).pvalue > 0.01


@pytest.mark.parametrize(
    ("test_inputs", "distribution"),
    [
        ({"kind": "uniform", "low": 0.5, "high": 1.5}, stats.uniform(0.5, 1)),
        ({"kind": "normal", "mean": 0.9, "sigma": 0.1}, stats.norm(0.9, 0.1)),
    ],
)
def test_true_risk_is_under_the_test_distribution(test_inputs, distribution):
    sample = FunctionSource().draw_sample(TASK, RandomStreams(1))
    polynomial = np.polynomial.Polynomial.fit(sample.x[:, 0], sample.y, 3)
    experiment = fdgui.experiment(
        data={"test_inputs": test_inputs}, learners=[{"family": {"degree": 3}}]
    )
    expected = distribution.expect(lambda x: (polynomial(x) - np.sin(2 * np.pi * x)) ** 2) + 0.09
    assert fdgui.fit(experiment).learners[0].true_risk == pytest.approx(expected, rel=1e-6)


def test_growing_noise_is_averaged_over_the_test_inputs():
    source = FunctionSource(noise=GrowingNoise(1, 10), test_inputs=ShiftedUniformInputs(0.5, 1))
    expected = stats.uniform(0.5, 0.5).expect(lambda x: (1 + 9 * x) ** 2) / 37
    assert source.get_truth(TASK).irreducible_risk == pytest.approx(expected)


def test_shift_changes_no_training_point():
    configs = [
        fdgui.experiment(irrelevant=2, data={"test_inputs": {"kind": kind}}).sample_config
        for kind in ("same", "normal")
    ]
    assert np.array_equal(configs[0].draw_sample().x, configs[1].draw_sample().x)
    means = [configs[1].draw_fresh_points(0, 1000, flag).x[:, 0].mean() for flag in (False, True)]
    assert means == pytest.approx([0.5, 0.9], abs=0.03)


def test_gap_rule_queries_the_farthest_input():
    x = RandomStreams(0).draw_uniform("pool", 300, 2)
    x = (x - x.min(axis=0)) / np.ptp(x, axis=0)
    rows = LargestGapRule().select_rows(x, x[:, 0], 25)
    assert rows[2:].tolist() == [cdist(x, x[rows[:k]]).min(axis=1).argmax() for k in range(2, 25)]


@pytest.mark.parametrize("input_count", [1, 2])
def test_variance_rule_queries_the_largest_least_squares_variance(input_count):
    x = RandomStreams(0).draw_uniform("pool", 300, input_count)
    features = PolynomialFeatures(2).fit_transform(x)
    rows = LargestVarianceRule(initial=10, degree=2).select_rows(x, x[:, 0], 25)
    for count in range(10, 25):
        variances = np.square(features @ np.linalg.pinv(features[rows[:count]])).sum(axis=1)
        variances[rows[:count]] = 0
        assert rows[count] == variances.argmax()


def test_change_rule_bisects_a_jump():
    sample = draw_sample(
        n=20, formula="sign(x - 0.37)", noise=NoNoise(), sampling=LargestChangeRule()
    )
    x = sample.x[:, 0]
    # The expected gap of 20 random points is about 0.1.
    assert x[sample.y > 0].min() - x[sample.y < 0].max() < 0.01


@pytest.mark.parametrize("rule", RULES)
def test_rule_only_appends_points_and_matches_its_batch(rule):
    sample = draw_sample(2, n=20, sampling=rule)
    assert len(np.unique(sample.x)) == 20
    assert np.array_equal(draw_sample(2, n=12, sampling=rule).y, sample.y[:12])
    assert np.array_equal(draw_sample(range(1, 4), n=20, sampling=rule).y[1], sample.y)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n": 1001, "sampling": LargestGapRule()}, "up to 1,000 points"),
        ({"formula": "x1 + x2", "sampling": LargestChangeRule()}, "needs one input"),
        ({"formula": "sqrt(x)", "sampling": ManualQueries(((-1.0,),))}, "query x = -1"),
        ({"formula": "sqrt(x)", "test_inputs": ShiftedNormalInputs()}, "Test inputs: "),
        ({"test_inputs": ShiftedUniformInputs(2, 1)}, "is empty"),
    ],
)
def test_invalid_settings_are_refused(settings, message):
    assert message in FunctionSource(**settings).get_validation_error(TASK)


def test_species_indicators_fit_group_means_and_codes_fit_a_line():
    sample = Penguins(x1="species_code", x2="none").draw_sample(TASK, RandomStreams(0))
    codes, y = sample.x[:, 0], sample.y
    expected_risks = {
        "species": sum(y[codes == k].var() * np.mean(codes == k) for k in range(3)),
        "species_code": y.var() * (1 - stats.pearsonr(codes, y).statistic ** 2),
    }
    for column, expected in expected_risks.items():
        data = {"kind": "penguins", "x1": column, "x2": "none"}
        experiment = fdgui.experiment(data=data, learners=[{"family": {"degree": 1}}])
        assert fdgui.fit(experiment).learners[0].empirical_risk == pytest.approx(expected)
    assert "only in regression" in Penguins(x1="species").get_validation_error("classification")
