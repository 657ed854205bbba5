"""Lays out export content as a slide: plots, with a heading above and formulas below."""

import math
from collections.abc import Sequence
from copy import replace
from functools import partial
from typing import Protocol

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from fdgui.figures.evaluation_grid import Size
from fdgui.figures.marks import Figure
from fdgui.figures.panel_ranges import WIDE_GRID_SIZE
from fdgui.figures.plot_grid import PlotGrid
from fdgui.figures.view_updates import TypesetFormula
from fdgui.render.figure_item import PADDING, FigureItem
from fdgui.render.mark_renderer import SMOOTH_RENDER_HINTS
from fdgui.render.style import BODY_FONT_SIZE, SMALL_FONT_SIZE, RenderStyle
from fdgui.render.theme import DARK_THEME, LIGHT_THEME, Theme

from . import slide_sections
from .content import DEFAULT_AREA_SIZE, ExportContent
from .headless import ensure_offscreen_application
from .job_runner import JobRunner, run_synchronously
from .options import COLUMN_PRESET, COLUMN_WIDTH_PIXELS, ExportOptions
from .slide_plots import SlideGrids, SlidePlots

# Lengths are in page units, in which font sizes are fixed; text is made smaller by enlarging the
# page. So the layout depends on the aspect ratio and never on the resolution.
FONT_SCALE = 1.6
BASE_PAGE_AREA = 1280 * 720  # the area of a page with one plot
PAGE_MARGIN = 8
COLUMN_WIDTH = 680  # makes the smallest font 7.4 points
_MIN_WIDE_ASPECT_RATIO = 1.15  # a wider page has its side grid beside the main grid
_COLUMN_GRID_SIZE = COLUMN_WIDTH / FONT_SCALE, COLUMN_WIDTH / FONT_SCALE
_TYPICAL_GRID_HEADER_HEIGHT = 28  # of a title and a legend in one row
_MIN_PLOTS_HEIGHT = 50
_SIDE_COLUMN_WIDTH = 400  # for the legend and the formulas, beside a plot with equal scales
_PAGE_GROWTH_FACTOR, _MAX_LAYOUT_ATTEMPTS = 1.1, 12
_MAX_REDRAW_COUNT = 3


class ExportPage(Protocol):
    """A paintable page that can be written to a file."""

    size: Size
    options: ExportOptions

    def paint(self, painter: QPainter) -> None:
        """Paint the rectangle from the origin to `size`."""


def select_theme(options: ExportOptions) -> Theme:
    return DARK_THEME if options.is_dark else LIGHT_THEME


class Slide:
    size: Size

    def __init__(
        self, content: ExportContent, options: ExportOptions, run_job: JobRunner = run_synchronously
    ) -> None:
        options.validate()
        ensure_offscreen_application()
        self.options = options
        self._run_job = run_job
        self._style = RenderStyle(select_theme(options), FONT_SCALE, is_export=True)
        # These change monotonically, so that the frames of an animation share one layout.
        self._page_scale = 100 / options.type_size
        self._section_heights: list[float] = []
        self._formula_layout = slide_sections.FormulaLayout(self._style)
        self._is_formula_beside = True
        self._area_size: Size = DEFAULT_AREA_SIZE
        self._grid_page_scale = 1.0  # known after the first draw
        content = content.apply_options(options)
        grids = self._draw_grids(content)
        self._grid_page_scale = grids.page_scale
        if grids.main.panel_aspect_ratio:
            grids = self._draw_grids(content)
        self._plots = SlidePlots(self._style, len(grids.list_figures()))
        self._fit_page(content, grids)

    def set_content(self, content: ExportContent) -> None:
        """Lay out `content`, which must have as many plots as the initial content."""
        content = content.apply_options(self.options)
        self._fit_page(content, self._draw_grids(content))

    @property
    def page_rect(self) -> QRectF:
        return self._page_rect

    @property
    def figure_items(self) -> Sequence[FigureItem]:
        """The main figures' items, then the side figures', in the units of `page_rect`."""
        return self._plots.items

    @property
    def font_size_warning(self) -> str:
        """A warning if the font size was reduced to fit the plots, otherwise an empty string."""
        requested_percent, actual_percent = self.options.type_size, round(100 / self._page_scale)
        if actual_percent == requested_percent:
            return ""
        return (
            f"The type size is {actual_percent}%, since {requested_percent}% leaves the plots"
            " too little room."
        )

    def _estimate_grid_size(self) -> Size:
        """Return the typical size of a grid's panels on this page, at a font scale of 1."""
        if not isinstance(size := self.options.size, tuple):
            return WIDE_GRID_SIZE
        scale = self._grid_page_scale / FONT_SCALE * math.sqrt(BASE_PAGE_AREA / (size[0] * size[1]))
        width, height = (round(side * scale - 2 * PAGE_MARGIN / FONT_SCALE) for side in size)
        return width, height - _TYPICAL_GRID_HEADER_HEIGHT

    def _draw_grids(self, content: ExportContent) -> SlideGrids:
        if not content.draw_main:
            return SlideGrids(PlotGrid(), content.side_grid)
        main_grid = self._run_job(
            partial(content.draw_main, self._area_size, self._estimate_grid_size())
        )
        if self.options.size == COLUMN_PRESET:  # whose height follows from the row count
            main_grid = main_grid.fit_columns(*_COLUMN_GRID_SIZE)
        return SlideGrids(_add_learner_names(main_grid, content.legend_names), content.side_grid)

    def _fit_page(self, content: ExportContent, grids: SlideGrids) -> None:
        """Enlarge the page until every plot is large enough, then redraw at the final size."""
        self._lay_out(content, grids)
        for _ in range(_MAX_LAYOUT_ATTEMPTS):
            if not self._plots.has_undersized_plot:
                break
            self._page_scale *= _PAGE_GROWTH_FACTOR
            self._section_heights = []
            self._plots.reset_header_heights()
            self._formula_layout = slide_sections.FormulaLayout(self._style)
            self._lay_out(content, grids)
        # The main figures depend on the data area size, which depends on their legends and ticks.
        for _ in range(_MAX_REDRAW_COUNT if content.draw_main else 0):
            if self._plots.first_area_size == self._area_size:
                break
            self._area_size = self._plots.first_area_size
            self._lay_out(content, self._draw_grids(content))

    def _lay_out(self, content: ExportContent, grids: SlideGrids) -> None:
        """Put the formulas beside a single plot with equal scales if they fit, else below it."""
        item, figures = self.figure_items[0], grids.list_figures()
        if self._is_formula_beside and len(figures) == 1 and figures[0].equal_scales:
            section = self._formula_layout.build_section(content.formula, _SIDE_COLUMN_WIDTH)
            item.min_side_column_width = _SIDE_COLUMN_WIDTH if section.height else 0
            self._lay_out_page(replace(content, formula=TypesetFormula()), grids)
            rect, is_legible = item.side_rect, self._formula_layout.is_legible
            if rect and is_legible and section.height + 2 * PADDING <= rect.height():
                rect.translate(item.pos())
                self._sections.append((rect.left(), rect.bottom() - section.height, section))
                return
            item.min_side_column_width = 0
            self._formula_layout = slide_sections.FormulaLayout(self._style)
            self._plots.reset_header_heights()
        self._is_formula_beside = False
        self._lay_out_page(content, grids)

    def _lay_out_page(self, content: ExportContent, grids: SlideGrids) -> None:
        size = self.options.size
        if isinstance(size, tuple):
            base_scale = math.sqrt(size[0] * size[1] / BASE_PAGE_AREA)
            pixels_per_unit = base_scale / grids.page_scale / self._page_scale
            width, height = (round(side / pixels_per_unit, 6) for side in size)
        else:
            width, height = COLUMN_WIDTH * self._page_scale, 0
        margin = 0 if size == COLUMN_PRESET else PAGE_MARGIN
        inset = margin + PADDING * FONT_SCALE  # where the plots' own titles begin

        upper_sections, lower_sections = self._build_sections(content, width - 2 * inset)
        sections, upper_count = [*upper_sections, *lower_sections], len(upper_sections)
        heights = [section.height for section in sections]
        heights = list(map(max, heights, self._section_heights or heights, strict=True))
        self._section_heights = heights
        top_margin = margin + _pad_sections(heights[:upper_count])
        bottom_margin = margin + _pad_sections(heights[upper_count:])
        if not isinstance(size, tuple):
            height = top_margin + bottom_margin + self._plots.compute_column_height(grids, width)
            size = COLUMN_WIDTH_PIXELS, round(COLUMN_WIDTH_PIXELS * height / width)
        self.size = size
        self._page_rect = QRectF(0, 0, width, height)

        self._sections: list[tuple[float, float, slide_sections.SlideSection]] = []
        top = float(margin + PADDING)
        for index, section in enumerate(sections):
            if index == upper_count:
                top = height - bottom_margin
            self._sections.append((inset, top, section))
            top += heights[index]

        plots_height = max(int(height - top_margin - bottom_margin), _MIN_PLOTS_HEIGHT)
        plots_rect = margin, top_margin, int(width - 2 * margin), plots_height
        is_wide = self.options.size != COLUMN_PRESET and width > _MIN_WIDE_ASPECT_RATIO * height
        has_heading = bool(heights[0])
        self._plots.lay_out(grids, plots_rect, is_wide, has_small_titles=has_heading)

    def _build_sections(
        self, content: ExportContent, width: float
    ) -> tuple[list[slide_sections.SlideSection], list[slide_sections.SlideSection]]:
        style = self._style
        heading_font_size = (
            BODY_FONT_SIZE + 3
            if self.options.size == COLUMN_PRESET
            else slide_sections.HEADING_FONT_SIZE
        )
        upper_sections = [
            slide_sections.build_text_section(
                content.heading, heading_font_size, "foreground", width, style, bold=True
            ),
            slide_sections.build_text_section(
                content.caption, BODY_FONT_SIZE + 1, "muted", width, style
            ),
            slide_sections.build_text_section(
                content.warning, SMALL_FONT_SIZE, "warning", width, style
            ),
            slide_sections.build_legend_section(
                () if content.draw_main else content.legend_names, width, style
            ),
        ]
        lower_sections = [
            self._formula_layout.build_section(content.formula, width),
            slide_sections.build_table_section(content.table, width, style),
        ]
        return upper_sections, lower_sections

    def paint(self, painter: QPainter) -> None:
        painter.save()
        painter.setRenderHints(SMOOTH_RENDER_HINTS | QPainter.RenderHint.LosslessImageRendering)
        target = QRectF(0, 0, *self.size)
        if not self.options.is_transparent:
            painter.fillRect(
                target.adjusted(-9, -9, 9, 9), self._style.theme.get_colour("background")
            )
        self._plots.graphics_scene.render(painter, target, self._page_rect)
        scale = target.width() / self._page_rect.width()
        painter.scale(scale, scale)
        for left, top, section in self._sections:
            painter.save()
            painter.setClipRect(self._page_rect)  # QSvgGenerator would keep the last plot's clip
            painter.translate(left, top)
            section.paint(painter)
            painter.restore()
        painter.setClipRect(self._page_rect)
        self._plots.paint_grid_header(painter)
        painter.restore()


def _add_learner_names(grid: PlotGrid, names: Sequence[str]) -> PlotGrid:
    """Return `grid` with a legend entry for each of `names` whose letter has none."""

    def add_entries(figure: Figure) -> Figure:
        letters = {mark.legend.partition(":")[0] for mark in figure.marks}
        marks = slide_sections.build_legend_marks(names)
        missing_marks = (mark for mark in marks if mark.legend.partition(":")[0] not in letters)
        return replace(figure, marks=(*figure.marks, *missing_marks))

    return grid.map_figures(add_entries) if names else grid


def _pad_sections(heights: Sequence[float]) -> int:
    """Return the sum of `heights`, plus padding unless every section is empty."""
    total_height = sum(heights)
    return math.ceil(total_height + PADDING) if total_height else 0
