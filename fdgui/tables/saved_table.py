"""Present the columns that a document has saved as a table, so that they can be chosen anew."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from engine.sources.points import Points

from .cells import CELLS_PER_BLOCK, TableContext
from .column import TableColumn
from .grid import ReadOptions
from .missing_values import NO_MARKERS, MissingCodes
from .number_formats import format_float
from .table import ImportedTable
from .value_parsing import ParsedColumn


class _LazyBlocks(Sequence[str]):
    """The blocks of cells of a parsed column, formatted on demand. The last one is cached."""

    def __init__(self, parsed: ParsedColumn) -> None:
        self._values, self._cached = parsed.values, (-1, "")
        self._labels = [label.replace("\n", " ") for label in parsed.labels]

    def __len__(self) -> int:
        return -(-len(self._values) // CELLS_PER_BLOCK)

    def __getitem__(self, index: Any) -> Any:
        if (cached := self._cached)[0] != index:
            start = range(0, len(self._values), CELLS_PER_BLOCK)[index]
            values = self._values[start : start + CELLS_PER_BLOCK].tolist()
            self._cached = cached = index, "\n".join(map(self._format_value, values))
        return cached[1]

    def _format_value(self, value: float) -> str:
        if np.isnan(value):
            return ""
        return self._labels[int(value)] if self._labels else format_float(value)


def build_saved_table(points: Points) -> ImportedTable:
    """Return the inputs and the output of `points` as a table."""
    row_numbers = np.arange(1, len(points.rows) + 1)
    context = TableContext(row_numbers, ReadOptions(), MissingCodes([NO_MARKERS]))
    labels_by_column = [(column.name, column.categories) for column in points.columns]
    labels_by_column += [(points.output, points.classes)] * bool(points.output)
    columns = []
    for (name, labels), values in zip(labels_by_column, points.rows.array.T, strict=True):
        parsed = ParsedColumn(values, labels=labels)
        column = TableColumn(name, _LazyBlocks(parsed), context)
        column.kind, column.holds_categories = "text" if labels else "numbers", bool(labels)
        if labels:
            column.labels = parsed
        else:
            column.numbers = column.raw_numbers = parsed
        columns.append(column)
    return ImportedTable(
        points.name, tuple(columns), row_numbers, 0, (), left_out=points.left_out, is_saved=True
    )
