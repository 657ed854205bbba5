"""Direct implementations that tests use as references for the engine's fast paths."""

import numpy as np
from scipy.spatial.distance import cdist

COMPACT_KERNELS = ["epanechnikov", "box", "tricube"]
KERNEL_PROFILES = {
    "gaussian": lambda r: np.exp(-(r**2) / 2),
    "epanechnikov": lambda r: np.maximum(1 - r**2, 0),
    "box": lambda r: 1.0 * (r <= 1),
    "tricube": lambda r: np.maximum(1 - r * r * r, 0) ** 3,
}


def compute_centred_features(model, points, reference_sample):
    """Return the non-constant features of `points` minus their means over `reference_sample`."""
    features = model.basis.compute_features
    return features(points.x)[1:].T - features(reference_sample.x)[1:].mean(axis=1)


def compute_exact_kernel_sums(kernel, h, sample, queries, leave_out=False):
    """Return ln Σ K and the kernel-weighted mean of y, using the full distance matrix."""
    r = cdist(queries, sample.x) / h
    if leave_out:
        np.fill_diagonal(r, np.inf)
    min_distance = r.min(axis=1) * (kernel == "gaussian")
    weights = KERNEL_PROFILES[kernel](np.sqrt(r**2 - min_distance[:, None] ** 2))
    with np.errstate(divide="ignore", invalid="ignore"):
        total = weights.sum(axis=1)
        return np.log(total) - min_distance**2 / 2, weights @ sample.y / total
