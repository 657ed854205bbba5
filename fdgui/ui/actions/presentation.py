"""Presentation mode: the interactive scene in full screen, with enlarged fonts."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent, QObject, Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import (
    QAbstractSpinBox,
    QApplication,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QMainWindow,
    QSizePolicy,
    QToolButton,
    QWidget,
)

from fdgui.render.exception_guard import report_exceptions
from fdgui.ui.editor import DocumentEditor

from .appearance import AppearanceController
from .registry import ActionRegistry
from .scene_tabs import format_scene_title

_REFERENCE_SCREEN_SIZE = (900, 630)  # pixels: fonts are scaled by the screen size over this size


class PresentationBar(QWidget):
    """The header bar in presentation mode, with the scene title and the main commands."""

    toggled = Signal()
    typing_finished = Signal()  # Return was pressed in a text field, which must give up the focus

    def __init__(
        self,
        window: QMainWindow,
        editor: DocumentEditor,
        appearance: AppearanceController,
        commands: ActionRegistry,
    ) -> None:
        super().__init__()
        self._window, self._editor, self._appearance = window, editor, appearance
        self._window_bars: Sequence[QWidget] = window.menuBar(), commands.toolbar
        self._commands, self._previous_window_state = commands, window.windowState()
        self.is_presenting = False
        help_text = "Show the scenes full screen, in large type."
        commands.add_action(
            "view", "present", "Pre&sent", self.toggle_presentation, "F5; Shift+F5", help_text
        )
        # Presentation remotes send these keys, besides Page Up, Page Down and F5. A shortcut takes
        # precedence over the focused widget, unless that is a text field which uses the key.
        self._shortcuts = [
            QShortcut(QKeySequence(key), window, callback, enabled=False)
            for key, callback in (
                ("Esc", self._on_escape),
                ("B", self._toggle_blackout),
                (".", self._toggle_blackout),
                ("Right", commands["scene.next"].trigger),
                ("Space", commands["scene.next"].trigger),
                ("Left", commands["scene.previous"].trigger),
                ("Backspace", commands["scene.previous"].trigger),
            )
        ]
        self._escape_rebind_timer = QTimer(self, singleShot=True, interval=800)
        self._escape_rebind_timer.timeout.connect(
            lambda: commands["stop_computing"].setShortcut("Esc")
        )
        self._blackout_overlay = QWidget(window)
        self._blackout_overlay.setStyleSheet("background: black")
        self._blackout_overlay.hide()

        self._title_label, self._scene_number_label = QLabel(), QLabel()
        self._title_label.setObjectName("slide_title")
        self._title_label.setTextFormat(Qt.TextFormat.PlainText)
        self._title_label.setWordWrap(True)
        self._title_label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._scene_number_label.setProperty("quiet", True)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(18, 4, 12, 0)
        layout.addWidget(self._title_label, 1)
        self._guess_button = self._create_button("draw.guess", "Guess (U)")
        self._guess_button.setCheckable(True)
        self._guess_button.clicked.connect(self._toggle_guess_tool)
        commands["draw.guess"].changed.connect(self._refresh_guess_button)
        self._refresh_guess_button()
        layout.addWidget(self._guess_button)
        for action_name, text in (
            ("toggle_truth", "Truth (T)"),
            ("new_sample", "New sample (N)"),
            ("view.repeat", "Repeat (R)"),
            ("scene.previous", "‹"),
            ("", ""),
            ("scene.next", "›"),
            ("present", "✕"),
        ):
            layout.addWidget(
                self._create_command_button(action_name, text)
                if action_name
                else self._scene_number_label
            )
        editor.changed.connect(self._refresh_labels)
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.focusChanged.connect(self._watch_text_field)
        self.hide()

    def _watch_text_field(self, _previous: QWidget | None, widget: QWidget | None) -> None:
        if self.is_presenting and isinstance(widget, QLineEdit | QAbstractSpinBox):
            widget.installEventFilter(self)

    @report_exceptions
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if (
            self.is_presenting
            and isinstance(event, QKeyEvent)
            and event.type() == QEvent.Type.KeyPress
            and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        ):
            QTimer.singleShot(0, self, self.typing_finished.emit)  # after the field has the key
        return False

    def _create_button(self, action_name: str, text: str) -> QToolButton:
        button = QToolButton()
        button.setText(f" {text} ")
        button.setAccessibleName(
            "End the presentation"
            if action_name == "present"
            else self._commands[action_name].iconText()
        )
        button.setToolTip(button.accessibleName())
        button.setProperty("quiet", True)
        button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        return button

    def _create_command_button(self, action_name: str, text: str) -> QToolButton:
        button = self._create_button(action_name, text)
        button.clicked.connect(self._commands[action_name].trigger)
        return button

    def _toggle_guess_tool(self, is_checked: bool) -> None:
        self._commands["draw.guess" if is_checked else "draw.pan"].trigger()

    def _refresh_guess_button(self) -> None:
        action = self._commands["draw.guess"]
        self._guess_button.setVisible(action.isEnabled())
        self._guess_button.setChecked(action.isChecked())

    def toggle_presentation(self) -> None:
        self.is_presenting, window = not self.is_presenting, self._window
        for widget in self._window_bars:
            widget.setVisible(not self.is_presenting)
        for shortcut in self._shortcuts:
            shortcut.setEnabled(self.is_presenting)
        self._suspend_stop_shortcut()
        self._blackout_overlay.hide()
        self.setVisible(self.is_presenting)
        self.toggled.emit()
        if self.is_presenting:
            self._editor.select_step(0)
            self._previous_window_state, screen_size = window.windowState(), window.screen().size()
            window.setWindowState(Qt.WindowState.WindowFullScreen)
            scale = min(
                screen_size.width() / _REFERENCE_SCREEN_SIZE[0],
                screen_size.height() / _REFERENCE_SCREEN_SIZE[1],
            )
            self._appearance.set_presentation_scale(max(scale, 1))
        else:
            self._appearance.set_presentation_scale(None)
            # Process the layout first, or its minimum size would prevent restoring the window.
            QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
            window.setWindowState(self._previous_window_state)
        self._refresh_labels()

    def _suspend_stop_shortcut(self) -> None:
        """Unbind Esc from Stop Computing until shortly after the presentation ends.

        Users often press Esc twice to exit, and the second press must not stop a computation.
        """
        self._commands["stop_computing"].setShortcut(QKeySequence())
        self._escape_rebind_timer.stop()
        if not self.is_presenting:
            self._escape_rebind_timer.start()

    def _on_escape(self) -> None:
        if self._blackout_overlay.isVisible():
            self._toggle_blackout()
        else:
            self.toggle_presentation()

    def _toggle_blackout(self) -> None:
        self._blackout_overlay.setGeometry(self._window.rect())
        self._blackout_overlay.raise_()
        self._blackout_overlay.setVisible(not self._blackout_overlay.isVisible())

    def _refresh_labels(self) -> None:
        if self.is_presenting:
            editor = self._editor
            self._blackout_overlay.hide()
            self._title_label.setText(format_scene_title(editor.scene))
            scene, text = editor.scene, f"{editor.scene_index + 1} / {len(editor.document.scenes)}"
            if scene.reveal:
                text += "  " + ("●" * (scene.step_index + 1)).ljust(scene.step_count, "○")
            self._scene_number_label.setText(text)
