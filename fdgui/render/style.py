"""A theme and a scale factor, from which pens and text layouts are created."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPen

from engine.core.lazy_dataclass import dataclass
from fdgui.figures.marks import Colour, DashStyle

from .text import TextLayout, shrink_to_fit, typeset_line, wrap_balanced
from .theme import Theme

TITLE_FONT_SIZE, BODY_FONT_SIZE, SMALL_FONT_SIZE = 16, 14, 13  # pixels
DASH_PATTERNS = {"dashed": [3.2, 2.0], "dotted": [1.0, 1.4]}  # on and off, in line widths


@dataclass(frozen=True)
class RenderStyle:
    theme: Theme
    scale: float = 1
    is_export: bool = False  # draw exact vector shapes instead of sprites, and omit drag grips

    def lay_out_text(
        self,
        text: str,
        font_size: float = BODY_FONT_SIZE,
        max_width: float = 1e9,
        bold: bool = False,
    ) -> TextLayout:
        """Lay out one line within `max_width`: elided on screen, shrunk in an export."""
        if self.is_export:
            return shrink_to_fit(text, round(font_size * self.scale), max_width, bold)
        return typeset_line(text, round(font_size * self.scale), bold).elide(max_width)

    def lay_out_lines(
        self, text: str, font_size: float, max_width: float, bold: bool = False, max_lines: int = 3
    ) -> list[TextLayout]:
        """Lay out `text`: wrapped in an export, on one line on screen to keep the layout stable."""
        if self.is_export:
            return wrap_balanced(text, round(font_size * self.scale), max_width, bold, max_lines)
        width = self.lay_out_text(text, font_size, bold=bold).width
        if width > max(max_width, 0):  # shrink to no less than 72% before eliding
            fitting_size = int(font_size * self.scale * max_width / width * 0.98) / self.scale
            font_size = max(fitting_size, 0.72 * font_size)
        return [self.lay_out_text(text, font_size, max_width, bold)]

    def create_pen(
        self, colour: Colour, width: float, dash: DashStyle = "solid", opacity: float = 1
    ) -> QPen:
        pen = QPen(self.theme.get_colour(colour, opacity), width * self.scale)
        pen.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
        # Round caps would overlap and show as dark spots where translucent segments meet.
        has_round_caps = dash == "solid" and opacity == 1
        pen.setCapStyle(Qt.PenCapStyle.RoundCap if has_round_caps else Qt.PenCapStyle.FlatCap)
        if dash != "solid":
            pen.setDashPattern([length * max(1, 2 / width) for length in DASH_PATTERNS[dash]])
        return pen

    def paint_text_background(
        self, painter: QPainter, box: QRectF, opacity: float, has_border: bool = False
    ) -> None:
        """Fill `box` with the background colour, as a rounded rectangle behind text."""
        painter.setPen(
            self.create_pen("muted", 1, opacity=0.45) if has_border else Qt.PenStyle.NoPen
        )
        painter.setBrush(self.theme.get_colour("background", opacity))
        painter.drawRoundedRect(box, 4 * self.scale, 4 * self.scale)
