"""A form that builds its controls from a list of `FormRow`, reusing widgets between updates."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtWidgets import QGridLayout, QLabel, QToolButton, QWidget

from engine.core.lazy_dataclass import dataclass
from fdgui.render.drag_guard import interrupt_drags
from fdgui.ui.editor import DocumentEditor

from .field_controls import (
    CheckBoxControl,
    ChoiceControl,
    FieldControl,
    ListItemSelector,
    TextControl,
    format_tooltip,
)
from .form_rows import FormRow
from .formula_validation import TextDiagnostic, diagnose_formula
from .number_control import NumberControl

# The label column reserves their width, so that a change of family moves no control sideways.
_WIDEST_FAMILY_LABELS = "Components", "Weight decay", "Learning rate", "Variance floor"


@dataclass
class _FormEntry:
    row: FormRow
    control: FieldControl
    label: QLabel | None
    error_label: QLabel | None  # shows a text control's validation error


class ConfigForm(QWidget):
    dragging_changed = Signal(bool)
    refresh_requested = Signal()  # the rows must be rebuilt although the scene is unchanged

    def __init__(self, editor: DocumentEditor, name: str, is_horizontal: bool = False) -> None:
        """Lay the controls out in a column, or in one row if `is_horizontal`."""
        super().__init__()
        self.selected_indices: dict[str, int] = {}
        self._editor, self._is_horizontal = editor, is_horizontal
        self._entries: list[_FormEntry] = []
        self._grid_layout = QGridLayout(self)
        self._grid_layout.setContentsMargins(0, 0, 0, 0)
        self._grid_layout.setHorizontalSpacing(10 if is_horizontal else 6)
        self._grid_layout.setVerticalSpacing(4)
        self._more_button = QToolButton(self)
        self._more_button.setObjectName(f"{name}:more")
        self._more_button.setProperty("quiet", True)
        self._more_button.setCheckable(True)
        self._more_button.setToolTip("Show or fold away the settings that are seldom needed.")
        self._more_button.toggled.connect(self.refresh_requested)
        if not is_horizontal:
            self._grid_layout.setColumnStretch(1, 1)
        self.clear_controls()

    def clear_controls(self) -> None:
        """Remove all controls, so that new ones are sized for the current font."""
        self._rebuild_layout([])
        if not self._is_horizontal:
            label_widths = map(self.fontMetrics().horizontalAdvance, _WIDEST_FAMILY_LABELS)
            self._grid_layout.setColumnMinimumWidth(0, max(label_widths) + 1)  # QLabel rounds up

    def show_rows(self, rows: Sequence[FormRow]) -> None:
        is_expanded = self._more_button.isChecked()
        self._more_button.setVisible(any(row.hints.is_advanced for row in rows))
        self._more_button.setText("▾ Fewer settings" if is_expanded else "▸ More settings")
        rows = sorted(
            (r for r in rows if is_expanded or not r.hints.is_advanced),
            key=lambda r: r.hints.is_advanced,
        )
        if [_build_reuse_key(row) for row in rows] != [
            _build_reuse_key(entry.row) for entry in self._entries
        ]:
            self._rebuild_layout(rows)
        for entry, row in zip(self._entries, rows, strict=True):
            entry.row = row
            _show_row_value(entry.control, row)

    def show_resolved_values(self, spread: float, resolved_values: dict[str, Any]) -> None:
        """Scale length sliders by `spread`, and show `resolved_values` in fields set to "auto"."""
        for entry in self._entries:
            if isinstance(entry.control, NumberControl) and (
                entry.row.hints.is_length or entry.row.is_optional
            ):
                entry.control.set_length_scale(
                    self._editor.scene.sample_config.get_length_unit(entry.row.hints, spread)
                )
                entry.control.show_value(entry.row.value, resolved_values.get(entry.row.path))

    def _rebuild_layout(self, rows: Sequence[FormRow]) -> None:
        old_entries = {entry.row.path: entry for entry in self._entries}
        entries = []
        for row in rows:
            old_entry = old_entries.get(row.path)
            is_reusable = old_entry and _build_reuse_key(old_entry.row) == _build_reuse_key(row)
            entries.append(old_entries.pop(row.path) if is_reusable else self._create_entry(row))
        self._entries = entries
        while self._grid_layout.takeAt(0):
            pass
        for entry in old_entries.values():
            interrupt_drags(entry.control)  # while it can still report the end of its drag
            entry.control.blockSignals(True)  # losing the focus would commit its text
            for input_widget in entry.control.input_widgets:
                input_widget.setObjectName("")
            for widget in filter(None, (entry.label, entry.control, entry.error_label)):
                widget.hide()
                widget.deleteLater()
        for index, entry in enumerate(entries):
            grid_row, grid_column = (0, 2 * index) if self._is_horizontal else (2 * index, 0)
            if entry.label:
                self._grid_layout.addWidget(entry.label, grid_row, grid_column)
                self._grid_layout.addWidget(entry.control, grid_row, grid_column + 1)
            else:
                self._grid_layout.addWidget(entry.control, grid_row, grid_column, 1, 2)
            if entry.error_label:
                self._grid_layout.addWidget(entry.error_label, grid_row + 1, grid_column, 1, 2)
        if not self._is_horizontal:
            self._grid_layout.addWidget(
                self._more_button, 2 * len(entries), 0, 1, 2, Qt.AlignmentFlag.AlignLeft
            )

    def _create_entry(self, row: FormRow) -> _FormEntry:
        control: FieldControl
        accessible_name = row.label or row.hints.help
        if row.control_type == "switch":
            control = CheckBoxControl(row.path, accessible_name)
        elif row.control_type == "choice":
            control = ChoiceControl(row.path, accessible_name, "Choose…")
        elif row.control_type == "text":
            control = TextControl(
                row.path,
                accessible_name,
                row.hints.options,
                partial(self._validate_formula, row.path),
            )
            control.editing_finished.connect(self._editor.end_typing)
        elif row.control_type == "items":
            control = ListItemSelector(
                row.path, accessible_name, list(map(str, range(row.item_count_limits[1]))), "one"
            )
            control.add_requested.connect(partial(self._add_or_remove_item, row.path, True))
            control.remove_requested.connect(partial(self._add_or_remove_item, row.path, False))
        else:
            control = NumberControl(
                row.path, accessible_name, row.hints, row.control_type == "whole", row.is_optional
            )
        if not isinstance(control, TextControl):  # the sidebar has a context menu for the row
            for input_widget in control.input_widgets:
                input_widget.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        control.setToolTip(format_tooltip(row.hints.help))
        if row.path.startswith("learners."):
            control.setProperty("learner", int(row.path.split(".")[1]))
        control.edited.connect(partial(self._on_control_edited, row.path))
        control.dragging_changed.connect(self.dragging_changed)
        label = None
        if row.label and row.control_type != "switch":
            label = QLabel(row.label)
            label.setWordWrap(not self._is_horizontal)
            label.setToolTip(control.toolTip())
        error_label = control.underline.message_label if isinstance(control, TextControl) else None
        return _FormEntry(row, control, label, error_label)

    def find_row_at(self, position: QPoint) -> FormRow | None:
        """Return the row at the height of `position`, which may be on its label or its control."""
        rows = (
            e.row
            for e in self._entries
            if e.control.y() <= position.y() <= e.control.geometry().bottom()
        )
        return next(rows, None)

    def _find_row(self, path: str) -> FormRow:
        return next(entry.row for entry in self._entries if entry.row.path == path)

    def _on_control_edited(self, path: str, value: Any) -> None:
        row = self._find_row(path)
        if row.control_type == "items":
            self.selected_indices[path] = value
            self.refresh_requested.emit()
        elif row.control_type == "text":
            self._editor.apply_typed_text(path, value)
        else:
            self._editor.set_field(*(row.build_edit(value) if row.build_edit else (path, value)))

    def _add_or_remove_item(self, path: str, is_adding: bool) -> None:
        """Append a copy of the selected item if `is_adding`, else remove the selected item."""
        index, items = self._find_row(path).value
        self.selected_indices[path] = len(items) if is_adding else max(index - 1, 0)
        self._editor.set_field(
            path, (*items, items[index]) if is_adding else items[:index] + items[index + 1 :]
        )

    def _validate_formula(self, path: str, text: str) -> TextDiagnostic | None:
        return diagnose_formula(self._editor.scene, path, text)


def _build_reuse_key(row: FormRow) -> tuple[object, ...]:
    """Return the attributes of `row` that must be unchanged for its control to be reused."""
    return row.path, row.control_type, row.label, row.hints, row.is_optional


def _show_row_value(control: FieldControl, row: FormRow) -> None:
    if isinstance(control, ChoiceControl):
        control.show_value(row.value, row.options)
    elif isinstance(control, TextControl):
        control.line_edit.setPlaceholderText(row.placeholder)
        control.show_value(row.value)
    elif isinstance(control, ListItemSelector):
        control.show_value(row.value[0], len(row.value[1]), row.item_count_limits[0])
    elif isinstance(control, NumberControl | CheckBoxControl):
        control.show_value(row.value)
