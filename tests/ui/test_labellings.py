"""The lesson on the VC dimension, driven by the mouse."""

from PySide6.QtCore import Qt
from support.driver import find_control, wait_until_idle

import fdgui


def test_points_can_be_dragged_and_relabelled_without_selecting_a_tool(qtbot, open_window):
    scene = fdgui.lesson("vc-dimension").scenes[2]
    field_names = "task", "data", "edits", "learners", "view"
    window = open_window(**{name: getattr(scene, name) for name in field_names})
    plot, side_plot = find_control(window, "plot"), find_control(window, "side_plot")
    assert side_plot.figure.title.startswith("All 16")

    start = plot.map_to_pixel(*scene.edits.added.array[-1, :2])
    end = plot.map_to_pixel(0.45, 0.55)
    qtbot.mousePress(plot.viewport(), Qt.MouseButton.LeftButton, pos=start)
    qtbot.mouseMove(plot.viewport(), end)
    qtbot.mouseRelease(plot.viewport(), Qt.MouseButton.LeftButton, pos=end)
    wait_until_idle(window)
    assert side_plot.figure.title.startswith("14 of 16")

    second_cell = side_plot.map_to_pixel(1, 0)
    qtbot.mouseClick(side_plot.viewport(), Qt.MouseButton.LeftButton, pos=second_cell)
    wait_until_idle(window)
    assert window.workspace.snapshot.sample.y.tolist() == [1, 0, 0, 0]
