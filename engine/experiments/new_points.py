"""Convert the points to predict at into the inputs of a sample's models."""

from copy import replace
from typing import Any

import numpy as np

from engine.core.encoding import expand_indicators
from engine.core.errors import Refusal
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array, Sample
from engine.sources.input_cells import encode_input_cells, list_column_names
from engine.sources.points import SUPERVISED_TASKS, Points
from engine.sources.sample_config import SampleConfig


def encode_cells(sample: Sample, cells: Array) -> Array:
    """Return the inputs for (m, columns) `cells`, coded as `Points.rows` is. NaN is imputed."""
    x = expand_indicators(cells, sample.names.columns)
    # Unlike a fold, a whole sample that lacks its reference category keeps the other indicators.
    is_zeroed = sample.encoder.zeroed_inputs & ~sample.x.any(axis=0)
    return sample.encoder._replace(zeroed_inputs=is_zeroed).encode(x, np.isnan(x))


def build_test_sample(config: SampleConfig, sample: Sample) -> Sample | None:
    """Return the rows of the test table as `sample` encodes them, or None if there are none."""
    if not (isinstance(data := config.data, Points) and data.used_test_rows):
        return None
    rows = data.used_test_rows.array
    cells = rows[:, : len(data.inputs)]
    if irrelevant_count := len(sample.names.columns) - len(data.inputs):
        noise = RandomStreams(config.seed).draw_normal("test", len(rows), irrelevant_count)
        cells = np.hstack([cells, sample.x[:, -irrelevant_count:].std() * noise])
    y = rows[:, -1] if sample.task in SUPERVISED_TASKS else np.zeros(len(rows))
    x = encode_cells(sample, cells)
    return replace(sample, x=x, y=y.astype(sample.y.dtype), missing_mask=None)


def encode_points(sample: Sample, x: Any) -> Array:
    """Return the inputs for `x`: rows of a number or a label per column, or named columns."""
    columns = sample.names.columns
    if (cells := encode_input_cells(columns, x)) is not None:
        if not sample.has_encoded_inputs and np.isfinite(cells).all():
            return cells
        can_impute = sample.has_encoded_inputs or list_column_names(x)
        if can_impute and not np.isinf(cells).any():
            return encode_cells(sample, cells)
    noun = "value(s)" if sample.names.table_columns else "finite number(s)"
    raise Refusal(f"Each point to predict at needs {len(columns)} {noun}.")
