"""Paint a learner's name in the risk table with its TeX typeset, and shortened to fit."""

from PySide6.QtCore import QModelIndex, QPersistentModelIndex
from PySide6.QtGui import QPainter, QPalette
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem

from fdgui.figures.inline_tex import mark_tex
from fdgui.render.exception_guard import report_exceptions
from fdgui.render.text import TextLayout, typeset_line

_MIN_FONT_SCALE = 0.75
NAME_SEPARATOR = "   "  # between a learner's letter and its name


def fit_name(text: str, font_size: int, max_width: float) -> TextLayout:
    """Lay out `text` within `max_width`: without its leading parts, then in a smaller font.

    Parts are separated by commas, and run from general to specific. Eliding is the last resort.
    """
    letter, separator, name = text.partition(NAME_SEPARATOR)
    parts = [name] if "$" in name else name.split(", ")
    for size in range(font_size, int(_MIN_FONT_SCALE * font_size) - 1, -1):
        for start in range(len(parts)):
            short_text = letter + separator + "…" * bool(start) + ", ".join(parts[start:])
            if (line := typeset_line(mark_tex(short_text), size)).width <= max_width:
                return line
    return line.elide(max_width)


class TexItemDelegate(QStyledItemDelegate):
    @report_exceptions
    def paint(
        self,
        painter: QPainter,
        option: QStyleOptionViewItem,
        index: QModelIndex | QPersistentModelIndex,
    ) -> None:
        text = index.data() or ""
        option = QStyleOptionViewItem(option)
        self.initStyleOption(option, index)
        widget = option.widget
        style = widget.style()
        box = style.subElementRect(QStyle.SubElement.SE_ItemViewItemText, option, widget)
        margin = style.pixelMetric(QStyle.PixelMetric.PM_FocusFrameHMargin, option, widget) + 1
        max_width = box.width() - margin
        if "$" not in text and option.fontMetrics.horizontalAdvance(text) <= max_width - margin:
            super().paint(painter, option, index)
            return
        option.text = ""
        style.drawControl(QStyle.ControlElement.CE_ItemViewItem, option, painter, widget)
        line = fit_name(text, widget.fontInfo().pixelSize(), max_width)
        painter.save()
        colour = option.palette.color(QPalette.ColorRole.Text)
        line.paint(painter, box.left() + margin, box.top() + box.height() / 2, colour)
        painter.restore()
