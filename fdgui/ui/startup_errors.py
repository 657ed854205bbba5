"""Error messages for when Qt cannot be loaded or cannot open a window."""

import os
import sys

_INSTALL_LIBRARIES_HINT = (
    "On Debian or Ubuntu: sudo apt install libegl1 libgl1 libglib2.0-0 libdbus-1-3 libfontconfig1 "
    "fonts-dejavu-core libxkbcommon-x11-0 libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 "
    "libxcb-shape0"
)
_HEADLESS_HINT = "“fdgui run” and “fdgui export” need no display."


def format_missing_libraries_error(error: ImportError) -> str:
    hint = _INSTALL_LIBRARIES_HINT if sys.platform == "linux" else "Try installing fdgui again."
    return f"Qt could not be loaded ({error}). {hint}"


def format_display_error() -> str:
    display = os.environ.get("WAYLAND_DISPLAY") or os.environ.get("DISPLAY")
    if sys.platform != "linux":
        return f"Qt could not open a window. Start fdgui from a desktop session. {_HEADLESS_HINT}"
    if not display:
        return (
            "There is no display to open the window on. Start fdgui from a desktop, or connect "
            f"with “ssh -X”. {_HEADLESS_HINT}"
        )
    return (
        f"Qt could not open a window on the display “{display}”. If that display works for other "
        f"programs, some of Qt's libraries are missing. {_INSTALL_LIBRARIES_HINT}"
    )
