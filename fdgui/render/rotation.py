"""Rotates a view's 3-D figure with the mouse or the keyboard, and sets its level of detail."""

from copy import replace

from PySide6.QtCore import QEvent, QObject, QPointF, Qt, QTimer, Signal
from PySide6.QtGui import QGuiApplication, QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QGraphicsView

from fdgui.figures.marks import DEFAULT_CAMERA, Camera, Figure

from .drag_guard import DragGuard
from .exception_guard import report_exceptions
from .figure_item import FigureItem
from .reset_button import ResetViewButton
from .space.projection import rotate_camera

_REFINE_DELAY_MS = 200  # after the last change, until the draft is replaced
_KEY_SHIFTS: dict[int, tuple[float, float]] = {  # with Shift; as a drag, in pixels
    Qt.Key.Key_Left: (-25, 0),
    Qt.Key.Key_Right: (25, 0),
    Qt.Key.Key_Up: (0, -12.5),
    Qt.Key.Key_Down: (0, 12.5),
}


class RotationController(QObject):
    """A drag only moves the camera of the displayed figure. The scene is edited at its end."""

    camera_moved = Signal(object)
    camera_released = Signal(object)

    def __init__(self, view: QGraphicsView, item: FigureItem) -> None:
        super().__init__(view)
        self._view, self._item = view, item
        self._drag_origin: tuple[QPointF, Camera] | None = None
        self._held_camera: Camera | None = None  # replaces that of any figure during a drag
        self._user_camera: Camera | None = None  # the result of the last rotation in this view
        self._drag_guard = DragGuard(view)
        self._drag_guard.interrupted.connect(self._end_drag)
        self._refine_timer = QTimer(self, singleShot=True, interval=_REFINE_DELAY_MS)
        self._refine_timer.timeout.connect(self._refine)
        self.reset_button = ResetViewButton(view)
        self.reset_button.setObjectName("reset_camera")
        view.installEventFilter(self)
        view.viewport().installEventFilter(self)

    def prepare_figure(self, figure: Figure) -> Figure:
        """Return `figure` as it is to be shown next. Rapid changes are drawn as drafts."""
        if not figure.z:
            self.reset_button.hide()
            return figure
        if figure != self._item.figure:
            is_pressed = QGuiApplication.mouseButtons() != Qt.MouseButton.NoButton
            self._item.space_item.is_draft = is_pressed or self._refine_timer.isActive()
            self._refine_timer.start()
        self._update_reset_button(figure.camera)
        return replace(figure, camera=self._held_camera) if self._held_camera else figure

    def hold_camera(self, camera: Camera | None) -> None:
        """Show this and later figures from `camera`. With None, later ones keep their own."""
        self._held_camera, item = camera, self._item
        if camera and item.figure.z:
            item.space_item.is_draft = True
            self._refine_timer.start()
            item.set_figure(replace(item.figure, camera=camera), keep_ranges=True)
            self._view.viewport().update()

    def _refine(self) -> None:
        if self._held_camera:  # refining would delay the next frame of the drag
            self._refine_timer.start()
        elif self._item.space_item.is_draft:
            self._item.space_item.is_draft = False
            self._item.lay_out(keep_margins=True)
            self._view.viewport().update()

    def _update_reset_button(self, camera: Camera) -> None:
        """Offer a reset after the user's own rotation, but not for an angle that a file sets."""
        if is_visible := camera == self._user_camera != DEFAULT_CAMERA:
            self.reset_button.apply_style(self._item.render_style)
            self.reset_button.move_to_corner(self._item.area)
        self.reset_button.setVisible(is_visible)

    def _release_camera(self, camera: Camera) -> None:
        self._user_camera = camera
        self.camera_released.emit(camera)

    def _end_drag(self) -> None:
        origin, self._drag_origin = self._drag_origin, None
        self._drag_guard.disarm()
        if origin and self._held_camera:
            self._release_camera(self._held_camera)

    def _handle_mouse_event(self, event: QMouseEvent) -> bool:
        pixel, space_item = event.position(), self._item.space_item
        is_inside = bool(self._item.figure.z) and space_item.sceneBoundingRect().contains(pixel)
        if event.type() == QEvent.Type.MouseButtonPress:
            if is_inside and event.button() == Qt.MouseButton.LeftButton:
                self._end_drag()
                self._drag_origin = pixel, self._item.figure.camera
                self._drag_guard.arm()
            return False
        if self._drag_origin and not event.buttons() & Qt.MouseButton.LeftButton:
            self._end_drag()
        if event.type() != QEvent.Type.MouseMove:
            return False
        if self._drag_origin:
            start, camera = self._drag_origin
            self._view.viewport().setCursor(Qt.CursorShape.ClosedHandCursor)
            offset = pixel - start
            self.camera_moved.emit(rotate_camera(camera, offset.x(), offset.y()))
        elif is_inside:
            self._view.viewport().setCursor(Qt.CursorShape.OpenHandCursor)
        return is_inside or self._drag_origin is not None

    def _handle_key_press(self, event: QKeyEvent) -> bool:
        shift, figure = _KEY_SHIFTS.get(event.key()), self._item.figure
        if not (shift and figure.z and event.modifiers() & Qt.KeyboardModifier.ShiftModifier):
            return False
        self._end_drag()
        camera = rotate_camera(figure.camera, *shift)
        self.camera_moved.emit(camera)
        self._release_camera(camera)
        return True

    @report_exceptions
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QMouseEvent) and watched is not self._view:
            return self._handle_mouse_event(event)
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress:
            return self._handle_key_press(event)
        return False
