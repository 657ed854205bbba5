"""A fitted network with one hidden layer, and its gradient with respect to the weights."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from engine.core.lazy_dataclass import dataclass
from engine.core.progress import checkpoint, iterate_chunks
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array, Sample
from engine.models.base import Model
from engine.models.components import Component, Curves
from engine.models.differentiable import (
    BLOCK_SIZE,
    EncodedBatch,
    LipschitzConstants,
    Pullback,
    SupervisedDifferentiableModel,
)
from engine.models.linear_model import to_model_output
from engine.models.losses import Loss
from engine.models.normals import compute_spreads
from engine.models.parameters import (
    ModelParameter,
    ParameterContext,
    label_values,
    list_numbered_names,
    reduce_binary_weights,
)
from engine.solvers.lbfgs import iterate_lbfgs

_INVERSE_GOLDEN_RATIO = (5**0.5 - 1) / 2
_DOUBLE_LOG2_E = 2 / math.log(2)
_MIN_EXPONENTIAL_POINTS = 200  # with fewer, the extra numpy calls cost more than they save


@dataclass(frozen=True, eq=False)
class InputStandardizer:
    """Standardizes each input to zero mean and unit variance."""

    origin: Array  # a data value, which subtracts exactly where a mean far from 0 would be rounded
    mean_offset: Array  # the mean of x − origin
    scales: Array

    def transform(self, x: Array) -> Array:
        """Return standardized `x` with shape (1 + inputs, m); row 0 is ones, for the biases."""
        standardized = np.ones((1 + x.shape[1], len(x)))
        standardized[1:] = ((x - self.origin - self.mean_offset) / self.scales).T
        return standardized


@dataclass(frozen=True, eq=False, kw_only=True)
class NetworkModel(Model):
    standardizer: InputStandardizer
    hidden_weights: Array  # (hidden, 1 + inputs)
    # (rows, 1 + hidden): one row for a real output, else one for each class's score.
    output_weights: Array
    squared_norm: float  # of the weights that weight decay penalizes, in the units of the loss

    def compute_output(self, x: Array) -> Array:
        blocks = iterate_chunks(len(x), BLOCK_SIZE // len(self.hidden_weights))
        sums = np.concatenate(
            [self.output_weights[:, 1:] @ self._compute_activations(x[rows]) for rows in blocks],
            axis=-1,
        )
        return to_model_output(sums + self.output_weights[:, :1])

    def compute_components(self, x: Array) -> Array:
        """Return each hidden unit's contribution to y, or to the log-odds of two classes.

        With more classes, a unit is weighted by the norm of its output weights.
        """
        v = self.output_weights[:, 1:]
        weights = v[0] if len(v) == 1 else v[1] - v[0] if len(v) == 2 else np.linalg.norm(v, axis=0)
        return np.asarray(weights[:, None] * self._compute_activations(x))

    def list_components(self) -> list[Component]:
        return [Curves("Hidden units", self.compute_components)]

    def list_parameters(self, context: ParameterContext) -> list[ModelParameter]:
        slopes = self.hidden_weights[:, 1:] / self.standardizer.scales
        biases = self.hidden_weights[:, 0] - slopes @ (
            self.standardizer.origin + self.standardizer.mean_offset
        )
        unit_names = list_numbered_names("unit", len(slopes))
        term_names = ["constant", *context.input_names]
        parameters = []
        for unit_name, row in zip(unit_names, np.column_stack([biases, slopes]), strict=True):
            parameters += label_values(unit_name, term_names, row, "The unit is tanh of this.")
        output_weights = reduce_binary_weights(self.output_weights)
        return parameters + context.label_weights(["constant", *unit_names], output_weights)

    def _compute_activations(self, x: Array) -> Array:
        return _compute_tanh_units(self.hidden_weights, self.standardizer.transform(x))


class DifferentiableNetwork(SupervisedDifferentiableModel):
    """ω holds the hidden weights and then the output weights, and may have leading batch axes."""

    def __init__(
        self, hidden_count: int, start_seed: int, sample: Sample, loss: Loss, streams: RandomStreams
    ) -> None:
        super().__init__(sample, loss)
        d = sample.input_count
        has_variance = np.ptp(sample.bounds, axis=1) > 0
        origin = sample.bounds[:, 0]
        offsets = sample.x - origin
        self._standardizer = InputStandardizer(
            origin, offsets.mean(axis=0), compute_spreads(offsets.var(axis=0) * has_variance)
        )
        self._hidden_count, self.hidden_weight_count = hidden_count, hidden_count * (1 + d)

        # Spread the units' initial transitions over the data, with steeper slopes when there are
        # more units.
        stream_name = f"start {start_seed}"
        draws = streams.draw_normal(stream_name, hidden_count, d + self.column_count)
        directions = draws[:, :d] / np.linalg.norm(draws[:, :d], axis=1, keepdims=True)
        fractions = (
            streams.draw_uniform(stream_name, 1, 1)
            + _INVERSE_GOLDEN_RATIO * np.arange(hidden_count)[:, None]
        ) % 1
        biases = 3 * (fractions - 0.5) * np.sign(directions[:, :1])
        hidden_weights = np.hstack([biases, directions]) * (1 + hidden_count ** (1 / d) / 4)
        output_weights = np.hstack(
            [np.zeros((self.column_count, 1)), draws[:, d:].T * 0.1 / hidden_count**0.5]
        )
        self.initial_weights = np.concatenate([hidden_weights.ravel(), output_weights.ravel()])
        is_bias = np.tile(np.arange(1 + hidden_count) == 0, self.column_count)
        self.penalty_mask = np.r_[np.ones(self.hidden_weight_count), ~is_bias]

    def encode_batch(self, points: Sample) -> EncodedBatch:
        # Descent amplifies rounding error. Quantize so that rescaled data gives the same path.
        inputs, targets = self._standardizer.transform(points.x), self.encode_targets(points)
        return EncodedBatch(
            _quantize_values(inputs), targets if points.class_count else _quantize_values(targets)
        )

    def forward(self, w: Array, inputs: Array) -> tuple[Array, Pullback]:
        hidden_weights, output_weights = self._split_weights(w)
        activations = np.empty((*w.shape[:-1], 1 + self._hidden_count, inputs.shape[-1]), w.dtype)
        activations[..., 0, :] = 1
        tanhs = _compute_tanh_units(hidden_weights, inputs, activations[..., 1:, :])

        def backpropagate(output_gradients: Array) -> Array:
            sum_gradients = self.backpropagate_output(output_gradients).astype(w.dtype, copy=False)
            tanh_derivatives = np.square(tanhs)
            np.subtract(1, tanh_derivatives, out=tanh_derivatives)
            if self.column_count == 1:  # one output weight per unit: apply it after the sum
                hidden_gradients = (
                    tanh_derivatives @ (inputs * sum_gradients).mT * output_weights.mT[..., 1:, :]
                )
            else:
                tanh_derivatives *= output_weights.mT[..., 1:, :] @ sum_gradients
                hidden_gradients = tanh_derivatives @ inputs.mT
            flat_shape = (*w.shape[:-1], -1)
            return np.concatenate(
                [
                    hidden_gradients.reshape(flat_shape),
                    (sum_gradients @ activations.mT).reshape(flat_shape),
                ],
                -1,
            )

        return self.to_output(output_weights @ activations), backpropagate

    def compute_lipschitz_constants(self, inputs: Array) -> LipschitzConstants:
        # The output weights start near zero, so evaluate at their typical trained magnitude.
        typical_weights = np.r_[
            self.initial_weights[: self.hidden_weight_count],
            np.ones(len(self.initial_weights) - self.hidden_weight_count),
        ]
        typical_weights[self.hidden_weight_count :] *= 2 / self._hidden_count**0.5
        return LipschitzConstants.from_jacobian(
            self._compute_jacobian(typical_weights, inputs)[:, 0], self.loss.curvature
        )

    def build_model(self, w: Array) -> NetworkModel:
        hidden_weights, output_weights = self._split_weights(w)
        return NetworkModel(
            standardizer=self._standardizer,
            hidden_weights=hidden_weights,
            output_weights=self.to_data_units(output_weights),
            squared_norm=float(self.penalty_mask @ w**2) * self.target_scale**2,
            complexity=len(w),
        )

    def minimize(self, sample: Sample, strengths: Array, epochs: int) -> Iterator[Array]:
        """Yield the (strengths, size) weights after each L-BFGS step on R_emp + λ·Σ w²."""
        batches = self.split_into_batches(sample, BLOCK_SIZE // self._hidden_count)
        initial_weights = np.tile(self.initial_weights, (len(strengths), 1))
        return self.descend(initial_weights, batches, epochs, self.build_decay(sample.n, strengths))

    def build_decay(self, point_count: int, strengths: Array) -> Array | None:
        """Return the `decay` of `descend` for each λ in `strengths`, or None if all are 0."""
        return point_count * strengths[:, None] * self.penalty_mask if strengths.any() else None

    def descend(
        self,
        initial_weights: Array,
        batches: Sequence[EncodedBatch],
        epochs: int,
        decay: Array | None = None,
    ) -> Iterator[Array]:
        """Yield the (problems, size) weights after each L-BFGS step on Σ L + Σ decay·w².

        The problems share each of `batches`, unless it has a leading axis of problems.
        """
        scale = self.gradient_multiplier / sum(batch.inputs.shape[-1] for batch in batches)

        def evaluate_objective(w: Array, active_indices: Array) -> tuple[Array, Array]:
            totals: tuple[Array, Array] | None = None
            if decay is not None:
                shrinkage = decay.take(active_indices, axis=0) * w
                totals = np.vecdot(shrinkage, w), 2 * shrinkage
            for inputs, targets in batches:
                checkpoint(fraction_done)
                if inputs.ndim == 3 and len(inputs) > len(w):
                    inputs, targets = inputs[active_indices], targets[active_indices]
                output, pullback = self.forward(w, inputs)
                values, slopes = self.loss.compute_total_and_gradient(self.task, targets, output)
                gradients = pullback(slopes)
                if totals:
                    values += totals[0]
                    gradients += totals[1]
                totals = values, gradients
            return values * scale, gradients * scale

        fraction_done = 0.0
        for w in islice(iterate_lbfgs(evaluate_objective, initial_weights), epochs):
            fraction_done += 1 / epochs
            yield w

    def compute_degrees_of_freedom(self, w: Array, strength: float, batch: EncodedBatch) -> float:
        """Return tr G(G + 2λ)⁻¹, with G the Hessian of R_emp for the network linearized at `w`."""
        output, step_size = self.forward(w, batch.inputs)[0], 1e-6
        jacobian = self.to_output(self._compute_jacobian(w, batch.inputs))
        forward_gradients, backward_gradients = (
            self.loss.compute_gradient(self.task, batch.targets, output + step * jacobian)
            for step in (step_size, -step_size)
        )
        hessian = (
            jacobian.reshape(len(w), -1)
            @ (forward_gradients - backward_gradients).reshape(len(w), -1).T
        )
        hessian /= 2 * step_size * len(batch.targets)
        regularizer = np.diag(
            2 * strength * self.penalty_mask + 1e-10 * hessian.diagonal().max() + 1e-300
        )
        return max(
            float(np.linalg.solve(hessian + regularizer, hessian).trace()), self.column_count
        )

    def _split_weights(self, w: Array) -> tuple[Array, Array]:
        batch_shape, boundary = w.shape[:-1], self.hidden_weight_count
        hidden_weights = w[..., :boundary].reshape(*batch_shape, self._hidden_count, -1)
        output_weights = w[..., boundary:].reshape(*batch_shape, self.column_count, -1)
        return hidden_weights, output_weights

    def _compute_jacobian(self, w: Array, inputs: Array) -> Array:
        """Return the (size, columns, m) derivatives of the output sums with respect to `w`."""
        hidden_weights, output_weights = self._split_weights(w)
        activations = np.vstack([inputs[:1], np.tanh(hidden_weights @ inputs)])
        layers = (
            np.einsum("cj,jm,im->jicm", output_weights[:, 1:], 1 - activations[1:] ** 2, inputs),
            np.einsum("kc,jm->kjcm", np.eye(self.column_count), activations),
        )
        return np.concatenate([layer.reshape(-1, *layer.shape[2:]) for layer in layers])


def _compute_tanh_units(weights: Array, inputs: Array, out: Array | None = None) -> Array:
    """Return tanh(`weights` @ `inputs`), to an absolute error of a few units in the last place."""
    values: Array
    if inputs.shape[-1] < _MIN_EXPONENTIAL_POINTS or weights.dtype != np.float64:
        values = np.matmul(weights, inputs, out=out)
        return np.asarray(np.tanh(values, out=values))
    # tanh z = 1 − 2/(1 + e²ᶻ) takes half the time of numpy's float64 tanh.
    values = np.matmul(weights * _DOUBLE_LOG2_E, inputs, out=out)
    with np.errstate(over="ignore"):
        np.exp2(values, out=values)
    values += 1
    np.divide(-2, values, out=values)
    values += 1
    return values


def _quantize_values(values: Array) -> Array:
    return np.asarray(np.rint(values * 2.0**26) / 2.0**26)
