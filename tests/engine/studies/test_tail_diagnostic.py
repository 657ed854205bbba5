"""Means that a study cannot estimate, on distributions whose tails are known."""

import numpy as np
import pytest
from scipy import stats
from support.scene_builders import make_example_2_7_scene

import fdgui
from engine.studies.tail_diagnostic import has_heavy_tail
from fdgui.figures.studies.summary_table import (
    build_mean_risk_terms,
    build_study_table,
    iter_study_csv_rows,
)


def compute_detection_rate(distribution, count):
    samples = distribution.rvs((200, count), random_state=0)
    return np.mean([has_heavy_tail(values) for values in samples])


@pytest.mark.parametrize("count", [1000, 10_000])
@pytest.mark.parametrize(
    "distribution", [stats.pareto(1), stats.pareto(0.5, loc=1000), stats.halfcauchy(scale=1e-9)]
)
def test_infinite_mean_is_detected(distribution, count):
    # At k = 1, Hill's estimate from 94 of 1,000 values passes the threshold with probability 0.93.
    assert compute_detection_rate(distribution, count) > 0.9


@pytest.mark.parametrize("count", [24, 300, 5000])
@pytest.mark.parametrize(
    "distribution", [stats.chi2(1), stats.norm(-5), stats.lognorm(0.8), stats.pareto(5)]
)
def test_light_tail_is_accepted(distribution, count):
    assert compute_detection_rate(distribution, count) < 0.03


def test_mixture_of_small_and_bounded_large_values_is_accepted():
    rng = np.random.default_rng(0)
    assert not has_heavy_tail(np.where(rng.random(1000) < 0.05, 1, 1e-6) * rng.uniform(1, 2, 1000))


def test_infinite_mean_risk_is_reported_as_unestimable_in_every_output():
    # Five points fall within s of each other with probability ∝ s⁴. The error of a parabola then
    # grows as s⁻⁴, so its mean diverges; that of a line grows as s⁻², so its mean is finite.
    result = fdgui.study(make_example_2_7_scene(5), 2000)
    constant, line, parabola = result.learners
    assert constant.unestimable == line.unestimable == ()
    assert {"mean_risk", "bias_squared", "variance"} <= set(parabola.unestimable)
    assert all(getattr(parabola, name) is None for name in parabola.unestimable)
    rows = build_study_table(result).rows
    assert [row.count("cannot be estimated") for row in rows] == [0, 0, 3]
    assert "cannot be estimated" in build_mean_risk_terms(parabola, 2, "Noise")[0].text
    header, *_, last_row = iter_study_csv_rows(result)
    record = dict(zip(header, last_row, strict=True))
    assert record["mean_risk"] is None and "mean_risk" in record["unestimable"].split()


@pytest.mark.parametrize(("sigma", "expected"), [(0.1, "≈ 0"), (0.0, "0")])
def test_unbiased_fit_with_small_variance_has_zero_bias(sigma, expected):
    scene = fdgui.experiment(data={"formula": "x^3", "noise": {"sigma": sigma}})
    table = build_study_table(result := fdgui.study(scene, 200))
    assert table.rows[0][[column.key for column in table.columns].index("bias")] == expected
    _, components, _ = build_mean_risk_terms(result.learners[0], 0, "Noise")
    assert components.text.split(" + ")[1].strip("()") == expected


def test_bias_is_unestimable_when_variance_of_mean_fit_could_hide_it():
    # On a grid the variance is finite and light-tailed, but hundreds of times that of y.
    data = {"n": 20, "inputs": {"kind": "grid"}}
    scene = fdgui.experiment(data=data, learners=[{"family": {"degree": 18}}])
    (summary,) = fdgui.study(scene, 100).learners
    assert summary.unestimable == ("bias_squared",)
    assert summary.variance / 100 > 0.5  # the variance of the sine
