"""Each compared principle's scores on a common complexity axis."""

from typing import NamedTuple

from engine.core.sample import Array
from engine.experiments.principle_comparison import estimate_complexities, has_distinct_complexities
from engine.models.capabilities import OrderedFamily
from engine.models.model_batch import collect_complexities

from .context import DiagnosticContext


class ScoreCurve(NamedTuple):
    """One principle's selection score for each of its candidates."""

    complexities: Array
    scores: Array
    selected_index: int
    is_interpolated: bool  # True if `complexities` are those of plain fits with equal loss


class PlainFitRisks(NamedTuple):
    complexities: Array
    risks: Array  # approximation errors, or cross-validated risks on real data


class PrincipleScores(NamedTuple):
    curves: dict[int, ScoreCurve]  # by learner index, for the learners that selected a candidate
    plain_fits: PlainFitRisks | None


def compute_principle_scores(context: DiagnosticContext) -> PrincipleScores:
    evaluator, learner_results = context.evaluator, context.snapshot.learner_results
    curves = {}
    for index, learner_result in enumerate(learner_results):
        result = learner_result.principle_result
        if result and result.selection_score is not None and result.selected_index is not None:
            curves[index] = ScoreCurve(
                estimate_complexities(result, evaluator.build_problem(learner_result.learner)),
                result.selection_score,
                result.selected_index,
                not has_distinct_complexities(result),
            )
    # The learners share a family, and the last one selects among its plain fits.
    reference = learner_results[-1]
    if not (reference.principle_result and isinstance(reference.learner.family, OrderedFamily)):
        return PrincipleScores(curves, None)
    candidate_path = evaluator.build_problem(reference.learner).fit_candidates()
    curve = evaluator.get_validation_curve(candidate_path)
    risks = curve.risk if curve.approximation is None else curve.approximation
    complexities = collect_complexities(candidate_path.models)
    return PrincipleScores(curves, PlainFitRisks(complexities, risks))
