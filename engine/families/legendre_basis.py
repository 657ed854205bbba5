"""The basis of the polynomial family, and its conversion to powers of x."""

from functools import cache
from math import comb

import numpy as np

from engine.core.lazy_dataclass import dataclass
from engine.core.sample import Array
from engine.models.bases import BoundingBox, ProductPolynomialBasis, compute_linear_terms


@dataclass(frozen=True, eq=False)
class LegendreBasis(ProductPolynomialBasis):
    """Products of Legendre polynomials on `box`. Raw powers can lose every digit by degree 10."""

    box: BoundingBox
    degree: int
    has_roughness_margin: bool = True

    @property
    def term_title(self) -> str:
        is_univariate = self.box.centre.shape[-1] == 1
        return "Legendre polynomial" if is_univariate else super().term_title

    def compute_factors(self, values: Array, input_index: int) -> Array:
        return _evaluate_legendre(self.box.normalize_input(values, input_index), self.degree)

    def compute_features(self, x: Array) -> Array:
        if self.degree != 1 or x.shape[-1] == 1:
            return super().compute_features(x)
        return compute_linear_terms(
            x, self.box.centre, _compute_normalizers(1)[1] / self.box.radius
        )

    def format_term(self, index: int, input_names: tuple[str, ...]) -> str:
        factors = self.list_term_factors(index, input_names)
        return " · ".join(f"P{degree}({name})" for name, degree in factors)

    def expand_factors(self, input_index: int, origin: float) -> Array:
        centre, radius = self.box.centre[0, input_index] - origin, self.box.radius[0, input_index]
        coefficients, normalizers = _compute_recurrence(self.degree)
        rows = np.eye(self.degree + 1)
        for k in range(1, self.degree + 1):
            rows[k] = (np.roll(rows[k - 1], 1) - centre * rows[k - 1]) / radius
            if k > 1:
                rows[k] -= coefficients[k - 2] * rows[k - 2]
        return np.asarray(rows * normalizers)


@cache
def _compute_normalizers(degree: int) -> Array:
    """Return the factors that give each term unit mean square, so that Σ w² is that of f."""
    return np.sqrt(2 * np.arange(degree + 1) + 1)


def _evaluate_legendre(u: Array, degree: int) -> Array:
    """Return (..., degree + 1, m) normalized Legendre values; 3 times faster than `legvander`."""
    rows = np.empty((degree + 1, *u.shape))
    rows[0], rows[1:2] = 1, u
    coefficients, normalizers = _compute_recurrence(degree)
    # The monic recurrence, which has only one coefficient.
    for k, coefficient in enumerate(coefficients, 2):
        np.multiply(u, rows[k - 1], out=rows[k])
        rows[k] -= coefficient * rows[k - 2]
    rows = rows.transpose(*range(1, u.ndim), 0, u.ndim)
    rows *= normalizers
    return rows


@cache
def _compute_recurrence(degree: int) -> tuple[list[float], Array]:
    leading_coefficients = np.array([comb(2 * k, k) / 2**k for k in range(degree + 1)])
    coefficients = [k * k / (4 * k * k - 1) for k in range(1, degree)]
    return coefficients, (leading_coefficients * _compute_normalizers(degree))[:, None]
