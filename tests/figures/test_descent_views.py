"""Plots of stochastic approximation and early stopping."""

import numpy as np
import pytest
from support.scene_builders import make_descent_scene

from engine.experiments.runner import ExperimentRunner
from fdgui import experiment
from fdgui.figures.main_figure import draw_main_figure
from fdgui.figures.marks import ScalarField, Surface
from fdgui.figures.view_updates import generate_view_updates

LINE = {"kind": "polynomial", "degree": 1}


@pytest.mark.parametrize(
    ("kind", "task", "family", "settings", "legend"),
    [
        ("stochastic", "regression", LINE, {"points": "fresh"}, "Truth g(x)"),
        ("stochastic", "density", {"kind": "gaussian"}, {"drift": 2}, "Truth at step 0"),
        ("stochastic", "quantization", {"kind": "centres"}, {}, "Paths of the centres"),
        ("early_stopping", "regression", LINE, {}, "9 held out"),
    ],
)
def test_every_tab_has_marks_at_step_zero(kind, task, family, settings, legend):
    runner = ExperimentRunner()

    def build_side_panel(key):
        scene = make_descent_scene(
            kind, family, task, view={"picture": key, "candidate": 0}, **settings
        )
        main_update, *_, side_update = generate_view_updates(scene, (300, 200), runner)
        legends = {mark.legend for mark in main_update.main.grid.figures[0].marks}
        assert legend in legends and not legends & {"This step's point", "Latest fresh points"}
        return side_update.side

    for key, _ in build_side_panel("").tabs:
        assert all(
            f.marks and np.isfinite(f.y.range).all()
            for f in build_side_panel(key).plots.grid.figures
        )


@pytest.mark.parametrize(
    ("task", "family"), [("regression", LINE), ("density", {"kind": "gaussian"})]
)
def test_path_plot_shows_drifting_optimum(task, family):
    scene = make_descent_scene("stochastic", family, task, view={"picture": "path"}, drift=3, p=0)
    *_, side_update = generate_view_updates(scene, (300, 200), ExperimentRunner())
    location_path, second_parameter_path = (
        next(m.y for m in figure.marks if m.legend == "Minimum true risk")
        for figure in side_update.side.plots.grid.figures
    )
    sample = side_update.snapshot.sample
    std = (sample.y if task == "regression" else sample.x).std()
    assert location_path[-1] - location_path[0] == pytest.approx(3 * std)
    assert np.ptp(second_parameter_path) == pytest.approx(0, abs=1e-9)


def test_heat_map_shows_drifting_truth_on_fixed_colour_scale():
    learner = {"family": LINE, "principle": {"kind": "stochastic", "drift": 3}}

    def draw_truth_field(candidate):
        view = {"surface": "truth", "candidate": candidate}
        scene = experiment(data={"formula": "x1 + x2"}, learners=[learner], view=view)
        *_, snapshot = ExperimentRunner().run(scene, scene.candidate_selection)
        marks = draw_main_figure(snapshot, scene, (200, 200)).figure.marks
        return next(mark for mark in marks if isinstance(mark, ScalarField)), snapshot.sample

    (first, sample), (last, _) = draw_truth_field(0), draw_truth_field(None)
    np.testing.assert_allclose(last.values - first.values, 3 * sample.y.std())
    assert first.scale == last.scale and first.scale.low < sample.y.min() - 2.5 * sample.y.std()


@pytest.mark.parametrize(
    ("task", "data", "family"),
    [
        ("regression", {"formula": "x1 + x2"}, LINE),
        ("classification", {"kind": "gaussians"}, LINE),
        ("density", {"kind": "normal", "inputs": 2}, {"kind": "gaussian"}),
    ],
)
def test_3d_view_shows_drifting_truth_on_fixed_axes(task, data, family):
    learner = {"family": family, "principle": {"kind": "stochastic", "drift": 3}}

    def draw_step(candidate):
        view = {"surface": "truth", "candidate": candidate, "projection": "3d"}
        scene = experiment(task=task, data=data, learners=[learner], view=view)
        *_, snapshot = ExperimentRunner().run(scene, scene.candidate_selection)
        figure = draw_main_figure(snapshot, scene, (200, 200)).figure
        surface = next(mark for mark in figure.marks if isinstance(mark, Surface))
        points = next(mark for mark in figure.marks if mark.role == "sample")
        if task == "regression":
            return figure, snapshot.sample.y, [surface.heights.mean(), points.z.mean()]
        centre = np.average(surface.x, weights=surface.heights.sum(axis=(0, 2)))
        return figure, snapshot.sample.x[:, 0], [centre, points.x.mean()]

    (first, values, first_centres), (last, _, last_centres) = draw_step(0), draw_step(None)
    np.testing.assert_allclose(np.subtract(last_centres, first_centres), 3 * values.std(), 0.01)
    assert first.x == last.x
