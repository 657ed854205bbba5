"""Expectation–maximization for a mixture of normal densities.

A component's state is the matrix [[weight, μᵀ], [μ, Σ]]. With z = (1, u), its log density is linear
in the products z·zᵀ, and its next state follows from Σ responsibility × z·zᵀ. The E step and the M
step are thus one matrix product each, unless a component can be too narrow for their precision.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from engine.core.sample import Array
from engine.models.normals import FactoredCovariances, compute_outer_products

from .restarts import IterativeSolver, StepFunction
from .weighted_points import WeightedPoints

# Lower clip on ln(responsibility): underflow is slow, and would lead to 0/0.
_MIN_LOG_RESPONSIBILITY = -200.0
_MIN_UNCENTRED_VARIANCE = 1e-8  # below this, the products z·zᵀ lose over half the digits


class VarianceFloor(NamedTuple):
    """The constraint Σ ≥ `fraction` × diag(`spreads`²), in the points' standardized units."""

    fraction: float
    spreads: Array  # (d,)


def _pack_states(weights: Array, means: Array, covariances: Array) -> Array:
    states = np.empty((*weights.shape, means.shape[-1] + 1, means.shape[-1] + 1))
    states[..., 0, 0], states[..., 1:, 1:] = weights, covariances
    states[..., 0, 1:] = states[..., 1:, 0] = means
    return states


def build_spherical_states(means: Array, variances: Array) -> Array:
    """Return the states of equally weighted spherical components at (restarts, k, d) `means`."""
    restart_count, k, d = means.shape
    covariances = variances[:, None, None, None] * np.eye(d)
    return _pack_states(np.full((restart_count, k), 1 / k), means, covariances)


def compute_component_parameters(
    states: Array, floor: VarianceFloor
) -> tuple[Array, Array, FactoredCovariances]:
    """Return the weights, means and covariances of `states`, with `floor` applied.

    Clipping the eigenvalues gives the exact maximum of the M step under that constraint.
    """
    variances, axes = np.linalg.eigh(states[..., 1:, 1:] / compute_outer_products(floor.spreads))
    covariances = FactoredCovariances(floor.spreads, np.maximum(variances, floor.fraction), axes)
    return states[..., 0, 0], states[..., 0, 1:], covariances


def split_components(state: Array) -> Array:
    """Return k mixtures, each with one of the k components split along its principal axis.

    The two halves preserve the component's mean and covariance, so the density barely changes.
    """
    weights, means, covariances = state[:, 0, 0], state[:, 0, 1:], state[:, 1:, 1:]
    variances, axes = np.linalg.eigh(covariances)
    shifts = np.sqrt(np.maximum(variances[:, -1:], 0)) * axes[..., -1] / 2
    covariances = covariances - compute_outer_products(shifts)
    upper_halves = _pack_states(weights / 2, means + shifts, covariances)
    mixtures = np.array([[*state, half] for half in upper_halves])
    mixtures[np.diag_indices(len(state))] = _pack_states(weights / 2, means - shifts, covariances)
    return mixtures


def _compute_responsibilities(log_joint: Array, point_weights: Array) -> tuple[Array, Array]:
    """Return the risk and weighted responsibilities. Overwrites (restarts, k, m) `log_joint`."""
    max_log_joint = log_joint.max(axis=-2)
    log_joint -= max_log_joint[:, None]
    log_joint.clip(_MIN_LOG_RESPONSIBILITY, 0, out=log_joint)
    responsibilities = np.exp(log_joint, out=log_joint)
    normalizer = responsibilities.sum(axis=-2)
    responsibilities *= (point_weights / normalizer)[:, None]
    return -(np.log(normalizer) + max_log_joint) @ point_weights, responsibilities


def _convert_moments(moments: Array, origins: Array | float) -> Array:
    """Convert Σ responsibility × z·zᵀ, with z = (1, u − `origins`), to states."""
    weights = moments[..., 0, 0]
    normalized = moments / weights[..., None, None]
    shifts = normalized[..., 0, 1:]
    covariances = normalized[..., 1:, 1:] - compute_outer_products(shifts)
    return _pack_states(weights, origins + shifts, covariances)


def _build_em_step(floor: VarianceFloor, weighted_points: WeightedPoints, k: int) -> StepFunction:
    d = len(weighted_points.points)
    upper_rows, upper_columns = np.triu_indices(d + 1)
    packed_indices = np.empty((d + 1, d + 1), int)
    packed_indices[upper_rows, upper_columns] = np.arange(len(upper_rows))
    packed_indices[upper_columns, upper_rows] = np.arange(len(upper_rows))
    factors = np.where(upper_rows == upper_columns, -0.5, -1.0)

    def compute_products(points: Array, weights: Array) -> Array:
        z = np.vstack([np.ones_like(weights), points])
        block = np.empty((len(upper_rows), len(weights)))
        for i, start in enumerate(packed_indices.diagonal()):
            np.multiply(z[i], z[i:], out=block[start : start + d + 1 - i])
        return block

    iterate_blocks = weighted_points.build_feature_iterator(compute_products, len(upper_rows), k)

    def take_step(states: Array) -> tuple[Array, Array]:
        weights, means, covariances = compute_component_parameters(states, floor)
        whitening = covariances.whitening
        affine = np.concatenate([whitening @ -means[..., None], whitening], axis=-1)
        coefficients = (affine.mT @ affine)[..., upper_rows, upper_columns] * factors
        coefficients[..., 0] += np.log(weights) + covariances.log_peak_densities
        risk, sums = np.zeros(len(coefficients)), np.zeros(coefficients.shape)
        for block, point_weights in iterate_blocks():
            log_joint = coefficients.reshape(-1, len(block)) @ block
            block_risk, responsibilities = _compute_responsibilities(
                log_joint.reshape(len(coefficients), k, -1), point_weights
            )
            risk += block_risk
            sums += (responsibilities.reshape(len(log_joint), -1) @ block.T).reshape(sums.shape)
        return risk, _convert_moments(sums[..., packed_indices], 0.0)

    return take_step


def _build_centred_em_step(
    floor: VarianceFloor, weighted_points: WeightedPoints, k: int
) -> StepFunction:
    """Return a slower EM step that centres the points on each component's own mean."""
    size = len(weighted_points.points) + 1
    iterate_blocks = weighted_points.build_feature_iterator(
        lambda points, weights: np.vstack([np.ones_like(weights), points]), size, k * size
    )

    def take_step(states: Array) -> tuple[Array, Array]:
        weights, means, covariances = compute_component_parameters(states, floor)
        log_peaks = (np.log(weights) + covariances.log_peak_densities)[..., None]
        whitening, origins = covariances.whitening, np.insert(means, 0, 0, axis=-1)[..., None]
        risk, moments = np.zeros(len(states)), np.zeros(states.shape)
        for block, point_weights in iterate_blocks():
            z = block - origins
            log_joint = log_peaks - np.square(whitening @ z[..., 1:, :]).sum(axis=-2) / 2
            block_risk, responsibilities = _compute_responsibilities(log_joint, point_weights)
            risk += block_risk
            moments += (z * responsibilities[..., None, :]) @ z.mT
        return risk, _convert_moments(moments, means)

    return take_step


def _take_squarem_step(take_step: StepFunction, start: Array) -> tuple[Array, Array]:
    """Take two EM steps, then extrapolate quadratically if that lowers the risk (SQUAREM).

    Return the risk at `start` and the next state. Where components overlap, plain EM takes
    thousands of small steps in one direction.
    """
    risk, first_state = take_step(start)
    baseline_risk, second_state = take_step(first_state)
    first_difference = first_state - start
    second_difference = second_state - 2 * first_state + start
    ratio = np.linalg.norm(first_difference) / (np.linalg.norm(second_difference) + 1e-300)
    # Round down to a power of two, so that rounding errors do not affect the step length.
    step_length = 2.0 ** np.floor(np.log2(np.clip(ratio, 1, 1e4)))
    while step_length > 1:
        extrapolated_state = (
            start + 2 * step_length * first_difference + step_length**2 * second_difference
        )
        if extrapolated_state[..., 0, 0].min() > 0:
            extrapolated_risk, next_state = take_step(extrapolated_state)
            if extrapolated_risk < baseline_risk:
                return risk, next_state
        step_length /= 4
    return risk, second_state


def build_em_solver(floor: VarianceFloor) -> IterativeSolver:
    """Return an EM solver that keeps the covariances at or above `floor`."""
    needs_centring = floor.fraction * floor.spreads.min() ** 2 < _MIN_UNCENTRED_VARIANCE
    return IterativeSolver(
        partial(_build_centred_em_step if needs_centring else _build_em_step, floor),
        steps_per_round=6,
        tolerance=1e-6,
        max_iterations=300,
        accelerated_step=_take_squarem_step,
    )
