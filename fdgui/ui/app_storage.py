"""The application's data directory and persistent settings."""

import os
from pathlib import Path

from PySide6.QtCore import QSettings, QStandardPaths


def get_data_directory() -> Path:
    user_data_directory = QStandardPaths.writableLocation(
        QStandardPaths.StandardLocation.GenericDataLocation
    )
    return Path(os.environ.get("FDGUI_HOME") or Path(user_data_directory, "fdgui"))


def open_settings() -> QSettings:
    return QSettings(str(get_data_directory() / "settings.ini"), QSettings.Format.IniFormat)
