"""Plot axes: ticks, tick labels, axis labels and grid lines."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from PySide6.QtCore import QLineF, QPointF, QRectF
from PySide6.QtGui import QPainter, QPen
from PySide6.QtWidgets import QGraphicsItem, QGraphicsObject

from fdgui.figures.marks import Axis, Range

from .exception_guard import report_exceptions
from .projection import AxisSpan
from .style import BODY_FONT_SIZE, SMALL_FONT_SIZE, RenderStyle
from .text import TextLayout, wrap_balanced
from .ticks import (
    Ticks,
    compute_linear_ticks,
    compute_log_ticks,
    generate_tick_steps,
    select_min_tick_step,
)

TICK_LENGTH, TICK_LABEL_GAP = 4, 4  # pixels; the gap is on each side of a tick label
LABEL_LINE_HEIGHT = 1.35 * BODY_FONT_SIZE  # pixels per line
_MAX_TICK_LINE_COUNT = 3


class AxisTick(NamedTuple):
    pixel: float
    centre: float  # differs from `pixel` if the label is shifted to stay on the page
    lines: Sequence[TextLayout]

    @property
    def text(self) -> TextLayout:
        """The widest of `lines`."""
        return max(self.lines, key=lambda line: line.width)

    @property
    def height(self) -> float:
        return sum(line.height for line in self.lines)


class PlotAxisItem(QGraphicsObject):
    """An axis painted with non-cosmetic pens, so that it scales to any export resolution."""

    def __init__(self, side: Literal["left", "bottom", "right"], parent: QGraphicsItem) -> None:
        self._page = QRectF()
        super().__init__(parent)
        self._side, self._is_horizontal = side, side == "bottom"
        self._selection_key: object = None
        self.ticks: list[AxisTick] = []
        self._label_lines: list[TextLayout] = []

    def wrap_label(self, axis: Axis, max_width: float, style: RenderStyle) -> float:
        """Wrap `axis.label` to `max_width` and return its height in pixels."""
        self._label_lines = []
        if axis.label:
            self._label_lines = style.lay_out_lines(
                axis.label, BODY_FONT_SIZE, max_width, max_lines=2
            )
        return LABEL_LINE_HEIGHT * style.scale * len(self._label_lines)

    def select_ticks(
        self,
        axis: Axis,
        span: AxisSpan,
        style: RenderStyle,
        max_width: float,
        page_range: Range = (-math.inf, math.inf),
    ) -> None:
        """Select the densest ticks whose labels do not overlap.

        Each label is limited to `max_width` and is shifted to lie within `page_range`.
        """
        if (key := (axis, span, style, max_width, page_range)) == self._selection_key:
            return
        self._selection_key, self._axis, self._style = key, axis, style
        # A horizontal label is wrapped before the axis length is known, since it sets the height.
        if not self._is_horizontal:
            self.wrap_label(axis, span.length, style)
        for ticks in self._generate_tick_sets(axis, span, style):
            pixels = span.to_pixels([value for value, _ in ticks]).tolist()
            visible_ticks = sorted(
                (pixel, text)
                for pixel, (_, text) in zip(pixels, ticks, strict=True)
                if -0.5 <= pixel <= span.length + 0.5
            )
            if self._is_horizontal and axis.ticks:
                # Named ticks are limited to the tick spacing instead of being dropped.
                gaps = [b[0] - a[0] - 8 * style.scale for a, b in pairwise(visible_ticks)]
                max_width = max(min(gaps, default=max_width), 3.5 * SMALL_FONT_SIZE * style.scale)
            self.ticks = []
            for pixel, label in visible_ticks:
                lines = self._lay_out_tick_label(label, max_width, span.length / len(visible_ticks))
                half_width = max(line.width for line in lines) / 2
                centre = min(max(pixel, page_range[0] + half_width), page_range[1] - half_width)
                self.ticks.append(AxisTick(pixel, centre, lines))
            if all(self._are_separated(*pair) for pair in pairwise(self.ticks)):
                return
        self.ticks = self.ticks[:1]

    def _lay_out_tick_label(self, label: str, max_width: float, spacing: float) -> list[TextLayout]:
        """Return the lines of `label`. A row's name wraps if the tick `spacing` has room."""
        style = self._style
        line = style.lay_out_text(label, SMALL_FONT_SIZE, max_width)
        if self._is_horizontal or not self._axis.ticks or " " not in label:
            return [line]
        line_count = min(int(spacing / line.height) - 1, _MAX_TICK_LINE_COUNT)
        if line_count < 2:
            return [line]
        font_size = round(SMALL_FONT_SIZE * style.scale)
        return wrap_balanced(label, font_size, max_width, False, line_count)

    def _generate_tick_sets(
        self, axis: Axis, span: AxisSpan, style: RenderStyle
    ) -> Iterator[Ticks]:
        """Yield candidate tick sets in order of decreasing density."""
        low, high = sorted(span[:2])
        if axis.ticks is not None:
            for stride in range(1, len(axis.ticks) + 2):
                yield list(axis.ticks[::stride])
            return
        length = span.length / style.scale
        if axis.log and high - low >= 1:
            if high - low < 2.5:
                ticks = compute_log_ticks(low, high, (1, 2, 5), 1)
                yield [tick for tick in ticks if tick[0] >= 1 or not axis.integer_ticks]
            for decades in generate_tick_steps(max(1, (high - low) / 8)):
                ticks = compute_log_ticks(low, high, (1,), int(decades))
                yield [tick for tick in ticks if tick[0] >= 1 or not axis.integer_ticks]
            return
        low, high = span.position_to_value(low), span.position_to_value(high)
        spacing = select_min_tick_step(high - low, length)
        for step in generate_tick_steps(max(spacing, axis.integer_ticks)):
            yield compute_linear_ticks(low, high, step)

    def _are_separated(self, first: AxisTick, second: AxisTick) -> bool:
        min_distance = (first.height + second.height) / 2
        if self._is_horizontal:
            min_distance = (first.text.width + second.text.width) / 2 + 7 * self._style.scale
        return second.centre - first.centre >= min_distance

    def compute_width(self) -> float:
        """Return the width of a vertical axis, rounded up so that it rarely changes with ticks."""
        digit_width = self._style.lay_out_text("0", SMALL_FONT_SIZE).width or 1
        max_label_width = max((tick.text.width for tick in self.ticks), default=0)
        digit_count = 0.0
        if max_label_width and self._axis.has_tick_labels:
            digit_count = 3.5 + 1.5 * math.ceil(max(0, max_label_width / digit_width - 3.5) / 1.5)
        label_height = LABEL_LINE_HEIGHT * len(self._label_lines)
        label_gaps = 2 * TICK_LABEL_GAP * self._axis.has_tick_labels
        margin = (TICK_LENGTH + label_gaps + label_height) * self._style.scale
        return digit_count * digit_width + margin

    def lay_out(self, area: QRectF, page: QRectF, label_distance: float) -> None:
        """Position the axis along a side of `area`, with its label `label_distance` from it."""
        self.prepareGeometryChange()
        self._page = page
        # Only the last of a figure's several layout passes is painted.
        self._pending_layout: tuple[QRectF, float] | None = area, label_distance

    def _compute_geometry(self, area: QRectF, label_distance: float) -> None:
        scale = self._style.scale
        # Positions are relative to `origin`: `tangent` is along the axis, `normal` points outwards.
        if self._is_horizontal:
            origin = area.bottomLeft() + QPointF(0, self._line_width // 2)
            tangent, normal = QPointF(1, 0), QPointF(0, 1)
        elif self._side == "left":
            origin = area.topLeft() - QPointF((self._line_width + 1) // 2, 0)
            tangent, normal = QPointF(0, 1), QPointF(-1, 0)
        else:
            origin = area.topRight()
            tangent, normal = QPointF(0, 1), QPointF(1, 0)
        length, grid_length = area.size().toTuple()[:: 1 if self._is_horizontal else -1]
        has_frame = self._side != "right"  # a colour bar has its own outline
        has_frame &= self._axis.ticks != () or bool(self._axis.label)  # a diagram has no axes
        self._grid_lines: list[QLineF] = []
        self._axis_lines = [self._snap_line(origin, origin + tangent * length)] if has_frame else []
        self._tick_labels: list[tuple[TextLayout, float, float]] = []
        for tick in self.ticks:
            pixel, centre, text = tick.pixel, tick.centre, tick.text
            tick_start = origin + tangent * pixel
            if has_frame and 1 < pixel < length - 1:
                grid_end = tick_start - normal * grid_length
                self._grid_lines.append(self._snap_line(tick_start - normal, grid_end))
            tick_end = tick_start + normal * TICK_LENGTH * scale
            self._axis_lines.append(self._snap_line(tick_start, tick_end))
            half_extent = text.height / 2 - scale if self._is_horizontal else text.width / 2
            centre_distance = (TICK_LENGTH + TICK_LABEL_GAP) * scale + half_extent
            label_centre = origin + tangent * centre + normal * centre_distance
            for row, line in enumerate(tick.lines if self._axis.has_tick_labels else ()):
                left = label_centre.x() + text.width / 2 - line.width
                offset = (row - (len(tick.lines) - 1) / 2) * line.height
                self._tick_labels.append((line, left, label_centre.y() + offset))
        if self._is_horizontal and self._label_lines:
            max_lines = len(self._label_lines)
            self._label_lines = self._style.lay_out_lines(
                self._axis.label, BODY_FONT_SIZE, length, max_lines=max_lines
            )
        label_height = sum(line.height for line in self._label_lines)
        midpoint = origin + tangent * length / 2
        self._label_position = midpoint + normal * (label_distance - label_height / 2)

    @property
    def _line_width(self) -> int:
        return max(1, round(self._style.scale))

    def _snap_line(self, start: QPointF, end: QPointF) -> QLineF:
        """Return the horizontal or vertical line from `start` to `end`, aligned to pixels."""
        pixel_offset = self._line_width % 2 / 2
        coordinates = start.x(), start.y(), end.x(), end.y()
        return QLineF(*(int(coordinate + 1e-6) + pixel_offset for coordinate in coordinates))

    def boundingRect(self) -> QRectF:
        return self._page

    @report_exceptions
    def paint(self, painter: QPainter, *_: object) -> None:
        if self._pending_layout:
            self._compute_geometry(*self._pending_layout)
            self._pending_layout = None
        painter.setClipRect(self._page)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        theme = self._style.theme
        muted_colour = theme.get_colour("muted")
        painter.setPen(QPen(theme.get_colour("grid"), self._line_width))
        painter.drawLines(self._grid_lines)
        painter.setPen(QPen(muted_colour, self._line_width))
        painter.drawLines(self._axis_lines)
        for text, left, centre_y in self._tick_labels:
            text.paint(painter, left, centre_y, muted_colour)
        painter.translate(self._label_position)
        painter.rotate(0 if self._is_horizontal else -90)
        for row, line in enumerate(self._label_lines):
            centre_y = (row - (len(self._label_lines) - 1) / 2) * line.height
            line.paint(painter, -line.width / 2, centre_y, theme.get_colour("foreground"))
