"""Defers a window's paint, so that a new scene's main plot is the first thing to be painted."""

from PySide6.QtCore import QCoreApplication, QEvent, QObject, Qt, QTimer, Signal
from PySide6.QtWidgets import QWidget

from fdgui.render.exception_guard import report_exceptions

_TIMEOUT_MS = 100  # after which the window is painted with the previous plot
_LAYOUT_PASS_COUNT = 4  # each pass propagates a size change by one level of nested widgets
_PAINT_PRIORITY = Qt.EventPriority.LowEventPriority.value


class PaintGate(QObject):
    """The window passes each `UpdateRequest`, the event in which Qt paints, to `admit_paint`."""

    resumed = Signal()  # after the paint that ends a suspension

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self._window = window
        self._has_deferred_paint = False
        self._timer = QTimer(self, interval=_TIMEOUT_MS, singleShot=True)
        self._timer.timeout.connect(self._post_paint)

    @property
    def is_suspended(self) -> bool:
        return self._timer.isActive()

    def suspend_painting(self) -> None:
        if not self.is_suspended:  # a restart would let key repeat suspend it indefinitely
            self._timer.start()

    def resume_painting(self) -> None:
        if self.is_suspended:
            self._timer.stop()
            self._post_paint()

    def admit_paint(self) -> bool:
        """Return whether to paint now. If so, apply pending layouts, which would repaint again."""
        if self.is_suspended:
            self._has_deferred_paint = True
            return False
        for _ in range(_LAYOUT_PASS_COUNT):
            QCoreApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
        return True

    def _post_paint(self) -> None:
        if self._has_deferred_paint:  # Qt posts no further request until this one is handled
            self._has_deferred_paint = False
            event = QEvent(QEvent.Type.UpdateRequest)
            QCoreApplication.postEvent(self._window, event, _PAINT_PRIORITY)
        # The worker's notification of the paint, at the priority in between, comes first.
        QCoreApplication.postEvent(self, QEvent(QEvent.Type.User), _PAINT_PRIORITY - 2)

    @report_exceptions
    def customEvent(self, event: QEvent) -> None:
        self.resumed.emit()
