"""What a fold shares with the sample that it was split from."""

import numpy as np

import fdgui
from engine.core.cache import ResultCache, cache_for_sample
from engine.core.splitting import open_fold
from engine.core.warm_starts import find_warm_start, store_warm_start


def draw_sample():
    return fdgui.experiment().sample_config.draw_sample()


def test_nested_fold_locates_its_rows_in_each_ancestor():
    sample = draw_sample()
    with open_fold(sample, np.array([0, 5])) as (outer, _), open_fold(outer, np.arange(3)) as fold:
        inner = fold[0]
    assert list(inner.iterate_lineage()) == [inner, outer, sample]
    np.testing.assert_array_equal(sample.x[inner.locate_rows(sample)], inner.x)
    assert inner.take_rows(slice(4)).origin is None


def test_entries_of_ancestors_outlive_the_fold_and_its_own_do_not():
    sample, calls = draw_sample(), []
    with ResultCache().activate():
        store_warm_start(sample, "weights", 1)
        for _ in range(2):
            with open_fold(sample, np.array([0])) as (outer, _):
                with open_fold(outer, np.array([0])) as (inner, _):
                    assert find_warm_start(inner, "weights") == (sample, 1)
                    cache_for_sample(sample, "distances", lambda: calls.append(1))
                store_warm_start(outer, "weights", 2)
        assert find_warm_start(outer, "weights") == (sample, 1)
    assert len(calls) == 1
