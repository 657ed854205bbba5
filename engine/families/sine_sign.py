"""The sign of sin ωx: one parameter, and an infinite VC dimension.

The label of x changes only where ω is a multiple of π/|x|, so a sweep over those values visits
every labelling. At x = 1, 1/2, 1/4, … the labels are the binary digits of ω/π, so all occur.
"""

from functools import partial
from math import inf, nan
from typing import Annotated, ClassVar

import numpy as np

from engine.core.config import Param
from engine.core.errors import Refusal
from engine.core.lazy_dataclass import dataclass
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array, Sample, SampleShape, Task
from engine.models.base import Model
from engine.models.losses import Loss, ZeroOneLoss
from engine.models.parameters import ModelParameter, ParameterContext, label_values
from engine.models.shattering import Realizations, ShatteringFamily

MAX_SIGN_CHANGES = 1_000_000
_MIN_INTERVAL = 1e-9  # in half-periods: sign changes that are closer differ only by rounding


@dataclass(frozen=True, eq=False, kw_only=True)
class SineModel(Model):
    frequency: float  # ω

    def compute_output(self, x: Array) -> Array:
        values = np.sin(self.frequency * x[:, 0])
        return np.column_stack([-values, values])

    def to_probabilities(self, scores: Array) -> Array:
        return np.asarray((1 + scores) / 2)

    def list_parameters(self, context: ParameterContext) -> list[ModelParameter]:
        return label_values("ω", context.input_names, np.array([self.frequency]))


class SineSign(ShatteringFamily, tag="sine_sign"):
    """Predict the second class where sin ωx is positive: one parameter, infinite VC dimension."""

    title = "Sign of a sine"
    losses: ClassVar[dict[Task, tuple[type[Loss], ...]]] = {"classification": (ZeroOneLoss,)}
    max_inputs = 1
    measures_complexity = False
    no_likelihood_reason = "The sign of a sine gives classes without probabilities."

    periods: Annotated[
        int,
        Param(
            1, 4096, log=True,
            help="Limits ω: the most periods between 0 and the point that is furthest from 0.",
        ),
    ] = 128  # fmt: skip

    def get_validation_error(self, shape: SampleShape) -> str | None:
        if shape.class_count > 2:
            return f"“{self.title}” separates two classes, and the data has {shape.class_count}."
        return super().get_validation_error(shape)

    def format_fit_caption(self, model: Model) -> str:
        assert isinstance(model, SineModel)
        return f"{self.title}, ω = {model.frequency:.4g}"

    def fit(self, sample: Sample, loss: Loss, streams: RandomStreams) -> Model:
        frequencies, scores = self._sweep_frequencies(sample, np.where(sample.y == 1, 1, -1))
        note = f"No {self._format_limit(sample)} makes fewer training errors."
        frequency = float(frequencies[scores.argmax()])
        return SineModel(frequency=frequency, complexity=nan, notes=(note,))

    def find_realizations(self, sample: Sample) -> Realizations:
        frequencies, codes = self._sweep_frequencies(sample, 2 ** np.arange(sample.n))
        realized_codes, first_indices = np.unique(codes, return_index=True)
        lowest_frequencies = np.zeros(2**sample.n)
        lowest_frequencies[realized_codes] = frequencies[first_indices]
        compute_values = partial(_compute_sines, lowest_frequencies)
        return Realizations(lowest_frequencies > 0, compute_values, self._format_limit(sample))

    def compute_vc_dimension(self, input_count: int) -> float:
        return inf

    def compute_growth(self, n: int, input_count: int) -> float:
        return 2.0**n

    def _format_limit(self, sample: Sample) -> str:
        return f"ω ≤ {2 * np.pi * self.periods / (np.abs(sample.x).max() or 1.0):.4g}"

    def _sweep_frequencies(self, sample: Sample, weights: Array) -> tuple[Array, Array]:
        """Return an ascending ω for each labelling in turn, and its sum of `weights` in class 1."""
        x, end = sample.x[:, 0], 2 * self.periods
        if sample.n * end > MAX_SIGN_CHANGES:
            raise Refusal(
                f"Every ω is tried, so n × periods may be at most {MAX_SIGN_CHANGES // 2:,}. "
                "Use fewer points or fewer periods."
            )
        scale = np.abs(x).max() or 1.0
        rates, multiples = np.abs(x) / scale, np.arange(1, end)
        rows, columns = np.nonzero(multiples < end * rates[:, None])
        positions = multiples[columns] / rates[rows]
        changes = np.where((columns % 2 == 0) == (x[rows] > 0), -weights[rows], weights[rows])
        order = positions.argsort()
        edges = np.r_[0, positions[order], end]
        sums = weights[x > 0].sum() + np.r_[0, changes[order].cumsum()]
        is_interval = np.diff(edges) > _MIN_INTERVAL
        midpoints = (edges[:-1] + edges[1:]) / 2
        return np.pi / scale * midpoints[is_interval], sums[is_interval]


def _compute_sines(frequencies: Array, x: Array) -> Array:
    return np.asarray(np.sin(frequencies[:, None] * x[:, 0]))
