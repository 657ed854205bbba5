"""The registry of sources, families, losses and principles, and checks of their combinations."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple, Union

from engine.core.config_paths import get_value_at_path
from engine.core.sample import TASKS, Sample, SampleShape, Task
from engine.families.decision_tree import DecisionTree
from engine.families.discriminant import Discriminant
from engine.families.estimator import EstimatorFamily
from engine.families.gaussian import GaussianDensity
from engine.families.gaussian_mixture import MixtureDensity
from engine.families.gradient_boosting import GradientBoosting
from engine.families.half_known_mixture import HalfKnownMixture
from engine.families.histogram import Histogram
from engine.families.kde import KernelDensity
from engine.families.kernel_machine import KernelMachine
from engine.families.kernel_smoother import KernelSmoother
from engine.families.kmeans import KMeans
from engine.families.label_table import LabelTable
from engine.families.laplace import LaplaceDensity
from engine.families.nearest_neighbours import NearestNeighbours
from engine.families.neural_network import NeuralNetwork
from engine.families.plug_in_classifier import PlugInClassifier
from engine.families.polynomial import Polynomial
from engine.families.principal_component import PrincipalComponents
from engine.families.principal_curve import PrincipalCurve
from engine.families.random_features import RandomFeatures
from engine.families.random_forest import RandomForest
from engine.families.rbf import RadialBasis
from engine.families.rectangle import Rectangle
from engine.families.sine_sign import SineSign
from engine.families.spline import Spline
from engine.families.trigonometric import Trigonometric
from engine.families.uniform import UniformDensity
from engine.linear.family import OrderedLinearFamily
from engine.models.capabilities import Family, OrderedFamily
from engine.models.losses import (
    AbsoluteLoss,
    DistortionLoss,
    EpsilonInsensitiveLoss,
    HingeLoss,
    HuberLoss,
    LogDensityLoss,
    LogisticLoss,
    Loss,
    SquaredLoss,
    ZeroOneLoss,
)
from engine.principles.bayes import BayesianInference
from engine.principles.early_stopping import EarlyStopping
from engine.principles.erm import ERM
from engine.principles.local_estimation import LocalEstimation
from engine.principles.maximum_likelihood import MaximumLikelihood
from engine.principles.mdl import MDL
from engine.principles.penalization import Penalization
from engine.principles.resampling import Resampling
from engine.principles.srm import SRM
from engine.principles.stochastic_approximation import StochasticApproximation
from engine.principles.transduction import Transduction
from engine.selection.principle import Principle
from engine.sources.base import DataSource
from engine.sources.blank import BlankSource
from engine.sources.datasets import Engel, Iris, Penguins
from engine.sources.densities import (
    HeavyTailedSource,
    NormalMixtureSource,
    NormalSource,
    RingSource,
    SkewedSource,
    UniformSource,
)
from engine.sources.gaussians import GaussiansSource
from engine.sources.patterns import (
    BlobMixturesSource,
    ConcentricRingsSource,
    MoonsSource,
    SpiralsSource,
    XorSource,
)
from engine.sources.points import Points
from engine.sources.regression_function import FunctionSource

from .entry_points import load_installed_families

SOURCES: tuple[type[DataSource], ...] = (
    FunctionSource, GaussiansSource, BlobMixturesSource, XorSource, ConcentricRingsSource,
    MoonsSource, SpiralsSource, NormalSource, NormalMixtureSource, SkewedSource, UniformSource,
    HeavyTailedSource, RingSource, Penguins, Iris, Engel, BlankSource, Points,
)  # fmt: skip
BUILT_IN_FAMILIES: tuple[type[Family], ...] = (
    Polynomial, Trigonometric, Spline, RadialBasis, RandomFeatures, NeuralNetwork, KernelMachine,
    Discriminant, PlugInClassifier, LabelTable, KernelSmoother, NearestNeighbours, DecisionTree,
    RandomForest, GradientBoosting, EstimatorFamily, GaussianDensity, LaplaceDensity,
    UniformDensity, MixtureDensity, HalfKnownMixture, Histogram, KernelDensity, KMeans,
    PrincipalComponents, PrincipalCurve, Rectangle, SineSign,
)  # fmt: skip
LOSSES: tuple[type[Loss], ...] = (
    LogisticLoss, HingeLoss, SquaredLoss, AbsoluteLoss, HuberLoss, EpsilonInsensitiveLoss,
    ZeroOneLoss, LogDensityLoss, DistortionLoss,
)  # fmt: skip
PRINCIPLES: tuple[type[Principle], ...] = (
    ERM, MaximumLikelihood, StochasticApproximation, Penalization, EarlyStopping, SRM,
    BayesianInference, MDL, Resampling, LocalEstimation, Transduction,
)  # fmt: skip

_installed = load_installed_families(BUILT_IN_FAMILIES, LOSSES)
FAMILIES = (*BUILT_IN_FAMILIES, *_installed.families)
ENTRY_POINT_ERRORS = _installed.errors

# Field types. msgspec decodes a `kind` only from a union of the concrete classes.
if TYPE_CHECKING:
    AnySource = DataSource
    AnyFamily = Family
    AnyLoss = Loss
    AnyPrinciple = Principle
else:
    AnySource = Union[*SOURCES]
    AnyFamily = Union[*FAMILIES]
    AnyLoss = Union[*LOSSES]
    AnyPrinciple = Union[*PRINCIPLES]

DEFAULT_SOURCES: dict[Task, DataSource] = {
    "regression": FunctionSource.build_default("regression"),
    "classification": GaussiansSource.build_default("classification"),
    "density": GaussiansSource.build_default("density"),
    "quantization": GaussiansSource.build_default("quantization"),
}
DEFAULT_FAMILIES: dict[Task, Family] = {
    "regression": Polynomial(),
    "classification": Polynomial(),
    "density": MixtureDensity(),
    "quantization": KMeans(),
}


def build_default_loss(family: Family, task: Task) -> Loss:
    return family.losses[task][0]()


def resolve_family_size(
    shape: SampleShape, family: Family, loss: Loss | None, principle: Principle
) -> Family:
    """Return `family` at the size at which `principle` receives it, for a sample of `shape`.

    An invalid complexity that `principle` overrides anyway is replaced by the lowest.
    """
    family = principle.resolve_family_size(family, shape)
    if (
        isinstance(family, OrderedFamily)
        and family.complexity_path in principle.get_overridden_fields(family)
        and family.complexity_field.annotation is int
        and (family.get_validation_error(shape) or (loss and family.get_loss_error(loss, shape)))
    ):
        return family.with_complexity(int(family.complexity_field.hints.low or 0))
    return family


def resolve_family_for_sample(
    sample: Sample, shape: SampleShape, family: Family, loss: Loss | None, principle: Principle
) -> Family:
    """Return `family` with its automatic fields set for `sample`: data of `shape`, or a fold of it.

    An automatic size ends where `sample` stops supporting it. An unregularized fit to a generator
    is exempt, so that every sample of a study is fitted by the same set of functions.
    """
    sized_family = resolve_family_size(shape, family, loss, principle)
    if (
        isinstance(family, OrderedLinearFamily)
        and isinstance(sized_family, OrderedLinearFamily)
        and family.has_automatic_order
        and family.complexity_path not in principle.get_overridden_fields(family)
        and (shape.is_real or principle.is_regularizer)
    ):
        sized_family = sized_family.limit_size_to_sample(sample, principle.is_regularizer)
    return sized_family.resolve_defaults(sample)


def get_validation_error(
    shape: SampleShape, family: Family, loss: Loss | None, principle: Principle
) -> str | None:
    """Return why the combination is invalid for `shape`, or None. `loss=None` is the default."""
    if shape.task in family.losses:
        family = resolve_family_size(shape, family, loss, principle)
    return (
        get_compatibility_error(shape, family, loss, principle)
        or family.get_validation_error(shape)
        or principle.get_size_error(family, loss or build_default_loss(family, shape.task), shape)
    )


def get_compatibility_error(
    shape: SampleShape, family: Family, loss: Loss | None, principle: Principle
) -> str | None:
    """Return the validation error that another family, loss or principle would fix, or None."""
    task = shape.task
    if task not in family.losses:
        return f"“{family.title}” is for {' and '.join(family.losses)}, not {task}."
    loss = loss or build_default_loss(family, task)
    if task not in loss.tasks:
        return f"“{loss.title}” is a loss for {' and '.join(loss.tasks)}, not {task}."
    if type(loss) not in family.losses[task]:
        supported_losses = " or ".join(f"“{other.title}”" for other in family.losses[task])
        return (
            f"“{family.title}” is fitted under {supported_losses}, and has no method for "
            f"“{loss.title}”."
        )
    family = resolve_family_size(shape, family, loss, principle)
    return family.get_loss_error(loss, shape) or principle.get_validation_error(family, loss, shape)


def reduce_complexity_for_loss(loss: Loss, family: Family, shape: SampleShape) -> Family:
    """Return `family` at the nearest lower complexity that supports `loss`, else unchanged."""
    sized_family = family.resolve_size(shape, is_regularized=False)
    if not (isinstance(family, OrderedFamily) and sized_family.get_loss_error(loss, shape)):
        return family
    complexity_value = get_value_at_path(sized_family, family.complexity_path)
    if isinstance(complexity_value, int):
        min_complexity = int(family.complexity_field.hints.low or 0)
        for lower_value in reversed(range(min_complexity, complexity_value)):
            if not family.with_complexity(lower_value).get_loss_error(loss, shape):
                return family.with_complexity(lower_value)
    return family


def format_complexity(family: Family) -> str:
    """Return the complexity parameter and its value, such as "degree 1"."""
    assert isinstance(family, OrderedFamily)
    return family.complexity_field.format_value(get_value_at_path(family, family.complexity_path))


class Combination(NamedTuple):
    task: Task
    family: Family
    loss: Loss
    principle: Principle
    refusal: str | None

    @property
    def limit(self) -> str:
        """A phrase such as "up to degree 1" if the loss needs a reduced complexity, else empty."""
        return (
            "" if self.family == type(self.family)() else f"up to {format_complexity(self.family)}"
        )

    @property
    def loss_name(self) -> str:
        return f"{self.loss.get_kind()} ({self.limit})" if self.limit else self.loss.get_kind()


def iterate_combinations() -> Iterator[Combination]:
    """Yield every combination of family, loss and principle on each task's default source.

    All fields have their defaults, except that the complexity is reduced if the loss requires it.
    """
    for task in TASKS:
        shape = DEFAULT_SOURCES[task].get_shape(task)
        for family in FAMILIES:
            for loss in LOSSES:
                reduced_family = reduce_complexity_for_loss(loss(), family(), shape)
                for principle in PRINCIPLES:
                    parts = reduced_family, loss(), principle()
                    yield Combination(task, *parts, get_validation_error(shape, *parts))
