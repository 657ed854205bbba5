"""The conjugate posterior of a normal density, compared with quadrature and Monte Carlo."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp
from support.fitting import infer_posterior

from engine.core.random_streams import RandomStreams
from engine.experiments.runner import run_experiment
from engine.posteriors.normal import NormalPrior, compute_normal_posterior
from fdgui import Points, experiment

GAUSSIAN = {"kind": "gaussian"}


def test_univariate_posterior_matches_reference_values_and_quadrature():
    x = np.array([0.3, -1.2, 0.05, 2, 0.7])
    data = Points.from_arrays(x, None, task="density")
    _, posterior = infer_posterior(GAUSSIAN, "density", data, prior_mean=0, prior_spread=0.5**0.5)
    assert posterior.posterior_distribution.b.item() == pytest.approx(3.726042, abs=1e-6)
    assert posterior.log_evidence == pytest.approx(-8.955895, abs=1e-6)
    assert np.exp(posterior.average.compute_output(np.ones((1, 1)))) == pytest.approx(
        0.302039, abs=1e-6
    )
    mode_log_likelihood = posterior.mode.compute_output(x[:, None]).sum()
    assert posterior.log_likelihood == pytest.approx(mode_log_likelihood)

    mu, sigma = np.linspace(-12, 12, 481), np.linspace(0.05, 12, 240)[:, None]
    prior = stats.norm.pdf(mu, 0, sigma) * stats.invgamma.pdf(sigma**2, 2) * 2 * sigma
    joint = prior * stats.norm.pdf(x[:, None, None], mu, sigma).prod(axis=0)
    evidence = joint.sum() * 0.05**2
    assert posterior.log_evidence == pytest.approx(np.log(evidence), abs=1e-6)
    posterior_parameters, marginal = posterior.posterior_distribution, joint * 0.05 / evidence
    np.testing.assert_allclose(
        posterior_parameters.compute_mean_density(mu), marginal.sum(axis=0), atol=1e-6
    )
    np.testing.assert_allclose(
        posterior_parameters.compute_sigma_density(sigma[:, 0]), marginal.sum(1), atol=1e-6
    )


@pytest.mark.parametrize("structure", ["spherical", "diagonal", "full"])
def test_bivariate_posterior_matches_monte_carlo(structure):
    data = {"kind": "normal", "inputs": 2, "n": 4, "correlation": 0.6}
    sample = next(run_experiment(experiment(task="density", data=data))).sample
    posterior = compute_normal_posterior(sample, NormalPrior(None, 1, None, 2), structure)
    draw_count, streams = 20_000, RandomStreams(0)
    likelihoods = (
        posterior.draw_models(draw_count, streams, from_prior=True)
        .compute_output(sample.x)
        .sum(axis=1)
    )
    assert posterior.log_evidence == pytest.approx(
        logsumexp(likelihoods) - np.log(draw_count), abs=0.06
    )
    densities = np.exp(posterior.draw_models(draw_count, streams).compute_output(sample.x)).mean(
        axis=0
    )
    np.testing.assert_allclose(
        np.exp(posterior.average.compute_output(sample.x)), densities, rtol=0.03
    )
    assert posterior.log_likelihood == pytest.approx(posterior.mode.compute_output(sample.x).sum())
