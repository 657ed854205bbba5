"""Posteriors over linear weights, compared with quadrature and scikit-learn."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, logsumexp
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Matern
from support.fitting import infer_posterior

from engine.core.random_streams import RandomStreams
from engine.posteriors.regression import compute_predictive_interval
from fdgui import Points

LINE = {"kind": "polynomial", "degree": 1}
CUBIC = {"kind": "polynomial", "degree": 3}
X = np.linspace(-0.3, 1.3, 9)[:, None]


def make_logistic_points(n):
    rng = np.random.default_rng(0)
    x = rng.normal(size=n)
    return Points.from_arrays(x, 1 * (rng.random(n) < expit(0.5 + 2 * x)), task="classification")


def make_weight_grid(sample, posterior, half_width):
    """Return a grid of weight pairs, each pair's outputs at `sample.x`, and the log cell area."""
    a, b = (
        w + np.linspace(-half_width, half_width, 121) for w in posterior.compute_marginals().means
    )
    w = np.stack(np.meshgrid(a, b), axis=-1).reshape(-1, 2)
    return w, w @ posterior.mode.basis.compute_features(sample.x), 2 * np.log(a[1] - a[0])


def test_linear_evidence_and_posterior_match_quadrature():
    sample, posterior = infer_posterior(LINE, prior_width=0.3, noise=0.5)
    w, f, log_cell_area = make_weight_grid(sample, posterior, 0.8)
    likelihood = stats.norm.logpdf(sample.y, f, 0.5).sum(axis=1)
    joint = (
        likelihood + stats.norm.logpdf(w[:, 1], 0, 0.3) + stats.norm.logpdf(0, 0, sample.y.std())
    )
    assert posterior.log_evidence == pytest.approx(logsumexp(joint) + log_cell_area, abs=1e-8)
    assert posterior.log_likelihood == pytest.approx(likelihood[joint.argmax()])
    covariance = np.cov(w.T, aweights=np.exp(joint - joint.max()), ddof=0)
    np.testing.assert_allclose(
        posterior.compute_marginals().standard_deviations ** 2, covariance.diagonal()
    )


def test_laplace_approximation_matches_quadrature():
    sample, posterior = infer_posterior(
        LINE, "classification", make_logistic_points(300), prior_width=2
    )
    w, f, log_cell_area = make_weight_grid(sample, posterior, 2)
    joint = -np.logaddexp(0, (1 - 2 * sample.y) * f).sum(axis=1)
    joint += stats.norm.logpdf(w[:, 1], 0, 2) + stats.norm.logpdf(0, 0, 3)
    # The error of the Laplace approximation is O(1/n).
    assert posterior.log_evidence == pytest.approx(logsumexp(joint) + log_cell_area, abs=3 / 300)
    probabilities = np.exp(joint - logsumexp(joint))
    widths = np.cov(w.T, aweights=probabilities, ddof=0).diagonal() ** 0.5
    np.testing.assert_allclose(posterior.compute_marginals().standard_deviations, widths, rtol=0.02)


def test_moderated_probabilities_match_posterior_sample_mean():
    _, posterior = infer_posterior(LINE, "classification", make_logistic_points(15), prior_width=3)

    def predict_probability(model):
        return model.to_probabilities(model.compute_output(X))[..., 1]

    average = predict_probability(posterior.draw_models(20_000, RandomStreams(0))).mean(axis=0)
    # MacKay's rule approximates the logistic function by a normal cdf; this is its maximum error.
    t = np.linspace(0, 6, 200)
    max_probit_error = np.abs(expit(t) - stats.norm.cdf(t * np.sqrt(np.pi / 8))).max()
    assert np.abs(predict_probability(posterior.average) - average).max() < max_probit_error
    assert np.abs(predict_probability(posterior.mode) - average).max() > 0.03


@pytest.mark.parametrize("known", [{}, {"prior_width": 0.4}, {"noise": 0.25}])
def test_unknown_hyperparameters_are_integrated_like_brute_force_quadrature(known):
    sample, posterior = infer_posterior(CUBIC, data={"n": 10}, **known)
    spread, step = sample.y.std(), 0.05
    values = np.exp(np.arange(-9, 6, step))
    tau, sigma = (
        axis.ravel()
        for axis in np.meshgrid(known.get("prior_width", values), known.get("noise", values))
    )
    free, scale = (sigma if "prior_width" in known else tau), (spread if known else sigma)
    g = (free / scale) ** 2
    log_prior = np.log(stats.betaprime.pdf(g, 1, 0.5) * 2 * g * step ** (2 - len(known)))
    # Given τ and σ, y is a Gaussian process. Its contrasts are independent of the intercept.
    features, new_features = (posterior.mode.basis.compute_features(x)[1:] for x in (sample.x, X))
    contrasts = np.linalg.qr(np.ones((sample.n, 1)), mode="complete").Q[:, 1:]
    eigenvalues, axes = np.linalg.eigh(contrasts.T @ features.T @ features @ contrasts)
    contrasts = contrasts @ axes
    variances = tau[:, None] ** 2 * eigenvalues.clip(0) + sigma[:, None] ** 2
    joint = log_prior + stats.norm.logpdf(sample.y @ contrasts, 0, variances**0.5).sum(axis=1)
    intercept_term = stats.norm.logpdf(0, 0, spread) - np.log(sample.n) / 2
    assert posterior.log_evidence == pytest.approx(logsumexp(joint) + intercept_term, abs=1e-3)

    centred = new_features - features.mean(axis=1, keepdims=True)
    covariances = tau[:, None, None] ** 2 * (centred.T @ features @ contrasts)
    means = sample.y.mean() + (covariances / variances[:, None]) @ (sample.y @ contrasts)
    prior_variances = np.outer(tau**2, np.square(centred).sum(axis=0))
    explained = (covariances**2 / variances[:, None]).sum(axis=2)
    widths = np.sqrt((prior_variances - explained).clip(0) + sigma[:, None] ** 2 * 1.1)
    limits = compute_predictive_interval([posterior], np.ones(1), X).T
    for limit, probability in zip(limits, (0.025, 0.975), strict=True):
        cdf = np.exp(joint - logsumexp(joint)) @ stats.norm.cdf(limit, means, widths)
        np.testing.assert_allclose(cdf, probability, atol=2e-4)


def test_posterior_draws_follow_marginal_intervals_when_noise_is_unknown():
    _, posterior = infer_posterior(CUBIC, data={"n": 7})
    weights = posterior.draw_models(20_000, RandomStreams(0)).weights[:, 0]
    low, high = posterior.compute_marginals().distributions.compute_interval(0.95).T
    np.testing.assert_allclose(((low < weights) & (weights < high)).mean(axis=0), 0.95, atol=0.006)


def test_type_two_likelihood_maximizes_classification_evidence():
    _, best_posterior = infer_posterior(CUBIC, "classification")
    for factor in (0.9, 1.1):
        _, other_posterior = infer_posterior(
            CUBIC,
            "classification",
            prior_width=factor * best_posterior.hyperparameters["prior_width"],
        )
        assert other_posterior.log_evidence < best_posterior.log_evidence


@pytest.mark.parametrize(("name", "kernel"), [("gaussian", RBF(0.1)), ("matern", Matern(0.1))])
def test_kernel_machine_posterior_matches_sklearn_gaussian_process(name, kernel):
    family = {"kind": "kernel_machine", "kernel": name, "bandwidth": 0.1}
    sample, posterior = infer_posterior(family, prior_width=0.8, noise=0.3)
    intercept_prior_width = 1000  # approximates a flat prior
    reference = GaussianProcessRegressor(
        ConstantKernel(intercept_prior_width**2) + 0.8**2 * kernel, alpha=0.3**2, optimizer=None
    ).fit(sample.x, sample.y)
    mean, std = reference.predict(X, return_std=True)
    np.testing.assert_allclose(posterior.mode.compute_output(X), mean, atol=1e-5)
    band = stats.norm.interval(0.95, mean, np.hypot(std, 0.3))
    np.testing.assert_allclose(
        compute_predictive_interval([posterior], np.ones(1), X).T, band, atol=1e-5
    )
    evidence = reference.log_marginal_likelihood_value_ + np.log(
        intercept_prior_width / sample.y.std()
    )
    assert posterior.log_evidence == pytest.approx(evidence, abs=1e-5)
    # X includes queries outside the span of the kernels centred on the training points.
    draws = posterior.draw_on_grid((X[:, 0],), 2000, RandomStreams(0))
    np.testing.assert_allclose(draws.std(axis=0), std, rtol=0.06)
