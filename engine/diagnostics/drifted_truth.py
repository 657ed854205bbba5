"""The ground truth at one step of a drift: in y for regression, otherwise along the first input."""

from copy import replace

import numpy as np

from engine.core.lazy_dataclass import dataclass
from engine.core.sample import Array, Task
from engine.sources.base import GroundTruth, QuadratureRule


@dataclass(frozen=True, eq=False)
class DriftedTruth(GroundTruth):
    """`final_truth` moved by `offset`, in a drift that runs from `initial_offset` to zero."""

    final_truth: GroundTruth
    task: Task
    offset: float
    initial_offset: float

    @property
    def bounds(self) -> Array:
        """The range over the whole drift, so that the axes are the same at every step."""
        extents = np.sort([0, self.initial_offset])
        return np.asarray(self.final_truth.bounds + self._input_direction[:, None] * extents)

    @property
    def _input_direction(self) -> Array:
        return np.asarray(np.eye(len(self.final_truth.bounds))[0] * (self.task != "regression"))

    @property
    def _output_offset(self) -> float:
        return self.offset if self.task == "regression" else 0.0

    @property
    def irreducible_risk(self) -> float:
        return self.final_truth.irreducible_risk

    @property
    def output_bounds(self) -> tuple[float, float]:
        """The range over the whole drift, so that a colour means the same at every step."""
        low, high = self.final_truth.output_bounds
        return low + min(self.initial_offset, 0), high + max(self.initial_offset, 0)

    def compute_output(self, x: Array) -> Array:
        final_x = x - self.offset * self._input_direction
        return self.final_truth.compute_output(final_x) + self._output_offset

    def get_quadrature_rule(self, level: int) -> QuadratureRule:
        rule = self.final_truth.get_quadrature_rule(level)
        x = rule.x + self.offset * self._input_direction
        return replace(rule, x=x, true_output=rule.true_output + self._output_offset)
