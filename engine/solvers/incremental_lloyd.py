"""Cluster sums for one run of Lloyd's algorithm, updated only by the points that change cluster.

A point's margin is the distance to its second nearest centre minus that to its nearest. It cannot
change cluster until two centres have together moved that far (Hamerly, 2010), so most iterations
check only the points with the smallest margins.
"""

from collections.abc import Callable, Iterator
from copy import replace
from typing import NamedTuple

import numpy as np

from engine.core.sample import Array

from .weighted_points import WeightedPoints

TIE_TOLERANCE = 1e-13  # squared distances (standardized) this close differ only by rounding
_MIN_SCREENED_POINTS = 4000
_BOUNDARY_FRACTION = 0.2  # of the points, checked between full passes
_MIN_STEPS_PER_SCREENING = 3  # with fewer, computing the margins costs more than it saves
_MARGIN_TOLERANCE = 1e-6  # covers `TIE_TOLERANCE` and rounding, after the square root

type _BlockIterator = Callable[[], Iterator[tuple[Array, Array]]]


def compute_distance_features(points: Array) -> Array:
    """Return rows of |u|², 1 and u for (d, m) `points`."""
    features = np.empty((len(points) + 2, points.shape[1]))
    features[0], features[1], features[2:] = np.einsum("im,im->m", points, points), 1, points
    return features


def _build_block_iterator(weighted_points: WeightedPoints, k: int) -> _BlockIterator:
    return weighted_points.build_feature_iterator(
        lambda points, _: compute_distance_features(points), len(weighted_points.points) + 2, k
    )


def compute_distance_coefficients(centres: Array) -> Array:
    """Return the rows (1, |c|², −2c), whose product with (|u|², 1, u) is |u − c|²."""
    coefficients = np.empty((*centres.shape[:-1], centres.shape[-1] + 2))
    coefficients[..., 0], coefficients[..., 1] = 1, np.vecdot(centres, centres)
    np.multiply(centres, -2, out=coefficients[..., 2:])
    return coefficients


def find_last_true_rows(mask: Array) -> Array:
    """Return the index of the last True row in each column of `mask`."""
    index = np.arange(mask.shape[-2], dtype=np.uint8)[:, None]
    return np.asarray((mask.view(np.uint8) * index).max(axis=-2))


class _Boundary(NamedTuple):
    """The points with the smallest margins at `centres`."""

    centres: Array
    indices: Array
    labels: Array
    iterate_blocks: _BlockIterator


class ClusterSums:
    """Each cluster's sum of weight × (|u|², 1, u), for a sequence of centres."""

    def __init__(self, weighted_points: WeightedPoints, k: int) -> None:
        self._points = weighted_points
        self._iterate_blocks = _build_block_iterator(weighted_points, k)
        self._cluster_indices = np.arange(k, dtype=np.uint8)[:, None]
        self._labels = np.full(len(weighted_points), k, np.uint8)  # k means unassigned
        self._sums = np.zeros((k, len(weighted_points.points) + 2))
        self._can_screen = k > 1 and len(weighted_points) >= _MIN_SCREENED_POINTS
        self._previous_centres: Array | None = None
        self._boundary: _Boundary | None = None
        self._margin = np.inf  # the smallest margin outside the latest boundary

    def assign_points(self, centres: Array, coefficients: Array) -> Array:
        """Return the (k, d + 2) sums for (k, d) `centres`. The next call overwrites them."""
        previous_centres, self._previous_centres = self._previous_centres, centres
        if boundary := self._boundary:
            if _compute_drift(boundary.centres, centres) < self._margin:
                self._update_labels(coefficients, boundary.iterate_blocks, boundary.labels)
                return self._sums
            self._labels[boundary.indices], self._boundary = boundary.labels, None
        if (
            self._can_screen
            and previous_centres is not None
            and _MIN_STEPS_PER_SCREENING * _compute_drift(previous_centres, centres) < self._margin
        ):
            margins = np.empty(len(self._labels))
            self._update_labels(coefficients, self._iterate_blocks, self._labels, margins)
            self._select_boundary(centres, margins)
        else:
            self._update_labels(coefficients, self._iterate_blocks, self._labels)
        return self._sums

    def _update_labels(
        self,
        coefficients: Array,
        iterate_blocks: _BlockIterator,
        labels: Array,
        margins: Array | None = None,
    ) -> None:
        """Update `labels` and the sums, and fill `margins`. Ties go to the last cluster."""
        stop = 0
        for block, weights in iterate_blocks():
            rows = slice(stop, stop := stop + len(weights))
            distances = coefficients @ block
            min_distances = distances.min(axis=0)
            new_labels = find_last_true_rows(distances <= min_distances + TIE_TOLERANCE)
            (changed,) = (new_labels != labels[rows]).nonzero()
            moves = (new_labels.take(changed) == self._cluster_indices).view(np.int8) - (
                labels[rows].take(changed) == self._cluster_indices
            )
            self._sums += (moves * weights.take(changed)) @ block.take(changed, axis=1).T
            labels[rows] = new_labels
            if margins is not None:
                own_indices = new_labels.astype(np.intp) * len(weights) + np.arange(len(weights))
                distances.ravel()[own_indices] = np.inf
                margins[rows] = np.sqrt(abs(distances.min(axis=0))) - np.sqrt(abs(min_distances))

    def _select_boundary(self, centres: Array, margins: Array) -> None:
        # A subsample is enough: any threshold is valid, and this one only sets the speed.
        subsample = np.sort(margins[:: len(margins) // 1000])
        threshold = subsample[int(_BOUNDARY_FRACTION * len(subsample))]
        indices = np.flatnonzero(margins <= threshold)
        points = replace(
            self._points,
            points=self._points.points.take(indices, axis=1),
            weights=self._points.weights.take(indices),
        )
        self._margin = float(threshold) - _MARGIN_TOLERANCE
        self._boundary = _Boundary(
            centres,
            indices,
            self._labels.take(indices),
            _build_block_iterator(points, len(centres)),
        )


def _compute_drift(first_centres: Array, second_centres: Array) -> float:
    """Return the sum of the two largest displacements, which bounds the change in any margin."""
    differences = second_centres - first_centres
    return float(sum(sorted(np.sqrt(np.vecdot(differences, differences)).tolist())[-2:]))
