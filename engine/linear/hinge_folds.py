"""Out-of-fold predictions of a linear support vector machine, with the folds solved in one batch.

A small fit's time is the fixed cost of numpy's calls, which a batch shares. Each fold keeps the
points near the margin of the whole sample's fit, and pools the rest. That choice changes only the
time: a solution counts only if it is the unique minimum over all of the fold's training points.
"""

from collections.abc import Callable, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from engine.core.progress import iterate_chunks
from engine.core.sample import Array, Sample
from engine.core.splitting import open_fold
from engine.models.bases import Basis
from engine.models.linear_model import LinearModel, build_coding_matrix
from engine.models.losses import HingeLoss, compute_margins, encode_signs
from engine.solvers.interior_point import minimize_pooled

from .fold_predictions import has_tied_scores

_MAX_TERMS, _MAX_FEATURE_VALUES = 40, 1 << 22
_MAX_CONDITION = 1e7  # Σ variance / λ, above which a fit needs the coordinates of `PenaltySpectrum`
_MAX_BATCH_VALUES = 150_000
_SUBSET_FACTOR = 1.2  # times √(n · terms), which is the order of the points that cross the margin
_ROUND_COUNT = 3  # each doubles the subset
_KINK_TOLERANCE = 1e-7
_TIE_TOLERANCE = 1e-4  # the solver's error in a score reaches 1e-5 at a degenerate minimum


class _FoldProblem(NamedTuple):
    """The loss of one class in one fold: Σ max(0, 1 − sign·w·x) over the training points."""

    features: Array  # (size, n)
    signs: Array  # (n,): ±1, or 0 for a held-out point
    is_violator: Array  # (n,): whether the point is predicted to be inside the margin
    distances: Array  # (n,): from the margin; the nearest points are not pooled

    def pool_points(self, subset_size: int) -> tuple[Array, Array]:
        """Return the mask of the pooled points, and the columns: the subset, then their sum / n."""
        subset = self.distances.argpartition(subset_size - 1)[:subset_size]
        is_pooled = self.signs != 0
        is_pooled[subset] = False
        pooled_sum = self.features @ (self.signs * (is_pooled & self.is_violator))
        columns = self.features.take(subset, axis=1) * self.signs.take(subset)
        return is_pooled, np.column_stack([columns, pooled_sum / len(self.signs)])


def predict_hinge_folds(
    model: LinearModel,
    build_basis: Callable[[Sample], Basis],
    strength: float,
    sample: Sample,
    folds: Sequence[Array],
) -> list[Array | None]:
    """Implement `Principle.predict_folds` for `model`, which minimizes hinge + `strength`·Σw²."""
    n, size = sample.n, model.basis.size
    outputs: list[Array | None] = [None] * len(folds)
    if size > _MAX_TERMS or n * size > _MAX_FEATURE_VALUES:
        return outputs
    signs = np.ascontiguousarray(encode_signs(sample.y, sample.class_count).T)
    residuals = 1 - compute_margins(sample.y, model.compute_training_output(sample)).T
    subset_size = round(_SUBSET_FACTOR * (n * size) ** 0.5)
    # A constant score has all the other classes on its margin, so its points cannot be pooled.
    is_constant = (np.abs(residuals) < _KINK_TOLERANCE).sum(axis=1) > subset_size
    if is_constant.sum() > 1:  # their scores would tie
        return outputs
    subset_sizes = np.where(is_constant, n, subset_size)
    coding_matrix = build_coding_matrix(sample.class_count, HingeLoss)
    l2 = strength * (np.arange(size) > 0)
    batch_size = _MAX_BATCH_VALUES // (size * int(subset_sizes.sum()))
    for chunk in iterate_chunks(len(folds), batch_size):
        problems, fold_features = [], {}
        for index in range(len(folds))[chunk]:
            features = _build_fold_features(build_basis, strength, sample, folds[index])
            if features is not None and len(features) == size:
                fold_features[index], fold_signs = features, signs.copy()
                distances = np.abs(residuals) / np.linalg.norm(features, axis=0)
                fold_signs[:, folds[index]], distances[:, folds[index]] = 0, np.inf
                rows = zip(fold_signs, residuals > 0, distances, strict=True)
                problems += [_FoldProblem(features, *row) for row in rows]
        solutions = np.empty((len(fold_features), len(signs), size))
        for count in set(subset_sizes.tolist()):
            is_selected = np.tile(subset_sizes == count, (len(solutions), 1))
            selected = list(compress(problems, is_selected.ravel()))
            solutions[is_selected] = _solve_problems(selected, l2, count)
        for (index, features), weights in zip(fold_features.items(), solutions, strict=True):
            scores = (coding_matrix @ weights @ features.take(folds[index], axis=1)).T
            if not (np.isnan(scores).any() or has_tied_scores(scores, _TIE_TOLERANCE)):
                outputs[index] = scores
    return outputs


def _build_fold_features(
    build_basis: Callable[[Sample], Basis], strength: float, sample: Sample, rows: Array
) -> Array | None:
    """Return the basis of the fold without `rows` at all n points; None if it needs a refit.

    The features are centred, and scaled so that the fold's mean loss can be its sum over n.
    """
    with open_fold(sample, rows) as (training, _):
        if training.absent_class_mask.any():
            return None
        features = np.array(build_basis(training).compute_features(sample.x))
    training_features = np.delete(features[1:], rows, axis=1)
    features[1:] -= training_features.mean(axis=1, keepdims=True)
    features[1:] *= (sample.n / training.n) ** 0.5
    return features if training_features.var(axis=1).sum() < _MAX_CONDITION * strength else None


def _solve_problems(problems: Sequence[_FoldProblem], l2: Array, subset_size: int) -> Array:
    """Return the (problems, size) weights; NaN where no unique minimum was found."""
    solutions, pending = np.full((len(problems), len(l2)), np.nan), list(range(len(problems)))
    for round_index in range(_ROUND_COUNT):
        if not pending:
            break
        n = len(problems[0].signs)
        count = min(subset_size << round_index, n)
        masks, columns = zip(*(problems[i].pool_points(count) for i in pending), strict=True)
        counts = np.append(np.ones(count), n)
        arguments = np.ones(count + 1), counts, HingeLoss().list_pieces(), l2 * n / (count + n)
        batch_weights = minimize_pooled(np.array(columns), *arguments, 0 * l2)
        failed = []
        for index, is_pooled, weights in zip(pending, masks, batch_weights, strict=True):
            problem = problems[index]
            residuals = 1 - problem.signs * (weights @ problem.features)
            if (is_misassigned := is_pooled & ((residuals > 0) != problem.is_violator)).any():
                problem.distances[is_misassigned] = 0
                failed.append(index)
            # The solver returns an interior optimum, so a point on the margin fixes the intercept.
            elif np.abs(residuals).min() < _KINK_TOLERANCE:
                solutions[index] = weights
        pending = failed
    return solutions
