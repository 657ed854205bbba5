"""A system that moves while it is learned: in y for regression, otherwise along the first input."""

from copy import replace

import numpy as np

from engine.core.lazy_dataclass import dataclass
from engine.core.sample import Array, Sample, Task
from engine.models.base import Model
from engine.models.normals import compute_spreads


@dataclass(frozen=True, eq=False, kw_only=True)
class ShiftedModel(Model):
    """A model translated by `offset`: in y for regression, otherwise along the first input."""

    model: Model
    task: Task
    offset: float

    def compute_output(self, x: Array) -> Array:
        if self.task == "regression":
            return self.model.compute_output(x) + self.offset
        shift = self.offset * np.eye(x.shape[-1])[0]
        output = self.model.compute_output(x - shift)
        return output + shift if self.task == "quantization" else output


def shift_sample(sample: Sample, offsets: Array) -> Sample:
    if sample.task == "regression":
        return replace(sample, y=sample.y + offsets)
    return replace(sample, x=sample.x + offsets[:, None] * np.eye(sample.input_count)[0])


def compute_drift_unit(sample: Sample) -> float:
    """Return the standard deviation of the drifting variable.

    For a constant first input it is the root mean variance of the inputs; with no spread at all, 1.
    """
    columns = sample.y[:, None] if sample.task == "regression" else sample.x
    return float(compute_spreads(columns.var(axis=0) * (np.ptp(columns, axis=0) > 0))[0])
