"""Maximum likelihood, compared with statsmodels and scipy."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from support.fitting import fit_single_learner, fit_with_evaluator

from engine.models.losses import AbsoluteLoss, SquaredLoss
from engine.principles.maximum_likelihood import evaluate_noise_density
from fdgui import experiment, fit

PARABOLA = {"kind": "curve", "formula": "x^2", "n": 10, "noise": {"kind": "gaussian", "sigma": 0.5}}
LINE = {"kind": "polynomial", "degree": 1}


def test_reported_log_likelihood_matches_statsmodels_and_scipy():
    ml_learner = {"family": {"kind": "polynomial", "degree": 1}, "principle": {"kind": "ml"}}
    result = fit(
        experiment(
            data=PARABOLA, learners=[ml_learner, {**ml_learner, "loss": {"kind": "absolute"}}]
        )
    )
    (gaussian, laplace), x, y = result.learners, result.sample.x, result.sample.y
    assert gaussian.facts["log_likelihood"] == pytest.approx(
        sm.OLS(y, sm.add_constant(x)).fit().llf
    )
    residuals = y - laplace.predict(x)
    _, scale = stats.laplace.fit(residuals, floc=0)
    assert laplace.facts["log_likelihood"] == pytest.approx(
        stats.laplace.logpdf(residuals, 0, scale).sum()
    )


def test_interpolating_fit_reports_infinite_log_likelihood():
    _, learner = fit_single_learner(
        data={**PARABOLA, "n": 4}, learners=[{"principle": {"kind": "ml"}}]
    )
    assert learner.facts["log_likelihood"] == np.inf
    assert "no maximum" in learner.notes[0]


def test_gaussian_noise_likelihood_matches_ols():
    evaluator, _, principle_result = fit_with_evaluator("regression", LINE)
    reference = sm.OLS(evaluator.sample.y, sm.add_constant(evaluator.sample.x)).fit()
    expected = {
        "log_likelihood": reference.llf,
        "noise_scale": np.sqrt(reference.ssr / reference.nobs),
    }
    assert principle_result.facts == pytest.approx(expected)


def test_laplace_noise_likelihood_matches_median_regression():
    evaluator, _, principle_result = fit_with_evaluator("regression", LINE, "absolute")
    residuals = (
        sm.QuantReg(evaluator.sample.y, sm.add_constant(evaluator.sample.x)).fit(p_tol=1e-9).resid
    )
    noise = stats.laplace(*stats.laplace.fit(residuals, floc=0))
    assert principle_result.facts["log_likelihood"] == pytest.approx(
        noise.logpdf(residuals).sum(), rel=1e-5
    )


def test_bernoulli_likelihood_matches_logistic_regression():
    evaluator, _, principle_result = fit_with_evaluator("classification", LINE)
    reference = sm.Logit(evaluator.sample.y, sm.add_constant(evaluator.sample.x)).fit(disp=0)
    assert principle_result.facts == pytest.approx({"log_likelihood": reference.llf})


def test_exact_fit_has_unbounded_likelihood():
    *_, principle_result = fit_with_evaluator(
        "regression", {"kind": "polynomial"}, data={"kind": "curve", "n": 4}
    )
    assert principle_result.facts["log_likelihood"] == np.inf
    assert "no maximum" in principle_result.notes[0]


@pytest.mark.parametrize(
    ("loss", "reference"), [(SquaredLoss(), stats.norm), (AbsoluteLoss(), stats.laplace)]
)
def test_noise_density_matches_scipy(loss, reference):
    r = np.linspace(-3, 3, 13)
    np.testing.assert_allclose(evaluate_noise_density(loss, 0.7, r), reference.pdf(r, scale=0.7))
