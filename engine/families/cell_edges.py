"""The edges of the equal cells of a histogram or a label table."""

import math

import numpy as np

from engine.core.sample import Array

_SIGNIFICANT_DIGITS = 14
_MAX_EXACT_DECIMALS = 22  # 10²² is the largest power of ten that a float holds exactly
_MAX_ROUNDING_ULPS = 4  # of an edge from `np.linspace`, at the magnitude of the range


def build_cell_edges(low: float, high: float, cell_count: int) -> Array:
    """Return the `cell_count` + 1 equally spaced edges from `low` to `high`.

    Inner edges are rounded to the floats that their decimals parse to. Otherwise rounding error
    would decide the cell of a measurement on an edge, and rounded data has many.
    """
    edges, magnitude = np.linspace(low, high, cell_count + 1), max(abs(low), abs(high))
    max_error = _MAX_ROUNDING_ULPS * math.ulp(magnitude)
    if high - low > 4 * max_error * cell_count:  # or rounding could reorder the edges
        decimals = _SIGNIFICANT_DIGITS - math.ceil(math.log10(magnitude))
        if abs(decimals) <= _MAX_EXACT_DECIMALS:
            rounded = edges[1:-1].round(decimals)
            edges[1:-1] = np.where(np.abs(rounded - edges[1:-1]) <= max_error, rounded, edges[1:-1])
    return np.asarray(edges)
