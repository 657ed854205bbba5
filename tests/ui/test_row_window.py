"""Choosing the plotted columns, and listing the rows behind a point."""

from PySide6.QtCore import QPoint
from support.driver import Mouse, select_option, wait_until_idle
from support.mixed_table import make_mixed_scene


def test_choosers_set_the_axes_and_a_click_lists_rows(open_window):
    window = open_window(task="classification", data=make_mixed_scene("classification").data)
    workspace = window.workspace
    for path, name in (("view.along", "age"), ("view.along:2", "district")):
        select_option(window, path, name)
        wait_until_idle(window)
    assert (workspace.plot.figure.x.label, workspace.plot.figure.y.label) == ("age", "district")
    viewport = workspace.side_pane.grid_view.views[0].viewport()
    mouse = Mouse(viewport)
    mouse.press_at(QPoint(viewport.width() * 2 // 5, viewport.height() // 4))
    mouse.release_button()
    expected_count = workspace.snapshot.learner_results[0].risks.held_out.confusion_matrix[0, 0]
    assert workspace.row_window.isVisible() and workspace.row_window.rowCount() == expected_count
    window.editor.set_field("view.along", ())
    assert not workspace.row_window.isVisible()
