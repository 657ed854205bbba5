"""The weighted logistic loss and its derivatives, for one fit or a batch with the same labels."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from engine.core.sample import Array

from .normal_equations import (
    IncrementalGram,
    compute_weighted_gram,
    compute_weighted_grams,
    is_positive_definite,
    multiply_row_pairs,
)

# By bytes per float. Subnormal numbers are very slow, and beyond it ln(1 + e^z) is z itself.
_MAX_EXPONENTS = {4: 20, 8: 100}
_BLOCK_SIZE = 4096  # points per Hessian block, to bound the memory of the class pairs
_MIN_SINGLE_PROBABILITY = 1e-15  # keeps the product of two from being subnormal in float32
# The eigenvalue of the mean loss's Hessian, for orthonormal features, above which float32 rounding
# changes a Newton step by under a thousandth.
_MIN_SINGLE_CURVATURE = 1e-3


class LossEvaluation(NamedTuple):
    """A loss at given weights, computed on demand. Derivatives are over the flattened weights."""

    compute_value: Callable[[], Array]  # (...)
    compute_gradient: Callable[[], Array]  # (..., columns × size)
    compute_hessian: Callable[[], Array]
    compute_probabilities: Callable[[], Array]  # (..., classes, n)


# Takes (..., columns × size) weights, and the (..., n) point weights or one for all points.
LogisticLossFunction = Callable[[Array, Array | float], LossEvaluation]


def build_logistic_loss(
    x: Array, labels: Array, code_matrix: Array, is_incremental: bool = False
) -> LogisticLossFunction:
    """Return the function Σᵢ −point_weightᵢ · ln softmax(code_matrix·W·xᵢ)[labelᵢ] of W.

    `x` is (size, n), or (fits, size, n) if each fit has its own features. The (classes, columns)
    `code_matrix` maps W's outputs to class scores. If `is_incremental`, the Hessians of one
    two-class fit come from an `IncrementalGram`.
    """
    if len(code_matrix) == 2:
        return _build_binary_loss(x, labels, is_incremental)
    return _build_multinomial_loss(x, labels, code_matrix)


def _build_binary_loss(x: Array, labels: Array, is_incremental: bool) -> LogisticLossFunction:
    """Return the two-class loss as a function of the log-odds, at a third of the general cost."""
    incremental_gram = IncrementalGram(x) if is_incremental else None
    signs, max_exponent = (1.0 - 2 * labels).astype(x.dtype), _MAX_EXPONENTS[x.itemsize]

    def evaluate_loss(weights: Array, point_weights: Array | float) -> LossEvaluation:
        negative_margins = _multiply_rows(weights, x)
        negative_margins *= signs  # the log-odds against each point's own class
        odds = negative_margins.clip(-max_exponent, max_exponent)
        np.exp(odds, out=odds)
        normalizers = 1 + odds
        errors = odds / normalizers
        errors *= point_weights

        def compute_value() -> Array:
            losses = np.log(normalizers)
            return _sum_weighted(np.maximum(losses, negative_margins, out=losses), point_weights)

        def compute_hessian() -> Array:
            if incremental_gram:
                return incremental_gram.compute_gram(errors / normalizers)
            compute_grams = compute_weighted_gram if weights.ndim == 1 else compute_weighted_grams
            return compute_grams(x, errors / normalizers)

        def compute_probabilities() -> Array:
            own, other = 1 / normalizers, odds / normalizers
            return np.stack([np.where(labels, other, own), np.where(labels, own, other)], axis=-2)

        return LossEvaluation(
            compute_value,
            lambda: _multiply_rows(errors * signs, x.mT),
            compute_hessian,
            compute_probabilities,
        )

    return evaluate_loss


def _build_multinomial_loss(x: Array, labels: Array, code_matrix: Array) -> LogisticLossFunction:
    (size, n), column_count = x.shape[-2:], code_matrix.shape[1]
    label_indices = labels * n + np.arange(n)  # in the flattened (classes, n) scores

    def evaluate_loss(weights: Array, point_weights: Array | float) -> LossEvaluation:
        batch_shape = weights.shape[:-1]
        class_weights = code_matrix @ weights.reshape(*batch_shape, column_count, size)
        scores = _multiply_rows(class_weights, x)
        scores -= scores.max(axis=-2, keepdims=True)
        label_scores = scores.reshape(*batch_shape, -1).take(label_indices, axis=-1)
        exponentials = np.exp(
            np.maximum(scores, -_MAX_EXPONENTS[x.itemsize], out=scores), out=scores
        )
        normalizers = exponentials.sum(axis=-2)

        def compute_value() -> Array:
            return _sum_weighted(np.log(normalizers) - label_scores, point_weights)

        def compute_gradient() -> Array:
            errors = exponentials * (point_weights / normalizers)[..., None, :]
            errors.reshape(*batch_shape, -1)[..., label_indices] -= point_weights
            class_gradients = _multiply_rows(errors, x.mT)
            return np.asarray(code_matrix.T @ class_gradients).reshape(weights.shape)

        def compute_probabilities() -> Array:
            return np.asarray(exponentials / normalizers[..., None, :])

        def compute_hessian() -> Array:
            return compute_softmax_hessian(x, compute_probabilities(), code_matrix, point_weights)

        return LossEvaluation(
            compute_value, compute_gradient, compute_hessian, compute_probabilities
        )

    return evaluate_loss


def compute_softmax_hessian(
    x: Array, probabilities: Array, code_matrix: Array, point_weights: Array | float = 1.0
) -> Array:
    """Return the loss's Hessian at the (..., classes, n) `probabilities`, in their precision."""
    *batch_shape, class_count, n = probabilities.shape
    size, column_count, dtype = x.shape[-2], code_matrix.shape[1], probabilities.dtype
    # Each pair of classes adds curvature pᵢpⱼ along the difference of their scores.
    first, second = _list_class_pairs(class_count)
    grams = np.zeros((*batch_shape, len(first), size, size))
    for start in range(0, n, _BLOCK_SIZE):
        rows = slice(start, start + _BLOCK_SIZE)
        curvatures = multiply_row_pairs(probabilities[..., rows], 1)
        if not isinstance(point_weights, float):
            curvatures *= point_weights[..., None, rows].astype(dtype, copy=False)
        grams += compute_weighted_grams(x[..., rows].astype(dtype, copy=False), curvatures)
    code_differences = code_matrix[first] - code_matrix[second]
    code_products = (code_differences.T[:, None] * code_differences.T).reshape(-1, len(first))
    if isinstance(point_weights, float):
        code_products *= point_weights
    blocks = code_products @ grams.reshape(*batch_shape, len(first), -1)
    blocks = blocks.reshape(*batch_shape, column_count, column_count, size, size)
    return np.asarray(blocks.swapaxes(-3, -2).reshape(*batch_shape, column_count * size, -1))


def to_single_precision(probabilities: Array) -> Array:
    single = probabilities.astype(np.float32)
    single += _MIN_SINGLE_PROBABILITY
    return single


def allows_single_precision(mean_hessian: Array) -> bool:
    """Return whether float32, which takes half the time, suffices for steps with `mean_hessian`."""
    return is_positive_definite(mean_hessian - _MIN_SINGLE_CURVATURE * np.eye(len(mean_hessian)))


@cache
def _list_class_pairs(class_count: int) -> tuple[Array, ...]:
    return np.triu_indices(class_count, 1)


def _multiply_rows(rows: Array, matrix: Array) -> Array:
    """Return (..., k) `rows` times a (k, m) `matrix`, or times each fit's own (fits, k, m) one."""
    if rows.ndim == 1:
        return np.asarray(rows @ matrix)
    product = rows.reshape(*matrix.shape[:-2], -1, rows.shape[-1]) @ matrix
    return np.asarray(product.reshape(*rows.shape[:-1], -1))


def _sum_weighted(losses: Array, point_weights: Array | float) -> Array:
    if isinstance(point_weights, float):
        return np.asarray(losses.sum(axis=-1) * point_weights)
    return np.asarray(np.vecdot(losses, point_weights))
