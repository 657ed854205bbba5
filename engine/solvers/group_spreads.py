"""The spread within isolated groups of points, which the gaps between them do not inflate."""

import numpy as np

from engine.core.sample import Array

_MAX_GAPS = 64  # only the largest gaps of an input can bound a group
_MIN_GROUP_SIZE = 3  # distinct values; a pair may be one value with two roundings
_MIN_LOG_ODDS = np.log(1e3)  # against any run of the values being so narrow by chance


def compute_group_spreads(x: Array) -> Array:
    """Return each input's smallest standard deviation over (n, d) `x` and its isolated groups.

    A group is found along one input and measured along all. A constant input's result is 0.
    """
    columns = np.ascontiguousarray(x.T)
    resolutions = 64 * np.spacing(np.abs(columns).max(axis=1))
    spreads = columns.std(axis=1) * (np.ptp(columns, axis=1) > 0)
    for column, resolution in zip(columns, resolutions, strict=True):
        for low, high in _find_isolated_intervals(np.unique(column), resolution):
            group = columns[:, (low <= column) & (column <= high)]
            is_varying = np.ptp(group, axis=1) > resolutions
            spreads = np.where(is_varying, np.minimum(spreads, group.std(axis=1)), spreads)
    return spreads


def _find_isolated_intervals(values: Array, resolution: float) -> Array:
    """Return (groups, 2) bounds of the runs of sorted distinct `values` that are isolated.

    A run is isolated if the gaps on both sides exceed its width, by more if it has few values.
    """
    gaps = np.diff(values, prepend=-np.inf, append=np.inf)
    gap_count = min(_MAX_GAPS, len(gaps))
    cuts = np.sort(np.argpartition(gaps, -gap_count)[-gap_count:])
    sizes = cuts - cuts[:, None]
    start_indices, stop_indices = np.nonzero((sizes >= _MIN_GROUP_SIZE) & (sizes < len(values)))
    starts, stops = cuts[start_indices], cuts[stop_indices]
    widths = values[stops - 1] - values[starts]
    isolation = np.minimum(gaps[starts], gaps[stops]) / widths
    log_odds = (stops - starts - 1) * np.log1p(2 * isolation) - np.log(len(values))
    is_group = (isolation > 1) & (log_odds > _MIN_LOG_ODDS) & (widths > resolution)
    return np.column_stack([values[starts[is_group]], values[stops[is_group] - 1]])
