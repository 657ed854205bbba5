"""Linear separability of many labellings of the same points.

A labelling with signs y is separable if some w has yᵢ w·φᵢ ≥ 1 for every i. The shortest such w is
a least-distance problem, which one non-negative least-squares fit solves or proves infeasible
(Lawson and Hanson's reduction).
"""

import numpy as np

from engine.core.sample import Array

# Decimal data that is tied or collinear is so in binary only up to rounding error.
_RANK_TOLERANCE = 1e-11
_MARGIN_TOLERANCE = 1e-9


def find_separating_weights(features: Array, labellings: Array) -> tuple[Array, Array]:
    """Return a (k,) mask of the separable `labellings`, and (k, terms) weights that separate them.

    `features` is (n, terms), and `labellings` is a (k, n) mask of the positive points.
    """
    from scipy.optimize import nnls

    # Separability depends only on the column space, and an orthonormal basis is well conditioned.
    left, singular_values, right = np.linalg.svd(features, full_matrices=False)
    rank = int((singular_values > _RANK_TOLERANCE * singular_values[0]).sum())
    constraints = np.where(labellings, 1.0, -1.0)[..., None] * left[:, :rank]
    ones, target = np.ones(len(features)), np.eye(rank + 1)[rank]
    directions = np.array(
        [nnls(np.vstack([rows.T, ones]), target)[0] @ rows for rows in constraints]
    )
    margins = np.matvec(constraints, directions).min(axis=1)
    is_separable = margins > _MARGIN_TOLERANCE * np.linalg.norm(directions, axis=1)
    return is_separable, (directions / singular_values[:rank]) @ right[:rank]
