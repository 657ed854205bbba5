"""A fitted weighted sum of basis functions."""

from collections.abc import Callable
from functools import cache

import numpy as np

from engine.core.lazy_dataclass import dataclass
from engine.core.sample import Array

from .base import Model
from .bases import Basis, PolynomialBasis
from .losses import LogisticLoss, Loss, SquaredLoss
from .parameters import ModelParameter, ParameterContext, reduce_binary_weights
from .power_series import PowerSeries

_ABSENT_CLASS_MARGIN = 40.0  # as log-odds, a probability below the rounding error of 1


@dataclass(frozen=True, eq=False, kw_only=True)
class LinearModel(Model):
    basis: Basis
    weights: Array  # (..., rows, size): one row for a real output, else one for each class's score
    leave_one_out: Callable[[], Array] | None = None

    def compute_output(self, x: Array) -> Array:
        return to_model_output(self.basis.compute_weighted_sums(self.weights, x))

    def compute_output_on_grid(self, axes: tuple[Array, ...]) -> Array:
        return to_model_output(self.basis.compute_weighted_sums_on_grid(self.weights, axes))

    def predict_leave_one_out(self) -> Array:
        return self.leave_one_out() if self.leave_one_out else super().predict_leave_one_out()

    def list_parameters(self, context: ParameterContext) -> list[ModelParameter]:
        if parameters := super().list_parameters(context):
            return parameters
        return self.basis.list_parameters(reduce_binary_weights(self.weights), context)

    def expand_powers(self, origin: Array) -> PowerSeries | None:
        if not isinstance(self.basis, PolynomialBasis):
            return super().expand_powers(origin)
        coefficients = reduce_binary_weights(self.weights) @ self.basis.expand_terms(origin)
        return PowerSeries(origin, self.basis.factor_indices, coefficients)

    @property
    def degree(self) -> int | None:
        return self.basis.degree

    @property
    def function_weights(self) -> Array | None:
        """The weights of the output or of two classes' score difference; None for more classes."""
        first, *others = self.weights
        return None if len(others) > 1 else others[0] - first if others else first

    @property
    def coefficients(self) -> Array | None:
        weights = self.function_weights
        return None if weights is None else self.basis.to_power_coefficients(weights)


def to_model_output(sums: Array) -> Array:
    """Convert (..., rows, m) `sums` to the shape of `Model.compute_output`."""
    return sums[..., 0, :] if sums.shape[-2] == 1 else sums.mT


def suppress_absent_classes(weights: Array, is_absent: Array, loss: Loss) -> Array:
    """Return (..., classes, size) `weights`, intercept first, that never predict an absent class.

    A fit only lowers such a class's score at the training points, so it could win elsewhere. It
    gets the mean score of the other classes minus a margin, which is below their maximum at any x.
    """
    if not is_absent.any():
        return weights
    is_absent = is_absent[..., None]
    present_count = (~is_absent).sum(axis=-2, keepdims=True)
    replacement = np.where(is_absent, 0, weights).sum(axis=-2, keepdims=True) / present_count
    # The squared loss also charges a score that is too low; this margin is that of its minimizer.
    squared_loss_margin = 2 / present_count if weights.shape[-2] > 2 else 1
    replacement[..., :1] -= (
        squared_loss_margin if isinstance(loss, SquaredLoss) else _ABSENT_CLASS_MARGIN
    )
    return np.where(is_absent, replacement, weights)


def suppress_absent_scores(scores: Array, is_absent: Array, loss: Loss) -> Array:
    """Apply `suppress_absent_classes` to (m, classes) `scores`."""
    return suppress_absent_classes(scores[..., None], is_absent, loss)[..., 0]


@cache
def build_coding_matrix(class_count: int, loss_type: type[Loss]) -> Array:
    """Return the (classes, columns) matrix that maps fitted functions to class scores.

    If `class_count` is 0, the single fitted function is the output.
    """
    if class_count <= 2:
        return np.array([[-0.5], [0.5]]) if class_count else np.ones((1, 1))
    if loss_type is not LogisticLoss:
        return np.eye(class_count)  # one-vs-rest
    # Softmax ignores a common shift, so fit only directions orthogonal to it.
    return np.asarray(np.linalg.qr(np.ones((class_count, 1)), mode="complete").Q[:, 1:])
