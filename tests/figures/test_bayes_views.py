"""Plots and click handlers of the Bayesian principle."""

import numpy as np
import pytest
from support.scene_builders import make_bayes_scene

from engine.core.config_paths import replace_at_path
from engine.experiments.runner import ExperimentRunner
from fdgui import Points
from fdgui.figures.view_updates import build_side_pane_content, generate_view_updates

LINE = {"kind": "polynomial", "degree": 1}
CUBIC = {"kind": "polynomial", "degree": 3}
GAUSSIAN = {"kind": "gaussian"}


def iter_tab_plots(scene):
    runner = ExperimentRunner()
    *_, last_update = generate_view_updates(scene, (300, 200), runner)
    for key, _ in last_update.side.tabs:
        yield (
            key,
            build_side_pane_content(
                last_update.snapshot, replace_at_path(scene, "view.picture", key), runner
            ).plots,
        )


@pytest.mark.parametrize("task", ["regression", "classification", "density"])
def test_edge_case_samples_have_finite_axis_ranges(task):
    x, y = np.random.default_rng(0).normal(size=(4, 2)), np.arange(4) % 2
    for points in (x[:2], np.ones((4, 1)), x[:, :1] * [1e-12, 2e-12], x[:, :1] + 1e9):
        data = Points.from_arrays(
            points, None if task == "density" else y[: len(points)], task=task
        )
        for key, plots in iter_tab_plots(
            make_bayes_scene(GAUSSIAN if task == "density" else LINE, task, data)
        ):
            for figure in plots.grid.figures:
                assert np.isfinite([*figure.x.range, *figure.y.range]).all(), key
                assert figure.y.range[0] < figure.y.range[1], key


def test_plot_clicks_return_config_edits():
    tabs = dict(iter_tab_plots(make_bayes_scene(CUBIC, models="best")))
    assert tabs["evidence"].interactions[0].on_click(5.2, 0) == {"view.candidate": 5}
    assert tabs["width"].interactions[0].on_click(2.0, 0) == {
        "learners.0.principle.prior_width": 2.0
    }
    assert tabs["posterior"].interactions[1].on_click(2.2, 0) == {"view.weight": 2}


@pytest.mark.parametrize(
    ("family", "expected"),
    [(CUBIC, "Legendre polynomial j"), ({"kind": "trigonometric"}, "Basis function j")],
)
def test_weight_axis_names_the_basis(family, expected):
    tabs = dict(iter_tab_plots(make_bayes_scene(family, models="own")))
    assert tabs["posterior"].grid.figures[1].x.label == expected
