"""Features that span a kernel at the points of a sample, by pivoted Cholesky decomposition."""

import numpy as np

from engine.core.lazy_dataclass import dataclass
from engine.core.progress import checkpoint
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array
from engine.models.bases import Basis
from engine.models.parameters import (
    ModelParameter,
    ParameterContext,
)
from engine.solvers.normal_equations import invert_triangular

from .mercer_kernels import KernelBasis, MercerKernel, RadialKernel, compute_gram_matrix

# A point counts as spanned once the residual of its K(x, x) is below this fraction.
SPAN_TOLERANCE = 1e-11
APPROXIMATION_PREFIX = "Nyström's approximation"


@dataclass(frozen=True, eq=False)
class NystromFeatures(Basis):
    """The constant and Nyström features, with Σ φⱼ(x)φⱼ(x′) = K(x, x′) at the sample's points.

    The φⱼ are orthonormal in the kernel's Hilbert space, so Σ wⱼ² is the squared norm of Σ wⱼφⱼ.
    """

    kernel_basis: KernelBasis
    feature_weights: Array  # (size, size): the features as linear combinations of `kernel_basis`
    max_relative_residual: float  # the largest fraction of any point's K(x, x) that is not spanned
    is_truncated: bool  # whether the limit on the rank was reached before the kernel was spanned

    @classmethod
    def from_points(
        cls, kernel: MercerKernel, bandwidths: Array, x: Array, max_rank: int | None
    ) -> NystromFeatures:
        """Select up to `max_rank` centres from `x` by pivoted Cholesky decomposition.

        A smooth kernel is spanned to rounding error by far fewer centres than there are points.
        With `max_rank` None there is no limit, and the method suits a matrix of high rank.
        """
        points = np.unique(x, axis=0)  # sorted, so that ties do not depend on row order
        origin = points.mean(axis=0)
        u = (points - origin) / bandwidths
        rank_bound = kernel.compute_max_rank(u)
        if max_rank is None and isinstance(kernel, RadialKernel):
            factor, pivots = _factorize_blocked(kernel, u)
        else:
            factor, pivots = _factorize_stepwise(kernel, u, min(max_rank or len(u), rank_bound))
        feature_weights = np.eye(1 + len(pivots))
        feature_weights[1:, 1:] = invert_triangular(np.triu(factor[:, pivots])).T
        diagonal = kernel.compute_diagonal(u)
        residuals = diagonal - np.einsum("ij,ij->j", factor, factor)
        max_residual = float((residuals / np.maximum(diagonal, np.finfo(float).tiny)).max())
        is_truncated = len(pivots) == max_rank != rank_bound and max_residual > SPAN_TOLERANCE
        kernel_basis = KernelBasis(kernel, origin, bandwidths, u[pivots])
        return cls(kernel_basis, feature_weights, max_residual, is_truncated)

    @property
    def notes(self) -> tuple[str, ...]:
        note = (
            f"{APPROXIMATION_PREFIX}: kernels on {self.size - 1} of the points stand for all, and "
            f"miss up to {100 * self.max_relative_residual:.2g}% of a point's K(x, x)."
        )
        return (note,) * self.is_truncated

    @property
    def size(self) -> int:
        return self.kernel_basis.size

    def compute_features(self, x: Array) -> Array:
        return self.kernel_basis.compute_weighted_sums(self.feature_weights, x)

    def compute_weighted_sums(self, weights: Array, x: Array) -> Array:
        return self.kernel_basis.compute_weighted_sums(weights @ self.feature_weights, x)

    def compute_weighted_sums_on_grid(self, weights: Array, axes: tuple[Array, ...]) -> Array:
        return self.kernel_basis.compute_weighted_sums_on_grid(weights @ self.feature_weights, axes)

    def list_parameters(self, weights: Array, context: ParameterContext) -> list[ModelParameter]:
        return self.kernel_basis.list_parameters(weights @ self.feature_weights, context)

    def compute_residual_variance(self, x: Array, features: Array) -> Array:
        diagonal = self.kernel_basis.kernel.compute_diagonal(self.kernel_basis.scale_inputs(x))
        return np.asarray(np.maximum(diagonal - np.square(features[1:]).sum(axis=0), 0))

    def draw_residual_functions(
        self, count: int, axes: tuple[Array, ...], streams: RandomStreams
    ) -> Array:
        basis = self.kernel_basis
        if len(axes) == 1:
            root = self._compute_residual_root(axes[0][:, None])
            return np.asarray(streams.draw_normal("drawn rest", len(root), count).T @ root)
        # A plane has too many nodes to factorize, so draw from the kernel itself, and subtract
        # each function's interpolant at the centres.
        functions = basis.kernel.draw_functions(count, streams)
        scaled_axes = [(a - basis.origin[i]) / basis.bandwidths[i] for i, a in enumerate(axes)]
        # The first column is the constant's weight.
        centre_values = np.pad(functions.evaluate_at(basis.centres), ((0, 0), (1, 0)))
        interpolants = self.compute_weighted_sums_on_grid(
            centre_values @ self.feature_weights.T, axes
        )
        return np.asarray(functions.evaluate_on_grid(scaled_axes) - interpolants)

    def _compute_residual_root(self, x: Array) -> Array:
        """Return the symmetric square root of the residual covariance at the points `x`."""
        u, features = self.kernel_basis.scale_inputs(x), self.compute_features(x)[1:]
        covariance = self.kernel_basis.kernel.compute_matrix(u, u) - features.T @ features
        variances, vectors = np.linalg.eigh(covariance)
        # The most negative eigenvalue measures the rounding error.
        is_significant = variances > max(-2 * variances[0], 0)
        variances, vectors = variances[is_significant], vectors[:, is_significant]
        return np.asarray(vectors * np.sqrt(variances) @ vectors.T)


def _factorize_stepwise(kernel: MercerKernel, u: Array, max_rank: int) -> tuple[Array, Array]:
    """Return the (rank, points) pivoted Cholesky factor of the kernel matrix, and its pivots.

    It computes only the rows of the pivots, each the point with the largest residual.
    """
    residuals = kernel.compute_diagonal(u)
    tolerances = SPAN_TOLERANCE * residuals
    factor, pivots = np.empty((max_rank, len(u))), list[int]()
    for rank in range(max_rank):
        checkpoint(rank / max_rank)
        pivot = int(np.where(residuals > tolerances, residuals, 0).argmax())
        if residuals[pivot] <= tolerances[pivot]:
            break
        row = kernel.compute_matrix(u[pivot, None], u)[0] - factor[:rank, pivot] @ factor[:rank]
        factor[rank] = row / np.sqrt(residuals[pivot])
        residuals = residuals - factor[rank] ** 2
        residuals[pivot] = 0
        pivots.append(pivot)
    return factor[: len(pivots)], np.array(pivots, np.intp)


def _factorize_blocked(kernel: RadialKernel, u: Array) -> tuple[Array, Array]:
    """Return the same factor and pivots as `_factorize_stepwise` with no limit on the rank."""
    from scipy.linalg.lapack import dpstrf

    matrix = compute_gram_matrix(kernel, u)
    factor, order, rank, _ = dpstrf(matrix.T, tol=SPAN_TOLERANCE, overwrite_a=True)
    return np.triu(factor[:rank])[:, np.argsort(order)], order[:rank] - 1
