"""Kernel matrices that are shared by folds and bandwidths."""

import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel

from engine.core.cache import ResultCache
from engine.core.sample import ColumnNames, Sample
from engine.core.scaling import ScalingRule
from engine.core.splitting import open_fold
from engine.families.kernel_matrices import build_kernel_basis, get_kernel_matrix
from engine.families.mercer_kernels import GAUSSIAN_KERNEL, LAPLACE_KERNEL, PolynomialKernel


def draw_sample(scaling: ScalingRule) -> Sample:
    x = np.random.default_rng(0).normal(size=(300, 3)) * [1, 2, 9]
    return Sample("regression", x, np.sin(x[:, 0]), ColumnNames.build_default(3), scaling=scaling)


@pytest.mark.parametrize("scaling", [ScalingRule.OFF, ScalingRule.AUTOMATIC])
def test_fold_matrix_matches_scikit_learn_under_its_own_scales(scaling: ScalingRule) -> None:
    sample = draw_sample(scaling)
    with ResultCache().activate():
        get_kernel_matrix(GAUSSIAN_KERNEL, sample, 2.0)
        with open_fold(sample, np.arange(0, 300, 7)) as (training, _):
            for bandwidth in (2.0, 5.0):
                expected = rbf_kernel(training.scaled.x, gamma=0.5 / bandwidth**2)
                actual = get_kernel_matrix(GAUSSIAN_KERNEL, training, bandwidth)
                np.testing.assert_allclose(actual, expected, atol=1e-12)


@pytest.mark.parametrize("kernel", [LAPLACE_KERNEL, PolynomialKernel(1, 3)])
def test_matrix_matches_the_features_of_the_basis(kernel: PolynomialKernel) -> None:
    sample = draw_sample(ScalingRule.AUTOMATIC)
    features = build_kernel_basis(kernel, sample, 9.0).compute_features(sample.x)[1:]
    np.testing.assert_allclose(get_kernel_matrix(kernel, sample, 9.0), features, atol=1e-11)
