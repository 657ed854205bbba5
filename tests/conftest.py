import gc
import os
import sys
import uuid

import pytest
from hypothesis import settings

os.environ["QT_QPA_PLATFORM"] = "offscreen"
os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"  # one thread per worker
os.environ["FDGUI_WORKERS"] = "0"  # pytest-xdist already uses the cores
if sys.platform == "win32":  # where the offscreen platform otherwise loads no fonts
    os.environ.setdefault("QT_QPA_FONTDIR", os.environ["SYSTEMROOT"] + r"\Fonts")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def isolated_home(tmp_path_factory, monkeypatch):
    """Point `FDGUI_HOME` at a new directory, to isolate each test's settings and autosaves."""
    home_directory = tmp_path_factory.getbasetemp() / f"home-{uuid.uuid4()}"
    monkeypatch.setenv("FDGUI_HOME", str(home_directory))
    return home_directory


@pytest.fixture(autouse=True)
def unfreeze_garbage_collector():
    """Undo the `gc.freeze` of any earlier test that ran the command line or the app in-process.

    `gc.get_referrers` ignores frozen objects, so Hypothesis would report its PRNG as unreferenced.
    """
    gc.unfreeze()


@pytest.fixture(scope="session")
def qapp(qapp):
    """Set the system's font where fontconfig is absent. Qt would take any font, fully hinted."""
    from PySide6.QtGui import QFont

    from fdgui.export.headless import FONT_FAMILIES

    if sys.platform in FONT_FAMILIES:
        font = QFont(FONT_FAMILIES[sys.platform], qapp.font().pointSize())
        font.setHintingPreference(QFont.HintingPreference.PreferVerticalHinting)
        qapp.setFont(font)
    return qapp


@pytest.fixture
def open_window(qtbot):
    """Return a function that opens the main window on `experiment(**fields)`."""
    # Imported here because numpy must load after the thread limits above are set.
    from support.driver import wait_until_idle

    from fdgui.document.schema import Document, experiment
    from fdgui.ui.main_window import MainWindow

    gc.disable()  # as in the app: a collection on the worker thread would free Qt objects there

    def create_window(**fields):
        window = MainWindow(Document(scenes=(experiment(**fields),)))
        qtbot.addWidget(window)
        window.resize(1366, 730)
        window.show()
        qtbot.waitActive(window)
        wait_until_idle(window)
        return window

    yield create_window
    gc.enable()
