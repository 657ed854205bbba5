"""Convert text labels, of classes or of an input's categories, to indices into a sorted list."""

import re
from collections.abc import Iterable, Sequence
from datetime import date
from enum import Enum
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from engine.core.arguments import check_array_like, check_iterable_array, check_type, to_float_array
from engine.core.errors import Refusal
from engine.core.sample import MAX_ENCODED_INPUTS, Array

type Categories = tuple[tuple[str, ...], ...]  # the labels of each column; none for a numeric one

_LABEL_TYPES = str | Number | np.bool_ | Enum | date | None


def to_names(path: str, names: Sequence[str]) -> tuple[str, ...]:
    check_iterable_array(path, names)
    _check_labels(path, names)
    return tuple(map(str, names))


def _check_labels(path: str, labels: Iterable[object]) -> None:
    for label in {type(label): label for label in labels}.values():  # one of each type
        check_type(path, label, _LABEL_TYPES, "text or a number for each item")


def encode_labels(path: str, labels: ArrayLike) -> tuple[Array, tuple[str, ...]]:
    """Return each label's index (NaN if missing) among the distinct labels, and those labels."""
    label_indices: dict[str, int] = {}

    def encode_label(label: object) -> float:
        if label is None or label == "" or (isinstance(label, float) and np.isnan(label)):
            return np.nan
        text = str(label).removesuffix(".0") if isinstance(label, float) else str(label)
        return label_indices.setdefault(text, len(label_indices))

    check_array_like(path, labels)
    cells = np.asarray(labels, dtype=object)
    _check_labels(path, cells.flat)
    indices = np.reshape([encode_label(label) for label in cells.flat], cells.shape)
    return indices, tuple(label_indices)


def encode_columns(
    path: str, x: Any, categorical_indices: Sequence[int] = ()
) -> tuple[Array, Categories]:
    """Convert (n,) or (n, columns) `x` to numbers.

    A column holds categories if it has no number, or is among `categorical_indices`.
    """
    try:
        if not categorical_indices:
            return to_float_array(path, x), ()
        cells = x
    except Refusal:
        check_array_like(path, x)
        cells = np.asarray(x, dtype=object)
        if cells.ndim not in (1, 2) or not any(isinstance(cell, str) for cell in cells.flat):
            raise
    columns, categories = [], []
    for index, column in enumerate(cells.reshape(len(cells), -1).T):
        try:
            values, labels = (
                encode_labels(path, column)
                if index in categorical_indices
                else (to_float_array(path, column), ())
            )
        except Refusal:
            values, labels = encode_labels(path, column)
            _check_no_numbers(f"{path}, column {index + 1}", column)
        columns.append(values)
        categories.append(labels)
    return np.column_stack(columns), tuple(categories)


def _check_no_numbers(path: str, column: Array) -> None:
    """Refuse a column of numbers with text among them, which is a typing error or a code."""
    if any(isinstance(cell, Number) and cell == cell for cell in column):
        text = next(cell for cell in column if not isinstance(cell, Number | None))
        raise Refusal(f"{path} must hold real numbers or text, but mixes numbers with {text!r}.")


def get_code_error(used_codes: Array, label_count: int, noun: str = "class") -> str | None:
    """Return an error message unless each of `used_codes` is an index into the labels."""
    if not len(used_codes):
        return None
    is_valid = (used_codes >= 0) & (used_codes < label_count) & (used_codes == used_codes.round())
    if is_valid.all():
        return None
    plural = "classes" if noun == "class" else "categories"
    return (
        f"A point is in {noun} {used_codes[~is_valid][0]:g}, "
        f"but the {plural} are numbered 0 to {label_count - 1}."
    )


def sort_labels(
    codes: Array, labels: Sequence[str], noun: str = "class"
) -> tuple[Array, tuple[str, ...]]:
    """Return `codes` and `labels` without unused labels, in natural sort order. NaN is kept."""
    used_codes = np.unique(codes[~np.isnan(codes)])
    if reason := get_code_error(used_codes, len(labels), noun):
        raise Refusal(reason)
    order = used_codes.astype(int).tolist()
    if len(order) <= MAX_ENCODED_INPUTS + 1:  # more are rejected later, and there may be a million
        order.sort(key=lambda index: _build_natural_sort_key(labels[index]))
    renumbered = np.full(len(labels) + 1, np.nan)
    renumbered[order] = range(len(order))
    new_codes = renumbered[np.nan_to_num(codes, nan=-1).astype(int)]
    return new_codes, tuple(labels[index] for index in order)


def _build_natural_sort_key(label: str) -> tuple[list[str | float], str]:
    """Return a sort key under which −1 < 2 < 10 and "Group 2" < "group 10"."""
    parts = re.split(r"((?:^[-+])?\d+(?:[.,]\d+)?)", label.casefold().replace("−", "-"))
    return [float(p.replace(",", ".")) if i % 2 else p for i, p in enumerate(parts)], label
