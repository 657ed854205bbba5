"""Two widgets on one line, or on two where that would force the window wider."""

from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import QBoxLayout, QSizePolicy, QWidget

from fdgui.render.exception_guard import report_exceptions


class WrappingRow(QWidget):
    def __init__(self, left: QWidget, right: QWidget) -> None:
        super().__init__()
        self._widgets = left, right
        self._box_layout = QBoxLayout(QBoxLayout.Direction.LeftToRight, self)
        self._box_layout.setContentsMargins(0, 0, 0, 0)
        self._box_layout.setSpacing(0)
        self._box_layout.setSizeConstraint(QBoxLayout.SizeConstraint.SetNoConstraint)
        self._box_layout.addWidget(left, alignment=Qt.AlignmentFlag.AlignLeft)
        self._box_layout.addWidget(right, alignment=Qt.AlignmentFlag.AlignRight)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    @report_exceptions
    def event(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Resize, QEvent.Type.LayoutRequest):
            required_width = sum(
                widget.sizeHint().width() for widget in self._widgets if not widget.isHidden()
            )
            direction = QBoxLayout.Direction
            self._box_layout.setDirection(
                direction.LeftToRight if required_width <= self.width() else direction.BottomToTop
            )
        return super().event(event)
