"""Compare six principles on one family, each selecting its own complexity."""

from collections.abc import Sequence
from copy import replace

import numpy as np

from engine.core.sample import Array, Sample
from engine.models.base import Model
from engine.models.capabilities import OrderedFamily
from engine.models.model_batch import collect_complexities
from engine.principles.bayes import BayesianInference
from engine.principles.early_stopping import EarlyStopping
from engine.principles.mdl import MDL
from engine.principles.penalization import Penalization
from engine.principles.resampling import Resampling
from engine.principles.srm import SRM
from engine.selection.principle import LearningProblem, PrincipleResult

from .experiment import Learner
from .registry import AnyPrinciple

COMPARED_PRINCIPLES: dict[str, AnyPrinciple] = {
    "Penalization": Penalization(),
    "Early stopping": EarlyStopping(),
    "SRM": SRM(),
    "Bayes": BayesianInference(),
    "MDL": MDL(),
    "Cross-validation": Resampling(),
}
_MAX_SCORED_CANDIDATES = 25  # per principle; adjacent candidates on a path hardly differ


def build_comparison_learners(base_learner: Learner, sample: Sample) -> tuple[Learner, ...]:
    """Return one learner per principle, with the family at its maximum candidate complexity."""
    family = base_learner.family
    if (
        isinstance(family, OrderedFamily)
        and family.is_parametric
        and (complexity_values := family.list_complexity_values(sample))
    ):
        family = family.with_complexity(complexity_values[-1])
    return tuple(
        replace(base_learner, family=family, principle=principle, name="")
        for principle in COMPARED_PRINCIPLES.values()
    )


def subsample_candidates(principle_result: PrincipleResult) -> Sequence[Model]:
    models = principle_result.candidate_path.models if principle_result.candidate_path else ()
    return models[:: -(-len(models) // _MAX_SCORED_CANDIDATES) or 1]


def has_distinct_complexities(principle_result: PrincipleResult) -> bool:
    assert principle_result.candidate_path
    return len({model.complexity for model in principle_result.candidate_path.models}) > 1


def estimate_complexities(principle_result: PrincipleResult, problem: LearningProblem) -> Array:
    """Return each candidate's h. If all are equal, interpolate from plain fits of equal loss."""
    assert principle_result.candidate_path
    models, sample = principle_result.candidate_path.models, problem.sample
    if has_distinct_complexities(principle_result) or not isinstance(problem.family, OrderedFamily):
        return collect_complexities(models)

    def compute_mean_losses(models: Sequence[Model]) -> Array:
        compute_losses = problem.loss.compute_losses
        return np.array(
            [
                compute_losses(sample.task, sample.target, m.compute_training_output(sample)).mean()
                for m in models
            ]
        )

    reference_models = problem.fit_candidates().models
    negated_losses = -np.minimum.accumulate(compute_mean_losses(reference_models))
    complexities: Array = np.interp(
        -np.minimum.accumulate(compute_mean_losses(models)),
        negated_losses,
        [reference_model.complexity for reference_model in reference_models],
    )
    return complexities
