"""Each learner's predictions for the rows of a table, beside that table's own columns."""

from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from engine.core.errors import Refusal
from engine.core.progress import iterate_chunks, map_with_progress, track_subtask
from engine.core.sample import Array, Sample
from engine.experiments.experiment import format_learner_letter
from engine.experiments.new_points import encode_cells
from engine.experiments.prediction_intervals import compute_prediction_interval
from engine.experiments.snapshot import LearnerResult, RunSnapshot
from fdgui.storage.atomic_write import encode_csv

from .csv_tables import CsvColumns, build_output_columns, iter_column_rows

if TYPE_CHECKING:
    from fdgui.tables import MatchedTable

IMPUTED_COLUMN_NAME = "Imputed inputs"
_INTERVAL_LEVEL = 0.95
_ROWS_PER_CHUNK = 8192  # rows predicted between cancellation checks


def build_prediction_columns(snapshot: RunSnapshot, matched: MatchedTable) -> CsvColumns:
    """Return the columns of each fitted learner, then one that names any imputed inputs."""
    sample = snapshot.sample
    results = {
        format_learner_letter(index): result
        for index, result in enumerate(snapshot.learner_results)
        if result.principle_result
    }
    if not results:
        raise Refusal(f"No learner has a fit. {snapshot.learner_results[0].refusal}")
    predict = partial(_predict_columns, sample, encode_cells(sample, matched.inputs))
    groups = map_with_progress(predict, list(results.values()))
    columns = [
        (f"{letter}: {name}", values)
        for letter, group in zip(results, groups, strict=True)
        for name, values in group
    ]
    if (is_missing := np.isnan(matched.inputs)).any():
        names = np.array([column.name for column in sample.names.columns], object)
        columns.append(
            (IMPUTED_COLUMN_NAME, np.array(["; ".join(names[row]) for row in is_missing], object))
        )
    return columns


def _predict_columns(sample: Sample, x: Array, result: LearnerResult) -> CsvColumns:
    assert result.principle_result
    with track_subtask(0, 2):
        chunks = iterate_chunks(len(x), _ROWS_PER_CHUNK)
        output = np.concatenate([result.model.compute_output(x[rows]) for rows in chunks])
    columns = build_output_columns(result, sample, output)
    if not result.candidate:  # an interval describes the principle's own fit
        with track_subtask(1, 2), suppress(Refusal):  # raised if the fit has no interval
            limits = compute_prediction_interval(
                result.principle_result, sample, x, _INTERVAL_LEVEL
            )
            names = (f"{side} {_INTERVAL_LEVEL:.0%}" for side in ("lower", "upper"))
            columns += zip(names, limits.T, strict=True)
    return columns


def encode_prediction_csv(matched: MatchedTable, columns: CsvColumns) -> bytes:
    """Encode the table of `matched`, followed by its `build_prediction_columns`."""
    row_pairs = zip(matched.iterate_original_rows(), iter_column_rows(columns), strict=True)
    return encode_csv([*original, *predicted] for original, predicted in row_pairs)
