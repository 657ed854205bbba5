"""Import, comparison, test and prediction in the window, on a mixed table with missing values."""

from unittest.mock import Mock

import numpy as np
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_squared_error, r2_score
from sklearn.model_selection import cross_val_predict
from sklearn.tree import DecisionTreeRegressor
from support.driver import answer_message_boxes, find_control, select_option, wait_until_idle
from support.house_table import (
    build_pipeline,
    draw_houses,
    read_columns,
    stack_inputs,
    write_columns,
)
from support.import_dialog import accept_import_dialog

import fdgui
from engine.sources.frozen_matrix import FrozenMatrix
from engine.sources.sample_edits import SampleEdits
from fdgui.figures.held_out.context import build_prediction_column
from fdgui.figures.row_table import build_row_table
from fdgui.ui.actions import data_export
from fdgui.ui.controls.panel_rows import iter_family_rows
from fdgui.ui.dialogs import prompts

TRAINING, TEST = draw_houses(120, 1), draw_houses(40, 2)


@pytest.fixture
def window(open_window, tmp_path, monkeypatch):
    """A window with the training table. The next table that it asks for is the test table."""
    window, test_path = open_window(), write_columns(tmp_path / "test.csv", TEST)
    with accept_import_dialog():
        window.import_controller.import_table(write_columns(tmp_path / "houses.csv", TRAINING))
    window.editor.set_field("learners.0.family.degree", 1)
    monkeypatch.setattr(prompts, "prompt_open_path", lambda *_: test_path)
    return window


def click_and_accept(window, control_name, output_name=None):
    with accept_import_dialog(output_name):
        find_control(window, control_name).click()
    wait_until_idle(window)


def read_displayed_column(window, key):
    widget = window.workspace.risk_table
    index = [column.key for column in widget.table.columns].index(key)
    assert not widget.isColumnHidden(index)
    return [widget.item(row, index).text() for row in range(widget.rowCount())]


def test_workflow_matches_scikit_learn(window, tmp_path, monkeypatch):
    window.editor.duplicate_learner()
    select_option(window, "learners.1.family.kind", "tree")
    window.editor.apply_edits({"learners.1.family.depth": 1})
    click_and_accept(window, "data:test_table")
    new_rows = {"Remark": ["=1+1", "007", "-1e-05", *["a, b"] * 37], **dict(reversed(TEST.items()))}
    del new_rows["Price"]
    new_path, output_path = write_columns(tmp_path / "new.csv", new_rows), tmp_path / "out.csv"
    monkeypatch.setattr(prompts, "prompt_open_path", lambda *_: new_path)
    monkeypatch.setattr(prompts, "prompt_save_path", lambda *_: output_path)
    click_and_accept(window, "data:predict")

    snapshot, saved = window.workspace.snapshot, read_columns(output_path)
    x, y = stack_inputs(TRAINING), TRAINING["Price"]
    all_risks = [*(result.risks for result in snapshot.learner_results), snapshot.baseline]
    estimators = LinearRegression(), DecisionTreeRegressor(max_depth=1), DummyRegressor()
    for row, (risks, estimator) in enumerate(zip(all_risks, estimators, strict=True)):
        pipeline = build_pipeline(estimator)
        folds = [(np.setdiff1d(range(len(y)), rows), rows) for rows in risks.out_of_fold.folds]
        expected_risk = mean_squared_error(y, cross_val_predict(pipeline, x, y, cv=folds))
        assert risks.cross_validated.value == pytest.approx(expected_risk)
        expected = pipeline.fit(x, y).predict(stack_inputs(TEST))
        assert risks.test.risk.value == pytest.approx(mean_squared_error(TEST["Price"], expected))
        displayed = read_displayed_column(window, "r_squared")[row].replace("−", "-")
        assert displayed == f"{r2_score(TEST['Price'], expected):z.3f}"
        if row < 2:
            assert np.array(saved[f"{'AB'[row]}: Price"], float) == pytest.approx(expected)
    markers = ["(best)" in text for text in read_displayed_column(window, "validated")]
    assert markers == [True, False, False]
    assert read_displayed_column(window, "name")[2] == "Constant baseline"
    assert list(saved) == [
        *new_rows, "A: Price", "A: lower 95%", "A: upper 95%", "B: Price", "Imputed inputs"
    ]  # fmt: skip
    assert saved["Remark"][:4] == ["'=1+1", "007", "-1e-05", "a, b"]
    assert saved["Imputed inputs"][2:6] == ["", "Area", "", "District"]

    original_contents = new_path.read_bytes()
    monkeypatch.setattr(prompts, "prompt_save_path", lambda *_: new_path)
    with answer_message_boxes("OK") as texts:
        click_and_accept(window, "data:predict")
    assert "Nothing was saved" in texts[0] and new_path.read_bytes() == original_contents


def test_test_table_is_saved_undone_and_matched_to_other_columns(window, open_window, tmp_path):
    wait_until_idle(window)
    untested_scene, model = window.editor.scene, window.workspace.snapshot.learner_results[0].model
    click_and_accept(window, "data:test_table")
    assert window.workspace.snapshot.learner_results[0].model is model  # not refitted
    tested_scene = window.editor.scene
    assert "Test table: 40 points" in find_control(window, "data:credit").text()
    fdgui.save(window.editor.document, document_path := tmp_path / "houses.toml")
    window.commands["test_table"].trigger()
    wait_until_idle(window)
    assert window.editor.scene == untested_scene
    snapshot = window.workspace.snapshot
    assert snapshot.learner_results[0].risks.test is snapshot.baseline.test is None
    window.commands["undo"].trigger()
    assert window.editor.scene == tested_scene

    reopened_window = open_window()
    reopened_window.file_controller.open_file(document_path)
    for each_window in (window, reopened_window):  # from the retained table, then the saved rows
        click_and_accept(each_window, "data:columns", "Area")
        test_outputs = each_window.editor.scene.data.test_rows.array[:, -1]
        np.testing.assert_array_equal(test_outputs, TEST["Area"][~np.isnan(TEST["Area"])])


@pytest.mark.parametrize(
    ("task", "inputs", "output"),
    [
        ("classification", ("Area", "District", "Price"), "Garden"),
        ("density", ("Area", "Price"), ""),
    ],
)
def test_task_button_selects_columns_for_the_task(window, task, inputs, output):
    click_and_accept(window, "data:test_table")
    original_scene = window.editor.scene
    messages = []
    window.editor.status_message_posted.connect(messages.append)
    window.commands[f"task.{task}"].trigger()
    assert f"Inputs: {', '.join(inputs)}." in messages[-1]
    points = window.editor.scene.data
    assert (window.editor.scene.task, points.inputs, points.output) == (task, inputs, output)
    assert len(points.test_rows) == 40
    window.commands["task.regression"].trigger()
    assert window.editor.scene == original_scene


@pytest.mark.parametrize("missing", ["impute", "drop"])
@pytest.mark.parametrize("columns", [TRAINING, TEST], ids=["training", "test"])
def test_clicked_rows_have_their_file_row_and_id(window, columns, missing):
    if columns is TEST:
        click_and_accept(window, "data:test_table")
    window.editor.set_field("data.missing", missing)
    window.editor.set_field("edits", SampleEdits(erased=FrozenMatrix(np.array([[2.0]]))))
    wait_until_idle(window)
    predictions = window.workspace.snapshot.learner_results[0].risks.held_out
    rows = build_row_table(
        predictions.sample, np.array([20]), [build_prediction_column(predictions)]
    )
    rows = window.import_controller.identify_rows(rows)
    cells = dict(zip(rows.headers, rows.rows[0], strict=True))
    index = columns["Price"].tolist().index(float(cells["Price"]))
    assert (cells["File row"], cells["ID"]) == (str(index + 2), columns["ID"][index])


def test_estimator_controls_name_the_default_estimator(open_window):
    window = open_window(task="classification", learners=[{"family": {"kind": "estimator"}}])
    line_edit = find_control(window, "learners.0.family.estimator").lineEdit()
    assert (line_edit.text(), "LogisticRegression" in line_edit.placeholderText()) == ("", True)
    window.editor.set_field("learners.0.family.estimator", "SVC()")
    labels = {row.path: row.label for row in iter_family_rows(window.editor.scene)}
    assert labels["learners.0.family.value"] == "C"


def test_prediction_reuses_the_fits_while_risks_are_pending(window, tmp_path, monkeypatch):
    wait_until_idle(window)
    monkeypatch.setattr(type(window.workspace), "is_busy", True)
    monkeypatch.setattr(data_export, "_compute_snapshot", Mock(side_effect=AssertionError))
    monkeypatch.setattr(prompts, "prompt_save_path", lambda *_: tmp_path / "out.csv")
    with accept_import_dialog():
        window.commands["predict"].trigger()
    monkeypatch.undo()
    assert len(read_columns(tmp_path / "out.csv")["A: Price"]) == 40
