"""Behaviour common to the model selection principles, including under robust losses."""

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import QuantileRegressor
from support.fitting import fit_family_with_principle, fit_principle

from engine.core.random_streams import RandomStreams
from engine.core.splitting import split_folds
from fdgui import experiment, fit

CAUCHY_SOURCE = {"kind": "curve", "n": 60, "noise": {"kind": "cauchy"}}
POLYNOMIAL = {"kind": "polynomial"}


@pytest.mark.parametrize("principle", ["srm", "mdl", "resampling"])
def test_absolute_loss_selects_adequate_degree_under_cauchy_noise(principle):
    _, principle_result = fit_principle({"kind": principle}, loss="absolute", data=CAUCHY_SOURCE)
    assert 3 <= principle_result.selected_parameters["degree"] <= 7


def test_absolute_loss_scores_match_median_regression():
    sample, resampled = fit_principle({"kind": "resampling"}, loss="absolute", data=CAUCHY_SOURCE)
    x, y = np.vander(sample.x[:, 0], 4)[:, :-1], sample.y

    def compute_abs_residuals(train, test):
        return np.abs(QuantileRegressor(alpha=0).fit(x[train], y[train]).predict(x[test]) - y[test])

    all_rows = np.arange(60)
    held_out_residuals = [
        compute_abs_residuals(np.delete(all_rows, f), f)
        for f in split_folds(sample, 5, RandomStreams(1), "split")
    ]
    assert resampled.selection_score[3] == pytest.approx(np.mean(held_out_residuals), rel=1e-4)
    training_residuals = compute_abs_residuals(all_rows, all_rows)
    _, srm = fit_principle({"kind": "srm"}, loss="absolute", data=CAUCHY_SOURCE)
    assert srm.empirical_risks[3] == pytest.approx(training_residuals.mean(), rel=1e-6)
    _, mdl = fit_principle({"kind": "mdl"}, loss="absolute", data=CAUCHY_SOURCE)
    probabilities = (
        stats.laplace.pdf(training_residuals, 0, training_residuals.mean()) * mdl.facts["precision"]
    )
    assert mdl.data_bits[3] == pytest.approx(-np.log2(probabilities).sum(), rel=1e-6)


def test_penalty_strength_is_selected_with_training_loss():
    sample, principle_result = fit_principle(
        {"kind": "penalization"}, loss="absolute", data=CAUCHY_SOURCE
    )
    residuals = []
    for rows in split_folds(sample, 5, RandomStreams(1), "split"):
        model = principle_result.candidate_path.refit(
            sample.take_rows(np.delete(np.arange(60), rows))
        )[principle_result.selected_index]
        residuals.append(np.abs(model.compute_output(sample.x[rows]) - sample.y[rows]))
    assert principle_result.selection_score.min() == pytest.approx(np.mean(residuals))


@pytest.mark.parametrize(("family", "principle"), [("polynomial", "srm"), ("label_table", "mdl")])
def test_risk_bound_holds_over_repeated_samples(family, principle):
    data = {"kind": "xor", "n": 600}
    learners = [{"family": {"kind": family}, "principle": {"kind": principle}}]
    for seed in range(6):
        (learner,) = fit(
            experiment(task="classification", seed=seed, data=data, learners=learners)
        ).learners
        assert learner.true_risk < learner.facts["bound"] < 1


@pytest.mark.parametrize("principle", ["srm", "mdl", "resampling"])
def test_noise_free_sample_selects_true_degree(principle):
    data = {"kind": "curve", "formula": "x^2", "noise": {"kind": "none"}}
    _, principle_result = fit_family_with_principle(POLYNOMIAL, {"kind": principle}, data=data)
    assert principle_result.selected_parameters == {"degree": 2}
