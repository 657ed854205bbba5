"""The Bayesian principle: MAP estimates, model selection and averaging, notes and refusals."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp
from support.fitting import fit_bayes, infer_posterior
from support.scene_builders import make_bayes_scene

from engine.core.config_paths import replace_at_path
from engine.core.errors import Refusal
from fdgui import experiment, fit

LINE = {"kind": "polynomial", "degree": 1}
CUBIC = {"kind": "polynomial", "degree": 3}
X = np.linspace(-0.3, 1.3, 9)[:, None]


@pytest.mark.parametrize(
    ("task", "data", "family"),
    [
        ("regression", None, CUBIC),
        ("regression", None, {"kind": "trigonometric"}),
        ("regression", None, {"kind": "spline"}),
        ("regression", None, {"kind": "rbf"}),
        ("regression", None, {"kind": "kernel_machine"}),
        ("classification", None, CUBIC),
        ("classification", {"kind": "spirals", "classes": 3, "n": 60}, CUBIC),
    ],
)
def test_map_estimate_matches_equivalent_l2_penalty(task, data, family):
    bayes_scene = make_bayes_scene(family, task, data, estimate="map", prior_width=0.7, noise=0.4)
    result = fit(bayes_scene)
    (map_fit,), n = result.learners, result.sample.n
    strength = (0.4**2 if task == "regression" else 0.5) / (n * 0.7**2)
    assert map_fit.facts["equal_strength"] == pytest.approx(strength)
    principle = {"kind": "penalization", "penalty": "l2", "strength": strength}
    (penalized,) = fit(replace_at_path(bayes_scene, "learners.0.principle", principle)).learners
    x = result.sample.x
    np.testing.assert_allclose(
        map_fit.model.compute_output(x), penalized.model.compute_output(x), atol=1e-5
    )
    assert map_fit.complexity == pytest.approx(penalized.complexity, rel=1e-4)


def test_laplace_approximation_is_noted_and_warns_on_separable_classes():
    (note,) = fit_bayes(LINE, "classification")[1].notes
    assert "Laplace's approximation" in note
    assert "lopsided" in fit_bayes(LINE, "classification", {"kind": "iris"})[1].notes[1]


def test_wider_prior_lowers_log_evidence_per_extra_weight():
    def compute_log_bayes_factor(width):
        cubic, line = (infer_posterior(f, prior_width=width, noise=0.3)[1] for f in (CUBIC, LINE))
        return cubic.log_evidence - line.log_evidence

    assert compute_log_bayes_factor(1e3) - compute_log_bayes_factor(1e4) == pytest.approx(
        2 * np.log(10), abs=1e-5
    )
    assert fit_bayes(CUBIC, models="best")[1].selected_parameters["degree"] == 3
    assert fit_bayes(CUBIC, models="best", prior_width=1e12)[1].selected_parameters["degree"] == 0


def test_model_average_is_weighted_by_evidence():
    _, principle_result = fit_bayes(CUBIC, models="average")
    posteriors = [
        infer_posterior({**CUBIC, "degree": degree})[1]
        for degree in principle_result.candidate_path.values
    ]
    evidence = np.array([posterior.log_evidence for posterior in posteriors])
    assert principle_result.facts["log_evidence"] == pytest.approx(
        logsumexp(evidence, b=1 / len(posteriors))
    )
    probabilities = np.exp(evidence - logsumexp(evidence))
    means = np.array([posterior.mode.compute_output(X) for posterior in posteriors])
    np.testing.assert_allclose(
        principle_result.model.compute_output(X), probabilities @ means, atol=1e-4
    )
    polynomial = np.polynomial.Polynomial(principle_result.model.coefficients)
    np.testing.assert_allclose(
        polynomial(X[:, 0]), principle_result.model.compute_output(X), atol=1e-6
    )
    predictives = [posterior.compute_predictive(X) for posterior in posteriors]
    limits = principle_result.predict_interval(X, 0.95).T
    for limit, quantile_level in zip(limits, (0.025, 0.975), strict=True):
        cdfs = [weights @ stats.t.cdf(limit, nu, *rest) for weights, *rest, nu in predictives]
        np.testing.assert_allclose(probabilities @ cdfs, quantile_level, atol=1e-3)


@pytest.mark.parametrize(
    ("task", "family", "loss", "reason"),
    [
        ("classification", LINE, "zero_one", "needs a likelihood"),
        ("classification", LINE, "hinge", "needs a likelihood"),
        ("regression", LINE, "absolute", "is not smooth"),
        ("regression", {"kind": "neighbours"}, "squared", "no fixed set of parameters"),
    ],
)
def test_unsupported_family_or_loss_is_refused(task, family, loss, reason):
    learner = {"family": family, "loss": {"kind": loss}, "principle": {"kind": "bayes"}}
    with pytest.raises(Refusal, match=reason):
        fit(experiment(task=task, learners=[learner]))


def test_too_many_weights_for_laplace_approximation_are_refused():
    data = {"kind": "spirals", "classes": 8, "n": 400}
    with pytest.raises(Refusal, match="2,800 weights"):
        fit(make_bayes_scene({"kind": "kernel_machine"}, "classification", data))
