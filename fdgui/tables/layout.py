"""Iterate over the data rows of a cell grid, between its header and its footer."""

import re
from collections.abc import Iterator
from copy import replace
from itertools import chain

from . import limits
from .delimited_text import SEPARATOR_ADVICE
from .grid import SEPARATORS, CellGrid, GridRow, ReadOptions
from .header import TableHead, is_comment_or_rule
from .labels import is_value
from .messages import TableError, TableNote, format_count, quote_cell
from .missing_values import is_missing
from .totals import is_summary_label

_MAX_FOOTER_ROWS = 30  # final rows that are checked for totals and footnotes
_PARTLY_SPLIT = re.compile(r"[-\d.,]+ *[;\t|].*|.*[;\t|] *-?[\d.,]+")
_PARTLY_SPLIT_OR_SPACED = re.compile(r"-?\d+ *[;\t| ].*|.*[;\t| ] *-?\d+")


class TableLayout:
    """The header and the data rows of a grid, detected from its first rows."""

    def __init__(self, grid: CellGrid, options: ReadOptions) -> None:
        if not grid.head:
            raise TableError("The table is empty.")
        limits.check_limit(max(len(row.cells) for row in grid.head), limits.MAX_COLUMNS, "columns")
        if options.header is None:
            options = replace(options, header=grid.declared_header.row_number)
        self._grid, self._options = grid, options
        self._head = TableHead(grid, options)
        header = self._head.find_header()
        self.header_row_number = header.number if header else 0
        self._header_cells = header.cells if header else []
        self._first_row_number = self._head.find_first_data_row(header)
        self.names = self._head.parse_column_names(header) if header else []
        self.column_count = len(self.names) if header else self._head.column_count
        self.notes = self._head.notes
        self.ambiguity = ""  # a message, if two columns could also be read as one
        self._validate_separator()
        skipped_rows = [r for r in grid.head if r.number < self._first_row_number and r != header]
        if skipped_rows:
            row_count = format_count(len(skipped_rows), "row")
            self.notes.append(f"{row_count} of titles, units or comments skipped.")

    def _validate_separator(self) -> None:
        """Reject or report a comma or space separator that may have split numbers in two."""
        separator = self._grid.separator
        if self._options.separator is not None or separator not in (",", " "):
            return
        data_rows = [row for row in self._grid.head if row.number >= self._first_row_number]
        split_rows = [row for row in data_rows if len(row.cells) > 1]
        has_missing = any(is_missing(cell) for row in split_rows for cell in row.cells)
        if split_rows and not has_missing and self._head.can_be_one_column:
            row = split_rows[0]
            is_zero_padded = any(re.fullmatch(r"0\d+", row.cells[1]) for row in split_rows)
            is_likely_one_column = is_zero_padded or len(split_rows) < len(data_rows)
            ambiguity = f"{_quote_row(row, separator)} could be one number or two. Choose the "
            ambiguity += "separator (none, for one column)"
            if len(self.names) == 1 or (not self.names and is_likely_one_column):
                advice = ", or start the file with the line “sep=;” if it is one."
                raise TableError.for_row(row.number, ambiguity + advice, "separator")
            if not self.names:
                self.ambiguity = f"Row {row.number}{ambiguity}."
                note = f"Row {row.number}{_quote_row(row, separator)} is read as two numbers."
                self.notes.append(TableNote(f"{note} If not, change the separator.", "separator"))
        # A header that splits into the expected number of columns confirms the separator.
        # A space that remains after splitting at spaces was quoted.
        is_confirmed = len(self.names) == self._head.column_count or separator == " "
        partly_split_pattern = _PARTLY_SPLIT if is_confirmed else _PARTLY_SPLIT_OR_SPACED
        partly_split_rows = [
            row
            for row in self._head.sample_rows
            if any(partly_split_pattern.fullmatch(c) and not is_value(c) for c in row.cells)
        ]
        if 2 * len(partly_split_rows) > len(self._head.sample_rows):
            raise TableError.for_row(
                partly_split_rows[0].number,
                f"{_quote_row(partly_split_rows[0], separator)} could be split "
                f"at its {SEPARATORS[separator]} or in another way. {SEPARATOR_ADVICE}",
                "separator",
            )

    def iterate_rows(self) -> Iterator[GridRow]:
        """Yield the data rows, resized to `column_count`. `notes` is complete after the last."""
        buffered_rows: list[GridRow] = []
        skipped_count = 0
        for row in chain(self._grid.head, self._grid.rows):
            if row.number < self._first_row_number:
                continue
            if is_comment_or_rule(row) or row.cells == self._header_cells:
                skipped_count += 1
                continue
            buffered_rows.append(row)
            if len(buffered_rows) > 10 * _MAX_FOOTER_ROWS:
                yield from map(self._resize_row, buffered_rows[:-_MAX_FOOTER_ROWS])
                del buffered_rows[:-_MAX_FOOTER_ROWS]
        if skipped_count:
            row_count = format_count(skipped_count, "row")
            self.notes.append(f"{row_count} of comments or repeated names skipped.")
        end = self._find_end_of_data(buffered_rows)
        if footer := buffered_rows[end:]:
            suffix = f" and {format_count(len(footer) - 1, 'row')} below it" * (len(footer) > 1)
            text = quote_cell(footer[0].cells[footer[0].nonempty_columns[0]])
            note = f"Row {footer[0].number} ({text}){suffix} skipped as totals or notes."
            self.notes.append(TableNote(note, "skip_totals"))
        yield from map(self._resize_row, buffered_rows[:end])

    def _find_end_of_data(self, rows: list[GridRow]) -> int:
        end = len(rows)
        for index in range(len(rows) - 1, max(len(rows) - _MAX_FOOTER_ROWS, 0), -1):
            row = rows[index]
            follows_gap = row.number > rows[index - 1].number + 1
            column = row.nonempty_columns[0]
            is_text_row = bool(self._head.numeric_columns) and not self._head.is_data(row)
            is_footnote = self._head.has_only_first_cell(row) and (
                self._head.list_texts(row) or " " in row.cells[column]
            )
            # In a numeric column a label such as "Total" cannot be data, whatever the values.
            is_summary = (
                self._options.skip_totals is not False
                and (column in self._head.numeric_columns or is_value(rows[0].get_cell(column)))
                and is_summary_label(row.cells[column])
            )
            if is_summary or (is_text_row and (follows_gap or is_footnote)):
                end = index
            elif not is_text_row:
                break
        return end

    def _resize_row(self, row: GridRow) -> GridRow:
        cells, column_count = row.cells, self.column_count
        if len(cells) == column_count:
            return row
        named_numbers = (number for number, name in enumerate(self.names, 1) if name)
        named_column_count = max(named_numbers, default=column_count)
        reference = f"the header in row {self.header_row_number} has" if self.names else "most have"
        cell_count = format_count(len(cells), "cell")
        mismatch = f" has {cell_count}, but {reference} {column_count}."
        advice = "or choose another separator or header row."
        if len(cells) > column_count and any(cells[named_column_count:]):
            text = f"{mismatch} Put quotation marks round any cell that holds the separator, "
            if len(cells) > column_count + 1:
                raise TableError.for_row(row.number, text + advice, "header", "separator")
            text += f"{advice} If a column has no name, turn row names off."
            raise TableError.for_row(row.number, text, "header", "separator", "row_names")
        if len(cells) < column_count and self._grid.separator == " ":
            text = f"{mismatch} Spaces do not show which is missing: write NA there, {advice}"
            raise TableError.for_row(row.number, text, "header", "separator")
        return GridRow(row.number, [row.get_cell(column) for column in range(column_count)])


def _quote_row(row: GridRow, separator: str) -> str:
    return f" ({quote_cell(separator.join(row.cells))})"
