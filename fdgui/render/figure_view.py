"""The widget that displays a figure. `PlotView` adds mouse and keyboard input."""

from PySide6.QtCore import QObject, QPoint, QPointF, QRect, QSize, QSizeF, Signal
from PySide6.QtGui import (
    QPaintEvent,
    QResizeEvent,
)
from PySide6.QtWidgets import QGraphicsScene, QGraphicsView, QWidget

from fdgui.figures.interaction import NO_INTERACTION, Interaction
from fdgui.figures.marks import Figure, Range
from fdgui.figures.plot_grid import CellMargins

from .exception_guard import report_exceptions
from .figure_item import FigureItem
from .projection import compute_extent
from .pyqtgraph_support import pg
from .reset_button import ResetViewButton
from .rotation import RotationController
from .style import RenderStyle
from .theme import Theme


class FigureView(pg.GraphicsView):
    """Keeps a `FigureItem` at the widget's size, and maps between pixels and data units."""

    reset_requested = Signal()
    area_resized = Signal()
    painted = Signal()

    def __init__(self, theme: Theme, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        # Automatic updates would schedule a second repaint after the explicit one.
        self.setViewportUpdateMode(QGraphicsView.ViewportUpdateMode.NoViewportUpdate)
        self.setCacheMode(QGraphicsView.CacheModeFlag.CacheNone)
        self.scene().setItemIndexMethod(QGraphicsScene.ItemIndexMethod.NoIndex)
        self.setAcceptDrops(False)
        self.viewport().setAcceptDrops(False)
        self.figure: Figure | None = None
        self.interaction = NO_INTERACTION
        self._plot = FigureItem(RenderStyle(theme), self.width(), self.height())
        self._plot.allows_side_legend = True
        self._plot.hide()
        self._is_layout_pending = False  # until `_sync_layout`
        self.addItem(self._plot)
        self._default_projection = self._plot.projection
        self._last_area_size = self._plot.area.size()
        self._adopted_ranges: tuple[Range, Range] | None = None  # None if `figure`'s were ignored

        self._reset_button = ResetViewButton(self)
        self._reset_button.clicked.connect(self.reset_requested)
        self.rotation = RotationController(self, self._plot)
        self.rotation.reset_button.clicked.connect(self.reset_requested)
        self.set_theme(theme)

    @property
    def is_panning(self) -> bool:
        return False

    @property
    def figure_item(self) -> FigureItem:
        return self._plot

    def add_event_filter(self, event_filter: QObject) -> None:
        """Install `event_filter` on the view, for keys, and on the viewport, for the mouse."""
        self.installEventFilter(event_filter)
        self.viewport().installEventFilter(event_filter)

    def show_figure(
        self,
        figure: Figure,
        keep_ranges: bool = False,
        keep_margins: bool = False,
        interaction: Interaction = NO_INTERACTION,
    ) -> None:
        """Show `figure` and adopt its ranges, unless `keep_ranges` is set or a pan is active.

        With `keep_margins`, the data area does not grow.
        """
        if keep_ranges or keep_margins:  # both refer to the layout of the previous figure
            self._sync_layout()
        figure = self.rotation.prepare_figure(figure)
        is_first_figure = self.figure is None
        should_keep_ranges = (keep_ranges or self.is_panning) and not is_first_figure
        # A figure that only repeats the zoomed ranges must not reset the zoom limits.
        figure_ranges = figure.x.range, figure.y.range
        has_same_ranges = figure_ranges == self._plot.projection.ranges and not is_first_figure
        self.figure, self.interaction = figure, interaction
        self._plot.resize(self.width(), self.height())
        self._is_layout_pending = False
        self._plot.set_figure(self._apply_drag(figure), should_keep_ranges, keep_margins)
        self._plot.show()
        self._adopted_ranges = None if should_keep_ranges else self.get_ranges()
        log_flags = [span.log for span in self._default_projection]
        if not (should_keep_ranges or has_same_ranges) or log_flags != [figure.x.log, figure.y.log]:
            self._default_projection = self._plot.projection
        self._refresh_view()

    def is_showing(self, figure: Figure) -> bool:
        """Return whether an equal figure is displayed, and has not been panned or zoomed since."""
        is_rotated = self._plot.figure.camera != figure.camera
        return (
            not is_rotated and figure == self.figure and self.get_ranges() == self._adopted_ranges
        )

    def set_theme(self, theme: Theme) -> None:
        self._apply_style(RenderStyle(theme, self._plot.render_style.scale))

    def set_font_scale(self, factor: float) -> None:
        """Scale fonts, line widths and markers by `factor`."""
        self._apply_style(RenderStyle(self._plot.render_style.theme, factor))

    def set_reset_button_visible(self, is_visible: bool) -> None:
        """Show or hide the "Reset view" button."""
        if is_visible:
            self._reset_button.apply_style(self._plot.render_style)
            self._reset_button.move_to_corner(self._plot.area)
        self._reset_button.setVisible(is_visible)

    def get_margins(self) -> CellMargins:
        """Return the margins that the figure needs, regardless of the minimum in `set_cell`."""
        self._sync_layout()
        plot = self._plot
        return CellMargins(plot.y_axis_width, plot.header_height, plot.footer_height)

    def set_cell(self, rect: QRect, min_margins: CellMargins) -> None:
        """Set the geometry and the minimum margins, without emitting `area_resized`.

        The layout is deferred until it is needed, since a new figure often comes first.
        """
        plot = self._plot
        if min_margins != (plot.min_left_margin, plot.min_header_height, plot.min_footer_height):
            plot.min_left_margin, plot.min_header_height, plot.min_footer_height = min_margins
            plot.allows_side_legend = not any(min_margins)  # only a grid's views have a minimum
            self._is_layout_pending = True
        self._is_layout_pending |= rect.size() != self.size()
        self.setGeometry(rect)
        if self._is_layout_pending:
            self._last_area_size = QSizeF()

    def compute_fitted_width(self) -> float | None:
        """Return the width that a figure with equal scales fills at this height, or else None."""
        self._sync_layout()
        return self._plot.compute_fitted_width()

    def set_ranges(self, ranges: tuple[Range, Range]) -> None:
        """Pan and zoom to `ranges`, without emitting `ranges_changed`."""
        figure = self._plot.figure.with_ranges(*ranges)
        self._plot.set_extents(compute_extent(figure.x), compute_extent(figure.y))
        self._refresh_view()

    def reset_ranges(self) -> None:
        """Return to the figure's own ranges."""
        if self.figure:
            self.show_figure(self.figure, interaction=self.interaction)

    def get_area_size(self) -> tuple[int, int]:
        self._sync_layout()
        return int(self._plot.area.width()), int(self._plot.area.height())

    def get_ranges(self) -> tuple[Range, Range]:
        """Return the visible (left, right) and (bottom, top) limits in data units."""
        self._sync_layout()
        return self._plot.projection.ranges

    def map_to_pixel(self, x: float, y: float) -> QPoint:
        """Return the pixel of `viewport()` that contains the data point (`x`, `y`)."""
        self._sync_layout()
        x_span, y_span = self._plot.projection
        pixel = self._plot.area.topLeft() + QPointF(x_span.to_pixel(x), y_span.to_pixel(y))
        return (pixel - QPointF(0.499, 0.499)).toPoint()

    def close(self) -> bool:
        """Close as a plain `QWidget`: pyqtgraph would delete the viewport while it is in use."""
        return QWidget.close(self)

    def sizeHint(self) -> QSize:
        return QSize(640, 440)

    def minimumSizeHint(self) -> QSize:
        return QSize(200, 160)

    def _apply_style(self, style: RenderStyle) -> None:
        self._plot.render_style, self._is_layout_pending = style, True
        self.setBackground(style.theme.background)
        self.set_reset_button_visible(not self._reset_button.isHidden())
        if self.figure:
            self._sync_layout()
            self._refresh_view()

    def _sync_layout(self) -> None:
        """Apply any pending layout. Getters call this, as Qt defers resizes of hidden widgets."""
        if self._is_layout_pending or self._plot.size().toSize() != self.size():
            self._is_layout_pending = False
            self._plot.resize(self.width(), self.height())
            self._plot.lay_out()
            self._schedule_paint()

    def _schedule_paint(self) -> None:
        for button in (self._reset_button, self.rotation.reset_button):
            button.move_to_corner(self._plot.area)
        self.viewport().update()

    def _refresh_view(self) -> None:
        self._schedule_paint()
        if self._plot.area.size() != self._last_area_size:
            self._last_area_size = self._plot.area.size()
            self.area_resized.emit()

    def _map_to_data(self, pixel: QPointF) -> tuple[float, float]:
        """Convert `pixel`, clamped to the data area, to data units."""
        x_span, y_span = self._plot.projection
        area_position = pixel - self._plot.area.topLeft()
        return (
            x_span.to_value(min(max(area_position.x(), 0), x_span.length)),
            y_span.to_value(min(max(area_position.y(), 0), y_span.length)),
        )

    def _is_in_data_area(self, pixel: QPointF) -> bool:
        return self._plot.has_axes and self.figure is not None and self._plot.area.contains(pixel)

    @report_exceptions
    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        # pyqtgraph passes None during construction.
        if event is not None and not self._is_layout_pending:
            self._sync_layout()
            self._last_area_size = QSizeF()  # a getter may have seen another size meanwhile
            self._refresh_view()

    @report_exceptions
    def paintEvent(self, event: QPaintEvent) -> None:
        self._sync_layout()
        super().paintEvent(event)
        self.painted.emit()

    def _apply_drag(self, figure: Figure) -> Figure:
        """Return `figure` as displayed during the active drag, if any."""
        return figure
