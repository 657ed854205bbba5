"""Turn a table's columns into numeric inputs: indicators for categories, and imputed values.

A column of k categories becomes k − 1 indicators, and its first category is the reference. A
missing number is imputed by the mean, and a missing category by the most frequent one.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class InputColumn(NamedTuple):
    """A column of the user's table, and the inputs that encode it."""

    name: str
    start: int  # the index of its first input
    categories: tuple[str, ...] = ()  # empty for a numeric column

    @property
    def input_names(self) -> tuple[str, ...]:
        return tuple(f"{self.name} = {label}" for label in self.categories[1:]) or (self.name,)

    @property
    def inputs(self) -> slice:
        return slice(self.start, self.start + max(len(self.categories) - 1, 1))

    def read_codes(self, x: NDArray[Any]) -> NDArray[Any]:
        """Return the index in `categories` of each row of the (n, inputs) `x`."""
        indicators = x[:, self.inputs] != 0
        return np.asarray(indicators.any(axis=1) * (indicators.argmax(axis=1) + 1))


def bracket_indicator(input_name: str) -> str:
    """Return `input_name` for use in an expression: "[site = b]" if it names an indicator."""
    return f"[{input_name}]" if " = " in input_name else input_name


@lru_cache(maxsize=32)  # each edit validates a table dozens of times
def list_input_columns(
    names: tuple[str, ...], categories: tuple[tuple[str, ...], ...] = ()
) -> tuple[InputColumn, ...]:
    """Return a column for each of `names`. `categories` has an entry for each, or is empty."""
    columns: list[InputColumn] = []
    for name, labels in zip(names, categories or [()] * len(names), strict=True):
        columns.append(InputColumn(name, columns[-1].inputs.stop if columns else 0, labels))
    return tuple(columns)


def list_indicator_counts(columns: Sequence[InputColumn]) -> tuple[int, ...]:
    """Return the number of inputs of each of `columns` that holds categories."""
    return tuple(len(column.input_names) for column in columns if column.categories)


def mask_indicators(columns: Sequence[InputColumn], input_count: int) -> NDArray[Any]:
    """Return whether each input is an indicator. Inputs beyond `columns` are numeric."""
    is_indicator = np.zeros(input_count, bool)
    for column in columns:
        is_indicator[column.inputs] = bool(column.categories)
    return is_indicator


def expand_indicators(cells: NDArray[Any], columns: Sequence[InputColumn]) -> NDArray[Any]:
    """Return the (n, inputs) matrix for (n, columns) `cells`, which hold numbers or codes.

    Every input of a missing (NaN) cell is NaN.
    """
    x = np.empty((len(cells), columns[-1].inputs.stop))
    for column, values in zip(columns, cells.T, strict=True):
        block = x[:, column.inputs]
        if column.categories:
            block[:] = values[:, None] == np.arange(1, block.shape[1] + 1)
            block[np.isnan(values)] = np.nan
        else:
            block[:, 0] = values
    return x


def snap_indicators(x: NDArray[Any], columns: Sequence[InputColumn]) -> NDArray[Any]:
    """Return the (n, inputs) `x` with each column's indicators set to the nearest category's."""
    x = x.copy()
    for column in columns:
        if column.categories:
            block = x[:, column.inputs]
            is_largest = np.arange(block.shape[1]) == block.argmax(axis=1)[:, None]
            block[:] = is_largest & (block > 0.5)
    return x


class InputEncoder(NamedTuple):
    """The statistics of the training rows that fill in and encode any row."""

    fill_values: NDArray[Any]  # (inputs,)
    # The indicators of the categories that the training rows lack, and of the first one that they
    # have, which becomes the reference.
    zeroed_inputs: NDArray[Any]

    @classmethod
    def fit(
        cls, x: NDArray[Any], missing_mask: NDArray[Any] | None, columns: Sequence[InputColumn]
    ) -> InputEncoder:
        """Fit to the (n, inputs) `x`, ignoring the entries in `missing_mask`."""
        fill_values, zeroed_inputs = np.zeros(x.shape[1]), np.zeros(x.shape[1], bool)
        for column in columns:
            inputs = column.inputs
            block = x[:, inputs]
            if missing_mask is not None:
                block = block[~missing_mask[:, column.start]]
            if not len(block):
                zeroed_inputs[inputs] = True
            elif not column.categories:
                fill_values[inputs] = np.sort(block, axis=None).mean()  # independent of row order
            else:
                codes = column._replace(start=0).read_codes(block)
                counts = np.bincount(codes, minlength=block.shape[1] + 1)
                # Copying a row keeps the indicators' scale, if the sample has been scaled.
                fill_values[inputs] = block[np.argmax(codes == counts.argmax())]
                is_zeroed = counts == 0
                is_zeroed[codes.min()] = True
                zeroed_inputs[inputs] = is_zeroed[1:]
        return cls(fill_values, zeroed_inputs)

    def encode(self, x: NDArray[Any], missing_mask: NDArray[Any] | None) -> NDArray[Any]:
        if missing_mask is not None:
            x = np.where(missing_mask, self.fill_values, x)
        return np.where(self.zeroed_inputs, 0.0, x) if self.zeroed_inputs.any() else x
