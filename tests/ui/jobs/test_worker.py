"""Scheduling, progress and cancellation of computations on the worker thread."""

import gc
import sys
import threading
import time
import weakref
from copy import replace
from functools import partial
from itertools import cycle

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from support.driver import find_control, wait_until, wait_until_idle
from support.main_window import list_legend_labels, read_notes

import fdgui
from engine.core.progress import checkpoint
from engine.families.polynomial import Polynomial
from fdgui.ui.jobs import worker

LEFT_BUTTON = Qt.MouseButton.LeftButton


def block_until_set(event):
    """Report 50% progress until `event` is set or the job is cancelled."""
    deadline = time.perf_counter() + 30
    while not event.wait(0.002):
        assert time.perf_counter() < deadline, "The job was not cancelled within 30 s."
        checkpoint(0.5)


@pytest.fixture
def blocked_degree_nine_fit(monkeypatch):
    """Block degree-9 fits at 50% progress until the returned event is set."""
    release_event, original_fit = threading.Event(), Polynomial.fit

    def fit_blocking(self, *args):
        assert threading.current_thread() is not threading.main_thread()
        if self.degree == 9:
            block_until_set(release_event)
        return original_fit(self, *args)

    monkeypatch.setattr(Polynomial, "fit", fit_blocking)
    return release_event


def record_redraws(monkeypatch, transform_figure=lambda figure: figure):
    """Return a list of (size, figure) that grows with each redraw."""
    redraws, original_generator = [], worker.generate_view_updates

    def redraw(update, size):
        content = update.redraw(size)
        grid = content.grid.map_figures(transform_figure)
        redraws.append((size, *grid.figures))
        return replace(content, grid=grid)

    def generate_updates(*args):
        for update in original_generator(*args):
            yield replace(update, redraw=partial(redraw, update))

    monkeypatch.setattr(worker, "generate_view_updates", generate_updates)
    return redraws


def test_resize_redraws_without_recomputing(open_window, monkeypatch):
    redraws = record_redraws(monkeypatch)
    window = open_window()
    workspace, old_state = window.workspace, window.workspace.state
    monkeypatch.setattr(worker, "generate_view_updates", lambda *_: pytest.fail("Recomputed."))
    window.resize(1100, 640)
    wait_until_idle(window)
    size, figure = redraws[-1]
    assert size == workspace.plot.get_area_size() != old_state.plot_size.area
    assert workspace.plot.figure is figure
    assert workspace.state.request is old_state.request
    assert workspace.side_pane.content is old_state.side


def test_margins_that_depend_on_size_reach_fixed_point(open_window, monkeypatch):
    y_ranges = cycle([(-50_000, 50_000), (0, 5)])  # wide and narrow tick labels
    redraws = record_redraws(
        monkeypatch, lambda figure: replace(figure, y=replace(figure.y, range=next(y_ranges)))
    )
    window = open_window()
    wait_until_idle(window)
    redraws.clear()
    window.resize(1100, 640)
    wait_until_idle(window, 10)
    assert 1 <= len(redraws) <= 4
    assert redraws[-1][0] == window.workspace.plot.get_area_size()
    assert redraws[-1][1] is window.workspace.plot.figure


def test_resize_does_not_wait_for_or_restart_slow_computation(open_window, monkeypatch):
    redraws = record_redraws(monkeypatch)
    window = open_window()
    monkeypatch.setattr(
        Polynomial, "fit_candidates", lambda *_, **__: block_until_set(threading.Event())
    )
    find_control(window, "data.n").setValue(500)
    wait_until(find_control(window, "progress").isVisible)
    workspace, request = window.workspace, window.workspace.state.request
    redraws.clear()
    window.resize(1100, 640)
    wait_until(lambda: redraws and workspace.plot.figure is redraws[-1][1], 10)
    assert workspace.is_busy and workspace.state.request is request


@pytest.mark.parametrize("is_new_scene_valid", [True, False])
def test_replacing_document_frees_previous_sample(open_window, is_new_scene_valid):
    window = open_window(seed=77, learners=[{"principle": {"kind": "srm"}}])
    sample_references = [weakref.ref(window.workspace.snapshot.sample.x)]
    window.commands["view.repeat"].trigger()
    wait_until_idle(window)
    sample_references.append(weakref.ref(window.workspace.snapshot.sample.x))
    scene = fdgui.experiment(task="density")
    if not is_new_scene_valid:
        scene = replace(scene, data=window.editor.scene.data)
    window.editor.open_document(fdgui.Document(scenes=(scene,)))
    wait_until_idle(window)
    gc.collect()
    assert bool(window.workspace.snapshot) == is_new_scene_valid
    assert all(reference() is None for reference in sample_references)


def test_worker_preloads_modules_when_idle_and_still_fits(open_window, monkeypatch):
    monkeypatch.setattr(worker, "_PRELOAD_MODULES", ("wave",))
    monkeypatch.delitem(sys.modules, "wave", raising=False)
    window = open_window()
    window.workspace.worker.preload_modules()
    wait_until(lambda: "wave" in sys.modules, 10)
    window.editor.set_field("data.n", 17)
    wait_until_idle(window)
    assert window.workspace.snapshot.sample.x.shape[0] == 17


def test_latest_request_supersedes_running_fit(open_window, blocked_degree_nine_fit):
    window = open_window()
    find_control(window, "learners.0.family.degree").setValue(9)
    wait_until(find_control(window, "progress").isVisible)
    find_control(window, "learners.0.family.degree").setValue(2)
    wait_until_idle(window)
    assert list_legend_labels(window)[-1] == "Polynomial, degree 2"
    assert not find_control(window, "progress").isVisible()


def test_slow_fit_shows_progress_and_can_be_stopped_and_resumed(
    qtbot, open_window, blocked_degree_nine_fit
):
    window = open_window()
    find_control(window, "learners.0.family.degree").setValue(9)
    wait_until(lambda: find_control(window, "progress").value() > 0)
    qtbot.mouseClick(find_control(window, "stop"), LEFT_BUTTON)
    assert "Stopped" in read_notes(window)
    blocked_degree_nine_fit.set()
    qtbot.mouseClick(find_control(window, "stop"), LEFT_BUTTON)
    wait_until_idle(window)
    assert list_legend_labels(window)[-1] == "Polynomial, degree 9"
    assert not read_notes(window)


def test_closing_during_fit_joins_worker_threads(open_window, blocked_degree_nine_fit):
    initial_threads = set(threading.enumerate())
    window = open_window()
    find_control(window, "learners.0.family.degree").setValue(9)
    wait_until(find_control(window, "progress").isVisible)
    window.close()
    assert set(threading.enumerate()) <= initial_threads


def test_pending_side_plot_is_cleared_and_does_not_block_copy(qtbot, open_window, monkeypatch):
    window = open_window()
    monkeypatch.setattr(
        Polynomial, "fit_candidates", lambda *_, **__: block_until_set(threading.Event())
    )
    find_control(window, "data.n").setValue(500)
    wait_until(find_control(window, "progress").isVisible)
    assert not find_control(window, "side_plot").figure.marks
    qtbot.mouseClick(find_control(window, "copy"), LEFT_BUTTON)
    QGuiApplication.clipboard().clear()
    assert "Copied" in read_notes(window)
