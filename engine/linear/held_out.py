"""Closed-form leave-one-out and k-fold predictions for least squares, without refitting."""

from collections.abc import Iterator, Sequence

import numpy as np

from engine.core.progress import iterate_chunks
from engine.core.sample import Array
from engine.models.bases import CHUNK_SIZE
from engine.models.linear_model import to_model_output
from engine.models.model_batch import HeldOutPredictions

from .factorization import FactorizedDesign

_MIN_LEVERAGE_COMPLEMENT = 1e-10  # of 1 − Sᵢᵢ; below it, the prediction is undetermined
_MAX_AMPLIFICATION = 1e4  # above this, a fold's update loses over half its digits
_MAX_OUTLIER_RATIO = 1e6  # of a held-out |y − mean| to the range of y in the fold's training rows


def predict_leave_one_out(
    design: FactorizedDesign, weights: Array, root: Array, shrinkage: Array, coding_matrix: Array
) -> Iterator[HeldOutPredictions]:
    """Yield leave-one-out predictions: each residual is the training residual over 1 − Sᵢᵢ.

    For the k-th of (fits, columns, size) weights, Sᵢᵢ = Σⱼ shrinkageₖⱼ (root·φ(xᵢ))ⱼ².
    """
    fit_count, column_count, size = weights.shape
    for block, features in design.iterate_blocks():
        for chunk in iterate_chunks(
            features.shape[1], CHUNK_SIZE // (8 * fit_count * column_count)
        ):
            phi, y = features[:, chunk], design.targets[:, block][:, chunk]
            leverage_complement = shrinkage @ -np.square(root @ phi)
            leverage_complement += 1
            if leverage_complement.min() < _MIN_LEVERAGE_COMPLEMENT:
                leverage_complement[leverage_complement < _MIN_LEVERAGE_COMPLEMENT] = np.nan
            outputs = (weights.reshape(-1, size) @ phi).reshape(fit_count, column_count, -1)
            outputs -= y
            outputs /= leverage_complement[:, None]
            outputs += y
            start = block.start + chunk.start
            yield HeldOutPredictions(
                slice(start, start + phi.shape[1]), _to_scores(outputs, coding_matrix)
            )


def predict_held_out(
    design: FactorizedDesign, sizes: Array, coding_matrix: Array, folds: Sequence[Array]
) -> Iterator[HeldOutPredictions] | None:
    """Return the predictions on `folds` for the basis prefixes of `sizes`; None if ill-conditioned.

    In coordinates that are orthonormal over the whole sample, the points outside a fold have the
    Gram matrix I − QᵀQ, with Q the fold's own rows. Its Cholesky factor serves every size at once.
    """
    transform, size = design.orthonormal.transform, design.basis.size
    counts = np.array([len(rows) for rows in folds])
    is_valid = np.arange(counts.max()) < counts[:, None]  # the shorter folds are padded
    rows: Array = np.zeros(is_valid.shape, np.intp)
    rows[is_valid] = np.concatenate(folds)
    spans = list(iterate_chunks(rows.shape[1], CHUNK_SIZE // (size * len(folds))))
    cached: dict[int, Array] = {}  # limited: a large sample's features are computed twice

    def compute_coordinates(span: slice) -> Array:
        if len(spans) == 1:  # the design may have cached these features
            q = design.build_matrix(transform.T).T[rows].mT
            return np.asarray(q * is_valid[:, None])
        features = design.basis.compute_features(design.sample.x.take(rows[:, span], axis=0))
        return np.asarray(transform.T @ features * is_valid[:, None, span])

    gram, centred = np.eye(size), design.targets - design.offset
    if not design.sample.class_count and _has_dominant_fold(centred[0], folds):
        return None
    projected_targets = (design.z @ design.orthonormal.q).T
    for index, span in enumerate(spans):
        q = compute_coordinates(span)
        gram, projected_targets = gram - q @ q.mT, projected_targets - q @ centred.T[rows[:, span]]
        if index < 16:
            cached[index] = q
    try:
        inverse = np.linalg.inv(np.linalg.cholesky(gram))
    except np.linalg.LinAlgError:
        return None
    if np.abs(inverse).max() > _MAX_AMPLIFICATION:
        return None
    is_included = np.arange(size) < sizes[:, None, None]
    coordinates = (inverse @ projected_targets).mT[:, None] * is_included
    weights = coordinates.reshape(len(folds), -1, size) @ inverse  # (folds, fits × columns, size)

    def iterate_predictions() -> Iterator[HeldOutPredictions]:
        for index, span in enumerate(spans):
            outputs = (
                weights @ (cached[index] if index in cached else compute_coordinates(span))
            ).swapaxes(0, 1)
            outputs = outputs.reshape(len(sizes), len(centred), -1) + design.offset
            valid_mask = is_valid[:, span].ravel()
            outputs = outputs if valid_mask.all() else outputs.compress(valid_mask, axis=-1)
            yield HeldOutPredictions(
                rows[:, span].ravel()[valid_mask], _to_scores(outputs, coding_matrix)
            )

    return iterate_predictions()


def _has_dominant_fold(y: Array, folds: Sequence[Array]) -> bool:
    """Return whether a fold's outliers in centred `y` would swamp its other rows in a downdate."""
    farthest_row = np.abs(y).argmax()
    return any(
        _MAX_OUTLIER_RATIO * np.ptp(np.delete(y, rows)) < abs(y[farthest_row])
        for rows in folds
        if farthest_row in rows
    )


def _to_scores(outputs: Array, coding_matrix: Array) -> Array:
    return to_model_output(outputs if len(coding_matrix) == 1 else coding_matrix @ outputs)
