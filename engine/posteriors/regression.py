"""The posterior of a linear model under normal noise, as a mixture over an unknown τ and σ."""

import math
from collections.abc import Sequence
from copy import replace
from typing import NamedTuple, Protocol, Self, runtime_checkable

import numpy as np

from engine.core.lazy_dataclass import dataclass
from engine.core.progress import iterate_chunks
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array
from engine.models.bases import CHUNK_SIZE
from engine.models.linear_model import LinearModel

from .evidence import EvidenceSummary, RegressionEvidence
from .student_mixture import StudentMixture
from .weights import DiagonalizedDesign, WeightCovariance, WeightMarginals, WeightPosterior

_MIN_COMPONENT_PROBABILITY = 2e-5


@dataclass(frozen=True, eq=False)
class HyperparameterGrid:
    """The values of τ and σ at each grid value of the free parameter."""

    probabilities: Array  # (components,)
    prior_widths: Array
    noises: Array
    degrees_of_freedom: float  # of Student's t; infinite if σ is given for each component

    @classmethod
    def from_summary(cls, evidence: RegressionEvidence, summary: EvidenceSummary) -> Self:
        tau, sigma, *_ = evidence.resolve_hyperparameters(summary.nodes)
        probabilities = summary.node_densities / summary.node_densities.sum()
        return cls(probabilities, tau, sigma, evidence.degrees_of_freedom)

    def select_components(self, model_probability: float) -> tuple[Array, Array]:
        """Return a mask of the non-negligible components, and their joint probabilities."""
        probabilities = model_probability * self.probabilities
        is_kept = probabilities >= min(_MIN_COMPONENT_PROBABILITY, probabilities.max())
        return is_kept, probabilities[is_kept]

    def draw_components(self, count: int, streams: RandomStreams) -> tuple[Array, Array]:
        """Return `count` random components' indices, and (count, 1) factors on their τ and σ."""
        from scipy.special import chdtri

        u = streams.draw_uniform("drawn hyperparameters", count, 2)
        indices = np.searchsorted(self.probabilities.cumsum()[:-1], u[:, 0])
        if math.isfinite(nu := self.degrees_of_freedom):
            return indices, np.sqrt(nu / chdtri(nu, u[:, 1:]))
        return indices, np.ones((count, 1))


class PosteriorComponents(NamedTuple):
    """The posterior of the coordinates v, given each component of a `HyperparameterGrid`."""

    locations: Array  # (components, coordinates)
    scales: Array


@dataclass(frozen=True, eq=False, kw_only=True)
class RegressionPosterior(WeightPosterior):
    """A mixture over τ and σ. `mode` and `covariance` are at the free parameter's median."""

    grid: HyperparameterGrid
    components: PosteriorComponents

    def compute_predictive(self, x: Array, model_probability: float = 1.0) -> StudentMixture:
        """Return the distribution of a new y at `x`, weighted by `model_probability`."""
        components, basis = self.components, self.mode.basis
        kept, probabilities = self.grid.select_components(model_probability)
        features = basis.compute_features(x)
        projections = self.covariance.directions @ features
        variances = (
            np.square(components.scales[kept]) @ np.square(projections)
            + self.grid.prior_widths[kept, None] ** 2 * basis.compute_residual_variance(x, features)
            + self.grid.noises[kept, None] ** 2
        )
        return StudentMixture(
            probabilities,
            components.locations[kept] @ projections + self.prior_intercept,
            np.sqrt(variances),
            self.grid.degrees_of_freedom,
        )

    def compute_marginals(self) -> WeightMarginals:
        components, directions = self.components, self.covariance.directions
        locations = components.locations @ directions
        locations[:, 0] += self.prior_intercept
        scales = np.sqrt(np.square(components.scales) @ np.square(directions))
        distributions = StudentMixture(
            self.grid.probabilities, locations, scales, self.grid.degrees_of_freedom
        )
        low, high = distributions.compute_interval(math.erf(0.5**0.5)).T
        marginals = super().compute_marginals()
        return marginals._replace(standard_deviations=(high - low) / 2, distributions=distributions)

    def draw_models(
        self, count: int, streams: RandomStreams, from_prior: bool = False
    ) -> LinearModel:
        if from_prior:
            return super().draw_models(count, streams, from_prior)
        components, directions = self.components, self.covariance.directions
        indices, factors = self.grid.draw_components(count, streams)
        deviations = factors * streams.draw_normal("drawn weights", len(directions), count).T
        v = components.locations[indices] + components.scales[indices] * deviations
        weights = v @ directions
        weights[:, 0] += self.prior_intercept
        return replace(self.mode, weights=weights[:, None])


@runtime_checkable
class PredictivePosterior(Protocol):
    def compute_predictive(self, x: Array, model_probability: float = 1.0) -> StudentMixture: ...


def compute_predictive_interval(
    posteriors: Sequence[PredictivePosterior], probabilities: Array, x: Array, level: float = 0.95
) -> Array:
    """Return the (m, 2) central `level` intervals of a new y at `x`, mixed by `probabilities`."""
    models = [
        (posterior, probability)
        for posterior, probability in zip(posteriors, probabilities.tolist(), strict=True)
        if probability >= _MIN_COMPONENT_PROBABILITY
    ]
    intervals = [
        StudentMixture.concatenate(
            [posterior.compute_predictive(x[rows], p) for posterior, p in models]
        ).compute_interval(level)
        for rows in iterate_chunks(len(x), CHUNK_SIZE // 512)
    ]
    return np.concatenate([np.empty((0, 2)), *intervals])


class _SpectralEvidence(RegressionEvidence):
    def __init__(
        self, diagonalized: DiagonalizedDesign, prior_width: float | None, noise: float | None
    ) -> None:
        super().__init__(diagonalized.design.sample, prior_width, noise)
        self.design, self.spectrum = diagonalized.design, diagonalized.spectrum
        self._fitted_directions = self.spectrum.directions @ self.design.r.T

    def compute_terms(self, strength: Array) -> tuple[Array, Array]:
        design, spectrum = self.design, self.spectrum
        v = spectrum.projected_targets / self.compute_curvature(strength)
        squares = (
            np.square(design.z - v @ self._fitted_directions).sum(axis=1)
            + design.min_residual_squares
            + self.n * strength * (np.square(v) @ spectrum.is_penalized)
        )
        return squares, np.log1p(spectrum.d2[spectrum.is_penalized] / strength[:, None]).sum(axis=1)

    def compute_curvature(self, strength: Array) -> Array:
        return np.asarray(self.spectrum.d2 + strength[:, None] * self.spectrum.is_penalized)

    def build_components(self, grid: HyperparameterGrid) -> PosteriorComponents:
        curvature = self.compute_curvature(np.square(grid.noises / grid.prior_widths) / self.n)
        return PosteriorComponents(
            self.spectrum.projected_targets / curvature,
            grid.noises[:, None] / np.sqrt(self.n * curvature),
        )


def compute_regression_posterior(
    diagonalized: DiagonalizedDesign, prior_width: float | None, noise: float | None
) -> RegressionPosterior:
    """Fit y = f(x, w) + N(0, σ²). A `prior_width` τ or `noise` σ of None is integrated out."""
    evidence = _SpectralEvidence(diagonalized, prior_width, noise)
    design, spectrum, n = evidence.design, evidence.spectrum, evidence.n
    summary = evidence.integrate()
    (curvature,) = evidence.compute_curvature(np.array([summary.strength]))
    mode = LinearModel(
        basis=design.basis,
        weights=design.add_offset(spectrum.projected_targets / curvature @ spectrum.directions),
        complexity=float((spectrum.d2 / curvature).sum()),
        notes=summary.notes + design.basis.notes,
    )
    penalty = n * summary.strength * float(np.square(mode.weights[0, 1:]).sum())
    residual_squares = max(summary.penalized_squares - penalty, 0.0)
    grid = HyperparameterGrid.from_summary(evidence, summary)
    return RegressionPosterior(
        **evidence.build_posterior_fields(summary, mode, residual_squares),
        covariance=WeightCovariance(
            spectrum.directions, np.ones((1, 1)), summary.sigma / np.sqrt(n * curvature)
        ),
        grid=grid,
        components=evidence.build_components(grid),
    )
