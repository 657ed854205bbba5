"""The Import dialog's preview of the parsed table."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QTableWidget, QTableWidgetItem

from fdgui.ui.jobs.table_importer import ImportResult


class ImportPreviewTable(QTableWidget):
    """Holds a copy of the previewed rows, so that painting never waits for the import thread."""

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("preview")
        self.setAccessibleName("Preview of the table")
        self.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.setSelectionBehavior(QTableWidget.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableWidget.SelectionMode.SingleSelection)
        self.setTabKeyNavigation(False)
        self.setWordWrap(False)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setMinimumSectionSize(90)
        self.horizontalHeader().setMaximumSectionSize(400)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        self.verticalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignCenter)

    def show_result(self, result: ImportResult) -> None:
        self.clear()
        self.setRowCount(len(result.row_numbers))
        self.setColumnCount(len(result.preview_columns))
        self.setVerticalHeaderLabels(list(map(str, result.row_numbers)))
        highlight_colour = self.palette().highlight().color()
        bold_font, strikeout_font = self.font(), self.font()
        highlight_colour.setAlpha(30)
        bold_font.setBold(True)
        strikeout_font.setStrikeOut(True)
        for column_index, column in enumerate(result.preview_columns):
            header_item = QTableWidgetItem(f" {column.name} \n {column.role} ")
            header_item.setFont(bold_font if column.is_selected else self.font())
            self.setHorizontalHeaderItem(column_index, header_item)
            alignment = (
                Qt.AlignmentFlag.AlignRight if column.is_numeric else Qt.AlignmentFlag.AlignLeft
            )
            for row_index, (row_number, cell) in enumerate(
                zip(result.row_numbers, column.cells, strict=True)
            ):
                item = QTableWidgetItem(cell)
                item.setTextAlignment(alignment | Qt.AlignmentFlag.AlignVCenter)
                if row_number in result.skipped_row_numbers:
                    item.setFont(strikeout_font)
                    item.setForeground(self.palette().placeholderText())
                elif column.is_selected:
                    item.setBackground(highlight_colour)
                self.setItem(row_index, column_index, item)
        self.resizeColumnsToContents()
        if result.error_row_number is not None and result.error_row_number in result.row_numbers:
            self.selectRow(result.row_numbers.index(result.error_row_number))
            self.scrollTo(self.currentIndex(), QTableWidget.ScrollHint.PositionAtCenter)
