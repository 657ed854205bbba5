"""Gaussian kernel sums over all pairs of points, with the exponents from one matrix product."""

import math
from typing import Self

import numpy as np

from engine.core.lazy_dataclass import dataclass
from engine.core.progress import iterate_chunks, track_subtask
from engine.core.sample import Array

_MIN_EXPONENT = -500  # subnormal numbers are 100 times slower
MIN_ACCURATE_SUM = math.exp(_MIN_EXPONENT + 50)
# In squared bandwidths from the mean. An exponent's rounding error is about 1e-16 times this.
_MAX_SQUARED_NORM = 2000
_BLOCK_PAIRS, _MIN_BLOCK_ROWS = 1 << 15, 16  # so that a block fits in the CPU cache


def factorize_exponents(
    queries: Array, points: Array, max_squared_norm: float
) -> tuple[Array, Array] | None:
    """Return the rows (q, −½|q|², 1) and the columns (x, 1, −½|x|²), whose product is −½|q − x|².

    Return None if a row of `queries` or `points` exceeds `max_squared_norm`.
    """
    query_norms, point_norms = (np.einsum("ij,ij->i", u, u) for u in (queries, points))
    if not np.append(point_norms, query_norms).max() <= max_squared_norm:
        return None
    return (
        np.column_stack([queries, -0.5 * query_norms, np.ones(len(queries))]),
        np.vstack([points.T, np.ones(len(points)), -0.5 * point_norms]),
    )


@dataclass(frozen=True, eq=False)
class DenseGaussianSums:
    """Each method returns (1 + channels, queries) sums: Σ K, then Σ K·value."""

    query_terms: Array  # (queries, inputs + 2)
    point_terms: Array  # (inputs + 2, n)
    channels: Array  # (n, 1 + channels)

    @classmethod
    def from_points(cls, x: Array, values: Array, queries: Array, bandwidth: float) -> Self | None:
        """Return None if a point is so far from the mean that the product would lose precision."""
        origin = x.mean(axis=0)
        u, v = (x - origin) / bandwidth, (queries - origin) / bandwidth
        if not (factors := factorize_exponents(v, u, _MAX_SQUARED_NORM)):
            return None
        return cls(*factors, np.column_stack([np.ones(len(u)), values.T]))

    def sum_all_points(self) -> Array:
        blocks = iterate_chunks(len(self.query_terms), self._block_size)
        sums = [self._compute_weights(rows, 0) @ self.channels for rows in blocks]
        return np.concatenate(sums).T

    def sum_other_points(self) -> Array:
        """Exclude each point from its own sums. The queries must be the points."""
        sums = np.zeros_like(self.channels)
        for rows in iterate_chunks(len(sums), self._block_size):
            weights = self._compute_weights(rows, rows.start)
            np.fill_diagonal(weights, 0)
            sums[rows] += weights @ self.channels[rows.start :]
            sums[rows.stop :] += weights[:, len(weights) :].T @ self.channels[rows]  # by symmetry
        return sums.T

    def sum_other_groups(self, group_sizes: list[int]) -> Array:
        """Exclude each consecutive group from its own sums. The queries must be the points."""
        sums, stop = np.zeros_like(self.channels), 0
        for index, size in enumerate(group_sizes[:-1]):
            start, stop = stop, stop + size
            with track_subtask(index, len(group_sizes) - 1):
                for chunk in iterate_chunks(size, self._block_size):
                    rows = slice(start + chunk.start, min(start + chunk.stop, stop))
                    weights = self._compute_weights(rows, stop)
                    sums[rows] += weights @ self.channels[stop:]
                    sums[stop:] += weights.T @ self.channels[rows]  # by symmetry
        return sums.T

    @property
    def _block_size(self) -> int:
        return max(_BLOCK_PAIRS // len(self.channels), _MIN_BLOCK_ROWS)

    def _compute_weights(self, rows: slice, first_column: int) -> Array:
        exponents = self.query_terms[rows] @ self.point_terms[:, first_column:]
        weights: Array = np.exp(np.maximum(exponents, _MIN_EXPONENT, out=exponents), out=exponents)
        return weights
