"""Predictions at points that a fit did not see, out of fold or in a test table, with scores."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from engine.core.lazy_dataclass import dataclass
from engine.core.progress import map_with_progress
from engine.core.sample import Array, Sample
from engine.core.splitting import open_fold
from engine.models.base import Model
from engine.models.losses import TASK_LOSSES
from engine.selection.cross_validation import Estimate, estimate_mean_loss

SIGNIFICANCE_LEVEL = 0.05


@dataclass(frozen=True, eq=False)
class Predictions:
    """One entry for each row of `sample`."""

    sample: Sample
    losses: Array  # in the task's loss
    values: Array  # regression: f(x); classification: the class index; otherwise empty
    # Classification: (n, classes). Only a ranking, unless the learner `has_probabilities`.
    probabilities: Array
    folds: Sequence[Array] = ()  # the rows of each fold, if the predictions are out of fold

    @cached_property
    def risk(self) -> Estimate:
        return estimate_mean_loss(self.losses)

    @cached_property
    def r_squared(self) -> float | None:
        is_regression = self.sample.task == "regression"
        return compute_r_squared(self.risk.value, self.sample.y) if is_regression else None

    @cached_property
    def confusion_matrix(self) -> Array | None:
        """The counts, with a row for each true class and a column for each predicted class."""
        if not (count := self.sample.class_count):
            return None
        cell_indices = count * self.sample.y + self.values
        return np.bincount(cell_indices, minlength=count**2).reshape(count, count)


def compute_r_squared(mean_squared_error: float, y: Array) -> float | None:
    """Return 1 − `mean_squared_error` / (variance of `y`), or None if that is undefined."""
    variance = float(y.var())
    is_defined = variance and np.ptp(y) and not np.isnan(mean_squared_error)
    return 1 - mean_squared_error / variance if is_defined else None


# Returns the model's output at each fold without a refit, or None for a fold that needs one.
FoldShortcut = Callable[[Sequence[Array]], tuple[Model, Sequence[Array | None]]]


def predict_sample(model: Model, sample: Sample) -> Predictions:
    return Predictions(sample, *_score_output(model, sample, model.compute_output(sample.x)))


def _score_output(
    model: Model, sample: Sample, output: Array, rows: Array | slice = slice(None)
) -> tuple[Array, Array, Array]:
    """Return the losses, values and probabilities of `Predictions`, for the `output` at `rows`."""
    losses = TASK_LOSSES[sample.task].compute_losses(sample.task, sample.target[rows], output)
    empty = np.empty((len(output), 0))
    if sample.class_count:
        return losses, output.argmax(axis=-1), model.to_probabilities(output)
    return losses, output if sample.task == "regression" else empty, empty


def predict_out_of_fold(
    fit: Callable[[Sample], Model],
    sample: Sample,
    folds: Sequence[Array],
    shortcut: FoldShortcut | None = None,
) -> Predictions:
    """Predict each of `folds`, which partition the rows, with a fit to the others."""
    model, outputs = shortcut(folds) if shortcut else (None, [None] * len(folds))

    def predict_fold(index: int) -> tuple[Array, Array, Array]:
        if model and (output := outputs[index]) is not None:
            return _score_output(model, sample, output, folds[index])
        with open_fold(sample, folds[index]) as (training, held_out):
            fold_model = fit(training)
            return _score_output(fold_model, held_out, fold_model.compute_output(held_out.x))

    row_order = np.empty(sample.n, np.intp)
    row_order[np.concatenate(folds)] = np.arange(sample.n)
    blocks = zip(*map_with_progress(predict_fold, range(len(folds))), strict=True)
    losses, values, probabilities = (np.concatenate(b).take(row_order, axis=0) for b in blocks)
    return Predictions(sample, losses, values, probabilities, folds)


@dataclass(frozen=True, eq=False, kw_only=True)
class ConstantModel(Model):
    """The baseline, which ignores x: the mean of y, or the frequencies of the classes."""

    output: Array

    @classmethod
    def fit(cls, sample: Sample) -> ConstantModel:
        if sample.class_count:
            frequencies = np.bincount(sample.y, minlength=sample.class_count) / sample.n
            return cls(output=frequencies, complexity=sample.class_count - 1)
        return cls(output=sample.y.mean(), complexity=1)

    def predict_folds(self, sample: Sample, folds: Sequence[Array]) -> tuple[Model, list[Array]]:
        """The `FoldShortcut` of this fit to `sample`, for at least two `folds`."""
        if count := sample.class_count:
            sums = np.array([np.bincount(sample.y[rows], minlength=count) for rows in folds])
        else:
            sums = np.array([sample.y[rows].sum() for rows in folds])
        training_sums = (1 - np.eye(len(folds))) @ sums
        return self, [
            np.full((len(rows), *total.shape), total / (sample.n - len(rows)))
            for total, rows in zip(training_sums, folds, strict=True)
        ]

    def compute_output(self, x: Array) -> Array:
        return np.broadcast_to(self.output, (len(x), *self.output.shape))

    def to_probabilities(self, scores: Array) -> Array:
        return scores


def compute_paired_p_value(first: Predictions, second: Predictions) -> float:
    """Return the two-sided p-value for equal risks, from predictions on the same folds.

    The folds share most of their training rows, so a plain t-test would be too confident. This is
    the corrected one of Nadeau and Bengio (2003).
    """
    from scipy.special import stdtr

    if not (np.isfinite(first.risk.value) and np.isfinite(second.risk.value)):
        return 1.0
    differences = np.array([(first.losses[r] - second.losses[r]).mean() for r in first.folds])
    # Equal models differ by rounding errors, which can be consistent from fold to fold.
    if abs(differences.mean()) <= 1e-9 * abs(first.risk.value) + first.sample.rounding_error:
        return 1.0
    k = len(differences)
    error = float(differences.std(ddof=1) * np.sqrt(1 / k + 1 / (k - 1)))
    return float(2 * stdtr(k - 1, -abs(differences.mean()) / error)) if error else 0.0


def find_significant_best(
    candidates: Sequence[Predictions | None], baseline: Predictions | None
) -> int | None:
    """Return the index of the candidate that beats every other and `baseline`, if one does."""
    scored = {index: each for index, each in enumerate(candidates) if each}
    if len(scored) < 2:
        return None
    best_index = min(scored, key=lambda i: np.nan_to_num(scored[i].risk.value, nan=np.inf))
    best = scored.pop(best_index)
    is_significant = all(
        best.risk.value < rival.risk.value
        and compute_paired_p_value(best, rival) < SIGNIFICANCE_LEVEL
        for rival in filter(None, [*scored.values(), baseline])
    )
    return best_index if is_significant else None
