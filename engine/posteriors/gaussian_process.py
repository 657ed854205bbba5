"""The posterior of a Gaussian process whose kernel matrix K has high rank.

One tridiagonalization of K gives the evidence at any τ and σ in O(n). The eigenvectors cost several
times more, and only the distribution of the weights needs them.
"""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import field
from functools import cached_property
from typing import Any, Self

import numpy as np

from engine.core.lazy_dataclass import dataclass
from engine.core.progress import map_with_progress
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array, Sample
from engine.linear.design_matrix import DesignMatrix
from engine.linear.family import LinearFamily
from engine.models.linear_model import LinearModel
from engine.solvers.tridiagonal import Reflectors, Tridiagonal, tridiagonalize_centred

from .evidence import RegressionEvidence
from .regression import HyperparameterGrid, RegressionPosterior, compute_regression_posterior
from .student_mixture import StudentMixture
from .weights import DiagonalizedDesign, WeightMarginals

_JITTER = 1e-11  # added to K(x, x) = 1, so that rounding error leaves K positive definite


class GaussianProcessFamily(LinearFamily):
    """A linear family whose normal prior on the weights is a Gaussian process."""

    @abstractmethod
    def get_high_rank_matrix(self, sample: Sample) -> Array | None:
        """Return the kernel matrix, with a unit diagonal; None if the basis is faster to use."""

    @abstractmethod
    def build_ridge_model(
        self, sample: Sample, strength: float, notes: tuple[str, ...]
    ) -> LinearModel:
        """Return the minimum of R_emp + `strength`·‖f‖² under the squared loss."""


@dataclass(frozen=True, eq=False)
class TridiagonalizedKernel:
    """T = QᵀKQ for the centred and jittered K, where the first column of Q is along y − mean."""

    family: GaussianProcessFamily
    sample: Sample
    tridiagonal: Tridiagonal
    kernel_means: Array  # of the rows of K

    @classmethod
    def from_matrix(cls, family: GaussianProcessFamily, sample: Sample, matrix: Array) -> Self:
        return cls(family, sample, _tridiagonalize(matrix, sample.y)[0], matrix.mean(axis=0))

    @cached_property
    def factorization(self) -> tuple[Tridiagonal, Reflectors]:
        """T and Q. Q is as large as K, so it is recomputed for the few bandwidths that are drawn.

        Use it only with this T: rounding differences between two runs can change both greatly.
        """
        matrix = self.family.get_high_rank_matrix(self.sample)
        assert matrix is not None
        tridiagonal, (vectors, scales) = _tridiagonalize(matrix, self.sample.y)
        return tridiagonal, Reflectors(np.asfortranarray(vectors), scales)

    def fit_ridges(self, ridges: Array, targets: Array) -> Array:
        """Return the (fits, 1 + n) intercepts and αᵢ of kernel ridge on (fits, n) `targets`."""
        (tridiagonal, reflectors), offsets = self.factorization, targets.mean(axis=1)
        rotated = reflectors.multiply(targets.T - offsets, transpose=True).T
        solutions = np.array(list(map(tridiagonal.solve, ridges, rotated, strict=True)))
        alphas = reflectors.multiply(solutions.T).T
        # Σα is only rounding error, but amplified by 1/ridge.
        alphas -= alphas.mean(axis=1, keepdims=True)
        return np.column_stack([offsets - alphas @ self.kernel_means, alphas])

    @cached_property
    def diagonalized(self) -> DiagonalizedDesign:
        basis = self.family.build_basis(self.sample)
        return DiagonalizedDesign.from_design(DesignMatrix(basis, self.sample))


def _tridiagonalize(matrix: Array, y: Array) -> tuple[Tridiagonal, Reflectors]:
    (diagonal, off_diagonal), reflectors = tridiagonalize_centred(matrix, y - y.mean())
    return Tridiagonal(diagonal + _JITTER, off_diagonal), reflectors


class _TridiagonalEvidence(RegressionEvidence):
    def __init__(
        self, kernel: TridiagonalizedKernel, prior_width: float | None, noise: float | None
    ) -> None:
        super().__init__(kernel.sample, prior_width, noise)
        self.kernel = kernel

    def compute_terms(self, strength: Array) -> tuple[Array, Array]:
        ridges = self.n * strength
        ratios = self.kernel.tridiagonal.compute_pivots(ridges, -1) / ridges[:, None]
        # Centring leaves K an eigenvalue of 0 along the constant, which takes no jitter.
        log_det = np.log(ratios).sum(axis=1) - np.log1p(_JITTER / ridges)
        return self.total_squares / ratios[:, 0], log_det

    def compute_fit_statistics(self, strength: float) -> tuple[float, float]:
        """Return the residual sum of squares and the effective degrees of freedom."""
        tridiagonal, ridge = self.kernel.tridiagonal, self.n * strength
        relative_residuals = ridge * tridiagonal.solve(ridge, np.eye(1, self.n)[0])
        return (
            self.total_squares * float(np.square(relative_residuals).sum()),
            1 + self.n - (ridge + _JITTER) * tridiagonal.compute_inverse_trace(ridge),
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class GaussianProcessPosterior(RegressionPosterior):
    """The evidence and the mode. The distribution of the weights is computed on first use."""

    kernel: TridiagonalizedKernel
    requested_hyperparameters: tuple[float | None, float | None]  # τ and σ
    # These refer to the basis of `_weight_posterior`, which is not that of `mode`.
    covariance: Any = field(init=False, repr=False, default=None)
    components: Any = field(init=False, repr=False, default=None)

    @cached_property
    def _weight_posterior(self) -> RegressionPosterior:
        return compute_regression_posterior(
            self.kernel.diagonalized, *self.requested_hyperparameters
        )

    def compute_predictive(self, x: Array, model_probability: float = 1.0) -> StudentMixture:
        kernel, sample = self.kernel, self.kernel.sample
        is_kept, probabilities = self.grid.select_components(model_probability)
        taus, sigmas = self.grid.prior_widths[is_kept], self.grid.noises[is_kept]
        ridges, features = np.square(sigmas / taus), self.mode.basis.compute_features(x)
        locations = kernel.fit_ridges(ridges, np.tile(sample.y, (len(ridges), 1))) @ features
        # The flat prior on the intercept centres the kernel, and adds the variance σ²/n of mean y.
        point_means, grand_mean = features[1:].mean(axis=0), kernel.kernel_means.mean()
        covariances = features[1:] - point_means - (kernel.kernel_means - grand_mean)[:, None]
        tridiagonal, reflectors = kernel.factorization
        rotated = np.ascontiguousarray(reflectors.multiply(covariances, transpose=True))
        explained = tridiagonal.compute_quadratic_forms(ridges, rotated)
        unexplained = np.maximum(1 - 2 * point_means + grand_mean - explained, 0)
        variances = taus[:, None] ** 2 * unexplained + sigmas[:, None] ** 2 * (1 + 1 / sample.n)
        return StudentMixture(
            probabilities, locations, np.sqrt(variances), self.grid.degrees_of_freedom
        )

    def compute_marginals(self) -> WeightMarginals:
        return self._weight_posterior.compute_marginals()

    def draw_models(
        self, count: int, streams: RandomStreams, from_prior: bool = False
    ) -> LinearModel:
        return self._weight_posterior.draw_models(count, streams, from_prior)

    def draw_on_grid(
        self, axes: tuple[Array, ...], count: int, streams: RandomStreams, from_prior: bool = False
    ) -> Array:
        """Draw from the prior, then add a fit to the draw's residuals (Matheron's rule)."""
        sample = self.kernel.sample
        basis = self.kernel.family.build_basis(sample)
        weights = streams.draw_normal("drawn weights", basis.size, count).T
        at_points = basis.compute_weighted_sums(weights, sample.x)
        on_grid = basis.compute_weighted_sums_on_grid(weights, axes)
        on_grid += basis.draw_residual_functions(count, axes, streams)
        if from_prior:
            centred = on_grid - at_points.mean(axis=1, keepdims=True)
            return np.asarray(self.prior_intercept + self.hyperparameters["prior_width"] * centred)
        indices, factors = self.grid.draw_components(count, streams)
        taus, sigmas = self.grid.prior_widths[indices, None], self.grid.noises[indices, None]
        noise = sigmas * streams.draw_normal("drawn noise", sample.n, count).T
        residuals = sample.y - factors * (taus * at_points + noise)
        corrections = self.kernel.fit_ridges(np.square(sigmas / taus)[:, 0], residuals)
        return np.asarray(
            factors * taus * on_grid
            + self.mode.basis.compute_weighted_sums_on_grid(corrections, axes)
        )


def decompose_families(
    families: Sequence[LinearFamily], sample: Sample
) -> Sequence[DiagonalizedDesign | TridiagonalizedKernel]:
    """Return the part of each family's posterior that does not depend on the prior."""
    processes = [family for family in families if isinstance(family, GaussianProcessFamily)]
    if sample.class_count or not processes:
        return DiagonalizedDesign.from_families(families, sample)

    def decompose(family: GaussianProcessFamily) -> DiagonalizedDesign | TridiagonalizedKernel:
        if (matrix := family.get_high_rank_matrix(sample)) is None:
            return DiagonalizedDesign.from_families([family], sample)[0]
        return TridiagonalizedKernel.from_matrix(family, sample, matrix)

    return map_with_progress(decompose, processes)


def compute_process_posterior(
    kernel: TridiagonalizedKernel, prior_width: float | None, noise: float | None
) -> GaussianProcessPosterior:
    """Return the same posterior as `compute_regression_posterior` on the kernel's features."""
    evidence = _TridiagonalEvidence(kernel, prior_width, noise)
    summary = evidence.integrate()
    residual_squares, effective_size = evidence.compute_fit_statistics(summary.strength)
    strength = summary.strength + _JITTER / kernel.sample.n
    mode = kernel.family.build_ridge_model(kernel.sample, strength, summary.notes)
    vars(mode)["complexity"] = effective_size  # the model's own formula needs an inverse
    return GaussianProcessPosterior(
        **evidence.build_posterior_fields(summary, mode, residual_squares),
        grid=HyperparameterGrid.from_summary(evidence, summary),
        kernel=kernel,
        requested_hyperparameters=(prior_width, noise),
    )
