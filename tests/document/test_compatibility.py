"""Automatic repair of settings that an edit makes incompatible."""

import pytest
from support.scene_builders import make_principle_scene

from engine.core.config_paths import replace_at_path
from fdgui.document.compatibility import _reset_invalid_fields, get_choice_error, repair_experiment


@pytest.mark.parametrize(
    ("principle", "path", "value", "change_count"),
    [
        ({"kind": "penalization", "penalty": "roughness"}, "learners.0.family.kind", "network", 1),
        ({"kind": "resampling", "method": "gcv"}, "learners.0.loss.kind", "absolute", 1),
        ({"kind": "stochastic", "points": "fresh", "drift": 1}, "data.kind", "engel", 2),
    ],
)
def test_incompatible_setting_resets_to_default(principle, path, value, change_count):
    scene, notes = repair_experiment(
        replace_at_path(make_principle_scene(principle), path, value), [path]
    )
    repaired_principle = scene.learners[0].principle
    assert (
        repaired_principle == type(repaired_principle)()
        and repaired_principle.get_kind() == principle["kind"]
    )
    assert len(notes) == change_count


def test_size_limited_choice_is_disabled_but_not_repaired():
    loo = {"kind": "resampling", "method": "loo"}
    scene = make_principle_scene(loo, loss="absolute", data={"kind": "curve", "n": 1000})
    assert repair_experiment(scene) == (scene, {})
    enabled_methods = [
        method
        for method in ("k_fold", "loo", "hold_out", "gcv")
        if not get_choice_error(scene.learners[0], scene.shape, "method", method)
    ]
    assert enabled_methods == ["k_fold", "hold_out"]


def test_oversized_model_is_not_repaired():
    scene = make_principle_scene({"kind": "bayes", "models": "own"}, task="classification")
    scene = replace_at_path(
        replace_at_path(scene, "data.kind", "iris"), "learners.0.family.degree", 30
    )
    learner = scene.learners[0]
    assert "weights" in get_choice_error(
        learner, scene.shape._replace(class_count=8), "models", "own"
    )
    assert _reset_invalid_fields(learner, scene.shape._replace(class_count=8)) == (learner, {})


def test_zero_one_loss_conflict_preserves_edited_field():
    scene = make_principle_scene({"kind": "erm"}, loss="zero_one", task="classification")
    repaired_scene, notes = repair_experiment(scene, ["learners.0.loss"])
    (note,) = notes.values()
    assert (
        repaired_scene == replace_at_path(scene, "learners.0.family.degree", 1)
        and "degree 1" in note
    )
    assert repair_experiment(scene, ["learners.0.family.degree"])[0] == replace_at_path(
        scene, "learners.0.loss", None
    )
