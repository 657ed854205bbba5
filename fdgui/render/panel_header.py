"""A panel's title, and the header that a grid's panels share, for the window and for export."""

import math
import re

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter

from fdgui.figures.grid_header import GridHeader
from fdgui.figures.marks import PanelTitle
from fdgui.figures.number_format import format_compact

from .colour_maps import LEVEL_COUNT, build_colour_map
from .legend import ROW_HEIGHT, TITLE_LEGEND_GAP, Legend
from .mark_renderer import SMOOTH_RENDER_HINTS
from .pyqtgraph_support import to_qimage
from .style import BODY_FONT_SIZE, SMALL_FONT_SIZE, TITLE_FONT_SIZE, RenderStyle

_LINE_HEIGHT, _TITLE_HEIGHT = 18, 26
_PADDING, _TEXT_GAP = 10, 6
_MIN_ONE_LINE_WIDTH = 380  # a narrower panel has its risks on a second line
_COLOUR_BAR_SIZE = 90, 12
_MAX_LEGEND_ROWS = 3
_MIN_TEXT_WIDTH = 40


class PanelTitleLayout:
    """The name, then the risks. The line count depends only on `width`, so rows stay aligned."""

    def __init__(self, title: PanelTitle, width: float, style: RenderStyle) -> None:
        self._title, self._style, width = title, style, max(width, _MIN_TEXT_WIDTH)
        self._is_one_line = width >= _MIN_ONE_LINE_WIDTH * style.scale or not title.risks
        (self._risks,) = style.lay_out_lines(title.risks or " ", SMALL_FONT_SIZE, width, False, 1)
        if self._is_one_line and title.risks:
            # Digits vary in number, which must not make the name change size under a slider.
            template = type(title.risks)(re.sub(r"[\d.]+", "0.0000", title.risks))
            risks_width = max(
                self._risks.width, style.lay_out_text(template, SMALL_FONT_SIZE).width
            )
            width -= risks_width + _TEXT_GAP * style.scale
        fitting_names = (
            name
            for name, longest_name in title.abbreviations
            if style.lay_out_text(longest_name, BODY_FONT_SIZE, bold=True).width <= width
        )
        name = next(
            fitting_names, title.abbreviations[-1][0] if title.abbreviations else title.name
        )
        (self._name,) = style.lay_out_lines(name or " ", BODY_FONT_SIZE, width, True, 1)
        self.height = _LINE_HEIGHT * style.scale * (1 if self._is_one_line else 2)

    def paint(self, painter: QPainter, area: QRectF) -> None:
        """Paint the title directly above `area`, the data area."""
        theme, line_height = self._style.theme, _LINE_HEIGHT * self._style.scale
        last_y = area.top() - line_height / 2 - 3 * self._style.scale
        width = max(area.width(), self._name.width, self._risks.width)
        left = area.center().x() - width / 2
        if self._is_one_line:
            width = max(width, self._name.width + self._risks.width + line_height / 2)
            left = area.center().x() - width / 2
        name_y = last_y if self._is_one_line else last_y - line_height
        self._name.paint(painter, left, name_y, theme.get_colour(self._title.colour))
        risks_left = left + width - self._risks.width if self._is_one_line else left
        self._risks.paint(painter, risks_left, last_y, theme.get_colour("foreground"))


class GridHeaderLayout:
    """The title, then the legend with a horizontal colour bar at its right.

    In an export they share one row if they fit. On screen a changing title would move the panels.
    """

    def __init__(
        self, header: GridHeader, width: float, style: RenderStyle, has_small_title: bool = False
    ) -> None:
        self._header, self._style, scale = header, style, style.scale
        self._left, self._right = _PADDING * scale, width - _PADDING * scale
        content_width = max(self._right - self._left, _MIN_TEXT_WIDTH)
        font_size = BODY_FONT_SIZE + 1 if has_small_title else TITLE_FONT_SIZE
        self._title_lines = style.lay_out_lines(
            header.title, font_size, content_width, not has_small_title
        )
        extra_title_height = sum(line.height for line in self._title_lines[1:])
        title_height = _TITLE_HEIGHT * scale + extra_title_height if header.title else 0
        self._legend_top = 0.7 * _PADDING * scale + title_height

        self._bar_labels, self._bar_width = [], 0.0
        if colour_scale := header.colour_scale:
            low, high = (format_compact(x, 2) for x in (colour_scale.low, colour_scale.high))
            self._bar_labels = [
                style.lay_out_text(text, SMALL_FONT_SIZE, content_width / 4)
                for text in (colour_scale.label, low, high)
            ]
            self._bar_width = sum(text.width for text in self._bar_labels)
            self._bar_width += (_COLOUR_BAR_SIZE[0] + 4 * _TEXT_GAP) * scale
        legend_width = max(content_width - self._bar_width, _MIN_TEXT_WIDTH)
        self._legend = Legend(
            header.marks, legend_width, _MAX_LEGEND_ROWS * ROW_HEIGHT * scale, style
        )
        legend_height = max(self._legend.height, ROW_HEIGHT * scale * bool(colour_scale))
        self._legend_left = self._left
        if style.is_export and header.title and len(self._title_lines) == 1:
            legend_left = self._right - self._bar_width - self._legend.width
            title_right = self._left + self._title_lines[0].width + TITLE_LEGEND_GAP * scale
            if self._legend.row_count <= 1 and title_right <= legend_left:
                self._legend_left = legend_left
                legend_height = (_TITLE_HEIGHT + ROW_HEIGHT) * scale / 2
                self._legend_top -= legend_height
        has_content = title_height or legend_height
        self.height = math.ceil(self._legend_top + legend_height) if has_content else 0

    def paint(self, painter: QPainter) -> None:
        painter.setRenderHints(SMOOTH_RENDER_HINTS)
        scale, colour = self._style.scale, self._style.theme.get_colour("foreground")
        centre_y = (0.7 * _PADDING + _TITLE_HEIGHT / 2) * scale
        for row, line in enumerate(self._title_lines):
            line.paint(painter, self._left, centre_y + row * line.height, colour)
        self._legend.paint(painter, QPointF(self._legend_left, self._legend_top))
        self._paint_colour_bar(painter)

    def _paint_colour_bar(self, painter: QPainter) -> None:
        if not (colour_scale := self._header.colour_scale):
            return
        theme, scale = self._style.theme, self._style.scale
        label, low, high = self._bar_labels
        gap, centre_y = _TEXT_GAP * scale, self._legend_top + ROW_HEIGHT * scale / 2
        width, height = (length * scale for length in _COLOUR_BAR_SIZE)
        bar = QRectF(self._right - high.width - gap - width, centre_y - height / 2, width, height)
        colours = build_colour_map(theme, colour_scale.colour)[None, :LEVEL_COUNT]
        painter.drawImage(bar, to_qimage(colours.repeat(8, axis=0)))
        label.paint(
            painter, self._right - self._bar_width, centre_y, theme.get_colour("foreground")
        )
        low.paint(painter, bar.left() - gap - low.width, centre_y, theme.get_colour("muted"))
        high.paint(painter, bar.right() + gap, centre_y, theme.get_colour("muted"))
