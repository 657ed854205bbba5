"""The legend: rows of entries above the data, or a column beside it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QPainter

from fdgui.figures.marks import (
    Band,
    Bars,
    ClassField,
    Line,
    Mark,
    Markers,
    ReferenceLine,
    Rug,
    ScalarField,
    TextLabel,
    ValueMarkers,
)

from .colour_maps import LEVEL_COUNT, build_colour_map
from .field_renderer import compute_class_pixels
from .markers import Marker
from .pyqtgraph_support import to_qimage
from .shapes import create_bar_pen
from .style import SMALL_FONT_SIZE, RenderStyle
from .text import TextLayout

ROW_HEIGHT = 20
SWATCH_GAP, ENTRY_GAP = 6, 18  # pixels after a swatch, and after an entry
TITLE_LEGEND_GAP = 28  # the minimum, when a title and a legend share a row
MAX_ENTRY_WIDTH = 420
LINE_SWATCH_WIDTH = 26


class LegendEntry(NamedTuple):
    marks: list[Mark]
    text: TextLayout
    left: float
    swatch_width: float
    row: int


class Legend:
    """Marks with the same `legend` share one entry, whose swatch overlays them."""

    def __init__(
        self,
        marks: Sequence[Mark],
        width: float,
        height: float,
        style: RenderStyle,
        is_column: bool = False,
    ) -> None:
        """Lay out the entries; on screen, those beyond `height` become "and N more".

        With `is_column`, each entry has its own row.
        """
        self._style, scale = style, style.scale
        marks_by_name: dict[str, list[Mark]] = {}
        for mark in marks:
            if mark.legend:
                marks_by_name.setdefault(mark.legend, []).append(mark)

        self._entries: list[LegendEntry] = []
        left, row, self.width = 0.0, 0, 0.0
        for name, entry_marks in marks_by_name.items():
            swatch_width = max(map(_get_swatch_width, entry_marks)) * scale
            if is_column:  # aligns the texts
                swatch_width = LINE_SWATCH_WIDTH * scale
            max_entry_width = width if style.is_export else min(width, MAX_ENTRY_WIDTH * scale)
            max_text_width = max_entry_width - swatch_width - SWATCH_GAP * scale
            text = style.lay_out_text(name, SMALL_FONT_SIZE, max_text_width)
            text_width = min(max_text_width, self._measure_stable_width(name))
            entry_width = swatch_width + SWATCH_GAP * scale + text_width
            if left and (is_column or left + entry_width > width):
                left, row = 0, row + 1
            self._entries.append(LegendEntry(entry_marks, text, left, swatch_width, row))
            self.width = max(self.width, left + entry_width)
            left += entry_width + ENTRY_GAP * scale
        row_count = min(row + 1, max(1, int(height / (ROW_HEIGHT * scale)))) if marks_by_name else 0
        if style.is_export and marks_by_name:
            row_count = row + 1  # an export may have no table to name the omitted entries
        if row_count <= row and marks_by_name:
            self._truncate_entries(row_count, width)
        self.row_count = row_count
        self.height = row_count * ROW_HEIGHT * scale

    def _measure_stable_width(self, name: str) -> float:
        """Return one width for "k = 9" and "k = 10", so that slider moves do not reflow rows."""
        placeholder_name = re.sub(r"−?\d+(\.\d+)?", lambda m: "0.000" if m[1] else "00", name)
        widths = [
            self._style.lay_out_text(type(name)(text), SMALL_FONT_SIZE).width
            for text in (name, placeholder_name)
        ]
        return max(widths[0] - ENTRY_GAP * self._style.scale / 2, widths[1])

    def _truncate_entries(self, row_count: int, width: float) -> None:
        overflow_width = self._style.lay_out_text("and 00 more", SMALL_FONT_SIZE).width
        visible_entries = [
            entry
            for entry in self._entries
            if entry.row < row_count - 1
            or (entry.row < row_count and entry.left <= width - overflow_width)
        ] or self._entries[:1]
        hidden_count = len(self._entries) - len(visible_entries) + 1
        text = self._style.lay_out_text(f"and {hidden_count} more", SMALL_FONT_SIZE, width)
        visible_entries[-1] = visible_entries[-1]._replace(marks=[], text=text, swatch_width=0)
        self._entries = visible_entries

    def paint(self, painter: QPainter, top_left: QPointF) -> None:
        scale, text_colour = self._style.scale, self._style.theme.get_colour("foreground")
        for marks, text, left, swatch_width, row in self._entries:
            top, height = (row * ROW_HEIGHT + 4) * scale, (ROW_HEIGHT - 8) * scale
            box = QRectF(left, top, swatch_width, height).translated(top_left)
            # Paint one mark per type: many overlaid translucent lines would look opaque.
            for mark in {type(mark): mark for mark in marks}.values():
                _paint_swatch(painter, mark, box, self._style)
            text_left = box.right() + SWATCH_GAP * scale * bool(marks)
            text.paint(painter, text_left, box.center().y(), text_colour)


def _get_swatch_width(mark: Mark) -> float:
    is_compact = isinstance(mark, Markers | ValueMarkers | Rug | Bars | TextLabel)
    return LINE_SWATCH_WIDTH / 2 if is_compact else LINE_SWATCH_WIDTH


def _paint_swatch(painter: QPainter, mark: Mark, box: QRectF, style: RenderStyle) -> None:
    theme, scale, centre = style.theme, style.scale, box.center()
    match mark:
        case Markers():
            size = min(max(mark.size, 8), 12) * scale
            painter.setOpacity(max(mark.opacity, 0.5))
            Marker.from_mark(mark, theme).paint(painter, [centre], size, scale)
            painter.setOpacity(1)
        case ValueMarkers():
            fill = int(build_colour_map(theme, mark.scale.colour)[LEVEL_COUNT * 3 // 4])
            marker = Marker("circle", fill, theme.get_colour("truth").rgba())
            marker.paint(painter, [centre], 9 * scale, scale)
        case Line() | ReferenceLine():
            opacity = max(mark.opacity, 0.4) if isinstance(mark, Line) else 1
            pen = style.create_pen(mark.colour, min(mark.width, 4), mark.dash, opacity)
            pen.setCapStyle(Qt.PenCapStyle.FlatCap)
            painter.setPen(pen)
            painter.drawLine(QLineF(box.left(), centre.y(), box.right(), centre.y()))
        case Band() | Bars():
            painter.setPen(
                create_bar_pen(mark, style) if isinstance(mark, Bars) else Qt.PenStyle.NoPen
            )
            painter.setBrush(theme.get_colour(mark.colour, mark.opacity))
            painter.drawRect(box)
        case Rug():
            painter.setPen(style.create_pen(mark.colour, 1.3, opacity=0.7))
            tick_positions = (centre.x() + offset * scale for offset in (-5, -1, 1.5, 5))
            painter.drawLines([QLineF(x, box.top(), x, box.bottom()) for x in tick_positions])
        case ScalarField():
            colours = build_colour_map(theme, mark.scale.colour)
            painter.drawImage(box, to_qimage(colours[None, :LEVEL_COUNT]))
        case ClassField():
            one_hot_probabilities = np.eye(mark.probabilities.shape[-1]).repeat(32, axis=0)
            pixels = compute_class_pixels(one_hot_probabilities[None], theme)
            painter.drawImage(box, to_qimage(pixels))
        case TextLabel():
            sample_text = style.lay_out_text("a", SMALL_FONT_SIZE)
            left = centre.x() - sample_text.width / 2
            sample_text.paint(painter, left, centre.y(), theme.get_colour(mark.colour))
