"""Gradient descent on the weights of a linear model."""

from copy import copy
from typing import Self

import numpy as np

from engine.core.progress import iterate_chunks
from engine.core.sample import Array, Sample
from engine.models.bases import CHUNK_SIZE, Basis
from engine.models.capabilities import IterationStep
from engine.models.differentiable import (
    EncodedBatch,
    LipschitzConstants,
    Pullback,
    SupervisedDifferentiableModel,
)
from engine.models.linear_model import LinearModel
from engine.models.losses import Loss, SquaredLoss, encode_signs
from engine.solvers.sequential_steps import compute_output_gradients

_WHITENING_DAMPING = 1e-6  # as a fraction of the largest variance of the features


class DifferentiableLinearModel(SupervisedDifferentiableModel):
    """A linear model with features centred on the sample, so the intercept is the mean of f.

    With `mixing`, ω weights transformed functions: each row holds one function's basis weights.
    """

    def __init__(
        self, basis: Basis, sample: Sample, loss: Loss, mixing: Array | None = None
    ) -> None:
        super().__init__(sample, loss)
        self._basis, self._mixing = basis, mixing
        blocks = iterate_chunks(sample.n, CHUNK_SIZE // basis.size)
        self._means = (
            np.sum([basis.compute_features(sample.x[rows]).sum(axis=1) for rows in blocks], 0)
            / sample.n
        )
        self._means[0] = 0
        initial_weights = np.zeros((self.column_count, basis.size))
        if sample.class_count and isinstance(loss, SquaredLoss):
            initial_weights[:, 0] = encode_signs(sample.y, sample.class_count).mean(axis=0)
        self.initial_weights, self.initialization_scale = initial_weights.ravel(), 1 / basis.size

    def encode_batch(self, points: Sample) -> EncodedBatch:
        inputs = self._basis.compute_features(points.x) - self._means[:, None]
        mixed = inputs if self._mixing is None else self._mixing @ inputs
        return EncodedBatch(mixed, self.encode_targets(points))

    def whiten(self, points: Sample) -> Self:
        assert self._mixing is None
        inputs = self.encode_batch(points).inputs
        variances, axes = np.linalg.eigh(inputs[1:] @ inputs[1:].T / points.n)
        # The gain is 1/√variance, but falls to 0 in the directions that `points` do not determine:
        # descent would never correct an amplified random start there.
        variances = np.maximum(variances, 0)
        damping = _WHITENING_DAMPING * variances.max(initial=0) or 1.0
        gains = np.sqrt(variances) / (variances + damping)
        whitened = copy(self)
        whitened._mixing = np.eye(len(inputs))
        whitened._mixing[1:, 1:] = axes * gains @ axes.T
        return whitened

    def forward(self, w: Array, inputs: Array) -> tuple[Array, Pullback]:
        sums = w.reshape(*w.shape[:-1], self.column_count, -1) @ inputs

        def backpropagate(output_gradients: Array) -> Array:
            return np.asarray(self.backpropagate_output(output_gradients) @ inputs.T).reshape(
                w.shape
            )

        return self.to_output(sums), backpropagate

    def compute_sequential_gradients(
        self, w: Array, batch: EncodedBatch, step_sizes: Array
    ) -> Array:
        if not isinstance(self.loss, SquaredLoss):
            return super().compute_sequential_gradients(w, batch, step_sizes)
        x, targets = batch
        initial_gradients = self.backpropagate_output(
            self.loss.compute_gradient(self.task, targets, self.forward(w, x)[0])
        )
        output_gradients = compute_output_gradients(x, initial_gradients, step_sizes)
        return np.asarray(output_gradients[:, None] * x).reshape(-1, len(step_sizes)).T

    def compute_lipschitz_constants(self, inputs: Array) -> LipschitzConstants:
        return LipschitzConstants.from_jacobian(inputs, self.loss.curvature)

    def build_model(self, w: Array) -> LinearModel:
        return self._build_models(w[None])[0]

    def build_steps(self, states: dict[int, Array]) -> list[IterationStep]:
        models = self._build_models(np.array([*states.values()]))
        return list(map(IterationStep, states, models, strict=True))

    def _build_models(self, states: Array) -> list[LinearModel]:
        basis, notes, complexity = self._basis, self._basis.notes, states.shape[1]
        weights = states.reshape(len(states), self.column_count, -1)
        weights = weights.copy() if self._mixing is None else weights @ self._mixing
        weights[..., 0] -= weights @ self._means
        return [
            LinearModel(basis=basis, weights=row, complexity=complexity, notes=notes)
            for row in self.to_data_units(weights)
        ]
