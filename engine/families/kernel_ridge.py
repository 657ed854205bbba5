"""Kernel ridge regression on the whole kernel matrix, for a kernel of high rank."""

from collections.abc import Callable, Sequence
from dataclasses import field
from functools import cached_property
from operator import attrgetter
from typing import Any

import numpy as np

from engine.core.cache import cache_for_sample
from engine.core.lazy_dataclass import dataclass
from engine.core.progress import checkpoint
from engine.core.sample import Array, Sample
from engine.core.splitting import keeps_scales_without
from engine.linear.fold_predictions import has_tied_scores
from engine.models.linear_model import (
    LinearModel,
    build_coding_matrix,
    suppress_absent_classes,
    to_model_output,
)
from engine.models.losses import SquaredLoss, encode_signs
from engine.solvers.kernel_ridge_folds import predict_ridge_folds
from engine.solvers.normal_equations import invert_triangular

from .kernel_matrices import build_kernel_basis, get_kernel_matrix
from .mercer_kernels import MercerKernel, RadialKernel

_MIN_ITERATIVE_POINTS = 400  # with fewer, a factorization is as fast
# 15 + n / this many iterations of conjugate gradients cost about as much as a factorization.
_POINTS_PER_ITERATION = 20
_LANDMARK_STRIDE = 10  # every such row of K is in the preconditioner
_RESIDUAL_TOLERANCE = 1e-11
_MIN_UPDATED_FOLDS = 3  # fewer are faster to refit


@dataclass(frozen=True, eq=False)
class KernelRidgeSystem:
    """The minimum of R_emp + `strength`·‖f‖², solved on first use.

    With A = K + nλI and u = A⁻¹1, the free intercept gives α = Py, where P = A⁻¹ − uuᵀ/Σu.
    The residuals are nλα, so the hat matrix is I − nλP.
    """

    kernel: MercerKernel
    bandwidth: float
    sample: Sample
    strength: float

    def build_model(self, notes: tuple[str, ...] = ()) -> KernelRidgeModel:
        basis = build_kernel_basis(self.kernel, self.sample, self.bandwidth)
        return KernelRidgeModel(basis=basis, system=self, notes=notes)

    @cached_property
    def weights(self) -> Array:
        weights = self._coding_matrix @ self._solution
        return suppress_absent_classes(weights, self.sample.absent_class_mask, SquaredLoss())

    def compute_degrees_of_freedom(self) -> float:
        return len(self._targets) * float(self.sample.n - self._ridge * self._p_diagonal.sum())

    def compute_squared_norm(self) -> float:
        intercepts, alphas = self._solution[:, :1], self._solution[:, 1:]
        return float((alphas * (self._targets - intercepts - self._ridge * alphas)).sum())

    def predict_leave_one_out(self) -> Array:
        residuals = self._solution[:, 1:] / self._p_diagonal
        return to_model_output(self._coding_matrix @ (self._targets - residuals))

    def predict_folds(self, folds: Sequence[Array]) -> list[Array | None]:
        """Implement `Family.predict_folds`, for a bandwidth that is the same in every fold."""
        outputs: list[Array | None] = [None] * len(folds)
        indices = [i for i, rows in enumerate(folds) if self._can_update_fold(rows)]
        if len(indices) < _MIN_UPDATED_FOLDS:
            return outputs
        shared_folds = [folds[i] for i in indices]
        blocks = predict_ridge_folds(
            self._invert_factor(), self._ridge, self._targets, shared_folds
        )
        for index, block in zip(indices, blocks, strict=True):
            output = to_model_output(self._coding_matrix @ block)
            # Rounding error would break a tie, and it depends on the held-out inputs.
            if not (self.sample.class_count and has_tied_scores(output)):
                outputs[index] = output
        return outputs

    def _can_update_fold(self, rows: Array) -> bool:
        """Return whether the fold that holds out `rows` has this kernel and all the classes."""
        sample = self.sample
        has_all_classes = not sample.class_count or (
            len(np.unique(np.delete(sample.y, rows))) == sample.class_count
        )
        # Any other kernel depends on the origin, which is the fold's own mean.
        is_radial = isinstance(self.kernel, RadialKernel)
        return is_radial and has_all_classes and keeps_scales_without(sample, rows)

    @property
    def _ridge(self) -> float:
        return self.sample.n * self.strength

    @property
    def _coding_matrix(self) -> Array:
        return build_coding_matrix(self.sample.class_count, SquaredLoss)

    @property
    def _targets(self) -> Array:
        y, class_count = self.sample.y, self.sample.class_count
        return encode_signs(y, class_count).T if class_count else y[None]

    @cached_property
    def _solution(self) -> Array:
        """The (targets, 1 + n) intercepts and αᵢ."""
        from scipy.linalg import cho_solve

        offsets = self._targets.mean(axis=1, keepdims=True)  # a large one would lose precision
        targets = self._targets - offsets
        if (solution := self._solve_iteratively(targets)) is None:
            right_sides = np.vstack([np.ones(self.sample.n), targets]).T
            solved = cho_solve((self._factorize(), True), right_sides, check_finite=False).T
            intercepts = solved[1:].sum(axis=1, keepdims=True) / solved[0].sum()
            solution = np.hstack([intercepts, solved[1:] - intercepts * solved[0]])
        solution[:, :1] += offsets
        return solution

    def _solve_iteratively(self, targets: Array) -> Array | None:
        """Solve by conjugate gradients on the subspace Σα = 0; None if that would be slower."""
        from scipy.linalg.blas import dsymv
        from scipy.sparse.linalg import LinearOperator, cg

        n = self.sample.n
        max_iterations = 15 + n // _POINTS_PER_ITERATION
        # Measured on the Gaussian kernel at its default bandwidth.
        expected_iterations = min(self.sample.input_count, 6) / 10 / self.strength**0.5
        if len(targets) > 1 or n < _MIN_ITERATIVE_POINTS or expected_iterations > max_iterations:
            return None
        matrix = get_kernel_matrix(self.kernel, self.sample, self.bandwidth).T

        def multiply_centred(alphas: Array) -> Array:
            checkpoint()
            outputs = dsymv(1.0, matrix, alphas - alphas.mean())
            return np.asarray(outputs - outputs.mean() + self._ridge * alphas)

        operator = LinearOperator((n, n), multiply_centred, dtype=float)
        scale = np.abs(targets).max() or 1.0  # the solver squares its residuals
        alphas, status = cg(
            operator,
            targets[0] / scale,
            rtol=_RESIDUAL_TOLERANCE,
            M=LinearOperator((n, n), _build_preconditioner(matrix.T, self._ridge), dtype=float),
            maxiter=max_iterations,
        )
        if status:
            return None
        intercept = targets.mean() - scale * dsymv(1.0, matrix, alphas).mean()
        return np.asarray(
            np.r_[intercept - self._ridge * scale * alphas.mean(), scale * alphas][None]
        )

    @cached_property
    def _p_diagonal(self) -> Array:
        root = self._invert_factor()
        u = root @ root.sum(axis=0)
        return np.asarray(np.einsum("ij,ij->i", root, root) - u * u / u.sum())

    def _invert_factor(self) -> Array:
        """Return the upper triangular `root` of A⁻¹ = root·rootᵀ."""
        # Keep only the latest: one for every candidate bandwidth would crowd out the fits.
        latest: dict[KernelRidgeSystem, Array] = cache_for_sample(
            self.sample, KernelRidgeSystem, dict
        )
        if self not in latest:
            latest.clear()
            factor = self._factorize()
            checkpoint()
            latest[self] = invert_triangular(factor.T)
        return latest[self]

    def _factorize(self) -> Array:
        """Return the lower Cholesky factor of A."""
        from scipy.linalg import cholesky

        matrix = get_kernel_matrix(self.kernel, self.sample, self.bandwidth).copy()
        matrix[np.diag_indices(len(matrix))] += self._ridge
        checkpoint()
        return np.asarray(cholesky(matrix.T, lower=True, overwrite_a=True, check_finite=False))


def _build_preconditioner(matrix: Array, ridge: float) -> Callable[[Array], Array]:
    """Return a function that applies ridge·(K̃ + ridge·I)⁻¹; K̃ is Nyström's for the centred K."""
    landmark_rows = matrix[::_LANDMARK_STRIDE]
    centred_rows = landmark_rows - landmark_rows.mean(axis=1, keepdims=True)
    core = centred_rows @ centred_rows.T + ridge * landmark_rows[:, ::_LANDMARK_STRIDE]
    core[np.diag_indices(len(core))] += 1e-12 * core.trace()  # landmarks may be dependent
    root = invert_triangular(np.linalg.cholesky(core, upper=True))
    return lambda vector: vector - root @ (centred_rows @ vector @ root) @ centred_rows


@dataclass(frozen=True, eq=False, kw_only=True)
class DualModel(LinearModel):
    """A fit whose weights are the αᵢ of the kernels themselves, so ‖f‖² is not their Σ αᵢ²."""

    squared_norm: float


def _build_lazy_property(compute: Callable[[KernelRidgeSystem], Any]) -> Any:
    return cached_property(lambda model: compute(model.system))


@dataclass(frozen=True, eq=False, kw_only=True)
class KernelRidgeModel(DualModel):
    """Lazy, because a fold needs only the weights, and only of the bandwidth that it selects."""

    system: KernelRidgeSystem
    weights: Array = field(
        init=False, repr=False, default=_build_lazy_property(attrgetter("weights"))
    )
    complexity: float = field(
        init=False,
        repr=False,
        default=_build_lazy_property(KernelRidgeSystem.compute_degrees_of_freedom),
    )
    squared_norm: float = field(
        init=False, repr=False, default=_build_lazy_property(KernelRidgeSystem.compute_squared_norm)
    )

    def compute_training_output(self, sample: Sample) -> Array:
        system = self.system
        if sample is not system.sample:
            return self.compute_output(sample.x)
        matrix = get_kernel_matrix(system.kernel, sample, system.bandwidth)
        return to_model_output(self.weights[:, :1] + self.weights[:, 1:] @ matrix)

    def predict_leave_one_out(self) -> Array:
        return self.system.predict_leave_one_out()
