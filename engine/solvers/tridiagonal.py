"""Systems (A + ridge·I)v = b for many ridges, from one tridiagonalization of a symmetric A."""

from typing import NamedTuple

import numpy as np

from engine.core.progress import checkpoint
from engine.core.sample import Array

_BLOCK_SIZE = 12  # of the tridiagonalization; faster than LAPACK's default of 32


class Tridiagonal(NamedTuple):
    """A symmetric tridiagonal matrix T. Each T + ridge·I must be positive definite."""

    diagonal: Array
    off_diagonal: Array

    def compute_pivots(self, ridges: Array, direction: int = 1) -> Array:
        """Return the (ridges, n) pivots of T + ridge·I, eliminated upwards if `direction` is −1."""
        from scipy.linalg.lapack import dpttrf

        # All the ridges in one call, as the blocks of one tridiagonal matrix.
        diagonals = (self.diagonal[::direction] + ridges[:, None]).ravel()
        off_diagonals = np.zeros((len(ridges), len(self.diagonal)))
        off_diagonals[:, :-1] = self.off_diagonal[::direction]
        pivots = dpttrf(diagonals, off_diagonals.ravel()[:-1], True, True)[0]
        return np.asarray(pivots.reshape(len(ridges), -1)[:, ::direction])

    def solve(self, ridge: float, right_side: Array) -> Array:
        from scipy.linalg.lapack import dptsv

        return np.asarray(dptsv(self.diagonal + ridge, self.off_diagonal, right_side)[2])

    def compute_inverse_trace(self, ridge: float) -> float:
        down, up = (self.compute_pivots(np.array([ridge]), step)[0] for step in (1, -1))
        return float((1 / (down + up - self.diagonal - ridge)).sum())

    def compute_quadratic_forms(self, ridges: Array, vectors: Array) -> Array:
        """Return the (ridges, m) values vᵀ(T + ridge·I)⁻¹v for the (n, m) columns `vectors`."""
        pivots = self.compute_pivots(ridges).T[..., None]
        multipliers = self.off_diagonal[:, None, None] / pivots[:-1]
        eliminated = np.tile(vectors[0], (len(ridges), 1))
        totals = eliminated**2 / pivots[0]
        for row, multiplier, pivot in zip(vectors[1:], multipliers, pivots[1:], strict=True):
            eliminated = row - multiplier * eliminated
            totals += eliminated**2 / pivot
        return np.asarray(totals)


class Reflectors(NamedTuple):
    """An orthogonal matrix Q, as LAPACK's product of Householder reflections."""

    vectors: Array
    scales: Array

    def multiply(self, columns: Array, transpose: bool = False) -> Array:
        from scipy.linalg.lapack import dormqr

        checkpoint()
        workspace_size = 64 * (columns.shape[1] + 65)
        return np.asarray(dormqr("L", "NT"[transpose], *self, columns, workspace_size)[0])


def tridiagonalize_centred(matrix: Array, start: Array) -> tuple[Tridiagonal, Reflectors]:
    """Return T = QᵀAQ and Q, whose first column is along `start`. A is `matrix`, doubly centred."""
    from scipy.linalg.lapack import dsytrd

    # With `start` as the border, the first reflection maps it onto the first axis.
    size, means = len(matrix) + 1, matrix.mean(axis=0)
    means -= means.mean() / 2
    bordered = np.empty((size, size))
    bordered[0] = bordered[:, 0] = np.r_[0, start]
    np.subtract(matrix, means, out=bordered[1:, 1:])
    bordered[1:, 1:] -= means[:, None]
    checkpoint()
    vectors, diagonal, off_diagonal, scales, _ = dsytrd(
        bordered.T, lower=True, lwork=_BLOCK_SIZE * size, overwrite_a=True
    )
    return Tridiagonal(diagonal[1:], off_diagonal[1:]), Reflectors(vectors[1:, :-1], scales)
