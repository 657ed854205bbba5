"""Fit a pinned experiment, which may have another sample than the current one."""

from functools import partial
from typing import NamedTuple

from engine.core.errors import Refusal
from engine.evaluation.risks import Risks
from engine.experiments.evaluator import CandidateSelection
from engine.experiments.experiment import Experiment
from engine.experiments.runner import ExperimentRunner, run_experiment
from engine.models.base import Model


class PinnedModel(NamedTuple):
    model: Model
    input_count: int  # of the sample that it was fitted to
    caption: str
    risks: Risks


def get_pinned_model(
    runner: ExperimentRunner, experiment: Experiment, selection: CandidateSelection
) -> PinnedModel:
    """Return the fit that `selection` identifies in `experiment`, cached in `runner`."""
    fit = partial(_fit_pinned_model, experiment, selection)
    return runner.cache.get_or_compute(None, ("pinned", experiment, selection), fit)


def _fit_pinned_model(experiment: Experiment, selection: CandidateSelection) -> PinnedModel:
    # A runner holds one sample at a time, so the caller's would lose the current sample's fits.
    *_, snapshot = run_experiment(experiment, selection)
    result = snapshot.learner_results[selection.learner_index]
    if not result.risks:
        raise Refusal(f"The ghost has no fit. {result.refusal} Use Draw > Remove the Ghost.")
    caption = result.format_caption(experiment.task)
    return PinnedModel(result.model, snapshot.sample.input_count, caption, result.risks)
