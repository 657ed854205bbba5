"""The Markov chains of the displayed model, and the posterior density of two weights."""

from typing import NamedTuple

import numpy as np

from engine.core.progress import checkpoint
from engine.core.sample import Array
from engine.models.base import build_grid_points, softmax
from engine.posteriors.chains import Chains
from engine.posteriors.sampled import SampledPosterior
from engine.posteriors.target_density import States
from engine.principles.bayes import BayesResult

from .context import DiagnosticContext

_NODE_COUNT = 60
_SCALE_NODE_COUNT = 14


class PosteriorPlane(NamedTuple):
    """The chains and the posterior in two coordinates, with an unknown τ and σ integrated out."""

    is_line: bool  # if so, the coordinates are the intercept and the slope, and otherwise ω
    positions: Array  # (steps, chains, 2)
    axes: tuple[Array, Array]
    probabilities: Array  # (rows, columns), of the cell around each node


class ChainDiagnostics(NamedTuple):
    chains: Chains
    plane: PosteriorPlane | None  # only for two weights


def compute_chain_diagnostics(context: DiagnosticContext[BayesResult]) -> ChainDiagnostics:
    """Return the displayed model's chains, which a comparison runs only for its best model."""
    result = context.principle_result
    comparison = result.mixture.comparison
    posterior = (
        comparison.posteriors[context.learner_result.displayed_index]
        if comparison
        else result.mixture.posteriors[0]
    )
    posterior = result.requested_principle.add_chains(context.problem, posterior)
    assert isinstance(posterior, SampledPosterior) and posterior.chains
    chains = posterior.chains

    def compute_diagnostics() -> ChainDiagnostics:
        plane = _compute_plane(posterior, chains) if chains.target.size == 2 else None
        return ChainDiagnostics(chains, plane)

    return context.get_or_compute(chains, compute_diagnostics)


def _compute_plane(posterior: SampledPosterior, chains: Chains) -> PosteriorPlane:
    target = chains.target
    # A line's coefficients are an affine function of ω, which three points determine.
    corners = np.eye(3, 2, -1)
    coefficients = [target.model.build_model(w).coefficients for w in corners]
    images = np.array([c for c in coefficients if c is not None and c.shape == (2,)])
    is_line = len(images) == 3 and np.linalg.cond(images[1:] - images[0]) < 1e8
    origin, *ends = images if is_line else corners
    matrix = np.array(ends) - origin
    particles = posterior.particles.weights @ matrix + origin
    centre, radius = particles.mean(axis=0), 6 * particles.std(axis=0)
    x, y = np.linspace(centre - radius, centre + radius, _NODE_COUNT).T
    weights = (build_grid_points((x, y)) - origin) @ np.linalg.inv(matrix)
    misfit = np.concatenate(list(map(target.compute_misfit, np.split(weights, _NODE_COUNT))))
    scale_axes = tuple(
        np.linspace(values.min() - 0.3, values.max() + 0.3, _SCALE_NODE_COUNT)
        if is_free
        else values[:1]
        for values, is_free in zip(posterior.particles.log_scales.T, target.is_free, strict=True)
    )
    log_densities = np.full(len(weights), -np.inf)
    for log_scales in build_grid_points(scale_axes):
        checkpoint()
        log_joint = target.compute_log_density(States(weights, log_scales), misfit)
        log_densities = np.logaddexp(log_densities, log_joint)
    probabilities = softmax(log_densities).reshape(_NODE_COUNT, -1)
    return PosteriorPlane(is_line, chains.states.weights @ matrix + origin, (x, y), probabilities)
