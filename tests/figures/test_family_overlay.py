"""The components that families list, as drawn on the main plot."""

import pickle

import numpy as np
import pytest
from support.synthetic_samples import draw_sine_arrays

from engine.experiments.registry import FAMILIES
from engine.experiments.runner import run_experiment
from engine.models.capabilities import FitContext
from fdgui import Points, experiment
from fdgui.figures.main_figure import draw_main_figure

TITLED_FAMILIES = [
    pytest.param(task, family, id=f"{task}-{family.get_kind()}")
    for family in FAMILIES
    for task in family.losses
    if family.components_title
]


def draw_marks(task, input_count, learner, **view):
    x, y = draw_sine_arrays(input_count, 2 * (task == "classification"), 60)
    data = Points.from_arrays(x, None if task == "density" else y, task=task)
    scene = experiment(task=task, data=data, learners=[learner], view=view)
    snapshot = next(run_experiment(scene))
    return snapshot, draw_main_figure(snapshot, scene, (300, 200)).figure.marks


@pytest.mark.parametrize("input_count", [1, 2])
@pytest.mark.parametrize(("task", "family"), TITLED_FAMILIES)
def test_components_are_drawn_on_request_whatever_their_title(
    task, family, input_count, monkeypatch
):
    monkeypatch.setattr(family, "components_title", "Any title")
    _, plain_marks = draw_marks(task, input_count, {"family": family()}, parts=False)
    snapshot, marks = draw_marks(task, input_count, {"family": family()}, parts=True)
    (new_legend,) = {mark.legend for mark in marks} - {"", *(mark.legend for mark in plain_marks)}
    assert new_legend != "Any title"

    context = FitContext(snapshot.sample, family.losses[task][0]())
    (component,) = family().list_components(snapshot.learner_results[0].model, context)
    assert type(pickle.loads(pickle.dumps(component))) is type(component)


def test_knots_follow_displayed_candidate():
    learner = {"family": {"kind": "spline"}, "principle": {"kind": "srm"}}
    snapshot, _ = draw_marks("regression", 1, learner)
    scene = experiment(
        data=snapshot.experiment.data, learners=[learner], view={"parts": True, "candidate": 4}
    )
    snapshot = next(run_experiment(scene, scene.candidate_selection))
    marks = draw_main_figure(snapshot, scene, (300, 200)).figure.marks
    (knots,) = (mark for mark in marks if mark.legend == "Knots")
    assert len(np.unique(knots.x[np.isfinite(knots.x)])) == 4


@pytest.mark.parametrize(("principle", "expected"), [("erm", True), ("early_stopping", False)])
def test_support_vectors_are_drawn_only_at_optimum(principle, expected):
    learner = {
        "family": {"kind": "kernel_machine"},
        "loss": {"kind": "hinge"},
        "principle": {"kind": principle},
    }
    _, marks = draw_marks("classification", 2, learner, parts=False)
    legends = [mark.legend for mark in marks]
    assert ("Margins" in legends) == expected
    assert any("support vectors" in legend for legend in legends) == expected
