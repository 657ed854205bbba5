"""The widget that displays a `PlotGrid`, with one `PlotView` per figure."""

from collections.abc import Container
from functools import partial

from PySide6.QtCore import QEvent, QObject, QRect, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from fdgui.figures.grid_arrangement import Arrangement
from fdgui.figures.grid_header import GridHeader, build_grid_header, describe_header
from fdgui.figures.marks import Range
from fdgui.figures.plot_grid import (
    CellMargins,
    InteractiveGrid,
    PlotGrid,
    compute_cells,
    compute_empty_rect,
    shrink_to_panels,
)

from .exception_guard import report_exceptions
from .figure_item import PANEL_PADDING
from .panel_header import GridHeaderLayout
from .plot_view import PlotView
from .reset_button import ResetViewButton
from .style import RenderStyle
from .theme import Theme

# Margins and cell sizes depend on each other, through the wrapping of legends and labels.
_MAX_LAYOUT_PASSES = 3
_FRAME_WIDTH = 2  # pixels around each panel, for the frame of the selected one


def _get_font_factor(arrangement: Arrangement | None) -> float:
    return arrangement.font_factor if arrangement else 1.0


class PlotGridView(QWidget):
    """Forwards the signals of its views, preceded by the view's index or its `Interaction`.

    `views[0]` always exists and is never replaced.
    """

    ranges_changed = Signal(int, object)
    reset_requested = Signal(int)
    clicked = Signal(object, float, float)
    handle_moved = Signal(object, str, int, float, float)
    handle_released = Signal(str)
    stroke_moved = Signal(float, float)
    stroke_ended = Signal()
    area_resized = Signal()
    camera_moved = Signal(object)
    camera_released = Signal(object)
    panel_selected = Signal(object)  # the `selection_edits` of the pressed panel
    painted = Signal()  # any view
    gap_changed = Signal(QRect)  # the space that `set_arrangement` leaves for a side plot

    def __init__(self, theme: Theme, view_name: str, accessible_name: str) -> None:
        """The views' object names are `view_name`, then "`view_name`.1" and so on."""
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.grid = PlotGrid()
        self.views: list[PlotView] = []
        self._view_name = view_name
        self._accessible_name = accessible_name
        self._theme = theme
        self.base_font_scale = self._font_scale = 1.0  # the second includes the arrangement's
        self._brush: tuple[int | None, bool, bool] = None, False, False
        self._is_updating = False
        self._event_filters: list[QObject] = []
        self.content = InteractiveGrid()  # as given: `grid` has the columns that fit this widget
        self._header = GridHeader()
        self._header_layout: GridHeaderLayout | None = None  # None after any of its inputs changed
        self._header_top = 0  # the header stays directly above vertically centred panels
        self._selected_rect = QRect()
        self._arrangement: Arrangement | None = None
        self._is_selecting_click = False
        self._has_reset_button: bool | None = None  # None leaves it to each view
        self._reset_button = ResetViewButton(self)  # in the header: it would cover a small panel
        self._reset_button.setObjectName(f"{view_name}:reset")
        self._reset_button.clicked.connect(lambda: self.reset_requested.emit(0))
        self._add_view()

    def show_grid(
        self, content: InteractiveGrid, keep_ranges: Container[int] = (), keep_margins: bool = False
    ) -> None:
        """Show `content`. The views whose indices are in `keep_ranges` keep their axis ranges."""
        self._is_updating = True
        try:
            self._set_view_count(max(len(content.grid.figures), 1))
            self.content = content
            self._set_header(build_grid_header(content.grid))
            self.grid = self._arrange_grid()
            self._position_views()
            is_linked_pan = self.grid.shares_axes and any(view.is_panning for view in self.views)
            plots = zip(self.grid.list_labelled_figures(), content.interactions, strict=True)
            for index, (figure, interaction) in enumerate(plots):
                should_keep_ranges = is_linked_pan or index in keep_ranges
                view = self.views[index]
                if self.grid.has_panels and view.is_showing(figure):
                    view.interaction = interaction  # an unchanged panel needs no repaint
                else:
                    view.show_figure(figure, should_keep_ranges, keep_margins, interaction)
        finally:
            self._is_updating = False
        self._update_layout()

    @property
    def header_height(self) -> int:
        """The height of the title and the legend that the panels share."""
        return self._get_header_layout().height

    def set_arrangement(self, arrangement: Arrangement | None) -> None:
        """Use the columns and the side position of `arrangement`. None fits the panels alone."""
        if arrangement != self._arrangement:
            previous, self._arrangement = self._arrangement, arrangement
            if _get_font_factor(previous) != _get_font_factor(arrangement):
                self.set_font_scale(self.base_font_scale)
            self._rearrange_views()

    def get_area_size(self) -> tuple[int, int]:
        """Return the size of the first view's data area."""
        if not self.isVisible():  # Qt defers the resize events of hidden widgets
            self._position_views()
        return self.views[0].get_area_size()

    def get_ranges(self) -> tuple[Range, Range]:
        """Return the first view's ranges, which are those of every view if axes are shared."""
        return self.views[0].get_ranges()

    def list_linked_indices(self, index: int) -> list[int]:
        """Return the indices of the views that pan and zoom with `views[index]`, including it."""
        return list(range(len(self.views))) if self.grid.shares_axes else [index]

    def set_reset_button_visible(self, is_visible: bool) -> None:
        """Show or hide the one "Reset view" button of views that share their ranges."""
        self._has_reset_button = is_visible
        self._update_reset_button()

    def set_theme(self, theme: Theme) -> None:
        self._theme = theme
        self._invalidate_header()
        for view in self.views:
            view.set_theme(theme)

    def set_font_scale(self, factor: float) -> None:
        self.base_font_scale = factor
        self._font_scale = factor * _get_font_factor(self._arrangement)
        self._invalidate_header()
        for view in self.views:
            view.set_font_scale(self._font_scale)

    def set_brush(
        self, radius: int | None, is_band: bool = False, ignores_handles: bool = False
    ) -> None:
        self._brush = radius, is_band, ignores_handles
        for view in self.views:
            view.set_brush(*self._brush)

    @property
    def has_brush(self) -> bool:
        return self._brush[0] is not None

    def add_event_filter(self, event_filter: QObject) -> None:
        """Let `event_filter` see the events of every present and future view and viewport."""
        self._event_filters.append(event_filter)
        for view in self.views:
            view.add_event_filter(event_filter)

    def sizeHint(self) -> QSize:
        return self.views[0].sizeHint()

    @report_exceptions
    def resizeEvent(self, event: QResizeEvent) -> None:
        self._invalidate_header()
        self._rearrange_views()

    def _rearrange_views(self) -> None:
        if self._arrange_grid().column_count != self.grid.column_count:
            self.show_grid(self.content, range(len(self.views)))
        self._update_layout()

    @report_exceptions
    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.grid.has_panels:
            return
        with QPainter(self) as painter:
            style, header_layout = self._get_style(), self._get_header_layout()
            painter.fillRect(event.rect(), style.theme.get_colour("background"))
            if event.rect().top() < self._header_top + header_layout.height:
                painter.save()
                painter.translate(0, self._header_top)
                header_layout.paint(painter)
                painter.restore()
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(style.create_pen("muted", 1 / style.scale, opacity=0.6))
            painter.drawRoundedRect(
                QRectF(self._selected_rect).adjusted(0.5, 0.5, -0.5, -0.5), 4, 4
            )

    @report_exceptions
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Select a panel before its view handles the press, so that a stroke edits its sample."""
        is_press = event.type() in (QEvent.Type.MouseButtonPress, QEvent.Type.MouseButtonDblClick)
        if (
            is_press
            and isinstance(event, QMouseEvent)
            and event.button() == Qt.MouseButton.LeftButton
        ):
            view = watched.parent()
            edits = view.interaction.selection_edits if isinstance(view, PlotView) else None
            self._is_selecting_click = bool(edits)
            if edits:
                self.panel_selected.emit(edits)
        return False

    def _set_header(self, header: GridHeader) -> None:
        if describe_header(header) != describe_header(self._header):
            self._header = header
            self._invalidate_header()

    def _arrange_grid(self) -> PlotGrid:
        if self._arrangement:
            return self.content.grid.with_column_count(self._arrangement.column_count)
        width, height = self.width(), self.height() - self.header_height
        return self.content.grid.fit_columns(width / self._font_scale, height / self._font_scale)

    def _get_style(self) -> RenderStyle:
        return RenderStyle(self._theme, self._font_scale)

    def _get_header_layout(self) -> GridHeaderLayout:
        if not self._header_layout:
            self._header_layout = GridHeaderLayout(self._header, self.width(), self._get_style())
        return self._header_layout

    def _invalidate_header(self) -> None:
        self._header_layout = None
        self.update()

    def _set_view_count(self, count: int) -> None:
        while len(self.views) < count:
            self._add_view()
        while len(self.views) > count:
            view = self.views.pop()
            view.hide()  # ends its drag, if any
            view.setObjectName("")
            view.deleteLater()  # this call may come from one of its own event handlers

    def _add_view(self) -> None:
        index, view = len(self.views), PlotView(self._theme, self)
        view.setObjectName(f"{self._view_name}.{index}" if index else self._view_name)
        view.setAccessibleName(self._accessible_name)
        view.set_font_scale(self._font_scale)
        view.set_brush(*self._brush)
        view.ranges_changed.connect(partial(self._on_ranges_changed, index))
        view.reset_requested.connect(partial(self.reset_requested.emit, index))
        view.clicked.connect(partial(self._on_clicked, index))
        view.handle_moved.connect(partial(self._on_handle_moved, index))
        view.handle_released.connect(self.handle_released)
        view.stroke_moved.connect(self.stroke_moved)
        view.stroke_ended.connect(self.stroke_ended)
        view.rotation.camera_moved.connect(self.camera_moved)
        view.rotation.camera_released.connect(self.camera_released)
        view.area_resized.connect(self._update_layout)
        for event_filter in self._event_filters:
            view.add_event_filter(event_filter)
        view.painted.connect(self.painted)
        view.viewport().installEventFilter(self)
        self.views.append(view)
        if index:  # the first view is shown with this widget
            view.show()

    def _on_clicked(self, index: int, x: float, y: float) -> None:
        if not self._is_selecting_click:
            self.clicked.emit(self.views[index].interaction, x, y)

    def _on_handle_moved(self, index: int, name: str, point_index: int, x: float, y: float) -> None:
        self.handle_moved.emit(self.views[index].interaction, name, point_index, x, y)

    def _on_ranges_changed(self, index: int, ranges: tuple[Range, Range]) -> None:
        for linked_index in self.list_linked_indices(index):
            if linked_index != index:
                self.views[linked_index].set_ranges(ranges)
        self.ranges_changed.emit(index, ranges)

    def _update_layout(self) -> None:
        if self._is_updating:  # positioning a view emits its `area_resized`
            return
        self._is_updating = True
        try:
            for _ in range(_MAX_LAYOUT_PASSES):
                margins = self._measure_margins()
                self._position_views()
                if margins == self._measure_margins():
                    break
        finally:
            self._is_updating = False
        self._update_reset_button()
        self.area_resized.emit()

    def _update_reset_button(self) -> None:
        if self._has_reset_button is None:
            return
        is_in_header = self._has_reset_button and self.grid.has_panels
        self.views[0].set_reset_button_visible(self._has_reset_button and not is_in_header)
        if is_in_header:
            self._reset_button.apply_style(self._get_style())
            self._reset_button.move_to_corner(QRectF(self.rect()))
            self._reset_button.raise_()
        self._reset_button.setVisible(is_in_header)

    def _measure_margins(self) -> list[CellMargins]:
        margins = [view.get_margins() for view in self.views]
        if self.grid.shares_axes:  # equal ranges need data areas of equal size
            return margins
        # Otherwise align only the x axes, so that a legend that wraps does not move other rows.
        return [CellMargins(left=margin.left) for margin in margins]

    def _position_views(self) -> None:
        top = self.header_height
        rect = 0, top, self.width(), self.height() - top
        if len(self.views) == 1:  # nothing to align with, and there may be no figure yet
            self.views[0].set_cell(QRect(*rect), CellMargins())
            self._set_selected_rect(QRect())
            return
        inset, selected_rect = _FRAME_WIDTH * self.grid.has_panels, QRect()
        margins = self._measure_margins()
        arrangement, padding = self._arrangement, PANEL_PADDING * self._font_scale
        side_position = arrangement.side_position if arrangement else "none"
        if arrangement and side_position == "below":
            rect = *rect[:3], round(arrangement.grid_size[1] * self._font_scale)
        rect = shrink_to_panels(self.grid, rect, margins, padding)
        if side_position in ("below", "cell"):  # the side plot extends to the opposite edges
            rect = rect[0] * (side_position == "below"), top, rect[2], rect[3]
        if rect[1] - top != self._header_top:
            self._header_top = rect[1] - top
            self.update()
        cells = compute_cells([self.grid], rect, margins)
        if side_position == "below":
            self.gap_changed.emit(self.rect().adjusted(0, top + rect[3], 0, 0))
        elif side_position == "cell":
            gap_rect = QRect(*compute_empty_rect(cells))
            gap_rect.setBottomRight(self.rect().bottomRight())
            self.gap_changed.emit(gap_rect)
        for index, (view, cell) in enumerate(zip(self.views, cells, strict=True)):
            cell_rect = QRect(cell.left, cell.top, cell.width, cell.height)
            view.set_cell(cell_rect.adjusted(inset, inset, -inset, -inset), cell.margins)
            if index == self.grid.selected_index:
                selected_rect = cell_rect
        self._set_selected_rect(selected_rect)

    def _set_selected_rect(self, rect: QRect) -> None:
        if rect != self._selected_rect:
            self._selected_rect = rect
            self.update()
