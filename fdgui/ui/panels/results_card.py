"""The card below the sidebar that holds the table and the status line during a presentation."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QBoxLayout, QFrame, QLabel, QSizePolicy, QVBoxLayout, QWidget

from fdgui.ui.controls.field_controls import format_tooltip
from fdgui.ui.style import set_relative_font_size

from .layout_moves import move_widget
from .results import RiskTableWidget, StatusLine

_FONT_SCALE = 0.88
_DETAIL_LINE_COUNT = 4
_MAX_ROWS_WITH_DETAILS = 3  # a longer table leaves the scene's notes too little height


class ResultsCard(QWidget):
    """Borrows `table` and `status_line` from `home_layout`, so that the plots get their height."""

    def __init__(
        self, table: RiskTableWidget, status_line: StatusLine, home_layout: QBoxLayout
    ) -> None:
        super().__init__()
        self._table, self._status_line, self._home_layout = table, status_line, home_layout
        self._details_label = QLabel(wordWrap=True, textFormat=Qt.TextFormat.PlainText)
        self._details_label.setObjectName("table:details")
        self._details_label.setProperty("quiet", True)
        self._details_label.setAlignment(Qt.AlignmentFlag.AlignTop)
        self._details_label.setIndent(3)
        self._card = QFrame()
        self._card.setProperty("card", True)
        size_policy = self._card.sizePolicy()
        size_policy.setRetainSizeWhenHidden(True)  # the sidebar must not move when a note appears
        self._card.setSizePolicy(size_policy)
        self._card_layout = QVBoxLayout(self._card)
        self._card_layout.setContentsMargins(4, 4, 4, 2)
        self._card_layout.setSpacing(2)
        self._card_layout.addWidget(self._details_label)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(8, 0, 8, 4)
        layout.addWidget(self._card)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Maximum)
        table.columns_fitted.connect(self._show_details)
        status_line.content_changed.connect(self.update_visibility)
        self.hide()

    def update_visibility(self) -> None:
        """Hide the card's frame while the table is hidden and the status line is empty."""
        self._card.setHidden(self._table.isHidden() and self._status_line.is_empty)

    def set_active(self, is_active: bool) -> None:
        """Move the table and the status line into this card, or back to their home layout."""
        if is_active == self._table.is_compact:
            return
        self._table.is_compact = self._status_line.is_compact = is_active
        is_table_hidden = self._table.isHidden()
        if is_active:
            move_widget(self._table, self._home_layout, self._card_layout, 0)
            move_widget(self._status_line, self._home_layout, self._card_layout)
        else:
            for widget in (self._table, self._status_line):
                move_widget(widget, self._card_layout, self._home_layout)
        self._table.setHidden(is_table_hidden)
        self.setVisible(is_active)
        self.resize_for_font()

    def resize_for_font(self) -> None:
        """Call this after the application's font has changed."""
        set_relative_font_size(self._card, _FONT_SCALE)
        self._table.resize_for_font()
        self._status_line.resize_for_font()

    def _show_details(self) -> None:
        table, label = self._table, self._details_label
        if not table.is_compact:
            return
        label.setVisible(not table.isHidden() and table.rowCount() <= _MAX_ROWS_WITH_DETAILS)
        label.setText(table.format_hidden_cells())
        # The height is fixed, since the sidebar's notes and controls would move with it.
        label.setFixedHeight(_DETAIL_LINE_COUNT * (label.fontMetrics().lineSpacing() + 1))
        label.setToolTip(format_tooltip(label.text()))
