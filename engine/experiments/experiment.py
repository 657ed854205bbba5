"""The immutable experiment config, which determines every result."""

from collections.abc import Mapping
from copy import replace
from typing import Annotated, Any, Self

from msgspec import structs
from msgspec.structs import force_setattr

from engine.core.config import Config, Param, Vector
from engine.core.sample import MAX_INPUTS, TASKS, Sample, SampleShape, Task
from engine.families.estimator import EstimatorFamily
from engine.families.polynomial import Polynomial
from engine.models.capabilities import Family
from engine.models.losses import Loss
from engine.principles.erm import ERM
from engine.sources.points import Points
from engine.sources.regression_function import FunctionSource
from engine.sources.sample_config import MAX_SEED, SampleConfig
from engine.sources.sample_edits import SampleEdits

from .registry import (
    DEFAULT_FAMILIES,
    DEFAULT_SOURCES,
    AnyFamily,
    AnyLoss,
    AnyPrinciple,
    AnySource,
    build_default_loss,
    resolve_family_size,
)

MAX_LEARNERS = 6
MAX_NAME_LENGTH = 200
MAX_REPEATS = 100_000

# Sentinels for omitted fields, whose defaults depend on the task.
_UNSET_SOURCE = FunctionSource()
_UNSET_FAMILY = Polynomial()


class Learner(Config):
    """A set of functions, a loss, and a principle for choosing among the functions."""

    family: Annotated[
        AnyFamily, Param(help="The set of functions f(x, ω) that the learner chooses from.")
    ] = _UNSET_FAMILY
    loss: Annotated[AnyLoss, Param(help="What an error costs in training.")] | None = None
    principle: Annotated[
        AnyPrinciple, Param(help="How the sample is turned into a choice of function.")
    ] = ERM()
    name: Annotated[
        str,
        Param(
            items=(0, MAX_NAME_LENGTH),
            hidden=True,
            help="Replaces the default caption. TeX goes between dollar signs.",
        ),
    ] = ""

    def strip_name(self) -> Learner:
        """Return a copy without `name`, for a cache key: the name affects no result."""
        return replace(self, name="") if self.name else self

    def get_training_loss(self, task: Task) -> Loss:
        return self.loss or build_default_loss(self.family, task)

    def resolve_loss(self, sample: Sample) -> Loss:
        """Return the training loss with its automatic fields computed from `sample`."""
        return self.get_training_loss(sample.task).resolve_defaults(sample)

    def resolve_family(self, shape: SampleShape) -> Family:
        """Return `family` with its number of terms set for a sample of `shape`."""
        return resolve_family_size(shape, self.family, self.loss, self.principle)

    def has_probabilities(self, task: Task) -> bool:
        """Return whether the learner estimates P(class | x), rather than only a class or score."""
        return task == "classification" and self.family.has_probabilities(
            self.get_training_loss(task)
        )


class StudyConfig(Config):
    """How often to repeat an experiment, and along which setting."""

    repeats: Annotated[
        int, Param(2, MAX_REPEATS, log=True, slider=(10, 10_000), help="How many fresh samples.")
    ] = 1000
    sweep: Annotated[
        str, Param(items=(0, 200), help="A setting to vary, by its path, such as data.n.")
    ] = ""
    low: (
        Annotated[float, Param(-1e15, 1e15, label="From", help="The sweep's first value.")] | None
    ) = None
    high: (
        Annotated[float, Param(-1e15, 1e15, label="To", help="The sweep's last value.")] | None
    ) = None
    values: Annotated[
        Vector, Param(items=(0, 40), hidden=True, help="The sweep's values, in place of a range.")
    ] = ()


class Experiment(Config):
    """A task, a sample, and the learners that share it."""

    task: Task = "regression"
    seed: Annotated[int, Param(0, MAX_SEED, help="The same seed always gives the same sample.")] = 1
    data: Annotated[AnySource, Param(label="Source", help="Where the sample comes from.")] = (
        _UNSET_SOURCE
    )
    learners: Annotated[
        tuple[Learner, ...], Param(items=(1, MAX_LEARNERS), help="The learners to compare.")
    ] = (Learner(),)
    irrelevant: Annotated[
        int,
        Param(
            0, MAX_INPUTS - 1, label="Irrelevant inputs", rare=True,
            help=f"Further inputs that are only noise, up to {MAX_INPUTS} inputs in all.",
        ),
    ] = 0  # fmt: skip
    repetition: Annotated[
        int, Param(0, MAX_REPEATS, hidden=True, help="Which of a study's samples; 0 is none.")
    ] = 0
    contest: (
        Annotated[
            int,
            Param(
                0, MAX_LEARNERS - 1, hidden=True,
                help="The learner, from 0, on whose family and loss six principles compete.",
            ),
        ]
        | None
    ) = None  # fmt: skip
    study: Annotated[StudyConfig, Param(help="How the experiment is repeated.")] = StudyConfig()
    edits: Annotated[SampleEdits, Param(hidden=True, help="Points drawn or erased.")] = (
        SampleEdits()
    )
    standardize: (
        Annotated[
            bool,
            Param(
                label="Input scaling",
                help="Whether distances divide each input by its standard deviation. By default "
                "the inputs are scaled if their spreads differ by more than 4 times, except in "
                "quantization.",
            ),
        ]
        | None
    ) = None

    def __post_init__(self) -> None:
        if self.data is _UNSET_SOURCE:
            force_setattr(self, "data", DEFAULT_SOURCES.get(self.task, _UNSET_SOURCE))
        family = DEFAULT_FAMILIES.get(self.task, _UNSET_FAMILY)
        # A value of another type is left for `validate_config`, which names its path.
        learners = (
            replace(learner, family=family)
            if isinstance(learner, Learner) and learner.family is _UNSET_FAMILY
            else learner
            for learner in self.learners
        )
        force_setattr(self, "learners", tuple(learners))

    @classmethod
    def get_default_kinds(cls, fields: Mapping[str, Any]) -> dict[str, str]:
        task = next((task for task in TASKS if task == fields.get("task")), TASKS[0])
        return {
            "data": DEFAULT_SOURCES[task].get_kind(),
            "family": DEFAULT_FAMILIES[task].get_kind(),
        }

    @property
    def shape(self) -> SampleShape:
        return self.sample_config.shape

    @property
    def sample_config(self) -> SampleConfig:
        return SampleConfig(
            self.task, self.seed, self.data, self.irrelevant,
            edits=self.edits, standardize=self.standardize,
        )  # fmt: skip

    @property
    def has_user_points(self) -> bool:
        """Whether the experiment contains points that the user imported or drew."""
        return bool(len(self.edits.added) or (isinstance(self.data, Points) and self.data.rows))

    @property
    def has_live_estimator(self) -> bool:
        """Whether a learner wraps a script's own estimator, which no file can hold."""
        families = (learner.family for learner in self.learners)
        return any(isinstance(family, EstimatorFamily) and family.live for family in families)

    def strip_user_points(self) -> Self:
        """Return a copy without drawn points, or without an imported table and its names."""
        if isinstance(self.data, Points):
            return structs.replace(self, data=Points(), edits=SampleEdits())
        return structs.replace(self, edits=SampleEdits()) if len(self.edits.added) else self

    def has_same_input_space(self, other: Experiment) -> bool:
        """Return whether coordinates mean the same in `other`; True if that is undecidable."""
        is_measured = any(config.sample_config.has_measured_inputs for config in (self, other))
        data = self.data
        if isinstance(data, Points) and isinstance(other.data, Points):
            data = structs.replace(data, missing=other.data.missing)  # it only selects rows
        if is_measured and data != other.data:
            return False
        is_invalid = any(config.data.get_validation_error(config.task) for config in (self, other))
        return is_invalid or self.shape.input_count == other.shape.input_count

    @property
    def base_learner(self) -> Learner:
        """The learner whose family and loss are used in a principle comparison."""
        return self.learners[min(self.contest or 0, len(self.learners) - 1)]


def format_learner_letter(learner_index: int) -> str:
    """Return the learner's display letter: "A" for index 0."""
    return chr(ord("A") + learner_index)


def format_short_name(learner_index: int, learner: Learner) -> str:
    """Return the learner's letter, followed by its name if it has one, as in "A: Cubic"."""
    letter, name = format_learner_letter(learner_index), " ".join(learner.name.split())
    return f"{letter}: {name}" if name else letter


def format_learner_prefix(learner_index: int, learner_count: int) -> str:
    """Return "A: " for index 0, or "" if there is no other learner to distinguish it from."""
    return f"{format_learner_letter(learner_index)}: " if learner_count > 1 else ""
