"""Decide whether a sample's tail is too heavy for its mean to estimate the expectation.

If P(X > x) falls as x^(−1/k), the variance is infinite for k ≥ ½ and the mean for k ≥ 1. The sample
mean needs impractically many values from about k = 0.7, and its standard error does not show that.
"""

import math

import numpy as np

from engine.core.sample import Array

_MAX_TAIL_SHAPE = 0.7  # k under the null hypothesis
_Z = 2.054  # the normal quantile of a one-sided test at 2%
_MIN_VALUE_COUNT = 10
_EXTREME_COUNT, _MIN_EXTREME_SHAPE = 10, 0.3  # at k = 1, ten values give less once in 1,000 samples
_MIN_COUNT_FOR_OUTLIER = 50


def has_heavy_tail(values: Array, resolution: float = 0.0) -> bool:
    """Return whether the mean of the finite `values` is unreliable because of their upper tail.

    Values below `resolution` are rounding error.
    """
    if len(values) < _MIN_VALUE_COUNT:
        return False
    # A constant offset, such as a bias, would hide the power law.
    values = np.sort(values - values.min())[::-1]
    if values[0] <= resolution:
        return False
    if len(values) >= _MIN_COUNT_FOR_OUTLIER and values[0] > values[1:].sum():
        return True
    logarithms = np.log(np.maximum(values, resolution or np.finfo(float).tiny))
    tail_count = int(min(len(values) / 5, 3 * math.sqrt(len(values))))
    # Hill's estimator is gamma distributed; this is Wilson and Hilferty's quantile.
    factor = (1 - 1 / (9 * tail_count) + _Z / (3 * math.sqrt(tail_count))) ** 3
    # A mixture of small and large values also has a large estimate, but not at its extreme.
    return (
        _estimate_tail_shape(logarithms, tail_count) > _MAX_TAIL_SHAPE * factor
        and _estimate_tail_shape(logarithms, min(tail_count, _EXTREME_COUNT)) > _MIN_EXTREME_SHAPE
    )


def _estimate_tail_shape(descending_logarithms: Array, count: int) -> float:
    """Return Hill's estimate of k from the `count` largest values."""
    return float(descending_logarithms[:count].mean() - descending_logarithms[count])
