"""Marker symbols for scatter plots."""

import math
from functools import lru_cache
from typing import NamedTuple

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPixmap, QPolygonF

from fdgui.figures.marks import Markers, MarkerSymbol

from .theme import Theme


def _compute_radial_vertices(
    vertex_count: int, rotation: float, *radii: float
) -> list[tuple[float, float]]:
    """Return vertices that cycle through `radii`, clockwise from `rotation` degrees (0 is up)."""
    angles = (math.radians(rotation + 360 * k / vertex_count) for k in range(vertex_count))
    return [
        (radii[k % len(radii)] * math.sin(angle), -radii[k % len(radii)] * math.cos(angle))
        for k, angle in enumerate(angles)
    ]


def _compute_plus_vertices(
    rotation: float, arm_length: float, half_width: float
) -> list[tuple[float, float]]:
    arm_vertices = (
        complex(-half_width, -arm_length),
        complex(half_width, -arm_length),
        complex(half_width, -half_width),
    )
    vertices = (vertex * 1j ** (k + rotation / 90) for k in range(4) for vertex in arm_vertices)
    return [(vertex.real, vertex.imag) for vertex in vertices]


# Scaled to have about the visual weight of a unit circle.
SYMBOL_VERTICES: dict[MarkerSymbol, list[tuple[float, float]]] = {
    "triangle": _compute_radial_vertices(3, 0, 1.42),
    "down": _compute_radial_vertices(3, 180, 1.42),
    "square": _compute_radial_vertices(4, 45, 1.24),
    "diamond": _compute_radial_vertices(4, 0, 1.28),
    "hexagon": _compute_radial_vertices(6, 0, 1.12),
    "star": _compute_radial_vertices(10, 0, 1.5, 0.7),
    "plus": _compute_plus_vertices(0, 1.2, 0.44),
    "cross": _compute_plus_vertices(45, 1.25, 0.17),
}
MAX_VERTEX_RADIUS = 1.5  # upper bound on the distance of a vertex from the centre


class Marker(NamedTuple):
    """A symbol with its fill and edge colours as 0xAARRGGBB."""

    symbol: MarkerSymbol
    fill: int
    edge: int

    @classmethod
    def from_mark(cls, mark: Markers, theme: Theme) -> Marker:
        fill, edge = theme.get_colour(mark.colour), theme.get_colour("background")
        if mark.colour.startswith("class") and mark.symbol != "centre":
            # The decision region behind the marker has the same hue, so the edge needs contrast.
            edge = fill.lighter(140) if theme.is_dark else fill.darker(150)
        return cls(mark.symbol, fill.rgba(), edge.rgba())

    def paint(self, painter: QPainter, centres: list[QPointF], size: float, scale: float) -> None:
        """Paint the marker at `centres`. `size` is its diameter in pixels, including `scale`."""
        fill, edge, radius = QColor.fromRgba(self.fill), QColor.fromRgba(self.edge), size / 2
        # The edge separates overlapping markers, but would cover the fill of a small one.
        edge_width = min(max(size / scale - 4, 0) / 4, 0.9) * scale
        if self.symbol == "ring":
            painter.setPen(QPen(fill, min(size / 5, 1.5 * scale)))
            painter.setBrush(Qt.BrushStyle.NoBrush)
        elif self.symbol == "centre":
            painter.setPen(QPen(edge, 2 * scale))
            painter.setBrush(fill)
            radius += scale
        elif edge_width and self.symbol != "cross":
            painter.setPen(QPen(edge, edge_width, j=Qt.PenJoinStyle.RoundJoin))
            painter.setBrush(fill)
            radius += edge_width / 4
        else:
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(fill)

        polygon = _build_polygon(self.symbol, radius) if self.symbol in SYMBOL_VERTICES else None
        for centre in centres:
            if polygon is None:
                painter.drawEllipse(centre, radius, radius)
            else:
                painter.drawPolygon(polygon.translated(centre))
        if self.symbol == "centre":
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(edge)
            crosshair = _build_polygon("cross", size * 0.27)
            for centre in centres:
                painter.drawPolygon(crosshair.translated(centre))


def _build_polygon(symbol: MarkerSymbol, radius: float) -> QPolygonF:
    return QPolygonF([QPointF(x * radius, y * radius) for x, y in SYMBOL_VERTICES[symbol]])


@lru_cache(maxsize=64)
def render_sprite_sheet(
    markers: tuple[Marker, ...], size: float, scale: float, device_pixel_ratio: float
) -> QPixmap:
    """Return a pixmap with `markers` in one row of square cells, in device pixels."""
    sprite_size = 2 * math.ceil((MAX_VERTEX_RADIUS * size / 2 + 2 * scale) * device_pixel_ratio)
    pixmap = QPixmap(sprite_size * len(markers), sprite_size)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.scale(device_pixel_ratio, device_pixel_ratio)
        for k, marker in enumerate(markers):
            centre = QPointF(k + 0.5, 0.5) * sprite_size / device_pixel_ratio
            marker.paint(painter, [centre], size, scale)
    return pixmap
