"""The strip below the plots that shows the objective function and the fitted equation."""

from collections.abc import Sequence
from copy import replace
from html import escape

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from fdgui.figures.typesetting import FormulaFragment, join_plain_text
from fdgui.render.exception_guard import report_exceptions
from fdgui.render.formula import compute_font_size, measure_formula_width, paint_formula
from fdgui.render.style import RenderStyle
from fdgui.render.theme import Theme

_HEIGHT = 40
_MARGIN = 8
_MIN_SINGLE_LINE_FONT_SIZE = 14  # below this size, the equation moves to a second line
_FORMULA_HEIGHT_FRACTION = 0.6  # in the two-line layout
_SEPARATOR = FormulaFragment(" " * 8, "foreground")


class FormulaStrip(QWidget):
    """Has a fixed height, so that a change of content does not resize the plots."""

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.setObjectName("formula")
        self.setAccessibleName("Formula")
        self._style = RenderStyle(theme)
        self.formula: tuple[FormulaFragment, ...] = ()
        self.equation: tuple[FormulaFragment, ...] = ()
        self.set_font_scale(1)

    def show_formula(
        self, formula: Sequence[FormulaFragment], equation: Sequence[FormulaFragment] = ()
    ) -> None:
        """Show `formula`, with `equation` on its right if both fit and otherwise below it."""
        if (tuple(formula), tuple(equation)) == (self.formula, self.equation):
            return
        self.formula, self.equation = tuple(formula), tuple(equation)
        lines = [join_plain_text(pieces) for pieces in (formula, equation) if pieces]
        self.setAccessibleDescription("\n".join(lines))
        self.setToolTip("".join(f"<p>{escape(line)}</p>" for line in lines))
        self.update()

    def set_theme(self, theme: Theme) -> None:
        self._style = replace(self._style, theme=theme)
        self.update()

    def set_font_scale(self, scale: float) -> None:
        self._style = replace(self._style, scale=scale)
        self.setFixedHeight(round(_HEIGHT * scale))
        self.update()

    @report_exceptions
    def paintEvent(self, event: QPaintEvent) -> None:
        if not (self.formula or self.equation):  # measuring would load the math font
            return
        style, rect = self._style, QRectF(self.rect()).adjusted(_MARGIN, 0, -_MARGIN, 0)
        font_size = compute_font_size((*self.formula, _SEPARATOR, *self.equation), rect, style)
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), style.theme.get_colour("background"))
            painter.setOpacity(1 if self.isEnabled() else 0.35)
            if self.equation and font_size >= _MIN_SINGLE_LINE_FONT_SIZE * style.scale:
                paint_formula(painter, self.formula, rect, style, font_size)
                rect.setLeft(rect.right() - measure_formula_width(self.equation) * font_size)
                paint_formula(painter, self.equation, rect, style, font_size)
            elif self.equation:
                split_y = _FORMULA_HEIGHT_FRACTION * rect.height()
                upper_rect = rect.adjusted(0, 0, 0, split_y - rect.height())
                lower_rect = rect.adjusted(0, split_y, 0, 0)
                for line, line_rect in (self.formula, upper_rect), (self.equation, lower_rect):
                    font_size = min(
                        compute_font_size(line, line_rect, style),
                        _MIN_SINGLE_LINE_FONT_SIZE * style.scale,
                    )
                    paint_formula(painter, line, line_rect, style, font_size)
            else:
                paint_formula(painter, self.formula, rect, style)
