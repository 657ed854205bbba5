"""Validate the fields of `Points` against each other and against a task."""

from typing import NamedTuple

import numpy as np

from engine.core.encoding import InputColumn
from engine.core.sample import MAX_CLASSES, MAX_ENCODED_INPUTS, MAX_INPUTS, MAX_POINTS, Task

from .frozen_matrix import FrozenMatrix
from .label_codes import get_code_error

MIN_POINTS = 2
OMITTED_DATA_NAME = "Data left out"  # `Points.name` in a figure exported without its data
_MAX_ENCODED_VALUES = MAX_POINTS * MAX_INPUTS


class PointsFields(NamedTuple):
    """The fields and properties of `Points` that are validated."""

    name: str
    inputs: tuple[str, ...]
    categories: tuple[tuple[str, ...], ...]
    columns: tuple[InputColumn, ...]
    output: str
    classes: tuple[str, ...]
    rows: FrozenMatrix
    used_rows: FrozenMatrix
    test_rows: FrozenMatrix
    count_note: str


def get_points_error(points: PointsFields, task: Task, is_supervised: bool) -> str | None:
    """Return the first reason why `points` cannot be a sample for `task`, or None."""
    if reason := _get_data_error(points):
        return reason
    if is_supervised and not points.output:
        return f"The data has no output column, which {task} needs. Import it with one."
    if task == "regression" and points.classes:
        return f"“{points.output}” holds classes, and regression needs numbers as its output."
    if task == "classification" and not points.classes:
        return f"“{points.output}” was read as numbers. Import it again, for classification."
    if not is_supervised and any(points.categories):
        name = next(column.name for column in points.columns if column.categories)
        return f"“{name}” holds categories, and {task} needs numbers. Choose other inputs."
    if task == "classification" and len(points.used_rows.list_values(-1)) < 2:
        only_class = points.classes[int(points.used_rows.list_values(-1)[0])]
        return f"Every point is in the class “{only_class}”, and classification needs two or more."
    return None


def _get_data_error(points: PointsFields) -> str | None:
    """Return the first validation error that does not depend on the task, or None."""
    if points.name == OMITTED_DATA_NAME and not points.rows:
        return (
            "This figure's data was left out when it was exported. Import the data again, "
            "or export the figure with its data included."
        )
    if len(points.used_rows) < MIN_POINTS:
        counts = points.count_note
        return f"Learning needs at least {MIN_POINTS} points, and the data has {counts}"
    if not 1 <= len(points.inputs) <= MAX_INPUTS:
        return f"The data has {len(points.inputs)} inputs. Choose from 1 to {MAX_INPUTS}."
    name_count, column_count = len(points.inputs) + bool(points.output), points.rows.array.shape[1]
    if name_count != column_count:
        return f"Each row has {column_count} value(s), but the inputs and output name {name_count}."
    if points.output and points.rows.missing_counts[-1]:
        row_number = np.isnan(points.rows.array[:, -1]).argmax() + 1
        return f"Row {row_number} has no value for the output “{points.output}”."
    return _get_input_error(points) or _get_class_error(points) or _get_test_error(points)


def _get_test_error(points: PointsFields) -> str | None:
    if not (test_rows := points.test_rows):
        return None
    if test_rows.array.shape[1] != points.rows.array.shape[1]:
        return "Each of test_rows must have as many values as each of rows."
    if points.output and test_rows.missing_counts[-1]:
        return f"A test row has no value for the output “{points.output}”."
    errors = (
        get_code_error(test_rows.list_values(index), len(labels), noun)
        for index, labels, noun in (
            *((i, labels, "category") for i, labels in enumerate(points.categories)),
            (-1, points.classes, "class"),
        )
        if labels
    )
    return next((f"test_rows: {error}" for error in errors if error), None)


def _get_input_error(points: PointsFields) -> str | None:
    if points.categories and len(points.categories) != len(points.inputs):
        return f"categories must have an entry for each of the {len(points.inputs)} inputs."
    for index, (name, _, labels) in enumerate(points.columns):
        if points.rows.missing_counts[index] == len(points.rows):
            return f"“{name}” is missing in every row. Choose other inputs."
        if len(set(labels)) < len(labels):
            return f"Two categories of “{name}” have the same label. Give each its own."
        codes = points.rows.list_values(index) if labels else np.empty(0)
        if reason := get_code_error(codes, len(labels), "category"):
            return f"“{name}”: {reason}"
    limit = min(MAX_ENCODED_INPUTS, _MAX_ENCODED_VALUES // len(points.rows))
    if (input_count := points.columns[-1].inputs.stop) > limit:
        largest = max(points.columns, key=lambda column: len(column.categories))
        return (
            f"“{largest.name}” has {len(largest.categories):,} categories, which makes "
            f"{input_count:,} inputs in all. The limit for this many rows is {limit}."
        )
    return None


def _get_class_error(points: PointsFields) -> str | None:
    if not points.classes:
        return None
    if not points.output:
        return "The data has classes, but no output column to hold them."
    if len(points.classes) > MAX_CLASSES:
        return (
            f"“{points.output}” has {len(points.classes):,} different values, and the limit is "
            f"{MAX_CLASSES} classes. Choose another column, or regression if they are amounts."
        )
    if len(set(points.classes)) < len(points.classes):
        return "Two classes have the same label. Give each its own."
    return get_code_error(points.rows.list_values(-1), len(points.classes))
