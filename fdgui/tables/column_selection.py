"""Infer which columns of a table are the inputs and which is the output."""

import re
from collections.abc import Sequence
from itertools import chain, filterfalse
from typing import NamedTuple

import numpy as np

from engine.core.sample import MAX_CLASSES, MAX_ENCODED_INPUTS, MAX_INPUTS, Array, Task
from engine.sources.points import SUPERVISED_TASKS

from .column import TableColumn
from .labels import normalize_label, normalize_name
from .messages import TableNote, quote_cell
from .number_formats import is_number
from .table import ImportedTable

# Patterns for a whole column name, in lower case and with its words separated by spaces.
_INPUT_NAME = r"x|x ?\d+"
_OUTPUT_NAME = r"y|target|output|response|outcome"
_LIKELY_OUTPUT_NAME = r"(.* )?(price|sales|revenue|demand|salary|yield|charges|mpg)( .*)?"
_CLASS_NAME = r"class|label|species|diagnosis|survived|churn(ed)?"
_ID_NAME = (
    r"(.* )?(id|identifier|uuid|zip|zip ?code|post ?code|phone)|id .*|index|nr|#|row|unnamed \d+"
)
_SERIAL_NAME = (  # identifiers only if their values are distinct
    r"(.* )?(no|nr|number|code|key|ref|#)|.*(?<![aeiou])id"
    r"|student|subject|patient|participant|respondent|customer|sample|case|obs|record"
)
_FREE_TEXT_NAME = r"notes?|comments?|remarks?|description"
_TIME_NAME = r"t|(.* )?(time|year|month|week|day|hour|minute|second|age|step|epoch)s?( .*)?"

_MAX_DEFAULT_CATEGORIES = 20
_MAX_LISTED_COLUMNS = 8
_MAX_COLUMNS_WITH_X = 4  # beside the output; among more, a lone x is a coordinate or a row number
_MIN_ID_COUNT = 5
_DEFAULT_UNSUPERVISED_INPUTS = 2  # as many as a plot of a density shows


class ColumnSelection(NamedTuple):
    """The names of the input columns and of the output column."""

    x: tuple[str, ...]
    y: str | None
    notes: tuple[str, ...] = ()  # on the columns that the inference skipped


def infer_selection(
    table: ImportedTable, task: Task, x: Sequence[str] = (), y: str | None = None
) -> ColumnSelection:
    """Return the selection `x` and `y`, with the most likely columns for any that is omitted."""
    inputs = [table.find_column(name) for name in x]
    output = table.find_column(y) if y else None
    unselected = [c for c in table.columns if c not in (*inputs, output) and not c.is_row_names]
    if task not in SUPERVISED_TASKS:
        output = None
    elif not output and len(unselected) > (not inputs):
        infer_output = _infer_label_column if task == "classification" else _infer_target_column
        output = infer_output(unselected, bool(inputs))
    skipped: list[str] = []
    if not inputs:
        # Of the columns to the right of a numeric output, one may be its grade.
        later = unselected[unselected.index(output) + 1 :] if output in unselected else []
        binned = [c for c in later if output and task == "regression" and _is_binning(c, output)]
        inputs, reasons = _infer_inputs([c for c in unselected if c is not output], task, binned)
        skipped = [f"{quote_cell(c.name)} ({reasons[c]})" for c in reasons if c not in inputs]
    listed = ", ".join(skipped[:_MAX_LISTED_COLUMNS]) + ", …" * (len(skipped) > _MAX_LISTED_COLUMNS)
    notes = (TableNote(f"Not used: {listed}.", "columns"),) if skipped else ()
    return ColumnSelection(tuple(c.name for c in inputs), output.name if output else None, notes)


def list_task_hints(table: ImportedTable, task: Task) -> list[str]:
    """Return a hint to choose classification, if `task` is regression and the table has classes."""
    columns = [column for column in table.columns if not column.is_row_names]
    if task != "regression" or not columns:
        return []
    column = _find_named_output(columns, f"{_CLASS_NAME}|{_OUTPUT_NAME}") or columns[-1]
    if not (column.holds_categories and _can_hold_classes(column)):
        return []
    note = f"{quote_cell(column.name)} has {len(column.label_spellings)} classes. To predict it,"
    return [TableNote(f"{note} choose the task Classification.", "task")]


def _matches_name(column: TableColumn, pattern: str) -> bool:
    name = normalize_name(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column.name))  # PassengerId
    return bool(re.fullmatch(pattern, " ".join(re.findall(r"[^\W_]+|#", name))))


def _is_binning(column: TableColumn, output: TableColumn) -> bool:
    """Return whether the labels of `column` name adjacent ranges of `output`, as grades do."""
    if not column.holds_categories or column.valid_values is None or output.valid_values is None:
        return False
    rows = np.column_stack([output.valid_values, column.valid_values])
    gaps, steps = np.diff(rows[np.lexsort(rows.T[::-1])], axis=0).T
    is_edge, edge_count = abs(steps) > 0, len(column.label_spellings) - 1
    is_partition = 0 < edge_count == is_edge.sum() < len(rows) / 10
    return bool(is_partition and gaps[is_edge].max() <= np.nanmax(gaps[~is_edge], initial=0))


def _find_named_output(columns: list[TableColumn], pattern: str) -> TableColumn | None:
    declared = [column for column in columns if "c" in column.flags]
    return next(iter(declared or [c for c in columns if _matches_name(c, pattern)]), None)


def _get_skip_reason(column: TableColumn) -> str | None:
    """Return why `column` is neither a default input nor a default output, or None."""
    if set(column.flags) & set("miw"):
        return "ignored by the file"
    if column.kind == "empty":
        return "empty"
    if _matches_name(column, _ID_NAME):
        return "identifier"
    if column.holds_categories:
        if _matches_name(column, _FREE_TEXT_NAME):
            return "free text"
        if len(column.label_spellings) > min(_MAX_DEFAULT_CATEGORIES, max(len(column) // 2, 2)):
            return "too many different values"
    elif column.kind not in ("dates", "times"):
        # A rare cell that is not a number is a typing error, which the user must see.
        text_count = sum(not is_number(cell) for cell in set(column.sample_cells))
        if text_count > max(2, len(column.sample_cells) // 10):
            return "codes, not numbers"
    if (values := column.valid_values) is None:
        return None
    if 2 * np.isnan(values).sum() > len(column):
        return "mostly missing"
    if np.nanmin(values) == np.nanmax(values):
        return "constant"
    is_serial = _matches_name(column, _SERIAL_NAME) and _get_serial_reason(values, True, 0)
    return "identifier" if is_serial else None


def _get_serial_reason(values: Array, is_expected: bool, min_identifier: int) -> str | None:
    """Return whether `values` number the rows or identify them. If `is_expected`, fewer suffice."""
    values = np.sort(values[~np.isnan(values)])
    steps = np.diff(values)
    if (
        len(values) < _MIN_ID_COUNT * (1 if is_expected else 4)
        or not steps.all()
        or (values % 1).any()
    ):
        return None
    if np.median(steps) == 1:  # some rows may have been deleted
        return "row numbers"
    has_equal_width = len(f"{values[0]:.0f}") == len(f"{values[-1]:.0f}")
    return "identifier" if is_expected and has_equal_width and values[0] >= min_identifier else None


def _get_ordering_reason(column: TableColumn, is_first: bool) -> str | None:
    """Return why `column` is a default input only if no other is numeric, or None."""
    if column.kind in ("dates", "times"):
        return f"invalid or ambiguous {column.kind}" if column.valid_values is None else None
    if _matches_name(column, _TIME_NAME) or column.valid_values is None:
        return None
    return _get_serial_reason(column.valid_values, is_first, 10**4)


def _can_hold_classes(column: TableColumn) -> bool:
    labels = set(map(normalize_label, column.sample_cells))
    if len(labels) > MAX_CLASSES or _get_skip_reason(column):
        return False
    return column.holds_categories or all(re.fullmatch(r"-?\d+", label) for label in labels)


def _infer_label_column(columns: list[TableColumn], has_inputs: bool) -> TableColumn | None:
    """Return the likeliest output for classification, or None if no column can hold classes."""
    if named_column := _find_named_output(columns, f"{_CLASS_NAME}|target|outcome"):
        return named_column
    if len(columns) == 2 - has_inputs and (has_inputs or columns[-1].kind == "text"):
        return columns[-1]

    def get_priority(column: TableColumn) -> tuple[bool, ...]:
        return (
            column is columns[-1]
            and (column.holds_categories or len(set(column.sample_cells)) == 2),
            _matches_name(column, "category|group|type|kind"),
            column.holds_categories,
            _matches_name(column, _OUTPUT_NAME),
        )

    return max(filter(_can_hold_classes, reversed(columns)), key=get_priority, default=None)


def _infer_target_column(columns: list[TableColumn], has_inputs: bool) -> TableColumn:
    """Return the likeliest output for regression: a named one, or the last measured quantity."""
    has_x = any(_matches_name(column, "x") for column in columns)
    if has_x and len(columns) > _MAX_COLUMNS_WITH_X + 1:  # y is a coordinate, unless it is last
        columns = [c for c in columns if c is columns[-1] or not _matches_name(c, "y")]
    numeric = [column for column in columns if column.kind != "text"]
    named_column = _find_named_output(columns, "y") or _find_named_output(numeric, _OUTPUT_NAME)
    if named_column and not (named_column.holds_categories and len(numeric) > 1):
        return named_column
    if len(numeric) < 2 - has_inputs and not any(c.holds_categories for c in columns[:-1]):
        return columns[-1]
    quantities = [
        column
        for column in reversed(numeric)
        if column.kind == "numbers"
        and not (column.holds_categories or _matches_name(column, "x|year"))
    ]
    named = (c for c in quantities if len(columns) > 3 and _matches_name(c, _LIKELY_OUTPUT_NAME))
    continuous = (column for column in quantities if len(set(column.sample_cells)) > 2)
    # Lazily, since each column must be parsed and a table may have a thousand.
    usable = filterfalse(_get_skip_reason, chain(named, continuous, quantities))
    return next(chain(usable if len(columns) > 2 else (), quantities), columns[-1])


def _infer_inputs(
    columns: list[TableColumn], task: Task, binned: list[TableColumn]
) -> tuple[list[TableColumn], dict[TableColumn, str]]:
    """Return the likeliest inputs, and the reason for skipping each other column."""
    if sum(_matches_name(c, _INPUT_NAME) for c in columns) > (len(columns) > _MAX_COLUMNS_WITH_X):
        pattern = _INPUT_NAME if task == "regression" else f"{_INPUT_NAME}|y"
        inputs = [column for column in columns if _matches_name(column, pattern)]
        inputs.sort(key=lambda c: (c.name[0] in "yY", len(c.name), c.name.lower()))
        reasons = {c: "too many inputs" if c in inputs else "not called x" for c in columns}
        return inputs[:MAX_INPUTS], reasons
    is_supervised = task in SUPERVISED_TASKS
    max_count = MAX_INPUTS if is_supervised else _DEFAULT_UNSUPERVISED_INPUTS
    inputs, orderings, reasons, encoded_count = [], list[TableColumn](), {}, 0
    for column in columns:
        if len(inputs) == max_count:
            reasons[column] = f"beyond {max_count} inputs"
        elif reason := "ranges of the output" if column in binned else _get_skip_reason(column):
            reasons[column] = reason
        elif not column.holds_categories:
            if reason := _get_ordering_reason(column, column is columns[0]):
                reasons[column] = reason
            (orderings if reason else inputs).append(column)
        elif not is_supervised:
            reasons[column] = "text"
        elif encoded_count + len(column.label_spellings) > MAX_ENCODED_INPUTS - MAX_INPUTS:
            reasons[column] = "too many categories in all"
        else:
            encoded_count += len(column.label_spellings)
            inputs.append(column)
    if len(inputs) < max_count and all(column.holds_categories for column in inputs):
        inputs = orderings[:1] + inputs
    numeric = (column for column in columns if column.kind not in ("text", "empty"))
    return inputs or [*numeric, *columns][:1], reasons
