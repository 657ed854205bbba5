"""Logistic fits in the windows of a local model, which share their features and warm starts."""

from typing import NamedTuple

import numpy as np

from engine.core.sample import Array, Sample
from engine.models.bases import Basis
from engine.models.linear_model import build_coding_matrix
from engine.models.losses import LogisticLoss
from engine.solvers.normal_equations import compute_weighted_grams
from engine.solvers.weighted_fits import WhitenedFeatures, compute_whitening, fit_weighted_logistic

# Limits on the amplification of the shared features' rounding errors, which Gram matrices square:
# by the translation to a query, and by that and the whitening together.
_MAX_TRANSLATION_GAIN, _MAX_TOTAL_GAIN = 100, 200
_MIN_ANCHOR_STRIDE, _MAX_ANCHORS, _MIN_ANCHORED_QUERIES = 7, 500, 64
_NODES_PER_TERM = 8
_MAX_STORED_FITS = 4000


class Windows(NamedTuple):
    """The windows of a block of queries."""

    queries: Array
    point_indices: Array  # of the sample's points that are in any of the windows
    weights: Array  # (queries, points)

    def select_queries(self, mask: Array) -> Windows:
        """Return the windows at `mask`, without the points that are in none of them."""
        weights = self.weights if mask.all() else self.weights[mask]
        if (is_used := weights.max(axis=0) > 0).all():
            return Windows(self.queries[mask], self.point_indices, weights)
        return Windows(
            self.queries[mask], self.point_indices[is_used], weights.compress(is_used, axis=1)
        )

    def whiten_basis(self, basis: Basis, x: Array) -> WhitenedFeatures:
        """Return `basis` at the sample's `x` − query, orthonormal under each window's weights."""
        # The points are the last axis in memory, where numpy's loops are fastest.
        columns = np.ascontiguousarray(x[self.point_indices].T)
        offsets = (columns - self.queries[..., None]) * (self.weights > 0)[:, None]
        return WhitenedFeatures.from_features(basis.compute_features(offsets.mT), self.weights)


def select_anchors(query_count: int) -> Array:
    """Return a mask of the queries to fit first, whose fits are the starts of the others."""
    stride = max(_MIN_ANCHOR_STRIDE, query_count // _MAX_ANCHORS | 1)
    return np.asarray(
        (np.arange(query_count) % stride == 0) & (query_count >= _MIN_ANCHORED_QUERIES)
    )


class LocalLogisticSolver:
    """Fits blocks of windows. Each starts from the nearest of the fits that it has stored."""

    def __init__(self, sample: Sample, basis: Basis, radii: Array) -> None:
        """`basis` is a polynomial basis on the box from −`radii` to `radii`."""
        code_matrix = build_coding_matrix(sample.class_count, LogisticLoss)
        self._sample, self._basis, self._code_matrix = sample, basis, code_matrix
        shape = _NODES_PER_TERM * basis.size, sample.input_count
        # Any nodes that determine a polynomial will do.
        self._nodes = radii * np.cos(np.pi * np.random.default_rng(0).random(shape))
        self._interpolation = np.linalg.pinv(basis.compute_features(self._nodes))
        self._queries = np.empty((0, sample.input_count))
        self._fits = np.empty((0, code_matrix.shape[1], basis.size))

    def solve_windows(self, windows: Windows) -> Array:
        """Return the (queries, columns, size) weights of the basis at x − query."""
        queries, point_indices, weights = windows
        starts, centre = self._find_starts(queries), np.median(queries, axis=0)
        translation = self._translate_basis(centre - queries)
        x = self._basis.compute_features(self._sample.x.take(point_indices, axis=0) - centre)
        gram = translation @ compute_weighted_grams(x, weights) @ translation.mT
        whitening = compute_whitening(gram)
        transform, fits = whitening @ translation, np.empty_like(starts)
        # The features at x − centre serve every window in which they are well conditioned.
        is_shared = (
            (np.abs(translation).max(axis=(1, 2)) < _MAX_TRANSLATION_GAIN)
            & (np.abs(transform).max(axis=(1, 2)) < _MAX_TOTAL_GAIN)
            & whitening.diagonal(0, 1, 2).all(axis=1)
        )
        if 2 * is_shared.sum() < len(queries):  # a second batch would cost more than it saves
            is_shared[:] = False
        else:
            start = (starts @ gram @ whitening.mT)[is_shared]
            labels = self._sample.y[point_indices]
            coefficients = fit_weighted_logistic(
                x, transform[is_shared], weights[is_shared], labels, self._code_matrix, start
            )
            fits[is_shared] = coefficients @ whitening[is_shared]
        if not is_shared.all():
            fits[~is_shared] = self._solve_separately(windows.select_queries(~is_shared))
        self._queries = np.concatenate([self._queries, queries])[-_MAX_STORED_FITS:]
        self._fits = np.concatenate([self._fits, fits])[-_MAX_STORED_FITS:]
        return fits

    def _solve_separately(self, windows: Windows) -> Array:
        """Fit each of `windows` on its own features, from zero."""
        values, whitening = windows.whiten_basis(self._basis, self._sample.x)
        labels = self._sample.y[windows.point_indices]
        identity = np.broadcast_to(np.eye(self._basis.size), whitening.shape)
        start = np.zeros((len(values), *self._fits.shape[1:]))
        coefficients = fit_weighted_logistic(
            values, identity, windows.weights, labels, self._code_matrix, start
        )
        return np.asarray(coefficients @ whitening)

    def _find_starts(self, queries: Array) -> Array:
        """Return the nearest stored fit, as weights of the basis at x − query."""
        from scipy.spatial import KDTree

        if not len(self._queries):
            return np.zeros((len(queries), *self._fits.shape[1:]))
        scales = self._sample.scales
        nearest = KDTree(self._queries / scales, balanced_tree=False).query(queries / scales)[1]
        translations = self._translate_basis(queries - self._queries[nearest])
        return np.asarray(self._fits[nearest] @ translations)

    def _translate_basis(self, shifts: Array) -> Array:
        """Return, for each of `shifts`, the matrix M such that φ(x + shift) = M·φ(x)."""
        features = self._basis.compute_features(self._nodes + shifts[:, None])
        return np.asarray(features @ self._interpolation)
