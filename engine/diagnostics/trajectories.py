"""The trajectory of gradient descent in a two-parameter family's parameter plane."""

from typing import NamedTuple

import numpy as np

from engine.core.sample import Array
from engine.models.base import Model
from engine.principles.drift import ShiftedModel, shift_sample
from engine.principles.early_stopping import EarlyStoppingResult
from engine.principles.stochastic_approximation import StochasticResult
from engine.selection.principle import LearningProblem

from .context import DiagnosticContext
from .risk_grids import PlaneEvaluator, RiskGrid, find_parameter_plane


class SurfaceTrajectory(NamedTuple):
    grid: RiskGrid  # of the risk that the descent minimizes
    parameters: Array  # (steps, 2)


class DriftTrajectory(NamedTuple):
    """A trajectory under drift, where there is no fixed risk surface."""

    parameter_names: tuple[str, str]
    parameters: Array  # (steps, 2)
    optima: Array | None  # (steps, 2): the true risk's minimum at each step, if visible


def compute_early_stopping_trajectory(
    context: DiagnosticContext[EarlyStoppingResult],
) -> SurfaceTrajectory | None:
    """Return the trajectory on the training set's risk, or None without a parameter plane."""
    problem = context.problem.with_sample(context.principle_result.training)
    evaluator = _build_plane_evaluator(context, problem)
    return _compute_surface_trajectory(evaluator, use_true_risk=False) if evaluator else None


def compute_stochastic_trajectory(
    context: DiagnosticContext[StochasticResult],
) -> SurfaceTrajectory | DriftTrajectory | None:
    """Return the trajectory, or None without a parameter plane."""
    principle = context.principle_result.principle
    if not (evaluator := _build_plane_evaluator(context, context.problem)):
        return None
    if principle.drift:
        offsets = context.principle_result.run.drift_offsets
        optima = _compute_drifting_optima(evaluator, offsets) if context.is_truth_visible else None
        return DriftTrajectory(evaluator.plane.parameter_names, _get_parameters(evaluator), optima)
    # With freshly sampled points, the updates minimize the true risk.
    use_true_risk = principle.points == "fresh" and context.is_truth_visible
    return _compute_surface_trajectory(evaluator, use_true_risk)


def _build_plane_evaluator(
    context: DiagnosticContext, problem: LearningProblem
) -> PlaneEvaluator | None:
    has_plane = find_parameter_plane(problem.family, problem.sample, problem.loss) is not None
    return PlaneEvaluator(context, problem) if has_plane else None


def _get_parameters(evaluator: PlaneEvaluator) -> Array:
    models = evaluator.context.candidate_path.models
    return evaluator.context.get_or_compute(
        "trajectory", lambda: np.array([evaluator.plane.extract_parameters(m) for m in models])
    )


def _compute_surface_trajectory(
    evaluator: PlaneEvaluator, use_true_risk: bool
) -> SurfaceTrajectory:
    parameters = _get_parameters(evaluator)
    ranges = evaluator.context.get_or_compute(
        "trajectory ranges", lambda: evaluator.compute_ranges(parameters)
    )
    return SurfaceTrajectory(evaluator.get_grid(use_true_risk, ranges), parameters)


def _compute_drifting_optima(evaluator: PlaneEvaluator, offsets: Array) -> Array:
    """Return the optimal parameters at each recorded step. `offsets` has every step's drift."""
    plane, problem = evaluator.plane, evaluator.problem
    sample, initial_offset = problem.sample, float(offsets[0])
    optimum = evaluator.find_local_minimum(use_true_risk=True)[:2]
    if sample.task in ("regression", "classification"):
        final_model = plane.build_model(*optimum)
        initial_model: Model = ShiftedModel(
            model=final_model, task=sample.task, offset=initial_offset, complexity=0
        )
    else:  # means and centres shift by the same amount for any sample
        final_model = evaluator.plain_fit
        initial_sample = shift_sample(sample, np.full(sample.n, initial_offset))
        initial_model = problem.with_sample(initial_sample).fit_family()
    shift = np.subtract(
        plane.extract_parameters(initial_model), plane.extract_parameters(final_model)
    )
    step_offsets = offsets[np.array(evaluator.context.candidate_path.values)]
    return np.asarray(optimum + np.outer(step_offsets / (initial_offset or 1), shift))
