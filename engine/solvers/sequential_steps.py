"""One-sample gradient steps under the squared loss, without a Python loop over the points.

The gradient is linear in the weights. With d the change of the weights so far, point k has the
output gradient sₖ = gₖ + 2·d·xₖ, and its step is d ← d − γₖ·sₖ·xₖ.
"""

from math import isqrt

import numpy as np

from engine.core.progress import iterate_chunks
from engine.core.sample import Array

_MAX_SCAN_SIZE = 10  # features: a scan costs their square per point
_MIN_SCAN_POINTS = 2000
_TRIANGULAR_BLOCK_SIZE = 100


def compute_output_gradients(x: Array, initial_gradients: Array, step_sizes: Array) -> Array:
    """Return the (columns, m) sₖ for (size, m) `x`. `initial_gradients` are the gₖ, at d = 0."""
    if len(x) <= _MAX_SCAN_SIZE and x.shape[1] >= _MIN_SCAN_POINTS:
        return _scan_affine_maps(x, initial_gradients, step_sizes)
    from scipy.linalg.lapack import dtrtrs

    # Step j subtracts 2·γⱼ·(xⱼ·xₖ)·sⱼ from each later sₖ: a triangular system gives them all.
    gradients, steps = initial_gradients.copy(), 2 * step_sizes * x
    doubled_change = np.zeros((len(gradients), len(x)))
    for rows in iterate_chunks(x.shape[1], _TRIANGULAR_BLOCK_SIZE):
        block, block_steps = x[:, rows], steps[:, rows].T
        right_sides = gradients[:, rows] + doubled_change @ block
        solution, _ = dtrtrs((block_steps @ block).T, right_sides.T, lower=True, unitdiag=True)
        gradients[:, rows] = solution.T
        doubled_change -= solution.T @ block_steps
    return gradients


def _scan_affine_maps(x: Array, initial_gradients: Array, step_sizes: Array) -> Array:
    """Split the points into runs, compute all runs' affine maps of d at once, and chain them."""
    (size, point_count), column_count = x.shape, len(initial_gradients)
    run_length = isqrt(point_count // 4)
    run_count = -(-point_count // run_length)

    def split_runs(values: Array) -> Array:
        """Return (run_length, rows, run_count) values, padded with zeros."""
        padded = np.zeros((len(values), run_count * run_length))
        padded[:, :point_count] = values
        return padded.reshape(-1, run_count, run_length).transpose(2, 0, 1).copy()

    inputs, offsets = split_runs(x), split_runs(initial_gradients)
    steps = inputs * split_runs(2 * step_sizes[None])
    # The first `size` rows respond to a unit 2·d at the start of a run, and the rest to the gₖ.
    maps = np.repeat(np.eye(size + column_count, size)[..., None], run_count, axis=2)
    responses = np.empty((run_length, size + column_count, run_count))
    for response, step_inputs, offset, step in zip(responses, inputs, offsets, steps, strict=True):
        np.einsum("ijr,jr->ir", maps, step_inputs, out=response)
        response[size:] += offset
        maps -= response[:, None] * step
    starts = np.zeros((run_count + 1, column_count, size + column_count))
    starts[..., size:] = np.eye(column_count)
    for index, run_map in enumerate(maps.transpose(2, 0, 1).copy()):
        starts[index + 1, :, :size] = starts[index].dot(run_map)
    gradients = np.einsum("cir,tir->ctr", starts[:-1].transpose(1, 2, 0).copy(), responses)
    return np.asarray(gradients.mT.reshape(column_count, -1)[:, :point_count])
