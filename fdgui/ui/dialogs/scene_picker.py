"""The dialog for choosing which scenes of another document to insert."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QListWidget,
    QListWidgetItem,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from .prompts import resize_within_screen


class ScenePickerDialog(QDialog):
    """A check box for each of `titles`. All start checked."""

    def __init__(self, titles: Sequence[str], parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Insert scenes")
        self._scene_list = QListWidget()
        self._scene_list.setObjectName("insert.scenes")
        self._scene_list.setAccessibleName("Scenes to insert")
        self._items = [
            QListWidgetItem(f"{number}  {title}", self._scene_list)
            for number, title in enumerate(titles, 1)
        ]
        button_box = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        roles = QDialogButtonBox.ButtonRole
        self._insert_button = button_box.addButton("Insert", roles.AcceptRole)
        self._toggle_button = QPushButton(autoDefault=False)
        self._toggle_button.setObjectName("insert.toggle")
        button_box.addButton(self._toggle_button, roles.ResetRole)
        button_box.accepted.connect(self.accept)
        button_box.rejected.connect(self.reject)
        self._toggle_button.clicked.connect(self._toggle_all)
        self._scene_list.itemChanged.connect(self._refresh_buttons)
        layout = QVBoxLayout(self)
        layout.addWidget(self._scene_list)
        layout.addWidget(button_box)
        self._toggle_all()
        line_height = self.fontMetrics().height()
        resize_within_screen(self, 30 * line_height, 20 * line_height)

    @property
    def selected_indices(self) -> list[int]:
        checked = Qt.CheckState.Checked
        return [index for index, item in enumerate(self._items) if item.checkState() == checked]

    def _toggle_all(self) -> None:
        state = Qt.CheckState.Unchecked if self.selected_indices else Qt.CheckState.Checked
        for item in self._items:
            item.setCheckState(state)

    def _refresh_buttons(self) -> None:
        has_selection = bool(self.selected_indices)
        self._insert_button.setEnabled(has_selection)
        self._toggle_button.setText("Select None" if has_selection else "Select All")
