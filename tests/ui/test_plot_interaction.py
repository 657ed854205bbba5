"""Clicking, dragging and panning in the plots of the main window."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from support.driver import find_control, find_slider_handle, wait_until_idle
from support.main_window import list_legend_labels

LEFT_BUTTON = Qt.MouseButton.LeftButton
LOCAL_LINEAR_LEARNER = {"family": {"degree": 1}, "principle": {"kind": "local", "bandwidth": 0.1}}


def test_click_and_drag_move_query_point_and_local_fit(qtbot, open_window):
    window = open_window(learners=[LOCAL_LINEAR_LEARNER])
    plot, sample = find_control(window, "plot"), window.workspace.snapshot.sample

    def check_local_fit(expected_query):
        wait_until_idle(window)
        (query,) = window.editor.scene.view.query
        assert query == pytest.approx(expected_query, abs=0.005)
        sqrt_weights = np.exp(-(((sample.x[:, 0] - query) / 0.1) ** 2) / 4)
        expected = np.polyfit(sample.x[:, 0], sample.y, 1, w=sqrt_weights)
        (line,) = (mark for mark in plot.figure.marks if mark.legend.startswith("Fit for"))
        np.testing.assert_allclose(line.y, np.polyval(expected, line.x), atol=1e-8)

    qtbot.mouseClick(plot.viewport(), LEFT_BUTTON, pos=plot.map_to_pixel(0.8, 0))
    check_local_fit(0.8)
    qtbot.mousePress(plot.viewport(), LEFT_BUTTON, pos=plot.map_to_pixel(0.8, 0))
    qtbot.mouseMove(plot.viewport(), plot.map_to_pixel(0.5, 0))
    check_local_fit(0.5)  # before the mouse button is released
    qtbot.mouseRelease(plot.viewport(), LEFT_BUTTON, pos=plot.map_to_pixel(0.5, 0))
    check_local_fit(0.5)


def test_axis_ranges_are_frozen_during_slider_drag(qtbot, open_window):
    window = open_window()
    slider, plot = find_control(window, "data.noise.sigma:slider"), window.workspace.plot
    handle_position = find_slider_handle(slider)
    initial_ranges, sample = plot.get_ranges(), window.workspace.snapshot.sample
    qtbot.mousePress(slider, LEFT_BUTTON, pos=handle_position)
    qtbot.mouseMove(slider, QPoint(slider.width() - 1, handle_position.y()))
    wait_until_idle(window)
    assert window.workspace.snapshot.sample.y.std() > 1.5 * sample.y.std()
    assert plot.get_ranges() == initial_ranges
    qtbot.mouseRelease(slider, LEFT_BUTTON)
    wait_until_idle(window)
    assert plot.get_ranges()[1][1] > initial_ranges[1][1]


def test_dragging_cursor_sets_complexity(qtbot, open_window):
    window = open_window()
    side_plot = find_control(window, "side_plot")
    y_midpoint = np.mean(side_plot.get_ranges()[1])
    qtbot.mousePress(side_plot.viewport(), LEFT_BUTTON, pos=side_plot.map_to_pixel(3, y_midpoint))
    for degree in (5, 8):
        qtbot.mouseMove(side_plot.viewport(), side_plot.map_to_pixel(degree, y_midpoint))
        wait_until_idle(window)
        assert list_legend_labels(window)[-1] == f"Polynomial, degree {degree}"
    qtbot.mouseRelease(side_plot.viewport(), LEFT_BUTTON, pos=side_plot.map_to_pixel(8, y_midpoint))
    assert find_control(window, "learners.0.family.degree").value() == 8


def test_pan_recomputes_curves_and_double_click_resets_ranges(qtbot, open_window):
    window = open_window()
    plot = window.workspace.plot
    initial_ranges = plot.get_ranges()
    qtbot.mousePress(plot.viewport(), LEFT_BUTTON, pos=plot.map_to_pixel(0.9, 0))
    qtbot.mouseMove(plot.viewport(), plot.map_to_pixel(0.4, 0))
    qtbot.mouseRelease(plot.viewport(), LEFT_BUTTON)
    wait_until_idle(window)
    assert plot.get_ranges()[0][1] == pytest.approx(initial_ranges[0][1] + 0.5, abs=0.02)
    assert plot.figure.marks[0].x.max() > plot.get_ranges()[0][1]
    qtbot.mouseDClick(plot.viewport(), LEFT_BUTTON, pos=plot.map_to_pixel(1, 0))
    wait_until_idle(window)
    assert plot.get_ranges() == initial_ranges
