"""Split delimited or space-aligned text into a grid of cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice

from engine.core.progress import checkpoint

from . import limits
from .declared_headers import extract_declared_header
from .grid import HEAD_ROW_COUNT, MULTISPACE_SEPARATOR, SEPARATORS, CellGrid, GridRow, ReadOptions
from .labels import is_value
from .messages import TableError, quote_cell
from .number_formats import is_number

SEPARATOR_ADVICE = "Choose the separator, or start the file with a line such as “sep=;”."
_CHUNK_LENGTH = 1 << 16
_LINE_END = re.compile(r"\r*\n|\r")
_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\u200b\u200e\u200f\ufeff\ud800-\udfff]")
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\s]*', re.IGNORECASE)
_MARKUP = re.compile(r'\s*(<(\?xml|!doctype|html|table)|\[?\s*\{\s*"|%PDF|\{\\rtf)', re.IGNORECASE)
_NUMERIC = re.compile(r"(?<![^\W\d] )(?<!\w)\d")  # a number, but not that of "Week 2" or "x2"
_CLOSING_APOSTROPHE = re.compile(r"'(?=[,;\t| ]|$)", re.MULTILINE)
_WORDS = re.compile(r'"[^"]*"|[^ \t]+')
_PHRASES = re.compile(r'"[^"]*"|[^ \t]+(?: [^ \t]+)*')


def parse_text_grid(text: str, name: str, options: ReadOptions) -> CellGrid:
    limits.check_limit(len(text), limits.MAX_BYTES, "characters")
    limits.check_limit(text.count("\n") or text.count("\r"), limits.MAX_LINES, "lines")
    if _MARKUP.match(text[:1000]):
        raise TableError("This is a web page or a document, not a table. Save it as CSV or xlsx.")
    header, lines = extract_declared_header(_iterate_lines(text))
    head, quote = list(islice(lines, HEAD_ROW_COUNT)), '"'
    separator = header.separator or options.separator
    if head and (separator_declaration := _SEP_LINE.fullmatch(head[0])):
        head[0] = ""
        separator = separator_declaration[1] if separator is None else separator
    sample = [line for line in head if line.strip() and line[:2] not in ("#", "# ")] or [""]
    if separator is None:
        separator, quote = _detect_dialect(sample)
        if separator == "\t" and _are_tabs_padding(sample):
            separator = " "
    pattern = _PHRASES if separator == MULTISPACE_SEPARATOR else None
    if separator == " " and not (pattern := _select_cell_pattern(sample, head, options)):
        separator = ""
    lines = chain(head, lines)
    records = (
        ([cell.strip('"') for cell in pattern.findall(line)] for line in lines)
        if pattern
        else _iterate_records(lines, separator or "\0", quote)  # no line contains NUL
    )
    stripped_records = (list(map(str.strip, record)) for record in records)
    return CellGrid(
        name,
        (GridRow(number, cells) for number, cells in enumerate(stripped_records, 1) if any(cells)),
        separator[:1],
        is_quoted=sample[-1].startswith(quote),
        is_indented=bool(pattern) and any(s[0] == " " and not _NUMERIC.search(s) for s in sample),
        declared_header=header,
    )


def _iterate_lines(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        checkpoint(start / len(text))
        min_stop = start + _CHUNK_LENGTH
        end = _LINE_END.search(text, min_stop, min_stop + limits.MAX_LINE_LENGTH)
        stop = end.end() if end else len(text)
        limits.check_limit(stop - min_stop, limits.MAX_LINE_LENGTH, "characters in a line")
        lines = _LINE_END.split(_INVISIBLE.sub("", text[start:stop]))
        limits.check_limit(max(map(len, lines)), limits.MAX_LINE_LENGTH, "characters in a line")
        yield from lines[:-1] if end else lines
        start = stop


def _detect_dialect(sample: list[str]) -> tuple[str, str]:
    """Return the separator and the quote character of the lines in `sample`."""
    from clevercsv import Detector

    # Exclude titles and padding, which would dominate the detection in a small table.
    first_data_index = next((i for i, line in enumerate(sample) if _NUMERIC.search(line)), 0)
    lines = sample[max(first_data_index - 1, 0) :][:100][-40:]
    excerpt = "\n".join(line.strip(" ")[:1000] for line in lines)
    excerpt = re.sub(r" ?([,;\t|]) ?", r"\1", re.sub(" +", " ", excerpt))
    if not _CLOSING_APOSTROPHE.search(excerpt):  # then apostrophes are escapes, not quotes
        excerpt = excerpt.replace("'", "")
    dialect = Detector().detect(excerpt, delimiters=SEPARATORS)
    if dialect is None:
        message = f"It is unclear what separates the columns. {SEPARATOR_ADVICE}"
        raise TableError(message, "separator")
    return dialect.delimiter or "", "'" if dialect.quotechar == "'" else '"'


def _are_tabs_padding(sample: list[str]) -> bool:
    """Return whether tabs only align the columns: they are doubled, or mixed with spaces."""
    data_indices = [
        index
        for index, line in enumerate(sample)
        if (any if "\t" in line else all)(map(is_number, line.split()))
    ]
    if not data_indices:
        return False
    rows = [sample[index] for index in data_indices]
    header = [line for line in sample[: data_indices[0]][-1:] if "\t" in line]
    tab_cells = [line.rstrip().split("\t") for line in header + rows]
    has_joined_numbers = all(
        any(sum(map(is_number, cell.split())) > 1 and not is_value(cell.strip()) for cell in cells)
        for cells in tab_cells[len(header) :]
    )
    # In a tab-separated table, an empty cell leaves its row with fewer values than the others.
    return (has_joined_numbers or len(set(map(len, tab_cells))) > 1) and any(
        len({len(pattern.findall(line)) for line in header + rows}) == 1
        for pattern in (_WORDS, _PHRASES)
    )


def _select_cell_pattern(
    sample: list[str], head: list[str], options: ReadOptions
) -> re.Pattern[str] | None:
    """Return the regex for a cell of space-aligned text, or None if there is one column.

    A cell is a word, or a phrase if splitting at multiple spaces gives more consistent rows.
    """
    word_count, word_count_frequency = _find_modal_cell_count(sample, _WORDS)
    phrase_count, phrase_count_frequency = _find_modal_cell_count(sample, _PHRASES)
    numeric_phrases = [
        (line, phrase)
        for line in sample
        for phrase in _PHRASES.findall(line)
        if " " in phrase and all(map(is_number, phrase.split(" ")))
    ]
    if phrase_count > 1 and phrase_count_frequency >= word_count_frequency and not numeric_phrases:
        return _PHRASES
    # 1 200 may be one number or two. Equal row lengths when split at multiple spaces suggest one.
    has_consistent_rows = all(
        is_number(phrase) and len(_PHRASES.findall(line)) == phrase_count
        for line, phrase in numeric_phrases
    )
    if options.separator is None and numeric_phrases and phrase_count > 1 and has_consistent_rows:
        lines_above = sample[: sample.index(numeric_phrases[0][0])]
        header_lines = [line for line in lines_above if not _NUMERIC.search(line)]
        if header_lines and len(_PHRASES.findall(header_lines[-1])) == phrase_count:
            return _PHRASES
        if not header_lines or len(_WORDS.findall(header_lines[-1])) != word_count:
            line, phrase = numeric_phrases[0]
            raise TableError.for_row(
                head.index(line) + 1,
                f", column {_PHRASES.findall(line).index(phrase) + 1}: "
                f"{quote_cell(phrase)} could be one number or two. Choose the separator: wide gaps "
                "for one, or spaces for two.",
                "separator",
            )
    return _WORDS if word_count > 1 else None


def _find_modal_cell_count(lines: list[str], cell_pattern: re.Pattern[str]) -> tuple[int, int]:
    """Return the commonest number of cells in a line, and its frequency. Later lines win ties."""
    return Counter(len(cell_pattern.findall(line)) for line in reversed(lines)).most_common(1)[0]


def _iterate_records(lines: Iterator[str], separator: str, quote: str) -> Iterator[list[str]]:
    record_lines: list[str] = []

    def feed_lines() -> Iterator[str]:
        for line in lines:
            record_lines.append(line)
            yield line + " "  # a line break inside quotes becomes a space

    def find_lone_quote(line: str) -> int:
        cells = [cell.strip() for cell in line.split(separator)]
        return cells.index(quote) + 1 if quote in cells else 0

    create_reader = partial(csv.reader, delimiter=separator, quotechar=quote)
    row_number, previous_length = 1, 0
    try:
        for cells in create_reader(feed_lines(), skipinitialspace=True):
            if len(record_lines) > 1:
                next(create_reader(record_lines, strict=True))  # raises for an unclosed quote
            # Two ditto marks parse as quotes, which merges the cells or rows between them.
            is_merged = len(record_lines) > 1 or (
                len(cells) < previous_length and separator in cells
            )
            if is_merged and find_lone_quote(record_lines[0]) and find_lone_quote(record_lines[-1]):
                raise csv.Error
            record_lines.clear()
            row_number, previous_length = row_number + 1, len(cells)
            yield cells
    except csv.Error:
        reason = " opens a quotation mark that it does not close. Close or remove it."
        if column_number := find_lone_quote(record_lines[0]):
            reason = f", column {column_number}: a quotation mark joins this cell to those after "
            reason += "it. If it is a ditto mark, write out the value; otherwise remove it."
        raise TableError.for_row(row_number, reason) from None
