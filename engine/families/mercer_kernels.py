"""Positive semi-definite kernels K(x, x′), and bases obtained by fixing x′ at given centres."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from math import comb
from typing import NamedTuple

import numpy as np

from engine.core.lazy_dataclass import dataclass
from engine.core.progress import iterate_chunks
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array
from engine.models.bases import CHUNK_SIZE, Basis
from engine.models.parameters import (
    ModelParameter,
    ParameterContext,
    label_values,
    list_numbered_names,
)
from engine.solvers.gaussian_expansion import sum_gaussians

_FREQUENCY_COUNT = 256  # of a random function of a radial kernel


class SeparableFunctions(NamedTuple):
    """Random functions of two inputs: the real part of Σₖ wₖ aₖ(u₁) bₖ(u₂)."""

    weights: Array  # (functions, terms)
    # From (m,) values and their input's index to the (functions or 1, terms, m) factors.
    compute_factors: Callable[[Array, int], Array]

    def evaluate_at(self, u: Array) -> Array:
        products = self.compute_factors(u[:, 0], 0) * self.compute_factors(u[:, 1], 1)
        return np.asarray((self.weights[:, None] @ products)[:, 0].real)

    def evaluate_on_grid(self, axes: list[Array]) -> Array:
        first, second = (self.compute_factors(axis, i) for i, axis in enumerate(axes))
        sums = (second.mT * self.weights[:, None]) @ first
        return np.asarray(sums.real.reshape(len(self.weights), -1))


class MercerKernel(ABC):
    """A positive semi-definite kernel of inputs that are centred and divided by the bandwidth."""

    @abstractmethod
    def compute_matrix(self, a: Array, b: Array) -> Array:
        """Return the (k, m) kernel matrix of (k, inputs) points `a` and (m, inputs) points `b`."""

    @abstractmethod
    def compute_diagonal(self, a: Array) -> Array:
        """Return K(x, x) for each row of `a`."""

    @abstractmethod
    def draw_functions(self, count: int, streams: RandomStreams) -> SeparableFunctions:
        """Draw `count` functions of two inputs, with zero mean, whose covariance is this kernel."""

    def compute_max_rank(self, points: Array) -> int:
        """Return an upper bound on the rank of the kernel matrix of (m, inputs) `points`."""
        return len(points)


@dataclass(frozen=True)
class RadialKernel(MercerKernel):
    """A kernel that depends only on the distance r, and equals 1 at r = 0."""

    profile: Callable[[Array], Array]
    # Of the kernel's spectral density, a Student t: 2ν for Matérn ν, and 0 for a normal one.
    spectral_degrees_of_freedom: int

    def compute_matrix(self, a: Array, b: Array) -> Array:
        if a.shape[1] > 2:  # fewer inputs do not justify scipy's import time
            from scipy.spatial.distance import cdist

            return self.profile(cdist(a, b, "sqeuclidean"))
        # Subtract first: expanding the square would lose half the digits for nearby points.
        squared_distances = np.square(a[:, :1] - b[:, 0])
        for input_index in range(1, a.shape[1]):
            squared_distances += np.square(a[:, input_index, None] - b[:, input_index])
        return self.profile(squared_distances)

    def compute_diagonal(self, a: Array) -> Array:
        return np.ones(len(a))

    def draw_functions(self, count: int, streams: RandomStreams) -> SeparableFunctions:
        # Each function has its own frequencies, so by Bochner's theorem the covariance is exact.
        degrees = self.spectral_degrees_of_freedom
        draws = streams.draw_normal("drawn spectrum", count * _FREQUENCY_COUNT, 4 + degrees)
        draws = draws.reshape(count, _FREQUENCY_COUNT, -1)
        frequencies = draws[..., 2:4]
        if degrees:
            frequencies /= np.sqrt(np.square(draws[..., -degrees:]).mean(axis=-1, keepdims=True))
        return SeparableFunctions(
            (draws[..., 0] + 1j * draws[..., 1]) / np.sqrt(_FREQUENCY_COUNT),
            lambda u, input_index: np.exp(1j * frequencies[..., input_index, None] * u),
        )


@dataclass(frozen=True)
class PolynomialKernel(MercerKernel):
    """The polynomial kernel (constant + x·x′)^degree."""

    constant: float
    degree: int

    def compute_matrix(self, a: Array, b: Array) -> Array:
        return np.asarray((self.constant + a @ b.T) ** self.degree)

    def compute_diagonal(self, a: Array) -> Array:
        return np.asarray((self.constant + np.vecdot(a, a)) ** self.degree)

    def draw_functions(self, count: int, streams: RandomStreams) -> SeparableFunctions:
        # By the multinomial theorem, each monomial has an independent weight.
        p = self.degree
        powers = [(i, j) for i in range(p + 1) for j in range(p - i + 1)]
        variances = [comb(p, i) * comb(p - i, j) * self.constant ** (p - i - j) for i, j in powers]
        return SeparableFunctions(
            streams.draw_normal("drawn monomials", count, len(powers)) * np.sqrt(variances),
            lambda u, input_index: u ** np.array(powers)[None, :, input_index, None],
        )

    def compute_max_rank(self, points: Array) -> int:
        # The number of monomials. More centres would add only rounding error.
        variable_count = points.shape[1] + bool(self.constant)
        return min(len(points), comb(self.degree + variable_count - 1, self.degree))


def _exponentiate(exponents: Array) -> Array:
    """Apply exp in place, clamped to avoid subnormal numbers, which are 100 times slower."""
    np.maximum(exponents, -100, out=exponents)
    return np.asarray(np.exp(exponents, out=exponents))


def _evaluate_matern(squared_distances: Array) -> Array:
    t = np.sqrt(np.minimum(3 * squared_distances, 1e4))
    return np.asarray((1 + t) * np.exp(-t))


def _evaluate_gaussian(squared_distances: Array) -> Array:
    return _exponentiate(-0.5 * squared_distances)


def _evaluate_laplace(squared_distances: Array) -> Array:
    return _exponentiate(-np.sqrt(squared_distances))


GAUSSIAN_KERNEL = RadialKernel(_evaluate_gaussian, 0)
LAPLACE_KERNEL = RadialKernel(_evaluate_laplace, 1)
MATERN_KERNEL = RadialKernel(_evaluate_matern, 3)  # of order 3/2


@dataclass(frozen=True, eq=False)
class KernelBasis(Basis):
    """A basis of the constant function and one kernel for each centre."""

    kernel: MercerKernel
    origin: Array
    bandwidths: Array  # (inputs,), each in its input's units
    centres: Array  # (k, inputs), centred on `origin` and divided by `bandwidths`

    @property
    def size(self) -> int:
        return 1 + len(self.centres)

    @property
    def centre_points(self) -> Array:
        """The centres in the units of x."""
        return np.asarray(self.origin + self.bandwidths * self.centres)

    def scale_inputs(self, x: Array) -> Array:
        return np.asarray((x - self.origin) / self.bandwidths)

    def compute_features(self, x: Array) -> Array:
        return np.vstack(
            [np.ones(len(x)), self.kernel.compute_matrix(self.centres, self.scale_inputs(x))]
        )

    def compute_weighted_sums(self, weights: Array, x: Array) -> Array:
        u = self.scale_inputs(x)
        if self.kernel == GAUSSIAN_KERNEL:
            expanded_sums = sum_gaussians(weights[..., 1:], self.centres, u)
            if expanded_sums is not None:
                return np.asarray(weights[..., :1] + expanded_sums)
        blocks = iterate_chunks(len(x), CHUNK_SIZE // 8 // self.size)
        sums = [
            weights[..., 1:] @ self.kernel.compute_matrix(self.centres, u[rows]) for rows in blocks
        ]
        return np.asarray(weights[..., :1] + np.concatenate(sums, axis=-1))

    def compute_weighted_sums_on_grid(self, weights: Array, axes: tuple[Array, ...]) -> Array:
        if len(axes) != 2 or self.kernel != GAUSSIAN_KERNEL:
            return super().compute_weighted_sums_on_grid(weights, axes)
        # The Gaussian kernel is separable: a product of one factor for each input.
        x_factors, y_factors = (
            GAUSSIAN_KERNEL.compute_matrix(
                self.centres[:, i, None], (axis[:, None] - self.origin[i]) / self.bandwidths[i]
            )
            for i, axis in enumerate(axes)
        )
        sums = (y_factors.T * weights[..., None, 1:]) @ x_factors
        return np.asarray(weights[..., :1] + sums.reshape(*weights.shape[:-1], -1))

    def list_parameters(self, weights: Array, context: ParameterContext) -> list[ModelParameter]:
        input_names = context.input_names
        uses_origin = isinstance(self.kernel, PolynomialKernel)
        note = "The kernel takes (x − origin) / bandwidth." * uses_origin
        parameters = (
            label_values("bandwidth", input_names, self.bandwidths, note)
            if np.ptp(self.bandwidths)
            else [ModelParameter("kernel", "bandwidth", float(self.bandwidths[0]), note)]
        )
        if uses_origin:
            parameters += label_values("origin", input_names, self.origin)
        centre_names = list_numbered_names("centre", len(self.centres))
        for centre_name, centre in zip(centre_names, self.centre_points, strict=True):
            parameters += label_values(centre_name, input_names, centre)
        return parameters + context.label_weights(["constant", *centre_names], weights)


def compute_gram_matrix(kernel: MercerKernel, u: Array) -> Array:
    """Return the kernel matrix of the points `u`, computed in blocks that fit the CPU cache."""
    matrix = np.empty((len(u), len(u)))
    for rows in iterate_chunks(len(u), CHUNK_SIZE // 8 // len(u) + 1):
        matrix[rows] = kernel.compute_matrix(u[rows], u)
    return matrix
