"""Creates a Qt application for rendering without a display."""

import os
import sys
from pathlib import Path

from PySide6.QtGui import QFont
from PySide6.QtWidgets import QApplication

# The offscreen platform asks for "Sans Serif", a name that only fontconfig knows.
FONT_FAMILIES = {"win32": "Segoe UI", "darwin": "Helvetica Neue"}


def ensure_offscreen_application() -> QApplication:
    """Return the running application, or create one on the offscreen platform."""
    existing_app = QApplication.instance()
    if isinstance(existing_app, QApplication):
        return existing_app
    if sys.platform == "win32":
        # On Windows the offscreen platform loads fonts only from this directory, by default none.
        os.environ.setdefault("QT_QPA_FONTDIR", str(Path(os.environ["SYSTEMROOT"], "Fonts")))
    app = QApplication(["fdgui", "-platform", "offscreen"])
    if sys.platform in FONT_FAMILIES:
        app.setFont(QFont(FONT_FAMILIES[sys.platform], app.font().pointSize()))
    return app
