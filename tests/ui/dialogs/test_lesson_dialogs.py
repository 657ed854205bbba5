"""The scene notes dialog and the lesson gallery."""

import pytest
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication, QPlainTextEdit
from support.driver import find_control, wait_until_idle

import fdgui
from fdgui.document.sections import group_lessons_by_section

KEY = Qt.Key
LEFT_BUTTON = Qt.MouseButton.LeftButton


def schedule_dialog_callback(callback):
    QTimer.singleShot(0, lambda: callback(QApplication.activeModalWidget()))


@pytest.mark.parametrize("is_accepted", [True, False])
def test_editing_scene_notes_is_single_undo_step(qtbot, open_window, is_accepted):
    window = open_window()
    initial_scene = window.editor.scene

    def edit_notes(dialog):
        qtbot.keyClicks(
            dialog.findChild(QPlainTextEdit, "scene.notes"), "<b>Risk</b> $R_x$ $\\frac{$"
        )
        find_control(dialog, "scene.controls").item(1).setCheckState(Qt.CheckState.Checked)
        dialog.accept() if is_accepted else dialog.reject()

    schedule_dialog_callback(edit_notes)
    window.commands["scene.notes"].trigger()
    wait_until_idle(window)
    if is_accepted:
        displayed_text = find_control(window, "scene_notes").toPlainText()
        assert displayed_text.startswith("<b>Risk</b> \N{OBJECT REPLACEMENT CHARACTER} frac")
        assert window.editor.scene.controls == ("data.n",)
        window.editor.undo()
    assert window.editor.scene == initial_scene and not window.editor.history.can_undo


def test_gallery_search_opens_matching_lesson(qtbot, open_window):
    window = open_window()
    item_counts = []

    def search_lesson(dialog):
        item_counts.append(find_control(dialog, "lessons.list").count())
        qtbot.keyClicks(find_control(dialog, "lessons.search"), "example-2.7")
        qtbot.keyClick(find_control(dialog, "lessons.search"), KEY.Key_Return)

    schedule_dialog_callback(search_lesson)
    qtbot.mouseClick(find_control(window, "lessons"), LEFT_BUTTON)
    assert item_counts == [len(fdgui.lesson_names()) + len(group_lessons_by_section())]
    assert window.editor.document == fdgui.lesson("example-2.7")
    assert window.file_controller.path is None and not window.isWindowModified()
