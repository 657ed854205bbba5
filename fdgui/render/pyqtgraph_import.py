"""Import only the parts of pyqtgraph that the renderer uses, and the rest on first access."""

import builtins
import importlib
import importlib.util
import sys
from collections.abc import Sequence
from types import ModuleType, SimpleNamespace
from typing import Any

from PySide6 import QtCore, QtGui, QtWidgets

# Of the 85 submodules that the package imports, those whose names are needed.
_USED_SUBMODULES = frozenset({
    "Qt", "functions", "GraphicsScene", "graphicsItems.GraphicsWidget", "graphicsItems.ViewBox",
    "widgets.GraphicsView",
})  # fmt: skip
# These read skipped names as globals, which `__getattr__` cannot intercept.
_DEPENDENT_FUNCTIONS = "plot", "image", "show"


def import_pyqtgraph() -> Any:
    """Return the `pyqtgraph` package, in about a quarter of the time of a plain import."""
    if "pyqtgraph" in sys.modules:
        return sys.modules["pyqtgraph"]
    # pyqtgraph copies every name in these modules into its own proxy modules, which makes PySide
    # build hundreds of classes that it would otherwise build lazily. So the real modules are
    # registered as the proxies, and their `__dir__` returns an empty list during the import.
    dir_functions = {module: vars(module)["__dir__"] for module in (QtCore, QtGui, QtWidgets)}
    for module in dir_functions:
        sys.modules.setdefault(module.__name__.replace("PySide6", "pyqtgraph.Qt"), module)
        vars(module)["__dir__"] = list
    try:
        return _import_used_submodules()
    finally:
        for module, dir_function in dir_functions.items():
            vars(module)["__dir__"] = dir_function


def _import_used_submodules() -> ModuleType:
    spec = importlib.util.find_spec("pyqtgraph")
    if not (spec and spec.loader):
        raise ModuleNotFoundError("No module named 'pyqtgraph'", name="pyqtgraph")
    package = sys.modules["pyqtgraph"] = importlib.util.module_from_spec(spec)
    namespace, skipped_names = vars(package), set[str]()

    def import_if_used(
        name: str, global_names: Any, local_names: Any, names: Sequence[str], level: int
    ) -> object:
        if not level or name in _USED_SUBMODULES:
            return builtins.__import__(name, global_names, local_names, names, level)
        skipped_names.update(names)
        return SimpleNamespace(__all__=(), **dict.fromkeys(names))

    def get_skipped_attribute(name: str) -> object:
        """Complete the import, for a script that uses pyqtgraph itself."""
        if name.startswith("_"):
            raise AttributeError(f"module 'pyqtgraph' has no attribute {name!r}")
        del namespace["__getattr__"]
        config_options = namespace["CONFIG_OPTIONS"]
        importlib.reload(package)
        namespace["CONFIG_OPTIONS"] = config_options
        return getattr(package, name)

    package_builtins = namespace["__builtins__"] = vars(builtins) | {"__import__": import_if_used}
    try:
        spec.loader.exec_module(package)
    except BaseException:
        del sys.modules["pyqtgraph"]
        raise
    package_builtins["__import__"] = builtins.__import__
    for name in skipped_names:
        if name in namespace and namespace[name] is None:
            del namespace[name]
    for name in _DEPENDENT_FUNCTIONS:
        del namespace[name]
    namespace["__getattr__"] = get_skipped_attribute
    return package
