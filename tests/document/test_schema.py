"""Defaults, validation and data stripping of scenes."""

import pytest

import fdgui
from engine.core.errors import Refusal
from fdgui.document import serialization
from fdgui.document.edit_rules import apply_edit
from fdgui.document.serialization import dumps


def test_user_data_can_be_stripped_from_scene():
    scene = fdgui.experiment(edits={"added": "0.123456 7"})
    scene = apply_edit(scene.with_pinned_fit(scene.learners[0]), "task", "density").scene
    assert scene.has_user_points and not scene.strip_inactive_state().has_user_points
    for variant in (scene, apply_edit(scene, "task", "regression").scene):
        assert "0.123456" not in dumps(fdgui.Document(scenes=(variant.strip_user_points(),)))


def test_config_without_kind_uses_default_kind():
    scene = fdgui.experiment(
        data={"n": 50, "noise": {"sigma": 1}}, learners=[{"family": {"degree": 1}}]
    )
    assert (scene.data.get_kind(), scene.data.noise.sigma, scene.learners[0].family.degree) == (
        "curve",
        1,
        1,
    )
    assert (
        fdgui.experiment(task="quantization", learners=[{"family": {"k": 5}}]).learners[0].family.k
        == 5
    )


def test_degenerate_axis_range_is_rejected():
    with pytest.raises(Refusal, match="an axis needs"):
        serialization.loads("[[scenes]]\nview.x = [0.0, 1e-320]")
