"""Runs the view state's requests off the GUI thread, and reports the results as events."""

import importlib
import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import Context
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QCoreApplication, QEvent, QObject, Qt, QTimer, Signal

from engine.core.errors import Refusal
from engine.core.progress import Cancelled, checkpoint
from engine.experiments.runner import ExperimentRunner
from fdgui.document.glossary import index_names
from fdgui.figures.tasks.main_plot import build_message_grid
from fdgui.figures.view_updates import PreviewFunction, generate_view_updates
from fdgui.render.exception_guard import report_exceptions
from fdgui.ui.view_state.events import (
    PreviewComputed,
    RedrawFinished,
    RequestFinished,
    UpdateComputed,
    ViewEvent,
)
from fdgui.ui.view_state.state import ComputeRequest, RedrawRequest

from .job import Job, JobQueue

# Seconds for which a job may continue while a newer request is pending. A drag submits requests
# faster than fits finish, so without a grace period it would show nothing until it ended.
_GRACE_PERIOD_BEFORE_RESULT = 0.12
_GRACE_PERIOD_AFTER_RESULT = 0.03
# Short numpy calls release and reacquire the GIL before the GUI thread wakes, which restarts its
# wait each time. The worker therefore sleeps periodically. Both values are in seconds.
_SLEEP_INTERVAL, _SLEEP_DURATION = 0.003, 0.0001
_FIRST_PAINT_TIMEOUT = 0.4  # seconds: a hidden window never paints
_EVENT_LOOP_TIMEOUT = 2  # seconds: it may be blocked, or not have started yet
_AFTER_PAINT_PRIORITY = Qt.EventPriority.LowEventPriority.value - 1  # Qt paints at low priority
_PRELOAD_IDLE_TIMEOUT_MS = 100  # without a request, before preloading starts or resumes
# The lazy imports, in dependency order so that each import is short.
_PRELOAD_MODULES = (
    "numpy.ma", "numpy.testing", "numpy.f2py", "scipy", "scipy.linalg", "scipy.special",
    "scipy.sparse", "scipy.spatial", "scipy.sparse.linalg", "scipy.fft", "scipy.optimize",
    "contourpy", "threadpoolctl", "fdgui.figures.studies.tabs",
    "fdgui.figures.studies.example_fits", "fdgui.figures.tasks.surfaces",
    *(f"fdgui.figures.principles.{name}" for name in (
        "bayes.view", "early_stopping", "local_estimation", "maximum_likelihood", "mdl",
        "penalization", "resampling", "srm", "stochastic_approximation", "transduction",
    )),
)  # fmt: skip


class _PendingPreview(NamedTuple):
    request_id: int
    due_time: float  # of `time.perf_counter`
    draw: PreviewFunction


class EngineWorker(QObject):
    """Call its public methods from the GUI thread. Painting has priority over its jobs.

    Redraws have their own thread, so that a resize neither waits for nor interrupts a computation.
    """

    event_posted = Signal(object)  # a `ViewEvent`, emitted on the GUI thread
    main_plot_painted = Signal()  # after the paint that follows each update of the main plot
    _event_queued = Signal(object, bool)  # on a job's thread; True if the job awaits the paint

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._compute_queue = JobQueue("compute", parent)
        self._redraw_queue = JobQueue("redraw", parent)
        # Only the compute thread uses these four.
        self._runner = ExperimentRunner(includes_scaling_note=True)
        self._cached_document_id = 0
        self._grace_period = _GRACE_PERIOD_BEFORE_RESULT
        self._pending_preview: _PendingPreview | None = None
        self._gui_idle_event = threading.Event()
        self._gui_idle_event.set()
        self._last_sleep_time = 0.0
        self._first_paint_deadline = time.perf_counter() + _FIRST_PAINT_TIMEOUT
        self._painted_event = threading.Event()
        self._event_queued.connect(self._deliver_event, Qt.ConnectionType.QueuedConnection)
        self._modules_to_preload: list[str] = []
        self._preload_timer = QTimer(self, interval=_PRELOAD_IDLE_TIMEOUT_MS)
        self._preload_timer.timeout.connect(self._submit_preload)

    @property
    def fraction_done(self) -> float:
        """The fraction of the work towards the next result."""
        queue = self._compute_queue if self._compute_queue.is_busy else self._redraw_queue
        return queue.fraction_done

    def submit_computation(self, request: ComputeRequest) -> None:
        compute = partial(self._compute_updates, request)
        job = Job(compute, self._on_compute_checkpoint, lambda: self._grace_period)
        self._compute_queue.submit_job(job)
        if self._modules_to_preload:
            self._preload_timer.start()

    def submit_redraw(self, request: RedrawRequest) -> None:
        redraw = partial(self._redraw_grid, request)
        job = Job(redraw, self._yield_to_gui, lambda: _GRACE_PERIOD_BEFORE_RESULT)
        self._redraw_queue.submit_job(job)

    def cancel_computations(self) -> None:
        self._compute_queue.cancel_jobs()

    def cancel_redraws(self) -> None:
        self._redraw_queue.cancel_jobs()

    def report_window_shown(self) -> None:
        """Restart the timeout of the first paint, part of which building the window has used."""
        self._first_paint_deadline = time.perf_counter() + _FIRST_PAINT_TIMEOUT

    def report_first_paint(self) -> None:
        self._first_paint_deadline = 0.0

    def preload_modules(self) -> None:
        """Import modules while idle. On another thread, this could deadlock with a job's import."""
        self._modules_to_preload = list(_PRELOAD_MODULES)
        self._preload_timer.start()

    def close(self) -> None:
        """Cancel all jobs, join the threads and free the cached results."""
        self._preload_timer.stop()
        self._gui_idle_event.set()
        self._painted_event.set()
        self._compute_queue.close()
        self._redraw_queue.close()
        self._runner.clear()

    @contextmanager
    def pause_jobs(self) -> Iterator[None]:
        """Block the jobs at their next checkpoint. GIL contention makes painting 20× slower."""
        was_idle = self._gui_idle_event.is_set()
        self._gui_idle_event.clear()
        try:
            yield
        finally:
            if was_idle:
                self._gui_idle_event.set()

    def _yield_to_gui(self) -> None:
        if time.perf_counter() - self._last_sleep_time > _SLEEP_INTERVAL:
            time.sleep(_SLEEP_DURATION)
            self._last_sleep_time = time.perf_counter()
        if not self._gui_idle_event.is_set():  # `wait` alone would take a lock
            self._gui_idle_event.wait()

    def _on_compute_checkpoint(self) -> None:
        self._yield_to_gui()
        preview = self._pending_preview
        if preview and time.perf_counter() >= preview.due_time:
            self._pending_preview = None
            # An empty context isolates the drawing from the solver's progress span and `errstate`.
            self._post_main_plot(PreviewComputed(preview.request_id, Context().run(preview.draw)))

    def _compute_updates(self, request: ComputeRequest) -> None:
        scene, error_message = request.scene, ""
        preview_time = time.perf_counter() + request.preview_delay

        def schedule_preview(draw: PreviewFunction) -> None:
            self._pending_preview = _PendingPreview(request.request_id, preview_time, draw)

        self._grace_period = _GRACE_PERIOD_BEFORE_RESULT
        try:
            if request.document_id != self._cached_document_id:
                self._cached_document_id = request.document_id
                self._runner.clear()
            for update in generate_view_updates(
                scene, request.size, self._runner, request.is_paused, schedule_preview
            ):
                self._pending_preview = None
                # During a drag, a study must update its statistics as well as its fits.
                if update.study or not scene.view.repeat:
                    self._grace_period = _GRACE_PERIOD_AFTER_RESULT
                post = self._post_main_plot if update.main else self._post_event
                post(UpdateComputed(request.request_id, update))
        except Cancelled:
            raise
        except Exception as error:
            error_message = _report_error(error)
        finally:
            self._pending_preview = None
        self._post_event(RequestFinished(request.request_id, error_message))

    def _post_event(self, event: ViewEvent) -> None:
        self._event_queued.emit(event, False)

    def _deliver_event(self, event: ViewEvent, awaits_paint: bool) -> None:
        self.event_posted.emit(event)
        if awaits_paint:
            QCoreApplication.postEvent(self, QEvent(QEvent.Type.User), _AFTER_PAINT_PRIORITY)

    @report_exceptions
    def customEvent(self, event: QEvent) -> None:
        self._painted_event.set()
        self.main_plot_painted.emit()

    def _post_main_plot(self, event: ViewEvent) -> None:
        """Post `event`, and wait until it is painted, which computing further would delay."""
        self._painted_event.clear()
        self._event_queued.emit(event, True)
        deadline = time.perf_counter() + _EVENT_LOOP_TIMEOUT
        while not self._painted_event.wait(0.02) and time.perf_counter() < deadline:
            checkpoint()
        while time.perf_counter() < self._first_paint_deadline:
            time.sleep(0.002)
            checkpoint()

    def _redraw_grid(self, request: RedrawRequest) -> None:
        redraw = request.update.redraw
        assert redraw
        try:
            content = redraw(request.size)
        except Cancelled:
            raise
        except Exception as error:
            content = build_message_grid(_report_error(error))
        self._post_event(RedrawFinished(request, content))

    def _submit_preload(self) -> None:
        if not self._modules_to_preload:
            self._preload_timer.stop()
        elif not (self._compute_queue.is_busy or self._redraw_queue.is_busy):
            self._compute_queue.submit_job(Job(self._import_modules, self._yield_to_gui))

    def _import_modules(self) -> None:
        """Import the remaining modules, until a request supersedes this job."""
        index_names()  # which a scene's notes need for their links
        while self._modules_to_preload:
            checkpoint()
            with suppress(ImportError):  # a job that needs the module reports the error
                importlib.import_module(self._modules_to_preload.pop(0))


def _report_error(error: Exception) -> str:
    """Return the message to display for `error`, and log it unless it is a `Refusal`."""
    if isinstance(error, Refusal):
        return str(error)
    logging.getLogger(__name__).error("A job failed", exc_info=error)
    if isinstance(error, MemoryError):
        return "There is not enough memory for this. Try fewer points or a simpler model."
    return (
        f"These settings could not be computed ({type(error).__name__}: {error}). "
        "Change one to carry on."
    )
