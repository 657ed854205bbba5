"""A slider that always reports the end of a drag."""

from PySide6.QtCore import QEvent, QPointF, Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QSlider, QWidget

from fdgui.render.drag_guard import DragGuard
from fdgui.render.exception_guard import report_exceptions


class GuardedSlider(QSlider):
    """A `QSlider` that misses its release stays down, or auto-repeats a page step forever."""

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(Qt.Orientation.Horizontal, parent)
        self.setMouseTracking(True)  # a move with no button pressed reveals a lost release
        self._drag_guard = DragGuard(self)
        self._drag_guard.interrupted.connect(self._simulate_release)
        # `setSliderDown` starts and ends a drag with no mouse event.
        self.sliderPressed.connect(self._drag_guard.arm)
        self.sliderReleased.connect(self._drag_guard.disarm)

    @report_exceptions
    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._drag_guard.arm()  # first: the press may edit the scene, and so hide this slider
        super().mousePressEvent(event)
        if not self._drag_guard.is_armed:
            self._simulate_release()

    @report_exceptions
    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if not event.buttons():
            self._drag_guard.disarm()
        super().mouseReleaseEvent(event)

    def _simulate_release(self) -> None:
        """End the drag. Only a release event resets the pressed control after a mouse press."""
        release_event = QMouseEvent(
            QEvent.Type.MouseButtonRelease,
            QPointF(),
            QPointF(),
            Qt.MouseButton.LeftButton,
            Qt.MouseButton.NoButton,
            Qt.KeyboardModifier.NoModifier,
        )
        super().mouseReleaseEvent(release_event)
        self.setSliderDown(False)
