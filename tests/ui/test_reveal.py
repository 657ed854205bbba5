"""Steps, hidden parts, the Guess tool and scene insertion in the window."""

import pytest
from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtWidgets import QApplication, QDialogButtonBox, QWidget
from support.driver import Mouse, find_control, press_key, select_option, wait_until_idle
from support.main_window import LEFT_BUTTON, enter_text

import fdgui
from fdgui.document.schema import MAX_SCENES

KEY = Qt.Key


def operate_dialogs(*operations):
    """Call each of `operations` on the next modal dialog."""

    def operate():
        dialog = QApplication.activeModalWidget()
        if len(operations) > 1:
            operate_dialogs(*operations[1:])
        try:
            operations[0](dialog)
        except BaseException:
            dialog.reject()
            raise

    QTimer.singleShot(0, operate)


def list_legends(window):
    return {mark.legend for mark in window.workspace.plot.figure.marks if mark.legend}


def list_column_keys(window):
    return [column.key for column in window.workspace.risk_table.table.columns]


def sketch_line(window):
    plot = window.workspace.plot
    mouse = Mouse(plot)
    mouse.press_at(QPoint(plot.width() // 4, plot.height() // 3))
    for _ in range(8):
        mouse.move_by(plot.width() // 16, 12)
    mouse.release_button()
    wait_until_idle(window)


def test_three_step_question_is_built_by_mouse(qtbot, open_window, document_path):
    window = open_window()

    def choose_steps(dialog):
        for part, text in ("truth", "step 2"), ("fits", "step 2"), ("side", "Hidden"):
            combo_box = find_control(dialog, f"reveal.{part}")
            qtbot.mouseClick(combo_box, LEFT_BUTTON)
            view, row = combo_box.view(), combo_box.findText(text, Qt.MatchFlag.MatchEndsWith)
            position = view.visualRect(view.model().index(row, 0)).center()
            qtbot.mouseMove(view.viewport(), position)
            qtbot.mouseClick(view.viewport(), LEFT_BUTTON, pos=position)
        button_box = dialog.findChild(QDialogButtonBox)
        qtbot.mouseClick(button_box.button(QDialogButtonBox.StandardButton.Ok), LEFT_BUTTON)

    old_width = window.workspace.plot.width()
    operate_dialogs(choose_steps)
    window.commands["scene.reveal"].trigger()
    wait_until_idle(window)
    assert window.editor.scene.reveal == ("fits", "truth")
    assert list_legends(window) == {"Sample"} and "true" not in list_column_keys(window)
    assert window.workspace.plot.width() > 1.5 * old_width
    assert window.findChild(QWidget, "data.formula") is None

    qtbot.mouseClick(find_control(window, "step.1"), LEFT_BUTTON)
    window.commands["save"].trigger()
    qtbot.mouseClick(find_control(window, "step.2"), LEFT_BUTTON)
    wait_until_idle(window)
    assert "Truth g(x)" in list_legends(window) and "true" in list_column_keys(window)
    assert find_control(window, "data.formula") and not window.isWindowModified()
    assert fdgui.load(document_path).scenes[0].view.step is None
    window.editor.undo()
    assert window.editor.scene == fdgui.experiment() and not window.editor.history.can_undo


@pytest.mark.parametrize("focus_name", ["plot", "data.n:slider", "all_controls"])
def test_clicker_keys_change_step_wherever_focus_is(qtbot, open_window, focus_name):
    window = open_window(reveal=["truth"], controls=["data.n"])
    editor = window.editor
    editor.add_scene()
    editor.select_scene(0, 1)
    window.commands["present"].trigger()
    wait_until_idle(window)
    initial_scene, positions = editor.scene, []
    forward = KEY.Key_Right, KEY.Key_Space, KEY.Key_PageDown, KEY.Key_Right
    for key in *forward, KEY.Key_Left, KEY.Key_Backspace, KEY.Key_PageUp, KEY.Key_Left:
        find_control(window, focus_name).setFocus()
        press_key(qtbot, window, key)
        positions.append((editor.scene_index, editor.scene.step_index))
    assert positions == [(0, 1), (1, 0), (1, 1), (1, 1), (1, 0), (0, 1), (0, 0), (0, 0)]
    assert editor.scene == initial_scene


@pytest.mark.parametrize("task", ["regression", "classification", "density"])
def test_data_area_keeps_its_size_between_steps(open_window, task):
    window, sizes = open_window(task=task, reveal=["sample", "fits", "truth"]), set()
    window.resize(1100, 730)  # the last step's legend needs more rows
    for step_index in range(4):
        window.editor.select_step(step_index)
        wait_until_idle(window)
        sizes.add(window.workspace.main_grid_view.get_area_size())
    assert len(sizes) == 1


def test_typing_keeps_keys_until_return(qtbot, open_window):
    window = open_window(reveal=["fits"], controls=["data.n"])
    window.commands["present"].trigger()
    field = find_control(window, "data.n")
    field.setFocus()
    press_key(qtbot, window, KEY.Key_Right)
    assert window.editor.scene.step_index == 0
    enter_text(qtbot, field, "40")
    qtbot.waitUntil(window.workspace.plot.hasFocus)
    press_key(qtbot, window, KEY.Key_Right)
    assert (window.editor.scene.data.n, window.editor.scene.step_index) == (40, 1)


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_guess_is_sketched_scored_saved_and_undone(qtbot, open_window, document_path, task):
    window = open_window(task=task, reveal=["truth"])
    table = window.workspace.risk_table
    qtbot.mouseClick(find_control(window, "draw.guess"), LEFT_BUTTON)
    wait_until_idle(window)
    sketch_line(window)
    assert "Guess" in list_legends(window) and table.item(1, 0).text() == "Guess"
    assert "true" not in list_column_keys(window)
    window.commands["toggle_truth"].trigger()
    wait_until_idle(window)
    learner_risk, guess_risk = (
        float(table.item(row, list_column_keys(window).index("true")).text()) for row in (0, 1)
    )
    assert guess_risk > learner_risk
    window.commands["save"].trigger()
    assert fdgui.load(document_path).scenes[0].guess == window.editor.scene.guess != ()
    window.editor.undo()
    assert (window.editor.scene.guess, window.editor.scene.step_index) == ((), 1)
    window.commands["task.density"].trigger()
    assert not find_control(window, "draw.guess").isVisible()


def test_scenes_are_inserted_after_current_one(qtbot, open_window, document_path):
    window, lesson = open_window(title="Mine"), fdgui.lesson(fdgui.lesson_names()[0])
    editor = window.editor

    def uncheck_first(dialog):
        find_control(dialog, "insert.scenes").item(0).setCheckState(Qt.CheckState.Unchecked)
        dialog.accept()

    operate_dialogs(lambda dialog: dialog.accept(), uncheck_first)
    window.commands["scene.insert_lesson"].trigger()
    assert editor.document.scenes[1:] == lesson.scenes[1:] and editor.scene_index == 1
    editor.undo()
    window.commands["scene.blank"].trigger()
    editor.select_scene(0)
    fdgui.save(fdgui.Document(scenes=(fdgui.experiment(title="Other"),)), document_path)
    window.commands["scene.insert_file"].trigger()
    editor.insert_scenes([editor.scene] * MAX_SCENES)
    assert [scene.title for scene in editor.document.scenes] == ["Mine", "Other", ""]


@pytest.mark.parametrize("is_presenting", [False, True])
def test_featured_controls_stay_put_when_family_changes(qtbot, open_window, is_presenting):
    window = open_window(notes="Some notes. " * 14, controls=["learners.0.family", "data.n"])
    if is_presenting:
        window.commands["present"].trigger()

    def get_positions():
        wait_until_idle(window)
        widgets = (find_control(window, name) for name in ("learners.0.family.kind", "data.n"))
        return [widget.mapTo(window, QPoint()) for widget in widgets]

    positions = get_positions()
    for kind in "network", "neighbours", "kernel_machine":
        select_option(window, "learners.0.family.kind", kind)
        assert get_positions() == positions
