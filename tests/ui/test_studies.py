"""Repeat and Compare principles in the main window."""

import csv

import numpy as np
import pytest
from PySide6.QtCore import Qt
from support.driver import find_control, select_option, wait_until, wait_until_idle

import fdgui
from fdgui.figures.marks import Line, Markers

LEFT_BUTTON = Qt.MouseButton.LeftButton
LINE_AND_CUBIC = [{"family": {"degree": 1}}, {}]


def test_study_matches_python_api_after_degree_change(qtbot, open_window):
    window = open_window(learners=LINE_AND_CUBIC)
    qtbot.mouseClick(find_control(window, "view.repeat"), LEFT_BUTTON)
    for degree in (1, 5):
        find_control(window, "learners.0.family.degree").setValue(degree)
        wait_until_idle(window)
        expected = fdgui.study(window.editor.scene).learners
        assert [summary.wins for summary in window.workspace.study_result.learners] == [
            summary.wins for summary in expected
        ]


def test_mean_curve_equals_mean_of_repeated_fits(open_window):
    window = open_window(view={"repeat": True}, study={"repeats": 5})
    *_, mean_line = (mark for mark in window.workspace.plot.figure.marks if isinstance(mark, Line))
    scenes = (
        fdgui.edited(window.editor.scene, "repetition", repetition) for repetition in range(1, 6)
    )
    predictions = [fdgui.fit(scene).learners[0].predict(mean_line.x) for scene in scenes]
    np.testing.assert_allclose(mean_line.y, np.mean(predictions, axis=0), atol=1e-3)


def test_clicking_risk_point_selects_its_repetition(qtbot, open_window):
    window = open_window(view={"repeat": True}, study={"repeats": 12})
    side_plot = find_control(window, "side_plot")
    risk_points = next(mark for mark in side_plot.figure.marks if isinstance(mark, Markers))
    index = int(risk_points.x.argmin())
    qtbot.mouseClick(
        side_plot.viewport(),
        LEFT_BUTTON,
        pos=side_plot.map_to_pixel(risk_points.x[index], risk_points.y[index]),
    )
    qtbot.mouseClick(find_control(window, "view.repeat"), LEFT_BUTTON)
    wait_until_idle(window)
    assert find_control(window, "repetition").value() == index + 1
    assert window.workspace.snapshot.learner_results[0].risks.true.value == pytest.approx(
        risk_points.x[index]
    )


def test_slow_study_streams_stops_resumes_and_saves(qtbot, open_window, monkeypatch, tmp_path):
    window = open_window(learners=[{"family": {"kind": "neighbours"}}], study={"repeats": 100_000})
    workspace = window.workspace
    window.editor.set_field("view.repeat", True)
    wait_until(lambda: workspace.study_result and find_control(window, "stop").isVisible())
    qtbot.mouseClick(find_control(window, "stop"), LEFT_BUTTON)
    completed_repeats = workspace.study_result.repeats
    assert f"Stopped after {completed_repeats:,}" in find_control(window, "notes").toPlainText()

    monkeypatch.setattr(
        "fdgui.ui.dialogs.prompts.prompt_save_path", lambda *_: tmp_path / "study.csv"
    )
    window.commands["save_study"].trigger()
    (row,) = csv.DictReader((tmp_path / "study.csv").read_text("utf-8-sig").splitlines())
    assert (int(row["repeats"]), float(row["median_risk"])) == (
        completed_repeats,
        workspace.study_result.learners[0].median_risk,
    )

    window.editor.set_field("view.picture", "bias")
    wait_until_idle(window)
    assert workspace.is_stopped
    completed_repeats = workspace.study_result.repeats
    qtbot.mouseClick(find_control(window, "stop"), LEFT_BUTTON)
    wait_until(lambda: workspace.study_result)
    assert workspace.study_result.repeats > completed_repeats


def test_sweep_is_clamped_or_cleared_when_family_changes(open_window):
    window = open_window(view={"repeat": True}, study={"repeats": 5})
    select_option(window, "study.sweep", "learners.0.family.degree")
    find_control(window, "study.high").setValue(4)
    wait_until_idle(window)
    assert window.workspace.study_result.sweep.values == [0, 1, 2, 3, 4]
    select_option(window, "learners.0.family.kind", "spline")  # maximum degree 3
    wait_until_idle(window)
    assert window.workspace.study_result.sweep.values == [0, 1, 2, 3]
    select_option(window, "learners.0.family.kind", "trigonometric")
    wait_until_idle(window)
    assert window.workspace.study_result.sweep is None


def test_principle_comparison_preserves_original_learners(qtbot, open_window):
    window = open_window(learners=LINE_AND_CUBIC, view={"learner": 1})
    initial_scene = window.editor.scene
    qtbot.mouseClick(find_control(window, "contest"), LEFT_BUTTON)
    wait_until_idle(window)
    assert (
        len(
            {type(result.learner.principle) for result in window.workspace.snapshot.learner_results}
        )
        == 6
    )
    window.workspace.risk_table.selectRow(5)
    wait_until_idle(window)
    qtbot.mouseClick(find_control(window, "contest"), LEFT_BUTTON)
    assert window.editor.scene == initial_scene
