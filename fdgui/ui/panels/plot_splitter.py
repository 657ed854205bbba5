"""The splitter between the main plot and the side pane."""

import math

from PySide6.QtCore import QEvent, QRect, QTimer
from PySide6.QtWidgets import QSplitter, QWidget

from fdgui.figures.grid_arrangement import (
    FEATURED_SIDE_FRACTION,
    Arrangement,
    arrange_with_featured_side_plot,
    arrange_with_side_plot,
)
from fdgui.render.exception_guard import report_exceptions
from fdgui.render.grid_view import PlotGridView

from .side_pane import SidePane

_UNLIMITED_WIDTH = 2**24 - 1  # Qt's QWIDGETSIZE_MAX
_MIN_MAIN_FRACTION = 0.45
_SIDE_FRACTION, _GRID_SIDE_FRACTION = 0.4, 0.3  # until the user moves the handle
_TYPICAL_HEADER_HEIGHT = 85  # pixels above the panels: the view's options, the title and the legend


class PlotSplitter(QSplitter):
    """Limits the panes' widths, and never moves a handle that the user has positioned."""

    # Defaults of the class, because `event` is called during `QSplitter.__init__`.
    _event_depth = 0
    _is_fit_pending = _is_presenting = False

    def __init__(self, main_pane: QWidget, side_pane: SidePane, grid_view: PlotGridView) -> None:
        super().__init__(childrenCollapsible=False)
        self._main_pane, self._side_pane, self._grid_view = main_pane, side_pane, grid_view
        for index, (stretch, pane) in enumerate(((3, main_pane), (2, side_pane))):
            self.addWidget(pane)
            self.setStretchFactor(index, stretch)
        self.is_side_optional = False  # if True, `fit_panes` shows the side pane only to fill a gap
        self.has_side_plot = True  # the pane's own state changes while it is reparented
        self._side_fraction: float | None = None
        self._is_user_positioned = False
        self._set_default_position(_SIDE_FRACTION)
        self.splitterMoved.connect(self._on_handle_moved)
        grid_view.gap_changed.connect(self._on_gap_changed)
        self._docked_sizes: list[int] = []  # to restore when the side pane leaves a gap

    @report_exceptions
    def event(self, event: QEvent) -> bool:
        """Move the side pane only after `event`: Qt crashes if its list of panes changes in it."""
        self._event_depth += 1
        try:
            is_handled = super().event(event)
        finally:
            self._event_depth -= 1
        if self._is_fit_pending:
            self.fit_panes(self._is_presenting)
        return is_handled

    def _on_gap_changed(self, rect: QRect) -> None:
        if self._side_pane.is_inset:
            self._side_pane.setGeometry(rect)

    def _on_handle_moved(self) -> None:
        self._is_user_positioned = True

    def _set_default_position(self, side_fraction: float) -> None:
        is_fixed = self._is_user_positioned or self._side_pane.is_inset
        if not is_fixed and side_fraction != self._side_fraction:
            self._side_fraction = side_fraction
            # Sizes beyond the available width are scaled in proportion.
            self.setSizes([round(10_000 * (1 - side_fraction)), round(10_000 * side_fraction)])

    def fit_panes(self, is_presenting: bool) -> None:
        """Give the side pane the width that a main plot with equal scales would leave empty."""
        main_width = side_width = float(_UNLIMITED_WIDTH)
        views = self._grid_view.views
        min_side_width = FEATURED_SIDE_FRACTION * self.width()
        grid_side_fraction = FEATURED_SIDE_FRACTION if is_presenting else _GRID_SIDE_FRACTION
        arrangement = self._plan_arrangement() if is_presenting else None
        position = arrangement.side_position if arrangement else "none"
        is_inset, self._is_presenting = position in ("below", "cell"), is_presenting
        self._is_fit_pending = bool(self._event_depth) and is_inset != self._side_pane.is_inset
        if self._is_fit_pending:
            return
        self._set_side_inset(is_inset)
        if self.is_side_optional:
            self._side_pane.setVisible(position != "none")
        if arrangement and position == "right":
            side_width = self.width() - arrangement.grid_size[0] * self._grid_view.base_font_scale
            grid_side_fraction = round(side_width / self.width(), 2)
        elif len(views) > 1:
            side_width = _UNLIMITED_WIDTH
        elif not self._side_pane.isHidden() and (width := views[0].compute_fitted_width()):
            main_width = max(width, _MIN_MAIN_FRACTION * self.width())
            if is_presenting:
                side_width = max(self.width() - main_width, min_side_width)
        previous_width = self._main_pane.width()
        for pane, width in (self._main_pane, main_width), (self._side_pane, side_width):
            pane.setMaximumWidth(max(math.ceil(width), pane.minimumSizeHint().width()))
        self._set_default_position(grid_side_fraction if len(views) > 1 else _SIDE_FRACTION)
        if self._main_pane.width() != previous_width and (layout := self._main_pane.layout()):
            # This call may be nested in a pass of that layout, which continues with the old width.
            QTimer.singleShot(0, layout, layout.invalidate)
        self._grid_view.set_arrangement(arrangement)

    def _plan_arrangement(self) -> Arrangement | None:
        """Return the panels' arrangement with the side pane, or None if either is absent."""
        grid, scale = self._grid_view.content.grid, self._grid_view.base_font_scale
        if not (grid.has_panels and self.has_side_plot):
            return None
        width, height = max(self.width(), 1) / scale, self.height() / scale - _TYPICAL_HEADER_HEIGHT
        if self.is_side_optional:
            return arrange_with_side_plot(grid.shape, width, height)
        allows_inset = len(self._side_pane.grid_view.views) == 1
        return arrange_with_featured_side_plot(grid.shape, width, height, allows_inset)

    def _set_side_inset(self, is_inset: bool) -> None:
        """Move the side pane onto the grid view, or back into this splitter."""
        pane = self._side_pane
        if is_inset:  # else the limit would narrow this splitter, and change the arrangement
            self._main_pane.setMaximumWidth(_UNLIMITED_WIDTH)
        if is_inset == pane.is_inset:
            return
        is_hidden = pane.isHidden()
        pane.set_inset(is_inset)
        if is_inset:
            self._docked_sizes = self.sizes()
            pane.setParent(self._grid_view)
        else:
            self.addWidget(pane)
            self.setStretchFactor(1, 2)
            self.setSizes(self._docked_sizes)
            self._side_fraction = None
        pane.setHidden(is_hidden)
