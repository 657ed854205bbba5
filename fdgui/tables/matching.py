"""Match a table to training data by column name, to test a model on it or to predict."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from engine.core.lazy_dataclass import dataclass
from engine.core.progress import map_with_progress
from engine.core.sample import Array, ColumnNames
from engine.sources.points import Points

from .column import TableColumn
from .labels import normalize_label, unescape_cell
from .messages import TableError, format_count, quote_cells
from .table import ImportedTable
from .value_parsing import ParsedColumn


@dataclass(frozen=True, eq=False)
class MatchedTable:
    """The values of each row of `table`, coded as `Points.rows` is. NaN is a missing value."""

    table: ImportedTable
    input_columns: tuple[TableColumn, ...]
    inputs: Array  # (rows, inputs)
    outputs: Array | None  # (rows,), or None if the table has no output
    notes: tuple[str, ...]

    def iterate_original_rows(self) -> Iterator[list[str]]:
        """Yield the names and then each row's cells, in the file's order, for `encode_csv`."""
        columns = sorted(self.table.columns, key=lambda column: not column.is_row_names)
        yield ["" if column.is_row_names else column.name for column in columns]
        for cells in zip(*(column.iterate_cells() for column in columns), strict=True):
            yield list(map(unescape_cell, cells))


def match_table(
    table: ImportedTable, training: Points | ColumnNames, *, reads_outputs: bool = True
) -> MatchedTable:
    """Convert the columns of `table` that `training` names. No row is dropped.

    A table with no header and just those columns is matched by position. Raise `TableError` for an
    absent input, or for a category or class that `training` lacks.
    """
    input_names = [column.name for column in training.columns]
    names = [*input_names, training.output]
    columns = [next(iter(table.list_columns_named(name)), None) for name in names]
    has_only_inputs = len(table.columns) == len(input_names)
    is_positional = has_only_inputs or (len(table.columns) == len(names) and None in columns[:-1])
    if not table.header_row_number and is_positional:
        columns = [*table.columns, None][: len(names)]
    *found_columns, output_column = columns
    if absent := [name for name, c in zip(input_names, found_columns, strict=True) if c is None]:
        raise TableError(
            f"There is no column {quote_cells(absent)}, which the model needs as an input, "
            f"in {quote_cells([table.name])}. {table.describe_columns()}",
            *(() if table.header_row_number else ("header",)),
        )
    input_columns = tuple(column for column in found_columns if column is not None)
    pairs = list(zip(input_columns, (c.categories for c in training.columns), strict=True))
    parsed_inputs = map_with_progress(lambda pair: _parse_like(*pair, "category"), pairs)
    notes = [*table.notes, *(note for parsed in parsed_inputs for note in parsed.notes)]
    outputs = None
    if reads_outputs and training.output and output_column is not None:
        parsed_output = _parse_like(output_column, training.classes, "class")
        notes += parsed_output.notes
        outputs = None if np.isnan(parsed_output.values).all() else parsed_output.values
    inputs = np.column_stack([parsed.values for parsed in parsed_inputs])
    return MatchedTable(table, input_columns, inputs, outputs, tuple(notes))


def attach_test_table(points: Points, table: ImportedTable) -> tuple[Points, tuple[str, ...]]:
    """Return `points` with `table` as its test table, and notes on how that was read."""
    matched = match_table(table, points)
    if points.output and matched.outputs is None:
        raise TableError(
            f"A test table needs values of the output {quote_cells([points.output])}. "
            f"{table.describe_columns()}"
        )
    points = points.with_test_codes(matched.inputs, matched.outputs)
    if not (count := len(table) - len(points.test_rows)):
        return points, matched.notes
    return points, (*matched.notes, f"{format_count(count, 'row')} with no output left out.")


def _parse_like(column: TableColumn, labels: Sequence[str], noun: str) -> ParsedColumn:
    """Parse `column` as indices into `labels`, or as numbers if there are none."""
    if not labels:
        return column.numbers
    normalized_labels = list(map(normalize_label, labels))

    @cache
    def find_label(cell: str) -> float:
        if cell in labels:  # `labels` may differ only in case, if Python supplied them
            return labels.index(cell)
        if column.context.missing_codes.is_missing_label(cell):
            return np.nan
        if (key := normalize_label(cell)) in normalized_labels:
            return normalized_labels.index(key)
        reason = f"is a {noun} that the training data does not have. It has "
        reason += (
            f"{quote_cells(list(labels), 8)}. Correct it, or add it to the missing-value codes."
        )
        raise column.build_cell_error(cell, reason, "missing")

    return ParsedColumn(column.map_cells(find_label))
