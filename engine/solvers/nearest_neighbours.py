"""Sums over the k nearest neighbours, with ties at the k-th distance weighted equally."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from engine.core.progress import iterate_chunks, track_subtask
from engine.core.sample import Array
from engine.models.base import build_grid_points

from .duplicates import group_duplicate_rows
from .neighbour_screening import NeighbourScreen
from .pairwise_distances import MAX_LOW_DIMENSION, NeighbourPairs

_TILE_SIDE = 5  # a tile has the square of this many queries
_MIN_TILED_QUERIES = 500
# A k-d tree is fastest up to these limits; above them, blockwise distances are.
_MAX_TREE_NEIGHBOURS = 64
_MAX_TREE_INPUTS = 4
_MIN_SCREENED_POINTS_PER_NEIGHBOUR = 8  # with fewer, screening removes too few candidates
_MIN_SCREENED_QUERIES = 12  # fewer do not repay the screen's construction
_MAX_SCREENED_PAIRS = 1 << 19  # in one block
_CHUNK_SIZE = 1 << 15


class NeighbourTable(NamedTuple):
    """The nearest distinct points of each query, in ascending order of distance."""

    distances: Array  # (m, neighbours)
    indices: Array  # −1 for a point that is absent


class NeighbourSums:
    """A sample's distinct points, each with its number of copies and the sum of their values."""

    def __init__(self, x: Array, values: Array) -> None:
        """`x` is (n, inputs) and `values` is (channels, n)."""
        order, starts = group_duplicate_rows(x)
        self._x = x.take(order.take(starts), axis=0)
        self._order = order
        self._point_sums = np.empty((len(starts), 1 + len(values)))
        self._point_sums[:, 0] = np.diff(starts, append=len(x))
        for column, channel in zip(self._point_sums.T[1:], values, strict=True):
            column[:] = np.add.reduceat(channel[order], starts, dtype=float)

    def locate_points(self) -> Array:
        """Return the index among the distinct points of each row of the sample."""
        point_indices = np.empty_like(self._order)
        point_indices[self._order] = np.arange(len(self._x)).repeat(
            self._point_sums[:, 0].astype(int)
        )
        return point_indices

    def find_table(self, queries: Array, search_size: int) -> NeighbourTable:
        shape = len(queries), min(search_size, len(self._x))
        table = NeighbourTable(np.empty(shape), np.empty(shape, np.int32))

        def store_rows(rows: Array, distances: Array, neighbour_indices: Array) -> None:
            table.distances[rows], table.indices[rows] = distances, neighbour_indices

        self._find_neighbours(queries, np.arange(len(queries)), shape[1], store_rows)
        return table

    def evaluate_at(
        self, queries: Array, k_values: Sequence[int], table: NeighbourTable | None = None
    ) -> Array:
        """Return (len(k_values), m, 1 + channels): neighbour counts, then their values' sums.

        The count is k, unless more than k points tie for nearest: then each has full weight.
        In several inputs, only the queries for which `table` has too few points are searched.
        """
        sums = np.empty((len(k_values), len(queries), self._point_sums.shape[1]))
        if self._x.shape[1] == 1:
            self._search_1d(queries, np.array(k_values), sums)
        elif len(k_values) == 1 and self._get_tile_search_size(queries, k_values[0]):
            return self._evaluate_by_tiles(queries, _pack_tiles(queries), k_values[0])[None]
        else:
            self._search_nd(queries, np.array(k_values), sums, table)
        return sums

    def evaluate_on_grid(self, axes: tuple[Array, ...], k: int) -> Array:
        """Return `evaluate_at` for one `k` at `build_grid_points(axes)`."""
        queries = build_grid_points(axes)
        if not self._get_tile_search_size(queries, k):
            return np.asarray(self.evaluate_at(queries, [k])[0])
        columns, rows = (_split_evenly(np.arange(len(axis)), _TILE_SIDE) for axis in axes)
        tiles = len(axes[0]) * rows[:, None, :, None] + columns[:, None, :]
        return self._evaluate_by_tiles(queries, tiles.reshape(-1, _TILE_SIDE**2), k)

    def _get_tile_search_size(self, queries: Array, k: int) -> int | None:
        """Return how many neighbours a tile of `queries` needs; None if tiles are not faster."""
        if queries.shape[1] != 2 or len(queries) < _MIN_TILED_QUERIES or k >= len(self._x):
            return None
        points_per_tile = len(self._x) * _TILE_SIDE**2 / len(queries)
        search_size = round((math.sqrt(k) + 0.75 + 1.15 * math.sqrt(points_per_tile)) ** 2)
        return min(search_size, len(self._x)) if search_size <= 4 * k + 8 else None

    def _evaluate_by_tiles(self, queries: Array, tiles: Array, k: int) -> Array:
        """Return the sums at `queries`, which the rows of indices `tiles` group by proximity.

        Each tile shares one search, for somewhat more than k neighbours of its centre.
        """
        sums = np.empty((len(queries), self._point_sums.shape[1]))
        search_size = self._get_tile_search_size(queries, k)
        assert search_size
        coordinates = np.ascontiguousarray(queries.T)
        with track_subtask(0, 2):
            for chunk in iterate_chunks(
                len(tiles), 2 * _CHUNK_SIZE // (search_size * tiles.shape[1])
            ):
                sums[tiles[chunk]] = self._search_tiles(
                    coordinates.take(tiles[chunk], axis=1), k, search_size
                )
        with track_subtask(1, 2):
            fallback_indices = np.flatnonzero(sums[:, 0] != k)
            fallback_sums = np.empty((1, len(fallback_indices), sums.shape[1]))
            self._search_nd(queries[fallback_indices], np.array([k]), fallback_sums, None)
        sums[fallback_indices] = fallback_sums[0]
        return sums

    def _search_tiles(self, coordinates: Array, k: int, search_size: int) -> Array:
        """Return the sums at (2, tiles, queries) `coordinates`.

        The count is other than `k` where the tile's search is inconclusive.
        """
        centres = coordinates.mean(axis=2)
        u, v = coordinates - centres[..., None]
        distances, neighbour_indices = self._tree.query(centres.T, search_size)
        squared_offsets = u**2 + v**2
        neighbour_offsets = self._x.take(neighbour_indices, axis=0) - centres.T[:, None]
        # |q − x|² − |q|² = |x|² − 2 q·x, with q and x measured from the centre.
        query_terms = np.stack([np.ones_like(u), -2 * u, -2 * v], axis=-1)
        neighbour_terms = [distances**2, neighbour_offsets[..., 0], neighbour_offsets[..., 1]]
        squared_distances = query_terms @ np.stack(neighbour_terms, axis=-2)
        sorted_distances = np.sort(squared_distances)
        is_neighbour = squared_distances <= sorted_distances[..., k - 1, None]
        sums = is_neighbour @ self._point_sums.take(neighbour_indices, axis=0)
        radius = np.sqrt(np.abs(sorted_distances[..., k - 1] + squared_offsets))
        next_distance = np.sqrt(np.abs(sorted_distances[..., k] + squared_offsets))
        search_radius, offsets = distances[..., -1:], np.sqrt(squared_offsets)
        if search_size < len(self._x):  # a point that was not found is at least this far away
            next_distance = np.minimum(next_distance, search_radius - offsets)
        reach, magnitudes = search_radius + offsets, np.abs(centres).sum(axis=0)[:, None]
        min_gap = 1e-7 * reach + 2 * _compute_tie_tolerance(magnitudes, reach)
        sums[..., 0] *= next_distance - radius > min_gap
        return np.asarray(sums)

    def _search_nd(
        self, queries: Array, k_values: Array, sums: Array, table: NeighbourTable | None
    ) -> None:
        magnitudes = np.abs(queries) @ np.ones(queries.shape[1])
        is_pending = np.ones(len(queries), bool)

        def store_sums(rows: Array, distances: Array, neighbour_indices: Array) -> None:
            sums[:, rows], is_pending[rows] = self._sum_neighbours(
                k_values, magnitudes[rows], distances.T, neighbour_indices.T
            )

        # Neighbour k + 1 reveals a tie; a tie that reaches the last one found needs a wider search.
        search_size, round_number = int(k_values.max()) + 1, 1
        if table:
            size = min(search_size, len(self._x))
            for chunk in iterate_chunks(len(queries), _CHUNK_SIZE // size):
                is_present = table.indices[chunk] >= 0
                is_sufficient = is_present.sum(axis=1) >= size
                is_used = is_present & (is_present.cumsum(axis=1) <= size) & is_sufficient[:, None]
                rows = chunk.start + np.flatnonzero(is_sufficient)
                store_sums(rows, *(part[chunk][is_used].reshape(-1, size) for part in table))
        while is_pending.any():
            with track_subtask(2**round_number - 2, 2**round_number):
                rows = np.flatnonzero(is_pending)
                self._find_neighbours(queries, rows, min(search_size, len(self._x)), store_sums)
            search_size, round_number = 2 * search_size, round_number + 1

    def _find_neighbours(
        self,
        queries: Array,
        query_indices: Array,
        search_size: int,
        callback: Callable[[Array, Array, Array], None],
    ) -> None:
        """Call `callback(rows, distances, indices)` by chunk, with the `search_size` nearest."""

        def process_block(
            candidate_indices: Array, distance_chunks: Iterator[tuple[Array, Array]]
        ) -> None:
            for rows, squared_distances in distance_chunks:
                order = _argsort_smallest(squared_distances, search_size)
                distances = np.sqrt(np.take_along_axis(squared_distances, order, 1))
                callback(rows, distances, candidate_indices.take(order))

        n, input_count = self._x.shape
        if search_size > _MAX_TREE_NEIGHBOURS or input_count > _MAX_TREE_INPUTS:
            pairs = NeighbourPairs(self._x, queries, process_block, search_size)
            is_selective = n >= _MIN_SCREENED_POINTS_PER_NEIGHBOUR * search_size
            is_small = len(query_indices) < _MIN_SCREENED_QUERIES
            if input_count <= MAX_LOW_DIMENSION or is_small or not is_selective:
                pairs.visit_blocks(query_indices)
                return
            rejected_rows = [query_indices[:0]]
            for chunk in iterate_chunks(len(query_indices), _MAX_SCREENED_PAIRS // n):
                rows = query_indices[chunk]
                if nearest := self._screen.find_nearest(queries.take(rows, axis=0), search_size):
                    callback(rows, *nearest)
                else:
                    rejected_rows.append(rows)
            pairs.visit_blocks(np.concatenate(rejected_rows))
            return
        chunk_size = 2 * _CHUNK_SIZE // (search_size * queries.shape[1] ** 2)
        for chunk in iterate_chunks(len(query_indices), chunk_size):
            rows = query_indices[chunk]
            callback(rows, *self._tree.query(queries.take(rows, axis=0), range(1, search_size + 1)))

    def _sum_neighbours(
        self, k_values: Array, magnitude: Array, sorted_distances: Array, neighbour_indices: Array
    ) -> tuple[Array, Array]:
        """Return sums over (search_size, m) sorted neighbours, and which queries need more."""
        search_size = len(sorted_distances)
        prefix_sums = np.zeros((1 + search_size, len(magnitude), self._point_sums.shape[1]))
        np.cumsum(self._point_sums.take(neighbour_indices, axis=0), axis=0, out=prefix_sums[1:])
        prefix_lengths = np.minimum(k_values, search_size)
        neighbour_sums = prefix_sums[prefix_lengths]
        kth_distances = sorted_distances[prefix_lengths - 1]
        # Usually the first k have no duplicates, and neighbour k + 1 is not tied with them.
        gaps = sorted_distances[np.minimum(k_values, search_size - 1)] - kth_distances
        is_untied = gaps > _compute_tie_tolerance(magnitude, kth_distances)
        is_untied &= neighbour_sums[..., 0] == k_values[:, None]
        needs_wider_search = np.zeros(len(magnitude), bool)
        for i in np.flatnonzero(~is_untied.all(axis=1)):
            tied_indices = np.flatnonzero(~is_untied[i])
            kth_ranks = (prefix_sums[1:, tied_indices, 0] < k_values[i]).sum(axis=0)
            radius = sorted_distances[kth_ranks, tied_indices]
            tie_tolerance = _compute_tie_tolerance(magnitude[tied_indices], radius)
            tied_distances = sorted_distances[:, tied_indices]
            closer_counts = (tied_distances < radius - tie_tolerance).sum(axis=0)
            within_counts = (tied_distances <= radius + tie_tolerance).sum(axis=0)
            neighbour_sums[i, tied_indices] = _apportion_ties(
                k_values[i],
                prefix_sums[closer_counts, tied_indices],
                prefix_sums[within_counts, tied_indices],
            )
            needs_wider_search[tied_indices] |= within_counts == search_size
        return neighbour_sums, needs_wider_search & (search_size < len(self._x))

    @cached_property
    def _screen(self) -> NeighbourScreen:
        return NeighbourScreen(self._x)

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import cKDTree

        return cKDTree(self._x, balanced_tree=False)

    def _search_1d(self, queries: Array, k_values: Array, sums: Array) -> None:
        """Fill `sums` for one input, where neighbours are consecutive and prefix sums apply."""
        x, order = self._x[:, 0], queries[:, 0].argsort()
        repeated_x = np.repeat(x, self._point_sums[:, 0].astype(int))

        def sum_interval(low: Array, high: Array) -> Array:
            start, stop = x.searchsorted(low), x.searchsorted(high, "right")
            stop = np.maximum(start, stop)
            coarse, fine = (
                prefix_sums.take(stop, 0) - prefix_sums.take(start, 0)
                for prefix_sums in self._prefix_sums
            )
            return np.asarray(coarse + fine)

        for i, k in enumerate(k_values):
            # The window of k advances at the midpoint of the points that leave and enter it.
            midpoints = (repeated_x[k:] + repeated_x[:-k]) / 2
            with track_subtask(i, len(k_values)):
                for chunk in iterate_chunks(len(order), 1 << 14):
                    q = queries[order[chunk], 0]
                    first = midpoints.searchsorted(q)
                    radius = np.maximum(q - repeated_x[first], repeated_x[first + k - 1] - q)
                    tie_tolerance = _compute_tie_tolerance(np.abs(q), radius) + np.finfo(float).tiny
                    inner, outer = radius - tie_tolerance, radius + tie_tolerance
                    closer_sums = sum_interval(q - inner, q + inner)
                    within_sums = sum_interval(q - outer, q + outer)
                    sums[i, order[chunk]] = _apportion_ties(k, closer_sums, within_sums)

    @cached_property
    def _prefix_sums(self) -> list[Array]:
        """Prefix sums of `_point_sums` as an exact part and a remainder, to avoid cancellation."""
        table = np.pad(self._point_sums, ((1, 0), (0, 0)))
        rounding_offset = 2 * np.abs(table).sum(axis=0)
        coarse = (table + rounding_offset) - rounding_offset
        table -= coarse
        return [np.cumsum(component, axis=0, out=component) for component in (coarse, table)]


def _split_evenly(indices: Array, row_length: int) -> Array:
    """Return `indices` in rows of `row_length`. The last index is repeated to fill the last row."""
    return np.pad(indices, (0, -len(indices) % row_length), "edge").reshape(-1, row_length)


def _pack_tiles(queries: Array) -> Array:
    """Return rows of indices of nearby (m, 2) `queries`, by sort-tile-recursive packing."""
    strip_length = _TILE_SIDE**2 * math.isqrt(len(queries) // _TILE_SIDE**2)
    strips = _split_evenly(queries[:, 0].argsort(), strip_length)
    order = queries[:, 1].take(strips).argsort(axis=1)
    return np.take_along_axis(strips, order, axis=1).reshape(-1, _TILE_SIDE**2)


def _compute_tie_tolerance(magnitude: Array, distance: Array) -> Array:
    """Return the rounding error of `distance` from a query whose Σ|coordinate| is `magnitude`."""
    return np.asarray(np.finfo(float).eps * (2 * magnitude + 8 * distance))


def _argsort_smallest(squared_distances: Array, count: int) -> Array:
    """Return the column indices of each row's `count` smallest entries, in ascending order."""
    if squared_distances.shape[1] < max(4 * count, 256):
        return squared_distances.argsort(axis=1)[:, :count]
    smallest_columns = squared_distances.argpartition(count, axis=1)[:, :count]
    order = np.take_along_axis(squared_distances, smallest_columns, 1).argsort(axis=1)
    return np.take_along_axis(smallest_columns, order, 1)


def _apportion_ties(k: int, closer_sums: Array, within_sums: Array) -> Array:
    """Return `closer_sums` plus the fraction of the tied points' sums that makes the count k."""
    tied_sums, closer_counts = within_sums - closer_sums, closer_sums[:, :1]
    tied_fraction = np.where(closer_counts > 0, (k - closer_counts) / tied_sums[:, :1], 1)
    return np.asarray(closer_sums + tied_fraction * tied_sums)
