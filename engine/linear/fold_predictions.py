"""Out-of-fold predictions of an unpenalized linear model, by updating its fit to the sample."""

from collections.abc import Iterable, Sequence
from copy import replace
from itertools import accumulate, pairwise, starmap

import numpy as np

from engine.core.progress import checkpoint
from engine.core.sample import Array, Sample
from engine.core.splitting import split_rows
from engine.models.linear_model import LinearModel, build_coding_matrix, to_model_output
from engine.models.losses import HuberLoss, LogisticLoss, Loss, SquaredLoss
from engine.solvers.fold_updates import update_huber_fits, update_logistic_fits

from .factorization import FactorizedDesign
from .held_out import predict_held_out

_TIE_TOLERANCE = 1e-6  # on the log-odds of two classes; the step tolerance of the update


def predict_folds(
    model: LinearModel, sample: Sample, loss: Loss, folds: Sequence[Array]
) -> Sequence[Array | None]:
    """Implement `Family.predict_folds` for the minimum `model`, whose span the `folds` keep."""
    outputs = None
    if folds and isinstance(loss, HuberLoss | LogisticLoss):
        outputs = _update_folds(model, sample, loss, folds)
    elif folds and isinstance(loss, SquaredLoss) and not sample.class_count:
        design = FactorizedDesign(model.basis, sample)
        if design.orthonormal.independent_mask.all():
            outputs = _predict_least_squares_folds(design, folds)
    return outputs or [None] * len(folds)


def _update_folds(
    model: LinearModel, sample: Sample, loss: Loss, folds: Sequence[Array]
) -> Sequence[Array | None] | None:
    # With the rows in the order of the folds, each fold is a slice and needs no copy.
    held_out_rows, is_unused = np.concatenate(folds), np.ones(sample.n, bool)
    is_unused[held_out_rows] = False
    order = np.concatenate([held_out_rows, np.flatnonzero(is_unused)])
    slices = list(starmap(slice, pairwise(accumulate(map(len, folds), initial=0))))
    design = FactorizedDesign(model.basis, sample.take_rows(order))
    design.mark_transient()
    design.relax_precision()
    if not design.orthonormal.independent_mask.all():
        return None
    if isinstance(loss, HuberLoss):
        return _predict_huber_folds(model, design, loss, slices)
    return _predict_logistic_folds(model, design, slices)


def _predict_least_squares_folds(
    design: FactorizedDesign, folds: Sequence[Array]
) -> Sequence[Array | None] | None:
    blocks = predict_held_out(design, np.array([design.basis.size]), np.ones((1, 1)), folds)
    if blocks is None:
        return None
    outputs = np.empty(design.sample.n)
    for block in blocks:
        outputs[block.rows] = block.outputs[0]
    return [outputs[rows] for rows in folds]


def _predict_huber_folds(
    model: LinearModel, design: FactorizedDesign, loss: HuberLoss, folds: Sequence[slice]
) -> Sequence[Array | None]:
    sample = design.sample
    x, weights = _to_orthonormal_coordinates(design, model.weights)
    outputs = (weights @ x)[0]
    targets = replace(sample, x=sample.x[:, :0])  # δ depends on y alone
    deltas = [
        loss.delta or loss.resolve_defaults(split_rows(targets, np.r_[rows])[0]).threshold
        for rows in folds
    ]
    delta = loss.resolve_defaults(sample).threshold
    steps = update_huber_fits(x, sample.y - outputs, delta, folds, deltas)
    return _compute_fold_outputs((s if s is None else weights + s for s in steps), x, folds)


def _predict_logistic_folds(
    model: LinearModel, design: FactorizedDesign, folds: Sequence[slice]
) -> Sequence[Array | None]:
    code_matrix = build_coding_matrix(design.sample.class_count, LogisticLoss)
    x, weights = _to_orthonormal_coordinates(design, np.linalg.pinv(code_matrix) @ model.weights)
    fits = update_logistic_fits(x, design.sample.y, code_matrix, weights, folds)
    outputs = _compute_fold_outputs((w if w is None else code_matrix @ w for w in fits), x, folds)
    # The update's error would break a tie, and it depends on the held-out labels.
    return [None if scores is None or has_tied_scores(scores) else scores for scores in outputs]


def has_tied_scores(scores: Array, tolerance: float = _TIE_TOLERANCE) -> bool:
    """Whether any row of the (m, classes) `scores` has more than one maximum, within tolerance."""
    is_maximum = scores >= scores.max(axis=-1, keepdims=True) - tolerance
    return int(np.count_nonzero(is_maximum)) > len(scores)


def _to_orthonormal_coordinates(design: FactorizedDesign, weights: Array) -> tuple[Array, Array]:
    """Return orthogonal features of mean square 1, and the equivalent of `weights` on them."""
    transform, q = design.orthonormal
    scale = np.sqrt(design.sample.n)
    return design.build_matrix(scale * transform.T), weights @ design.r.T @ q / scale


def _compute_fold_outputs(
    fold_weights: Iterable[Array | None], x: Array, folds: Sequence[slice]
) -> list[Array | None]:
    outputs: list[Array | None] = []
    for weights, rows in zip(fold_weights, folds, strict=True):
        outputs.append(None if weights is None else to_model_output(weights @ x[:, rows]))
        checkpoint(len(outputs) / len(folds))
    return outputs
