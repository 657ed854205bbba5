"""Explore how machines learn from finite data. Importing this does not load Qt."""

import gc
from importlib import import_module

TYPE_CHECKING = False  # importing `typing` would delay the Ctrl+C set-up in `__main__`

if TYPE_CHECKING:
    from .public import *  # noqa: F403
else:
    # Import the public names lazily, so that the CLI can configure the process before numpy loads.

    def __getattr__(name):
        was_gc_enabled = gc.isenabled()
        gc.disable()  # collection would take a sixth of the import's time
        try:
            public = import_module(".public", __name__)
        finally:
            if was_gc_enabled:
                gc.enable()
        if name in ("__all__", *public.__all__):
            globals()[name] = getattr(public, name)
        if name in globals():
            return globals()[name]
        raise AttributeError(f"module 'fdgui' has no attribute {name!r}")

    def __dir__():
        return sorted({*globals(), *__getattr__("__all__")})
