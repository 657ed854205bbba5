"""Checks of the lessons on double descent and on reducing the dimension."""

import numpy as np
from pytest import approx
from sklearn.datasets import load_iris
from support.lesson_checks import (
    apply_edits,
    fit_each_value,
    fit_learners,
    fit_selected_learner,
    register_scene_check,
)

FEATURES = "learners.0.family.features"


def list_true_risks(scene, feature_counts):
    return [fit.true_risk for fit in fit_each_value(scene, FEATURES, feature_counts)]


@register_scene_check("double-descent", 1)
def check_interpolation_threshold(scene):
    initial_fit, threshold_fit = fit_each_value(scene, FEATURES, [16, 39])
    assert threshold_fit.empirical_risk == 0 and threshold_fit.complexity == scene.data.n
    return {
        "40": scene.data.n,
        "16": scene.learners[0].family.features,
        "0.039": initial_fit.true_risk,
        "39": scene.data.n - 1,
        "473": threshold_fit.true_risk,
    }


@register_scene_check("double-descent", 2)
def check_second_descent(scene):
    fit = fit_selected_learner(scene)
    assert fit.empirical_risk == 0
    assert fit.true_risk < min(list_true_risks(scene, range(1, 39))) / 4
    norms = [
        np.square(each.model.weights).sum() / each.model.features.count
        for each in fit_each_value(scene, FEATURES, [50, 200, 1000])
    ]
    assert norms == sorted(norms, reverse=True)
    small_risk, large_risk = list_true_risks(
        apply_edits(scene, {"data.noise.sigma": 0.5}), [8, 1000]
    )
    assert small_risk < large_risk
    return {"1,000": scene.learners[0].family.features, "0.004": fit.true_risk, "0.5": 0.5}


@register_scene_check("double-descent", 3)
def check_penalty_removes_peak(scene):
    risks = list_true_risks(scene, [16, 31, 39, 55])
    assert max(risks) == risks[0]
    weak_fit = fit_selected_learner(scene, {"learners.0.family.strength": 1e-9})
    assert weak_fit.true_risk > 2 * risks[0]
    return {"0.018": risks[2]}


@register_scene_check("quantization", 4)
def check_distortion_by_dimension(scene):
    fits = fit_each_value(scene, "learners.0.family.dimension", range(1, 4))
    x = load_iris().data
    assert fits[0].sample.x == approx(x)
    variances = np.linalg.eigvalsh(np.cov(x.T, bias=True))[::-1]
    assert -np.diff([fit.empirical_risk for fit in fits]) == approx(variances[1:3])
    return {"4": x.shape[1], "150": len(x), "92%": 1 - fits[0].empirical_risk / variances.sum()}


@register_scene_check("quantization", 5)
def check_principal_curve(scene):
    curve_fit, line_fit = fit_learners(scene)
    straight_fit = fit_selected_learner(scene, {"learners.0.family.segments": 1})
    assert straight_fit.empirical_risk == approx(line_fit.empirical_risk)
    return {"0.5": line_fit.true_risk, "0.02": curve_fit.true_risk, "1": 1}
