"""The scale of each input in distances: d(x, x′) = ‖(x − x′) / scales‖.

A sample always holds its inputs in the data's units, with a `ScalingRule`. `Sample.scales` applies
the rule to the sample's own rows, so the scales of a fold never depend on its held-out rows.
"""

from enum import Enum, auto
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .local_spread import compute_local_spread

MAX_SPREAD_RATIO = 4  # beyond it, the narrowest input adds under 6% to a squared distance
_TAIL_FRACTION = 0.05  # of the points at each end of an input, which may be outliers
_MAX_SCREENED_VALUES = 1 << 22  # entries of x that `_has_similar_spreads` may copy
_MIN_RELATIVE_RANGE = 1e-14  # an input that varies less is constant up to floating-point error


class ScalingRule(Enum):
    """How the scales follow from the inputs."""

    OFF = auto()  # every scale is 1
    # Spreads within groups, relative to the widest input's, so a distance is in that input's units.
    RELATIVE = auto()
    # Spreads relative to the largest above `MAX_SPREAD_RATIO`, else `OFF`. Both keep the widest
    # input's units, so a bandwidth means the same in folds on either side of the threshold.
    AUTOMATIC = auto()
    STANDARD = auto()  # standard deviations, so a distance has no unit


def compute_scales(x: NDArray[Any], rule: ScalingRule) -> NDArray[Any]:
    """Return the (inputs,) scales of (n, inputs) `x`. A constant input has a scale of 1."""
    scales = np.ones(x.shape[-1])
    has_one_unit = len(scales) == 1 and rule is not ScalingRule.STANDARD
    if rule is ScalingRule.OFF or has_one_unit or len(x) < 2:
        return scales
    if rule is ScalingRule.AUTOMATIC and _has_similar_spreads(x):
        return scales
    is_robust = rule is not ScalingRule.STANDARD
    spreads = np.array([_compute_spread(column, is_robust) for column in x.T])
    if not (is_varying := spreads > 0).any():
        return scales
    spreads = spreads[is_varying]
    if rule is ScalingRule.STANDARD:
        scales[is_varying] = spreads
    elif rule is ScalingRule.RELATIVE:
        local_spreads = np.array(
            list(map(compute_local_spread, x.T[is_varying], spreads, strict=True))
        )
        scales[is_varying] = local_spreads / local_spreads[spreads.argmax()]
    elif spreads.max() > MAX_SPREAD_RATIO * spreads.min():
        scales[is_varying] = spreads / spreads.max()
    return scales


def _has_similar_spreads(x: NDArray[Any]) -> bool:
    """Return True only if the robust spreads are within `MAX_SPREAD_RATIO`. It needs no sort."""
    if x.size > _MAX_SCREENED_VALUES:
        return False
    n, deviations = len(x), x.T.astype(float, order="C")
    deviations -= deviations.mean(axis=1, keepdims=True)
    standard_deviations = np.sqrt(np.vecdot(deviations, deviations) / n)
    min_spread = 1.01 * standard_deviations.max() / MAX_SPREAD_RATIO  # with a margin for rounding
    if not standard_deviations.min() > min_spread:
        return False
    tail_count = round(_TAIL_FRACTION * n)
    return all(
        np.count_nonzero(row) > tail_count
        for is_beyond in (deviations < -min_spread, deviations > min_spread)
        for row in is_beyond
    )


def _compute_spread(column: NDArray[Any], is_robust: bool) -> float:
    """Return the standard deviation of `column`, or 0 if it is constant.

    If `is_robust`, it is capped at half the range of the central 90% of the values. The cap applies
    only to heavy tails: without it, one outlier would shrink its input to nothing.
    """
    values = np.sort(column)  # also makes rounding errors independent of row order
    if values[-1] - values[0] <= _MIN_RELATIVE_RANGE * max(-values[0], values[-1]):
        return 0.0
    deviation, tail_count = float(values.std()), round(_TAIL_FRACTION * len(values))
    cap = float(values[-1 - tail_count] - values[tail_count]) / 2
    return min(deviation, cap) if is_robust and cap else deviation


def compute_rounding_step(x: NDArray[Any]) -> float:
    """Return the largest step to which an input of (n, inputs) `x` is rounded, or 0 without ties.

    A kernel narrower than any input's step puts spikes on that input's tied values. An indicator
    is not a rounded measurement, so it counts only if no input has more than two values.
    """
    column_gaps = [np.diff(np.unique(column)) for column in x.T]
    measured_gaps = [gaps for gaps in column_gaps if len(gaps) > 1] or column_gaps
    steps = (gaps.min() for gaps in measured_gaps if 0 < len(gaps) < len(x) - 1)
    return float(max(steps, default=0))
