"""The commands that copy a Python script or save a CSV file."""

import csv

import numpy as np
import pytest
from PySide6.QtGui import QGuiApplication
from support.driver import answer_message_boxes

import fdgui
from fdgui.document.serialization import load
from fdgui.ui.dialogs import prompts

LINEAR_LEARNER = {"family": {"kind": "polynomial", "degree": 1}}


def make_random_points(n):
    x, y = np.random.default_rng(0).normal(size=(2, n))
    return fdgui.Points.from_arrays(x, y, task="regression")


@pytest.fixture
def output_path(tmp_path, monkeypatch):
    path = tmp_path / "it's saved.txt"
    monkeypatch.setattr(prompts, "prompt_save_path", lambda *_: path)
    return path


def run_copied_script(window):
    window.commands["copy_python"].trigger()
    script, namespace = QGuiApplication.clipboard().text(), {}
    exec(script, namespace)
    assert script.count("\n") < 50
    return namespace["result"]


@pytest.mark.parametrize(
    "fields",
    [
        {"seed": 5, "learners": [LINEAR_LEARNER, {"principle": {"kind": "srm"}}]},
        {"task": "classification", "learners": [LINEAR_LEARNER, {"family": {"kind": "mixture"}}]},
        {"task": "density", "repetition": 4},
        {"task": "quantization"},
        {"contest": 0},
        {"data": make_random_points(12)},
        {"data": make_random_points(2000), "standardize": True, "edits": {"erased": "3"}},
        {"edits": {"added": "0.5 4\n0.25 -1", "erased": "2"}},
    ],
)
def test_copied_script_reproduces_displayed_risks(open_window, output_path, fields):
    window = open_window(**fields)
    displayed_risks = [
        result.risks
        for result in window.workspace.snapshot.learner_results
        if result.principle_result
    ]
    assert [
        (fit.empirical_risk, fit.true_risk or fit.cross_validated_risk)
        for fit in run_copied_script(window).learners
    ] == [
        (risks.empirical, (risks.true or risks.cross_validated).value) for risks in displayed_risks
    ]


def test_copied_script_reproduces_study_in_repeat_mode(open_window):
    study_config = {"repeats": 20, "sweep": "data.n", "values": [10, 20]}
    window = open_window(view={"repeat": True}, study=study_config, learners=[LINEAR_LEARNER, {}])
    script_risks, displayed_risks = (
        [summary.mean_risk for row in (result.learners, *result.sweep.learners) for summary in row]
        for result in (run_copied_script(window), window.workspace.study_result)
    )
    # A mean that cannot be estimated is None, which becomes NaN.
    np.testing.assert_allclose(
        np.array(script_risks, float), np.array(displayed_risks, float), rtol=1e-12
    )


def test_csv_export_uses_current_scene_while_plots_are_stale(open_window, output_path):
    window = open_window()
    window.editor.set_field("data.n", 17)
    window.commands["save_fitted"].trigger()
    rows = list(csv.reader(output_path.read_text("utf-8-sig").splitlines()))
    result = fdgui.fit(window.editor.scene)
    assert rows[0] == ["x", "y", "A: y"]
    assert [float(row[2]) for row in rows[1:]] == result.learners[0].predict(
        result.sample.x
    ).tolist()


def test_script_data_file_does_not_overwrite_open_document(open_window, document_path):
    points = fdgui.Points.from_arrays(range(2000), range(2000), task="regression")
    window = open_window(data=points, title="Mine")
    window.file_controller.save_document()
    with answer_message_boxes("OK") as messages:
        window.commands["copy_python"].trigger()
    assert "open document" in messages[0] and load(document_path) == window.editor.document
