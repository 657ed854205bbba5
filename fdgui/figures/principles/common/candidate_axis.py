"""Map the candidates of a `CandidatePath` to positions on an x axis and back."""

from collections.abc import Sequence

import numpy as np

from engine.core.config import FieldInfo
from engine.core.lazy_dataclass import dataclass
from engine.core.sample import Array
from engine.models.capabilities import ComplexityValue
from engine.selection.principle import CandidatePath
from fdgui.figures.evaluation_grid import pad_range
from fdgui.figures.marks import Axis
from fdgui.figures.number_format import format_compact

_LOG_AXIS_START = 0.5  # on a logarithmic axis, which has no 0


@dataclass(frozen=True, eq=False)
class CandidateAxis:
    field_info: FieldInfo
    values: Sequence[ComplexityValue]
    is_iteration: bool = False

    @classmethod
    def from_path(cls, path: CandidatePath) -> CandidateAxis:
        return cls(path.field_info, path.values, path.is_iteration)

    @property
    def is_log(self) -> bool:
        if self.is_iteration:
            # Steps that were recorded at regular intervals use a linear axis.
            return float(self.values[-1]) > 40 and self.values[1] == 1
        return self.field_info.hints.log and min(map(float, self.values)) > 0

    def compute_position(self, value: ComplexityValue) -> float:
        if isinstance(value, str):
            return self.field_info.choices.index(value)
        return max(value, _LOG_AXIS_START) if self.is_iteration and self.is_log else value

    def compute_positions(self, values: Sequence[ComplexityValue] | None = None) -> Array:
        return np.array([self.compute_position(value) for value in values or self.values], float)

    def compute_bar_edges(self) -> tuple[Array, Array]:
        """Return the left and right edges of a bar at each candidate, with gaps between bars."""
        positions = np.log(self.compute_positions()) if self.is_log else self.compute_positions()
        gaps = np.abs(np.diff(positions)) if len(positions) > 1 else np.ones(1)
        half_widths = (
            0.42 * np.minimum(np.r_[gaps[0], gaps], np.r_[gaps, gaps[-1]])[: len(positions)]
        )
        return (
            (np.exp(positions - half_widths), np.exp(positions + half_widths))
            if self.is_log
            else (positions - half_widths, positions + half_widths)
        )

    def find_nearest_index(self, x: float, values: Sequence[ComplexityValue] | None = None) -> int:
        positions = self.compute_positions(values)
        return int(np.abs(np.log(positions / x) if self.is_log else positions - x).argmin())

    def find_nearest_value(self, x: float) -> ComplexityValue:
        """Return the field's valid value nearest to `x`, which need not be a candidate's."""
        field_info = self.field_info
        if field_info.choices or (
            field_info.annotation is int and not self.is_log and x <= self.compute_positions().max()
        ):
            return self.values[self.find_nearest_index(x)]
        value = float(np.clip(x, field_info.hints.low, field_info.hints.high))
        return round(value) if field_info.annotation is int else float(f"{value:.3g}")

    def format_value(self, value: ComplexityValue) -> str:
        return value if isinstance(value, str) else format_compact(value)

    def build_axis(self, values: Sequence[ComplexityValue] | None = None) -> Axis:
        """Return an axis on which complexity increases to the right, reversed if necessary."""
        positions = self.compute_positions(values)
        field_info, is_log = self.field_info, self.is_log
        label = field_info.label if self.is_iteration else f"{field_info.label}  (more complex →)"
        scaled_positions = np.log(positions) if is_log else positions
        padded_limits = pad_range(
            (scaled_positions.min(), scaled_positions.max()), 0.3 if field_info.choices else 0.05
        )
        low, high = map(float, np.exp(padded_limits) if is_log else padded_limits)
        limits = (low, high) if positions[0] <= positions[-1] else (high, low)
        if field_info.choices:
            return Axis(
                label,
                limits,
                ticks=tuple((self.compute_position(v), str(v)) for v in self.values),
            )
        return Axis(label, limits, is_log, integer_ticks=field_info.annotation is int)
