"""Write a scene's title, notes and "try this" into a text widget, with formats and formulas."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import (
    QFont,
    QImage,
    QPainter,
    QTextBlockFormat,
    QTextCharFormat,
    QTextCursor,
    QTextDocument,
    QTextFrameFormat,
    QTextImageFormat,
    QTextLength,
    QTextOption,
    QTextTable,
    QTextTableFormat,
)
from PySide6.QtWidgets import QTextEdit

from fdgui.document.glossary import find_entries, iter_term_matches
from fdgui.figures.marks import FormulaTerm
from fdgui.figures.notes_parser import NoteParagraph, NoteSpan, parse_notes, split_terms
from fdgui.figures.typesetting import EM, FormulaFragment, convert_tex_to_text, typeset_terms
from fdgui.render.formula import MATH_AXIS_HEIGHT, paint_formula
from fdgui.render.style import RenderStyle
from fdgui.render.theme import Theme

# Text and title sizes are relative to the widget font, and the math size to the text size.
_TEXT_SCALE, _TITLE_SCALE, _MATH_SCALE = 1.08, 1.3, 1.17
# In font sizes: the math axis above half the x-height, a list level's indent, and top margins.
_MATH_AXIS_OFFSET, _LIST_INDENT, _PARAGRAPH_MARGIN, _ITEM_MARGIN = 0.06, 1.5, 0.55, 0.2
GLOSSARY_LINK_PREFIX = "glossary:"  # followed by the text whose terms and symbols to define

type TypesetFragments = Mapping[str, FormulaFragment]  # keyed by their TeX


class NotesText(NamedTuple):
    title: tuple[NoteSpan, ...] = ()
    paragraphs: tuple[NoteParagraph, ...] = ()

    @classmethod
    def parse(cls, title: str, notes: str, exercise: str) -> NotesText:
        title_spans = (NoteSpan(term, True) for term in split_terms(" ".join(title.split())))
        if exercise_paragraphs := parse_notes(exercise):
            spans: tuple[NoteSpan, ...] = (NoteSpan(FormulaTerm(text="Try this: "), True),)
            if not (exercise_paragraphs[0].list_depth or exercise_paragraphs[0].cell):
                spans += exercise_paragraphs.pop(0).spans
            exercise_paragraphs.insert(0, NoteParagraph(spans))
        return cls(tuple(title_spans), (*parse_notes(notes), *exercise_paragraphs))

    def list_tex_terms(self) -> list[FormulaTerm]:
        spans = (span for paragraph in self.paragraphs for span in paragraph.spans)
        return [span.term for span in (*self.title, *spans) if span.term.tex]

    def typeset_formulas(self) -> TypesetFragments:
        """Typeset every formula. This is too slow for the GUI thread."""
        terms = self.list_tex_terms()
        return dict(zip((term.tex for term in terms), typeset_terms(terms), strict=True))


def write_notes(
    view: QTextEdit, text: NotesText, fragments: TypesetFragments, theme: Theme, enlargement: float
) -> None:
    """Replace the content of `view`. TeX that is not in `fragments` is written as plain text."""
    view.clear()
    cursor = QTextCursor(view.document())
    cursor.beginEditBlock()  # lays out the document once, rather than after each insertion
    text_size = view.fontInfo().pixelSize() * _TEXT_SCALE * enlargement
    blocks = [(paragraph, text_size) for paragraph in text.paragraphs]
    if text.title:
        blocks.insert(0, (NoteParagraph(text.title), text_size * _TITLE_SCALE / _TEXT_SCALE))
    table: QTextTable | None = None
    linked_terms: set[str] = set()
    for index, (paragraph, font_size) in enumerate(blocks):
        block_format = _create_block_format(paragraph, text_size)
        if paragraph.cell:
            if table is None or paragraph.cell == (0, 0):
                cursor.movePosition(QTextCursor.MoveOperation.End)
                table = cursor.insertTable(1, 1, _create_table_format(theme, text_size))
            cursor, font_size = _move_to_cell(table, *paragraph.cell), font_size / _TEXT_SCALE
        elif table is not None:  # an empty block already follows a table
            table = None
            cursor.movePosition(QTextCursor.MoveOperation.End)
            cursor.setBlockFormat(block_format)
        elif index:
            cursor.insertBlock(block_format)
        elif paragraph.list_depth:
            block_format.setTopMargin(0)
            cursor.setBlockFormat(block_format)
        marker_spans = [NoteSpan(FormulaTerm(text=f"{paragraph.marker}\t"))] * bool(
            paragraph.marker
        )
        is_header = bool(paragraph.cell and paragraph.cell[0] == 0)
        is_title = bool(text.title) and index == 0
        spans = paragraph.spans if is_title else _link_terms(paragraph.spans, linked_terms)
        for term, is_bold, is_italic, link in (*marker_spans, *spans):
            fragment = fragments.get(term.tex)
            if fragment and fragment.outlines:
                image_format = _create_formula_image(view, fragment, font_size * _MATH_SCALE, theme)
                if link or find_entries(fragment.text):
                    image_format.setAnchor(True)
                    image_format.setAnchorHref(link or GLOSSARY_LINK_PREFIX + fragment.text)
                cursor.insertImage(image_format)
                continue
            font, char_format = QFont(view.font()), QTextCharFormat()
            font.setPixelSize(round(font_size))
            font.setBold(is_bold or is_header)
            font.setItalic(is_italic)
            char_format.setFont(font)
            if link:
                _set_link_format(char_format, link, theme)
            cursor.insertText(term.text or convert_tex_to_text(term.tex), char_format)
    cursor.endEditBlock()


def _link_terms(spans: Sequence[NoteSpan], linked_terms: set[str]) -> Iterator[NoteSpan]:
    """Split `spans` to link each glossary term that is not yet in `linked_terms`, and add it."""
    for span in spans:
        text, start = span.term.text, 0
        for position, entry in iter_term_matches("" if span.link else text):
            # An acronym must be in upper case: "map" is not MAP.
            is_homograph = text[position].upper() in entry.names and not text[position].isupper()
            if entry.term not in linked_terms and not is_homograph:
                linked_terms.add(entry.term)
                if start < position.start:
                    yield span._replace(term=FormulaTerm(text=text[start : position.start]))
                link = GLOSSARY_LINK_PREFIX + entry.term
                yield span._replace(term=FormulaTerm(text=text[position]), link=link)
                start = position.stop
        if span.term.tex or start < len(text):
            yield span._replace(term=span.term._replace(text=text[start:]))


def _set_link_format(char_format: QTextCharFormat, link: str, theme: Theme) -> None:
    char_format.setAnchor(True)
    char_format.setAnchorHref(link)
    if link.startswith(GLOSSARY_LINK_PREFIX):
        char_format.setUnderlineStyle(QTextCharFormat.UnderlineStyle.DotLine)
        char_format.setUnderlineColor(theme.get_colour("muted"))
    else:
        char_format.setFontUnderline(True)
        char_format.setForeground(theme.get_colour("learner0"))


def _create_table_format(theme: Theme, font_size: float) -> QTextTableFormat:
    table_format = QTextTableFormat()
    table_format.setWidth(QTextLength(QTextLength.Type.PercentageLength, 100))
    table_format.setTopMargin(_PARAGRAPH_MARGIN * font_size)
    table_format.setBottomMargin(_PARAGRAPH_MARGIN * font_size)
    table_format.setCellPadding(_ITEM_MARGIN * font_size)
    table_format.setBorderCollapse(True)
    table_format.setBorder(1)
    table_format.setBorderStyle(QTextFrameFormat.BorderStyle.BorderStyle_Solid)
    table_format.setBorderBrush(theme.get_colour("muted"))
    return table_format


def _move_to_cell(table: QTextTable, row: int, column: int) -> QTextCursor:
    """Return a cursor in the cell at (`row`, `column`), extending `table` to include it."""
    table.resize(max(table.rows(), row + 1), max(table.columns(), column + 1))
    return table.cellAt(row, column).firstCursorPosition()


def _create_block_format(paragraph: NoteParagraph, font_size: float) -> QTextBlockFormat:
    block_format, indent = QTextBlockFormat(), _LIST_INDENT * font_size
    block_format.setTopMargin((_ITEM_MARGIN if paragraph.marker else _PARAGRAPH_MARGIN) * font_size)
    block_format.setLeftMargin(paragraph.list_depth * indent)
    if paragraph.marker:  # a hanging indent
        block_format.setTextIndent(-indent)
        block_format.setTabPositions([QTextOption.Tab(indent, QTextOption.TabType.LeftTab)])
    return block_format


def _create_formula_image(
    view: QTextEdit, fragment: FormulaFragment, font_size: float, theme: Theme
) -> QTextImageFormat:
    """Render `fragment` as an inline image at `font_size` and return its format.

    Qt centres an image at half the x-height, so the image is centred on the math axis.
    """
    assert fragment.outlines
    _, top, _, height = fragment.outlines.view_box
    font_size = min(font_size, view.viewport().width() * EM / fragment.outlines.advance)
    half_height = abs(top + height / 2 + MATH_AXIS_HEIGHT * EM) + height / 2 - 0.04 * EM
    rect = QRectF(
        0,
        0,
        math.ceil(fragment.outlines.advance * font_size / EM + 1),
        2 * math.ceil(half_height * font_size / EM),
    )
    pixel_ratio = view.devicePixelRatioF()
    image = QImage((rect.size() * pixel_ratio).toSize(), QImage.Format.Format_ARGB32_Premultiplied)
    image.setDevicePixelRatio(pixel_ratio)
    image.fill(Qt.GlobalColor.transparent)
    with QPainter(image) as painter:
        painter.translate(0, -_MATH_AXIS_OFFSET * font_size)
        paint_formula(painter, [fragment], rect, RenderStyle(theme, is_export=True), font_size)
    resource_name = f"formula{view.document().characterCount()}"
    view.document().addResource(QTextDocument.ResourceType.ImageResource, resource_name, image)
    image_format = QTextImageFormat()
    image_format.setName(resource_name)
    image_format.setWidth(rect.width())
    image_format.setHeight(rect.height())
    image_format.setVerticalAlignment(QTextCharFormat.VerticalAlignment.AlignMiddle)
    image_format.setProperty(QTextImageFormat.Property.ImageAltText, fragment.text)
    return image_format
