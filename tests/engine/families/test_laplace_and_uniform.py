"""Maximum likelihood fits of the Laplace and uniform densities."""

import numpy as np
import pytest
from scipy import stats
from support.fitting import fit_with_default_loss
from support.synthetic_samples import draw_correlated_points, make_unlabelled_sample

from engine.core.errors import Refusal
from engine.families.laplace import LaplaceDensity
from engine.families.uniform import UniformDensity
from engine.models.losses import LogDensityLoss


@pytest.mark.parametrize("input_count", [1, 2])
@pytest.mark.parametrize(
    ("family", "reference"), [(LaplaceDensity(), stats.laplace), (UniformDensity(), stats.uniform)]
)
def test_density_matches_scipy_fit(family, reference, input_count):
    x = draw_correlated_points(50, input_count)
    query_points = 2 * draw_correlated_points(200, input_count, 1)
    expected = sum(
        reference.logpdf(query_points[:, i], *reference.fit(x[:, i])) for i in range(input_count)
    )
    np.testing.assert_allclose(
        fit_with_default_loss(family, make_unlabelled_sample(x)).compute_output(query_points),
        expected,
    )
    with pytest.raises(Refusal, match="x2 are all the same"):
        fit_with_default_loss(family, make_unlabelled_sample(np.c_[x[:, 0], np.ones(50)]))


@pytest.mark.parametrize("family", [LaplaceDensity(), UniformDensity()])
def test_fit_maximizes_likelihood_over_parameter_plane(family):
    sample = make_unlabelled_sample(draw_correlated_points(41, 1))
    model = fit_with_default_loss(family, sample)
    plane = family.build_parameter_plane(sample, LogDensityLoss())
    fitted_log_density = model.compute_output(sample.x)
    np.testing.assert_allclose(
        plane.build_model(*plane.extract_parameters(model)).compute_output(sample.x),
        fitted_log_density,
    )
    low, high = np.transpose(plane.compute_display_ranges(model))
    a, b = np.random.default_rng(0).uniform(low, high, (300, 2)).T
    a[0], b[0] = 5, -5  # invalid parameters, reachable by dragging in the plot
    outputs = plane.compute_outputs(a, b, sample.x)
    assert fitted_log_density.mean() - 0.1 < outputs.mean(axis=1).max() < fitted_log_density.mean()
    for i in range(20):
        np.testing.assert_allclose(
            plane.build_model(a[i], b[i]).compute_output(sample.x), outputs[i]
        )
