"""Least squares by QR, arranged so that adding a column can never raise the residual."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from engine.core.sample import Array

# A fit whose weights exceed its outputs by this factor has under seven significant digits.
_MAX_CONDITION_NUMBER = 1e9


def compute_r_factor(
    iterate_blocks: Callable[[], Iterable[Array]], min_cholesky_eigenvalue: float | None = None
) -> Array:
    """Return the square R of A = QR from blocks of Aᵀ, without holding all of A in memory.

    A Cholesky factorization is used if no eigenvalue of the normalized AᵀA is below
    `min_cholesky_eigenvalue`. It is several times faster than QR, but squares the condition number.
    """
    if min_cholesky_eigenvalue:
        gram = sum(block @ block.T for block in iterate_blocks())
        if (cholesky_factor := _compute_cholesky_factor(gram, min_cholesky_eigenvalue)) is not None:
            return cholesky_factor
    factors: list[Any] = [np.linalg.qr(block.mT, mode="r") for block in iterate_blocks()]
    r: Any = factors[0]
    if len(factors) > 1:
        r = np.linalg.qr(np.concatenate(factors, -2), mode="r")
    *batch_shape, row_count, column_count = r.shape
    padding = np.zeros((*batch_shape, column_count - row_count, column_count))
    return np.asarray(np.concatenate([r, padding], axis=-2) if padding.size else r)


def _compute_cholesky_factor(gram: Any, threshold: float) -> Array | None:
    column_norms = np.sqrt(gram.diagonal())
    if not (column_norms.all() and np.isfinite(gram).all()):
        return None
    min_eigenvalue = np.linalg.eigvalsh(gram / np.outer(column_norms, column_norms))[0]
    return np.linalg.cholesky(gram, upper=True) if min_eigenvalue > threshold else None


class Orthonormalization(NamedTuple):
    """q = R·transform has orthonormal columns, and zero columns where R's are linearly dependent.

    Column j depends only on R's first j + 1 columns, so one instance serves all nested models.
    """

    transform: Array
    q: Array

    @classmethod
    def from_r_factor(cls, r: Array) -> Orthonormalization:
        identity = np.eye(r.shape[-1])
        max_magnitude = np.abs(r).max(axis=(-2, -1))
        min_pivot = np.abs(r.diagonal(0, -2, -1)).min(axis=-1)
        is_well_conditioned = min_pivot * _MAX_CONDITION_NUMBER > max_magnitude
        transform = np.linalg.inv(np.where(is_well_conditioned[..., None, None], r, identity))
        condition_estimate = np.abs(transform).max(axis=(-2, -1)) * max_magnitude
        is_well_conditioned &= condition_estimate < _MAX_CONDITION_NUMBER / 100
        q = identity + np.zeros_like(r)
        if not is_well_conditioned.all():
            for index in map(tuple, np.argwhere(~is_well_conditioned)):
                transform[index], q[index] = _orthonormalize_columns(r[index])
        return cls(transform, q)

    @property
    def independent_mask(self) -> Array:
        return np.asarray(self.transform.diagonal(0, -2, -1) != 0)


def _orthonormalize_columns(r: Array) -> tuple[Array, Array]:
    transform, q = np.zeros_like(r), np.zeros_like(r)
    for j, column in enumerate(r.T):
        residual, coefficients = column.copy(), np.eye(len(r))[j]
        for _ in range(2):  # the second pass removes the rounding error of the first
            projections = residual @ q
            residual -= q @ projections
            coefficients -= transform @ projections
        residual_norm = np.linalg.norm(residual)
        term_magnitude = np.linalg.norm(coefficients) * np.abs(r[:, : j + 1]).max()
        if residual_norm * _MAX_CONDITION_NUMBER > term_magnitude:
            transform[:, j], q[:, j] = coefficients / residual_norm, residual / residual_norm
    return transform, q


def compute_minimum_norm_weights(r: Array, weights: Array) -> Array:
    """Return the minimum-norm equivalent of (..., columns, size) `weights`.

    The outputs are unchanged. The first weight, the intercept, is excluded from the norm.
    """
    non_intercept_block = r[..., 1:, 1:]
    _, singular_values, singular_vectors = np.linalg.svd(non_intercept_block)
    is_null = singular_values < 1e-14 * np.abs(r[..., :1, 0])
    null_coordinates = weights[..., 1:] @ singular_vectors.mT * is_null[..., None, :]
    null_component = null_coordinates @ singular_vectors
    intercept = weights[..., :1] + null_component @ r[..., :1, 1:].mT / r[..., :1, :1]
    return np.concatenate([intercept, weights[..., 1:] - null_component], axis=-1)
