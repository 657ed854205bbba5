"""Checks of the lesson on the scope of the formulation."""

import numpy as np
import pytest
from support.lesson_checks import (
    apply_edits,
    fit_each_value,
    fit_selected_learner,
    register_scene_check,
)

import fdgui
from engine.experiments.runner import run_experiment

SHORTEST_CORRELATION = {"data.noise.length": 0.001}


def fit_panels(scene, edits=None):
    return fit_each_value(apply_edits(scene, edits), scene.view.vary, scene.view.values)


def estimate_selected_risk(scene):
    result = next(run_experiment(scene)).learner_results[0].principle_result
    return result.estimates[result.selected_index]


def compute_median_risk(scene, edits):
    return np.median(fdgui.study(apply_edits(scene, edits), 40).learners[0].risks)


@register_scene_check("scope", 1)
def check_autocorrelation(scene):
    def compute_lag_correlation(scene):
        sample = scene.sample_config.draw_sample()
        noise = sample.y - (2 * sample.x[:, 0] - 1)
        return np.corrcoef(noise[:-1], noise[1:])[0, 1]

    assert compute_lag_correlation(scene) > 0.7
    assert abs(compute_lag_correlation(apply_edits(scene, SHORTEST_CORRELATION))) < 0.2


@register_scene_check("scope", 2)
def check_shuffled_folds(scene):
    fit, independent = fit_selected_learner(scene), apply_edits(scene, SHORTEST_CORRELATION)
    true_risk = fit_selected_learner(independent).true_risk
    assert estimate_selected_risk(independent) == pytest.approx(true_risk, rel=0.2)
    return {
        "15": fit.chosen["degree"],
        "0.12": estimate_selected_risk(scene),
        "0.39": fit.true_risk,
    }


@register_scene_check("scope", 3)
def check_blocked_folds(scene):
    path = "learners.0.principle.method"
    blocked, forward = fit_each_value(scene, path, ["blocked", "forward"])
    assert blocked.chosen["degree"] == forward.chosen["degree"] == 1
    assert compute_median_risk(scene, {}) < 0.85 * compute_median_risk(scene, {path: "k_fold"})
    return {"0.25": blocked.true_risk}


@register_scene_check("scope", 4)
def check_covariate_shift(scene):
    risk = fit_selected_learner(scene).true_risk
    assert fit_selected_learner(scene, {"data.n": 10_000}).true_risk > 0.8 * risk
    assert fit_selected_learner(scene, {"data.test_inputs.mean": 0.5}).true_risk < risk / 10
    unshifted = fit_selected_learner(scene, {"data.test_inputs.kind": "same"})
    return {"0.016": unshifted.true_risk, "0.35": risk, "0.5": 0.5}


@register_scene_check("scope", 5)
def check_manual_queries(scene):
    near_jump, far_from_jump = fit_each_value(
        scene, "data.sampling.queries", [[[0.5], [0.42], [0.375]], [[0.1], [0.2], [0.85]]]
    )
    assert near_jump.true_risk < far_from_jump.true_risk / 5


@register_scene_check("scope", 6)
def check_query_rule(scene):
    def compute_risk_ratio(edits):
        random, active = (
            compute_median_risk(scene, {**edits, scene.view.vary: kind})
            for kind in scene.view.values
        )
        return active / random

    assert compute_risk_ratio({}) < 1 / 5
    assert compute_risk_ratio({"data.noise.sigma": 1}) > 0.85
    return {"20": scene.shape.n, "1": 1}


@register_scene_check("scope", 7)
def check_irrelevant_inputs(scene):
    left, right = fit_panels(scene)
    assert fit_panels(scene, {"data.n": 1000})[1].true_risk < left.true_risk
    return {
        "3": scene.view.values[1],
        "35": right.complexity,
        "4": left.complexity,
        "0.10": left.true_risk,
        "0.19": right.true_risk,
        "1,000": 1000,
    }


@register_scene_check("scope", 8)
def check_scaling(scene):
    unscaled, scaled = (fit.cross_validated_risk for fit in fit_panels(scene))
    unscaled_scene = apply_edits(scene, {"standardize": False})
    fits = fit_each_value(unscaled_scene, "learners.0.family.k", [1, 2, 3, 10, 30, 100])
    assert min(fit.cross_validated_risk for fit in fits) > 1.5 * scaled
    return {"5": scene.learners[0].family.k, "22%": unscaled, "6%": scaled}


@register_scene_check("scope", 9)
def check_encoding(scene):
    sample = scene.sample_config.draw_sample()
    adelie, chinstrap, gentoo = (sample.y[sample.x[:, 0] == code].mean() for code in range(3))
    assert abs(chinstrap - adelie) < 0.05 * (gentoo - adelie)
    species = apply_edits(scene, {"data.x1": "species"}).sample_config.draw_sample().names.columns
    categories = ("Adelie", "Chinstrap", "Gentoo")
    return {str(code): species[0].categories.index(name) for code, name in enumerate(categories)}
