"""Text layout, with the scripts of `MathText` and the formulas of `mark_tex`, but never HTML."""

import math
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QFont, QFontInfo, QFontMetricsF, QGuiApplication, QPainter

from fdgui.figures.inline_tex import decode_formula, split_formulas
from fdgui.figures.marks import MathText
from fdgui.figures.typesetting import EM, GlyphOutlines, typeset_tex

from .outlines import draw_outlines
from .text_recorder import report_painted_text

MAX_TEXT_LENGTH = 1000  # characters: more than fits on any line
SCRIPT_SCALE = 0.74
SCRIPT_OFFSETS = {"_{": 0.24, "^{": -0.42}  # ems below the baseline
# A line may break before a space or an ideograph. A marked formula contains neither.
_WORD_PATTERN = re.compile(r" ?\S[^ \u3040-\u9fff]*")
_MATH_SCALE = 1.17  # the math font has a smaller x-height than the text font
_MAX_FORMULA_HEIGHT = 1.9  # ems, with its margins: a taller formula is shrunk to fit the line


class TextRun(NamedTuple):
    """Characters in one font, offset `x` from the line start and `y` below the baseline."""

    text: str
    font: QFont
    x: float
    y: float
    width: float
    outlines: GlyphOutlines | None = None  # a formula, scaled to `width`, instead of `text`


class TextLayout(NamedTuple):
    runs: tuple[TextRun, ...]
    width: float
    font_size: int
    text: str = ""  # before any elision

    @property
    def height(self) -> float:
        return 1.35 * self.font_size

    def elide(self, max_width: float) -> TextLayout:
        """Return this layout, truncated with an ellipsis if it is wider than `max_width`."""
        if self.width <= max_width or not self.runs:
            return self
        runs = [run for run in self.runs if run.x + run.width <= max_width - self.font_size]
        overflowing_run = next(run for run in self.runs if run not in runs)
        metrics = QFontMetricsF(overflowing_run.font)
        elided_text = metrics.elidedText(
            overflowing_run.text + "…", Qt.TextElideMode.ElideRight, max_width - overflowing_run.x
        )
        width = metrics.horizontalAdvance(elided_text)
        runs.append(overflowing_run._replace(text=elided_text, width=width, outlines=None))
        return self._replace(runs=tuple(runs), width=max(run.x + run.width for run in runs))

    def paint(self, painter: QPainter, left: float, centre_y: float, colour: QColor) -> None:
        painter.setPen(colour)
        baseline = centre_y + 0.35 * self.font_size
        for run in self.runs:
            origin = QPointF(left + run.x, baseline + run.y)
            if run.outlines:
                painter.save()
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                painter.translate(origin)
                painter.scale(*[run.width / run.outlines.advance] * 2)
                draw_outlines(painter, run.outlines, colour)
                painter.restore()
            else:
                painter.setFont(run.font)
                painter.drawText(origin, run.text)
        box = left, centre_y - self.height / 2, self.width, self.height
        report_painted_text(painter, self.text, box)


@lru_cache(maxsize=64)
def create_font(font_size: int, bold: bool = False) -> QFont:
    # Resolve the family name, since SVG viewers do not know Qt's aliases.
    font = QFont(QFontInfo(QGuiApplication.font()).family())
    font.setPixelSize(max(1, font_size))
    font.setBold(bold)
    # Glyph widths must be device-independent, so that one layout is valid for every device.
    font.setHintingPreference(QFont.HintingPreference.PreferVerticalHinting)
    font.setStyleStrategy(QFont.StyleStrategy.NoSubpixelAntialias)
    return font


def to_single_line(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+", " ", text[:MAX_TEXT_LENGTH])


# `typed`, because a `MathText` equals the `str` with the same characters.
@lru_cache(maxsize=2048, typed=True)
def typeset_line(text: str, font_size: int, bold: bool = False) -> TextLayout:
    line = to_single_line(text)
    tokens = re.split(r"([_^]\{|[{}])", line) if isinstance(text, MathText) else [line]
    runs: list[TextRun] = []

    def lay_out_group(
        tokens: Iterator[str], x: float, y: float, font_size: float, is_nested: bool
    ) -> float:
        """Lay out `tokens` from `x` to this group's closing brace, and return the final x."""
        script_x, brace_depth = x, 0
        for token in tokens:
            if token in SCRIPT_OFFSETS and isinstance(text, MathText):
                # Start at `script_x`, so that a subscript and a superscript are stacked.
                script_y = y + SCRIPT_OFFSETS[token] * font_size
                script_size = font_size * SCRIPT_SCALE
                x = max(x, lay_out_group(tokens, script_x, script_y, script_size, True))
            elif token == "}" and is_nested and not brace_depth:
                break
            elif token:
                brace_depth += (token == "{") - (token == "}")
                font = create_font(round(font_size), bold)
                for index, part in enumerate(split_formulas(token)):
                    if part:
                        runs.append(_create_run(part, index % 2 == 1, font, x, y))
                        script_x = x = x + runs[-1].width
        return x

    width = lay_out_group(iter(tokens), 0, 0, font_size, False)
    return TextLayout(tuple(runs), width, font_size, text)


def _create_run(text: str, is_formula: bool, font: QFont, x: float, y: float) -> TextRun:
    if not (is_formula and (outlines := typeset_tex(decode_formula(text)))):
        return TextRun(text, font, x, y, QFontMetricsF(font).horizontalAdvance(text))
    scale = min(_MATH_SCALE, _MAX_FORMULA_HEIGHT * EM / outlines.view_box[3])
    return TextRun("", font, x, y, outlines.advance * scale * font.pixelSize() / EM, outlines)


def wrap_text(text: str, font_size: int, max_width: float) -> list[TextLayout]:
    """Break `text` at spaces or ideographs into lines no wider than `max_width`."""
    lines: list[str] = []
    for word in _WORD_PATTERN.findall(" ".join(text[:MAX_TEXT_LENGTH].split())):
        if lines and typeset_line(type(text)(lines[-1] + word), font_size).width <= max_width:
            lines[-1] += word
        else:
            lines.append(word.lstrip())
    return [shrink_to_fit(type(text)(line), font_size, max_width) for line in lines]


def shrink_to_fit(text: str, font_size: int, max_width: float, bold: bool = False) -> TextLayout:
    """Lay out `text` on one line, reducing `font_size` until it fits in `max_width`."""
    line = typeset_line(text, font_size, bold)
    while line.width > max(max_width, 0) and line.font_size > 1:
        fitting_size = int(line.font_size * max_width / line.width)
        line = typeset_line(text, max(1, min(line.font_size - 1, fitting_size)), bold)
    return line


def wrap_balanced(
    text: str, font_size: int, max_width: float, bold: bool, max_lines: int
) -> list[TextLayout]:
    """Wrap `text` into at most `max_lines` lines of similar length, shrinking it if needed."""
    width = typeset_line(text, font_size, bold).width
    # Exclude spaces inside braces: a subscript or superscript cannot be split.
    space_indices = [m.start() for m in re.finditer(r" +(?![^{]*\})", text)]
    line_count = min(max_lines, len(space_indices) + 1, math.ceil(1.1 * width / max(max_width, 1)))
    if width <= max_width or line_count < 2:
        return [shrink_to_fit(text, font_size, max_width, bold)]
    break_indices = {
        min(space_indices, key=lambda index: abs(index - len(text) * k / line_count))
        for k in range(1, line_count)
    }
    boundaries = [0, *sorted(break_indices), len(text)]
    parts = [type(text)(text[start:end].strip()) for start, end in pairwise(boundaries)]
    font_size = min(shrink_to_fit(part, font_size, max_width, bold).font_size for part in parts)
    return [typeset_line(part, font_size, bold) for part in parts]
