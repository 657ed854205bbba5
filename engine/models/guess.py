"""A function sketched by hand: a regression curve, or the boundaries between classes."""

from typing import Annotated

import numpy as np

from engine.core.config import Config, Param, Vector
from engine.core.lazy_dataclass import dataclass
from engine.core.sample import Array, Sample, SampleShape

from .base import Model

MAX_STROKES = 12
MAX_STROKE_POINTS = 500
_MAX_COORDINATE = 1e100
_CLOSING_GAP_FRACTION = 0.25  # of a stroke's width and height: ends that are nearer are joined
_END_FRACTION = 0.1  # of a stroke's length, over which the direction of an end is measured
_FAR_DISTANCE = 1e6  # to which an open stroke is extended, in units of its width and height


class Stroke(Config):
    """A line sketched through points, in data units."""

    x: Annotated[Vector, Param(items=(2, MAX_STROKE_POINTS), help="Horizontal coordinates.")] = (
        0.0,
        1.0,
    )
    y: Annotated[Vector, Param(items=(2, MAX_STROKE_POINTS), help="Vertical coordinates.")] = (
        0.0,
        0.0,
    )

    def __post_init__(self) -> None:
        if len(self.x) != len(self.y):
            raise ValueError(f"x has {len(self.x)} values and y has {len(self.y)}")
        if not all(abs(value) < _MAX_COORDINATE for value in (*self.x, *self.y)):
            raise ValueError(f"x and y must be smaller than {_MAX_COORDINATE:g} in magnitude")

    @property
    def points(self) -> Array:
        return np.column_stack([self.x, self.y]).astype(float)


def supports_guess(shape: SampleShape) -> bool:
    return (shape.task, shape.input_count) in (("regression", 1), ("classification", 2))


@dataclass(frozen=True, eq=False, kw_only=True)
class SketchedCurve(Model):
    """Linear between the points, and constant beyond the first and the last."""

    points: Array  # (m, 2), with ascending x

    def compute_output(self, x: Array) -> Array:
        return np.asarray(np.interp(x[:, 0], *self.points.T))


@dataclass(frozen=True, eq=False, kw_only=True)
class SketchedBoundary(Model):
    """A class for each region. A region is a combination of sides, one for each polygon."""

    polygons: tuple[Array, ...]
    region_classes: Array  # (2 ** len(polygons),)
    class_count: int

    def compute_output(self, x: Array) -> Array:
        classes = self.region_classes[_find_regions(self.polygons, x)]
        return np.asarray(np.eye(self.class_count)[classes])


def build_guess_model(strokes: tuple[Stroke, ...], sample: Sample) -> Model:
    """Return the model of `strokes`. A region takes the majority class of `sample` within it."""
    if sample.task == "regression":
        return SketchedCurve(points=merge_curve_strokes(strokes), complexity=0)
    polygons = tuple(_close_path(extend_stroke(stroke)) for stroke in strokes)
    counts = np.zeros((2 ** len(polygons), sample.class_count))
    np.add.at(counts, (_find_regions(polygons, sample.x), sample.y), 1)
    # The overall class frequencies break ties, as in a region without points.
    counts += counts.sum(axis=0) / (sample.n + 1)
    return SketchedBoundary(
        polygons=polygons,
        region_classes=counts.argmax(axis=1),
        class_count=sample.class_count,
        complexity=0,
    )


def merge_curve_strokes(strokes: tuple[Stroke, ...]) -> Array:
    """Return the (m, 2) points of one function, by ascending x.

    A stroke replaces earlier ones over its range of x. Where it turns back, it is ignored.
    """
    curve = np.empty((0, 2))
    for stroke in strokes:
        points = stroke.points
        progress = points[:, 0] * (1 if points[-1, 0] >= points[0, 0] else -1)
        points = points[np.r_[True, progress[1:] > np.maximum.accumulate(progress)[:-1]]]
        is_outside = (curve[:, 0] < points[:, 0].min()) | (curve[:, 0] > points[:, 0].max())
        curve = np.vstack([curve[is_outside], points])
    return np.asarray(curve[np.argsort(curve[:, 0])])


def extend_stroke(stroke: Stroke) -> Array:
    """Return a path that divides the plane: `stroke` closed, or with both ends extended far."""
    points = stroke.points
    extent = _compute_extent(points)
    if (np.abs(points[-1] - points[0]) <= _CLOSING_GAP_FRACTION * extent).all():
        return np.vstack([points, points[:1]])

    def find_far_point(path: Array) -> Array:
        lengths = np.linalg.norm(np.diff(path, axis=0) / extent, axis=1).cumsum()
        direction = path[0] - path[1 + np.searchsorted(lengths, _END_FRACTION * lengths[-1])]
        length = np.linalg.norm(direction / extent) or 1.0
        return np.asarray(path[0] + _FAR_DISTANCE * direction / length)

    return np.vstack([find_far_point(points), points, find_far_point(points[::-1])])


def _compute_extent(points: Array) -> Array:
    """Return the width and height of `points`. Neither is zero."""
    extent = np.ptp(points, axis=0)
    return np.asarray(np.where(extent > 0, extent, extent.max() or 1.0))


def _close_path(path: Array) -> Array:
    """Join the far ends of an open `path` by an arc, which stays far from the stroke."""
    if (path[0] == path[-1]).all():
        return path
    centre, extent = path[1], _compute_extent(path[1:-1])
    start_x, start_y = (path[-1] - centre) / extent
    end_x, end_y = (path[0] - centre) / extent
    angles = np.linspace(np.arctan2(start_y, start_x), np.arctan2(end_y, end_x), 9)[1:-1]
    arc = centre + _FAR_DISTANCE * extent * np.column_stack([np.cos(angles), np.sin(angles)])
    return np.vstack([path, arc, path[:1]])


def _find_regions(polygons: tuple[Array, ...], x: Array) -> Array:
    """Return a bit mask per row of `x`: bit i is set inside polygon i, by the even-odd rule."""
    order = np.argsort(x[:, 1])
    x1, x2 = x[order].T
    sorted_regions = np.zeros(len(x), np.intp)
    for index, polygon in enumerate(polygons):
        # An edge can only cross the horizontal rays from one slice of the sorted points.
        offsets = np.searchsorted(x2, polygon[:, 1])
        for edge_index in np.flatnonzero(np.diff(offsets)):
            (ax, ay), (bx, by) = polygon[edge_index : edge_index + 2]
            rows = slice(*sorted(offsets[edge_index : edge_index + 2]))
            is_crossed = x1[rows] < ax + (x2[rows] - ay) / (by - ay) * (bx - ax)
            sorted_regions[rows] ^= is_crossed.astype(np.intp) << index
    regions = np.empty_like(sorted_regions)
    regions[order] = sorted_regions
    return regions
