"""A fitted polynomial in powers of x − origin, with an origin at which they reproduce the fit."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from engine.core.encoding import InputColumn, mask_indicators
from engine.core.sample import Array

# Errors of the series at the sample's points, as fractions of the fit's range there.
_TARGET_ERROR = 1e-6  # the first origin that meets this is used
_MAX_ERROR = 1e-4  # otherwise the best origin, if it meets this
_MAX_CHECKED_POINTS = 200


class PowerSeries(NamedTuple):
    """Functions Σₖ coefficientsₖ Πᵢ (xᵢ − originᵢ)^powersₖᵢ."""

    origin: Array  # (inputs,)
    powers: Array  # (terms, inputs)
    coefficients: Array  # (functions, terms)

    @classmethod
    def from_coefficients(cls, coefficients: Array, origin: Array) -> PowerSeries:
        """Expand the polynomial with `coefficients` of ascending powers of x about `origin`."""
        shifted = np.zeros(len(coefficients))
        for coefficient in coefficients[::-1]:  # Horner's rule, on polynomials
            shifted = np.r_[coefficient, shifted[:-1]] + origin * shifted
        return cls(origin, np.arange(len(shifted))[:, None], shifted[None])

    def compute_monomials(self, x: Array) -> Array:
        """Return the (terms, m) monomials at the (m, inputs) points `x`."""
        return np.asarray(np.prod((x - self.origin) ** self.powers[:, None], axis=-1))


def expand_over_indicators(
    expand_powers: Callable[[Array], PowerSeries | None],
    columns: Sequence[InputColumn],
    origin: Array,
) -> PowerSeries | None:
    """Return `expand_powers(origin)`, but with the indicators of `columns` expanded about 0."""
    return expand_powers(np.where(mask_indicators(columns, len(origin)), 0.0, origin))


def select_check_points(x: Array) -> Array:
    """Return evenly spaced rows of `x`, and those with an input's minimum or maximum."""
    rows = np.arange(0, len(x), -(-len(x) // _MAX_CHECKED_POINTS))
    return np.asarray(x[np.r_[rows, x.argmin(axis=0), x.argmax(axis=0)]])


def list_origins(x: Array) -> list[Array]:
    """Return the origins to try for the points `x`: zero, the midrange and the median, rounded."""
    low, high = x.min(axis=0), x.max(axis=0)
    first_quartile, median, third_quartile = np.quantile(x, [0.25, 0.5, 0.75], axis=0)

    def round_origin(centres: Array, radii: Array) -> Array:
        pairs = zip(centres.tolist(), radii.tolist(), strict=True)
        return np.array([round(c, -int(np.floor(np.log10(r)))) + 0.0 if r else c for c, r in pairs])

    return [
        np.zeros_like(low),
        round_origin((low + high) / 2, (high - low) / 2),
        round_origin(median, (third_quartile - first_quartile) / 2),
    ]


def select_power_series(
    expand_powers: Callable[[Array], PowerSeries | None], x: Array, expected: Array
) -> PowerSeries | None:
    """Return the expansion about an origin at which it gives the (functions, m) `expected` at `x`.

    Return None if rounding the coefficients to float64 loses the fit at every origin.
    """
    height = float(np.ptp(expected)) + 1e-8 * float(np.abs(expected).max())
    best, best_error = None, _MAX_ERROR * height
    for origin in list_origins(x):
        if (series := expand_powers(origin)) is None:
            return None
        monomials = series.compute_monomials(x)
        # The second term allows for a reader who sums in another order.
        errors = np.abs(series.coefficients @ monomials - expected)
        errors += 1e-16 * np.abs(series.coefficients) @ np.abs(monomials)
        if errors.max() <= best_error:
            best, best_error = series, errors.max()
        if errors.max() <= _TARGET_ERROR * height:
            break
    return best
