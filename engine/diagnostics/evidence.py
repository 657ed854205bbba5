"""The Bayesian evidence P(Z) by model and by prior width."""

from typing import NamedTuple

from engine.core.progress import track_subtask
from engine.core.sample import Array
from engine.posteriors.model_comparison import ModelComparison
from engine.principles.bayes import BayesResult

from .candidate_risks import PathRisks, evaluate_path
from .context import DiagnosticContext


class ModelEvidence(NamedTuple):
    comparison: ModelComparison
    risks: PathRisks


class PriorWidthEvidence(NamedTuple):
    """ln P(Z) of the displayed model at each prior width, and the risks at those widths."""

    log_evidence: Array
    risks: PathRisks
    # If models were compared: the same for the adjacent models, by index in the candidate path.
    adjacent_log_evidence: dict[int, Array]


def compare_models(context: DiagnosticContext[BayesResult]) -> ModelComparison:
    """Return the principle's own comparison, or make one if the model was set manually."""
    result = context.principle_result
    return result.mixture.comparison or result.requested_principle.compare_models(context.problem)


def compute_model_evidence(context: DiagnosticContext[BayesResult]) -> ModelEvidence:
    comparison = compare_models(context)
    return ModelEvidence(comparison, evaluate_path(context, comparison.candidate_path))


def compute_prior_width_evidence(context: DiagnosticContext[BayesResult]) -> PriorWidthEvidence:
    result, problem = context.principle_result, context.problem
    compare_widths = result.requested_principle.compare_prior_widths
    family, adjacent_log_evidence = result.family, {}
    if result.candidate_path:
        # A wide prior penalizes complex models more, so include the adjacent models.
        families = list(map(problem.ordered_family.with_complexity, result.candidate_path.values))
        index = context.learner_result.displayed_index
        family = families[index]
        with track_subtask(0, 3):
            adjacent_log_evidence = {
                i: compare_widths(problem, families[i]).log_evidence
                for i in (index - 1, index + 1)
                if 0 <= i < len(families)
            }
    with track_subtask(1, 3):
        comparison = compare_widths(problem, family)
    with track_subtask(2, 3):
        risks = evaluate_path(context, comparison.candidate_path)
    return PriorWidthEvidence(comparison.log_evidence, risks, adjacent_log_evidence)
