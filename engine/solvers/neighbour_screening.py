"""Exact nearest neighbours in many inputs, screened by a single-precision matrix product."""

import math

import numpy as np

from engine.core.sample import Array

_MAX_GROUP_SIZE = 32
_MAX_QUERY_NORM = 1e12  # in units of the points' range; its square is far from overflow
_PADDING_DISTANCE = 1e30


class NeighbourScreen:
    """Selects candidates by approximate distances, with a margin for their rounding error."""

    def __init__(self, x: Array) -> None:
        self._x = x
        self._origin = np.median(x[:: len(x) // 64 + 1], axis=0)
        u = x - self._origin
        self._scale = float(np.abs(u).max()) or 1.0
        u /= self._scale
        # The product's error is below this fraction of |q|² + |x|². Discounting |x|² by it lets
        # the margin depend on the near points only, however large an outlier is.
        self._relative_error = (x.shape[1] + 6) * float(np.finfo(np.float32).eps)
        self._terms = np.zeros((x.shape[1] + 1, len(x) + _MAX_GROUP_SIZE), np.float32)
        self._terms[:-1, : len(x)] = -2 * u.T
        self._terms[-1] = _PADDING_DISTANCE
        self._terms[-1, : len(x)] = (1 - self._relative_error) * np.vecdot(u, u)

    def find_nearest(self, queries: Array, count: int) -> tuple[Array, Array] | None:
        """Return the (m, `count`) ascending distances and indices of each query's nearest points.

        Return None if single precision leaves too many candidates.
        """
        if (candidates := self._select_candidates(queries, count)) is None:
            return None
        rows, columns = candidates
        offsets = self._x.take(columns, axis=0)
        offsets -= queries.take(rows, axis=0)
        starts = rows.searchsorted(np.arange(len(queries) + 1))
        squared_distances = np.full((len(queries), np.diff(starts).max()), np.inf)
        positions = np.arange(len(rows)) - starts.take(rows)
        squared_distances[rows, positions] = np.einsum("ij,ij->i", offsets, offsets)
        order = squared_distances.argsort(axis=1)[:, :count]
        distances = np.sqrt(np.take_along_axis(squared_distances, order, axis=1))
        return distances, columns.take(starts[:-1, None] + order)

    def _select_candidates(self, queries: Array, count: int) -> tuple[Array, Array] | None:
        """Return (query, point) index pairs, by query, that include the `count` nearest points."""
        n, m = len(self._x), len(queries)
        u = (queries - self._origin) / self._scale
        if not np.abs(u).max() < _MAX_QUERY_NORM:
            return None
        query_terms = np.ones((m, len(self._terms)), np.float32)
        query_terms[:, :-1] = u
        group_size = min(max(round(0.7 * math.sqrt(n / count)), 1), _MAX_GROUP_SIZE)
        group_count = -(-n // group_size)
        # |q − x|² − |q|². The `count`-th smallest of the groups' minima bounds that of all points.
        scores = query_terms @ self._terms[:, : group_size * group_count]
        minima = scores.reshape(m, group_size, group_count).min(axis=1)
        limits = np.partition(minima, count - 1, axis=1)[:, count - 1]
        squared_norms = np.vecdot(u, u)
        margins = 8 * self._relative_error * (squared_norms + np.abs(limits + squared_norms))
        limits = (limits + margins + 1 / _PADDING_DISTANCE).astype(np.float32)
        rows, groups = np.divmod(np.flatnonzero(minima <= limits[:, None]), group_count)
        if len(rows) > m * (2 * count + 16):
            return None
        first_indices = rows * scores.shape[1] + groups
        indices = first_indices[:, None] + np.arange(group_size) * group_count
        is_candidate = scores.take(indices) <= limits.take(rows)[:, None]
        rows, columns = np.divmod(indices.compress(is_candidate.ravel()), scores.shape[1])
        return rows, columns
