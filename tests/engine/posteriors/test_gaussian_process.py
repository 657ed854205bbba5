"""The tridiagonal Gaussian process posterior, against scikit-learn and the weight-space one."""

from copy import replace

import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel
from support.synthetic_samples import draw_uniform_queries, make_sine_sample

from engine.core.random_streams import RandomStreams
from engine.families.kernel_machine import KernelMachine
from engine.posteriors.gaussian_process import compute_process_posterior, decompose_families
from engine.posteriors.regression import compute_regression_posterior


def test_mean_and_evidence_match_sklearn():
    sample, queries = make_sine_sample(150, 3), draw_uniform_queries(3)
    (kernel,) = decompose_families([KernelMachine(bandwidth=0.5)], sample)
    posterior = compute_process_posterior(kernel, 2.0, 0.3)
    intercept_variance = 1e6  # approximates the flat prior
    reference = GaussianProcessRegressor(
        4 * RBF(0.5) + ConstantKernel(intercept_variance), alpha=0.09, optimizer=None
    ).fit(sample.x, sample.y)
    np.testing.assert_allclose(
        posterior.mode.compute_output(queries), reference.predict(queries), atol=1e-5
    )
    prior_correction = np.log(intercept_variance / sample.y.var()) / 2
    expected = reference.log_marginal_likelihood_value_ + prior_correction
    assert posterior.log_evidence == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(("prior_width", "noise"), [(None, None), (2.0, None), (None, 0.3)])
@pytest.mark.parametrize("bandwidth", [0.01, 0.5, 8])
def test_posterior_matches_weight_space(bandwidth, prior_width, noise):
    sample = make_sine_sample(110, 2).take_rows(np.r_[:110, :5])
    sample = replace(sample, y=sample.y + np.cos(np.arange(115)) / 10)  # distinct y at duplicate x
    (kernel,) = decompose_families([KernelMachine(kernel="matern", bandwidth=bandwidth)], sample)
    actual = compute_process_posterior(kernel, prior_width, noise)
    expected = compute_regression_posterior(kernel.diagonalized, prior_width, noise)
    for name in ("log_evidence", "log_likelihood", "hyperparameters", "facts"):
        assert getattr(actual, name) == pytest.approx(getattr(expected, name), rel=1e-5), name
    np.testing.assert_allclose(
        actual.mode.compute_output(sample.x), expected.mode.compute_output(sample.x), atol=1e-6
    )
    queries = 1.5 * draw_uniform_queries(2)
    intervals = [p.compute_predictive(queries).compute_interval(0.95) for p in (actual, expected)]
    np.testing.assert_allclose(*intervals, atol=1e-5)


@pytest.mark.parametrize("from_prior", [False, True])
def test_draws_have_the_moments_of_weight_space_draws(from_prior):
    (kernel,) = decompose_families([KernelMachine(kernel="laplace")], make_sine_sample(110, 1))
    arguments = (np.linspace(-1.5, 1.5, 7),), 4000, RandomStreams(0), from_prior
    actual = compute_process_posterior(kernel, None, None).draw_on_grid(*arguments)
    expected = compute_regression_posterior(kernel.diagonalized, None, None).draw_on_grid(
        *arguments
    )
    assert (np.abs((actual - expected).mean(axis=0)) < 0.1 * expected.std(axis=0)).all()
    np.testing.assert_allclose(actual.std(axis=0), expected.std(axis=0), rtol=0.07)


@pytest.mark.parametrize("amplitude", [0, 1])
@pytest.mark.parametrize("bandwidth", [0.5, 50])
def test_noiseless_outputs_are_interpolated(bandwidth, amplitude):
    sample = make_sine_sample(120, 3)
    sample = replace(sample, y=7 + amplitude * sample.x[:, 0])
    (kernel,) = decompose_families([KernelMachine(bandwidth=bandwidth)], sample)
    posterior = compute_process_posterior(kernel, None, None)
    assert np.isfinite([posterior.log_evidence, posterior.log_likelihood]).all()
    np.testing.assert_allclose(posterior.mode.compute_output(sample.x), sample.y, atol=1e-3)
    expected = compute_regression_posterior(kernel.diagonalized, None, None)
    intervals = [
        p.compute_predictive(sample.x).compute_interval(0.95) for p in (posterior, expected)
    ]
    np.testing.assert_allclose(*intervals, atol=1e-3)
