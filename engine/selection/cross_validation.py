"""Risk estimates from the sample alone: cross-validation and leave-one-out."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import starmap
from typing import NamedTuple

import numpy as np

from engine.core.progress import iterate_chunks, map_with_progress
from engine.core.sample import Array, Sample
from engine.core.splitting import open_fold
from engine.models.base import DensityModel, Model
from engine.models.losses import TASK_LOSSES, Loss
from engine.models.model_batch import HeldOutPredictions, ModelBatch


class Estimate(NamedTuple):
    """A number and its standard error."""

    value: float
    error: float = 0.0


class CandidateEstimates(NamedTuple):
    """A value and its standard error for each candidate."""

    values: Array
    errors: Array

    def get_estimate(self, index: int) -> Estimate:
        return Estimate(float(self.values[index]), float(self.errors[index]))


LossFunction = Callable[[Model, Sample], Array]
_BLOCK_SIZE = 1 << 16  # losses per block, to fit the CPU cache


def compute_task_losses(sample: Sample, output: Array, loss: Loss | None = None) -> Array:
    """Return each point's loss. Throughout this module, `loss=None` means the task's loss."""
    return (loss or TASK_LOSSES[sample.task]).compute_losses(sample.task, sample.target, output)


def compute_point_losses(model: Model, sample: Sample, loss: Loss | None = None) -> Array:
    """Return the loss at each point of `sample`, which need not be the training sample."""
    return compute_task_losses(sample, model.compute_output(sample.x), loss)


def compute_squared_error_losses(model: Model, sample: Sample) -> Array:
    """Return ∫f² − 2f(x), whose mean is ∫(f − p)² minus a constant; finite where f is zero."""
    assert isinstance(model, DensityModel)
    return np.asarray(model.integrate_square() - 2 * np.exp(model.compute_output(sample.x)))


def compute_empirical_risk(model: Model, sample: Sample, loss: Loss | None = None) -> float:
    return float(compute_task_losses(sample, model.compute_training_output(sample), loss).mean())


def estimate_mean_loss(losses: Array) -> Estimate:
    return _to_estimates([_compute_moments(losses[None].astype(float))]).get_estimate(0)


def cross_validate(
    fit: Callable[[Sample], Sequence[Model]],
    sample: Sample,
    held_out_rows: Sequence[Array],
    compute_losses: LossFunction = compute_point_losses,
) -> CandidateEstimates:
    """Estimate the mean loss on `held_out_rows` of each model that `fit` returns."""

    def compute_fold_moments(rows: Array) -> Array:
        with open_fold(sample, rows) as (training, held_out):
            return _compute_loss_moments(fit(training), held_out, compute_losses)

    return _to_estimates(map_with_progress(compute_fold_moments, held_out_rows))


def cross_validate_models(
    models: Sequence[Model],
    refit: Callable[[Sample], Sequence[Model]],
    sample: Sample,
    held_out_rows: Sequence[Array],
    loss: Loss | None = None,
) -> CandidateEstimates:
    """Cross-validate `models` by a closed form if they have one, else with `refit`."""
    if (
        isinstance(models, ModelBatch)
        and models.predict_held_out
        and not sample.has_encoded_inputs
        and (blocks := models.predict_held_out(held_out_rows))
    ):
        return _score_held_out_predictions(blocks, sample, loss)
    return cross_validate(refit, sample, held_out_rows, partial(compute_point_losses, loss=loss))


def compute_leave_one_out_risks(
    models: Sequence[Model], sample: Sample, loss: Loss | None = None
) -> CandidateEstimates:
    """Estimate the leave-one-out risks of a smoother's `models`, at the cost of one fit each."""
    if isinstance(models, ModelBatch) and models.predict_leave_one_out:
        return _score_held_out_predictions(models.predict_leave_one_out(), sample, loss)
    blocks = map_with_progress(
        lambda m: _score_held_out_predictions(
            [HeldOutPredictions(slice(None), m.predict_leave_one_out()[None])], sample, loss
        ),
        models,
    )
    return CandidateEstimates(*np.concatenate(blocks, axis=1))


def compute_empirical_risks(
    models: Sequence[Model], sample: Sample, loss: Loss | None = None
) -> Array:
    def compute_losses(model: Model, points: Sample) -> Array:
        return compute_task_losses(points, model.compute_training_output(points), loss)

    return np.asarray(_compute_loss_moments(models, sample, compute_losses)[1] / sample.n)


def _compute_loss_moments(
    models: Sequence[Model], sample: Sample, compute_losses: LossFunction
) -> Array:
    if not isinstance(models, ModelBatch):
        return np.array(
            map_with_progress(lambda model: _compute_moments(compute_losses(model, sample)), models)
        ).T
    blocks = map(sample.take_rows, iterate_chunks(sample.n, _BLOCK_SIZE // len(models)))
    return np.asarray(
        sum(_compute_moments(compute_losses(models.stacked_model, points)) for points in blocks)
    )


def _score_held_out_predictions(
    blocks: Iterable[HeldOutPredictions], sample: Sample, loss: Loss | None
) -> CandidateEstimates:
    def compute_block_moments(rows: Array | slice, outputs: Array) -> Array:
        block_moments = _compute_moments(compute_task_losses(sample.take_rows(rows), outputs, loss))
        # A missing prediction has infinite loss, but the 0/1 loss does not propagate NaN.
        is_undefined = (
            np.isnan(outputs).any(axis=(1, 2)) if sample.class_count else np.isnan(block_moments[1])
        )
        block_moments[1:, is_undefined] = np.inf
        return block_moments

    return _to_estimates(starmap(compute_block_moments, blocks))


def _compute_moments(losses: Array) -> Array:
    """Return the count, sum and sum of squares over the last axis, stacked as (3, ...)."""
    with np.errstate(invalid="ignore", over="ignore"):
        totals = losses.sum(axis=-1)
        return np.array([np.full_like(totals, losses.shape[-1]), totals, np.vecdot(losses, losses)])


def _to_estimates(moments: Iterable[Array]) -> CandidateEstimates:
    with np.errstate(invalid="ignore", over="ignore"):
        count, total, squares = np.asarray(sum(moments))
        mean = total / count
        standard_error = np.sqrt(
            np.maximum(squares / count - mean**2, 0) / np.maximum(count - 1, 1)
        )
    return CandidateEstimates(mean, np.where(np.isfinite(squares), standard_error, 0))
