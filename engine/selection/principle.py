"""The `Principle` base class, with its input and result types.

A principle fits candidates (a `CandidatePath`), scores them, and selects or averages them.
"""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from copy import replace
from dataclasses import KW_ONLY, field
from functools import partial
from typing import ClassVar, TypedDict

import numpy as np

from engine.core.cache import cache_for_sample
from engine.core.config import FieldHints, FieldInfo, TaggedConfig
from engine.core.config_paths import get_value_at_path
from engine.core.errors import Refusal
from engine.core.lazy_dataclass import dataclass
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array, Sample, SampleShape, Task
from engine.models.base import Model
from engine.models.capabilities import ComplexityValue, Family, IterationStep, OrderedFamily
from engine.models.losses import TASK_LOSSES, Loss
from engine.models.model_batch import collect_complexities

from .cross_validation import CandidateEstimates, compute_empirical_risks, cross_validate_models

STEP_FIELD = FieldInfo("step", int, False, FieldHints(0, 1e9, log=True), (0, 0))
_MAX_FEW_CANDIDATES = 3  # among so few, selecting the last is no sign of a better one beyond it


@dataclass(frozen=True, eq=False)
class CandidatePath:
    """Candidate models along one parameter, simplest or earliest first."""

    field_info: FieldInfo  # the parameter that varies
    values: Sequence[ComplexityValue]
    models: Sequence[Model]
    # Fits the same candidates to another sample. Not a closure, so that results can be pickled.
    refit: Callable[[Sample], Sequence[Model]]
    field_path: str = ""  # the parameter's path in a learner, such as "family.degree", if any
    # The models whose true risk is reported, if not `models`, as when the system drifts.
    evaluation_models: Sequence[Model] | None = None
    is_iteration: bool = False  # whether the candidates are the steps of one iterative fit

    @classmethod
    def from_steps(
        cls, steps: Sequence[IterationStep], iterate: Callable[[Sample], Sequence[IterationStep]]
    ) -> CandidatePath:
        """Return the path of `steps`. `iterate` runs the same iteration on another sample."""
        step_numbers = [step.number for step in steps]
        refit = partial(_refit_steps, iterate, step_numbers)
        return cls(STEP_FIELD, step_numbers, [s.model for s in steps], refit, is_iteration=True)


def _refit_steps(
    iterate: Callable[[Sample], Sequence[IterationStep]], step_numbers: list[int], sample: Sample
) -> list[Model]:
    """Return the state of a new run at each of `step_numbers`, ending with its final state."""
    steps = iterate(sample)
    indices = np.searchsorted([step.number for step in steps], step_numbers, side="right") - 1
    return [steps[index].model for index in (*indices[:-1], -1)]


@dataclass(frozen=True, eq=False)
class PrincipleResult:
    """The result of applying a principle. A principle with more to report has a subclass."""

    # Whether `model` is one of `family`'s functions, so that parameters can be set by hand.
    is_family_member: ClassVar[bool] = True

    model: Model
    family: Family  # with the field values used to fit `model`
    _: KW_ONLY
    principle: Principle | None = None  # with its automatic fields resolved
    # The value of each field that the principle selected, by field name.
    selected_parameters: Mapping[str, ComplexityValue] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    facts: Mapping[str, float] = field(default_factory=dict)  # other numbers to report, by name
    candidate_path: CandidatePath | None = None  # the candidates that were considered
    selected_index: int | None = None  # the index of `model` in `candidate_path`
    selection_score: Array | None = None  # per candidate: the quantity that was minimized
    caption: str = ""  # overrides the legend label built from the family and the principle


class SelectionFields(TypedDict):
    """The fields of a `PrincipleResult` that follow from selecting a candidate."""

    model: Model
    family: Family
    selected_parameters: Mapping[str, ComplexityValue]
    notes: tuple[str, ...]
    candidate_path: CandidatePath
    selected_index: int
    selection_score: Array


@dataclass(frozen=True, eq=False)
class LearningProblem:
    """The inputs available to a learner, which exclude the ground truth."""

    family: Family
    loss: Loss
    sample: Sample
    streams: RandomStreams
    # Draws a given number of new points from the source, in random order; None for real data.
    draw_points: Callable[[int], Sample] | None = None
    # `loss` with its automatic fields unresolved, so that each fold resolves them for itself.
    configured_loss: Loss | None = None

    def __post_init__(self) -> None:
        configured_loss = self.configured_loss or self.loss
        object.__setattr__(self, "configured_loss", configured_loss)
        object.__setattr__(self, "loss", configured_loss.resolve_defaults(self.sample))

    def with_sample(self, sample: Sample) -> LearningProblem:
        return replace(self, sample=sample)

    def get_or_compute[T](self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return `compute()`, shared under `key` by all problems on this sample."""
        return cache_for_sample(self.sample, key, compute)

    def bind_refit[T](self, fit: Callable[[LearningProblem], T]) -> Callable[[Sample], T]:
        """Return `fit` as a function of the sample, with no reference to this problem's cache."""
        return partial(_fit_with_sample, fit, self.with_sample(self.sample))

    @property
    def ordered_family(self) -> OrderedFamily:
        """`family`, for a principle whose validation requires a complexity parameter."""
        assert isinstance(self.family, OrderedFamily)
        return self.family

    @property
    def criterion(self) -> Loss:
        """The loss by which candidates are compared."""
        return get_selection_loss(self.sample.task, self.loss)

    @property
    def rounding_loss(self) -> float:
        """For regression, the mean loss attributable to floating-point error."""
        residual = np.sqrt([self.sample.rounding_error])
        return float(self.loss.compute_losses("regression", residual, 0 * residual)[0])

    @property
    def has_closed_form_leave_one_out(self) -> bool:
        return self.family.has_closed_form_leave_one_out(self.loss, self.sample.shape)

    def cross_validate_candidates(
        self, candidate_path: CandidatePath, held_out_rows: Sequence[Array]
    ) -> CandidateEstimates:
        """Estimate each candidate's mean `criterion` over the folds in `held_out_rows`."""
        return cross_validate_models(
            candidate_path.models, candidate_path.refit, self.sample, held_out_rows, self.criterion
        )

    def fit_family(self) -> Model:
        return self.family.fit(self.sample, self.loss, self.streams)

    def fit_candidates(
        self, complexity_values: Sequence[ComplexityValue] | None = None
    ) -> CandidatePath:
        """Fit an `OrderedFamily` at each of `complexity_values`, by default those supported."""
        family = self.ordered_family
        if complexity_values is None:
            complexity_values = family.list_supported_values(self.sample)
        values = self._filter_usable_values(complexity_values)
        refit = self.bind_refit(partial(_fit_complexity_values, values))

        def build_candidate_path() -> CandidatePath:
            field_path = f"family.{family.complexity_path}"
            models = refit(self.sample)
            return CandidatePath(family.complexity_field, values, models, refit, field_path)

        # The key is independent of the learner's current complexity value.
        key = "candidates", family.with_complexity(values[0]), self.configured_loss, values
        return self.get_or_compute(key, build_candidate_path)

    def _filter_usable_values(
        self, values: Sequence[ComplexityValue]
    ) -> tuple[ComplexityValue, ...]:
        """Return the `values` that can be fitted as candidates. Raise `Refusal` if none can."""
        usable_values, loss_errors, cost_errors = [], [], []
        for value in values:
            candidate = self.ordered_family.with_complexity(value)
            if reason := candidate.get_loss_error(self.loss, self.sample.shape):
                loss_errors.append(reason)
            elif reason := candidate.get_comparison_error(self.loss, self.sample.shape):
                cost_errors.append(reason)
            else:
                usable_values.append(value)
        if not usable_values:
            no_values_error = f"“{self.family.title}” has no candidate models for this sample."
            raise Refusal([*cost_errors, *loss_errors, no_values_error][0])
        return tuple(usable_values)

    def compute_risks_and_complexities(self, candidate_path: CandidatePath) -> tuple[Array, Array]:
        """Return each candidate's R_emp under `criterion`, and its complexity h."""
        models = candidate_path.models
        compute_risks = partial(compute_empirical_risks, models, self.sample, self.criterion)
        risks = self.get_or_compute(("empirical", candidate_path), compute_risks)
        return risks, collect_complexities(models)

    def check_structure_boundary(
        self, candidate_path: CandidatePath, selected_index: int
    ) -> tuple[str, ...]:
        """Return a note if the end of the family's candidates may have decided the selection."""
        family, values = self.ordered_family, candidate_path.values
        if selected_index == len(values) - 1 or len(values) <= _MAX_FEW_CANDIDATES:
            supported_count = len(family.list_supported_values(self.sample))
            if len(values) == supported_count < len(family.list_complexity_values(self.sample)):
                return (
                    f"The candidates end at {candidate_path.field_info.format_value(values[-1])}: "
                    "the sample does not determine a more complex fit. ERM still fits any that "
                    "you set.",
                )
        return check_range_boundary(candidate_path, selected_index)

    def select_best_candidate(
        self, candidate_path: CandidatePath, score: Array, *notes: str, is_risk: bool = True
    ) -> SelectionFields:
        """Select the simplest candidate with the minimum `score`."""
        has_units_of_loss = is_risk and self.sample.task == "regression"
        index = find_minimum_index(
            np.maximum(score, self.rounding_loss) if has_units_of_loss else score
        )
        complexity_value = candidate_path.values[index]
        return SelectionFields(
            model=candidate_path.models[index],
            family=self.ordered_family.with_complexity(complexity_value),
            selected_parameters={candidate_path.field_info.name: complexity_value},
            notes=(*notes, *self.check_structure_boundary(candidate_path, index)),
            candidate_path=candidate_path,
            selected_index=index,
            selection_score=score,
        )


def get_selection_loss(task: Task, training_loss: Loss) -> Loss:
    """Return the loss by which candidates are compared.

    In regression it is `training_loss`, since squared error would let the outliers that a robust
    loss ignores decide. A classifier's training loss is only a surrogate for 0/1 loss.
    """
    return training_loss if task == "regression" else TASK_LOSSES[task]


def _fit_complexity_values(
    values: Sequence[ComplexityValue], problem: LearningProblem
) -> Sequence[Model]:
    return problem.ordered_family.fit_candidates(
        values, problem.sample, problem.loss, problem.streams
    )


def _fit_with_sample[T](
    fit: Callable[[LearningProblem], T], problem: LearningProblem, sample: Sample
) -> T:
    return fit(problem.with_sample(sample))


def find_minimum_index(score: Array) -> int:
    """Return the first index of the minimum `score`, within rounding. NaN counts as infinite."""
    score = np.where(np.isnan(score), np.inf, score)
    if (min_score := score.min()) == np.inf:
        raise Refusal(
            "No candidate has a finite score, so this principle cannot choose. Try more points."
        )
    return (
        int(np.argmax(score <= min_score + 1e-12 * abs(min_score)))
        if np.isfinite(min_score)
        else int(score.argmin())
    )


def check_range_boundary(candidate_path: CandidatePath, selected_index: int) -> tuple[str, ...]:
    """Return a note if `selected_index` is at an open end of the candidate range."""
    is_open_below = candidate_path.field_info.annotation is float
    if len(candidate_path.values) > _MAX_FEW_CANDIDATES and (
        selected_index == len(candidate_path.values) - 1 or (selected_index == 0 and is_open_below)
    ):
        return (
            "The selected model is at the end of the range tried; a better one may lie beyond it.",
        )
    return ()


class Principle(TaggedConfig):
    """A method for obtaining an estimate from finite data."""

    legend_label: ClassVar[str]
    uses_plain_fit: ClassVar[bool] = False  # whether the result is that of `Family.fit`
    uses_distances: ClassVar[bool] = False  # as `Family.uses_distances`, but with any family
    is_regularizer: ClassVar[bool] = False  # whether it constrains a family with many terms

    def get_validation_error(self, family: Family, loss: Loss, shape: SampleShape) -> str | None:
        """Return why this principle does not apply to `family`, or None. `loss` is supported."""
        return None

    def get_size_error(self, family: Family, loss: Loss, shape: SampleShape) -> str | None:
        """Return why the field values or sample size rule out an applicable principle, or None."""
        return None

    def get_caveat(self, family: Family) -> str:
        """Return a caveat if the principle applies to `family` only as a heuristic, else ""."""
        return family.caveat

    def predict_folds(
        self, model: Model, problem: LearningProblem, folds: Sequence[Array]
    ) -> Sequence[Array | None]:
        """As `Family.predict_folds`, for the `model` that `learn` gave on `problem`."""
        if not self.uses_plain_fit:
            return [None] * len(folds)
        loss = problem.configured_loss or problem.loss
        return problem.family.predict_folds(model, problem.sample, loss, problem.streams, folds)

    def resolve_family_size(self, family: Family, shape: SampleShape) -> Family:
        """Return `family` with an automatic number of terms set for this principle."""
        return family.resolve_size(shape, self.is_regularizer)

    def get_overridden_fields(self, family: Family) -> set[str]:
        """Return the fields of `family` that this principle overrides, which the UI hides."""
        return set()

    def get_inapplicable_fields(self, family: Family) -> set[str]:
        """Return this principle's fields that have no effect with `family`, which the UI hides."""
        return set()

    @abstractmethod
    def learn(self, problem: LearningProblem) -> PrincipleResult: ...

    def list_candidates(self, problem: LearningProblem) -> CandidatePath | None:
        """Return candidates to compare with a manually set complexity, or None."""
        family = problem.family
        if not isinstance(family, OrderedFamily):
            return None
        complexity_values = list(family.list_complexity_values(problem.sample))
        current_value = get_value_at_path(family, family.complexity_path)
        if (
            isinstance(current_value, int)
            and isinstance(complexity_values[-1], int)
            and not family.complexity_field.hints.log
        ):
            # Extend the range to the user's value.
            complexity_values += range(complexity_values[-1] + 1, current_value + 1)
        return problem.fit_candidates(complexity_values)


class ModelSelectionPrinciple(Principle):
    """A principle that selects the value of the family's complexity parameter."""

    def get_validation_error(self, family: Family, loss: Loss, shape: SampleShape) -> str | None:
        if not (isinstance(family, OrderedFamily) and family.has_variable_complexity(shape)):
            return (
                f"“{family.title}” has no simpler and more complex versions to choose among here."
            )
        if self.uses_complexity_measure and not family.measures_complexity:
            return (
                f"This needs a measure h of complexity, and “{family.title}” has none. "
                "Use resampling, with points held out."
            )
        return None

    @property
    def uses_complexity_measure(self) -> bool:
        """Whether a candidate's score depends on `Model.complexity`."""
        return True

    def get_overridden_fields(self, family: Family) -> set[str]:
        return {family.complexity_path} if isinstance(family, OrderedFamily) else set()
