"""Sample a function for a 3-D surface, without aliasing at its discontinuities."""

import numpy as np

from engine.core.sample import Array
from engine.core.smoothing import blur_grid
from engine.models.base import Model
from engine.sources.base import GroundTruth
from fdgui.figures.evaluation_grid import NodeGrid, cache_per_object, evaluate_on_grid

_MIN_FLAT_FRACTION = 0.3  # of adjacent nodes that are equal, in a piecewise constant function
_MIN_ALIGNED_FRACTION = 0.88  # of the jumps that continue in the next row or column, as a tree's do
_BLUR_PASS_COUNT = 6  # on the doubled grid: a standard deviation of 0.87 cells


@cache_per_object
def sample_surface(function: Model | GroundTruth, grid: NodeGrid) -> Array:
    """Like `evaluate_on_grid`, but supersample and filter a function with oblique steps.

    A mesh can follow a step only along its own lines, so any other would be a row of teeth.
    """
    values = evaluate_on_grid(function, grid)
    if not (np.isfinite(values).all() and _has_oblique_steps(values)):
        return values
    fine_grid = NodeGrid(grid.x, grid.y, (2 * grid.size[0] - 1, 2 * grid.size[1] - 1), 2)
    fine_values = function.compute_output_on_grid(fine_grid.axes)
    fine_values = fine_values.reshape(*fine_grid.size[::-1], *values.shape[2:])
    return blur_grid(fine_values, _BLUR_PASS_COUNT)[::2, ::2]


def _has_oblique_steps(values: Array) -> bool:
    values = np.atleast_3d(values)
    jumps = [(v[:, 1:] != v[:, :-1]).any(axis=-1) for v in (values, values.swapaxes(0, 1))]
    if max(mask.mean() for mask in jumps) > 1 - _MIN_FLAT_FRACTION:
        return False
    continued_count = sum(int((mask[1:] & mask[:-1]).sum()) for mask in jumps)
    return continued_count < _MIN_ALIGNED_FRACTION * sum(int(mask[1:].sum()) for mask in jumps)
