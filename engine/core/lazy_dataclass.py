"""`dataclasses.dataclass`, deferred until the class is first instantiated or introspected.

The standard decorator compiles each class's methods, which takes about 0.5 ms. The application
defines 200 dataclasses, and one run instantiates few of them.
"""

import dataclasses
import inspect
import threading
from annotationlib import Format
from functools import partial
from reprlib import recursive_repr
from typing import TYPE_CHECKING, Any

__all__ = ["dataclass"]

# The decorator's options, by class. They are None while the class is being processed.
_pending_options: dict[type, dict[str, bool] | None] = {}
_lock = threading.RLock()


@recursive_repr()
def _format_instance(self: Any) -> str:
    names = (field.name for field in dataclasses.fields(self) if field.repr)
    items = (f"{name}={getattr(self, name)!r}" for name in names)
    return f"{type(self).__qualname__}({', '.join(items)})"


def _apply_decorator(cls: Any, options: dict[str, bool]) -> None:
    """Call the standard decorator, with a shared `__repr__` to save compiling one."""
    if options.get("repr", True) and "__repr__" not in vars(cls):
        cls.__repr__ = _format_instance
    dataclasses.dataclass(cls, **options | {"repr": False})


def _process_pending_classes(cls: type) -> None:
    """Apply the standard decorator to `cls` and its bases, where it is still pending."""
    with _lock:
        for base in reversed(cls.__mro__):
            if (options := _pending_options.get(base)) is not None:
                _pending_options[base] = None
                try:
                    _apply_decorator(base, options)
                except BaseException:
                    _pending_options[base] = options  # every later use raises too
                    raise
                del _pending_options[base]


def _create_instance(cls: type, /, *args: object, **kwargs: object) -> object:
    """Serve as `__new__`, which unpickling and copying call too, unlike `__init__`."""
    if not _pending_options.keys().isdisjoint(cls.__mro__):
        _process_pending_classes(cls)
    return object.__new__(cls)


class _PendingFields:
    """The value of `__dataclass_fields__`, until the standard decorator overwrites it."""

    def __init__(self, owner: type) -> None:
        self._owner = owner

    def __get__(self, instance: object, owner: type) -> object:
        _process_pending_classes(owner)
        return vars(self._owner)["__dataclass_fields__"]


class _InitSignature:
    """Makes `inspect.signature` and `help` describe `__init__` instead of `_create_instance`."""

    def __get__(self, instance: object, owner: Any) -> inspect.Signature | None:
        if instance is not None:
            return None
        _process_pending_classes(owner)
        signature = inspect.signature(owner.__init__, annotation_format=Format.FORWARDREF)
        return signature.replace(parameters=list(signature.parameters.values())[1:])


def _defer_dataclass(cls: Any = None, /, **options: bool) -> Any:
    if cls is None:
        return partial(_defer_dataclass, **options)
    # `slots` returns a new class, and another `__new__` must not be replaced.
    if options.get("slots") or cls.__new__ not in (object.__new__, _create_instance):
        return dataclasses.dataclass(cls, **options)
    _pending_options[cls] = options
    cls.__new__ = staticmethod(_create_instance)
    cls.__dataclass_fields__ = _PendingFields(cls)
    cls.__signature__ = _InitSignature()
    return cls


if TYPE_CHECKING:
    from dataclasses import dataclass
else:
    dataclass = _defer_dataclass
