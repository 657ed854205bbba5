"""The canonical order of a sample's rows."""

import numpy as np
import pytest

from engine.core.sample import ColumnNames, Sample


@pytest.mark.parametrize("n", [0, 1, 500])
@pytest.mark.parametrize("value_count", [2, 400, 10**9])
def test_sorted_row_order_matches_lexsort(n, value_count):
    rng = np.random.default_rng(0)
    x, y = rng.integers([value_count, 2], size=(n, 2)) * 1.0, rng.integers(2, size=n) * 1.0
    sample = Sample("regression", x, y, ColumnNames.build_default(2))
    np.testing.assert_array_equal(sample.sorted_row_order, np.lexsort((y, x[:, 1], x[:, 0])))
