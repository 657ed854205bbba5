"""The evidence of a linear model under normal noise, integrated over an unknown τ and σ.

If both are unknown, p(σ) ∝ 1/σ is integrated in closed form, and g = τ²/σ² has the hyper-g prior
½(1 + g)^(−3/2). If one is unknown, g is its square over the variance of y, with the same prior.
Either way one free parameter is left, which is integrated on a grid. Maximizing the evidence
instead would ignore its uncertainty, and can select σ = 0 for a model that interpolates.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from engine.core.sample import Array, Sample
from engine.models.linear_model import LinearModel

_MAX_SIGNAL_TO_NOISE = 1e7  # τ/σ; above this, noise is indistinguishable from rounding
_NODE_COUNT = 49
_LOG_DENSITY_RANGE = 12  # the grid spans the values whose log posterior is this near the maximum
_COMPONENT_STRIDE = 2  # predictions use a coarser grid than the evidence
_NO_NOISE_NOTE = "The fit passes through every point, so σ is at the limit of the arithmetic."


def compute_log_hyperprior(t: Array) -> Array:
    """Return the log density of `t` = ½ ln g under the hyper-g prior."""
    return np.asarray(2 * t - 1.5 * np.logaddexp(0, 2 * t))


class EvidenceSummary(NamedTuple):
    """The integral over the free parameter, and the hyperparameters at its median."""

    log_evidence: float
    nodes: Array  # values of the free parameter
    node_densities: Array
    tau: float
    sigma: float
    strength: float  # the λ of the penalty with the same mode
    penalized_squares: float
    notes: tuple[str, ...]


class RegressionEvidence(ABC):
    """The evidence as a function of the free parameter: the unset one of τ and σ, or else τ/σ."""

    def __init__(self, sample: Sample, prior_width: float | None, noise: float | None) -> None:
        self.prior_width, self.noise, self.n = prior_width, noise, sample.n
        self.offset = float(sample.y.mean())
        self.total_squares = float(np.square(sample.y - self.offset).sum())
        spread = math.sqrt(self.total_squares / self.n)
        self.min_sigma = max(1e-9 * spread, 1e-14 * abs(self.offset)) or 1e-9
        self.spread = max(spread, self.min_sigma)
        # The flat prior on the intercept uses one degree of freedom.
        self.degrees_of_freedom = math.inf if prior_width or noise else max(self.n - 1, 1)

    @abstractmethod
    def compute_terms(self, strength: Array) -> tuple[Array, Array]:
        """Return the minimum of n·(R_emp + λ Σ wⱼ²) and ln det(I + K/nλ), for each λ.

        K is the Gram matrix of the points' centred features.
        """

    @property
    def limits(self) -> tuple[float, float]:
        """The range of the free parameter."""
        if self.prior_width:
            return self.min_sigma, 1e4 * self.spread
        if self.noise:
            return 1e-6 * min(self.noise, self.spread), 1e6 * (self.spread + self.noise)
        return 1e-6, _MAX_SIGNAL_TO_NOISE

    def resolve_hyperparameters(self, free_parameter: Array) -> tuple[Array, Array, Array, Array]:
        """Return τ, σ and the two `compute_terms`, for each `free_parameter`.

        A σ that is integrated in closed form is the scale parameter of its posterior.
        """
        tau = np.full_like(free_parameter, self.prior_width or free_parameter)
        sigma = np.full_like(free_parameter, self.noise or free_parameter)
        is_ratio = not (self.prior_width or self.noise)
        strength = 1 / (self.n * np.square(free_parameter if is_ratio else tau / sigma))
        squares, log_det = self.compute_terms(strength)
        if is_ratio:
            sigma = np.maximum(np.sqrt(squares / self.degrees_of_freedom), self.min_sigma)
            tau = free_parameter * sigma
        return tau, sigma, squares, log_det

    def compute_log_evidence(self, free_parameter: Array) -> Array:
        """Return ln P(Z | `free_parameter`)."""
        n, (_, sigma, squares, log_det) = self.n, self.resolve_hyperparameters(free_parameter)
        total = (n - 1) * np.log(2 * np.pi * sigma**2) + math.log(n) + log_det + squares / sigma**2
        log_evidence = -(total + math.log(2 * math.pi * self.spread**2)) / 2
        if math.isfinite(a := self.degrees_of_freedom / 2):  # ∫ d ln σ, relative to its peak
            log_evidence += math.lgamma(a) + a - a * math.log(a) - math.log(2)
        return np.asarray(log_evidence)

    def compute_log_joint(self, log_parameter: Array) -> Array:
        """Return ln p(Z, `log_parameter`), where that is the free parameter's logarithm."""
        t = log_parameter - math.log(self.spread if self.prior_width or self.noise else 1)
        log_prior = compute_log_hyperprior(t)
        return np.asarray(self.compute_log_evidence(np.exp(log_parameter)) + log_prior)

    def integrate(self) -> EvidenceSummary:
        nodes = weights = median = np.ones(1)
        if self.prior_width and self.noise:
            log_evidence = self.compute_log_evidence(nodes).item()
        else:
            grid, log_joint = _build_integration_grid(self.compute_log_joint, *self.limits)
            density = np.exp(log_joint - log_joint.max())
            cumulative = density.cumsum() - (density + density[0]) / 2  # the trapezoidal rule
            log_evidence = float(log_joint.max() + np.log(cumulative[-1] * (grid[1] - grid[0])))
            median = np.exp(np.interp(cumulative[-1:] / 2, cumulative, grid))
            nodes, weights = np.exp(grid[::_COMPONENT_STRIDE]), density[::_COMPONENT_STRIDE]
        tau, sigma, squares, _ = (array.item() for array in self.resolve_hyperparameters(median))
        is_noiseless = not self.noise and (
            sigma < 2 * self.min_sigma
            or (not self.prior_width and tau > sigma * self.limits[1] / 2)
        )
        strength, notes = (sigma / tau) ** 2 / self.n, (_NO_NOISE_NOTE,) * is_noiseless
        return EvidenceSummary(log_evidence, nodes, weights, tau, sigma, strength, squares, notes)

    def build_posterior_fields(
        self, summary: EvidenceSummary, mode: LinearModel, residual_squares: float
    ) -> dict[str, Any]:
        """Return the fields of a `WeightPosterior`, except for its covariance."""
        variance = summary.sigma**2
        deviance = self.n * math.log(2 * math.pi * variance) + residual_squares / variance
        return {
            "log_evidence": summary.log_evidence,
            "log_likelihood": -deviance / 2,
            "mode": mode,
            "average": mode,  # given τ/σ, f is linear in w, whose posterior is symmetric
            "hyperparameters": {"prior_width": summary.tau, "noise": summary.sigma},
            "facts": {"equal_strength": summary.strength, "freedom": mode.complexity},
            "prior_intercept": self.offset,
        }


def _build_integration_grid(
    compute_log_density: Callable[[Array], Array], low: float, high: float
) -> tuple[Array, Array]:
    """Return equally spaced logarithms in [`low`, `high`] that resolve a density, and its logs."""
    left, right, steps = math.log(low), math.log(high), np.arange(_NODE_COUNT) / (_NODE_COUNT - 1)
    for _ in range(8):
        grid = left + (right - left) * steps
        values = compute_log_density(grid)
        first, last = np.flatnonzero(~(values < values.max() - _LOG_DENSITY_RANGE))[[0, -1]]
        if last - first >= _NODE_COUNT // 2:
            break
        left, right = grid[max(first - 1, 0)], grid[min(last + 1, _NODE_COUNT - 1)]
    return grid, values
