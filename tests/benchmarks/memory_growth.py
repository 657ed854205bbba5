"""Measures memory growth over an hour's worth of slider changes, applied without delay."""

import gc
import random

from benchmarks.window_timing import flush_deferred_deletes, measure_latency_ms, open_window
from PySide6.QtCore import QObject
from PySide6.QtWidgets import QApplication, QSlider
from support.driver import wait_until_idle
from support.memory_usage import read_memory_mb

from engine.core.sample import TASKS
from fdgui import Scene

ROUND_COUNT = 5
EDIT_COUNT = 1000  # in each round
EDITS_PER_DRAG = 50
EDITS_PER_REPAINT = 25


def drag_slider(window, slider, rng):
    """Drag `slider` to random values near its initial value, then restore that value."""
    initial_value, max_offset = slider.value(), max(slider.maximum() // 8, 3)
    slider.setSliderDown(True)
    for edit_index in range(EDITS_PER_DRAG):
        slider.setValue(initial_value + rng.randint(-max_offset, max_offset))
        if edit_index % EDITS_PER_REPAINT == 0:
            measure_latency_ms(window, window.workspace.refresh_scene)
    slider.setValue(initial_value)
    slider.setSliderDown(False)


def generate_rows():
    rng = random.Random(0)
    with open_window(Scene()) as window:
        for round_number in range(1, ROUND_COUNT + 1):
            for task in TASKS:
                window.editor.set_task(task)
                for _ in range(EDIT_COUNT // EDITS_PER_DRAG):
                    window.editor.draw_new_sample()
                    wait_until_idle(window)
                    flush_deferred_deletes()
                    sliders = [s for s in window.sidebar.findChildren(QSlider) if s.isVisible()]
                    drag_slider(window, rng.choice(sliders), rng)
            wait_until_idle(window)
            flush_deferred_deletes()
            gc.collect()
            object_counts = len(window.findChildren(QObject)), len(QApplication.allWidgets())
            edit_count = round_number * EDIT_COUNT * len(TASKS)
            memory_mb = round(read_memory_mb("VmRSS"))
            counts = edit_count, memory_mb, *object_counts, len(gc.get_objects())
            yield tuple(f"{count:,}" for count in counts)
