"""Random ReLU features with the minimum-norm least-squares fit, which shows double descent."""

from collections.abc import Sequence
from copy import replace
from functools import cache
from typing import Annotated, ClassVar

import numpy as np

from engine.core.config import Param
from engine.core.lazy_dataclass import dataclass
from engine.core.progress import iterate_chunks
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array, Sample, SampleShape, Task
from engine.models.base import Model
from engine.models.capabilities import ComplexityValue, FitContext, NormPenalty, OrderedFamily
from engine.models.components import Component, Curves, GridLines
from engine.models.losses import Loss, SquaredLoss
from engine.models.parameters import (
    ModelParameter,
    ParameterContext,
    list_numbered_names,
    reduce_binary_weights,
)

from .local_average import encode_responses

MAX_FEATURES = 5000
_MAX_MATRIX_SIZE = 4_000_000  # points × features
_MAX_OFFSET = 1.8  # of a feature's kink from the mean input, in standard deviations
_GOLDEN_RATIO = (5**0.5 - 1) / 2
_RANK_TOLERANCE = 1e-10
_CHUNK_SIZE = 1 << 17  # points × features, to fit the CPU cache
_MAX_DRAWN_FEATURES = 100


@cache
def draw_feature_weights(input_count: int) -> Array:
    """Return (inputs + 1, `MAX_FEATURES`) unit directions u and offsets b.

    They define the set of functions, so they do not depend on the seed. The offsets are spread
    evenly, whatever their number.
    """
    directions = RandomStreams(0).draw_normal("features", MAX_FEATURES, input_count)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    offsets = _MAX_OFFSET * (2 * ((0.5 + _GOLDEN_RATIO * np.arange(MAX_FEATURES)) % 1) - 1)
    return np.vstack([directions.T, offsets * np.sign(directions[:, 0])])


@dataclass(frozen=True, eq=False)
class ReluFeatures:
    """The features max(0, u·z − b) / √count of the standardized inputs z."""

    means: Array
    deviations: Array
    count: int

    def compute_arguments(self, x: Array) -> Array:
        """Return the (m, count) values of (u·z − b) / √count."""
        weights = draw_feature_weights(len(self.means))[:, : self.count] / self.count**0.5
        return np.asarray(np.c_[(x - self.means) / self.deviations, -np.ones(len(x))] @ weights)

    def compute_kink_functions(self, x: Array) -> Array:
        """Return (count, m) functions that are zero along the kinks."""
        return self.compute_arguments(x).T

    def compute_values(self, x: Array) -> Array:
        arguments = self.compute_arguments(x)
        return np.asarray(np.maximum(arguments, 0, out=arguments))


@dataclass(frozen=True, eq=False, kw_only=True)
class RandomFeatureModel(Model):
    features: ReluFeatures
    weights: Array  # (features,), or (features, classes)
    intercept: Array

    def compute_output(self, x: Array) -> Array:
        chunks = iterate_chunks(len(x), _CHUNK_SIZE // self.features.count)
        blocks = [self.features.compute_values(x[rows]) @ self.weights for rows in chunks]
        return np.asarray(np.concatenate(blocks) + self.intercept)

    def list_parameters(self, context: ParameterContext) -> list[ModelParameter]:
        weights = np.vstack([self.intercept, self.weights.reshape(self.features.count, -1)]).T
        names = ["constant", *list_numbered_names("feature", self.features.count)]
        return context.label_weights(names, reduce_binary_weights(weights))


class RandomFeatures(OrderedFamily, tag="random_features"):
    """A weighted sum of random ReLUs. Of equally good fits, it takes the smallest weights."""

    title = "Random features"
    losses: ClassVar[dict[Task, tuple[type[Loss], ...]]] = {
        "regression": (SquaredLoss,),
        "classification": (SquaredLoss,),
    }
    complexity_parameter = "features"
    components_title = "Kinks"

    features: Annotated[
        int,
        Param(
            1, MAX_FEATURES, log=True, slider=(1, 2000),
            help="The number of ReLUs. From about n − 1, the fit can pass through every point.",
        ),
    ] = 8  # fmt: skip
    strength: Annotated[
        float,
        Param(
            0, 1000, label="λ", log=True, slider=(1e-9, 1),
            help="The weight of a ridge penalty on the squared weights; 0 for none.",
        ),
    ] = 0.0  # fmt: skip

    def get_validation_error(self, shape: SampleShape) -> str | None:
        if shape.n * self.features > _MAX_MATRIX_SIZE and self.features > 20:
            limit = max(_MAX_MATRIX_SIZE // shape.n, 20)
            return f"For {shape.n:,} points, “{self.title}” takes up to {limit:,} features."
        return super().get_validation_error(shape)

    def format_caption(self) -> str:
        penalty_text = f", λ = {self.strength:.3g}" if self.strength else ""
        return f"{self.features:,} random feature{'s' * (self.features > 1)}{penalty_text}"

    def list_complexity_values(self, sample: Sample) -> Sequence[ComplexityValue]:
        """Return counts on both sides of the interpolation threshold, and densely around it."""
        max_count = min(50 * sample.n, MAX_FEATURES, max(_MAX_MATRIX_SIZE // 8 // sample.n, 20))
        around_threshold = (sample.n - 1) * np.array([0.8, 0.9, 1, 1.1, 1.25])
        counts = np.r_[np.geomspace(1, max_count, 20), around_threshold].round().astype(int)
        return sorted({count for count in counts.tolist() if 1 <= count <= max_count})

    def list_components(self, model: Model, context: FitContext) -> list[Component]:
        assert isinstance(model, RandomFeatureModel)
        features = replace(model.features, count=min(model.features.count, _MAX_DRAWN_FEATURES))
        legend = "Kinks" if features.count == model.features.count else f"{features.count} kinks"
        if context.sample.input_count == 2:
            return [Curves(legend, features.compute_kink_functions)]
        direction, offsets = draw_feature_weights(1)[:, : features.count]
        positions = features.means + features.deviations * direction * offsets
        return [GridLines(legend, positions[None])]

    def compute_norm_penalty(self, model: Model, sample: Sample, loss: Loss) -> NormPenalty | None:
        assert isinstance(model, RandomFeatureModel)
        squared_norm = float(np.square(model.weights).sum())
        return NormPenalty(self.strength, squared_norm) if self.strength else None

    def fit(self, sample: Sample, loss: Loss, streams: RandomStreams) -> Model:
        sample = sample.sort_rows()
        deviations = np.where(np.ptp(sample.x, axis=0) > 0, sample.x.std(axis=0), 1)
        features = ReluFeatures(sample.x.mean(axis=0), deviations, self.features)
        values, targets = features.compute_values(sample.x), encode_responses(sample).T * 1.0
        value_means, target_means = values.mean(axis=0), targets.mean(axis=0)
        left, singular_values, right = np.linalg.svd(values - value_means, full_matrices=False)
        is_kept = singular_values > _RANK_TOLERANCE
        squares = singular_values[is_kept] ** 2
        shrinkage = squares / (squares + sample.n * self.strength)
        projections = left[:, is_kept].T @ (targets - target_means)
        weights = right[is_kept].T @ ((shrinkage / singular_values[is_kept])[:, None] * projections)
        intercept = target_means - value_means @ weights
        if sample.class_count:
            intercept[sample.absent_class_mask] = -np.inf
        else:
            weights, intercept = weights[:, 0], intercept[0]
        return RandomFeatureModel(
            features=features,
            weights=weights,
            intercept=intercept,
            complexity=1 + float(shrinkage.sum()),
        )
