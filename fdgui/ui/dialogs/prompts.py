"""Modal file dialogs and message boxes."""

import ntpath
import re
from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from fdgui.ui.app_storage import open_settings


def prompt_save_path(
    parent: QWidget, title: str, default_name: str, *name_filters: str
) -> Path | None:
    """Return the path to save to, or None if cancelled.

    Each of `name_filters` has the form "Table (*.csv)". The first is the default.
    """

    def parse_suffix(name_filter: str) -> str:
        return name_filter.rpartition(".")[2].rstrip(")")

    dialog = QFileDialog(parent, title, str(_read_last_directory() / default_name))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setNameFilters(name_filters)
    # With a default suffix, the dialog's overwrite prompt checks the full file name.
    dialog.setDefaultSuffix(parse_suffix(name_filters[0]))
    dialog.filterSelected.connect(
        lambda name_filter: dialog.setDefaultSuffix(parse_suffix(name_filter))
    )
    path, default_suffix = _run_file_dialog(dialog), dialog.defaultSuffix()
    if not path or path.suffix[1:].lower() in map(parse_suffix, name_filters):
        return path
    # Qt treats ".5" in "Figure 2.5" as a suffix.
    path = path.with_name(f"{path.name}.{default_suffix}")
    if path.exists() and not confirm_action(
        parent, f"“{path.name}” already exists.", "", "Replace"
    ):
        return None
    return path


def resize_within_screen(dialog: QWidget, width: int, height: int) -> None:
    """Resize `dialog`, limited to the available screen size minus space for the title bar."""
    dialog.resize(QSize(width, height).boundedTo(dialog.screen().availableSize() * 0.92))


def to_file_name(title: str) -> str:
    """Convert `title` to a portable file name, with no dot that could be read as a suffix."""
    name = re.sub(r'[\\/:*?"<>|.\s\0-\x1f]+', "-", title).strip("-")[:80] or "Untitled"
    return f"{name}-1" if ntpath.isreserved(name) else name  # a Windows device, such as AUX


def prompt_open_path(parent: QWidget, title: str, name_filter: str) -> Path | None:
    dialog = QFileDialog(
        parent, title, str(_read_last_directory()), f"{name_filter};;All files (*)"
    )
    dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    return _run_file_dialog(dialog)


def prompt_directory(parent: QWidget, title: str) -> Path | None:
    dialog = QFileDialog(parent, title, str(_read_last_directory()))
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    dialog.setOption(QFileDialog.Option.ShowDirsOnly)
    return _run_file_dialog(dialog)


def prompt_choice(
    parent: QWidget,
    text: str,
    detail: str,
    answers: tuple[str, str],
    cancel_label: str = "Cancel",
    expandable_text: str = "",
) -> str:
    """Return the clicked one of `answers`, or "" if cancelled.

    `answers` is (the safe default, the destructive alternative).
    """
    message_box = _create_message_box(parent, QMessageBox.Icon.Question, text, detail)
    message_box.setDetailedText(expandable_text)
    role = QMessageBox.ButtonRole
    default_button = message_box.addButton(answers[0], role.AcceptRole)
    destructive_button = message_box.addButton(answers[1], role.DestructiveRole)
    message_box.setEscapeButton(message_box.addButton(cancel_label, role.RejectRole))
    message_box.setDefaultButton(default_button)
    message_box.exec()
    message_box.deleteLater()
    clicked_button = message_box.clickedButton()
    return (
        answers[0]
        if clicked_button is default_button
        else answers[1]
        if clicked_button is destructive_button
        else ""
    )


def confirm_action(parent: QWidget, text: str, detail: str, confirm_label: str) -> bool:
    """Return whether the user confirms a destructive action by clicking `confirm_label`."""
    message_box = _create_message_box(parent, QMessageBox.Icon.Question, text, detail)
    role = QMessageBox.ButtonRole
    destructive_button = message_box.addButton(confirm_label, role.DestructiveRole)
    message_box.setDefaultButton(message_box.addButton("Cancel", role.RejectRole))
    message_box.exec()
    message_box.deleteLater()
    return message_box.clickedButton() is destructive_button


def show_warning(parent: QWidget | None, text: str, detail: str) -> None:
    message_box = _create_message_box(parent, QMessageBox.Icon.Warning, text, detail)
    message_box.exec()
    message_box.deleteLater()


def _create_message_box(
    parent: QWidget | None, icon: QMessageBox.Icon, text: str, detail: str
) -> QMessageBox:
    message_box = QMessageBox(icon, "fdgui", f"{text}\n\n{detail}".strip(), parent=parent)
    message_box.setTextFormat(Qt.TextFormat.PlainText)  # the text may contain file names
    return message_box


def _read_last_directory() -> Path:
    return Path(str(open_settings().value("folder", "")))


def _run_file_dialog(dialog: QFileDialog) -> Path | None:
    path = Path(dialog.selectedFiles()[0]) if dialog.exec() else None
    dialog.deleteLater()
    if path:
        open_settings().setValue("folder", str(path.parent))
    return path
