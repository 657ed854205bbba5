"""Distributions of the noise that is added to g(x) in regression.

All kinds transform the same random draws, so with independent noise each point stays on its side
of the curve when the kind changes. Every kind with a finite variance has variance σ².
"""

import math
from abc import abstractmethod
from typing import Annotated

import numpy as np

from engine.core.config import Param, TaggedConfig
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array

from .autocorrelation import correlate_draws
from .distributions import draw_student_t
from .input_distributions import InputDistribution
from .quadrature import build_lattice
from .synthetic import MAX_COORDINATE

Sigma = Annotated[
    float,
    Param(
        0, MAX_COORDINATE, label="σ", slider=(0, 2),
        help="The noise's standard deviation or, if it has none, its scale.",
    ),
]  # fmt: skip


class NoiseDistribution(TaggedConfig):
    """The distribution of the noise added to g(x)."""

    @property
    @abstractmethod
    def variance(self) -> float:
        """The noise variance, averaged over p(x)."""

    @property
    def plot_margin(self) -> float:
        """A magnitude that the noise seldom exceeds."""
        return 2.5 * math.sqrt(self.variance)

    def compute_relative_scale(self, x: Array, inputs: InputDistribution) -> Array:
        """Return the noise scale at values `x` of the first input, relative to its RMS."""
        return np.ones_like(x)

    @abstractmethod
    def draw_values(self, streams: RandomStreams, x: Array, inputs: InputDistribution) -> Array:
        """Draw (..., n) noise values for the (..., n, inputs) points `x`, drawn from `inputs`."""


class NoNoise(NoiseDistribution, tag="none"):
    """Each output is exactly g(x)."""

    title = "None"

    @property
    def variance(self) -> float:
        return 0.0

    def draw_values(self, streams: RandomStreams, x: Array, inputs: InputDistribution) -> Array:
        return np.zeros(x.shape[:-1])


class GaussianNoise(NoiseDistribution, tag="gaussian"):
    """Normal noise, for which least squares is maximum likelihood."""

    title = "Gaussian"

    sigma: Sigma = 0.3

    @property
    def variance(self) -> float:
        return self.sigma**2

    def draw_values(self, streams: RandomStreams, x: Array, inputs: InputDistribution) -> Array:
        return self.sigma * streams.draw_normal("noise", x.shape[-2], 1)[..., 0]


class LaplaceNoise(GaussianNoise, tag="laplace"):
    """Noise with exponential tails, for which absolute loss is maximum likelihood."""

    title = "Laplace"

    @property
    def plot_margin(self) -> float:
        return 3 * self.sigma

    def draw_values(self, streams: RandomStreams, x: Array, inputs: InputDistribution) -> Array:
        # A normal whose variance is drawn from an exponential distribution is a Laplace.
        variances = -np.log(streams.draw_uniform("noise size", x.shape[-2], 1)[..., 0])
        return np.asarray(np.sqrt(variances) * super().draw_values(streams, x, inputs))


class CauchyNoise(NoiseDistribution, tag="cauchy"):
    """Noise so heavy-tailed that it has no mean or variance: every risk is infinite."""

    title = "Cauchy"

    sigma: Sigma = 0.1

    @property
    def variance(self) -> float:
        return math.inf if self.sigma else 0.0

    @property
    def plot_margin(self) -> float:
        return 12 * self.sigma

    def draw_values(self, streams: RandomStreams, x: Array, inputs: InputDistribution) -> Array:
        return self.sigma * draw_student_t(streams, "noise", x.shape[-2], 1, degrees=1)[..., 0]


class StudentNoise(NoiseDistribution, tag="student_t"):
    """Noise whose tails grow heavier as its degrees of freedom fall."""

    title = "Student t"

    sigma: Sigma = 0.3
    degrees: Annotated[
        float,
        Param(
            1, 1000, label="Degrees of freedom", log=True, slider=(2.5, 30),
            help="Fewer give heavier tails; with 2 or fewer the noise has no variance.",
        ),
    ] = 3.0  # fmt: skip

    @property
    def variance(self) -> float:
        return math.inf if self.sigma and self.degrees <= 2 else self.sigma**2

    @property
    def plot_margin(self) -> float:
        return self.sigma * (3 if self.degrees > 2 else 12 / self.degrees)

    def draw_values(self, streams: RandomStreams, x: Array, inputs: InputDistribution) -> Array:
        return self.sigma * draw_student_t(streams, "noise", x.shape[-2], 1, self.degrees)[..., 0]


class OutlierNoise(GaussianNoise, tag="outliers"):
    """Normal noise that is many times larger at a few of the points."""

    title = "Outliers"

    share: Annotated[float, Param(0, 0.5, help="The chance that a point is an outlier.")] = 0.1
    ratio: Annotated[
        float,
        Param(1, 1000, log=True, slider=(2, 100), help="How many times larger their noise is."),
    ] = 10.0

    @property
    def plot_margin(self) -> float:
        return self._inlier_scale * self.sigma * (max(2 * self.ratio, 2.5) if self.share else 2.5)

    @property
    def _inlier_scale(self) -> float:
        """The standard deviation of the non-outliers, in units of σ."""
        return 1 / math.sqrt(1 - self.share + self.share * self.ratio**2)

    def draw_values(self, streams: RandomStreams, x: Array, inputs: InputDistribution) -> Array:
        is_outlier = streams.draw_uniform("noise size", x.shape[-2], 1)[..., 0] < self.share
        scales = self._inlier_scale * np.where(is_outlier, self.ratio, 1)
        return scales * super().draw_values(streams, x, inputs)


class GrowingNoise(GaussianNoise, tag="growing"):
    """Normal noise that grows from left to right; σ² is its average variance."""

    title = "Growing with x"

    ratio: Annotated[
        float,
        Param(
            1, 1000, log=True, slider=(1, 100),
            help="How many times larger the noise is at the right end than at the left.",
        ),
    ] = 10.0  # fmt: skip

    @property
    def plot_margin(self) -> float:
        return 3.5 * self.sigma

    def draw_values(self, streams: RandomStreams, x: Array, inputs: InputDistribution) -> Array:
        scales = self.compute_relative_scale(x[..., 0], inputs)
        return np.asarray(scales * super().draw_values(streams, x, inputs))

    def compute_relative_scale(self, x: Array, inputs: InputDistribution) -> Array:
        nodes, weights = inputs.transform_nodes(build_lattice(1, input_count=1)[:, 0])
        node_scales = self._compute_unnormalized_scale(nodes, inputs)
        rms_scale = math.sqrt(np.average(np.square(node_scales), weights=weights))
        return self._compute_unnormalized_scale(x, inputs) / rms_scale

    def _compute_unnormalized_scale(self, x: Array, inputs: InputDistribution) -> Array:
        return np.asarray(np.interp(x, inputs.plot_range, (1, self.ratio)))


class AutocorrelatedNoise(GaussianNoise, tag="autocorrelated"):
    """Normal noise that is similar at nearby values of x, as in a time series.

    It is an Ornstein–Uhlenbeck process along the first input, which is AR(1) on a regular grid.
    """

    title = "Autocorrelated"

    length: Annotated[
        float,
        Param(
            1e-6, 10, label="Correlation length", log=True, slider=(0.001, 0.3),
            help="The distance at which the correlation is 1/e, as a fraction of the range of x.",
        ),
    ] = 0.03  # fmt: skip

    def draw_values(self, streams: RandomStreams, x: Array, inputs: InputDistribution) -> Array:
        low, high = inputs.plot_range
        times = (x[..., 0] - low) / (self.length * (high - low))
        return correlate_draws(times, super().draw_values(streams, x, inputs))


AnyNoise = (
    NoNoise
    | GaussianNoise
    | LaplaceNoise
    | StudentNoise
    | CauchyNoise
    | OutlierNoise
    | GrowingNoise
    | AutocorrelatedNoise
)
