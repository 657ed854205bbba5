"""Equality by content for dataclasses that hold arrays."""

from dataclasses import fields

import numpy as np

from engine.core.lazy_dataclass import dataclass


@dataclass(frozen=True, eq=False)
class ComparedByValue:
    """Compares arrays by content, with NaN equal to NaN. Declare subclasses with `eq=False`.

    Instances are unhashable, since a comparison may read a million values: key a cache by `id`.
    """

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and all(
            _are_equal(getattr(self, field.name), getattr(other, field.name))
            for field in fields(self)
        )


def _are_equal(a: object, b: object) -> bool:
    if a is b:
        return True
    if isinstance(a, np.ndarray) or isinstance(b, np.ndarray):
        return bool(np.array_equal(np.asarray(a), np.asarray(b), equal_nan=True))
    if isinstance(a, tuple) and isinstance(b, tuple):
        return len(a) == len(b) and all(map(_are_equal, a, b, strict=True))
    if isinstance(a, str):  # `MathText` renders differently from an equal `str`
        return type(a) is type(b) and a == b
    if isinstance(a, float | np.floating) and isinstance(b, float | np.floating):
        return bool(a == b or (np.isnan(a) and np.isnan(b)))
    return bool(a == b)
