"""Scene checks for the lessons on the learning problem, model families, tasks and risk."""

import numpy as np
from pytest import approx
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

X = np.linspace(0, 1, 101)
DEGREE = "learners.0.family.degree"


def run_selected_study(scene, edits=None):
    return run_study(scene, edits)[scene.view.learner]


@register_scene_check("learning-machine", 1)
def check_truth_is_hidden_from_learner(scene):
    assert_typical_sample(scene)
    assert scene.view.truth
    curve = fit_selected_learner(scene).predict(X)
    assert fit_selected_learner(scene, {"view.truth": False}).predict(X) == approx(curve)
    other_curve = fit_selected_learner(scene, {"seed": scene.seed + 1}).predict(X)
    assert np.abs(other_curve - curve).max() > 0.1


@register_scene_check("learning-machine", 2)
def check_input_distribution_effect(scene):
    def compute_prediction_std(scene):
        fits = fit_each_value(scene, "repetition", range(1, 21))
        return np.std([fit.predict([0.1, 0.5, 0.9]) for fit in fits], axis=0)

    assert np.abs(fit_selected_learner(scene).sample.x - 0.5).min() > 0.2
    left, middle, right = compute_prediction_std(scene)
    assert middle > 5 * max(left, right)
    assert compute_prediction_std(apply_edits(scene, {"data.inputs.gap": 0}))[1] < middle / 5


@register_scene_check("learning-machine", 3)
def check_output_noise(scene):
    first, second = (fit.sample for fit in fit_each_value(scene, "view.panel", [0, 1]))
    assert (first.x == second.x).all() and (first.y != second.y).all()
    noise_free_sample = fit_selected_learner(scene, {"data.noise.sigma": 0}).sample
    assert noise_free_sample.y == approx(np.sin(2 * np.pi * first.x[:, 0]))


@register_scene_check("learning-machine", 4)
def check_sample_size_effect(scene):
    assert_typical_sample(scene)
    small_sample, large_sample = fit_each_value(scene, "data.n", [scene.data.n, 1000])
    assert small_sample.approximation_error > max(0.005, 10 * large_sample.approximation_error)


@register_scene_check("example-2.1", 1)
def check_parametric_fit(scene):
    assert_typical_sample(scene)
    learner_fit = fit_selected_learner(scene)
    other_fit = fit_selected_learner(scene, {"seed": scene.seed + 1, "data.n": 300})
    x, y = learner_fit.sample.x[:, 0], learner_fit.sample.y
    assert learner_fit.coefficients[::-1] == approx(np.polyfit(x, y, 3))
    assert len(other_fit.coefficients) == 4
    assert other_fit.coefficients != approx(learner_fit.coefficients)
    return {"4": len(learner_fit.coefficients)}


@register_scene_check("example-2.1", 2)
def check_parametric_bias_limit(scene):
    *_, before, last = fdgui.study(scene).sweep.learners
    for earlier, later in zip(before, last, strict=True):
        assert later.median_approximation_error > 0.85 * earlier.median_approximation_error
    line, cubic = (summary.median_approximation_error for summary in last)
    assert line == approx(1 / 2 - 3 / np.pi**2, abs=0.002) and cubic < line / 20
    assert run_selected_study(scene, {"data.formula": "x"}).wins > 0.9
    return {"0.2": line}


@register_scene_check("example-2.2", 1)
def check_polynomial_degree_tradeoff(scene):
    assert_typical_sample(scene)
    candidate_fits = fit_each_value(scene, DEGREE, range(13))
    assert (np.diff([fit.empirical_risk for fit in candidate_fits]) <= 0).all()
    risks = [fit.true_risk for fit in candidate_fits]
    assert min(risks[0], risks[-1]) > 3 * min(risks)


@register_scene_check("example-2.2", 2)
def check_high_degree_overfitting(scene):
    assert_typical_sample(scene)
    a, b = fit_learners(scene)
    assert b.empirical_risk < a.empirical_risk and b.true_risk > 2 * a.true_risk
    assert run_study(scene)[0].wins > 0.95
    n = 1000
    assert run_selected_study(scene, {"data.n": n}).wins > 0.8
    return {"10": scene.learners[1].family.degree, "1,000": n}


def compute_kernel_average(sample, bandwidth):
    weights = np.exp(-((X[:, None] - sample.x[:, 0]) ** 2) / (2 * bandwidth**2))
    return weights @ sample.y / weights.sum(axis=1)


@register_scene_check("example-2.3", 1)
def check_kernel_average(scene):
    assert_typical_sample(scene, 30)
    learner_fit = fit_selected_learner(scene)
    wide = fit_selected_learner(scene, {"learners.0.family.bandwidth": 10})
    expected = compute_kernel_average(learner_fit.sample, scene.learners[0].family.bandwidth)
    assert learner_fit.predict(X) == approx(expected)
    assert wide.predict(X) == approx(learner_fit.sample.y.mean(), abs=0.01)


@register_scene_check("example-2.3", 2)
def check_local_constant_equivalence(scene):
    kernel_average_fit = fit_selected_learner(fdgui.lesson("example-2.3").scenes[0])
    assert fit_selected_learner(scene).predict(X) == approx(kernel_average_fit.predict(X))
    box = fit_selected_learner(scene, {"learners.0.principle.kernel": "box"})
    (query,) = scene.view.query
    in_window = np.abs(box.sample.x[:, 0] - query) < scene.learners[0].principle.bandwidth
    assert in_window.sum() > 1 and box.predict([query]) == approx(box.sample.y[in_window].mean())


@register_scene_check("example-2.3", 3)
def check_bandwidth_tradeoff(scene):
    bandwidth = 0.05
    (narrow, wide) = fit_learners(scene)
    intermediate = fit_selected_learner(scene, {"learners.0.family.bandwidth": bandwidth})
    assert narrow.empirical_risk < min(narrow.noise / 2, intermediate.empirical_risk)
    assert np.abs(wide.predict([0.25, 0.75])).max() < 0.6
    assert intermediate.true_risk < min(narrow.true_risk, wide.true_risk)
    return {"0.05": bandwidth}


@register_scene_check("parameterization", 1)
def check_trigonometric_fit(scene):
    harmonics = 6
    learner_fit = fit_selected_learner(scene)
    higher_order_fit = fit_selected_learner(scene, {"learners.0.family.harmonics": harmonics})
    angles = 2 * np.pi * learner_fit.sample.x * [1, 2, 3]
    features = np.c_[np.ones(learner_fit.sample.n), np.sin(angles), np.cos(angles)]
    expected = features @ np.linalg.lstsq(features, learner_fit.sample.y)[0]
    assert learner_fit.predict(learner_fit.sample.x) == approx(expected)
    assert np.ptp(learner_fit.predict(X[X > 0.72])) > 0.2  # the target function is constant here
    assert np.diff(higher_order_fit.predict(X)).max() > 1.2 * np.diff(learner_fit.predict(X)).max()
    added_harmonics = harmonics - scene.learners[0].family.harmonics
    assert higher_order_fit.complexity - learner_fit.complexity == 2 * added_harmonics
    return {"6": harmonics}


@register_scene_check("parameterization", 2)
def check_network_versus_fixed_basis(scene):
    assert_typical_sample(scene, 20)
    trigonometric, network = fit_learners(scene)
    assert trigonometric.complexity == network.complexity
    assert network.approximation_error < trigonometric.approximation_error / 5
    cycles = 6
    a, b = fit_learners(scene, {"data.formula": f"sin({cycles}*pi*x)"})
    assert a.approximation_error < b.approximation_error / 5
    return {"7": network.complexity, "6": cycles}


@register_scene_check("parameterization", 3)
def check_network_local_minimum(scene):
    converged_fit, local_minimum_fit = fit_learners(scene)
    assert local_minimum_fit.empirical_risk > 5 * converged_fit.empirical_risk
    longer = fit_selected_learner(scene, {"learners.1.family.epochs": 1000})
    assert longer.empirical_risk == approx(local_minimum_fit.empirical_risk)
    starts = fit_each_value(scene, "learners.1.family.start_seed", range(11, 19))
    max_converged_risk = 1.1 * converged_fit.empirical_risk
    assert np.mean([fit.empirical_risk < max_converged_risk for fit in starts]) > 0.6
    wider_fit = fit_selected_learner(scene, {"learners.1.family.hidden": 5})
    assert wider_fit.empirical_risk < max_converged_risk


@register_scene_check("tasks", 1)
def check_classification_loss(scene):
    learner_fit = fit_selected_learner(scene)
    separated_fit = fit_selected_learner(scene, {"data.classes.1.mean.0": 4})
    predictions = learner_fit.model.compute_output(learner_fit.sample.x).argmax(1)
    assert learner_fit.empirical_risk == approx(np.mean(predictions != learner_fit.sample.y))
    assert separated_fit.noise < learner_fit.noise / 3
    assert separated_fit.true_risk < learner_fit.true_risk / 2
    return {"15%": learner_fit.noise}


@register_scene_check("tasks", 2)
def check_regression_loss(scene):
    degree, learner_fit = 1, fit_selected_learner(scene)
    losses = np.sort((learner_fit.sample.y - learner_fit.predict(learner_fit.sample.x)) ** 2)
    assert learner_fit.empirical_risk == approx(losses.mean())
    assert losses[-5:].sum() > 0.4 * losses.sum()
    linear_fit = fit_selected_learner(scene, {DEGREE: degree})
    assert linear_fit.empirical_risk > 2 * learner_fit.empirical_risk
    return {"1": degree}


@register_scene_check("tasks", 3)
def check_density_loss(scene):
    learner_fit = fit_selected_learner(scene)
    skewed = fit_selected_learner(scene, {"data.kind": "skewed"})
    densities = learner_fit.predict(learner_fit.sample.x)
    assert learner_fit.empirical_risk == approx(-np.log(densities).mean())
    assert learner_fit.true_risk > learner_fit.noise
    assert skewed.sample.x.min() > 0 and skewed.model.cdf(np.zeros(1)) > 0.02


@register_scene_check("tasks", 4)
def check_quantization_loss(scene):
    k, learner_fit = 2, fit_selected_learner(scene)
    residuals = learner_fit.sample.x - learner_fit.predict(learner_fit.sample.x)
    assert learner_fit.empirical_risk == approx((residuals**2).sum(axis=1).mean())
    coarser_fit = fit_selected_learner(scene, {"learners.0.family.k": k})
    assert coarser_fit.true_risk > 2 * learner_fit.true_risk
    return {"2": k}


@register_scene_check("risk", 1)
def check_noise_and_approximation_error(scene):
    assert_typical_sample(scene)
    learner_fit, degree = fit_selected_learner(scene), 5
    x = (np.arange(1000) + 0.5) / 1000
    squared_error = np.mean((learner_fit.predict(x) - np.sin(2 * np.pi * x)) ** 2)
    assert learner_fit.true_risk == approx(scene.data.noise.sigma**2 + squared_error, rel=1e-3)
    candidate_fits = fit_each_value(scene, DEGREE, range(11))
    assert min(fit.empirical_risk for fit in candidate_fits) < learner_fit.noise
    assert min(fit.true_risk for fit in candidate_fits) > learner_fit.noise
    large = fit_selected_learner(scene, {DEGREE: degree, "data.n": 1000})
    assert large.approximation_error < 0.002 and large.noise == approx(learner_fit.noise)
    return {"0.09": learner_fit.noise, "5": degree}


@register_scene_check("risk", 2)
def check_bias_dominated_error(scene):
    small_sample = run_selected_study(scene)
    large_sample = run_selected_study(scene, {"data.n": 200})
    assert small_sample.bias_squared > 0.95 * small_sample.mean_approximation_error
    assert large_sample.variance < small_sample.variance / 5
    assert large_sample.bias_squared > 0.9 * small_sample.bias_squared


@register_scene_check("risk", 3)
def check_variance_dominated_error(scene):
    small_sample = run_selected_study(scene)
    assert small_sample.variance > 0.95 * small_sample.mean_approximation_error
    assert run_selected_study(scene, {"data.n": 200}).variance < small_sample.variance / 5
    return {"10": scene.learners[0].family.degree}


@register_scene_check("risk", 4)
def check_bias_variance_decomposition(scene):
    def find_best_degree(scene):
        risks = [run_selected_study(scene, {DEGREE: degree}).mean_risk for degree in range(13)]
        return np.argmin(risks)

    summary, sigma = run_selected_study(scene), 0.05
    assert summary.mean_risk == approx(summary.noise + summary.bias_squared + summary.variance)
    assert summary.has_significant_bias
    low_noise_scene = apply_edits(scene, {"data.noise.sigma": sigma})
    return {
        "20": scene.data.n,
        "3": find_best_degree(scene),
        "0.05": sigma,
        "5": find_best_degree(low_noise_scene),
    }


def extract_centres(learner_fit):
    return np.unique(learner_fit.predict(learner_fit.sample.x), axis=0)


@register_scene_check("quantization", 1)
def check_centre_spacing(scene):
    centres = extract_centres(fit_selected_learner(scene))
    neighbour_distances = np.sort(np.linalg.norm(centres[:, None] - centres, axis=2))[:, 1]
    inner, outer = np.array_split(neighbour_distances[np.linalg.norm(centres, axis=1).argsort()], 2)
    assert inner.mean() < outer.mean()
    candidate_fits = fit_each_value(scene, "learners.0.family.k", range(1, 13))
    assert (np.diff([fit.true_risk for fit in candidate_fits]) < 0).all()


@register_scene_check("quantization", 2)
def check_quantizer_local_minimum(scene):
    local_minimum_fit = fit_selected_learner(scene)
    centres, x = extract_centres(local_minimum_fit), local_minimum_fit.sample.x
    for centre in centres:
        is_in_cluster = (local_minimum_fit.predict(x) == centre).all(axis=1)
        assert x[is_in_cluster].mean(axis=0) == approx(centre)
    assert (centres[:, 0] < -2).tolist() == [True, True, False]
    moved_centres = [list(scene.data.classes[1].mean), *centres[1:].tolist()]
    moved_fit = fit_selected_learner(scene, {"learners.0.family.start": moved_centres})
    assert moved_fit.true_risk < local_minimum_fit.true_risk / 2


@register_scene_check("quantization", 3)
def check_principal_line(scene):
    assert_typical_sample(scene)
    learner_fit = fit_selected_learner(scene)
    x = learner_fit.sample.x
    direction = np.linalg.eigh(np.cov(x.T)).eigenvectors[:, -1]
    assert (x - learner_fit.predict(x)) @ direction == approx(0, abs=1e-9)
    uncorrelated_fit = fit_selected_learner(scene, {"data.correlation": 0})
    assert uncorrelated_fit.true_risk > 4 * learner_fit.true_risk
