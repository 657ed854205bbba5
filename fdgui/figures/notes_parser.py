"""Parse a scene's notes: Markdown's emphasis, lists and tables, links to lessons, and TeX."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from .marks import FormulaTerm

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

# As in Markdown: no space just inside the dollar signs and no digit after, so "$5 and $10" is text.
_INLINE_TEX_PATTERN = re.compile(r"(?<!\\)\$(?!\s)((?:[^$\\\n]|\\.|\n(?!\s*\n))+?)(?<!\s)\$(?!\d)")
# An escaped delimiter, or an asterisk between two operands, as in "2*x*y" or "g*(x)".
_LITERAL_DELIMITER_PATTERN = re.compile(r"\\([*_])|(?<=[A-Za-z0-9)α-ω])(\*)(?=[A-Za-z0-9(α-ω])")
# Unicode noncharacters, which hide TeX and literal delimiters from the Markdown parser.
_TEX_PLACEHOLDER = "\ufdd0"
_DELIMITER_PLACEHOLDERS = {"*": "\ufdd1", "_": "\ufdd2"}
_DELIMITER_TABLE = {ord(value): key for key, value in _DELIMITER_PLACEHOLDERS.items()}
# The only link target: a lesson's name, and optionally a scene number from 1.
LESSON_LINK_PATTERN = re.compile(r"lesson:([a-z0-9][a-z0-9.-]{0,59})(?:/([1-9][0-9]{0,2}))?")


class NoteSpan(NamedTuple):
    term: FormulaTerm
    is_bold: bool = False
    is_italic: bool = False
    link: str = ""  # matches `LESSON_LINK_PATTERN`, if set


class NoteParagraph(NamedTuple):
    spans: tuple[NoteSpan, ...]
    list_depth: int = 0
    marker: str = ""  # "•" or "1.", if the paragraph starts a list item
    cell: tuple[int, int] | None = None  # (row, column) in a table, whose header is row 0


def split_terms(text: str) -> list[FormulaTerm]:
    """Split `text` into text and TeX terms, without interpreting Markdown."""
    return [
        FormulaTerm(tex=" ".join(part.split()))
        if index % 2
        else FormulaTerm(text=part.replace(r"\$", "$"))
        for index, part in enumerate(_INLINE_TEX_PATTERN.split(text))
        if part
    ]


def parse_notes(text: str) -> list[NoteParagraph]:
    """Split `text` into paragraphs. Blank lines end paragraphs; newlines become spaces."""
    if not (text := re.sub("[\ufdd0-\ufdd2]", "", text).strip()):
        return []
    text = re.sub(r"\$\$\s*(.+?)\s*\$\$", r"\n\n$\1$\n\n", text, flags=re.DOTALL)  # on its own line
    terms = split_terms(text)
    tex_terms = (term for term in terms if term.tex)
    markdown = _LITERAL_DELIMITER_PATTERN.sub(
        lambda match: _DELIMITER_PLACEHOLDERS[match[1] or match[2]],
        "".join(term.text or _TEX_PLACEHOLDER for term in terms),
    )
    paragraphs, marker = [], ""
    item_numbers: list[int | None] = []  # the next number of each open list; None for bullets
    row_index = column_index = -1  # -1 outside a table
    for token in _create_parser().parse(markdown):
        match token.type:
            case "bullet_list_open":
                item_numbers.append(None)
            case "ordered_list_open":
                item_numbers.append(int(token.attrs.get("start", 1)))
            case "bullet_list_close" | "ordered_list_close":
                item_numbers.pop()
            case "list_item_open":
                marker = "•" if (number := item_numbers[-1]) is None else f"{number}."
                item_numbers[-1] = None if number is None else number + 1
            case "tr_open":
                row_index, column_index = row_index + 1, -1
            case "th_open" | "td_open":
                column_index += 1
            case "table_close":
                row_index = -1
            case "inline" if row_index >= 0:
                spans = tuple(_iter_spans(token.children or (), tex_terms))
                paragraphs.append(NoteParagraph(spans, cell=(row_index, column_index)))
            case "inline":
                spans = tuple(_iter_spans(token.children or (), tex_terms))
                paragraphs.append(NoteParagraph(spans, len(item_numbers), marker))
                marker = ""
            case "list_item_close" if marker:  # an empty item
                paragraphs.append(NoteParagraph((), len(item_numbers), marker))
                marker = ""
    return paragraphs


def parse_terms(text: str) -> list[FormulaTerm]:
    """Return the terms of `parse_notes` without their formats. A newline separates paragraphs."""
    terms: list[FormulaTerm] = []
    for index, paragraph in enumerate(parse_notes(text)):
        for term in [FormulaTerm(text="\n")] * bool(index) + [s.term for s in paragraph.spans]:
            if term.text and terms and terms[-1].text:
                term = FormulaTerm(text=terms.pop().text + term.text)
            terms.append(term)
    return terms


def _iter_spans(tokens: Sequence[Token], tex_terms: Iterator[FormulaTerm]) -> Iterator[NoteSpan]:
    depths = {"strong": 0, "em": 0}
    link = ""
    for token in tokens:
        if token.tag == "a":
            link = str(token.attrs.get("href", ""))
            continue
        if token.tag in depths:
            depths[token.tag] += token.nesting
            continue
        text = re.sub(r"\s+", " ", token.content).translate(_DELIMITER_TABLE)
        for part in filter(None, re.split(f"({_TEX_PLACEHOLDER})", text)):
            term = next(tex_terms) if part == _TEX_PLACEHOLDER else FormulaTerm(text=part)
            yield NoteSpan(term, depths["strong"] > 0, depths["em"] > 0, link)


@cache
def _create_parser() -> MarkdownIt:
    """Return a parser for which HTML, images and links to anything but a lesson remain text."""
    from markdown_it import MarkdownIt

    class NotesParser(MarkdownIt):
        def validateLink(self, url: str) -> bool:
            return bool(LESSON_LINK_PATTERN.fullmatch(url))

    return NotesParser("zero").enable(["emphasis", "list", "table", "link"])
