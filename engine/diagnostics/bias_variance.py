"""A study's bias² and variance, by input and by complexity."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from engine.core.sample import Array
from engine.models.base import build_grid_points
from engine.models.capabilities import ComplexityValue, OrderedFamily
from engine.studies.study import Study
from engine.studies.summaries import LearnerSummary, summarize_series

from .context import StudyDiagnosticContext


class PointwiseErrors(NamedTuple):
    """The terms of the mean squared error at the grid `points` inside the truth's bounds."""

    points: Array
    bias_squared: Array
    variance: Array


class ComplexitySummaries(NamedTuple):
    """The plain fit of `family`, summarized at each of `values`."""

    family: OrderedFamily
    values: Sequence[ComplexityValue]
    summaries: Sequence[LearnerSummary]


def compute_pointwise_errors(context: StudyDiagnosticContext) -> PointwiseErrors:
    series, truth = context.study.main_series, context.evaluator.truth
    assert truth
    scorer, moments = series.scorer, series.statistics[context.learner_index].grid_moments
    points = build_grid_points(scorer.axes)
    is_inside = ((points >= truth.bounds[:, 0]) & (points <= truth.bounds[:, 1])).all(axis=1)
    with np.errstate(over="ignore", invalid="ignore"):
        bias = np.square(moments.mean + scorer.output_offset - truth.compute_output(points))
        # As in the table, the sampling variance of the mean fit counts as variance, not bias.
        sampling_variance = np.minimum(moments.variance / max(moments.fit_count - 1, 1), bias)
        bias, variance = bias - sampling_variance, moments.variance + sampling_variance
    return PointwiseErrors(points[is_inside], bias[is_inside], variance[is_inside])


def can_vary_complexity(study: Study, learner_index: int) -> bool:
    return not study.is_comparison and len(study.list_complexity_values(learner_index)) > 1


def summarize_by_complexity(context: StudyDiagnosticContext) -> ComplexitySummaries:
    """Summarize the repetitions that the learner's complexity series has completed so far."""
    family = context.study.main_series.learners[context.learner_index].family
    assert isinstance(family, OrderedFamily)
    values, series = context.study.build_complexity_series(context.learner_index)
    return ComplexitySummaries(family, values, summarize_series(series))
