"""Renders lines, bands and bars."""

from itertools import pairwise

import numpy as np
from PySide6.QtCore import QLineF, QRectF, Qt
from PySide6.QtGui import QPainter, QPen, QPolygonF

from engine.core.sample import Array
from fdgui.figures.marks import Band, Bars, Line

from .mark_renderer import MarkRenderer, is_raster
from .polylines import clip_polyline, find_crossings, simplify_polyline
from .projection import AxisSpan, ViewProjection
from .pyqtgraph_support import pack_primitives, pg
from .style import RenderStyle

HALO_WIDTH = 2.5  # pixels added to the line width
CLIP_MARGIN = 20  # shapes are clipped this many pixels outside the view
# Qt's time to stroke an oscillating path is quadratic in its length, so paths are split.
MAX_POLYLINE_SEGMENTS = 24
# Above either limit a line is drawn as separate segments: five times faster, but without joins.
MAX_JOINED_SEGMENTS, MAX_JOINED_LENGTH = 700, 6_000
RASTER_THRESHOLD = 8_000
MAX_COORDINATE = 20_000  # pixels: within the fixed-point range of every paint engine


def _to_polygon(points: Array) -> QPolygonF:
    polygon: QPolygonF = pg.functions.arrayToQPolygonF(points.real, points.imag)
    return polygon


def create_line_pens(mark: Line, style: RenderStyle) -> list[QPen]:
    """Return the pens for `mark` in painting order: the halo, if any, and then the line."""
    pen = style.create_pen(mark.colour, mark.width, mark.dash, mark.opacity)
    if not mark.halo:
        return [pen]
    halo_pen = style.create_pen("background", mark.width + HALO_WIDTH, opacity=0.8 * mark.opacity)
    return [halo_pen, pen]


class LineRenderer(MarkRenderer):
    def __init__(self, mark: Line, style: RenderStyle) -> None:
        super().__init__(style)
        self._mark, self._pens = mark, create_line_pens(mark, style)

    def update_geometry(self, projection: ViewProjection) -> None:
        mark, margin = self._mark, CLIP_MARGIN * self.style.scale * (1 + 1j)
        x, y = projection.x.to_pixels(mark.x), projection.y.to_pixels(mark.y)
        points = simplify_polyline(x + 1j * y)
        far_corner = complex(*projection.size)
        self._starts, self._ends = clip_polyline(points, -margin, far_corner + margin)
        self._lengths = abs(self._ends - self._starts)
        self._polyline_cache: dict[int, list[tuple[float, QPolygonF]]] = {}
        self._arrows: list[QPolygonF] = []
        if mark.show_exit_arrows:
            self._arrows = self._build_exit_arrows(points, *projection.size)
        self.is_expensive = len(self._starts) > RASTER_THRESHOLD

    def _build_exit_arrows(self, points: Array, width: float, height: float) -> list[QPolygonF]:
        size = (5 + self._mark.width) * self.style.scale
        arrows = []
        for edge_y, inward in ((0, 1j), (height, -1j)):
            arrowhead = np.array([0, 1.4 * inward - 0.85, 1.4 * inward + 0.85]) * size
            x = find_crossings(points, edge_y)
            previous_tip = -np.inf
            for tip in np.sort(x[(x >= 0) & (x <= width)].clip(size, width - size).round()):
                if tip - previous_tip > 2 * size:
                    arrows.append(_to_polygon(complex(tip, edge_y) + arrowhead))
                    previous_tip = tip
        return arrows

    def _split_polylines(self, max_segments: int) -> list[tuple[float, QPolygonF]]:
        """Return connected polylines, each with the path length before it for the dash offset."""
        if max_segments not in self._polyline_cache:
            starts, ends = self._starts, self._ends
            gap_indices = [0, *np.flatnonzero(starts[1:] != ends[:-1]) + 1, len(starts)]
            split_indices = [k for a, b in pairwise(gap_indices) for k in range(a, b, max_segments)]
            split_indices.append(len(starts))
            path_offsets = self._lengths.cumsum() - self._lengths
            stops = np.array(split_indices[1:], np.intp)
            vertices = np.insert(starts, stops, ends[stops - 1])  # each polyline's last vertex
            self._polyline_cache[max_segments] = [
                (path_offsets[a], _to_polygon(vertices[a + index : b + index + 1]))
                for index, (a, b) in enumerate(pairwise(split_indices))
            ]
        return self._polyline_cache[max_segments]

    def draw(self, painter: QPainter) -> None:
        is_slow = len(self._starts) > MAX_JOINED_SEGMENTS or self._lengths.sum() > MAX_JOINED_LENGTH
        use_segments = self.is_expensive or (is_slow and not self.style.is_export)
        for pen in map(QPen, self._pens):
            is_solid = pen.style() == Qt.PenStyle.SolidLine
            if use_segments and is_solid:
                self._draw_segments(painter, pen)
                continue
            painter.setPen(pen)
            max_segments = MAX_POLYLINE_SEGMENTS if is_raster(painter) else RASTER_THRESHOLD
            for path_offset, polyline in self._split_polylines(max_segments):
                if not is_solid:
                    pen.setDashOffset(path_offset / pen.widthF() % sum(pen.dashPattern()))
                    painter.setPen(pen)
                painter.drawPolyline(polyline)
        if self._arrows:
            painter.setPen(self.style.create_pen("background", 1))
            painter.setBrush(self._pens[-1].color())
            for arrow in self._arrows:
                painter.drawPolygon(arrow)

    def _draw_segments(self, painter: QPainter, pen: QPen) -> None:
        if pen.capStyle() == Qt.PenCapStyle.RoundCap:
            pen.setCapStyle(Qt.PenCapStyle.SquareCap)
        painter.setPen(pen)
        segments = pack_primitives(QLineF, np.column_stack([self._starts, self._ends]).view(float))
        painter.drawLines(*segments.drawargs())


class BandRenderer(MarkRenderer):
    def __init__(self, mark: Band, style: RenderStyle) -> None:
        super().__init__(style)
        self._mark = mark

    def update_geometry(self, projection: ViewProjection) -> None:
        mark = self._mark
        x = projection.x.to_pixels(mark.x)
        edges = projection.y.to_pixels(mark.low), projection.y.to_pixels(mark.high)
        is_defined = ~np.isnan(x + edges[0] + edges[1])
        self._outlines = []
        defined_runs = np.flatnonzero(np.diff(is_defined, prepend=False, append=False))
        width = projection.x.length
        for start, end in defined_runs.reshape(-1, 2):
            indices = np.arange(start, end)[:: 1 if x[start] <= x[end - 1] else -1]
            low, high = (self._clamp_edge(x[indices], y[indices], width) for y in edges)
            self._outlines.append(_to_polygon(np.append(low, high[::-1])))

    @staticmethod
    def _clamp_edge(x: Array, y: Array, width: float) -> Array:
        """Clamp `x` to just outside the view, interpolating `y` at the clamped positions."""
        clamped_x = x.clip(-CLIP_MARGIN, width + CLIP_MARGIN)
        y = np.where(clamped_x == x, y, np.interp(clamped_x, x, y))
        return simplify_polyline(clamped_x + 1j * y.clip(-MAX_COORDINATE, MAX_COORDINATE))

    def draw(self, painter: QPainter) -> None:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(self.style.theme.get_colour(self._mark.colour, self._mark.opacity))
        for outline in self._outlines:
            painter.drawPolygon(outline)


def create_bar_pen(mark: Bars, style: RenderStyle) -> QPen:
    return style.create_pen(mark.colour, 1, opacity=min(1, 1.5 * mark.opacity))


class BarsRenderer(MarkRenderer):
    def __init__(self, mark: Bars, style: RenderStyle) -> None:
        super().__init__(style)
        self._mark = mark

    def update_geometry(self, projection: ViewProjection) -> None:
        mark = self._mark

        def to_sorted_pixels(span: AxisSpan, *sides: Array) -> Array:
            pixels = span.to_pixels(sides).clip(-CLIP_MARGIN, span.length + CLIP_MARGIN)
            return np.sort(pixels, axis=0)

        left, right = to_sorted_pixels(projection.x, mark.left, mark.right)
        top, bottom = to_sorted_pixels(projection.y, mark.bottom, mark.top)
        boxes = np.column_stack([left, top, right - left, bottom - top])
        self._boxes = boxes[(right > left) & (bottom > top)]
        self.is_expensive = len(self._boxes) > RASTER_THRESHOLD / 4

    def draw(self, painter: QPainter) -> None:
        if not len(self._boxes):
            return
        # Outlines separate adjacent bars, but would cover the fill of narrow ones.
        has_outline = np.median(self._boxes[:, 2]) > 4 * self.style.scale
        painter.setPen(create_bar_pen(self._mark, self.style) if has_outline else Qt.PenStyle.NoPen)
        painter.setBrush(self.style.theme.get_colour(self._mark.colour, self._mark.opacity))
        boxes = pack_primitives(QRectF, self._boxes)
        painter.drawRects(*boxes.drawargs())
