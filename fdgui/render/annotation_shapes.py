"""Paint the user's texts, arrows and highlights."""

from collections.abc import Sequence

from PySide6.QtCore import QLineF, QPointF, Qt
from PySide6.QtGui import QPainter, QPolygonF

from .annotation_layout import RING_RADIUS, TEXT_PADDING, AnnotationLayout
from .style import RenderStyle

_HEAD_LENGTH, _HEAD_HALF_WIDTH, _HALO_WIDTH = 11, 4.2, 2.5  # unscaled pixels


def paint_annotations(
    painter: QPainter, layouts: Sequence[AnnotationLayout], style: RenderStyle
) -> None:
    """Paint every shape, and then every text, so that no arrow crosses a text."""
    for layout in layouts:
        # The first pass is a halo, for contrast with a heat map or dense points.
        for colour, extra_width in (("background", _HALO_WIDTH), ("foreground", 0)):
            painter.setBrush(Qt.BrushStyle.NoBrush)
            if layout.annotation.kind == "highlight":
                painter.setPen(style.create_pen(colour, 2.2 + extra_width))
                painter.drawEllipse(layout.point, *[RING_RADIUS * style.scale] * 2)
                if layout.connector:
                    painter.setPen(style.create_pen(colour, 1.2 + extra_width))
                    painter.drawLine(layout.connector)
            elif layout.connector:
                _paint_arrow(painter, layout.connector, colour, extra_width, style)
    for layout in layouts:
        if layout.lines:
            _paint_text(painter, layout, style)


def _paint_arrow(
    painter: QPainter, shaft: QLineF, colour: str, extra_width: float, style: RenderStyle
) -> None:
    tip = shaft.p2()
    direction = (tip - shaft.p1()) * (style.scale / shaft.length())
    base = tip - direction * _HEAD_LENGTH
    side = QPointF(-direction.y(), direction.x()) * _HEAD_HALF_WIDTH
    painter.setPen(style.create_pen(colour, 1.6 + extra_width))
    painter.drawLine(shaft.p1(), base)
    painter.setPen(style.create_pen(colour, 0.5 + extra_width))
    painter.setBrush(style.theme.get_colour(colour))
    painter.drawPolygon(QPolygonF([tip, base + side, base - side]))


def _paint_text(painter: QPainter, layout: AnnotationLayout, style: RenderStyle) -> None:
    box = layout.box
    style.paint_text_background(painter, box, 0.85)
    for row, line in enumerate(layout.lines):
        centre_y = box.top() + (row + 0.5) * box.height() / len(layout.lines)
        left = box.left() + TEXT_PADDING * style.scale
        line.paint(painter, left, centre_y, style.theme.get_colour("foreground"))
