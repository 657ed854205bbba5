"""The Laplace density exp(−|x − μ|/b)/(2b), fitted by maximum likelihood."""

from typing import ClassVar

import numpy as np

from engine.core.errors import Refusal
from engine.core.lazy_dataclass import dataclass
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array, Sample, Task
from engine.models.base import DensityModel, Model
from engine.models.capabilities import ParameterPlane, ParameterRanges, TwoParameterFamily
from engine.models.losses import LogDensityLoss, Loss
from engine.models.parameters import ModelParameter, ParameterContext, label_values


def _compute_log_density(x: Array, medians: Array, scales: Array) -> Array:
    return np.asarray(-np.abs(x - medians) / scales - np.log(2 * scales))


@dataclass(frozen=True, eq=False, kw_only=True)
class LaplaceProduct(DensityModel):
    """A product of independent Laplace densities, one for each input."""

    medians: Array
    scales: Array

    def compute_output(self, x: Array) -> Array:
        return np.asarray(
            sum(map(_compute_log_density, x.T, self.medians, self.scales, strict=True))
        )

    def list_parameters(self, context: ParameterContext) -> list[ModelParameter]:
        return [
            *label_values("median", context.input_names, self.medians),
            *label_values("scale", context.input_names, self.scales),
        ]

    def cdf(self, x: Array) -> Array:
        z = (x - self.medians) / self.scales
        tail = np.exp(-np.abs(z)) / 2
        return np.asarray(np.where(z < 0, tail, 1 - tail))

    def integrate_square(self) -> float:
        return float(np.prod(1 / (4 * self.scales)))


@dataclass(frozen=True)
class LaplacePlane(ParameterPlane):
    min_scale: float  # lower bound on b, since the user can drag to b ≤ 0
    parameter_names = ("μ", "b")

    def build_model(self, a: float, b: float) -> Model:
        scales = np.maximum([b], self.min_scale)
        return LaplaceProduct(medians=np.array([a]), scales=scales, complexity=2)

    def extract_parameters(self, model: Model) -> tuple[float, float]:
        assert isinstance(model, LaplaceProduct)
        return model.medians.item(), model.scales.item()

    def compute_outputs(self, a: Array, b: Array, x: Array) -> Array:
        return _compute_log_density(x[:, 0], a[:, None], np.maximum(b, self.min_scale)[:, None])

    def compute_display_ranges(self, model: Model) -> ParameterRanges:
        mu, b = self.extract_parameters(model)
        return (mu - 2 * b, mu + 2 * b), (0.3 * b, 3 * b)


class LaplaceDensity(TwoParameterFamily, tag="laplace"):
    """A peak at the sample's median, with tails that fall exponentially along each input."""

    title = "Laplace"
    losses: ClassVar[dict[Task, tuple[type[Loss], ...]]] = {"density": (LogDensityLoss,)}

    def fit(self, sample: Sample, loss: Loss, streams: RandomStreams) -> LaplaceProduct:
        medians = np.median(sample.x, axis=0)
        scales = np.abs(sample.x - medians).mean(axis=0)
        if not scales.all():
            raise Refusal(
                f"The values of {sample.names.inputs[scales.argmin()]} are all the same, so the "
                "likelihood has no maximum. Add points that differ in it."
            )
        return LaplaceProduct(medians=medians, scales=scales, complexity=2 * sample.input_count)

    def build_parameter_plane(self, sample: Sample, loss: Loss) -> ParameterPlane | None:
        return LaplacePlane(1e-4 * sample.spread) if sample.input_count == 1 else None
