"""Sorting of points, so that duplicates are adjacent and can be merged."""

import numpy as np

from engine.core.sample import Array


def group_duplicate_rows(x: Array, sort_keys: Array | None = None) -> tuple[Array, Array]:
    """Return the indices that sort (n, d) `x`, and where each run of equal rows starts in them.

    The order is that of (n,) `sort_keys`, which must be equal for equal rows. By default it is
    that of the first input, or lexicographic from the last input if the first has ties.
    """
    keys = x[:, 0] if sort_keys is None else sort_keys
    order = keys.argsort()
    sorted_keys = keys.take(order)
    if (sorted_keys[1:] != sorted_keys[:-1]).all():
        return order, np.arange(len(x))
    if sort_keys is None:
        order = np.lexsort(x.T)
    is_start = np.arange(len(x)) == 0
    for column in x.T:
        values = column[order]
        is_start[1:] |= values[1:] != values[:-1]
    return order, np.flatnonzero(is_start)
