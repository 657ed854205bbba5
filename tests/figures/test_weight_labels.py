"""The Weights tab of penalization names the largest weights."""

import pytest

import fdgui
from engine.experiments.runner import ExperimentRunner
from fdgui.figures.marks import TextLabel
from fdgui.figures.view_updates import build_side_pane_content


@pytest.mark.parametrize(
    ("formula", "family", "expected_labels"),
    [
        ("cos(2*pi*x) + 0.5*sin(6*pi*x)", {"kind": "trigonometric"}, ["cos u", "sin 3u"]),
        ("10*x", {"degree": 3}, ["P1(x)"]),
        ("10*x2 - 5*x1", {"degree": 2}, ["x₂", "x₁"]),
    ],
)
def test_largest_weights_are_labelled_with_their_terms(formula, family, expected_labels):
    learner = {"family": family, "principle": {"kind": "penalization", "penalty": "l1"}}
    data, view = {"formula": formula, "n": 500}, {"picture": "weights"}
    scene, runner = fdgui.experiment(data=data, learners=[learner], view=view), ExperimentRunner()
    *_, snapshot = runner.run(scene)
    (figure,) = build_side_pane_content(snapshot, scene, runner).plots.grid.figures
    assert [mark.text for mark in figure.marks if isinstance(mark, TextLabel)] == expected_labels
