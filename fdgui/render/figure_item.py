"""The graphics item that lays out one figure, used by both the window and exported files."""

import math

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QGraphicsItem

from fdgui.figures.evaluation_grid import MAX_PANEL_ASPECT_RATIO
from fdgui.figures.marks import (
    Axis,
    ColourScale,
    Figure,
    Range,
    ReferenceLine,
)

from .axes import TICK_LABEL_GAP, TICK_LENGTH, PlotAxisItem
from .colour_maps import LEVEL_COUNT, build_colour_map
from .exception_guard import report_exceptions
from .legend import TITLE_LEGEND_GAP, Legend
from .mark_renderer import SMOOTH_RENDER_HINTS
from .marks_item import MarksItem
from .panel_header import PanelTitleLayout
from .projection import AxisSpan, ViewProjection, compute_extent
from .pyqtgraph_support import pg, to_qimage
from .space.item import SpaceItem
from .style import BODY_FONT_SIZE, SMALL_FONT_SIZE, TITLE_FONT_SIZE, RenderStyle

PADDING = 10
PANEL_PADDING = 1.7 * PADDING  # a panel's width, less its y axis and its data area
TITLE_HEIGHT = 26
COLOUR_BAR_WIDTH, COLOUR_BAR_GAP = 12, 12  # the gap is from the data area
MIN_AREA_SIZE = 16
SIDE_COLUMN_GAP = 18  # between the data area, or its colour bar, and a legend beside it
_MIN_HEIGHT_FRACTION_BESIDE = 0.9  # a legend beside the data area fills an otherwise empty band
# Typical sizes, for decisions that must precede the layout of the axes.
_TYPICAL_Y_AXIS_WIDTH, _TYPICAL_X_AXIS_HEIGHT, _TYPICAL_COLOUR_BAR_WIDTH = 60, 52, 78

# Used to estimate the size of the data area before the first figure is set.
PLACEHOLDER_FIGURE = Figure(
    Axis("x", (0, 1)),
    Axis("y", (0, 1)),
    (ReferenceLine(0, "foreground", legend="A fit"),),
    "A title",
)


class FigureItem(pg.GraphicsWidget):
    """Title, legend, axes and colour bar around a `ViewBox`, which holds the ranges.

    With equal scales, the data area takes the aspect ratio of the ranges and is centred.
    Layout is synchronous: the deferred pass of a Qt layout would cause a second paint.
    """

    projection: ViewProjection
    area: QRectF  # in page coordinates
    header_height: int  # of the title and the legend
    footer_height: float  # of the x axis

    def __init__(self, style: RenderStyle, width: float, height: float) -> None:
        super().__init__()
        self._axis_items = (
            PlotAxisItem("bottom", self),
            PlotAxisItem("left", self),
            PlotAxisItem("right", self),
        )
        self._view_box = pg.ViewBox(self, enableMouse=False, enableMenu=False, defaultPadding=0)
        self._view_box.setFlags(QGraphicsItem.GraphicsItemFlag.ItemHasNoContents)
        self._view_box.setZValue(1)
        self._marks_item = MarksItem(self._view_box)
        self.space_item = SpaceItem(self)
        self._layout_key: object = None
        self._axis_margins = 0.0, 0.0
        self.min_left_margin, self.min_header_height = 0.0, 0  # to align with other plots
        self.min_footer_height = 0.0
        self.has_small_title = False  # smaller and not bold, for use under a slide heading
        self.allows_side_legend = False  # a legend beside the data area would misalign a grid
        self.min_side_column_width = 0.0  # reserves `side_rect` for the caller
        self.figure, self.render_style = PLACEHOLDER_FIGURE, style
        self.resize(width, height)
        self.set_figure(PLACEHOLDER_FIGURE)

    @property
    def has_axes(self) -> bool:
        """Whether `projection` applies: not to a 3-D figure, or to a message with no marks."""
        return not self.figure.z and (bool(self.figure.marks) or not self.figure.message)

    @property
    def y_axis_width(self) -> float:
        """The width of the y axis in pixels, including its labels."""
        return self._axis_items[1].compute_width()

    @property
    def aspect_ratio(self) -> float | None:
        """The width ÷ height of the data area that gives equal scales, or None if any will do."""
        figure = self.figure
        if not figure.equal_scales or figure.z or figure.x.log or figure.y.log:
            return None
        (left, right), (bottom, top) = self._view_box.targetRange()
        ratio = float((right - left) / (top - bottom))
        return min(max(ratio, 1 / MAX_PANEL_ASPECT_RATIO), MAX_PANEL_ASPECT_RATIO)

    @property
    def side_rect(self) -> QRectF | None:
        """The free space below a legend that is beside the data area; otherwise None."""
        if not self._side_column_width:
            return None
        top_left = self.legend_position + QPointF(0, self._legend.height)
        return QRectF(top_left, QPointF(top_left.x() + self._side_column_width, self.area.bottom()))

    @property
    def content_rect(self) -> QRectF:
        """`rect()` without the empty bands that equal scales leave."""
        dx, dy = self._content_offset.toTuple()
        return QRectF(self.rect().adjusted(dx, dy, -dx, -dy))

    def compute_max_area_width(self) -> float:
        """Return the width that the axes and the colour bar leave for the data area."""
        return float(self.area.width() + 2 * self._content_offset.x())

    def compute_fitted_width(self) -> float | None:
        """Return the page width at which equal scales leave no empty bands, if they apply.

        The result does not depend on the current width, so a layout can apply it without feedback.
        """
        if self.figure.panel_title or not (aspect_ratio := self.aspect_ratio):
            return None
        style, padding = self.render_style, PADDING * self.render_style.scale
        margins = 3.3 * padding + self.y_axis_width + self._estimate_colour_bar_width()
        height = self.rect().height() - self._legend_top - padding - self.footer_height
        width, legend_height = margins + height * aspect_ratio, 0.0
        while True:  # a narrower page wraps the legend, which narrows the data area
            legend = Legend(self.figure.marks, width - 2 * padding, height / 3, style)
            if legend.height <= legend_height:
                return float(width)
            legend_height = legend.height
            width = margins + max(height - legend_height, MIN_AREA_SIZE) * aspect_ratio

    def set_figure(
        self, figure: Figure, keep_ranges: bool = False, keep_margins: bool = False
    ) -> None:
        """Lay out `figure`. With `keep_margins`, the data area does not grow."""
        min_top_margin = int(self.area.top() - self._content_offset.y()) if keep_margins else 0
        previous_figure, self.figure = self.figure, figure
        self._view_box.setAspectLocked(figure.equal_scales and not (figure.x.log or figure.y.log))
        previous_log_flags = previous_figure.x.log, previous_figure.y.log
        if keep_ranges and previous_log_flags == (figure.x.log, figure.y.log):
            self.lay_out(keep_margins=True, min_top_margin=min_top_margin)
            return
        self._is_descending = tuple(axis.range[0] > axis.range[1] for axis in (figure.x, figure.y))
        self._view_box.setRange(xRange=compute_extent(figure.x), yRange=compute_extent(figure.y))
        self.lay_out(keep_margins, min_top_margin)

    def set_extents(self, x: Range, y: Range) -> None:
        """Set the visible ranges. On a log axis, `x` or `y` holds base-10 exponents."""
        self._view_box.setRange(xRange=x, yRange=y)
        self.lay_out(keep_margins=True)

    def lay_out(self, keep_margins: bool = False, min_top_margin: int = 0) -> None:
        """Lay out the page. With `keep_margins`, as during a pan, margins never shrink."""
        figure, style, page = self.figure.strip_grid_header(), self.render_style, self.rect()
        padding = PADDING * style.scale
        content_width = page.width() - 2 * padding
        font_size = BODY_FONT_SIZE + 1 if self.has_small_title else TITLE_FONT_SIZE
        bold = not self.has_small_title
        self._title_lines = style.lay_out_lines(figure.title, font_size, content_width, bold)
        extra_title_height = sum(line.height for line in self._title_lines[1:])
        title_height = TITLE_HEIGHT * style.scale + extra_title_height if figure.title else 0
        self._legend_top = padding * 0.7 + title_height
        self._colour_scale = scale = figure.colour_bar_scale
        legend_height = self._lay_out_legend(figure, content_width)
        self.header_height = math.ceil(self._legend_top + legend_height + padding)
        self._panel_title = None
        if figure.panel_title:
            title_width = page.width() - self.min_left_margin - padding
            self._panel_title = PanelTitleLayout(figure.panel_title, title_width, style)
            self.header_height = math.ceil(self._panel_title.height + padding * 0.7)
        top = max(self.header_height, self.min_header_height, min_top_margin)

        colour_bar_axis = Axis(scale.label, (scale.low, scale.high)) if scale else None
        view_state = self._view_box.targetRange(), self._is_descending, figure.equal_scales
        min_margins = top, self.min_left_margin, self.min_footer_height
        margin_state = min_margins, keep_margins, self._side_column_width
        layout_key = figure.x, figure.y, colour_bar_axis, view_state, margin_state, page, style
        if layout_key != self._layout_key:
            self._layout_key = layout_key
            self._lay_out_axes(top, colour_bar_axis, self._axis_margins if keep_margins else (0, 0))
        self._position_header(content_width)
        x_item, y_item, colour_bar_item = self._axis_items
        x_item.setVisible(self.has_axes)
        y_item.setVisible(self.has_axes)
        colour_bar_item.setVisible(colour_bar_axis is not None)
        self._marks_item.set_figure(self.figure, self.projection, style)
        self._marks_item.setVisible(not figure.z)
        self.space_item.set_figure(self.figure, page.adjusted(0, top - padding, 0, 0), style)

    def _estimate_colour_bar_width(self) -> float:
        return _TYPICAL_COLOUR_BAR_WIDTH * self.render_style.scale * bool(self._colour_scale)

    def _lay_out_legend(self, figure: Figure, content_width: float) -> float:
        """Lay out the legend where the data area gets largest; return its height in the header."""
        style, height = self.render_style, self.rect().height()
        self._legend = legend = Legend(figure.marks, content_width, height / 3, style)
        self._side_column_width, self._is_legend_in_title_row = 0.0, False
        if self.allows_side_legend and (aspect_ratio := self.aspect_ratio):
            area_height = height - self._legend_top - _TYPICAL_X_AXIS_HEIGHT * style.scale
            area_width = content_width - _TYPICAL_Y_AXIS_WIDTH * style.scale
            area_width -= self._estimate_colour_bar_width()
            column = Legend(figure.marks, 0.45 * content_width, height, style, is_column=True)
            column_width = max(column.width, self.min_side_column_width)
            narrowed_width = area_width - column_width - SIDE_COLUMN_GAP * style.scale
            height_beside = min(area_height, narrowed_width / aspect_ratio)
            height_below = min(area_height - legend.height, area_width / aspect_ratio)
            if self.min_side_column_width:  # the caller's content would need height too
                height_below -= _TYPICAL_X_AXIS_HEIGHT * style.scale
            is_large_enough = height_beside >= _MIN_HEIGHT_FRACTION_BESIDE * height_below
            if is_large_enough and column_width and column.height <= height_beside:
                self._legend, self._side_column_width = column, column_width
                return 0
        # Not on screen, where a title that changes with a slider would resize the data area.
        if style.is_export and len(self._title_lines) == legend.row_count == 1:
            free_width = content_width - self._title_lines[0].width - legend.width
            has_room = free_width >= TITLE_LEGEND_GAP * style.scale
            self._is_legend_in_title_row = has_room and bool(figure.title)
        if figure.reserved_legend and not (style.is_export or figure.panel_title):
            reserved_legend = Legend(figure.reserved_legend, content_width, height / 3, style)
            return max(legend.height, reserved_legend.height)
        return 0 if self._is_legend_in_title_row else legend.height

    def _position_header(self, content_width: float) -> None:
        """Move the title and the legend with a centred data area, as far as the page allows."""
        scale, legend = self.render_style.scale, self._legend
        padding, (dx, dy) = PADDING * scale, self._content_offset.toTuple()
        width = max((line.width for line in self._title_lines), default=0)
        if self._is_legend_in_title_row:
            width += TITLE_LEGEND_GAP * scale + legend.width
        elif not self._side_column_width:
            width = max(width, legend.width)
        left = padding + max(min(dx, content_width - width), 0)
        # The left end of the centre line of the title's first row.
        self.title_position = QPointF(left, dy + padding * 0.7 + TITLE_HEIGHT * scale / 2)
        if self._side_column_width:
            right = self.content_rect.right() - padding
            self.legend_position = QPointF(right - self._side_column_width, self.area.top())
        elif self._is_legend_in_title_row:
            right = max(self.area.right(), left + width)
            top = self.title_position.y() - legend.height / 2
            self.legend_position = QPointF(right - legend.width, top)
        else:
            self.legend_position = QPointF(left, dy + self._legend_top)

    def _lay_out_axes(
        self, top: float, colour_bar_axis: Axis | None, min_margins: tuple[float, float]
    ) -> None:
        """Iterate margins and ticks, which depend on each other; margins only grow, so it ends."""
        figure, style, page = self.figure, self.render_style, self.rect()
        x_item, y_item, colour_bar_item = self._axis_items
        padding, max_label_width = PADDING * style.scale, page.width() / 3
        label_height = x_item.wrap_label(figure.x, 0.75 * page.width(), style)
        tick_height = (TICK_LENGTH + TICK_LABEL_GAP + 1.35 * SMALL_FONT_SIZE) * style.scale
        x_axis_height = tick_height + label_height
        if not figure.x.has_tick_labels:
            x_axis_height = TICK_LENGTH * style.scale
        self.footer_height = x_axis_height + padding * 0.7
        bottom = max(self.footer_height, self.min_footer_height)
        height = max(MIN_AREA_SIZE, math.floor(page.height() - top - bottom))
        right_padding = padding * (0 if colour_bar_axis or figure.panel_title else 0.6)
        if self._side_column_width:
            right_padding = self._side_column_width + SIDE_COLUMN_GAP * style.scale
        colour_bar_width = (COLOUR_BAR_GAP + COLOUR_BAR_WIDTH) * style.scale * bool(colour_bar_axis)
        left, right = max(min_margins[0], self.min_left_margin), 0.0
        if colour_bar_axis:
            right = min_margins[1]
        while True:
            x = math.ceil(padding * 0.7 + left)
            available_width = page.width() - x - right - colour_bar_width - right_padding - padding
            self._fit_area(QRectF(x, top, max(MIN_AREA_SIZE, math.floor(available_width)), height))
            y_item.select_ticks(figure.y, self.projection.y, style, max_label_width)
            min_right = self._select_colour_bar_ticks(colour_bar_axis, max_label_width)
            if y_item.compute_width() <= left and min_right <= right:
                break
            left, right = max(left, y_item.compute_width()), max(right, min_right)
        x, top = int(self.area.left()), self.area.top()
        width, height = int(self.area.width()), int(self.area.height())
        page_range = 2 - x, page.width() - 2 - x
        x_item.select_ticks(figure.x, self.projection.x, style, max_label_width, page_range)

        self._axis_margins = left, right
        bar_left = round(x + width + COLOUR_BAR_GAP * style.scale)
        self._colour_bar_rect = QRectF(bar_left, top, COLOUR_BAR_WIDTH * style.scale, height)
        x_item.lay_out(self.area, page, x_axis_height)
        y_item.lay_out(self.area, page, left)
        if colour_bar_axis:
            colour_bar_item.lay_out(self._colour_bar_rect, page, right)

    def _fit_area(self, available: QRectF) -> None:
        """Set `area` to `available`, or to its central part that has `aspect_ratio`."""
        width, height = available.width(), available.height()
        if aspect_ratio := self.aspect_ratio:
            width, height = (
                min(width, round(height * aspect_ratio)),
                min(height, round(width / aspect_ratio)),
            )
        dx, dy = (available.width() - width) // 2, (available.height() - height) // 2
        self._content_offset = QPointF(dx, dy)
        self.area = QRectF(available.left() + dx, available.top() + dy, width, height)
        self._view_box.setGeometry(self.area)
        self.projection = self._compute_projection()

    def _select_colour_bar_ticks(self, axis: Axis | None, max_label_width: float) -> float:
        """Return the width of the colour bar's `axis` with its new ticks, or 0 if it is None."""
        if axis is None:
            return 0
        low, high = compute_extent(axis)[:: 1 if axis.range[0] <= axis.range[1] else -1]
        span, item = AxisSpan(high, low, self.area.height(), False), self._axis_items[2]
        item.select_ticks(axis, span, self.render_style, max_label_width)
        return item.compute_width()

    def _compute_projection(self) -> ViewProjection:
        ranges = zip(self._view_box.viewRange(), self._is_descending, strict=True)
        (left, right), (bottom, top) = (
            limits[::-1] if is_descending else limits for limits, is_descending in ranges
        )
        return ViewProjection(
            AxisSpan(left, right, self.area.width(), self.figure.x.log),
            AxisSpan(top, bottom, self.area.height(), self.figure.y.log),
        )

    @report_exceptions
    def paint(self, painter: QPainter, *_: object) -> None:
        # Every item sets its own clip: QSvgGenerator would keep the previous item's.
        painter.setClipRect(self.rect())
        painter.setRenderHints(SMOOTH_RENDER_HINTS)
        style = self.render_style
        left, centre_y = self.title_position.toTuple()
        title_colour = style.theme.get_colour("foreground")
        for row, line in enumerate(self._title_lines):
            line.paint(painter, left, centre_y + row * line.height, title_colour)
        self._legend.paint(painter, self.legend_position)
        if self._panel_title:
            self._panel_title.paint(painter, self.area)
        if self._colour_scale:
            self._paint_colour_bar(painter, self._colour_scale)

    def _paint_colour_bar(self, painter: QPainter, scale: ColourScale) -> None:
        colour_map = build_colour_map(self.render_style.theme, scale.colour)
        colours = colour_map[LEVEL_COUNT - 1 :: -1, None]
        painter.drawImage(self._colour_bar_rect, to_qimage(colours.repeat(8, axis=1)))
        painter.setPen(self.render_style.create_pen("muted", 1, opacity=0.4))
        painter.setBrush(self.render_style.theme.get_colour("background", 0))
        painter.drawRect(self._colour_bar_rect.adjusted(0.5, 0.5, -0.5, -0.5))
