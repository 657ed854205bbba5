"""Checks of the lesson on the VC dimension."""

import numpy as np
from support.lesson_checks import (
    apply_edits,
    fit_each_value,
    fit_learners,
    fit_selected_learner,
    register_scene_check,
)

import fdgui
from engine.models.shattering import compute_sauer_bound, list_labellings
from engine.sources.frozen_matrix import FrozenMatrix

DEGREE = "learners.0.family.degree"


def find_realizable_mask(scene, edits=None):
    scene = apply_edits(scene, edits)
    return scene.learners[0].family.find_realizations(fdgui.fit(scene).sample).is_realizable


def build_point_edits(scene, kept_count, *new_rows):
    rows = np.vstack([scene.edits.added.array[:kept_count], *new_rows])
    return {"edits.added": FrozenMatrix(rows)}


def get_vc_dimension(scene):
    return scene.learners[0].family.compute_vc_dimension(scene.shape.input_count)


@register_scene_check("vc-dimension", 1)
def check_line_shatters_three_points(scene):
    mask, midpoint = find_realizable_mask(scene), [*scene.edits.added.array[:2, :2].mean(axis=0), 0]
    assert mask.all()
    assert not find_realizable_mask(scene, build_point_edits(scene, 2, midpoint)).all()
    return {"3": scene.shape.n, "8": len(mask)}


@register_scene_check("vc-dimension", 2)
def check_line_fails_on_four_points(scene):
    mask = find_realizable_mask(scene)
    assert list_labellings(4)[~mask].tolist() == [[0, 1, 1, 0], [1, 0, 0, 1]]
    moved_mask = find_realizable_mask(scene, build_point_edits(scene, 3, [0.4, 0.5, 1]))
    assert moved_mask.sum() == mask.sum() and (mask | moved_mask).all()
    return {"14": mask.sum(), "16": len(mask), "3": get_vc_dimension(scene), "4": scene.shape.n}


@register_scene_check("vc-dimension", 3)
def check_rectangle_shatters_four_points(scene):
    assert find_realizable_mask(scene).all() and get_vc_dimension(scene) == scene.shape.n
    assert scene.learners[0].family.compute_growth(5, 2) < 2**5
    assert not find_realizable_mask(scene, build_point_edits(scene, 4, [0.5, 0.5, 0])).all()
    return {"4": get_vc_dimension(scene), "5": get_vc_dimension(scene) + 1}


@register_scene_check("vc-dimension", 4)
def check_conic_shatters_six_points(scene):
    assert get_vc_dimension(scene) == fit_selected_learner(scene).complexity == scene.shape.n
    assert not find_realizable_mask(scene, build_point_edits(scene, 6, [0.3, 0.4, 0])).all()
    return {
        "2": scene.learners[0].family.degree,
        "64": find_realizable_mask(scene).sum(),
        "6": get_vc_dimension(scene),
        "1": 1,
        "32": find_realizable_mask(scene, {DEGREE: 1}).sum(),
    }


@register_scene_check("vc-dimension", 5)
def check_growth_function(scene):
    mask, n = find_realizable_mask(scene), scene.shape.n
    assert mask.sum() == scene.learners[0].family.compute_growth(n, 2)
    assert find_realizable_mask(scene, {DEGREE: 2}).all()
    bound = compute_sauer_bound(n, get_vc_dimension(scene))
    return {"32": mask.sum(), "64": len(mask), "6": n, "42": bound, "2": 2}


@register_scene_check("vc-dimension", 6)
def check_sine_shatters_halved_points(scene):
    result = fdgui.fit(scene)
    digits = f"{int(result.learners[0].model.frequency / np.pi):04b}"
    assert [1 - int(digit) for digit in digits] == result.sample.y.tolist()
    assert find_realizable_mask(scene, build_point_edits(scene, 4, [0.06, 0])).all()
    return {"16": find_realizable_mask(scene).sum()}


@register_scene_check("vc-dimension", 7)
def check_sine_does_not_generalize(scene):
    threshold_fit, sine_fit = fit_learners(scene)
    assert (threshold_fit.empirical_risk * scene.data.n, sine_fit.empirical_risk) == (1, 0)
    assert abs(sine_fit.true_risk - 0.5) < 0.01
    sine_fits = fit_each_value(apply_edits(scene, {"view.learner": 1}), "seed", range(20))
    assert np.mean([fit.empirical_risk == 0 for fit in sine_fits]) >= 0.9
    return {"8": scene.data.n, "2": get_vc_dimension(scene)}
