"""`Fit.predict_interval`, compared with statsmodels and with its nominal coverage."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from fdgui import Points, Refusal, experiment, fit

BAYES = {"principle": {"kind": "bayes"}}


def fit_learner(learner, **fields):
    result = fit(experiment(learners=[learner], **fields))
    return result.sample, result.learners[0]


@pytest.mark.parametrize("n", [10, 15, 30])
@pytest.mark.parametrize(
    ("formula", "function", "sigma"),
    [
        ("sin(2*pi*x)", lambda x: np.sin(2 * np.pi * x), 0.3),
        ("x^2", np.square, 0.5),
        ("1000*exp(3*x)", lambda x: 1000 * np.exp(3 * x), 500),
    ],
)
def test_default_bayesian_interval_has_nominal_coverage(formula, function, sigma, n):
    x, coverages = (np.arange(40) + 0.5) / 40, []
    for seed in range(60):
        data = {"formula": formula, "n": n, "noise": {"sigma": sigma}}
        limits = fit_learner(BAYES, data=data, seed=seed)[1].predict_interval(x)
        coverages.append(np.diff(stats.norm.cdf(limits, function(x)[:, None], sigma)).mean())
    assert 0.92 < np.mean(coverages) < 0.98


def test_bayesian_noise_estimate_does_not_collapse_when_a_model_can_interpolate():
    _, learner = fit_learner(BAYES, data={"n": 10, "noise": {"sigma": 0.3}}, seed=136)
    low, high = 0.3 * np.sqrt(np.divide(stats.chi2.interval(0.99, 6), 6))
    assert low < learner.chosen["noise"] < high


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("level", [0.5, 0.95, 0.999])
def test_least_squares_interval_matches_statsmodels(level, standardize):
    rng = np.random.default_rng(0)
    x, new_x = (rng.normal([2000, 0], [30, 0.01], (count, 2)) for count in (12, 5))
    y = x @ [0.1, 200] + rng.normal(size=12)
    data = Points.from_arrays(x, y, task="regression")
    _, learner = fit_learner({"family": {"degree": 1}}, data=data, standardize=standardize)
    prediction = sm.OLS(y, sm.add_constant(x)).fit().get_prediction(sm.add_constant(new_x))
    expected = prediction.conf_int(obs=True, alpha=1 - level)
    np.testing.assert_allclose(learner.predict_interval(new_x, level), expected, rtol=1e-9)


def test_dependent_terms_give_an_interval_only_where_the_sample_determines_the_fit():
    x, y = np.repeat([0.0, 1, 2], 4), np.random.default_rng(0).normal(size=12)
    data = Points.from_arrays(x, y, task="regression")
    _, learner = fit_learner({"family": {"degree": 4}}, data=data)
    prediction = sm.OLS(y, np.vander(x, 3)).fit().get_prediction(np.vander([1.0], 3))
    np.testing.assert_allclose(learner.predict_interval(1), prediction.conf_int(obs=True))
    with pytest.raises(Refusal, match="linearly dependent"):
        learner.predict_interval(0.5)


@pytest.mark.parametrize(
    ("learner", "fields", "reason"),
    [
        ({"family": {"kind": "neighbours"}}, {}, "no prediction interval"),
        ({"family": {"kind": "kernel_machine"}}, {}, "no prediction interval"),
        ({"loss": {"kind": "absolute"}}, {}, "no prediction interval"),
        ({"principle": {"kind": "penalization", "strength": 0.1}}, {}, "no prediction interval"),
        ({"family": {"degree": 4}}, {"data": {"n": 5}}, "more points than terms"),
        (BAYES, {"task": "classification"}, "defined for regression"),
    ],
)
def test_fit_without_an_interval_is_refused(learner, fields, reason):
    sample, fitted = fit_learner(learner, **fields)
    with pytest.raises(Refusal, match=reason):
        fitted.predict_interval(sample.x)


@pytest.mark.parametrize("level", [0, 1, 95, float("nan"), "0.9"])
def test_invalid_level_is_refused(level):
    with pytest.raises(Refusal, match="level must be"):
        fit_learner({})[1].predict_interval([0.5], level)
