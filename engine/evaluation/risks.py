"""Compute a fit's empirical, true and cross-validated risks. Learners never see the truth."""

from collections.abc import Callable, Sequence
from dataclasses import field, replace
from functools import partial

import numpy as np

from engine.core.cache import cache_for_sample
from engine.core.errors import Refusal
from engine.core.lazy_dataclass import dataclass
from engine.core.progress import checkpoint
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array, Sample, Task
from engine.core.splitting import split_folds
from engine.models.base import DensityModel, Model
from engine.models.losses import TASK_LOSSES, Loss, select_label_scores
from engine.selection.cross_validation import (
    CandidateEstimates,
    Estimate,
    compute_point_losses,
    compute_task_losses,
    cross_validate,
)
from engine.sources.base import MAX_QUADRATURE_LEVEL, GroundTruth, QuadratureRule

from .error_rates import get_error_rate_integrator, has_error_rate_integrator
from .predictions import FoldShortcut, Predictions, predict_out_of_fold

FOLD_COUNT = 10
MAX_ROUNDING_AMPLIFICATION = 1e9  # of `Sample.rounding_error`, by an ill-conditioned interpolation
_RELATIVE_TOLERANCE = 5e-4  # on the standard error of a true risk
UNDEFINED_RISK_NOTE = "The fit has gaps where it makes no prediction, so its risk is undefined."


@dataclass(frozen=True)
class Risks:
    """A fit's risks, in the task's loss except for `training_loss`. NaN means undefined."""

    empirical: float
    training_loss: float
    true: Estimate | None = None  # irreducible risk + approximation error
    irreducible_risk: float | None = None
    approximation: Estimate | None = None
    cross_validated: Estimate | None = None  # replaces the three above on real data
    squared_error: Estimate | None = None  # ∫(f − p)², where some learner's risk is infinite
    notes: tuple[str, ...] = ()
    out_of_fold: Predictions | None = field(default=None, compare=False)  # on real data
    test: Predictions | None = field(default=None, compare=False)  # if there is a test table

    @property
    def held_out(self) -> Predictions | None:
        """The predictions for the test table, or else those out of fold."""
        return self.test or self.out_of_fold


def compute_training_risks(model: Model, sample: Sample, loss: Loss) -> Risks:
    output = model.compute_training_output(sample)
    training_loss = float(loss.compute_losses(sample.task, sample.target, output).mean())
    empirical = float(compute_task_losses(sample, output).mean())
    amplification = MAX_ROUNDING_AMPLIFICATION if model.complexity >= sample.n else 1
    if sample.task == "regression" and empirical <= amplification * sample.rounding_error:
        empirical = training_loss = 0.0
    return Risks(empirical, training_loss if model.has_training_loss else np.nan)


def zero_rounding_error(risks: Risks, sample: Sample) -> Risks:
    """Return `risks` with 0 for each risk on new points that is only floating-point error."""

    def zero_estimate(estimate: Estimate | None) -> Estimate | None:
        return Estimate(0.0) if estimate and estimate.value <= sample.rounding_error else estimate

    if sample.task != "regression":
        return risks
    return replace(
        risks,
        true=zero_estimate(risks.true),
        approximation=zero_estimate(risks.approximation),
        cross_validated=zero_estimate(risks.cross_validated),
    )


def compute_excess_loss(task: Task, output: Array, rule: QuadratureRule) -> Array:
    """Return the expected loss of `output` minus that of the truth, at each node of `rule`."""
    if task == "classification":
        predicted_classes = output.argmax(axis=-1)
        posterior = np.broadcast_to(rule.true_output, output.shape)
        return np.asarray(
            rule.true_output.max(axis=-1) - select_label_scores(predicted_classes, posterior)
        )
    if task == "density":
        return np.asarray(rule.true_output - output)
    return TASK_LOSSES[task].compute_losses(
        task, rule.x if task == "quantization" else rule.true_output, output
    )


def compute_approximation_error(model: Model, task: Task, rule: QuadratureRule) -> Estimate:
    with np.errstate(over="ignore"):
        excess = compute_excess_loss(task, model.compute_output(rule.x), rule)
    if not np.isfinite(excess).all():
        return Estimate(np.nan if np.isnan(excess).any() else np.inf)
    scale = float(np.abs(excess).max()) or 1.0  # rescale: the standard error squares these values
    value, error = rule.integrate(excess / scale)
    return Estimate(max(float(value), 0.0) * scale, float(error) * scale)


def integrate_squared_error(model: DensityModel, rule: QuadratureRule) -> Estimate:
    """Return ∫(f − p)² = ∫f² + E[p − 2f], which is finite even where f is zero."""
    value, error = rule.integrate(
        np.exp(rule.true_output) - 2 * np.exp(model.compute_output(rule.x))
    )
    return Estimate(max(model.integrate_square() + float(value), 0.0), float(error))


def integrate_adaptively(
    integrate: Callable[[QuadratureRule], Estimate],
    truth: GroundTruth,
    baseline: float,
    first_level: int = 1,
    tolerance: float = _RELATIVE_TOLERANCE,
) -> Estimate:
    """Refine the rule until the standard error is within `tolerance` × (integral + `baseline`)."""
    for level in range(first_level, MAX_QUADRATURE_LEVEL + 1):
        checkpoint(level / (MAX_QUADRATURE_LEVEL + 1))
        estimate = integrate(truth.get_quadrature_rule(level))
        if not estimate.error > tolerance * (estimate.value + baseline):
            break
    return estimate


def integrate_squared_error_adaptively(model: DensityModel, truth: GroundTruth) -> Estimate:
    return integrate_adaptively(lambda rule: integrate_squared_error(model, rule), truth, 0.0)


def get_tolerance_baseline(task: Task, truth: GroundTruth) -> float:
    """Return what to add to an approximation error to get the scale of its tolerance."""
    if task == "density":  # its risk shifts with the units of x, so the tolerance is absolute
        return 1.0
    return truth.irreducible_risk if np.isfinite(truth.irreducible_risk) else 0.0


def integrate_excess_risk(model: Model, task: Task, truth: GroundTruth) -> Estimate:
    """Return the approximation error of `model`, to the precision of the table of risks."""
    if has_error_rate_integrator(task, truth):
        return get_error_rate_integrator(truth).integrate(model)
    # An error rate's integrand jumps, so a coarse rule can pass the error test by chance.
    first_level = MAX_QUADRATURE_LEVEL if task == "classification" else 1
    integrate = partial(compute_approximation_error, model, task)
    return integrate_adaptively(integrate, truth, get_tolerance_baseline(task, truth), first_level)


def add_true_risks(risks: Risks, model: Model, task: Task, truth: GroundTruth) -> Risks:
    irreducible_risk, excess = truth.irreducible_risk, integrate_excess_risk(model, task, truth)
    notes, squared_error_estimate = [], None
    if np.isinf(irreducible_risk):
        notes.append(
            "This noise has no finite variance, so every fit's risk is infinite. "
            "Compare the approximation errors, ∫(f − g)²."
        )
    if np.isnan(excess.value):
        notes.append(UNDEFINED_RISK_NOTE)
    if np.isinf(excess.value) and isinstance(model, DensityModel):
        squared_error_estimate = integrate_squared_error_adaptively(model, truth)
        notes.append(
            "The true risk is infinite, since new points can fall where f is zero. "
            "Compare the integrated squared error, ∫(f − p)²."
        )
    if (training_truth := truth.training_truth) and np.isfinite(irreducible_risk + excess.value):
        unshifted_excess = integrate_excess_risk(model, task, training_truth).value
        notes.append(
            "The true risk is for the test inputs. Without the shift it would be "
            f"{training_truth.irreducible_risk + unshifted_excess:.3g}."
        )
    total = Estimate(irreducible_risk + excess.value, excess.error)
    return Risks(
        risks.empirical,
        risks.training_loss,
        total,
        irreducible_risk,
        excess,
        None,
        squared_error_estimate,
        tuple(notes),
    )


def estimate_risks_by_cross_validation(
    fit: Callable[[Sample], Sequence[Model]],
    sample: Sample,
    streams: RandomStreams,
    compute_losses: Callable[[Model, Sample], Array] = compute_point_losses,
) -> CandidateEstimates:
    """Estimate the true risks on real data, with folds independent of any principle's split."""
    return cross_validate(fit, sample, _split_assessment_folds(sample, streams), compute_losses)


def _split_assessment_folds(sample: Sample, streams: RandomStreams) -> list[Array]:
    split = partial(split_folds, sample, FOLD_COUNT, streams, "assessment")
    return cache_for_sample(sample, ("assessment", streams), split)


def add_cross_validated_risk(
    risks: Risks,
    fit: Callable[[Sample], Model],
    sample: Sample,
    streams: RandomStreams,
    shortcut: FoldShortcut | None = None,
) -> Risks:
    predictions = None
    try:
        folds = _split_assessment_folds(sample, streams)
        predictions = predict_out_of_fold(fit, sample, folds, shortcut if len(folds) > 1 else None)
        estimate = predictions.risk
        note = "A held-out point fell where the fit has no prediction or no density."
    except Refusal as refusal:
        estimate, note = Estimate(np.nan), f"Cross-validation failed on a fold. {refusal}"
    notes = () if np.isfinite(estimate.value) else (note,)
    return replace(risks, cross_validated=estimate, notes=notes, out_of_fold=predictions)
