"""The parts of a fit that the main plot can show, as listed by `Family.list_components`.

Coordinates are in the units of the sample, which has one or two inputs.
"""

from collections.abc import Callable
from typing import Self

import numpy as np

from engine.core.lazy_dataclass import dataclass
from engine.core.sample import Array, Sample


@dataclass(frozen=True, eq=False)
class Curves:
    """k functions of x: drawn as curves for one input, and as zero contours for two."""

    legend: str
    compute_values: Callable[[Array], Array]  # (m, inputs) points -> (k, m)


@dataclass(frozen=True, eq=False)
class DensityTerms:
    """The k terms whose sum is a univariate density, given by their distribution functions."""

    legend: str
    compute_cdfs: Callable[[Array], Array]  # (m,) values of x -> (k, m)


@dataclass(frozen=True, eq=False)
class ClassDensities:
    """Each class's density multiplied by its prior."""

    compute_values: Callable[[Array], Array]  # (m, inputs) points -> (classes, m)


@dataclass(frozen=True, eq=False)
class Ellipses:
    """k ellipses in two inputs: the images of the unit circle under centre + transform·u."""

    legend: str
    centres: Array  # (k, 2)
    transforms: Array  # (k, 2, 2), or (2, 2) if shared
    marks_centres: bool = True
    is_highlighted: bool = False  # in the foreground colour, to stand out from the fit's contours

    @classmethod
    def from_radii(
        cls, legend: str, centres: Array, radii: Array, marks_centres: bool = True
    ) -> Self:
        """Return axis-aligned ellipses that share the (2,) `radii`."""
        return cls(legend, centres, np.diag(radii), marks_centres)


@dataclass(frozen=True, eq=False)
class GridLines:
    """Axis-parallel lines, such as knots or cell edges."""

    legend: str
    positions: Array  # (inputs, k)


@dataclass(frozen=True, eq=False)
class Splits:
    """A tree's thresholds, as axis-parallel segments that may be infinite."""

    ranges: Array  # (k, 2 inputs, 2 ends); for one input, the second is unbounded


@dataclass(frozen=True, eq=False)
class Margins:
    """The level sets f = ±1 of a classifier; for more than two classes, each score's f = 1."""


@dataclass(frozen=True, eq=False)
class Tube:
    """The band f ± `epsilon` around a regression function of one input."""

    epsilon: float


@dataclass(frozen=True, eq=False)
class SupportVectors:
    """The training points that have nonzero weights."""

    points: Sample


type Component = (
    Curves
    | DensityTerms
    | ClassDensities
    | Ellipses
    | GridLines
    | Splits
    | Margins
    | Tube
    | SupportVectors
)
