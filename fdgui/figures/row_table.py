"""The rows of the data behind a clicked point or cell."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from engine.core.sample import Array, Sample
from engine.diagnostics.input_effects import read_column

from .evaluation_grid import compute_span
from .interaction import Plot, RowTable
from .number_format import format_number

MAX_LISTED_ROWS = 200
_PICK_RADIUS, _OVERLAP_RADIUS = 0.025, 0.004  # as fractions of the axis ranges


class PredictionColumn(NamedTuple):
    title: str
    predict: Callable[[Array], Array]  # maps row indices to values of y, or to class indices
    is_test: bool = False  # whether the rows are those of the test table


def build_row_table(
    sample: Sample, rows: Array, predictions: Sequence[PredictionColumn]
) -> RowTable | None:
    """Return the first of `rows` in the user's terms, or None if there is none."""
    if not (row_count := len(rows)):
        return None
    rows = rows[:MAX_LISTED_ROWS]
    listed, names = sample.take_rows(rows), sample.names
    columns = [("Point", [str(row + 1) for row in rows])]
    if sample.task in ("regression", "classification"):
        columns.append((names.output, _format_cells(listed.y, names.classes)))
        columns += [
            (title, _format_cells(predict(rows), names.classes, format_number))
            for title, predict, _ in predictions
        ]
    for column in names.columns:
        cells = _format_cells(read_column(listed.x, column), column.categories)
        if (mask := listed.missing_mask) is not None:
            cells = ["missing" if mask[i, column.start] else cell for i, cell in enumerate(cells)]
        columns.append((column.name, cells))
    title = f"{row_count:,} row{'s' * (row_count > 1)}"
    title = title if row_count == len(rows) else f"The first {len(rows)} of {title}"
    headers, cell_columns = zip(*columns, strict=True)
    cell_rows = tuple(zip(*cell_columns, strict=True))
    is_test = any(column.is_test for column in predictions)
    return RowTable(title, headers, cell_rows, tuple(rows.tolist()), sample.n, is_test)


def _format_cells(
    values: Array, labels: Sequence[str], format_value: Callable[[float], str] = "{:.12g}".format
) -> list[str]:
    return [labels[int(value)] if labels else format_value(value) for value in values]


def add_point_rows(
    plot: Plot,
    sample: Sample,
    coordinates: tuple[Array, Array],
    predictions: Sequence[PredictionColumn],
) -> Plot:
    """Make a click list the nearest point and those that it covers. NaN is an unplotted point."""
    (xs, ys), figure = coordinates, plot.figure
    width, height = compute_span(figure.x.range), compute_span(figure.y.range)

    def find_rows(x: float, y: float) -> RowTable | None:
        distances = np.nan_to_num(np.hypot((xs - x) / width, (ys - y) / height), nan=np.inf)
        limit = min(distances.min(initial=1) + _OVERLAP_RADIUS, _PICK_RADIUS)
        rows = np.flatnonzero(distances <= limit)
        return build_row_table(sample, rows[distances[rows].argsort(kind="stable")], predictions)

    return plot.with_rows(find_rows)
