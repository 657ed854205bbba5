"""The type of a benchmark that compares the engine with reference libraries."""

from collections.abc import Callable
from typing import NamedTuple


class BenchmarkCase(NamedTuple):
    """A benchmark whose callables each compute the same result without cached state."""

    name: str
    target_speedup: float | dict[str, float] | None
    run_engine: Callable
    references: dict[str, Callable]
    tolerance: float = 1e-6  # on the RMS difference, relative to the engine result's RMS
