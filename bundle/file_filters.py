"""Remove the files that fdgui does not need from PyInstaller's tables of contents."""

import re
import shutil
import subprocess
from pathlib import Path, PurePath

from PyInstaller.depend.bindepend import get_imports
from PyInstaller.depend.dylib import include_library

type TocEntry = tuple[str, str, str]  # destination, source, type code

# The libraries that fdgui and pyqtgraph import, and those that the plug-ins below link to.
_QT_LIBRARIES = frozenset({
    "Core", "Gui", "Widgets", "Svg", "OpenGL", "OpenGLWidgets",
    "DBus", "XcbQpa", "WaylandClient",
})  # fmt: skip
_QT_PLUGINS = frozenset({
    "qwindows", "qcocoa", "qxcb", "qwayland", "qoffscreen",  # exports use the last
    "qsvg", "qsvgicon",
    "qgtk3", "qxdgdesktopportal",  # native file dialogs and the colour scheme on Linux
    "composeplatforminputcontextplugin", "ibusplatforminputcontextplugin",
    "xdg-shell", "adwaita", "bradient", "qt-plugin-wayland-egl",
})  # fmt: skip
_QT_LIBRARY_PATTERN = re.compile(r"(?:^|/)(?:lib)?Qt6?(\w+?)(?:\.so|\.dll|\.framework|$)")
_QT_PLUGIN_PATTERN = re.compile(r"PySide6/(?:Qt/)?plugins/.*/(?:lib)?([\w-]+)\.\w+$")
_UNUSED_FILE_PATTERN = re.compile(
    r"""PySide6/(Qt/)?translations/ | opengl32sw\.dll$
    | ^(sklearn|scipy|numpy|joblib)/(.*/)?tests?/ | ^sklearn/datasets/(data|descr|images)/
    | \.(pyi|pyx|pxd|pxi|tp|h|hpp|c|cpp|build|lib|a)$
    | \.dist-info/(direct_url\.json|uv_\w+\.json|RECORD)$  # may have the build machine's paths
    """,
    re.VERBOSE,
)
# Qt's xcb plug-in needs these, and many desktops lack them. They link only to libxcb's stable ABI.
_BUNDLED_SYSTEM_LIBRARY_PATTERN = re.compile(
    r"libxcb-(cursor|icccm|image|keysyms|render-util|util)\.so"
)
# A bundled copy would shadow the newer one that the system's graphics driver needs.
_COMPILER_RUNTIME_PATTERN = re.compile(r"lib(stdc\+\+|gcc_s)\.so")


def remove_unused_files(entries: list[TocEntry]) -> list[TocEntry]:
    return [entry for entry in entries if _is_used(PurePath(entry[0]).as_posix())]


def _is_used(destination: str) -> bool:
    if match := _QT_PLUGIN_PATTERN.search(destination):
        return match[1] in _QT_PLUGINS
    match = _QT_LIBRARY_PATTERN.search(destination)
    if match and match[1] not in _QT_LIBRARIES:
        return False
    return not _UNUSED_FILE_PATTERN.search(destination)


def remove_system_libraries(binaries: list[TocEntry]) -> list[TocEntry]:
    """Leave Linux's libraries to the system, except those that the interpreter links to.

    A copy of the build machine's fontconfig, GLib or X11 breaks on a newer distribution.
    """
    # An interpreter may have its own libexpat, which the analysis confuses with fontconfig's.
    interpreter_libraries = {
        name: (name, path, "BINARY")
        for destination, source, _ in binaries
        if "lib-dynload" in destination or destination.startswith("libpython")
        for name, path in get_imports(source)
        if path and include_library(name)
    }
    other_binaries = [
        (destination, source, type_code)
        for destination, source, type_code in binaries
        if destination not in interpreter_libraries
        and (
            not source.startswith(("/lib", "/usr/lib"))
            or type_code == "EXTENSION"
            or destination.startswith("libpython")
            or _BUNDLED_SYSTEM_LIBRARY_PATTERN.match(destination)
        )
    ]
    return [
        entry
        for entry in (*other_binaries, *interpreter_libraries.values())
        if not _COMPILER_RUNTIME_PATTERN.match(entry[0])
    ]


def strip_interpreter(binaries: list[TocEntry], work_directory: Path) -> list[TocEntry]:
    """Remove libpython's debug symbols. PyInstaller's `strip` would corrupt numpy's OpenBLAS."""

    def strip_entry(destination: str, source: str, type_code: str) -> TocEntry:
        if destination.startswith("libpython") and type_code == "BINARY" and shutil.which("strip"):
            stripped_path = str(work_directory / destination)
            subprocess.run(["strip", "--strip-debug", "-o", stripped_path, source], check=True)
            return destination, stripped_path, type_code
        return destination, source, type_code

    return [strip_entry(*entry) for entry in binaries]
