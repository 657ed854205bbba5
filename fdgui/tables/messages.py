"""Errors and notes that name the options that resolve them, and the wording that they share."""

from typing import Literal, Self

from engine.core.errors import Refusal

CORRECTION_ADVICE = "Correct it, empty the cell, or add it to the missing-value codes."

# A field of `ReadOptions`, the choice of columns, or the task Classification.
OptionName = Literal[
    "sheet", "header", "separator", "decimal", "day_first", "encoding", "row_names", "skip_totals",
    "missing", "columns", "task",
]  # fmt: skip


class TableError(Refusal):
    """A table cannot be read. `options` may resolve that; `row_number` is the row at fault."""

    def __init__(self, message: str, *options: OptionName, row_number: int | None = None) -> None:
        super().__init__(message)
        self.options, self.row_number = options, row_number

    @classmethod
    def for_row(cls, row_number: int, text: str, *options: OptionName) -> Self:
        """Return the error "Row `row_number`" followed by `text`."""
        return cls(f"Row {row_number}{text}", *options, row_number=int(row_number))


class TableNote(str):
    """A note on an interpretation that `options` override."""

    options: tuple[OptionName, ...]

    def __new__(cls, text: str, *options: OptionName) -> Self:
        note = super().__new__(cls, text)
        note.options = options
        return note


def get_options(message: str | Refusal) -> tuple[OptionName, ...]:
    return message.options if isinstance(message, TableError | TableNote) else ()


def quote_cell(cell: str) -> str:
    """Return `cell` in quotation marks, truncated to 40 characters, for use in a message."""
    return f"“{cell[:40]}{'…' * (len(cell) > 40)}”"


def quote_cells(cells: list[str], max_count: int = 5) -> str:
    return ", ".join(map(quote_cell, cells[:max_count])) + ", …" * (len(cells) > max_count)


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
