"""An immutable, hashable matrix that serializes to text without loss, for config fields."""

import hashlib
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from engine.core.config import TextSerializable
from engine.core.errors import Refusal
from engine.core.progress import iterate_chunks
from engine.core.sample import MAX_POINTS, Array

# At least as large as any length parameter, and far from overflow when squared and summed.
MAX_MAGNITUDE = 1e15
_CHUNK_SIZE = 4096


class FrozenMatrix(TextSerializable):
    """A read-only (n, columns) array of finite numbers, or NaN for a missing value.

    As text, a row is a line of numbers.
    """

    def __init__(self, array: ArrayLike = ()) -> None:
        values = np.array(array, dtype="<f8", order="C")
        values += 0.0  # −0 becomes 0, so that equal rows have equal digests
        if not values.size:
            values = values.reshape(0, 0)
        if values.ndim != 2:
            raise Refusal("The points must form a table of rows and columns.")
        if len(values) > MAX_POINTS:
            raise Refusal(f"There are {len(values):,} points, and the limit is {MAX_POINTS:,}.")
        is_missing = np.isnan(values)
        values[is_missing] = np.nan  # NaN has many bit patterns
        self.missing_counts: Array = is_missing.sum(axis=0)  # by column
        if (is_too_large := (values < -MAX_MAGNITUDE) | (values > MAX_MAGNITUDE)).any():
            row, column = np.argwhere(is_too_large)[0]
            raise Refusal(
                f"Row {row + 1} holds {values[row, column]:g}, but every value must be a number "
                f"between −{MAX_MAGNITUDE:g} and {MAX_MAGNITUDE:g}."
            )
        values.flags.writeable = False
        self.array: Array = values
        self.digest = hashlib.sha256(values.reshape(-1).data).digest()
        self._key = values.shape, self.digest
        self._values_by_column: dict[int, Array] = {}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, FrozenMatrix) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __len__(self) -> int:
        return len(self.array)

    def __repr__(self) -> str:
        return "<FrozenMatrix: {} × {}>".format(*self.array.shape)

    @classmethod
    def from_text(cls, text: str) -> Self:
        lines = [line for line in text.splitlines() if line.strip()]
        if not lines:
            return cls()
        try:
            blocks = [
                np.loadtxt(lines[rows], comments=None, ndmin=2)
                for rows in iterate_chunks(len(lines), _CHUNK_SIZE)
            ]
            values = np.concatenate(blocks)
        except ValueError:
            raise Refusal(_describe_first_invalid_row(lines)) from None
        return cls(values)

    def to_text(self) -> str:
        return self._text

    @cached_property
    def _text(self) -> str:
        # repr gives the shortest digits that read back as the same number.
        line_format = " ".join(["%r"] * self.array.shape[1]) + "\n"
        row_count = _CHUNK_SIZE // max(self.array.shape[1], 1)  # formatting a block holds the GIL
        blocks = (self.array[rows] for rows in iterate_chunks(len(self), row_count))
        texts = (line_format * len(block) % tuple(block.ravel().tolist()) for block in blocks)
        return "".join(text.replace(".0 ", " ").replace(".0\n", "\n") for text in texts)

    @property
    def complete_rows(self) -> FrozenMatrix:
        """The rows that have no missing value."""
        return self._complete_copy if self.missing_counts.any() else self

    @cached_property
    def _complete_copy(self) -> FrozenMatrix:
        return FrozenMatrix(self.array[~np.isnan(self.array).any(axis=1)])

    def list_values(self, column: int) -> Array:
        """Return the sorted distinct values in `column`, other than NaN."""
        if not len(self):  # `np.unique` imports `numpy.ma`, which would delay the start-up
            return np.empty(0)
        if column not in self._values_by_column:
            values = self.array[:, column]
            self._values_by_column[column] = np.unique(values[~np.isnan(values)])
        return self._values_by_column[column]


def _describe_first_invalid_row(lines: list[str]) -> str:
    column_count = len(lines[0].split())
    for row_number, line in enumerate(lines, 1):
        cells = line.split()
        if len(cells) != column_count:
            return (
                f"Row {row_number} has {len(cells)} value(s), but the first row has {column_count}."
            )
        try:
            list(map(float, cells))
        except ValueError:
            excerpt = line.strip()[:60]
            return f"Row {row_number} (“{excerpt}”) must be numbers with spaces between them."
    return "Each row must be numbers with spaces between them."
