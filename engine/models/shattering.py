"""The labellings of a few points that a family of two-class classifiers can realize."""

from abc import abstractmethod
from collections.abc import Callable
from math import comb
from typing import NamedTuple

import numpy as np

from engine.core.sample import Array, Sample, SampleShape

from .capabilities import Family

MAX_LABELLED_POINTS = 8  # 256 labellings


class Realizations(NamedTuple):
    """A family's function for each row of `list_labellings`, where one exists."""

    is_realizable: Array  # (2ⁿ,)
    # (m, inputs) points -> (2ⁿ, m), positive for class 1. Rows that are not realizable are unused.
    compute_values: Callable[[Array], Array]
    search_limit: str = ""  # such as "ω ≤ 100", if only a part of the family was searched


class ShatteringFamily(Family):
    """A family whose VC dimension is known, and whose labellings can be enumerated exactly."""

    @abstractmethod
    def find_realizations(self, sample: Sample) -> Realizations:
        """Return the realizations on the inputs of `sample`, whose own labels are ignored."""

    @abstractmethod
    def compute_vc_dimension(self, input_count: int) -> float:
        """Return the maximum number of points that can be shattered, which may be infinite."""

    @abstractmethod
    def compute_growth(self, n: int, input_count: int) -> float:
        """Return the maximum number of realizable labellings of `n` points, or NaN if unknown."""


def can_enumerate_labellings(family: Family, shape: SampleShape) -> bool:
    return (
        isinstance(family, ShatteringFamily)
        and shape.class_count == 2
        and 1 <= shape.n <= MAX_LABELLED_POINTS
        and shape.input_count <= min(family.max_inputs, 2)
    )


def list_labellings(n: int) -> Array:
    """Return a (2ⁿ, n) mask of class 1. Row k holds the bits of k, the least significant first."""
    return np.asarray((np.arange(2**n)[:, None] >> np.arange(n)) & 1, bool)


def compute_sauer_bound(n: int, h: float) -> int:
    """Return Σ C(`n`, k) over k ≤ `h`, which bounds the growth function at VC dimension `h`."""
    return sum(comb(n, k) for k in range(int(min(h, n)) + 1))


def compute_cover_count(n: int, term_count: int) -> int:
    """Return how many labellings of `n` points in general position `term_count` terms separate."""
    return 2 * compute_sauer_bound(n - 1, term_count - 1)
