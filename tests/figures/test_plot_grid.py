"""Cell geometry and shared axis labels."""

from copy import replace

import pytest

from fdgui.figures.marks import Axis, Figure
from fdgui.figures.plot_grid import CellMargins, PlotGrid, compute_cells

FIGURE = Figure(Axis("x", (0, 1)), Axis("y", (0, 1)))


def list_labels(grid):
    return [figure.x.label + figure.y.label for figure in grid.list_labelled_figures()]


def test_equal_axes_are_labelled_only_at_grid_edges():
    assert list_labels(PlotGrid((FIGURE,) * 5, 3)) == ["y", "", "x", "xy", "x"]


def test_different_axes_keep_their_labels():
    zoomed_figure = FIGURE.with_ranges((0, 2), (0, 2))
    for column_count in (1, 2):
        assert list_labels(PlotGrid((FIGURE, zoomed_figure), column_count)) == ["xy", "xy"]


def test_weights_divide_space_left_by_margins():
    grid = PlotGrid((FIGURE,) * 3, 2, row_weights=(2, 1), column_weights=(1, 3))
    margins = [CellMargins(40, 10, 5), CellMargins(10, 30, 5), CellMargins(50, 20, 45)]
    assert compute_cells([grid], (7, 9, 460, 400), margins) == [
        (7, 9, 150, 235, (50, 30, 5)),
        (157, 9, 310, 235, (10, 30, 5)),
        (7, 244, 150, 165, (50, 20, 45)),
    ]


def test_stacked_grids_align_only_if_their_columns_match():
    grids = [PlotGrid((FIGURE,) * 2, 2), PlotGrid((FIGURE,)), PlotGrid((FIGURE,))]
    cells = compute_cells(grids, (0, 0, 400, 300), [CellMargins(left) for left in (10, 10, 20, 30)])
    assert [(cell.top, cell.width, cell.margins.left) for cell in cells] == [
        (0, 200, 10),
        (0, 200, 10),
        (100, 400, 30),
        (200, 400, 30),
    ]


@pytest.mark.parametrize(
    ("name", "value"), [("column_count", 0), ("row_weights", (1, 1)), ("column_weights", (0,))]
)
def test_invalid_shape_is_rejected(name, value):
    with pytest.raises(ValueError, match=name):
        replace(PlotGrid((FIGURE,)), **{name: value})
