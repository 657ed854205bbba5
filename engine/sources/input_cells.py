"""Code the user's arrays or data frames like the rows of existing training data."""

from calendar import isleap
from collections.abc import Mapping, Sequence
from datetime import date, datetime, timedelta
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from engine.core.arguments import check_array_like, check_iterable_array, to_float_array
from engine.core.encoding import InputColumn
from engine.core.errors import Refusal
from engine.core.sample import Array, ColumnNames

from .label_codes import encode_labels

type InputTable = ArrayLike | Mapping[str, ArrayLike]  # rows, a data frame, or columns by name

_MAX_LISTED_LABELS = 8


def list_column_names(x: Any) -> tuple[str, ...]:
    """Return the column names of a data frame or a dict of columns; none for any other `x`."""
    names = x if isinstance(x, Mapping) else getattr(x, "columns", ())
    return tuple(names) if all(isinstance(name, str) for name in names) else ()


def stack_named_columns(x: Any, names: Sequence[str]) -> Array:
    """Return the columns `names` of the data frame or dict `x`, as an (n, columns) object array."""
    available_names = list_column_names(x)
    if absent := [name for name in names if name not in available_names]:
        raise Refusal(f"x has no column “{absent[0]}”. It has {_format_labels(available_names)}.")
    columns = [_convert_dates(to_cells(f"x, “{name}”", x[name])) for name in names]
    if any(column.shape != (len(columns[0]),) for column in columns):
        raise Refusal("The columns of x must have one dimension and equal lengths.")
    return np.column_stack(columns)


def to_cells(path: str, column: Any) -> Array:
    """Return `column` as an object array, with None for any of pandas' missing values."""
    check_iterable_array(path, column)
    if isinstance(column, np.ndarray) and column.dtype.kind == "M":
        column = column.astype("datetime64[us]")  # nanoseconds would become integers
    cells = np.asarray(column, dtype=object)
    return np.where(column.isna(), np.array(None), cells) if hasattr(column, "isna") else cells


def to_decimal_year(day: date, hours: float = 0.0) -> float:
    """Return the year of `day` plus its fraction elapsed at `hours` after midnight."""
    elapsed_days = day.toordinal() - date(day.year, 1, 1).toordinal()
    return day.year + (elapsed_days + hours / 24) / (365 + isleap(day.year))


def _convert_dates(cells: Array) -> Array:
    """Return `cells` as decimal years if all are dates or None, as in an imported table."""

    def convert_date(day: date) -> float:
        if not isinstance(day, datetime):
            return to_decimal_year(day)
        time_of_day = datetime.combine(date.min, day.time()) - datetime.min
        utc_time = time_of_day - (day.utcoffset() or timedelta())
        return to_decimal_year(day, utc_time / timedelta(hours=1))

    if cells.ndim != 1 or not all(isinstance(cell, date | None) for cell in cells):
        return cells
    return np.array([cell and convert_date(cell) for cell in cells], dtype=object)


def get_series_name(column: Any) -> str:
    """Return the name of a pandas series or one-column data frame, or "" if it has none."""
    names = list_column_names(column) or [getattr(column, "name", None)]
    return names[0] if len(names) == 1 and isinstance(names[0], str) else ""


def list_categorical_indices(x: Any, names: Sequence[str]) -> list[int]:
    """Return the indices in `names` of the columns of `x` with a categorical or boolean dtype."""
    dtypes = (str(getattr(x[name], "dtype", "")) for name in names)
    return [index for index, dtype in enumerate(dtypes) if dtype in ("category", "bool", "boolean")]


def encode_input_cells(columns: Sequence[InputColumn], x: Any) -> Array | None:
    """Return the (n, columns) numbers and category codes of `x`, or None for another shape.

    Named columns are matched by name, unless the training data had no names of its own.
    """
    names = tuple(column.name for column in columns)
    has_categories = any(column.categories for column in columns)
    if available_names := list_column_names(x):
        is_unnamed = names == ColumnNames.build_default(len(names)).inputs
        is_positional = is_unnamed and set(names).isdisjoint(available_names)
        cells = stack_named_columns(x, available_names if is_positional else names)
    else:
        x = [x] if isinstance(x, Real) or (isinstance(x, str) and has_categories) else x
        check_array_like("x", x)
        cells = np.asarray(x, dtype=object) if has_categories else to_float_array("x", x)
        cells = np.atleast_1d(cells)
    if cells.ndim == 1:
        cells = cells[:, None] if len(columns) == 1 else cells[None]
    if cells.shape[1:] != (len(columns),):
        return None
    if cells.dtype != object:
        return cells
    return np.column_stack(
        [
            encode_known_labels(column.name, values, column.categories)
            if column.categories
            else to_float_array(f"x, “{column.name}”", values)
            for column, values in zip(columns, cells.T, strict=True)
        ]
    )


def encode_known_labels(
    name: str, cells: Array, known_labels: Sequence[str], noun: str = "category"
) -> Array:
    """Return the index in `known_labels` of each of `cells`, or NaN if it is missing."""
    codes, labels = encode_labels(f"“{name}”", cells)
    # A table's TRUE is a data frame's True, so case is ignored if there is no exact match.
    indices = {label.casefold(): index for index, label in enumerate(known_labels)}
    indices |= {label: index for index, label in enumerate(known_labels)}
    known_codes = [indices.get(label, indices.get(label.casefold())) for label in labels]
    if None in known_codes:
        raise Refusal(
            f"“{name}” holds “{labels[known_codes.index(None)]}”, a {noun} that the training "
            f"data does not have. It has {_format_labels(known_labels)}."
        )
    return np.asarray(np.array([*known_codes, np.nan])[np.nan_to_num(codes, nan=-1).astype(int)])


def _format_labels(labels: Sequence[str]) -> str:
    return ", ".join(labels[:_MAX_LISTED_LABELS]) + ", …" * (len(labels) > _MAX_LISTED_LABELS)
