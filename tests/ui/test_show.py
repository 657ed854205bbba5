"""`fdgui.show`, in a script's own process."""

import subprocess
import sys

SCRIPT = """
import gc, signal, sys
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import TheilSenRegressor
import fdgui

class Broken(RegressorMixin, BaseEstimator):
    def fit(self, x, y):
        raise RuntimeError("no licence")

def close_when_idle():
    for window in app.topLevelWidgets():
        if window.isVisible() and hasattr(window, "workspace") and not window.workspace.is_busy:
            print(window.workspace.state.table.rows[0][0], window.workspace.state.notes)
            window.close()

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits SIG_IGN
app = QApplication([])
timer = QTimer(interval=50, timeout=close_when_idle)
timer.start()
families = [fdgui.wrap_estimator(e) for e in (TheilSenRegressor(), Broken())]
scene = fdgui.experiment(learners=[{"family": family} for family in families])
fdgui.show(scene)
fdgui.show(fdgui.Document(scenes=(scene,)))
assert gc.isenabled() and signal.getsignal(signal.SIGINT) is signal.default_int_handler
assert sys.excepthook is sys.__excepthook__
"""


def test_show_opens_twice_and_reports_an_estimator_that_raises():
    process = subprocess.run(
        [sys.executable, "-c", SCRIPT], capture_output=True, text=True, timeout=120, check=False
    )
    assert process.returncode == 0, process.stderr
    assert process.stdout.count("TheilSenRegressor") == 2
    assert process.stdout.count("RuntimeError: no licence") == 2
