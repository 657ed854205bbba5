"""Every study view can be built for each kind of scene."""

import numpy as np
import pytest

import fdgui
from engine.core.sample import TASKS
from engine.experiments.runner import ExperimentRunner
from fdgui.figures.studies.tabs import STUDY_TABS
from fdgui.figures.view_updates import generate_view_updates

LINE_AND_CUBIC = [{"family": {"degree": 1}}, {}]
SCENE_FIELDS = {
    **{
        f"{t}, {d} input(s)": {"task": t, "data": {"kind": "skewed", "inputs": d, "n": 30}}
        for t in TASKS[2:]
        for d in (1, 2)
    },
    "two inputs": {"data": {"formula": "x1*x2"}, "learners": LINE_AND_CUBIC},
    "three classes": {
        "task": "classification",
        "data": {"kind": "iris"},
        "learners": [{"family": {"kind": "discriminant"}}],
    },
    "classes on a line": {
        "task": "classification",
        "data": {"kind": "iris", "x2": "none"},
        "learners": [{"family": {"kind": "neighbours"}}],
    },
    "Cauchy": {
        "data": {"noise": {"kind": "cauchy"}},
        "learners": [{}, {}, {"loss": {"kind": "absolute"}}],
    },
    "exact": {"data": {"formula": "0", "noise": {"kind": "none"}}},
    "histograms": {"task": "density", "learners": [{"family": {"kind": "histogram"}}] * 2},
    "line": {"task": "quantization", "learners": [{"family": {"kind": "principal_line"}}]},
    "all refused": {"data": {"n": 3000}, "learners": [{"family": {"kind": "kernel_machine"}}]},
    "contest": {"contest": 0, "repetition": 2},
    "contest of densities": {
        "task": "density",
        "contest": 0,
        "learners": [{"family": {"kind": "kde"}}],
    },
    "contest of histograms": {
        "task": "density",
        "contest": 0,
        "learners": [{"family": {"kind": "histogram"}}],
    },
    "wide": {"irrelevant": 5, "learners": [{"family": {"degree": 1}}]},
}


@pytest.mark.parametrize("name", SCENE_FIELDS)
def test_every_study_view_has_finite_ranges_and_no_nan(name, monkeypatch):
    # Update after every step.
    monkeypatch.setattr("fdgui.figures.view_updates._FIRST_UPDATE_INTERVAL", 0)
    runner = ExperimentRunner()
    for tab in STUDY_TABS:
        view = {"repeat": True, "picture": tab.key}
        scene = fdgui.experiment(**SCENE_FIELDS[name], view=view, study={"repeats": 3})
        *_, main_update, side_update = generate_view_updates(scene, (400, 300), runner)
        main, side = main_update.main, side_update.side.plots
        figures = main.grid.figures + side.grid.figures
        for figure, (readout, *_) in zip(
            figures, main.interactions + side.interactions, strict=True
        ):
            assert np.isfinite([*figure.x.range, *figure.y.range]).all(), tab.key
            assert figure.x.range[0] != figure.x.range[1] and figure.y.range[0] != figure.y.range[1]
            midpoint = np.mean(figure.x.range), np.mean(figure.y.range)
            assert (
                "nan" not in str([*side_update.table.rows, readout and readout(*midpoint)]).split()
            )
