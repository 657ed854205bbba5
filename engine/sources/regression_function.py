"""Regression data y = g(x) + noise, where g is a formula that the user enters."""

import re
from copy import replace
from functools import cached_property, lru_cache
from typing import Annotated

import numpy as np

from engine.core.config import Param
from engine.core.lazy_dataclass import dataclass
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array, ColumnNames, Sample, SampleShape, Task
from engine.models.base import build_grid_points

from .base import GroundTruth
from .covariate_shift import AnyTestInputs, UnshiftedInputs
from .formula import MAX_FORMULA_LENGTH, FormulaError, ParsedFormula, parse_formula
from .frozen_matrix import MAX_MAGNITUDE
from .input_distributions import (
    AnyInputDistribution,
    InputDistribution,
    NormalInputs,
    UniformInputs,
)
from .noise import AnyNoise, GaussianNoise, NoiseDistribution
from .quadrature import QuadratureNodes, build_lattice
from .sampling import POOL_SIZE, AnySampling, ManualQueries, QueryRule, RandomSampling
from .singularities import get_domain_error
from .synthetic import QuadratureTruth, SampleSize, SyntheticSource, repeat_per_repetition

FORMULA_PRESETS = {
    "sin(2*pi*x)": "Sine",
    "x^2": "Parabola",
    "2x - 1": "Line",
    "20x(x - 0.5)(x - 1)": "Cubic",
    "2/(1 + 25(2x - 1)^2)": "Runge's bump",
    "4|x - 0.5|": "Kink",
    "sign(x - 0.5)": "Step",
    "sin(8*pi*x^2)": "Chirp",
    "0": "Noise alone",
    "2x1 - x2": "Plane (two inputs)",
    "6(x1 - 0.5)(x2 - 0.5)": "Saddle (two inputs)",
    "2exp(-12((x1 - 0.5)^2 + (x2 - 0.5)^2))": "Hill (two inputs)",
    "sin(2*pi*x1) cos(2*pi*x2)": "Waves (two inputs)",
}


class FunctionSource(SyntheticSource, tag="curve"):
    """Noisy values of a function that you choose or type."""

    title = "Function with noise"
    tasks = ("regression",)

    n: SampleSize = 30
    formula: Annotated[
        str,
        Param(
            label="g(x)", options=FORMULA_PRESETS, items=(0, MAX_FORMULA_LENGTH),
            help="The true function: of x for one input, or of x1 and x2 for two.",
        ),
    ] = "sin(2*pi*x)"  # fmt: skip
    inputs: Annotated[AnyInputDistribution, Param(help="Where the inputs fall: p(x).")] = (
        UniformInputs()
    )
    noise: Annotated[AnyNoise, Param(help="What is added to g(x).")] = GaussianNoise()
    test_inputs: Annotated[
        AnyTestInputs,
        Param(rare=True, help="Where the inputs fall when the fit is used. The true risk uses it."),
    ] = UnshiftedInputs()
    sampling: Annotated[
        AnySampling, Param(rare=True, help="Who chooses each x: the generator, you or a rule.")
    ] = RandomSampling()

    @property
    def shifted_inputs(self) -> AnyInputDistribution | None:
        """The test distribution under covariate shift, otherwise None."""
        return None if isinstance(self.test_inputs, UnshiftedInputs) else self.test_inputs

    def build_passive_source(self, is_test: bool) -> FunctionSource:
        inputs = (self.shifted_inputs if is_test else None) or self.inputs
        return replace(self, inputs=inputs, sampling=RandomSampling())

    def format_caption(self) -> str:
        text = re.sub(r"(?<![a-z])pi(?![a-z])", "π", self.formula.rpartition("=")[2].strip())
        text = text.replace("**", "^")
        text = re.sub(r"\^([23])(?![\d.^eE])", lambda match: "²³"[int(match[1]) - 2], text)
        text = re.sub(r"(?<=[\dπ])\*(?=[πx])", "", text)
        return "g(x) = " + text.replace("*", "·").replace(" - ", " − ")

    def get_validation_error(self, task: Task) -> str | None:
        return (
            super().get_validation_error(task)
            or self.inputs.get_validation_error()
            or _get_formula_error(self.formula, self.inputs)
            or self._get_shift_error()
            or self._get_sampling_error()
        )

    def _get_shift_error(self) -> str | None:
        if not (inputs := self.shifted_inputs):
            return None
        reason = inputs.get_validation_error() or _get_formula_error(self.formula, inputs)
        return reason and f"Test inputs: {reason}"

    def _get_sampling_error(self) -> str | None:
        g = parse_formula(self.formula)
        if isinstance(self.sampling, QueryRule):
            return self.sampling.get_validation_error(self.n, g.input_count)
        if isinstance(self.sampling, ManualQueries):
            x = self.sampling.get_query_inputs(g.input_count)
            if len(invalid_x := x[~(np.abs(g(x)) <= MAX_MAGNITUDE)]):
                position = ", ".join(f"{value:g}" for value in invalid_x[0])
                return f"The formula is undefined or too large at the query x = {position}."
        return None

    def get_shape(self, task: Task) -> SampleShape:
        try:
            input_count = parse_formula(self.formula).input_count
        except FormulaError:  # reported by `get_validation_error`
            input_count = 1
        return SampleShape(task, self.n + len(self._get_query_inputs(input_count)), input_count)

    def _get_query_inputs(self, input_count: int) -> Array:
        sampling = self.sampling if isinstance(self.sampling, ManualQueries) else ManualQueries()
        return sampling.get_query_inputs(input_count)

    def draw_sample(self, task: Task, streams: RandomStreams) -> Sample:
        g = parse_formula(self.formula)
        if isinstance(self.sampling, QueryRule):
            x, y = self._query_pool(self.sampling, g, streams)
        else:
            x = self.inputs.draw_points(streams, self.n, g.input_count)
            if len(queries := self._get_query_inputs(g.input_count)):
                x = np.concatenate([x, repeat_per_repetition(queries, streams)], axis=-2)
            y = g(x) + self.noise.draw_values(streams, x, self.inputs)
        return Sample(task, x, y, ColumnNames.build_default(g.input_count))

    def _query_pool(
        self, rule: QueryRule, g: ParsedFormula, streams: RandomStreams
    ) -> tuple[Array, Array]:
        """Return the x and y of the `n` points that `rule` selects from a random pool."""
        if isinstance(streams.repetitions, range):
            samples = [
                self._query_pool(rule, g, RandomStreams(streams.seed, repetition))
                for repetition in streams.repetitions
            ]
            return np.stack([x for x, _ in samples]), np.stack([y for _, y in samples])
        x = self.inputs.draw_points(streams, POOL_SIZE, g.input_count)
        x = x[streams.draw_permutation("pool", POOL_SIZE)]  # a regular grid is in order
        y = g(x) + self.noise.draw_values(streams, x, self.inputs)
        rows = rule.select_rows(x, y, self.n)
        return x[rows], y[rows]

    def build_truth(self, task: Task) -> GroundTruth:
        return FunctionTruth(
            parse_formula(self.formula), self.inputs, self.noise, self.shifted_inputs
        )


@lru_cache(maxsize=64)
def _get_formula_error(text: str, inputs: InputDistribution) -> str | None:
    try:
        g = parse_formula(text)
    except FormulaError as error:
        return str(error)
    return get_domain_error(g, *inputs.support) or _get_integrability_error(g, inputs)


def _get_integrability_error(g: ParsedFormula, inputs: InputDistribution) -> str | None:
    """Return an error if g² grows faster than normal `inputs` decay, as for g = exp(x²)."""
    if isinstance(inputs, NormalInputs):
        x, weights = _build_nodes(inputs, 0, g.input_count)
        weighted_squares = weights * np.square(g(x))
        is_in_tail = np.abs(x - inputs.mean).max(axis=-1) > 12 * inputs.sigma
        if weighted_squares[is_in_tail].sum() > 1e-6 * weighted_squares.sum():
            return (
                "The formula grows so fast in the tails of the inputs that no risk can be worked "
                "out. Narrow the inputs, or make them uniform."
            )
    return None


def _build_nodes(inputs: InputDistribution, level: int, input_count: int) -> QuadratureNodes:
    x, weights = inputs.transform_nodes(build_lattice(level, input_count))
    return QuadratureNodes(x, weights.prod(axis=-1))


@dataclass(eq=False)
class FunctionTruth(QuadratureTruth):
    """g(x) and its noise. Outside the inputs' range, the output is NaN wherever g is undefined."""

    g: ParsedFormula
    inputs: InputDistribution
    noise: NoiseDistribution
    shifted_inputs: InputDistribution | None = None  # replaces `inputs` in every risk

    @cached_property
    def training_truth(self) -> GroundTruth | None:
        return replace(self, shifted_inputs=None) if self.shifted_inputs else None

    @property
    def _plot_ranges(self) -> Array:
        """The (distributions, 2) ranges of the training inputs and of any shifted ones."""
        distributions = filter(None, (self.inputs, self.shifted_inputs))
        return np.array([inputs.plot_range for inputs in distributions], dtype=float)

    @property
    def bounds(self) -> Array:
        ranges = self._plot_ranges
        return np.array([(ranges.min(), ranges.max())] * self.g.input_count)

    @cached_property
    def irreducible_risk(self) -> float:
        if not self.shifted_inputs:
            return self.noise.variance
        x, weights = _build_nodes(self.shifted_inputs, 1, input_count=1)
        relative_scales = self.noise.compute_relative_scale(x[:, 0], self.inputs)
        return self.noise.variance * float(np.average(relative_scales**2, weights=weights))

    @cached_property
    def output_bounds(self) -> tuple[float, float]:
        side_length = 1025 if self.g.input_count == 1 else 65
        axes = (np.linspace(low, high, side_length) for low, high in self._plot_ranges)
        values = np.array([self.g(build_grid_points((a,) * self.g.input_count)) for a in axes])
        low = float(values.min()) - self.noise.plot_margin
        high = float(values.max()) + self.noise.plot_margin
        magnitude = max(abs(low), abs(high))
        if high - low > 1e-12 * magnitude:
            return low, high
        return low - max(magnitude, 1), high + max(magnitude, 1)

    def compute_output(self, x: Array) -> Array:
        return self.g(x)

    def compute_noise_variance(self, x: Array) -> Array:
        relative_scale = self.noise.compute_relative_scale(x[:, 0], self.inputs)
        return np.asarray(self.noise.variance * relative_scale**2)

    def tabulate_output(self, level: int) -> tuple[QuadratureNodes, Array]:
        nodes = _build_nodes(self.shifted_inputs or self.inputs, level, self.g.input_count)
        return nodes, self.g(nodes.x)
