"""Example 2.5: the likelihood and the true risk as one component collapses onto a point."""

from functools import partial
from typing import NamedTuple

import numpy as np
from msgspec import structs

from engine.core.config import get_field_infos
from engine.core.sample import Array, Sample
from engine.evaluation.risks import Risks
from engine.models.base import Model
from engine.models.unbounded_likelihood import MIN_LOG_SIGMA, UnboundedLikelihoodFamily
from engine.selection.principle import CandidatePath

from .context import DiagnosticContext


class CollapseCurves(NamedTuple):
    """Values at each of `log_sigmas`, which descend."""

    family: UnboundedLikelihoodFamily
    log_sigmas: Array
    log_likelihoods: Array
    lower_bounds: Array  # on `log_likelihoods`
    risks: Array  # true, or cross-validated on real data
    regular_risks: Risks | None  # of the nondegenerate local maximum, if there is one
    crossing: float | None  # the ln σ below which the likelihood exceeds that maximum


def compute_collapse_curves(context: DiagnosticContext) -> CollapseCurves:
    evaluator, family, sample = context.evaluator, context.problem.family, context.snapshot.sample
    assert isinstance(family, UnboundedLikelihoodFamily)
    # Reset the other fields, so that the cache keys do not depend on `log_sigma`.
    unsnapped_family = type(family)(point=family.point)
    candidate_path, crossing = evaluator.get_or_compute(
        ("collapse", unsnapped_family),
        lambda: (_build_path(unsnapped_family, sample), family.find_crossing_log_sigma(sample)),
    )
    curve = evaluator.get_validation_curve(candidate_path)
    regular_learner = structs.replace(context.learner_result.learner, family=unsnapped_family)
    log_sigmas = np.array(candidate_path.values, float)
    return CollapseCurves(
        family=family,
        log_sigmas=log_sigmas,
        log_likelihoods=-sample.n * curve.empirical,
        lower_bounds=family.compute_bound_constant(sample) - log_sigmas,
        risks=curve.risk,
        regular_risks=evaluator.score_result(evaluator.fit(regular_learner)).risks,
        crossing=crossing,
    )


def _build_path(family: UnboundedLikelihoodFamily, sample: Sample) -> CandidatePath:
    """Return candidates over ln σ: dense at large σ, sparse where the curves become linear."""
    max_log_sigma = np.log(sample.spread) + 1
    values = (max_log_sigma + 2 - np.geomspace(2, max_log_sigma + 2 - MIN_LOG_SIGMA, 120)).tolist()
    refit = partial(_build_spike_densities, family, values)
    return CandidatePath(get_field_infos(type(family))["log_sigma"], values, refit(sample), refit)


def _build_spike_densities(
    family: UnboundedLikelihoodFamily, log_sigmas: list[float], sample: Sample
) -> list[Model]:
    return [family.build_spike_density(sample, log_sigma) for log_sigma in log_sigmas]
