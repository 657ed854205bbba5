"""The cache of computed results, bounded in bytes.

An `ExperimentRunner` owns one `ResultCache`, and activates it while it computes. Code at any depth
reaches the active cache through the module-level functions, which only compute if none is active.
"""

import time
from collections import OrderedDict
from collections.abc import Callable, Collection, Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any

from .memory import MemoryCounter
from .sample import Sample

MAX_CACHE_BYTES = 256 * 2**20
# Small entries never reach the byte limit, but each one lengthens the garbage collector's pauses.
_MAX_ENTRIES = 500
# Measuring visits every cached object, so it waits for this many times its own duration of work.
_WORK_PER_TRIM = 25
_MIN_TRIM_INTERVAL = 0.05  # seconds of work

type _EntryKey = tuple[Sample | None, Hashable]
_active_cache: ContextVar[ResultCache | None] = ContextVar("active_cache", default=None)


class ResultCache:
    """Evicts the least recently used results beyond `max_bytes`. For one thread at a time."""

    def __init__(self, max_bytes: int = MAX_CACHE_BYTES) -> None:
        self.max_bytes = max_bytes
        # What the owner keeps alive anyway, so that evicting an entry would not free it.
        self.exempt: object = None
        self._entries: OrderedDict[_EntryKey, Any] = OrderedDict()
        self._scoped_keys: list[_EntryKey] | None = None  # inserted in the innermost open scope
        self._seconds_until_trim = _MIN_TRIM_INTERVAL
        self._last_tick = 0.0

    def get_or_compute[T](
        self, sample: Sample | None, key: Hashable, compute: Callable[[], T]
    ) -> T:
        """Return `compute()`, cached under `key` for `sample`, or for the document if None."""
        entry_key = sample, key
        result: T
        if entry_key in self._entries:
            self._entries.move_to_end(entry_key)
            result = self._entries[entry_key]
            return result
        with self.activate():
            result = self._entries[entry_key] = compute()
        if sample and self._scoped_keys is not None:
            self._scoped_keys.append(entry_key)
        if len(self._entries) > _MAX_ENTRIES:
            self._entries.popitem(last=False)
        return result

    @contextmanager
    def activate(self) -> Iterator[None]:
        """Make this the active cache. Do not yield from a generator inside the block."""
        if _active_cache.get() is not self:
            self._last_tick = time.perf_counter()
        token = _active_cache.set(self)
        try:
            yield
        finally:
            _active_cache.reset(token)
            self._trim_if_due()

    def iterate_activated[T](self, iterator: Iterator[T]) -> Iterator[T]:
        """Yield the items of `iterator`, with this cache active while each is computed."""
        while True:
            with self.activate():
                try:
                    item = next(iterator)
                except StopIteration:
                    return
            yield item

    @contextmanager
    def scope_sample_entries(self, kept_samples: Collection[Sample] = ()) -> Iterator[None]:
        """On exit, discard the entries that the block added for samples not in `kept_samples`."""
        outer_keys, self._scoped_keys = self._scoped_keys, []
        try:
            yield
        finally:
            for entry_key in self._scoped_keys:
                if entry_key[0] not in kept_samples:
                    self._entries.pop(entry_key, None)
                elif outer_keys is not None:
                    outer_keys.append(entry_key)
            self._scoped_keys = outer_keys

    def discard_sample_entries(self, kept_samples: Collection[Sample] = ()) -> None:
        """Keep only the entries that were cached for the document or for `kept_samples`."""
        self._entries = OrderedDict(
            (key, value)
            for key, value in self._entries.items()
            if key[0] is None or key[0] in kept_samples
        )

    def clear(self) -> None:
        self._entries.clear()
        self.exempt = None

    def trim(self) -> int:
        """Evict entries down to `max_bytes`, and return the size of the rest.

        Entries share arrays and grow after insertion, so sizes are measured here, all together.
        """
        counter, total_bytes = MemoryCounter(), 0
        counter.count_new_bytes(self.exempt)
        for newer_count, entry in enumerate(reversed(self._entries.items())):
            entry_bytes = counter.count_new_bytes(entry)
            if total_bytes + entry_bytes > self.max_bytes:
                while len(self._entries) > newer_count:
                    self._entries.popitem(last=False)
                break
            total_bytes += entry_bytes
        return total_bytes

    def _trim_if_due(self) -> None:
        now = time.perf_counter()
        self._seconds_until_trim -= now - self._last_tick
        self._last_tick = now
        if self._seconds_until_trim < 0:
            self.trim()
            self._last_tick = time.perf_counter()
            trim_seconds = self._last_tick - now
            self._seconds_until_trim = max(_WORK_PER_TRIM * trim_seconds, _MIN_TRIM_INTERVAL)


def cache_for_sample[T](sample: Sample, key: Hashable, compute: Callable[[], T]) -> T:
    """Return `compute()`, shared under `key` by all fits to `sample`, such as a k-d tree."""
    cache = _active_cache.get()
    return cache.get_or_compute(sample, key, compute) if cache else compute()


def cache_for_document[T](key: Hashable, compute: Callable[[], T]) -> T:
    """Return `compute()`, cached under `key` across samples."""
    cache = _active_cache.get()
    return cache.get_or_compute(None, key, compute) if cache else compute()


def scope_sample_entries(kept_samples: Collection[Sample] = ()) -> AbstractContextManager[None]:
    """Return a block for a short-lived sample, such as a fold, whose entries end with it."""
    cache = _active_cache.get()
    return cache.scope_sample_entries(kept_samples) if cache else nullcontext()
