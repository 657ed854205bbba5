"""The regularization path of penalization, and the ridge path that early stopping resembles."""

from typing import NamedTuple

import numpy as np

from engine.core.progress import map_with_progress
from engine.core.sample import Array
from engine.evaluation.risks import compute_training_risks
from engine.evaluation.validation_curve import ValidationCurve
from engine.models.base import Model
from engine.principles.early_stopping import EarlyStoppingResult
from engine.principles.penalization import PenalizationResult, RegularizationPath

from .candidate_risks import PathRisks, evaluate_path
from .context import DiagnosticContext


class PenaltyTradeOff(NamedTuple):
    """The two terms of R_pen along a regularization path."""

    path: RegularizationPath
    training_losses: Array


class RidgeComparison(NamedTuple):
    """The risks of each descent step, and of the ridge fit with equal degrees of freedom."""

    descent: ValidationCurve
    ridge: ValidationCurve


def compute_regularization_path(
    context: DiagnosticContext[PenalizationResult],
) -> RegularizationPath:
    """Return the path from which λ was selected, or fit one if λ was set manually."""
    result = context.principle_result
    if result.path_penalties is None:
        return result.principle.compute_path(context.problem)
    return RegularizationPath(context.candidate_path, result.path_penalties)


def compute_regularization_risks(context: DiagnosticContext[PenalizationResult]) -> PathRisks:
    return evaluate_path(context, compute_regularization_path(context).candidate_path)


def compute_penalty_trade_off(context: DiagnosticContext[PenalizationResult]) -> PenaltyTradeOff:
    path, problem = compute_regularization_path(context), context.problem

    def compute_loss(model: Model) -> float:
        return compute_training_risks(model, problem.sample, problem.loss).training_loss

    training_losses = problem.get_or_compute(
        ("training losses", path.candidate_path),
        lambda: np.array(map_with_progress(compute_loss, path.candidate_path.models)),
    )
    return PenaltyTradeOff(path, training_losses)


def compare_with_ridge(context: DiagnosticContext[EarlyStoppingResult]) -> RidgeComparison:
    ridge_path = context.principle_result.ridge_path
    assert ridge_path
    paths = context.candidate_path, ridge_path
    return RidgeComparison(*map(context.evaluator.get_validation_curve, paths))
