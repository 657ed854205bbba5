"""Groups of duplicate rows, compared with `np.unique`."""

import numpy as np
import pytest

from engine.solvers.duplicates import group_duplicate_rows


@pytest.mark.parametrize("value_count", [1, 4, 10**9])
@pytest.mark.parametrize("has_sort_keys", [False, True])
def test_groups_match_unique_rows(value_count, has_sort_keys):
    x = np.random.default_rng(0).integers(value_count, size=(200, 3))
    order, starts = group_duplicate_rows(x, x @ [1, 10, 100] if has_sort_keys else None)
    expected_rows, expected_counts = np.unique(x, axis=0, return_counts=True)
    counts = zip(map(tuple, x[order[starts]]), np.diff(starts, append=len(x)), strict=True)
    assert sorted(counts) == list(zip(map(tuple, expected_rows), expected_counts, strict=True))
