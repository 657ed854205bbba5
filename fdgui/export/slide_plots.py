"""Arranges a slide's grids in the rectangle between its upper and lower sections."""

from collections.abc import Sequence
from copy import replace
from itertools import batched, islice
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter

from fdgui.figures.evaluation_grid import Size
from fdgui.figures.grid_arrangement import choose_column_count
from fdgui.figures.grid_header import build_grid_header
from fdgui.figures.marks import Figure
from fdgui.figures.plot_grid import (
    Cell,
    CellMargins,
    PixelRect,
    PlotGrid,
    compute_cells,
    compute_empty_rect,
    shrink_to_panels,
)
from fdgui.render.figure_item import PANEL_PADDING, FigureItem
from fdgui.render.panel_header import GridHeaderLayout
from fdgui.render.pyqtgraph_support import pg
from fdgui.render.style import RenderStyle

from .content import DEFAULT_AREA_SIZE

MIN_PLOT_AREA_SIZE = 260, 130  # below this, the font size is reduced
_MIN_PANEL_AREA_SIZE = 130, 90  # likewise, for a panel of a grid
_MIN_AREA_HEIGHT_FRACTION = 0.4  # of a plot's height; likewise
_COLUMN_PLOT_HEIGHT = 400  # the unit of a column's height, excluding titles and legends
_COLUMN_PANEL_RATIO = 1.15  # the width ÷ height of a grid's data areas in a column
_ROW_GAP = 8  # extra space above a lower row, whose legends are between two plots
_MAIN_WIDTH_FRACTION = 0.56  # of the page, beside a side grid
_MAIN_WIDTH_FRACTION_RANGE = 0.4, 0.68  # likewise, when equal scales determine it
_PANELS_WIDTH_FRACTION = 0.66  # likewise, for a grid of panels
_MAX_MERGED_PANELS = 5  # with more, a cell is too small for the side plot
_MAX_COLUMN_AREA_HEIGHT = 640
_MAIN_ROW_WEIGHT = 1.4  # of a main row relative to a side row, when stacked
_STACKED_MAIN_FRACTION = 0.65  # of the height, roughly, for choosing the main grid's columns


class SlideGrids(NamedTuple):
    """Either grid may be empty."""

    main: PlotGrid
    side: PlotGrid

    def list_figures(self) -> list[Figure]:
        return [figure for grid in self for figure in grid.list_labelled_figures()]

    @property
    def page_scale(self) -> float:
        """The factor on the page's sides, which makes text smaller: 1, 1.2, 1.3, … up to 1.4."""
        return round(1 + 0.4 * _saturate(sum(len(grid.figures) for grid in self)), 6)


class _Pane(NamedTuple):
    """Grids stacked in one rectangle."""

    grids: Sequence[PlotGrid]
    rect: PixelRect
    items: Sequence[FigureItem]


class SlidePlots:
    """One graphics item per figure. Margins only grow, so an animation's frames share a layout."""

    def __init__(self, style: RenderStyle, figure_count: int) -> None:
        self.graphics_scene = pg.GraphicsScene()
        self._items = [FigureItem(style, *DEFAULT_AREA_SIZE) for _ in range(figure_count)]
        for item in self._items:
            self.graphics_scene.addItem(item)
        self._header_heights: dict[FigureItem, int] = {}
        self._column_header_height = 0
        self._main_width_fraction: float | None = None
        self._style = style
        self._grid_header = GridHeaderLayout(build_grid_header(PlotGrid()), 0, style)
        self._grid_header_position = QPointF()
        self._empty_rect: PixelRect = 0, 0, 0, 0  # of the last pane's empty cells

    @property
    def items(self) -> Sequence[FigureItem]:
        return self._items

    @property
    def first_area_size(self) -> Size:
        area = self._items[0].area
        return int(area.width()), int(area.height())

    @property
    def has_undersized_plot(self) -> bool:
        has_panels = self._items[0].figure.panel_title is not None
        min_width, min_height = _MIN_PANEL_AREA_SIZE if has_panels else MIN_PLOT_AREA_SIZE
        return any(
            item.area.width() < min_width
            or item.area.height()
            < max(min_height, _MIN_AREA_HEIGHT_FRACTION * item.content_rect.height())
            for item in self._items
        )

    def reset_header_heights(self) -> None:
        """Let the headers shrink, after the page has become wider."""
        self._header_heights.clear()
        self._main_width_fraction = None

    def compute_column_height(self, grids: SlideGrids, width: float) -> float:
        """Return the height of `grids` stacked on a page of `width`, whose height is not fixed."""
        items = iter(self._items)
        header_height = GridHeaderLayout(build_grid_header(grids.main), width, self._style).height
        for grid in grids:
            header_heights = []
            for figure, item in zip(grid.list_labelled_figures(), items, strict=False):
                item.resize(width / grid.column_count, _COLUMN_PLOT_HEIGHT)
                item.set_figure(figure)
                header_heights.append(item.header_height)
            header_height += sum(map(max, batched(header_heights, grid.column_count, strict=False)))
        self._column_header_height = max(self._column_header_height, header_height)
        aspect_ratio = self._items[0].aspect_ratio or _COLUMN_PANEL_RATIO * grids.main.has_panels
        if not grids.side.figures and aspect_ratio:
            area_height = self._items[0].compute_max_area_width() / aspect_ratio
            area_height = min(area_height, _MAX_COLUMN_AREA_HEIGHT / grids.main.column_count)
            footer_height = sum(
                item.footer_height + _ROW_GAP for item in self._items[:: grids.main.column_count]
            )
            return self._column_header_height + grids.main.row_count * area_height + footer_height
        # Each row adds less than the one before: 1.15, 0.75, 0.6, … down to 0.45.
        row_count = sum(grid.row_count for grid in grids)
        height_factor = round(0.7 + 0.45 * row_count + 0.6 * _saturate(row_count), 6)
        return self._column_header_height + _COLUMN_PLOT_HEIGHT * height_factor

    def lay_out(
        self, grids: SlideGrids, rect: PixelRect, is_wide: bool, has_small_titles: bool
    ) -> None:
        """Put the main grid left of the side grid if `is_wide`, and above it otherwise."""
        is_side_by_side = bool(is_wide and grids.main.figures and grids.side.figures)
        self._items[0].allows_side_legend = is_wide and len(self._items) == 1
        if is_side_by_side and (merged := self._merge_side_plot(grids, rect)):
            self._lay_out_panes(SlideGrids(merged, PlotGrid()), rect, is_wide, has_small_titles)
            self._position_side_plot(grids.side.figures[0])
            return
        if is_side_by_side and self._main_width_fraction is None:
            self._fit_main_width(grids, rect, has_small_titles)
        self._lay_out_panes(grids, rect, is_wide, has_small_titles)

    def _merge_side_plot(self, grids: SlideGrids, rect: PixelRect) -> PlotGrid | None:
        """Return the main grid with one empty cell for a single side plot, if that suits it."""
        main, (width, height) = grids.main, (side / self._style.scale for side in rect[2:])
        panel_count = len(main.figures)
        if not main.is_wrapped or len(grids.side.figures) > 1 or panel_count > _MAX_MERGED_PANELS:
            return None
        shape = main.shape._replace(panel_count=panel_count + 1)
        column_count = choose_column_count(shape, width, height)
        has_one_empty_cell = column_count < panel_count and shape.panel_count % column_count == 0
        return main.with_column_count(column_count) if has_one_empty_cell else None

    def _position_side_plot(self, figure: Figure) -> None:
        item = self._items[-1]
        item.has_small_title = True
        item.setGeometry(QRectF(*self._empty_rect))
        item.set_figure(figure)

    def _fit_main_width(self, grids: SlideGrids, rect: PixelRect, has_small_titles: bool) -> None:
        """Give a main plot with equal scales only the width that it fills."""
        fraction = _PANELS_WIDTH_FRACTION if grids.main.has_panels else _MAIN_WIDTH_FRACTION
        self._main_width_fraction, item = fraction, self._items[0]
        if len(grids.main.figures) > 1 or not grids.main.figures[0].equal_scales:
            return
        min_fraction, max_fraction = _MAIN_WIDTH_FRACTION_RANGE
        for _ in range(2):  # the widths determine the legends' heights
            self._lay_out_panes(grids, rect, True, has_small_titles)
            self._header_heights.clear()
            empty_height = item.rect().height() - item.content_rect.height()
            width = item.content_rect.width() + empty_height * (item.aspect_ratio or 0)
            self._main_width_fraction = min(max(width / rect[2], min_fraction), max_fraction)

    def _lay_out_panes(
        self, grids: SlideGrids, rect: PixelRect, is_wide: bool, has_small_titles: bool
    ) -> None:
        left, _, width, height = self._split_into_panes(grids, rect, is_wide)[0].rect
        header = build_grid_header(grids.main)
        self._grid_header = GridHeaderLayout(header, width, self._style, has_small_titles)
        is_stacked, scale = not is_wide and bool(grids.side.figures), self._style.scale
        main_height = height * (_STACKED_MAIN_FRACTION if is_stacked else 1)
        main_height -= self._grid_header.height
        grids = grids._replace(main=grids.main.fit_columns(width / scale, main_height / scale))
        side = grids.side
        if is_wide and not grids.main.figures and all(figure.z for figure in side.figures):
            # A 3-D plot cannot stretch to the page's width, so these go side by side.
            grids = grids._replace(side=replace(side, column_count=max(len(side.figures), 1)))
        panes = self._split_into_panes(grids, rect, is_wide)
        figures = iter(grids.list_figures())
        for pane in panes:  # a header's height depends only on the width
            for item, cell in zip(pane.items, compute_cells(pane.grids, pane.rect), strict=True):
                item.has_small_title = has_small_titles
                item.resize(cell.width, rect[3])
                item.set_figure(next(figures))
                self._record_header_height(item)
        self._position_panes(panes)
        # Equal scales narrow the panels, whose titles may then need a second line.
        items = [item for pane in panes for item in pane.items]
        if any(item.header_height > self._header_heights[item] for item in items):
            for item in items:
                self._record_header_height(item)
            self._position_panes(panes)
        self._grid_header_position = QPointF(left, self._items[0].y())

    def _position_panes(self, panes: Sequence[_Pane]) -> None:
        first_row_top = max(
            self._header_heights[item] + self._grid_header.height * (pane is panes[0])
            for pane in panes
            for item in _list_first_row(pane)
        )
        for pane in panes:
            # The heights determine the y axes' widths, which then align the columns.
            for has_left_margins in (False, True):
                margins = self._measure_margins(pane, first_row_top, has_left_margins)
                pane_rect, padding = pane.rect, PANEL_PADDING * self._style.scale
                if len(pane.grids) == 1:
                    pane_rect = shrink_to_panels(pane.grids[0], pane_rect, margins, padding)
                cells = compute_cells(pane.grids, pane_rect, margins)
                for item, cell in zip(pane.items, cells, strict=True):
                    _position_item(item, cell)
                self._empty_rect = compute_empty_rect(cells)

    def paint_grid_header(self, painter: QPainter) -> None:
        painter.translate(self._grid_header_position)
        self._grid_header.paint(painter)

    def _split_into_panes(self, grids: SlideGrids, rect: PixelRect, is_wide: bool) -> list[_Pane]:
        main, side = grids
        if not (main.figures and side.figures):
            grid = main if main.figures else side
            return [_Pane([grid], rect, self._items[: len(grid.figures)])]
        if not is_wide:
            row_weights = tuple(_MAIN_ROW_WEIGHT * weight for weight in main.list_row_weights())
            return [_Pane([replace(main, row_weights=row_weights), side], rect, self._items)]
        left, top, width, height = rect
        panes, items = [], iter(self._items)
        main_fraction = self._main_width_fraction or _MAIN_WIDTH_FRACTION
        for grid, fraction in zip(grids, (main_fraction, 1 - main_fraction), strict=True):
            pane_width, pane_items = int(width * fraction), list(islice(items, len(grid.figures)))
            panes.append(_Pane([grid], (left, top, pane_width, height), pane_items))
            left += pane_width
        return panes

    def _record_header_height(self, item: FigureItem) -> None:
        self._header_heights[item] = max(item.header_height, self._header_heights.get(item, 0))

    def _measure_margins(
        self, pane: _Pane, first_row_top: int, has_left_margins: bool
    ) -> list[CellMargins]:
        first_row = _list_first_row(pane)
        return [
            CellMargins(
                max(item.y_axis_width if has_left_margins else 0, item.min_left_margin),
                first_row_top if item in first_row else self._header_heights[item] + _ROW_GAP,
                item.footer_height,
            )
            for item in pane.items
        ]


def _list_first_row(pane: _Pane) -> Sequence[FigureItem]:
    grid = pane.grids[0]
    return pane.items[: min(grid.column_count, len(grid.figures))]


def _position_item(item: FigureItem, cell: Cell) -> None:
    item.setGeometry(QRectF(cell.left, cell.top, cell.width, cell.height))
    item.min_left_margin, item.min_footer_height = cell.margins.left, cell.margins.bottom
    item.lay_out(min_top_margin=cell.margins.top)


def _saturate(count: int) -> float:
    """Return 0, 1/2, 3/4, … for a `count` of 1, 2, 3, …."""
    return 1 - 0.5 ** (count - 1)
