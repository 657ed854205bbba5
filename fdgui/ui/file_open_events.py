"""`QFileOpenEvent`, which macOS sends instead of passing a file as a command-line argument."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QEvent, QObject, QTimer
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication

from fdgui.render.exception_guard import report_exceptions

_POLL_INTERVAL_MS = 100  # also batches the events of files that are opened together

type FileHandler = Callable[[list[Path | str]], None]


class FileOpenQueue(QObject):
    """Holds paths until there is a handler, and no modal dialog depends on the open document."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._paths: list[Path | str] = []
        self._handler: FileHandler | None = None
        self._timer = QTimer(self, interval=_POLL_INTERVAL_MS)
        self._timer.timeout.connect(self._dispatch_paths)

    def set_handler(self, handler: FileHandler | None) -> None:
        self._handler = handler

    def add_path(self, path: Path) -> None:
        if path not in self._paths:
            self._paths.append(path)
        self._timer.start()

    def _dispatch_paths(self) -> None:
        if self._handler and not QApplication.activeModalWidget():
            self._timer.stop()
            paths, self._paths = self._paths, []
            self._handler(paths)


class Application(QApplication):
    """Overrides `event`, because an event filter here would receive every object's events."""

    def __init__(self, arguments: list[str]) -> None:
        super().__init__(arguments)
        self.file_open_queue = FileOpenQueue(self)

    @report_exceptions
    def event(self, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent) and event.file():
            self.file_open_queue.add_path(Path(event.file()))
            return True
        return super().event(event)
