"""Measures the latency of opening each lesson scene and of changing each of its controls."""

import statistics
import time
from functools import partial

from benchmarks.window_timing import (
    flush_deferred_deletes,
    measure_latency_ms,
    measure_plot_latency,
    open_window,
)
from PySide6.QtWidgets import QCheckBox, QComboBox, QSlider, QSpinBox, QWidget
from support.driver import find_control, wait_until

from fdgui import Scene, lesson, lesson_names
from fdgui.ui.controls.scene_rows import list_featured_rows

IDLE_TIMEOUT = 0.1  # seconds: a study may still be running at the next control change
WARM_UP_SECONDS = 2  # simulates the time that the user takes to choose a lesson
SCENE_TARGET_MS, CONTROL_TARGET_MS = 50, 33  # three and two frames at 60 Hz


def list_control_actions(window, row):
    """Return up to three callables that each change the control of `row` as a user would."""
    if window.editor.scene.hides_known_truth and not window.findChild(QWidget, row.path):
        return []  # the source's settings are hidden with the truth
    widget = find_control(window, row.path)
    if slider := window.findChild(QSlider, f"{row.path}:slider"):
        step = max((slider.maximum() - slider.minimum()) // 20, 1)
        step *= 1 if slider.value() + 3 * step <= slider.maximum() else -1
        positions = (slider.value() + step * count for count in (1, 2, 3))
        return [
            partial(slider.setValue, position)
            for position in positions
            if position >= slider.minimum()
        ]
    if isinstance(widget, QComboBox):
        other_indices = (i for i in range(widget.count()) if i != widget.currentIndex())
        enabled_indices = [i for i in other_indices if widget.model().item(i).isEnabled()]
        return [partial(widget.setCurrentIndex, index) for index in enabled_indices[:3]]
    if isinstance(widget, QSpinBox):
        return [widget.stepUp] * 3
    return [widget.click] if isinstance(widget, QCheckBox) else []


def wait_for_worker(window):
    deadline = time.perf_counter() + IDLE_TIMEOUT
    wait_until(lambda: not window.workspace.is_busy or time.perf_counter() > deadline)
    flush_deferred_deletes()


def measure_control_ms(window, row):
    """Return the median latency of the control's actions, or None if none changes the scene."""
    scene, times = window.editor.scene, []
    for action in list_control_actions(window, row):
        previous_scene = window.editor.scene
        action_ms = measure_latency_ms(window, partial(_run_or_refresh, window, action))
        times += [action_ms] * (window.editor.scene != previous_scene)
        wait_for_worker(window)
    window.editor.replace_scene(scene)
    wait_for_worker(window)
    return statistics.median(times) if times else None


def _run_or_refresh(window, action):
    """Run `action`, and force a refresh if the scene is unchanged, as after slider rounding."""
    previous_scene = window.editor.scene
    action()
    if window.editor.scene == previous_scene:
        window.workspace.refresh_scene()


def measure_lessons(name_filter):
    """Return each category's title, its target and its latencies by name, in ms."""
    scene_times, fit_times, control_times = {}, {}, {}
    with open_window(Scene()) as window:
        editor, warm_up_deadline = window.editor, time.perf_counter() + WARM_UP_SECONDS
        window.workspace.worker.preload_modules()
        wait_until(lambda: time.perf_counter() > warm_up_deadline)
        for name in (name for name in lesson_names() if name_filter in name):
            document = lesson(name)
            for index, scene in enumerate(document.scenes):
                open_scene = (
                    partial(editor.select_scene, index)
                    if index
                    else partial(editor.open_document, document)
                )
                key = f"{name} {index + 1}"
                scene_times[key], fit_times[key] = measure_plot_latency(window, open_scene)
                wait_for_worker(window)
                for row in list_featured_rows(scene, 1.0):
                    if latency_ms := measure_control_ms(window, row):
                        control_times[f"{key}: {row.path}"] = latency_ms
    return (
        ("scenes opened", SCENE_TARGET_MS, scene_times),
        ("scenes opened with their fits", SCENE_TARGET_MS, fit_times),
        ("controls moved", CONTROL_TARGET_MS, control_times),
    )


def generate_rows(name_filter, slowest_count):
    for category, target_ms, times in measure_lessons(name_filter):
        fast_count = sum(latency_ms <= target_ms for latency_ms in times.values())
        title = f"Median of {len(times)} {category} ({fast_count} within {target_ms} ms)"
        yield title, f"{statistics.median(times.values()):.0f}"
        for name in sorted(times, key=times.get, reverse=True)[:slowest_count]:
            yield name, f"{times[name]:.0f}"
