"""A PDF with a page for each step, and optionally the notes below each figure."""

import math

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from fdgui.document.schema import Scene
from fdgui.export.formats import encode_pdf
from fdgui.export.slide import Slide, select_theme
from fdgui.figures.inline_tex import mark_tex
from fdgui.render.style import BODY_FONT_SIZE, RenderStyle

from .deck import Deck, iter_note_lines

# The notes are laid out at this width, and scaled to that of the figure.
_NOTES_WIDTH, _MARGIN, _PARAGRAPH_GAP, _FONT_SCALE = 1280, 32, 12, 1.4
_MAX_PARAGRAPH_LINES = 100


def encode_pdf_deck(deck: Deck) -> bytes:
    return encode_pdf(
        NotesPage(scene, slide) if deck.options.notes else slide
        for scene, slide in deck.generate_slides()
    )


class NotesPage:
    """A slide, on a page that is longer by the height of the scene's notes."""

    def __init__(self, scene: Scene, slide: Slide) -> None:
        self.options, self._slide = slide.options, slide
        self._style = RenderStyle(select_theme(slide.options), _FONT_SCALE, is_export=True)
        self._lines, y = [], 0.0  # each line, with the y of its centre
        for text in map(mark_tex, iter_note_lines(scene)):
            for line in self._style.lay_out_lines(
                text, BODY_FONT_SIZE, _NOTES_WIDTH - 2 * _MARGIN, max_lines=_MAX_PARAGRAPH_LINES
            ):
                self._lines.append((line, y + line.height / 2))
                y += line.height
            y += _PARAGRAPH_GAP
        width, height = slide.size
        self.size = width, height + math.ceil((y + _MARGIN * bool(y)) * width / _NOTES_WIDTH)

    def paint(self, painter: QPainter) -> None:
        theme, page_rect = self._style.theme, QRectF(0, 0, *self.size)
        if not self.options.is_transparent:
            painter.fillRect(page_rect, theme.get_colour("background"))
        self._slide.paint(painter)
        painter.save()
        painter.translate(0, self._slide.size[1])
        painter.scale(scale := self.size[0] / _NOTES_WIDTH, scale)
        for line, centre_y in self._lines:
            line.paint(painter, _MARGIN, centre_y, theme.get_colour("foreground"))
        painter.restore()
