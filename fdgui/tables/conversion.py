"""Convert the selected columns of a table to `Points`."""

import warnings
from collections.abc import Sequence
from copy import replace
from numbers import Integral, Real
from pathlib import Path
from types import UnionType
from typing import Any, Literal, NamedTuple

import numpy as np

from engine.core.arguments import check_file_path, check_iterable_array, check_type
from engine.core.errors import Refusal
from engine.core.progress import map_with_progress
from engine.core.sample import MAX_CLASSES, MAX_ENCODED_INPUTS, MAX_INPUTS, TASKS, Task
from engine.sources.points import SUPERVISED_TASKS, Points

from .column import TableColumn
from .column_selection import infer_selection
from .grid import MULTISPACE_SEPARATOR, ReadOptions
from .matching import attach_test_table
from .messages import TableError, TableNote, quote_cell, quote_cells
from .table import ImportedTable, read_table
from .value_parsing import ParsedColumn

# The options that a test or prediction table inherits from the training table.
LOCALE_OPTIONS = ("separator", "decimal", "day_first", "encoding", "missing")
_OPTION_TYPES: dict[str, tuple[type | UnionType, str]] = {
    **dict.fromkeys(("sheet", "separator", "decimal", "encoding"), (str, "text")),
    **dict.fromkeys(("day_first", "row_names", "skip_totals"), (bool | np.bool_, "True or False")),
    "header": (Integral, "a whole number"),
    "missing": (str | Real | list | tuple, "a code or a list of codes"),
}
MissingInputs = Literal["impute", "drop"]


class ConvertedTable(NamedTuple):
    points: Points
    parsed_columns: dict[str, ParsedColumn]  # the selected ones, by name
    notes: list[str]  # on how the columns were selected and read; the table has its own


def convert_table(
    table: ImportedTable,
    task: Task,
    x: Sequence[str] = (),
    y: str | None = None,
    missing_inputs: MissingInputs | None = None,
) -> ConvertedTable:
    """Convert columns `x` and `y`, or the likeliest ones. Rows with no output are dropped."""
    is_supervised = task in SUPERVISED_TASKS
    if table.ambiguity and not is_supervised:  # supervised tasks need two columns
        raise TableError(table.ambiguity, "separator")
    selection = infer_selection(table, task, x, y)
    if not selection.x or (is_supervised and not selection.y):
        requirement = "an input and an output column" if is_supervised else "an input column"
        if len(table.columns) > 1 and not selection.y:
            requirement = "an output column that holds classes. Choose it"
        message = f"{task.capitalize()} needs {requirement}. {table.describe_columns()}"
        raise TableError(message, "columns")
    if len(selection.x) > MAX_INPUTS:
        raise Refusal(f"{len(selection.x)} inputs are chosen, and the limit is {MAX_INPUTS}.")
    names = [*selection.x, *filter(None, [selection.y])]
    if duplicates := [name for name in names if names.count(name) > 1]:
        raise Refusal(f"{quote_cell(duplicates[0])} is chosen twice. Choose each column once.")
    parsed = map_with_progress(
        lambda name: _parse_column(table.find_column(name), task, name == selection.y), names
    )
    inputs, output = (parsed[:-1], parsed[-1]) if selection.y else (parsed, None)
    points = Points.from_arrays(
        np.column_stack([column.values for column in inputs]),
        output.values if output else None,
        task=task,
        inputs=selection.x,
        output=selection.y or "",
        classes=output.labels if output else (),
        categories=[column.labels for column in inputs],
        missing="impute",  # keeps the rows, so that the choice can be changed later
        name=table.name,
    )
    points = replace(points, left_out=points.left_out + table.left_out)
    is_dropped = missing_inputs == "drop" if missing_inputs else not is_supervised
    if is_dropped and points.rows.missing_counts.any():
        points = replace(points, missing="drop")
        if reason := points.get_validation_error(task):
            raise Refusal(reason)
    notes = [*selection.notes, *(note for column in parsed for note in column.notes)]
    has_numbers = any(not table.list_columns_named(name) for name in (*x, y) if name)
    if has_numbers and table.columns[-1].is_row_names:
        note = f"The first column holds row names, so column 1 is {quote_cell(table.names[0])}."
        notes.append(TableNote(note, "row_names"))
    return ConvertedTable(points, dict(zip(names, parsed, strict=True)), notes)


def _parse_column(column: TableColumn, task: Task, is_output: bool) -> ParsedColumn:
    name, has_classes = quote_cell(column.name), is_output and task == "classification"
    has_categories = not is_output and task in SUPERVISED_TASKS and column.holds_categories
    if has_classes or has_categories:
        limit, noun = (
            (MAX_CLASSES, "classes") if has_classes else (MAX_ENCODED_INPUTS, "categories")
        )
        if len(labels := [cells[0] for cells in column.label_spellings]) > limit:
            message = f"{name} has more than {limit} different values ({quote_cells(labels, 3)}), "
            message += f"too many to be {noun}. Choose another column, or another task."
            raise TableError(message, "columns")
        if has_categories and len(labels) == len(column) > 2:
            reason = "has a different value in every row, so nothing can be learned from it"
            raise TableError(f"{name} {reason}. Choose other inputs.", "columns")
    parsed = column.labels if has_classes or has_categories else column.numbers
    if np.isnan(parsed.values).all():
        raise TableError(
            f"The column {name} has no values. If it holds formulas, open the "
            "workbook and save it again; otherwise choose another.",
            "columns",
        )
    return parsed


def read_points(
    path: str | Path,
    task: Task = "regression",
    x: str | Sequence[str] = (),
    y: str | None = None,
    *,
    missing_inputs: MissingInputs | None = None,
    test: str | Path | None = None,
    **options: Any,
) -> Points:
    """Read `Points` from `path`. `options` are `ReadOptions` fields; notes become warnings.

    `test` is the path of a test table. The `LOCALE_OPTIONS` among `options` apply to it too.
    """
    check_file_path(path)
    check_type("task", task, str, "text")
    if task not in TASKS:
        raise Refusal(f"task: choose from {', '.join(TASKS)}.")
    input_names = [x] if isinstance(x, str) else x
    check_iterable_array("x", input_names)
    for name in input_names:
        check_type("x", name, str, "each column's name or number as text")
    check_type("y", y, str | None, "a column's name or number as text")
    check_type("missing_inputs", missing_inputs, str | None, "text")
    if missing_inputs not in (None, "impute", "drop"):
        raise Refusal(f"missing_inputs: expected “impute” or “drop”, got “{missing_inputs}”.")
    table = read_table(path, parse_read_options(options))
    points, _, notes = convert_table(table, task, list(input_names), y, missing_inputs)
    if test is not None:
        check_file_path(test)
        test_table = read_table(test, parse_read_options(select_locale_options(options)))
        points, test_notes = attach_test_table(points, test_table)
        notes += [f"{test_table.name}: {note}" for note in test_notes]
    for note in (*table.notes, *notes):
        warnings.warn(note, stacklevel=2)
    return points


def select_locale_options(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name in LOCALE_OPTIONS}


def parse_read_options(options: dict[str, Any]) -> ReadOptions:
    """Return `options` as `ReadOptions`, raising `Refusal` for an unknown name or invalid value."""
    for name, value in options.items():
        if name not in _OPTION_TYPES:
            raise Refusal(
                f"{name}: there is no such option. The options are: {', '.join(_OPTION_TYPES)}."
            )
        if value is not None:
            check_type(name, value, *_OPTION_TYPES[name])
    if isinstance(header := options.get("header"), bool) or (header or 0) < 0:
        raise Refusal(f"header: expected a row number from 1, or 0 for none, got {header}.")
    if (decimal := options.get("decimal")) not in (None, ".", ","):
        raise Refusal(f"decimal: expected “.” or “,”, got “{decimal}”.")
    if len(separator := options.get("separator") or "") > 1 and separator != MULTISPACE_SEPARATOR:
        raise Refusal(f"separator: expected one character, got {quote_cell(separator)}.")
    if "\0" in (options.get("encoding") or ""):
        raise Refusal("encoding: a name cannot contain a null character.")
    if (missing := options.get("missing")) is not None:
        codes = missing if isinstance(missing, list | tuple) else [missing]
        for code in codes:
            check_type("missing", code, str | Real, "text or a number for each code")
        options = options | {"missing": tuple(map(str, codes))}
    return ReadOptions(**options)
