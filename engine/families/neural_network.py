"""A network with one hidden layer: f(x) = v₀ + Σⱼ vⱼ·tanh(wⱼ₀ + wⱼ·x)."""

from collections import deque
from collections.abc import Iterator, Sequence
from copy import replace
from itertools import batched, groupby
from typing import Annotated, ClassVar, Self

import numpy as np
from msgspec import structs

from engine.core.config import Param
from engine.core.progress import checkpoint, track_subtask
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array, Sample, SampleShape, Task
from engine.core.splitting import split_rows
from engine.models.base import Model
from engine.models.capabilities import (
    IterationStep,
    IterativeFamily,
    NormPenalty,
    OrderedFamily,
    PenalizableFamily,
    PenalizedFits,
    Penalty,
)
from engine.models.differentiable import (
    BLOCK_SIZE,
    DifferentiableFamily,
    EncodedBatch,
    list_recorded_steps,
)
from engine.models.losses import HuberLoss, LogisticLoss, Loss, SquaredLoss

from .network_model import DifferentiableNetwork, NetworkModel

MAX_WEIGHTS = 1000
MAX_WORK = 3e9  # points × units × epochs: about half a minute
_HIDDEN_UNIT_COUNTS = (1, 2, 3, 4, 6, 8, 12, 16)
_MIN_POINTS_PER_WEIGHT = 2  # of a candidate in regression: nearer interpolation, fits diverge
# n·λ of the automatic weight decay in regression. Without it, large weights cancel at the points
# and diverge between and beyond them. A wrong class costs the same however large the score is.
_DEFAULT_DECAY = 0.03
_MAX_GROUP_SIZE = 32
_MAX_GROUP_ACTIVATIONS = 6 * BLOCK_SIZE  # beyond it, cache misses outweigh the calls saved
_MAX_HESSIAN_POINTS = 1000  # maximum points used to estimate the effective degrees of freedom


class NeuralNetwork(
    OrderedFamily, IterativeFamily, DifferentiableFamily, PenalizableFamily, tag="network"
):
    """A weighted sum of tanh units, each with a fitted position and slope."""

    title = "Neural network"
    losses: ClassVar[dict[Task, tuple[type[Loss], ...]]] = {
        "regression": (SquaredLoss, HuberLoss),
        "classification": (LogisticLoss, SquaredLoss),
    }
    caveat = (
        "A local optimum at best: descent ends after a set number of steps, and another start may "
        "end lower."
    )
    complexity_parameter = "hidden"
    is_nested = True
    components_title = "Hidden units"
    penalties: ClassVar[tuple[Penalty, ...]] = ("l2",)
    l2_description = "the sum of the squared weights, in the sample's standard units (weight decay)"
    optimizer_fields = frozenset({"epochs"})
    penalty_fields = frozenset({"strength"})
    has_plateaus = True

    hidden: Annotated[
        int,
        Param(1, 100, label="Hidden units", slider=(1, 30), help="The number of tanh units."),
    ] = 4
    epochs: Annotated[
        int,
        Param(
            1, 100_000, log=True, slider=(10, 3000),
            help="The most steps of L-BFGS, each of which looks at every point.",
        ),
    ] = 100  # fmt: skip
    strength: (
        Annotated[
            float,
            Param(
                0, 1000, label="Weight decay", log=True, slider=(1e-6, 1),
                help="The weight λ of a penalty on the squared weights, or 0 for none; left out, "
                "0.03/n in regression, and 0 for classes or under maximum likelihood.",
            ),
        ]
        | None
    ) = None  # fmt: skip
    start_seed: Annotated[
        int,
        Param(
            0, 999_999, slider=(0, 99), rare=True, help="Other first weights, on the same sample."
        ),
    ] = 0

    def format_caption(self) -> str:
        return f"Network, {self.hidden} hidden unit{'s' * (self.hidden > 1)}"

    @property
    def no_likelihood_reason(self) -> str:  # type: ignore[override]
        reason = "With weight decay, the fit does not maximize the likelihood. Set it to 0."
        return reason if self.strength else ""

    def disable_default_penalty(self) -> Self:
        return structs.replace(self, strength=self.strength or 0.0)

    def resolve_loss_defaults(self, sample: Sample, loss: Loss) -> Self:
        return structs.replace(self, strength=self._resolve_strength(sample))

    def compute_norm_penalty(self, model: Model, sample: Sample, loss: Loss) -> NormPenalty | None:
        assert isinstance(model, NetworkModel)
        strength = self._resolve_strength(sample)
        return NormPenalty(strength, model.squared_norm) if strength else None

    def get_validation_error(self, shape: SampleShape) -> str | None:
        weight_count, caption = self.count_weights(shape), self.format_caption()
        if weight_count > MAX_WEIGHTS:
            return (
                f"“{caption}” has about {weight_count:,} weights on this data, and the limit is "
                f"{MAX_WEIGHTS:,}. Use fewer units."
            )
        if self._estimate_work(shape) > MAX_WORK:
            return (
                f"{self.epochs:,} epochs of “{caption}” on {shape.n:,} points would take "
                "too long. Use fewer points, units or epochs."
            )
        return super().get_validation_error(shape)

    def list_complexity_values(self, sample: Sample) -> Sequence[int]:
        shape = sample.shape
        return [
            h
            for h in _HIDDEN_UNIT_COUNTS
            if h <= 2 or self.with_complexity(h)._estimate_work(shape) < MAX_WORK / 20
        ]

    def list_supported_values(self, sample: Sample) -> Sequence[int]:
        values = self.list_complexity_values(sample)
        if sample.class_count:  # a wrong class costs the same however large the score is
            return values
        max_weights = sample.n / _MIN_POINTS_PER_WEIGHT
        return [
            h
            for h in values
            if h <= 2 or self.with_complexity(h).count_weights(sample.shape) <= max_weights
        ]

    def build_differentiable_model(
        self, sample: Sample, loss: Loss, streams: RandomStreams
    ) -> DifferentiableNetwork:
        return DifferentiableNetwork(self.hidden, self.start_seed, sample, loss, streams)

    def fit_steps(self, sample: Sample, loss: Loss, streams: RandomStreams) -> list[IterationStep]:
        sample = sample.sort_rows()
        network = self.build_differentiable_model(sample, loss, streams)
        recorded_steps, states = set(list_recorded_steps(self.epochs)), {0: network.initial_weights}
        for step_number, (w,) in enumerate(self._minimize(network, sample), 1):
            if step_number in recorded_steps:
                states[step_number] = w
        states[step_number] = w
        return network.build_steps(states)

    def fit(self, sample: Sample, loss: Loss, streams: RandomStreams) -> Model:
        sample = sample.sort_rows()
        network = self.build_differentiable_model(sample, loss, streams)
        return network.build_model(_run_to_completion(self._minimize(network, sample))[0])

    def get_group_size(self, loss: Loss, shape: SampleShape) -> int:
        if isinstance(loss, HuberLoss):  # its δ in standard units differs between samples
            return 1
        if (activation_count := shape.n * self.hidden) > BLOCK_SIZE:  # `fit` splits such a sample
            return 1
        return min(_MAX_GROUP_ACTIVATIONS // activation_count, _MAX_GROUP_SIZE)

    def fit_group(
        self, samples: Sequence[Sample], loss: Loss, streams: Sequence[RandomStreams]
    ) -> list[Model]:
        """Run one descent for all of `samples`: a small one's time is mostly numpy's overhead."""
        networks, batches = [], []
        for sample, sample_streams in zip(map(Sample.sort_rows, samples), streams, strict=True):
            networks.append(self.build_differentiable_model(sample, loss, sample_streams))
            batches.append(networks[-1].encode_batch(sample))
        initial_weights = np.stack([network.initial_weights for network in networks])
        stacked_batch = EncodedBatch(*map(np.stack, zip(*batches, strict=True)))
        strengths = np.full(len(samples), self._resolve_strength(samples[0]))
        decay = networks[0].build_decay(samples[0].n, strengths)
        weights = _run_to_completion(
            networks[0].descend(initial_weights, [stacked_batch], self.epochs, decay)
        )
        return [network.build_model(w) for network, w in zip(networks, weights, strict=True)]

    def predict_folds(
        self,
        model: Model,
        sample: Sample,
        loss: Loss,
        streams: RandomStreams,
        folds: Sequence[Array],
    ) -> Sequence[Array | None]:
        if (group_size := self.get_group_size(loss, sample.shape)) == 1:
            return super().predict_folds(model, sample, loss, streams, folds)
        outputs: list[Array | None] = []
        for _, equal_folds in groupby(folds, len):
            for group in batched(equal_folds, group_size, strict=False):
                with track_subtask(len(outputs), len(folds), len(group)):
                    splits = [split_rows(sample, rows) for rows in group]
                    fits = self.fit_group([s[0] for s in splits], loss, [streams] * len(group))
                for fit, (_, held_out) in zip(fits, splits, strict=True):
                    with track_subtask(len(outputs), len(folds), 0):
                        outputs.append(fit.compute_output(held_out.x))
        return outputs

    def fit_path(
        self,
        penalty: Penalty,
        strengths: Sequence[float],
        sample: Sample,
        loss: Loss,
        streams: RandomStreams,
    ) -> PenalizedFits:
        sample = sample.sort_rows()
        network = self.build_differentiable_model(sample, loss, streams)
        hessian_batch = network.encode_batch(
            sample.take_rows(slice(None, None, -(-sample.n // _MAX_HESSIAN_POINTS)))
        )
        group_size, fits = max(BLOCK_SIZE // (sample.n * self.hidden), 1), []
        # No warm starts: a larger λ can give zero weights, where the gradient vanishes.
        for group_start in range(0, len(strengths), group_size):
            group_strengths = np.array(strengths[group_start : group_start + group_size])
            with track_subtask(group_start // group_size, -(-len(strengths) // group_size)):
                final_weights = _run_to_completion(
                    network.minimize(sample, group_strengths, self.epochs)
                )
                for w, strength in zip(final_weights, group_strengths, strict=True):
                    checkpoint(1)
                    degrees_of_freedom = network.compute_degrees_of_freedom(
                        w, strength, hessian_batch
                    )
                    fits.append(replace(network.build_model(w), complexity=degrees_of_freedom))
        return PenalizedFits(fits, np.array([model.squared_norm for model in fits]))

    def _resolve_strength(self, sample: Sample) -> float:
        if self.strength is not None:
            return self.strength
        return 0.0 if sample.class_count else _DEFAULT_DECAY / sample.n

    def _minimize(self, network: DifferentiableNetwork, sample: Sample) -> Iterator[Array]:
        return network.minimize(sample, np.array([self._resolve_strength(sample)]), self.epochs)

    def count_weights(self, shape: SampleShape) -> int:
        return self.hidden * (1 + shape.input_count) + (1 + self.hidden) * max(shape.class_count, 1)

    def _estimate_work(self, shape: SampleShape) -> int:
        return (shape.n + 1000) * (self.hidden + 2 * shape.class_count + 2) * self.epochs


def _run_to_completion(states: Iterator[Array]) -> Array:
    return deque(states, maxlen=1)[0]
