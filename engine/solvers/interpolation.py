"""Adaptive cubic interpolation of an expensive function on a regular grid.

Where the estimated error exceeds the tolerance, the grid step is halved, until there would be about
as many nodes as remaining points. The function is evaluated directly at those points.
"""

from collections.abc import Callable

import numpy as np

from engine.core.progress import iterate_chunks, track_subtask
from engine.core.sample import Array

from .pairwise_distances import MAX_LOW_DIMENSION

MAX_EXACT_POINTS = 500  # up to this many points are always evaluated directly

# Row k holds the weights of the nodes at −1, 0, 1 and 2 in the coefficient of tᵏ.
_CUBIC_COEFFICIENTS = np.linalg.inv(np.vander([-1, 0, 1, 2], increasing=True))
_MAX_CELLS_PER_INPUT = 1e8


def interpolate_function(
    function: Callable[[Array], Array],
    x: Array,
    step: float,
    tolerance: Callable[[Array], Array],
    is_shift_invariant: bool = False,
) -> Array:
    """Approximate `function` at (m, inputs) points `x`, starting from a grid spacing of `step`.

    `function` returns (m, channels) values; `tolerance(values)` returns the allowed errors, as
    (m, channels) or (m, 1). If `is_shift_invariant`, only a channel's difference from the largest
    channel needs that accuracy.
    """
    point_count, input_count = x.shape
    if point_count <= MAX_EXACT_POINTS or input_count > MAX_LOW_DIMENSION:
        return function(x)
    columns = np.ascontiguousarray(x.T)
    # Nodes are integer multiples of `step`, so all calls and refinement levels share them.
    low = np.floor(columns.min(axis=1) / step)
    grid_coordinates = np.maximum(columns / step - low[:, None], 0)
    if not grid_coordinates.max() < _MAX_CELLS_PER_INPUT:
        return function(x)
    cell_corners = grid_coordinates.astype(np.int64)
    shape = tuple(cell_corners.max(axis=1) + 4)
    flat_corners = np.ravel_multi_index(tuple(cell_corners), shape)
    cells, cell_indices = np.unique(flat_corners, return_inverse=True)
    stencil_offsets = np.ravel_multi_index(tuple(np.indices((4,) * input_count)), shape)
    nodes, node_indices = np.unique(np.add.outer(cells, stencil_offsets), return_inverse=True)
    if 2 * len(nodes) > point_count:
        return function(x)

    with track_subtask(0, 2):
        node_values = function(step * (low + np.stack(np.unravel_index(nodes, shape), axis=-1) - 1))
    stencils = node_values[node_indices]  # (cells, 4, ..., channels)
    checked_stencils = _subtract_largest_channel(stencils) if is_shift_invariant else stencils
    # A quadratic's error is 1/16 of the third difference, and the cubic's is smaller.
    grid_axes = tuple(range(1, input_count + 1))
    errors = sum(
        np.abs(np.diff(checked_stencils, 3, axis)).max(axis=grid_axes) / 16 for axis in grid_axes
    )
    values = np.empty((point_count, node_values.shape[1]))
    for chunk in iterate_chunks(point_count, 1 << 13):
        partial_values = stencils[cell_indices[chunk]]
        for t in grid_coordinates[:, chunk] - cell_corners[:, chunk]:
            powers = np.stack([np.ones_like(t), t, t * t, t * t * t], axis=-1)
            node_weights = powers @ _CUBIC_COEFFICIENTS
            partial_values = np.einsum("mk,mk...->m...", node_weights, partial_values)
        values[chunk] = partial_values
    is_inaccurate = ~(np.asarray(errors)[cell_indices] <= tolerance(values)).all(axis=1)
    if is_inaccurate.any():
        with track_subtask(1, 2):
            values[is_inaccurate] = interpolate_function(
                function, x[is_inaccurate], step / 2, tolerance, is_shift_invariant
            )
    return values


def _subtract_largest_channel(stencils: Array) -> Array:
    """Subtract from each cell's stencil the channel that is largest at the cell's corners."""
    grid_axes = tuple(range(1, stencils.ndim - 1))
    corner_sums = stencils[:, *[slice(1, 3)] * len(grid_axes)].sum(grid_axes, keepdims=True)
    largest_channels = corner_sums.argmax(axis=-1, keepdims=True)
    return np.asarray(stencils - np.take_along_axis(stencils, largest_channels, axis=-1))
