"""Chooses a position for the hover readout at which it covers no fit."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSizeF

from engine.core.sample import Array
from fdgui.figures.marks import Figure, Line, Markers, ValueMarkers

from .projection import ViewProjection

_INSET = 4  # pixels from the edges of the data area
_POINTER_CLEARANCE = 12
_MAX_MARKER_COUNT = 500  # per mark; more are subsampled
# The cost of covering each segment of a fit, and the pointer. Any other segment or point costs 1.
_FIT_COST, _POINTER_COST = 1e3, 1e9
# Fractions of the free width and height, in order of preference.
_ALIGNMENTS = (1, 0), (0, 0), (1, 1), (0, 1), (0.5, 0), (0.5, 1), (1, 0.5), (0, 0.5)


def find_readout_box(
    size: QSizeF, figure: Figure, projection: ViewProjection, area: QRectF, pointer: QPointF
) -> QRectF:
    """Return the box of `size` at an edge of `area`, or above it, that covers the fewest marks."""
    free_size = area.size() - size - QSizeF(2 * _INSET, 2 * _INSET)
    corners = [
        (_INSET + x * free_size.width(), _INSET + y * free_size.height()) for x, y in _ALIGNMENTS
    ]
    corners += [(x, -min(area.top(), size.height())) for x, _ in corners[:2]]  # over the legend
    left, top = np.array(corners).T[:, :, None]

    def count_overlaps(x0: Array, x1: Array, y0: Array, y1: Array) -> Array:
        """Return, per candidate box, how many of the rectangles (x0, y0, x1, y1) it intersects."""
        overlaps_x = (np.maximum(x0, x1) >= left) & (np.minimum(x0, x1) <= left + size.width())
        overlaps_y = (np.maximum(y0, y1) >= top) & (np.minimum(y0, y1) <= top + size.height())
        return np.asarray((overlaps_x & overlaps_y & (np.maximum(y0, y1) >= 0)).sum(axis=1))

    x, y = (
        np.array([[value - _POINTER_CLEARANCE], [value + _POINTER_CLEARANCE]])
        for value in (pointer.x() - area.left(), pointer.y() - area.top())
    )
    costs = _POINTER_COST * count_overlaps(x[0], x[1], y[0], y[1])
    for mark in figure.marks:
        if isinstance(mark, Line):
            x, y = projection.x.to_pixels(mark.x), projection.y.to_pixels(mark.y)
            cost = _FIT_COST if mark.role == "fit" else 1
            costs += cost * count_overlaps(x[:-1], x[1:], y[:-1], y[1:])
        elif isinstance(mark, Markers | ValueMarkers):
            rows = slice(None, None, len(mark.x) // _MAX_MARKER_COUNT + 1)
            x, y = projection.x.to_pixels(mark.x[rows]), projection.y.to_pixels(mark.y[rows])
            costs += count_overlaps(x, x, y, y)
    return QRectF(area.topLeft() + QPointF(*corners[int(costs.argmin())]), size)
