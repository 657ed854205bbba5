"""Mouse and keyboard input for a displayed figure: pan, zoom, drags, strokes and hover."""

from functools import partial

from PySide6.QtCore import QEvent, QPointF, QRect, QRectF, Qt, Signal
from PySide6.QtGui import (
    QFocusEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QWheelEvent,
)
from PySide6.QtWidgets import QApplication, QWidget

from engine.core.lazy_dataclass import dataclass
from fdgui.figures.marks import Figure

from .annotations import GRIP_SIZE, paint_readout
from .drag_guard import DragGuard
from .exception_guard import report_exceptions
from .figure_view import FigureView
from .handles import DragHandle, find_handle, move_handle, paint_brush
from .navigation import compute_view_extents
from .readout_position import find_readout_box
from .theme import Theme

ZOOM_STEP = 1.25  # per key press or wheel notch
PAN_STEP = 0.1  # fraction of the view per key press
PAN_KEYS: dict[int, tuple[int, int]] = {
    Qt.Key.Key_Left: (1, 0),
    Qt.Key.Key_Right: (-1, 0),
    Qt.Key.Key_Up: (0, 1),
    Qt.Key.Key_Down: (0, -1),
}
ZOOM_KEYS: dict[int, float] = {
    Qt.Key.Key_Plus: ZOOM_STEP,
    Qt.Key.Key_Equal: ZOOM_STEP,
    Qt.Key.Key_Minus: 1 / ZOOM_STEP,
}


@dataclass
class DragState:
    """State while a mouse button is pressed. A release before `has_started` is a click."""

    last_position: QPointF
    handle: DragHandle | None
    has_started: bool = False
    button: Qt.MouseButton = Qt.MouseButton.LeftButton
    is_stroke: bool = False


class PlotView(FigureView):
    """Handles mouse events itself, since pyqtgraph's scene drops moves less than 10 ms apart."""

    ranges_changed = Signal(object)
    clicked = Signal(float, float)
    handle_moved = Signal(str, int, float, float)
    handle_released = Signal(str)
    stroke_moved = Signal(float, float)  # on the press and each move of a brush stroke
    stroke_ended = Signal()

    def __init__(self, theme: Theme, parent: QWidget | None = None) -> None:
        super().__init__(theme, parent)
        self._drag: DragState | None = None
        self._drag_guard = DragGuard(self)
        self._drag_guard.interrupted.connect(self._end_drag)
        self._pointer: QPointF | None = None
        self._has_keyboard_focus = False  # focus from a mouse click shows no focus ring
        self._brush_radius: int | None = None
        self._is_band_brush = self._ignores_handles = False

    @property
    def is_panning(self) -> bool:
        return self._drag is not None and self._drag.has_started and self._drag.handle is None

    def set_brush(
        self, radius: int | None, is_band: bool = False, ignores_handles: bool = False
    ) -> None:
        """Set the brush `radius` in pixels; unless it is None, the left button draws.

        With `is_band`, the brush spans the full height of the data area. With `ignores_handles`,
        it reaches the points under a drag handle.
        """
        self._ignores_handles = ignores_handles
        if (radius, is_band) != (self._brush_radius, self._is_band_brush):
            self._brush_radius, self._is_band_brush = radius, is_band
            self._update_hover(self._pointer)

    def _find_handle(self, pixel: QPointF) -> DragHandle | None:
        if self._ignores_handles:
            return None
        plot = self._plot
        grip_length = GRIP_SIZE[1] * plot.render_style.scale
        hit_area = plot.area.adjusted(-6, -grip_length, grip_length, 6)
        if self.figure is None or self.figure.z or not hit_area.contains(pixel):
            return None
        return find_handle(
            self.figure, plot.projection, pixel - plot.area.topLeft(), plot.render_style.scale
        )

    def _apply_drag(self, figure: Figure) -> Figure:
        drag = self._drag
        if drag is None or drag.handle is None or not drag.has_started:
            return figure
        return move_handle(figure, drag.handle, *self._map_to_data(drag.last_position))

    def _move_view(self, shift: tuple[float, float], zoom: float, anchor: QPointF) -> None:
        area_position = anchor - self._plot.area.topLeft()
        extents = compute_view_extents(
            self._plot.projection,
            self._default_projection,
            shift,
            zoom,
            (area_position.x(), area_position.y()),
        )
        if extents is not None and not (self._drag and self._drag.is_stroke):
            self._plot.set_extents(*extents)
            self.ranges_changed.emit(self.get_ranges())
            self._refresh_view()

    def _update_hover(self, pixel: QPointF | None) -> None:
        handle = None if pixel is None else self._find_handle(pixel)
        is_drawing = (
            self._brush_radius is not None and pixel is not None and self._is_in_data_area(pixel)
        )
        default_cursor = Qt.CursorShape.CrossCursor if is_drawing else Qt.CursorShape.ArrowCursor
        self.viewport().setCursor(handle.cursor if handle else default_cursor)
        has_readout = (
            pixel is not None and self._is_in_data_area(pixel) and self.interaction.readout
        )
        if has_readout or self._pointer is not None:
            self.viewport().update()
        self._pointer = pixel if has_readout else None

    def _end_drag(self) -> None:
        drag, self._drag = self._drag, None
        self._drag_guard.disarm()
        if drag and drag.is_stroke:
            self.stroke_ended.emit()
        elif drag and drag.has_started and drag.handle and self.figure:
            self._plot.set_figure(self.figure, keep_ranges=True)
            self._refresh_view()
            self.handle_released.emit(drag.handle.name)

    @report_exceptions
    def mousePressEvent(self, event: QMouseEvent) -> None:
        pixel, is_left_button = event.position(), event.button() == Qt.MouseButton.LeftButton
        if not is_left_button and (self._brush_radius is None or self._drag):
            return  # the other buttons pan, while the left one draws
        self._end_drag()
        handle = self._find_handle(pixel) if is_left_button else None
        if handle or self._is_in_data_area(pixel):
            is_drawing = is_left_button and self._brush_radius is not None and not handle
            self._drag = DragState(pixel, handle, is_drawing, event.button(), is_drawing)
            self._drag_guard.arm()
            if is_drawing:
                self._extend_stroke(pixel)

    def _extend_stroke(self, pixel: QPointF) -> None:
        self._pointer = pixel if self._brush_radius else None
        self.viewport().update()
        self.stroke_moved.emit(*self._map_to_data(pixel))

    @report_exceptions
    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        drag, pixel = self._drag, event.position()
        if drag is None or self.figure is None or not event.buttons() & drag.button:
            self._end_drag()  # the release event may have been lost
            self._update_hover(pixel)
            return
        delta = pixel - drag.last_position
        if not drag.has_started:
            min_distance = 1 if drag.handle else QApplication.startDragDistance() / 2
            if delta.manhattanLength() < min_distance:
                return
            drag.has_started, self._pointer = True, None
            if drag.handle is None or drag.handle.cursor == Qt.CursorShape.OpenHandCursor:
                self.viewport().setCursor(Qt.CursorShape.ClosedHandCursor)
        drag.last_position = pixel
        if drag.is_stroke:
            self._extend_stroke(pixel)
        elif drag.handle is None:
            self._move_view((delta.x(), delta.y()), 1, pixel)
        else:
            self._plot.set_figure(self._apply_drag(self.figure), keep_ranges=True)
            self._refresh_view()
            self.handle_moved.emit(
                drag.handle.name, drag.handle.point_index, *self._map_to_data(pixel)
            )

    @report_exceptions
    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() != (self._drag.button if self._drag else Qt.MouseButton.LeftButton):
            return
        is_left_button = event.button() == Qt.MouseButton.LeftButton
        is_click = is_left_button and self._drag is not None and not self._drag.has_started
        self._end_drag()
        self._update_hover(event.position())
        if is_click:
            self.clicked.emit(*self._map_to_data(event.position()))

    @report_exceptions
    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self._brush_radius is not None or self._find_handle(event.position()):
            self.mousePressEvent(event)
        elif event.button() == Qt.MouseButton.LeftButton:
            self.reset_requested.emit()

    @report_exceptions
    def wheelEvent(self, event: QWheelEvent) -> None:
        notches = min(max(event.angleDelta().y() / 120, -5), 5)
        if notches and self._is_in_data_area(event.position()):
            self._move_view((0, 0), ZOOM_STEP**notches, event.position())
        else:
            event.ignore()

    @report_exceptions
    def keyPressEvent(self, event: QKeyEvent) -> None:
        area, key = self._plot.area, event.key()
        if key == Qt.Key.Key_Home:
            self.reset_requested.emit()
        elif (key in PAN_KEYS or key in ZOOM_KEYS) and self._is_in_data_area(area.center()):
            x_direction, y_direction = PAN_KEYS.get(key, (0, 0))
            shift = x_direction * PAN_STEP * area.width(), y_direction * PAN_STEP * area.height()
            self._move_view(shift, ZOOM_KEYS.get(key, 1), area.center())
        else:
            event.ignore()

    @report_exceptions
    def focusInEvent(self, event: QFocusEvent) -> None:
        super().focusInEvent(event)
        tab_reasons = Qt.FocusReason.TabFocusReason, Qt.FocusReason.BacktabFocusReason
        self._has_keyboard_focus = event.reason() in tab_reasons
        self.viewport().update()

    @report_exceptions
    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        self._has_keyboard_focus = False
        self.viewport().update()

    @report_exceptions
    def leaveEvent(self, event: QEvent) -> None:
        if self._drag is None:
            self._update_hover(None)

    @report_exceptions
    def drawForeground(self, painter: QPainter, _: QRectF | QRect) -> None:
        pen = self._plot.render_style.create_pen("foreground", 1.3, opacity=0.7)
        if self._has_keyboard_focus:
            painter.setPen(pen)
            painter.drawRoundedRect(self._plot.rect().adjusted(1, 1, -1, -1), 4, 4)
        readout = self.interaction.readout
        if self._brush_radius and self._pointer is not None:
            area = self._plot.area
            paint_brush(painter, self._pointer, self._brush_radius, area, self._is_band_brush, pen)
        elif readout and self._pointer is not None:
            lines = readout(*self._map_to_data(self._pointer))
            if lines:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                plot = self._plot
                find_box = partial(
                    find_readout_box,
                    figure=plot.figure,
                    projection=plot.projection,
                    area=plot.area,
                    pointer=self._pointer,
                )
                paint_readout(painter, lines, find_box, plot.rect(), plot.render_style)
