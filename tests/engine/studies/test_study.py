"""Repeated experiments, compared with published simulations, closed forms and single runs."""

import weakref
from collections import deque

import numpy as np
import pytest
from scipy.stats import binomtest, norm
from support.scene_builders import make_example_2_6_scene, make_example_2_7_scene, make_learners

import fdgui
from engine.core.cache import ResultCache
from engine.core.progress import Cancelled, report_progress_to
from engine.experiments.runner import ExperimentRunner
from engine.sources.sample_config import SampleConfig
from engine.studies import series
from engine.studies.scheduler import run_series
from engine.studies.study import Study
from engine.studies.summaries import Proportion, summarize_series


@pytest.mark.parametrize(
    ("n", "medians", "wins"),
    [
        (5, (0.120, 0.096, 0.250), (0.30, 0.56, 0.14)),
        (10, (0.104, 0.045, 0.078), (0.11, 0.62, 0.27)),
        (500, (0.0892, 0.0063, 0.0012), (0, 0.001, 0.999)),
    ],
)
def test_example_2_7_matches_published_results(n, medians, wins):
    repeats = 20_000 if n < 100 else 3000
    summaries = fdgui.study(make_example_2_7_scene(n), repeats).learners
    assert [s.median_approximation_error for s in summaries] == pytest.approx(medians, rel=0.06)
    # The tolerance is three standard errors of two simulations plus the published rounding error.
    assert [s.wins for s in summaries] == pytest.approx(wins, abs=0.02 if n < 100 else 0.003)
    constant = summaries[0]
    expected_risk = 0.25 + 4 / 45 + (4 / 45 + 0.25) / n
    assert constant.mean_risk == pytest.approx(expected_risk, abs=4 * constant.mean_risk_error)
    assert constant.bias_squared == pytest.approx(4 / 45, rel=2e-3)
    assert constant.variance == pytest.approx((4 / 45 + 0.25) / n, rel=4 * (2 / repeats) ** 0.5)


def test_example_2_6_matches_published_results():
    linear, quadratic = fdgui.study(make_example_2_6_scene(), 10_000).learners
    assert 1 - linear.noise == pytest.approx(0.8504, abs=1e-4)
    assert (1 - linear.mean_risk, 1 - quadratic.mean_risk) == pytest.approx(
        (0.832, 0.816), abs=0.0015
    )
    assert linear.wins == pytest.approx(0.80, abs=0.02)


@pytest.mark.parametrize(
    "family", [{"degree": 5}, {"kind": "kernel_smoother"}, {"kind": "trigonometric"}]
)
def test_noise_bias_and_variance_sum_to_mean_risk(family):
    scene = fdgui.experiment(data={"noise": {"kind": "growing"}}, learners=make_learners(family))
    (summary,) = fdgui.study(scene, 150).learners
    assert summary.noise + summary.bias_squared + summary.variance == pytest.approx(
        summary.mean_risk
    )


@pytest.mark.parametrize(
    ("scene", "tolerance"),
    [
        (make_example_2_7_scene(), 1e-7),
        (make_example_2_7_scene(irrelevant=2), 0.05),
        (
            fdgui.experiment(
                data={"inputs": {"kind": "normal"}, "n": 8}, learners=make_learners({"degree": 9})
            ),
            1e-5,
        ),
        (make_example_2_6_scene(), 0.001),
        (
            fdgui.experiment(
                task="density", learners=make_learners({"kind": "gaussian"}, {"kind": "kde"})
            ),
            1e-4,
        ),
        (fdgui.experiment(learners=[{"principle": {"kind": "resampling"}}]), 1e-6),
    ],
)
def test_repetition_matches_single_run_on_same_sample(scene, tolerance):
    summaries = fdgui.study(scene, 12).learners
    for repetition in (1, 12):
        single_run = fdgui.fit(fdgui.edited(scene, "repetition", repetition)).learners
        expected = [fit.true_risk for fit in single_run]
        assert [s.risks[repetition - 1] for s in summaries] == pytest.approx(
            expected, rel=tolerance
        )


@pytest.mark.parametrize(
    "scene",
    [
        make_example_2_7_scene(),
        make_example_2_7_scene(n=2),
        make_example_2_6_scene(),
        fdgui.edited(make_example_2_6_scene(), "data", {"n": 4, "balanced": False}),
        fdgui.experiment(
            task="classification",
            data={"kind": "spirals", "n": 30},
            learners=[{"loss": {"kind": "squared"}}],
        ),
        fdgui.experiment(
            data={"formula": "1e6 + x1*x2"}, learners=make_learners({"kind": "trigonometric"}, {})
        ),
    ],
)
def test_statistics_are_independent_of_batch_size(scene, monkeypatch):
    def collect_statistics(batch_size):
        monkeypatch.setattr(series, "_MAX_BATCH_SIZE", batch_size)
        study_series = series.RepetitionSeries(
            scene.sample_config, scene.learners, 30, ResultCache(), for_plot=True
        )
        deque(run_series([study_series]), maxlen=0)
        summaries = summarize_series(study_series)
        return np.r_[
            np.ravel([s.risks for s in summaries]),
            [s.variance or 0 for s in summaries],
            np.ravel([statistics.grid_moments.mean for statistics in study_series.statistics]),
        ]

    expected = collect_statistics(1)
    for batch_size in (7, 320):
        np.testing.assert_allclose(collect_statistics(batch_size), expected, rtol=1e-4, atol=1e-5)


def test_resumed_study_matches_uninterrupted_study():
    scene = fdgui.edited(make_example_2_7_scene(), "learners.1.family", {"kind": "neighbours"})
    cache, calls = ResultCache(), iter(range(10**9))

    def cancel_periodically(_):
        if next(calls) % 31 == 30:
            raise Cancelled

    interruptions = 0
    while (
        study_series := series.RepetitionSeries(scene.sample_config, scene.learners, 60, cache)
    ).completed_count < 60:
        try:
            with report_progress_to(cancel_periodically):
                deque(run_series([study_series]), maxlen=0)
        except Cancelled:
            interruptions += 1
    assert interruptions > 1
    for resumed, uninterrupted in zip(
        summarize_series(study_series), fdgui.study(scene, 60).learners, strict=True
    ):
        assert np.array_equal(resumed.risks, uninterrupted.risks)
        assert resumed.variance == uninterrupted.variance


def test_failed_and_infinite_repetitions_are_counted():
    box = {"kind": "kernel_smoother", "kernel": "box", "bandwidth": 0.1}
    compact_kernel, polynomial = fdgui.study(
        fdgui.experiment(learners=make_learners(box, {})), 100
    ).learners
    assert 0 < compact_kernel.failed == np.isnan(compact_kernel.risks).sum() < 100
    assert "gaps" in compact_kernel.notes[0]
    assert polynomial.failed == 0 and polynomial.wins >= compact_kernel.failed / 100
    assert compact_kernel.wins + compact_kernel.ties + compact_kernel.losses == pytest.approx(1)

    histograms = make_learners({"kind": "histogram"}, {"kind": "histogram", "bins": 30})
    coarse, _ = fdgui.study(fdgui.experiment(task="density", learners=histograms), 20).learners
    assert (coarse.infinite, coarse.ties, coarse.median_risk) == (20, 1, np.inf)
    assert 0 < coarse.median_squared_error < 0.1


def test_identical_learners_tie_and_interval_matches_wilson():
    summaries = fdgui.study(
        fdgui.experiment(learners=[{}, {"principle": {"kind": "ml"}}]), 50
    ).learners
    assert [(s.wins, s.ties) for s in summaries] == [(0, 1)] * 2
    wilson = binomtest(37, 120).proportion_ci(method="wilson")
    assert Proportion.from_indicators(np.arange(120) < 37)[1:] == pytest.approx(wilson, abs=1e-7)


def test_real_data_uses_train_test_splits_with_note():
    scene = fdgui.experiment(data={"kind": "engel"}, learners=make_learners({"degree": 1}))
    result = fdgui.study(scene, 5, sweep="data.n", values=[10, 200])
    assert "resampled" in result.notes[0]
    train, test = scene.sample_config.draw_sample(3), scene.sample_config.get_test_sample(3)
    assert (
        sorted([*train.y, *test.y]) == sorted(scene.sample_config.draw_sample().y) and test.n == 59
    )
    line = np.polyval(np.polyfit(train.x[:, 0], train.y, 1), test.x[:, 0])
    assert result.learners[0].risks[2] == pytest.approx(np.mean((line - test.y) ** 2))
    assert SampleConfig(scene.task, 1, scene.data, training_size=10).draw_sample(1).n == 10


def test_linear_discriminant_excess_risk_converges_to_positive_limit():
    # The limiting risk is a normal cdf along the boundary's normal; the excess omits Bayes risk.
    covariances = np.eye(2), np.array([[1, 0.5], [0.5, 1]])
    w = np.linalg.solve(sum(covariances) / 2, [2, 0])
    limit = np.mean([norm.cdf(-w[0] / np.sqrt(w @ c @ w)) for c in covariances])
    linear, quadratic = fdgui.study(
        fdgui.edited(make_example_2_6_scene(), "data.n", 200_000), 3
    ).learners
    assert linear.median_approximation_error == pytest.approx(limit - linear.noise, rel=0.1)
    assert quadratic.wins == 1


def test_comparison_regret_is_at_least_one_and_selection_matches_single_run():
    scene = fdgui.experiment()
    summaries = fdgui.study(scene, 4, compare=True).learners
    assert all((summary.regrets >= 1).all() for summary in summaries)
    mdl_scene = fdgui.edited(scene, "learners.0.principle", {"kind": "mdl"})
    (mdl,) = fdgui.fit(fdgui.edited(mdl_scene, "repetition", 4)).learners
    assert summaries[4].name == "MDL" and summaries[4].complexities[3] == mdl.complexity
    assert summaries[4].risks[3] == pytest.approx(mdl.true_risk, rel=1e-6)


def test_evicted_studies_release_example_fits():
    runner, fits = ExperimentRunner(), []
    runner.cache.max_bytes = 500_000
    for seed in range(12):
        study_series = Study(
            fdgui.experiment(seed=seed, study={"repeats": 2}), runner, for_plot=True
        ).main_series
        study_series.run_step()
        fits.append(weakref.ref(study_series.statistics[0].examples[0][1]))
    assert runner.cache.trim() <= 500_000
    assert fits[0]() is None and fits[-1]() is not None


def test_comparison_reports_every_principle_at_an_invalid_sweep_value():
    empty_range_high = fdgui.experiment().data.inputs.low
    result = fdgui.study(
        fdgui.experiment(), 2, sweep="data.inputs.high", values=[empty_range_high, 2], compare=True
    )
    invalid, valid = result.sweep.learners
    assert [summary.name for summary in invalid] == [summary.name for summary in valid]
    assert [summary.failed for summary in invalid] == [2] * 6


def test_summary_names_the_automatic_degree_that_is_fitted():
    scene = fdgui.experiment(irrelevant=4)
    (summary,) = fdgui.study(scene, 2).learners
    assert summary.name == fdgui.fit(scene).learners[0].name == "Polynomial, degree 1"
