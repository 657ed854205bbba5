"""Run the repetitions of one `SampleConfig`, on samples shared by all learners."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from copy import copy, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from engine.core.cache import ResultCache
from engine.core.errors import Refusal
from engine.core.progress import track_subtask
from engine.core.random_streams import RandomStreams
from engine.experiments.evaluator import ExperimentEvaluator
from engine.experiments.experiment import Learner
from engine.experiments.principle_comparison import estimate_complexities, subsample_candidates
from engine.experiments.registry import get_validation_error
from engine.models.base import Model
from engine.selection.principle import LearningProblem, PrincipleResult
from engine.sources.sample_config import SampleConfig

from .running_statistics import RunningStatistics, SegmentLog
from .scorer import RepetitionScores, StudyScorer

MAX_EXAMPLES = 40  # fitted models retained for plotting
_MAX_BATCH_SIZE, _MAX_BATCH_POINTS = 320, 40_000  # samples and points per batch
_MAX_EXAMPLE_POINTS = 400_000  # some models keep a reference to their sample


class _StepPlan(NamedTuple):
    """How the repetitions of one learner are fitted."""

    error: str | None = None  # why they all fail
    is_batched: bool = False  # on one sample with a leading axis
    group_size: int = 1  # otherwise, this many samples go to `Family.fit_group`


class RepetitionSeries:
    """Repetitions 1 to `repeats`, reusing the results in `cache`.

    With `for_plot`, it retains the data needed to plot the fits. With `score_candidates`, it also
    scores every candidate that a principle considered.
    """

    def __init__(
        self,
        sample_config: SampleConfig,
        learners: Sequence[Learner],
        repeats: int,
        cache: ResultCache,
        *,
        for_plot: bool = False,
        score_candidates: bool = False,
    ) -> None:
        self.sample_config, self.learners, self.repeats = sample_config, learners, repeats
        self._cache, self._scores_candidates = cache, score_candidates
        self._is_for_plot = for_plot
        self.refusal = (
            sample_config.get_validation_error() or sample_config.get_insufficiency_error()
        )
        self.scorer = cache.get_or_compute(
            None,
            (StudyScorer, sample_config, for_plot),
            lambda: StudyScorer(sample_config, for_plot),
        )
        self.statistics = [
            self._get_statistics((sample_config, for_plot, score_candidates, learner.strip_name()))
            for learner in learners
        ]
        n = 1 if self.refusal else sample_config.shape.n
        self._example_count = min(MAX_EXAMPLES, _MAX_EXAMPLE_POINTS // n + 1) * for_plot
        self._batch_size = min(_MAX_BATCH_SIZE, _MAX_BATCH_POINTS // n)
        self._plans: dict[Learner, _StepPlan] = {}

    def _get_statistics(self, key: Hashable) -> RunningStatistics:
        """Return cached statistics to extend, unless they already exceed `repeats` repetitions."""
        statistics = self._cache.get_or_compute(None, key, RunningStatistics)
        if statistics.completed_count <= self.repeats:
            return statistics
        return self._cache.get_or_compute(None, (key, self.repeats), RunningStatistics)

    @property
    def completed_count(self) -> int:
        return min(statistics.completed_count for statistics in self.statistics)

    def get_validation_error(self, learner: Learner) -> str | None:
        """Return why `learner` fails in every repetition, or None."""
        with self._cache.activate():
            shape = self.sample_config.repetition_shape
        return self.refusal or get_validation_error(
            shape, learner.family, learner.loss, learner.principle
        )

    def run_step(self) -> None:
        """Run at least one more repetition. Completed work is retained on cancellation."""
        with self._cache.activate(), self._cache.scope_sample_entries():
            self._run_repetitions(self.completed_count)

    def split_by_batching(self, scheduled: set[RunningStatistics]) -> list[RepetitionSeries]:
        """Return series that share these statistics, each with learners that step together.

        It omits finished statistics and those in `scheduled`, to which it adds the others: equal
        learners share their statistics, even across the series of a sweep.
        """
        groups: dict[_StepPlan, list[int]] = {}
        for index, learner in enumerate(self.learners):
            statistics = self.statistics[index]
            if statistics.completed_count < self.repeats and statistics not in scheduled:
                scheduled.add(statistics)
                groups.setdefault(self._get_plan(learner), []).append(index)
        parts = []
        for indices in groups.values():
            parts.append(part := copy(self))
            part.learners = [self.learners[index] for index in indices]
            part.statistics = [self.statistics[index] for index in indices]
        return parts

    def get_step_stop(self, completed_count: int) -> int:
        """Return the last repetition of the step after `completed_count`, in a split series."""
        plan = self._get_plan(self.learners[0])
        if plan.is_batched and (batch := self._get_batch_range(completed_count + 1)):
            return batch[-1]
        return self._get_group_range(completed_count + 1, plan.group_size)[-1]

    def get_constructor(self) -> Callable[[ResultCache], RepetitionSeries]:
        """Return a picklable function that builds this series, without results, on a cache."""
        return partial(
            RepetitionSeries,
            replace(self.sample_config),  # without its cached properties
            self.learners,
            self.repeats,
            for_plot=self._is_for_plot,
            score_candidates=self._scores_candidates,
        )

    def create_logs(self, start: int) -> list[SegmentLog]:
        """Return an empty log for each learner, for the repetitions after `start`."""
        return [SegmentLog(statistics, start) for statistics in self.statistics]

    def run_segment(self, logs: list[SegmentLog], stop: int) -> list[SegmentLog]:
        """Extend `logs` to the repetition `stop` and return them. The statistics are unchanged."""
        segment = copy(self)
        segment.statistics = list(logs)
        while segment.completed_count < stop:
            segment.run_step()
        return logs

    def add_logs(self, logs: Sequence[SegmentLog]) -> None:
        for statistics, log in zip(self.statistics, logs, strict=True):
            log.replay(statistics)

    def _run_repetitions(self, completed_count: int) -> None:
        samples = {}
        evaluators: dict[int, ExperimentEvaluator] = {}
        for index, learner in enumerate(self.learners):
            statistics = self.statistics[index]
            if statistics.completed_count > completed_count:
                continue
            plan = self._get_plan(learner)
            if reason := plan.error:
                statistics.add_scores(
                    RepetitionScores.from_failure(reason, self.repeats - completed_count)
                )
                continue
            if (
                statistics.next_batch_repetition <= completed_count + 1
                and plan.is_batched
                and (batch := self._get_batch_range(completed_count + 1))
            ):
                if batch not in samples:
                    samples[batch] = self.sample_config.draw_sample(batch)
                loss = learner.get_training_loss(self.sample_config.task)
                streams = RandomStreams(self.sample_config.seed)
                with suppress(Refusal):  # fall back to fitting each sample separately
                    family = learner.resolve_family(samples[batch].shape)
                    model = family.fit(samples[batch], loss, streams)
                    if not (scores := self.scorer.score_fits(model, batch)).failure:
                        self._record_scores(statistics, model, batch, scores)
                        continue
                # Do not fit another batch before passing this one.
                statistics.next_batch_repetition = batch.stop
            group = self._get_group_range(completed_count + 1, plan.group_size)
            for repetition in group:
                if repetition not in evaluators:
                    evaluator = ExperimentEvaluator(self.sample_config, repetition, self._cache)
                    evaluators[repetition] = evaluator
            with track_subtask(index * len(group), len(self.learners), len(group)):
                if len(group) > 1:
                    self._fit_group([evaluators[r] for r in group], learner, statistics)
                else:
                    self._fit_repetition(evaluators[group[0]], learner, statistics)

    def _get_plan(self, learner: Learner) -> _StepPlan:
        if learner not in self._plans:
            if error := self.get_validation_error(learner):
                self._plans[learner] = _StepPlan(error)
            elif self._supports_batches(learner):
                self._plans[learner] = _StepPlan(is_batched=True)
            else:
                self._plans[learner] = _StepPlan(group_size=self._get_group_size(learner))
        return self._plans[learner]

    def _supports_batches(self, learner: Learner) -> bool:
        shape = self.sample_config.shape
        return (
            learner.principle.uses_plain_fit
            and not shape.is_real
            and not self.sample_config.standardize  # scales belong to a single sample
            and learner.resolve_family(shape).supports_batches(
                learner.get_training_loss(shape.task), shape
            )
        )

    def _get_batch_range(self, first_repetition: int) -> range:
        """Return the next batch. Its end is fixed, so scheduling does not affect rounding."""
        if self._batch_size <= 2:
            return range(0)
        is_example = first_repetition <= self._example_count
        offset = first_repetition - 1 - (0 if is_example else self._example_count)
        size = self._batch_size - offset % self._batch_size
        if is_example:
            size = min(size, self._example_count - first_repetition + 1)
        stop = min(first_repetition + size, self.repeats + 1)
        return range(first_repetition, stop) if size > 2 else range(0)

    def _get_group_size(self, learner: Learner) -> int:
        """Return how many repetitions of `learner` to pass to `Family.fit_group` at a time."""
        if not learner.principle.uses_plain_fit or self._scores_candidates:
            return 1
        shape = self.sample_config.repetition_shape
        loss = learner.get_training_loss(shape.task)
        return learner.resolve_family(shape).get_group_size(loss, shape)

    def _get_group_range(self, first_repetition: int, group_size: int) -> range:
        """Return the next group. Early ones are small, so that the first results appear quickly."""
        doubled_count = 1 << (first_repetition - 1).bit_length()
        group_end = first_repetition + -first_repetition % group_size
        return range(first_repetition, min(doubled_count, group_end, self.repeats) + 1)

    def _fit_group(
        self,
        evaluators: Sequence[ExperimentEvaluator],
        learner: Learner,
        statistics: RunningStatistics,
    ) -> None:
        models: list[Model] = []
        with suppress(Refusal):  # fall back to fitting each sample separately
            problems = [evaluator.build_problem(learner) for evaluator in evaluators]
            family, loss = problems[0].family, problems[0].loss
            if all((problem.family, problem.loss) == (family, loss) for problem in problems):
                samples, streams = [p.sample for p in problems], [p.streams for p in problems]
                models = family.fit_group(samples, loss, streams)
        for index, evaluator in enumerate(evaluators):
            if models:
                scores = self.scorer.score_fits(models[index], evaluator.repetition)
                self._record_scores(statistics, models[index], evaluator.repetition, scores)
            else:
                self._fit_repetition(evaluator, learner, statistics)

    def _fit_repetition(
        self, evaluator: ExperimentEvaluator, learner: Learner, statistics: RunningStatistics
    ) -> None:
        repetition = statistics.completed_count + 1
        try:
            problem = evaluator.build_problem(learner)
            if learner.principle.uses_plain_fit:  # skips the intermediate steps
                result = PrincipleResult(problem.fit_family(), problem.family)
            else:
                result = learner.principle.learn(problem)
        except Refusal as refusal:
            statistics.add_scores(RepetitionScores.from_failure(str(refusal)))
            return
        scores = self.scorer.score_fits(result.model, repetition)
        if self._scores_candidates and not scores.failure:
            scores = self._add_candidate_scores(scores, result, problem, repetition)
        self._record_scores(statistics, result.model, repetition, scores)

    def _add_candidate_scores(
        self,
        scores: RepetitionScores,
        result: PrincipleResult,
        problem: LearningProblem,
        repetition: int,
    ) -> RepetitionScores:
        """Return `scores` with the best candidate's excess risk, and a comparable complexity."""

        def compute_min_excess() -> float:
            return self.scorer.compute_min_excess_risk(subsample_candidates(result), repetition)

        # Several principles may share one candidate path.
        excess = problem.get_or_compute(("min excess", result.candidate_path), compute_min_excess)
        scores = scores._replace(best_excess=np.fmin(excess, scores.excess[0]))
        if result.selected_index is not None:
            with suppress(Refusal):  # without reference fits, keep the model's own h
                h = estimate_complexities(result, problem)
                scores = scores._replace(complexity=h[[result.selected_index]])
        return scores

    def _record_scores(
        self,
        statistics: RunningStatistics,
        model: Model,
        repetitions: int | range,
        scores: RepetitionScores,
    ) -> None:
        if statistics.completed_count < self._example_count and not scores.failure:
            statistics.examples.append((repetitions, model))
        statistics.add_scores(scores)
