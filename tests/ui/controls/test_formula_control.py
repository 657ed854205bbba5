"""Validation of text typed into the formula control."""

import pytest
from PySide6.QtCore import Qt
from support.driver import find_control, wait_until_idle
from support.main_window import enter_text, list_legend_labels, read_notes


@pytest.mark.parametrize(
    ("text", "expected_underlined", "expected_message", "key"),
    [
        ("2 + sinn(x)", "sinn", "Did you mean sin?", Qt.Key.Key_Return),
        ("3(x + 1", "(", "not closed", Qt.Key.Key_Tab),
        ("1/(x - 0.5)", "1/(x - 0.5)", "0.5", Qt.Key.Key_Return),
    ],
)
def test_invalid_formula_is_underlined_and_not_applied(
    qtbot, open_window, text, expected_underlined, expected_message, key
):
    window = open_window(data={"formula": "x^2"})
    combo_box = find_control(window, "data.formula")
    error_label = find_control(window, "data.formula:mistake")
    combo_box.setFocus()
    combo_box.lineEdit().selectAll()
    qtbot.keyClicks(combo_box, text)
    _, start, end = combo_box.parent().underline.diagnostic
    assert text[start:end] == expected_underlined
    qtbot.keyClick(combo_box, key)
    wait_until_idle(window)
    assert error_label.isVisible() and expected_message in error_label.text()
    assert combo_box.currentText() == text
    assert window.workspace.snapshot.experiment.data.formula == "x^2"
    qtbot.keyClick(combo_box, Qt.Key.Key_Escape)
    assert combo_box.currentText() == "x^2" and not error_label.isVisible()


def test_rejected_formula_can_be_committed_after_input_range_changes(qtbot, open_window):
    window = open_window()
    combo_box = find_control(window, "data.formula")
    combo_box.lineEdit().selectAll()
    qtbot.keyClicks(combo_box, "1/x\r")
    window.editor.set_field("data.inputs.low", 0.5)
    assert "Press Enter" in find_control(window, "data.formula:mistake").text()
    qtbot.keyClick(combo_box, Qt.Key.Key_Return)
    assert window.editor.scene.data.formula == "1/x"


def test_invalid_formula_shows_error_and_preserves_learner_config(qtbot, open_window):
    window = open_window(learners=[{"family": {"kind": "polynomial", "degree": 5}}])
    line_edit = find_control(window, "data.formula").lineEdit()
    enter_text(qtbot, line_edit, "sinn(x")
    wait_until_idle(window)
    assert "sinn" in find_control(window, "data.formula:mistake").text()
    assert line_edit.text() == "sinn(x"
    enter_text(qtbot, line_edit, "x^2")
    wait_until_idle(window)
    assert not read_notes(window)
    assert list_legend_labels(window)[-1] == "Polynomial, degree 5"
