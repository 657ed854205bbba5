"""Identify clicked rows by their row number and unused columns in the imported file."""

import numpy as np

from engine.sources.points import Points
from engine.sources.sample_edits import SampleEdits
from fdgui.figures.interaction import RowTable
from fdgui.tables import ImportedTable

_MAX_UNUSED_COLUMNS = 2  # identifiers and names come first in most tables


def add_row_identifiers(
    rows: RowTable, table: ImportedTable, points: Points, edits: SampleEdits
) -> RowTable:
    """Replace the first column of `rows`, the point numbers, by their identifiers in `table`."""
    labels_by_name = {column.name: column.categories for column in points.columns}
    labels_by_name |= {points.output: points.classes} if points.output else {}
    if table.is_saved or not all(map(table.list_columns_named, labels_by_name)):
        return rows
    used_columns = list(map(table.find_column, labels_by_name))
    values = np.array([
        (column.labels if labels else column.numbers).values
        for column, labels in zip(used_columns, labels_by_name.values(), strict=True)
    ])  # fmt: skip
    is_missing = np.isnan(values)
    is_input_missing, is_output_missing = np.split(is_missing, [len(points.inputs)])
    is_dropped = (is_missing if points.missing == "drop" else is_output_missing).any(axis=0)
    if not rows.is_test:
        is_dropped |= is_input_missing.all(axis=0)
    table_indices = np.flatnonzero(~is_dropped)
    table_indices = np.delete(table_indices, edits.get_erased_rows(len(table_indices)))
    if len(table_indices) + len(edits.added) != rows.point_count:  # a panel with other data
        return rows
    unused_columns = (column for column in table.columns if column not in used_columns)
    columns = sorted(unused_columns, key=lambda c: not c.is_row_names)[:_MAX_UNUSED_COLUMNS]

    def list_identifiers(point_index: int) -> list[str]:
        if point_index >= len(table_indices):
            return ["drawn", *[""] * len(columns)]
        index = int(table_indices[point_index])
        cells = (column.get_cell(index) for column in columns)
        return [str(table.row_numbers[index]), *cells]

    return rows._replace(
        headers=("File row", *(column.name for column in columns), *rows.headers[1:]),
        rows=tuple(
            (*list_identifiers(index), *cells[1:])
            for index, cells in zip(rows.point_indices, rows.rows, strict=True)
        ),
    )
