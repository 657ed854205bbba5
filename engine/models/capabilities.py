"""Abstract family interfaces. Principles depend on these, never on a concrete family."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Literal, NamedTuple, Self

from msgspec import structs

from engine.core.config import FieldInfo, TaggedConfig, get_field_infos
from engine.core.config_paths import get_value_at_path
from engine.core.progress import map_with_progress
from engine.core.random_streams import RandomStreams
from engine.core.sample import MAX_ENCODED_INPUTS, Array, Sample, SampleShape, Task

from .base import Model
from .components import Component
from .losses import Loss

ComplexityValue = int | float | str
ParameterRanges = tuple[tuple[float, float], tuple[float, float]]


class FitContext(NamedTuple):
    """The conditions under which a model was fitted."""

    sample: Sample
    loss: Loss
    is_optimum: bool = True  # False for a step of an iterative fit


class NormPenalty(NamedTuple):
    """The factors of a penalty λ‖f‖²."""

    strength: float
    squared_norm: float


class Family(TaggedConfig):
    """A set of approximating functions f(x, ω), with a default method for fitting one."""

    # The supported training losses by task, the default first.
    losses: ClassVar[dict[Task, tuple[type[Loss], ...]]]
    max_inputs: ClassVar[int] = MAX_ENCODED_INPUTS
    # What `fit` computes instead, if it does not minimize the empirical risk over the family.
    caveat: ClassVar[str] = ""
    # The reason, if the family has no maximum-likelihood fit.
    no_likelihood_reason: ClassVar[str] = ""
    # Whether `Model.complexity` counts parameters that define the model without the sample.
    is_parametric: ClassVar[bool] = True
    # False if `Model.complexity` is NaN, because the family has no accepted measure of it.
    measures_complexity: ClassVar[bool] = True
    # Whether the fit depends on distances between inputs, which `Sample.scales` define.
    uses_distances: ClassVar[bool] = False
    # Labels a check box that shows `list_components`. If empty, they are always shown.
    components_title: ClassVar[str] = ""
    # Whether the fields `k` and `start` set the number and the initial positions of centres.
    accepts_initial_centres: ClassVar[bool] = False

    def get_validation_error(self, shape: SampleShape) -> str | None:
        """Return why this family cannot fit a sample of `shape`, or None. Assumes a valid task."""
        if shape.input_count > self.max_inputs:
            limit_text = "one input" if self.max_inputs == 1 else f"up to {self.max_inputs} inputs"
            return f"“{self.title}” takes {limit_text}, and the data has {shape.input_count}."
        return None

    def get_loss_error(self, loss: Loss, shape: SampleShape) -> str | None:
        """Return why `loss`, one of `losses`, cannot be minimized with these fields, or None."""
        return None

    def is_smoother(self, loss: Loss) -> bool:
        """Return whether models implement `predict_leave_one_out`, at the cost of one fit."""
        return False

    def has_closed_form_leave_one_out(self, loss: Loss, shape: SampleShape) -> bool:
        """A smoother's formula holds the inputs fixed, but imputed ones depend on every row."""
        return self.is_smoother(loss) and not shape.has_imputed_inputs

    def has_probabilities(self, loss: Loss) -> bool:
        """Return whether a classifier fitted under `loss` estimates P(class | x)."""
        return "classification" in loss.likelihoods

    def supports_batches(self, loss: Loss, shape: SampleShape) -> bool:
        """Return whether `fit` accepts several samples stacked along a leading axis."""
        return False

    def get_group_size(self, loss: Loss, shape: SampleShape) -> int:
        """Return how many samples of `shape` to pass to `fit_group` at a time."""
        return 1

    def fit_group(
        self, samples: Sequence[Sample], loss: Loss, streams: Sequence[RandomStreams]
    ) -> list[Model]:
        """Return the `fit` to each of `samples`, which have one shape, with its `streams`."""
        return [self.fit(sample, loss, each) for sample, each in zip(samples, streams, strict=True)]

    def resolve_size(self, shape: SampleShape, is_regularized: bool) -> Self:
        """Return a copy with an automatic number of terms set for a sample of `shape`."""
        return self

    def disable_default_penalty(self) -> Self:
        """Return a copy whose `fit` adds no penalty that was left automatic."""
        return self

    def resolve_defaults(self, sample: Sample) -> Self:
        """Return a copy with the automatic fields computed from `sample`."""
        return self

    def resolve_loss_defaults(self, sample: Sample, loss: Loss) -> Self:
        """Return a copy with the automatic fields that depend on `loss` as `fit` computes them."""
        return self

    def format_caption(self) -> str:
        """Return a short legend label, such as "Polynomial, degree 3"."""
        return self.title

    def format_fit_caption(self, model: Model) -> str:
        """Return the legend label of `model`, a fit of this family, which may name its inputs."""
        return self.format_caption()

    def list_components(self, model: Model, context: FitContext) -> list[Component]:
        """Return the parts of `model` to draw. Called only for one or two inputs.

        A principle may pass a type of model that `fit` never returns, such as a Bayes average.
        """
        return model.list_components()

    def compute_norm_penalty(self, model: Model, sample: Sample, loss: Loss) -> NormPenalty | None:
        """Return the penalty that `fit` added to the empirical risk of `model`, if it adds one."""
        return None

    def predict_folds(
        self,
        model: Model,
        sample: Sample,
        loss: Loss,
        streams: RandomStreams,
        folds: Sequence[Array],
    ) -> Sequence[Array | None]:
        """Return the output at each of `folds` of `fit` without it, or None where a refit must.

        `model` is the fit to all of `sample`, which has no encoded inputs. `loss` is unresolved.
        """
        return [None] * len(folds)

    @abstractmethod
    def fit(self, sample: Sample, loss: Loss, streams: RandomStreams) -> Model:
        """Return the plain fit, with no model selection. Raise `Refusal` if there is none."""


class OrderedFamily(Family):
    """A family in which one parameter orders the functions from simple to complex."""

    complexity_parameter: ClassVar[str]  # the name of that field
    is_nested: ClassVar[bool] = False  # whether each complexity includes all simpler functions

    @property
    def complexity_path(self) -> str:
        """The dotted path of the complexity parameter, relative to the family."""
        return self.complexity_parameter

    @property
    def complexity_field(self) -> FieldInfo:
        return get_field_infos(type(self))[self.complexity_parameter]

    def format_caption(self) -> str:
        complexity_value = get_value_at_path(self, self.complexity_path)
        if complexity_value is None:  # automatic
            return self.title
        return f"{self.title}, {self.complexity_field.format_value(complexity_value)}"

    def has_variable_complexity(self, shape: SampleShape) -> bool:
        """Return whether the complexity parameter affects a fit to data of `shape`."""
        return self.complexity_path not in self.get_inactive_fields(shape)

    @abstractmethod
    def list_complexity_values(self, sample: Sample) -> Sequence[ComplexityValue]:
        """Return the candidate values, simplest first, independent of the current value."""

    def list_supported_values(self, sample: Sample) -> Sequence[ComplexityValue]:
        """Return the candidate values that a principle selects among: those `sample` supports."""
        return self.list_complexity_values(sample)

    def get_comparison_error(self, loss: Loss, shape: SampleShape) -> str | None:
        """Return why this complexity is too expensive to fit as one of many candidates, or None."""
        return None

    def with_complexity(self, complexity_value: ComplexityValue) -> Self:
        return structs.replace(self, **{self.complexity_parameter: complexity_value})

    def fit_candidates(
        self,
        complexity_values: Sequence[ComplexityValue],
        sample: Sample,
        loss: Loss,
        streams: RandomStreams,
    ) -> Sequence[Model]:
        """Return the plain fit for each of `complexity_values`. Override to share computation."""
        families = [self.with_complexity(value) for value in complexity_values]
        return map_with_progress(lambda family: family.fit(sample, loss, streams), families)


Penalty = Literal["l2", "l1", "roughness"]


class PenalizedFits(NamedTuple):
    """The fits for a sequence of penalty strengths λ."""

    models: Sequence[Model]  # their complexities are effective degrees of freedom
    penalties: Array  # Φ of each model
    variances: Array | None = None  # of each model at a new x, relative to the noise, if known


class PenalizableFamily(Family):
    """A family that can minimize R_emp + λΦ."""

    penalties: ClassVar[tuple[Penalty, ...]]
    # What Σ wⱼ² measures; completes the sentence "Φ is ...".
    l2_description: ClassVar[str] = "the variance of f over the sample's range"
    # The family's fields that a principle's penalty or prior overrides.
    penalty_fields: ClassVar[frozenset[str]] = frozenset()

    def describe_l2_penalty(self, input_count: int) -> str:
        return self.l2_description

    def select_default_penalty(self, input_count: int) -> Penalty:
        """Return the penalty that best separates the family's simple and complex functions."""
        return "l2"

    def compute_min_strength(self, sample: Sample, loss: Loss) -> float:
        """Return the smallest λ that `fit_path` accepts."""
        return 0.0

    @abstractmethod
    def fit_path(
        self,
        penalty: Penalty,
        strengths: Sequence[float],
        sample: Sample,
        loss: Loss,
        streams: RandomStreams,
    ) -> PenalizedFits:
        """Fit each λ in `strengths`, largest first. R_emp is the mean `loss`, in units of y."""


class ParameterPlane(ABC):
    """A two-parameter representation of a family's functions, for one sample."""

    parameter_names: tuple[str, str]

    @abstractmethod
    def build_model(self, a: float, b: float) -> Model: ...

    @abstractmethod
    def extract_parameters(self, model: Model) -> tuple[float, float]:
        """Return the parameters (a, b) of `model`."""

    @abstractmethod
    def compute_outputs(self, a: Array, b: Array, x: Array) -> Array:
        """Return `Model.compute_output` at `x`, with a leading axis for the (k,) `a` and `b`."""

    @abstractmethod
    def compute_display_ranges(self, model: Model) -> ParameterRanges:
        """Return the ranges of the two parameters to plot around `model`."""


class TwoParameterFamily(Family):
    """A family that has exactly two parameters in some configurations."""

    @abstractmethod
    def build_parameter_plane(self, sample: Sample, loss: Loss) -> ParameterPlane | None:
        """Return the parameter plane, or None if the parameter count is not two."""


class EncodableFamily(Family):
    """A family whose fits have an exact description length in bits."""

    @abstractmethod
    def count_model_bits(self, sample: Sample) -> float:
        """Return log₂ m, where m is the number of functions that can be fitted to `sample`."""

    def count_redundant_bits(self, model: Model, n: int) -> float:
        """Return the part of −log₂ likelihood of `n` points that `model` itself already conveys."""
        return 0.0


class IterationStep(NamedTuple):
    """One state of an iterative fit."""

    number: int
    model: Model


class IterativeFamily(Family):
    """A family fitted by an iteration whose intermediate states can be displayed."""

    @abstractmethod
    def fit_steps(self, sample: Sample, loss: Loss, streams: RandomStreams) -> list[IterationStep]:
        """Return the states from step 0 to the final fit, filtered by `is_recorded_step`."""

    def fit(self, sample: Sample, loss: Loss, streams: RandomStreams) -> Model:
        return self.fit_steps(sample, loss, streams)[-1].model


def is_recorded_step(step_number: int) -> bool:
    """Return whether to record a step: the first 32, then 16 per doubling (about 200 in all)."""
    return step_number % (1 << max(step_number.bit_length() - 5, 0)) == 0
