"""Dimensionality reduction by projection onto the leading principal components."""

from collections.abc import Sequence
from typing import Annotated, ClassVar, Self

import numpy as np

from engine.core.config import Param
from engine.core.lazy_dataclass import dataclass
from engine.core.progress import map_with_progress
from engine.core.random_streams import RandomStreams
from engine.core.sample import MAX_INPUTS, Array, Sample, SampleShape, Task
from engine.core.scaling import ScalingRule
from engine.core.splitting import split_rows
from engine.models.base import Model, ProjectionModel
from engine.models.capabilities import ComplexityValue, OrderedFamily
from engine.models.losses import DistortionLoss, Loss
from engine.models.moments import compute_class_moments, compute_fold_moments
from engine.models.parameters import ModelParameter, ParameterContext, label_values

_TIED_EIGENVALUES_NOTE = (
    "The points spread equally in several directions, so other components fit just as well."
)


@dataclass(frozen=True, eq=False, kw_only=True)
class SubspaceProjection(ProjectionModel):
    """Projection onto an affine subspace, orthogonal between scaled inputs."""

    mean: Array
    directions: Array  # (dimension, inputs): unit vectors, orthogonal between scaled inputs
    scales: Array  # (inputs,): the divisors of x in the distance to the subspace

    def compute_output(self, x: Array) -> Array:
        return np.asarray(self.mean + self._compute_coordinates(x) @ self.directions)

    def compute_scores(self, x: Array) -> Array:
        return self._compute_coordinates(x)[:, 0]

    def trace_curve(self, corners: Array) -> Array:
        scores = self.compute_scores(corners)
        return np.asarray(self.mean + np.outer([scores.min(), scores.max()], self.directions[0]))

    def list_parameters(self, context: ParameterContext) -> list[ModelParameter]:
        parameters = label_values("mean", context.input_names, self.mean)
        for number, direction in enumerate(self.directions, 1):
            name = f"direction {number}" if len(self.directions) > 1 else "direction"
            parameters += label_values(name, context.input_names, direction)
        return parameters

    def _compute_coordinates(self, x: Array) -> Array:
        weights = self.directions / self.scales**2
        return np.asarray((x - self.mean) @ (weights.T / np.vecdot(weights, self.directions)))


class PrincipalComponents(OrderedFamily, tag="principal_line"):
    """Projects each point onto the line, plane or larger subspace that keeps the most variance."""

    title = "Principal components"
    losses: ClassVar[dict[Task, tuple[type[Loss], ...]]] = {"quantization": (DistortionLoss,)}
    complexity_parameter = "dimension"
    is_nested = True
    uses_distances = True

    dimension: Annotated[
        int, Param(1, MAX_INPUTS - 1, help="How many coordinates are kept: 1 for a line.")
    ] = 1

    def get_inactive_fields(self, shape: SampleShape) -> set[str]:
        return {"dimension"} if shape.input_count <= 2 else set()

    def get_validation_error(self, shape: SampleShape) -> str | None:
        if shape.input_count < 2:
            return "Points with one input lie on a line already. Choose data with two or more."
        return super().get_validation_error(shape)

    def format_caption(self) -> str:
        return "Principal line" if self.dimension == 1 else f"{self.dimension} principal components"

    def list_complexity_values(self, sample: Sample) -> Sequence[ComplexityValue]:
        return range(1, sample.input_count)

    def resolve_size(self, shape: SampleShape, is_regularized: bool) -> Self:
        return self.with_complexity(max(min(self.dimension, shape.input_count - 1), 1))

    def fit(self, sample: Sample, loss: Loss, streams: RandomStreams) -> SubspaceProjection:
        _, (mean,), (covariance,) = compute_class_moments(sample)
        return self._build_model(mean, covariance, sample.scales)

    def predict_folds(
        self,
        model: Model,
        sample: Sample,
        loss: Loss,
        streams: RandomStreams,
        folds: Sequence[Array],
    ) -> Sequence[Array | None]:
        held_out_points = [sample.take_rows(rows).x for rows in folds]
        if not (moments := compute_fold_moments(sample, held_out_points)):
            return super().predict_folds(model, sample, loss, streams, folds)

        def predict_fold(index: int) -> Array | None:
            scales = sample.scales
            if sample.scaling is not ScalingRule.OFF:
                scales = split_rows(sample, folds[index])[0].scales
            fit = self._build_model(moments.means[index], moments.covariances[index], scales)
            # The rounding error of a downdate must not break a tie between eigenvalues.
            return None if fit.notes else fit.compute_output(held_out_points[index])

        return map_with_progress(predict_fold, range(len(folds)))

    def _build_model(self, mean: Array, covariance: Array, scales: Array) -> SubspaceProjection:
        variances, axes = np.linalg.eigh(covariance / (scales[:, None] * scales))
        k = min(self.dimension, len(mean) - 1)
        directions = axes.T[::-1][:k] * scales
        is_tied = variances[-k - 1] >= variances[-k] * (1 - 1e-9)
        return SubspaceProjection(
            mean=mean,
            directions=directions / np.sqrt(np.vecdot(directions, directions))[:, None],
            scales=scales,
            complexity=(k + 1) * (len(mean) - k),  # directions and an orthogonal offset
            notes=(_TIED_EIGENVALUES_NOTE,) if is_tied else (),
        )
