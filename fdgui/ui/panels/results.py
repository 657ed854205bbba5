"""The risk table, and the status line with notes and a progress bar."""

import time
from collections.abc import Sequence
from html import escape

from PySide6.QtCore import QSignalBlocker, QSize, Qt, Signal
from PySide6.QtGui import QIcon, QPixmap, QResizeEvent
from PySide6.QtWidgets import (
    QAbstractItemView,
    QFrame,
    QHBoxLayout,
    QHeaderView,
    QProgressBar,
    QPushButton,
    QTableWidget,
    QTableWidgetItem,
    QTextBrowser,
    QWidget,
)

from engine.experiments.experiment import format_learner_letter, format_learner_prefix
from fdgui.figures.inline_tex import mark_tex, to_plain_text
from fdgui.figures.risk_table import ResultColumn, ResultNote, ResultTableData
from fdgui.render.exception_guard import report_exceptions
from fdgui.render.theme import Theme
from fdgui.ui.controls.field_controls import format_tooltip

from .name_delegate import NAME_SEPARATOR, TexItemDelegate

_ALIGN_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_ALIGN_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_COLUMN_HIDE_ORDER = (
    {"range"},
    {"bias", "variance"},
    {"floor", "approximation"},
    {"mean"},
    {"complexity"},
    {"rmse"},
    {"r_squared", "accuracy"},
)
_COMPACT_COLUMN_ORDER = (
    "true", "validated", "test", "median", "empirical", "wins", "squared", "r_squared", "accuracy",
    "complexity", "likelihood",
)  # fmt: skip
_COMPACT_TITLES = {"empirical": "Rₑₘₚ", "validated": "Cross-validated", "wins": "Wins"}
_COMPACT_NAME_FRACTION = 0.52  # of the width, at most


class RiskTableWidget(QTableWidget):
    learner_selected = Signal(int)
    columns_fitted = Signal()

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.table, self._theme = ResultTableData(), theme
        self.is_compact = False  # if True, only the most important columns that fit are shown
        self._reserved_row_count, self._selected_row = 0, 0
        self.setObjectName("table")
        self.setAccessibleName("Risks of each learner")
        self.setItemDelegateForColumn(0, TexItemDelegate(self))
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.verticalHeader().hide()
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setSectionsClickable(False)
        self.itemSelectionChanged.connect(self._on_selection_changed)

    @property
    def _row_height(self) -> int:
        return self.fontMetrics().height() + 8

    def set_theme(self, theme: Theme) -> None:
        table, self.table, self._theme = self.table, ResultTableData(), theme
        self.show_table(table)

    def resize_for_font(self) -> None:
        self.reserve_rows(self._reserved_row_count, self._selected_row)
        self.set_theme(self._theme)

    def format_hidden_cells(self) -> str:
        """Return the selected learner's values in the hidden columns, as one paragraph."""
        rows = self.table.rows
        if self._selected_row >= len(rows):
            return ""
        cells = enumerate(zip(self.table.columns, rows[self._selected_row], strict=True))
        texts = [
            f"{to_plain_text(mark_tex(column.title))}: {text}".replace(" ", "\N{NO-BREAK SPACE}")
            for index, (column, text) in cells
            if text and self.isColumnHidden(index)
        ]
        return format_learner_prefix(self._selected_row, len(rows)) * bool(texts) + ",  ".join(
            texts
        )

    def sizeHint(self) -> QSize:
        return QSize(0, self.maximumHeight() if self.minimumHeight() else 0)

    def reserve_rows(self, row_count: int, selected_row: int) -> None:
        """Reserve the height of `row_count` rows, so that new results do not resize the plots."""
        self.setMaximumHeight((row_count + 1) * self._row_height)
        # The table scrolls on a short screen.
        self.setMinimumHeight((min(row_count, 2) + 1) * self._row_height)
        self._reserved_row_count, self._selected_row = row_count, selected_row
        with QSignalBlocker(self):
            self.selectRow(selected_row)

    def show_table(self, table: ResultTableData) -> None:
        if _get_structure(table) != _get_structure(self.table):
            self._rebuild_items(table)
        self.table = table
        for row, cells in enumerate(table.rows):
            for column, text in enumerate(cells):
                if item := self.item(row, column):
                    item.setText(
                        text if column else format_learner_letter(row) + NAME_SEPARATOR + text
                    )
        for row, reference in enumerate(table.reference_rows, len(table.rows)):
            for column, text in enumerate(reference.cells):
                if item := self.item(row, column):
                    item.setText(text)
        # Columns never shrink, so that they do not shift as the digits change.
        for column, texts in list(enumerate(zip(*table.all_rows, strict=True)))[1:]:
            width = self._measure_column_width(self._get_title(table.columns[column]), *texts)
            self.setColumnWidth(column, max(self.columnWidth(column), width))
        self._hide_overflowing_columns()

    @report_exceptions
    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._hide_overflowing_columns()

    def _hide_overflowing_columns(self) -> None:
        """Hide columns in `_COLUMN_HIDE_ORDER` until the learner names fit."""
        column_keys = [c.key for c in self.table.columns]
        learner_names = [row[0] for row in self.table.rows]
        if not learner_names:
            return
        name_fraction = _COMPACT_NAME_FRACTION if self.is_compact else 0.45
        available_width = self.width() - min(
            self._measure_column_width(*learner_names) + 3 * self._row_height,
            name_fraction * self.width(),
        )
        texts = zip(map(self._get_title, self.table.columns), *self.table.all_rows, strict=True)
        widths = {
            key: self._measure_column_width(*column)
            for key, column in zip(column_keys, texts, strict=True)
        }
        del widths["name"]
        hide_order: Sequence[set[str]] = _COLUMN_HIDE_ORDER
        if self.is_compact:
            ranked_keys = [key for key in _COMPACT_COLUMN_ORDER if key in widths]
            hide_order = [set(widths) - set(ranked_keys), *({key} for key in ranked_keys[:0:-1])]
        for group in hide_order:
            if sum(widths.values()) > available_width:
                widths = {key: width for key, width in widths.items() if key not in group}
        for index, key in list(enumerate(column_keys))[1:]:
            self.setColumnHidden(index, key not in widths)
        self.columns_fitted.emit()

    def _get_title(self, column: ResultColumn) -> str:
        return _COMPACT_TITLES.get(column.key, column.title) if self.is_compact else column.title

    def _measure_column_width(self, *texts: str) -> int:
        metrics = self.fontMetrics()
        return max(map(metrics.horizontalAdvance, texts)) + metrics.height()

    def _rebuild_items(self, table: ResultTableData) -> None:
        with QSignalBlocker(self):
            self.clear()
            self.setIconSize(QSize(self._row_height - 8, self._row_height - 8))
            self.setColumnCount(len(table.columns))
            self.setRowCount(len(table.rows) + len(table.reference_rows))
            for row in range(self.rowCount()):
                self.setRowHeight(row, self._row_height)
            header = self.horizontalHeader()
            header.setFixedHeight(self._row_height)
            for index, column in enumerate(table.columns):
                items = [QTableWidgetItem() for _ in range(self.rowCount() + 1)]
                for item in items:
                    item.setTextAlignment(_ALIGN_RIGHT if index else _ALIGN_LEFT)
                    item.setToolTip(format_tooltip(column.tooltip))
                title = self._get_title(column)
                items[0].setText(to_plain_text(mark_tex(title)))
                self.setHorizontalHeaderItem(index, items[0])
                for row, item in enumerate(items[1:]):
                    self.setItem(row, index, item)
                    colour = f"learner{row}"
                    if row >= len(table.rows):
                        _, colour, tooltip = table.reference_rows[row - len(table.rows)]
                        item.setFlags(Qt.ItemFlag.ItemIsEnabled)
                        item.setToolTip(format_tooltip(tooltip or column.tooltip))
                    if index == 0:
                        item.setIcon(self._create_swatch_icon(colour))
                header.setSectionResizeMode(
                    index, QHeaderView.ResizeMode.Fixed if index else QHeaderView.ResizeMode.Stretch
                )
                header.resizeSection(index, self._measure_column_width(title, "00.000"))
            self.selectRow(self._selected_row)

    def _create_swatch_icon(self, colour: str) -> QIcon:
        pixmap, icon = QPixmap(56, 20), QIcon()
        pixmap.fill(self._theme.get_colour(colour))
        for mode in (QIcon.Mode.Normal, QIcon.Mode.Selected):
            icon.addPixmap(pixmap, mode)
        return icon

    def _on_selection_changed(self) -> None:
        if rows := self.selectionModel().selectedRows():
            self.learner_selected.emit(rows[0].row())
        else:  # a click on a reference row clears the selection
            with QSignalBlocker(self):
                self.selectRow(self._selected_row)


def _get_structure(table: ResultTableData) -> object:
    return table.columns, len(table.rows), [row[1:] for row in table.reference_rows]


class StatusLine(QWidget):
    """Has a fixed height, so that a note appearing during a drag does not resize the plots."""

    content_changed = Signal()

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self._theme = theme
        self._notes: Sequence[ResultNote] = ()
        self.is_compact = False  # if True, it is narrow and has a third line
        # (time, fraction done at that time)
        self._progress_start: tuple[float, float] | None = None
        self.text_browser = QTextBrowser()
        self.text_browser.setObjectName("notes")
        self.text_browser.setAccessibleName("Notes and errors")
        self.text_browser.setFrameShape(QFrame.Shape.NoFrame)
        self.text_browser.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.text_browser.document().setDocumentMargin(3)
        self.progress_bar = QProgressBar()
        self.progress_bar.setObjectName("progress")
        self.progress_bar.setAccessibleName("Progress")
        self.stop_button = QPushButton()
        self.stop_button.setObjectName("stop")
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for widget in (self.text_browser, self.progress_bar, self.stop_button):
            layout.addWidget(widget)
        self.resize_for_font()
        self.show_progress(None)

    def resize_for_font(self) -> None:
        self.progress_bar.setFixedWidth(
            (5 if self.is_compact else 10) * self.fontMetrics().height()
        )
        self.setFixedHeight((2 + self.is_compact) * self.fontMetrics().lineSpacing() + 10)

    def set_theme(self, theme: Theme) -> None:
        notes, self._notes, self._theme = self._notes, (), theme
        self.show_notes(notes)

    def show_notes(self, notes: Sequence[ResultNote]) -> None:
        if notes == self._notes:
            return
        self._notes = notes
        lines = []
        for note in sorted(notes, key=lambda note: not note.is_refusal):
            colour = self._theme.get_colour("warning" if note.is_refusal else "foreground").name()
            weight = "bold" if note.is_refusal else "normal"
            lines.append(
                f'<span style="color:{colour}; font-weight:{weight}">{escape(note.text)}</span>'
            )
        self.text_browser.setHtml("<br>".join(lines))
        self.content_changed.emit()

    @property
    def is_empty(self) -> bool:
        return not self._notes and self.stop_button.isHidden()

    def _format_remaining_time(self, fraction_done: float | None) -> str:
        """Return the remaining time as text, or "" in the first 3 s or if under 10 s remain."""
        now = time.monotonic()
        if (
            fraction_done is None
            or not self._progress_start
            or fraction_done < self._progress_start[1]
        ):
            self._progress_start = None if fraction_done is None else (now, fraction_done)
            return ""
        elapsed_seconds = now - self._progress_start[0]
        fraction_gained = fraction_done - self._progress_start[1]
        if elapsed_seconds <= 3 or not fraction_gained:
            return ""
        remaining_seconds = elapsed_seconds * (1 - fraction_done) / fraction_gained
        if remaining_seconds < 10:
            return ""
        if remaining_seconds < 95:
            return f"{round(remaining_seconds, -1):.0f} s left"
        return f"{remaining_seconds / 60:.0f} min left"

    def show_progress(self, fraction_done: float | None, is_stopped: bool = False) -> None:
        """Show `fraction_done` in the progress bar, or hide the bar if it is None."""
        self.progress_bar.setVisible(fraction_done is not None)
        # A compact line has no width for the notes beside the progress bar.
        self.text_browser.setVisible(fraction_done is None or not self.is_compact)
        self.progress_bar.setValue(round(100 * (fraction_done or 0)))
        self.progress_bar.setFormat(self._format_remaining_time(fraction_done) or "%p%")
        self.stop_button.setVisible(fraction_done is not None or is_stopped)
        self.stop_button.setText("Resume" if is_stopped else "Stop")
        self.stop_button.setToolTip(
            "Compute the current settings." if is_stopped else "Stop computing (Esc)."
        )
        self.content_changed.emit()
