"""Hit testing and moving of a figure's drag handles, and painting of the brush outline."""

from copy import replace
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPen

from fdgui.figures.marks import Figure, Mark, Markers, ReferenceLine

from .projection import ViewProjection

HIT_RADIUS = 8  # pixels


class DragHandle(NamedTuple):
    name: str
    point_index: int
    cursor: Qt.CursorShape


def find_handle(
    figure: Figure, projection: ViewProjection, position: QPointF, scale: float
) -> DragHandle | None:
    """Return the nearest handle within the hit radius of `position`; the topmost wins a tie."""
    nearest_handle, min_distance = None, np.inf
    for mark in figure.marks:
        if isinstance(mark, Markers) and mark.handle and len(mark.x):
            dx = projection.x.to_pixels(mark.x) - position.x()
            dy = projection.y.to_pixels(mark.y) - position.y()
            squared_distances = np.fmin(dx * dx + dy * dy, np.inf)  # fmin turns NaN into infinity
            point_index = int(squared_distances.argmin())
            handle = DragHandle(mark.handle, point_index, Qt.CursorShape.OpenHandCursor)
            distance = squared_distances[handle.point_index] ** 0.5
            hit_radius = max(HIT_RADIUS, mark.size / 2 + 3)
        elif isinstance(mark, ReferenceLine) and mark.handle:
            if mark.is_vertical:
                span, pixel, cursor = projection.x, position.x(), Qt.CursorShape.SizeHorCursor
            else:
                span, pixel, cursor = projection.y, position.y(), Qt.CursorShape.SizeVerCursor
            handle = DragHandle(mark.handle, 0, cursor)
            distance, hit_radius = abs(span.to_pixel(mark.position) - pixel), HIT_RADIUS
        else:
            continue
        if distance <= min(hit_radius * scale, min_distance):
            nearest_handle, min_distance = handle, distance
    return nearest_handle


def move_handle(figure: Figure, handle: DragHandle, x: float, y: float) -> Figure:
    """Return `figure` with `handle` moved to (`x`, `y`), for display before the next fit."""

    def move_mark(mark: Mark) -> Mark:
        if isinstance(mark, ReferenceLine) and mark.handle == handle.name:
            return replace(mark, position=x if mark.is_vertical else y)
        if isinstance(mark, Markers) and mark.handle == handle.name:
            is_dragged = np.arange(len(mark.x)) == handle.point_index
            new_x, new_y = np.where(is_dragged, x, mark.x), np.where(is_dragged, y, mark.y)
            return replace(mark, x=new_x, y=new_y)
        return mark

    return replace(figure, marks=tuple(map(move_mark, figure.marks)))


def paint_brush(
    painter: QPainter, position: QPointF, radius: float, area: QRectF, is_band: bool, pen: QPen
) -> None:
    """Paint the brush outline: a circle, or if `is_band` a rectangle as tall as `area`."""
    painter.setClipRect(area)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(pen)
    painter.setBrush(Qt.BrushStyle.NoBrush)
    if is_band:
        band = QRectF(position.x() - radius, area.top() - 2, 2 * radius, area.height() + 4)
        painter.drawRect(band)
    else:
        painter.drawEllipse(position, radius, radius)
