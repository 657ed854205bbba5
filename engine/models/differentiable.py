"""Interfaces for families that can be fitted by gradient descent: ω ← ω − γ·grad L.

A family supplies a `DifferentiableModel`, which works in standardized units so that step sizes
do not depend on the units of x and y.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar, NamedTuple, Self

import numpy as np

from engine.core.progress import checkpoint, iterate_chunks
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array, Sample, SampleShape

from .base import Model
from .capabilities import Family, IterationStep, PenalizableFamily
from .linear_model import build_coding_matrix, suppress_absent_classes, to_model_output
from .losses import Loss, ZeroOneLoss

# Maps each point's ∂L/∂f to ∂L/∂ω summed over the points.
Pullback = Callable[[Array], Array]

BLOCK_SIZE = 1 << 15  # array elements per block, to fit the CPU cache
_MAX_RECORDED_STEPS = 110


class EncodedBatch(NamedTuple):
    """Points encoded as input for a `DifferentiableModel`."""

    inputs: Array  # (rows, m): numpy is fastest with the long axis last
    targets: Array  # (m, ...)


class LipschitzConstants(NamedTuple):
    """Lipschitz constants L of the loss gradient in ω. Step sizes above 2/L diverge."""

    per_point: float  # the maximum over single points
    mean: float  # for the mean loss

    @classmethod
    def from_jacobian(cls, jacobian: Array, curvature: float) -> Self:
        """Compute from the (parameters, m) `jacobian` ∂f/∂ω and the `curvature` ∂²L/∂f²."""
        gram = jacobian @ jacobian.T if len(jacobian) < jacobian.shape[1] else jacobian.T @ jacobian
        max_squared_norm = np.einsum("pm,pm->m", jacobian, jacobian).max()
        return cls(
            curvature * max_squared_norm,
            curvature * np.linalg.eigvalsh(gram)[-1] / jacobian.shape[1],
        )


class DifferentiableModel(ABC):
    """A family's functions, parameterized by one flat dimensionless vector ω."""

    initial_weights: Array  # the simplest function, or a random one if that is a stationary point
    initialization_scale: Array | float = 0.0  # scale of a random perturbation of a fixed start
    divergence_threshold: ClassVar[float] = 1e6  # on the magnitude of any parameter

    def __init__(self, sample: Sample, loss: Loss) -> None:
        self.task, self.loss = sample.task, loss
        self.gradient_multiplier = 1 / loss.gradient_scale  # halves the squared loss

    @abstractmethod
    def encode_batch(self, points: Sample) -> EncodedBatch: ...

    @abstractmethod
    def forward(self, w: Array, inputs: Array) -> tuple[Array, Pullback]:
        """Return `Model.compute_output` in standardized units, and its pullback."""

    @abstractmethod
    def compute_lipschitz_constants(self, inputs: Array) -> LipschitzConstants: ...

    @abstractmethod
    def build_model(self, w: Array) -> Model:
        """Return the model with parameters `w`, in the data's own units."""

    def whiten(self, points: Sample) -> Self | None:
        """Return the same functions in coordinates that are uncorrelated on `points`, if any."""
        return None

    def build_steps(self, states: dict[int, Array]) -> list[IterationStep]:
        """Convert `states`, which maps step numbers to ω, into iteration steps."""
        return [
            IterationStep(step_number, self.build_model(w)) for step_number, w in states.items()
        ]

    def split_into_batches(self, points: Sample, batch_size: int) -> list[EncodedBatch]:
        return [
            self.encode_batch(points.take_rows(rows))
            for rows in iterate_chunks(points.n, batch_size)
        ]

    def compute_gradient(self, w: Array, inputs: Array, targets: Array) -> Array:
        """Return the summed loss gradient. A step uses it times `gradient_multiplier`."""
        output, pullback = self.forward(w, inputs)
        return pullback(self.loss.compute_gradient(self.task, targets, output))

    def compute_sequential_gradients(
        self, w: Array, batch: EncodedBatch, step_sizes: Array
    ) -> Array:
        """Return the (m, parameters) gradients of one SGD pass over `batch`, starting at `w`."""
        gradients = np.empty((len(step_sizes), len(w)))
        inputs, targets = batch.inputs.T.copy()[..., None], batch.targets[:, None]
        for k, step_size in enumerate(step_sizes.tolist()):
            if k % 8 == 0:
                checkpoint(k / len(step_sizes))
            gradients[k] = gradient = self.compute_gradient(w, inputs[k], targets[k])
            w = w - step_size * gradient
        return gradients

    def has_diverged(self, w: Array) -> Array:
        """Return whether the vector `w`, or each row of a matrix, has diverged."""
        return np.asarray(~(np.abs(w) < self.divergence_threshold).all(axis=-1))


class SupervisedDifferentiableModel(DifferentiableModel):
    """A model whose sums represent class scores, or (y − mean)/target_scale.

    ω holds any hidden weights, and then each column's output weights, intercept first. In `forward`
    it may have leading batch axes.
    """

    hidden_weight_count = 0

    def __init__(self, sample: Sample, loss: Loss) -> None:
        is_regression = sample.task == "regression"
        # A data value subtracts exactly, whereas a mean far from 0 is rounded.
        self._target_origin = float(sample.y.min()) if is_regression else 0.0
        offsets = sample.y - self._target_origin if is_regression else np.zeros(1)
        self._mean_target_offset = float(offsets.mean())
        self.target_scale = float(offsets.std()) or 1.0
        self.coding_matrix = build_coding_matrix(sample.class_count, type(loss))
        self.column_count = self.coding_matrix.shape[1]
        self._is_class_absent = sample.absent_class_mask
        super().__init__(sample, loss.with_target_scale(self.target_scale))

    def encode_targets(self, points: Sample) -> Array:
        if points.class_count:
            return points.y
        offsets = points.y - self._target_origin
        return np.asarray((offsets - self._mean_target_offset) / self.target_scale)

    def to_output(self, sums: Array) -> Array:
        """Convert (..., columns, m) `sums` to the shape of `Model.compute_output`."""
        return to_model_output(sums if self.task == "regression" else self.coding_matrix @ sums)

    def backpropagate_output(self, output_gradients: Array) -> Array:
        """Apply the pullback of `to_output` to `output_gradients`."""
        return (
            output_gradients[..., None, :]
            if self.task == "regression"
            else self.coding_matrix.T @ output_gradients.mT
        )

    def to_data_units(self, weights: Array) -> Array:
        """Convert (..., columns, size) `weights`, intercept first, to those of y or the scores."""
        weights = self.coding_matrix @ weights * self.target_scale
        weights[..., 0] += self._target_origin + self._mean_target_offset
        return suppress_absent_classes(weights, self._is_class_absent, self.loss)


class DifferentiableFamily(Family):
    """A family that can be fitted by following the gradient of a loss."""

    # The family's optimizer fields, which a principle's own descent overrides.
    optimizer_fields: ClassVar[frozenset[str]] = frozenset()
    # Whether the loss has plateaus, on which small steps stall.
    has_plateaus: ClassVar[bool] = False

    @abstractmethod
    def build_differentiable_model(
        self, sample: Sample, loss: Loss, streams: RandomStreams
    ) -> DifferentiableModel: ...

    def count_weights(self, shape: SampleShape) -> int:
        """Return an upper bound on the length of ω. Only for regression and classification."""
        raise NotImplementedError


def get_gradient_error(family: Family, loss: Loss) -> str | None:
    if not isinstance(family, DifferentiableFamily):
        return f"“{family.title}” is not fitted by moving parameters along a gradient."
    if isinstance(loss, ZeroOneLoss):
        return "The 0/1 loss is flat almost everywhere, so its gradient points nowhere."
    return None


def get_descent_overridden_fields(family: Family) -> set[str]:
    optimizer_fields = family.optimizer_fields if isinstance(family, DifferentiableFamily) else ()
    return {
        *optimizer_fields,
        *(family.penalty_fields if isinstance(family, PenalizableFamily) else ()),
    }


def list_recorded_steps(last_step: int, is_uniform: bool = False) -> list[int]:
    """Return step numbers from 0 to `last_step`, spaced geometrically unless `is_uniform`."""
    step_numbers = (
        np.linspace(0, last_step, 101)
        if is_uniform
        else np.geomspace(1, last_step, _MAX_RECORDED_STEPS)
    )
    return sorted({0, *np.rint(step_numbers).astype(int).tolist()})


def round_step_size(step_size: float) -> float:
    """Round a computed `step_size` to two significant digits."""
    return float(f"{step_size * (1 - 1e-6):.2g}")  # bias ties such as 0.125 downward


def format_divergence_note(step_number: int, parameter_label: str) -> str:
    return (
        f"The steps diverged after step {step_number:,}: each overshot by more than the last. "
        f"Try a smaller {parameter_label}."
    )
