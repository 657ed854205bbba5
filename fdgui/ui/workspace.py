"""The plots and the risk table: turns input into events, and renders the resulting `ViewState`."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QMargins, QTimer, Signal
from PySide6.QtWidgets import QFrame, QHBoxLayout, QSizePolicy, QVBoxLayout, QWidget

from engine.experiments.snapshot import RunSnapshot
from fdgui.document.panel_rules import features_side_plot, has_panels
from fdgui.document.schema import Scene
from fdgui.figures.grid_arrangement import PRESENTED_PANEL_FONT_FACTOR
from fdgui.figures.interaction import Interaction
from fdgui.figures.marks import DEFAULT_CAMERA
from fdgui.figures.panels import list_panel_specs
from fdgui.figures.risk_table import has_baseline_row
from fdgui.render.drag_guard import interrupt_drags
from fdgui.render.grid_view import PlotGridView
from fdgui.render.plot_view import PlotView
from fdgui.render.theme import Theme
from fdgui.ui.controls.form import ConfigForm
from fdgui.ui.controls.panel_rows import iter_view_rows
from fdgui.ui.controls.wrapping_row import WrappingRow
from fdgui.ui.jobs.worker import EngineWorker
from fdgui.ui.panels.formula_strip import FormulaStrip
from fdgui.ui.panels.layout_moves import move_widget
from fdgui.ui.panels.playback_bar import PlaybackBar
from fdgui.ui.panels.plot_splitter import PlotSplitter
from fdgui.ui.panels.results import RiskTableWidget, StatusLine
from fdgui.ui.panels.results_card import ResultsCard
from fdgui.ui.panels.row_window import RowWindow
from fdgui.ui.panels.side_pane import SidePane
from fdgui.ui.view_state import events
from fdgui.ui.view_state.reducer import reduce_event
from fdgui.ui.view_state.state import AxisRanges, MainPlot, PlotSize, SceneKey, ViewState

from .camera_link import link_cameras
from .editor import DocumentEditor

if TYPE_CHECKING:
    from engine.studies.study import StudyResult
    from fdgui.export.content import ExportContent

_PROGRESS_INTERVAL_MS = 250  # a faster computation shows no progress bar
_MARGINS, _PRESENTATION_MARGINS = QMargins(10, 6, 10, 2), QMargins(1, 2, 1, 2)


class Workspace(QFrame):
    snapshot_shown = Signal(object)  # the `RunSnapshot` of the main plot
    rows_clicked = Signal(object)  # a RowTable, or None
    scene_switched = Signal()  # the main plot belongs to another scene until `main_plot_shown`
    main_plot_shown = Signal()

    def __init__(self, editor: DocumentEditor, theme: Theme) -> None:
        super().__init__()
        self.setProperty("card", True)
        self._editor = editor
        self._is_presenting = False
        self._font_scale = self._main_grid_scale = 1.0
        self.main_grid_view = PlotGridView(theme, "plot", "The sample and the fits")
        self.side_pane = SidePane(editor, theme)
        self.playback_bar = PlaybackBar(editor, theme, lambda: self.is_busy)
        self.risk_table = RiskTableWidget(theme)
        self.status_line = StatusLine(theme)
        self.formula_strip = FormulaStrip(theme)
        self._view_form = ConfigForm(editor, "view", is_horizontal=True)
        self.row_window = RowWindow(self)
        self._build_layout()

        self.state = ViewState(editor.scene, self._get_scene_key(), self._measure_plot())
        self._rendered_state = self.state
        self._is_rendering = False
        self.worker = EngineWorker(self)
        self._progress_timer = QTimer(self, interval=_PROGRESS_INTERVAL_MS)
        self._connect_signals()

    @property
    def plot(self) -> PlotView:
        """The first view of the main grid. It has the focus by default."""
        return self.main_grid_view.views[0]

    @property
    def snapshot(self) -> RunSnapshot | None:
        return self.state.snapshot

    @property
    def study_result(self) -> StudyResult | None:
        return self.state.study_result

    @property
    def is_busy(self) -> bool:
        return self.state.is_busy

    @property
    def is_stopped(self) -> bool:
        return self.state.is_stopped

    def _connect_signals(self) -> None:
        editor = self._editor
        self.worker.event_posted.connect(self.dispatch_event)
        self._progress_timer.timeout.connect(self._report_progress)
        editor.status_message_posted.connect(self.show_status_message)
        self.main_grid_view.painted.connect(self._on_plot_painted)
        self.main_grid_view.panel_selected.connect(editor.apply_edits)
        self.main_grid_view.ranges_changed.connect(self._on_ranges_changed)
        self.main_grid_view.reset_requested.connect(self.reset_view)
        self.main_grid_view.area_resized.connect(self._report_plot_size)
        for grid_view in (self.main_grid_view, self.side_pane.grid_view):
            grid_view.clicked.connect(self._on_plot_clicked)
            grid_view.handle_moved.connect(self._on_handle_dragged)
            grid_view.handle_released.connect(lambda: self.set_dragging(False))
        link_cameras(editor, (self.main_grid_view, self.side_pane.grid_view))
        self._view_form.dragging_changed.connect(self.set_dragging)
        self.side_pane.tab_selected.connect(partial(editor.set_field, "view.picture"))
        self.risk_table.learner_selected.connect(partial(editor.set_field, "view.learner"))
        self.status_line.stop_button.clicked.connect(self._toggle_computation)

    def _build_layout(self) -> None:
        self.main_grid_view.setMinimumSize(320, 180)
        self._view_form.setFixedHeight(self.fontMetrics().height() + 12)
        plot_pane = QWidget()
        plot_layout = self._plot_layout = QVBoxLayout(plot_pane)
        plot_layout.setContentsMargins(0, 0, 0, 0)
        plot_layout.setSpacing(0)
        self.tool_bar = QWidget()
        self.tool_layout = QHBoxLayout(self.tool_bar)  # holds the drawing tool buttons
        self.tool_layout.setContentsMargins(0, 0, 8, 0)
        self.tool_layout.setSpacing(2)
        self._options_row = WrappingRow(self._view_form, self.tool_bar)
        self._options_layout = QHBoxLayout()
        self._options_layout.addWidget(self._options_row)
        plot_layout.addLayout(self._options_layout)
        plot_layout.addWidget(self.main_grid_view, 1)
        plot_layout.addWidget(self.playback_bar)
        splitter = self.splitter = PlotSplitter(plot_pane, self.side_pane, self.main_grid_view)
        main_layout = self._main_layout = QVBoxLayout(self)
        main_layout.setContentsMargins(_MARGINS)
        main_layout.setSpacing(2)
        main_layout.addWidget(splitter, 1)
        main_layout.addWidget(self.formula_strip)
        main_layout.addWidget(self.risk_table)
        main_layout.addWidget(self.status_line)
        self.results_card = ResultsCard(self.risk_table, self.status_line, main_layout)

    def set_presenting(self, is_presenting: bool, has_sidebar: bool) -> None:
        """While presenting, narrow the margins and move the table below the sidebar, if shown."""
        self._is_presenting = is_presenting
        self._main_layout.setContentsMargins(_PRESENTATION_MARGINS if is_presenting else _MARGINS)
        self.results_card.set_active(is_presenting and has_sidebar)
        self._update_part_visibility(self._editor.scene)

    def add_tool_options(self, options: QWidget) -> None:
        self._plot_layout.insertWidget(1, options)

    def set_theme(self, theme: Theme) -> None:
        for widget in (
            self.main_grid_view,
            self.side_pane,
            self.playback_bar,
            self.formula_strip,
            self.risk_table,
            self.status_line,
        ):
            widget.set_theme(theme)

    def set_font_scale(self, scale: float) -> None:
        """Apply `scale`, the factor by which the application font has been scaled."""
        self._font_scale = scale
        self._scale_main_grid(len(self.main_grid_view.views))
        for widget in (self.side_pane, self.formula_strip):
            widget.set_font_scale(scale)
        self._view_form.setFixedHeight(self.fontMetrics().height() + 12)
        self.side_pane.resize_for_font(self._is_presenting)
        self.results_card.resize_for_font()
        self.refresh_scene()

    def _scale_main_grid(self, panel_count: int) -> None:
        """Use smaller type for a presented grid, as an export does, to leave room for its data."""
        scale = self._font_scale
        if self._is_presenting and panel_count > 1:
            scale = max(scale * PRESENTED_PANEL_FONT_FACTOR, min(scale, 1))
        if scale != self._main_grid_scale:
            self._main_grid_scale = scale
            self.main_grid_view.set_font_scale(scale)

    def refresh_scene(self) -> None:
        """Request a computation of the current scene, superseding earlier requests."""
        self._report_plot_size()
        self.dispatch_event(events.SceneChanged(self._editor.scene, self._get_scene_key()))

    def set_dragging(self, is_dragging: bool) -> None:
        """Freeze the axis ranges and group the edits into one undo step while `is_dragging`."""
        event = (
            events.DragStarted(self.main_grid_view.get_ranges())
            if is_dragging
            else events.DragEnded()
        )
        self.dispatch_event(event)

    def stop_computation(self) -> None:
        self.dispatch_event(events.StopRequested())

    def show_status_message(self, text: str) -> None:
        self.dispatch_event(events.StatusPosted(text))

    def reset_view(self) -> None:
        self._editor.set_axis_ranges(None)
        if self._editor.scene.view.projection == "3d":
            self._editor.set_camera(DEFAULT_CAMERA)
        self.side_pane.reset_views()

    def build_export_content(self) -> ExportContent | None:
        """Return the current scene's plots, or None before the main one. Side plots may lag."""
        from fdgui.export.content import ExportContent

        if "main" not in self.state.updates:
            return None
        return ExportContent.from_updates(self.state.scene, self.state.updates.values())

    def _get_scene_key(self) -> SceneKey:
        return SceneKey(self._editor.document_id, self._editor.scene_index)

    def _measure_plot(self) -> PlotSize:
        grid_view = self.main_grid_view
        return PlotSize((grid_view.width(), grid_view.height()), grid_view.get_area_size())

    def _report_plot_size(self) -> None:
        if not (self.state.drag or self.plot.is_panning):  # a pane must not move under a drag
            self.splitter.fit_panes(self._is_presenting)
        self.dispatch_event(events.PlotResized(self._measure_plot()))

    def _report_progress(self) -> None:
        self.dispatch_event(events.ProgressReported(self.worker.fraction_done))

    def _toggle_computation(self) -> None:
        self.dispatch_event(events.ResumeRequested() if self.is_stopped else events.StopRequested())

    def _on_plot_painted(self) -> None:
        if self.snapshot:
            self.worker.report_first_paint()

    def _on_ranges_changed(self, _view_index: int, ranges: AxisRanges) -> None:
        self.dispatch_event(events.RangesAdjusted(ranges))
        self._editor.set_axis_ranges(ranges)

    def _on_plot_clicked(self, interaction: Interaction, x: float, y: float) -> None:
        if on_click := interaction.on_click:
            self._editor.apply_edits(on_click(x, y))
        elif find_rows := interaction.find_rows:
            self.rows_clicked.emit(find_rows(x, y))

    def _on_handle_dragged(
        self, interaction: Interaction, handle: str, index: int, x: float, y: float
    ) -> None:
        # Use the callback from the start of the drag: later ones already include its effect.
        on_drag = self.state.drag.on_drag if self.state.drag else interaction.on_drag
        if on_drag:
            self.dispatch_event(events.DragStarted(self.main_grid_view.get_ranges(), on_drag))
            self._editor.apply_edits(on_drag(handle, index, x, y))

    def dispatch_event(self, event: events.ViewEvent) -> None:
        """Reduce `event` into `state`, then update the worker and the widgets to match."""
        self.state = reduce_event(self.state, event)
        if self._is_rendering:  # the loop below is running, and renders the new state next
            return
        self._is_rendering = True
        try:
            while self._rendered_state is not self.state:
                old, new = self._rendered_state, self.state
                self._rendered_state = new
                with self.worker.pause_jobs():
                    self._update_worker(old, new)
                    self._render_scene(old, new)
                    self._render_results(old, new)
        finally:
            self._is_rendering = False

    def _update_worker(self, old: ViewState, new: ViewState) -> None:
        if new.last_cancelled_id != old.last_cancelled_id:
            self.worker.cancel_computations()
        if new.request and new.request is not old.request:
            self.worker.submit_computation(new.request)
            self._progress_timer.start()
        if new.redraw_request is not old.redraw_request:
            if not new.redraw_request:
                self.worker.cancel_redraws()
            else:
                self.worker.submit_redraw(new.redraw_request)
                if new.phase != "running":
                    self._progress_timer.start()
        if not new.is_busy:
            self._progress_timer.stop()

    def _render_scene(self, old: ViewState, new: ViewState) -> None:
        if bool(new.drag) != bool(old.drag):
            self._editor.history.set_grouping(bool(new.drag))
        if new.scene is not old.scene:
            self.row_window.hide()  # its predictions may be outdated
        if new.scene_key != old.scene_key:
            self.scene_switched.emit()
        if (new.scene_key, new.scene.task) != (old.scene_key, old.scene.task):
            interrupt_drags(self.window())
        if new.request is not old.request or new.side.supports_3d != old.side.supports_3d:
            self._view_form.show_rows(list(iter_view_rows(new.scene, new.side.supports_3d)))
        if new.request is not old.request:
            self.main_grid_view.set_reset_button_visible(new.has_user_ranges)
            row_count, selected_row = new.scene.row_count_and_index
            # The row of a guess appears after its first stroke, which a resize would distort.
            if not new.scene.view.repeat:
                row_count += bool(new.scene.guess) + has_baseline_row(new.scene.sample_config)
            if not new.drag:
                self.risk_table.reserve_rows(row_count, selected_row)
            self._update_part_visibility(new.scene)

    def _update_part_visibility(self, scene: Scene) -> None:
        has_side, has_formula = scene.is_shown("side"), scene.is_shown("formula")
        is_side_optional = is_bar_inline = False
        if self._is_presenting and has_panels(scene):
            has_formula &= "formula" in scene.reveal
            is_side_optional = has_side and not features_side_plot(scene)
            # Two panels beside a side plot may form a column, which is too narrow for the bar.
            panel_count = len(list_panel_specs(scene, len(scene.view.values) or 1))
            is_bar_inline = is_side_optional or not has_side or panel_count > 2
        self.splitter.has_side_plot, self.splitter.is_side_optional = has_side, is_side_optional
        # The panels need the height, and the options leave most of their row empty.
        layouts = self._plot_layout, self._options_layout
        source, target = layouts if is_bar_inline else layouts[::-1]
        if target.indexOf(self.playback_bar) < 0:
            move_widget(self.playback_bar, source, target, stretch=int(is_bar_inline))
            policy = QSizePolicy.Policy
            width_policy = policy.Preferred if is_bar_inline else policy.Ignored
            self._options_row.setSizePolicy(width_policy, policy.Fixed)
        if not is_side_optional:
            self.side_pane.setVisible(has_side)
        self.formula_strip.setVisible(has_formula)
        self.risk_table.setVisible(scene.is_shown("table"))
        self.results_card.update_visibility()
        if not self.state.drag:
            self.splitter.fit_panes(self._is_presenting)

    def _render_results(self, old: ViewState, new: ViewState) -> None:
        if new.main_plot and new.main_plot is not old.main_plot:
            self._render_main_plot(old.main_plot, new.main_plot)
        if new.side is not old.side:
            view_count = len(self.side_pane.grid_view.views)
            self.side_pane.show_content(new.side, bool(new.frozen_ranges) and new.side.freezes_axes)
            if len(self.side_pane.grid_view.views) != view_count:  # only one plot fits an inset
                self._report_plot_size()
        if new.table is not old.table:
            self.risk_table.show_table(new.table)
        if new.formula is not old.formula:
            self.formula_strip.show_formula(*new.formula)
        self.risk_table.setEnabled(not new.is_table_stale)
        self.formula_strip.setEnabled(not new.is_formula_stale)
        self.status_line.show_notes(new.notes)
        if (new.fraction_done, new.is_stopped) != (old.fraction_done, old.is_stopped):
            self.status_line.show_progress(new.fraction_done, new.is_stopped)

    def _render_main_plot(self, old: MainPlot | None, new: MainPlot) -> None:
        keep_ranges = range(len(new.content.grid.figures)) if new.keep_ranges else ()
        self._scale_main_grid(len(new.content.grid.figures))
        self.main_grid_view.show_grid(new.content, keep_ranges, new.keep_margins)
        self._report_plot_size()
        self.main_plot_shown.emit()
        if not new.update:
            self.playback_bar.show_snapshot(None)
        elif not old or new.update is not old.update:
            self.playback_bar.show_snapshot(new.update.snapshot)
            self.snapshot_shown.emit(new.update.snapshot)
