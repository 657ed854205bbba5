"""Gram matrices and linear solves for the weighted least-squares steps of iterative solvers."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from engine.core.progress import checkpoint, iterate_chunks
from engine.core.sample import Array

_BLOCK_VALUE_COUNT = 1 << 16  # a block fits in the CPU cache, and x is never copied whole
_MAX_PRODUCT_ROWS = 64  # with more, the pairwise products of the rows outgrow the CPU cache
_WEIGHT_TOLERANCE = 0.05  # relative
_MAX_CHANGED_FRACTION = 0.25  # of the points; with more, a full product is faster than an update
_MIN_SCIPY_ROWS = 64  # a smaller matrix does not justify scipy's import time


def compute_weighted_gram(x: Array, weights: Array) -> Array:
    """Return Σᵢ weightᵢ xᵢxᵢᵀ for (size, n) columns `x` and nonnegative `weights`."""
    block_size, sqrt_weights = max(_BLOCK_VALUE_COUNT // len(x), 2048), np.sqrt(weights)

    def compute_block_gram(start: int) -> Array:
        checkpoint()
        scaled = x[:, start : start + block_size] * sqrt_weights[start : start + block_size]
        return np.asarray(scaled @ scaled.T)  # numpy detects the symmetry and halves the work

    remaining_starts = range(block_size, len(sqrt_weights), block_size)
    return sum(map(compute_block_gram, remaining_starts), compute_block_gram(0))


class IncrementalGram:
    """`compute_weighted_gram` for successive weights, updated only at the points that change.

    Each weight used is within `_WEIGHT_TOLERANCE` of its value, and so is the matrix in every
    direction.
    """

    def __init__(self, x: Array) -> None:
        self._x, self._weights, self._gram = x, np.zeros(x.shape[1]), np.zeros((len(x), len(x)))

    def compute_gram(self, weights: Array) -> Array:
        changes = weights - self._weights
        is_changed = np.abs(changes) > _WEIGHT_TOLERANCE * weights
        if np.count_nonzero(is_changed) > _MAX_CHANGED_FRACTION * len(weights):
            self._weights, self._gram = weights.copy(), compute_weighted_gram(self._x, weights)
            return self._gram.copy()
        changed_rows = np.flatnonzero(is_changed)
        for block in iterate_chunks(len(changed_rows), _BLOCK_VALUE_COUNT // len(self._x)):
            columns = self._x.take(rows := changed_rows[block], axis=1)
            self._gram += columns * changes.take(rows) @ columns.T
        self._weights[changed_rows] = weights.take(changed_rows)
        return self._gram.copy()


def compute_weighted_grams(x: Array, weights: Array) -> Array:
    """Return `compute_weighted_gram` for each row of (..., n) `weights`, as (..., size, size).

    `x` is (size, n), or (fits, size, n) for `weights` of the same leading axis.
    """
    size, n = x.shape[-2:]
    if x.ndim > 2:
        fit_weights = weights.reshape(len(x), -1, n)
        if 2 * fit_weights.shape[1] <= size:
            grams = np.stack([x * row[:, None] @ x.mT for row in fit_weights.swapaxes(0, 1)], 1)
            return grams.reshape(*weights.shape[:-1], size, size)
        sums = fit_weights @ multiply_row_pairs(x, 0).mT
        return _unpack_symmetric(sums, (*weights.shape[:-1], size, size))
    flat_weights = weights.reshape(-1, n)
    if size > _MAX_PRODUCT_ROWS or 4 * len(flat_weights) < size:
        grams = np.array([compute_weighted_gram(x, row) for row in flat_weights])
        return grams.reshape(*weights.shape[:-1], size, size)
    # One matrix product with the pairwise products of the rows gives every matrix.
    sums = np.zeros((len(flat_weights), size * (size + 1) // 2))
    block_size = max(_BLOCK_VALUE_COUNT // sums.shape[1], 512)
    for start in range(0, n, block_size):
        checkpoint()
        rows = slice(start, start + block_size)
        sums += flat_weights[:, rows] @ multiply_row_pairs(x[:, rows], 0).T
    return _unpack_symmetric(sums, (*weights.shape[:-1], size, size))


def _unpack_symmetric(upper_triangles: Array, shape: tuple[int, ...]) -> Array:
    return np.asarray(upper_triangles.take(_compute_pair_indices(shape[-1]), -1).reshape(shape))


def multiply_row_pairs(values: Array, offset: int) -> Array:
    """Return the products of the rows of (..., k, n) `values` at `triu_indices(k, offset)`."""
    *batch_shape, row_count, n = values.shape
    count, start = row_count - offset, 0
    products = np.empty((*batch_shape, count * (count + 1) // 2, n), values.dtype)
    for index in range(count):
        output = products[..., start : (start := start + count - index), :]
        np.multiply(values[..., index, None, :], values[..., index + offset :, :], out=output)
    return products


@cache
def _compute_pair_indices(size: int) -> Array:
    """Return the (size, size) index of each entry of a symmetric matrix in its upper triangle."""
    first, second = np.triu_indices(size)
    pair_indices = np.empty((size, size), np.intp)
    pair_indices[first, second] = pair_indices[second, first] = np.arange(len(first))
    return pair_indices


def is_positive_definite(matrices: Array) -> bool:
    """Return whether all of the symmetric (..., size, size) `matrices` are positive definite."""
    try:
        np.linalg.cholesky(matrices)
    except np.linalg.LinAlgError:
        return False
    return True


def build_linear_solver(matrix: Array) -> Callable[[Array], Array]:
    """Return a function that solves `matrix`·x = b for a right-hand side b."""
    if len(matrix) < _MIN_SCIPY_ROWS:
        return partial(np.linalg.solve, matrix)
    from scipy.linalg import lu_factor, lu_solve

    return partial(lu_solve, lu_factor(matrix, check_finite=False), check_finite=False)


def invert_triangular(upper: Array) -> Array:
    if len(upper) < _MIN_SCIPY_ROWS:
        return np.linalg.inv(upper)
    from scipy.linalg.lapack import dtrtri

    return np.asarray(dtrtri(upper)[0])
