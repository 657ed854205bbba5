"""The tabbed pane beside the main plot, with the diagnostic plots of the selected learner."""

from copy import replace

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QHBoxLayout, QTabBar, QToolButton, QVBoxLayout, QWidget

from fdgui.figures.marks import Figure, Range
from fdgui.figures.plot_grid import InteractiveGrid, PlotGrid
from fdgui.figures.side_axes import (
    apply_side_zooms,
    find_risk_axis,
    find_side_zooms,
    with_side_zoom,
)
from fdgui.figures.view_updates import SidePaneContent
from fdgui.render.grid_view import PlotGridView
from fdgui.render.theme import Theme
from fdgui.ui.editor import DocumentEditor
from fdgui.ui.style import set_relative_font_size

_PRESENTED_TAB_FONT_SCALE = 0.8
_MIN_WIDTH = 260
_INSET_FONT_SCALE = 0.75
_FIRST_ROW_WEIGHT = 1.25  # the first row has the title, and the principle's own score


class SidePane(QWidget):
    tab_selected = Signal(str)

    def __init__(self, editor: DocumentEditor, theme: Theme) -> None:
        super().__init__()
        self._editor = editor
        self.content = SidePaneContent()
        self.is_inset = False  # whether the pane is in a gap between the main plot's panels
        self._font_scale = 1.0
        self.grid_view = PlotGridView(theme, "side_plot", "What the principle saw")
        self.grid_view.setMinimumSize(_MIN_WIDTH, 100)
        self.grid_view.ranges_changed.connect(self._save_zoom)
        self.grid_view.reset_requested.connect(lambda index: self._save_zoom(index, None))
        self.tab_bar = QTabBar(expanding=False, drawBase=False, usesScrollButtons=True)
        self.tab_bar.setObjectName("view.picture")
        self.tab_bar.setAccessibleName("Pictures of the principle")
        self.tab_bar.setElideMode(Qt.TextElideMode.ElideNone)  # elided titles are ambiguous
        self.tab_bar.currentChanged.connect(self._select_tab)
        self.tab_bar.tabBarClicked.connect(self._select_tab)  # also for the current tab
        self.log_action = QAction("&Logarithmic Risk Axis", self, checkable=True, iconText="log")
        self.log_action.setToolTip("Show the risk on a logarithmic axis.")
        self.log_action.triggered.connect(
            lambda: editor.set_field("view.log_risk", self.log_action.isChecked())
        )
        button = self._log_button = QToolButton(self)
        button.setDefaultAction(self.log_action)
        button.setObjectName("view.log_risk")
        button.setAccessibleName("Logarithmic risk axis")
        button.setProperty("chip", True)
        button.setStyleSheet("QToolButton { padding: 0 4px }")
        button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        button.hide()
        self.header_layout = QHBoxLayout()
        self.header_layout.addWidget(self.tab_bar, 1)
        self.header_layout.addWidget(button)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addLayout(self.header_layout)
        layout.addWidget(self.grid_view, 1)

    def show_content(self, content: SidePaneContent, freeze_axes: bool) -> None:
        """Show `content`. If `freeze_axes`, plots with unchanged axis labels keep their ranges."""
        self._show_tabs(content)
        self.content = content
        zoom_source = self._editor.scene, content.selected_tab_key, content.plots
        grid = _add_row_weights(apply_side_zooms(*zoom_source))
        if self.is_inset:  # which has room for one plot, and its tab for a title
            grid = PlotGrid(tuple(replace(figure, title="") for figure in grid.figures[:1]))
        figure_pairs = zip(self.grid_view.views, grid.list_labelled_figures(), strict=False)
        unchanged_indices = {
            index
            for index, (view, figure) in enumerate(figure_pairs)
            if view.figure and _get_axis_labels(view.figure) == _get_axis_labels(figure)
        }
        keep_ranges = unchanged_indices if freeze_axes else ()
        interactions = content.plots.interactions[: len(grid.figures)]
        self.grid_view.show_grid(InteractiveGrid(grid, interactions), keep_ranges)
        zooms = find_side_zooms(*zoom_source)
        for index, view in enumerate(self.grid_view.views):
            view.set_reset_button_visible(index in zooms)
        self._show_risk_scale(grid)

    def set_inset(self, is_inset: bool) -> None:
        self.is_inset = is_inset
        self.grid_view.setMinimumWidth(_MIN_WIDTH // 2 if is_inset else _MIN_WIDTH)
        self.set_font_scale(self._font_scale)
        self.show_content(self.content, freeze_axes=False)

    def set_font_scale(self, scale: float) -> None:
        self._font_scale = scale
        self.grid_view.set_font_scale(scale * (_INSET_FONT_SCALE if self.is_inset else 1))

    def reset_views(self) -> None:
        for index in range(len(self.grid_view.views)):
            self._save_zoom(index, None)

    def set_theme(self, theme: Theme) -> None:
        self.grid_view.set_theme(theme)

    def resize_for_font(self, is_presenting: bool) -> None:
        """Call this after the application's font has changed."""
        set_relative_font_size(self.tab_bar, _PRESENTED_TAB_FONT_SCALE if is_presenting else None)

    def _select_tab(self, index: int) -> None:
        if index >= 0:
            self.tab_selected.emit(self.content.tabs[index][0])

    def _show_tabs(self, content: SidePaneContent) -> None:
        with QSignalBlocker(self.tab_bar):
            if content.tabs != self.content.tabs:
                while self.tab_bar.count():
                    self.tab_bar.removeTab(0)
                for _, title in content.tabs:
                    self.tab_bar.addTab(title)
            keys = [key for key, _ in content.tabs]
            self.tab_bar.setCurrentIndex(keys.index(content.selected_tab_key) if keys else -1)

    def _save_zoom(self, index: int, ranges: tuple[Range, Range] | None) -> None:
        """Save `ranges` for the view at `index` and those linked to it. None resets them."""
        scene, plots, tab_key = (
            self._editor.scene,
            self.content.plots,
            self.content.selected_tab_key,
        )
        for linked_index in self.grid_view.list_linked_indices(index):
            if linked_index < len(plots.grid.figures):
                scene = with_side_zoom(scene, tab_key, plots, linked_index, ranges)
        self._editor.replace_scene(scene, merge_key="side ranges" if ranges else None)
        if not ranges:
            self.show_content(self.content, freeze_axes=False)

    def _show_risk_scale(self, grid: PlotGrid) -> None:
        log_flags = [axis.log for _, axis in filter(None, map(find_risk_axis, grid.figures))]
        self.log_action.setEnabled(bool(log_flags))
        self.log_action.setChecked(any(log_flags))
        self._log_button.setVisible(bool(log_flags))


def _add_row_weights(grid: PlotGrid) -> PlotGrid:
    """Make the first row taller, unless all plots have the same axes and invite comparison."""
    if grid.row_weights or len(set(map(_get_axis_labels, grid.figures))) <= 1:
        return grid
    return replace(grid, row_weights=(_FIRST_ROW_WEIGHT, *grid.list_row_weights()[1:]))


def _get_axis_labels(figure: Figure) -> tuple[str, str]:
    return figure.x.label, figure.y.label
