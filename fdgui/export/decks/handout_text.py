"""Write the user's notes, titles and questions as HTML, in which they remain text."""

import base64
import re
from collections.abc import Iterable, Sequence
from html import escape
from itertools import groupby

from fdgui.export.slide_sections import list_table_cells
from fdgui.figures.inline_tex import to_plain_text
from fdgui.figures.marks import FormulaTerm
from fdgui.figures.notes_parser import NoteParagraph, NoteSpan, split_terms
from fdgui.figures.risk_table import ResultTableData
from fdgui.figures.typesetting import EM, convert_tex_to_text, typeset_tex


def format_inline(text: str) -> str:
    return "".join(map(_format_term, split_terms(text)))


def format_paragraphs(paragraphs: Iterable[NoteParagraph]) -> str:
    blocks: list[str] = []
    for is_table, group in groupby(paragraphs, lambda paragraph: paragraph.cell is not None):
        members = list(group)
        blocks += [_format_table(members)] if is_table else map(_format_paragraph, members)
    return "\n".join(blocks)


def format_risk_table(table: ResultTableData) -> str:
    """Return `table` as HTML, which unlike the figure's own table is legible at any width."""
    if not table.rows:
        return ""

    def format_cell(text: str) -> str:
        html = re.sub(r"_\{(.*?)\}", r"<sub>\1</sub>", escape(to_plain_text(text)))
        return re.sub(r"\^\{(.*?)\}", r"<sup>\1</sup>", html)

    rows: Sequence[Sequence[str]] = list_table_cells(table)
    if len(rows) < len(rows[0]):  # fewer columns fit a narrow page
        rows = list(zip(*rows, strict=True))
    return _join_table_rows(map(format_cell, row) for row in rows)


def _format_paragraph(paragraph: NoteParagraph) -> str:
    text = _format_spans(paragraph.spans)
    if not paragraph.list_depth:
        return f"<p>{text}</p>"
    indent = f"margin-left:{1.5 * paragraph.list_depth}em"
    return f'<p class="item" style="{indent}">{escape(paragraph.marker)} {text}</p>'


def _format_table(cells: Iterable[NoteParagraph]) -> str:
    rows = groupby(cells, lambda cell: cell.cell[0] if cell.cell else 0)
    return _join_table_rows((_format_spans(cell.spans) for cell in row) for _, row in rows)


def _join_table_rows(rows: Iterable[Iterable[str]]) -> str:
    """Return a table of HTML cells, whose first row is the header."""
    lines = []
    for index, row in enumerate(rows):
        tag = "td" if index else "th"
        lines.append(f"<tr>{''.join(f'<{tag}>{cell}</{tag}>' for cell in row)}</tr>")
    return f"<table>{''.join(lines)}</table>"


def _format_spans(spans: Sequence[NoteSpan]) -> str:
    parts = []
    for span in spans:
        text = _format_term(span.term)
        text = f"<em>{text}</em>" if span.is_italic else text
        parts.append(f"<strong>{text}</strong>" if span.is_bold else text)
    return "".join(parts)


def _format_term(term: FormulaTerm) -> str:
    """Return text, or a formula as an image, from which no markup can reach the page."""
    if not term.tex:
        return escape(term.text)
    plain_text, outlines = escape(convert_tex_to_text(term.tex)), typeset_tex(term.tex)
    if not outlines:
        return escape(f"${term.tex}$")
    if outlines.fallback_texts:  # the outlines lack these characters
        return plain_text
    _, top, width, height = (length / EM for length in outlines.view_box)
    style = f"width:{width:.2f}em;vertical-align:{-top - height:.2f}em"
    url = f"data:image/svg+xml;base64,{base64.b64encode(outlines.svg.encode()).decode()}"
    return f'<img class="formula" alt="{plain_text}" style="{style}" src="{url}">'
