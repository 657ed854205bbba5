"""Type checks for the arguments of the Python API, which raise `Refusal`."""

from collections.abc import Sequence
from numbers import Real
from os import PathLike, fsdecode
from types import UnionType
from typing import Any

import numpy as np

from .errors import Refusal
from .sample import Array


def format_type(value: object) -> str:
    """Return the name of the type of `value`, for an error message."""
    if isinstance(value, type):
        return f"the class {value.__name__} instead of an instance"
    return "None" if value is None else type(value).__name__


def build_type_error(path: str, expected: str, value: object) -> Refusal:
    description = f"expected {expected}, got {format_type(value)}."
    return Refusal(f"{path}: {description}" if path else description)


def check_type(path: str, value: object, valid_type: type | UnionType, expected: str) -> None:
    """Raise `Refusal` unless `value` is a `valid_type`, which the phrase `expected` describes."""
    if not isinstance(value, valid_type):
        raise build_type_error(path, expected, value)


def check_file_path(path: Any) -> None:
    """Raise `Refusal` unless the argument `path` can name a file."""
    check_type("path", path, str | PathLike, "a file's path")
    if "\0" in fsdecode(path):
        raise Refusal("path: a file's path cannot contain a null character.")


def check_array_like(path: str, value: object) -> None:
    """Raise `Refusal` unless `value` is an array, a data frame, or a sequence other than text."""
    is_array_like = isinstance(value, Sequence) or hasattr(value, "__array__")
    if not is_array_like or isinstance(value, str | bytes | bytearray | type):
        raise build_type_error(path, "a list or an array", value)


def check_iterable_array(path: str, value: object) -> None:
    """Like `check_array_like`, but also raise `Refusal` for an array of zero dimensions."""
    check_array_like(path, value)
    if getattr(value, "ndim", 1) == 0:
        raise build_type_error(path, "a list or an array of one dimension", value)


def to_float_array(path: str, values: Any) -> Array:
    """Convert the array-like `values` to floats. None becomes NaN, and numeric text is parsed."""
    check_array_like(path, values)
    try:
        if np.asarray(values).dtype.kind not in "cS":  # complex numbers, or bytes
            return np.asarray(values, dtype=float)
    except TypeError, ValueError, OverflowError:
        pass
    raise Refusal(
        f"{path} must hold real numbers, in rows of equal length{_describe_invalid_cell(values)}."
    )


def _describe_invalid_cell(values: Any) -> str:
    """Return a clause that names the type of the first cell that is not a real number, if any."""
    try:
        cells = np.asarray(values, dtype=object)
    except TypeError, ValueError:
        return ""
    for cell in cells.flat:
        if not (cell is None or isinstance(cell, Real | list | tuple | np.ndarray)):
            return f", but it holds {format_type(cell)}"
    return ""
