"""Starting points for solvers, shared by a sample's folds and by successive settings.

A start may come from a fit that saw a fold's held-out rows. Use one only for a problem with a
unique solution, solved to a tolerance far below the digits shown: it must change only the time.
"""

from collections.abc import Hashable
from typing import Any

from .cache import cache_for_sample
from .sample import Sample


def store_warm_start(sample: Sample, key: Hashable, start: object) -> None:
    """Replace the start under `key`, which omits the settings that a start need not match."""
    _get_starts(sample)[key] = start


def find_warm_start(sample: Sample, key: Hashable) -> tuple[Sample, Any] | None:
    """Return the nearest of `sample` and its ancestors that has a start, with that start."""
    for candidate in sample.iterate_lineage():
        if key in (starts := _get_starts(candidate)):
            return candidate, starts[key]
    return None


def _get_starts(sample: Sample) -> dict[Hashable, Any]:
    return cache_for_sample(sample, store_warm_start, dict)
