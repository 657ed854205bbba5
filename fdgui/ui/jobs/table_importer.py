"""Table parsing and preview building for the Import dialog, off the GUI thread. No Qt."""

import logging
from contextlib import suppress
from dataclasses import field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from engine.core.errors import Refusal
from engine.core.lazy_dataclass import dataclass
from engine.core.progress import Cancelled, track_subtask
from engine.core.sample import Array, ColumnNames, Task
from engine.sources.points import Points
from fdgui.tables import (
    CellGrid,
    ColumnSelection,
    ImportedTable,
    MatchedTable,
    MissingInputs,
    ReadOptions,
    TableError,
    attach_test_table,
    build_table,
    convert_table,
    get_options,
    match_table,
    read_grid,
)
from fdgui.tables.column_selection import infer_selection, list_task_hints
from fdgui.tables.decoding import ENCODINGS, preview_encodings
from fdgui.tables.table import read_file
from fdgui.tables.value_parsing import ParsedColumn

MAX_PREVIEW_ROWS, MAX_PREVIEW_COLUMNS, MAX_PREVIEW_CELL_LENGTH = 100, 30, 40


class ImportRequest(NamedTuple):
    source: Path | str | ImportedTable
    options: ReadOptions
    task: Task
    input_names: tuple[str, ...] | None = None  # None or an unknown name selects the default
    output_name: str | None = None
    missing_inputs: MissingInputs | None = None
    # If set, the table is matched to it: `Points` for a test table, and names for prediction.
    training: Points | ColumnNames | None = None


class PreviewColumn(NamedTuple):
    name: str
    role: str
    cells: list[str]
    is_selected: bool = False
    is_numeric: bool = False


@dataclass
class ImportResult:
    """The result of an import. After an error, it holds the stages that succeeded."""

    request: ImportRequest
    grid: CellGrid | None = None
    table: ImportedTable | None = None
    column_selection: ColumnSelection | None = None
    points: Points | None = None
    matched: MatchedTable | None = None  # for prediction
    error_message: str = ""
    error_row_number: int | None = None
    encoding_previews: dict[str, str] = field(default_factory=dict)  # if the file is not Unicode
    decimal_marks: set[str] = field(default_factory=set)  # of the selected columns
    notes: list[str] = field(default_factory=list)
    preview_columns: list[PreviewColumn] = field(default_factory=list)
    row_numbers: list[int] = field(default_factory=list)  # of the previewed rows, as in the file
    skipped_row_numbers: set[int] = field(default_factory=set)


class TableImporter:
    """Imports one source, and reuses the parsed table while the read options are unchanged."""

    def __init__(self) -> None:
        self._cached_result: ImportResult | None = None

    def import_table(self, request: ImportRequest) -> ImportResult:
        result = ImportResult(request)
        parsed_columns: dict[str, ParsedColumn] = {}
        messages: list[str | Refusal] = []
        try:
            with track_subtask(0, 2):
                table = self._load_table(result)
            with track_subtask(1, 2):
                if request.training is None:
                    parsed_columns = _select_columns(table, result)
                else:
                    _match_columns(table, request.training, result)
        except Refusal as validation_error:
            result.error_message = str(validation_error)
            messages.append(validation_error)
            if isinstance(validation_error, TableError):
                result.error_row_number = validation_error.row_number
        except Cancelled:
            raise
        except Exception as error:
            logging.getLogger(__name__).exception("Importing failed")
            result.error_message = f"Something unexpected went wrong in reading this: {error!r}."
        messages += result.grid.notes if result.grid else ()
        if isinstance(request.source, Path) and any("encoding" in get_options(m) for m in messages):
            with suppress(Refusal):  # the file may have been removed since
                result.encoding_previews = preview_encodings(read_file(request.source), ENCODINGS)
        if result.table is not None:
            _fill_table_preview(result.table, parsed_columns, result)
        elif result.grid:
            _fill_raw_preview(result.grid, result)
        return result

    def _load_table(self, result: ImportResult) -> ImportedTable:
        source, options = result.request[:2]
        if isinstance(source, ImportedTable):
            result.table = source
        elif (
            self._cached_result
            and self._cached_result.table is not None
            and self._cached_result.request.options == options
        ):
            result.grid, result.table = self._cached_result.grid, self._cached_result.table
        else:
            self._cached_result = None
            result.grid = read_grid(source, options)
            result.table = build_table(result.grid, options)
            self._cached_result = result
        return result.table


def _select_columns(table: ImportedTable, result: ImportResult) -> dict[str, ParsedColumn]:
    _, _, task, input_names, output_name, missing_inputs, _ = result.request
    hints = list_task_hints(table, task)
    result.notes = [*table.notes, *hints]
    valid_input_names = [name for name in input_names or () if name in table.names]
    column_selection = infer_selection(
        table, task, valid_input_names, output_name if output_name in table.names else None
    )
    result.column_selection = (
        column_selection._replace(x=()) if input_names == () else column_selection
    )
    if input_names == ():
        raise Refusal("Tick at least one input.")
    result.notes += column_selection.notes
    result.points, parsed_columns, notes = convert_table(
        table, task, column_selection.x, column_selection.y, missing_inputs
    )
    result.notes += notes
    result.decimal_marks = {
        parsed_column.decimal_mark
        for parsed_column in parsed_columns.values()
        if parsed_column.decimal_mark
    }
    return parsed_columns


def _match_columns(
    table: ImportedTable, training: Points | ColumnNames, result: ImportResult
) -> None:
    def find_names(*names: str) -> tuple[str, ...]:
        return tuple(column.name for name in names for column in table.list_columns_named(name))

    output_names = find_names(training.output) if isinstance(training, Points) else ()
    input_names = find_names(*(column.name for column in training.columns))
    result.column_selection = ColumnSelection(input_names, next(iter(output_names), None), ())
    if isinstance(training, Points):
        result.points, notes = attach_test_table(training, table)
    else:
        result.matched = match_table(table, training, reads_outputs=False)
        notes = result.matched.notes
    result.notes = list(notes)


def _fill_table_preview(
    table: ImportedTable, parsed_columns: dict[str, ParsedColumn], result: ImportResult
) -> None:
    """Fill `result` with the first rows, or the rows around the error.

    Selected columns show their parsed values, and other columns their raw text.
    """
    error_index = int(np.searchsorted(table.row_numbers, result.error_row_number or 0))
    start = 0 if error_index < MAX_PREVIEW_ROWS else error_index - MAX_PREVIEW_ROWS // 2
    row_slice = slice(start, start + MAX_PREVIEW_ROWS)
    result.row_numbers = table.row_numbers[row_slice].tolist()
    if result.points and parsed_columns:
        is_skipped = _mask_skipped_rows(result.points, parsed_columns, row_slice)
        result.skipped_row_numbers = set(table.row_numbers[row_slice][is_skipped].tolist())
    input_names, output_name, _ = result.column_selection or ((), None, ())
    for column_index, column in enumerate(table.columns):
        role = (
            "input"
            if column.name in input_names
            else "output"
            if column.name == output_name
            else ""
        )
        if column_index >= MAX_PREVIEW_COLUMNS and not role:
            continue
        cells = [_truncate_cell(column.get_cell(start + i)) for i in range(len(result.row_numbers))]
        kind: str = column.kind
        if parsed_column := parsed_columns.get(column.name):
            if label_count := len(parsed_column.labels):
                kind = f"{label_count} {'classes' if role == 'output' else 'categories'}"
            values = parsed_column.values[row_slice]
            cells = [_format_parsed_value(value, parsed_column.labels) for value in values.tolist()]
        is_numeric = kind in ("numbers", "dates", "times")
        heading = f"{role}: {kind}" if role else kind
        result.preview_columns.append(
            PreviewColumn(_truncate_cell(column.name), heading, cells, bool(role), is_numeric)
        )


def _mask_skipped_rows(
    points: Points, parsed_columns: dict[str, ParsedColumn], row_slice: slice
) -> Array:
    """Return whether each row of `row_slice` is absent from the sample."""
    is_missing = {name: np.isnan(c.values[row_slice]) for name, c in parsed_columns.items()}
    combine = np.all if points.missing == "impute" else np.any
    lacks_inputs = combine([is_missing[name] for name in points.inputs], axis=0)
    return np.asarray(lacks_inputs | is_missing.get(points.output, False))


def _fill_raw_preview(grid: CellGrid, result: ImportResult) -> None:
    """Fill `result` with the raw cells, so that the user can see which option to change."""
    rows = grid.head[:MAX_PREVIEW_ROWS]
    result.row_numbers = [row.number for row in rows]
    column_count = min(max((len(row.cells) for row in rows), default=0), MAX_PREVIEW_COLUMNS)
    result.preview_columns = [
        PreviewColumn(
            str(i + 1), "as in the file", [_truncate_cell(row.get_cell(i)) for row in rows]
        )
        for i in range(column_count)
    ]


def _format_parsed_value(value: float, class_names: tuple[str, ...]) -> str:
    if np.isnan(value):
        return "missing"
    return _truncate_cell(class_names[int(value)]) if class_names else f"{value:.10g}"


def _truncate_cell(cell: str) -> str:
    return cell[:MAX_PREVIEW_CELL_LENGTH] + "…" * (len(cell) > MAX_PREVIEW_CELL_LENGTH)
