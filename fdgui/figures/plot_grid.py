"""Figures in rows and columns, and the geometry of their cells, for the window and for export."""

import math
from collections.abc import Callable, Iterator, Sequence
from copy import replace
from typing import NamedTuple

from engine.core.lazy_dataclass import dataclass
from fdgui.document.annotations import TextReplacement

from .grid_arrangement import GridShape, choose_column_count
from .interaction import Interaction, Plot
from .marks import Figure, Range

type PixelRect = tuple[int, int, int, int]  # left, top, width, height


@dataclass(frozen=True)
class PlotGrid:
    """`figures` in row-major order. The last row may be incomplete."""

    figures: tuple[Figure, ...] = ()
    column_count: int = 1
    row_weights: tuple[float, ...] = ()  # relative heights; equal if empty
    column_weights: tuple[float, ...] = ()  # relative widths; equal if empty
    shares_axes: bool = False  # if True, a pan or zoom applies to every figure
    is_wrapped: bool = False  # if True, `fit_columns` chooses `column_count`
    selected_index: int | None = None  # of the panel that the controls edit
    replacements: tuple[TextReplacement, ...] = ()  # for the legend entries that the header derives

    def __post_init__(self) -> None:
        if self.column_count < 1:
            raise ValueError(f"column_count must be at least 1, not {self.column_count}.")
        for name, weights, count in (
            ("row_weights", self.row_weights, self.row_count),
            ("column_weights", self.column_weights, self.column_count),
        ):
            if weights and (len(weights) != count or min(weights) <= 0):
                raise ValueError(f"{name} must be {count} positive numbers, not {weights}.")

    @property
    def row_count(self) -> int:
        return math.ceil(len(self.figures) / self.column_count)

    @property
    def has_panels(self) -> bool:
        """Whether the figures are the panels of one plot, under a common header."""
        return bool(self.figures and self.figures[0].panel_title)

    @property
    def panel_aspect_ratio(self) -> float | None:
        """The width ÷ height of each panel's data area, or None unless they have equal scales."""
        if not (self.has_panels and self.shares_axes and self.figures[0].equal_scales):
            return None
        if self.figures[0].z:  # a 3-D box fills any area
            return None
        (left, right), (bottom, top) = self.figures[0].x.range, self.figures[0].y.range
        return abs((right - left) / (top - bottom))

    @property
    def shape(self) -> GridShape:
        column_count = None if self.is_wrapped else self.column_count
        return GridShape(len(self.figures), self.panel_aspect_ratio, column_count)

    def list_row_weights(self) -> tuple[float, ...]:
        return self.row_weights or (1.0,) * self.row_count

    def list_column_weights(self) -> tuple[float, ...]:
        return self.column_weights or (1.0,) * self.column_count

    def fit_columns(self, width: float, height: float) -> PlotGrid:
        """Return this grid with the column count that shows its panels largest in that space.

        `width` and `height` are in pixels at a font scale of 1.
        """
        if not self.is_wrapped:
            return self
        return self.with_column_count(choose_column_count(self.shape, width, height))

    def with_column_count(self, column_count: int) -> PlotGrid:
        """Return this grid in `column_count` columns. A grid that does not wrap keeps its own."""
        if not self.is_wrapped:
            return self
        return replace(self, column_count=min(column_count, len(self.figures)), is_wrapped=False)

    def map_figures(self, transform: Callable[[Figure], Figure]) -> PlotGrid:
        return replace(self, figures=tuple(map(transform, self.figures)))

    def list_labelled_figures(self) -> list[Figure]:
        """Return `figures` as displayed, without the labels that an adjacent figure repeats.

        An x label is omitted above an equal x axis, and a y label right of an equal y axis.
        Shared axes omit their tick labels there too.
        """
        labelled_figures = []
        for index, figure in enumerate(self.figures):
            x, y, below_index = figure.x, figure.y, index + self.column_count
            if (
                below_index < len(self.figures)
                and self.figures[below_index].x == x
                and not figure.z
            ):
                x = replace(x, label="", has_tick_labels=not self.shares_axes)
            if index % self.column_count and self.figures[index - 1].y == y and not figure.z:
                y = replace(y, label="", has_tick_labels=not self.shares_axes)
            is_unchanged = x is figure.x and y is figure.y
            labelled_figures.append(figure if is_unchanged else replace(figure, x=x, y=y))
        return labelled_figures


def merge_ranges(ranges: Sequence[Range]) -> Range:
    """Return the smallest ascending range that contains all `ranges`."""
    return float(min(map(min, ranges))), float(max(map(max, ranges)))


class InteractiveGrid(NamedTuple):
    """A grid, and the interaction of each of its figures."""

    grid: PlotGrid = PlotGrid()
    interactions: tuple[Interaction, ...] = ()

    @classmethod
    def from_plots(
        cls, plots: Sequence[Plot], column_count: int = 1, shares_axes: bool = False
    ) -> InteractiveGrid:
        figures = tuple(plot.figure for plot in plots)
        grid = PlotGrid(figures, column_count, shares_axes=shares_axes)
        return cls(grid, tuple(plot.interaction for plot in plots))

    def list_plots(self) -> list[Plot]:
        return list(map(Plot, self.grid.figures, self.interactions, strict=True))

    def with_plots(self, plots: Sequence[Plot]) -> InteractiveGrid:
        """Return a copy with the same arrangement, and `plots` instead of its own."""
        grid = replace(self.grid, figures=tuple(plot.figure for plot in plots))
        return InteractiveGrid(grid, tuple(plot.interaction for plot in plots))


class CellMargins(NamedTuple):
    """The space that a figure needs around its data area, in pixels."""

    left: float = 0  # the y axis
    top: int = 0  # the title and the legend
    bottom: float = 0  # the x axis


class Cell(NamedTuple):
    """A figure's rectangle in pixels, and the margins that align its data area with the others."""

    left: int
    top: int
    width: int
    height: int
    margins: CellMargins


def compute_cells(
    grids: Sequence[PlotGrid], rect: PixelRect, margins: Sequence[CellMargins] = ()
) -> list[Cell]:
    """Return a cell for each figure of `grids`, which are stacked in `rect`.

    `margins` has an entry per figure, or none. The weights divide the space that the margins leave.
    """
    margins = margins or [CellMargins()] * sum(len(grid.figures) for grid in grids)
    rows = list(_iter_rows(grids))

    # A left margin is common to a column, across the grids that have the same columns.
    left_margins = {grid.list_column_weights(): [0.0] * grid.column_count for grid in grids}
    for row in rows:
        column_margins = left_margins[row.column_weights]
        for column, index in enumerate(row.indices):
            column_margins[column] = max(column_margins[column], margins[index].left)

    top_margins = [max(margins[index].top for index in row.indices) for row in rows]
    bottom_margins = [max(margins[index].bottom for index in row.indices) for row in rows]
    row_margins = [top + bottom for top, bottom in zip(top_margins, bottom_margins, strict=True)]
    heights = _divide_length(rect[3], row_margins, [row.weight for row in rows])

    cells, y = [], float(rect[1])
    for row, height, top, bottom in zip(rows, heights, top_margins, bottom_margins, strict=True):
        column_margins, x = left_margins[row.column_weights], rect[0]
        widths = _divide_length(rect[2], column_margins, row.column_weights)
        for column in range(len(row.indices)):
            width = int(round(widths[column], 6))  # rounding error must not lose a pixel
            cell_margins = CellMargins(column_margins[column], top, bottom)
            cells.append(Cell(x, round(y), width, round(height), cell_margins))
            x += width
        y += height
    return cells


def compute_empty_rect(cells: Sequence[Cell]) -> PixelRect:
    """Return the rectangle of the empty cells that follow `cells`, those of one grid."""
    left, right = cells[-1].left + cells[-1].width, max(cell.left + cell.width for cell in cells)
    return left, cells[-1].top, right - left, cells[-1].height


def shrink_to_panels(
    grid: PlotGrid, rect: PixelRect, margins: Sequence[CellMargins], padding: float
) -> PixelRect:
    """Return the central part of `rect` that panels with equal scales fill without gaps.

    `padding` is the width of a cell that is neither its left margin nor its data area.
    """
    if not (aspect_ratio := grid.panel_aspect_ratio):
        return rect
    cell = compute_cells([grid], rect, margins)[0]
    area_width = max(cell.width - cell.margins.left - padding, 0)
    area_height = max(cell.height - cell.margins.top - cell.margins.bottom, 0)
    dx = int(max(area_width - area_height * aspect_ratio, 0) * grid.column_count / 2)
    dy = int(max(area_height - area_width / aspect_ratio, 0) * grid.row_count / 2)
    return rect[0] + dx, rect[1] + dy, rect[2] - 2 * dx, rect[3] - 2 * dy


class _Row(NamedTuple):
    indices: range  # into the figures of all the stacked grids
    weight: float
    column_weights: tuple[float, ...]


def _iter_rows(grids: Sequence[PlotGrid]) -> Iterator[_Row]:
    start = 0
    for grid in grids:
        grid_end = start + len(grid.figures)
        for weight in grid.list_row_weights():
            row_end = min(start + grid.column_count, grid_end)
            yield _Row(range(start, row_end), weight, grid.list_column_weights())
            start = row_end


def _divide_length(
    length: float, margins: Sequence[float], weights: Sequence[float]
) -> list[float]:
    """Return the length of each part: its margin, plus its weighted fraction of the remainder."""
    unit_length = max(length - sum(margins), 0) / (sum(weights) or 1)
    return [margin + unit_length * weight for margin, weight in zip(margins, weights, strict=True)]
