"""The fits that minimize R_emp + λΣ|w|, with the intercept unpenalized."""

from collections.abc import Iterator, Sequence
from copy import replace
from functools import partial

import numpy as np

from engine.core.progress import checkpoint, map_with_progress
from engine.core.sample import Array
from engine.models.capabilities import PenalizedFits
from engine.models.linear_model import LinearModel, build_coding_matrix, suppress_absent_classes
from engine.models.losses import Loss, PiecewiseQuadraticLoss, SquaredLoss
from engine.models.model_batch import HeldOutPredictions, ModelBatch
from engine.solvers.lasso import solve_lasso_path
from engine.solvers.logistic import minimize_logistic

from .design_matrix import DesignMatrix

_MIN_RETAINED_VARIANCE = 1e-4  # as a fraction; a fold's update loses that many digits
_MAX_FOLD_VALUES = 1 << 20  # of the features or the outputs of one fold


def fit_sparse_path(design: DesignMatrix, loss: Loss, strengths: Sequence[float]) -> PenalizedFits:
    """Fit Φ = Σ|w| with warm starts; `strengths` should be in descending order."""
    basis, sample = design.basis, design.sample
    l1_path = np.multiply.outer(strengths, np.arange(basis.size) > 0)
    if isinstance(loss, SquaredLoss):
        gram, projected_targets = (2 * m @ design.r / sample.n for m in (design.r.T, design.z))
        paths = [solve_lasso_path(gram, row, l1_path) for row in projected_targets]
        weights = design.add_offset(np.stack(paths, axis=1))
    else:
        weights = _fit_iteratively(design, loss, l1_path)
    complexities = weights.shape[1] + (weights[..., 1:] != 0).sum(axis=(1, 2))
    class_weights = build_coding_matrix(sample.class_count, type(loss)) @ weights
    class_weights = suppress_absent_classes(class_weights, sample.absent_class_mask, loss)
    stacked_model = LinearModel(basis=basis, weights=class_weights, complexity=0, notes=basis.notes)
    has_fold_updates = (
        isinstance(loss, SquaredLoss) and basis.is_standardized_linear and not sample.class_count
    )
    models = ModelBatch(
        stacked_model,
        complexities * 1.0,
        partial(_select_model, stacked_model, complexities),
        predict_held_out=partial(_predict_held_out, design, l1_path) if has_fold_updates else None,
    )
    return PenalizedFits(models, np.abs(weights[..., 1:]).sum(axis=(1, 2)))


def _select_model(stacked_model: LinearModel, complexities: Array, index: int) -> LinearModel:
    weights, complexity = stacked_model.weights[index], int(complexities[index])
    return replace(stacked_model, weights=weights, complexity=complexity)


def _predict_held_out(
    design: DesignMatrix, l1_path: Array, folds: Sequence[Array]
) -> Iterator[HeldOutPredictions] | None:
    """Return the path's predictions on `folds`, from the Gram matrix less each fold's own.

    Standardizing by a fold's training rows only rescales each weight's penalty. Return None if a
    fold holds nearly all the variation of y or of a combination of inputs.
    """
    sample, targets = design.sample, (design.targets - design.offset)[0]
    gram, projected_targets = design.r.T @ design.r, design.z[0] @ design.r
    margin = _MIN_RETAINED_VARIANCE * sample.n * np.eye(len(gram))
    blocks: list[HeldOutPredictions] = []
    for rows in folds:
        checkpoint(len(blocks) / len(folds))
        if len(rows) * max(len(gram), len(l1_path)) > _MAX_FOLD_VALUES:
            return None
        x, y = design.basis.compute_features(sample.x.take(rows, axis=0)), targets[rows]
        fold_gram, count = gram - x @ x.T, sample.n - len(rows)
        holds_all_variation = y @ y > (1 - _MIN_RETAINED_VARIANCE) * (targets @ targets)
        if holds_all_variation or np.linalg.eigvalsh(fold_gram - margin)[0] <= 0:
            return None
        variances = fold_gram.diagonal() / count - np.square(fold_gram[0] / count)
        fold_l1_path = l1_path * np.sqrt(np.maximum(variances, 0)) * count / 2
        weights = solve_lasso_path(fold_gram, projected_targets - x @ y, fold_l1_path)
        blocks.append(HeldOutPredictions(rows, design.add_offset(weights) @ x))
    return iter(blocks)


def _fit_iteratively(design: DesignMatrix, loss: Loss, l1_path: Array) -> Array:
    x, labels, start = design.build_matrix(), design.sample.y, None
    coding_matrix = build_coding_matrix(design.sample.class_count, type(loss))

    def fit_penalty(l1: Array) -> Array:
        nonlocal start
        if isinstance(loss, PiecewiseQuadraticLoss):
            return design.minimize_piecewise_loss(
                x, loss, 0 * l1, l1, design.constant_weights, np.eye(len(x))
            )
        start = minimize_logistic(x, labels, coding_matrix, 0 * l1, l1, start).weights
        return start

    return np.array(map_with_progress(fit_penalty, list(l1_path)))
