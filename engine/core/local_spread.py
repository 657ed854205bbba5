"""The spread of an input within its groups, which is what a kernel density's bandwidth follows."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

_MIN_DISTINCT_VALUES, _MAX_QUANTILES = 8, 128
_MAX_ITERATIONS, _TOLERANCE = 60, 0.01
# The plug-in scale is noisy, so it replaces the spread only below the first ratio of the two, and
# is ignored above the second. Interpolating between them keeps the result continuous.
_REPLACEMENT_RATIO, _IGNORED_RATIO = 0.35, 0.5
_NORMAL_CURVATURE = 3 / (8 * math.sqrt(math.pi))  # ∫ f″² of the standard normal density


def compute_local_spread(column: NDArray[Any], spread: float) -> float:
    """Return `spread`, or the plug-in scale of `column` if its groups make that far smaller."""
    # Distinct values only: ties would drive the scale to zero.
    values = np.unique(column)
    if len(values) < _MIN_DISTINCT_VALUES or not spread:
        return spread
    count = min(len(values), _MAX_QUANTILES)
    quantiles = values[((np.arange(count) + 0.5) * len(values) / count).astype(int)]
    ratio = _compute_plug_in_scale((quantiles - quantiles[count // 2]) / spread)
    knots = 0, _REPLACEMENT_RATIO, _IGNORED_RATIO
    return spread * float(np.interp(ratio, knots, (0, _REPLACEMENT_RATIO, 1)))


def _compute_plug_in_scale(values: NDArray[Any]) -> float:
    """Return σ of the normal density with the same ∫ f″² as the `values`, which have spread 1.

    As in Sheather and Jones's bandwidth, the estimate's pilot bandwidth depends on σ, so σ is a
    fixed point. The iteration descends to it from 1.
    """
    squared_distances = np.square(values[:, None] - values)
    scale = 1.0
    for _ in range(_MAX_ITERATIONS):
        pilot_bandwidth = 1.24 * scale * len(values) ** (-1 / 7)
        u2 = np.minimum(squared_distances / pilot_bandwidth**2, 100)
        derivatives = ((u2 - 6) * u2 + 3) * np.exp(-u2 / 2)  # √(2π) times the kernel's fourth
        curvature = float(derivatives.mean()) / math.sqrt(2 * math.pi)
        previous_scale, scale = scale, pilot_bandwidth * (_NORMAL_CURVATURE / curvature) ** 0.2
        if scale > (1 - _TOLERANCE) * previous_scale:
            break
    return float(scale)
