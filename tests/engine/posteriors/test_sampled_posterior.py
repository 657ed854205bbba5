"""The Monte Carlo posterior against exact posteriors and quadrature, and its diagnostics."""

import numpy as np
import pytest
from scipy import signal, stats
from scipy.special import log_expit, logsumexp
from support.fitting import fit_bayes, infer_posterior
from support.scene_builders import make_bayes_scene

from engine.core.errors import Refusal
from engine.core.progress import Cancelled, report_progress_to
from engine.solvers.chain_diagnostics import compute_effective_sample_size, compute_split_r_hat
from fdgui import edited, fit
from fdgui.ui.controls.scene_rows import iter_scene_rows

LINE = {"kind": "polynomial", "degree": 1}
CUBIC = {"kind": "polynomial", "degree": 3}
UNIT = {"kind": "network", "hidden": 1}
X = np.linspace(-0.1, 1.1, 7)[:, None]


def assert_evidence_matches(posterior, expected):
    assert posterior.log_evidence_error < 0.25
    assert posterior.log_evidence == pytest.approx(expected, abs=4 * posterior.log_evidence_error)


@pytest.mark.parametrize(
    "scales", [{}, {"noise": 0.3}, {"prior_width": 0.5}, {"noise": 0.3, "prior_width": 0.5}]
)
def test_linear_posterior_and_evidence_match_closed_form(scales):
    _, exact = fit_bayes(CUBIC, **scales)
    _, sampled = fit_bayes(CUBIC, method="monte_carlo", **scales)
    (posterior,), (exact_posterior,) = sampled.mixture.posteriors, exact.mixture.posteriors
    assert_evidence_matches(posterior, exact_posterior.log_evidence)
    assert posterior.hyperparameters == pytest.approx(exact_posterior.hyperparameters, rel=0.06)
    weights = np.array(
        [posterior.target.model.build_model(w).weights[0] for w in posterior.draws.weights]
    )
    marginals = exact_posterior.compute_marginals()
    low, median, high = np.quantile(weights, stats.norm.cdf([-1, 0, 1]), axis=0)
    np.testing.assert_allclose(
        (median - marginals.means) / marginals.standard_deviations, 0, atol=0.12
    )
    np.testing.assert_allclose((high - low) / 2, marginals.standard_deviations, rtol=0.08)
    intervals, expected = (result.predict_interval(X, 0.95) for result in (sampled, exact))
    np.testing.assert_allclose((intervals - expected) / np.diff(expected), 0, atol=0.05)
    assert not sampled.notes


def test_network_evidence_and_mean_match_quadrature():
    tau, sigma = 0.7, 0.4
    sample, posterior = infer_posterior(UNIT, data={"n": 12}, prior_width=tau, noise=sigma)
    z, y, n = stats.zscore(sample.x[:, 0]), sample.y - sample.y.mean(), sample.n
    # Given the unit's bias and slope, the output weights are integrated in closed form.
    nodes, spacing = np.linspace(-12, 12, 241, retstep=True)
    bias, slope = (mesh.reshape(-1, 1) for mesh in np.meshgrid(nodes, nodes))
    unit = np.tanh(bias + slope * z)
    unit -= unit.mean(axis=1, keepdims=True)
    precision = np.square(unit).sum(axis=1) / sigma**2 + tau**-2
    output_weight = unit @ y / sigma**2 / precision
    log_joint = (
        (precision * output_weight**2 - y @ y / sigma**2 - np.log(precision * tau**2)) / 2
        - (n - 1) / 2 * np.log(2 * np.pi * sigma**2)
        - np.log(2 * np.pi * n * y.var()) / 2
        + stats.norm(0, 2).logpdf(np.c_[bias, slope]).sum(axis=1)
    )
    assert_evidence_matches(posterior, logsumexp(log_joint) + 2 * np.log(spacing))
    expected = np.exp(log_joint - logsumexp(log_joint)) * output_weight @ unit + sample.y.mean()
    np.testing.assert_allclose(posterior.average.compute_output(sample.x), expected, atol=0.06)


def test_logistic_evidence_matches_quadrature():
    data = {"kind": "gaussians", "n": 30}
    constant = {"kind": "polynomial", "degree": 0}
    sample, posterior = infer_posterior(
        constant, "classification", data, method="monte_carlo", draws=20
    )
    log_odds, spacing = np.linspace(-10, 10, 2001, retstep=True)
    log_likelihood = log_expit(np.outer(log_odds, 2 * sample.y - 1)).sum(axis=1)
    log_prior = stats.norm(0, 3).logpdf(0)
    assert_evidence_matches(posterior, logsumexp(log_likelihood) + np.log(spacing) + log_prior)


@pytest.mark.parametrize("correlation", [0, 0.5, 0.9])
def test_effective_sample_size_matches_autoregressive_process(correlation):
    noise = np.random.default_rng(0).normal(size=(5000, 4, 1))
    draws = signal.lfilter([1], [1, -correlation], noise, axis=0)
    expected = draws.size * (1 - correlation) / (1 + correlation)
    assert compute_effective_sample_size(draws) == pytest.approx(expected, rel=0.15)
    assert compute_split_r_hat(draws) < 1.01


def test_r_hat_detects_location_scale_and_drift():
    draws = np.random.default_rng(0).normal(size=(500, 4, 3))
    draws[:, 0, 0] += 2
    draws[:, 0, 1] *= 5
    draws[..., 2] += np.linspace(0, 3, 500)[:, None]
    assert (compute_split_r_hat(draws) > 1.1).all()


@pytest.mark.parametrize("step_size", [1e-3, 10])
def test_unconverged_chains_are_reported(step_size):
    _, result = fit_bayes(LINE, method="monte_carlo", step_size=step_size, draws=20)
    assert "not converged" in result.notes[0]


def test_seed_determines_chains_and_path_follows_first_chain():
    first, second = (fit_bayes(LINE, method="monte_carlo", draws=10)[1] for _ in range(2))
    chains = first.mixture.posteriors[0].chains
    np.testing.assert_array_equal(chains.draws.weights, second.mixture.posteriors[0].draws.weights)
    path = first.candidate_path
    expected = chains.target.model.build_model(chains.states.weights[path.values[40], 0])
    np.testing.assert_array_equal(path.models[40].weights, expected.weights)
    assert path.models[-1] is first.model


def test_start_seed_changes_network_draws():
    first, second = (
        infer_posterior({**UNIT, "start_seed": seed}, data={"n": 5}, noise=1, draws=10)[1]
        for seed in (0, 1)
    )
    assert not np.isin(first.draws.weights, second.draws.weights).any()


def test_sampler_is_cancellable():
    def cancel_midway(fraction):
        if fraction > 0.2:
            raise Cancelled

    with pytest.raises(Cancelled), report_progress_to(cancel_midway):
        fit(make_bayes_scene(UNIT))


@pytest.mark.parametrize(("hidden", "n"), [(80, 30), (4, 10_000)])
def test_size_limit_is_refused(hidden, n):
    with pytest.raises(Refusal, match="Monte Carlo takes up to"):
        fit(make_bayes_scene({"kind": "network", "hidden": hidden}, data={"n": n}))


def test_sampler_controls_appear_only_where_they_apply():
    def list_fields(scene):
        names = {row.path.partition(".principle.")[2] for row in iter_scene_rows(scene)}
        return names & {"method", "draws"}

    scene = make_bayes_scene(LINE)
    assert list_fields(scene) == {"method"}
    assert list_fields(edited(scene, "learners.0.principle.method", "monte_carlo")) == {
        "method",
        "draws",
    }
    assert list_fields(make_bayes_scene(UNIT)) == {"draws"}
    assert list_fields(make_bayes_scene({"kind": "kernel_machine"})) == set()
