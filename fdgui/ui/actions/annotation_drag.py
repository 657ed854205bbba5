"""Map the pointer in a plot to annotations, and a drag to their new coordinates."""

from copy import replace

import numpy as np
from PySide6.QtCore import QPointF

from engine.core.lazy_dataclass import dataclass
from fdgui.document.annotations import Annotation
from fdgui.figures.marks import Markers, ValueMarkers
from fdgui.render.annotation_layout import (
    AnnotationLayout,
    AnnotationPart,
    find_annotation,
    lay_out_annotations,
)
from fdgui.render.plot_view import PlotView

_SNAP_RADIUS = 12  # pixels


@dataclass(frozen=True)
class PlotCanvas:
    """The data area of `view`. Pixels are relative to its top left corner."""

    view: PlotView

    @property
    def accepts_annotations(self) -> bool:
        figure = self.view.figure
        return figure is not None and self.view.figure_item.has_axes and not figure.z

    def to_area_pixel(self, viewport_pixel: QPointF) -> QPointF:
        return viewport_pixel - self.view.figure_item.area.topLeft()

    def contains_pixel(self, pixel: QPointF) -> bool:
        area = self.view.figure_item.area
        return self.accepts_annotations and area.contains(pixel + area.topLeft())

    def find_annotation(self, pixel: QPointF) -> tuple[AnnotationLayout, AnnotationPart] | None:
        item = self.view.figure_item
        layouts = lay_out_annotations(item.figure, item.projection, item.render_style)
        return find_annotation(layouts, pixel, item.render_style.scale)

    def map_to_data(self, pixel: QPointF) -> tuple[float, float]:
        """Convert `pixel`, clamped to the data area, to data units."""
        x, y = (
            span.to_value(min(max(position, 0), span.length))
            for span, position in zip(
                self.view.figure_item.projection, (pixel.x(), pixel.y()), strict=True
            )
        )
        return x, y

    def snap_to_point(self, pixel: QPointF) -> tuple[float, float]:
        """Return the nearest plotted point within `_SNAP_RADIUS` of `pixel`, or else `pixel`."""
        item = self.view.figure_item
        point, min_distance = self.map_to_data(pixel), _SNAP_RADIUS * item.render_style.scale
        for mark in item.figure.marks:
            if isinstance(mark, Markers | ValueMarkers) and len(mark.x):
                dx = item.projection.x.to_pixels(mark.x) - pixel.x()
                dy = item.projection.y.to_pixels(mark.y) - pixel.y()
                squared_distances = np.fmin(dx * dx + dy * dy, np.inf)  # NaN becomes infinity
                index = int(squared_distances.argmin())
                if (distance := float(squared_distances[index]) ** 0.5) < min_distance:
                    point, min_distance = (float(mark.x[index]), float(mark.y[index])), distance
        return point


@dataclass
class AnnotationDrag:
    """The state from a press on `annotation` to the release."""

    canvas: PlotCanvas
    scene_index: int
    annotation: Annotation  # at the press
    part: AnnotationPart
    press_pixel: QPointF
    point_pixel: QPointF
    text_pixel: QPointF  # of the text's centre
    is_new: bool = False
    has_started: bool = False

    def move_annotation(self, pixel: QPointF) -> Annotation:
        """Return `annotation` with `part` moved as far as the pointer has, to `pixel`."""
        annotation, canvas, shift = self.annotation, self.canvas, pixel - self.press_pixel
        if annotation.kind == "text":
            x, y = canvas.map_to_data(self.text_pixel + shift)
            return replace(annotation, x=x, y=y)
        if self.part != "text":
            x, y = canvas.snap_to_point(self.point_pixel + shift)
            annotation = replace(annotation, x=x, y=y)
        if self.part != "point":
            text_x, text_y = canvas.map_to_data(self.text_pixel + shift)
        elif self.is_new and annotation.kind == "arrow":  # drawn from the tail to the tip
            text_x, text_y = canvas.map_to_data(self.press_pixel)
        else:
            return annotation
        return replace(annotation, text_x=text_x, text_y=text_y)
