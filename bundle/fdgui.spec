"""The PyInstaller spec for Linux, Windows and macOS. docs/install.md has the build command."""

import re
import sys
from importlib.metadata import version
from pathlib import Path

from PyInstaller.building.api import COLLECT, EXE, PYZ
from PyInstaller.building.build_main import Analysis
from PyInstaller.building.osx import BUNDLE
from PyInstaller.config import CONF
from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata
from PySide6.QtCore import QSize
from PySide6.QtGui import QImageReader

from fdgui.storage.embedded_scene import EMBEDDING_SUFFIXES
from fdgui.tables import FILE_PATTERNS

SPEC_DIRECTORY, WORK_DIRECTORY = Path(CONF["specpath"]), Path(CONF["workpath"])
PROJECT_ROOT = SPEC_DIRECTORY.parent
sys.path.append(str(SPEC_DIRECTORY))

import file_filters  # noqa: E402

# These import modules by name or from compiled code, where the analysis cannot see it.
COMPLETE_PACKAGES = "fdgui", "engine", "sklearn", "scipy", "ziamath.fonts", "ziafont.fonts"
DATA_PACKAGES = "fdgui_assets", "latex2mathml", "ziamath", "ziafont"
TEST_MODULE_PATTERN = re.compile(r"\.(tests|conftest|estimator_checks|_test_\w+|_cy?test)\b")
# Optional imports of the dependencies.
EXCLUDED_MODULES = [
    "pandas", "matplotlib", "pytest", "hypothesis", "mypy", "setuptools", "tkinter", "sqlite3",
    "ssl", "curses", "readline", "pydoc_data", "lxml.isoschematron", "lxml.objectify",
    "PIL._avif", "PIL._imagingcms", "PIL._imagingft", "PIL._imagingtk",
    "PySide6.QtNetwork", "PySide6.QtTest", "PySide6.QtDBus", "PySide6.QtUiTools",
]  # fmt: skip


def list_hidden_imports():
    return [
        module
        for package in COMPLETE_PACKAGES
        for module in collect_submodules(package, lambda name: not TEST_MODULE_PATTERN.search(name))
    ]


def list_data_files():
    manual_paths = [*PROJECT_ROOT.glob("docs/*.md"), *PROJECT_ROOT.glob("docs/*.png")]
    return [
        *(entry for package in DATA_PACKAGES for entry in collect_data_files(package)),
        *((str(path), "fdgui_assets/manual") for path in manual_paths),
        *copy_metadata("fdgui", recursive=True),  # versions, entry points and licences
    ]


def render_icon():
    """Return the path of a PNG, which PyInstaller converts to .ico or .icns."""
    reader = QImageReader(str(PROJECT_ROOT / "assets/fdgui_assets/icons/fdgui.svg"))
    reader.setScaledSize(QSize(1024, 1024))
    icon_path = str(WORK_DIRECTORY / "fdgui.png")
    if not reader.read().save(icon_path):
        raise RuntimeError(f"The icon could not be rendered: {reader.errorString()}")
    return icon_path


def build_document_type(name, role, suffixes):
    return {
        "CFBundleTypeName": name,
        "CFBundleTypeRole": role,
        "CFBundleTypeExtensions": [suffix.lstrip("*.") for suffix in suffixes],
        "LSHandlerRank": "Alternate",  # listed in Open With, without becoming the default
    }


analysis = Analysis(
    [str(SPEC_DIRECTORY / "launcher.py")],
    datas=list_data_files(),
    hiddenimports=[*list_hidden_imports(), "fdgui_assets"],
    excludes=EXCLUDED_MODULES,
    # python-pptx opens paths such as pptx/oxml/../templates, so its directories must exist.
    module_collection_mode={"pptx": "pyz+py"},
)
binaries = file_filters.remove_unused_files(analysis.binaries)
if sys.platform == "linux":
    binaries = file_filters.remove_system_libraries(binaries)
    binaries = file_filters.strip_interpreter(binaries, WORK_DIRECTORY)

# On Windows, a windowed executable cannot write to a terminal, so the commands need their own.
has_console_by_name = {"fdgui": False} | ({"fdgui-cli": True} if sys.platform == "win32" else {})
module_archive, icon_path = PYZ(analysis.pure), render_icon()
executables = [
    EXE(
        module_archive,
        analysis.scripts,
        name=name,
        console=has_console,
        icon=None if sys.platform == "linux" else icon_path,  # an ELF file has no icon
        exclude_binaries=True,
    )
    for name, has_console in has_console_by_name.items()
]
collection = COLLECT(
    *executables, binaries, file_filters.remove_unused_files(analysis.datas), name="fdgui"
)
BUNDLE(  # does nothing except on macOS
    collection,
    name="fdgui.app",
    icon=icon_path,
    bundle_identifier="org.fdgui.fdgui",
    version=version("fdgui"),
    info_plist={
        "LSMinimumSystemVersion": "14.0",
        "CFBundleDocumentTypes": [
            build_document_type("fdgui document", "Editor", [".toml"]),
            build_document_type("Exported figure", "Viewer", EMBEDDING_SUFFIXES),
            build_document_type("Table", "Viewer", FILE_PATTERNS),
        ],
    },
)
