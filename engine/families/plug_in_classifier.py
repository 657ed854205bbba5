"""The plug-in classifier: Bayes' rule applied to an estimate of each class density."""

from collections.abc import Sequence
from dataclasses import field
from functools import cached_property
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from msgspec import structs

from engine.core.cache import cache_for_sample
from engine.core.config import FieldInfo, Param
from engine.core.errors import Refusal
from engine.core.lazy_dataclass import dataclass
from engine.core.progress import map_with_progress
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array, ColumnNames, Sample, SampleShape, Task
from engine.models.base import Model
from engine.models.capabilities import ComplexityValue, OrderedFamily
from engine.models.components import ClassDensities, Component
from engine.models.losses import LogDensityLoss, Loss
from engine.models.parameters import ModelParameter, ParameterContext

from .gaussian import GaussianDensity
from .gaussian_mixture import MixtureDensity
from .histogram import Histogram
from .kde import KernelDensity
from .laplace import LaplaceDensity
from .local_average import validate_leave_one_out
from .uniform import UniformDensity

DensityFamily = (
    KernelDensity | GaussianDensity | MixtureDensity | Histogram | LaplaceDensity | UniformDensity
)

_LOG_ZERO = -1e4  # exp() of this is 0, yet a log prior added to it stays precise
_BOUNDED_SUPPORT_NOTE = "Where every class's density is zero, the commonest class is predicted."


def _count_parameters(model: PlugInModel) -> float:
    return (
        len(model.densities) - 1 + sum(density.complexity for density in model.densities.values())
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class PlugInModel(Model):
    """A classifier whose score for each class is ln(prior × density)."""

    is_memory_based = True

    sample: Sample
    class_counts: Array
    densities: dict[int, Model]  # by label, for the classes present in the sample
    batched_densities: Model | None = None  # all of `densities` as one model, which is faster
    # Lazy: it is expensive for kernel densities, and plots and folds do not need it.
    complexity: Any = field(init=False, repr=False, default=cached_property(_count_parameters))

    def compute_output(self, x: Array) -> Array:
        if self.batched_densities:
            return self._compute_scores(self.batched_densities.compute_output(x), self.class_counts)
        return self._compute_scores(
            [density.compute_output(x) for density in self.densities.values()], self.class_counts
        )

    def compute_output_on_grid(self, axes: tuple[Array, ...]) -> Array:
        log_densities = [
            density.compute_output_on_grid(axes) for density in self.densities.values()
        ]
        return self._compute_scores(log_densities, self.class_counts)

    def predict_leave_one_out(self) -> Array:
        validate_leave_one_out(self.sample)
        x, y = self.sample.x, self.sample.y
        log_densities = [np.full(len(x), -np.inf) for _ in self.densities]
        for log_density, (label, density) in zip(
            log_densities, self.densities.items(), strict=True
        ):
            log_density[y != label] = density.compute_output(x[y != label])
            if self.class_counts[label] > 1:
                log_density[y == label] = density.predict_leave_one_out()
        return self._compute_scores(
            log_densities, self.class_counts - np.eye(len(self.class_counts))[y]
        )

    def compute_components(self, x: Array) -> Array:
        """Return each class's density at `x`, multiplied by its prior."""
        return np.asarray(np.exp(self.compute_output(x).T))

    def list_components(self) -> list[Component]:
        return [ClassDensities(self.compute_components)]

    def list_parameters(self, context: ParameterContext) -> list[ModelParameter]:
        parameters = []
        for label, density in self.densities.items():
            density_context = context._replace(sample=_build_density_sample(self.sample, label))
            if density_parameters := density.list_parameters(density_context):
                class_name = context.sample.names.classes[label]
                prior = float(self.class_counts[label] / self.class_counts.sum())
                parameters.append(ModelParameter(class_name, "prior", prior))
                parameters += [
                    parameter._replace(component=f"{class_name}: {parameter.component}")
                    for parameter in density_parameters
                ]
        return parameters

    def _compute_scores(self, log_densities: list[Array] | Array, class_counts: Array) -> Array:
        scores = np.full((len(self.class_counts), len(log_densities[0])), -np.inf)
        scores[list(self.densities)] = log_densities
        # Where every density is zero, give the classes equal values so that the priors decide.
        scores[:, np.isneginf(scores).all(axis=0)] = _LOG_ZERO
        with np.errstate(divide="ignore"):
            return np.asarray(
                scores.T + np.log(class_counts / class_counts.sum(axis=-1, keepdims=True))
            )


def _build_density_sample(sample: Sample, label: int | None = None) -> Sample:
    """Return the inputs of class `label` (all if None) as a density estimation sample."""

    def select_inputs() -> Sample:
        x = sample.x if label is None else sample.x[sample.y == label]
        # The classes share one bandwidth, so they must also share the scales of the pooled inputs.
        names, scales = ColumnNames(sample.names.inputs), sample.equalized.scales
        return Sample("density", x, np.zeros(len(x)), names, scaling=scales)

    return cache_for_sample(sample, (PlugInClassifier, label), select_inputs)


def _merge_class_notes(notes_by_class: dict[str, tuple[str, ...]]) -> list[str]:
    """Return each note after its class's name, or once if it applies to every class."""
    shared_notes = set.intersection(*map(set, notes_by_class.values()))
    return list(
        dict.fromkeys(
            note if note in shared_notes else f"Class “{class_name}”: {note}"
            for class_name, notes in notes_by_class.items()
            for note in notes
        )
    )


def _has_bounded_support(density: Model, sample: Sample) -> bool:
    distant_point = sample.bounds[None, :, 1] + 100 * sample.spread
    return bool(np.isneginf(density.compute_output(distant_point)).all())


def _to_density_shape(shape: SampleShape) -> SampleShape:
    return shape._replace(task="density", class_count=0)


class PlugInClassifier(OrderedFamily, tag="plug_in"):
    """Estimates each class's density, and predicts the most probable class."""

    title = "Plug-in classifier"
    losses: ClassVar[dict[Task, tuple[type[Loss], ...]]] = {"classification": (LogDensityLoss,)}
    caveat = (
        "It fits each class's density and never looks at the errors, so it solves a harder "
        "problem than the one that was set."
    )
    components_title = "Class densities"

    density: Annotated[
        DensityFamily, Param(help="The family from which each class's density is taken.")
    ] = KernelDensity()

    @property
    def no_likelihood_reason(self) -> str:  # type: ignore[override]
        return self.density.no_likelihood_reason

    @property
    def is_parametric(self) -> bool:  # type: ignore[override]
        return self.density.is_parametric

    @property
    def uses_distances(self) -> bool:  # type: ignore[override]
        return self.density.uses_distances

    @property
    def complexity_path(self) -> str:
        """The nested complexity field's path, or "" if the density family has none."""
        return (
            f"density.{self.density.complexity_path}"
            if isinstance(self.density, OrderedFamily)
            else ""
        )

    @property
    def complexity_field(self) -> FieldInfo:
        assert isinstance(self.density, OrderedFamily)
        return self.density.complexity_field

    def with_complexity(self, complexity_value: ComplexityValue) -> Self:
        assert isinstance(self.density, OrderedFamily)
        return structs.replace(self, density=self.density.with_complexity(complexity_value))

    def list_complexity_values(self, sample: Sample) -> Sequence[ComplexityValue]:
        return (
            self.density.list_complexity_values(_build_density_sample(sample))
            if isinstance(self.density, OrderedFamily)
            else ()
        )

    def has_variable_complexity(self, shape: SampleShape) -> bool:
        if not isinstance(self.density, OrderedFamily):
            return False
        return self.density.has_variable_complexity(_to_density_shape(shape))

    def get_validation_error(self, shape: SampleShape) -> str | None:
        return self.density.get_validation_error(_to_density_shape(shape))

    def is_smoother(self, loss: Loss) -> bool:
        return self.density.is_smoother(loss)

    def resolve_defaults(self, sample: Sample) -> Self:
        """Resolve the density's defaults from the pooled inputs; all classes share them."""
        if isinstance(self.density, GaussianDensity):  # has none, and the inputs' scales are slow
            return self
        return structs.replace(
            self, density=self.density.resolve_defaults(_build_density_sample(sample))
        )

    def format_caption(self) -> str:
        return f"Plug-in: {self.density.format_caption()}"

    def format_fit_caption(self, model: Model) -> str:
        if not isinstance(model, PlugInModel):
            return self.format_caption()
        # The classes share their settings, so any one density describes them all.
        return f"Plug-in: {self.density.format_fit_caption(next(iter(model.densities.values())))}"

    def fit(self, sample: Sample, loss: Loss, streams: RandomStreams) -> PlugInModel:
        family, class_names = self.resolve_defaults(sample).density, sample.names.classes
        class_counts = np.bincount(sample.y, minlength=sample.class_count)

        def fit_class(label: int) -> Model:
            try:
                return family.fit(_build_density_sample(sample, label), loss, streams)
            except Refusal as refusal:
                raise Refusal(f"Class “{class_names[label]}”: {refusal}") from None

        present_labels = np.flatnonzero(class_counts).tolist()
        batched_densities, models = (
            family.fit_classes(sample)
            if isinstance(family, GaussianDensity)
            else (None, map_with_progress(fit_class, present_labels))
        )
        densities = dict(zip(present_labels, models, strict=True))
        notes = _merge_class_notes({class_names[c]: d.notes for c, d in densities.items()})
        if not isinstance(family, GaussianDensity) and _has_bounded_support(models[0], sample):
            # The densities' notes on infinite loss do not apply to classes.
            notes = [_BOUNDED_SUPPORT_NOTE]
        notes += [
            f"The sample has no points of class “{class_names[label]}”, which is never predicted."
            for label in np.flatnonzero(class_counts == 0)
        ]
        return PlugInModel(
            sample=sample,
            class_counts=class_counts,
            densities=densities,
            batched_densities=batched_densities,
            notes=tuple(notes),
        )
