"""Autosave and recovery of unsaved documents."""

import subprocess
import sys

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication, QPushButton
from support.driver import answer_message_boxes, find_control, wait_until
from support.main_window import DEGREE_PATH, read_degree

from fdgui.document.serialization import load

LEFT_BUTTON = Qt.MouseButton.LeftButton
_UNSAVED_EDIT_SCRIPT = """
from fdgui.ui.app import create_application
from fdgui.ui.main_window import MainWindow
app, window = create_application(), MainWindow()
window.editor.set_field("learners.0.family.degree", 11)
app.exec()
"""


def run_recovery_dialog(qtbot, window, *buttons, row=0):
    """Open the recovery dialog, click `row` and then `buttons`; return the text of all rows."""
    rows = []

    def click_row_and_buttons():
        dialog = QApplication.activeModalWidget()
        tree = dialog.autosave_list
        items = [tree.topLevelItem(i) for i in range(tree.topLevelItemCount())]
        rows.extend([item.text(column) for column in range(6)] for item in items)
        qtbot.mouseClick(tree.viewport(), LEFT_BUTTON, pos=tree.visualItemRect(items[row]).center())
        buttons_by_label = {button.text(): button for button in dialog.findChildren(QPushButton)}
        for label in buttons:
            qtbot.mouseClick(buttons_by_label[label], LEFT_BUTTON)

    QTimer.singleShot(0, click_row_and_buttons)
    window.commands["recover"].trigger()
    return rows


def test_all_autosaves_are_listed_and_older_one_is_recoverable(qtbot, open_window):
    for task, n in (("regression", 41), ("density", 1200)):
        window = open_window(task=task)
        window.editor.set_field("data.n", n)
        window.editor.add_scene()
        window.close()
    window = open_window()
    newer_row, older_row = run_recovery_dialog(qtbot, window, "Recover", row=1)
    assert (newer_row[1], *newer_row[3:5]) == ("Density", "1,200", "2")
    assert older_row[:4] == [
        "Untitled",
        "Regression",
        window.editor.scene.data.format_caption(),
        "41",
    ]
    assert window.editor.scene.data.n == 41
    assert run_recovery_dialog(qtbot, window, "Later") == [newer_row]


def test_autosave_is_recoverable_only_after_owner_process_is_killed(
    qtbot, open_window, isolated_home
):
    with subprocess.Popen([sys.executable, "-c", _UNSAVED_EDIT_SCRIPT]) as process:
        try:
            window = open_window()
            wait_until(lambda: list(isolated_home.glob("unsaved/*.toml")))
            window.commands["recover"].trigger()
            assert "no unsaved work" in find_control(window, "notes").toPlainText()
        finally:
            process.kill()
    run_recovery_dialog(qtbot, window, "Later")
    assert read_degree(window) == 3
    run_recovery_dialog(qtbot, window, "Recover")
    assert read_degree(window) == 11 and window.isWindowModified()


def test_two_windows_have_separate_autosaves(qtbot, open_window, isolated_home, document_path):
    for edited_degree in (7, 8):
        window = open_window()
        window.file_controller.save_document()
        window.editor.set_field(DEGREE_PATH, edited_degree)
        window.close()
    autosaved_families = [
        load(autosave_path).scenes[0].learners[0].family
        for autosave_path in isolated_home.glob("unsaved/*.toml")
    ]
    assert sorted(family.degree for family in autosaved_families) == [7, 8]

    window = open_window()
    with answer_message_boxes("Keep", "Discard"):
        assert len(run_recovery_dialog(qtbot, window, "Discard…", "Discard…", "Recover")) == 2
    assert read_degree(window) == 7 and window.file_controller.path == document_path
    with answer_message_boxes("Replace"):  # the other window has since overwritten the file
        window.file_controller.save_document()
    wait_until(lambda: not list(isolated_home.glob("unsaved/*.toml")))
