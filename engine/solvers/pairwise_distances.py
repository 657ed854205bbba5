"""Blockwise squared distances from query points to their candidate neighbours in a sample."""

from collections.abc import Callable, Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from engine.core.lazy_dataclass import dataclass
from engine.core.progress import iterate_chunks, track_subtask
from engine.core.sample import Array

# Above this input count spatial pruning removes almost nothing, so all pairs are visited.
MAX_LOW_DIMENSION = 2

_MAX_BLOCK_PAIRS = 1 << 15  # so that a block's distances fit in the CPU cache
_MIN_BLOCK_ROWS = 16  # splitting a smaller block costs more than it saves


class QueryBlock(NamedTuple):
    """A group of spatially close query points."""

    query_indices: Array
    candidate_indices: Array  # ascending indices of the sample points in range of any query
    low: Array  # corners of the queries' bounding box
    high: Array


@dataclass(frozen=True, eq=False)
class NeighbourPairs:
    """Blockwise traversal of the (query, sample point) pairs that are in range.

    A point is in range if its squared distance exceeds the query's `rank`-th smallest by at most
    `squared_margin`. `fast_path` is called on each large block and returns True if it handled it.
    """

    x: Array
    queries: Array
    process_block: Callable[[Array, Iterator[tuple[Array, Array]]], None]
    rank: int
    squared_margin: float = 0.0
    fast_path: Callable[[QueryBlock], bool] | None = None
    max_block_pairs: int = _MAX_BLOCK_PAIRS

    def visit_blocks(self, query_indices: Array) -> None:
        """Call `process_block(candidate_indices, chunks)` for each block of `query_indices`.

        Each chunk is a tuple (query indices, squared distances to the candidates).
        """
        if not len(query_indices):
            return
        if self.x.shape[1] <= MAX_LOW_DIMENSION:
            self._split_block(query_indices, np.arange(len(self.x)))
        else:
            self._process_distances(query_indices, np.arange(len(self.x)))

    def _split_block(self, query_indices: Array, candidate_indices: Array) -> None:
        coordinates = np.ascontiguousarray(self.queries.take(query_indices, axis=0).T)
        low, high = coordinates.min(axis=1), coordinates.max(axis=1)
        candidate_indices = self._prune_candidates(candidate_indices, low.tolist(), high.tolist())
        if len(query_indices) * len(candidate_indices) <= self.max_block_pairs:
            self._process_distances(query_indices, candidate_indices)
            return
        block = QueryBlock(query_indices, candidate_indices, low, high)
        if self.fast_path and self.fast_path(block):
            return
        widest_coordinates = coordinates[(high - low).argmax()]
        is_below = widest_coordinates < widest_coordinates.mean()
        is_narrow = 9 * (high - low).max() ** 2 <= self.squared_margin
        is_small = is_narrow or len(query_indices) <= _MIN_BLOCK_ROWS
        if is_small or np.count_nonzero(is_below) in (0, len(query_indices)):
            self._process_distances(query_indices, candidate_indices)
            return
        for index, half_mask in enumerate((is_below, ~is_below)):
            with track_subtask(index, 2):
                self._split_block(query_indices.compress(half_mask), candidate_indices)

    def _prune_candidates(
        self, candidate_indices: Array, low: list[float], high: list[float]
    ) -> Array:
        # Take any `rank` reference points. |q − point|² − |q − reference|² is linear in q, so a
        # point that is farther than every reference by more than `squared_margin` at each corner
        # is out of range throughout the box.
        if len(candidate_indices) <= self.rank:
            return candidate_indices
        intervals = list(zip(low, high, strict=True))
        centre_and_corners = [[(a + b) / 2 for a, b in intervals], *product(*intervals)]
        points = self.x.take(candidate_indices, axis=0)
        squared_distances = _compute_squared_distances(np.array(centre_and_corners), points)
        reference_indices = squared_distances[0].argpartition(self.rank - 1)[: self.rank]
        corner_distances = squared_distances[1:]
        limits = corner_distances.take(reference_indices, axis=1).max(axis=1, keepdims=True)
        is_in_range = (corner_distances <= limits + self.squared_margin).any(axis=0)
        return candidate_indices.compress(is_in_range)

    def _process_distances(self, query_indices: Array, candidate_indices: Array) -> None:
        points = self.x.take(candidate_indices, axis=0)

        def iterate_distance_chunks() -> Iterator[tuple[Array, Array]]:
            for chunk in iterate_chunks(len(query_indices), self.max_block_pairs // len(points)):
                rows = query_indices[chunk]
                yield rows, _compute_squared_distances(self.queries.take(rows, 0), points)

        self.process_block(candidate_indices, iterate_distance_chunks())


def _compute_squared_distances(a: Array, b: Array) -> Array:
    from scipy.spatial.distance import cdist

    return np.asarray(cdist(a, b, "sqeuclidean"))
