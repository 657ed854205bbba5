"""Compares the window's frame time with a busy worker and with an idle worker."""

import statistics
import time
from itertools import pairwise

from benchmarks.window_timing import open_window
from PySide6.QtCore import Qt, QTimer
from support.driver import wait_until

from fdgui import Scene, experiment

SLOW_LEARNERS = {
    "Gradient descent": {"family": {"degree": 15}, "principle": {"kind": "early_stopping"}},
    "Stochastic approximation": {"principle": {"kind": "stochastic"}},
    "Network": {"family": {"kind": "network", "hidden": 20}},
    "EM": {"family": {"kind": "mixture", "components": 8}},
    "Lloyd": {"family": {"kind": "centres", "k": 12}},
    "100,000 stochastic steps": {"principle": {"kind": "stochastic", "steps": 100_000}},
    "The same, for a network": {
        "family": {"kind": "network"},
        "principle": {"kind": "stochastic", "steps": 100_000},
    },
    "30,000 steps, stopped early": {
        "family": {"kind": "network"},
        "principle": {"kind": "early_stopping", "steps": 30_000},
    },
}
TASK_BY_CASE = {"EM": "density", "Lloyd": "quantization"}
STUDY_CASES = {
    "Repeat, closed form": {},
    "Repeat, absolute loss": {"learners": [{"loss": {"kind": "absolute"}}]},
    "Repeat, a network": {"learners": [{"family": {"kind": "network"}}]},
    "Repeat, EM": {"task": "density", "learners": [{"family": {"kind": "mixture"}}]},
    "Repeat, a sweep": {"study": {"sweep": "data.n"}},
    "Repeat, a contest": {"contest": 0},
}


def measure_frames(window, is_finished):
    """Repaint at 60 Hz; return the median frame time and the maximum frame interval in ms."""
    start_times, durations = [], []

    def paint_frame():
        start_times.append(time.perf_counter())
        window.workspace.plot.viewport().repaint()
        durations.append(time.perf_counter() - start_times[-1])

    timer = QTimer(interval=16, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(paint_frame)
    timer.start()
    wait_until(lambda: is_finished(len(start_times)), 600)
    timer.stop()
    max_interval = max(later - earlier for earlier, later in pairwise(start_times))
    return 1000 * statistics.median(durations), 1000 * max_interval


def generate_scenes(n=20_000):
    for name, learner in SLOW_LEARNERS.items():
        # Many steps on few points make the shortest numpy calls, which starve the UI thread most.
        data = {"n": 30 if "steps" in learner.get("principle", {}) else n}
        task = TASK_BY_CASE.get(name, "regression")
        yield name, experiment(task=task, data=data, learners=[learner])
    for name, fields in STUDY_CASES.items():
        yield name, experiment(**fields, view={"repeat": True})


def generate_rows(name_filter=""):
    for name, scene in generate_scenes():
        if name_filter.lower() not in name.lower():
            continue
        with open_window(Scene()) as window:
            window.editor.replace_scene(scene)

            def has_side_figures(window=window):
                content = window.workspace.build_export_content()
                return content and content.side_grid.figures

            wait_until(has_side_figures)

            def keep_worker_busy(frame_count, window=window):
                if not window.workspace.is_busy:
                    window.editor.draw_new_sample()
                return frame_count >= 120

            # Measure idle frames last, so that a study's figure has as many marks as when busy.
            busy_ms, max_interval = measure_frames(window, keep_worker_busy)
            window.workspace.stop_computation()
            idle_ms, _ = measure_frames(window, lambda frame_count: frame_count >= 40)
        ratio = busy_ms / idle_ms
        yield name, f"{idle_ms:.1f}", f"{busy_ms:.1f}", f"{ratio:.2f}×", f"{max_interval:.0f}"
