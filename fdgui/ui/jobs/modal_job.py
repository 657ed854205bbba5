"""Blocking jobs, such as opening a large file, run on a thread behind a progress dialog."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import copy_context
from functools import partial
from typing import Any

from PySide6.QtCore import QEventLoop, QObject, Qt, QTimer
from PySide6.QtWidgets import QLabel, QProgressDialog, QWidget

from engine.core.progress import Cancelled, report_progress_to

from .job import Job, JobQueue

_DEFAULT_DIALOG_DELAY = 0.05  # seconds: a job that finishes sooner shows no dialog
_PROGRESS_INTERVAL_MS = 30
_PROGRESS_STEP_COUNT = 1000


def run_modal_job[T](parent: QWidget, text: str, function: Callable[[], T]) -> T:
    """Run `function` on a thread and return its result. `function` must not use Qt.

    Propagates its exception, and raises `Cancelled` if the user cancels.
    """
    with open_job_runner(parent, text) as job_runner:
        return job_runner(function)


@contextmanager
def open_job_runner(
    parent: QWidget, text: str, dialog_delay: float = _DEFAULT_DIALOG_DELAY
) -> Iterator[ModalJobRunner]:
    """Yield a runner whose jobs share one progress dialog. The caller may use Qt between jobs."""
    job_runner = ModalJobRunner(parent, text, dialog_delay)
    try:
        with report_progress_to(job_runner.report_progress):
            yield job_runner
    finally:
        job_runner.close()


class ModalJobRunner(QObject):
    def __init__(self, parent: QWidget, text: str, dialog_delay: float) -> None:
        super().__init__(parent)
        self._parent_widget = parent
        self._text = text
        self._dialog_deadline = time.perf_counter() + dialog_delay
        self._dialog: QProgressDialog | None = None
        self._job: Job[Any] | None = None  # the latest
        self._event_loop = QEventLoop()  # no parent: Qt crashes if a running loop is deleted
        self.destroyed.connect(self._event_loop.quit)
        self._queue = JobQueue("modal_job", self)
        self._queue.job_finished.connect(self._event_loop.quit)
        self._progress_timer = QTimer(self, interval=_PROGRESS_INTERVAL_MS)
        self._progress_timer.timeout.connect(self._show_progress)

    def report_progress(self, fraction_done: float) -> None:
        """Record `fraction_done`, or raise `Cancelled` if cancelled. Called from either thread."""
        if self._job:
            self._job.report_progress(fraction_done)

    def __call__[T](self, function: Callable[[], T], /) -> T:
        if self._job and self._job.is_cancelled:
            raise Cancelled
        # The caller's context has the subtask's range within the overall progress.
        job: Job[T] = Job(partial(copy_context().run, function))
        self._job = job
        self._queue.submit_job(job)
        timeout = self._dialog_deadline - time.perf_counter()
        if not (timeout > 0 and job.wait_until_done(timeout)):
            self._dialog = self._dialog or self._show_dialog()
            self._progress_timer.start()
            self._event_loop.exec()
            if not job.is_done:  # the loop also ends if the app quits
                job.cancel()
        return job.get_result()

    def close(self) -> None:
        self._progress_timer.stop()
        self._queue.close()
        self._job = None
        if self._dialog:
            self._dialog.hide()
            self._dialog.deleteLater()
        self.deleteLater()

    def _show_dialog(self) -> QProgressDialog:
        """Show a modal progress dialog immediately, so that no edit can occur during the job."""
        dialog = QProgressDialog("", "Cancel", 0, 0, self._parent_widget)
        dialog.setLabel(QLabel(self._text, textFormat=Qt.TextFormat.PlainText))
        dialog.setObjectName("modal_job")
        dialog.setWindowTitle("fdgui")
        dialog.setWindowModality(Qt.WindowModality.WindowModal)
        dialog.setAutoClose(False)
        dialog.setAutoReset(False)
        dialog.canceled.connect(self._cancel_job)
        dialog.show()
        return dialog

    def _cancel_job(self) -> None:
        if self._job:
            self._job.cancel()

    def _show_progress(self) -> None:
        dialog, job = self._dialog, self._job
        if dialog and job and job.fraction_done and not job.is_cancelled:
            step = min(round(_PROGRESS_STEP_COUNT * job.fraction_done), _PROGRESS_STEP_COUNT - 1)
            dialog.setMaximum(_PROGRESS_STEP_COUNT)
            dialog.setValue(max(step, dialog.value()))
