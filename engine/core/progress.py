"""Checkpoints at which long computations report progress, yield to the UI and are cancelled."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

_callback: ContextVar[Callable[[float], None] | None] = ContextVar("callback", default=None)
_span: ContextVar[tuple[float, float]] = ContextVar("span", default=(0.0, 1.0))


class Cancelled(Exception):
    """Raised by a progress callback to abort the computation."""


@contextmanager
def report_progress_to(callback: Callable[[float], None]) -> Iterator[None]:
    """Pass the fraction done to `callback` at checkpoints. It may block or raise `Cancelled`."""
    callback_token, span_token = _callback.set(callback), _span.set((0.0, 1.0))
    try:
        yield
    finally:
        _callback.reset(callback_token)
        _span.reset(span_token)


def checkpoint(fraction_done: float = 0.0) -> None:
    """Report `fraction_done` of the current subtask. Call every few milliseconds of long work."""
    if callback := _callback.get():
        start, width = _span.get()
        callback(start + width * fraction_done)


@contextmanager
def track_subtask(index: int, count: int, size: int = 1) -> Iterator[None]:
    """Count the enclosed work as `size` of the task's `count` equal parts, from `index`."""
    start, width = _span.get()
    span_token = _span.set((start + width * index / count, width * size / count))
    try:
        checkpoint()
        yield
    finally:
        _span.reset(span_token)


def map_with_progress[T, R](function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Return `[function(item) for item in items]`, tracking each item as an equal subtask."""
    results = []
    for index, item in enumerate(items):
        with track_subtask(index, len(items)):
            results.append(function(item))
    return results


def iterate_chunks(row_count: int, chunk_size: int) -> Iterator[slice]:
    """Yield slices that cover `row_count` rows (at least one), with a checkpoint before each."""
    chunk_size = max(chunk_size, 1)
    for start in range(0, max(row_count, 1), chunk_size):
        checkpoint(start / max(row_count, 1))
        yield slice(start, start + chunk_size)
