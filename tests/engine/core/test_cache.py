"""The result cache's byte limit and scopes, and the memory counter behind it."""

import time
import tracemalloc
import weakref
from functools import partial

import numpy as np
import pytest

from engine.core.cache import ResultCache, cache_for_document, cache_for_sample
from engine.core.memory import MemoryCounter
from engine.core.sample import ColumnNames, Sample

MEGABYTE = 10**6


def allocate_megabyte():
    return np.ones(MEGABYTE, np.uint8)


def make_sample():
    return Sample("density", np.zeros((2, 1)), np.zeros(2), ColumnNames(("x",)))


def is_cached(cache, key, sample=None):
    return cache.get_or_compute(sample, key, lambda: None) is not None


def test_counted_bytes_match_tracemalloc():
    def build_object():
        captured, viewed = allocate_megabyte(), allocate_megabyte()
        return {
            "closure": lambda: captured,
            "views": [viewed[:5], viewed[5:]],
            "partial": partial(len, allocate_megabyte()),
        }

    tracemalloc.start()
    root = build_object()
    traced_bytes, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert MemoryCounter().count_new_bytes(root) == pytest.approx(traced_bytes, rel=0.01)


def test_trim_evicts_least_recently_used_entries():
    cache = ResultCache(max_bytes=int(2.5 * MEGABYTE))
    for key in "abac":
        cache.get_or_compute(None, key, allocate_megabyte)
    assert cache.trim() == pytest.approx(2 * MEGABYTE, rel=0.01)
    assert [is_cached(cache, key) for key in "abc"] == [True, False, True]


def test_shared_and_exempt_arrays_are_counted_once_and_never():
    cache, shared = ResultCache(), allocate_megabyte()
    cache.exempt = allocate_megabyte()
    for key in range(5):
        cache.get_or_compute(None, key, lambda: [shared, cache.exempt])
    assert cache.trim() == pytest.approx(MEGABYTE, rel=0.01)


def test_entry_that_grows_is_evicted_during_later_work():
    cache = ResultCache(max_bytes=MEGABYTE // 2)
    cache.get_or_compute(None, "growing", list).append(array := allocate_megabyte())
    reference = weakref.ref(array)
    del array
    cache.get_or_compute(None, "slow", partial(time.sleep, 0.06))
    assert reference() is None


def test_functions_share_results_only_while_a_cache_is_active():
    sample, other_sample = make_sample(), make_sample()
    assert cache_for_sample(sample, "key", list) is not cache_for_sample(sample, "key", list)
    with ResultCache().activate():
        assert cache_for_sample(sample, "key", list) is cache_for_sample(sample, "key", list)
        assert cache_for_sample(sample, "key", list) is not cache_for_sample(
            other_sample, "key", list
        )
        assert cache_for_document("key", list) is cache_for_document("key", list)


def test_scope_discards_only_its_own_sample_entries():
    cache, sample, fold = ResultCache(), make_sample(), make_sample()
    cache.get_or_compute(sample, "key", list)
    with cache.scope_sample_entries():
        cache.get_or_compute(fold, "key", list)
        cache.get_or_compute(None, "key", list)
    assert [is_cached(cache, "key", owner) for owner in (sample, fold, None)] == [True, False, True]


def test_cache_is_inactive_between_the_items_of_an_iterator():
    items = (cache_for_document("key", list) for _ in range(2))
    iterator = ResultCache().iterate_activated(items)
    first = next(iterator)
    assert cache_for_document("key", list) is not first
    assert next(iterator) is first
