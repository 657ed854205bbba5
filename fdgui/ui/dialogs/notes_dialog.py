"""The dialog for editing a scene's notes. The main window previews them during typing."""

from copy import replace

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QLabel,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QPlainTextEdit,
    QWidget,
)

from fdgui.document.schema import MAX_NOTES_LENGTH, MAX_TITLE_LENGTH
from fdgui.ui.controls.scene_rows import iter_scene_rows, list_featured_rows
from fdgui.ui.editor import DocumentEditor

from .prompts import resize_within_screen

_PATH_ROLE = Qt.ItemDataRole.UserRole
_SYNTAX_HINT = (
    r"TeX goes between dollars, as in $\lambda$. Write **bold**, *italics*, and “- ” or “1. ” for "
    "a list item. A blank line ends a paragraph."
)


class NotesDialog(QDialog):
    def __init__(self, editor: DocumentEditor, parent: QWidget) -> None:
        super().__init__(parent)
        self._editor, scene = editor, editor.scene
        self._original_scene = scene
        self.setWindowTitle("Scene notes")
        self._title_edit = QLineEdit(scene.title, maxLength=MAX_TITLE_LENGTH)
        self._notes_edit = QPlainTextEdit(scene.notes)
        self._exercise_edit = QPlainTextEdit(scene.try_this)
        self._exercise_edit.setMaximumHeight(4 * self.fontMetrics().lineSpacing())
        self._control_list, self._hint_label = QListWidget(), QLabel(_SYNTAX_HINT, wordWrap=True)
        featured_paths = {row.path for row in list_featured_rows(scene, 1)}
        for row in iter_scene_rows(scene):
            item = QListWidgetItem(row.label, self._control_list)
            item.setData(_PATH_ROLE, row.path)
            item.setCheckState(
                Qt.CheckState.Checked if row.path in featured_paths else Qt.CheckState.Unchecked
            )
        self._button_box = QDialogButtonBox(
            QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel
        )
        self._button_box.accepted.connect(self.accept)
        self._button_box.rejected.connect(self.reject)
        form_layout = QFormLayout(self)
        for label, name, widget in (
            ("&Title", "title", self._title_edit),
            ("&Notes", "notes", self._notes_edit),
            ("Tr&y this", "try_this", self._exercise_edit),
            ("&Controls to show\n(none: all of them)", "controls", self._control_list),
        ):
            widget.setObjectName(f"scene.{name}")
            widget.setAccessibleName(label.replace("&", ""))
            form_layout.addRow(label, widget)
        form_layout.insertRow(3, "", self._hint_label)
        form_layout.addRow(self._button_box)
        for text_edit in (self._notes_edit, self._exercise_edit):
            text_edit.setTabChangesFocus(True)
            text_edit.textChanged.connect(self._apply_texts)
        self._title_edit.textChanged.connect(self._apply_texts)
        self._control_list.itemChanged.connect(self._apply_featured_controls)
        metrics = self.fontMetrics()
        resize_within_screen(self, metrics.horizontalAdvance("0" * 80), 38 * metrics.height())
        editor.history.set_grouping(True)

    def _apply_texts(self) -> None:
        notes, exercise = self._notes_edit.toPlainText(), self._exercise_edit.toPlainText()
        is_within_limit = max(len(notes), len(exercise)) <= MAX_NOTES_LENGTH
        self._button_box.button(QDialogButtonBox.StandardButton.Ok).setEnabled(is_within_limit)
        self._hint_label.setText(
            _SYNTAX_HINT
            if is_within_limit
            else f"A text may have up to {MAX_NOTES_LENGTH:,} characters."
        )
        if is_within_limit:
            self._editor.apply_edits(
                {"title": self._title_edit.text(), "notes": notes, "try_this": exercise}
            )

    def _apply_featured_controls(self) -> None:
        items = map(self._control_list.item, range(self._control_list.count()))
        checked_paths = (
            item.data(_PATH_ROLE) for item in items if item.checkState() == Qt.CheckState.Checked
        )
        self._editor.replace_scene(replace(self._editor.scene, controls=tuple(checked_paths)))

    def done(self, result: int) -> None:
        if not result:
            self._editor.replace_scene(self._original_scene)
        self._editor.history.set_grouping(False)
        super().done(result)
