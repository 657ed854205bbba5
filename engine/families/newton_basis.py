"""A polynomial basis for points that are too uneven for one defined on their range."""

from copy import replace
from typing import NamedTuple, Self

import numpy as np

from engine.core.encoding import InputColumn, mask_indicators
from engine.core.lazy_dataclass import dataclass
from engine.core.progress import checkpoint
from engine.core.sample import Array
from engine.models.bases import PolynomialBasis, list_polynomial_terms

_COLLINEARITY_TOLERANCE = 1e-9  # relative; a smaller remainder of an input is rounding error
_TIE_TOLERANCE = 1e-12  # relative; closer values count as one node


class _Elimination(NamedTuple):
    """One step of Gaussian elimination on the inputs."""

    input_index: int
    pivot: float
    multipliers: Array  # (inputs,): zero for this input and those of earlier steps

    def apply(self, z: Array) -> Array:
        # Elementwise, so that a point gives the same bits in any batch: nodes must cancel exactly.
        reduced = z - (z[..., self.input_index, None] / self.pivot) * self.multipliers
        is_rounding_error = np.abs(reduced) < _COLLINEARITY_TOLERANCE * (np.abs(z) + 1)
        return np.asarray(np.where(is_rounding_error & (self.multipliers != 0), 0.0, reduced))


class _Product(NamedTuple):
    """Defines a term as an earlier term times (z − node) · scale, for one input of z."""

    parent_index: int
    input_index: int
    node: float
    scale: float


@dataclass(frozen=True, eq=False)
class NewtonBasis(PolynomialBasis):
    """Products of linear factors that vanish at points of the sample, as in Newton interpolation.

    Each factor vanishes where the term that it multiplies is largest. An outlying point thus
    affects only the first terms, and the later ones resolve the other points to full precision.
    """

    factor_indices: Array
    centre: Array  # (inputs,): z is (x − centre) / scale, after `eliminations`
    scale: Array
    eliminations: tuple[_Elimination, ...]
    products: tuple[_Product, ...]  # for each term after the constant
    degree: int

    @classmethod
    def from_points(
        cls, x: Array, degree: int, table_columns: tuple[InputColumn, ...] = ()
    ) -> Self:
        """Return a basis that is well conditioned on the (n, inputs) points `x`, however uneven."""
        centre = np.quantile(x, 0.5, axis=0, method="lower")
        scale = np.array([np.median(d[d > 0]) if d.any() else 1.0 for d in np.abs(x - centre).T])
        # Shearing an indicator would change the span of the terms, which omit its powers.
        is_numeric = ~mask_indicators(table_columns, x.shape[1])
        eliminations, z = _eliminate_inputs((x - centre) / scale, is_numeric)
        powers = list_polynomial_terms(degree, x.shape[1], table_columns)
        return cls(powers, centre, scale, eliminations, _select_products(z, powers), degree)

    @property
    def size(self) -> int:
        return len(self.factor_indices)

    def truncate_to_degree(self, degree: int) -> NewtonBasis:
        powers = self.factor_indices[self.factor_indices.sum(axis=1) <= degree]
        products = self.products[: len(powers) - 1]
        return replace(self, factor_indices=powers, products=products, degree=degree)

    def compute_features(self, x: Array) -> Array:
        z = (x - self.centre) / self.scale
        for elimination in self.eliminations:
            z = elimination.apply(z)
        features = np.ones((*x.shape[:-2], self.size, x.shape[-2]))
        for index, (parent_index, input_index, node, scale) in enumerate(self.products, 1):
            factor = (z[..., input_index] - node) * scale
            features[..., index, :] = features[..., parent_index, :] * factor
        return features

    def expand_terms(self, origin: Array) -> Array:
        # Row 0 is z at `origin`, and row 1 + i its derivative by input i.
        forms = np.vstack([(origin - self.centre) / self.scale, np.diag(1 / self.scale)])
        for input_index, pivot, multipliers in self.eliminations:
            forms = forms - forms[:, input_index, None] / pivot * multipliers
        quotients = _find_quotients(self.factor_indices)
        expansion = np.eye(self.size, self.size + 1)  # the index -1 selects a column of zeros
        for index, (parent_index, i, node, scale) in enumerate(self.products, 1):
            parent = expansion[parent_index]
            product = (forms[0, i] - node) * parent[:-1] + forms[1:, i] @ parent[quotients]
            expansion[index, :-1] = product * scale
        return expansion[:, :-1]


def _find_quotients(powers: Array) -> Array:
    """Return the (inputs, terms) index of each monomial divided by each input, or -1."""
    indices = {tuple(term): index for index, term in enumerate(powers.tolist())}
    quotients = powers - np.eye(powers.shape[1], dtype=int)[:, None]
    return np.array([[indices.get(tuple(p), -1) for p in rows] for rows in quotients.tolist()])


def _eliminate_inputs(z: Array, is_sheared: Array) -> tuple[tuple[_Elimination, ...], Array]:
    """Shear `z` with complete pivoting, so that an outlying point is outlying in one input only."""
    eliminations, is_remaining = [], is_sheared.copy()
    while is_remaining.sum() > 1 and (magnitudes := np.abs(z) * is_remaining).any():
        row, input_index = divmod(int(magnitudes.argmax()), z.shape[1])
        is_remaining[input_index] = False
        eliminations.append(_Elimination(input_index, z[row, input_index], z[row] * is_remaining))
        z = eliminations[-1].apply(z)
    return tuple(eliminations), z


def _select_products(z: Array, powers: Array) -> tuple[_Product, ...]:
    """For each monomial in `powers`, return the product least correlated with the earlier terms."""
    features, orthonormal = np.zeros((2, len(powers), len(z)))
    features[0], orthonormal[0] = 1, len(z) ** -0.5
    products: list[_Product] = []

    def build_candidate(parent_index: int, input_index: int) -> tuple[_Product, Array, Array]:
        """Return the product, its values, and their part orthogonal to the earlier terms."""
        parent = features[parent_index]
        node = z[np.abs(parent).argmax(), input_index] if parent_index else 0.0
        distances = z[:, input_index] - node
        values = parent * distances * (np.abs(distances) > _TIE_TOLERANCE * max(abs(node), 1))
        scale = 1 / (np.abs(values).max() or 1.0)
        values = residual = values * scale
        earlier_terms = orthonormal[: len(products) + 1]
        for _ in range(2):  # the second pass removes the rounding error of the first
            residual = residual - earlier_terms @ residual @ earlier_terms
        return _Product(parent_index, input_index, node, scale), values, residual

    for index, parents in enumerate(_find_quotients(powers).T[1:].tolist(), 1):
        checkpoint(index / len(powers))
        candidates = [build_candidate(parent, i) for i, parent in enumerate(parents) if parent >= 0]
        product, features[index], residual = max(candidates, key=lambda c: c[2] @ c[2])
        if (norm := np.linalg.norm(residual)) > _TIE_TOLERANCE:
            orthonormal[index] = residual / norm
        products.append(product)
    return tuple(products)
