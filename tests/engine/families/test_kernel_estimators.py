"""The kernel smoother and kernel density estimator, compared with libraries and exact sums."""

from itertools import pairwise

import numpy as np
import pytest
from scipy import integrate, special, stats
from scipy.spatial.distance import cdist
from sklearn.neighbors import KernelDensity as SklearnKernelDensity
from sklearn.neighbors import RadiusNeighborsClassifier
from statsmodels.nonparametric.kernel_regression import KernelReg
from support.reference_formulas import COMPACT_KERNELS, KERNEL_PROFILES, compute_exact_kernel_sums
from support.synthetic_samples import draw_sample, make_sample

from engine.core.errors import Refusal
from engine.core.progress import report_progress_to
from engine.core.random_streams import RandomStreams
from engine.core.sample import SampleShape
from engine.families.kde import KernelDensity
from engine.families.kernel_smoother import KernelSmoother
from engine.models.base import build_grid_points
from engine.models.kernels import KERNELS
from engine.models.losses import TASK_LOSSES
from engine.solvers.kernel_sums import KernelSums


def fit_kernel_estimator(sample, **settings):
    family = KernelDensity if sample.task == "density" else KernelSmoother
    return family(**settings).fit(sample, TASK_LOSSES[sample.task], RandomStreams(0))


@pytest.mark.parametrize("input_count", [1, 2, 5])
def test_smoother_matches_statsmodels(input_count):
    sample = draw_sample("regression", 80, input_count)
    queries = draw_sample("density", 30, input_count, seed=1).x
    reference = KernelReg(
        sample.y, sample.x, "c" * input_count, "lc", bw=[0.5] * input_count, rng=0
    )
    model = fit_kernel_estimator(sample, bandwidth=0.5)
    assert model.compute_output(queries) == pytest.approx(reference.fit(queries)[0], abs=1e-12)
    assert model.compute_training_output(sample) == pytest.approx(reference.fit()[0], abs=1e-12)
    left_out_risk = np.mean((sample.y - model.predict_leave_one_out()) ** 2)
    assert left_out_risk == pytest.approx(
        reference.cv_loo(reference.bw, reference.est["lc"]).item()
    )


def test_box_kernel_classifier_matches_sklearn():
    sample = draw_sample("classification", 300, 2)
    reference = RadiusNeighborsClassifier(0.4).fit(sample.x, sample.y)
    model = fit_kernel_estimator(sample, bandwidth=0.4, kernel="box")
    probabilities = model.to_probabilities(model.compute_training_output(sample))
    assert probabilities == pytest.approx(reference.predict_proba(sample.x), abs=1e-11)
    assert (probabilities.argmax(axis=1) == reference.predict(sample.x)).all()


@pytest.mark.parametrize(
    ("kernel", "reference_kernel", "input_count"),
    [
        ("gaussian", "gaussian", 1),
        ("gaussian", "gaussian", 2),
        ("gaussian", "gaussian", 6),
        ("epanechnikov", "epanechnikov", 1),
        ("epanechnikov", "epanechnikov", 2),
        ("box", "tophat", 1),
        ("box", "tophat", 2),
    ],
)
def test_density_matches_sklearn(kernel, reference_kernel, input_count):
    sample = draw_sample("density", 100, input_count)
    reference = SklearnKernelDensity(bandwidth=0.7, kernel=reference_kernel).fit(sample.x)
    model = fit_kernel_estimator(sample, bandwidth=0.7, kernel=kernel)
    assert model.compute_training_output(sample) == pytest.approx(reference.score_samples(sample.x))
    assert model.compute_output(sample.x + 0.1) == pytest.approx(
        reference.score_samples(sample.x + 0.1)
    )


def test_default_density_matches_scipy_with_silverman_rule():
    x = np.random.default_rng(0).uniform(size=100)
    reference = stats.gaussian_kde(x, stats.gaussian_kde(x, "silverman").factor * np.sqrt(99 / 100))
    sample, queries = make_sample("density", x), np.array([-1e6, -30, 0.2, 0.5, 1.1, 1e3])
    model = fit_kernel_estimator(sample)
    assert KernelDensity().resolve_defaults(sample).bandwidth ** 2 == pytest.approx(
        reference.covariance.item()
    )
    assert model.compute_output(queries[:, None]) == pytest.approx(
        reference.logpdf(queries), rel=1e-10
    )
    assert model.integrate_square() == pytest.approx(reference.integrate_kde(reference), rel=1e-9)
    cdf = [reference.integrate_box_1d(-np.inf, q) for q in queries]
    assert model.cdf(queries) == pytest.approx(cdf, abs=1e-6)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("n", [5, 3000])
def test_univariate_density_integrals_match_quadrature(kernel, n):
    model = fit_kernel_estimator(draw_sample("density", n, 1), bandwidth=0.4, kernel=kernel)
    axis = np.linspace(-7, 7, 200_001)
    f = np.exp(model.compute_output_on_grid((axis,)))
    cdf = integrate.cumulative_trapezoid(f, axis, initial=0)
    assert cdf[-1] == pytest.approx(1, abs=5e-5)
    assert model.cdf(axis[::-500]) == pytest.approx(cdf[::-500], abs=5e-5)
    assert model.integrate_square() == pytest.approx(np.trapezoid(f**2, axis), rel=1e-4)


@pytest.mark.parametrize("kernel", KERNELS)
def test_bivariate_density_integrals_match_quadrature(kernel):
    model = fit_kernel_estimator(draw_sample("density", 6, 2), bandwidth=1.0, kernel=kernel)
    axis, step = np.linspace(-9, 9, 601, retstep=True)
    axis, step = (axis, step) if kernel == "gaussian" else (axis / 2.5, step / 2.5)
    f = np.exp(model.compute_output_on_grid((axis, axis)))
    tolerance = 1e-3 if kernel == "box" else 1e-5  # the box kernel is discontinuous
    assert f.sum() * step**2 == pytest.approx(1, rel=tolerance)
    assert model.integrate_square() == pytest.approx((f**2).sum() * step**2, rel=tolerance)


@pytest.mark.parametrize("input_count", [1, 2])
@pytest.mark.parametrize("h", [0.01, 0.2])
def test_grid_output_matches_exact_sums(input_count, h):
    axes = (np.linspace(-9, 8, 41), np.linspace(-1, 6, 30))[:input_count]
    sample = draw_sample("regression", 500, input_count)
    log_total, means = compute_exact_kernel_sums("gaussian", h, sample, build_grid_points(axes))
    assert fit_kernel_estimator(sample, bandwidth=h).compute_output_on_grid(axes) == pytest.approx(
        means, abs=1e-3
    )
    log_f = log_total - np.log(500 * (2 * np.pi * h * h) ** (input_count / 2))
    actual = fit_kernel_estimator(
        make_sample("density", sample.x), bandwidth=h
    ).compute_output_on_grid(axes)
    np.testing.assert_allclose(np.exp(actual), np.exp(log_f), rtol=0, atol=1e-5)
    np.testing.assert_allclose(actual, log_f, rtol=3e-3, atol=1e-5)


@pytest.mark.parametrize("task", ["regression", "classification", "density"])
@pytest.mark.parametrize("kernel", KERNELS)
def test_leave_one_out_matches_refit_and_complexity_equals_trace(task, kernel):
    sample = draw_sample(task, 20, 2).take_rows(np.r_[0:20, 0, 1])
    model = fit_kernel_estimator(sample, bandwidth=0.6, kernel=kernel)
    refits = [
        fit_kernel_estimator(
            sample.take_rows(np.arange(22) != i), bandwidth=0.6, kernel=kernel
        ).compute_output(sample.x[[i]])
        for i in range(22)
    ]
    np.testing.assert_allclose(model.predict_leave_one_out(), np.concatenate(refits), atol=1e-11)
    np.testing.assert_allclose(
        model.compute_training_output(sample), model.compute_output(sample.x), atol=1e-11
    )
    weights = KERNEL_PROFILES[kernel](cdist(sample.x, sample.x) / 0.6)
    assert model.complexity == pytest.approx(np.trace(weights / weights.sum(axis=1)))


@pytest.mark.usefixtures("active_cache")
def test_complexity_is_computed_lazily_and_cached(monkeypatch):
    calls, original_evaluate = [], KernelSums.evaluate_leave_one_out
    monkeypatch.setattr(
        KernelSums,
        "evaluate_leave_one_out",
        lambda sums: calls.append(1) or original_evaluate(sums),
    )
    sample = draw_sample("regression", 50, 1)
    wide = fit_kernel_estimator(sample, bandwidth=1e6)
    narrow = fit_kernel_estimator(sample, bandwidth=1e-9)
    assert not calls
    wide.compute_training_output(sample)
    assert (narrow.complexity, wide.complexity) == pytest.approx((50, 1))
    assert (narrow.compute_training_output(sample) == sample.y).all()
    assert len(calls) == 2


def test_distant_query_uses_nearest_points():
    model = fit_kernel_estimator(make_sample("regression", [0, 1, 1], [5.0, 1, 2]), bandwidth=1e-3)
    far_queries = np.array([[-1e9], [0.4], [0.5], [0.5 + 1e-6], [1e9]])
    blended_value = special.softmax([0, 1, 1]) @ [5, 1, 2]
    assert model.compute_output(far_queries) == pytest.approx([5, 5, 8 / 3, blended_value, 1.5])
    assert not model.notes


@pytest.mark.parametrize("kernel", COMPACT_KERNELS)
def test_compact_kernel_gap_adds_note(kernel):
    gap_point = np.array([[0.5]])
    for task, expected in [("regression", np.nan), ("classification", 1 / 3), ("density", -np.inf)]:
        model = fit_kernel_estimator(
            make_sample(task, [0, 1], [0, 1]), bandwidth=0.2, kernel=kernel
        )
        np.testing.assert_array_equal(model.compute_output(gap_point), expected)
        assert "within 0.2" in model.notes[0]


def test_box_kernel_includes_boundary_on_rounded_data():
    sample = make_sample("regression", [0.1, 0.4, 0.7], [0.0, 3, 9])
    assert fit_kernel_estimator(sample, bandwidth=0.3, kernel="box").compute_training_output(
        sample
    ) == pytest.approx([1.5, 4, 6])


@pytest.mark.parametrize("task", ["regression", "density"])
@pytest.mark.parametrize(
    ("kernel", "input_count"), [("gaussian", 1), ("gaussian", 2), ("tricube", 1)]
)
@pytest.mark.parametrize(("scale", "offset"), [(1e12, 0), (1e-12, 0), (1, 1e9)])
def test_fit_is_invariant_to_units(task, kernel, input_count, scale, offset):
    sample = draw_sample(task, 2000, input_count)
    transformed = make_sample(task, sample.x * scale + offset, sample.y)
    expected = fit_kernel_estimator(sample, kernel=kernel).compute_training_output(sample)
    expected -= input_count * np.log(scale) * (task == "density")
    np.testing.assert_allclose(
        fit_kernel_estimator(transformed, kernel=kernel).compute_training_output(transformed),
        expected,
        atol=1e-4,
    )


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("n", [1, 2, 600])
def test_fit_handles_identical_inputs(kernel, n):
    x, y = np.full(n, 0.1), np.arange(n) % 2
    regression = make_sample("regression", x, 1.0 * y)
    classification = make_sample("classification", x, y)
    assert fit_kernel_estimator(regression, kernel=kernel).compute_training_output(
        regression
    ) == pytest.approx(np.full(n, y.mean()))
    probabilities = fit_kernel_estimator(classification, kernel=kernel).compute_training_output(
        classification
    )
    assert (probabilities == [1 - y.mean(), y.mean(), 0]).all()
    density = make_sample("density", x)
    with pytest.raises(Refusal, match="one place"):
        fit_kernel_estimator(density, kernel=kernel)
    model = fit_kernel_estimator(density, kernel=kernel, bandwidth=2.0)
    assert np.exp(model.compute_training_output(density)) == pytest.approx(
        0.5 / KERNELS[kernel].compute_integral(1), rel=5e-5
    )
    assert model.complexity == pytest.approx(1, rel=5e-5)
    if n == 1:
        with pytest.raises(Refusal, match="only point"):
            model.predict_leave_one_out()


@pytest.mark.parametrize("task", ["regression", "density"])
@pytest.mark.parametrize("kernel", ["gaussian", "tricube"])
def test_candidates_increase_in_complexity_and_bracket_best_bandwidth(task, kernel):
    sample, loss = draw_sample(task, 300, 1), TASK_LOSSES[task]
    family = (KernelDensity if task == "density" else KernelSmoother)(kernel=kernel)
    models = family.fit_candidates(
        family.list_complexity_values(sample), sample, loss, RandomStreams(0)
    )
    assert all(a.complexity < b.complexity for a, b in pairwise(models))
    risks = [
        loss.compute_losses(task, sample.y, model.predict_leave_one_out()).mean()
        for model in models
    ]
    assert 0 < np.nanargmin(risks) < len(models) - 1


def test_smallest_density_bandwidth_equals_rounding_step():
    sample = make_sample("density", draw_sample("density", 500, 1).x.round(1))
    assert min(KernelDensity().list_complexity_values(sample)) == pytest.approx(0.1)


def test_large_sample_without_fast_path_is_refused():
    large_shape = SampleShape("regression", 1_000_000, 2)
    assert KernelSmoother().get_validation_error(large_shape) is None
    assert (
        KernelSmoother(kernel="box").get_validation_error(large_shape._replace(input_count=1))
        is None
    )
    assert "Gaussian" in KernelSmoother(kernel="box").get_validation_error(large_shape)
    assert "10,000" in KernelSmoother().get_validation_error(large_shape._replace(input_count=3))
    assert "Gaussian" in KernelDensity(kernel="box").get_validation_error(
        SampleShape("density", 10, 3)
    )


@pytest.mark.usefixtures("active_cache")
def test_progress_is_monotonic():
    sample, fractions = draw_sample("regression", 20_000, 2, heavy_tailed=True), []
    with report_progress_to(fractions.append):
        fit_kernel_estimator(sample).compute_training_output(sample)
    assert len(fractions) > 20
    assert np.diff([0, *fractions, 1]).min() > -1e-12
