"""Annotations painted over the data: labels, reference lines, messages and the pointer readout."""

import math
from collections.abc import Callable

from PySide6.QtCore import QLineF, QPointF, QRectF, QSizeF
from PySide6.QtGui import QPainter

from fdgui.figures.marks import Colour, ReferenceLine, TextLabel

from .projection import ViewProjection
from .style import BODY_FONT_SIZE, SMALL_FONT_SIZE, RenderStyle
from .text import TextLayout, wrap_text

GRIP_SIZE = 22, 10  # pixels: perpendicular to the reference line, and parallel to it
LABEL_INSET = 3


def clamp_rect(box: QRectF, bounds: QRectF) -> QRectF:
    left = max(bounds.left(), min(box.left(), bounds.right() - box.width()))
    top = max(bounds.top(), min(box.top(), bounds.bottom() - box.height()))
    return QRectF(QPointF(left, top), box.size())


class AnnotationPainter:
    """Paints reference lines and labels. Labels avoid overlapping and are painted last."""

    def __init__(self, painter: QPainter, projection: ViewProjection, style: RenderStyle) -> None:
        self._painter, self._projection, self._style = painter, projection, style
        self._inset = LABEL_INSET * style.scale
        area = QRectF(0, 0, *projection.size)
        self._bounds = area.adjusted(self._inset, self._inset, -self._inset, -self._inset)
        self._occupied_boxes: list[QRectF] = []
        self._pending_labels: list[tuple[TextLayout, Colour, QRectF, bool]] = []

    def add_label(self, mark: TextLabel) -> None:
        x, y = self._projection.x.to_pixel(mark.x), self._projection.y.to_pixel(mark.y)
        if not math.isnan(x + y):
            self._lay_out_label(mark.text, mark.colour, QPointF(x, y), mark.anchor)

    def paint_reference_line(self, mark: ReferenceLine) -> None:
        painter, style = self._painter, self._style
        span, other_span = self._projection[:: 1 if mark.is_vertical else -1]
        pixel = span.to_pixel(mark.position)
        if not -1 <= pixel <= span.length + 1:
            return

        def make_point(normal_offset: float, tangent_offset: float) -> QPointF:
            point = QPointF(pixel + normal_offset, tangent_offset)
            return point if mark.is_vertical else point.transposed()

        painter.setPen(style.create_pen(mark.colour, mark.width, mark.dash))
        painter.drawLine(make_point(0, 0), make_point(0, other_span.length))
        clearance = (mark.width / 2 + 1) * style.scale
        if mark.handle and not style.is_export:
            # The grip is in the top or right margin, so that it covers no data.
            half_width, half_length = (side * style.scale / 2 for side in GRIP_SIZE)
            grip_centre = -half_length if mark.is_vertical else other_span.length + half_length
            grip_box = QRectF(
                make_point(-half_width, grip_centre - half_length),
                make_point(half_width, grip_centre + half_length),
            )
            painter.setClipRect(grip_box)
            painter.setPen(style.create_pen("background", 1))
            painter.setBrush(style.theme.get_colour(mark.colour))
            painter.drawRoundedRect(grip_box, half_length * 0.7, half_length * 0.7)
            ridge_start, ridge_end = grip_centre - half_length / 2, grip_centre + half_length / 2
            ridges = [
                QLineF(make_point(offset, ridge_start), make_point(offset, ridge_end))
                for offset in (-half_width / 3, 0, half_width / 3)
            ]
            painter.drawLines(ridges)
        if mark.is_vertical:
            text_width = style.lay_out_text(mark.text, SMALL_FONT_SIZE).width
            fits_on_right = text_width + clearance + 3 * self._inset < span.length - pixel
            position = make_point(clearance if fits_on_right else -clearance, 0)
            anchor = float(not fits_on_right), 0.0
        else:
            fits_above = pixel > 2 * SMALL_FONT_SIZE * style.scale
            position = make_point(-clearance if fits_above else clearance, other_span.length)
            anchor = 1.0, float(fits_above)
        self._lay_out_label(mark.text, mark.colour, position, anchor, is_boxed=bool(mark.handle))

    def _lay_out_label(
        self,
        text: str,
        colour: Colour,
        position: QPointF,
        anchor: tuple[float, float],
        is_boxed: bool = False,
    ) -> None:
        if not text:
            return
        max_width = self._bounds.width() - 2 * self._inset
        line = self._style.lay_out_text(text, SMALL_FONT_SIZE, max_width)
        width, height = line.width + 2 * self._inset, line.height
        top_left = position - QPointF(anchor[0] * width, anchor[1] * height)
        preferred_box = clamp_rect(QRectF(top_left, QSizeF(width, height)), self._bounds)
        candidate_boxes = (
            clamp_rect(preferred_box.translated(0, row_offset * (height + 1)), self._bounds)
            for row_offset in sorted(range(-6, 7), key=abs)
        )
        free_boxes = (
            b for b in candidate_boxes if not any(map(b.intersects, self._occupied_boxes))
        )
        box = next(free_boxes, preferred_box)
        self._occupied_boxes.append(box)
        self._pending_labels.append((line, colour, box, is_boxed))

    def paint_labels(self) -> None:
        for line, colour, box, is_boxed in self._pending_labels:
            opacity = 1 if is_boxed else 0.9
            self._style.paint_text_background(self._painter, box, opacity, has_border=is_boxed)
            text_colour = self._style.theme.get_colour(colour)
            line.paint(self._painter, box.left() + self._inset, box.center().y(), text_colour)


def paint_message(painter: QPainter, message: str, area: QRectF, style: RenderStyle) -> None:
    """Paint `message`, word-wrapped and centred in `area`."""
    padding, font_size = 12 * style.scale, round(BODY_FONT_SIZE * style.scale)
    max_width, line_height = min(area.width() - 2 * padding, 32 * font_size), 1.45 * font_size
    lines = wrap_text(message, font_size, max_width)
    max_lines = max(1, int((area.height() - padding) / line_height))
    if len(lines) > max_lines:
        lines[max_lines - 1 :] = [style.lay_out_text("…")]
    width = max((line.width for line in lines), default=0)
    box = QRectF(0, 0, width + 2 * padding, len(lines) * line_height + padding)
    box.moveCenter(area.center())
    style.paint_text_background(painter, box, 0.88)
    text_colour = style.theme.get_colour("muted")
    for row, line in enumerate(lines):
        centre_y = box.top() + padding / 2 + (row + 0.5) * line_height
        line.paint(painter, box.center().x() - line.width / 2, centre_y, text_colour)


def paint_readout(
    painter: QPainter,
    lines: list[tuple[Colour, str]],
    find_box: Callable[[QSizeF], QRectF],
    page: QRectF,
    style: RenderStyle,
) -> None:
    """Paint `lines` in the box that `find_box` returns for their size, kept within `page`."""
    padding = 7 * style.scale
    texts = [style.lay_out_text(text, SMALL_FONT_SIZE, 0.7 * page.width()) for _, text in lines]
    line_height = texts[0].height
    width = max(text.width for text in texts) + 2 * padding
    height = len(texts) * line_height + padding
    box = find_box(QSizeF(width, height))
    box = QRectF(clamp_rect(box, page).toRect()).adjusted(0.5, 0.5, -0.5, -0.5)
    style.paint_text_background(painter, box, 0.95, has_border=True)
    for row, ((colour, _), text) in enumerate(zip(lines, texts, strict=True)):
        centre_y = box.top() + padding / 2 + (row + 0.5) * line_height
        text.paint(painter, box.left() + padding, centre_y, style.theme.get_colour(colour))
