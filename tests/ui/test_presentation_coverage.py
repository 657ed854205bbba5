"""On a small presented screen, the plots fill the window and the data fills the axes."""

from copy import replace

import pytest
from PySide6.QtWidgets import QLayout
from shiboken6 import getCppPointer, isValid, ownedByPython
from support.driver import find_control, wait_until_idle
from support.plot_coverage import (
    MIN_PLOT_FRACTION,
    build_default_scenes,
    build_sample_grid,
    compute_content_area,
    limit_repetitions,
    list_loose_axes,
)

from fdgui.document.lessons import lesson
from fdgui.render.text import typeset_line
from fdgui.ui.panels.name_delegate import fit_name

SCREEN_SIZE = 1366, 768


@pytest.fixture
def presenting_window(open_window):
    window = open_window()
    window.commands["present"].trigger()
    # The offscreen platform's screen has another size.
    window.showNormal()
    window.appearance.set_presentation_scale(SCREEN_SIZE[1] / 630)
    window.setFixedSize(*SCREEN_SIZE)
    wait_until_idle(window)
    yield window
    window.appearance.set_presentation_scale(None)


def compute_plot_area(grid_view):
    """Return the area of the figures in `grid_view`, and of the header directly above them."""
    first_row = grid_view.views[: grid_view.grid.column_count]
    header_area = grid_view.header_height * sum(view.width() for view in first_row)
    return header_area + compute_content_area([view.figure_item for view in grid_view.views])


def assert_scene_fills_screen(window, scene, name):
    workspace = window.workspace
    window.editor.replace_scene(scene)
    wait_until_idle(window)
    grid_views = workspace.main_grid_view, workspace.side_pane.grid_view
    plot_area = sum(compute_plot_area(view) for view in grid_views if view.isVisible())
    assert plot_area >= MIN_PLOT_FRACTION * window.width() * window.height(), name
    assert not list_loose_axes([view.figure_item for view in grid_views[0].views], scene), name


def test_plots_fill_the_screen_and_data_fills_the_axes(presenting_window):
    scenes = build_default_scenes() | {
        "playback bar": lesson("stochastic-approximation").scenes[1],
        "long title": lesson("methods").scenes[3],
        "plane without a side plot": lesson("tasks").scenes[0],
        "wide plane with a side plot": lesson("mdl").scenes[0],
        "labellings": lesson("vc-dimension").scenes[2],
        "six principles": limit_repetitions(lesson("principles").scenes[1]),
    }
    for name, scene in scenes.items():
        assert_scene_fills_screen(presenting_window, scene, name)


@pytest.mark.parametrize(
    ("task", "panel_counts"),
    [
        ("regression", [5]),
        ("density", [7]),
        ("classification", [2, 3, 5, 7]),
        ("quantization", [8, 11]),
    ],
)
def test_sample_grids_fill_the_screen(presenting_window, task, panel_counts):
    for panel_count in panel_counts:
        scene = build_sample_grid(task, panel_count)
        assert_scene_fills_screen(presenting_window, scene, panel_count)


@pytest.mark.parametrize(
    ("task", "panel_counts"), [("regression", [3]), ("classification", [1, 5, 2, 3, 4, 7])]
)
def test_grids_with_a_chosen_side_plot_fill_the_screen(presenting_window, task, panel_counts):
    for panel_count in panel_counts:
        scene = build_sample_grid(task, panel_count)
        scene = replace(scene, view=replace(scene.view, picture="loss"))
        assert_scene_fills_screen(presenting_window, scene, panel_count)
        assert presenting_window.workspace.side_pane.isVisible()


def test_table_in_the_notes_breaks_no_word(presenting_window):
    presenting_window.editor.replace_scene(lesson("summary").scenes[0])
    wait_until_idle(presenting_window)
    block = presenting_window.sidebar.notes_view.document().begin()
    while block.isValid():
        layout = block.layout()
        for line_index in range(1, layout.lineCount()):
            assert block.text()[layout.lineAt(line_index).textStart() - 1] in " -", block.text()
        block = block.next()


def test_results_card_is_hidden_while_empty(presenting_window):
    status_line = presenting_window.workspace.status_line
    presenting_window.editor.replace_scene(lesson("overfitting").scenes[0])
    wait_until_idle(presenting_window)
    assert not status_line.isVisible()
    presenting_window.workspace.show_status_message("Copied.")
    assert status_line.isVisible()


def test_drawing_tool_of_a_blank_source_ends_with_its_scene(presenting_window):
    window = presenting_window
    window.editor.replace_scene(lesson("vc-dimension").scenes[0])
    assert window.workspace.main_grid_view.has_brush
    window.editor.replace_scene(lesson("srm").scenes[0])
    assert not window.workspace.main_grid_view.has_brush


@pytest.mark.parametrize("panel_count", [3, 5])
def test_side_plot_takes_the_gap_and_returns_to_the_splitter(presenting_window, panel_count):
    window, workspace = presenting_window, presenting_window.workspace
    window.editor.replace_scene(build_sample_grid("classification", panel_count))
    wait_until_idle(window)
    grid_view, pane = workspace.main_grid_view, workspace.side_pane
    assert pane.isVisible() and pane.parent() is grid_view
    assert grid_view.rect().contains(pane.geometry())
    assert not any(view.geometry().intersects(pane.geometry()) for view in grid_view.views)
    window.commands["present"].trigger()
    wait_until_idle(window)
    assert pane.isVisible() and workspace.splitter.indexOf(pane) == 1
    assert 0.25 < pane.width() / workspace.splitter.width() < 0.4


def test_drawing_tools_fit_a_narrowed_main_pane(open_window):
    window = open_window()
    window.resize(*SCREEN_SIZE)
    window.editor.replace_scene(lesson("vc-dimension").scenes[1])
    wait_until_idle(window)
    tool_bar = window.workspace.tool_bar
    assert tool_bar.visibleRegion().boundingRect() == tool_bar.rect()


def test_table_moves_below_the_sidebar_and_back(presenting_window):
    window, table = presenting_window, presenting_window.workspace.risk_table
    assert table.isVisible() and not window.workspace.isAncestorOf(table)
    details = find_control(window, "table:details").text()
    for index, text in enumerate(table.table.rows[0]):
        assert not table.isColumnHidden(index) or text in details
    window.commands["present"].trigger()
    wait_until_idle(window)
    assert table.isVisible() and window.workspace.isAncestorOf(table)
    assert not any(map(table.isColumnHidden, range(table.columnCount())))


def test_side_pane_takes_the_width_that_equal_scales_leave(open_window):
    window = open_window(task="quantization", data={"kind": "normal", "inputs": 2})
    window.resize(1800, 730)
    wait_until_idle(window)
    workspace = window.workspace
    assert workspace.side_pane.width() > workspace.main_grid_view.width()
    window.commands["task.regression"].trigger()
    wait_until_idle(window)
    assert workspace.side_pane.width() < workspace.main_grid_view.width()


def test_presented_two_input_grid_has_a_side_plot_only_if_chosen(presenting_window):
    window, workspace = presenting_window, presenting_window.workspace
    window.editor.replace_scene(build_default_scenes()["six classifiers"])
    wait_until_idle(window)
    assert workspace.side_pane.isHidden()
    workspace.side_pane.tab_bar.tabBarClicked.emit(0)
    wait_until_idle(window)
    assert workspace.side_pane.isVisible()


def test_presented_side_plot_takes_the_width_that_panels_leave(presenting_window):
    window, workspace = presenting_window, presenting_window.workspace
    scenes = build_default_scenes()
    for name, has_side_plot in ("four quantizers", True), ("two classifiers", False):
        window.editor.replace_scene(scenes[name])
        wait_until_idle(window)
        assert workspace.side_pane.isVisible() == has_side_plot
        assert workspace.formula_strip.isHidden()


def test_grid_narrows_the_side_pane_until_the_user_moves_the_handle(open_window):
    window = open_window()
    window.resize(*SCREEN_SIZE)
    wait_until_idle(window)
    splitter, side_pane = window.workspace.splitter, window.workspace.side_pane
    initial_width = side_pane.width()
    window.editor.set_field("view.vary", "seed")
    wait_until_idle(window)
    assert side_pane.width() < 0.85 * initial_width
    splitter.moveSplitter(splitter.width() // 2, 1)
    user_width = side_pane.width()
    window.editor.set_field("view.vary", "")
    wait_until_idle(window)
    assert side_pane.width() == user_width > initial_width


def test_long_name_loses_its_leading_parts_and_then_shrinks(qapp):
    name = "A   Polynomial, degree 15, penalized"
    full_width = typeset_line(name, 16).width
    assert fit_name(name, 16, full_width).width == full_width
    short_width = typeset_line("A   …penalized", 16).width
    assert fit_name(name, 16, short_width).width == short_width
    assert fit_name(name, 16, short_width - 1).width == typeset_line("A   …penalized", 15).width
    assert fit_name(name, 16, 40).width <= 40


def test_progress_bar_replaces_the_notes_below_the_sidebar(presenting_window):
    status_line = presenting_window.workspace.status_line
    status_line.show_progress(0.5)
    assert status_line.progress_bar.isVisible() and status_line.text_browser.isHidden()
    status_line.show_progress(None)
    assert status_line.text_browser.isVisible()


def test_side_pane_is_not_reparented_while_the_splitter_resizes(presenting_window, monkeypatch):
    """Qt iterates over the panes in the splitter's resize event, so a removal there crashes it."""
    window, event_depths = presenting_window, []
    splitter, side_pane = window.workspace.splitter, window.workspace.side_pane
    set_inset = side_pane.set_inset

    def record_event_depth(is_inset):
        event_depths.append(splitter._event_depth)
        set_inset(is_inset)

    window.editor.replace_scene(build_sample_grid("classification", 3))
    wait_until_idle(window)
    monkeypatch.setattr(side_pane, "set_inset", record_event_depth)
    inset_states = [side_pane.is_inset]
    for size in ((2600, 700), SCREEN_SIZE):
        window.setFixedSize(*size)
        wait_until_idle(window)
        inset_states.append(side_pane.is_inset)
    assert inset_states == [True, False, True]
    assert set(event_depths) == {0}


def test_moving_widgets_between_layouts_leaves_no_stale_wrapper(open_window):
    """PySide crashes on deleting an object that reuses the address of a stale wrapper."""
    window = open_window()
    layouts = window.findChildren(QLayout)

    def list_layout_items():
        return [layout.itemAt(i) for layout in layouts for i in range(layout.count())]

    window.editor.replace_scene(build_sample_grid("regression", 4))
    wait_until_idle(window)
    for _ in range(2):
        layouts = [layout for layout in layouts if isValid(layout)]
        previous_items = list_layout_items()
        window.commands["present"].trigger()
        live_addresses = {getCppPointer(item) for item in list_layout_items()}
        valid_items = [item for item in previous_items if isValid(item) and not ownedByPython(item)]
        assert {getCppPointer(item) for item in valid_items} <= live_addresses
        wait_until_idle(window)
