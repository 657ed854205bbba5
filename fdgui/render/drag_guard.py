"""Ends a drag whose mouse release may never reach the widget that started it."""

from PySide6.QtCore import QEvent, QObject, Signal
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QWidget

from .exception_guard import report_exceptions

_INTERRUPTING_EVENTS = {
    QEvent.Type.Hide,
    QEvent.Type.EnabledChange,
    QEvent.Type.FocusOut,  # a menu has opened
    QEvent.Type.WindowBlocked,  # a modal dialog has opened
    QEvent.Type.WindowDeactivate,
    QEvent.Type.UngrabMouse,
}


class DragGuard(QObject):
    """Arm it on a press and disarm it on the release.

    On `interrupted`, the widget must behave as if released, and ignore the rest of the gesture.
    """

    interrupted = Signal()

    def __init__(self, widget: QWidget) -> None:
        super().__init__(widget)
        self._widget = widget
        self.is_armed = False

    def arm(self) -> None:
        self.is_armed = True
        self._widget.installEventFilter(self)

    def disarm(self) -> None:
        self.is_armed = False
        self._widget.removeEventFilter(self)

    def interrupt(self) -> None:
        if self.is_armed:
            self.disarm()
            self.interrupted.emit()

    @report_exceptions
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        is_release_lost = (
            isinstance(event, QMouseEvent)
            and event.type() == QEvent.Type.MouseMove
            and not event.buttons()
        )
        if is_release_lost or event.type() in _INTERRUPTING_EVENTS:
            self.interrupt()
        return False


def interrupt_drags(container: QWidget) -> None:
    """End any drag in progress in `container` or its descendants."""
    for guard in container.findChildren(DragGuard):
        guard.interrupt()
