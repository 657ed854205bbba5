"""Axis ranges, and the grid on which models are evaluated for plotting."""

from collections.abc import Callable, Hashable
from functools import cached_property, wraps
from typing import Any, Concatenate
from weakref import WeakKeyDictionary

import numpy as np

from engine.core.lazy_dataclass import dataclass
from engine.core.sample import Array
from engine.models.base import Model
from engine.sources.base import GroundTruth

from .marks import Range

Size = tuple[int, int]

_FIELD_CELL_COUNT = 33_000  # per field: about one for every 3 × 3 pixels of a laptop's plot
_MIN_FIELD_CELL_COUNT = 4_000  # a small panel has a cell for every 2 × 2 pixels, or this many
_MARGIN_FRACTION = 0.03  # evaluated beyond each edge, so that a short pan shows no gap
MAX_PANEL_ASPECT_RATIO = 4  # of a data area with equal scales: its longer side ÷ its shorter side
_MIN_DATA_FRACTION = 0.72  # of a default axis range that the data spans
_MIN_REPRESENTATIVE_COUNT = 10  # fewer values may bunch by chance, so they shrink a range less


def cache_per_object[Owner, **P, T](
    compute: Callable[Concatenate[Owner, P], T],
) -> Callable[Concatenate[Owner, P], T]:
    """Cache the latest result of `compute` per first argument, which is weakly referenced.

    A cache hit returns the same mark objects, so the renderer can reuse its graphics items too.
    """
    cache: WeakKeyDictionary[Any, tuple[Hashable, T]] = WeakKeyDictionary()

    @wraps(compute)
    def call_cached(owner: Owner, /, *args: P.args, **kwargs: P.kwargs) -> T:
        key = (*args, *kwargs.items())
        entry = cache.get(owner)
        if entry is None or entry[0] != key:
            entry = cache[owner] = key, compute(owner, *args, **kwargs)
        return entry[1]

    return call_cached


@dataclass(frozen=True)
class EvaluationGrid:
    """The evaluation nodes for a plot with ranges `x` and `y` and `size` in pixels."""

    x: Range
    y: Range
    size: Size
    input_count: int
    equal_scales: bool = False
    is_coarse: bool = False  # fewer nodes, for the many example fits of a study

    @cached_property
    def axes(self) -> tuple[Array, ...]:
        """The node coordinates along each input: (x,) or (x, y)."""
        width, height = self.size
        if self.input_count == 1:
            node_count = 160 if self.is_coarse else min(max(width, min(2 * width, 400)), 1400)
            return (np.linspace(*pad_range(self.x, _MARGIN_FRACTION), node_count),)
        cell_count = min(max(width * height // 4, _MIN_FIELD_CELL_COUNT), _FIELD_CELL_COUNT)
        cell_count = min(cell_count, _FIELD_CELL_COUNT // 9) if self.is_coarse else cell_count
        column_count = int(np.clip(np.sqrt(cell_count * width / height), 40, cell_count // 30))
        return (
            np.linspace(*pad_range(self.x, _MARGIN_FRACTION), column_count),
            np.linspace(*pad_range(self.y, _MARGIN_FRACTION), cell_count // column_count),
        )

    @cached_property
    def mesh(self) -> tuple[Array, Array]:
        """Each node's x and y, for two inputs."""
        x, y = np.meshgrid(*self.axes)
        return x, y

    @property
    def extent(self) -> tuple[Range, Range]:
        """The extent of a field whose cells are centred on `axes`."""
        x, *y = (pad_range((axis[0], axis[-1]), 0.5 / (len(axis) - 1)) for axis in self.axes)
        return x, y[0] if y else pad_range(self.y, 1)

    def find_nearest_node(self, x: float, y: float) -> tuple[int, ...]:
        """Return the index, into `evaluate_on_grid`'s result, of the node nearest to (x, y)."""
        return tuple(
            int(np.abs(axis - value).argmin())
            for axis, value in zip(self.axes, (x, y), strict=False)
        )[::-1]


class NodeGrid(EvaluationGrid):
    """A grid that spans exactly `x` and `y`, and whose `size` is in nodes rather than pixels."""

    @cached_property
    def axes(self) -> tuple[Array, ...]:
        return np.linspace(*self.x, self.size[0]), np.linspace(*self.y, self.size[1])


@cache_per_object
def evaluate_on_grid(function: Model | GroundTruth, grid: EvaluationGrid) -> Array:
    """Return `function`'s output at the nodes, shaped (columns, ...) or (rows, columns, ...)."""
    with np.errstate(over="ignore", invalid="ignore"):  # a very wide range may overflow
        values = function.compute_output_on_grid(grid.axes)
    return values.reshape(*(len(axis) for axis in reversed(grid.axes)), *values.shape[1:])


def compute_span(limits: Range) -> float:
    return limits[1] - limits[0]


def pad_range(limits: Range, fraction: float) -> Range:
    low, high = float(limits[0]), float(limits[1])
    padding = (high - low) * fraction if high > low else max(abs(low) * 0.05, 1.0)
    return low - padding, high + padding


def compute_axis_range(
    values: Array, expected: Range | None, required: Range | None = None
) -> Range:
    """Return a padded axis range for the sample's `values` and the truth's `expected` range.

    If `expected` is given, each end extends it by 0 to 3 eighths of its span, so that resampling
    seldom changes the range and heavy-tailed outliers do not stretch it. The range then shrinks
    until `values` and the `required` range together span most of it.
    """
    low, high = float(values.min()), float(values.max())
    if expected is None or not compute_span(expected) > 0:
        return pad_range((low, high), 0.06)
    step = compute_span(expected) / 8
    steps_below, steps_above = np.clip(
        np.ceil([(expected[0] - low) / step, (high - expected[1]) / step]), 0, 3
    )
    limits = pad_range((expected[0] - steps_below * step, expected[1] + steps_above * step), 0.03)
    if required:
        low, high = min(low, required[0]), max(high, required[1])
    max_step_count = 24 if len(values) >= _MIN_REPRESENTATIVE_COUNT else 7
    return _shrink_to_data(limits, (low, high), max_step_count)


def _shrink_to_data(limits: Range, data_range: Range, max_step_count: int) -> Range:
    """Move the emptier end of `limits` inwards in steps of 1/32 until the data spans enough."""
    (low, high), step = limits, compute_span(limits) / 32
    data_low, data_high = max(data_range[0], low), min(data_range[1], high)
    for _ in range(max_step_count):
        if not 0 < data_high - data_low < _MIN_DATA_FRACTION * (high - low):
            break
        if data_low - low > high - data_high:
            low += step
        else:
            high -= step
    return low, high


def limit_aspect_ratio(x: Range, y: Range) -> tuple[Range, Range]:
    """Return `x` and `y`, the shorter widened to satisfy `MAX_PANEL_ASPECT_RATIO`."""
    min_span = max(compute_span(x), compute_span(y)) / MAX_PANEL_ASPECT_RATIO
    x, y = (
        pad_range(limits, (min_span / span - 1) / 2) if 0 < span < min_span else limits
        for limits in (x, y)
        for span in [compute_span(limits)]
    )
    return x, y
