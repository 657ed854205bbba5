"""Checks of the summary lesson, including that each table cell opens a matching scene."""

import re

import numpy as np
from support.lesson_checks import (
    apply_edits,
    fit_learners,
    fit_selected_learner,
    register_scene_check,
)

import fdgui
from engine.experiments.runner import ExperimentRunner


def list_table_scenes(scene):
    """Return the linked scenes of each row of the table in the notes of `scene`."""
    rows = [line for line in scene.notes.splitlines() if line.startswith("| **")]
    links = [re.findall(r"\(lesson:([\w.-]+)/(\d+)\)", row) for row in rows]
    return [[fdgui.lesson(name).scenes[int(number) - 1] for name, number in row] for row in links]


def compute_candidate_risks(scene):
    """Return the principle's result, and the true risk of each of its candidates."""
    evaluator = ExperimentRunner().get_evaluator(scene)
    result = evaluator.fit(scene.learners[0]).principle_result
    return result, evaluator.get_validation_curve(result.candidate_path).risk


def measure_coverage(scene, edits=None):
    scene = apply_edits(scene, edits)
    points = scene.sample_config.draw_fresh_points(0, 20_000)
    low, high = fit_selected_learner(scene).predict_interval(points.x).T
    return np.mean((low <= points.y) & (points.y <= high))


@register_scene_check("summary", 1)
def check_cells_open_their_principle(scene):
    for learner, row in zip(scene.learners, list_table_scenes(scene), strict=True):
        assert [type(cell.learners[0].principle) for cell in row] == [type(learner.principle)] * 4
    pictures = [row[2].view.picture for row in list_table_scenes(scene)]
    assert pictures == ["risk", "bound", "evidence", "bits"]


@register_scene_check("summary", 2)
def check_misspecified_penalization(scene):
    result, risks = compute_candidate_risks(scene)
    assert risks[result.selected_index] < 1.05 * risks.min()
    return {"5%": 0.05}


@register_scene_check("summary", 3)
def check_misspecified_srm(scene):
    result, risks = compute_candidate_risks(scene)
    assert (result.bounds > risks).all()
    small_fit, large_fit = (fit_selected_learner(scene, {"data.n": n}) for n in (100, 1000))
    assert large_fit.complexity > small_fit.complexity and large_fit.true_risk < small_fit.true_risk
    return {"1,000": 1000}


@register_scene_check("summary", 4)
def check_misspecified_mdl(scene):
    small_fit, large_fit = (fit_selected_learner(scene, {"data.n": n}) for n in (300, 3000))
    assert small_fit.facts["bound"] > large_fit.facts["bound"] > large_fit.true_risk
    assert 1 > small_fit.facts["bound"] > small_fit.true_risk > small_fit.noise
    return {"3,000": 3000}


@register_scene_check("summary", 5)
def check_misspecified_bayes(scene):
    coverage = measure_coverage(scene)
    assert measure_coverage(scene, {"data.n": 1000}) < coverage + 0.02
    assert abs(measure_coverage(scene, {"data.formula": "x"}) - 0.95) < 0.01
    return {"95%": 0.95, "22%": coverage, "1,000": 1000}


@register_scene_check("summary", 6)
def check_universal_approximation(scene):
    assert (np.diff([fit.true_risk for fit in fit_learners(scene)]) < 0).all()
    noisy_fits = fit_learners(scene, {"data.n": 20, "data.noise.sigma": 0.3})
    assert np.argmax([fit.true_risk for fit in noisy_fits]) == 2
    return {"20": 20, "0.3": 0.3}


@register_scene_check("summary", 7)
def check_cells_open_their_sample_size(scene):
    (restricted_large, restricted_small), (wide_large, wide_small) = list_table_scenes(scene)
    assert min(restricted_large.data.n, wide_large.data.n) >= 500
    assert max(restricted_small.data.n, wide_small.data.n) <= 25
    assert "kernel_smoother" in [learner.family.get_kind() for learner in wide_large.learners]
    assert "srm" in [learner.principle.get_kind() for learner in wide_small.learners]
