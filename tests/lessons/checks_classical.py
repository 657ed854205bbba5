"""Scene checks for the lessons on likelihood, discriminants and stochastic approximation."""

import numpy as np
from pytest import approx
from scipy.stats import multivariate_normal, norm
from support.lesson_checks import (
    apply_edits,
    assert_typical_sample,
    fit_learners,
    fit_selected_learner,
    register_scene_check,
    run_study,
)

import fdgui
from engine.experiments.results import run_and_score

X = np.linspace(0, 1, 21)
LOG_SIGMA = "learners.0.family.log_sigma"


def compute_log_likelihood(learner_fit):
    return -learner_fit.sample.n * learner_fit.empirical_risk


def compute_max_difference(learner_fit, other_fit):
    return np.abs(learner_fit.predict(X) - other_fit.predict(X)).max()


@register_scene_check("example-2.4", 1)
def check_gaussian_ml_estimates(scene):
    assert_typical_sample(scene)
    learner_fit = fit_selected_learner(scene)
    x = learner_fit.sample.x
    assert learner_fit.predict(X) == approx(norm.pdf(X, x.mean(), x.std()))
    true_log_likelihood = norm.logpdf(x, scene.data.mean, scene.data.sigma).sum()
    assert compute_log_likelihood(learner_fit) > true_log_likelihood
    large_sample_fit = fit_selected_learner(scene, {"data.n": 2000})
    assert large_sample_fit.approximation_error < learner_fit.approximation_error / 10


@register_scene_check("example-2.4", 2)
def check_variance_estimate_bias(scene):
    summary, n = run_study(scene)[0], 100
    # The study has too few repetitions to estimate the mean variance to one digit.
    variances = np.array([scene.sample_config.draw_sample(r).x.var() for r in range(1, 1501)])
    first_fit = fit_selected_learner(scene, {"repetition": 1})
    assert first_fit.empirical_risk == approx(norm.entropy(0, variances[0] ** 0.5))
    assert fit_selected_learner(scene).sample.x.var() == approx(np.median(variances), rel=0.1)
    assert np.mean(variances < scene.data.sigma**2) > 0.6
    assert variances[: len(summary.risks)][summary.risks > summary.risk_quantiles[0.95]].max() < 0.5
    assert summary.mean_approximation_error > 2 * summary.median_approximation_error
    assert run_study(scene, {"data.n": n})[0].excesses.max() < 0.15
    return {"0.8": variances.mean() / scene.data.sigma**2, "5": scene.data.n, "100": n}


@register_scene_check("example-2.5", 1)
def check_regular_likelihood_maximum(scene):
    assert_typical_sample(scene, 30)
    regular = fit_selected_learner(scene)
    assert regular.approximation_error < 0.1
    for point in (1, 10, 20):
        snap_edits = {"learners.0.family.snap": True, "learners.0.family.point": point}
        spike = fit_selected_learner(scene, {**snap_edits, LOG_SIGMA: -40})
        assert compute_log_likelihood(spike) > compute_log_likelihood(regular)


@register_scene_check("example-2.5", 2)
def check_unbounded_spike_likelihood(scene):
    spike = fit_selected_learner(scene)
    regular = fit_selected_learner(scene, {"learners.0.family.snap": False})
    family, narrower = scene.learners[0].family, fit_selected_learner(scene, {LOG_SIGMA: -100})
    log_likelihood = compute_log_likelihood(spike)
    assert log_likelihood >= family.compute_bound_constant(spike.sample) - family.log_sigma
    assert compute_log_likelihood(regular) < log_likelihood < compute_log_likelihood(narrower) - 50
    assert spike.approximation_error > 10 * regular.approximation_error
    assert narrower.true_risk == approx(spike.true_risk, abs=1e-3)


@register_scene_check("example-2.5", 3)
def check_spike_likelihood_with_larger_sample(scene):
    family, previous_scene = scene.learners[0].family, fdgui.lesson("example-2.5").scenes[1]
    assert family.log_sigma == previous_scene.learners[0].family.log_sigma
    spike = fit_selected_learner(scene)
    regular = compute_log_likelihood(fit_selected_learner(scene, {"learners.0.family.snap": False}))
    assert compute_log_likelihood(spike) < regular - 30
    crossing = family.find_crossing_log_sigma(spike.sample)
    assert compute_log_likelihood(fit_selected_learner(scene, {LOG_SIGMA: crossing - 1})) > regular
    narrower = fit_selected_learner(scene, {LOG_SIGMA: family.log_sigma - float(np.log(10))})
    return {
        "2.3": compute_log_likelihood(narrower) - compute_log_likelihood(spike),
        "100": scene.data.n,
    }


def predict_grid_labels(learner_fit):
    """Return the predicted class index at each node of a 40 × 40 grid."""
    grid = np.mgrid[-2:4:40j, -3:3:40j].reshape(2, -1).T
    return learner_fit.model.compute_output(grid).argmax(axis=1)


def assert_second_learner_has_higher_variance(scene, path, values):
    labels = [list(map(predict_grid_labels, fit_learners(scene, {path: v}))) for v in values]
    a, b = np.var(labels, axis=0).mean(axis=1)
    assert b > 1.3 * a


@register_scene_check("plug-in", 1)
def check_class_prior_effect(scene):
    high_prior_fit = fit_selected_learner(scene, {"data.classes.1.prior": 0.95})
    baseline_fraction = predict_grid_labels(fit_selected_learner(scene)).mean()
    assert predict_grid_labels(high_prior_fit).mean() > baseline_fraction + 0.02


@register_scene_check("plug-in", 2)
def check_quadratic_rule_variance(scene):
    assert_typical_sample(scene)
    a, b = fit_learners(scene)
    assert b.empirical_risk < a.empirical_risk and a.true_risk < b.true_risk
    assert_second_learner_has_higher_variance(scene, "repetition", range(1, 31))


@register_scene_check("plug-in", 3)
def check_discriminant_win_rates(scene):
    assert run_study(scene)[0].wins == approx(4 / 5, abs=0.06)
    sigma = 0.2
    assert run_study(scene, {"data.classes.0.covariance.0.0": sigma**2})[1].wins > 0.6
    return {"0.2": sigma}


@register_scene_check("plug-in", 4)
def check_covariance_misspecification(scene):
    a = fit_learners(scene)[0]
    means = [a.sample.x[a.sample.y == label].mean(axis=0) for label in (0, 1)]
    ((class_0_score, class_1_score),) = a.model.compute_output(np.mean(means, axis=0)[None])
    assert class_0_score == approx(class_1_score)
    assert run_study(scene)[1].wins > 0.9
    assert run_study(scene, {"learners.0.family.covariance": "separate"})[0].wins > 0.9


@register_scene_check("likelihood", 1)
def check_gaussian_noise_likelihood(scene):
    learner_fit = fit_selected_learner(scene)
    x, y = learner_fit.sample.x[:, 0], learner_fit.sample.y
    assert learner_fit.coefficients[::-1] == approx(np.polyfit(x, y, 1))
    erm_fit = fit_selected_learner(scene, {"learners.0.principle.kind": "erm"})
    assert compute_max_difference(learner_fit, erm_fit) < 1e-12


@register_scene_check("likelihood", 2)
def check_laplace_noise_likelihood(scene):
    learner_fit = fit_selected_learner(scene)
    squared = fit_selected_learner(scene, {"learners.0.loss.kind": "squared"})
    is_above_fit = learner_fit.sample.y > learner_fit.predict(learner_fit.sample.x)
    assert is_above_fit.mean() == approx(0.5, abs=0.011)
    assert squared.facts["log_likelihood"] < learner_fit.facts["log_likelihood"] - 3


@register_scene_check("likelihood", 3)
def check_outlier_robustness(scene):
    a, b = run_study(scene)
    assert a.variance > 3 * b.variance and not a.has_significant_bias
    assert run_study(scene, {"data.n": 250, "study.repeats": 30})[0].variance < a.variance / 4
    assert run_study(scene, {"data.noise.kind": "gaussian"})[0].wins > 0.6
    assert run_study(scene, {"data.noise.kind": "cauchy"})[0].wins < 0.15


@register_scene_check("stochastic-approximation", 1)
def check_stochastic_convergence(scene):
    assert_typical_sample(scene, 20)
    steps = run_and_score(scene).learner_results[0].principle_result.candidate_path
    errors = np.array([np.mean((m.compute_output(X[:, None]) - X) ** 2) for m in steps.models])
    assert (np.diff(errors) > 0).any() and errors[-1] < errors[0] / 50
    assert np.abs(np.diff(errors[:10])).max() > 10 * np.abs(np.diff(errors[-10:])).max()


@register_scene_check("stochastic-approximation", 2)
def check_step_size_conditions(scene):
    first, second = (learner.principle for learner in scene.learners)
    assert all(first.convergence_conditions)
    assert second.convergence_conditions == (True, False, True)
    (a, b), p = fit_learners(scene), 1
    assert b.approximation_error > 20 * a.approximation_error
    longer_scene = apply_edits(scene, {"learners.1.principle.steps": 10 * second.steps})
    assert fit_selected_learner(longer_scene).approximation_error > 20 * a.approximation_error
    convergent_fit = fit_selected_learner(longer_scene, {"learners.1.principle.p": p})
    assert convergent_fit.approximation_error < 0.001
    assert first.p == p
    return {"1": p, "2": second.p}


@register_scene_check("stochastic-approximation", 3)
def check_gradient_stopping_rule(scene):
    (a, b) = fit_learners(scene)
    loose_tolerance_fit = fit_selected_learner(scene, {"learners.1.principle.tolerance": 0.2})
    assert compute_max_difference(a, b) < np.abs(b.predict(X) - X).max() / 3
    assert loose_tolerance_fit.chosen["step"] < b.chosen["step"]
    assert compute_max_difference(a, loose_tolerance_fit) > 3 * compute_max_difference(a, b)


@register_scene_check("stochastic-approximation", 4)
def check_drift_tracking(scene):
    p = 1
    learner_fit = fit_selected_learner(scene)
    decaying_step_fit = fit_selected_learner(
        scene, {"learners.0.principle.p": p, "learners.0.principle.a": p}
    )
    assert scene.learners[0].principle.convergence_conditions == (False, True, False)
    assert decaying_step_fit.approximation_error > 20 * learner_fit.approximation_error
    assert decaying_step_fit.coefficients[0] < learner_fit.coefficients[0] - 0.2
    return {"1": p, "0": scene.learners[0].principle.p}


def make_correlation_edits(rho):
    return {"data.classes.1.covariance": [[1, rho], [rho, 1]]}


@register_scene_check("example-2.6", 1)
def check_example_2_6_single_sample(scene):
    assert_typical_sample(scene, 500)
    a, b = fit_learners(scene)
    assert a.empirical_risk < a.true_risk and b.empirical_risk < b.true_risk
    assert a.complexity < b.complexity and a.true_risk < b.true_risk
    assert_second_learner_has_higher_variance(scene, "seed", range(scene.seed, scene.seed + 8))
    return {"10": np.sum(a.sample.y == 0), "85%": 1 - a.noise}


@register_scene_check("example-2.6", 2)
def check_example_2_6_repeated_samples(scene):
    a, b = run_study(scene)
    assert a.wins == approx(4 / 5, abs=0.03)
    repetition = 164
    line, curve = fit_learners(scene, {"repetition": repetition})
    assert 1 - line.true_risk == approx(0.83, abs=0.005)
    assert np.mean(b.risks >= curve.true_risk) == approx(1 / 10, abs=0.03)
    return {
        "1,000": len(a.risks),
        "83%": 1 - a.mean_risk,
        "82%": 1 - b.mean_risk,
        "77%": 1 - curve.true_risk,
        "164": repetition,
    }


@register_scene_check("example-2.6", 3)
def check_example_2_6_learning_curves(scene):
    sweep, rho = fdgui.study(scene).sweep, 0.7
    (crossing,), (a, b) = sweep.crossings, sweep.learners[-1]
    assert crossing.after == 1 and 500 < crossing.value / 2 < 1500
    assert 0 < a.median_risk - b.median_risk < 0.001
    correlated_scene = apply_edits(scene, make_correlation_edits(rho))
    (earlier_crossing,) = fdgui.study(correlated_scene).sweep.crossings
    assert earlier_crossing.value < crossing.value / 4
    return {"0.7": rho}


@register_scene_check("example-2.6", 4)
def check_example_2_6_strong_correlation(scene):
    rho = 0.5
    assert run_study(scene)[1].wins == approx(9 / 10, abs=0.04)
    assert run_study(scene, make_correlation_edits(rho))[0].wins > 0.7
    return {"0.9": scene.data.classes[1].covariance[0][1], "25": scene.data.n / 2, "0.5": rho}


@register_scene_check("example-2.6", 5)
def check_highest_class_density(scene):
    x = np.random.default_rng(0).uniform(-4, 4, (2000, 2))

    def predict_true_labels(scene):
        labels = scene.data.get_truth(scene.task).compute_output(x).argmax(axis=1)
        classes = scene.data.classes
        hills = [c.prior * multivariate_normal(c.mean, c.covariance).pdf(x) for c in classes]
        assert (labels == np.argmax(hills, axis=0)).all()
        return labels

    assert len({c.covariance for c in scene.data.classes}) == 3
    labels = predict_true_labels(scene)
    new_labels = predict_true_labels(apply_edits(scene, {"data.classes.2.prior": 0.9}))
    assert set(new_labels[new_labels != labels]) == {2}
    assert set(labels[new_labels != labels]) == {0, 1}
