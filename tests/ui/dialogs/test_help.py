"""The Shortcuts and About dialogs."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QTextBrowser
from support.driver import answer_message_boxes

from fdgui.ui.actions.help_commands import load_application_icon


def test_shortcuts_are_unique_and_listed_in_help(open_window):
    window, dialog_texts = open_window(), []

    def read_dialog_text():
        dialog = QApplication.activeModalWidget()
        dialog_texts.append(dialog.findChild(QTextBrowser).toPlainText())
        dialog.reject()

    QTimer.singleShot(0, read_dialog_text)
    window.commands["shortcuts"].trigger()
    actions = window.commands.actions.values()
    keys = [key.toString() for action in actions for key in action.shortcuts()]
    assert len(set(keys)) == len(keys)
    assert all(
        action.shortcut().toString() in dialog_texts[0] for action in actions if action.text()
    )
    assert dialog_texts[0].count("New Sample") == 1


def test_about_shows_version_and_icon_renders(open_window):
    window = open_window()
    with answer_message_boxes("OK") as messages:
        window.commands["about"].trigger()
    assert (
        "fdgui 0." in messages[0]
        and load_application_icon().pixmap(32).toImage().pixelColor(16, 4).alpha() == 255
    )
