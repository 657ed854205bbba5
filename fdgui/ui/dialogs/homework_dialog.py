"""The dialog that confirms a roster's column of IDs, and takes the task sheet's title."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QLabel,
    QLineEdit,
    QWidget,
)

from engine.core.errors import Refusal
from fdgui.homework.assignment import DEFAULT_TITLE
from fdgui.homework.roster import Roster
from fdgui.tables.messages import format_count

_PREVIEW_ID_COUNT = 5
_DIALOG_WIDTH = 460


class HomeworkDialog(QDialog):
    def __init__(self, roster: Roster, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Create homework")
        self.setMinimumWidth(_DIALOG_WIDTH)
        self._roster = roster
        self.student_ids: list[str] = []
        self._title_edit = QLineEdit(DEFAULT_TITLE)
        self._title_edit.setToolTip("The heading of each task sheet.")
        self._title_edit.setObjectName("homework.title")
        column_combo = QComboBox()
        column_combo.setToolTip("Students name their submissions with this ID.")
        column_combo.setObjectName("homework.id_column")
        column_combo.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        column_combo.addItems(roster.column_names)
        column_combo.setCurrentIndex(roster.detect_id_column_index())
        column_combo.currentIndexChanged.connect(self._select_column)
        self._preview_label = QLabel(textFormat=Qt.TextFormat.PlainText, wordWrap=True)
        self._preview_label.setObjectName("homework.preview")
        self._preview_label.setAlignment(Qt.AlignmentFlag.AlignTop)
        self._preview_label.setMinimumHeight(3 * self.fontMetrics().lineSpacing())
        button_box = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self._accept_button = button_box.addButton(
            "Choose &Folder…", QDialogButtonBox.ButtonRole.AcceptRole
        )
        self._accept_button.setDefault(True)
        button_box.accepted.connect(self.accept)
        button_box.rejected.connect(self.reject)
        layout = QFormLayout(self)
        layout.addRow("&Title", self._title_edit)
        layout.addRow("&ID column", column_combo)
        layout.addRow(self._preview_label)
        layout.addRow(button_box)
        self._select_column(column_combo.currentIndex())

    @property
    def title(self) -> str:
        return self._title_edit.text().strip() or DEFAULT_TITLE

    def _select_column(self, column_index: int) -> None:
        try:
            self.student_ids = student_ids = self._roster.list_student_ids(column_index)
        except Refusal as refusal:
            self.student_ids, text = [], str(refusal)
        else:
            text = f"{format_count(len(student_ids), 'student')}: "
            text += ", ".join(student_ids[:_PREVIEW_ID_COUNT])
            text += ", …" * (len(student_ids) > _PREVIEW_ID_COUNT)
        self._preview_label.setText(text)
        self._accept_button.setEnabled(bool(self.student_ids))
