"""Scene checks for the introductory lesson on overfitting."""

import numpy as np
from pytest import approx
from support.lesson_checks import (
    assert_typical_sample,
    fit_each_value,
    fit_selected_learner,
    register_scene_check,
)

import fdgui

DEGREE = "learners.0.family.degree"


@register_scene_check("overfitting", 1)
def check_scenes_share_one_sample(scene):
    scenes = fdgui.lesson("overfitting").scenes[:5]
    assert all(other.sample_config == scene.sample_config for other in scenes)
    return {"12": fit_selected_learner(scene).sample.n}


@register_scene_check("overfitting", 2)
def check_training_error(scene):
    line, cubic = fit_each_value(scene, DEGREE, [1, 3])
    x, y = line.sample.x[:, 0], line.sample.y
    assert line.empirical_risk == approx(np.mean((y - np.polyval(np.polyfit(x, y, 1), x)) ** 2))
    assert cubic.empirical_risk < line.empirical_risk / 2
    return {"0.26": line.empirical_risk, "1": scene.learners[0].family.degree, "3": 3}


@register_scene_check("overfitting", 3)
def check_interpolation(scene):
    assert_typical_sample(scene)
    fit = fit_selected_learner(scene)
    assert fit.predict(fit.sample.x) == approx(fit.sample.y)
    return {"11": scene.learners[0].family.degree, "12": fit.sample.n}


@register_scene_check("overfitting", 4)
def check_test_error_ranking(scene):
    panels = fit_each_value(scene, "view.panel", range(len(scene.view.values)))
    assert np.argmin([fit.empirical_risk for fit in panels]) == 2
    assert np.argmin([fit.true_risk for fit in panels]) == 1


@register_scene_check("overfitting", 5)
def check_risk_curves(scene):
    fits, n = fit_each_value(scene, DEGREE, range(12)), 200
    assert (np.diff([fit.empirical_risk for fit in fits]) < 0).all()
    risks = [fit.true_risk for fit in fits]
    assert min(risks[0], risks[-1]) > 3 * min(risks)
    assert fit_selected_learner(scene, {"data.n": n}).true_risk < risks[-1] / 10
    return {"11": scene.learners[0].family.degree, "200": n}


@register_scene_check("overfitting", 6)
def check_cross_validation_selection(scene):
    fixed_degree_scene = fdgui.edited(scene, "learners.0.principle.kind", "erm")
    min_risk = min(fit.true_risk for fit in fit_each_value(fixed_degree_scene, DEGREE, range(12)))
    assert fit_selected_learner(scene).true_risk < 1.2 * min_risk
