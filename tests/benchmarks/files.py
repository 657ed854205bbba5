"""Times import, save, open and export in the window, the command line and the Python API."""

import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from benchmarks.window_timing import measure_latency_ms, measure_ms, open_window
from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication
from support.driver import wait_until, wait_until_idle

import fdgui
from fdgui.export.options import FILE_FORMATS, ExportOptions
from fdgui.ui.dialogs.figure_exporter import FIGURE_TARGET, GIF_TARGET, ExportSettings
from fdgui.ui.dialogs.import_dialog import ImportDialog

SAMPLE_SIZES = 30, 1000, 100_000
PAN_SAMPLE_SIZES = 1000, 100_000, 1_000_000
LEFT_BUTTON = Qt.MouseButton.LeftButton


def write_table(path, n):
    rng = np.random.default_rng(n)
    x = rng.uniform(0, 10, n)
    columns = np.c_[x, np.sin(x) + rng.normal(0, 0.3, n)]
    np.savetxt(path, columns, "%.6f", ",", header="x,y", comments="")
    return columns


def measure_command_ms(*arguments):
    command = [sys.executable, "-m", "fdgui", *map(str, arguments)]
    return measure_ms(partial(subprocess.run, command, capture_output=True, check=True))


def measure_import_ms(window, table_path):
    """Time the import of `table_path`, accepting the dialog as soon as it has read the table."""

    def accept_dialog():
        dialog = QApplication.activeModalWidget()
        if isinstance(dialog, ImportDialog) and not dialog.is_busy:
            dialog.accept()

    poll_timer = QTimer(interval=2)
    poll_timer.timeout.connect(accept_dialog)
    poll_timer.start()
    return measure_latency_ms(window, partial(window.import_controller.import_table, table_path))


def measure_drag_ms(window, start, measure_move):
    """Return the median time per mouse move of a drag from the pixel `start`."""
    viewport = window.workspace.plot.viewport()
    QTest.mousePress(viewport, LEFT_BUTTON, pos=start)
    positions = (start + QPoint(6 * step, 2 * step) for step in range(1, 12))
    times = [measure_move(partial(QTest.mouseMove, viewport, position)) for position in positions]
    QTest.mouseRelease(viewport, LEFT_BUTTON)
    wait_until_idle(window)
    return statistics.median(times)


def measure_point_drag_ms(window, point):
    window.drawing_controller.select_tool("add")
    wait_until_idle(window)
    start = window.workspace.plot.map_to_pixel(*point)
    elapsed_ms = measure_drag_ms(window, start, partial(measure_latency_ms, window))
    window.drawing_controller.select_tool("pan")
    return elapsed_ms


def measure_pan_ms(task, n):
    """Return the median time from a mouse move to the repaint; panning does not wait for a fit."""
    with open_window(fdgui.experiment(task=task, data={"n": n})) as window:
        plot, paint_events = window.workspace.plot, []
        plot.painted.connect(lambda: paint_events.append(True))

        def measure_move(move):
            paint_events.clear()
            return measure_ms(lambda: (move(), wait_until(lambda: paint_events)))

        return measure_drag_ms(window, plot.rect().center() + QPoint(-90, 70), measure_move)


def measure_export_ms(window, target, path):
    def run_export():
        job = window.figure_export_controller._create_exporter(ExportOptions())
        job.save_to_path(
            window, target, ExportSettings(), path, next(iter(job.animation_parameters), "")
        )

    return measure_ms(run_export)


def measure_operations(n, output_directory):
    table_path, document_path = output_directory / f"{n}.csv", output_directory / f"{n}.toml"
    columns, times = write_table(table_path, n), {}
    with open_window(fdgui.Scene()) as window:
        times["Window: import"] = measure_import_ms(window, table_path)
        leftmost_point = columns[columns[:, 0].argmin()]
        times["Window: drag a point"] = measure_point_drag_ms(window, leftmost_point)
        times["Window: save"] = measure_ms(partial(window.file_controller.save_to, document_path))
        window.file_controller.create_document()
        wait_until_idle(window)
        open_document = partial(window.file_controller.open_file, document_path)
        times["Window: open"] = measure_latency_ms(window, open_document)
        wait_until_idle(window)
        for file_format in FILE_FORMATS:
            path = output_directory / f"a.{file_format}"
            times[f"Window: {file_format.upper()}"] = measure_export_ms(window, FIGURE_TARGET, path)
        times["Window: GIF"] = measure_export_ms(window, GIF_TARGET, output_directory / "a.gif")
        document = window.editor.document
    times["Python: import"] = measure_ms(partial(fdgui.read_points, table_path))
    times["Python: save"] = measure_ms(partial(fdgui.save, document, document_path))
    times["Python: open"] = measure_ms(partial(fdgui.load, document_path))
    times["Command: import and fit"] = measure_command_ms("run", "--data", table_path)
    times["Command: open and fit"] = measure_command_ms("run", document_path)
    for file_format in (*FILE_FORMATS, "gif"):
        times[f"Command: {file_format.upper()}"] = measure_command_ms(
            "export", document_path, "-o", output_directory / f"b.{file_format}"
        )
    return times


def generate_rows():
    with tempfile.TemporaryDirectory() as output_directory:
        columns = [measure_operations(n, Path(output_directory)) for n in SAMPLE_SIZES]
    for operation in columns[0]:
        yield operation, *(f"{times[operation]:.0f}" for times in columns)


def generate_pan_rows():
    for task in ("regression", "classification", "density", "quantization"):
        yield task.capitalize(), *(f"{measure_pan_ms(task, n):.0f}" for n in PAN_SAMPLE_SIZES)
