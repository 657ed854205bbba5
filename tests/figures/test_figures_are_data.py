"""Figures can be pickled and compared by value."""

import pickle
from copy import replace

import numpy as np
import pytest

import fdgui
from engine.experiments.runner import ExperimentRunner
from fdgui.figures.marks import Axis, Figure, Line, Markers, MathText, ReferenceLine
from fdgui.figures.view_updates import generate_view_updates
from fdgui.render.plot_view import PlotView
from fdgui.render.theme import LIGHT_THEME


def build_figure(y=(0, np.nan), mark_type=Line, title="R_{emp}"):
    marks = mark_type(np.arange(len(y)), np.array(y), "truth"), ReferenceLine(float("nan"), "muted")
    return Figure(Axis("x", (0, float("nan"))), Axis("y", (0, 1)), marks, title)


def test_arrays_compare_by_content_and_nan_equals_nan():
    assert build_figure() == build_figure()


@pytest.mark.parametrize(
    "changes",
    [
        {"y": (1e-300, np.nan)},
        {"y": (0, 0)},
        {"y": (0, np.nan, np.nan)},
        {"mark_type": Markers},
        {"title": MathText("R_{emp}")},
    ],
)
def test_any_difference_makes_figures_unequal(changes):
    assert build_figure(**changes) != build_figure()


def iter_scene_grids(scene):
    """Yield the main grid of `scene`, then the grid of each of its tabs."""
    scene, runner = fdgui.edited(scene, "study.repeats", 2), ExperimentRunner()
    main_update, *_, last_update = generate_view_updates(scene, (300, 200), runner)
    yield main_update.main.grid
    for key, _ in last_update.side.tabs:
        tab_scene = replace(scene, view=replace(scene.view, picture=key))
        *_, update = generate_view_updates(tab_scene, (300, 200), runner)
        yield update.side.plots.grid


@pytest.mark.parametrize("lesson_name", fdgui.lesson_names())
def test_pickled_lesson_figures_are_equal_and_render_identically(qtbot, lesson_name):
    view = PlotView(LIGHT_THEME)
    qtbot.addWidget(view)
    view.resize(400, 300)

    def render_figure(figure):
        view.show_figure(figure)
        return view.grab().toImage()

    for scene in fdgui.lesson(lesson_name).scenes:
        for grid in iter_scene_grids(scene):
            restored_grid = pickle.loads(pickle.dumps(grid))
            assert restored_grid == grid
            for figure, restored_figure in zip(grid.figures, restored_grid.figures, strict=True):
                assert render_figure(figure) == render_figure(restored_figure)
