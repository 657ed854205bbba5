"""Validation curves: the empirical and true risk of each candidate model."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from engine.core.lazy_dataclass import dataclass
from engine.core.progress import map_with_progress, track_subtask
from engine.core.sample import Array, Sample, Task
from engine.models.base import DensityModel, Model
from engine.models.model_batch import ModelBatch
from engine.selection.cross_validation import CandidateEstimates, Estimate, compute_empirical_risks
from engine.selection.principle import CandidatePath
from engine.sources.base import GroundTruth, QuadratureRule

from .error_rates import get_error_rate_integrator, has_error_rate_integrator
from .risks import (
    compute_approximation_error,
    compute_excess_loss,
    get_tolerance_baseline,
    integrate_adaptively,
    integrate_squared_error,
)

# On the standard error of a plotted risk, relative to the risk: about a pixel.
_PLOT_TOLERANCE = 3e-3
_SQUARED_ERROR_TOLERANCE = 1e-2  # ∫(f − p)² has no floor, so its axis spans a wider ratio


@dataclass(frozen=True, eq=False)
class ValidationCurve:
    empirical: Array
    risk: Array  # true, or cross-validated on real data
    approximation: Array | None = None
    squared_error: Array | None = None  # where some density's risk is infinite
    # The standard errors of the quadrature: of `risk` and `approximation`, and of `squared_error`.
    risk_errors: Array | None = None
    squared_error_errors: Array | None = None


def compute_validation_curve(
    candidate_path: CandidatePath,
    sample: Sample,
    truth: GroundTruth | None,
    estimates: CandidateEstimates | None,
) -> ValidationCurve:
    """Compute each candidate's risks. `estimates` replace the true risks if `truth` is None."""
    with track_subtask(0, 2):
        empirical = compute_empirical_risks(candidate_path.models, sample)
    if truth is None:
        assert estimates
        return ValidationCurve(empirical, estimates.values)
    with track_subtask(1, 2):
        models = candidate_path.evaluation_models or candidate_path.models
        excess, errors = np.transpose(_integrate_excess_risks(models, sample.task, truth))
        squared_errors = squared_error_errors = None
        if sample.task == "density" and np.isinf(excess).any():
            densities = [model for model in models if isinstance(model, DensityModel)]
            squared_errors, squared_error_errors = np.transpose(
                map_with_progress(
                    lambda model: _integrate_for_plot(
                        partial(integrate_squared_error, model),
                        truth,
                        0.0,
                        _SQUARED_ERROR_TOLERANCE,
                    ),
                    densities,
                )
            )
        risk = truth.irreducible_risk + excess
        return ValidationCurve(
            empirical, risk, excess, squared_errors, errors, squared_error_errors
        )


def _integrate_for_plot(
    integrate: Callable[[QuadratureRule], Estimate],
    truth: GroundTruth,
    baseline: float,
    tolerance: float,
) -> Estimate:
    # Above two inputs the error falls too slowly for refining every candidate to pay.
    tolerance = tolerance if len(truth.bounds) <= 2 else np.inf
    return integrate_adaptively(integrate, truth, baseline, 0, tolerance)


def _integrate_excess_risks(
    models: Sequence[Model], task: Task, truth: GroundTruth
) -> list[Estimate]:
    """Return the approximation error of each of `models`, to the precision of a plot."""
    if has_error_rate_integrator(task, truth):
        return map_with_progress(get_error_rate_integrator(truth, for_plot=True).integrate, models)
    baseline, coarse_estimates = get_tolerance_baseline(task, truth), []
    if isinstance(models, ModelBatch):
        rule = truth.get_quadrature_rule(0)
        with np.errstate(over="ignore", invalid="ignore"):
            output = models.stacked_model.compute_output(rule.x)
            values, errors = rule.integrate(compute_excess_loss(task, output, rule))
        coarse_estimates = list(map(Estimate, values.tolist(), errors.tolist(), strict=True))

    def integrate_candidate(index: int) -> Estimate:
        if coarse_estimates:
            estimate = coarse_estimates[index]
            if estimate.error <= _PLOT_TOLERANCE * (estimate.value + baseline):
                return estimate
        integrate = partial(compute_approximation_error, models[index], task)
        return _integrate_for_plot(integrate, truth, baseline, _PLOT_TOLERANCE)

    return map_with_progress(integrate_candidate, range(len(models)))
