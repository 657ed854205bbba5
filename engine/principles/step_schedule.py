"""Automatic step sizes for stochastic approximation, γₖ = a/(b + k)ᵖ."""

from typing import NamedTuple

import numpy as np

from engine.core.sample import Array
from engine.models.differentiable import DifferentiableModel, round_step_size
from engine.models.losses import SquaredLoss

DEFAULT_STEP_COUNT = 1000
DEFAULT_DECAY_OFFSET = 40  # `b` for a safe schedule when `family.has_plateaus` is False
KERNEL_DECAY_OFFSET = 300  # `b` for a weight on every point, whose small eigenvalues converge late
# `a` × the loss's nominal curvature, in whitened coordinates. With p = 1 the error falls as 1/k
# only if `a` × the curvature at the minimum exceeds ½. A margin loss is far flatter there than its
# nominal curvature, since only the points near the boundary contribute.
_RESIDUAL_LOSS_GAIN, _MARGIN_LOSS_GAIN = 5.0, 32.0
_BOUNDED_GRADIENT_STEP = 3.0  # γ₁ × the mean of the points' Lipschitz constants


class StepSchedule(NamedTuple):
    """The resolved `a` and `b`, and the model in whose coordinates the steps are taken."""

    model: DifferentiableModel
    a: float
    b: float
    # The limit on γₖ‖φ(xₖ)‖², which only a point more extreme than any calibration point reaches.
    max_output_step: float = np.inf

    def compute_step_sizes(self, k: Array, p: float, inputs: Array) -> Array:
        """Return γ for the steps `k`, which present the columns of `inputs`."""
        step_sizes = compute_decay(k, self.b, p) * self.a
        if self.max_output_step == np.inf:
            return np.asarray(step_sizes)
        return np.minimum(step_sizes, self.max_output_step / compute_squared_norms(inputs))


def compute_decay(k: Array, b: float, p: float) -> Array:
    """Return γₖ/a."""
    return np.asarray(1 / (b + k) ** p)


class StepSizeTargets(NamedTuple):
    """The upper bounds on the first and last γ, and the default `b`."""

    first: float
    last: float
    b: float

    def compute_a(self, first_decay: float, last_decay: float) -> float:
        """Return the largest `a` within both bounds, given γ/a at the first and last step."""
        return round_step_size(min(self.first / first_decay, self.last / last_decay))


def compute_squared_norms(inputs: Array) -> Array:
    """Return ‖φ(x)‖² for each column of `inputs`."""
    return np.asarray(np.einsum("pm,pm->m", inputs, inputs))


def compute_safe_targets(model: DifferentiableModel, inputs: Array, b: float) -> StepSizeTargets:
    """Return bounds under which no step overshoots, and the last is at most ⅓ of that limit."""
    max_step_size = 1 / max(model.compute_lipschitz_constants(inputs).per_point, 2)
    return StepSizeTargets(max_step_size, max_step_size / 3, b)


def compute_whitened_targets(model: DifferentiableModel, inputs: Array) -> StepSizeTargets:
    """Return the bounds for a linear `model` whose `inputs` are whitened."""
    loss, safe_targets = model.loss, compute_safe_targets(model, inputs, DEFAULT_DECAY_OFFSET)
    first, gain = safe_targets.first, _RESIDUAL_LOSS_GAIN
    if not isinstance(loss, SquaredLoss):
        # A bounded gradient cannot diverge, so one extreme point need not slow down every step.
        mean_lipschitz_constant = loss.curvature * float(compute_squared_norms(inputs).mean())
        first = _BOUNDED_GRADIENT_STEP / mean_lipschitz_constant
        gain = _MARGIN_LOSS_GAIN if model.task == "classification" else gain
    a = gain / loss.curvature
    b = round_step_size(a / first)
    last = max(a / (b + DEFAULT_STEP_COUNT), safe_targets.last)
    return StepSizeTargets(a / (b + 1), last, b)
