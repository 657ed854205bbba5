"""Measure the memory that an object keeps alive, and return freed memory to the system."""

import ctypes
import gc
import sys
from types import BuiltinFunctionType, FunctionType, ModuleType

import numpy as np

# These live as long as the process, and lead to everything else in it.
_GLOBAL_TYPES = type, ModuleType, BuiltinFunctionType


class MemoryCounter:
    """Counts each object once, however many of the roots reach it."""

    def __init__(self) -> None:
        # Holding the objects keeps their ids from being reused during the count.
        self._counted: dict[int, object] = {}

    def count_new_bytes(self, root: object) -> int:
        """Return the size of the objects that `root` reaches and that no earlier root did."""
        total_bytes, pending = 0, [root]
        while pending:
            item = pending.pop()
            if id(item) in self._counted or isinstance(item, _GLOBAL_TYPES):
                continue
            self._counted[id(item)] = item
            total_bytes += sys.getsizeof(item)  # an array includes its buffer only if it owns it
            if isinstance(item, np.ndarray):
                pending.append(item.base)
            elif isinstance(item, FunctionType):  # its referents would include the module's globals
                pending.append(item.__closure__)
            else:
                pending += gc.get_referents(item)
        return total_bytes


def release_free_memory() -> None:
    """Return freed pages to the system. glibc keeps those of arrays under 32 MB until asked."""
    if sys.platform == "linux" and (malloc_trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        malloc_trim(0)
