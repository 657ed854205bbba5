"""The process entry points: `fdgui` and `python -m fdgui`, and `fdgui-gui` and the bundle."""

import os
import signal
import sys


def main() -> None:
    _configure_process()
    # `from . import cli` would call the package's `__getattr__`, which imports the public API.
    from .cli import main as run_command_line

    run_command_line()


def main_windowed() -> None:
    """Run like `main`, in a process that may have no terminal to show an error in."""
    _configure_process()
    from .cli.windowed import run_with_error_dialog

    run_with_error_dialog()


def _configure_process() -> None:
    # Let Ctrl+C terminate the process. A KeyboardInterrupt inside an extension module's import or
    # a Qt callback crashes it instead. File writes defer the signal, and the window handles it.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # as in a windowed executable on Windows
            setattr(sys, name, open(os.devnull, "w", encoding="utf-8"))  # noqa: PTH123, SIM115
    if getattr(sys, "frozen", False):  # study workers and the xls probe start this executable
        import multiprocessing
        import warnings

        warnings.filterwarnings("ignore", "resource_tracker")  # see `WorkerPool._start`
        multiprocessing.freeze_support()


if __name__ == "__main__":
    main()
