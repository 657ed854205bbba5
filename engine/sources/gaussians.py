"""Normal classes with any means, covariances and priors: the chapter's Example 2.6."""

import math
from typing import Annotated, Self

import numpy as np

from engine.core.config import Config, Covariance, Param, Vector
from engine.core.lazy_dataclass import dataclass
from engine.core.random_streams import RandomStreams
from engine.core.sample import MAX_CLASSES, Array, ColumnNames, Sample, SampleShape, Task
from engine.models.base import softmax

from .base import GroundTruth
from .distributions import DensityTruth, GaussianMixtureDistribution
from .labels import Balanced, ClassificationTruth, LabelNoise, add_label_noise, draw_labels
from .quadrature import QuadratureNodes
from .synthetic import SampleSize, SyntheticSource, get_width_error


class GaussianComponent(Config):
    """One normal distribution: a class, or a component of a mixture."""

    mean: Annotated[Vector, Param(items=(1, 2), help="The centre.")] = (0.0, 0.0)
    covariance: Annotated[
        Covariance, Param(items=(1, 2), help="The covariance matrix: the size, shape and tilt.")
    ] = ((1.0, 0.0), (0.0, 1.0))
    prior: Annotated[
        float,
        Param(
            1e-6, 1e6, slider=(0.01, 1),
            help="Its share of the points; the priors are scaled to sum to one.",
        ),
    ] = 0.5  # fmt: skip

    def get_validation_error(self, input_count: int) -> str | None:
        """Return an error if this is not a valid normal distribution in `input_count` inputs."""
        matrix = self.covariance
        if len(self.mean) != input_count:
            return f"The mean needs {input_count} number(s), as the first class's has."
        if [len(row) for row in matrix] != [input_count] * input_count:
            return f"The covariance needs {input_count} row(s) of {input_count}, to match the mean."
        if any(matrix[i][i] <= 0 for i in range(input_count)):
            return "The variances, on the covariance's diagonal, must be above zero."
        sigmas = [math.sqrt(matrix[i][i]) for i in range(input_count)]
        if input_count == 2:
            max_covariance = sigmas[0] * sigmas[1]
            if abs(matrix[0][1] - matrix[1][0]) > 1e-9 * max_covariance:
                return "The covariance is not symmetric. Make the entries off its diagonal equal."
            if abs(matrix[0][1]) > (1 - 1e-8) * max_covariance:
                return (
                    "The covariance gives a correlation of ±1 or beyond. Keep the entries off its "
                    f"diagonal between −{max_covariance:.4g} and {max_covariance:.4g}."
                )
        return next(filter(None, map(get_width_error, sigmas, self.mean, strict=True)), None)


def _build_1d_component(mean: float, variance: float, prior: float) -> GaussianComponent:
    return GaussianComponent(mean=(mean,), covariance=((variance,),), prior=prior)


def _build_2d_component(
    mean: Vector, variances: Vector = (1.0, 1.0), covariance: float = 0.0, prior: float = 0.5
) -> GaussianComponent:
    matrix = ((variances[0], covariance), (covariance, variances[1]))
    return GaussianComponent(mean=mean, covariance=matrix, prior=prior)


_EXAMPLE_2_6 = (_build_2d_component((0.0, 0.0)), _build_2d_component((2.0, 0.0), covariance=0.5))
_THREE_BLOBS = (
    _build_2d_component((-2.0, -1.0), (0.9, 0.5), 0.35, prior=0.35),
    _build_2d_component((2.0, -1.0), (0.6, 0.8), -0.35, prior=0.35),
    _build_2d_component((0.0, 2.0), (0.8, 0.35), prior=0.3),
)
_CLASSIFICATION_PRESETS = {
    "Unequal covariances": (
        _build_2d_component((0.0, 0.0), (0.3, 0.3)),
        _build_2d_component((1.5, 0.0), (2.5, 3.0)),
    ),
    "Unequal priors": (
        _build_2d_component((0.0, 0.0), prior=0.2),
        _build_2d_component((2.0, 0.0), covariance=0.5, prior=0.8),
    ),
    "Same mean": (
        _build_2d_component((0.0, 0.0), covariance=0.85),
        _build_2d_component((0.0, 0.0), covariance=-0.85),
    ),
    "Far apart": (_build_2d_component((0.0, 0.0)), _build_2d_component((6.0, 3.0))),
    "Three classes": _THREE_BLOBS,
    "One input": (_build_1d_component(0.0, 1.0, 0.5), _build_1d_component(2.0, 0.4, 0.5)),
}
_EXAMPLE_2_5 = (_build_1d_component(1.0, 1.0, 0.5), _build_1d_component(0.0, 1.0, 0.5))
_MIXTURE_PRESETS = {
    "Two peaks": (_build_1d_component(-1.0, 0.8, 0.6), _build_1d_component(2.0, 0.25, 0.4)),
    "Spike on a hill": (_build_1d_component(0.0, 1.0, 0.8), _build_1d_component(1.0, 0.01, 0.2)),
    "Three blobs": _THREE_BLOBS,
    "Cross": _CLASSIFICATION_PRESETS["Same mean"],
}


class GaussiansSource(SyntheticSource, tag="gaussians"):
    """Normal classes or mixture components, each with its own mean, covariance and prior."""

    title = "Gaussians"
    tasks = ("classification", "density", "quantization")

    n: SampleSize = 20
    classes: Annotated[
        tuple[GaussianComponent, ...],
        Param(items=(1, MAX_CLASSES), help="The normal distributions that the points come from."),
    ] = _EXAMPLE_2_6
    label_noise: LabelNoise = 0.0
    balanced: Balanced = True

    @classmethod
    def build_default(cls, task: Task) -> Self:
        if task == "classification":
            return cls(n=100)
        return cls.list_presets(task)["Two peaks" if task == "density" else "Three blobs"]

    @classmethod
    def list_presets(cls, task: Task) -> dict[str, Self]:
        if task == "classification":
            other_presets = {
                name: cls(n=100, classes=classes)
                for name, classes in _CLASSIFICATION_PRESETS.items()
            }
            return {"Example 2.6": cls(), **other_presets}
        presets = {name: cls(n=200, classes=classes) for name, classes in _MIXTURE_PRESETS.items()}
        return {**presets, "Example 2.5": cls(classes=_EXAMPLE_2_5)}

    def get_inactive_fields(self, shape: SampleShape) -> set[str]:
        return set() if shape.task == "classification" else {"label_noise", "balanced"}

    def get_validation_error(self, task: Task) -> str | None:
        if task == "classification" and len(self.classes) < 2:
            return "Classification needs two classes or more. Add a class."
        input_count = self.get_shape(task).input_count
        for index, component in enumerate(self.classes):
            if reason := component.get_validation_error(input_count):
                return f"Class {index}: {reason[0].lower()}{reason[1:]}"
        return super().get_validation_error(task)

    def get_shape(self, task: Task) -> SampleShape:
        class_count = len(self.classes) if task == "classification" else 0
        return SampleShape(task, self.n, len(self.classes[0].mean), class_count)

    def build_mixture(self) -> GaussianMixtureDistribution:
        priors = np.array([component.prior for component in self.classes], dtype=float)
        return GaussianMixtureDistribution(
            priors / priors.sum(),
            np.array([component.mean for component in self.classes], dtype=float),
            np.array([component.covariance for component in self.classes], dtype=float),
        )

    def draw_sample(self, task: Task, streams: RandomStreams) -> Sample:
        mixture, class_count = self.build_mixture(), len(self.classes)
        if task != "classification":
            return mixture.draw_sample(task, streams, self.n)
        labels = draw_labels(streams, self.n, mixture.priors, self.balanced)
        x = mixture.draw_from_components(labels, streams)
        y = add_label_noise(labels, streams, class_count, self.label_noise)
        return Sample(task, x, y, ColumnNames.build_default(x.shape[-1], class_count))

    def build_truth(self, task: Task) -> GroundTruth:
        if task == "classification":
            return GaussiansTruth(self.label_noise, self.build_mixture())
        return DensityTruth(self.build_mixture(), task)


@dataclass(eq=False)
class GaussiansTruth(ClassificationTruth):
    """Each component of the mixture is a class."""

    mixture: GaussianMixtureDistribution

    @property
    def bounds(self) -> Array:
        return self.mixture.bounds

    def compute_clean_posterior(self, x: Array) -> Array:
        return softmax(self.mixture.compute_log_joint(x))

    def compute_input_density(self, x: Array) -> Array:
        return np.asarray(np.exp(self.mixture.compute_log_density(x)))

    def tabulate_output(self, level: int) -> tuple[QuadratureNodes, Array]:
        nodes = self.mixture.build_nodes(level)
        return nodes, self.compute_output(nodes.x)
