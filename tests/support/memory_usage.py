"""Measures the memory of this process, and detects growth that does not level off."""

import ctypes
import gc
import sys
from pathlib import Path
from statistics import median
from typing import NamedTuple

STATUS_PATH = Path("/proc/self/status")  # Linux only
CAN_READ_MEMORY = sys.platform in ("linux", "win32")
MAX_GROWTH_FRACTIONS = {"resident_mb": 0.1, "object_count": 0.03}


class MemoryUsage(NamedTuple):
    resident_mb: float
    object_count: int


def read_memory_mb(field):
    """Return resident memory in MB if `field` is "VmRSS", or its peak if it is "VmHWM"."""
    if sys.platform == "win32":
        counters = (ctypes.c_size_t * 9)()  # PROCESS_MEMORY_COUNTERS of a 64-bit process
        current_process = ctypes.c_void_p(-1)
        ctypes.windll.psapi.GetProcessMemoryInfo(current_process, counters, ctypes.sizeof(counters))
        return counters[{"VmHWM": 1, "VmRSS": 2}[field]] / 2**20
    return int(STATUS_PATH.read_text().split(f"{field}:")[1].split()[0]) / 1024


def measure_memory():
    gc.collect()
    resident_mb = read_memory_mb("VmRSS") if CAN_READ_MEMORY else 0
    return MemoryUsage(resident_mb, len(gc.get_objects()))


def find_memory_growth(measurements):
    """Return a message for each quantity that grows between the middle and the end of a run.

    `measurements` has a `MemoryUsage` for each tenth of the run. Medians ignore a single peak.
    """
    messages = []
    for name, max_fraction in MAX_GROWTH_FRACTIONS.items():
        values = [getattr(measurement, name) for measurement in measurements]
        middle, end = median(values[4:7]), median(values[7:])
        if end > (1 + max_fraction) * middle:
            messages.append(
                f"Memory does not level off: {name} rose from {middle:,.0f} to {end:,.0f}."
            )
    return messages
