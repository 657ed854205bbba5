"""Penalties Φ on linear models, and the fits that minimize R_emp + λΦ.

The intercept is never penalized, so shifting y shifts the fit equally.
"""

from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from engine.core.progress import map_with_progress
from engine.core.sample import Array, Sample
from engine.models.base import build_grid_points
from engine.models.bases import Basis
from engine.models.capabilities import PenalizedFits, Penalty
from engine.models.linear_model import LinearModel, build_coding_matrix
from engine.models.losses import Loss, PiecewiseQuadraticLoss, SquaredLoss
from engine.models.model_batch import ModelBatch, collect_complexities
from engine.solvers.least_squares import Orthonormalization
from engine.solvers.logistic import minimize_logistic
from engine.solvers.normal_equations import invert_triangular

from . import held_out
from .design_matrix import DesignMatrix
from .support import compute_mean_squares, estimate_tail_points

_KINK_TOLERANCE = 1e-6  # on a residual's distance from a kink, relative to the spread of y
# On each side of the sample's range, in units of range / n. Uniform inputs leave a wider outer gap
# with probability e⁻⁸.
_ROUGHNESS_MARGIN = 8
_SMOOTHING = 0.1  # α in `build_smoothing_transform`
# Limits of `_fit_direct_ridge`: where it is faster, fits in memory, and keeps ten digits.
_MIN_DIRECT_TERMS, _MAX_DIRECT_SIZE, _MAX_CONDITION = 64, 1 << 22, 1e6


@cache  # computing 400 nodes is slower than a fit
def _compute_gauss_legendre(node_count: int) -> tuple[Array, Array]:
    nodes, weights = np.polynomial.legendre.leggauss(node_count)
    return nodes, weights


def compute_roughness_extent(basis: Basis, sample: Sample) -> float:
    """Return the width over which roughness is measured, as a multiple of the sample's range.

    A new point falls outside that range with probability 2/(n + 1), and a polynomial that is
    smooth inside it can diverge immediately outside.
    """
    if basis.degree is None or not basis.has_roughness_margin:
        return 1.0
    tail_points = np.array([estimate_tail_points(column) for column in sample.x.T])
    tail_lengths = np.abs(tail_points - sample.bounds).max(axis=1)
    tail_margins = tail_lengths / np.maximum(np.ptp(sample.bounds, axis=1), 1e-300)
    return 1 + 2 * max(_ROUGHNESS_MARGIN / sample.n, float(tail_margins.max()))


def compute_roughness_root(basis: Basis, sample: Sample) -> Array:
    """Return L such that ‖Lw‖² is the mean of Σᵢⱼ (∂²f/∂uᵢ∂uⱼ)²; the sample spans u in [−1, 1]."""
    nodes, weights = _compute_gauss_legendre(400 if sample.input_count == 1 else 48)
    u = build_grid_points((nodes * compute_roughness_extent(basis, sample),) * sample.input_count)
    root = np.sqrt(build_grid_points((weights / 2,) * sample.input_count).prod(axis=-1))
    centre, radius = sample.bounds.mean(axis=-1), np.ptp(sample.bounds, axis=-1) / 2
    # Multiples of `resolution` add exactly; far from 0, rounding would swamp second differences.
    resolution = 2 * np.spacing(np.abs(centre) + radius)
    x = resolution * np.rint((centre + radius * u) / resolution)
    steps = resolution * np.maximum(np.rint(2e-4 * radius / resolution), 1)

    def compute_shifted_features(shift: Array) -> Array:
        return basis.compute_features(x + shift)

    perturbations = list(zip(np.diag(steps), radius / (2 * steps), strict=True))
    second_derivatives = [
        (
            compute_shifted_features(i + j)
            - compute_shifted_features(i - j)
            - compute_shifted_features(j - i)
            + compute_shifted_features(-i - j)
        )
        * (scale_i * scale_j)
        for i, scale_i in perturbations
        for j, scale_j in perturbations
    ]
    return np.asarray(
        np.linalg.qr(
            np.concatenate([(derivative * root).T for derivative in second_derivatives]), mode="r"
        )
    )


def build_smoothing_transform(basis: Basis, sample: Sample) -> Array:
    """Return (size, size) basis weights of new functions, scaled down by their roughness.

    Gradient descent fits small functions last. For weights v on these, Σv² = Σw² + α·roughness.
    """
    root = compute_roughness_root(basis, sample)[:, 1:]
    eigenvalues, eigenvectors = np.linalg.eigh(root.T @ root)
    mixing = np.eye(basis.size)
    mixing[1:, 1:] = (
        eigenvectors * (1 + _SMOOTHING * np.maximum(eigenvalues, 0)) ** -0.5 @ eigenvectors.T
    )
    return mixing


class PenaltySpectrum(NamedTuple):
    """Coordinates v in which both the data and a quadratic penalty are diagonal.

    The weights are v·`directions`. Then mean (y − f)² = Σ (d²v² − 2·projected_targets·v) + const,
    and Φ = Σ v² over the coordinates where `is_penalized`.
    """

    directions: Array  # (coordinates, size)
    d2: Array
    projected_targets: Array  # (columns, coordinates)
    is_penalized: Array

    @classmethod
    def from_design(
        cls, design: DesignMatrix, penalty: Penalty = "l2", mixing: Array | None = None
    ) -> PenaltySpectrum:
        """Diagonalize `design`. With `mixing`, "l2" penalizes the weights on its functions."""
        a, z = (matrix / np.sqrt(design.sample.n) for matrix in (design.r, design.z))
        mixing = np.eye(len(a)) if mixing is None else mixing
        unpenalized, penalized = mixing[:1], mixing[1:]
        if penalty == "roughness":
            _, singular_values, axes = np.linalg.svd(
                compute_roughness_root(design.basis, design.sample)[:, 1:]
            )
            axes = np.pad(axes, ((0, 0), (1, 0)))
            singular_values = np.pad(singular_values, (0, len(axes) - len(singular_values)))
            # Smaller values are the rounding error of linear functions.
            is_nonlinear = singular_values > 1e-4
            unpenalized = np.vstack([unpenalized, axes[~is_nonlinear]])
            penalized = axes[is_nonlinear] / singular_values[is_nonlinear, None]
        if len(unpenalized) == 1:
            unpenalized = unpenalized / np.linalg.norm(a @ unpenalized.T)
        else:
            orthonormal = Orthonormalization.from_r_factor(
                np.linalg.qr(a @ unpenalized.T, mode="r")
            )
            unpenalized = orthonormal.transform[:, orthonormal.independent_mask].T @ unpenalized
        # Project the unpenalized terms out of each penalized direction.
        penalized = penalized - (penalized @ a.T) @ (a @ unpenalized.T) @ unpenalized
        _, d, rotation = np.linalg.svd(a @ penalized.T, full_matrices=False)
        directions = np.concatenate([unpenalized, rotation @ penalized])
        d2 = np.concatenate([np.ones(len(unpenalized)), d**2])
        return cls(directions, d2, z @ a @ directions.T, np.arange(len(d2)) >= len(unpenalized))

    def compute_variances(self, design: DesignMatrix, filter_factors: Array) -> Array | None:
        """Return each fit's variance at a new x, relative to the noise; None for classes.

        A fit's coordinates are its row of `filter_factors` times their least-squares values.
        """
        sample = design.sample
        if sample.class_count:
            return None
        mean_squares = compute_mean_squares(design.basis, self.directions, sample)
        coordinate_variances = np.square(filter_factors) / np.maximum(self.d2 * sample.n, 1e-300)
        return np.asarray(coordinate_variances @ mean_squares)


def fit_quadratic_path(
    design: DesignMatrix, loss: Loss, penalty: Penalty, strengths: Sequence[float]
) -> PenalizedFits:
    fits, variances = None, None
    if penalty == "l2" and len(strengths) == 1:
        fits = _fit_direct_ridge(design, loss, strengths[0])
    if fits is None:
        spectrum = PenaltySpectrum.from_design(design, penalty)
        fits = _fit_spectral(design, loss, spectrum, strengths)
        if penalty == "roughness":
            variances = _compute_path_variances(design, loss, spectrum, strengths, fits.model_batch)
    model_batch, penalized_weights = fits.model_batch, fits.weights[..., 1:]
    if penalty == "roughness":
        penalized_weights = (
            penalized_weights @ compute_roughness_root(design.basis, design.sample)[:, 1:].T
        )
    return PenalizedFits(model_batch, np.square(penalized_weights).sum(axis=(1, 2)), variances)


def _compute_path_variances(
    design: DesignMatrix,
    loss: Loss,
    spectrum: PenaltySpectrum,
    strengths: Sequence[float],
    models: ModelBatch,
) -> Array | None:
    """Unless `loss` is squared, use the least-squares fits of equal degrees of freedom."""
    is_squared = isinstance(loss, SquaredLoss)
    ridge_strengths = np.array(strengths) if is_squared else np.logspace(2, -14, 65)
    filter_factors = spectrum.d2 / (spectrum.d2 + ridge_strengths[:, None] * spectrum.is_penalized)
    variances = spectrum.compute_variances(design, filter_factors)
    if is_squared or variances is None:
        return variances
    return np.interp(collect_complexities(models), filter_factors.sum(axis=1), variances)


class _PathFits(NamedTuple):
    model_batch: ModelBatch
    weights: Array  # (fits, columns, size)


def _fit_spectral(
    design: DesignMatrix, loss: Loss, spectrum: PenaltySpectrum, strengths: Sequence[float]
) -> _PathFits:
    basis, directions = design.basis, spectrum.directions
    penalty_weights = np.multiply.outer(strengths, spectrum.is_penalized)
    if not isinstance(loss, SquaredLoss):
        x = design.build_matrix(directions)
        return _fit_iteratively(design, loss, x, directions, spectrum.d2, penalty_weights)
    coding_matrix = build_coding_matrix(design.sample.class_count, SquaredLoss)
    shrinkage, root = 1 / (spectrum.d2 + penalty_weights), directions / np.sqrt(design.sample.n)
    weights = design.add_offset((spectrum.projected_targets * shrinkage[:, None]) @ directions)
    degrees_of_freedom = shrinkage @ spectrum.d2 * coding_matrix.shape[1]
    model_batch = ModelBatch(
        LinearModel(basis=basis, weights=coding_matrix @ weights, complexity=0),
        degrees_of_freedom,
        partial(_build_ridge_model, design, weights, degrees_of_freedom, np.sqrt(shrinkage), root),
        partial(held_out.predict_leave_one_out, design, weights, root, shrinkage, coding_matrix),
    )
    return _PathFits(model_batch, weights)


def _build_ridge_model(
    design: DesignMatrix,
    weights: Array,
    degrees_of_freedom: Array,
    root_scales: Array,
    root: Array,
    index: int,
) -> LinearModel:
    """Return fit `index` of a squared-loss path. `root_scales` shrinks the rows of `root`."""
    hat_root = root_scales[index, :, None] * root
    return design.build_model(
        design.basis, weights[index], SquaredLoss(), degrees_of_freedom[index], hat_root
    )


def _fit_direct_ridge(design: DesignMatrix, loss: Loss, strength: float) -> _PathFits | None:
    """Solve one large ridge fit by Cholesky. Return None if it needs a `PenaltySpectrum`."""
    basis, n = design.basis, design.sample.n
    if basis.size < _MIN_DIRECT_TERMS or n * basis.size > _MAX_DIRECT_SIZE:
        return None
    x, directions = design.build_matrix(), np.eye(basis.size)
    directions[1:, 0] = -x[1:].mean(axis=1)
    x[1:] += directions[1:, :1]
    d2, penalty_weights = np.vecdot(x, x) / n, strength * (np.arange(basis.size) > 0)
    if not d2[1:].sum() < _MAX_CONDITION * strength:
        return None
    if not isinstance(loss, SquaredLoss):
        return _fit_iteratively(design, loss, x, directions, d2, penalty_weights[None])
    root = invert_triangular(
        np.linalg.cholesky(x @ x.T + np.diag(n * penalty_weights), upper=True)
    ).T
    degrees_of_freedom = len(design.targets) * float(
        basis.size - n * np.square(root).sum(axis=0) @ penalty_weights
    )
    projected_targets = (design.targets - design.offset) @ x.T
    weights = design.add_offset(projected_targets @ root.T @ root @ directions)
    root[:, 0] = root @ directions[:, 0]  # convert to the uncentred features
    return _PathFits(
        design.stack_models([design.build_model(basis, weights, loss, degrees_of_freedom, root)]),
        weights[None],
    )


def _fit_iteratively(
    design: DesignMatrix, loss: Loss, x: Array, directions: Array, d2: Array, penalty_weights: Array
) -> _PathFits:
    """Fit each row of `penalty_weights`, in coordinates with features `x` of mean squares `d2`."""
    sample, start, previous_scale = design.sample, None, np.ones(len(x))
    coding_matrix = build_coding_matrix(sample.class_count, type(loss))
    # Unless the loss is quadratic, λ has the units of a power of y.
    unit_factor = 1.0 if sample.class_count else sample.output_spread ** (2 - loss.unit_power)

    def fit_penalty(penalty_row: Array) -> tuple[Array, float]:
        nonlocal start, previous_scale
        # This scaling gives all coordinates equal curvature, however small λ is.
        scale = (d2 + unit_factor * penalty_row) ** -0.5
        # In place: a copy may not fit in memory.
        np.multiply(x, (scale / previous_scale)[:, None], out=x)
        to_weights, l2, previous_scale = scale[:, None] * directions, penalty_row * scale**2, scale
        if isinstance(loss, PiecewiseQuadraticLoss):
            weights = design.minimize_piecewise_loss(
                x, loss, l2, 0 * l2, design.constant_weights, to_weights
            )
            return weights, _compute_piecewise_degrees_of_freedom(design, loss, weights, x, l2)
        warm_start = None if start is None else start / scale
        solution = minimize_logistic(x, sample.y, coding_matrix, l2, start=warm_start)
        start = solution.weights * scale
        return solution.weights @ to_weights, solution.degrees_of_freedom

    fits = map_with_progress(fit_penalty, list(penalty_weights))
    models = [
        design.build_model(design.basis, w, loss, degrees_of_freedom)
        for w, degrees_of_freedom in fits
    ]
    return _PathFits(design.stack_models(models), np.array([weights for weights, _ in fits]))


def _compute_piecewise_degrees_of_freedom(
    design: DesignMatrix, loss: PiecewiseQuadraticLoss, weights: Array, x: Array, l2: Array
) -> float:
    """Return Σ ∂f(xᵢ)/∂yᵢ for a fit in coordinates v with features `x` and penalty Σ l2·v².

    A point on a linear segment of the loss does not affect the fit locally, so only points at a
    kink or in the quadratic region of the Huber loss count.
    """
    sample, is_unpenalized = design.sample, l2 == 0
    outputs = design.basis.compute_weighted_sums(weights, sample.x)
    residuals = 1 - design.targets * outputs if sample.class_count else design.targets - outputs
    tolerance = _KINK_TOLERANCE * (
        1.0 if sample.class_count else float(np.abs(sample.y - design.offset).mean())
    )
    pieces = loss.list_pieces()

    def count_column_degrees(r: Array, f: Array) -> float:
        if smoothing := pieces[0].smoothing:
            quadratic_features = x[:, np.abs(r) < pieces[0].high * smoothing]
            hessian = quadratic_features @ quadratic_features.T / (smoothing * sample.n)
            return float(np.linalg.solve(hessian + np.diag(2 * l2 + 1e-12), hessian).trace())
        if np.ptp(f) <= tolerance:  # a constant fit may interpolate many points but depends on none
            return 0
        is_at_kink = np.any([np.abs(p.sign * r - p.slack) <= tolerance for p in pieces], axis=0)
        # The rank counts duplicate points once.
        return float(np.linalg.matrix_rank(x[:, is_at_kink])) if is_at_kink.any() else 0

    return sum(
        max(count_column_degrees(*row), float(is_unpenalized.sum()))
        for row in zip(residuals, outputs, strict=True)
    )
