"""The graphics item that paints a 3-D figure: its axes, its surface, and the marks around it."""

import math
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QImage, QPainter
from PySide6.QtWidgets import QGraphicsItem, QGraphicsObject

from fdgui.figures.marks import (
    Axis,
    Figure,
    FigureAnnotation,
    Mark,
    Surface,
    TextLabel,
)
from fdgui.render.exception_guard import report_exceptions
from fdgui.render.mark_renderer import SMOOTH_RENDER_HINTS, get_pixel_ratio, is_raster
from fdgui.render.marks_item import MarksItem
from fdgui.render.projection import AxisSpan, ViewProjection
from fdgui.render.style import RenderStyle

from .projection import SpaceProjection

if TYPE_CHECKING:
    from .geometry import SpaceGeometry
    from .mesh import Mesh

_RIGHT_MARGIN, _BOTTOM_MARGIN, _TOP_MARGIN = 34, 22, 6
_AXIS_LABEL_HEIGHT = 26
# Cells per axis, for a draft and otherwise, and the largest side of a cell in pixels.
_DRAFT_CELL_COUNTS, _DRAFT_CELL_SIZE = (16, 27, 40), 12
_CELL_COUNTS, _CELL_SIZE = (40, 80), 5
_CELLS_PER_GRID_LINE = 4


class SpaceItem(QGraphicsObject):
    """Paints the box and the surface. A child item paints the other marks, projected to pixels."""

    projection: SpaceProjection

    def __init__(self, parent: QGraphicsItem) -> None:
        self._rect = QRectF()
        super().__init__(parent)
        self.is_draft = False  # no grid lines, fewer cells and no antialiasing, for speed
        self._marks_item = MarksItem(self)
        self._geometry: SpaceGeometry | None = None
        self._layout_key: object = None
        self._cached_image: tuple[float, QRectF, QImage] | None = None

    def set_figure(self, figure: Figure, rect: QRectF, style: RenderStyle) -> None:
        """Show `figure` in `rect` if it is 3-D, and otherwise hide this item."""
        from .box_axes import measure_vertical_axis
        from .geometry import SpaceGeometry

        self.setVisible(figure.z is not None)
        if not figure.z:
            self._geometry = self._cached_image = None
            return
        geometry, axes = self._geometry, (figure.x, figure.y, figure.z)
        if not geometry or geometry.marks is not figure.marks or geometry.axes != axes:
            self._geometry, self._layout_key = SpaceGeometry(figure), None
        layout_key = figure.camera, figure.message, figure.annotations, rect, style, self.is_draft
        if layout_key == self._layout_key:
            return
        self.prepareGeometryChange()
        self.setPos(rect.topLeft())
        self._layout_key, self._style, self._cached_image = layout_key, style, None
        self._rect, self._figure = QRectF(0, 0, rect.width(), rect.height()), figure
        top_left = complex(measure_vertical_axis(figure.z, style), _TOP_MARGIN * style.scale)
        size = complex(rect.width(), rect.height()) - top_left
        size -= complex(_RIGHT_MARGIN, _BOTTOM_MARGIN) * style.scale
        # A floor edge that faces the camera is above the lowest corner only by this clearance.
        y_scale = SpaceProjection.fit_area(figure.camera, top_left, size).y_scale
        clearance = 0.2 * y_scale * math.sin(math.radians(figure.camera.elevation))
        size -= 1j * max(_AXIS_LABEL_HEIGHT * style.scale - clearance, 0)
        self.projection = SpaceProjection.fit_area(figure.camera, top_left, size)
        self._needs_projection = True
        self._set_pixel_marks(())

    def _set_pixel_marks(self, marks: Iterable[Mark]) -> None:
        width, height = self._rect.width(), self._rect.height()
        x, y = Axis("", (0, width)), Axis("", (height, 0))
        identity = ViewProjection(
            AxisSpan(0, width, width, False), AxisSpan(0, height, height, False)
        )
        annotations = tuple(self._project_annotations())
        figure = Figure(x, y, tuple(marks), message=self._figure.message, annotations=annotations)
        self._marks_item.set_figure(figure, identity, self._style)

    def _project_annotations(self) -> Iterator[FigureAnnotation]:
        """Yield the annotations in pixels, attached to the surface above their points."""
        assert self._geometry
        for annotation in self._figure.annotations:
            points = self._geometry.locate_points(TextLabel(*annotation.point, ""))
            pixel = self.projection.to_pixels(points)[0]
            if not np.isnan(pixel):
                point = float(pixel.real), float(pixel.imag)
                text_position = point if annotation.kind == "text" else None
                yield annotation._replace(point=point, text_position=text_position)

    def boundingRect(self) -> QRectF:
        return self._rect

    @report_exceptions
    def paint(self, painter: QPainter, *_: object) -> None:
        from .box_axes import BoxAxes

        if not (geometry := self._geometry):
            return
        painter.setClipRect(self._rect)
        painter.setRenderHints(SMOOTH_RENDER_HINTS)
        box_axes = BoxAxes(geometry.axes, self.projection, self._style)
        box_axes.paint_walls(painter)
        cell_count = self._select_cell_count()
        if geometry.field:
            self._paint_surface(painter, geometry.get_mesh(cell_count), geometry.field.surface)
        box_axes.paint_labels(painter)
        if self._needs_projection:  # deferred until now, since one layout takes several passes
            interval_count = 0 if self.is_draft else cell_count // _CELLS_PER_GRID_LINE
            is_coarse = cell_count == _DRAFT_CELL_COUNTS[0]  # a draft of a small panel
            self._set_pixel_marks(
                geometry.project_marks(self.projection, interval_count, is_coarse)
            )
            self._needs_projection = False

    def _select_cell_count(self) -> int:
        side_length = min(self.projection.x_scale, self.projection.y_scale)
        cell_size = _DRAFT_CELL_SIZE if self.is_draft else _CELL_SIZE
        counts = _DRAFT_CELL_COUNTS if self.is_draft else _CELL_COUNTS
        return next((count for count in counts if count * cell_size >= side_length), counts[-1])

    def _paint_surface(self, painter: QPainter, mesh: Mesh, surface: Surface) -> None:
        from .surface_painter import compute_polygon_colours, paint_mesh, rasterize_mesh

        projection, theme = self.projection, self._style.theme
        if not is_raster(painter):
            painter.save()
            colours = compute_polygon_colours(mesh, surface, projection, theme)
            paint_mesh(painter, mesh, colours, projection)
            painter.restore()
            return
        pixel_ratio = get_pixel_ratio(painter)
        if not self._cached_image or self._cached_image[0] != pixel_ratio:
            colours = compute_polygon_colours(mesh, surface, projection, theme)
            oversampling = 1 if self.is_draft or pixel_ratio > 3 else 2
            rect, image = rasterize_mesh(mesh, colours, projection, pixel_ratio, oversampling)
            self._cached_image = pixel_ratio, rect, image
        painter.drawImage(*self._cached_image[1:])
