"""The pixel geometry of the user's annotations, for painting and for hit testing."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF

from engine.core.sample import Array
from fdgui.figures.marks import Figure, FigureAnnotation, Line, Markers, ValueMarkers

from .annotations import clamp_rect
from .projection import ViewProjection
from .style import BODY_FONT_SIZE, RenderStyle
from .text import TextLayout, wrap_text

# In unscaled pixels.
RING_RADIUS, TEXT_PADDING = 11, 4
_TIP_GAP = 6  # an arrow stops short of its point, so that it covers no marker
_ARROW_LENGTHS = 44, 70
_MIN_ARROW_LENGTH, _HIT_DISTANCE, _MAX_TEXT_WIDTH = 12, 7, 300
_ANGLES = np.radians([-40, -140, 40, 140, 0, 180, -90, 90])  # of a text, in order of preference
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_MAX_OBSTACLES, _MAX_LINES = 600, 12  # points per mark, and lines per text

type AnnotationPart = Literal["point", "text", "shaft"]


class AnnotationLayout(NamedTuple):
    annotation: FigureAnnotation
    point: QPointF
    lines: Sequence[TextLayout]
    box: QRectF  # of the text; without text, it has no size and is at the arrow's tail
    connector: QLineF | None  # the arrow's shaft, or the line from a distant text to its ring


def lay_out_annotations(
    figure: Figure, projection: ViewProjection, style: RenderStyle
) -> list[AnnotationLayout]:
    """Lay out the annotations whose points are in view. `SpaceItem` projects 3-D ones first."""
    if not figure.annotations or figure.z:
        return []
    area = QRectF(0, 0, *projection.size)
    bounds = area.adjusted(2, 2, -2, -2)
    is_automatic = any(annotation.text_position is None for annotation in figure.annotations)
    obstacles = _collect_obstacles(figure, projection) if is_automatic else np.empty((0, 2))
    ringed_points = {item.point for item in figure.annotations if item.kind == "highlight"}
    layouts: list[AnnotationLayout] = []
    occupied_boxes: list[tuple[float, ...]] = []
    # Texts with a position come first, so that the others can avoid them.
    for annotation in sorted(figure.annotations, key=lambda item: item.text_position is None):
        point = _project_point(projection, annotation.point)
        if not (-1 <= point.x() <= area.width() + 1 and -1 <= point.y() <= area.height() + 1):
            continue
        lines = _wrap_lines(annotation.text, area.width(), style)
        box = QRectF()
        if lines:
            box.setWidth(max(line.width for line in lines) + 2 * TEXT_PADDING * style.scale)
            box.setHeight(sum(line.height for line in lines) + style.scale)
        if annotation.text_position:
            box.moveCenter(_project_point(projection, annotation.text_position))
        else:
            box.moveCenter(
                _find_free_centre(
                    annotation, point, box, bounds, obstacles, occupied_boxes, style.scale
                )
            )
        box = clamp_rect(box, bounds)
        occupied_boxes += _describe_box(box), (point.x(), point.y(), 0, 0)
        has_ring = annotation.point in ringed_points
        connector = _build_connector(annotation, point, box, has_ring, style.scale)
        layouts.append(AnnotationLayout(annotation, point, lines, box, connector))
    return layouts


def find_annotation(
    layouts: Sequence[AnnotationLayout], pixel: QPointF, scale: float
) -> tuple[AnnotationLayout, AnnotationPart] | None:
    """Return the topmost annotation at `pixel` and the part that is hit, or None."""
    for layout in reversed(layouts):
        kind, distance = layout.annotation.kind, QLineF(layout.point, pixel).length()
        if kind != "text" and distance <= (RING_RADIUS + 3) * scale:
            return layout, "point"
        margin = 0 if layout.lines else _HIT_DISTANCE * scale
        has_text_part = bool(layout.lines) or kind == "arrow"
        if has_text_part and layout.box.adjusted(-margin, -margin, margin, margin).contains(pixel):
            return layout, "point" if kind == "text" else "text"
        if layout.connector and _measure_distance(layout.connector, pixel) <= _HIT_DISTANCE * scale:
            return layout, "shaft"
    return None


def _project_point(projection: ViewProjection, point: tuple[float, float]) -> QPointF:
    return QPointF(projection.x.to_pixel(point[0]), projection.y.to_pixel(point[1]))


def _wrap_lines(text: str, area_width: float, style: RenderStyle) -> list[TextLayout]:
    max_width = min(_MAX_TEXT_WIDTH * style.scale, 0.8 * area_width)
    font_size = round(BODY_FONT_SIZE * style.scale)
    lines = (line for row in text.splitlines() for line in wrap_text(row, font_size, max_width))
    return list(lines)[:_MAX_LINES]


def _collect_obstacles(figure: Figure, projection: ViewProjection) -> Array:
    """Return the pixels, shaped (n, 2), of a subsample of the figure's points and curves."""
    blocks = [np.empty((0, 2))]
    for mark in figure.marks:
        if isinstance(mark, Markers | ValueMarkers | Line):
            # A curve's vertices are dense, so each of them counts for less than a marker.
            stride = max(len(mark.x) // (_MAX_OBSTACLES // (1 + 4 * isinstance(mark, Line))), 1)
            x, y = mark.x[::stride], mark.y[::stride]
            blocks.append(np.column_stack([projection.x.to_pixels(x), projection.y.to_pixels(y)]))
    return np.concatenate(blocks)


def _find_free_centre(
    annotation: FigureAnnotation,
    point: QPointF,
    box: QRectF,
    bounds: QRectF,
    obstacles: Array,
    occupied_boxes: Sequence[tuple[float, ...]],
    scale: float,
) -> QPointF:
    """Return the centre for `box` near `point` that fits in `bounds` and covers the least.

    Each of `occupied_boxes` is (centre x, centre y, half width, half height).
    """
    distances = _ARROW_LENGTHS if annotation.kind == "arrow" else (RING_RADIUS + 2,)
    offsets = np.concatenate([_DIRECTIONS * distance * scale for distance in distances])
    origin, half_size = np.array([point.x(), point.y()]), np.array([box.width(), box.height()]) / 2
    centres = origin + offsets + np.sign(offsets.round()) * half_size

    def count_within(positions: Array, targets: Array, reach: Array) -> Array:
        is_near_x, is_near_y = (
            abs(positions[:, [axis]] - targets[:, axis]) < reach[..., axis] for axis in (0, 1)
        )
        return np.asarray((is_near_x & is_near_y).sum(axis=1))

    bounds_centre, bounds_half_size = np.reshape(_describe_box(bounds), (2, 2))
    overflows = (abs(centres - bounds_centre) + half_size - bounds_half_size).clip(0).sum(axis=1)
    occupied = np.reshape(occupied_boxes, (-1, 4))
    overlap_counts = count_within(centres, occupied[:, :2], occupied[:, 2:] + half_size)
    covered_counts = 2 * count_within(centres, obstacles, half_size + 5 * scale)
    covered_counts += count_within(origin + offsets / 2, obstacles, np.full(2, 9 * scale))
    return QPointF(*centres[np.lexsort((covered_counts, overlap_counts, overflows.round()))[0]])


def _describe_box(box: QRectF) -> tuple[float, ...]:
    return box.center().x(), box.center().y(), box.width() / 2, box.height() / 2


def _find_nearest_point(box: QRectF, point: QPointF) -> QPointF:
    return clamp_rect(QRectF(point, point), box).topLeft()


def _build_connector(
    annotation: FigureAnnotation, point: QPointF, box: QRectF, has_ring: bool, scale: float
) -> QLineF | None:
    if annotation.kind == "text" or (annotation.kind == "highlight" and not annotation.text):
        return None
    line = QLineF(_find_nearest_point(box, point), point)
    gap = RING_RADIUS + 2.5 * (annotation.kind == "arrow") if has_ring else _TIP_GAP
    if line.length() < (gap + _MIN_ARROW_LENGTH) * scale:
        return None
    line.setLength(line.length() - gap * scale)
    return line


def _measure_distance(segment: QLineF, point: QPointF) -> float:
    direction = segment.p2() - segment.p1()
    fraction = QPointF.dotProduct(point - segment.p1(), direction) / segment.length() ** 2
    return QLineF(segment.pointAt(min(max(fraction, 0), 1)), point).length()
