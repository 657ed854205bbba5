"""Scene checks for Example 2.7 and the lessons on inductive principles."""

from functools import cache

import numpy as np
from support.lesson_checks import (
    apply_edits,
    assert_typical_sample,
    fit_each_value,
    fit_learners,
    fit_selected_learner,
    register_scene_check,
    run_study,
)

import fdgui
from engine.experiments.results import run_and_score

X = np.linspace(0, 1, 101)
SIGMA, STRENGTH = "data.noise.sigma", "learners.0.principle.strength"
PRIOR_WIDTH = "learners.0.principle.prior_width"


def extract_median_errors(sweep):
    """Return the (sweep values, learners) median approximation errors of `sweep`."""
    return np.array([[s.median_approximation_error for s in row] for row in sweep.learners])


def fit_principle_result(scene):
    return run_and_score(scene).learner_results[0].principle_result


@register_scene_check("example-2.7", 1)
def check_example_2_7_ten_points(scene):
    line, parabola = fit_learners(scene)
    assert parabola.empirical_risk < line.empirical_risk
    assert_typical_sample(scene, 200)
    return {
        "10": scene.data.n,
        "0.25": line.noise,
        "0.08": parabola.approximation_error,
        "0.06": line.approximation_error,
        "70%": round(run_study(scene)[0].wins, 1),
    }


@register_scene_check("example-2.7", 2)
def check_example_2_7_five_points(scene):
    line, parabola, constant = run_study(scene)
    assert constant.mean_risk < line.mean_risk
    assert "mean_risk" in parabola.unestimable
    assert constant.risks.max() < line.risks.max() < parabola.risks.max() / 10
    assert parabola.wins < constant.wins
    return {"5": scene.data.n, "55%": round(20 * line.wins) / 20}


@register_scene_check("example-2.7", 3)
def check_example_2_7_large_sample(scene):
    (line, parabola), high_noise_scene = run_study(scene), apply_edits(scene, {SIGMA: 3})
    assert parabola.wins > 0.98 and run_study(high_noise_scene)[0].wins > 0.5
    assert line.excesses.min() >= 1 / 180 and parabola.median_approximation_error < 1 / 500
    return {
        "500": scene.data.n,
        "0.0056": line.excesses.min(),
        "3": high_noise_scene.data.noise.sigma,
    }


@register_scene_check("example-2.7", 4)
def check_example_2_7_learning_curves(scene):
    def find_crossing(sweep):
        return next(c.value for c in sweep.crossings if (c.before, c.after) == (0, 1))

    sweep = fdgui.study(scene).sweep
    median_errors = extract_median_errors(sweep)
    assert median_errors[0].argmax() == median_errors[-1].argmin() == 1
    assert np.allclose(median_errors[-1, [0, 2]], [1 / 180, 4 / 45], rtol=0.2)
    assert 24 < find_crossing(sweep) < 72
    low_noise_sweep = fdgui.study(apply_edits(scene, {SIGMA: scene.data.noise.sigma / 2})).sweep
    assert find_crossing(low_noise_sweep) < find_crossing(sweep) / 2


@register_scene_check("penalization", 1)
def check_penalty_reduces_overfitting(scene):
    penalized, unpenalized = fit_learners(scene)
    assert unpenalized.empirical_risk < penalized.empirical_risk
    assert penalized.true_risk < unpenalized.true_risk / 2
    assert_typical_sample(scene, 40)
    weakly_penalized = fit_selected_learner(scene, {STRENGTH: 1e-18})
    assert np.allclose(weakly_penalized.predict(X), unpenalized.predict(X), atol=0.05)
    strongly_penalized = fit_selected_learner(scene, {STRENGTH: 100})
    assert np.allclose(np.diff(strongly_penalized.predict(X), 2), 0, atol=1e-5)
    (degree,) = {learner.family.degree for learner in scene.learners}
    return {"12": degree}


@register_scene_check("penalization", 2)
def check_strength_selection(scene):
    learner_fit = fit_selected_learner(scene)
    path = fit_each_value(scene, STRENGTH, np.logspace(-8, 0, 9).tolist())
    assert (np.diff([other.empirical_risk for other in path]) > 0).all()
    assert learner_fit.true_risk < 1.05 * min(other.true_risk for other in path)
    low_noise_scene = apply_edits(scene, {SIGMA: 0.05})
    assert fit_selected_learner(low_noise_scene).chosen["strength"] < learner_fit.chosen["strength"]
    term_count = scene.learners[0].family.degree + 1
    return {"13": term_count, "5": learner_fit.complexity, "0.05": low_noise_scene.data.noise.sigma}


@register_scene_check("penalization", 3)
def check_l1_sparsity(scene):
    def compute_amplitudes(learner_fit):
        """Return the absolute cosine coefficients followed by the absolute sine coefficients."""
        fourier_coefficients = np.fft.rfft(learner_fit.predict(X[:-1]))[1 : harmonics + 1] / 50
        return np.abs([*fourier_coefficients.real, *fourier_coefficients.imag])

    harmonics = scene.learners[0].family.harmonics
    sparse = compute_amplitudes(fit_selected_learner(scene))
    assert np.count_nonzero(sparse > 1e-9) <= 4 and set(sparse.argsort()[-2:]) == {2, harmonics}
    ridge_fit = fit_selected_learner(scene, {"learners.0.principle.penalty": "l2"})
    assert (compute_amplitudes(ridge_fit) > 1e-9).all()
    return {"16": len(sparse)}


def compute_rms_distance(model, values):
    return np.sqrt(np.mean((model.compute_output(X[:, None]) - values) ** 2))


@register_scene_check("early-stopping", 1)
def check_early_stopping_selection(scene):
    principle_result = fit_principle_result(scene)
    assert (np.diff(principle_result.training_risks) < 0).all()
    assert principle_result.selected_index == principle_result.validation_risks.argmin()
    first, *_, last = principle_result.candidate_path.models
    truth = np.sin(2 * np.pi * X)
    endpoint_distance = min(compute_rms_distance(model, truth) for model in (first, last))
    assert 2 * compute_rms_distance(principle_result.model, truth) < endpoint_distance
    assert_typical_sample(scene, 12)


@register_scene_check("early-stopping", 2)
def check_early_stopping_matches_ridge(scene):
    principle_result = fit_principle_result(scene)
    pairs = zip(
        principle_result.candidate_path.models,
        principle_result.ridge_path.models,
        strict=True,
    )
    distances = [
        compute_rms_distance(ridge, step.compute_output(X[:, None])) for step, ridge in pairs
    ]
    assert max(distances[principle_result.selected_index], np.median(distances)) < 0.06
    assert (np.diff(principle_result.ridge_strengths) < 0).all()


@register_scene_check("early-stopping", 3)
def check_network_early_stopping(scene):
    stopped, trained = fit_learners(scene)
    assert trained.empirical_risk < stopped.empirical_risk
    assert stopped.approximation_error < trained.approximation_error / 3
    other = fit_selected_learner(scene, {"learners.0.family.start_seed": 1})
    assert np.abs(other.predict(X) - stopped.predict(X)).max() > 0.05
    (weights,) = {stopped.complexity, trained.complexity}
    return {"61": weights, "30": scene.data.n}


@register_scene_check("srm", 1)
def check_srm_nested_sets(scene):
    principle_result = fit_principle_result(scene)
    assert (np.diff(principle_result.empirical_risks) <= 0).all()
    assert_typical_sample(scene, 20)
    return {"3": principle_result.selected_parameters["degree"]}


@register_scene_check("srm", 2)
def check_srm_bound_tightens(scene):
    larger_scene = apply_edits(scene, {"data.n": 1000})
    small, large = fit_selected_learner(scene), fit_selected_learner(larger_scene)
    assert small.facts["bound"] > 2 * small.true_risk
    assert large.true_risk < large.facts["bound"] < 1.5 * large.true_risk
    return {"1,000": larger_scene.data.n, "5": large.chosen["degree"]}


@register_scene_check("srm", 3)
def check_srm_conservative_constants(scene):
    (theoretical, practical) = fit_learners(scene)
    larger_scene = apply_edits(scene, {"data.n": 2000})
    assert (theoretical.chosen["degree"], practical.chosen["degree"]) == (1, 3)
    assert practical.true_risk < theoretical.true_risk / 2
    assert fit_selected_learner(larger_scene).chosen["degree"] == 3
    return {"200": scene.data.n, "0.68": theoretical.facts["bound"], "2,000": larger_scene.data.n}


@register_scene_check("bayes", 1)
def check_posterior_concentration(scene):
    def compute_marginals(n):
        return (
            fit_principle_result(apply_edits(scene, {"data.n": n}))
            .mixture.posteriors[0]
            .compute_marginals()
        )

    small, large = compute_marginals(scene.data.n), compute_marginals(100)
    assert 2 * large.standard_deviations[0] < small.standard_deviations[0] < small.prior_width / 4
    assert_typical_sample(scene, 40)
    basis = fit_principle_result(scene).mixture.posteriors[0].mode.basis
    slope_prior_width = small.prior_width * basis.to_power_coefficients(np.array([0.0, 1.0]))[1]
    assert np.isclose(slope_prior_width, scene.learners[0].principle.prior_width, rtol=0.01)
    return {"10": scene.data.n, "1": slope_prior_width}


@register_scene_check("bayes", 2)
def check_map_equals_penalization(scene):
    def compute_max_difference(edits):
        bayes, penalized = fit_learners(scene, edits)
        return np.abs(bayes.predict(X) - penalized.predict(X)).max()

    prior, penalty = (learner.principle for learner in scene.learners)
    narrower_prior_edits = {PRIOR_WIDTH: prior.prior_width / 2}
    assert compute_max_difference({}) < 1e-9 and compute_max_difference(narrower_prior_edits) > 0.1
    matching_edits = {**narrower_prior_edits, "learners.1.principle.strength": 4 * penalty.strength}
    assert compute_max_difference(matching_edits) < 1e-9


@register_scene_check("bayes", 3)
def check_evidence_selection(scene):
    principle_result = fit_principle_result(scene)
    low_noise_scene = apply_edits(scene, {SIGMA: 0.03})
    log_evidence = principle_result.mixture.comparison.log_evidence
    assert principle_result.selected_index == log_evidence.argmax()
    return {
        "3": principle_result.selected_parameters["degree"],
        "0.03": low_noise_scene.data.noise.sigma,
        "5": fit_selected_learner(low_noise_scene).chosen["degree"],
    }


@register_scene_check("bayes", 4)
def check_vague_prior_selection(scene):
    previous_scene = fdgui.lesson("bayes").scenes[2]
    widths = [s.learners[0].principle.prior_width for s in (scene, previous_scene)]
    assert scene.sample_config == previous_scene.sample_config
    assert fit_selected_learner(scene).chosen["degree"] == 0
    assert fit_selected_learner(scene, {PRIOR_WIDTH: 5}).chosen["degree"] == 3
    return {"200": widths[0] / widths[1]}


@register_scene_check("bayes", 5)
def check_prior_width_maximizes_evidence(scene):
    learner = scene.learners[0]
    log_evidences = [
        fit_selected_learner(scene, {PRIOR_WIDTH: prior_width}).facts["log_evidence"]
        for prior_width in learner.principle.prior_width * np.array([0.1, 0.8, 1, 1.25, 10])
    ]
    assert np.argmax(log_evidences) == 2
    return {"12": learner.family.degree}


@register_scene_check("mdl", 1)
def check_mdl_compression(scene):
    principle_result = fit_principle_result(scene)
    model_bits = principle_result.model_bits
    data_bits = principle_result.data_bits
    selected_index = principle_result.selected_index
    assert model_bits[selected_index + 1] > model_bits[selected_index]
    assert data_bits[selected_index - 1] > data_bits[selected_index]
    assert round(principle_result.facts["compression"], 1) == 0.1
    return {"300": principle_result.facts["raw_bits"]}


@register_scene_check("mdl", 2)
def check_random_labels_are_incompressible(scene):
    principle_result = fit_principle_result(scene)
    assert principle_result.compression.min() > 1
    finest_table_edits = {"learners.0.principle.kind": "erm"}
    finest_table_edits["learners.0.family.cells"] = principle_result.candidate_path.values[-1]
    assert fit_selected_learner(scene, finest_table_edits).empirical_risk < 0.3
    assert fit_selected_learner(scene, {"data.label_noise": 0.2}).facts["compression"] < 1


@register_scene_check("mdl", 3)
def check_compression_bound(scene):
    learner_fit, larger_scene = fit_selected_learner(scene), apply_edits(scene, {"data.n": 3000})
    assert fit_selected_learner(larger_scene).facts["bound"] < learner_fit.facts["bound"]
    return {
        "0.17": learner_fit.facts["bound"],
        "0.01": learner_fit.true_risk,
        "3,000": larger_scene.data.n,
    }


@cache
def run_principle_comparison(n):
    """Return the learner summaries at sample size `n` of the study that scenes 2 and 3 share."""
    selection_scene, regret_scene = fdgui.lesson("principles").scenes[1:]
    assert selection_scene.sample_config == regret_scene.sample_config
    assert selection_scene.study == regret_scene.study
    return run_study(selection_scene, {"data.n": n})


@register_scene_check("principles", 1)
def check_principles_on_one_sample(scene):
    learner_fits = fit_learners(scene)
    assert len(learner_fits) == 6
    assert all(3 < fit.complexity < 7 for fit in learner_fits)
    risks = [fit.true_risk for fit in learner_fits]
    assert max(risks) < 1.15 * min(risks)
    for seed in (3, 4, 5):
        assert np.ptp([fit.complexity for fit in fit_learners(scene, {"seed": seed})]) > 1
    return {"30": scene.data.n}


@register_scene_check("principles", 2)
def check_selected_complexities(scene):
    summaries = run_principle_comparison(scene.data.n)
    penalized, stopped, *discrete_complexities, _ = (s.complexities for s in summaries)
    assert all(np.mean(complexities.round() == 4) > 0.5 for complexities in discrete_complexities)
    assert min(penalized.std(), stopped.std()) > max(map(np.std, discrete_complexities))
    return {"4": np.median(discrete_complexities)}


@register_scene_check("principles", 3)
def check_principle_regrets(scene):
    summaries = run_principle_comparison(scene.data.n)
    assert all(s.median_regret < 4 / 3 and s.wins + s.ties <= 0.5 for s in summaries)
    assert np.ptp([s.regrets.max() for s in summaries]) > 5 * np.ptp(
        [s.median_regret for s in summaries]
    )
    tied = [s.ties > 0 for s in summaries]
    assert tied == [False, False, True, False, True, True]
    smaller_n = 15
    pairs = zip(run_principle_comparison(smaller_n), summaries, strict=True)
    assert all(small.median_regret > large.median_regret for small, large in pairs)
    return {"15": smaller_n}


@register_scene_check("methods", 1)
def check_methods_on_small_sample(scene):
    line, smoother, adaptive = fit_learners(scene)
    assert adaptive.true_risk < smoother.true_risk < line.true_risk
    assert run_study(scene, {"study.repeats": 30})[2].wins > 0.5
    linear_truth_summaries = run_study(scene, {"study.repeats": 30, "data.formula": "x"})
    assert linear_truth_summaries[0].wins + linear_truth_summaries[0].ties > 0.75
    return {"25": scene.data.n}


@register_scene_check("methods", 2)
def check_methods_on_large_sample(scene):
    smaller_scene = apply_edits(scene, {"data.n": 25})
    large = np.array([fit.approximation_error for fit in fit_learners(scene)])
    small = np.array([fit.approximation_error for fit in fit_learners(smaller_scene)])
    assert (large[1:] < 0.005).all() and (small[1:] > 5 * large[1:]).all()
    assert 0.19 < large[0] < small[0] < 1.2 * large[0]
    assert fit_learners(scene)[2].chosen["degree"] > fit_learners(smaller_scene)[2].chosen["degree"]
    return {"1,000": scene.data.n, "25": smaller_scene.data.n}


@register_scene_check("methods", 3)
def check_method_learning_curves(scene):
    def compute_median_errors(edits):
        return extract_median_errors(fdgui.study(apply_edits(scene, edits)).sweep).T

    line, smoother, adaptive = compute_median_errors({})
    assert line[-1] > 0.85 * line[0] and (np.diff(smoother) < 0).all()
    assert adaptive[-1] < smoother[-1] / 5 < line[-1] / 5
    _, smoother_1d, adaptive_1d = compute_median_errors({"irrelevant": 0})
    assert smoother_1d[-1] - adaptive_1d[-1] < (smoother[-1] - adaptive[-1]) / 5


@register_scene_check("methods", 4)
def check_principle_and_method(scene):
    assert {learner.principle.get_kind() for learner in scene.learners} == {"erm"}
    least_squares_fit = fit_learners(scene)[0]
    sample, degree = least_squares_fit.sample, scene.learners[0].family.degree
    expected = np.polyval(np.polyfit(*sample.x.T, sample.y, degree), X)
    assert np.allclose(least_squares_fit.predict(X), expected)
    steps = run_and_score(scene).learner_results[1].principle_result.candidate_path
    risks = [np.mean((model.compute_output(sample.x) - sample.y) ** 2) for model in steps.models]
    assert steps.is_iteration and (np.diff(risks) <= 1e-12).all() and risks[-1] < risks[0] / 3
    srm_fit = fit_learners(scene, {"learners.0.principle": {"kind": "srm"}})[0]
    assert srm_fit.chosen["degree"] < degree
