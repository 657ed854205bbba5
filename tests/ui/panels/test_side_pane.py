"""The side plots of the model selection principles."""

import numpy as np
import pytest
from support.driver import wait_until_idle

from fdgui.render.plot_view import PlotView


@pytest.mark.parametrize("principle", ["srm", "resampling"])
def test_score_minimum_is_visible_for_large_sample_and_plots_are_aligned(open_window, principle):
    learners = [{"principle": {"kind": principle}}]
    window = open_window(data={"kind": "curve", "n": 20_000}, learners=learners)
    wait_until_idle(window)
    upper_plot, lower_plot = (
        window.findChild(PlotView, name) for name in ("side_plot", "side_plot.1")
    )
    score = window.workspace.snapshot.learner_results[0].principle_result.selection_score
    low, high = upper_plot.figure.y.range
    assert low < score.min() < high
    assert np.median(score) - score.min() > 0.04 * (high - low)
    assert upper_plot.map_to_pixel(3, 0).x() == lower_plot.map_to_pixel(3, 0).x()
