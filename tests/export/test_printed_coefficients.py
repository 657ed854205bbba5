"""Every printed form of a polynomial, evaluated as text, gives the fit."""

import json
import re

import numpy as np
import pytest
from numpy.polynomial.polynomial import polyval

import fdgui
from engine.experiments.results import build_result, run_and_score
from engine.sources.points import Points
from fdgui.cli.reports import build_run_record, format_json, format_run_report
from fdgui.export.csv_tables import iter_coefficient_rows

STEPS = np.arange(60.0)
Y = 315 + STEPS + 20 * np.sin(STEPS / 12)


def run_learner(x, y, **learner):
    data = Points.from_arrays(x, y, task="regression")
    return run_and_score(fdgui.experiment(data=data, learners=[learner]))


def evaluate_coefficient_rows(snapshot):
    sample = snapshot.sample
    variables = {"constant": 1, **dict(zip(sample.names.inputs, sample.x.T, strict=True))}
    _, *rows = iter_coefficient_rows(snapshot)
    return sum(
        value * eval(term.replace("^", "**"), variables)
        for _, _, part, term, value, _ in rows
        if part != "origin"
    )


@pytest.mark.parametrize("degree", [1, 3, 6])
@pytest.mark.parametrize(("start", "step"), [(0, 1), (1960, 1), (1.7e9, 60), (-1.7e12, 1000)])
def test_report_json_and_csv_reproduce_least_squares_fit(start, step, degree):
    x, expected = start + step * STEPS, np.polynomial.Polynomial.fit(STEPS, Y, degree)(STEPS)
    snapshot = run_learner(x, Y, family={"degree": degree})
    result = build_result(snapshot)
    (record,) = json.loads(format_json(build_run_record(result, "", None)))["learners"]
    report = format_run_report(snapshot, result, "", None)
    variable, numbers = re.search("from (.*)⁰ up: (.*)", report).groups()
    for actual in (
        polyval(x - record["origin"], record["coefficients"]),
        polyval(eval(variable, {"x": x}), list(map(float, numbers.split()))),
        evaluate_coefficient_rows(snapshot),
    ):
        np.testing.assert_allclose(actual, expected, atol=1e-6 * np.ptp(expected))
    assert record["origin"] == 0 or (start and degree > 1)


@pytest.mark.parametrize(
    ("x", "learner"),
    [
        (1.7e9 + STEPS, {"principle": {"kind": "bayes", "models": "average"}}),
        (1.7e9 + STEPS, {"family": {"degree": 8}, "principle": {"kind": "penalization"}}),
        (np.c_[1.7e9 + STEPS, STEPS % 7], {"family": {"degree": 3}}),
        (
            np.c_[1.7e9 + STEPS, STEPS % 7, STEPS % 11],
            {"family": {"degree": 3}, "principle": {"kind": "penalization"}},
        ),
        (np.r_[np.c_[STEPS, STEPS % 7][1:], [[2e4, 2e4]]], {"family": {"degree": 3}}),
    ],
)
def test_csv_reproduces_fit(x, learner):
    snapshot = run_learner(x, Y, **learner)
    expected = snapshot.learner_results[0].model.compute_output(snapshot.sample.x)
    np.testing.assert_allclose(evaluate_coefficient_rows(snapshot), expected, rtol=1e-5)


def test_coefficients_are_omitted_if_float64_cannot_reproduce_fit():
    (fit,) = build_result(run_learner(np.r_[STEPS[1:], 1e9], Y, family={"degree": 6})).learners
    assert fit.coefficients is None and fit.origin is None


def read_coefficient_table(snapshot):
    _, *rows = iter_coefficient_rows(snapshot)
    table = {}
    for _, _, component, name, value, _ in rows:
        table.setdefault(component, {})[name] = value
    return table


def test_trigonometric_fit_on_fraction_of_period_is_reproduced():
    family = {"kind": "trigonometric", "harmonics": 6, "period": 6000}
    snapshot = run_learner(STEPS, Y, family=family)
    table = read_coefficient_table(snapshot)
    weights, product = table["y"], 1
    actual = weights["constant"]
    for k in range(1, 7):
        a, b = (np.pi * (STEPS - table["node"][f"{c}{k}"]) / table["period"]["x"] for c in "ab")
        actual += weights[f"S{k}"] * product * np.sin(2 * a)
        product *= np.sin(a) * np.sin(b)
        actual += weights[f"P{k}"] * product
    np.testing.assert_allclose(actual, build_result(snapshot).learners[0].predict(STEPS))


def test_bayesian_average_of_trigonometric_fits_is_reproduced():
    principle = {"kind": "bayes", "models": "average"}
    y = np.sin(STEPS / 9) + np.random.default_rng(0).normal(size=len(STEPS))
    snapshot = run_learner(STEPS, y, family={"kind": "trigonometric"}, principle=principle)
    table, actual = read_coefficient_table(snapshot), 0
    for model, probability in table["posterior probability"].items():
        u = 2 * np.pi * (STEPS - table[f"{model}: origin"]["x"]) / table[f"{model}: period"]["x"]
        variables = {"constant": 1, "sin": np.sin, "cos": np.cos, "u": u}
        for term, weight in table[f"{model}: y"].items():
            actual += probability * weight * eval(term.replace(" u[x]", " * u"), variables)
    assert len(table["posterior probability"]) > 1
    np.testing.assert_allclose(actual, build_result(snapshot).learners[0].predict(STEPS))
