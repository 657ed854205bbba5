"""The window shows a grid of any shape, in the main region and in the side pane."""

from copy import replace

import pytest
from PySide6.QtCore import QCoreApplication, QEvent, Qt
from support.driver import Mouse, wait_until_idle
from support.plot_grids import assert_areas_form_grid, build_filled_grid

from fdgui.figures.plot_grid import InteractiveGrid
from fdgui.figures.view_updates import SidePaneContent
from fdgui.render.plot_view import PlotView
from fdgui.ui.jobs import worker


@pytest.fixture
def open_grid_window(open_window, monkeypatch):
    """Return a function that opens a window whose main and side grids have the given shapes."""
    original_generator = worker.generate_view_updates

    def open_with_shapes(main_shape, side_shape=(1, 1)):
        def generate_updates(scene, size, runner, is_paused, _on_sample_ready):
            # A preview would replace these grids with the scene's own single plot.
            main = build_filled_grid(*main_shape)
            if scene.view.x:
                grid = main.grid.map_figures(lambda f: f.with_ranges(scene.view.x, scene.view.y))
                main = InteractiveGrid(grid, main.interactions)
            for update in original_generator(scene, size, runner, is_paused):
                if update.main:
                    yield replace(update, main=main, redraw=lambda _: main)
                elif update.side:
                    yield replace(update, side=SidePaneContent(build_filled_grid(*side_shape)))

        monkeypatch.setattr(worker, "generate_view_updates", generate_updates)
        window = open_window()
        wait_until_idle(window)
        return window

    return open_with_shapes


@pytest.mark.parametrize("shape", [(2, 2), (3, 4)])
def test_data_areas_are_aligned_before_and_after_resize(open_grid_window, shape):
    window = open_grid_window(shape, (2, 2))
    for size in ((1366, 768), (1100, 640)):
        window.resize(*size)
        wait_until_idle(window)
        assert_areas_form_grid(window.workspace.main_grid_view.grab().toImage(), *shape)
        assert_areas_form_grid(window.workspace.side_pane.grid_view.grab().toImage(), 2, 2)


def test_pan_moves_every_view_and_reset_restores_them(qtbot, open_grid_window):
    window = open_grid_window((3, 4), (2, 2))
    for grid_view in (window.workspace.main_grid_view, window.workspace.side_pane.grid_view):
        view = grid_view.views[-1]
        mouse = Mouse(view.viewport())
        mouse.press_at(view.map_to_pixel(0.5, 0.5))
        mouse.move_by(20, 10)
        assert len({other.get_ranges() for other in grid_view.views}) == 1
        mouse.release_button()
        wait_until_idle(window)
        ((x_range, _),) = {other.get_ranges() for other in grid_view.views}
        assert x_range[0] < 0
        qtbot.keyClick(view, Qt.Key.Key_Home)
        wait_until_idle(window)
        assert {other.get_ranges() for other in grid_view.views} == {((0, 1), (0, 1))}


def test_click_uses_interaction_of_clicked_view(qtbot, open_grid_window):
    window = open_grid_window((3, 4))
    view = window.workspace.main_grid_view.views[7]
    qtbot.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, pos=view.map_to_pixel(0.5, 0.5))
    assert window.editor.scene.seed == 7


def test_view_removed_during_pan_is_deleted(open_grid_window):
    grid_view = open_grid_window((2, 2)).workspace.side_pane.grid_view
    grid_view.ranges_changed.disconnect()  # saving the zoom would restore the pane's own grid
    grid_view.show_grid(build_filled_grid(3, 1))
    mouse = Mouse(grid_view.views[2].viewport())
    mouse.press_at(grid_view.views[2].map_to_pixel(0.5, 0.5))
    mouse.move_by(20)
    grid_view.show_grid(build_filled_grid(1, 1))
    QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    assert grid_view.findChildren(PlotView) == grid_view.views
    mouse.move_by(20)
    mouse.release_button()
    assert grid_view.views[0].geometry() == grid_view.rect()
    assert grid_view.get_ranges() == ((0, 1), (0, 1))
