"""Formatting of displayed numbers and estimates."""

import numpy as np
import pytest

from engine.experiments.results import run_and_score
from engine.selection.cross_validation import Estimate
from fdgui import experiment, fit
from fdgui.figures.number_format import format_number
from fdgui.figures.principle_view import LearnerContext
from fdgui.figures.principles.registry import get_principle_view
from fdgui.figures.risk_table import build_risk_table


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (0.123456, "0.1235"),
        (0.99996, "1.000"),
        (-1234.56, "−1235"),
        (2.5e-7, "2.500×10⁻⁷"),
        (123456789.0, "1.235×10⁸"),
        (Estimate(0.16834, 1e-4), "0.168"),
        (Estimate(0.16834, 1e-3), "0.17"),
        (np.inf, "∞"),
        (np.nan, "undefined"),
    ],
)
def test_number_is_formatted_to_significant_digits(value, expected):
    assert format_number(value) == expected


@pytest.mark.parametrize("principle", ["erm", "srm", "resampling"])
def test_exact_fit_has_zero_risk_in_table_formula_and_result(principle):
    data = {"formula": "x^3 - 0.3*x", "noise": {"sigma": 0}}
    scene = experiment(data=data, learners=[{"principle": {"kind": principle}}])
    snapshot, (result,) = run_and_score(scene), fit(scene).learners
    assert result.empirical_risk == result.training_loss == result.true_risk == 0
    assert build_risk_table(snapshot).rows[0][1:3] == ("0", "0")
    view = get_principle_view(scene.learners[0].principle)
    texts = [term.text for term in view.build_formula(LearnerContext(snapshot, scene))]
    assert " = 0" in texts and not any("×10⁻" in text for text in texts)


def test_smallest_float_is_formatted():
    assert format_number(5e-324, 1) == "5×10⁻³²⁴"
