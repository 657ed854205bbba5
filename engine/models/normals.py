"""Weighted normal densities: covariance factorization and models."""

from itertools import product
from math import prod
from typing import Any, Self

import numpy as np

from engine.core.lazy_dataclass import dataclass
from engine.core.progress import iterate_chunks, track_subtask
from engine.core.sample import Array

from .base import DensityModel, Model, log_sum_exp
from .components import ClassDensities, Component
from .parameters import ModelParameter, ParameterContext, label_values, list_numbered_names

BLOCK_SIZE = 1 << 16  # array elements per block, to fit the CPU cache
_SINGULAR_VARIANCE = 1e-12  # a relative variance below this is mostly rounding error
FALLBACK_VARIANCE_FRACTION = 1e-4  # of the data's variance, assigned to zero-variance directions


def compute_outer_products(vectors: Array) -> Array:
    products: Array = vectors[..., :, None] * vectors[..., None, :]
    return products


def extract_variances(covariances: Array) -> Array:
    return np.maximum(covariances.diagonal(axis1=-2, axis2=-1), 0.0)


def compute_spreads(variances: Array) -> Array:
    """Return each input's standard deviation; for a constant input, the RMS over inputs, or 1."""
    mean_variance = variances.mean(axis=-1, keepdims=True)
    return np.sqrt(
        np.where(variances > 0, variances, np.where(mean_variance > 0, mean_variance, 1.0))
    )


def _subtract_means(x: Array, means: Array) -> Array:
    """Return x − μ with shape (..., k, d, m): numpy is fastest with the long axis last."""
    deviations: Array = np.ascontiguousarray(x.mT)[..., None, :, :] - means[..., None]
    return deviations


@dataclass(frozen=True, eq=False)
class FactoredCovariances:
    """Covariances S·V·diag(variances)·Vᵀ·S, with S = diag(scales).

    Factoring out each input's scale first keeps the small variances accurate in any units.
    """

    scales: Array  # (..., d)
    variances: Array  # (..., d): ascending
    eigenvectors: Array  # (..., d, d): V

    @classmethod
    def from_covariances(cls, covariances: Array, scales: Array) -> Self:
        return cls(scales, *np.linalg.eigh(covariances / compute_outer_products(scales)))

    @classmethod
    def factor_regularized(cls, covariances: Array, spreads: Array) -> tuple[Self, Array]:
        """Return invertible factored `covariances`, and a mask of those that were singular.

        Only zero-variance directions change: they get `FALLBACK_VARIANCE_FRACTION` × `spreads`².
        """
        standard_deviations = np.sqrt(extract_variances(covariances))
        factored = cls.from_covariances(
            covariances, np.where(standard_deviations > 0, standard_deviations, spreads)
        )
        # Test on each covariance's own scale, so that a narrow one keeps its nonzero variances.
        is_degenerate = factored.variances < _SINGULAR_VARIANCE
        if is_degenerate.any():
            factored = cls.from_covariances(
                covariances, np.where(is_degenerate[..., :1], spreads, standard_deviations)
            )
            is_degenerate |= factored.variances < np.finfo(float).eps * factored.variances[..., -1:]
        variances = np.where(is_degenerate, FALLBACK_VARIANCE_FRACTION, factored.variances)
        return cls(factored.scales, variances, factored.eigenvectors), is_degenerate[..., 0]

    @property
    def root(self) -> Array:
        """R with RRᵀ = Σ."""
        lengths = np.sqrt(self.variances)[..., None, :]
        return np.asarray(self.scales[..., None] * self.eigenvectors * lengths)

    @property
    def covariances(self) -> Array:
        root = self.root
        return np.asarray(root @ root.mT)

    @property
    def whitening(self) -> Array:
        """W with WᵀW = Σ⁻¹."""
        lengths = np.sqrt(self.variances)[..., None] * self.scales[..., None, :]
        return np.asarray(self.eigenvectors.mT / lengths)

    @property
    def log_peak_densities(self) -> Array:
        """The normal's log density at its mean: −½ ln det(2πΣ)."""
        return np.asarray(-0.5 * np.log(2 * np.pi * self.variances * self.scales**2).sum(axis=-1))


@dataclass(frozen=True, eq=False, kw_only=True)
class NormalComponentsModel(Model):
    """A model made of k weighted normal densities."""

    weights: Array  # (..., k)
    means: Array  # (..., k, inputs)
    factored_covariances: FactoredCovariances  # one per component, or one shared

    @property
    def covariances(self) -> Array:
        """(..., k, inputs, inputs)."""
        return np.broadcast_to(
            self.factored_covariances.covariances, (*self.means.shape, self.means.shape[-1])
        )

    def compute_components(self, x: Array) -> Array:
        """Return each normal density at `x`, times its weight."""
        return np.asarray(np.exp(self._compute_log_densities(x, summed=False)))

    def list_parameters(self, context: ParameterContext) -> list[ModelParameter]:
        input_names = context.input_names
        class_names = context.sample.names.classes
        component_names = class_names or list_numbered_names("component", len(self.weights))
        names = [
            "prior" if class_names else "weight",
            *(f"mean {name}" for name in input_names),
            *(f"covariance {a}, {b}" for a, b in product(input_names, repeat=2)),
        ]
        covariances = self.covariances.reshape(len(self.means), -1)
        rows = np.column_stack([self.weights, self.means, covariances])
        return [
            parameter
            for component_name, row in zip(component_names, rows, strict=True)
            for parameter in label_values(component_name, names, row)
        ]

    def _compute_log_densities(self, x: Array, *, summed: bool) -> Array:
        """Return (..., k, m) ln(weight × density), or (..., 1, m) of its log-sum if `summed`."""
        *batch_shape, k, d = self.means.shape
        m = x.shape[-2]
        with np.errstate(divide="ignore"):
            log_peaks = (
                np.log(self.weights) + self.factored_covariances.log_peak_densities
            ).reshape(-1, k, 1)
        means = self.means.reshape(-1, k, d)
        whitening = self.factored_covariances.whitening.reshape(len(means), -1, d, d) * np.sqrt(0.5)
        x = x.reshape(prod(x.shape[:-2]), m, d)
        scores = np.empty((len(means), 1 if summed else k, m))
        fits_per_block = max(BLOCK_SIZE // max(k * d * m, 1), 1)
        starts = range(0, len(means), fits_per_block)
        for index, start in enumerate(starts):
            fits = slice(start, start + fits_per_block)
            with track_subtask(index, len(starts)):
                for rows in iterate_chunks(m, BLOCK_SIZE // (k * d)):
                    deviations = _subtract_means(x[fits if len(x) > 1 else 0, rows], means[fits])
                    z = whitening[fits] @ deviations if d > 1 else whitening[fits] * deviations
                    terms = np.einsum("...im,...im->...m", z, z)
                    np.subtract(log_peaks[fits], terms, out=terms)
                    scores[fits, :, rows] = log_sum_exp(terms.mT)[:, None] if summed else terms
        return scores.reshape(*batch_shape, scores.shape[1], m)


@dataclass(frozen=True, eq=False, kw_only=True)
class NormalClassifier(NormalComponentsModel):
    """One normal for each class. A class's score is ln(prior × density)."""

    @property
    def priors(self) -> Array:
        return self.weights

    @property
    def degree(self) -> int:
        return 2

    def compute_output(self, x: Array) -> Array:
        return self._compute_log_densities(x, summed=False).mT

    def list_components(self) -> list[Component]:
        return [ClassDensities(self.compute_components)]


@dataclass(frozen=True, eq=False, kw_only=True)
class NormalMixtureDensity(NormalComponentsModel, DensityModel):
    """The density Σ weight × normal. A single Gaussian is the case k = 1."""

    def compute_output(self, x: Array) -> Array:
        return self._compute_log_densities(x, summed=self.weights.shape[-1] > 1)[..., 0, :]

    @property
    def degree(self) -> int | None:
        return 2 if self.weights.shape[-1] == 1 else None

    def cdf(self, x: Array) -> Array:
        from scipy.special import ndtr

        component_cdfs = ndtr((x - self.means) / np.sqrt(self.covariances[..., 0]))
        return np.asarray(
            np.minimum(np.einsum("...k,...km->...m", self.weights, component_cdfs), 1)
        )

    def integrate_square(self) -> Any:
        """Return ∫f² dx as a scalar, or as one value per sample of a batch."""
        # The product of two normals integrates to N(μᵢ − μⱼ; 0, Σᵢ + Σⱼ).
        sums = self.covariances[..., :, None, :, :] + self.covariances[..., None, :, :, :]
        pairs = FactoredCovariances.from_covariances(sums, np.sqrt(extract_variances(sums)))
        z = np.matvec(pairs.whitening, self.means[..., :, None, :] - self.means[..., None, :, :])
        overlaps = np.exp(pairs.log_peak_densities - 0.5 * np.vecdot(z, z))
        return (compute_outer_products(self.weights) * overlaps).sum(axis=(-2, -1))
