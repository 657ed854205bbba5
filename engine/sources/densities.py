"""Generators for density estimation and quantization."""

import math
from abc import abstractmethod
from typing import Annotated, Literal, Self

import numpy as np
from msgspec import structs

from engine.core.config import Param
from engine.core.random_streams import RandomStreams
from engine.core.sample import MAX_CLASSES, Sample, SampleShape, Task

from .base import GroundTruth
from .distributions import (
    DensityTruth,
    Distribution,
    GaussianMixtureDistribution,
    LogNormalDistribution,
    RingDistribution,
    StudentTDistribution,
    UniformDistribution,
)
from .input_distributions import LowerBound, UpperBound
from .synthetic import (
    MAX_COORDINATE,
    MIN_WIDTH,
    SampleSize,
    SyntheticSource,
    get_range_error,
    get_width_error,
)


class UnlabelledSource(SyntheticSource):
    """A synthetic source of points with no output."""

    tasks = ("density", "quantization")

    n: SampleSize = 200

    @abstractmethod
    def build_distribution(self) -> Distribution: ...

    def draw_sample(self, task: Task, streams: RandomStreams) -> Sample:
        return self.build_distribution().draw_sample(task, streams, self.n)

    def build_truth(self, task: Task) -> GroundTruth:
        return DensityTruth(self.build_distribution(), task)


class VariableDimensionSource(UnlabelledSource):
    """A synthetic source that supports both one input and two."""

    inputs: Annotated[Literal[1, 2], Param(help="Points on a line, or in a plane.")] = 1

    @classmethod
    def build_default(cls, task: Task) -> Self:
        return structs.replace(cls(), inputs=2 if task == "quantization" else 1)

    def get_shape(self, task: Task) -> SampleShape:
        return SampleShape(task, self.n, self.inputs)


class NormalSource(VariableDimensionSource, tag="normal"):
    """A single normal (Gaussian) density."""

    title = "Normal"

    mean: Annotated[
        float,
        Param(-MAX_COORDINATE, MAX_COORDINATE, slider=(-5, 5), help="The mean of each input."),
    ] = 0.0
    sigma: Annotated[
        float,
        Param(
            MIN_WIDTH, MAX_COORDINATE, label="σ", log=True, slider=(0.1, 10),
            help="The standard deviation of each input.",
        ),
    ] = 1.0  # fmt: skip
    correlation: Annotated[
        float, Param(-0.999, 0.999, slider=(-0.95, 0.95), help="How closely x2 follows x1.")
    ] = 0.0

    def get_inactive_fields(self, shape: SampleShape) -> set[str]:
        return {"correlation"} if self.inputs == 1 else set()

    def get_validation_error(self, task: Task) -> str | None:
        return super().get_validation_error(task) or get_width_error(self.sigma, self.mean)

    def build_distribution(self) -> Distribution:
        covariance = self.sigma**2 * np.where(np.eye(self.inputs), 1.0, self.correlation)
        means = np.full((1, self.inputs), self.mean)
        return GaussianMixtureDistribution(np.ones(1), means, covariance[None])


class NormalMixtureSource(VariableDimensionSource, tag="mixture"):
    """Equally weighted normal components of standard deviation 1, in a row or around a circle."""

    title = "Mixture of normals"

    components: Annotated[int, Param(2, MAX_CLASSES, help="The number of bells.")] = 3
    separation: Annotated[
        float,
        Param(0, 100, slider=(0, 10), help="The distance from one bell's centre to the next."),
    ] = 4.0

    def build_distribution(self) -> Distribution:
        k, index = self.components, np.arange(self.components)
        if self.inputs == 1:
            means = (index - index.mean())[:, None]
        else:
            angles = np.pi * (2 * index + 1) / k
            means = np.stack([np.sin(angles), -np.cos(angles)], axis=-1) / (2 * math.sin(np.pi / k))
        covariances = np.tile(np.eye(self.inputs), (k, 1, 1))
        return GaussianMixtureDistribution(np.full(k, 1 / k), self.separation * means, covariances)


class SkewedSource(VariableDimensionSource, tag="skewed"):
    """A log-normal density: zero for negative x, with a long right tail."""

    title = "Skewed"

    skew: Annotated[
        float, Param(0.1, 1.25, help="The standard deviation of ln x: more gives a longer tail.")
    ] = 0.6

    def build_distribution(self) -> Distribution:
        return LogNormalDistribution(self.skew, self.inputs)


class UniformSource(VariableDimensionSource, tag="uniform"):
    """A constant density on an interval or a square."""

    title = "Uniform"

    low: LowerBound = 0.0
    high: UpperBound = 1.0

    def get_validation_error(self, task: Task) -> str | None:
        return super().get_validation_error(task) or get_range_error(self.low, self.high)

    def build_distribution(self) -> Distribution:
        return UniformDistribution(self.low, self.high, self.inputs)


class HeavyTailedSource(VariableDimensionSource, tag="heavy_tailed"):
    """A Student t density of variance 1, which occasionally produces outliers."""

    title = "Heavy-tailed"

    degrees: Annotated[
        float,
        Param(
            3, 1000, label="Degrees of freedom", log=True, slider=(3, 30),
            help="Fewer give heavier tails; many give a normal.",
        ),
    ] = 3.0  # fmt: skip

    def build_distribution(self) -> Distribution:
        return StudentTDistribution(self.degrees, self.inputs)


class RingSource(UnlabelledSource, tag="ring"):
    """Points scattered about a circle of radius 1, with little or no density at their mean."""

    title = "Ring"

    spread: Annotated[
        float,
        Param(0.01, 1, log=True, help="The standard deviation of the scatter about the circle."),
    ] = 0.12

    def get_shape(self, task: Task) -> SampleShape:
        return SampleShape(task, self.n, 2)

    def build_distribution(self) -> Distribution:
        return RingDistribution(self.spread)
