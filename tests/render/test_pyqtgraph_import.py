"""The partial import of pyqtgraph leaves the whole package usable."""

import subprocess
import sys

SCRIPT = """
import sys
from fdgui.render.pyqtgraph_support import pg

assert pg.ViewBox and "pyqtgraph.widgets.PlotWidget" not in sys.modules
pg.setConfigOption("antialias", True)
from pyqtgraph import PlotWidget, SRTTransform

assert issubclass(PlotWidget, pg.GraphicsView) and isinstance(SRTTransform, type)
assert pg.getConfigOption("antialias") and not hasattr(pg, "missing")
"""


def test_skipped_submodules_are_imported_on_first_access():
    subprocess.run([sys.executable, "-c", SCRIPT], check=True)
