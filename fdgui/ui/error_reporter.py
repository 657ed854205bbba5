"""Log and display unhandled exceptions without closing the window."""

import logging
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QMessageBox, QWidget

from fdgui.ui.actions.help_commands import format_versions

from .app_storage import get_data_directory

_LOGGER = logging.getLogger("fdgui")
_MAX_LOG_BYTES = 1_000_000


def get_log_path() -> Path:
    return get_data_directory() / "fdgui.log"


class _ErrorLogHandler(logging.Handler):
    def __init__(self, on_error: Callable[[str], None]) -> None:
        super().__init__(logging.ERROR)
        self._on_error = on_error

    def emit(self, record: logging.LogRecord) -> None:
        from logging.handlers import RotatingFileHandler

        with suppress(OSError):  # on a full disk the message must still be shown
            get_data_directory().mkdir(parents=True, exist_ok=True)
            file_handler = RotatingFileHandler(
                get_log_path(), "a", _MAX_LOG_BYTES, 1, "utf-8", errors="replace"
            )
            file_handler.setFormatter(
                logging.Formatter(f"%(asctime)s {format_versions()}\n%(message)s")
            )
            file_handler.handle(record)
            file_handler.close()
        self._on_error(self.format(record))


class ErrorReporter(QObject):
    """While installed, reports uncaught exceptions and logged errors from any thread."""

    _error_logged = Signal(str)

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self._window, self._reported_stacks = window, set[str]()
        self._log_handler = _ErrorLogHandler(self._error_logged.emit)
        self._previous_hooks = sys.excepthook, threading.excepthook
        self.message_box: QMessageBox | None = None
        # Queued, because the error may occur on another thread or during a paint event.
        self._error_logged.connect(self._show_error, Qt.ConnectionType.QueuedConnection)

    def install_hooks(self) -> None:
        _LOGGER.addHandler(self._log_handler)
        sys.excepthook = lambda _type, error, _traceback: _LOGGER.error(
            "Unexpected", exc_info=error
        )
        threading.excepthook = lambda args: _LOGGER.error("Unexpected", exc_info=args.exc_value)

    def uninstall_hooks(self) -> None:
        _LOGGER.removeHandler(self._log_handler)
        sys.excepthook, threading.excepthook = self._previous_hooks

    def _show_error(self, traceback_text: str) -> None:
        """Show a non-modal message box, at most once per distinct stack trace."""
        stack = traceback_text.rstrip().rpartition("\n")[0]
        if stack in self._reported_stacks or (self.message_box and self.message_box.isVisible()):
            return
        self._reported_stacks.add(stack)
        if self.message_box:
            self.message_box.deleteLater()
        text = (
            "Something went wrong inside fdgui. Your work is still here, and you can carry on."
            f"\n\nThe details are also in {get_log_path()}."
        )
        message_box = self.message_box = QMessageBox(
            QMessageBox.Icon.Warning, "fdgui", text, parent=self._window
        )
        message_box.setTextFormat(Qt.TextFormat.PlainText)
        message_box.setDetailedText(details := f"{format_versions()}\n{traceback_text}")
        copy_button = message_box.addButton("Copy the Details", QMessageBox.ButtonRole.ActionRole)
        copy_button.clicked.connect(lambda: QGuiApplication.clipboard().setText(details))
        message_box.setEscapeButton(message_box.addButton(QMessageBox.StandardButton.Close))
        message_box.setModal(False)
        message_box.show()
