"""Axis-parallel rectangles, or intervals for one input, fitted exactly under the 0/1 loss."""

from functools import cache, partial
from itertools import combinations, permutations
from math import comb, nan
from typing import ClassVar

import numpy as np

from engine.core.errors import Refusal
from engine.core.lazy_dataclass import dataclass
from engine.core.progress import checkpoint
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array, Sample, SampleShape, Task
from engine.models.base import Model
from engine.models.losses import Loss, ZeroOneLoss
from engine.models.parameters import ModelParameter, ParameterContext, label_values
from engine.models.shattering import (
    MAX_LABELLED_POINTS,
    Realizations,
    ShatteringFamily,
    list_labellings,
)

MAX_RECTANGLE_POINTS = 500  # for two inputs, where the search takes n³ steps
_MAX_PADDING = 0.15  # of each input's range


@dataclass(frozen=True, eq=False, kw_only=True)
class RectangleModel(Model):
    """Class 1 between `low` and `high`. The rectangle is empty if `low` > `high`."""

    low: Array  # (inputs,)
    high: Array
    spans: Array  # of the sample's inputs: the unit of the scores

    def compute_output(self, x: Array) -> Array:
        (depths,) = _compute_depths(self.low[None], self.high[None], self.spans, x)
        return np.column_stack([-depths, depths])

    def to_probabilities(self, scores: Array) -> Array:
        return np.asarray(np.eye(2)[scores.argmax(axis=-1)])

    def list_parameters(self, context: ParameterContext) -> list[ModelParameter]:
        return [
            *label_values("lower limit", context.input_names, self.low),
            *label_values("upper limit", context.input_names, self.high),
        ]


class Rectangle(ShatteringFamily, tag="rectangle"):
    """Predict the second class inside an axis-parallel rectangle, or an interval of one input."""

    title = "Rectangle"
    losses: ClassVar[dict[Task, tuple[type[Loss], ...]]] = {"classification": (ZeroOneLoss,)}
    max_inputs = 2
    no_likelihood_reason = "A rectangle gives classes without probabilities."

    def get_validation_error(self, shape: SampleShape) -> str | None:
        if shape.class_count > 2:
            return f"“{self.title}” separates two classes, and the data has {shape.class_count}."
        return super().get_validation_error(shape)

    def fit(self, sample: Sample, loss: Loss, streams: RandomStreams) -> Model:
        if sample.input_count == 2 and sample.n > MAX_RECTANGLE_POINTS:
            raise Refusal(
                f"Trying every rectangle takes n³ steps, so it is done for up to "
                f"{MAX_RECTANGLE_POINTS:,} points. Use fewer, or a decision tree."
            )
        spans = _compute_spans(sample.x)
        is_inside = _select_best_subset(sample.x, np.where(sample.y == 1, 1, -1))
        (low,), (high,), _ = _enclose_subsets(sample.x, is_inside[None], spans)
        if sample.y.all():  # no point is in the first class, which must then not be predicted
            low, high = sample.x.min(axis=0) - 1e9 * spans, sample.x.max(axis=0) + 1e9 * spans
        complexity = self.compute_vc_dimension(sample.input_count)
        return RectangleModel(low=low, high=high, spans=spans, complexity=complexity)

    def find_realizations(self, sample: Sample) -> Realizations:
        spans = _compute_spans(sample.x)
        low, high, is_realizable = _enclose_subsets(sample.x, list_labellings(sample.n), spans)
        return Realizations(is_realizable, partial(_compute_depths, low, high, spans))

    def compute_vc_dimension(self, input_count: int) -> float:
        return 2 * input_count

    def compute_growth(self, n: int, input_count: int) -> float:
        # A realizable subset is determined by its points on the sides of its bounding box.
        count = 1 + n + comb(n, 2)
        if input_count == 1:
            return count
        return count + _count_max_spanning_subsets(n) if n <= MAX_LABELLED_POINTS else nan


def _compute_spans(x: Array) -> Array:
    spans = np.ptp(x, axis=0)
    return np.asarray(np.where(spans > 0, spans, spans.max() or 1.0))


def _compute_depths(low: Array, high: Array, spans: Array, x: Array) -> Array:
    """Return the (k, m) signed distances of `x` inside k boxes, in the maximum norm."""
    depths = np.full((len(low), len(x)), np.inf)
    for index, (values, span) in enumerate(zip(x.T, spans, strict=True)):
        distances = np.minimum(values - low[:, index, None], high[:, index, None] - values)
        np.minimum(depths, distances / span, out=depths)
    return depths


def _enclose_subsets(x: Array, subsets: Array, spans: Array) -> tuple[Array, Array, Array]:
    """Return the corners of a box around each of the (k, n) `subsets`, and which hold no other.

    Each bounding box is padded up to halfway to the nearest other point.
    """
    is_member = subsets[..., None]
    low = np.where(is_member, x, x.max(axis=0) + spans).min(axis=1)
    high = np.where(is_member, x, x.min(axis=0) - spans).max(axis=1)
    gaps = np.where(subsets, np.inf, -_compute_depths(low, high, spans, x)).min(axis=1)
    padding = np.clip(gaps / 2, 0, _MAX_PADDING)[:, None] * spans
    return low - padding, high + padding, gaps > 0


def _select_best_subset(x: Array, signs: Array) -> Array:
    """Return a mask of the points in the box with the maximum sum of `signs`."""
    columns = np.unique(x[:, 0], return_inverse=True)[1]
    rows = np.unique(x[:, 1], return_inverse=True)[1] if x.shape[1] == 2 else 0 * columns
    # sums[i, j] totals the rows before i and the columns before j.
    sums = np.zeros((rows.max() + 2, columns.max() + 2), np.int32)
    np.add.at(sums, (rows + 1, columns + 1), signs)
    sums = sums.cumsum(axis=0, dtype=np.int32).cumsum(axis=1, dtype=np.int32)
    best_score, is_inside = 0, np.zeros(len(x), bool)
    for bottom in np.unique(rows[signs > 0]):
        checkpoint(bottom / len(sums))
        strips = sums[bottom + 1 :] - sums[bottom]
        scores = strips - np.minimum.accumulate(strips, axis=1)
        height, right = np.unravel_index(scores.argmax(), scores.shape)
        if scores[height, right] > best_score:
            best_score, left = scores[height, right], strips[height, :right].argmin()
            is_inside = (bottom <= rows) & (rows <= bottom + height)
            is_inside &= (left <= columns) & (columns < right)
    return is_inside


@cache
def _count_max_spanning_subsets(n: int) -> int:
    """Return the most triples and quadruples of `n` points that each need all to span their box.

    Only the order of the coordinates matters, so the search is over permutations.
    """
    ranks = np.array(list(permutations(range(n))), np.int8).T.copy()
    counts = np.zeros(ranks.shape[1], np.int16)
    for first, last in combinations(range(n), 2):
        between = ranks[first + 1 : last]
        above = (between > np.maximum(ranks[first], ranks[last])).sum(axis=0, dtype=np.int16)
        below = (between < np.minimum(ranks[first], ranks[last])).sum(axis=0, dtype=np.int16)
        counts += above + below + above * below
    return int(counts.max())
