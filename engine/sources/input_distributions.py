"""Input distributions p(x) for regression. Two inputs are independent and share one."""

import math
from abc import abstractmethod
from typing import Annotated

import numpy as np

from engine.core.config import Param, TaggedConfig
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array

from .distributions import BOUNDS_SIGMAS
from .quadrature import transform_to_interval, transform_to_tails
from .synthetic import (
    MAX_COORDINATE,
    MIN_WIDTH,
    get_range_error,
    get_width_error,
    repeat_per_repetition,
)

LowerBound = Annotated[
    float, Param(-MAX_COORDINATE, MAX_COORDINATE, slider=(-5, 5), help="The minimum value of x.")
]
UpperBound = Annotated[
    float, Param(-MAX_COORDINATE, MAX_COORDINATE, slider=(-5, 5), help="The greatest value of x.")
]

# The squared error of a degree-30 polynomial is significant out to this many standard deviations.
_TAIL_SIGMAS = 14.0


class InputDistribution(TaggedConfig):
    """The distribution p(x) of the inputs."""

    @property
    @abstractmethod
    def support(self) -> tuple[float, float]:
        """The range that holds every draw and every node."""

    @property
    def plot_range(self) -> tuple[float, float]:
        """The range of x to plot."""
        return self.support

    def get_validation_error(self) -> str | None:
        return get_range_error(*self.support)

    @abstractmethod
    def draw_points(self, streams: RandomStreams, n: int, input_count: int) -> Array:
        """Draw (..., n, input_count) points."""

    @abstractmethod
    def compute_density(self, x: Array) -> Array:
        """Return p(x) of one input at the values `x`."""

    @abstractmethod
    def transform_nodes(self, u: Array) -> tuple[Array, Array]:
        """Map evenly spaced `u` in (0, 1) to quadrature nodes and unnormalized weights."""


class UniformInputs(InputDistribution, tag="uniform"):
    """Every value in the range is equally likely."""

    title = "Uniform"

    low: LowerBound = 0.0
    high: UpperBound = 1.0

    @property
    def support(self) -> tuple[float, float]:
        return self.low, self.high

    def draw_points(self, streams: RandomStreams, n: int, input_count: int) -> Array:
        return self.low + (self.high - self.low) * streams.draw_uniform("inputs", n, input_count)

    def compute_density(self, x: Array) -> Array:
        return np.asarray(((x >= self.low) & (x <= self.high)) / (self.high - self.low))

    def transform_nodes(self, u: Array) -> tuple[Array, Array]:
        return transform_to_interval(u, self.low, self.high)


class NormalInputs(InputDistribution, tag="normal"):
    """Dense in the middle and sparse in the tails, where a fit has to extrapolate."""

    title = "Normal"

    mean: Annotated[
        float, Param(-MAX_COORDINATE, MAX_COORDINATE, slider=(-5, 5), help="The mean of x.")
    ] = 0.5
    sigma: Annotated[
        float,
        Param(
            MIN_WIDTH, MAX_COORDINATE, label="σ", log=True, slider=(0.05, 5),
            help="The standard deviation of x.",
        ),
    ] = 0.2  # fmt: skip

    @property
    def support(self) -> tuple[float, float]:
        return self.mean - _TAIL_SIGMAS * self.sigma, self.mean + _TAIL_SIGMAS * self.sigma

    @property
    def plot_range(self) -> tuple[float, float]:
        return self.mean - BOUNDS_SIGMAS * self.sigma, self.mean + BOUNDS_SIGMAS * self.sigma

    def get_validation_error(self) -> str | None:
        return get_width_error(self.sigma, self.mean)

    def draw_points(self, streams: RandomStreams, n: int, input_count: int) -> Array:
        return self.mean + self.sigma * streams.draw_normal("inputs", n, input_count)

    def compute_density(self, x: Array) -> Array:
        z = (x - self.mean) / self.sigma
        return np.asarray(np.exp(-z * z / 2) / (self.sigma * math.sqrt(2 * math.pi)))

    def transform_nodes(self, u: Array) -> tuple[Array, Array]:
        z, jacobian = transform_to_tails(u, -_TAIL_SIGMAS, _TAIL_SIGMAS, core_width=3)
        return self.mean + self.sigma * z, jacobian * np.exp(-z * z / 2)


class ClusteredInputs(UniformInputs, tag="clustered"):
    """Each input falls near one end of the range or the other, and never in the gap between."""

    title = "Clustered, with a gap"

    gap: Annotated[float, Param(0, 0.95, help="The share of the range that stays empty.")] = 0.4

    def draw_points(self, streams: RandomStreams, n: int, input_count: int) -> Array:
        u = streams.draw_uniform("inputs", n, input_count)
        cluster_index, cluster_fraction = np.divmod(2 * u, 1)
        return self._map_to_range(cluster_index, cluster_fraction)

    def compute_density(self, x: Array) -> Array:
        is_outside_gap = np.abs(2 * x - self.low - self.high) >= self.gap * (self.high - self.low)
        return np.asarray(super().compute_density(x) * is_outside_gap / (1 - self.gap))

    def transform_nodes(self, u: Array) -> tuple[Array, Array]:
        cluster_index, cluster_fraction = np.divmod(2 * u, 1)
        cluster_fraction, jacobian = transform_to_interval(cluster_fraction, 0, 1)
        return self._map_to_range(cluster_index, cluster_fraction), jacobian

    def _map_to_range(self, cluster_index: Array, cluster_fraction: Array) -> Array:
        fraction = (cluster_index * (1 + self.gap) + cluster_fraction * (1 - self.gap)) / 2
        return np.asarray(np.minimum(self.low + (self.high - self.low) * fraction, self.high))


class GridInputs(UniformInputs, tag="grid"):
    """Evenly spaced points, the same in every sample; risk is averaged over the whole range."""

    title = "Regular grid"

    def draw_points(self, streams: RandomStreams, n: int, input_count: int) -> Array:
        # If n is not a multiple of `row_count`, some rows hold one extra point.
        row_count = math.isqrt(n) if input_count == 2 else 1
        counts = np.diff(np.arange(row_count + 1) * n // row_count)
        x1 = np.concatenate([np.linspace(self.low, self.high, count) for count in counts])
        x2 = np.repeat(np.linspace(self.low, self.high, row_count), counts)
        return repeat_per_repetition(np.stack([x1, x2][:input_count], axis=-1), streams)


AnyInputDistribution = UniformInputs | NormalInputs | ClusteredInputs | GridInputs
