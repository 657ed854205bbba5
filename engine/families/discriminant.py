"""Linear and quadratic discriminants: Bayes' rule on normal class densities (Example 2.6)."""

from collections.abc import Iterator, Sequence
from typing import Annotated, ClassVar, Literal

import numpy as np

from engine.core.config import Param
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array, Sample, SampleShape, Task
from engine.models.capabilities import ComplexityValue, OrderedFamily
from engine.models.losses import LogDensityLoss, Loss
from engine.models.moments import compute_class_moments
from engine.models.normals import (
    FALLBACK_VARIANCE_FRACTION,
    FactoredCovariances,
    NormalClassifier,
    compute_spreads,
    extract_variances,
)


class Discriminant(OrderedFamily, tag="discriminant"):
    """Fits a normal density to each class, and predicts the most probable class."""

    title = "Discriminant"
    losses: ClassVar[dict[Task, tuple[type[Loss], ...]]] = {"classification": (LogDensityLoss,)}
    caveat = (
        "A plug-in rule: it maximizes the likelihood of the class densities, so another boundary "
        "of the same form may make fewer training errors."
    )
    components_title = "Class densities"
    complexity_parameter = "covariance"

    covariance: Annotated[
        Literal["shared", "separate"],
        Param(
            help="One covariance for all classes gives straight boundaries; one each, conics.",
            options={"shared": "Shared (linear)", "separate": "Separate (quadratic)"},
        ),
    ] = "shared"

    def supports_batches(self, loss: Loss, shape: SampleShape) -> bool:
        return True

    def format_caption(self) -> str:
        return "Linear discriminant" if self.covariance == "shared" else "Quadratic discriminant"

    def list_complexity_values(self, sample: Sample) -> Sequence[ComplexityValue]:
        return "shared", "separate"

    def fit(self, sample: Sample, loss: Loss, streams: RandomStreams) -> NormalClassifier:
        counts, means, covariances = compute_class_moments(sample)
        priors, is_absent = counts / sample.n, counts == 0
        # An absent class has prior 0. Give it the majority class's mean to keep scores finite.
        majority_mean = np.take_along_axis(means, counts.argmax(axis=-1)[..., None, None], axis=-2)
        means = np.where(is_absent[..., None], majority_mean, means)
        pooled_covariance = np.einsum("...k,...kij->...ij", priors, covariances)[..., None, :, :]
        offsets = means - majority_mean
        between_class_variances = (
            priors[..., None, :] @ (offsets - priors[..., None, :] @ offsets) ** 2
        )
        # The distance between classes must not widen a singular one, unless it is the only scale.
        within_variances = extract_variances(pooled_covariance)
        is_shared = self.covariance == "shared"
        factored, is_singular = FactoredCovariances.factor_regularized(
            pooled_covariance
            if is_shared
            else np.where(is_absent[..., None, None], pooled_covariance, covariances),
            compute_spreads(
                np.where(within_variances > 0, within_variances, between_class_variances)
            ),
        )
        # h counts the boundaries' coefficients: 3 for a line in the plane, 6 for a conic.
        d = sample.input_count
        term_count = d + 1 if is_shared else (d + 1) * (d + 2) // 2
        return NormalClassifier(
            weights=priors,
            means=means,
            factored_covariances=factored,
            complexity=(sample.class_count - 1) * term_count,
            notes=tuple(self._generate_notes(sample, is_absent, is_singular & ~is_absent)),
        )

    def _generate_notes(
        self, sample: Sample, is_absent: Array, is_singular: Array
    ) -> Iterator[str]:
        if is_absent.any():
            absent_names = _format_class_names(sample, is_absent)
            yield f"The sample has no points of {absent_names}, which is never predicted."
        if is_singular.any():
            is_shared = self.covariance == "shared"
            covariance_name = (
                "shared covariance"
                if is_shared
                else f"covariance of {_format_class_names(sample, is_singular)}"
            )
            suggestion = "fewer inputs" if is_shared else "a shared covariance"
            yield (
                f"The {covariance_name} is singular; showing it widened to "
                f"{FALLBACK_VARIANCE_FRACTION**0.5:.0%} of the classes' spread where it has none. "
                f"Try more points, or {suggestion}."
            )


def _format_class_names(sample: Sample, mask: Array) -> str:
    """Name the classes for which `mask` is True in any sample of the batch."""
    indices = np.flatnonzero(mask.reshape(-1, sample.class_count).any(axis=0))
    return "class " + " or ".join(f"“{sample.names.classes[index]}”" for index in indices)
