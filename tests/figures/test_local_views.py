"""Plots and formulas of local estimation at a query point."""

import numpy as np
import pytest
from statsmodels.regression.linear_model import WLS
from support.reference_formulas import KERNEL_PROFILES
from support.scene_builders import make_local_scene
from support.synthetic_samples import draw_sine_arrays

from engine.experiments.runner import ExperimentRunner, run_experiment
from fdgui.figures.main_figure import draw_main_figure
from fdgui.figures.marks import Markers as ScatterMark
from fdgui.figures.typesetting import join_plain_text
from fdgui.figures.view_updates import build_formula, build_side_pane_content


def test_formula_and_marker_sizes_use_query_weights():
    x, y = draw_sine_arrays(1, n=30)
    scene = make_local_scene(x, y, 1, view={"query": [0.7]}, bandwidth=0.1)
    weights = KERNEL_PROFILES["gaussian"](np.abs(x[:, 0] - 0.7) / 0.1)
    residuals = WLS(y, np.c_[np.ones(30), x], weights).fit().resid
    *_, snapshot = run_experiment(scene)
    risk = np.average(residuals**2, weights=weights)
    assert f"= {risk:#.3g}" in join_plain_text(build_formula(snapshot, scene).objective)
    marks = draw_main_figure(snapshot, scene, (600, 400)).figure.marks
    weight_marks = [mark for mark in marks if isinstance(mark, ScatterMark) and mark.opacity < 1]
    areas = {
        x_value: (weight_mark.size / weight_marks[0].size) ** 2
        for weight_mark in weight_marks
        for x_value in weight_mark.x
    }
    plotted_areas = [areas.get(x_value, 0) for x_value in x[:, 0]]
    np.testing.assert_allclose(plotted_areas, weights / weights.max(), atol=1 / 8)


@pytest.mark.parametrize("class_count", [0, 3])
@pytest.mark.parametrize("input_count", [1, 2, 3])
def test_every_query_yields_marks_or_message(input_count, class_count):
    (x, y), runner = draw_sine_arrays(input_count, class_count, 24), ExperimentRunner()
    for query, tab_key in [(None, "weights"), ([0.5, 0.5], "own_fit"), ([1e12], "weights")]:
        view = {"query": query, "picture": tab_key if input_count < 3 else "weights"}
        scene = make_local_scene(x, y, 1, "squared", view, kernel="box")
        *_, snapshot = runner.run(scene)
        (side_figure,) = build_side_pane_content(snapshot, scene, runner).plots.grid.figures
        assert (
            draw_main_figure(snapshot, scene, (300, 200)).figure.marks
            and build_formula(snapshot, scene).objective
        )
        assert (
            bool(side_figure.message)
            == (input_count == 1 and query == [1e12])
            != bool(side_figure.marks)
        )


def test_click_in_weights_plot_moves_query_in_three_inputs():
    (x, y), runner = draw_sine_arrays(3, n=24), ExperimentRunner()
    scene = make_local_scene(x, y, 1, view={"query": x[0].tolist(), "picture": "weights"})
    *_, snapshot = runner.run(scene)
    (interaction,) = build_side_pane_content(snapshot, scene, runner).plots.interactions
    edits = interaction.on_click(np.linalg.norm(x[5] - x[0]), 0)
    assert edits == {"view.query": tuple(x[5])}
