"""Mixtures of Student t distributions: the predictive distribution when the noise is unknown."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from engine.core.sample import Array

_TABLE_CELL_COUNT = 4096
_MAX_ITERATIONS = 100
_TOLERANCE = 1e-4  # on a tail probability, relative


class StudentMixture(NamedTuple):
    """m univariate mixtures that share their components' probabilities."""

    probabilities: Array  # (components,)
    locations: Array  # (components, m)
    scales: Array  # (components, m)
    degrees_of_freedom: float  # infinite for normal components

    @classmethod
    def concatenate(cls, mixtures: Sequence[StudentMixture]) -> StudentMixture:
        """Join `mixtures` of equal degrees of freedom, and renormalize their probabilities."""
        probabilities, locations, scales, degrees_of_freedom = zip(*mixtures, strict=True)
        joined = np.concatenate(probabilities)
        return cls(
            joined / joined.sum(),
            np.concatenate(locations),
            np.concatenate(scales),
            degrees_of_freedom[0],
        )

    def compute_density(self, index: int, values: Array) -> Array:
        """Return the density of the mixture at `index`, at each of `values`."""
        scales = self.scales[:, [index]]
        z = (values - self.locations[:, [index]]) / scales
        return np.asarray(self.probabilities @ (self._evaluate_standard(z)[1] / scales))

    def compute_interval(self, level: float) -> Array:
        """Return the (m, 2) central intervals of probability `level`."""
        tail = (1 - level) / 2
        reflected = self._replace(locations=-self.locations)
        return np.c_[self._compute_quantile(tail), -reflected._compute_quantile(tail)]

    def _compute_quantile(self, probability: float) -> Array:
        """Solve cdf = `probability` by Newton's method on its logarithm, inside a bracket."""
        from scipy.special import stdtrit

        quantiles = self.locations + self.scales * stdtrit(self.degrees_of_freedom, probability)
        # A mixture's quantile lies between those of its components.
        low, high = quantiles.min(axis=0), quantiles.max(axis=0)
        result, active = quantiles[self.probabilities.argmax()], np.flatnonzero(low < high)
        for _ in range(_MAX_ITERATIONS):
            if not len(active):
                break
            value, scales = result[active], self.scales[:, active]
            cdf, density = self._evaluate_standard((value - self.locations[:, active]) / scales)
            cdf, density = self.probabilities @ cdf, self.probabilities @ (density / scales)
            with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
                error = np.log(cdf / probability)
                newton = value - error * cdf / density
            low[active[error < 0]], high[active[error > 0]] = value[error < 0], value[error > 0]
            is_inside = (low[active] <= newton) & (newton <= high[active])
            is_converged = np.abs(error) < _TOLERANCE
            fallback = np.where(is_converged, value, (low[active] + high[active]) / 2)
            result[active] = np.where(is_inside, newton, fallback)
            active = active[~is_converged]
        return np.asarray(result)

    def _evaluate_standard(self, z: Array) -> tuple[Array, Array]:
        """Return the standard t cdf and density at `z`, 20 times faster than scipy does."""
        cdf, increments = _tabulate_cdf(self.degrees_of_freedom)
        shrinkage = 1 / (1 + np.abs(z))
        position = (z * shrinkage + 1) * (_TABLE_CELL_COUNT / 2)
        cell = position.astype(np.intp)
        slope = increments.take(cell, mode="clip")
        return (
            cdf.take(cell, mode="clip") + slope * (position - cell),
            slope * shrinkage**2 * (_TABLE_CELL_COUNT / 2),
        )


@lru_cache(maxsize=16)
def _tabulate_cdf(degrees_of_freedom: float) -> tuple[Array, Array]:
    """Return the cdf and its increments at equal steps of z/(1 + |z|), from −1 to 1."""
    from scipy.special import stdtr

    u = np.linspace(-1, 1, _TABLE_CELL_COUNT + 1)[1:-1]
    cdf = np.r_[0, stdtr(degrees_of_freedom, u / (1 - np.abs(u))), 1]
    return cdf, np.diff(cdf, append=1)
