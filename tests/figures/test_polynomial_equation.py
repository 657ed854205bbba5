"""The equation of a fitted polynomial."""

import re

import numpy as np
import pytest

from engine.experiments.runner import run_experiment
from engine.sources.points import Points
from fdgui.document.schema import experiment
from fdgui.figures.families.polynomial_equation import build_equation_terms
from fdgui.figures.principle_view import LearnerContext


def fit_equation(degree=None, **fields):
    learners = [{"family": {"kind": "polynomial", "degree": degree}}]
    scene = experiment(**{"learners": learners, **fields})
    context = LearnerContext(next(run_experiment(scene)), scene)
    return "".join(term.text for term in build_equation_terms(context)), context


def evaluate_equation(equation, **variables):
    """Evaluate the displayed right-hand side of `equation` at `variables`."""
    ascii_table = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹−₁₂×", "-0123456789-12*")
    expression = re.sub("[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+", r"**\g<0>", equation.split(" = ")[1]).translate(
        ascii_table
    )
    return eval(re.sub(r"(?<=[\w)]) (?=[\w(])", "*", expression), variables)


def test_exact_polynomial_equation_recovers_coefficients():
    x = np.linspace(-1, 3, 9)
    data = Points.from_arrays(x, 0.5 * x**2 - 2, task="regression", inputs=["t (s)"], output="$h_1")
    assert fit_equation(4, data=data)[0] == "$h_1 = −2 + 0.5 [t (s)]²"


@pytest.mark.parametrize("degree", [0, 1, 2, 3])
@pytest.mark.parametrize(("start", "step"), [(1960, 1), (1.7e9, 60), (-3e-7, 1e-8), (-900, 0.1)])
def test_equation_reproduces_fitted_curve(degree, start, step):
    t = np.arange(60.0)
    x, y = start + step * t, 315 + t + 20 * np.sin(t / 12)
    equation, _ = fit_equation(degree, data=Points.from_arrays(x, y, task="regression"))
    expected = np.polyval(np.polyfit(t, y, degree), t)
    np.testing.assert_allclose(
        evaluate_equation(equation, x=x), expected, atol=2e-3 * (np.ptp(expected) or 350)
    )


def test_binary_classifier_equation_matches_decision_function():
    equation, context = fit_equation(2, task="classification")
    x = context.snapshot.sample.x
    scores = np.diff(context.principle_result.model.compute_output(x))[:, 0]
    equation_values = evaluate_equation(equation, x1=x[:, 0], x2=x[:, 1])
    np.testing.assert_allclose(equation_values, scores, atol=2e-3 * np.ptp(scores))


@pytest.mark.parametrize("degree", [9, 15, 30])
def test_long_equation_is_elided_and_keeps_leading_coefficient(degree):
    equation, context = fit_equation(degree)
    leading_coefficient = evaluate_equation(f"y = {equation.split('⋯ ')[1].split(' ')[1]}")
    assert len(equation) < 90
    assert leading_coefficient == pytest.approx(
        abs(context.principle_result.model.coefficients[-1]), rel=1e-3
    )


def test_non_polynomial_and_multiclass_models_have_no_equation():
    assert fit_equation(learners=[{"family": {"kind": "trigonometric"}}])[0] == ""
    assert fit_equation(2, task="classification", data={"kind": "spirals", "classes": 3})[0] == ""


@pytest.mark.parametrize("degree", [3, 4, 5])
@pytest.mark.parametrize("x", [np.arange(100.0, 160), np.r_[1:60, 1e4], np.arange(1960.0, 2020)])
def test_complete_equation_reproduces_fit_at_the_points(x, degree):
    data = Points.from_arrays(x, np.sin(np.arange(60) / 9), task="regression")
    equation, context = fit_equation(degree, data=data)
    if "⋯" not in equation:
        expected = context.principle_result.model.compute_output(x[:, None])
        actual = evaluate_equation(equation, x=x)
        np.testing.assert_allclose(actual, expected, atol=1e-3 * np.ptp(expected))
