"""A study's mean fit interpolates its grid."""

import numpy as np
import pytest
from scipy.interpolate import RegularGridInterpolator

from engine.diagnostics.study_fits import MeanFit


@pytest.mark.parametrize("input_count", [1, 2])
@pytest.mark.parametrize("class_shape", [(), (3,)])
def test_output_at_points_matches_scipy(input_count, class_shape):
    rng = np.random.default_rng(0)
    axes = (np.linspace(0, 1, 7), np.linspace(0, 1, 5))[:input_count]
    values = rng.random((*class_shape, *map(len, axes[::-1])))
    x = rng.uniform(-0.1, 1.1, (50, input_count))
    task = "classification" if class_shape else "regression"
    mean_fit = MeanFit(task=task, axes=axes, values=values, complexity=0)
    expected = RegularGridInterpolator(axes, values.T, bounds_error=False)(x)
    np.testing.assert_allclose(mean_fit.compute_output(x), expected)
