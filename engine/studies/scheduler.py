"""Run a study's series in this process and, if the study is long, in worker processes too.

Workers compute segments of later repetitions. Their scores are added in the order of the
repetitions, so the results do not depend on the number of workers. This process repeats any
segment that a worker fails to return, and thus raises what a serial run would.
"""

import pickle
import sys
import time
from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager, closing
from functools import cached_property, lru_cache, partial
from typing import Any

from engine.core.cache import ResultCache
from engine.core.lazy_dataclass import dataclass
from engine.core.progress import track_subtask

from .running_statistics import RunningStatistics, SegmentLog
from .series import RepetitionSeries
from .worker_pool import WorkerPool, acquire_pool, has_ready_pool

# The estimated seconds of remaining work that justify starting the pool, and using a started one.
_MIN_SECONDS_TO_START, _MIN_SECONDS_TO_REUSE = 1.5, 0.1
_MAX_IMPORT_SECONDS = 3.0  # a first step that is shorter may consist mostly of imports
_TASK_SECONDS = 0.1  # the target duration of a worker's segment
_MAX_TASK_STEPS = 32
_TASKS_PER_WORKER = 2  # one runs and one is queued
_MAX_BUFFERED_STEPS = 128  # that this process may run ahead of a series' oldest pending segment
_POLL_SECONDS = 0.01

_worker_cache = ResultCache(128 * 2**20)  # used in worker processes only


@dataclass(eq=False)
class _Segment:
    """Repetitions `start + 1` to `stop`, with their `logs` or the `future` of a worker's."""

    start: int
    stop: int
    future: Future[list[SegmentLog]] | None = None
    logs: list[SegmentLog] | None = None


class _SeriesQueue:
    """The segments of `series` that are assigned but not yet added to its statistics."""

    def __init__(self, series: RepetitionSeries) -> None:
        self.series = series
        self.segments: deque[_Segment] = deque()
        self.is_local = False  # whether the workers cannot run the series
        self._recent_seconds: deque[float] = deque(maxlen=3)  # per repetition

    @property
    def assigned_count(self) -> int:
        return self.segments[-1].stop if self.segments else self.series.completed_count

    @property
    def unassigned_count(self) -> int:
        return self.series.repeats - self.assigned_count

    @property
    def repetition_seconds(self) -> float:
        """The estimated duration of one repetition, or 0 if it is not yet known."""
        seconds = min(self._recent_seconds, default=0.0)
        return seconds if len(self._recent_seconds) > 1 or seconds > _MAX_IMPORT_SECONDS else 0.0

    @cached_property
    def _payload(self) -> bytes:
        import cloudpickle  # also serializes the classes and functions of a script or notebook

        return bytes(cloudpickle.dumps(self.series.get_constructor()))

    def run_step(self) -> None:
        """Run the first unassigned repetition, or batch, in this process."""
        start, start_time = self.assigned_count, time.perf_counter()
        if self.segments:
            segment = _Segment(start, self.series.get_step_stop(start))
            self.run_segment(segment)
            self.segments.append(segment)
        else:
            with _limit_blas_threads():
                self.series.run_step()
        seconds = time.perf_counter() - start_time
        self._recent_seconds.append(seconds / (self.assigned_count - start))

    def run_segment(self, segment: _Segment) -> None:
        with _limit_blas_threads():
            logs = self.series.create_logs(segment.start)
            segment.logs = self.series.run_segment(logs, segment.stop)

    def submit_segment(self, pool: WorkerPool, seconds: float) -> Future[list[SegmentLog]] | None:
        """Assign about `seconds` of work, and at least one step, to a worker."""
        start = stop = self.assigned_count
        for _ in range(_MAX_TASK_STEPS):
            stop = self.series.get_step_stop(stop)
            if stop == self.series.repeats or (stop - start) * self.repetition_seconds >= seconds:
                break
        try:
            task = partial(_run_segment, self._payload, self.series.create_logs(start), stop)
        except Exception:  # pickling a script's estimator can raise any exception
            self.is_local = True
            return None
        if future := pool.submit(task):
            self.segments.append(_Segment(start, stop, future))
        return future

    def collect_segments(self) -> None:
        """Add the finished segments at the front of the queue to the statistics."""
        while self.segments:
            segment = self.segments[0]
            if segment.logs is None:
                assert segment.future
                if not segment.future.done():
                    return
                if segment.future.cancelled() or segment.future.exception():
                    self.is_local = True
                    self.run_segment(segment)
                else:
                    segment.logs = segment.future.result()
            assert segment.logs is not None
            self.series.add_logs(segment.logs)
            self.segments.popleft()

    def list_pending_segments(self) -> list[_Segment]:
        return [s for s in self.segments if s.logs is None and s.future and not s.future.done()]


class _Scheduler:
    def __init__(self, all_series: Sequence[RepetitionSeries]) -> None:
        scheduled: set[RunningStatistics] = set()
        groups = (group for series in all_series for group in series.split_by_batching(scheduled))
        self._queues = [_SeriesQueue(group) for group in groups]
        self._pool: WorkerPool | None = None
        self._has_requested_pool = False
        self._futures: list[Future[list[SegmentLog]]] = []

    def run_step(self) -> None:
        """Give the workers their next segments, and do one step of the work in this process."""
        open_queues = [queue for queue in self._queues if queue.unassigned_count > 0]
        self._submit_segments(open_queues)
        runnable_queues = [
            queue
            for queue in open_queues
            if queue.unassigned_count > 0 and len(queue.segments) < _MAX_BUFFERED_STEPS
        ]
        if runnable_queues:
            min(runnable_queues, key=lambda queue: queue.assigned_count).run_step()
        else:
            wait(self._futures, _POLL_SECONDS, "FIRST_COMPLETED")
        for queue in self._queues:
            queue.collect_segments()

    def close(self) -> None:
        """Release the pool. Short tasks may finish, which keeps it ready for the next study."""
        if self._pool:
            has_long_task = any(
                (segment.stop - segment.start) * queue.repetition_seconds > 2 * _TASK_SECONDS
                for queue in self._queues
                for segment in queue.list_pending_segments()
            )
            has_failed = any(queue.is_local for queue in self._queues)  # the pool may be broken
            self._pool.release(aborts_tasks=has_long_task or has_failed)

    def _submit_segments(self, open_queues: Sequence[_SeriesQueue]) -> None:
        def estimate_remaining_seconds() -> float:
            return sum(queue.unassigned_count * queue.repetition_seconds for queue in open_queues)

        if not self._has_requested_pool:
            min_seconds = _MIN_SECONDS_TO_REUSE if has_ready_pool() else _MIN_SECONDS_TO_START
            if estimate_remaining_seconds() > min_seconds:
                self._has_requested_pool, self._pool = True, acquire_pool(__name__)
        if not (pool := self._pool):
            return
        self._futures = [future for future in self._futures if not future.done()]
        while len(self._futures) < _TASKS_PER_WORKER * (worker_count := pool.ready_count):
            candidates = [
                queue
                for queue in open_queues
                if queue.unassigned_count > 0
                and queue.repetition_seconds
                and not queue.is_local
                and len(queue.segments) < _MAX_BUFFERED_STEPS
            ]
            if not candidates:
                return
            queue = min(candidates, key=lambda queue: queue.assigned_count)
            # Segments shrink near the end, so that all the processes finish together.
            share = estimate_remaining_seconds() / (worker_count + 1)
            if len(self._futures) >= worker_count and share < 2 * queue.repetition_seconds:
                return
            if not (future := queue.submit_segment(pool, min(_TASK_SECONDS, share / 3))):
                return
            self._futures.append(future)


def run_series(all_series: Sequence[RepetitionSeries]) -> Generator[float]:
    """Advance the series evenly until all finish, yielding the fraction done after each step.

    Closing the generator cancels the workers' tasks.
    """
    total = sum(series.repeats for series in all_series)
    completed_count = sum(series.completed_count for series in all_series)
    with closing(_Scheduler(all_series)) as scheduler:
        while completed_count < total:
            with track_subtask(completed_count, total):
                scheduler.run_step()
            completed_count = sum(series.completed_count for series in all_series)
            yield completed_count / total


def _run_segment(payload: bytes, logs: list[SegmentLog], stop: int) -> list[SegmentLog]:
    """Run a segment in a worker. `payload` is the pickled constructor of its series."""
    series: RepetitionSeries = _worker_cache.get_or_compute(
        None, payload, lambda: pickle.loads(payload)(_worker_cache)
    )
    with _limit_blas_threads():
        return series.run_segment(logs, stop)


def _limit_blas_threads() -> AbstractContextManager[object]:
    """Use one BLAS thread in every process, since the thread count affects rounding."""
    libraries = _find_blas_libraries("scipy.linalg" in sys.modules)
    limiter: AbstractContextManager[object] = libraries.limit(limits=1)
    return limiter


@lru_cache(maxsize=1)
def _find_blas_libraries(_is_scipy_loaded: bool) -> Any:
    """Return the controller of the loaded BLAS libraries. scipy loads a second one."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
