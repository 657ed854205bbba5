"""Detect the header row of a cell grid, its column names and any row of units below it."""

import re
from collections import Counter
from itertools import filterfalse, pairwise

from .grid import CellGrid, GridRow, ReadOptions
from .labels import is_value
from .messages import TableError, TableNote, format_count, quote_cell
from .missing_values import MissingCodes, is_missing
from .number_formats import is_error, is_number

_MAX_METADATA_ROWS = 30
_HORIZONTAL_RULE = re.compile(r"[-=_:+]{3,}|`{3}\w*")
_UNIT = re.compile(
    r"[(\[].*[)\]]|\W{1,2}|°\w|.{1,5}/.{1,5}|units?|(sec|min|hour|day|year)s?|deg|ppm|usd|eur|gbp"
    r"|[nµμumckd]?(m|g|s|l|v|a|w|j|n|k|h|hz|pa|mol|db|ohm|ω|lb|ft|in)[23²³]?",
    re.IGNORECASE,
)
_YEAR = re.compile(r"(19|20)\d\d")
# Text in place of a failed measurement.
_PLACEHOLDER = re.compile(
    r"[<>≤≥~≈]=? ?(-?[\d.,]+|lo[dq]).*|n\.? ?[dr]\.?|b\.?d\.?l\.?|-?inf|#.+[!?]|-?[\d.,]+[^\d]",
    re.IGNORECASE,
)


def is_comment_or_rule(row: GridRow) -> bool:
    """Return whether `row` is a comment or a horizontal rule; #N/A, #DIV/0!, #FF0000 are data."""
    first_cell = row.cells[0] or row.get_cell(1)
    if first_cell[:1] == "#":
        if is_missing(first_cell) or is_error(first_cell) or re.fullmatch("#{3,}", first_cell):
            return first_cell[1] == "#" and not any(map(is_value, row.cells))
        return first_cell[1:2] in " #" or not any(map(is_value, row.cells))
    starts_with_rule = first_cell[:2] in ("--", "==", "__", ":-", "+-", "``")
    return starts_with_rule and all(_HORIZONTAL_RULE.fullmatch(cell) for cell in row.cells if cell)


class TableHead:
    """The first rows of a grid, classified by comparison with a sample of the data rows."""

    def __init__(self, grid: CellGrid, options: ReadOptions) -> None:
        self._grid, self._options = grid, options
        self._missing_codes = MissingCodes(options.missing)
        self._rows = list(filterfalse(is_comment_or_rule, grid.head))
        body = [row for row in self._rows if row.number > (options.header or 0)]
        body = [row for row in body if any(map(is_value, row.cells))] or body
        # Titles come first, so the later rows are the most representative of the data.
        self.sample_rows = body[len(body) // 2 :][:40]
        lengths = Counter(len(row.cells) for row in self.sample_rows)
        self.column_count = max(lengths, key=lambda length: (lengths[length], length), default=0)
        self.numeric_columns = list(filter(self._is_numeric_column, range(self.column_count)))
        self._known_labels = {
            (column, cell)
            for row in body[:-1]
            for column, cell in enumerate(row.cells)
            if cell and column not in self.numeric_columns
        }
        self.can_be_one_column = (
            options.separator is None
            and grid.separator in (",", " ")
            and all(is_number(grid.separator.join(row.cells)) for row in self.sample_rows)
        )
        self.notes: list[str] = []

    def _is_text(self, cell: str) -> bool:
        return not (is_value(cell) or is_missing(cell) or self._missing_codes.is_code(cell))

    def _is_numeric_column(self, column: int) -> bool:
        cells = [row.get_cell(column) for row in self.sample_rows]
        return sum(map(is_value, cells)) >= max(sum(map(self._is_text, cells)), 1)

    def _list_values(self, row: GridRow) -> list[str]:
        return list(filter(is_value, map(row.get_cell, self.numeric_columns)))

    def list_texts(self, row: GridRow) -> list[str]:
        """Return the text that `row` has in numeric columns."""
        return list(filter(self._is_text, map(row.get_cell, self.numeric_columns)))

    def _has_only_text(self, row: GridRow) -> bool:
        return len(self.list_texts(row)) == len(self.numeric_columns)

    def is_data(self, row: GridRow) -> bool:
        texts = self.list_texts(row)
        if self._list_values(row) or (not texts and any(map(row.get_cell, self.numeric_columns))):
            return True
        # A column may share its name with one of its classes, as "spam" does.
        is_header = 1 < len(texts) == len(self.numeric_columns)
        return not (is_header or self._known_labels.isdisjoint(enumerate(row.cells)))

    def has_only_first_cell(self, row: GridRow) -> bool:
        used_columns = {column for r in self.sample_rows for column in r.nonempty_columns}
        return len(used_columns) > 1 and row.nonempty_columns == [min(used_columns)]

    def find_header(self) -> GridRow | None:
        """Return the row that `options.header` specifies, or else the detected one."""
        if (row_number := self._options.header) is not None:
            header = next((row for row in self._grid.head if row.number == row_number), None)
            if row_number and not header:
                reason = " is empty or too far down. Choose another header row."
                raise TableError.for_row(row_number, reason, "header")
            return header
        if not self.numeric_columns:
            return next((row for row in self._rows if len(row.cells) >= self.column_count), None)
        rows = self._skip_metadata(self._rows)
        first_data_index = self._find_first_complete_row(rows)
        for index in range(first_data_index, -1, -1):  # upwards, to the nearest row of names
            row = rows[index]
            if self._has_numeric_names(row, rows[index + 1 : index + 4]):
                return row
            texts = self.list_texts(row)
            if (
                not texts
                or self.is_data(row)
                or (index and self._is_below_names(row, rows[index - 1]))
            ):
                continue
            has_one_name = self.column_count == 2 and (
                self.can_be_one_column or self._has_row_names()
            )
            if has_one_name or not self.has_only_first_cell(row):
                return row
            break  # at a title
        else:
            if texts and self._list_values(row):
                reason = f" has both numbers and text ({quote_cell(texts[0])}), so it could be "
                reason += "the header or data. Choose the header row, or correct the file."
                raise TableError.for_row(row.number, reason, "header")
        row, *rows_below = rows[first_data_index : first_data_index + 4]
        header = self._find_commented_header(row)
        if not header and _can_be_header(row, rows_below):
            reason = f", column 1: {quote_cell(', '.join(row.cells))} could be the columns' names "
            reason += f"or a point. Choose the header row: {row.number}, or none."
            raise TableError.for_row(row.number, reason, "header")
        return header

    def find_first_data_row(self, header: GridRow | None) -> int:
        """Return the number of the first row below `header` and below any row of units."""
        rows = [row for row in self._rows if not header or row.number > header.number]
        if not rows:
            raise TableError("The table has no rows of data below its header.")
        if not header:
            return next(filter(self.is_data, rows), rows[0]).number
        row = rows[0]
        has_only_dashes = len(row.nonempty_columns) > 1 and set(row.cells) <= {"-", ""}
        is_text_row = has_only_dashes or (self.list_texts(row) and not self.is_data(row))
        return row.number + bool(is_text_row and self._is_units_row(row, header))

    def parse_column_names(self, header: GridRow) -> list[str]:
        names = self._strip_comment_marker(header).cells
        if len(names) != self.column_count - 1:
            return names
        if self._options.row_names is not None:
            return ["", *names] if self._options.row_names else [*names, ""]
        if not self._has_row_names():
            return names
        mismatch = f" has {format_count(len(names), 'name')} for {self.column_count} columns, so"
        if not (self._grid.is_quoted or self._grid.is_indented):  # typical of R and pandas output
            reason = f"{mismatch} {quote_cell(names[0])} could name column 1 or, as R writes "
            reason += "tables, column 2. Choose whether the first column holds row names."
            raise TableError.for_row(header.number, reason, "row_names")
        note = f"{mismatch} the first is read as row names. If it is data, turn row names off."
        self.notes.append(TableNote(f"Row {header.number}{note}", "row_names"))
        return ["", *names]

    def _skip_metadata(self, rows: list[GridRow]) -> list[GridRow]:
        """Drop leading rows such as "Points,40", if an empty row and a header follow them."""
        for index, row in enumerate(rows[:_MAX_METADATA_ROWS]):
            if len(row.nonempty_columns) == self.column_count and self._has_only_text(row):
                follows_gap = rows[index - 1].number + 1 < row.number < self.sample_rows[0].number
                return rows[index:] if follows_gap else rows
        return rows

    def _find_first_complete_row(self, rows: list[GridRow]) -> int:
        """Return the index of the first row with enough values and no text, or else the last."""
        min_count = min(len(self._list_values(row)) for row in self.sample_rows)
        min_count = max(min_count, min(len(self.numeric_columns), 2))
        for index, row in enumerate(rows):
            if len(self._list_values(row)) >= min_count and not self.list_texts(row):
                return index
        return len(rows) - 1

    def _can_be_names_of(self, row: GridRow, row_below: GridRow) -> bool:
        is_as_full = len(row.nonempty_columns) >= len(row_below.nonempty_columns)
        return is_as_full and self._has_only_text(row)

    def _is_below_names(self, row: GridRow, row_above: GridRow) -> bool:
        """Return whether `row` has units, or placeholders such as <0.1, below a row of names."""
        texts = self.list_texts(row)
        has_placeholders = all(map(_PLACEHOLDER.fullmatch, texts)) or len(set(texts)) == 1 < len(
            texts
        )
        is_placeholder_row = has_placeholders and self._can_be_names_of(row_above, row)
        return is_placeholder_row or self._is_units_row(row, row_above)

    def _is_units_row(self, row: GridRow, row_above: GridRow) -> bool:
        if (
            row_above.number != row.number - 1
            or len(row_above.cells) > len(row.cells)
            or self.is_data(row_above)
            or not self._can_be_names_of(row_above, row)
            or any(map(_PLACEHOLDER.fullmatch, row.cells))
        ):
            return False
        has_units = all(_UNIT.fullmatch(cell) for cell in row.cells if cell)
        has_empty_cells = not all(map(row.get_cell, self.numeric_columns[1:]))
        return has_empty_cells or (has_units and len(row_above.nonempty_columns) > 1)

    def _has_numeric_names(self, row: GridRow, rows_below: list[GridRow]) -> bool:
        """Return whether `row` names the columns by years, or as pandas does: blank, 0, 1, 2."""
        if len(row.cells) > 1 and row.cells == ["", *map(str, range(len(row.cells) - 1))]:
            return [row_below.cells[0] for row_below in rows_below[:2]] == ["0", "1"]
        columns = [column for column in self.numeric_columns if is_value(row.get_cell(column))]
        cells_below = (row_below.get_cell(c) for row_below in rows_below for c in columns)
        return (
            len(row.nonempty_columns) > len(columns) > 0
            and (len(columns) > 1 or bool(self.list_texts(row)))
            and all(_YEAR.fullmatch(row.cells[column]) for column in columns)
            and not any(re.fullmatch(r"\d{4}", cell) for cell in cells_below)
        )

    def _find_commented_header(self, first_row: GridRow) -> GridRow | None:
        """Return the comment above `first_row` if it is a header, as numpy and gnuplot write it."""
        index = self._grid.head.index(first_row)
        if index and (row := self._grid.head[index - 1]).cells[0].startswith("#"):
            names = self._strip_comment_marker(row)
            if len(names.cells) == self.column_count and self._has_only_text(names):
                return row
        return None

    def _strip_comment_marker(self, row: GridRow) -> GridRow:
        """Return the header `row` without its leading #, unless # is itself a column name."""
        if row.cells[0][:1] != "#" or (row.cells[0] == "#" and len(row.cells) <= self.column_count):
            return row
        first_cell = row.cells[0].lstrip("# ")
        return GridRow(row.number, [first_cell] * bool(first_cell) + row.cells[1:])

    def _has_row_names(self) -> bool:
        """Return whether the first column looks like the unnamed index that R and pandas write."""
        cells = [row.cells[0] for row in self.sample_rows]
        if self._grid.is_quoted or not any(map(is_value, cells)):
            return len(set(cells)) == len(cells)
        # Otherwise require consecutive integers that cannot be the start of 1,5 or 1 250.
        return (
            self._grid.separator != ","
            and all(map(str.isdecimal, cells))
            and all(int(b) - int(a) == 1 for a, b in pairwise(cells))
            and not all(re.match(r"\d{3}\b", row.get_cell(1)) for row in self.sample_rows)
        )


def _can_be_header(row: GridRow, rows_below: list[GridRow]) -> bool:
    """Return whether the numeric `row` could be a header: pandas' 0, 1, 2, or a row of years."""
    first_cells = [row_below.cells[0] for row_below in rows_below]
    if row.cells == ["0"]:
        return len(rows_below) > 2 and all(re.search(r"[.,]\d", cell) for cell in first_cells)
    if row.cells == list(map(str, range(len(row.cells)))):
        return first_cells != list(map(str, range(1, len(rows_below) + 1)))  # else x counts from 0
    has_years_below = any(all(map(_YEAR.match, row_below.cells)) for row_below in rows_below)
    has_only_years = len(row.cells) > 1 and all(map(_YEAR.fullmatch, row.cells))
    return bool(rows_below) and has_only_years and not has_years_below
