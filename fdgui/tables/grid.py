"""The unparsed cells of a file, and the options for reading them."""

from collections.abc import Iterator, Mapping
from dataclasses import field
from datetime import date
from itertools import islice
from typing import Literal, NamedTuple

from engine.core.lazy_dataclass import dataclass

# The number of leading rows used to detect the layout and the column types.
HEAD_ROW_COUNT = 300
# Separators that never occur inside a number come first, and take precedence in a tie.
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
MULTISPACE_SEPARATOR = "  "  # two or more spaces, so that a cell may contain single spaces
# Placeholder for a workbook formula that has no cached value.
UNSAVED_FORMULA = "#FORMULA!"
DEFAULT_EPOCH = date(1899, 12, 30)  # day number 0 of a spreadsheet


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """User overrides for reading a table. A field that is `None` is detected from the file."""

    sheet: str | None = None
    header: int | None = None  # the 1-based header row number, or 0 for no header
    separator: str | None = None  # " " is any run of spaces, and "" means one column
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None
    encoding: str | None = None
    row_names: bool | None = None  # whether the first column only names the rows
    skip_totals: bool | None = None  # for rows that could be totals or data
    missing: tuple[str, ...] | None = None  # more codes for a missing value; see `MissingCodes`


class DeclaredHeader(NamedTuple):
    """What a file format states about its columns, which then need not be detected."""

    row_number: int | None = None
    separator: str | None = None
    # Orange's flags, by column name: D is categorical, c the output, and m, i and w are unused.
    flags: Mapping[str, str] = {}


class GridRow(NamedTuple):
    """A nonempty row. Its cells are stripped and contain no line breaks."""

    number: int  # from 1, as a spreadsheet would show it
    cells: list[str]

    def get_cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    @property
    def nonempty_columns(self) -> list[int]:
        return [column for column, cell in enumerate(self.cells) if cell]


@dataclass(eq=False)
class CellGrid:
    """A file's first rows, and a single-use iterator over the remaining `rows`."""

    name: str
    rows: Iterator[GridRow]
    separator: str | None = None  # None in a workbook
    is_quoted: bool = False  # whether rows start with a quotation mark
    is_indented: bool = False  # whether the header is indented, as R and pandas print it
    declared_header: DeclaredHeader = field(default=DeclaredHeader())
    encoding: str | None = None  # None in a workbook and in pasted text
    epoch: date = DEFAULT_EPOCH
    sheets: tuple[str, ...] = ()
    sheet: str | None = None
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.head = list(islice(self.rows, HEAD_ROW_COUNT))
