"""Starts the application in a subprocess, which exits once it has painted its first fit."""

import os
import subprocess
import sys
import tempfile
from typing import NamedTuple

# Patching the loader leaves the order of the imports as it is in a user's start-up.
_SCRIPT = """
import os, sys, time
from importlib.machinery import SourceFileLoader

def report_paint(plot):
    if plot.figure and plot.figure.marks:
        print(time.time(), *list(sys.modules), flush=True)
        os._exit(0)

def exec_and_patch_module(loader, module, exec_module=SourceFileLoader.exec_module):
    exec_module(loader, module)
    if module.__name__ == "fdgui.ui.jobs.worker":
        # On a loaded machine, these timeouts would start later work before the first paint.
        module._FIRST_PAINT_TIMEOUT = module._EVENT_LOOP_TIMEOUT = 60
        module._PRELOAD_IDLE_TIMEOUT_MS = 60_000
    if module.__name__ == "fdgui.ui.workspace":
        def build_and_observe_layout(self, build_layout=module.Workspace._build_layout):
            build_layout(self)
            self.plot.painted.connect(lambda: report_paint(self.plot))

        module.Workspace._build_layout = build_and_observe_layout

SourceFileLoader.exec_module = exec_and_patch_module
from fdgui.__main__ import main
main()
"""


class FirstPaint(NamedTuple):
    timestamp: float  # as from `time.time`
    module_names: set[str]


def run_until_first_paint(*arguments):
    # In a shared directory, the autosave of an earlier run would open the recovery dialog.
    with tempfile.TemporaryDirectory() as home_directory:
        process = subprocess.run(
            [sys.executable, "-c", _SCRIPT, *arguments],
            env=os.environ | {"FDGUI_HOME": home_directory},
            capture_output=True,
            check=True,
            text=True,
            timeout=60,
        )
    timestamp, *module_names = process.stdout.split()
    return FirstPaint(float(timestamp), set(module_names))
