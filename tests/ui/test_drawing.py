"""Drawing tools, drag handles and pinned fits, driven by mouse and keyboard."""

import numpy as np
import pytest
from PySide6.QtCore import Qt
from support.driver import find_control, select_option, wait_until_idle

import fdgui
from engine.core.sample import TASKS
from fdgui.document.serialization import dumps, loads
from fdgui.figures.tasks.classification import compute_class_coordinates

LEFT_BUTTON = Qt.MouseButton.LeftButton
FAST_FAMILIES = {
    "regression": {"degree": 1},
    "classification": {"kind": "discriminant"},
    "density": {"kind": "gaussian"},
    "quantization": {"kind": "principal_line"},
}


def drag_with_tool(qtbot, window, key, *coordinates):
    """Press `key`, drag through `coordinates` (data units) and return the resulting sample."""
    plot = find_control(window, "plot")
    qtbot.keyClicks(plot, key)
    wait_until_idle(window)
    pixels = [plot.map_to_pixel(*point) for point in coordinates]
    qtbot.mousePress(plot.viewport(), LEFT_BUTTON, pos=pixels[0])
    for pixel in pixels[1:]:
        qtbot.mouseMove(plot.viewport(), pixel)
    qtbot.mouseRelease(plot.viewport(), LEFT_BUTTON, pos=pixels[-1])
    wait_until_idle(window)
    return window.workspace.snapshot.sample


def find_mark(window, legend_prefix):
    (matching_mark,) = (
        mark for mark in window.workspace.plot.figure.marks if mark.legend.startswith(legend_prefix)
    )
    return matching_mark


def type_formula(qtbot, window, text):
    combo_box = find_control(window, "data.formula")
    combo_box.setFocus()
    combo_box.lineEdit().selectAll()
    qtbot.keyClicks(combo_box, text)
    return combo_box


@pytest.mark.parametrize("inputs", [1, 2])
@pytest.mark.parametrize("task", TASKS)
def test_each_drawing_tool_edits_blank_sample(qtbot, open_window, task, inputs):
    family = {"kind": "centres", "k": 1} if task == "quantization" else FAST_FAMILIES[task]
    data = {"kind": "blank", "inputs": inputs}
    window = open_window(task=task, data=data, learners=[{"family": family}])
    plot = find_control(window, "plot")
    initial_ranges = plot.get_ranges()
    assert plot.figure.message

    sample = drag_with_tool(qtbot, window, "a", (0.2, 0))
    np.testing.assert_allclose(sample.x, [[0.2, 0][:inputs]], atol=0.01)
    assert "Draw 1 more" in window.workspace.snapshot.learner_results[0].refusal
    sample = drag_with_tool(qtbot, window, "a", (0.2, 0), (0.3, 0.5), (0.1, 0.9))
    np.testing.assert_allclose(sample.x, [[0.1, 0.9][:inputs]], atol=0.01)
    if inputs == 1:
        expected = {"regression": 0.9, "classification": 1}.get(task, 0)
        assert sample.y[0] == pytest.approx(expected, abs=0.01)

    sprayed_sample = drag_with_tool(
        qtbot, window, "s2" if inputs == 2 else "s", (0.6, 0), (0.7, 0), (0.8, 0)
    )
    assert sprayed_sample.n > 5 and (sprayed_sample.x[1:, 0] > 0.5).all()
    assert window.workspace.snapshot.learner_results[0].principle_result
    assert plot.get_ranges()[0] == pytest.approx(initial_ranges[0], abs=0.05)

    if task == "classification":
        assert drag_with_tool(qtbot, window, "l3", (0.1, 0.9 if inputs == 2 else 1)).y[-1] == 2
        window.editor.undo()
    elif (task, inputs) == ("regression", 2):
        find_control(window, "draw.y").setValue(-4)
        assert drag_with_tool(qtbot, window, "l", (0.1, 0.9)).y[-1] == -4
        window.editor.undo()
    else:
        assert not window.commands["draw.relabel"].isEnabled()

    assert drag_with_tool(qtbot, window, "e]", (0.45, 0), (1, 0)).n == 1
    qtbot.keyClick(plot, "z", Qt.KeyboardModifier.ControlModifier)
    wait_until_idle(window)
    np.testing.assert_array_equal(window.workspace.snapshot.sample.x, sprayed_sample.x)
    qtbot.keyClick(plot, "z", Qt.KeyboardModifier.ControlModifier)
    assert window.editor.scene.shape.n == 1


def test_outlier_risk_matches_polyfit_and_pinned_fit_is_unchanged(qtbot, open_window):
    data = {"formula": "x", "n": 12, "noise": {"sigma": 0.1}}
    window = open_window(data=data, learners=[{"family": {"degree": 1}}])
    original_sample = window.workspace.snapshot.sample

    def compute_true_risk(sample):
        slope, intercept = np.polyfit(sample.x[:, 0], sample.y, 1) - [1, 0]
        return 0.01 + slope**2 / 3 + slope * intercept + intercept**2

    edited_sample = drag_with_tool(
        qtbot,
        window,
        "ga",
        (original_sample.x[3, 0], original_sample.y[3]),
        (0.5, 0.5),
        (0.05, 1.1),
    )
    np.testing.assert_array_equal(edited_sample.y[:-1], np.delete(original_sample.y, 3))
    assert compute_true_risk(edited_sample) > 1.5 * compute_true_risk(original_sample)
    assert window.workspace.snapshot.learner_results[0].risks.true.value == pytest.approx(
        compute_true_risk(edited_sample), 1e-4
    )
    pinned_mark = find_mark(window, "Ghost")
    coefficients = np.polyfit(original_sample.x[:, 0], original_sample.y, 1)
    np.testing.assert_allclose(pinned_mark.y, np.polyval(coefficients, pinned_mark.x), atol=1e-9)
    assert float(pinned_mark.legend.rpartition("= ")[2]) == pytest.approx(
        compute_true_risk(original_sample), rel=0.01
    )
    assert "edited" in window.workspace.plot.figure.title
    assert loads(dumps(window.editor.document)) == window.editor.document

    qtbot.keyClicks(window, "n")
    edits = window.editor.scene.edits
    assert (len(edits.added), len(edits.erased)) == (1, 1) and window.editor.scene.shape.n == 12
    select_option(window, "data.kind", "engel")
    assert not window.editor.scene.edits and not window.editor.scene.ghost
    window.editor.undo()
    assert window.editor.scene.edits == edits


def test_points_drawn_on_standardized_data_are_stored_in_original_units(qtbot, open_window):
    window = open_window(
        task="classification",
        data={"kind": "iris"},
        standardize=True,
        learners=[{"family": FAST_FAMILIES["classification"]}],
    )
    raw_sample = window.workspace.snapshot.sample
    sample = drag_with_tool(qtbot, window, "a4", (2, 2))
    assert sample.names.classes == (*raw_sample.names.classes, "3")
    np.testing.assert_allclose(window.editor.scene.edits.added.array, [[2, 2, 3]], atol=0.02)
    x, y = compute_class_coordinates(sample)
    assert drag_with_tool(qtbot, window, "e", (x[0], y[0])).n < 150


def test_handles_translate_and_rotate_gaussian_and_are_not_exported(qtbot, open_window):
    classes = [{"covariance": [[1, 0], [0, 0.25]]}, {"mean": [3, 3]}]
    window = open_window(
        task="classification",
        data={"classes": classes},
        learners=[{"family": FAST_FAMILIES["classification"]}],
    )
    drag_with_tool(qtbot, window, "h", (2, 0), (1.5, 1.5), (2, 2))
    rotated_covariance = window.editor.scene.data.classes[0].covariance
    np.testing.assert_allclose(rotated_covariance, [[1.125, 0.875], [0.875, 1.125]], atol=0.05)
    drag_with_tool(qtbot, window, "s", (3, 3), (2.5, 2), (3, 1))
    assert window.editor.scene.data.classes[1].mean == pytest.approx((3, 1), abs=0.05)
    assert not window.editor.scene.edits
    exported_figure = window.workspace.build_export_content().draw_main((600, 400)).figures[0]
    assert not any(getattr(mark, "handle", "") for mark in exported_figure.marks)


def test_drawing_is_disabled_for_three_inputs(open_window):
    action = open_window(irrelevant=2, learners=[{"family": {"degree": 1}}]).commands["draw.add"]
    assert not action.isEnabled() and "has 3" in action.toolTip()


def test_retyping_formula_preserves_sample_edits_and_pinned_fit(qtbot, open_window, monkeypatch):
    # No time-based merging of undo steps.
    monkeypatch.setattr("fdgui.document.history._MERGE_TIMEOUT", 0)
    window = open_window(data={"formula": "x1+x2"}, learners=[{"family": {"degree": 1}}])
    drag_with_tool(qtbot, window, "gs", (0.5, 0.5))
    initial_scene = window.editor.scene
    combo_box = type_formula(qtbot, window, "x")
    assert not window.editor.scene.edits
    qtbot.keyClick(combo_box, Qt.Key.Key_Escape)
    assert window.editor.scene == initial_scene
    type_formula(qtbot, window, "x1*x2\r")
    scene = window.editor.scene
    assert scene.data.formula == "x1*x2" and scene.edits and scene.ghost
    assert (scene.edits, scene.ghost) == (initial_scene.edits, initial_scene.ghost)
    window.editor.undo()
    assert window.editor.scene == initial_scene


def test_drawn_points_and_table_edits_persist_across_source_changes(qtbot, open_window):
    points = fdgui.Points.from_arrays([0, 1, 2, 3, 4], [0, 1, 0, 2, 1], task="regression")
    window = open_window(data=points, learners=[{"family": {"degree": 1}}])
    edited_sample = drag_with_tool(qtbot, window, "a", (1.5, 1.5))
    assert find_control(window, "data:credit").text() == "6 points after edits, from 5 points."
    select_option(window, "data.kind", "blank")
    drawn_sample = drag_with_tool(qtbot, window, "s", (0.5, 0.5))
    select_option(window, "data.kind", "curve")
    assert not window.editor.scene.edits
    window.editor.open_document(loads(dumps(window.editor.document)))
    for kind, sample in (("blank", drawn_sample), ("points", edited_sample)):
        select_option(window, "data.kind", kind)
        wait_until_idle(window)
        np.testing.assert_array_equal(window.workspace.snapshot.sample.y, sample.y)
    window.editor.set_field("irrelevant", 1)
    assert window.editor.scene.shape.n == 6


@pytest.mark.parametrize(("added", "height"), [("", 0.7), ("0 0\n0 1\n0 2", 0.5)])
def test_eraser_removes_points_sprayed_at_same_position(qtbot, open_window, added, height):
    window = open_window(
        task="classification",
        data={"kind": "blank", "inputs": 1},
        edits={"added": added},
        learners=[{"family": FAST_FAMILIES["classification"]}],
    )
    n = window.editor.scene.shape.n
    assert drag_with_tool(qtbot, window, "s", (0.6, height)).n > n
    assert drag_with_tool(qtbot, window, "e]", (0.6, height)).n == n


@pytest.mark.parametrize("load_method", ["open", "import"])
def test_loading_data_resets_drawing_tool(qtbot, open_window, load_method):
    window = open_window(
        task="classification", learners=[{"family": FAST_FAMILIES["classification"]}]
    )
    qtbot.keyClicks(find_control(window, "plot"), "s2e")
    if load_method == "open":
        window.editor.open_document(window.editor.document)
    else:
        points = fdgui.Points.from_arrays([0, 1, 2, 3], list("abab"), task="classification")
        window.editor.set_imported_data(points, "classification")
    drag_with_tool(qtbot, window, "", (0, 0), (1, 1))
    assert not window.editor.scene.edits and window.editor.scene.view.x
    assert find_control(window, "draw.class.0").isChecked()


def test_erase_reaches_a_point_under_a_centre(qtbot, open_window):
    window = open_window(task="quantization")
    (centres,) = (m for m in window.workspace.plot.figure.marks if getattr(m, "handle", ""))
    original_count, learners = window.workspace.snapshot.sample.n, window.editor.scene.learners
    sample = drag_with_tool(qtbot, window, "e", (centres.x[0], centres.y[0]))
    assert sample.n < original_count
    assert window.editor.scene.learners == learners
