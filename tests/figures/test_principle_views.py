"""The table of principle views, and views whose marks depend on the result."""

from copy import replace

import numpy as np
import pytest
from support.scene_builders import make_descent_scene

import fdgui
from engine.diagnostics.context import DiagnosticContext
from engine.diagnostics.trajectories import compute_stochastic_trajectory
from engine.experiments.registry import PRINCIPLES
from engine.experiments.runner import ExperimentRunner
from engine.selection.principle import Principle, PrincipleResult
from fdgui.figures.principle_view import LearnerContext
from fdgui.figures.principles.common.trajectory_plots import draw_surface_trajectory
from fdgui.figures.principles.registry import DEFAULT_VIEW, get_principle_view
from fdgui.figures.view_updates import generate_view_updates

LINE = {"kind": "polynomial", "degree": 1}


class PlainFit(Principle, tag="plain_fit"):
    title = legend_label = "Plain fit"

    def learn(self, problem):
        return PrincipleResult(problem.fit_family(), problem.family)


@pytest.mark.parametrize("principle_type", PRINCIPLES)
def test_builtin_principle_has_own_view(principle_type):
    assert get_principle_view(principle_type()) is not DEFAULT_VIEW


def test_unlisted_principle_gets_default_view():
    scene = fdgui.experiment()
    scene = replace(scene, learners=(replace(scene.learners[0], principle=PlainFit()),))
    *_, formula_update, side_update = generate_view_updates(scene, (300, 200), ExperimentRunner())
    assert [key for key, _ in side_update.side.tabs] == ["complexity", "loss"]
    assert side_update.side.plots.grid.figures[0].marks and formula_update.formula.objective


def test_trajectory_is_drawn_on_partly_infinite_surface():
    scene, runner = make_descent_scene("stochastic", LINE), ExperimentRunner()
    *_, snapshot = runner.run(scene)
    context = DiagnosticContext(runner.get_evaluator(scene), snapshot, 0)
    trajectory = compute_stochastic_trajectory(context)
    risks = trajectory.grid.risks.copy()
    risks[0] = np.inf
    trajectory = trajectory._replace(grid=trajectory.grid._replace(risks=risks))
    marks = draw_surface_trajectory(LearnerContext(snapshot, scene), trajectory).figure.marks
    assert {"Path of ω", "Minimum"} <= {mark.legend for mark in marks}
    assert any("Outside the contours" in getattr(mark, "text", "") for mark in marks)


@pytest.mark.parametrize("drift", [0, 2])
def test_fresh_points_replace_sample_in_main_plot(drift):
    scene = make_descent_scene("stochastic", LINE, points="fresh", drift=drift)
    figure = next(generate_view_updates(scene, (300, 200), ExperimentRunner())).main.grid.figures[0]
    assert "a fresh point at each step" in figure.title and "n = " not in figure.title
    assert "Sample" not in {mark.legend for mark in figure.marks}
