"""The uniform density on the sample's bounding box, which is the maximum-likelihood fit."""

from typing import ClassVar

import numpy as np

from engine.core.errors import Refusal
from engine.core.lazy_dataclass import dataclass
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array, Sample, Task
from engine.models.base import Model
from engine.models.capabilities import ParameterPlane, ParameterRanges, TwoParameterFamily
from engine.models.losses import LogDensityLoss, Loss

from .histogram import PiecewiseConstantDensity


def _build_uniform_density(bounds: Array) -> PiecewiseConstantDensity:
    probabilities = np.ones((1,) * len(bounds))
    return PiecewiseConstantDensity(
        bin_edges=tuple(bounds), cell_probabilities=probabilities, complexity=bounds.size
    )


@dataclass(frozen=True)
class UniformPlane(ParameterPlane):
    min_width: float  # lower bound on b − a, since the user can drag b below a
    parameter_names = ("Lower end", "Upper end")

    def build_model(self, a: float, b: float) -> Model:
        return _build_uniform_density(np.array([[a, self._clamp_upper_bound(a, b)]]))

    def extract_parameters(self, model: Model) -> tuple[float, float]:
        assert isinstance(model, PiecewiseConstantDensity)
        ((low, high),) = model.bin_edges
        return float(low), float(high)

    def compute_outputs(self, a: Array, b: Array, x: Array) -> Array:
        low, high = a[:, None], self._clamp_upper_bound(a, b)[:, None]
        return np.asarray(
            np.where((low <= x[:, 0]) & (x[:, 0] <= high), -np.log(high - low), -np.inf)
        )

    def compute_display_ranges(self, model: Model) -> ParameterRanges:
        low, high = self.extract_parameters(model)
        width = high - low
        return (low - 0.6 * width, low + 0.2 * width), (high - 0.2 * width, high + 0.6 * width)

    def _clamp_upper_bound(self, a: Array | float, b: Array | float) -> Array:
        return np.asarray(np.maximum(b, np.nextafter(a + self.min_width, np.inf)))


class UniformDensity(TwoParameterFamily, tag="uniform"):
    """A constant density between the minimum and maximum of each input, and zero outside."""

    title = "Uniform"
    losses: ClassVar[dict[Task, tuple[type[Loss], ...]]] = {"density": (LogDensityLoss,)}
    max_inputs = 2

    def fit(self, sample: Sample, loss: Loss, streams: RandomStreams) -> PiecewiseConstantDensity:
        widths = np.ptp(sample.bounds, axis=-1)
        if not widths.all():
            raise Refusal(
                f"The values of {sample.names.inputs[widths.argmin()]} are all the same, so the "
                "likelihood has no maximum. Add points that differ in it."
            )
        return _build_uniform_density(sample.bounds)

    def build_parameter_plane(self, sample: Sample, loss: Loss) -> ParameterPlane | None:
        return UniformPlane(1e-3 * sample.spread) if sample.input_count == 1 else None
