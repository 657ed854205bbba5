"""Run an experiment in two stages, so that fits can be plotted before the risks are computed."""

from collections.abc import Iterator, Sequence
from copy import replace

from msgspec import structs

from engine.core.cache import ResultCache
from engine.core.errors import Refusal
from engine.core.memory import release_free_memory
from engine.core.progress import map_with_progress, track_subtask
from engine.evaluation.risks import FOLD_COUNT
from engine.sources.sample_config import SampleConfig

from .evaluator import CandidateSelection, ExperimentEvaluator
from .experiment import Experiment
from .principle_comparison import build_comparison_learners
from .snapshot import RunSnapshot


class ExperimentRunner:
    """Runs experiments, and owns the cache of their samples and results."""

    def __init__(self, training_only: bool = False, includes_scaling_note: bool = False) -> None:
        """`training_only` skips the true and cross-validated risks, which are the slowest part.

        `includes_scaling_note` sets `RunSnapshot.scaling_note`, which costs a sort of each input.
        """
        self._training_only, self._includes_scaling_note = training_only, includes_scaling_note
        self._evaluators: list[ExperimentEvaluator] = []
        self._retained_samples: list[tuple[SampleConfig, int]] = []
        self.cache = ResultCache()

    def clear(self) -> None:
        """Free every cached sample and result."""
        self._evaluators, self._retained_samples = [], []
        self.cache.clear()
        release_free_memory()

    def retain_samples(self, experiments: Sequence[Experiment]) -> None:
        """Keep the samples of `experiments` and their results, until the next call."""
        self._retained_samples = [(each.sample_config, each.repetition) for each in experiments]
        self._free_other_samples()

    def get_evaluator(self, experiment: Experiment) -> ExperimentEvaluator:
        """Return the evaluator of the experiment's sample. Samples not retained are freed."""
        config, repetition = experiment.sample_config, experiment.repetition
        if reason := config.get_validation_error():
            raise Refusal(reason)
        if evaluator := next(
            (e for e in self._evaluators if e.has_sample(config, repetition)), None
        ):
            return evaluator
        if (config, repetition) not in self._retained_samples:
            self._retained_samples = []
        self._free_other_samples((config, repetition))  # before drawing the next large sample
        evaluator = ExperimentEvaluator(config, repetition, self.cache, self._training_only)
        self._set_evaluators([*self._evaluators, evaluator])
        return evaluator

    def _free_other_samples(self, *requested: tuple[SampleConfig, int]) -> None:
        """Free all but the retained and `requested` samples. Their fits serve any test table."""
        keys = [(c.without_test_rows(), r) for c, r in (*self._retained_samples, *requested)]
        retained = [
            evaluator
            for evaluator in self._evaluators
            if (evaluator.sample_config.without_test_rows(), evaluator.repetition) in keys
        ]
        if len(retained) < len(self._evaluators):
            self._set_evaluators(retained)
            self.cache.discard_sample_entries([evaluator.sample for evaluator in retained])

    def _set_evaluators(self, evaluators: list[ExperimentEvaluator]) -> None:
        self._evaluators = evaluators
        self.cache.exempt = [(each.sample, each.sample_config) for each in evaluators]

    def expand_comparison[E: Experiment](self, experiment: E) -> E:
        """Return `experiment` with one learner per compared principle, if `contest` is set."""
        if experiment.contest is None:
            return experiment
        evaluator = self.get_evaluator(experiment)
        if evaluator.insufficiency:
            return structs.replace(experiment, contest=None)
        with self.cache.activate():
            learners = build_comparison_learners(experiment.base_learner, evaluator.sample)
        return structs.replace(experiment, learners=learners, contest=None)

    def run(
        self, experiment: Experiment, selection: CandidateSelection | None = None
    ) -> Iterator[RunSnapshot]:
        """Yield two snapshots: the fits, and then the fits with their risks."""
        return self.cache.iterate_activated(self._generate_snapshots(experiment, selection))

    def _generate_snapshots(
        self, experiment: Experiment, selection: CandidateSelection | None
    ) -> Iterator[RunSnapshot]:
        evaluator, experiment = self.get_evaluator(experiment), self.expand_comparison(experiment)
        # Without a truth, the risks take a refit for each fold. With one, they take little time.
        part_count, fit_size = 1 + FOLD_COUNT, FOLD_COUNT if evaluator.truth else 1
        with track_subtask(0, part_count, fit_size):
            learner_results = map_with_progress(evaluator.fit, experiment.learners)
        if selection:
            learner_results[selection.learner_index] = evaluator.select_candidate(
                learner_results[selection.learner_index], selection
            )
        snapshot = evaluator.build_snapshot(experiment, learner_results)
        if self._includes_scaling_note:
            snapshot = replace(snapshot, scaling_note=evaluator.scaling_note)
            _ = snapshot.sample.spread  # cached here, so that the GUI thread need not compute it
        yield snapshot
        with track_subtask(fit_size, part_count, part_count - fit_size):
            scored_results = evaluator.score_results(learner_results)
        with track_subtask(1, 1, 0):  # the baseline takes no share of the progress
            baseline = evaluator.score_baseline()
        yield replace(snapshot, learner_results=scored_results, baseline=baseline)


def run_experiment(
    experiment: Experiment, selection: CandidateSelection | None = None
) -> Iterator[RunSnapshot]:
    return ExperimentRunner().run(experiment, selection)
