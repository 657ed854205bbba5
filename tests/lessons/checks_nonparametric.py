"""Scene checks for the lessons on histograms, the curse of dimensionality and transduction."""

import numpy as np
from scipy.stats import binomtest, norm
from support.lesson_checks import apply_edits, fit_learners, register_scene_check, run_study

import fdgui
from engine.experiments.results import run_and_score
from engine.studies.sweep import RADIUS_FRACTIONS, compute_neighbourhood_radii
from fdgui.figures.main_figure import draw_main_figure

BANDWIDTH = "learners.0.family.bandwidth"


def compute_approximation_errors(scene, edits=None):
    return [fit.approximation_error for fit in fit_learners(scene, edits)]


def fit_over_seeds(scene, seed_count):
    """Return the fits for `seed_count` other seeds, as when the user draws new samples."""
    return [fit_learners(scene, {"seed": seed}) for seed in range(101, 101 + seed_count)]


@register_scene_check("histograms", 1)
def check_histogram_bin_counts(scene):
    coarse, fine = fit_learners(scene)
    assert coarse.true_risk == fine.true_risk == np.inf
    x = np.linspace(-1, 1, 41)
    assert coarse.predict(x).max() < norm.pdf(0) < fine.predict(x).max()
    for fit, summary in zip((coarse, fine), run_study(scene, {"study.repeats": 40}), strict=True):
        assert 2 / 3 < fit.integrated_squared_error / summary.median_squared_error < 3 / 2
    peaks = np.array([[fit.predict(x).max() for fit in pair] for pair in fit_over_seeds(scene, 8)])
    assert np.median(peaks[:, 0]) < norm.pdf(0) < np.median(peaks[:, 1])
    coarse_bin_count, fine_bin_count = (learner.family.bins for learner in scene.learners)
    return {"1,000": scene.data.n, "5": coarse_bin_count, "30": fine_bin_count}


@register_scene_check("histograms", 2)
def check_empirical_cdf(scene):
    x = np.linspace(-5, 5, 2001)

    def compute_cdf_distances(edits):
        """Return mean distances between cdfs: estimate–ECDF, estimate–true and ECDF–true."""
        (fit,) = fit_learners(scene, edits)
        estimated_cdf = np.cumsum(fit.predict(x)) * (x[1] - x[0])
        ecdf = (x[:, None] >= fit.sample.x[:, 0]).mean(axis=1)
        differences = [estimated_cdf - ecdf, estimated_cdf - norm.cdf(x), ecdf - norm.cdf(x)]
        return np.abs(differences).mean(axis=1)

    narrow = compute_cdf_distances({BANDWIDTH: 0.02})
    large = compute_cdf_distances({BANDWIDTH: 0.02, "data.n": 1000})
    assert narrow[0] < compute_cdf_distances({})[0] / 4
    assert (large[1:] < narrow[1:] / 3).all()


@register_scene_check("histograms", 3)
def check_density_is_sum_of_kernels(scene):
    bandwidth, x = scene.learners[0].family.bandwidth, np.linspace(-3, 3, 13)
    widths = 0.05, bandwidth, 3
    narrow, fit, wide = (fit_learners(scene, {BANDWIDTH: width})[0] for width in widths)
    assert np.allclose(fit.predict(x), norm.pdf(x[:, None], fit.sample.x.T, bandwidth).mean(axis=1))
    marks = draw_main_figure(run_and_score(scene), scene, (600, 400)).figure.marks
    kernel_mark = next(mark for mark in marks if mark.legend == "Kernels")
    kernel_x, heights = (
        values.reshape(scene.data.n, -1)[:, :-1] for values in (kernel_mark.x, kernel_mark.y)
    )
    assert np.allclose(heights.sum(axis=0), fit.predict(kernel_x[0]), atol=1e-3)
    assert narrow.empirical_risk < fit.empirical_risk < wide.empirical_risk
    assert fit.true_risk < min(narrow.true_risk, wide.true_risk)
    return {"0.05": widths[0], "3": widths[-1]}


@register_scene_check("histograms", 4)
def check_kde_outperforms_histograms(scene):
    coarse, fine, kernel = run_study(scene)
    spreads = [np.std(s.squared_errors) / s.median_squared_error for s in (coarse, fine)]
    assert spreads[0] < spreads[1] and coarse.median_squared_error > 3 * fine.median_squared_error
    assert kernel.median_squared_error < fine.median_squared_error / 3
    bins = [8, 12, 16, 20, 25, 40, 100]
    sweep = fdgui.study(scene, 20, sweep="learners.1.family.bins", values=bins).sweep
    assert all(b.median_squared_error > 2 * c.median_squared_error for _, b, c in sweep.learners)


@register_scene_check("curse", 1)
def check_neighbourhood_growth_with_dimension(scene):
    larger = apply_edits(scene, {"data.n": 400, "study.repeats": 8})
    sweep, larger_sweep = fdgui.study(scene).sweep, fdgui.study(larger).sweep
    assert sweep.learners[0][0].wins == sweep.learners[-1][1].wins == 1
    assert sweep.crossings[0].value + 1 < larger_sweep.crossings[0].value
    assert larger_sweep.learners[-1][1].wins == 1
    assert RADIUS_FRACTIONS[0] == 0.01
    ten_input_config = apply_edits(scene, {"irrelevant": 9}).sample_config
    assert compute_neighbourhood_radii(ten_input_config)[0] > 0.5
    return {"5": scene.learners[0].family.k, "400": larger.data.n}


@register_scene_check("curse", 2)
def check_high_dimension_error_for_every_k(scene):
    def compute_min_error(irrelevant):
        edits = ({"irrelevant": irrelevant, "learners.0.family.k": k} for k in (2, 5, 12))
        return min(compute_approximation_errors(scene, edit)[0] for edit in edits)

    assert compute_min_error(scene.irrelevant) > 10 * compute_min_error(0)
    return {"9": scene.irrelevant}


@register_scene_check("curse", 3)
def check_slow_convergence_in_high_dimension(scene):
    def compute_learning_curve(irrelevant):
        sweep = fdgui.study(apply_edits(scene, {"irrelevant": irrelevant})).sweep
        return np.array([row[0].median_risk for row in sweep.learners])

    high_dimension_risks = compute_learning_curve(scene.irrelevant)
    low_dimension_risks = compute_learning_curve(0)
    assert (np.diff(high_dimension_risks) < 0).all()
    assert (low_dimension_risks < high_dimension_risks).all()
    assert high_dimension_risks[-1] > low_dimension_risks[0]
    sizes = scene.study.values
    return {"10": scene.shape.input_count, "1,000": sizes[-1], "20": sizes[0]}


def get_transduction_and_induction_errors(learner_fits):
    (fit,) = learner_fits
    return fit.facts["transduction_error"], fit.facts["induction_error"]


def compute_errors_over_seeds(scene, seed_count):
    """Return the (seed_count, 2) transduction and induction errors on other samples."""
    fits_by_seed = fit_over_seeds(scene, seed_count)
    return np.array([get_transduction_and_induction_errors(fits) for fits in fits_by_seed])


@register_scene_check("transduction", 1)
def check_transduction_outperforms_induction(scene):
    transduction_error, induction_error = get_transduction_and_induction_errors(fit_learners(scene))
    other_errors = compute_errors_over_seeds(scene, 8)
    assert transduction_error == 0
    assert other_errors[:, 0].max() < 0.02
    assert np.ptp(other_errors[:, 1]) > 0.1
    assert other_errors[:, 1].min() < induction_error < other_errors[:, 1].max()
    return {"6": scene.learners[0].principle.labels * scene.shape.class_count}


@register_scene_check("transduction", 2)
def check_transduction_without_gap(scene):
    assert scene.learners[0].principle.bandwidth is None
    errors = compute_errors_over_seeds(scene, 60)
    transduction_median, induction_median = np.median(errors, axis=0)
    assert abs(transduction_median - induction_median) < 0.03
    assert binomtest(int(np.sum(errors[:, 0] > errors[:, 1])), len(errors)).pvalue > 0.05
    shown_errors = get_transduction_and_induction_errors(fit_learners(scene))
    assert np.allclose(shown_errors, np.median(errors, axis=0), atol=0.05)
    bandwidth = 0.5
    wide_scene = apply_edits(scene, {"learners.0.principle.bandwidth": bandwidth})
    wide_errors = compute_errors_over_seeds(wide_scene, 60)
    assert np.mean(wide_errors[:, 0] > wide_errors[:, 1]) > 2 / 3
    return {
        "6": scene.learners[0].principle.labels * scene.shape.class_count,
        "0.2": transduction_median,
        "0.5": bandwidth,
    }


@register_scene_check("transduction", 3)
def check_local_estimation(scene):
    (local,) = fit_learners(scene)
    (wide,) = fit_learners(scene, {"learners.0.principle.bandwidth": 10})
    x, y, (query,) = local.sample.x[:, 0], local.sample.y, scene.view.query
    weights = norm.pdf(x, query, scene.learners[0].principle.bandwidth)
    assert np.allclose(local.predict(query), np.polyval(np.polyfit(x, y, 1, w=weights**0.5), query))
    assert np.allclose(wide.predict(x), np.polyval(np.polyfit(x, y, 1), x), atol=0.01)
    assert local.approximation_error < wide.approximation_error / 10
