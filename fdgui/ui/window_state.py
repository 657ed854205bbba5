"""Persist the window geometry and the plot splitter's position between runs."""

from PySide6.QtCore import QByteArray
from PySide6.QtWidgets import QMainWindow, QSplitter

from .app_storage import open_settings


def restore_window_state(window: QMainWindow, plot_splitter: QSplitter) -> None:
    """Restore the saved layout. Qt repositions a window whose screen is no longer connected."""
    for key, restore in (
        ("geometry", window.restoreGeometry),
        ("plots", plot_splitter.restoreState),
    ):
        if isinstance(state := open_settings().value(key), QByteArray):
            restore(state)


def save_window_state(window: QMainWindow, plot_splitter: QSplitter) -> None:
    open_settings().setValue("geometry", window.saveGeometry())
    open_settings().setValue("plots", plot_splitter.saveState())
