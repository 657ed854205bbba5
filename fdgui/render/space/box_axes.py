"""The axes of a 3-D figure: the floor and the far walls with their grid, ticks and labels."""

import cmath
import math
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QLineF, QPointF, Qt
from PySide6.QtGui import QPainter, QPolygonF

from engine.core.sample import Array
from fdgui.figures.marks import Axis, Range
from fdgui.render.projection import compute_extent
from fdgui.render.style import BODY_FONT_SIZE, SMALL_FONT_SIZE, RenderStyle
from fdgui.render.text import TextLayout
from fdgui.render.ticks import compute_linear_ticks, generate_tick_steps

from .projection import SpaceProjection

_TICK_LENGTH, _LABEL_GAP = 5, 3
_MAX_TICK_INTERVALS = 7
_MIN_AXIS_LENGTH = 24  # pixels: an axis that points at the viewer is not labelled
_MAX_UPRIGHT_WIDTH = 2.2  # in ems: a longer label is rotated to lie along its axis
_CORNER_CLEARANCE = 0.04  # of a floor axis: a label nearer to its end would meet the next axis's


class _Tick(NamedTuple):
    position: float  # from 0 to 1
    text: TextLayout


def _to_point(pixel: complex) -> QPointF:
    return QPointF(pixel.real, pixel.imag)


@lru_cache(maxsize=64)
def _list_tick_sets(extent: Range, style: RenderStyle) -> list[list[_Tick]]:
    """Return the candidate ticks for `extent`, in order of decreasing density."""
    low, high = extent
    return [
        [
            _Tick((value - low) / (high - low), style.lay_out_text(label, SMALL_FONT_SIZE))
            for value, label in compute_linear_ticks(low, high, step)
        ]
        for step in generate_tick_steps((high - low) / _MAX_TICK_INTERVALS)
    ]


def _select_ticks(axis: Axis, direction: complex, style: RenderStyle) -> list[_Tick]:
    """Return the densest ticks whose labels do not overlap on an edge of pixel `direction`."""
    for ticks in _list_tick_sets(compute_extent(axis), style):
        if all(
            abs(offset.imag) >= a.text.height
            or abs(offset.real) >= (a.text.width + b.text.width + a.text.height) / 2
            for a, b in pairwise(ticks)
            for offset in [(b.position - a.position) * direction]
        ):
            return ticks
    return []


def measure_vertical_axis(axis: Axis, style: RenderStyle) -> float:
    """Return the width in pixels of the vertical axis's ticks and label."""
    tick_width = max((tick.text.width for tick in _select_ticks(axis, 1e6j, style)), default=0)
    # Rounded up, so that the box keeps its size while a slider changes the ticks.
    tick_width = 16 * style.scale * math.ceil(tick_width / (16 * style.scale))
    return tick_width + (_TICK_LENGTH + 3 * _LABEL_GAP + 1.5 * BODY_FONT_SIZE) * style.scale


class BoxAxes:
    def __init__(
        self, axes: tuple[Axis, Axis, Axis], projection: SpaceProjection, style: RenderStyle
    ) -> None:
        self._axes, self._projection, self._style = axes, projection, style
        near_x, near_y = (projection.view_direction[:2] > 0).astype(float)
        self._far_corner = np.array([1 - near_x, 1 - near_y, 0])
        side_corners = np.array([[1 - near_x, near_y, 0], [near_x, 1 - near_y, 0]])
        left_corner = side_corners[projection.to_pixels(side_corners).real.argmin()]
        # The labelled edges: the floor's two near ones, and the leftmost vertical one.
        starts = np.array([[0, near_y, 0], [near_x, 0, 0], left_corner])
        self._edge_starts = projection.to_pixels(starts).tolist()
        self._edge_vectors = (projection.to_pixels(starts + np.eye(3)) - self._edge_starts).tolist()
        self._ticks = [
            _select_ticks(axis, vector, style)
            for axis, vector in zip(axes, self._edge_vectors, strict=True)
        ]

    def paint_walls(self, painter: QPainter) -> None:
        style, unit_vectors = self._style, np.eye(3)
        grid_lines: list[Array] = []
        for normal in range(3):
            origin = self._far_corner * unit_vectors[normal]
            first, second = (k for k in range(3) if k != normal)
            u, v = unit_vectors[first], unit_vectors[second]
            corners = self._projection.to_pixels(origin + np.array([0 * u, u, u + v, v]))
            painter.setPen(style.create_pen("grid", 1))
            painter.setBrush(style.theme.get_colour("grid", 0.45 if normal == 2 else 0.22))
            painter.drawPolygon(QPolygonF(list(map(_to_point, corners.tolist()))))
            for index, across in ((first, v), (second, u)):
                starts = (origin + t.position * unit_vectors[index] for t in self._ticks[index])
                grid_lines += [np.array([start, start + across]) for start in starts]
        pixels = self._projection.to_pixels(np.reshape(grid_lines, (-1, 2, 3))).tolist()
        painter.drawLines([QLineF(_to_point(start), _to_point(end)) for start, end in pixels])
        painter.setBrush(Qt.BrushStyle.NoBrush)

    def paint_labels(self, painter: QPainter) -> None:
        """Paint the labelled edges, which no part of the surface can hide."""
        for index in range(3):
            if abs(self._edge_vectors[index]) >= _MIN_AXIS_LENGTH * self._style.scale:
                self._paint_axis(painter, index)

    def _paint_axis(self, painter: QPainter, index: int) -> None:
        style, start, vector = self._style, self._edge_starts[index], self._edge_vectors[index]
        normal = 1j * vector / abs(vector)
        if ((start + vector / 2 - self._find_floor_centre()) / normal).real < -1e-6:
            normal = -normal
        normal = -1 if index == 2 else normal
        tick_length, gap = _TICK_LENGTH * style.scale, _LABEL_GAP * style.scale
        lines = [QLineF(_to_point(start), _to_point(start + vector))]
        label_extent = 0.0
        for position, text in self._ticks[index]:
            pixel = start + position * vector
            lines.append(QLineF(_to_point(pixel), _to_point(pixel + tick_length * normal)))
            if index == 2 or _CORNER_CLEARANCE < position < 1 - _CORNER_CLEARANCE:
                extent = abs(normal.real) * text.width + abs(normal.imag) * text.font_size
                label_extent = max(label_extent, extent)
                centre = pixel + (tick_length + gap + extent / 2) * normal
                colour = style.theme.get_colour("muted")
                text.paint(painter, centre.real - text.width / 2, centre.imag, colour)
        painter.setPen(style.create_pen("muted", 1))
        painter.drawLines(lines)

        max_width = max(1.15 * abs(vector), 120 * style.scale)
        label = style.lay_out_text(self._axes[index].label, BODY_FONT_SIZE, max_width)
        distance = tick_length + 2 * gap + label_extent + label.height / 2
        painter.save()
        painter.translate(_to_point(start + vector / 2 + distance * normal))
        if label.width > _MAX_UPRIGHT_WIDTH * label.font_size or index == 2:
            painter.rotate((math.degrees(cmath.phase(vector)) + 90.01) % 180 - 90.01)
        label.paint(painter, -label.width / 2, 0, style.theme.get_colour("foreground"))
        painter.restore()

    def _find_floor_centre(self) -> complex:
        """Return a pixel just above the floor's centre, so that it is on no edge at elevation 0."""
        return complex(self._projection.to_pixels([0.5, 0.5, 0.01]))
