"""The weights that minimize a loss on the design matrix of a basis."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from engine.core.progress import track_subtask
from engine.core.sample import Array, Sample
from engine.models.bases import Basis
from engine.models.linear_model import LinearModel, build_coding_matrix, suppress_absent_classes
from engine.models.losses import HingeLoss, HuberLoss, Loss, PiecewiseQuadraticLoss, SquaredLoss
from engine.models.model_batch import ModelBatch, collect_complexities
from engine.solvers.huber import minimize_huber
from engine.solvers.interior_point import minimize_margin_losses, minimize_piecewise_loss
from engine.solvers.least_squares import (
    compute_minimum_norm_weights,
)
from engine.solvers.logistic import minimize_logistic

from . import held_out
from .factorization import FactorizedDesign

_MAX_HINGE_POINTS = 100_000

_MAX_TARGET_SPREADS = 1e4  # from the median of y; a robust fit clips a target beyond it
_SEPARABLE_NOTE = (
    "Some classes can be separated perfectly, so the likelihood has no maximum: the weights grow "
    "without bound, and the boundary shown is one of many."
)


class DesignMatrix(FactorizedDesign):
    """Fits linear models under any convex loss, reusing one factorization."""

    def fit(self, basis: Basis, loss: Loss, family_name: str) -> LinearModel:
        """Return the unpenalized fit of `basis`, which must be a prefix of `self.basis`."""
        size, notes = basis.size, list[str]()
        transform = self.orthonormal.transform[..., :size, :size]
        is_independent = self.orthonormal.independent_mask[..., :size]
        weights = self.add_offset(self.z @ self.orthonormal.q[..., :size] @ transform.mT)
        if not isinstance(loss, SquaredLoss):
            # Orthonormal coordinates give the solvers the best possible conditioning.
            to_weights = transform[:, is_independent].T * np.sqrt(self.sample.n)
            x, zero_penalty = self.build_matrix(to_weights), np.zeros(len(to_weights))
            if isinstance(loss, PiecewiseQuadraticLoss):
                weights = self.minimize_piecewise_loss(
                    x, loss, zero_penalty, zero_penalty, weights, to_weights
                )
            else:
                coding_matrix = build_coding_matrix(self.sample.class_count, type(loss))
                start = None
                if len(coding_matrix) == 2:  # start from the log-odds under normal class densities
                    start = self.targets @ x.T / self.sample.n
                    start *= 2 / max(1 - float(start[0] @ start[0]), 0.4)
                fit = minimize_logistic(x, self.sample.y, coding_matrix, zero_penalty, start=start)
                weights, notes = fit.weights @ to_weights, [_SEPARABLE_NOTE] * fit.is_unbounded
        if (rank := int(is_independent.sum(-1).min())) < size:
            weights = compute_minimum_norm_weights(self.r[..., :size, :size], weights)
            notes.append(_format_rank_deficiency_note(family_name, size, rank, self.sample))
        term_count = size if rank == self.sample.n else rank  # dependent terms add no freedom
        return self.build_model(
            basis, weights, loss, term_count * weights.shape[-2], transform.mT, notes
        )

    def fit_nested_models(
        self, sizes: Array, loss: Loss, fit_candidate: Callable[[int], LinearModel]
    ) -> ModelBatch:
        """Fit the basis prefixes of `sizes` terms. `fit_candidate(index)` returns one such fit."""
        coding_matrix = build_coding_matrix(self.sample.class_count, type(loss))
        size = self.basis.size
        if not (isinstance(loss, SquaredLoss) and self.orthonormal.independent_mask.all()):
            costs, models = (sizes**2).tolist(), []  # of a Hessian, for each candidate
            for index, cost in enumerate(costs):
                with track_subtask(sum(costs[:index]), sum(costs), cost):
                    models.append(fit_candidate(index))
            return self.stack_models(models)
        is_included, transform = np.arange(size) < sizes[:, None], self.orthonormal.transform
        weights = self.add_offset(
            (self.z @ self.orthonormal.q * is_included[:, None]) @ transform.T
        )
        return ModelBatch(
            LinearModel(basis=self.basis, weights=coding_matrix @ weights, complexity=0),
            sizes * float(len(self.z)),
            fit_candidate,
            partial(
                held_out.predict_leave_one_out,
                self,
                weights,
                transform.T,
                is_included * 1.0,
                coding_matrix,
            ),
            partial(held_out.predict_held_out, self, sizes, coding_matrix),
        )

    def stack_models(self, models: Sequence[LinearModel]) -> ModelBatch:
        """Combine `models`, fitted on this basis or prefixes of it, into a `ModelBatch`."""
        weights = np.zeros((len(models), len(models[0].weights), self.basis.size))
        for row, model in zip(weights, models, strict=True):
            row[:, : model.basis.size] = model.weights
        stacked_model = LinearModel(basis=self.basis, weights=weights, complexity=0)
        return ModelBatch(stacked_model, collect_complexities(models), models.__getitem__)

    def build_model(
        self,
        basis: Basis,
        weights: Array,
        loss: Loss,
        complexity: float,
        hat_root: Array | None = None,
        notes: list[str] | None = None,
    ) -> LinearModel:
        """Wrap `weights` in a model. Under squared loss, the leverage Sᵢᵢ is ‖hat_root·φ(xᵢ)‖²."""
        coding_matrix = build_coding_matrix(self.sample.class_count, type(loss))
        leave_one_out = None
        if isinstance(loss, SquaredLoss) and hat_root is not None:
            leave_one_out = partial(self._predict_leave_one_out, weights, hat_root, coding_matrix)
        return LinearModel(
            basis=basis,
            weights=suppress_absent_classes(
                coding_matrix @ weights, self.sample.absent_class_mask, loss
            ),
            leave_one_out=leave_one_out,
            complexity=complexity,
            notes=(*(notes or ()), *basis.notes),
        )

    def minimize_piecewise_loss(
        self,
        x: Array,
        loss: PiecewiseQuadraticLoss,
        l2: Array,
        l1: Array,
        start: Array,
        to_weights: Array,
    ) -> Array:
        """Return the weights that minimize mean loss + Σ l2·v² + Σ l1·|v|, for features `x` of v.

        `start` is an initial fit with zero penalty; `to_weights` maps v to basis weights.
        """
        pieces = loss.list_pieces()
        if self.sample.class_count:
            return np.asarray(minimize_margin_losses(x, self.targets, pieces, l2, l1) @ to_weights)

        def fit_targets(targets: Array) -> Array:
            step = None
            if isinstance(loss, HuberLoss) and not l1.any():
                step = minimize_huber(x, targets, loss.threshold, l2)
            return minimize_piecewise_loss(x, targets, pieces, l2, l1) if step is None else step

        # A far outlier in y would dominate `start` and the solvers' relative tolerances. Clipping
        # it changes nothing while its residual stays on the loss's outer linear segment.
        y, kink = self.sample.y, max(p.slack + p.smoothing * p.high for p in pieces)
        limit = _MAX_TARGET_SPREADS * (self.sample.output_spread + kink)
        while 0 < limit < np.ptp(y) / 2:
            deviations = y - (median := np.median(y))
            step = fit_targets(targets := deviations.clip(-limit, limit))
            margins = (targets - step @ x) * np.sign(targets)
            if (margins[targets != deviations] > limit / 2).all():
                return np.asarray(median * np.eye(*start.shape) + step @ to_weights)
            limit *= _MAX_TARGET_SPREADS
        residuals = y - (self.build_matrix(start)[0] if start[0, 1:].any() else start[0, 0])
        return np.asarray(start + fit_targets(residuals) @ to_weights)

    def _predict_leave_one_out(
        self, weights: Array, hat_root: Array, coding_matrix: Array
    ) -> Array:
        padding = (0, 0), (0, self.basis.size - weights.shape[1])
        weights, root = np.pad(weights, padding), np.pad(hat_root, padding)
        blocks = held_out.predict_leave_one_out(
            self, weights[None], root, np.ones((1, len(root))), coding_matrix
        )
        return np.concatenate([block.outputs[0] for block in blocks])


def get_hinge_cost_error(loss: Loss, n: int) -> str | None:
    """Return an error for large `n`: nearly separable classes take hundreds of solver steps."""
    if isinstance(loss, HingeLoss) and n > _MAX_HINGE_POINTS:
        return (
            f"Comparing many fits under the hinge loss takes minutes beyond {_MAX_HINGE_POINTS:,} "
            "points. Use fewer points, or the logistic loss."
        )
    return None


def _format_rank_deficiency_note(family_name: str, size: int, rank: int, sample: Sample) -> str:
    prefix = f"“{family_name}” has {size} terms but"
    if rank == sample.n:
        return f"{prefix} there are only {sample.n} points; showing the minimum-norm fit."
    if sample.names.table_columns:
        return f"{prefix} over these categories only {rank} are independent."
    return (
        f"{prefix} at these points only {rank} can be told apart, to the precision of the "
        "arithmetic; showing the best fit that those allow."
    )
