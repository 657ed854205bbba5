"""A cancellable background job, and the single-thread queue that runs such jobs."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal

from engine.core.progress import Cancelled, report_progress_to


class Job[T]:
    """A call that reports progress, and can be cancelled, at the engine's checkpoints.

    `function` and `on_checkpoint` run on a queue's thread, and must not use widgets.
    `get_grace_period` returns the seconds from its start for which a superseded job may run.
    """

    def __init__(
        self,
        function: Callable[[], T],
        on_checkpoint: Callable[[], None] = lambda: None,
        get_grace_period: Callable[[], float] = lambda: 0.0,
    ) -> None:
        self.fraction_done = 0.0
        self._function = function
        self._on_checkpoint = on_checkpoint
        self._get_grace_period = get_grace_period
        self._future: Future[T] = Future()
        self._start_time: float | None = None
        self._is_cancelled = False
        self._is_superseded = False

    @property
    def is_done(self) -> bool:
        return self._future.done()

    @property
    def is_cancelled(self) -> bool:
        """Whether the next checkpoint raises `Cancelled`."""
        if self._is_cancelled or not self._is_superseded:
            return self._is_cancelled
        start_time = self._start_time
        return start_time is None or time.perf_counter() - start_time >= self._get_grace_period()

    def cancel(self) -> None:
        self._is_cancelled = True

    def supersede(self) -> None:
        """Cancel the job once its grace period is over, or at once if it has not started."""
        self._is_superseded = True

    def wait_until_done(self, timeout: float) -> bool:
        """Block for at most `timeout` seconds, and return whether the job is done."""
        return bool(wait([self._future], timeout).done)

    def get_result(self) -> T:
        """Block until the job is done. Return its result, or raise its exception or `Cancelled`."""
        return self._future.result()

    def report_progress(self, fraction_done: float) -> None:
        self.fraction_done = fraction_done
        self._on_checkpoint()
        if self.is_cancelled:
            raise Cancelled

    def run(self) -> None:
        try:
            self.report_progress(0.0)
            self._start_time = time.perf_counter()
            with report_progress_to(self.report_progress):
                self._future.set_result(self._function())
        except Cancelled:
            # A new instance: the traceback would keep the job's arrays alive in a reference cycle.
            self._future.set_exception(Cancelled())
        except BaseException as error:
            self._future.set_exception(error)


class JobQueue(QObject):
    """Runs jobs in order on one thread. Each new job supersedes the earlier ones.

    Call its methods from the GUI thread. It closes when `parent` is destroyed.
    """

    job_finished = Signal(object)  # a `Job` that is done and was not superseded
    _job_returned = Signal()  # emitted on the queue's thread

    def __init__(self, thread_name: str, parent: QObject) -> None:
        super().__init__(parent)
        self._executor = ThreadPoolExecutor(1, thread_name)
        self._jobs: list[Job[Any]] = []
        self._is_closed = False
        self._job_returned.connect(self._on_job_returned, Qt.ConnectionType.QueuedConnection)
        # Not `self.close`: PySide may already have disconnected this object's methods by then.
        parent.destroyed.connect(partial(_shut_down, self._executor, self._jobs))

    @property
    def is_busy(self) -> bool:
        """Whether a job has been submitted whose end has not been reported yet."""
        return bool(self._jobs)

    @property
    def fraction_done(self) -> float:
        return self._jobs[-1].fraction_done if self._jobs else 0.0

    def submit_job(self, job: Job[Any]) -> None:
        if self._is_closed:
            return
        for earlier_job in self._jobs:
            earlier_job.supersede()
        self._jobs.append(job)
        self._executor.submit(self._run_job, job)

    def cancel_jobs(self) -> None:
        for job in self._jobs:
            job.cancel()

    def close(self) -> None:
        """Cancel all jobs and join the thread. Later jobs are ignored."""
        self._is_closed = True
        _shut_down(self._executor, self._jobs)

    def _run_job(self, job: Job[Any]) -> None:
        job.run()
        self._job_returned.emit()

    def _on_job_returned(self) -> None:
        if self._jobs:  # else the queue has been closed
            job = self._jobs.pop(0)
            if not self._jobs:
                self.job_finished.emit(job)


def _shut_down(executor: ThreadPoolExecutor, jobs: list[Job[Any]], _parent: object = None) -> None:
    for job in jobs:
        job.cancel()
    executor.shutdown()
    jobs.clear()
