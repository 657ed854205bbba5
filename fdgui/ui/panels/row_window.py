"""A small non-modal window with the rows behind a clicked point or cell."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QCursor, QKeySequence, QShortcut
from PySide6.QtWidgets import QTableWidget, QTableWidgetItem, QWidget

from fdgui.figures.interaction import RowTable

_MAX_WIDTH, _MAX_VISIBLE_ROWS, _CURSOR_OFFSET = 760, 8, 40


class RowWindow(QTableWidget):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowFlags(Qt.WindowType.Tool)
        self.setAttribute(Qt.WidgetAttribute.WA_ShowWithoutActivating)
        self.setAccessibleName("The clicked rows")
        self.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.setSelectionBehavior(QTableWidget.SelectionBehavior.SelectRows)
        self.verticalHeader().hide()
        QShortcut(QKeySequence.StandardKey.Cancel, self, self.hide).setContext(
            Qt.ShortcutContext.WidgetShortcut
        )

    def show_rows(self, table: RowTable | None) -> None:
        """Show `table`, or hide the window for None."""
        if not table:
            self.hide()
            return
        self.setWindowTitle(table.title)
        self.setColumnCount(len(table.headers))
        self.setRowCount(len(table.rows))
        self.setHorizontalHeaderLabels(table.headers)
        for row_index, row in enumerate(table.rows):
            for column_index, text in enumerate(row):
                self.setItem(row_index, column_index, QTableWidgetItem(text))
        self.resizeColumnsToContents()
        header, margin = self.horizontalHeader(), self.verticalScrollBar().sizeHint().width() + 6
        height = min(len(table.rows), _MAX_VISIBLE_ROWS) * self.rowHeight(0)
        self.resize(
            min(header.length() + margin, _MAX_WIDTH), header.sizeHint().height() + height + margin
        )
        if not self.isVisible():
            cursor, screen = QCursor.pos(), self.screen().availableGeometry()
            self.move(
                max(min(cursor.x(), screen.right() - self.width()), screen.left()),
                min(cursor.y() + _CURSOR_OFFSET, screen.bottom() - self.height()),
            )
            self.show()
