"""Conversion between data units and pixels. The data area's top left corner is (0, 0)."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from engine.core.sample import Array
from fdgui.figures.marks import Axis, Range

MAX_PIXEL = 1e12  # replaces infinity, and is small enough to subtract accurately
MAX_MAGNITUDE = 1e100  # small enough that its square does not overflow
MIN_RELATIVE_WIDTH = 1e-12  # minimum span relative to the values: about 4,500 floats


class AxisSpan(NamedTuple):
    """Maps `start` to pixel 0 and `end` to pixel `length`. If `log`, both are base-10 exponents."""

    start: float
    end: float
    length: float
    log: bool

    def to_pixels(self, values: ArrayLike) -> Array:
        """Convert `values` to pixels. NaN is preserved; on a log axis, values ≤ 0 count as −∞."""
        with np.errstate(all="ignore"):
            if self.log:
                values = np.log10(np.maximum(values, 0))
            pixels: Array = np.asarray(values, float) - self.start
            pixels *= self.length / (self.end - self.start)
        return np.asarray(pixels.clip(-MAX_PIXEL, MAX_PIXEL))

    def to_pixel(self, value: float) -> float:
        return float(self.to_pixels(value))

    def to_position(self, pixel: float) -> float:
        """Convert `pixel` to the units of `start` and `end`."""
        return self.start + (self.end - self.start) * pixel / self.length

    def to_value(self, pixel: float) -> float:
        return self.position_to_value(self.to_position(pixel))

    def position_to_value(self, position: float) -> float:
        return float(10.0**position if self.log else position)


class ViewProjection(NamedTuple):
    x: AxisSpan
    y: AxisSpan

    @property
    def size(self) -> tuple[float, float]:
        return self.x.length, self.y.length

    @property
    def ranges(self) -> tuple[Range, Range]:
        """The (left, right) and (bottom, top) limits in data units."""
        x, y = self
        x_range = x.position_to_value(x.start), x.position_to_value(x.end)
        y_range = y.position_to_value(y.end), y.position_to_value(y.start)
        return x_range, y_range


def compute_extent(axis: Axis) -> Range:
    """Return `axis.range` in ascending order with a nonzero span; as exponents if `axis.log`."""
    if math.isnan(sum(axis.range)):
        return 0, 1
    low, high = sorted(
        min(max(float(limit), -MAX_MAGNITUDE), MAX_MAGNITUDE) for limit in axis.range
    )
    if axis.log:
        high = math.log10(max(high, 1 / MAX_MAGNITUDE)) if high > 0 else 0
        low = math.log10(max(low, 1 / MAX_MAGNITUDE)) if low > 0 else high - 3
    min_width = max(MIN_RELATIVE_WIDTH * max(abs(low), abs(high), axis.log), 1 / MAX_MAGNITUDE)
    if low == high:
        min_width = 1 if axis.log or not low else max(min_width, abs(low) / 5)
    margin = max(0, min_width - (high - low)) / 2
    return low - margin, high + margin
