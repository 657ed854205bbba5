"""A surface in the unit cube: its height at any point, and the points that it hides."""

import math
from functools import cached_property

import numpy as np

from engine.core.sample import Array
from engine.core.smoothing import blur_grid
from fdgui.figures.marks import Axis, Surface

from .projection import to_unit_interval

CORNER_ROWS, CORNER_COLUMNS = np.array([0, 0, 1, 1]), np.array([0, 1, 1, 0])  # anticlockwise
_MAX_HEIGHT = 50  # replaces larger magnitudes, so that a step to infinity is a steep wall
_TIE_TOLERANCE = 1e-6  # between two layers' scores on their border
_TABLE_SIZE = 192  # per axis, of the heights that rays look up
_RAY_STEPS = np.linspace(0, 1, 36, dtype=np.float32) ** 1.5  # denser near the ray's start
_CLEARANCE_TOLERANCE = 0.005  # a ray this near the surface is on neither side of it


def select_top_heights(heights: Array, scores: Array) -> Array:
    """Return the height of the layer (last axis) with the top score; on a border, their mean."""
    is_top = scores >= scores.max(axis=-1, keepdims=True) - _TIE_TOLERANCE
    return np.asarray((heights * is_top).sum(axis=-1) / np.maximum(is_top.sum(axis=-1), 1))


def _locate_in_cells(nodes: Array, values: Array) -> tuple[Array, Array]:
    """Return the index of the cell that holds each of `values`, and the fraction across it."""
    positions = np.interp(np.nan_to_num(values), nodes, np.arange(len(nodes)))
    indices = np.minimum(positions.astype(np.intp), len(nodes) - 2)
    return indices, positions - indices


class HeightField:
    def __init__(self, surface: Surface, axes: tuple[Axis, Axis, Axis]) -> None:
        self.surface, self.axes = surface, axes
        self.x, self.y, heights = map(
            to_unit_interval, axes, (surface.x, surface.y, surface.heights), strict=True
        )
        self.heights = heights.clip(-_MAX_HEIGHT, _MAX_HEIGHT)
        self.scores = self.heights if surface.scores is None else surface.scores
        self.top_layers = self.scores.argmax(axis=-1)
        self.top_heights = np.take_along_axis(self.heights, self.top_layers[..., None], -1)[..., 0]

    def select_nodes(self, max_cell_count: int) -> tuple[Array, Array]:
        """Return row and column indices that make at most `max_cell_count` cells on each axis."""

        def select_indices(node_count: int) -> Array:
            stride = 1 if self.surface.is_stepped else math.ceil((node_count - 1) / max_cell_count)
            return np.append(np.arange(0, node_count - 1, stride), node_count - 1)

        return select_indices(len(self.y)), select_indices(len(self.x))

    def interpolate_heights(self, x: Array, y: Array) -> Array:
        (row, v), (column, u) = _locate_in_cells(self.y, y), _locate_in_cells(self.x, x)
        corners = row + CORNER_ROWS[:, None], column + CORNER_COLUMNS[:, None]
        weights = np.array([(1 - u) * (1 - v), u * (1 - v), u * v, (1 - u) * v]) + 1e-12
        # An optimum may lie at the edge of the finite region, so infinite corners are ignored.
        is_finite = abs(self.top_heights[corners]) < _MAX_HEIGHT
        weights *= is_finite | ~is_finite.any(axis=0)
        weights /= weights.sum(axis=0)

        def interpolate(values: Array) -> Array:
            return np.asarray(np.einsum("cn,cnl->nl", weights, values[corners]))

        return select_top_heights(interpolate(self.heights), interpolate(self.scores))

    @cached_property
    def shading_heights(self) -> Array:
        """`heights` to take slopes from. Classes are blurred, or a cliff would look striped."""
        return self.heights if self.surface.scores is None else blur_grid(self.heights, 2)

    @cached_property
    def _height_bounds(self) -> tuple[Array, Array]:
        """Lower and upper bounds on a fine regular grid: a lookup is faster than interpolation."""
        table = self.top_heights.astype(np.float32)
        for nodes in (self.x, self.y):
            index, fraction = _locate_in_cells(nodes, np.linspace(0, 1, _TABLE_SIZE))
            weight = fraction.astype(np.float32)[:, None]
            table = table.T[index] * (1 - weight) + table.T[index + 1] * weight
        y_change, x_change = np.gradient(table)
        tolerance = _CLEARANCE_TOLERANCE + 0.75 * (abs(x_change) + abs(y_change))
        return (table - tolerance).ravel(), (table + tolerance).ravel()

    def find_hidden(self, points: Array, view_direction: Array, is_coarse: bool = False) -> Array:
        """Return whether the ray from each of the (n, 3) `points` to the camera hits the surface.

        The points must be in the unit cube, or NaN. `is_coarse` samples each ray less often.
        """
        origins = np.nan_to_num(points).astype(np.float32).T
        direction = np.where(abs(view_direction) < 1e-6, 1e-6, view_direction).astype(np.float32)
        exit_planes = (direction > 0).astype(np.float32)
        lengths = ((exit_planes[:, None] - origins) / direction[:, None]).min(axis=0)
        distances = _RAY_STEPS[:: 5 if is_coarse else 1, None] * lengths
        x, y, z = (origins[k] + direction[k] * distances for k in range(3))
        column, row = ((values * (_TABLE_SIZE - 1) + 0.5).astype(np.int32) for values in (x, y))
        indices = row * _TABLE_SIZE + column
        lower, upper = (bounds.take(indices, mode="clip") for bounds in self._height_bounds)
        return np.asarray((z > upper).any(axis=0) & (z < lower).any(axis=0))
