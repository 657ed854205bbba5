"""Start-up time is mostly import time, so these tests list what must not be imported."""

import subprocess
import sys

from support.first_paint import run_until_first_paint

HEAVY_PACKAGES = (
    "PIL", "charset_normalizer", "clevercsv", "cloudpickle", "contourpy", "joblib", "latex2mathml",
    "markdown_it", "multiprocessing", "pptx", "python_calamine", "scipy", "sklearn", "ziamath",
)  # fmt: skip


def select_modules(module_names, packages):
    prefixes = tuple(f"{package}." for package in packages)
    return sorted(name for name in module_names if f"{name}.".startswith(prefixes))


def run_command(arguments, expression):
    """Run `fdgui` with `arguments` in a subprocess, and return the words of `expression`."""
    code = (
        "import atexit, builtins, sys; from fdgui.__main__ import main\n"
        f"atexit.register(lambda: print({expression}, file=sys.stderr)); main()"
    )
    command = [sys.executable, "-c", code, *arguments]
    return subprocess.run(command, capture_output=True, check=True, encoding="utf-8").stderr.split()


def test_first_paint_imports_no_heavy_package_or_unused_feature():
    module_names = run_until_first_paint().module_names
    unused_features = (
        "engine.studies.study", "fdgui.export.content", "fdgui.figures.principles.bayes",
        "fdgui.figures.studies", "fdgui.homework", "fdgui.tables", "fdgui.ui.dialogs.help_windows",
        "pyqtgraph.widgets.PlotWidget",
    )  # fmt: skip
    assert "fdgui.figures.principles.erm" in module_names
    assert select_modules(module_names, (*HEAVY_PACKAGES, *unused_features)) == []


def test_run_command_imports_no_heavy_package_or_plotting_code():
    module_names = run_command(["run"], "*sys.modules")
    packages = *HEAVY_PACKAGES, "PySide6", "fdgui.figures.view_updates", "fdgui.tables"
    assert "engine.experiments.runner" in module_names
    assert select_modules(module_names, packages) == []


def test_export_command_removes_the_import_hook_of_pyside(tmp_path):
    arguments = ["export", "--size", "480x270", "-o", str(tmp_path / "plot.svg")]
    assert run_command(arguments, "builtins.__import__.__name__")[-1] == "__import__"
