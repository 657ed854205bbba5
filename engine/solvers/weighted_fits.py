"""Batched weighted least-squares and logistic fits. The leading axis indexes the fits."""

from typing import NamedTuple

import numpy as np

from engine.core.progress import checkpoint
from engine.core.sample import Array

from .logistic_loss import LossEvaluation, build_logistic_loss

# Where a window holds only one class, the logistic loss has no minimum. This multiple of the
# weighted mean of f² gives it one, at odds of about 1,000 to 1.
LOGISTIC_RIDGE_PENALTY = 1e-4

_RANK_TOLERANCE = 1e-5  # a term with a smaller relative residual norm is linearly dependent
_MIN_SINGLE_WEIGHT = 1e-8  # of a window's total
_MAX_SINGLE_FEATURE = 1e12  # its square must not overflow


class _NewtonLimits(NamedTuple):
    max_iterations: int  # including the steps that are rejected and halved
    min_decrease: float
    rounding_error: float  # of the loss


_LIMITS = _NewtonLimits(150, 1e-9, 1e-12)
# Convergence is quadratic, so the last step in single precision nearly always reaches `_LIMITS`.
_SINGLE_PRECISION_LIMITS = _NewtonLimits(30, 1e-5, 1e-7)


class WhitenedFeatures(NamedTuple):
    """Functions that are orthonormal under each fit's weights, or zero if linearly dependent."""

    values: Array  # (fits, size, points)
    transform: Array  # (fits, size, size): each function in terms of the features

    @classmethod
    def from_features(cls, features: Array, weights: Array) -> WhitenedFeatures:
        """Whiten `features` under (fits, points) `weights` that sum to one."""
        transform = compute_whitening((features * weights[:, None]) @ features.mT)
        return cls(transform @ features, transform)

    @property
    def ranks(self) -> Array:
        return np.asarray(np.count_nonzero(self.transform.diagonal(0, 1, 2), axis=1))


def compute_whitening(gram: Array) -> Array:
    """Return the `transform` of `WhitenedFeatures`, by Gram–Schmidt from the lowest term."""
    feature_norms = np.sqrt(np.maximum(gram.diagonal(0, 1, 2), 1))
    transform = np.zeros_like(gram)
    for j in range(gram.shape[1]):
        coefficients: Array = np.vecmat(np.matvec(transform, -gram[:, j]), transform)
        coefficients[:, j] = 1
        squared_norm = np.vecdot(coefficients, np.matvec(gram, coefficients))
        min_norm = _RANK_TOLERANCE * np.vecdot(np.abs(coefficients), feature_norms)
        is_independent = squared_norm > np.square(min_norm)
        norm = np.sqrt(np.where(is_independent, squared_norm, np.inf))
        transform[:, j] = coefficients / norm[:, None]
    return transform


def fit_weighted_least_squares(values: Array, weights: Array, targets: Array) -> Array:
    """Return (fits, columns, size) coefficients of orthonormal `values`.

    `targets` is (columns, points).
    """
    return np.asarray(((values * weights[:, None]) @ targets.T).mT)


def fit_weighted_logistic(
    x: Array, transform: Array, weights: Array, labels: Array, code_matrix: Array, start: Array
) -> Array:
    """Return (fits, columns, size) logistic coefficients of `transform` @ `x`, by Newton's method.

    `x` is (size, points) or (fits, size, points), and each fit's transform of it is orthonormal
    under its `weights`. `code_matrix` maps columns to class scores. `start` is like the result.
    """
    fit_count, column_count, size = start.shape
    # Block diagonal: it maps the flattened coefficients to the flattened weights of `x`.
    transform = np.eye(column_count)[:, None, :, None] * transform[:, None, :, None]
    transform = transform.reshape(fit_count, column_count * size, -1)
    batch = _LogisticBatch(x, transform, weights, labels, code_matrix)
    result = start.reshape(fit_count, -1)
    # A start whose penalty alone exceeds the loss at zero is worse than zero.
    is_plausible = LOGISTIC_RIDGE_PENALTY * np.vecdot(result, result) < np.log(len(code_matrix))
    result = np.where(is_plausible[:, None], result, 0)
    is_pending = np.ones(fit_count, bool)
    if x.ndim == 2:  # a fit has its own features where they are too ill-conditioned for this
        # Single precision is twice as fast, and leaves about one step for double precision.
        single_batch = batch.to_single_precision()
        result, hessians = _minimize_batch(single_batch, result, _SINGLE_PRECISION_LIMITS)
        # That step is so short that it needs only a new gradient.
        step, decrease = batch.compute_newton_step(result, batch.evaluate_loss(result), hessians)
        is_pending = ~(decrease < _LIMITS.min_decrease)
        result[~is_pending] += step[~is_pending]
    if is_pending.any():
        result[is_pending] = _minimize_batch(
            batch.select_fits(is_pending), result[is_pending], _LIMITS
        )[0]
    return result.reshape(start.shape)


class _LogisticBatch(NamedTuple):
    """The arguments of `fit_weighted_logistic`, with a `transform` of flattened coefficients."""

    x: Array
    transform: Array
    weights: Array
    labels: Array
    code_matrix: Array

    def select_fits(self, mask: Array) -> _LogisticBatch:
        if mask.all():
            return self
        x = self.x[mask] if self.x.ndim > 2 else self.x
        return self._replace(x=x, transform=self.transform[mask], weights=self.weights[mask])

    def to_single_precision(self) -> _LogisticBatch:
        """Return an approximation, without the points that are negligible in every window."""
        is_kept = self.weights.max(axis=0) > _MIN_SINGLE_WEIGHT
        x = self.x.compress(is_kept, axis=-1).clip(-_MAX_SINGLE_FEATURE, _MAX_SINGLE_FEATURE)
        return self._replace(
            x=x.astype(np.float32),
            weights=self.weights.astype(np.float32).compress(is_kept, axis=1),
            labels=self.labels[is_kept],
            code_matrix=self.code_matrix.astype(np.float32),
        )

    def evaluate_loss(self, w: Array) -> LossEvaluation:
        checkpoint()
        evaluate = build_logistic_loss(self.x, self.labels, self.code_matrix)
        return evaluate(np.vecmat(w, self.transform).astype(self.x.dtype), self.weights)

    def compute_hessians(self, loss: LossEvaluation) -> Array:
        hessians: Array = self.transform @ loss.compute_hessian() @ self.transform.mT
        np.einsum("fii->fi", hessians)[:] += 2 * LOGISTIC_RIDGE_PENALTY
        return hessians

    def compute_newton_step(
        self, w: Array, loss: LossEvaluation, hessians: Array
    ) -> tuple[Array, Array]:
        """Return the step from `w`, and twice the decrease that it predicts. `loss` is at `w`."""
        gradient = np.matvec(self.transform, loss.compute_gradient())
        gradient += 2 * LOGISTIC_RIDGE_PENALTY * w
        step = -np.linalg.solve(hessians, gradient[..., None])[..., 0]
        return step, np.abs(np.vecdot(gradient, step))


def _minimize_batch(
    batch: _LogisticBatch, start: Array, limits: _NewtonLimits
) -> tuple[Array, Array]:
    """Return the optimal coefficients, by Newton steps that are halved until the loss falls.

    Also return each fit's last Hessian, which is NaN if the fit did not converge.
    """
    final_hessians = np.full((*start.shape, start.shape[1]), np.nan)
    result = np.zeros_like(start)
    # The start is a trial step from zero, so it is shortened if it is worse than zero.
    active_indices, w, step = np.arange(len(start)), result.copy(), start
    value = np.full(len(start), np.log(len(batch.code_matrix)))
    for _ in range(limits.max_iterations):
        trial = w + step
        loss = batch.evaluate_loss(trial)
        hessians = batch.compute_hessians(loss)
        newton_step, decrease = batch.compute_newton_step(trial, loss, hessians)
        trial_value = loss.compute_value() + LOGISTIC_RIDGE_PENALTY * np.vecdot(trial, trial)
        is_converged = decrease < limits.min_decrease
        is_accepted = is_converged | (trial_value <= value + limits.rounding_error)
        value = np.where(is_accepted, trial_value, value)
        w = np.where(is_accepted[:, None], trial, w)
        step = np.where(is_accepted[:, None], newton_step, step / 2)
        result[active_indices] = w + step * is_converged[:, None]
        final_hessians[active_indices[is_converged]] = hessians[is_converged]
        if is_converged.all():
            break
        batch = batch.select_fits(~is_converged)
        active_indices, value = active_indices[~is_converged], value[~is_converged]
        w, step = w[~is_converged], step[~is_converged]
    return result, final_hessians
