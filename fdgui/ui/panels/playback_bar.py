"""Playback controls for the steps of an iterative fit."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QSignalBlocker, QTimer
from PySide6.QtWidgets import QHBoxLayout, QLabel, QToolButton, QWidget

from engine.experiments.snapshot import RunSnapshot
from engine.selection.principle import CandidatePath
from fdgui.render.drag_guard import DragGuard
from fdgui.render.theme import Theme
from fdgui.ui.controls.guarded_slider import GuardedSlider
from fdgui.ui.controls.icons import create_playback_icon
from fdgui.ui.editor import DocumentEditor

_PLAYBACK_SECONDS = 7  # approximate duration of a full playback


class PlaybackBar(QWidget):
    def __init__(self, editor: DocumentEditor, theme: Theme, is_busy: Callable[[], bool]) -> None:
        super().__init__()
        self._editor, self._theme, self._is_busy = editor, theme, is_busy
        self._candidate_path: CandidatePath | None = None
        self._selected_index = 0
        self._playback_timer = QTimer(self)
        self._playback_timer.timeout.connect(self._advance_step)
        self._row_layout = QHBoxLayout(self)
        self._row_layout.setContentsMargins(4, 0, 8, 2)
        self._row_layout.setSpacing(3)
        self._buttons = {
            "rewind": self._add_button(
                "rewind", "Go back to the start.", lambda: self.seek_step(0)
            ),
            "back": self._add_button(
                "back", "One step back.", lambda: self.seek_step(self.step_index - 1)
            ),
            "play": self._add_button("play", "Play or pause (P).", self.toggle_playback),
            "step": self._add_button(
                "step", "One step on.", lambda: self.seek_step(self.step_index + 1)
            ),
        }
        self._slider = GuardedSlider()
        self._slider.setObjectName("view.candidate")
        self._slider.setAccessibleName("Step")
        self._slider.setToolTip("Scrub through the steps. Later ones are spaced further apart.")
        self._slider.valueChanged.connect(self.seek_step)
        self._step_label = QLabel()
        self._step_label.setMinimumWidth(
            self.fontMetrics().horizontalAdvance("Step 10,000 of 10,000")
        )
        self._row_layout.addSpacing(6)
        self._row_layout.addWidget(self._slider, 1)
        self._row_layout.addSpacing(6)
        self._row_layout.addWidget(self._step_label)
        self._reseed_button = self._add_button(
            "reseed", "Start from elsewhere, on the same sample.", self._reseed_initialization
        )
        self._reseed_button.setText(" New start ")
        self.set_theme(theme)
        self.hide()

    def _add_button(self, name: str, help_text: str, callback: Callable[[], None]) -> QToolButton:
        button = QToolButton()
        button.setObjectName(f"player.{name}")
        button.setAccessibleName(help_text)
        button.setToolTip(help_text)
        button.setProperty("chip", True)
        if name in ("back", "step"):
            button.setAutoRepeat(True)
            drag_guard = DragGuard(button)  # a button that misses its release repeats forever
            button.pressed.connect(drag_guard.arm)
            button.released.connect(drag_guard.disarm)
            drag_guard.interrupted.connect(partial(button.setDown, False))
        button.clicked.connect(lambda: callback())
        self._row_layout.addWidget(button)
        return button

    @property
    def step_index(self) -> int:
        candidate = self._editor.scene.view.candidate
        return self._selected_index if candidate is None else min(candidate, self._slider.maximum())

    def set_theme(self, theme: Theme) -> None:
        self._theme = theme
        for name, button in self._buttons.items():
            icon_name = "pause" if name == "play" and self._playback_timer.isActive() else name
            button.setIcon(create_playback_icon(icon_name, theme))

    def show_snapshot(self, snapshot: RunSnapshot | None) -> None:
        _, learner_index = self._editor.scene.row_count_and_index
        snapshot = None if self._editor.scene.view.repeat else snapshot
        principle_result = (
            snapshot.learner_results[learner_index].principle_result
            if snapshot and learner_index < len(snapshot.learner_results)
            else None
        )
        candidate_path = principle_result.candidate_path if principle_result else None
        if candidate_path and not candidate_path.is_iteration:
            candidate_path = None
        if candidate_path is not self._candidate_path:
            self._set_playing(False)
        self._candidate_path = candidate_path
        self.setVisible(candidate_path is not None)
        if candidate_path and principle_result:
            self._selected_index = principle_result.selected_index or 0
            with QSignalBlocker(self._slider):
                self._slider.setMaximum(len(candidate_path.values) - 1)
                self._slider.setValue(self.step_index)
            self._step_label.setText(
                f"Step {candidate_path.values[self.step_index]:,} of {candidate_path.values[-1]:,}"
            )
            self._reseed_button.setVisible(
                bool(self._editor.find_start_seed_path()) and self._editor.scene.contest is None
            )

    def seek_step(self, step_index: int) -> None:
        self._set_playing(False)
        self._show_step(step_index)

    def toggle_playback(self) -> None:
        if self._candidate_path:
            is_playing = self._playback_timer.isActive()
            if not is_playing and self.step_index in (self._selected_index, self._slider.maximum()):
                self._show_step(0)
            self._set_playing(not is_playing)

    def _set_playing(self, is_playing: bool) -> None:
        if is_playing:
            self._playback_timer.start(
                min(max(1000 * _PLAYBACK_SECONDS // (self._slider.maximum() + 1), 30), 500)
            )
        elif self._playback_timer.isActive():
            self._playback_timer.stop()
        else:
            return
        self.set_theme(self._theme)

    def _show_step(self, step_index: int) -> None:
        self._editor.set_field("view.candidate", min(max(step_index, 0), self._slider.maximum()))

    def _advance_step(self) -> None:
        if self.step_index >= self._slider.maximum():
            self._set_playing(False)
        elif not self._is_busy():  # wait for each step to be drawn, so that none is skipped
            self._show_step(self.step_index + 1)

    def _reseed_initialization(self) -> None:
        self._set_playing(False)
        self._editor.reseed_initialization()
