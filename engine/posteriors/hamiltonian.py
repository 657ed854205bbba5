"""A Markov transition for many states at once: Hamiltonian Monte Carlo on ω, then τ and σ."""

import math
from typing import NamedTuple, Self

import numpy as np

from engine.core.progress import checkpoint
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array

from .target_density import States, TargetDensity

TARGET_ACCEPTANCE = 0.8
_TRAJECTORY_LENGTH = 1.6  # a quarter period, which decorrelates a standard normal
_SCALE_UPDATE_COUNT = 3


class MassMatrix(NamedTuple):
    """An approximation of the posterior precision, diagonal in the information's eigenvectors.

    It depends on τ and σ, which is valid because they are constant along a trajectory.
    """

    eigenvalues: Array
    eigenvectors: Array  # in columns

    @classmethod
    def from_information(cls, information: Array) -> Self:
        """Average the (states, weights, weights) `information`: a chain moves between modes."""
        eigenvalues, eigenvectors = np.linalg.eigh(information.mean(axis=0))
        return cls(np.maximum(eigenvalues, 0), eigenvectors)

    def compute_diagonal(self, data_precisions: Array, prior_precisions: Array) -> Array:
        prior_term = prior_precisions @ np.square(self.eigenvectors)
        return np.asarray(data_precisions * self.eigenvalues + prior_term + 1e-12)


class Transition(NamedTuple):
    states: States
    misfit: Array
    acceptance: Array  # each trajectory's probability of acceptance


class HamiltonianKernel(NamedTuple):
    """Leaves `target` at inverse temperature `beta` invariant."""

    target: TargetDensity
    mass: MassMatrix
    step_size: float  # in posterior standard deviations as `mass` has them
    max_leapfrog_steps: int
    beta: float = 1.0

    def advance(
        self, states: States, misfit: Array, streams: RandomStreams, name: str, progress: float
    ) -> Transition:
        """Make one transition with the stream `name`, and report the fraction `progress`."""
        size, count = self.target.size, len(misfit)
        normal = streams.draw_normal(name, count, size + 2 * _SCALE_UPDATE_COUNT + 1)
        uniform = streams.draw_uniform(f"{name} tests", _SCALE_UPDATE_COUNT + 3, count)
        with np.errstate(all="ignore"):  # a divergent proposal is NaN or infinite, and rejected
            weights, energy_error, new_misfit = self._integrate(
                states, misfit, normal[:, :size], uniform[0], progress
            )
            acceptance = np.exp(-np.where(np.isnan(energy_error), np.inf, energy_error).clip(0))
            is_accepted = uniform[1] < acceptance
            states = states._replace(
                weights=np.where(is_accepted[:, None], weights, states.weights)
            )
            misfit = np.where(is_accepted, new_misfit, misfit)
            if self.target.is_free.any():
                states, misfit = self._update_scales(states, misfit, normal[:, size:], uniform[2:])
        return Transition(states, misfit, acceptance)

    def _integrate(
        self, states: States, misfit: Array, momentum: Array, jitter: Array, progress: float
    ) -> tuple[Array, Array, Array]:
        """Return the weights after a leapfrog trajectory, its energy error, and their misfit."""
        target, mass, (weights, log_scales) = self.target, self.mass, states
        data_precisions = self.beta * np.exp(-2 * log_scales[:, 1:])
        prior_precisions = target.compute_precisions(log_scales, self.beta)
        gradient_factors = data_precisions * target.model.gradient_multiplier
        # Random step sizes avoid periodic orbits, and let some steps enter narrow regions.
        steps = self.step_size * (0.4 + 1.2 * jitter[:, None])
        steps = steps / np.sqrt(mass.compute_diagonal(data_precisions, prior_precisions))
        length = _TRAJECTORY_LENGTH if target.is_linear else math.inf
        step_count = math.ceil(min(length / self.step_size, self.max_leapfrog_steps))

        def compute_energy() -> Array:
            quadratic = np.vecdot(prior_precisions * weights, weights) + np.vecdot(
                momentum, momentum
            )
            return np.asarray(data_precisions[:, 0] * misfit + quadratic / 2)

        def compute_impulse() -> Array:
            checkpoint(progress)
            gradient = gradient_factors * target.compute_leapfrog_gradient(weights)
            return np.asarray(steps * ((gradient + prior_precisions * weights) @ mass.eigenvectors))

        initial_energy = compute_energy()
        momentum = momentum - compute_impulse() / 2
        for _ in range(step_count):
            weights = weights + (steps * momentum) @ mass.eigenvectors.T
            impulse = compute_impulse()
            momentum -= impulse
        momentum += impulse / 2
        misfit = target.compute_misfit(weights)
        return weights, compute_energy() - initial_energy, misfit

    def _update_scales(
        self, states: States, misfit: Array, normal: Array, uniform: Array
    ) -> tuple[States, Array]:
        """Make Metropolis steps in ln τ and ln σ, then one that rescales τ with its weights.

        The last step crosses the funnel at small τ, where τ given ω can hardly move.
        """
        target, (weights, log_scales) = self.target, states
        scaled_count = int(target.is_scaled.sum())
        widths = 1.2 * target.is_free / np.sqrt([scaled_count + 1, self.beta * target.n + 1])
        log_density = target.compute_log_density(states, misfit, self.beta)
        for index in range(_SCALE_UPDATE_COUNT):
            proposal = log_scales + widths * normal[:, 2 * index : 2 * index + 2]
            new_density = target.compute_log_density(States(weights, proposal), misfit, self.beta)
            is_accepted = np.log(uniform[index]) < new_density - log_density
            log_scales = np.where(is_accepted[:, None], proposal, log_scales)
            log_density = np.where(is_accepted, new_density, log_density)
        if target.is_free[0]:
            shift = 0.7 * normal[:, -1:]
            rescaled = States(
                weights * np.exp(shift * target.is_scaled), log_scales + shift * [1, 0]
            )
            new_misfit = target.compute_misfit(rescaled.weights)
            new_density = target.compute_log_density(rescaled, new_misfit, self.beta)
            log_jacobian = scaled_count * shift[:, 0]
            is_accepted = np.log(uniform[-1]) < new_density + log_jacobian - log_density
            weights = np.where(is_accepted[:, None], rescaled.weights, weights)
            log_scales = np.where(is_accepted[:, None], rescaled.log_scales, log_scales)
            misfit = np.where(is_accepted, new_misfit, misfit)
        return States(weights, log_scales), misfit
