"""Detect where a formula is undefined or unbounded, including at isolated points."""

import itertools

import numpy as np

from engine.core.sample import Array, ColumnNames
from engine.models.base import build_grid_points

from .formula import ParsedFormula

_MAX_FUNCTION_VALUE = 1e50  # so that squared errors and their variance stay finite
_MAX_CANDIDATES = 16  # per critical subexpression


def get_domain_error(formula: ParsedFormula, low: float, high: float) -> str | None:
    """Return an error if `formula` is undefined or unbounded for inputs in [`low`, `high`]."""
    side_length = 2049 if formula.input_count == 1 else 129
    grid = build_grid_points((np.linspace(low, high, side_length),) * formula.input_count)
    zeros = [
        _find_zero_candidates(subexpression, grid, side_length)
        for subexpression in formula.critical_subexpressions
    ]
    candidates = np.concatenate([grid[:0], *zeros])

    # Approach each candidate from several directions: one distant point, then ever closer ones.
    directions = np.array(list(itertools.product(*[(-1, 1), (-0.7, 0.7)][: formula.input_count])))
    distances = (high - low) * np.array([0.03, *np.logspace(-7, -11, 5)])
    approach_offsets = directions[:, None] * distances[:, None]
    approach_points = np.clip(candidates[:, None, None] + approach_offsets, low, high)

    points = np.concatenate([grid, candidates, approach_points.reshape(-1, formula.input_count)])
    magnitudes = np.abs(formula(points))
    if np.isnan(magnitudes).any():
        reason, location = "has no finite value at", points[np.isnan(magnitudes).argmax()]
    elif (is_pole := _is_divergent(formula(approach_points), magnitudes[: len(grid)])).any():
        reason, location = "grows without bound near", candidates[is_pole.argmax()]
    elif magnitudes.max() > _MAX_FUNCTION_VALUE:
        reason, location = f"exceeds {_MAX_FUNCTION_VALUE:g} at", points[magnitudes.argmax()]
    else:
        return None
    location = np.where(np.abs(location) < 1e-9 * (high - low), 0, location)
    names = ColumnNames.build_default(formula.input_count).inputs
    location_text = ", ".join(
        f"{name} = {value:.4g}" for name, value in zip(names, location, strict=True)
    )
    return (
        f"The formula {reason} {location_text}, and the inputs can fall anywhere from {low:.4g} to "
        f"{high:.4g}. Change the formula or the inputs."
    )


def _find_zero_candidates(subexpression: ParsedFormula, grid: Array, side_length: int) -> Array:
    """Return the lowest local minima of |subexpression| on `grid`, refined to full precision."""
    input_count, low, high = subexpression.input_count, grid.min(), grid.max()
    magnitudes = np.abs(subexpression(grid))
    padded = np.pad(magnitudes.reshape((side_length,) * input_count), 1, constant_values=np.inf)
    # A minimum along any one input counts, since in two inputs the zeros form curves.
    is_local_minimum = np.zeros_like(padded, dtype=bool)
    for axis in range(input_count):
        previous, following = np.roll(padded, 1, axis), np.roll(padded, -1, axis)
        is_local_minimum |= (padded < previous) & (padded <= following)
    rows = np.flatnonzero(is_local_minimum[(slice(1, -1),) * input_count])
    minimizers = grid[rows[np.argsort(magnitudes[rows])[:_MAX_CANDIDATES]]]

    stencil = build_grid_points((np.linspace(-1, 1, 17),) * input_count)
    offsets = stencil * (high - low) / (side_length - 1)
    for zoom in 8.0 ** np.arange(17):
        trial_points = np.clip(minimizers[:, None] + offsets / zoom, low, high)
        best_indices = np.abs(subexpression(trial_points)).argmin(axis=-1)
        minimizers = trial_points[np.arange(len(minimizers)), best_indices]
    return minimizers


def _is_divergent(values: Array, grid_magnitudes: Array) -> Array:
    """Return whether each candidate diverges, from (candidates, directions, steps) `values`.

    Even ln|x|, the weakest singularity, has increments that do not shrink. Increments that are
    tiny relative to `grid_magnitudes` are rounding error. Near a repeated root of an expanded
    polynomial, rounding hides the increments, but the values are still extremely large.
    """
    # The 0.9 quantile. `np.quantile` imports `numpy.ma`, which would delay the start-up.
    rank = int(0.9 * (grid_magnitudes.size - 1))
    typical_magnitude = np.partition(grid_magnitudes, rank, axis=None)[rank]
    far_values, near_values = values[..., :1], values[..., 1:]
    far_magnitudes = np.maximum(np.abs(far_values), max(typical_magnitude, 1))
    is_huge = (np.abs(near_values) > 1e9 * far_magnitudes).any(axis=-1)
    increments = np.diff(near_values)
    increments *= np.sign(increments[..., :1])
    is_growing = (increments[..., 1:] > 0.9 * increments[..., :-1]).all(axis=-1)
    is_growing &= increments[..., -1] > 1e-3 * typical_magnitude
    return np.asarray((is_growing | is_huge).any(axis=-1))
