"""The evidence by sequential Monte Carlo, which anneals particles from prior to posterior."""

import math
from typing import NamedTuple

import numpy as np

from engine.core.errors import Refusal
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array
from engine.models.base import log_sum_exp, softmax

from .hamiltonian import TARGET_ACCEPTANCE, HamiltonianKernel, MassMatrix
from .target_density import States, TargetDensity

POPULATION_COUNT = 8  # resampled separately, so that their spread gives the standard error
_MIN_POPULATION_SIZE, _MAX_POPULATION_SIZE = 16, 64
_POPULATION_WORK = 12_000  # particles × points × weights; below this, numpy's overhead dominates
_MIN_EFFECTIVE_FRACTION = 0.96  # of the particles, after one increment of β
_MAX_STAGES = 1500
_MAX_LEAPFROG_STEPS = 8
_MASS_UPDATE_INTERVAL = 4
_INCREMENT_FRACTIONS = np.geomspace(1, 1e-3, 25)


class AnnealingResult(NamedTuple):
    log_evidence: float
    standard_error: float  # of `log_evidence`
    particles: States  # equally weighted posterior draws
    population_states: States  # one draw of each population


def anneal_particles(target: TargetDensity, streams: RandomStreams) -> AnnealingResult:
    work = target.n * (target.size if not target.is_linear else target.size / 4)
    population_size = int(
        np.clip(_POPULATION_WORK / work, _MIN_POPULATION_SIZE, _MAX_POPULATION_SIZE)
    )
    shape = POPULATION_COUNT, population_size
    states = target.draw_reference(math.prod(shape), streams, "particles")
    misfit = target.compute_misfit(states.weights)
    beta, step_size = 0.0, 0.5
    log_weights = np.zeros(shape)  # each row's mean weight estimates the normalizing constant
    for stage in range(_MAX_STAGES):
        log_ratios = target.compute_log_ratio(states, misfit).reshape(shape)
        increment = _find_increment(log_ratios, 1 - beta)
        beta = 1.0 if increment == 1 - beta else beta + increment
        log_weights += increment * log_ratios
        name = f"annealing {stage}"
        indices = _resample_populations(log_weights, streams, name, is_forced=beta == 1)
        states, misfit = states.select(indices), misfit[indices]
        if stage % _MASS_UPDATE_INTERVAL == 0:
            information = target.compute_information(states.weights[::population_size])
            mass = MassMatrix.from_information(information)
        kernel = HamiltonianKernel(target, mass, step_size, _MAX_LEAPFROG_STEPS, beta)
        states, misfit, acceptance = kernel.advance(states, misfit, streams, name, beta**0.25)
        step_size = min(step_size * math.exp(acceptance.mean() - TARGET_ACCEPTANCE + 0.1), 1)
        if beta == 1:
            break
    else:
        raise Refusal(
            f"The sampler did not get from the prior to the posterior in {_MAX_STAGES:,} stages. "
            "Use a prior width τ and a noise σ nearer the scale of y, or leave them on auto."
        )
    log_estimates = log_weights[:, 0]
    # The jackknife, unlike the delta method, grows without limit when one population dominates.
    held_out = log_sum_exp(np.where(np.eye(POPULATION_COUNT), -np.inf, log_estimates))
    pooled_indices = _resample_systematically(softmax(log_weights.ravel()), 0.5)
    return AnnealingResult(
        float(log_sum_exp(log_estimates)) - math.log(POPULATION_COUNT),
        math.sqrt((POPULATION_COUNT - 1) * held_out.var()),
        states.select(pooled_indices),
        states.select(population_size * np.argsort(-log_estimates)),
    )


def _find_increment(log_ratios: Array, max_increment: float) -> float:
    """Return the largest increment of β on a geometric grid that keeps the weights nearly equal."""
    while True:
        increments = max_increment * _INCREMENT_FRACTIONS
        weights = softmax(increments[:, None] * log_ratios.ravel())
        is_allowed = np.vecdot(weights, weights) * log_ratios.size < 1 / _MIN_EFFECTIVE_FRACTION
        max_increment = float(increments[is_allowed.argmax() if is_allowed.any() else -1])
        if is_allowed.any() or max_increment < 1e-200:
            return max_increment


def _resample_populations(
    log_weights: Array, streams: RandomStreams, name: str, is_forced: bool
) -> Array:
    """Return the particles' ancestors, and equalize `log_weights` in the resampled populations."""
    indices = np.arange(log_weights.size).reshape(log_weights.shape)
    weights, population_size = softmax(log_weights), log_weights.shape[1]
    offsets = streams.draw_uniform(f"{name} ancestors", len(weights), 1)
    is_degenerate = np.vecdot(weights, weights) * population_size > 1.5
    for row in np.flatnonzero(is_degenerate | is_forced):
        indices[row] = indices[row, _resample_systematically(weights[row], offsets[row, 0])]
        log_weights[row] = log_sum_exp(log_weights[row]) - math.log(population_size)
    return indices.ravel()


def _resample_systematically(probabilities: Array, offset: float) -> Array:
    positions = (np.arange(len(probabilities)) + offset) / len(probabilities)
    return np.asarray(probabilities.cumsum()[:-1].searchsorted(positions))
