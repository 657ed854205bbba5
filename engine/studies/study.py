"""A study: the experiment repeated as configured, and at each value of its sweep."""

from collections import deque
from collections.abc import Sequence
from copy import replace
from functools import cached_property

from engine.core.config_paths import get_value_at_path, replace_at_path
from engine.core.decoding import validate_config
from engine.core.errors import Refusal
from engine.core.lazy_dataclass import dataclass
from engine.experiments.experiment import Experiment, format_learner_letter
from engine.experiments.principle_comparison import COMPARED_PRINCIPLES, build_comparison_learners
from engine.experiments.runner import ExperimentRunner
from engine.models.capabilities import ComplexityValue, OrderedFamily
from engine.principles.erm import ERM
from engine.sources.sample_config import HELD_OUT_FRACTION, SampleConfig

from .scheduler import run_series
from .series import RepetitionSeries
from .summaries import LearnerSummary, summarize_series
from .sweep import (
    Crossing,
    apply_sweep_value,
    find_crossings,
    get_sweep_parameter,
    list_sweep_values,
)


class Study:
    """Builds the series of a study, which fit lazily. `runner` caches earlier studies' results."""

    def __init__(
        self, experiment: Experiment, runner: ExperimentRunner, for_plot: bool = False
    ) -> None:
        self.experiment = experiment
        self._cache = runner.cache
        self.is_comparison = experiment.contest is not None
        evaluator = runner.get_evaluator(experiment)
        if evaluator.insufficiency:
            raise Refusal(evaluator.insufficiency)
        self._sample, self._base_config = evaluator.sample, evaluator.sample_config
        self.main_series = self._build_series(self._base_config, experiment, for_plot)

    def _build_series(
        self, sample_config: SampleConfig, experiment: Experiment, for_plot: bool = False
    ) -> RepetitionSeries:
        learners = experiment.learners
        if self.is_comparison:
            # A sweep value with no sample still needs one failed summary for each principle.
            error = sample_config.get_validation_error() or sample_config.get_insufficiency_error()
            sample = self._sample if error else sample_config.draw_sample(1)
            learners = build_comparison_learners(experiment.base_learner, sample)
        return RepetitionSeries(
            sample_config,
            learners,
            experiment.study.repeats,
            self._cache,
            for_plot=for_plot,
            score_candidates=self.is_comparison and sample_config is self._base_config,
        )

    @cached_property
    def sweep_values(self) -> list[float]:
        """The values of the swept parameter; empty if there is no sweep."""
        return (
            list_sweep_values(self.experiment, self._sample.spread)
            if self.experiment.study.sweep
            else []
        )

    @cached_property
    def sweep_series(self) -> list[RepetitionSeries]:
        path = self.experiment.study.sweep
        return [
            self._build_series(*apply_sweep_value(self.experiment, path, value))
            for value in self.sweep_values
        ]

    def list_complexity_values(self, learner_index: int) -> Sequence[ComplexityValue]:
        """Return the complexity values of a learner's family, with its current one; or none."""
        learner, sample = self.main_series.learners[learner_index], self._sample
        if not isinstance(learner.family, OrderedFamily):
            return ()
        try:
            family = learner.family.resolve_defaults(sample)
            values = family.list_complexity_values(sample)
        except Refusal:  # the learner's summary reports the reason
            return ()
        current_value = get_value_at_path(family, family.complexity_path)
        is_overridden = family.complexity_path in learner.principle.get_overridden_fields(family)
        is_numeric = isinstance(current_value, int | float)
        if len(values) < 2 or not is_numeric or current_value in values or is_overridden:
            return values
        return sorted([*values, current_value], reverse=float(values[0]) > float(values[-1]))

    def build_complexity_series(
        self, learner_index: int
    ) -> tuple[Sequence[ComplexityValue], RepetitionSeries]:
        """Return a learner's complexity values, and a series with the plain fit at each."""
        learner = self.main_series.learners[learner_index]
        family = learner.family
        assert isinstance(family, OrderedFamily)
        complexity_values = self.list_complexity_values(learner_index)
        learners = [
            replace(learner, family=family.with_complexity(complexity_value), principle=ERM())
            for complexity_value in complexity_values
        ]
        return complexity_values, RepetitionSeries(
            self._base_config, learners, self.main_series.repeats, self._cache
        )

    def summarize_learners(self, series: RepetitionSeries) -> tuple[LearnerSummary, ...]:
        return summarize_series(series, list(COMPARED_PRINCIPLES) if self.is_comparison else None)

    def list_notes(self) -> tuple[str, ...]:
        truth = self._base_config.truth
        if truth is None:
            return (
                "Real data has no fresh samples, so it is resampled: each repetition learns from "
                f"a random {1 - HELD_OUT_FRACTION:.0%} of the points and is scored on the rest. "
                "The intervals hold for this data set only.",
            )
        if truth.irreducible_risk == float("inf"):
            return ("This noise makes every risk infinite, so wins go by ∫(f − g)².",)
        return ()


@dataclass(frozen=True, eq=False)
class SweepResult:
    path: str
    values: Sequence[float]
    learners: Sequence[tuple[LearnerSummary, ...]]  # for each value
    crossings: Sequence[Crossing]


@dataclass(frozen=True, eq=False)
class StudyResult:
    repeats: int
    learners: tuple[LearnerSummary, ...]
    sweep: SweepResult | None
    notes: tuple[str, ...]


def build_study_result(study: Study, with_sweep: bool = True) -> StudyResult:
    """Summarize the repetitions that `study` has completed so far."""
    sweep = None
    if with_sweep and study.sweep_values:
        summaries = list(map(study.summarize_learners, study.sweep_series))
        parameter = get_sweep_parameter(study.experiment)
        is_log_axis = parameter.hints.log and study.sweep_values[0] > 0
        crossings = find_crossings(study.sweep_values, summaries, is_log_axis)
        sweep = SweepResult(parameter.path, study.sweep_values, summaries, crossings)
    return StudyResult(
        study.main_series.completed_count,
        study.summarize_learners(study.main_series),
        sweep,
        study.list_notes(),
    )


def study(
    experiment: Experiment,
    repeats: int | None = None,
    *,
    sweep: str | None = None,
    values: Sequence[float] | None = None,
    compare: bool = False,
) -> StudyResult:
    """Repeat `experiment` on fresh samples. `fdgui.study` documents the arguments."""
    experiment = validate_config(experiment)
    for name, value in {"repeats": repeats, "sweep": sweep, "values": values}.items():
        if value is not None:
            experiment = replace_at_path(
                experiment, f"study.{name}", list(value) if isinstance(value, range) else value
            )
    if experiment.study.values and not experiment.study.sweep:
        raise Refusal("There are values to sweep, but no setting. Name one, such as data.n.")
    if compare and experiment.contest is None:
        experiment = replace(experiment, contest=0)
    current_study = Study(experiment, ExperimentRunner())
    for learner_index, reason in enumerate(
        map(current_study.main_series.get_validation_error, current_study.main_series.learners)
    ):
        if reason and not (current_study.is_comparison or current_study.sweep_values):
            raise Refusal(f"Learner {format_learner_letter(learner_index)}: {reason}")
    deque(run_series([current_study.main_series, *current_study.sweep_series]), maxlen=0)
    return build_study_result(current_study)
