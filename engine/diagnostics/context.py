"""The inputs of a diagnostic: a fitted learner or a study, and the evaluator that caches fits."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, cast

from engine.core.lazy_dataclass import dataclass
from engine.experiments.evaluator import ExperimentEvaluator
from engine.experiments.snapshot import LearnerResult, RunSnapshot
from engine.selection.principle import CandidatePath, LearningProblem, PrincipleResult

if TYPE_CHECKING:
    from engine.studies.study import Study


@dataclass(frozen=True, eq=False)
class DiagnosticContext[R: PrincipleResult = PrincipleResult]:
    """One learner of `snapshot`, whose result has type `R`. Use only on the evaluator's thread."""

    evaluator: ExperimentEvaluator
    snapshot: RunSnapshot
    learner_index: int
    show_truth: bool = True  # if False, optional comparisons with the truth are skipped

    @property
    def learner_result(self) -> LearnerResult:
        return self.snapshot.learner_results[self.learner_index]

    @property
    def principle_result(self) -> R:
        assert self.learner_result.principle_result
        return cast(R, self.learner_result.principle_result)

    @property
    def candidate_path(self) -> CandidatePath:
        """The candidates that the principle compared. Only for principles that have any."""
        assert self.principle_result.candidate_path
        return self.principle_result.candidate_path

    @property
    def is_truth_visible(self) -> bool:
        return self.snapshot.truth is not None and self.show_truth

    @cached_property
    def problem(self) -> LearningProblem:
        return self.evaluator.build_problem(self.learner_result.learner)

    def get_or_compute[T](self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return `compute()`, cached under `key` until the sample or the learner changes."""
        return self.evaluator.get_or_compute(
            (self.learner_result.learner.strip_name(), key), compute
        )


class StudyDiagnosticContext(NamedTuple):
    """One learner of a running study. Use only on the study's thread."""

    evaluator: ExperimentEvaluator  # of the displayed sample
    study: Study
    learner_index: int
