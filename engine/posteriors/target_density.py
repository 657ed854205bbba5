"""The joint density of a differentiable model's weights, τ and σ, in standardized units.

The priors are those of `weights` and `evidence`, and hidden weights are normal with a fixed width.
Those of the intercept and σ are improper, so the evidence is measured from a proper reference
density q: the target at inverse temperature β is q·exp(β·`compute_log_ratio`).
"""

import math
from typing import NamedTuple

import numpy as np

from engine.core.random_streams import RandomStreams
from engine.core.sample import Array, Sample
from engine.models.base import softmax
from engine.models.differentiable import SupervisedDifferentiableModel

from .evidence import compute_log_hyperprior
from .laplace import INTERCEPT_PRIOR_WIDTH

HIDDEN_PRIOR_WIDTH = 2.0  # on standardized inputs: a typical unit turns within the data's range
MIN_LOG_SCALE = math.log(1e-4)  # of an unknown σ; without a limit, noiseless data has no posterior
_DIFFERENCE_STEP = 1e-4


class States(NamedTuple):
    """The positions of several chains or particles, along leading axes."""

    weights: Array  # (..., weights)
    log_scales: Array  # (..., 2): ln τ and ln σ; σ is 1 in classification

    def select(self, index: Array | slice) -> States:
        return States(self.weights[index], self.log_scales[index])


class TargetDensity:
    """p(Z, ω, ln τ, ln σ). A `prior_width` τ or `noise` σ of None is sampled with ω."""

    def __init__(
        self,
        model: SupervisedDifferentiableModel,
        sample: Sample,
        prior_width: float | None,
        noise: float | None,
    ) -> None:
        self.model, self.n, self.is_regression = model, sample.n, not sample.class_count
        self.batch = model.encode_batch(sample)
        self.size, self.is_linear = len(model.initial_weights), not model.hidden_weight_count
        self._single_inputs = self.batch.inputs.astype(np.float32)
        offsets = np.arange(self.size) - model.hidden_weight_count
        row_size = (self.size - model.hidden_weight_count) // model.column_count
        self.is_intercept = (offsets >= 0) & (offsets % row_size == 0)
        self.is_scaled = (offsets >= 0) & ~self.is_intercept  # the weights whose prior width is τ
        intercept_width = 1.0 if self.is_regression else INTERCEPT_PRIOR_WIDTH
        self._fixed_precisions = (
            self.is_intercept / intercept_width**2 + (offsets < 0) / HIDDEN_PRIOR_WIDTH**2
        )
        # The intercept's precision under q only. An absent class needs the proper prior throughout.
        is_flat = self.is_intercept & ~sample.absent_class_mask.any()
        self._reference_precisions = self._fixed_precisions * is_flat
        self.is_free = np.array([prior_width is None, self.is_regression and noise is None])
        scale = model.target_scale
        noise = noise if self.is_regression else None
        self._fixed_log_scales = np.log([(prior_width or scale) / scale, (noise or scale) / scale])

    def draw_reference(self, count: int, streams: RandomStreams, name: str) -> States:
        """Draw `count` states from q."""
        u = streams.draw_uniform(f"{name} scales", count, 2)
        quantiles = np.maximum(np.log(u**-2 - 1) / 2, MIN_LOG_SCALE)
        if self.is_free.all():
            quantiles[:, 0] += quantiles[:, 1]
        log_scales = np.where(self.is_free, quantiles, self._fixed_log_scales)
        return States(self.draw_prior_weights(log_scales, streams, name), log_scales)

    def draw_prior_weights(self, log_scales: Array, streams: RandomStreams, name: str) -> Array:
        normal_draws = streams.draw_normal(f"{name} weights", len(log_scales), self.size)
        return np.asarray(normal_draws / np.sqrt(self.compute_precisions(log_scales, 0)))

    def compute_precisions(self, log_scales: Array, beta: float = 1) -> Array:
        """Return each weight's inverse variance under the prior at inverse temperature `beta`."""
        fixed = self._fixed_precisions - beta * self._reference_precisions
        return np.asarray(fixed + self.is_scaled * np.exp(-2 * log_scales[..., :1]))

    def compute_misfit(self, weights: Array) -> Array:
        """Return the term of −ln P(Z | ω) that depends on ω, for σ = 1."""
        model, (inputs, targets) = self.model, self.batch
        losses = model.loss.compute_losses(model.task, targets, model.forward(weights, inputs)[0])
        return np.asarray(losses.sum(axis=-1) * model.gradient_multiplier)

    def compute_loss_gradient(self, weights: Array) -> Array:
        """Return the gradient of `compute_misfit`, divided by `model.gradient_multiplier`."""
        return self.model.compute_gradient(weights, *self.batch)

    def compute_leapfrog_gradient(self, weights: Array) -> Array:
        """Return `compute_loss_gradient`, in single precision for a network, where tanh is slow.

        The draws stay exact, since a trajectory is accepted by its energy in double precision.
        """
        if self.is_linear:
            return self.compute_loss_gradient(weights)
        single_weights = weights.astype(np.float32)
        return self.model.compute_gradient(single_weights, self._single_inputs, self.batch.targets)

    def compute_log_likelihood(self, misfit: Array, log_scales: Array) -> Array:
        """Return ln P(Z | ω, σ), for y in its own units."""
        if not self.is_regression:
            return -misfit
        log_sigma, constant = log_scales[..., 1], math.sqrt(2 * math.pi) * self.model.target_scale
        normalizer = self.n * (log_sigma + math.log(constant))
        return np.asarray(-misfit * np.exp(-2 * log_sigma) - normalizer)

    def compute_log_ratio(self, states: States, misfit: Array) -> Array:
        """Return ln p(Z, state) − ln q(state)."""
        log_ratio = self.compute_log_likelihood(misfit, states.log_scales)
        if self.is_free.all():
            log_ratio = log_ratio - compute_log_hyperprior(states.log_scales[..., 1])
        return np.asarray(log_ratio + np.square(states.weights) @ self._reference_precisions / 2)

    def compute_log_density(self, states: States, misfit: Array, beta: float = 1) -> Array:
        """Return the log density at inverse temperature `beta`, up to a constant."""
        weights, log_scales = states
        log_tau, log_sigma = log_scales[..., 0], log_scales[..., 1]
        total = (
            beta * self.compute_log_ratio(states, misfit)
            - np.vecdot(self.compute_precisions(log_scales, 0), np.square(weights)) / 2
            - self.is_scaled.sum() * log_tau
        )
        if self.is_free[0]:
            total += compute_log_hyperprior(log_tau - self.is_free[1] * log_sigma)
        if self.is_free[1]:
            total += np.where(log_sigma < MIN_LOG_SCALE, -np.inf, compute_log_hyperprior(log_sigma))
        return np.asarray(total)

    def compute_information(self, weights: Array) -> Array:
        """Return the Fisher information for σ = 1 at each row of `weights`."""
        steps, matrices = _DIFFERENCE_STEP * np.eye(self.size + 1, self.size, -1), []
        for w in weights:
            outputs = self.model.forward(w + steps, self.batch.inputs)[0]
            jacobian = (outputs[1:] - outputs[0]) / _DIFFERENCE_STEP
            if not self.is_regression:
                probabilities = softmax(outputs[0])
                jacobian -= np.vecdot(jacobian, probabilities)[..., None]
                jacobian = (jacobian * np.sqrt(probabilities)).reshape(self.size, -1)
            matrices.append(jacobian @ jacobian.T)
        return np.array(matrices)
