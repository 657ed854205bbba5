"""The button in a plot's corner that undoes panning and zooming."""

from PySide6.QtCore import QPoint, QRectF, Qt
from PySide6.QtWidgets import QToolButton, QWidget

from .style import RenderStyle

_CORNER_INSET = 6  # pixels


class ResetViewButton(QToolButton):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setObjectName("reset_view")
        self.setText("Reset view")
        self.setToolTip("Show the whole figure again (Home, or a double click).")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.hide()

    def apply_style(self, style: RenderStyle) -> None:
        theme, scale = style.theme, style.scale
        style_sheet = (
            f"QToolButton {{ color: {theme.foreground}; background: {theme.background};"
            f" border: 1px solid {theme.muted}; border-radius: {4 * scale:.0f}px;"
            f" padding: {2 * scale:.0f}px {5 * scale:.0f}px; font-size: {12 * scale:.0f}px }}"
            f" QToolButton:hover {{ background: {theme.grid} }}"
        )
        if style_sheet != self.styleSheet():
            self.setStyleSheet(style_sheet)
            self.adjustSize()

    def move_to_corner(self, area: QRectF) -> None:
        """Move to the top right corner of the data `area`."""
        offset = QPoint(-self.width() - _CORNER_INSET, _CORNER_INSET)
        self.move(area.topRight().toPoint() + offset)
