"""The features of a basis on a sample, and their QR factorization."""

from collections.abc import Iterator
from copy import copy
from functools import cached_property
from typing import Self

import numpy as np

from engine.core.errors import Refusal
from engine.core.progress import iterate_chunks
from engine.core.sample import Array, Sample
from engine.models.bases import CHUNK_SIZE, Basis
from engine.models.losses import encode_signs
from engine.solvers.least_squares import (
    Orthonormalization,
    compute_r_factor,
)

MAX_MATRIX_SIZE = 40_000_000  # max points × terms in memory, for all losses but the squared
_MAX_CACHED_FEATURES = 1 << 17  # max cached feature values; fitted models keep the design alive
_MAX_TRANSIENT_FEATURES = 1 << 21  # the same limit for a design that no model keeps
_MIN_TALL_ROWS = 2000  # from this many points, try a Cholesky factorization
# Thresholds for it, which leave 11 and 3 significant digits.
_MIN_SOLVER_EIGENVALUE, _MIN_PRECONDITIONER_EIGENVALUE = 1e-4, 1e-12


class FactorizedDesign:
    """A design matrix, factorized once for any loss and any prefix of the basis.

    With Φ the (n, size) features and Y the centred targets, Φ = Q·`r` and `z` = (QᵀY)ᵀ.
    """

    def __init__(self, basis: Basis, sample: Sample) -> None:
        self.basis, self.sample = basis, sample
        y = sample.y
        self.targets = (
            encode_signs(y, sample.class_count).mT if sample.class_count else y[..., None, :]
        )
        # Targets are centred, so that a large offset in y loses no precision.
        self.offset = self.targets.sum(axis=-1, keepdims=True) / sample.n
        self._feature_cache: dict[int, Array] = {}
        self._max_cached_features = _MAX_CACHED_FEATURES
        self._min_cholesky_eigenvalue = _MIN_SOLVER_EIGENVALUE

    def mark_transient(self) -> None:
        """Allow a larger cache of features, since no model or cache entry will keep this design."""
        self._max_cached_features = _MAX_TRANSIENT_FEATURES

    def relax_precision(self) -> None:
        """Allow a faster factorization, if it is yet to be computed and only preconditions."""
        self._min_cholesky_eigenvalue = _MIN_PRECONDITIONER_EIGENVALUE

    @cached_property
    def _augmented_r(self) -> Array:
        """The R factor of [Φ Y]. Lazy, because a single penalized fit does not need it."""
        # Centred one-vs-rest targets sum to zero, which would rule out a Cholesky factorization.
        is_tall = self.sample.n >= _MIN_TALL_ROWS and self.sample.y.ndim == 1
        omits_target = is_tall and self.sample.class_count > 2
        columns = slice(-1 if omits_target else None)
        targets, offset = self.targets[..., columns, :], self.offset[..., columns, :]
        r = compute_r_factor(
            lambda: (
                np.concatenate([features, targets[..., rows] - offset], axis=-2)
                for rows, features in self.iterate_blocks()
            ),
            self._min_cholesky_eigenvalue if is_tall else None,
        )
        return np.c_[r, -r[:, self.basis.size :].sum(axis=1)] if omits_target else r

    @cached_property
    def r(self) -> Array:
        return self._augmented_r[..., : self.basis.size, : self.basis.size]

    @cached_property
    def z(self) -> Array:
        return self._augmented_r[..., : self.basis.size, self.basis.size :].mT

    @cached_property
    def min_residual_squares(self) -> Array:
        """The residual sum of squares of the least-squares fit."""
        residual_block = self._augmented_r[..., self.basis.size :, self.basis.size :]
        return np.asarray(np.square(residual_block).sum(axis=-2))

    @property
    def constant_weights(self) -> Array:
        """The weights of the constant function equal to the mean of the targets."""
        return self.add_offset(np.zeros((len(self.targets), self.basis.size)))

    def iterate_blocks(self) -> Iterator[tuple[slice, Array]]:
        """Yield (rows, features) for each chunk of points. Small samples' features are cached."""
        size = self.basis.size
        for rows in iterate_chunks(self.sample.n, max(CHUNK_SIZE // size, 4 * size)):
            features = self._feature_cache.get(rows.start)
            if features is None:
                features = self.basis.compute_features(self.sample.x[..., rows, :])
            if self.sample.y.size * size <= self._max_cached_features:
                self._feature_cache[rows.start] = features
            yield rows, features[..., :size, :]

    @cached_property
    def orthonormal(self) -> Orthonormalization:
        return Orthonormalization.from_r_factor(self.r)

    def truncate_to_basis(self, basis: Basis) -> Self:
        """Return the design of `basis`, a prefix of this basis, reusing the factorization."""
        r, size = self.r, basis.size
        design = copy(self)
        design.basis, design.r, design.z = basis, r[:size, :size], self.z[:, :size]
        omitted_squares = np.square(self.z[:, size:]).sum(axis=-1)
        design.min_residual_squares = self.min_residual_squares + omitted_squares
        design._feature_cache = dict(self._feature_cache) if len(self._feature_cache) == 1 else {}
        design.orthonormal = Orthonormalization(*(part[:size, :size] for part in self.orthonormal))
        return design

    def add_offset(self, weights: Array) -> Array:
        """Add the target mean to the intercept of `weights`, in place, and return them."""
        weights[..., :1] += self.offset
        return weights

    def build_matrix(self, weights: Array | None = None) -> Array:
        """Return the (rows, n) features, or their combinations by `weights`, at all points."""
        row_count = self.basis.size if weights is None else len(weights)
        if reason := get_matrix_size_error(self.sample.n, row_count):
            raise Refusal(reason)
        matrix = np.empty((row_count, self.sample.n))
        for rows, features in self.iterate_blocks():
            if weights is None:
                matrix[:, rows] = features
            else:
                np.matmul(weights, features[: weights.shape[1]], out=matrix[:, rows])
        return matrix


def get_matrix_size_error(n: int, term_count: int) -> str | None:
    if n * term_count > MAX_MATRIX_SIZE:
        return (
            f"{n:,} points by {term_count} terms is more than this loss can hold. Use fewer "
            "points, a simpler model or the squared loss."
        )
    return None
