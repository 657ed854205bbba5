"""Shared utilities of the window benchmarks: opening a window and measuring its latency."""

import gc
import time
from contextlib import contextmanager
from typing import NamedTuple

from PySide6.QtCore import QEvent, qInstallMessageHandler
from PySide6.QtWidgets import QApplication
from support.driver import wait_until, wait_until_idle

from fdgui.document.schema import Document
from fdgui.ui.app import create_application
from fdgui.ui.main_window import MainWindow


@contextmanager
def open_window(scene):
    create_application()
    qInstallMessageHandler(lambda *_: None)  # offscreen warnings would interrupt the tables
    window = MainWindow(Document(scenes=(scene,)))
    window.resize(1280, 720)
    window.show()
    wait_until_idle(window)
    gc.freeze()  # as the app does
    try:
        yield window
    finally:
        gc.unfreeze()
        window.close()
        window.deleteLater()
        flush_deferred_deletes()


def flush_deferred_deletes():
    """Delete pending widgets, as the event loop does on each iteration; `processEvents` doesn't."""
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


def measure_ms(function):
    start = time.perf_counter()
    function()
    return 1000 * (time.perf_counter() - start)


class PlotLatency(NamedTuple):
    first_picture_ms: float  # which shows only the sample, if the fits are slow
    fit_ms: float


def measure_plot_latency(window, action):
    """Return the times from `action` until every panel of the new main plot has been painted."""
    workspace, paint_times, fit_times = window.workspace, [], []
    previous_request_id, start = workspace.state.request_id, time.perf_counter()

    def record_paint():
        if (main_plot := workspace.state.main_plot).request_id > previous_request_id:
            paint_times.append(1000 * (time.perf_counter() - start))
            fit_times.extend([] if main_plot.is_preview else paint_times[-1:])

    def record_refusal():  # a refusal is not an update, so the worker does not report its paint
        if not workspace.state.main_plot.update:
            record_paint()

    workspace.worker.main_plot_painted.connect(record_paint)
    workspace.main_grid_view.painted.connect(record_refusal)
    action()
    wait_until(lambda: fit_times, 60)
    workspace.worker.main_plot_painted.disconnect(record_paint)
    workspace.main_grid_view.painted.disconnect(record_refusal)
    return PlotLatency(paint_times[0], fit_times[0])


def measure_latency_ms(window, action):
    """Return the time from `action` until the main plot has painted the new scene's fits."""
    return measure_plot_latency(window, action).fit_ms
