"""The risks of plots and studies, and their quadrature errors, against finer rules."""

import numpy as np
import pytest
from support.fitting import fit_with_evaluator

import fdgui
from engine.evaluation.risks import compute_approximation_error
from engine.experiments.runner import ExperimentRunner
from engine.principles.erm import ERM
from engine.sources.base import MAX_QUADRATURE_LEVEL
from engine.studies.study import Study
from fdgui.figures.number_format import format_estimate


@pytest.mark.parametrize(
    ("task", "kind"), [("classification", "polynomial"), ("regression", "neighbours")]
)
def test_validation_curve_matches_finest_rule(task, kind):
    evaluator, problem, _ = fit_with_evaluator(task, {"kind": kind})
    candidate_path = ERM().list_candidates(problem)
    curve = evaluator.get_validation_curve(candidate_path)
    rule = evaluator.truth.get_quadrature_rule(MAX_QUADRATURE_LEVEL)
    expected = [compute_approximation_error(m, task, rule).value for m in candidate_path.models]
    differences = np.abs(curve.approximation - expected)
    assert (differences <= 3e-3 * curve.risk).all()
    assert (differences <= 4 * curve.risk_errors + 1e-6).all()


def test_study_with_irrelevant_inputs_matches_closed_form():
    data = {"formula": "0", "n": 40, "inputs": {"kind": "normal"}}
    study_config = {"repeats": 3, "sweep": "irrelevant", "values": [9]}
    scene = fdgui.experiment(data=data, learners=[{"family": {"degree": 1}}], study=study_config)
    ((summary,),) = fdgui.study(scene).sweep.learners
    (series,) = Study(scene, ExperimentRunner()).sweep_series
    truth = series.sample_config.truth
    centre = truth.bounds.mean(axis=1)
    for index, excess in enumerate(summary.excesses):
        sample = series.sample_config.draw_sample(index + 1)
        features = np.c_[np.ones(sample.n), sample.x - centre]
        intercept, *slopes = np.linalg.lstsq(features, sample.y)[0]
        expected = intercept**2 + truth.spread**2 * np.square(slopes).sum()
        assert excess == pytest.approx(expected, rel=0.02)
        assert abs(excess - expected) < 4 * summary.quadrature_errors[index]


def test_estimate_shows_error_only_if_it_reaches_third_digit():
    assert format_estimate(0.25312, 1e-4) == "0.253"
    assert format_estimate(0.25312, 4e-3) == "0.253 ± 0.004"
    assert format_estimate(np.inf, 0) == "∞"
