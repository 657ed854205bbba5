"""The basis on which ridge, lasso and a prior act on a polynomial in several inputs."""

from copy import replace

import numpy as np

from engine.core.encoding import InputColumn
from engine.core.lazy_dataclass import dataclass
from engine.core.progress import iterate_chunks
from engine.core.sample import Array
from engine.models.bases import (
    CHUNK_SIZE,
    ProductPolynomialBasis,
    compute_linear_terms,
    list_polynomial_terms,
)


@dataclass(frozen=True, eq=False)
class MonomialBasis(ProductPolynomialBasis):
    """Products of powers of the standardized inputs, each scaled to variance 1 on the sample."""

    means: Array  # (inputs,)
    standard_deviations: Array
    term_scales: Array  # (size,)
    degree: int

    @classmethod
    def from_points(
        cls, x: Array, degree: int, table_columns: tuple[InputColumn, ...] = ()
    ) -> MonomialBasis:
        terms = list_polynomial_terms(degree, x.shape[1], table_columns)
        degree = int(terms[-1].sum())
        columns = np.ascontiguousarray(x.T)
        # An infinite scale turns a constant input into exact zeros.
        deviations = np.where(np.ptp(columns, axis=1) > 0, columns.std(axis=1), np.inf)
        basis = cls(terms, columns.mean(axis=1), deviations, np.ones(len(terms)), degree)
        if degree <= 1:  # the terms are the standardized inputs
            return basis
        means, mean_squares = np.zeros((2, len(terms)))
        for rows in iterate_chunks(len(x), CHUNK_SIZE // len(terms)):
            features = basis.compute_features(x[rows])
            means += features.sum(axis=1) / len(x)
            mean_squares += np.vecdot(features, features) / len(x)
        variances = mean_squares - means**2
        is_constant = variances <= 1e-12 * mean_squares
        return replace(basis, term_scales=np.where(is_constant, 1.0, variances) ** -0.5)

    @property
    def is_standardized_linear(self) -> bool:
        return self.degree == 1

    def compute_factors(self, values: Array, input_index: int) -> Array:
        z = (values - self.means[input_index]) / self.standard_deviations[input_index]
        factors = np.ones((*z.shape[:-1], self.degree + 1, z.shape[-1]))
        for power in range(self.degree):
            factors[..., power + 1, :] = factors[..., power, :] * z
        return factors

    def compute_features(self, x: Array) -> Array:
        if self.degree == 1:
            return compute_linear_terms(x, self.means[None], 1 / self.standard_deviations[None])
        return np.asarray(super().compute_features(x) * self.term_scales[:, None])

    def compute_weighted_sums_on_grid(self, weights: Array, axes: tuple[Array, ...]) -> Array:
        # In two inputs the sums are built from the factors, without `compute_features`.
        scaled_weights = weights * self.term_scales if len(axes) == 2 else weights
        return super().compute_weighted_sums_on_grid(scaled_weights, axes)

    def format_term(self, index: int, input_names: tuple[str, ...]) -> str:
        factors = self.list_term_factors(index, input_names)
        return " · ".join(name if power == 1 else f"{name}^{power}" for name, power in factors)

    def expand_factors(self, input_index: int, origin: float) -> Array:
        rows, centre = np.eye(self.degree + 1), self.means[input_index] - origin
        for k in range(self.degree):
            rows[k + 1] = np.roll(rows[k], 1) - centre * rows[k]
            rows[k + 1] /= self.standard_deviations[input_index]
        return rows

    def expand_terms(self, origin: Array) -> Array:
        return np.asarray(super().expand_terms(origin) * self.term_scales[:, None])
