"""Weighted, standardized points in a canonical order: the input of EM and Lloyd's algorithm.

Random initializations are drawn by index in that order, so a fit does not depend on the units of
the inputs or on the order of the rows.
"""

from collections.abc import Callable, Iterator
from copy import replace
from functools import cache
from typing import Self

import numpy as np

from engine.core.lazy_dataclass import dataclass
from engine.core.progress import checkpoint, iterate_chunks, track_subtask
from engine.core.sample import Array
from engine.models.moments import compute_mean_and_covariance
from engine.models.normals import BLOCK_SIZE, compute_spreads, extract_variances

from .duplicates import group_duplicate_rows

_MIN_CORESET_SIZE = 1000
_CORESET_GROWTH_FACTOR = 12  # size ratio of consecutive coresets
_STRIP_COUNT = 40
_MIN_BLOCK_POINTS = 1000
_MAX_CACHED_FEATURE_VALUES = 1 << 23  # 64 MB of float64


@dataclass(frozen=True, eq=False)
class WeightedPoints:
    """The m distinct points of a sample with their weights, or a coreset of them."""

    points: Array  # (d, m), as (x − origin) / scales; numpy is fastest with the long axis last
    weights: Array  # (m,), summing to one
    origin: Array  # (d,)
    scales: Array  # (d,)

    @classmethod
    def from_array(cls, x: Array, *, isotropic: bool) -> Self:
        """Standardize, sort and deduplicate (n, d) `x`.

        If `isotropic`, all inputs share one scale, which preserves ratios of distances.
        """
        n, d = x.shape
        with track_subtask(0, 3):
            origin, covariance = compute_mean_and_covariance(x)
        variances = extract_variances(covariance)
        with track_subtask(1, 3):
            sort_keys = _compute_spatial_keys(x, origin, compute_spreads(variances))
            order, starts = group_duplicate_rows(x, sort_keys)
        scales = compute_spreads(np.full(d, variances.mean()) if isotropic else variances)
        indices, points = order.take(starts), np.empty((d, len(starts)))
        with track_subtask(2, 3):
            for rows in iterate_chunks(len(indices), BLOCK_SIZE // d):
                np.subtract(x.take(indices[rows], axis=0).T, origin[:, None], out=points[:, rows])
                points[:, rows] /= scales[:, None]
        return cls(points, np.diff(starts, append=n) / n, origin, scales)

    def __len__(self) -> int:
        return len(self.weights)

    def build_coresets(self) -> list[WeightedPoints]:
        """Return coresets (weighted subsets) of increasing size, if any, followed by `self`."""
        if len(self) < 2 * _MIN_CORESET_SIZE:
            return [self]
        # Importance sampling: distant points have the most influence, so they are selected more
        # often and weighted down to compensate.
        mean_squares = np.einsum("im,im->m", self.points, self.points) / len(self.points)
        importances = self.weights * (1 + mean_squares) + 1 / len(self)
        cumulative_importances = np.cumsum(importances)
        coresets, size = [], _MIN_CORESET_SIZE
        while 2 * size <= len(self):
            checkpoint(1)
            # Systematic sampling along the spatial order has lower variance than random sampling.
            thresholds = (np.arange(size) + 0.5) / size * cumulative_importances[-1]
            draws = np.searchsorted(cumulative_importances, thresholds)
            indices, draw_counts = np.unique(draws, return_counts=True)
            weights = draw_counts * self.weights[indices] / importances[indices]
            points = self.points.take(indices, axis=1)
            coresets.append(replace(self, points=points, weights=weights / weights.sum()))
            size *= _CORESET_GROWTH_FACTOR
        return [*coresets, self]

    def build_feature_iterator(
        self,
        compute_features: Callable[[Array, Array], Array],
        feature_count: int,
        values_per_point: int,
    ) -> Callable[[], Iterator[tuple[Array, Array]]]:
        """Return a function that iterates over (features, weights) blocks of the points.

        `compute_features(points, weights)` returns a (feature_count, m) array. `values_per_point`,
        the size of the caller's temporaries, limits the block size. Features are cached between
        passes, up to `_MAX_CACHED_FEATURE_VALUES`.
        """
        cached_blocks: dict[int, Array] = {}
        block_size = max(BLOCK_SIZE // max(feature_count, values_per_point), _MIN_BLOCK_POINTS)

        if len(self) <= block_size:  # a generator would add a tenth to a small sample's step
            get_block = cache(lambda: (compute_features(self.points, self.weights), self.weights))
            return lambda: iter((get_block(),))

        def iterate_blocks() -> Iterator[tuple[Array, Array]]:
            for rows in iterate_chunks(len(self), block_size):
                if (block := cached_blocks.get(rows.start)) is None:
                    block = compute_features(self.points[:, rows], self.weights[rows])
                    if rows.stop * feature_count <= _MAX_CACHED_FEATURE_VALUES:
                        cached_blocks[rows.start] = block
                yield block, self.weights[rows]

        return iterate_blocks


def _compute_spatial_keys(x: Array, origin: Array, scales: Array) -> Array:
    """Return keys that sort `x` by strip, then within it. Equal points have equal keys."""
    n, d = x.shape
    # Any two directions work, provided that they are not aligned with a grid of rounded values.
    directions = np.cos(np.outer([1, 2], np.arange(1, d + 1))) / (scales * d**0.5)
    sort_keys = np.empty(n)
    for rows in iterate_chunks(n, BLOCK_SIZE // (2 * d)):
        # Not a matrix product, whose rounding may differ between two equal points.
        projections = (directions[..., None] * (x[rows].T.copy() - origin[:, None])).sum(axis=1)
        strip_coordinate, within_strip_coordinate = projections / (1 + np.abs(projections)) / 2
        sort_keys[rows] = np.rint(_STRIP_COUNT * strip_coordinate) + within_strip_coordinate
    checkpoint(1)
    return sort_keys
