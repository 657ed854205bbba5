"""Store the cells of one column, and locate an error among them."""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from functools import cached_property
from itertools import chain, filterfalse, islice
from operator import indexOf
from typing import Literal, NamedTuple

import numpy as np

from engine.core.progress import checkpoint
from engine.core.sample import Array

from . import dates
from .grid import DEFAULT_EPOCH, HEAD_ROW_COUNT, UNSAVED_FORMULA, ReadOptions
from .messages import CORRECTION_ADVICE, OptionName, TableError, quote_cell
from .missing_values import MissingCodes
from .number_formats import is_error, is_number

CELLS_PER_BLOCK = 2048


class TableContext(NamedTuple):
    """The state shared by all columns of a table."""

    row_numbers: Array  # each row's number in the file
    options: ReadOptions
    missing_codes: MissingCodes
    separator: str | None = None  # None in a workbook
    decimal_marks: frozenset[str] = frozenset()  # those that the first rows determine
    epoch: date = DEFAULT_EPOCH


class CellColumn:
    """A named column of cells."""

    def __init__(
        self, name: str, blocks: Sequence[str], context: TableContext, flags: str = ""
    ) -> None:
        self.name, self.context = name, context
        self.blocks = blocks  # `CELLS_PER_BLOCK` cells each, joined by newlines to save memory
        self.flags = flags  # as in `DeclaredHeader`
        self.is_row_names = False

    def __len__(self) -> int:
        return len(self.context.row_numbers)

    def get_cell(self, index: int) -> str:
        return self.blocks[index // CELLS_PER_BLOCK].split("\n")[index % CELLS_PER_BLOCK]

    def iterate_blocks(self) -> Iterator[str]:
        for index, block in enumerate(self.blocks):
            checkpoint(index / len(self.blocks))
            yield block

    def iterate_cells(self) -> Iterator[str]:
        return chain.from_iterable(block.split("\n") for block in self.iterate_blocks())

    def map_cells(self, convert: Callable[[str], float]) -> Array:
        return np.fromiter(map(convert, self.iterate_cells()), float)

    def find_index(self, cell: int | str) -> int:
        """Return the index of `cell`, which is given by its index or by its text."""
        return indexOf(self.iterate_cells(), cell) if isinstance(cell, str) else cell

    def describe_cell(self, cell: int | str) -> str:
        index = self.find_index(cell)
        return f"{quote_cell(self.get_cell(index))} in row {self.context.row_numbers[index]}"

    def build_cell_error(self, cell: int | str, reason: str, *options: OptionName) -> TableError:
        text = self.get_cell(index := self.find_index(cell))
        if text == UNSAVED_FORMULA:
            text = ""
            reason = "is a formula with no saved value. Open the workbook and save it again."
        elif is_error(text):
            reason = f"is a formula's error. {CORRECTION_ADVICE}"
        location = f", column {quote_cell(self.name)}: {quote_cell(text) if text else 'the cell'} "
        return TableError.for_row(self.context.row_numbers[index], location + reason, *options)

    @cached_property
    def sample_cells(self) -> list[str]:
        """The first cells that are not missing."""
        cells = (cell for block in self.blocks if block.strip() for cell in block.split("\n"))
        is_missing = self.context.missing_codes.is_missing_number
        return list(islice(filterfalse(is_missing, cells), HEAD_ROW_COUNT))

    @cached_property
    def kind(self) -> Literal["numbers", "dates", "times", "text", "empty"]:
        """The intended type of most cells: "12 kg" counts as a number."""
        if not (cells := self.sample_cells[:50]):
            return "empty"
        min_count = len(cells) / 2
        if sum(map(dates.is_date, cells)) >= min_count:
            return "dates"
        if sum(map(dates.is_time, cells)) >= min_count:
            return "times"
        number_count = sum(bool(re.match(r"\W*\d", cell) or is_number(cell)) for cell in cells)
        return "numbers" if number_count >= min_count or all(map(is_error, cells)) else "text"
