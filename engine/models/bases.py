"""Basis functions φⱼ(x) for families that are linear in their parameters."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from functools import cache, cached_property, lru_cache
from math import prod

import numpy as np

from engine.core.encoding import InputColumn
from engine.core.lazy_dataclass import dataclass
from engine.core.progress import iterate_chunks
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array, Sample

from .base import build_grid_points
from .parameters import ModelParameter, ParameterContext, list_numbered_names

CHUNK_SIZE = 1 << 18  # array elements per chunk: fits the CPU cache, keeps checkpoints frequent


@dataclass(frozen=True, eq=False)
class BoundingBox:
    """The axis-aligned bounding box of a sample."""

    centre: Array  # (..., 1, inputs)
    radius: Array

    @classmethod
    def from_sample(cls, sample: Sample) -> BoundingBox:
        low, high = sample.bounds[..., None, :, 0], sample.bounds[..., None, :, 1]
        return cls((low + high) / 2, np.where(high > low, (high - low) / 2, 1.0))

    def widen(self, factor: float) -> BoundingBox:
        return BoundingBox(self.centre, self.radius * factor)

    def normalize_input(self, values: Array, input_index: int) -> Array:
        """Map `values` of input `input_index` from the box's range to [−1, 1]."""
        normalized: Array = (values - self.centre[..., input_index]) / self.radius[..., input_index]
        return normalized


class Basis(ABC):
    """`size` functions of x, of which the first is the constant 1."""

    degree: int | None = None  # set only if the functions are polynomials
    has_roughness_margin: bool = True  # for polynomials: see `compute_roughness_extent`

    @property
    def is_standardized_linear(self) -> bool:
        """Whether the terms are the inputs, each scaled to variance 1 on the sample."""
        return False

    @property
    def notes(self) -> tuple[str, ...]:
        """The notes of every model on this basis, such as that it is an approximation."""
        return ()

    @property
    @abstractmethod
    def size(self) -> int: ...

    @property
    def term_title(self) -> str:
        """What one of the functions is called, for an axis that numbers them."""
        return "Basis function"

    @abstractmethod
    def compute_features(self, x: Array) -> Array:
        """Return the (..., size, m) function values at the (..., m, inputs) points `x`."""

    def list_parameters(self, weights: Array, context: ParameterContext) -> list[ModelParameter]:
        """Return the coefficient table for (functions, size) `weights`, with numbered terms."""
        term_names = ["constant", *list_numbered_names("term", self.size - 1)]
        return context.label_weights(term_names, weights)

    def format_term(self, index: int, input_names: tuple[str, ...]) -> str:
        """Return a short label for the non-constant term at `index`."""
        return f"term {index}"

    def to_power_coefficients(self, weights: Array) -> Array | None:
        """Convert (size,) `weights` to ascending powers of x; None unless a 1-D polynomial."""
        return None

    def keeps_span_without(self, sample: Sample, rows: Array) -> bool:
        """Whether this basis of `sample` spans the same functions as that of it without `rows`."""
        return False

    def compute_residual_variance(self, x: Array, features: Array) -> Array | float:
        """Return the part of K(x, x) that `features` omit, if the basis approximates a kernel."""
        return 0.0

    def draw_residual_functions(
        self, count: int, axes: tuple[Array, ...], streams: RandomStreams
    ) -> Array:
        """Return (count, m) random functions on the grid `axes`, with the residual covariance."""
        return np.zeros((count, 1))

    def compute_weighted_sums(self, weights: Array, x: Array) -> Array:
        """Return the (..., columns, m) sums at `x` for (..., columns, size) `weights`."""

        def apply_weights(features: Array) -> Array:
            if features.ndim > 2:
                return np.asarray(weights @ features)
            # One large matrix product is much faster than a stack of small ones.
            return np.asarray(
                (weights.reshape(-1, self.size) @ features).reshape(*weights.shape[:-1], -1)
            )

        chunk_size = CHUNK_SIZE // (self.size * prod(weights.shape[:-2]))
        blocks = [
            apply_weights(self.compute_features(x[..., rows, :]))
            for rows in iterate_chunks(x.shape[-2], max(chunk_size, 256))
        ]
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks, axis=-1)

    def compute_weighted_sums_on_grid(self, weights: Array, axes: tuple[Array, ...]) -> Array:
        return self.compute_weighted_sums(weights, build_grid_points(axes))


@dataclass(frozen=True, eq=False)
class MixedBatchBasis(Basis):
    """The basis of a batch of samples, some of which have another basis of the same span."""

    default_basis: Basis
    replacements: Mapping[tuple[int, ...], Basis]  # by the sample's index in the batch
    degree: int | None

    @property
    def size(self) -> int:
        return self.default_basis.size

    def compute_features(self, x: Array) -> Array:
        features = self.default_basis.compute_features(x)
        for index, basis in self.replacements.items():
            features[index] = basis.compute_features(x[index] if x.ndim > 2 else x)
        return features


@dataclass(frozen=True, eq=False)
class ProductBasis(Basis):
    """A basis whose terms are products of univariate functions."""

    factor_indices: Array  # (size, inputs): for each term, the factor used for each input

    @abstractmethod
    def compute_factors(self, values: Array, input_index: int) -> Array:
        """Return the (..., factors, m) univariate functions at (..., m) `values` of one input."""

    def list_term_factors(self, index: int, input_names: tuple[str, ...]) -> list[tuple[str, int]]:
        """Return the input name and factor index of each non-constant factor of term `index`."""
        factors = zip(input_names, self.factor_indices[index].tolist(), strict=True)
        return [(name, factor_index) for name, factor_index in factors if factor_index]

    @property
    def size(self) -> int:
        return len(self.factor_indices)

    def compute_features(self, x: Array) -> Array:
        if x.shape[-1] == 1:  # the terms are the factors, in the same order
            return self.compute_factors(x[..., 0], 0)
        columns = np.ascontiguousarray(np.moveaxis(x, -1, 0))
        factors = [self.compute_factors(column, i) for i, column in enumerate(columns)]
        table = np.concatenate(factors, axis=-2)
        first_rows, *other_rows = self._factor_table_rows
        product = table.take(first_rows, axis=-2)
        for rows in other_rows:
            product *= table.take(rows, axis=-2)
        return np.asarray(product)

    @cached_property
    def _factor_table_rows(self) -> Array:
        """The (k, size) rows of each term's factors, in the stacked factors of all inputs.

        Factor 0 is the constant 1, so a term needs only its others, however many inputs there are.
        """
        is_constant = self.factor_indices == 0
        max_count = max((~is_constant).sum(axis=1).max(), 1)
        inputs = is_constant.argsort(axis=1, kind="stable")[:, :max_count]
        factor_indices = np.take_along_axis(self.factor_indices, inputs, axis=1)
        return np.asarray(inputs * (self.factor_indices.max() + 1) + factor_indices).T

    def compute_weighted_sums_on_grid(self, weights: Array, axes: tuple[Array, ...]) -> Array:
        if len(axes) != 2:
            return super().compute_weighted_sums_on_grid(weights, axes)
        first_factors, second_factors = (self._compute_term_factors(axes[i], i) for i in (0, 1))
        weighted_factors = second_factors.mT[..., None, :, :] * weights[..., None, :]
        sums: Array = weighted_factors @ first_factors[..., None, :, :]
        return sums.reshape(*weights.shape[:-1], -1)

    def _compute_term_factors(self, values: Array, input_index: int) -> Array:
        """Return the (..., size, m) factor of each term at `values` of one input."""
        factors = self.compute_factors(values, input_index)
        return factors[..., self.factor_indices[:, input_index], :]


class PolynomialBasis(Basis):
    """A basis of all polynomials up to `degree`."""

    factor_indices: Array  # (size, inputs): the powers in each term's leading monomial

    @abstractmethod
    def expand_terms(self, origin: Array) -> Array:
        """Return each term's (size, size) coefficients in the monomials of x − `origin`."""

    def keeps_span_without(self, sample: Sample, rows: Array) -> bool:
        return True

    def to_power_coefficients(self, weights: Array) -> Array | None:
        if self.factor_indices.shape[1] > 1:
            return None
        with np.errstate(all="ignore"):
            return np.asarray(weights @ self.expand_terms(np.zeros(1)))

    def list_parameters(self, weights: Array, context: ParameterContext) -> list[ModelParameter]:
        return []  # `Model.list_parameters` lists the coefficients of the monomials instead


class ProductPolynomialBasis(ProductBasis, PolynomialBasis):
    """A polynomial basis in which factor k of each input has degree k."""

    @abstractmethod
    def expand_factors(self, input_index: int, origin: float) -> Array:
        """Return a matrix whose row k is factor k in ascending powers of the input − `origin`."""

    def expand_terms(self, origin: Array) -> Array:
        expansion = np.ones((self.size, self.size))
        for i, degrees in enumerate(self.factor_indices.T):
            expansion *= self.expand_factors(i, origin[i])[np.ix_(degrees, degrees)]
        return expansion


def compute_linear_terms(x: Array, origin: Array, factors: Array) -> Array:
    """Return the features 1 and (x − `origin`) × `factors`, both of shape (..., 1, inputs)."""
    batch_shape = np.broadcast_shapes(x.shape[:-2], origin.shape[:-2])
    features = np.empty((*batch_shape, x.shape[-1] + 1, x.shape[-2]))
    features[..., 0, :], features[..., 1:, :] = 1, x.mT
    features[..., 1:, :] -= origin.mT
    features[..., 1:, :] *= factors.mT
    return features


@lru_cache(maxsize=64)
def list_polynomial_terms(
    degree: int, input_count: int, table_columns: tuple[InputColumn, ...] = ()
) -> Array:
    """Return the (terms, inputs) powers up to `degree`, in the order of `list_graded_terms`.

    An indicator equals its own powers, and the product of two of one column is zero. So a term has
    at most one indicator of each of `table_columns`, to the first power.
    """
    blocks = {column.start: column.inputs for column in table_columns if column.categories}
    terms = np.zeros((1, 0), int)
    while (start := terms.shape[1]) < input_count:
        factors = np.arange(degree + 1)[:, None]
        if start in blocks:
            width = blocks[start].stop - start
            factors = np.eye(width + 1, width, -1, int)
        factor_rows, term_rows = np.nonzero(factors.sum(1)[:, None] + terms.sum(1) <= degree)
        terms = np.hstack([terms[term_rows], factors[factor_rows]])
    return terms[np.argsort(terms.sum(axis=1), kind="stable")]


@cache
def list_graded_terms(orders: tuple[int, ...], input_count: int) -> Array:
    """Return the factor indices of the terms with total order up to `orders[-1]`, ascending.

    The terms of a lower order are a prefix of the result, so the bases are nested.
    """

    def iterate_terms(max_order: int, remaining_inputs: int) -> Iterator[tuple[int, ...]]:
        if remaining_inputs == 0:
            yield ()
            return
        for factor, order in enumerate(orders):
            if order <= max_order:
                yield from (
                    (*prefix, factor)
                    for prefix in iterate_terms(max_order - order, remaining_inputs - 1)
                )

    return np.array(
        sorted(iterate_terms(orders[-1], input_count), key=lambda t: sum(orders[f] for f in t))
    )
