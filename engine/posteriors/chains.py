"""Several Markov chains, tuned in a warm-up, with their convergence diagnostics."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from engine.core.lazy_dataclass import dataclass
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array
from engine.models.base import softmax
from engine.solvers.chain_diagnostics import compute_effective_sample_size, compute_split_r_hat

from .hamiltonian import TARGET_ACCEPTANCE, HamiltonianKernel, MassMatrix
from .target_density import States, TargetDensity

MAX_R_HAT = 1.05
MIN_EFFECTIVE_SIZE = 100
_WARM_UP_STEPS = 100
_MASS_UPDATE_STEPS = (0, 10, 30, 60)
_MAX_LEAPFROG_STEPS = 40
_MAX_MONITORED_POINTS = 20


class ChainSettings(NamedTuple):
    chain_count: int
    draw_count: int  # per chain, after the warm-up
    step_size: float | None  # None tunes it in the warm-up


class Convergence(NamedTuple):
    """The diagnostics of each of several quantities."""

    r_hat: Array
    effective_size: Array

    @classmethod
    def from_draws(cls, draws: Array) -> Convergence:
        return cls(compute_split_r_hat(draws), compute_effective_sample_size(draws))


@dataclass(frozen=True, eq=False)
class Chains:
    target: TargetDensity
    states: States  # (steps, chains, ...), from the start and including the warm-up
    first_draw: int  # the first step after the warm-up
    acceptance: float  # the mean probability of accepting a trajectory, after the warm-up
    step_size: float

    @property
    def draws(self) -> States:
        """The (draws × chains, ...) states after the warm-up, chain by chain."""
        kept = self.states.select(slice(self.first_draw, None))
        return States(*(np.concatenate(array.swapaxes(0, 1)) for array in kept))

    @cached_property
    def monitored_rows(self) -> Array:
        """The training points at which the predictions are monitored."""
        n = self.target.n
        return np.linspace(0, n - 1, min(n, _MAX_MONITORED_POINTS)).round().astype(int)

    @cached_property
    def predictions(self) -> Array:
        """The (steps, chains, points) standardized f, or probability of the point's own class."""
        target, rows = self.target, self.monitored_rows
        inputs = target.batch.inputs[:, rows]
        outputs = np.stack(
            [target.model.forward(w, inputs)[0] for w in self.states.weights.swapaxes(0, 1)], 1
        )
        if target.is_regression:
            return outputs
        return np.asarray(softmax(outputs)[..., np.arange(len(rows)), target.batch.targets[rows]])

    @cached_property
    def weight_convergence(self) -> Convergence:
        return Convergence.from_draws(self.states.weights[self.first_draw :])

    @cached_property
    def prediction_convergence(self) -> Convergence:
        """Unlike a network's weights, predictions do not depend on the order or sign of units."""
        return Convergence.from_draws(self.predictions[self.first_draw :])


def run_chains(
    target: TargetDensity, states: States, settings: ChainSettings, streams: RandomStreams
) -> Chains:
    """Run one chain from each of `states`."""
    misfit, history, acceptances = target.compute_misfit(states.weights), [states], []
    step_size = settings.step_size or 0.3
    step_count, window_start = _WARM_UP_STEPS + settings.draw_count, 0
    for step in range(step_count):
        if step in _MASS_UPDATE_STEPS:
            window = history[window_start :: 1 + (step - window_start) // 10]
            information = target.compute_information(np.concatenate([s.weights for s in window]))
            mass, window_start = MassMatrix.from_information(information), step
        kernel = HamiltonianKernel(target, mass, step_size, _MAX_LEAPFROG_STEPS)
        states, misfit, acceptance = kernel.advance(
            states, misfit, streams, f"chains {step}", step / step_count
        )
        history.append(states)
        if step >= _WARM_UP_STEPS:
            acceptances.append(acceptance)
        elif settings.step_size is None:
            gain = (2 + step - window_start) ** -0.5
            factor = float(np.exp(gain * (acceptance.mean() - TARGET_ACCEPTANCE)))
            step_size = min(step_size * factor, 0.8)
    return Chains(
        target,
        States(*map(np.stack, zip(*history, strict=True))),
        _WARM_UP_STEPS + 1,
        float(np.mean(acceptances)),
        step_size,
    )
