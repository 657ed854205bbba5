"""The plots of covariate shift, queries and folds."""

import numpy as np
import pytest

import fdgui
from engine.core.decoding import parse_config
from engine.experiments.runner import ExperimentRunner
from fdgui.document.schema import Scene
from fdgui.figures.view_updates import generate_view_updates


def draw_plots(scene):
    """Return the main plot and the first side plot."""
    first, *_, last = generate_view_updates(scene, (600, 400), ExperimentRunner())
    return first.main.list_plots()[0], last.side.plots.list_plots()[0]


def find_mark(plot, legend):
    (mark,) = (mark for mark in plot.figure.marks if mark.legend == legend)
    return mark


def test_shifted_plot_shows_both_distributions():
    data = {"formula": "x^2", "test_inputs": {"kind": "uniform", "low": 2, "high": 4}}
    plot, _ = draw_plots(parse_config({"data": data}, Scene))
    assert plot.figure.x.range[1] >= 4 and plot.figure.y.range[1] >= 16
    for legend, expected in {"Training p(x)": (0, 1), "Test p(x)": (2, 4)}.items():
        band = find_mark(plot, legend)
        assert band.x[band.high > band.low][[0, -1]] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(("formula", "expected"), [("2x", [0.25, 0.5]), ("x1 + x2", [0.25, 1.0])])
def test_click_queries_the_system(formula, expected):
    data = {"formula": formula, "noise": {"kind": "none"}, "sampling": {"kind": "manual"}}
    scene = parse_config({"data": data}, Scene)
    ((path, value),) = draw_plots(scene)[0].interaction.on_click(0.25, 7.0).items()
    rings = find_mark(draw_plots(fdgui.edited(scene, path, value))[0], "Queries")
    assert [*rings.x, *rings.y] == expected


def test_forward_folds_train_only_on_earlier_points():
    learners = [{"principle": {"kind": "resampling", "method": "forward"}}]
    _, plot = draw_plots(parse_config({"learners": learners, "view": {"picture": "folds"}}, Scene))
    training, validation = find_mark(plot, "Training points"), find_mark(plot, "Validation points")
    for fold in range(1, 6):
        training_x, validation_x = (
            np.unique(ticks.x[ticks.y.round() == fold]) for ticks in (training, validation)
        )
        assert (len(training_x), len(validation_x)) == (5 * fold, 5)
        assert training_x.max() < validation_x.min()
