"""The frozen results of a run. They hold no evaluator or cache, so any thread may read them."""

from copy import replace
from typing import NamedTuple

from msgspec.structs import asdict

from engine.core.lazy_dataclass import dataclass
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array, Sample, Task
from engine.evaluation.predictions import find_significant_best
from engine.evaluation.risks import Risks
from engine.models.base import Model
from engine.models.capabilities import Family
from engine.selection.principle import PrincipleResult
from engine.sources.base import GroundTruth
from engine.sources.sample_config import SampleConfig

from .experiment import Experiment, Learner


class Candidate(NamedTuple):
    model: Model
    label: str
    path_index: int | None = None  # index in the principle's candidate path


@dataclass(frozen=True, eq=False)
class LearnerResult:
    """One learner's fit, or the reason that it was refused."""

    learner: Learner
    principle_result: PrincipleResult | None = None
    refusal: str = ""
    candidate: Candidate | None = None  # displayed instead of the learner's selected model
    risks: Risks | None = None  # of `model`

    @property
    def model(self) -> Model:
        assert self.principle_result
        return self.candidate.model if self.candidate else self.principle_result.model

    @property
    def path_index(self) -> int | None:
        """The index of `candidate` in the principle's candidate path, if it is on that path."""
        return self.candidate.path_index if self.candidate else None

    @property
    def displayed_index(self) -> int:
        """The index of `model` in the principle's candidate path, or 0 if it has no path."""
        assert self.principle_result
        selected_index = self.principle_result.selected_index or 0
        return selected_index if self.path_index is None else self.path_index

    def resolve_family(self, sample: Sample) -> Family:
        """Return the family with every automatic field that the fit to `sample` used."""
        assert self.principle_result
        family = self.principle_result.family
        resolved = family.resolve_loss_defaults(sample, self.learner.resolve_loss(sample))
        overridden = self.learner.principle.get_overridden_fields(family) & asdict(family).keys()
        return replace(resolved, **{name: getattr(family, name) for name in overridden})

    def format_caption(self, task: Task) -> str:
        """Return the learner's name, or its family's caption with any other loss or principle."""
        learner, principle_result = self.learner, self.principle_result
        if name := " ".join(learner.name.split()):
            return f"{name}, {self.candidate.label}" if self.candidate else name
        if principle_result:
            parts = [principle_result.family.format_fit_caption(principle_result.model)]
        elif learner.principle.get_overridden_fields(learner.family):
            parts = [learner.family.title]
        else:
            parts = [learner.family.format_caption()]
        default_losses = learner.family.losses.get(task, ())[:1]
        if learner.loss and default_losses and type(learner.loss) not in default_losses:
            parts.append(learner.loss.format_caption())
        name = ", ".join(filter(None, [*parts, learner.principle.legend_label]))
        name = principle_result.caption or name if principle_result else name
        return f"{learner.family.title}, {self.candidate.label}" if self.candidate else name

    @property
    def notes(self) -> tuple[str, ...]:
        fit_notes = (
            (*self.principle_result.notes, *self.model.notes) if self.principle_result else ()
        )
        return (*fit_notes, *(self.risks.notes if self.risks else ()))


@dataclass(frozen=True, eq=False, kw_only=True)
class RunSnapshot:
    """The results so far: first only the fits, then also their risks."""

    experiment: Experiment
    sample_config: SampleConfig
    repetition: int
    sample: Sample
    unedited_sample: Sample  # `sample` without `sample_config.edits`
    truth: GroundTruth | None
    insufficiency: str | None  # why `sample` is too small to learn from
    # How distances scale the inputs of `sample`. Set only if the runner `includes_scaling_note`.
    scaling_note: str = ""
    # Fresh inputs, where irrelevant inputs keep a regression fit from being a curve in x.
    test_inputs: Array | None
    learner_results: tuple[LearnerResult, ...]
    baseline: Risks | None = None  # of the constant model, once real data has been scored

    @property
    def best_index(self) -> int | None:
        """The learner whose cross-validated risk is significantly the lowest, if there is one."""
        if any(result.candidate for result in self.learner_results):
            return None  # a candidate has no out-of-fold predictions to pair
        all_risks = (self.baseline, *(result.risks for result in self.learner_results))
        baseline, *predictions = (risks.out_of_fold if risks else None for risks in all_risks)
        return find_significant_best(predictions, baseline)

    def with_learner_result(self, index: int, learner_result: LearnerResult) -> RunSnapshot:
        """Return a copy with `learner_result` at `index`."""
        results = self.learner_results
        return replace(
            self, learner_results=(*results[:index], learner_result, *results[index + 1 :])
        )

    @property
    def streams(self) -> RandomStreams:
        return RandomStreams(self.sample_config.seed, self.repetition)
