"""Draw typeset TeX as vector outlines."""

from functools import lru_cache

from PySide6.QtCore import QByteArray, QRectF
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QGuiApplication, QPainter, QPainterPath
from PySide6.QtSvg import QSvgRenderer

from fdgui.figures.mathml import FallbackText
from fdgui.figures.typesetting import GlyphOutlines


def draw_outlines(painter: QPainter, outlines: GlyphOutlines, colour: QColor) -> None:
    """Draw `outlines` at font size `EM`, with the left end of the baseline at the origin."""
    svg = QByteArray(outlines.svg.replace("currentColor", colour.name()).encode())
    QSvgRenderer(svg).render(painter, QRectF(*outlines.view_box))
    for fallback_text in outlines.fallback_texts:
        painter.fillPath(_build_fallback_path(fallback_text), colour)


@lru_cache(maxsize=256)
def _build_fallback_path(fallback_text: FallbackText) -> QPainterPath:
    """Return the outline of `fallback_text`, centred in its space and shrunk to fit it."""
    text, x, y, width, font_size = fallback_text
    font = QFont(QGuiApplication.font().family())
    font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    font.setPixelSize(max(1, round(font_size)))
    if (advance := QFontMetricsF(font).horizontalAdvance(text)) > width:
        font.setPixelSize(max(1, int(font_size * width / advance)))
    path = QPainterPath()
    path.addText(x + (width - QFontMetricsF(font).horizontalAdvance(text)) / 2, y, font, text)
    return path
