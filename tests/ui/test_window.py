"""The main window keeps its results consistent with the edited scene."""

import numpy as np
from PySide6.QtCore import Qt
from support.driver import find_control, select_option, wait_until_idle
from support.main_window import REGRESSION_POINTS, list_legend_labels, read_notes

import fdgui
from fdgui.figures.marks import Line
from fdgui.figures.number_format import format_number
from fdgui.ui.controls.panel_rows import iter_data_rows

LEFT_BUTTON = Qt.MouseButton.LeftButton


def read_cell_text(window, key, row=0):
    table = window.workspace.risk_table
    return table.item(row, [column.key for column in table.table.columns].index(key)).text()


def test_results_persist_on_parameter_change_and_clear_on_data_change(open_window):
    window = open_window()
    table, formula = window.workspace.risk_table, window.workspace.formula_strip
    window.editor.set_field("data.n", 50)
    assert table.table.rows and formula.formula and table.isEnabled() and formula.isEnabled()
    window.editor.set_imported_data(REGRESSION_POINTS, "regression")
    assert not table.table.rows and not formula.formula
    wait_until_idle(window)
    assert table.table.rows and formula.formula and formula.isEnabled()


def test_initial_fit_matches_python_api(open_window):
    window = open_window()
    (fit,) = fdgui.fit(fdgui.experiment()).learners
    *_, curve = (
        mark for mark in find_control(window, "plot").figure.marks if isinstance(mark, Line)
    )
    np.testing.assert_allclose(curve.y, np.polyval(fit.coefficients[::-1], curve.x), atol=1e-9)
    assert read_cell_text(window, "empirical") == format_number(fit.empirical_risk)
    assert read_cell_text(window, "true") == format_number(fit.true_risk)


def test_each_task_retains_its_config(qtbot, open_window):
    window = open_window()
    find_control(window, "learners.0.family.degree").setValue(7)
    for task in ("classification", "density", "quantization", "regression"):
        qtbot.mouseClick(find_control(window, f"task.{task}"), LEFT_BUTTON)
        wait_until_idle(window)
        assert window.workspace.snapshot.sample.task == task
        assert not window.workspace.snapshot.learner_results[0].refusal
    assert find_control(window, "learners.0.family.degree").value() == 7


def test_model_change_reuses_sample_and_new_sample_resamples(qtbot, open_window):
    window = open_window()
    sample = window.workspace.snapshot.sample
    find_control(window, "learners.0.family.degree").setValue(1)
    wait_until_idle(window)
    assert window.workspace.snapshot.sample is sample
    qtbot.mouseClick(find_control(window, "new_sample"), LEFT_BUTTON)
    wait_until_idle(window)
    assert not np.array_equal(window.workspace.snapshot.sample.x, sample.x)


def test_learners_duplicate_up_to_six_and_are_edited_independently(qtbot, open_window):
    window = open_window()
    for _ in range(7):
        qtbot.mouseClick(find_control(window, "learners:add"), LEFT_BUTTON)
    find_control(window, "learners.5.family.degree").setValue(0)
    wait_until_idle(window)
    assert [learner.family.order for learner in window.editor.scene.learners] == [3] * 5 + [0]
    figures = window.workspace.main_grid_view.grid.figures
    assert len({mark.colour for figure in figures for mark in figure.marks}) == 8
    table = window.workspace.risk_table
    qtbot.mouseClick(
        table.viewport(), LEFT_BUTTON, pos=table.visualItemRect(table.item(1, 0)).center()
    )
    qtbot.mouseClick(find_control(window, "learners:remove"), LEFT_BUTTON)
    wait_until_idle(window)
    last_figure = window.workspace.main_grid_view.grid.figures[-1]
    assert last_figure.panel_title.name.startswith("E: ")
    assert read_cell_text(window, "name", 4) == "E   Polynomial, degree 0"


def test_incompatible_loss_is_replaced_and_reported(open_window):
    window = open_window(learners=[{"loss": {"kind": "huber"}}])
    select_option(window, "learners.0.principle.kind", "ml")
    wait_until_idle(window)
    loss_combo_box = find_control(window, "learners.0.loss.kind")
    assert loss_combo_box.currentData() == "squared"
    assert "now uses the loss “Squared”" in read_notes(window)
    huber_item = loss_combo_box.model().item(loss_combo_box.findData("huber"))
    assert not huber_item.isEnabled()
    assert "No noise model" in huber_item.toolTip()


def test_real_data_shows_cross_validated_risk_and_attribution(open_window):
    window = open_window(task="classification", learners=[{"family": {"kind": "discriminant"}}])
    select_option(window, "data.kind", "penguins")
    wait_until_idle(window)
    titles = [column.title for column in window.workspace.risk_table.table.columns]
    assert "Cross-validated R (10-fold)" in titles
    assert "True R" not in titles
    assert "13 misclassified" in list_legend_labels(window)
    assert "CC0" in find_control(window, "data:credit").text()


def test_bandwidth_resets_to_automatic_when_data_source_changes(open_window):
    window = open_window(learners=[{"family": {"kind": "kernel_smoother", "bandwidth": 0.05}}])
    select_option(window, "data.kind", "engel")
    wait_until_idle(window)
    assert find_control(window, "learners.0.family.bandwidth").value() > 20
    assert "automatic again" in read_notes(window)


def test_data_panel_shows_input_scaling_and_turns_it_off(open_window):
    window = open_window(
        task="classification",
        data={"kind": "penguins", "x2": "body_mass"},
        learners=[{"family": {"kind": "neighbours"}}],
    )
    scaling_label = find_control(window, "data:scaling")
    assert "to the spread of “Body mass (g)”" in scaling_label.text()
    for key, standardize, expected_text in (
        ("off", False, "“Bill length (mm)” hardly counts"),
        ("on", True, "standard deviations"),
        ("auto", None, "to the spread of"),
    ):
        select_option(window, "standardize", key)
        wait_until_idle(window)
        assert window.editor.scene.standardize is standardize
        assert expected_text in scaling_label.text()
        assert window.workspace.plot.figure.x.label == "Bill length (mm)"


def test_quantization_offers_only_scaling_options_that_change_fit():
    def list_scaling_rows(**fields):
        rows = iter_data_rows(fdgui.experiment(task="quantization", **fields), {})
        return [row for row in rows if row.path == "standardize"]

    (row,) = list_scaling_rows(data={"kind": "penguins"})
    assert [option.key for option in row.options] == ["on", "off"] and row.value == "off"
    assert not list_scaling_rows(data={"kind": "penguins", "x2": "none"})
    assert not list_scaling_rows(data={"kind": "ring"})


def test_automatic_value_is_cleared_while_the_learner_is_refused(open_window):
    learner = {"family": {"kind": "spline"}, "principle": {"kind": "penalization"}}
    window = open_window(learners=[learner])
    assert find_control(window, "learners.0.principle.strength").text()
    window.editor.set_field("learners.0.principle.penalty", "roughness")
    window.editor.set_field("learners.0.family.degree", 1)
    wait_until_idle(window)
    assert not find_control(window, "learners.0.principle.strength").text()
    window.editor.set_field("learners.0.family.degree", 2)
    wait_until_idle(window)
    assert find_control(window, "learners.0.principle.strength").text()
