"""The fast sums of Gaussians, compared with direct sums."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import logsumexp, softmax

from engine.models.kernels import KERNELS
from engine.solvers.gaussian_expansion import sum_gaussians
from engine.solvers.kernel_sums import KernelSums


@pytest.mark.parametrize("widths", [(0.01, 1), (5, 10), (25, 3)])
def test_expansion_matches_direct_sum(widths):
    rng = np.random.default_rng(0)
    centres, queries = rng.uniform(-0.2, 1.2, (400, 2)) * widths, rng.random((2500, 2)) * widths
    weights = rng.normal(size=(2, 1, 400))
    expected = weights @ np.exp(-cdist(centres, queries, "sqeuclidean") / 2)
    np.testing.assert_allclose(sum_gaussians(weights, centres, queries), expected, atol=1e-11)


@pytest.mark.parametrize("extreme_value", [1e3, 1e300, np.nan])
def test_expansion_declines_a_wide_or_undefined_range(extreme_value):
    queries = np.random.default_rng(0).random((2000, 2))
    queries[0] = extreme_value
    assert sum_gaussians(np.ones(400), queries[1:401], queries) is None


@pytest.mark.parametrize("outlier_offset", [0, 13, 1e6])  # 13 makes its sum underflow
def test_leave_one_out_sums_in_many_inputs_match_direct_sums(outlier_offset):
    rng = np.random.default_rng(0)
    x, values = 1e3 + rng.normal(0, 0.3, (300, 5)), rng.normal(size=(2, 300))
    x[0, 0] += outlier_offset
    exponents = -cdist(x, x, "sqeuclidean") / (2 * 0.3**2)
    np.fill_diagonal(exponents, -np.inf)
    log_total, means = KernelSums(KERNELS["gaussian"], 0.3, x, values).evaluate_leave_one_out()
    np.testing.assert_allclose(log_total, logsumexp(exponents, axis=1), atol=1e-10)
    np.testing.assert_allclose(means, values @ softmax(exponents, axis=1).T, atol=1e-10)
