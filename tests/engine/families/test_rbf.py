"""Radial basis function networks, compared with scikit-learn."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.gaussian_process.kernels import RBF
from sklearn.linear_model import LinearRegression
from support.fitting import fit_family
from support.synthetic_samples import draw_uniform_queries, make_sine_sample

from engine.families.rbf import RadialBasis


@pytest.mark.parametrize("input_count", [1, 2, 3])
def test_rbf_fit_matches_least_squares_on_kernels_at_cluster_means(input_count):
    sample, query_points = make_sine_sample(90, input_count), draw_uniform_queries(input_count)
    model = fit_family(RadialBasis(centres=7, overlap=0.8), sample)
    centres = model.basis.origin + model.basis.bandwidths * model.basis.centres
    rbf_kernel = RBF(0.8 * np.sort(cdist(centres, centres))[:, 1].mean())
    cells = cdist(sample.x, centres).argmin(axis=1)
    np.testing.assert_allclose(centres, [sample.x[cells == c].mean(axis=0) for c in range(7)])
    reference = LinearRegression().fit(rbf_kernel(sample.x, centres), sample.y)
    np.testing.assert_allclose(
        model.compute_output(query_points),
        reference.predict(rbf_kernel(query_points, centres)),
        atol=1e-8,
    )
