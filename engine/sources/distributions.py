"""Distributions p(x) in one or two inputs, and the ground truth of unlabelled tasks."""

import math
from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from engine.core.lazy_dataclass import dataclass
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array, ColumnNames, Sample, Task
from engine.models.base import log_sum_exp

from .quadrature import (
    NORMAL_TAIL_SIGMAS,
    QuadratureNodes,
    build_lattice,
    build_spherical_nodes,
    build_standard_normal_nodes,
    transform_to_interval,
)
from .synthetic import QuadratureTruth

# A box of ± this many standard deviations holds 99% of a bivariate normal.
BOUNDS_SIGMAS = 2.8
_LOG_ROOT_2PI = math.log(2 * math.pi) / 2


class Distribution(ABC):
    """A density that can be drawn from, evaluated and integrated over."""

    @property
    @abstractmethod
    def bounds(self) -> Array:
        """The (inputs, 2) box that holds about 99% of the probability, or all of it."""

    @abstractmethod
    def draw_points(self, streams: RandomStreams, n: int) -> Array:
        """Draw (..., n, inputs) points."""

    @abstractmethod
    def compute_log_density(self, x: Array) -> Array:
        """Return ln p(x) at (m, inputs) points `x`."""

    @abstractmethod
    def build_nodes(self, level: int) -> QuadratureNodes: ...

    def cdf(self, x: Array) -> Array:
        """Return P(X ≤ x) at (m,) values `x`. Defined for one input only."""
        raise NotImplementedError

    def draw_sample(self, task: Task, streams: RandomStreams, n: int) -> Sample:
        x = self.draw_points(streams, n)
        return Sample(task, x, np.zeros(x.shape[:-1]), ColumnNames.build_default(x.shape[-1]))


@dataclass(eq=False)
class DensityTruth(QuadratureTruth):
    """The ground truth of the tasks with no output: density estimation and quantization."""

    distribution: Distribution
    task: Task

    @property
    def bounds(self) -> Array:
        return self.distribution.bounds

    @cached_property
    def irreducible_risk(self) -> float:
        return self.compute_expectation(np.negative) if self.task == "density" else 0.0

    def compute_output(self, x: Array) -> Array:
        return self.distribution.compute_log_density(x)

    def cdf(self, x: Array) -> Array:
        return self.distribution.cdf(x)

    def tabulate_output(self, level: int) -> tuple[QuadratureNodes, Array]:
        nodes = self.distribution.build_nodes(level)
        return nodes, self.compute_output(nodes.x)


def draw_categories(streams: RandomStreams, n: int, probabilities: Array) -> Array:
    """Draw (..., n) independent category indices with the given `probabilities`."""
    u = streams.draw_uniform("labels", n, 1)[..., 0]
    return np.searchsorted(np.cumsum(probabilities)[:-1], u)


def draw_student_t(
    streams: RandomStreams, stream_name: str, n: int, input_count: int, degrees: float
) -> Array:
    """Draw (..., n, input_count) points from a spherical Student t, of variance 1 if finite.

    In two inputs the radius has an invertible cdf, and each coordinate is itself a Student t.
    """
    u = streams.draw_uniform(stream_name, n, 2)
    squared_scale = degrees - 2 if degrees > 2 else degrees
    squared_radii = squared_scale * np.expm1(-2 / degrees * np.log(u[..., :1]))
    return np.asarray(np.sqrt(squared_radii) * _compute_unit_vectors(u[..., 1:], input_count))


def _compute_unit_vectors(turn_fractions: Array, input_count: int = 2) -> Array:
    """Return the first `input_count` coordinates of unit vectors at (..., 1) `turn_fractions`."""
    return np.asarray(np.cos(2 * np.pi * (turn_fractions - np.arange(input_count) / 4)))


def _compute_normal_cdf(z: Array) -> Array:
    from scipy.special import ndtr

    return np.asarray(ndtr(z))


def _build_bounds(low: float, high: float, input_count: int) -> Array:
    return np.array([(low, high)] * input_count, dtype=float)


@dataclass(eq=False)
class GaussianMixtureDistribution(Distribution):
    """A mixture of normal components, each with its own covariance."""

    priors: Array  # (k,), summing to one
    means: Array  # (k, inputs)
    covariances: Array  # (k, inputs, inputs)

    @cached_property
    def _cholesky_factors(self) -> Array:
        return np.linalg.cholesky(self.covariances)

    @property
    def bounds(self) -> Array:
        margins = BOUNDS_SIGMAS * np.sqrt(np.diagonal(self.covariances, axis1=1, axis2=2))
        low, high = (self.means - margins).min(axis=0), (self.means + margins).max(axis=0)
        return np.stack([low, high], axis=-1)

    def draw_points(self, streams: RandomStreams, n: int) -> Array:
        return self.draw_from_components(draw_categories(streams, n, self.priors), streams)

    def draw_from_components(self, components: Array, streams: RandomStreams) -> Array:
        """Draw one point from each of the (..., n) component indices `components`."""
        z = streams.draw_normal("inputs", components.shape[-1], self.means.shape[1])
        offsets = np.einsum("...ij,...j->...i", self._cholesky_factors.take(components, axis=0), z)
        return np.asarray(self.means.take(components, axis=0) + offsets)

    def compute_log_joint(self, x: Array) -> Array:
        """Return the (m, k) logarithms of each component's prior times its density at `x`."""
        # Points are on the last axis until the final transpose: numpy is slow over short rows.
        offsets = np.ascontiguousarray(x.T) - self.means[..., None]
        z = np.linalg.inv(self._cholesky_factors) @ offsets
        scales = np.diagonal(self._cholesky_factors, axis1=1, axis2=2)
        log_normalizers = np.log(scales) + _LOG_ROOT_2PI
        log_peaks = np.log(self.priors) - log_normalizers.sum(axis=-1)
        return np.asarray(log_peaks[:, None] - np.einsum("kim,kim->km", z, z) / 2).T

    def compute_log_density(self, x: Array) -> Array:
        return log_sum_exp(self.compute_log_joint(x))

    def cdf(self, x: Array) -> Array:
        z = (x[:, None] - self.means[:, 0]) / self._cholesky_factors[:, 0, 0]
        return np.asarray(_compute_normal_cdf(z) @ self.priors)

    def build_nodes(self, level: int) -> QuadratureNodes:
        component_count, input_count = self.means.shape
        lattice = build_lattice(level, input_count, component_count)
        z, weights = build_standard_normal_nodes(lattice)
        x = self.means[:, None] + z @ self._cholesky_factors.mT
        return QuadratureNodes(x.reshape(-1, input_count), np.outer(self.priors, weights).ravel())


@dataclass(eq=False)
class LogNormalDistribution(Distribution):
    """Each input is exp(σz), for an independent standard normal z."""

    sigma: float
    input_count: int

    @property
    def bounds(self) -> Array:
        return _build_bounds(0, math.exp(2.5 * self.sigma), self.input_count)

    def draw_points(self, streams: RandomStreams, n: int) -> Array:
        return np.asarray(np.exp(self.sigma * streams.draw_normal("inputs", n, self.input_count)))

    def compute_log_density(self, x: Array) -> Array:
        log_x = np.log(np.where(x > 0, x, 1))
        terms = -np.square(log_x / self.sigma) / 2 - log_x - math.log(self.sigma) - _LOG_ROOT_2PI
        return np.asarray(np.where(x > 0, terms, -np.inf).sum(axis=-1))

    def cdf(self, x: Array) -> Array:
        with np.errstate(divide="ignore"):
            return _compute_normal_cdf(np.log(np.maximum(x, 0)) / self.sigma)

    def build_nodes(self, level: int) -> QuadratureNodes:
        z, weights = build_standard_normal_nodes(build_lattice(level, self.input_count))
        return QuadratureNodes(np.exp(self.sigma * z), weights)


@dataclass(eq=False)
class UniformDistribution(Distribution):
    """Uniform on an interval or a square."""

    low: float
    high: float
    input_count: int

    @property
    def bounds(self) -> Array:
        return _build_bounds(self.low, self.high, self.input_count)

    def draw_points(self, streams: RandomStreams, n: int) -> Array:
        u = streams.draw_uniform("inputs", n, self.input_count)
        return self.low + (self.high - self.low) * u

    def compute_log_density(self, x: Array) -> Array:
        is_inside = ((x >= self.low) & (x <= self.high)).all(axis=-1)
        return np.where(is_inside, -self.input_count * math.log(self.high - self.low), -np.inf)

    def cdf(self, x: Array) -> Array:
        return np.asarray(np.interp(x, (self.low, self.high), (0, 1)))

    def build_nodes(self, level: int) -> QuadratureNodes:
        lattice = build_lattice(level, self.input_count)
        x, jacobians = transform_to_interval(lattice, self.low, self.high)
        return QuadratureNodes(x, jacobians.prod(axis=-1))


@dataclass(eq=False)
class StudentTDistribution(Distribution):
    """A spherical Student t with 3 degrees of freedom or more, scaled to a variance of 1."""

    degrees_of_freedom: float
    input_count: int

    @property
    def bounds(self) -> Array:
        # This radius holds 98.5% in two inputs; the enclosing square holds about 99%.
        degrees = self.degrees_of_freedom
        radius = math.sqrt((degrees - 2) * (0.015 ** (-2 / degrees) - 1))
        return _build_bounds(-radius, radius, self.input_count)

    def draw_points(self, streams: RandomStreams, n: int) -> Array:
        return draw_student_t(streams, "inputs", n, self.input_count, self.degrees_of_freedom)

    def compute_log_density(self, x: Array) -> Array:
        return self._compute_radial_log_density(np.linalg.norm(x, axis=-1))

    def _compute_radial_log_density(self, r: Array) -> Array:
        exponent = (self.degrees_of_freedom + self.input_count) / 2
        squared_scale = self.degrees_of_freedom - 2
        log_peak = math.lgamma(exponent) - math.lgamma(self.degrees_of_freedom / 2)
        log_peak -= self.input_count / 2 * math.log(squared_scale * math.pi)
        return np.asarray(log_peak - exponent * np.log1p(r * r / squared_scale))

    def cdf(self, x: Array) -> Array:
        from scipy.special import stdtr

        degrees = self.degrees_of_freedom
        return np.asarray(stdtr(degrees, x * math.sqrt(degrees / (degrees - 2))))

    def build_nodes(self, level: int) -> QuadratureNodes:
        # Distortion grows as |x|², so extend the range until e⁻²⁴ of the variance remains.
        squared_scale = self.degrees_of_freedom - 2
        tail_extent = math.sqrt(squared_scale * math.expm1(48 / squared_scale))
        tail_extent = max(tail_extent, NORMAL_TAIL_SIGMAS)
        lattice = build_lattice(level, self.input_count)
        return build_spherical_nodes(lattice, self._compute_radial_log_density, tail_extent)


@dataclass(eq=False)
class RingDistribution(Distribution):
    """A point on the unit circle, plus normal noise of standard deviation σ."""

    sigma: float

    @property
    def bounds(self) -> Array:
        return _build_bounds(-1 - BOUNDS_SIGMAS * self.sigma, 1 + BOUNDS_SIGMAS * self.sigma, 2)

    def draw_points(self, streams: RandomStreams, n: int) -> Array:
        circle = _compute_unit_vectors(streams.draw_uniform("inputs", n, 1))
        return np.asarray(circle + self.sigma * streams.draw_normal("noise", n, 2))

    def compute_log_density(self, x: Array) -> Array:
        return self._compute_radial_log_density(np.linalg.norm(x, axis=-1))

    def _compute_radial_log_density(self, r: Array) -> Array:
        from scipy.special import i0e

        # Averaging the normal density around the circle gives a Bessel function.
        variance = self.sigma**2
        log_angular_mean = np.log(i0e(r / variance) / (2 * np.pi * variance))
        return np.asarray(log_angular_mean - np.square(r - 1) / (2 * variance))

    def build_nodes(self, level: int) -> QuadratureNodes:
        x, weights = build_spherical_nodes(
            build_lattice(level, 2),
            lambda r: self._compute_radial_log_density(self.sigma * r),
            radius=1 / self.sigma,
        )
        return QuadratureNodes(self.sigma * x, weights)
