"""The held-out outputs of kernel ridge regression in every fold, from one inverse.

The fit to all n points has α = Py (see `KernelRidgeSystem`). Holding out the rows F replaces P by
its Schur complement Q = P − P[:, F]·P[F, F]⁻¹·P[F, :]. The fold's ridge is also lower, by
δ = ridge·|F|/n, so its weights solve α = Q(y + δα). That is a contraction, since ‖δQ‖ ≤ |F|/n.
"""

import math
from collections.abc import Sequence

import numpy as np

from engine.core.progress import checkpoint, iterate_chunks
from engine.core.sample import Array

_TOLERANCE = 1e-11  # on the relative error of α
_BLOCK_SIZE = 64  # rows of a transposed copy, so that it stays in the CPU cache


def predict_ridge_folds(
    root: Array, ridge: float, targets: Array, folds: Sequence[Array]
) -> list[Array]:
    """Return the (functions, rows) outputs at each of `folds`, for (functions, n) `targets`.

    `root` is upper triangular, and root·rootᵀ = (K + `ridge`·I)⁻¹.
    """
    from scipy.linalg.blas import dger
    from scipy.linalg.lapack import dlauum

    checkpoint()
    p = dlauum(root)[0].T  # its lower triangle
    for chunk in iterate_chunks(len(p), _BLOCK_SIZE):
        p[chunk, chunk] += np.tril(p[chunk, chunk], -1).T
        p[chunk, chunk.stop :] = p[chunk.stop :, chunk].T
    row_sums = p.sum(axis=0)
    p = dger(-1 / row_sums.sum(), row_sums, row_sums, a=p.T, overwrite_a=True).T  # the intercept
    fold_rows = [p.take(rows, axis=0) for rows in folds]
    inverses = [np.linalg.inv(block[:, rows]) for block, rows in zip(fold_rows, folds, strict=True)]
    is_training = np.ones((len(folds), 1, len(p)), bool)
    for mask, rows in zip(is_training, folds, strict=True):
        mask[:, rows] = False
    offsets = (targets * is_training).sum(axis=2, keepdims=True) / is_training.sum(2, keepdims=True)
    centred_targets = (targets - offsets) * is_training
    held_out_fractions = 1 - is_training.mean(axis=2, keepdims=True)
    # Over-relaxation centres the eigenvalues of the iteration on 0, which halves its rate.
    relaxations = 2 / (2 - held_out_fractions)
    iteration_count = math.ceil(math.log(_TOLERANCE, relaxations.max() - 1))
    alphas = np.zeros_like(centred_targets)
    for iteration in range(iteration_count):
        checkpoint(iteration / iteration_count)
        right_sides = centred_targets + ridge * held_out_fractions * alphas
        products = (right_sides.reshape(-1, len(p)) @ p).reshape(alphas.shape)
        outputs = []
        for product, rows, block, inverse in zip(products, folds, fold_rows, inverses, strict=True):
            # The outputs are the targets at which the held-out rows have α = 0.
            outputs.append(-product[:, rows] @ inverse)
            product += outputs[-1] @ block
        alphas += relaxations * (products * is_training - alphas)
    return [output + offset for output, offset in zip(outputs, offsets, strict=True)]
