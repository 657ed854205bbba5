"""The thin lines that show the components of a fit."""

from collections.abc import Sequence

import numpy as np

from engine.core.sample import Array

from .marks import Colour, Line, Range
from .polylines import Polyline, join_segments

THIN_LINE_WIDTH = 1.4


def draw_splits(ranges: Array, extent: Sequence[Range], colour: Colour) -> Line:
    """Draw the segments of `Splits.ranges`, clipped to `extent`."""
    x, y = (np.clip(ranges[:, i], *extent[i]).T for i in range(2))
    return draw_thin_line(join_segments(x[0], y[0], x[1], y[1]), colour, "Splits")


def draw_thin_line(polyline: Polyline | Array, colour: Colour, legend: str = "") -> Line:
    return Line(polyline[0], polyline[1], colour, THIN_LINE_WIDTH, opacity=0.6, legend=legend)
