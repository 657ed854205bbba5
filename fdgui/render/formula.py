"""Paints formulas as glyph outlines, so that exported files need no math font."""

import math
import re
from collections.abc import Sequence
from functools import cache, lru_cache

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import (
    QColor,
    QFont,
    QFontDatabase,
    QFontMetricsF,
    QImage,
    QPainter,
    QPainterPath,
)

from fdgui.figures.typesetting import EM, FormulaFragment

from .mark_renderer import SMOOTH_RENDER_HINTS, get_pixel_ratio, is_raster
from .outlines import draw_outlines
from .style import RenderStyle
from .text import to_single_line

DEFAULT_FONT_SIZE = 20  # pixels
_VARIABLE = re.compile(r"(?<![a-zA-Z_])[xyf](?![a-zA-Z_])")
_ITALICS = {"x": "𝑥", "y": "𝑦", "f": "𝑓"}
MATH_AXIS_HEIGHT = 0.26  # of a minus sign above the baseline, in ems


def measure_formula_width(fragments: Sequence[FormulaFragment]) -> float:
    """Return the total width of `fragments` in ems."""
    return sum(map(_measure_advance, fragments)) / EM


def compute_font_size(
    fragments: Sequence[FormulaFragment], box: QRectF, style: RenderStyle
) -> float:
    """Return the largest font size, up to the default, at which `fragments` fit in `box`."""
    boxes = [fragment.outlines.view_box for fragment in fragments if fragment.outlines]
    # Measured from the math axis, which is centred. The outlines' own margin may be clipped.
    max_extent = max(
        (abs(top + height / 2 + MATH_AXIS_HEIGHT * EM) + height / 2 for _, top, _, height in boxes),
        default=0,
    )
    font_size = min(
        DEFAULT_FONT_SIZE * style.scale,
        box.width() / (measure_formula_width(fragments) or 1),
        box.height() / max(2 * max_extent / EM - 0.2, 1),
    )
    # Round down to half pixels, so that the size is stable while the coefficients change.
    return math.floor(2 * font_size) / 2 or font_size


def paint_formula(
    painter: QPainter,
    fragments: Sequence[FormulaFragment],
    box: QRectF,
    style: RenderStyle,
    font_size: float | None = None,
) -> None:
    """Paint `fragments` left-aligned and vertically centred in `box`."""
    font_size = font_size or compute_font_size(fragments, box, style)
    x, baseline = box.left(), round(box.center().y() + MATH_AXIS_HEIGHT * font_size)
    for fragment in fragments if font_size > 0 else ():
        colour = style.theme.get_colour(fragment.colour)
        painter.save()
        painter.setRenderHints(SMOOTH_RENDER_HINTS)
        painter.translate(x, baseline)
        if style.is_export or not is_raster(painter):
            _draw_fragment(painter, fragment, colour, font_size)
        else:
            # Each fragment is rasterized once and then copied from the cache, aligned to pixels.
            device_pixel_ratio = get_pixel_ratio(painter)
            offset, image = _rasterize_fragment(
                fragment, colour.rgba(), font_size, device_pixel_ratio
            )
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, False)
            painter.drawImage(offset, image)
        painter.restore()
        x += _measure_advance(fragment) * font_size / EM


def _measure_advance(fragment: FormulaFragment) -> float:
    return fragment.outlines.advance if fragment.outlines else _build_text_path(fragment.text)[1]


def _draw_fragment(
    painter: QPainter, fragment: FormulaFragment, colour: QColor, font_size: float
) -> None:
    painter.scale(font_size / EM, font_size / EM)
    if fragment.outlines:
        draw_outlines(painter, fragment.outlines, colour)
    else:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(colour)
        painter.drawPath(_build_text_path(fragment.text)[0])


@lru_cache(maxsize=128)
def _rasterize_fragment(
    fragment: FormulaFragment, rgba: int, font_size: float, device_pixel_ratio: float
) -> tuple[QPointF, QImage]:
    """Return the offset of `fragment`'s top left corner from its baseline origin, and its image."""
    if fragment.outlines:
        glyph_bounds = QRectF(*fragment.outlines.view_box)
    else:
        glyph_bounds = _build_text_path(fragment.text)[0].boundingRect()
    scale = font_size * device_pixel_ratio / EM
    pixel_bounds = QRectF(glyph_bounds.topLeft() * scale, glyph_bounds.size() * scale)
    box = pixel_bounds.toAlignedRect().adjusted(-1, -1, 1, 1)
    image = QImage(box.size(), QImage.Format.Format_ARGB32_Premultiplied)
    image.fill(Qt.GlobalColor.transparent)
    with QPainter(image) as painter:
        painter.setRenderHints(SMOOTH_RENDER_HINTS)
        painter.translate(-box.topLeft())
        _draw_fragment(painter, fragment, QColor.fromRgba(rgba), font_size * device_pixel_ratio)
    image.setDevicePixelRatio(device_pixel_ratio)
    return QPointF(box.topLeft()) / device_pixel_ratio, image


@lru_cache(maxsize=256)
def _build_text_path(text: str) -> tuple[QPainterPath, float]:
    """Return the outline path and horizontal advance of `text` at font size `EM`."""
    line = _VARIABLE.sub(lambda match: _ITALICS[match[0]], to_single_line(text))
    path = QPainterPath()
    path.setFillRule(Qt.FillRule.WindingFill)
    path.addText(0, 0, _load_math_font(), line)
    return path, QFontMetricsF(_load_math_font()).horizontalAdvance(line)


@cache
def _load_math_font() -> QFont:
    """Load ziamath's font, so that plain numbers match the typeset symbols."""
    from importlib.metadata import distribution

    font_path = distribution("ziamath").locate_file("ziamath/fonts/STIXTwoMath-Regular.ttf")
    font_id = QFontDatabase.addApplicationFont(str(font_path))
    font = QFont(QFontDatabase.applicationFontFamilies(font_id))
    font.setPixelSize(EM)
    font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    return font
