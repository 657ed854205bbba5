"""The Help menu: the manual, and the Keyboard Shortcuts and About dialogs."""

from collections.abc import Iterator
from functools import partial
from html import escape
from importlib.resources import files

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon, QKeySequence
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QMainWindow,
    QMenu,
    QMessageBox,
    QTextBrowser,
    QVBoxLayout,
)

from fdgui.ui.app_storage import get_data_directory
from fdgui.ui.dialogs.prompts import resize_within_screen

from .registry import ActionRegistry

# Shortcuts that widgets handle directly, and that therefore appear in no menu.
_WIDGET_SHORTCUTS = {
    "Drawing classes": {"1 to 8": "Choose the class"},
    "A plot with the focus": {"Arrow keys": "Pan", "+  −": "Zoom", "Home": "Reset the view"},
    "A slider with the focus": {"Arrow keys": "A small step", "Home, End": "Go to an end"},
    "Presenting": {"B or .": "Black out the screen", "Esc": "End the presentation"},
}


def load_application_icon() -> QIcon:
    return QIcon(str(files("fdgui_assets") / "icons" / "fdgui.svg"))


def add_help_commands(window: QMainWindow, commands: ActionRegistry) -> None:
    commands.add_action("help", "manual", "&Manual", partial(_show_manual, window))
    shortcut = QKeySequence.StandardKey.HelpContents
    commands.add_action(
        "help",
        "shortcuts",
        "&Keyboard Shortcuts",
        partial(_show_shortcuts_dialog, window),
        shortcut,
    )
    commands.add_action("help", "about", "&About fdgui", partial(_show_about_dialog, window))


def _show_manual(window: QMainWindow) -> None:
    from fdgui.ui.dialogs.help_windows import ManualWindow

    (window.findChild(ManualWindow) or ManualWindow(window)).bring_to_front()


def _iter_menu_shortcuts(menu: QMenu) -> Iterator[tuple[str, str]]:
    for action in menu.actions():
        shortcut_text = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        if isinstance(submenu := action.menu(), QMenu):
            yield from _iter_menu_shortcuts(submenu)
        elif shortcut_text:
            yield shortcut_text, action.text().replace("&", "").rstrip("…")


def _show_shortcuts_dialog(window: QMainWindow) -> None:
    menus = window.menuBar().findChildren(QMenu, options=Qt.FindChildOption.FindDirectChildrenOnly)
    menus = [menu for menu in menus if menu.title()]  # skip the untitled overflow menu
    groups = {
        menu.title().replace("&", ""): dict(_iter_menu_shortcuts(menu)) for menu in menus
    } | _WIDGET_SHORTCUTS
    rows_html = "".join(
        f"<tr><td colspan=2><br><b>{title}</b></td></tr>"
        + "".join(
            f"<tr><td>{escape(shortcut_text)}&emsp;</td><td>{escape(description)}</td></tr>"
            for shortcut_text, description in shortcuts.items()
        )
        for title, shortcuts in groups.items()
        if shortcuts
    )
    dialog, browser = QDialog(window), QTextBrowser()
    browser.setAccessibleName("Keyboard shortcuts")
    browser.setHtml(f"<table cellspacing=3>{rows_html.replace('<br>', '', 1)}</table>")
    button_box = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
    button_box.rejected.connect(dialog.reject)
    layout, line_height = QVBoxLayout(dialog), window.fontMetrics().height()
    layout.addWidget(browser)
    layout.addWidget(button_box)
    dialog.setWindowTitle("Keyboard shortcuts")
    resize_within_screen(dialog, 28 * line_height, 44 * line_height)
    dialog.exec()
    dialog.deleteLater()


def format_versions() -> str:
    from importlib.metadata import version
    from platform import python_version, system

    library_versions = ", ".join(
        f"{name} {version(name)}" for name in ("PySide6-Essentials", "numpy", "scipy")
    )
    return f"fdgui {version('fdgui')}; Python {python_version()} on {system()}; {library_versions}"


def _show_about_dialog(window: QMainWindow) -> None:
    application_version, _, dependency_versions = format_versions().partition("; ")
    text = (
        f"<h3>{application_version}</h3>"
        "<p>Explore how machines learn from finite data, after Chapter 2 of "
        f"Cherkassky and Mulier's <i>Learning From Data</i>.</p><p>{dependency_versions}.</p>"
        f"<p>Settings, unsaved work and the log are in {escape(str(get_data_directory()))}.</p>"
    )
    message_box = QMessageBox(QMessageBox.Icon.NoIcon, "About fdgui", text, parent=window)
    message_box.setIconPixmap(load_application_icon().pixmap(72))
    message_box.exec()
    message_box.deleteLater()
