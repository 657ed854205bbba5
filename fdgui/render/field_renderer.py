"""Renders grids of values and of class probabilities as images."""

import math
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from engine.core.sample import Array
from fdgui.figures.marks import ClassField, Range, ScalarField

from .colour_maps import LEVEL_COUNT, build_colour_map, build_opacity_table, compute_colour_indices
from .mark_renderer import MarkRenderer
from .projection import AxisSpan, ViewProjection
from .pyqtgraph_support import to_qimage
from .style import RenderStyle
from .theme import Theme

MAX_CLASS_OPACITY = 0.24  # of a class's colour where its probability is 1


def compute_class_pixels(probabilities: Array, theme: Theme) -> Array:
    """Return ARGB pixels: the most probable class's colour, with opacity set by its margin."""
    # Iterate over classes: numpy is slow to sort or reduce along a short last axis.
    planes = np.moveaxis(probabilities, -1, 0).astype(np.float32, order="C")
    highest, second_highest = planes[0], np.zeros_like(planes[0])
    table_offset = np.zeros(highest.shape, np.int16)
    for k, plane in enumerate(planes[1:], 1):
        np.putmask(table_offset, plane > highest, k * LEVEL_COUNT)
        second_highest = np.maximum(second_highest, np.minimum(highest, plane))
        highest = np.maximum(highest, plane)
    margin = np.fmax((highest - second_highest).clip(0, 1), 0)  # fmax turns NaN into 0
    colours = tuple(theme.get_colour(f"class{k}").rgb() for k in range(len(planes)))
    table_indices = table_offset + (margin * (LEVEL_COUNT - 1)).astype(np.int16)
    return np.asarray(build_opacity_table(colours, MAX_CLASS_OPACITY).take(table_indices))


class FieldRenderer(MarkRenderer):
    """Renders a grid whose cells have equal pixel size, even on a logarithmic axis."""

    is_bitmap = True

    def __init__(self, mark: ScalarField | ClassField, style: RenderStyle) -> None:
        super().__init__(style)
        self._mark = mark
        if isinstance(mark, ScalarField):
            colour_map = build_colour_map(style.theme, mark.scale.colour)
            self._pixels = colour_map.take(compute_colour_indices(mark.values, mark.scale))
        else:
            self._pixels = compute_class_pixels(mark.probabilities, style.theme)
        self._is_smooth = isinstance(mark, ClassField) or mark.smooth

    def update_geometry(self, projection: ViewProjection) -> None:
        rows = _find_visible_cells(projection.y, self._mark.y, self._pixels.shape[0])
        columns = _find_visible_cells(projection.x, self._mark.x, self._pixels.shape[1])
        self._image = None
        if rows is None or columns is None:
            return
        pixels = self._pixels[:: rows.direction, :: columns.direction]
        self._target_rect = QRectF(columns.start, rows.start, columns.length, rows.length)
        self._source_rect = QRectF(
            columns.first_cell, rows.first_cell, columns.cell_count, rows.cell_count
        )
        if not self._is_smooth:
            # Qt's fixed-point scaling would misplace the edges of large cells.
            pixels = pixels.take(rows.compute_cell_indices(), 0, mode="clip")
            pixels = pixels.take(columns.compute_cell_indices(), 1, mode="clip")
            self._source_rect = QRectF(0, 0, *pixels.shape[::-1])
        self._image = to_qimage(pixels)

    def draw(self, painter: QPainter) -> None:
        if self._image is not None:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, self._is_smooth)
            painter.drawImage(self._target_rect, self._image, self._source_rect)


class VisibleCellRange(NamedTuple):
    """The visible part of a grid along one axis, in pixels and in cells."""

    start: float
    length: float
    first_cell: float
    cell_count: float
    direction: int  # −1 if the cell index decreases as the pixel coordinate increases

    def compute_cell_indices(self) -> Array:
        """Return the index of the cell at each pixel."""
        pixel_count = math.ceil(self.length)
        pixel_centres = np.arange(pixel_count) + 0.5
        return (self.first_cell + pixel_centres * self.cell_count / pixel_count).astype(int)


def _find_visible_cells(
    span: AxisSpan, data_range: Range, cell_count: int
) -> VisibleCellRange | None:
    first, last = span.to_pixels(data_range).tolist()
    low, high = sorted((first, last))
    start, end = max(low, 0), min(high, span.length)
    if not end - start > 0.01:
        return None
    cell_size = (high - low) / cell_count
    direction = 1 if first < last else -1
    return VisibleCellRange(
        start, end - start, (start - low) / cell_size, (end - start) / cell_size, direction
    )
