"""Radially symmetric kernels K(r), where r is the distance in bandwidths."""

import math
from abc import ABC, abstractmethod
from functools import cache
from typing import Annotated, ClassVar, Literal

import msgspec
import numpy as np

from engine.core.config import Param
from engine.core.lazy_dataclass import dataclass
from engine.core.sample import Array

KernelName = Literal["gaussian", "epanechnikov", "box", "tricube"]


@dataclass(frozen=True)
class Kernel(ABC):
    """A weight K(r), with K(0) = 1."""

    title: str
    support_radius: ClassVar[float]  # beyond this r, the weight is zero or below rounding error

    @abstractmethod
    def compute_weights(self, squared_distances: Array) -> tuple[Array, Array]:
        """Return K at (m, n) values of r², each row divided by a factor, and the log factors.

        The factors prevent underflow in rows far from every point. Overwrites `squared_distances`.
        """

    @abstractmethod
    def compute_integral(self, input_count: int) -> float:
        """Return ∫K over `input_count` dimensions: the normalizing constant of a density."""

    @abstractmethod
    def compute_standard_deviation(self, input_count: int) -> float:
        """Return the standard deviation of the normalized kernel along one input."""

    @abstractmethod
    def cdf(self, u: Array) -> Array:
        """Return the distribution function at `u` of the normalized univariate kernel."""

    @abstractmethod
    def convolve_with_self(self, input_count: int) -> tuple[Kernel, float]:
        """Return the kernel proportional to K ∗ K, and its bandwidth relative to that of K."""


@dataclass(frozen=True)
class GaussianKernel(Kernel):
    """exp(−r²/2)."""

    support_radius = 8.5

    def compute_weights(self, squared_distances: Array) -> tuple[Array, Array]:
        min_squared_distances = squared_distances.min(axis=1, initial=np.finfo(float).max)
        exponents = np.subtract(
            min_squared_distances[:, None], squared_distances, out=squared_distances
        )
        exponents *= 0.5
        # Clip to avoid subnormal numbers, which are negligible and 100 times slower.
        np.maximum(exponents, -500, out=exponents)
        return np.exp(exponents, out=exponents), -0.5 * min_squared_distances

    def compute_integral(self, input_count: int) -> float:
        return math.pow(2 * math.pi, input_count / 2)

    def compute_standard_deviation(self, input_count: int) -> float:
        return 1.0

    def cdf(self, u: Array) -> Array:
        from scipy.special import ndtr

        return np.asarray(ndtr(u))

    def convolve_with_self(self, input_count: int) -> tuple[Kernel, float]:
        return self, math.sqrt(2)


@dataclass(frozen=True)
class CompactKernel(Kernel):
    """A polynomial in r up to r = 1, and zero beyond."""

    coefficients: tuple[float, ...]  # of ascending powers
    # Rounded data puts points exactly on the boundary; include them despite rounding in r.
    support_radius = 1 + 1e-9

    def compute_weights(self, squared_distances: Array) -> tuple[Array, Array]:
        inside = squared_distances <= self.support_radius**2
        # Only every second or third power may occur, and a polynomial in r² or r³ is shorter.
        stride = math.gcd(*(power for power, c in enumerate(self.coefficients) if c)) or 2
        t = np.minimum(squared_distances, 1, out=squared_distances)
        if stride == 3:
            t *= np.sqrt(t)
        elif stride != 2:
            t, stride = np.sqrt(t), 1
        weights = evaluate_polynomial(self.coefficients[::stride], t)
        weights *= inside
        return np.maximum(weights, 0, out=weights), np.zeros(len(squared_distances))

    def compute_integral(self, input_count: int) -> float:
        sphere_area = 2 * math.pow(math.pi, input_count / 2) / math.gamma(input_count / 2)
        return sphere_area * self._compute_moment(input_count - 1)

    def compute_standard_deviation(self, input_count: int) -> float:
        return math.sqrt(
            self._compute_moment(input_count + 1)
            / self._compute_moment(input_count - 1)
            / input_count
        )

    def cdf(self, u: Array) -> Array:
        integral = (0.0, *(c / (power + 1) for power, c in enumerate(self.coefficients)))
        half = evaluate_polynomial(integral, np.minimum(np.abs(u), 1))
        return np.asarray(0.5 + np.copysign(half, u) / self.compute_integral(1))

    def convolve_with_self(self, input_count: int) -> tuple[Kernel, float]:
        return _fit_self_convolution(self.coefficients, input_count), 2.0

    def _compute_moment(self, order: int) -> float:
        return sum(c / (power + order + 1) for power, c in enumerate(self.coefficients))


def evaluate_polynomial(coefficients: tuple[float, ...], r: Array) -> Array:
    """Evaluate by Horner's rule in place, which is faster than numpy's `polyval`."""
    value = np.full_like(r, coefficients[-1])
    for c in coefficients[-2::-1]:
        value *= r
        value += c
    return value


@cache
def _fit_self_convolution(coefficients: tuple[float, ...], input_count: int) -> CompactKernel:
    """Approximate ∫ K(u) K(u − 2r) du in one or two inputs by a polynomial in r."""
    from numpy.polynomial import Polynomial, legendre

    nodes, weights = legendre.leggauss(48)
    nodes = (nodes + 1) / 2
    # Integrate over half the supports' intersection: chords of the first, from its boundary to r.
    r, max_angle = nodes[:, None, None], np.arccos(nodes)[:, None, None]
    axial, chord = np.cos(max_angle * nodes[:, None]), np.sin(max_angle * nodes[:, None])
    transverse = chord * nodes * (input_count - 1)
    first, second = (
        evaluate_polynomial(coefficients, np.hypot(axial - s, transverse)) for s in (0, 2 * r)
    )
    convolution = (first * second * chord**input_count * max_angle) @ weights @ weights
    degree = 15 if input_count == 1 else 19  # the overlap of two discs is less smooth at r = 1
    fitted_coefficients = (
        Polynomial.fit(nodes, convolution, degree, domain=(0, 1), w=np.sqrt(weights)).convert().coef
    )
    return CompactKernel("Overlap", tuple(fitted_coefficients / fitted_coefficients[0]))


KERNELS: dict[KernelName, Kernel] = {
    "gaussian": GaussianKernel("Gaussian"),
    "epanechnikov": CompactKernel("Epanechnikov", (1, 0, -1)),
    "box": CompactKernel("Box", (1,)),
    "tricube": CompactKernel("Tricube", (1, 0, 0, -3, 0, 0, 3, 0, 0, -1)),  # (1 − r³)³
}

KernelChoice = Annotated[
    KernelName,
    Param(
        options={name: kernel.title for name, kernel in KERNELS.items()},
        help="How a point's weight falls with distance. All but the Gaussian fall to zero.",
    ),
]


def declare_bandwidth(
    slider: tuple[float, float],
    help: str = "The kernel's width in the units of x: a Gaussian's σ, or another's radius.",
) -> msgspec.Meta:
    """Return the `Param` metadata for a kernel bandwidth."""
    return Param(1e-20, 1e20, length=True, distance=True, log=True, slider=slider, help=help)


def format_empty_window_note(bandwidth: float, consequence: str) -> str:
    """Return the note that a compact kernel has `consequence` where its window holds no point."""
    return (
        f"Where no point lies within {bandwidth:.3g}, {consequence}. "
        "The Gaussian kernel reaches everywhere."
    )
