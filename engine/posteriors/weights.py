"""A normal posterior over a linear model's weights.

The prior is wⱼ ~ N(0, τ²), and flat for the intercept, so MAP equals the penalty λ Σ wⱼ². The
improper flat prior is given the peak density of a normal with the spread of y. That is the same
for every model, so Bayes factors do not depend on it.
"""

from collections.abc import Sequence
from copy import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from engine.core.lazy_dataclass import dataclass
from engine.core.progress import map_with_progress
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array, Sample
from engine.linear.design_matrix import DesignMatrix
from engine.linear.family import LinearFamily, NestedLinearFamily
from engine.linear.penalties import PenaltySpectrum
from engine.models.linear_model import LinearModel, to_model_output

from .posterior import Posterior
from .student_mixture import StudentMixture

NO_SIGNAL_NOTE = (
    "The evidence is greatest for the narrowest prior tried, which leaves f a constant."
)


@dataclass(frozen=True, eq=False)
class DiagonalizedDesign:
    """A design matrix with its `PenaltySpectrum`, which is independent of the prior."""

    design: DesignMatrix
    spectrum: PenaltySpectrum

    @classmethod
    def from_families(
        cls, families: Sequence[LinearFamily], sample: Sample
    ) -> list[DiagonalizedDesign]:
        """Diagonalize `families`: one family at several complexity values, simplest first."""
        largest_family = families[-1]
        full_design = (
            DesignMatrix(largest_family.build_penalized_basis(sample, "l2"), sample)
            if isinstance(largest_family, NestedLinearFamily)
            else None
        )

        def diagonalize_family(family: LinearFamily) -> DiagonalizedDesign:
            basis = family.build_penalized_basis(sample, "l2")
            return cls.from_design(
                full_design.truncate_to_basis(basis) if full_design else DesignMatrix(basis, sample)
            )

        return map_with_progress(diagonalize_family, families)

    @classmethod
    def from_design(cls, design: DesignMatrix) -> DiagonalizedDesign:
        spectrum = PenaltySpectrum.from_design(design)
        # In unidentified directions, rounding error must not outweigh a very wide prior.
        is_identified = spectrum.d2 > 1e-26 * spectrum.d2.max()
        return cls(
            design,
            spectrum._replace(
                d2=spectrum.d2 * is_identified,
                projected_targets=spectrum.projected_targets * is_identified,
            ),
        )


class WeightMarginals(NamedTuple):
    """Each weight's marginal posterior, and the prior width of the non-intercept weights."""

    means: Array  # at the posterior's `hyperparameters`
    standard_deviations: Array  # if not normal, half the width of the central 68%
    prior_width: float
    distributions: StudentMixture  # integrated over the unknown hyperparameters

    def scale_by(self, factor: float) -> WeightMarginals:
        """Return the marginals of the weights times the positive `factor`."""
        locations, scales = self.distributions.locations, self.distributions.scales
        return WeightMarginals(
            factor * self.means,
            factor * self.standard_deviations,
            factor * self.prior_width,
            self.distributions._replace(locations=factor * locations, scales=factor * scales),
        )


@dataclass(frozen=True, eq=False)
class WeightCovariance:
    """The covariance of weights v·`directions`, whose coordinates v are normal."""

    directions: Array
    coding_matrix: Array  # from `build_coding_matrix`
    # R with RᵀR the covariance of v, flattened by rows; only the diagonal if R is diagonal.
    coordinate_root: Array

    @cached_property
    def root(self) -> Array:
        """The (k, rows, size) factor: a draw is the mode plus k standard normals times this."""
        size = len(self.directions)
        if self.coordinate_root.ndim == 1:
            return np.asarray((self.coordinate_root[:, None] * self.directions)[:, None])
        # One large matrix product is much faster than a stack of small ones.
        weights = self.coordinate_root.reshape(-1, size) @ self.directions
        return np.asarray(
            self.coding_matrix @ weights.reshape(len(self.coordinate_root), -1, weights.shape[1])
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class WeightPosterior(Posterior):
    """A normal distribution over a linear model's weights."""

    mode: LinearModel
    covariance: WeightCovariance
    prior_intercept: float  # the mean of prior draws, which the flat prior leaves undefined

    def draw_models(
        self, count: int, streams: RandomStreams, from_prior: bool = False
    ) -> LinearModel:
        size, column_count = len(self.covariance.directions), self.covariance.coding_matrix.shape[1]
        # Draw term by term, so that adding a term leaves the other terms' draws unchanged.
        normal_draws = streams.draw_normal("drawn weights", column_count * size, count).T
        if from_prior:
            v = self.hyperparameters["prior_width"] * normal_draws.reshape(
                count, column_count, size
            )
            weights = self.covariance.coding_matrix @ v[..., 1:] @ self.covariance.directions[1:]
            weights[..., 0] += self.prior_intercept
        else:
            weights = self.mode.weights + np.tensordot(normal_draws, self.covariance.root, 1)
        return replace(self.mode, weights=weights)

    def draw_on_grid(
        self, axes: tuple[Array, ...], count: int, streams: RandomStreams, from_prior: bool = False
    ) -> Array:
        """Include the kernel's residual outside the basis, whose posterior equals its prior."""
        coding_matrix = self.covariance.coding_matrix
        column_count = coding_matrix.shape[1]
        basis, weights = self.mode.basis, self.draw_models(count, streams, from_prior).weights
        functions = basis.draw_residual_functions(count * column_count, axes, streams)
        residual_draws = (
            self.hyperparameters["prior_width"]
            * coding_matrix
            @ functions.reshape(count, column_count, -1)
        )
        return to_model_output(basis.compute_weighted_sums_on_grid(weights, axes) + residual_draws)

    def compute_marginals(self) -> WeightMarginals:
        """Return the marginals of the weights or, for classes, of class 1's log-odds against 0."""
        coding_matrix = self.covariance.coding_matrix
        row_count = len(coding_matrix)
        contrast = np.ones(1) if row_count == 1 else np.r_[-1, 1, [0] * (row_count - 2)]
        means = contrast @ self.mode.weights
        standard_deviations = np.linalg.norm(contrast @ self.covariance.root, axis=0)
        return WeightMarginals(
            means,
            standard_deviations,
            self.hyperparameters["prior_width"] * float(np.linalg.norm(contrast @ coding_matrix)),
            StudentMixture(np.ones(1), means[None], standard_deviations[None], np.inf),
        )
