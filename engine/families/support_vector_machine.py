"""Kernel machines under the hinge, ε-insensitive, absolute and Huber losses, solved in the dual."""

from collections.abc import Hashable
from copy import replace
from dataclasses import field
from functools import cached_property
from math import ceil, log
from typing import Any

import numpy as np

from engine.core.lazy_dataclass import dataclass
from engine.core.progress import map_with_progress
from engine.core.sample import Array, Sample
from engine.core.warm_starts import find_warm_start, store_warm_start
from engine.models.linear_model import (
    build_coding_matrix,
    suppress_absent_classes,
    suppress_absent_scores,
)
from engine.models.losses import PiecewiseQuadraticLoss, encode_signs
from engine.solvers.kernel_dual import DualProblem, DualSolution, solve_dual
from engine.solvers.normal_equations import invert_triangular

from .kernel_matrices import build_kernel_basis, get_kernel_matrix
from .kernel_ridge import DualModel
from .mercer_kernels import KernelBasis, MercerKernel, compute_gram_matrix
from .nystrom_features import SPAN_TOLERANCE

_KINK_TOLERANCE = 1e-6  # on a residual's distance from a kink, relative to the spread of y
_TIE_TOLERANCE = 1e-6  # on class scores, in units of the margin; 100 times the solver's
_MAX_STORED_STARTS = 64  # for each sample: enough for a path of bandwidths or of λ

# By (bandwidth, λ): each fitted function's α as a share of its bound, and its residuals.
type _Starts = dict[tuple[float, float], list[DualSolution]]


def _compute_degrees_of_freedom(model: SupportVectorModel) -> float:
    """Return Σ ∂f(xᵢ)/∂yᵢ. A point on a linear segment of the loss has no local effect on f."""
    assert isinstance(model.basis, KernelBasis)
    basis, ridge = model.basis, model.ridge

    def count_function_degrees(points: Array) -> float:
        if len(points) < 2:
            return 1
        matrix = compute_gram_matrix(basis.kernel, basis.scale_inputs(points))
        tolerance = SPAN_TOLERANCE * matrix.diagonal().max()
        matrix -= matrix.mean(axis=0)  # the intercept is not penalized
        matrix -= matrix.mean(axis=1, keepdims=True)
        if not ridge:  # the rank counts duplicate points once
            from scipy.linalg.lapack import dpstrf

            rank = dpstrf(matrix.T, tol=tolerance, overwrite_a=True)[2]
            return 1 + int(rank) * bool(matrix.diagonal().max() > tolerance)
        matrix[np.diag_indices(len(points))] += ridge
        root = invert_triangular(np.linalg.cholesky(matrix, upper=True))
        return 1 + len(points) - ridge * float(np.square(root).sum())

    return float(sum(count_function_degrees(model.training_x[mask]) for mask in model.free_masks))


@dataclass(frozen=True, eq=False, kw_only=True)
class SupportVectorModel(DualModel):
    """A fit with a centre on each support vector."""

    training_x: Array
    training_output: Array
    free_masks: Array  # (functions, n): the points at a kink of the loss, or within Huber's δ
    ridge: float  # 2nλ under the Huber loss, else 0
    tie_tolerance: float  # see `_merge_tied_scores`; 0 in regression
    # Lazy: it costs a factorization, and folds do not need it.
    complexity: Any = field(
        init=False, repr=False, default=cached_property(_compute_degrees_of_freedom)
    )

    def compute_output(self, x: Array) -> Array:
        return self._merge_tied_scores(super().compute_output(x))

    def compute_output_on_grid(self, axes: tuple[Array, ...]) -> Array:
        return self._merge_tied_scores(super().compute_output_on_grid(axes))

    def compute_training_output(self, sample: Sample) -> Array:
        if sample.x is self.training_x:
            return self._merge_tied_scores(self.training_output)
        return self.compute_output(sample.x)

    def _merge_tied_scores(self, output: Array) -> Array:
        """Set the class scores within `tie_tolerance` of a point's maximum to that maximum.

        Ties are common: one-vs-rest scores are all −1 where no class has a majority. The solver's
        error would break them, and in a fold it depends on the held-out labels via the warm start.
        """
        if not self.tie_tolerance:
            return output
        max_scores = output.max(axis=-1, keepdims=True)
        return np.asarray(np.where(output >= max_scores - self.tie_tolerance, max_scores, output))


def fit_support_vectors(
    kernel: MercerKernel,
    bandwidth: float,
    strength: float,
    sample: Sample,
    loss: PiecewiseQuadraticLoss,
) -> SupportVectorModel | None:
    """Minimize R_emp + `strength`·‖f‖². Return None if the solver does not converge."""
    matrix, piece = get_kernel_matrix(kernel, sample, bandwidth), loss.list_pieces()[0]
    if sample.class_count:
        offset, scale, targets = 0.0, 1.0, encode_signs(sample.y, sample.class_count).T
    else:
        offset = float(np.partition(sample.y, sample.n // 2)[sample.n // 2])
        scale = sample.output_spread
        targets = (sample.y[None] - offset) / scale
    penalty_weight = 2 * sample.n * strength
    slack, ridge = piece.slack / scale, piece.smoothing * penalty_weight
    bound = piece.high / penalty_weight / scale
    if ridge:  # no residual exceeds ‖targets‖, so a larger δ would only loosen the tolerances
        bound = min(bound, (1 + 2 * float(np.linalg.norm(targets))) / ridge)
    key, settings = (fit_support_vectors, kernel, type(loss)), (bandwidth, strength)
    starts = _find_starts(sample, key, settings, bound)

    def solve_function(index: int) -> DualSolution | None:
        t = np.ascontiguousarray(targets[index])
        high = bound * (t > 0) if sample.class_count else np.full(sample.n, bound)
        low = high - bound if sample.class_count else -high
        if not np.ptp(t):
            return DualSolution(np.zeros(sample.n), np.zeros(sample.n))
        return solve_dual(
            DualProblem(matrix, t, low, high, slack, ridge), starts[index] if starts else None
        )

    results = map_with_progress(solve_function, range(len(targets)))
    if len(solutions := [solution for solution in results if solution]) < len(results):
        return None
    _store_starts(sample, key, settings, [DualSolution(a / bound, r) for a, r in solutions])
    alphas = np.array([solution.alphas for solution in solutions])
    sums = alphas @ matrix
    intercepts = np.empty((len(targets), 1))
    for intercept, t, function_sums, (_, r) in zip(
        intercepts, targets, sums, solutions, strict=True
    ):
        # A point within Huber's δ makes the intercept unique.
        if ridge and abs(r[nearest := np.abs(r).argmin()]) < ridge * bound * (1 - _KINK_TOLERANCE):
            intercept[0] = t[nearest] - function_sums[nearest] - r[nearest]
        else:
            rank = int(np.count_nonzero(t > 0)) if sample.class_count else sample.n / 2
            intercept[0] = _select_intercept(t - function_sums, rank, slack)
    distances = np.abs(np.abs(targets - sums - intercepts) - slack)
    is_support, basis = alphas.any(axis=0), build_kernel_basis(kernel, sample, bandwidth)
    coding_matrix = build_coding_matrix(sample.class_count, type(loss))
    intercepts = offset + scale * intercepts
    weights = coding_matrix @ np.hstack([intercepts, scale * alphas[:, is_support]])
    outputs = coding_matrix @ (intercepts + scale * sums)
    is_absent = sample.absent_class_mask
    is_varying = np.ptp(sums, axis=1, keepdims=True) > _KINK_TOLERANCE
    return SupportVectorModel(
        basis=replace(basis, centres=basis.centres[is_support]),
        weights=suppress_absent_classes(weights, is_absent, loss),
        squared_norm=scale**2 * max(float(np.vdot(alphas, sums)), 0),
        training_x=sample.x,
        training_output=suppress_absent_scores(outputs.T, is_absent, loss)
        if sample.class_count
        else outputs[0],
        # A constant fit may interpolate many points but depends on none.
        free_masks=distances < ridge * bound
        if ridge
        else (distances < _KINK_TOLERANCE) & is_varying,
        ridge=ridge,
        # Under a strong penalty, the scores vary by only about n·bound.
        tie_tolerance=_TIE_TOLERANCE * min(1, sample.n * bound) if sample.class_count else 0,
    )


def _select_intercept(residuals: Array, rank: float, slack: float) -> float:
    """Return the middle of the optimal intercepts, which unlike the solver's ignores its start.

    The loss's slope in the intercept rises equally at each kink, so the optimum is a quantile:
    `rank` of the `residuals`, taken without an intercept, lie below it.
    """
    if slack:
        residuals, rank = np.concatenate([residuals - slack, residuals + slack]), 2 * rank
    kinks = np.sort(residuals)
    return float(kinks[max(ceil(rank) - 1, 0)] + kinks[min(int(rank), len(kinks) - 1)]) / 2


def _find_starts(
    sample: Sample, key: Hashable, settings: tuple[float, float], bound: float
) -> list[DualSolution] | None:
    """Return the rows of `sample` from its ancestor's fit at the nearest `settings`, if any.

    A sample's own earlier fits are not used: duplicate points share their α in no unique way, so
    the weights shown would depend on the history of edits.
    """
    if not (sample.origin and (found := find_warm_start(sample.origin.sample, key))):
        return None
    ancestor, stored = found
    nearest = min(stored, key=lambda s: abs(log(s[0] / settings[0])) + abs(log(s[1] / settings[1])))
    rows = sample.locate_rows(ancestor)
    return [DualSolution(bound * shares[rows], r[rows]) for shares, r in stored[nearest]]


def _store_starts(
    sample: Sample, key: Hashable, settings: tuple[float, float], starts: list[DualSolution]
) -> None:
    found = find_warm_start(sample, key)
    stored: _Starts = found[1] if found and found[0] is sample else {}
    recent = list(stored.items())[1 - _MAX_STORED_STARTS :]
    store_warm_start(sample, key, {**dict(recent), settings: starts})
