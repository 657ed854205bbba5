"""The Import dialog's controls for `ReadOptions`."""

from collections.abc import Mapping
from typing import Any

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import (
    QComboBox,
    QFormLayout,
    QGroupBox,
    QLabel,
    QLineEdit,
    QWidget,
)

from fdgui.tables import ReadOptions
from fdgui.tables.conversion import LOCALE_OPTIONS
from fdgui.tables.decoding import ENCODINGS
from fdgui.tables.grid import MULTISPACE_SEPARATOR, SEPARATORS
from fdgui.ui.jobs.table_importer import ImportResult

_SEPARATOR_LABELS = {
    **{mark: name.capitalize() for mark, name in SEPARATORS.items()},
    MULTISPACE_SEPARATOR: "Wide gaps",
    "": "None",
}
_DECIMAL_LABELS = {".": "Point: 1,234.5", ",": "Comma: 1.234,5"}
_DATE_ORDER_LABELS = {True: "Day first: 31/01", False: "Month first: 01/31"}
_ROW_NAME_LABELS = {True: "On: the first column", False: "Off"}
_TOTALS_LABELS = {True: "Skip", False: "Keep as data"}
# The field, label, tooltip and choices of each combo box.
_COMBO_BOXES: list[tuple[str, str, str, Mapping[Any, str]]] = [
    ("sheet", "&Sheet", "The sheet that holds the table.", {}),
    ("header", "&Header row", "The row that names the columns.", {}),
    ("separator", "Se&parator", "What stands between the columns.", _SEPARATOR_LABELS),
    ("decimal", "&Decimal mark", "What stands before a number's fraction.", _DECIMAL_LABELS),
    ("day_first", "D&ates", "Whether 01/02 is in February or in January.", _DATE_ORDER_LABELS),
    ("encoding", "&Encoding", "Change this if names look garbled.", ENCODINGS),
    ("row_names", "&Row names", "Whether the first column names the rows.", _ROW_NAME_LABELS),
    ("skip_totals", "Tota&ls", "For rows that could be totals or data.", _TOTALS_LABELS),
]
_MISSING_TOOLTIP = (
    "More codes for a missing value, separated by spaces or semicolons, such as -99.99. "
    "“none” keeps every cell but an empty one."
)


class ReadOptionsGroup(QGroupBox):
    changed = Signal()

    def __init__(self, has_encoding: bool) -> None:
        super().__init__("Read as")
        self._form = QFormLayout(self)
        self._combos: dict[str, QComboBox] = {}
        for name, label, tooltip, choices in _COMBO_BOXES:
            combo_box = self._combos[name] = add_combo_box(self._form, name, label, tooltip)
            populate_combo_box(combo_box, {None: "Automatic", **choices}, None)
            combo_box.currentIndexChanged.connect(
                self._on_sheet_changed if name == "sheet" else self.changed
            )
        self._missing_edit = QLineEdit(placeholderText="NA, NaN, ? and the like")
        add_form_row(self._form, self._missing_edit, "missing", "&Missing codes", _MISSING_TOOLTIP)
        self._missing_edit.textChanged.connect(self.changed)
        self._form.setRowVisible(self._combos["sheet"], False)
        self._form.setRowVisible(self._combos["encoding"], has_encoding)

    def get_options(self) -> ReadOptions:
        codes_text = self._missing_edit.text()
        codes = codes_text.split(";" if ";" in codes_text else None)
        return ReadOptions(
            missing=tuple(code.strip().removesuffix(",") for code in codes) or None,
            **{name: combo_box.currentData() for name, combo_box in self._combos.items()},
        )

    def inherit_options(self, options: ReadOptions) -> None:
        """Set the `LOCALE_OPTIONS` to those in `options`, without emitting `changed`."""
        with QSignalBlocker(self):
            self._missing_edit.setText("; ".join(options.missing or ()))
            for name in self._combos.keys() & LOCALE_OPTIONS:
                combo_box = self._combos[name]
                combo_box.setCurrentIndex(max(combo_box.findData(getattr(options, name)), 0))

    def _on_sheet_changed(self) -> None:
        with QSignalBlocker(self._combos["header"]):
            self._combos["header"].setCurrentIndex(0)
        self.changed.emit()

    def _show_encoding_previews(self, previews: Mapping[str, str]) -> None:
        """Append to each encoding's title the file's first names, as that encoding reads them."""
        combo_box = self._combos["encoding"]
        for encoding, preview in previews.items():
            if not encoding.startswith("utf"):
                title = f"{ENCODINGS[encoding]}: {preview}"
                combo_box.setItemText(combo_box.findData(encoding), title)
        if previews:
            combo_box.view().setMinimumWidth(combo_box.view().sizeHintForColumn(0) + 30)

    def show_result(self, result: ImportResult) -> None:
        """List the file's sheets and header rows, and show what each "Automatic" detected."""
        self._show_encoding_previews(result.encoding_previews)
        grid, table, options = result.grid, result.table, result.request.options
        if not grid:
            return
        sheet_combo, header_combo, separator_combo = map(
            self._combos.__getitem__, ("sheet", "header", "separator")
        )
        row_labels = {0: "None"} | {row.number: f"Row {row.number}" for row in grid.head}
        detected_label = (
            row_labels.get(table.header_row_number)
            if table is not None and options.header is None
            else None
        )
        if options.header:
            row_labels.setdefault(options.header, f"Row {options.header}")
        populate_combo_box(
            header_combo,
            {None: format_automatic_label(detected_label), **row_labels},
            options.header,
        )
        detected_label = (
            _SEPARATOR_LABELS.get(grid.separator or "") if options.separator is None else None
        )
        separator_combo.setItemText(0, format_automatic_label(detected_label))
        decimal_labels = " and ".join(
            _DECIMAL_LABELS[decimal_mark].partition(":")[0]
            for decimal_mark in sorted(result.decimal_marks)
        )
        fallback_label = "none needed" if result.points and not grid.sheets else None
        detected_label = None if options.decimal else decimal_labels or fallback_label
        self._combos["decimal"].setItemText(0, format_automatic_label(detected_label))
        detected_label = None if options.encoding else grid.encoding
        name = detected_label and detected_label.upper().replace("CP", "Windows-")
        self._combos["encoding"].setItemText(0, f"Automatic: {name}" if name else "Automatic")
        has_row_names = table is not None and any(column.is_row_names for column in table.columns)
        detected_label = (
            ("on" if has_row_names else "off") if table and options.row_names is None else None
        )
        self._combos["row_names"].setItemText(0, format_automatic_label(detected_label))
        if grid.sheets:
            populate_combo_box(sheet_combo, {name: name for name in grid.sheets}, grid.sheet)
            self._form.setRowVisible(sheet_combo, True)
            for text_file_combo in (separator_combo, self._combos["encoding"]):
                self._form.setRowVisible(text_file_combo, False)


def add_form_row(
    form_layout: QFormLayout, control: QWidget, name: str, label: str, tooltip: str
) -> None:
    control.setObjectName(name)
    control.setAccessibleName(label.replace("&", ""))
    control.setToolTip(tooltip)
    label_widget = QLabel(label)
    label_widget.setBuddy(control)
    label_widget.setMinimumWidth(label_widget.fontMetrics().horizontalAdvance("Missing inputs "))
    form_layout.addRow(label_widget, control)


def add_combo_box(form_layout: QFormLayout, name: str, label: str, tooltip: str) -> QComboBox:
    combo_box = QComboBox()
    combo_box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    combo_box.setMinimumContentsLength(19)
    add_form_row(form_layout, combo_box, name, label, tooltip)
    return combo_box


def populate_combo_box(
    combo_box: QComboBox, choices: Mapping[Any, str], selected_value: object
) -> None:
    with QSignalBlocker(combo_box):
        combo_box.clear()
        for value, title in choices.items():
            combo_box.addItem(title, value)
        combo_box.setCurrentIndex(
            list(choices).index(selected_value) if selected_value in choices else -1
        )


def format_automatic_label(detected_label: str | None) -> str:
    return f"Automatic: {detected_label.lower()}" if detected_label else "Automatic"
