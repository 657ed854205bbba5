"""The empirical and true risk along a path of candidate models."""

from typing import NamedTuple

from engine.core.progress import track_subtask
from engine.evaluation.validation_curve import ValidationCurve
from engine.selection.principle import CandidatePath

from .context import DiagnosticContext


class PathRisks(NamedTuple):
    candidate_path: CandidatePath
    curve: ValidationCurve


def evaluate_path(context: DiagnosticContext, candidate_path: CandidatePath) -> PathRisks:
    return PathRisks(candidate_path, context.evaluator.get_validation_curve(candidate_path))


def compute_path_risks(context: DiagnosticContext) -> PathRisks:
    """Evaluate the candidates that the principle itself compared or stepped through."""
    return evaluate_path(context, context.candidate_path)


def compute_alternative_risks(context: DiagnosticContext) -> PathRisks:
    """Fit and evaluate the alternatives to a manually set complexity."""
    with track_subtask(0, 2):
        candidate_path = context.learner_result.learner.principle.list_candidates(context.problem)
    assert candidate_path
    with track_subtask(1, 2):
        return evaluate_path(context, candidate_path)
