"""Grids are made, selected in, edited and drawn on with the mouse."""

from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication
from support.driver import Mouse, find_control, wait_until_idle
from support.main_window import DEGREE_PATH, LEFT_BUTTON, read_degree
from support.view_comparison import list_stale_views


def list_panel_names(window):
    return [figure.panel_title.name for figure in window.workspace.main_grid_view.grid.figures]


def click_menu_item(window, menu, name):
    (action,) = (action for action in menu.actions() if action.objectName() == name)
    QTest.mouseClick(menu, LEFT_BUTTON, pos=menu.actionGeometry(action).center())
    wait_until_idle(window)


def click_grid_item(window, name):
    window.grid_controller.menu.popup(QPoint())
    click_menu_item(window, window.grid_controller.menu, name)


def click_panel(window, index):
    view = window.workspace.main_grid_view.views[index]
    mouse = Mouse(view)
    mouse.press_at(view.rect().center())
    mouse.release_button()
    wait_until_idle(window)


def test_context_menu_makes_a_grid_whose_selected_panel_the_control_edits(open_window):
    window = open_window()
    control, grid_view = find_control(window, DEGREE_PATH), window.workspace.main_grid_view
    position = control.rect().center()
    reason = QContextMenuEvent.Reason.Mouse
    QApplication.sendEvent(
        control, QContextMenuEvent(reason, position, control.mapToGlobal(position))
    )
    click_menu_item(window, window.grid_controller.context_menu, f"grid:{DEGREE_PATH}")
    assert list_panel_names(window) == [f"Polynomial, degree {d}" for d in (0, 1, 3, 9)]
    assert (grid_view.grid.row_count, grid_view.grid.column_count) == (2, 2)
    sizes = [view.get_area_size() for view in grid_view.views]
    assert all(max(lengths) - min(lengths) <= 1 for lengths in zip(*sizes, strict=True))

    click_panel(window, 3)
    assert read_degree(window) == control.value() == 9
    assert window.workspace.risk_table.table.rows[0][0] == "Polynomial, degree 9"

    painted_indices = set()
    for index, view in enumerate(grid_view.views):
        view.painted.connect(lambda index=index: painted_indices.add(index))
    control.setValue(8)
    wait_until_idle(window)
    assert window.editor.scene.view.values == (0, 1, 3, 8)
    assert painted_indices == {3}
    assert list_stale_views(window.workspace, window.editor.scene, 10) == []

    window.editor.undo()
    assert window.editor.scene.view.values == (0, 1, 3, 9)
    window.editor.undo()  # the selection is not a step
    wait_until_idle(window)
    assert (len(grid_view.views), read_degree(window)) == (1, 3)


def test_panels_are_added_removed_and_typed(open_window):
    window = open_window(task="density", learners=[{"family": {"kind": "histogram"}}])
    click_grid_item(window, "grid:learners.0.family.bins")
    click_grid_item(window, "grid.add")
    assert len(list_panel_names(window)) == 5
    click_grid_item(window, "grid.remove")
    assert len(list_panel_names(window)) == 4

    def enter_values():
        dialog = QApplication.activeModalWidget()
        dialog.setTextValue("5, 30")
        dialog.accept()

    QTimer.singleShot(0, enter_values)
    window.commands["grid.values"].trigger()
    wait_until_idle(window)
    assert list_panel_names(window) == ["Histogram, 5 bins", "Histogram, 30 bins"]
    click_grid_item(window, "grid.off")
    assert window.workspace.plot.figure.panel_title is None


def test_click_selects_a_learner_and_zoom_is_linked_until_reset(open_window):
    learners = [{"family": {"kind": "neighbours", "k": k}} for k in (1, 15)]
    window = open_window(task="classification", learners=learners)
    first, second = window.workspace.main_grid_view.views
    click_panel(window, 1)
    assert window.editor.scene.view.learner == 1
    default_ranges = second.get_ranges()
    QTest.keyClick(second, Qt.Key.Key_Plus)
    wait_until_idle(window)
    assert first.figure.x.range == second.figure.x.range
    assert second.get_ranges()[0][0] > default_ranges[0][0]
    QTest.mouseClick(find_control(window, "plot:reset"), LEFT_BUTTON)
    wait_until_idle(window)
    assert second.get_ranges() == default_ranges
    assert find_control(window, "plot:reset").isHidden()


def test_drawing_in_a_panel_edits_that_panels_sample(open_window):
    window = open_window()
    click_grid_item(window, "grid.samples")
    window.commands["draw.add"].trigger()
    wait_until_idle(window)
    click_panel(window, 2)
    scene = window.editor.scene
    assert (scene.seed, len(scene.edits.added)) == (scene.view.values[2], 1)
