"""A table of named columns, from a file or from pasted text."""

import re
from collections import Counter
from collections.abc import Mapping
from itertools import batched, compress, filterfalse
from pathlib import Path

import numpy as np

from engine.core.errors import Refusal
from engine.core.lazy_dataclass import dataclass
from engine.core.progress import track_subtask
from engine.core.sample import Array
from fdgui.storage.file_errors import describe_os_error

from . import limits
from .cells import CELLS_PER_BLOCK, TableContext
from .column import TableColumn
from .decoding import build_encoding_note, decode_text
from .delimited_text import parse_text_grid
from .grid import CellGrid, ReadOptions
from .labels import normalize_name, normalize_text, unescape_cell
from .layout import TableLayout
from .messages import TableError, quote_cell
from .missing_values import MissingCodes, is_missing
from .number_formats import detect_formats
from .totals import TotalsFinder
from .value_parsing import list_decimal_marks
from .workbook import is_workbook, read_workbook_grid

FILE_PATTERNS = (
    "*.csv", "*.tsv", "*.txt", "*.dat", "*.data", "*.prn", "*.tab", "*.arff",
    "*.xlsx", "*.xlsm", "*.xls", "*.ods",
)  # fmt: skip
_DEFAULT_OPTIONS = ReadOptions()


@dataclass(frozen=True, eq=False)
class ImportedTable:
    """Data rows stored by column. Columns with neither a name nor a value are dropped."""

    name: str
    columns: tuple[TableColumn, ...]
    row_numbers: Array  # each row's number in the file
    header_row_number: int  # 1-based, or 0 for no header
    notes: tuple[str, ...]  # what was skipped
    ambiguity: str = ""  # a message, if two pasted columns could also be read as one
    left_out: int = 0  # rows that an earlier import dropped for a missing value
    is_saved: bool = False  # whether it holds a document's columns instead of a file's

    def __len__(self) -> int:
        return len(self.row_numbers)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    def list_columns_named(self, name: str) -> list[TableColumn]:
        """Return the columns called `name` exactly, or else ignoring case and spacing."""
        return [column for column in self.columns if column.name == name.strip()] or [
            column for column in self.columns if normalize_name(column.name) == normalize_name(name)
        ]

    def find_column(self, name_or_number: str) -> TableColumn:
        """Return a column by its name, or by its number from 1."""
        matches = self.list_columns_named(name_or_number) or [
            column for i, column in enumerate(self.columns, 1) if str(i) == name_or_number.strip()
        ]
        if len(matches) == 1:
            return matches[0]
        reason = "More than one column is called" if matches else "There is no column"
        raise TableError(f"{reason} {quote_cell(name_or_number)}. {self.describe_columns()}")

    def describe_columns(self) -> str:
        entries = [f"{i} {quote_cell(name)}" for i, name in enumerate(self.names[:30], 1)]
        return f"The columns are {', '.join(entries)}{' and more' * (len(self.names) > 30)}."


def read_table(path: str | Path, options: ReadOptions = _DEFAULT_OPTIONS) -> ImportedTable:
    """Read the table in the text file or workbook at `path`."""
    return build_table(read_grid(Path(path), options), options)


def read_grid(source: Path | str, options: ReadOptions) -> CellGrid:
    """Read the cells of `source`: a file if it is a `Path`, or pasted text if it is a string."""
    if isinstance(source, str):
        return parse_text_grid(source, "Pasted data", options)
    if is_workbook(data := read_file(source)):
        return read_workbook_grid(data, source.name, options)
    text, encoding = decode_text(data, options.encoding)
    grid = parse_text_grid(text, source.name, options)
    grid.encoding = encoding
    if not (options.encoding or encoding.startswith("utf")):
        grid.notes.append(build_encoding_note(text))
    return grid


def read_file(path: Path) -> bytes:
    try:
        limits.check_limit(path.stat().st_size, limits.MAX_BYTES, "bytes")
        with path.open("rb") as file:
            data = file.read(limits.MAX_BYTES + 1)  # a pipe reports no size
    except OSError as error:
        reason = describe_os_error(error, path)
        raise Refusal(f"{quote_cell(path.name)} cannot be read: {reason}.") from None
    limits.check_limit(len(data), limits.MAX_BYTES, "bytes")
    return data


def build_table(grid: CellGrid, options: ReadOptions) -> ImportedTable:
    """Collect the data rows of `grid` into columns, without any rows of totals."""
    layout = TableLayout(grid, options)
    blocks, row_numbers = _collect_blocks(layout)
    marks = _detect_decimal_marks(blocks, grid.separator is None)
    codes = MissingCodes(options.missing)
    context = TableContext(row_numbers, options, codes, grid.separator, marks, grid.epoch)
    names, flags = layout.names, grid.declared_header.flags
    columns, notes = _build_columns(names, blocks, context, flags), [*grid.notes, *layout.notes]
    with track_subtask(1, 1, size=0):  # cancellable, with no effect on the progress
        is_total = (finder := TotalsFinder(columns, context)).find_totals()
        notes += finder.notes
        if is_total.any():
            row_numbers, is_kept = row_numbers[~is_total], (~is_total).tolist()
            blocks = [_filter_cells(column_blocks, is_kept) for column_blocks in blocks]
            columns = _build_columns(
                names, blocks, context._replace(row_numbers=row_numbers), flags
            )
    # A column copied from a spreadsheet has no quotation marks round its decimal commas.
    ambiguity = "" if grid.encoding else layout.ambiguity
    return ImportedTable(
        grid.name, columns, row_numbers, layout.header_row_number, tuple(notes), ambiguity
    )


def _filter_cells(blocks: list[str], is_kept: list[bool]) -> list[str]:
    cells = compress((cell for block in blocks for cell in block.split("\n")), is_kept)
    return list(map("\n".join, batched(cells, CELLS_PER_BLOCK, strict=False)))


def _collect_blocks(layout: TableLayout) -> tuple[list[list[str]], Array]:
    """Return each column's blocks of cells, and each row's number in the file."""
    block_rows: list[list[str]] = []
    row_numbers: list[int] = []
    for batch in batched(layout.iterate_rows(), CELLS_PER_BLOCK, strict=False):
        row_numbers += (row.number for row in batch)
        limits.check_limit(len(row_numbers), limits.MAX_ROWS, "rows")
        limits.check_limit(len(row_numbers) * layout.column_count, limits.MAX_CELLS, "cells")
        block_rows.append(list(map("\n".join, zip(*(row.cells for row in batch), strict=True))))
    if not row_numbers:
        raise Refusal("The table has no rows of data below its header.")
    return list(map(list, zip(*block_rows, strict=True))), np.array(row_numbers)


def _build_columns(
    names: list[str], blocks: list[list[str]], context: TableContext, flags: Mapping[str, str]
) -> tuple[TableColumn, ...]:
    """Return a uniquely named column for each item of `blocks` that has a name or a value."""
    if len(names) > 1 and all(re.fullmatch("'.+'|", name) for name in names):
        names = [name[1:-1] for name in names]  # the data has no quotes to reveal that dialect
    columns = [
        TableColumn(unescape_cell(normalize_text(name)), cells, context, flags.get(name, ""))
        for name, cells in zip(names or [""] * len(blocks), blocks, strict=True)
        if name or any(map(str.strip, cells))
    ]
    if (has_row_names := context.options.row_names) is None:
        has_row_names = bool(names and columns) and columns[0].name in ("", "Unnamed: 0")
    if has_row_names and len(columns) > 1:
        # Row names go last, so that they do not shift the numbers of the other columns.
        columns.append(columns.pop(0))
        columns[-1].name, columns[-1].is_row_names = "Row names", True
    counts = Counter(column.name for column in columns)
    for number, column in enumerate(columns, 1):
        if not column.name or counts[column.name] > 1:
            column.name = f"{column.name} ({number})" if column.name else f"Column {number}"
    return tuple(columns)


def _detect_decimal_marks(columns: list[list[str]], is_workbook: bool) -> frozenset[str]:
    """Return the decimal marks that the first cells of the numeric `columns` require."""
    marks: set[str] = set()
    for blocks in columns:
        formats = detect_formats("\n".join(filterfalse(is_missing, blocks[0].split("\n")[:100])))
        if all(formats):
            marks.update(list_decimal_marks(filter(None, formats), is_workbook))
    return frozenset(marks)
