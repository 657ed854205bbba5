"""The process pool that long studies share. It starts in the background and stops when idle."""

import os
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

from engine.core.errors import Refusal

if TYPE_CHECKING:
    if sys.platform == "win32":
        from multiprocessing.connection import PipeConnection as Connection
    else:
        from multiprocessing.connection import Connection

WORKER_COUNT_VARIABLE = "FDGUI_WORKERS"
_MAX_DEFAULT_WORKERS, _MAX_WORKERS = 15, 61  # the latter is the executor's limit on Windows
_IDLE_TIMEOUT = 10.0  # seconds
_SEND_TIMEOUT = 0.3  # seconds that a stopped worker may take to finish sending a result
_THREAD_VARIABLES = "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"

_lock = threading.RLock()
_shared_pool: WorkerPool | None = None
_is_computing = threading.Event()  # used in worker processes only


class WorkerPool:
    """A `ProcessPoolExecutor` whose workers exit when this process closes a pipe, or dies."""

    def __init__(self, worker_count: int | None, preloaded_module: str) -> None:
        self.ready_count = 0  # workers that have imported `preloaded_module`
        self.is_stopped = False
        self._user_count = 0
        self._executor: Executor | None = None
        self._connections: tuple[Connection, ...] = ()
        self._idle_timer: threading.Timer | None = None
        threading.Thread(
            target=self._start, args=(worker_count, preloaded_module), name="pool start-up"
        ).start()

    def submit[T](self, function: Callable[[], T]) -> Future[T] | None:
        """Schedule `function` on a worker. Return None if the pool is stopped or broken."""
        try:
            return self._executor.submit(_run_task, function) if self._executor else None
        except RuntimeError, OSError:
            self.stop()
            return None

    def release(self, aborts_tasks: bool) -> None:
        """End one `acquire_pool`. The last user stops the pool, now or after `_IDLE_TIMEOUT`."""
        with _lock:
            self._user_count -= 1
            if self._user_count:
                return
            if aborts_tasks or not self.ready_count:  # a starting worker would delay the exit
                self.stop()
                return
            self._idle_timer = threading.Timer(_IDLE_TIMEOUT, self.stop)
            self._idle_timer.daemon = True
            self._idle_timer.start()

    def stop(self) -> None:
        """Make every worker exit, even during a task, without waiting for it."""
        with _lock:
            if self._executor:
                self._executor.shutdown(wait=False, cancel_futures=True)
            for connection in self._connections:
                connection.close()
            self.is_stopped, self.ready_count = True, 0
            self._executor, self._connections = None, ()

    def _start(self, worker_count: int | None, preloaded_module: str) -> None:
        from concurrent.futures import ProcessPoolExecutor
        from multiprocessing import Pipe

        worker_count, context = worker_count or _count_default_workers(), _get_process_context()
        # If the system denies processes or semaphores, the study continues in this process.
        with _lock, suppress(OSError, RuntimeError):
            if self.is_stopped or not worker_count:
                return
            self._connections = reader, _ = Pipe(duplex=False)
            # The resource tracker starts here. Without this option, it warns about the
            # semaphores that it removes after Ctrl+C. A frozen application rejects -W options.
            original_options = sys.warnoptions.copy()
            if not getattr(sys, "frozen", False):
                sys.warnoptions.append("ignore:resource_tracker")
            try:
                self._executor = ProcessPoolExecutor(
                    worker_count, context, _initialize_worker, (reader,)
                )
            finally:
                sys.warnoptions[:] = original_options
            if sys.platform != "win32":  # workers inherit the mask, which covers their start-up
                signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            for _ in range(worker_count):
                if future := self.submit(partial(_preload_module, preloaded_module)):
                    future.add_done_callback(self._count_ready_worker)

    def _count_ready_worker(self, future: Future[None]) -> None:
        if not (self.is_stopped or future.cancelled() or future.exception()):
            self.ready_count += 1


def has_ready_pool() -> bool:
    return bool(_shared_pool and _shared_pool.ready_count)


def acquire_pool(preloaded_module: str) -> WorkerPool | None:
    """Return the shared pool, starting it if needed, or None if workers are disabled."""
    global _shared_pool
    if (worker_count := _read_worker_count()) == 0:
        return None
    with _lock:
        if not _shared_pool or _shared_pool.is_stopped:
            _shared_pool = WorkerPool(worker_count, preloaded_module)
        if _shared_pool._idle_timer:
            _shared_pool._idle_timer.cancel()
        _shared_pool._user_count += 1
        return _shared_pool


def stop_pool() -> None:
    if _shared_pool:
        _shared_pool.stop()


def _read_worker_count() -> int | None:
    """Return the number of workers that the environment requires, or None for the default."""
    from multiprocessing import parent_process

    if parent_process():  # the caller's own pool already uses the cores
        return 0
    if not (text := os.environ.get(WORKER_COUNT_VARIABLE, "").strip()):
        return None
    if text not in map(str, range(_MAX_WORKERS + 1)):
        raise Refusal(
            f"{WORKER_COUNT_VARIABLE} must be an integer from 0 to {_MAX_WORKERS}, not “{text}”."
        )
    return int(text)


def _count_default_workers() -> int:
    """Return one worker for each other core, as far as half the physical memory allows."""
    from joblib import cpu_count  # unlike `os.process_cpu_count`, it respects container quotas

    worker_count = min(int(cpu_count()) - 1, _MAX_DEFAULT_WORKERS)
    if sys.platform == "win32":  # no `resource` module to measure with
        return min(worker_count, 7)
    import resource

    # This process has already run repetitions, so its peak is an estimate of a worker's.
    peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak_bytes *= 1 if sys.platform == "darwin" else 1024
    total_bytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min(worker_count, total_bytes // (2 * peak_bytes))


def _get_process_context() -> Any:
    """Return a multiprocessing context that starts new interpreters.

    "spawn" imports the main script again, which reruns one without a `__main__` guard. loky does
    not, but it starts `python -m`, which a frozen application lacks.
    """
    from joblib.externals.loky.backend import get_context

    return get_context("spawn" if getattr(sys, "frozen", False) else "loky")


def _initialize_worker(parent_connection: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent process handles Ctrl+C
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, "1"))
    threading.Thread(target=_exit_on_close, args=(parent_connection,), daemon=True).start()


def _exit_on_close(parent_connection: Connection) -> None:
    with suppress(EOFError, OSError):
        parent_connection.recv_bytes()
    _is_computing.wait(_SEND_TIMEOUT)  # a truncated result would block the executor's reader
    os._exit(0)


def _run_task[T](function: Callable[[], T]) -> T:
    _is_computing.set()
    try:
        return function()
    finally:
        _is_computing.clear()


def _preload_module(name: str) -> None:
    import_module(name)
