"""The cells that mean "no value": standard markers, the user's codes and numeric sentinels."""

import re
from collections.abc import Sequence

import numpy as np

from engine.core.sample import Array

from .number_formats import detect_formats, normalize_symbols, parse_number

NO_MARKERS = "none"  # the code that turns off the standard markers and the detection of sentinels
MAX_CERTAIN_SENTINEL = -99  # a larger one, such as -9 or 999, may be a real outlier
MIN_LONE_OUTLIER = 99_999  # once in a column, this many nines are more often typed as a far point

_LABEL_MARKERS = frozenset({"", "na", "n/a", "nan", "#n/a", "<na>", "null", "?"})
# These may be class labels, but never numbers.
_NUMBER_MARKERS = _LABEL_MARKERS.union(
    ["-", "--", "---", ".", "..", "...", "none", "nat", "-nan", "n.a.", "#nv", "missing"]
)
_NINES = [float(f"{'9' * whole}.{'9' * part}") for whole in range(1, 10) for part in range(5)]
_SENTINELS = np.array(
    [*(n for n in _NINES if n >= 99), *(-n for n in _NINES), -777, -888, -7777, -8888, -32768]
)
_MIN_OTHER_VALUES = 4


def is_missing(cell: str) -> bool:
    """Return whether `cell` is a standard marker for a missing number."""
    return normalize_symbols(cell).lower() in _NUMBER_MARKERS or not cell.strip("*")


class MissingCodes:
    """The standard markers with the codes of `ReadOptions.missing`."""

    def __init__(self, codes: Sequence[str] | None) -> None:
        codes = [normalize_symbols(code).strip() for code in codes or ()]
        self.has_markers = NO_MARKERS not in codes
        codes = [code for code in codes if code and code != NO_MARKERS]
        self._keys = frozenset(map(_build_key, codes))
        # A numeric code matches by value too: -99.9 is also -99.90 and -99,9.
        self.numbers = [parse_number(code, detect_formats(code)[0], ".") for code in codes]

    def is_code(self, cell: str) -> bool:
        return bool(self._keys) and _build_key(cell) in self._keys

    def is_missing_number(self, cell: str) -> bool:
        return not cell or (self.has_markers and is_missing(cell)) or self.is_code(cell)

    def is_missing_label(self, cell: str) -> bool:
        is_marker = self.has_markers and cell.lower() in _LABEL_MARKERS
        return not cell or is_marker or self.is_code(cell)

    def clear_codes(self, block: str) -> str:
        """Return the lines of `block`, with those that are codes emptied."""
        if not self._keys:
            return block
        return "\n".join("" if self.is_code(cell) else cell for cell in block.split("\n"))


def _build_key(cell: str) -> str:
    key = normalize_symbols(cell).lower()
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", key) if key.endswith("0") else key


def find_sentinels(values: Array) -> list[float]:
    """Return the conventional codes in `values`, such as -99.99, that lie far from the others."""
    is_candidate = np.isin(values, _SENTINELS)
    if not is_candidate.any():
        return []
    others = np.sort(values[~is_candidate & ~np.isnan(values)])
    if not len(others):
        return []
    extent, max_gap = others[-1] - others[0], np.diff(others).max(initial=0)

    def is_sentinel(value: float) -> bool:
        gap = max(others[0] - value, value - others[-1])
        if value > MAX_CERTAIN_SENTINEL:
            # -9.99, or a repeated -9, needs only a clear gap in a column with no other negative.
            is_distinctive = value % 1 or np.count_nonzero(values == value) > 1
            min_gap = 3 * (max_gap if value < 0 <= others[0] and is_distinctive else extent)
            return bool(gap > min_gap > 0 and len(others) >= _MIN_OTHER_VALUES)
        return bool(value < others[0] and (others[0] >= 0 or gap > max(extent / 2, 2 * max_gap)))

    return list(filter(is_sentinel, np.unique(values[is_candidate]).tolist()))
