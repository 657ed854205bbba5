"""Times the window: process start to the first painted fit, and a control change to its paint.

The cases, the window size and the use of medians match the script that times Orange.
"""

import compileall
import statistics
import time
from functools import partial
from itertools import product
from pathlib import Path

from support.first_paint import run_until_first_paint


def measure_startup_ms():
    for package in ("fdgui", "engine"):
        compileall.compile_dir(Path(__file__).parents[2] / package, quiet=1)

    def measure_once():
        start = time.time()
        return 1000 * (run_until_first_paint("--set", "data.n=100").timestamp - start)

    return statistics.median(measure_once() for _ in range(5))


def measure_control_change_ms(task, n):
    """Return the median latency of a control change. Each seed is new, to avoid cache hits."""
    from PySide6.QtCore import qInstallMessageHandler
    from support.driver import find_control, wait_until, wait_until_idle

    from fdgui.document.schema import Document, experiment
    from fdgui.ui.app import create_application
    from fdgui.ui.main_window import MainWindow

    create_application()
    qInstallMessageHandler(lambda *_: None)  # offscreen warnings would interrupt the table
    scene = experiment(task=task)
    window = MainWindow(Document(scenes=(scene,)))
    window.resize(1280, 720)
    window.show()
    window.editor.set_field("data.n", n)
    plot, paint_events, times = window.workspace.plot, [], []
    plot.painted.connect(lambda: paint_events.append((plot.figure, time.perf_counter())))
    field_path, values = "learners.0.family.degree", (2, 3, 4, 5, 4, 3)
    if task == "quantization":
        field_path, values = "learners.0.family.start_seed", range(1, 7)
        find_control(window, "family:more").setChecked(True)
    for seed, value in enumerate(values):
        window.editor.set_field(field_path, 0 if task == "quantization" else 1)
        window.editor.set_field("seed", seed)
        wait_until_idle(window)
        previous_figure = plot.figure
        paint_events.clear()
        start = time.perf_counter()
        find_control(window, field_path).setValue(value)

        def list_paint_times(previous_figure=previous_figure):
            return [
                timestamp for figure, timestamp in paint_events if figure is not previous_figure
            ]

        wait_until(list_paint_times)
        times.append(1000 * (list_paint_times()[0] - start))
    window.close()
    return statistics.median(times[1:])


ROTATION_CASES = {
    "classification": {"task": "classification"},
    "regression": {"data": {"formula": "sin(2*pi*x1) * x2"}},
    "density": {"task": "density", "data": {"kind": "ring"}},
    "six panels": {
        "task": "classification",
        "learners": [{"family": {"degree": degree}} for degree in (3, 0, 1, 2, 4, 5)],
    },
}


def measure_rotation_frame_ms(fields, n=1000):
    """Return the median time from a mouse move until the rotated 3-D plots are painted."""
    from benchmarks.window_timing import open_window
    from PySide6.QtWidgets import QApplication
    from support.driver import Mouse

    from fdgui import edited, experiment

    scene = experiment(**fields, view={"projection": "3d", "layout": "grid"})
    with open_window(edited(scene, "data.n", n)) as window:
        plot, times, paint_count = window.workspace.plot, [], 0

        def count_paint():
            nonlocal paint_count
            paint_count += 1

        plot.painted.connect(count_paint)
        mouse = Mouse(plot.viewport())
        mouse.press_at(plot.rect().center())
        for _ in range(40):
            start, previous_count = time.perf_counter(), paint_count
            mouse.move_by(4)
            while paint_count == previous_count:
                QApplication.processEvents()
            times.append(1000 * (time.perf_counter() - start))
        mouse.release_button()
    return statistics.median(times)


POLYNOMIALS = [{"family": {"kind": "polynomial", "degree": degree}} for degree in range(1, 7)]
NEIGHBOURS = [{"family": {"kind": "neighbours", "k": k}} for k in (1, 3, 5, 9, 15, 31)]
DEGREE_CHANGE, SIZE_CHANGE = ("learners.0.family.degree", 1, 3), ("data.n", 990, 1000)
# A learner's slider changes one panel, and the data's changes all six.
SLIDER_CASES = {
    **{
        f"{task} grid, {name}": ({"task": task, "learners": POLYNOMIALS}, change)
        for task in ("regression", "classification")
        for name, change in (("one panel", DEGREE_CHANGE), ("six panels", SIZE_CHANGE))
    },
    "neighbours grid, six panels": (
        {"task": "classification", "learners": NEIGHBOURS},
        SIZE_CHANGE,
    ),
    "classification in 3-D": (
        {"task": "classification", "view": {"projection": "3d"}},
        DEGREE_CHANGE,
    ),
}


def measure_slider_move_ms(fields, change):
    """Return the median time from a slider move until every panel is painted, at n = 1,000."""
    from benchmarks.window_timing import measure_latency_ms, open_window
    from support.driver import find_control, wait_until_idle

    from fdgui.document.schema import experiment

    field_path, old_value, new_value = change
    scene = experiment(**{"data": {"n": 1000}, "view": {"layout": "grid"}, **fields})
    with open_window(scene) as window:
        times = []
        window.workspace.set_dragging(True)
        for seed in range(10):  # new, to avoid cache hits
            window.editor.apply_edits({field_path: old_value, "seed": seed})
            wait_until_idle(window)
            move_slider = partial(find_control(window, field_path).setValue, new_value)
            times.append(measure_latency_ms(window, move_slider))
    return statistics.median(times[1:])


def measure_cases(name_filter=""):
    measurements = {"start": measure_startup_ms}
    for task, n in product(("regression", "classification", "quantization"), (100, 1000, 10000)):
        measurements[f"{task} {n}"] = partial(measure_control_change_ms, task, n)
    for name, fields in ROTATION_CASES.items():
        measurements[f"rotation {name}"] = partial(measure_rotation_frame_ms, fields)
    for name, case in SLIDER_CASES.items():
        measurements[name] = partial(measure_slider_move_ms, *case)
    return {name: measure() for name, measure in measurements.items() if name_filter in name}
