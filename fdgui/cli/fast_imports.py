"""Process-wide settings that shorten imports. Only the command line may apply them."""

import builtins
import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from engine.core.errors import Refusal


@contextmanager
def speed_up_imports() -> Iterator[None]:
    # More BLAS threads slow the startup, and give no speedup on matrices with few columns.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    was_gc_enabled = gc.isenabled()
    gc.disable()  # imports create little garbage, but collection takes a sixth of their time
    try:
        yield
    finally:
        gc.freeze()
        if was_gc_enabled:
            gc.enable()


@contextmanager
def prepare_qt_imports() -> Iterator[None]:
    """Speed up the imports in the block, and raise `Refusal` if Qt cannot be loaded."""
    try:
        with speed_up_imports():
            # PySide replaces `__import__` to support `from __feature__ import`, which fdgui does
            # not use. The replacement reads the source file of every module imported afterwards.
            import_function = builtins.__import__
            import_module("PySide6")
            builtins.__import__ = import_function
            yield
    except ImportError as error:
        from fdgui.ui.startup_errors import format_missing_libraries_error

        raise Refusal(format_missing_libraries_error(error)) from None
