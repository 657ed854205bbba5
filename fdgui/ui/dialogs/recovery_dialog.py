"""The dialog for recovering or discarding orphaned autosaves."""

from collections.abc import Sequence
from datetime import datetime

from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QLabel,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from fdgui.ui.controls.field_controls import format_tooltip
from fdgui.ui.jobs.autosave import AutosaveFile

from . import prompts

_COLUMN_TITLES = ("Document", "Task", "Source", "n", "Scenes", "Last changed")


class RecoveryDialog(QDialog):
    def __init__(self, autosaves: Sequence[AutosaveFile], parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Recover unsaved work")
        self.autosaves = list(autosaves)
        self.autosave_list = QTreeWidget()
        self.autosave_list.setRootIsDecorated(False)
        self.autosave_list.setAccessibleName("Unsaved work")
        self.autosave_list.setHeaderLabels(_COLUMN_TITLES)
        self.autosave_list.addTopLevelItems([_create_item(autosave) for autosave in autosaves])
        self.autosave_list.setCurrentIndex(self.autosave_list.model().index(0, 0))
        self.autosave_list.itemDoubleClicked.connect(self.accept)
        header = self.autosave_list.header()
        for column in range(len(_COLUMN_TITLES)):
            self.autosave_list.resizeColumnToContents(column)
            header.resizeSection(column, min(header.sectionSize(column) + 16, 260))

        button_box, role = QDialogButtonBox(), QDialogButtonBox.ButtonRole
        button_box.addButton("Recover", role.AcceptRole).setDefault(True)
        button_box.addButton("Discard…", role.DestructiveRole).clicked.connect(
            self._discard_selected
        )
        button_box.addButton("Later", role.RejectRole)
        button_box.accepted.connect(self.accept)
        button_box.rejected.connect(self.reject)
        layout = QVBoxLayout(self)
        text = "This work was never saved. What you leave here stays under File > Recover."
        for widget in (QLabel(text), self.autosave_list, button_box):
            layout.addWidget(widget)
        self.resize(header.length() + 48, 280)

    @property
    def selected_autosave(self) -> AutosaveFile:
        return self.autosaves[self.autosave_list.currentIndex().row()]

    def _discard_selected(self) -> None:
        autosave = self.selected_autosave
        modification_time = _format_modification_time(autosave)
        question = f"Discard the work on “{autosave.metadata.name}” of {modification_time}?"
        answer = prompts.prompt_choice(
            self, question, "This cannot be undone.", ("Keep", "Discard")
        )
        if answer == "Discard":
            autosave.delete_files()
            self.autosave_list.takeTopLevelItem(self.autosaves.index(autosave))
            self.autosaves.remove(autosave)
            if not self.autosaves:
                self.reject()


def _create_item(autosave: AutosaveFile) -> QTreeWidgetItem:
    metadata = autosave.metadata
    counts = ("" if count is None else f"{count:,}" for count in (metadata.n, metadata.scenes))
    item = QTreeWidgetItem(
        [
            metadata.name,
            metadata.task.capitalize(),
            metadata.source,
            *counts,
            _format_modification_time(autosave),
        ]
    )
    item.setToolTip(0, format_tooltip(metadata.origin))
    item.setToolTip(2, format_tooltip(metadata.source))
    return item


def _format_modification_time(autosave: AutosaveFile) -> str:
    timestamp = datetime.fromtimestamp(autosave.modification_time)
    return f"{timestamp.day} {timestamp:%B %Y, %H:%M:%S}"
