"""The optimized import of Qt and pyqtgraph."""

import subprocess
import sys


def test_optimized_import_keeps_qt_and_pyqtgraph_usable():
    program = (
        "import fdgui.render.pyqtgraph_support, pyqtgraph; from PySide6 import QtGui;"
        "assert 'QMovie' in dir(QtGui); pyqtgraph.mkQApp(); pyqtgraph.plot([1, 2]).grab()"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
