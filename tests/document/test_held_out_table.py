"""A test table resets nothing, and leaves no copy when it is removed."""

import numpy as np
import pytest
from msgspec import structs
from support.mixed_table import make_mixed_scene

import fdgui
from engine.sources.frozen_matrix import FrozenMatrix
from engine.sources.sample_edits import SampleEdits
from fdgui.document.edit_rules import apply_edit
from fdgui.document.hidden_data import find_hidden_data
from fdgui.export.content import build_embedded_scene
from fdgui.export.options import ExportOptions

POINTS = fdgui.Points.from_arrays(range(8), [0, 1, 4, 9, 15, 26, 35, 50], task="regression")
TESTED_POINTS = POINTS.with_test_data([2.5], [6.54321])


@pytest.mark.parametrize("is_scripted", [False, True])
def test_adding_and_removing_changes_nothing_else(is_scripted):
    scene = fdgui.experiment(
        data=POINTS,
        edits={"erased": "1"},
        ghost={"data": POINTS},
        view={"x": [0, 3]},
        learners=[{"family": {"kind": "kernel_machine", "bandwidth": 2}}],
    )
    scene = apply_edit(apply_edit(scene, "task", "density").scene, "task", "regression").scene
    tested_scene, notes = apply_edit(scene, "data", TESTED_POINTS, is_scripted=is_scripted)
    assert not notes and tested_scene.data == tested_scene.ghost.data == TESTED_POINTS
    unchanged = {name: getattr(scene, name) for name in ("data", "ghost", "other_tasks")}
    assert structs.replace(tested_scene, **unchanged) == scene
    hidden_counts = [
        len(find_hidden_data(fdgui.Document(scenes=(s,)))) for s in (scene, tested_scene)
    ]
    assert hidden_counts[0] == hidden_counts[1]
    assert apply_edit(tested_scene, "data", POINTS, is_scripted=is_scripted).scene == scene


def test_figure_holds_test_rows_only_with_own_data():
    tested_scene, scene = (fdgui.experiment(data=data) for data in (TESTED_POINTS, POINTS))
    for own_data in (False, True):
        options = ExportOptions(own_data=own_data)
        is_equal = build_embedded_scene(tested_scene, options) == build_embedded_scene(
            scene, options
        )
        assert is_equal != own_data


def test_missing_inputs_setting_keeps_axis_ranges_and_lengths():
    x = [[0, 1], [1, None], [2, 0], [3, 5]]
    points = fdgui.Points.from_arrays(x, range(4), task="regression", missing="impute")
    learner = {"family": {"kind": "kernel_machine", "bandwidth": 2}}
    scene = fdgui.experiment(data=points, view={"x": [0, 3]}, learners=[learner])
    edited_scene = apply_edit(scene, "data.missing", "drop").scene
    assert (edited_scene.view, edited_scene.learners) == (scene.view, scene.learners)


def test_changing_missing_inputs_keeps_drawn_and_erased_points():
    scene = make_mixed_scene("regression", 40, inputs=["age", "area"])  # rows 0, 15, 30 lack area
    edits = SampleEdits(
        added=FrozenMatrix(np.array([[1.0, 2, 3]])), erased=FrozenMatrix(np.array([[20.0]]))
    )
    scene, notes = apply_edit(apply_edit(scene, "edits", edits).scene, "data.missing", "drop")
    assert (scene.edits.added, scene.edits.erased.array.item(), notes) == (edits.added, 18, ())
    assert apply_edit(scene, "data.missing", "impute").scene.edits == edits
