"""The invariants that the UI fuzzer checks."""

import gc

import click
import numpy as np
from PySide6.QtWidgets import QAbstractButton, QApplication, QSlider, QWidget
from shiboken6 import isValid
from support.memory_usage import measure_memory
from support.ui_fuzzer_actions import flush_events
from support.view_comparison import list_stale_views

import fdgui
from fdgui.render.drag_guard import DragGuard
from fdgui.ui.dialogs.help_windows import HelpWindow
from fdgui.ui.main_window import MainWindow

COMPUTE_TIMEOUT = 1.5  # seconds; a slower computation is stopped and not compared


class WindowChecks:
    """Checks the window of `actions`, and collects a message for each violation in `failures`."""

    def __init__(self, actions, output_directory):
        self._actions, self.output_directory = actions, output_directory
        self.failures, self.memory_measurements, self.comparison_count = [], [], 0

    @property
    def window(self):
        return self._actions.window  # an action may replace it

    def check_displayed_results(self):
        """Check the displayed results against a fresh run of the saved and reloaded document."""
        workspace, editor = self.window.workspace, self.window.editor
        if not self._actions.wait_until_idle(COMPUTE_TIMEOUT) or workspace.is_stopped:
            self.window.commands["stop_computing"].trigger()
            return
        fdgui.save(editor.document, self.output_directory / "compared.toml")
        scene = fdgui.load(self.output_directory / "compared.toml").scenes[editor.scene_index]
        stale_views = list_stale_views(workspace, scene, 3 * COMPUTE_TIMEOUT)
        if stale_views is None:
            return
        self.comparison_count += 1
        if stale_views:
            self.record_failure(f"These views are stale: {stale_views}.")
        if " nan" in " ".join(["", *np.ravel(workspace.risk_table.table.rows)]).lower():
            self.record_failure("The table shows NaN.")

    def check_no_drag_remains(self):
        window = self.window
        holds = {
            "frozen axis ranges": window.workspace.state.drag,
            "undo grouping": window.editor.history._is_grouping,
            "drawing stroke": window.drawing_controller._stroke,
            "guess stroke": window.drawing_controller._guess_stroke,
            "pressed slider": any(slider.isSliderDown() for slider in window.findChildren(QSlider)),
            "armed drag guard": any(guard.is_armed for guard in window.findChildren(DragGuard)),
        }
        if names := [name for name, is_held in holds.items() if is_held]:
            self.record_failure(f"These remain after the mouse release: {names}.")

    def record_memory(self, action_number):
        """Measure with a new document open, so that the measurements are comparable."""
        self.window.editor.open_document(fdgui.Document())
        self._actions.wait_until_idle(30)
        resident_mb, object_count = measurement = measure_memory()
        self.memory_measurements.append(measurement)
        click.echo(f"{action_number:,} actions: {resident_mb:.0f} MB, {object_count:,} objects")

    def check_for_leaks(self, preexisting_widgets):
        self.window.editor.open_document(fdgui.Document())
        if self.window.presentation_bar.is_presenting:
            self.window.presentation_bar.toggle_presentation()
        # An expanded form and an open help window have widgets that a fresh window lacks.
        for button in self.window.findChildren(QAbstractButton):
            if isValid(button) and button.objectName().endswith(":more"):
                button.setChecked(False)
        for help_window in self.window.findChildren(HelpWindow):
            help_window.close()
        self._actions.wait_until_idle(10)
        baseline_window = MainWindow()
        extra_widget_count = len(self.window.findChildren(QWidget)) - len(
            baseline_window.findChildren(QWidget)
        )
        for window in (baseline_window, self.window):
            window.close()
            window.deleteLater()
        flush_events()
        gc.collect()
        if leaked_widgets := set(QApplication.topLevelWidgets()) - preexisting_widgets:
            self.record_failure(f"These widgets outlive the window: {leaked_widgets}.")
        if extra_widget_count > 20:  # a combo box creates its list view lazily
            self.record_failure(
                f"The window has {extra_widget_count} more widgets than a fresh one."
            )

    def record_failure(self, message):
        document = fdgui.Document(scenes=(self.window.editor.scene,))
        fdgui.save(document, path := self.output_directory / f"fault-{len(self.failures)}.toml")
        self.failures.append(
            f"{message}\nLast actions: {self._actions.action_log[-8:]}. Scene saved to {path}"
        )
