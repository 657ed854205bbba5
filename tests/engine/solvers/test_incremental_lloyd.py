"""Incremental cluster sums, compared with scipy's assignment of every point."""

import numpy as np
import pytest
from scipy.cluster.vq import vq

from engine.solvers.incremental_lloyd import (
    ClusterSums,
    compute_distance_coefficients,
)
from engine.solvers.weighted_points import WeightedPoints


@pytest.mark.parametrize(("input_count", "k"), [(1, 2), (2, 40), (10, 7)])
def test_sums_match_full_assignment_after_small_and_large_moves(input_count, k):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(9000, input_count))
    weighted_points = WeightedPoints.from_array(np.vstack([x, x[:500]]), isotropic=True)
    points, weights = weighted_points.points.T, weighted_points.weights
    features = np.column_stack([np.square(points).sum(axis=1), np.ones(len(x)), points])
    cluster_sums = ClusterSums(weighted_points, k)
    centres = x[:k]
    for step_size in 10 ** rng.uniform(-4, -0.5, 40):
        centres = centres + rng.normal(0, step_size, centres.shape)
        expected = (np.eye(k)[vq(points, centres)[0]].T * weights) @ features
        sums = cluster_sums.assign_points(centres, compute_distance_coefficients(centres))
        np.testing.assert_allclose(sums, expected, atol=1e-13)
