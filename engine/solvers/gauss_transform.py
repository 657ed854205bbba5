"""A binned Gauss transform: sums of Gaussians in linear time, in one or two inputs.

Points are binned on a grid with cubic B-spline weights, the grid is convolved with a Gaussian, and
the same splines interpolate the result. A spline's variance does not depend on its point's
position, so a slightly narrower Gaussian compensates for both. All weights are positive, so small
sums keep their relative accuracy: each point's contribution is accurate to 5e-5 within two
bandwidths, and to 7e-4 within four.
"""

import math
from collections.abc import Iterator
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from engine.core.lazy_dataclass import dataclass
from engine.core.progress import iterate_chunks
from engine.core.sample import Array

_NODES_PER_BANDWIDTH = 5
_MAX_NODES_PER_INPUT = 640
_CHUNK_SIZE = 1 << 14
_SPLINE_COEFFICIENTS = np.array([[1, -3, 3, -1], [4, 0, -6, 3], [1, 3, 3, -3], [0, 0, 0, 1]]) / 6


@dataclass(frozen=True, eq=False)
class GaussTransformGrid:
    """Evenly spaced nodes that cover a box. Points are given as columns: (inputs, n)."""

    low: Array
    step: float
    shape: tuple[int, ...]

    @classmethod
    def from_bounds(cls, low: Array, high: Array, bandwidth: float) -> GaussTransformGrid | None:
        """Return a grid from `low` to `high`, or None if it exceeds `_MAX_NODES_PER_INPUT`."""
        step = bandwidth / _NODES_PER_BANDWIDTH
        shape = tuple(int(width / step) + 5 for width in high - low)
        return cls(low, step, shape) if max(shape) <= _MAX_NODES_PER_INPUT else None

    def estimate_cost(self, point_count: int, channel_count: int) -> float:
        """Return the cost for `point_count` points and queries, in pairs of a direct sum."""
        spline_cost = point_count * 4 ** len(self.shape) / 2
        convolution_cost = math.prod(self.shape) * sum(self.shape) / 200
        return float(channel_count * (spline_cost + convolution_cost) + max(self.shape) ** 2 / 4)

    def bin_points(self, x: Array, values: Array) -> Array:
        """Return (1 + channels, *shape) node sums: the count of `x`, then sums of `values`."""
        node_sums = np.zeros((1 + len(values), math.prod(self.shape)))
        if len(self.shape) == 1:
            # The splines are cubics, so they need only each cell's sums of 1, t, t² and t³.
            # In two inputs there would be 16 such sums for each of many more cells.
            moments = np.zeros((4, *node_sums.shape))
            for chunk in iterate_chunks(x.shape[1], _CHUNK_SIZE):
                cells, powers = _compute_cell_powers(self._to_grid_coordinates(x[0, chunk], 0))
                for sums, power in zip(moments, powers, strict=True):
                    _scatter_add(sums, cells, power, values[:, chunk])
            contributions = np.matvec(_SPLINE_COEFFICIENTS, moments.T).T
            for offset, node_contributions in enumerate(contributions):
                node_sums[:, offset:] += node_contributions[:, : self.shape[0] - offset]
            return node_sums
        for chunk in iterate_chunks(x.shape[1], _CHUNK_SIZE):
            channels = values[:, chunk].astype(float)
            for offset, cells, weights in self._iterate_stencil(x[:, chunk]):
                _scatter_add(node_sums[:, offset:], cells, weights, channels)
        return node_sums.reshape(-1, *self.shape)

    def compute_sums(self, node_sums: Array, queries: Array) -> Array:
        """Return the (1 + channels, m) Gaussian sums at `queries` of the binned `node_sums`."""
        if len(self.shape) == 1:
            gaussian_filter = _build_gaussian_filter(self.shape[0])
            convolved = np.array([np.convolve(gaussian_filter, row, "valid") for row in node_sums])
        else:
            rows, columns = _find_nonzero_slices(node_sums)
            row_convolution = _build_convolution_matrix(self.shape[0])[:, rows].copy()
            column_convolution = _build_convolution_matrix(self.shape[1])[columns].copy()
            convolved = row_convolution @ node_sums[:, rows, columns] @ column_convolution
            convolved = convolved.reshape(len(node_sums), -1)
        sums = np.zeros((len(node_sums), queries.shape[1]))
        for chunk in iterate_chunks(queries.shape[1], _CHUNK_SIZE):
            for offset, cells, weights in self._iterate_stencil(queries[:, chunk]):
                for total, channel in zip(sums, convolved, strict=True):
                    total[chunk] += weights * channel[offset:].take(cells)
        return sums

    def compute_sums_on_grid(self, node_sums: Array, axes: tuple[Array, ...]) -> Array:
        """Return `compute_sums` at `build_grid_points(axes)`, interpolating one input at a time."""
        if len(axes) == 1:
            return self.compute_sums(node_sums, axes[0][None])
        interpolation_matrices, nonzero_slices = [], _find_nonzero_slices(node_sums)
        for i, axis in enumerate(axes):
            cells, weights = _compute_spline_weights(self._to_grid_coordinates(axis, i))
            convolution = _build_convolution_matrix(self.shape[i])
            rows = convolution[cells[:, None] + np.arange(4), nonzero_slices[i]]
            interpolation_matrices.append((weights.T[:, None] @ rows)[:, 0])
        x1_matrix, x2_matrix = interpolation_matrices
        grid_sums: Array = x2_matrix @ node_sums[:, *nonzero_slices].mT @ x1_matrix.T
        return grid_sums.reshape(len(node_sums), -1)

    def _to_grid_coordinates(self, coordinates: Array, input_index: int) -> Array:
        """Return `coordinates` in grid steps from the first node of input `input_index`."""
        position: Array = coordinates - self.low[input_index]
        position *= 1 / self.step
        return position

    def _iterate_stencil(self, points: Array) -> Iterator[tuple[int, Array, Array]]:
        """Yield (flat offset, cells, weights) for each of the 4 or 16 nodes around `points`."""
        cells, weights = _compute_spline_weights(self._to_grid_coordinates(points[0], 0))
        if len(points) == 1:
            yield from ((i, cells, weights[i]) for i in range(4))
            return
        columns, column_weights = _compute_spline_weights(self._to_grid_coordinates(points[1], 1))
        cells = cells * self.shape[1] + columns
        for i, j in product(range(4), repeat=2):
            yield i * self.shape[1] + j, cells, weights[i] * column_weights[j]


def _scatter_add(sums: Array, cells: Array, weights: Array, values: Array) -> None:
    """At `cells`, add `weights` to the first row of `sums` and weight × value to the others."""
    np.add.at(sums[0], cells, weights)
    for total, channel in zip(sums[1:], values, strict=True):
        np.add.at(total, cells, weights * channel)


def _find_nonzero_slices(node_sums: Array) -> list[slice]:
    """Return the row and column slices outside which `node_sums` is zero."""
    nonzero_masks = (node_sums[0].any(axis=other_axis) for other_axis in (1, 0))
    return [slice(mask.argmax(), len(mask) - mask[::-1].argmax()) for mask in nonzero_masks]


def _compute_cell_powers(position: Array) -> tuple[Array, Array]:
    """Return each position's cell, and the (4, n) powers of its fractional part t."""
    powers = np.empty((4, len(position)))
    cells = np.floor(position, out=powers[0]).astype(np.intp)
    t = np.subtract(position, powers[0], out=powers[1])
    np.multiply(np.square(t, out=powers[2]), t, out=powers[3])
    powers[0] = 1
    return cells, powers


def _compute_spline_weights(position: Array) -> tuple[Array, Array]:
    """Return the first of the four nodes around each position, and their (4, n) weights."""
    cells, powers = _compute_cell_powers(position)
    return cells, _SPLINE_COEFFICIENTS @ powers


def _build_gaussian_filter(node_count: int) -> Array:
    """Return the filter over node offsets that, convolved with two splines, gives exp(−r²/2)."""
    # In steps, each spline adds 1/3 to the variance and −1/30 to the fourth cumulant.
    variance = _NODES_PER_BANDWIDTH**2 - 2 / 3
    z2 = np.arange(1 - node_count, node_count) ** 2 / variance
    edgeworth = 1 + (z2 * z2 - 6 * z2 + 3) / (24 * 15 * variance**2)
    # The clip keeps products out of the subnormal range, which is slow.
    filter_weights: Array = np.exp(np.maximum(-z2 / 2, -320)) * edgeworth
    return filter_weights * (_NODES_PER_BANDWIDTH / math.sqrt(variance))


def _build_convolution_matrix(node_count: int) -> Array:
    """Return the symmetric matrix that convolves with `_build_gaussian_filter(node_count)`."""
    return sliding_window_view(_build_gaussian_filter(node_count), node_count)[::-1]
