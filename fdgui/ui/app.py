"""Application start-up: process-wide configuration and the event loop."""

import gc
import os
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QMessageLogContext, QTimer, QtMsgType, qInstallMessageHandler
from PySide6.QtWidgets import QApplication

from engine.experiments.registry import ENTRY_POINT_ERRORS
from fdgui.document.schema import Document

from .file_open_events import Application
from .startup_errors import format_display_error

if TYPE_CHECKING:
    from fdgui.tables import ImportedTable


def create_application() -> QApplication:
    """Return the QApplication, set up so that the worker cannot starve or crash the GUI thread."""
    from threadpoolctl import threadpool_limits

    app = QApplication.instance() or _connect_to_display()
    assert isinstance(app, QApplication)
    app.setApplicationName("fdgui")
    app.setStyle("Fusion")
    sys.setswitchinterval(0.001)
    threadpool_limits(1)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for scipy's bundled OpenBLAS, which loads later
    # Collect garbage on the GUI thread only: freeing a Qt object on the worker thread crashes.
    gc.disable()
    gc_timer = QTimer(app, interval=1000)
    gc_timer.timeout.connect(_collect_garbage)
    gc_timer.start()
    return app


def _collect_garbage() -> None:
    counts, thresholds = gc.get_count(), gc.get_threshold()
    if counts[0] > thresholds[0]:
        gc.collect(2 if counts[2] > 10 else 1 if counts[1] > 10 else 0)


def _connect_to_display() -> QApplication:
    """Create the QApplication. Without a display, print advice and exit before Qt aborts."""

    def on_message(message_type: QtMsgType, _context: QMessageLogContext, _text: str) -> None:
        if message_type == QtMsgType.QtFatalMsg:
            print(f"Error: {format_display_error()}", file=sys.stderr, flush=True)
            os._exit(1)

    previous_handler = qInstallMessageHandler(on_message)
    app = Application(sys.argv[:1])
    qInstallMessageHandler(previous_handler)
    return app


def show_startup_error(message: str) -> None:
    from .dialogs.prompts import show_warning

    create_application()
    show_warning(None, "fdgui could not start.", message)


def show_document(document: Document) -> None:
    """Run the window for a script, and then restore the process-wide settings that it changes."""
    from threadpoolctl import threadpool_limits

    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    switch_interval, is_gc_enabled = sys.getswitchinterval(), gc.isenabled()
    try:
        with threadpool_limits(1):
            launch_application(document, 0, document, None)
    finally:
        for signal_number, handler in handlers.items():
            signal.signal(signal_number, handler)
        sys.setswitchinterval(switch_interval)
        gc.unfreeze()
        gc.collect()  # frees the window's objects on this thread
        if is_gc_enabled:
            gc.enable()


def launch_application(
    document: Document,
    scene_index: int,
    saved_document: Document,
    path: Path | None,
    table_path: Path | None = None,
    table: ImportedTable | None = None,
    test_path: Path | None = None,
    test_table: ImportedTable | None = None,
) -> int:
    """Show the main window, run the event loop and return its exit code.

    `saved_document` is the content of `path`, before the command line's overrides, which may
    have imported `table` from `table_path`, and `test_table` from `test_path`.
    """
    app = create_application()
    from fdgui.ui.actions.help_commands import load_application_icon

    from .main_window import MainWindow

    window = MainWindow(document, scene_index)
    window.file_controller.set_saved_state(
        saved_document,
        path,
        path.stem if path else saved_document.title or "Untitled",
        defers_autosave=True,  # it would compete with the first fit
    )
    for imported_path in filter(None, (table_path, test_path)):
        window.file_controller.record_imported_file(imported_path)
    if test_table is not None:
        window.import_controller.retain_test_table(test_table)
    if table is not None:
        window.import_controller.retain_table(table)
    window.is_interactive = True
    window.error_reporter.install_hooks()
    app.setWindowIcon(load_application_icon())
    if path is None and document == Document():
        window.lesson_controller.offer_first_lesson()
    window.show()
    window.workspace.worker.report_window_shown()
    if ENTRY_POINT_ERRORS:
        window.workspace.show_status_message(" ".join(ENTRY_POINT_ERRORS))
    window.workspace.worker.preload_modules()
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, lambda *_: app.exit(1))
    app.aboutToQuit.connect(window.close_without_prompt)
    QTimer.singleShot(0, window, window.file_controller.offer_recovery)
    if isinstance(app, Application):  # a script may have created its own
        app.file_open_queue.set_handler(window.import_controller.open_or_import)
    gc.freeze()
    exit_code = app.exec()
    if isinstance(app, Application):
        app.file_open_queue.set_handler(None)
    window.error_reporter.uninstall_hooks()
    window.deleteLater()
    return exit_code
