"""Full-width sections above and below a slide's plots: text, legend, formulas and table."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF
from PySide6.QtGui import QPainter

from fdgui.figures.inline_tex import mark_tex
from fdgui.figures.marks import Colour, Line
from fdgui.figures.risk_table import ResultTableData
from fdgui.figures.typesetting import FormulaFragment
from fdgui.figures.view_updates import TypesetFormula
from fdgui.render.formula import compute_font_size, measure_formula_width, paint_formula
from fdgui.render.legend import Legend
from fdgui.render.style import SMALL_FONT_SIZE, RenderStyle

from .content import list_learner_names

HEADING_FONT_SIZE = 23
_FORMULA_FONT_SIZE, _MIN_FORMULA_FONT_SIZE, _FORMULA_ROW_HEIGHT = 17, 14, 34
_FORMULA_GAP = 2  # ems between two formulas on one line
_OPERATORS = tuple("=+−×≤<")
_SUM_BREAK_PATTERN = re.compile(r"(?= [+−] (?![^(]*\)))")
_TABLE_ROW_HEIGHT, _TABLE_COLUMN_GAP = 21, 18


class SlideSection(NamedTuple):
    height: float
    paint: Callable[[QPainter], None]  # with the origin at the section's top left corner


def build_text_section(
    text: str, font_size: int, colour: Colour, width: float, style: RenderStyle, bold: bool = False
) -> SlideSection:
    lines = style.lay_out_lines(text, font_size, width, bold) if text else []

    def paint_section(painter: QPainter) -> None:
        for row, line in enumerate(lines):
            line.paint(painter, 0, (row + 0.5) * line.height, style.theme.get_colour(colour))

    return SlideSection(sum(line.height for line in lines), paint_section)


def build_legend_marks(names: Sequence[str]) -> list[Line]:
    """Return a line for each learner in `names` that appears only in a legend."""
    no_points = np.full(2, np.nan)
    return [Line(no_points, no_points, f"learner{i}", legend=name) for i, name in enumerate(names)]


def build_legend_section(names: Sequence[str], width: float, style: RenderStyle) -> SlideSection:
    marks = build_legend_marks(names)
    legend, gap = Legend(marks, width, width, style), 4 * style.scale * bool(names)
    return SlideSection(legend.height + gap, lambda painter: legend.paint(painter, QPointF(0, gap)))


class FormulaLayout:
    """Lays out the objective and the fitted equation: side by side if they fit, else stacked.

    The font size never increases and stacking is never undone, so animation frames are stable.
    """

    def __init__(self, style: RenderStyle) -> None:
        self._style = style
        self._font_size = _FORMULA_FONT_SIZE * style.scale
        self._is_side_by_side = True

    @property
    def is_legible(self) -> bool:
        """False if a formula that cannot be wrapped has made the font too small."""
        return self._font_size >= 0.9 * _MIN_FORMULA_FONT_SIZE * self._style.scale

    def build_section(self, formula: TypesetFormula, width: float) -> SlideSection:
        style, row_height = self._style, _FORMULA_ROW_HEIGHT * self._style.scale
        max_width = width / (_MIN_FORMULA_FONT_SIZE * style.scale)  # ems
        self._is_side_by_side &= _measure_side_by_side(formula) <= max_width
        lines = [
            line
            for fragments in formula
            if fragments
            for line in _wrap_formula(fragments, max_width)
        ]
        is_side_by_side = self._is_side_by_side and len(lines) == 2
        font_sizes = [
            compute_font_size(line, QRectF(0, 0, width, row_height), style) for line in lines
        ]
        if is_side_by_side:
            font_sizes.append(width / _measure_side_by_side(lines))
        font_size = self._font_size = min([self._font_size, *font_sizes])
        boxes = [QRectF(0, row * 0.85 * row_height, width, row_height) for row in range(len(lines))]
        if is_side_by_side:
            boxes[1].moveTopLeft(QPointF(width - measure_formula_width(lines[1]) * font_size, 0))

        def paint_section(painter: QPainter) -> None:
            for line, box in zip(lines, boxes, strict=True):
                paint_formula(painter, line, box, style, font_size)

        return SlideSection(boxes[-1].bottom() if boxes else 0, paint_section)


def _measure_side_by_side(formulas: Iterable[Sequence[FormulaFragment]]) -> float:
    """Return the width in ems of two `formulas` on one line."""
    return sum(map(measure_formula_width, formulas)) + _FORMULA_GAP


def _split_sum(fragment: FormulaFragment, max_width: float) -> list[FormulaFragment]:
    """Split plain text that exceeds `max_width` before each + or − outside parentheses."""
    if fragment.outlines or measure_formula_width([fragment]) <= max_width:
        return [fragment]
    terms = _SUM_BREAK_PATTERN.split(fragment.text)
    return [fragment._replace(text=type(fragment.text)(term)) for term in terms]


def _wrap_formula(
    fragments: Sequence[FormulaFragment], max_width: float
) -> list[Sequence[FormulaFragment]]:
    """Split `fragments` into lines, preferably between statements, otherwise before an operator."""
    if measure_formula_width(fragments) > max_width:
        fragments = [part for fragment in fragments for part in _split_sum(fragment, max_width)]
    if measure_formula_width(fragments) <= max_width or len(fragments) < 2:
        return [fragments]

    def score_break(index: int) -> tuple[bool, bool, bool, int]:
        before, after = fragments[index - 1].text, fragments[index].text
        is_long_enough = measure_formula_width(fragments[:index]) > max_width / 3
        is_gap = "  " in before[-2:] + after[:2]
        is_operator = after.lstrip().startswith(_OPERATORS)
        return is_long_enough, is_gap, is_operator, index

    break_candidates = [
        index
        for index in range(1, len(fragments))
        if measure_formula_width(fragments[:index]) <= max_width
    ]
    break_index = max(break_candidates, key=score_break, default=1)
    return [fragments[:break_index], *_wrap_formula(fragments[break_index:], max_width)]


def list_table_cells(table: ResultTableData) -> list[list[str]]:
    """Return the texts of the header, of each learner's row, and of the reference rows."""
    rows = [[mark_tex(column.title.strip()) for column in table.columns]]
    names = list_learner_names(table)
    rows += [[name, *row[1:]] for name, row in zip(names, table.rows, strict=True)]
    return rows + [list(row.cells) for row in table.reference_rows]


def build_table_section(table: ResultTableData, width: float, style: RenderStyle) -> SlideSection:
    """Lay out `table` with three horizontal rules, scaled down if it is wider than `width`."""
    if not table.rows:
        return SlideSection(0, lambda painter: None)
    rows = list_table_cells(table)
    texts = [[style.lay_out_text(cell, SMALL_FONT_SIZE) for cell in row] for row in rows]
    widths = [max(text.width for text in column) for column in zip(*texts, strict=True)]
    row_height, gap_count = _TABLE_ROW_HEIGHT * style.scale, max(len(widths) - 1, 1)
    scale = min(1, width / (sum(widths) + gap_count * _TABLE_COLUMN_GAP * style.scale))
    gap = (width / scale - sum(widths)) / gap_count

    def paint_section(painter: QPainter) -> None:
        painter.scale(scale, scale)
        painter.translate(0, row_height / 4)
        for row, line_width in ((0, 1), (1, 0.6), (len(rows), 1)):
            painter.setPen(style.create_pen("muted", line_width))
            painter.drawLine(QLineF(0, row * row_height, width / scale, row * row_height))
        for row, cells in enumerate(texts):
            for column, text in enumerate(cells):
                is_learner_name = not column and row <= len(table.rows)
                colour = f"learner{row - 1}" if is_learner_name else "foreground"
                colour = colour if row else "muted"
                left = sum(widths[: column + 1]) + column * gap - text.width if column else 0
                text.paint(painter, left, (row + 0.5) * row_height, style.theme.get_colour(colour))

    return SlideSection((len(rows) + 0.5) * row_height * scale, paint_section)
