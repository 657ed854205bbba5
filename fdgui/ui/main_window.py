"""The main window, which creates and connects the panels and controllers."""

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QCloseEvent
from PySide6.QtWidgets import QHBoxLayout, QMainWindow, QVBoxLayout, QWidget

from engine.core.sample import TASKS
from fdgui.document.schema import Document
from fdgui.figures.interaction import RowTable
from fdgui.render.exception_guard import report_exceptions
from fdgui.ui.actions.appearance import AppearanceController
from fdgui.ui.actions.data_export import DataExportController
from fdgui.ui.actions.data_import import ImportController
from fdgui.ui.actions.drawing import DrawingController
from fdgui.ui.actions.experiment_commands import add_experiment_commands, add_history_commands
from fdgui.ui.actions.figure_export import FigureExportController
from fdgui.ui.actions.file_commands import FileController
from fdgui.ui.actions.glossary_links import GlossaryController
from fdgui.ui.actions.grid_menu import GridController
from fdgui.ui.actions.help_commands import add_help_commands
from fdgui.ui.actions.homework import add_homework_commands
from fdgui.ui.actions.lesson_commands import LessonController
from fdgui.ui.actions.presentation import PresentationBar
from fdgui.ui.actions.registry import ActionRegistry
from fdgui.ui.actions.reveal_commands import StepBar
from fdgui.ui.actions.scene_tabs import SceneTabBar
from fdgui.ui.controls.field_controls import commit_pending_text
from fdgui.ui.controls.tab_order import update_tab_order
from fdgui.ui.panels.sidebar import Sidebar

from .editor import DocumentEditor
from .error_reporter import ErrorReporter
from .paint_gate import PaintGate
from .window_state import restore_window_state, save_window_state
from .workspace import Workspace


class MainWindow(QMainWindow):
    def __init__(self, document: Document | None = None, scene_index: int = 0) -> None:
        super().__init__()
        self._paint_gate = PaintGate(self)
        self.appearance = AppearanceController(self)
        theme = self.appearance.theme
        self.is_interactive = False  # whether to prompt about unsaved changes on closing
        self._is_closed = False
        self.error_reporter = ErrorReporter(self)
        editor = self.editor = DocumentEditor(document or Document(), scene_index, self)
        self.sidebar = Sidebar(editor, theme)
        workspace = self.workspace = Workspace(editor, theme)
        editor.changed.connect(self._refresh_panels)

        commands = self.commands = ActionRegistry(self)
        add_history_commands(commands, editor)
        self.file_controller = FileController(self, editor, commands)
        self.import_controller = ImportController(self, editor, self.file_controller, commands)
        self.figure_export_controller = FigureExportController(
            self, editor, workspace, self.file_controller, commands
        )
        self.data_export_controller = DataExportController(
            self, editor, workspace, self.file_controller, self.import_controller, commands
        )
        add_homework_commands(self, editor, commands)
        commands.add_separator("file")
        commands.add_action("file", "quit", "&Quit", self.close, "Ctrl+Q")
        add_experiment_commands(commands, editor, workspace, self.import_controller.switch_task)
        self.drawing_controller = DrawingController(editor, workspace, commands, theme)
        self.grid_controller = GridController(editor, workspace, self.sidebar, commands)
        self.scene_tabs = SceneTabBar(editor, commands, self.file_controller)
        commands.add_separator("view")
        self.step_bar = StepBar(editor, commands)
        self.presentation_bar = PresentationBar(self, editor, self.appearance, commands)
        self.appearance.add_commands(commands)
        self.lesson_controller = LessonController(
            editor, self.file_controller, self.sidebar, commands
        )
        self.glossary_controller = GlossaryController(self, self.sidebar, workspace, commands)
        add_help_commands(self, commands)
        commands.fill_toolbar(
            [f"task.{task}" for task in TASKS],
            ["new_sample", "view.repeat", "contest"],
            ["lessons", "present", "import", "copy", "export"],
        )
        self._build_layout()

        self.sidebar.columns_button.clicked.connect(self.import_controller.choose_columns)
        self.sidebar.test_button.clicked.connect(commands["test_table"].trigger)
        self.sidebar.predict_button.clicked.connect(commands["predict"].trigger)
        self.sidebar.dragging_changed.connect(workspace.set_dragging)
        workspace.snapshot_shown.connect(self.sidebar.show_snapshot)
        workspace.scene_switched.connect(self._paint_gate.suspend_painting)
        workspace.main_plot_shown.connect(self._paint_gate.resume_painting)
        self._paint_gate.resumed.connect(self._refresh_sidebar)
        workspace.rows_clicked.connect(self._show_clicked_rows)
        workspace.worker.main_plot_painted.connect(self.sidebar.notes_view.report_plot_painted)
        self.appearance.changed.connect(self._apply_appearance)
        self.presentation_bar.typing_finished.connect(workspace.plot.setFocus)
        self.presentation_bar.toggled.connect(self._on_presentation_toggled)
        if self.appearance.font_scale != 1:
            self._apply_appearance()
        restore_window_state(self, workspace.splitter)
        self._refresh_panels()
        workspace.plot.setFocus()

    def _show_clicked_rows(self, rows: RowTable | None) -> None:
        self.workspace.row_window.show_rows(rows and self.import_controller.identify_rows(rows))

    def _build_layout(self) -> None:
        central_widget, workspace_layout = QWidget(), QVBoxLayout()
        self._workspace_layout = workspace_layout
        workspace_layout.setSpacing(2)
        workspace_layout.addWidget(self.lesson_controller.start_banner)
        tab_layout = QHBoxLayout()
        tab_layout.addWidget(self.scene_tabs, 1)
        tab_layout.addWidget(self.lesson_controller.navigation_bar, 0, Qt.AlignmentFlag.AlignRight)
        workspace_layout.addLayout(tab_layout)
        workspace_layout.addWidget(self.step_bar)
        workspace_layout.addWidget(self.workspace, 1)
        body_layout, main_layout = QHBoxLayout(), QVBoxLayout(central_widget)
        main_layout.setContentsMargins(0, 0, 0, 0)
        main_layout.setSpacing(0)
        main_layout.addWidget(self.presentation_bar)
        main_layout.addLayout(body_layout, 1)
        body_layout.setContentsMargins(0, 0, 0, 0)
        body_layout.setSpacing(0)
        sidebar_layout = QVBoxLayout()
        sidebar_layout.addWidget(self.sidebar, 1)
        sidebar_layout.addWidget(self.workspace.results_card)
        body_layout.addLayout(sidebar_layout)
        body_layout.addLayout(workspace_layout, 1)
        self.setCentralWidget(central_widget)
        screen_size = self.screen().availableSize()
        self.resize(
            max(min(1500, screen_size.width()), 940), max(min(900, screen_size.height() - 30), 480)
        )

    def _refresh_panels(self) -> None:
        with self.workspace.worker.pause_jobs():
            self._update_sidebar_visibility()
            scene_key = self.workspace.state.scene_key
            self.workspace.refresh_scene()
            # After a scene switch, `_refresh_sidebar` follows the paint of the main plot.
            if self.workspace.state.scene_key == scene_key:
                self.sidebar.refresh_forms()

    def _refresh_sidebar(self) -> None:
        with self.workspace.worker.pause_jobs():
            self.sidebar.refresh_forms()
        self.sidebar.notes_view.report_plot_painted()

    def _update_sidebar_visibility(self) -> None:
        is_shown = self.editor.scene.is_shown("sidebar")
        self.sidebar.setVisible(is_shown)
        is_presenting = self.presentation_bar.is_presenting
        margin = 4 if is_presenting else 8
        self._workspace_layout.setContentsMargins(0 if is_shown else margin, margin, margin, margin)
        self.workspace.set_presenting(is_presenting, is_shown)

    def _apply_appearance(self) -> None:
        theme = self.appearance.theme
        self.sidebar.set_theme(theme)
        self.workspace.set_theme(theme)
        self.workspace.set_font_scale(self.appearance.font_scale)
        self.drawing_controller.set_theme(theme)

    def _on_presentation_toggled(self) -> None:
        self.scene_tabs.set_presenting(self.presentation_bar.is_presenting)
        self.lesson_controller.set_presenting(self.presentation_bar.is_presenting)
        self.step_bar.set_presenting(self.presentation_bar.is_presenting)
        self.sidebar.has_title = not self.presentation_bar.is_presenting
        self.workspace.tool_bar.setVisible(not self.presentation_bar.is_presenting)
        self._update_sidebar_visibility()
        self.workspace.plot.setFocus()

    @report_exceptions
    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.UpdateRequest:
            with self.workspace.worker.pause_jobs():  # Qt paints the whole window in this event
                return not self._paint_gate.admit_paint() or super().event(event)
        return super().event(event)

    @report_exceptions
    def focusNextPrevChild(self, forward: bool) -> bool:
        update_tab_order(
            self.commands.toolbar,
            self.sidebar,
            self.workspace.results_card,
            self.lesson_controller.start_banner,
            self.scene_tabs,
            self.lesson_controller.navigation_bar,
            self.step_bar,
            self.workspace,
        )
        return super().focusNextPrevChild(forward)

    def close_without_prompt(self) -> None:
        """Close the window. Unsaved changes stay in the autosave, for recovery."""
        self.is_interactive = False
        self.close()

    @report_exceptions
    def closeEvent(self, event: QCloseEvent) -> None:
        if self._is_closed:
            return
        commit_pending_text(self)
        if self.is_interactive and not self.file_controller.confirm_close():
            event.ignore()
            return
        self._is_closed = True
        if not self.presentation_bar.is_presenting:
            save_window_state(self, self.workspace.splitter)
        self.workspace.worker.close()
        self.file_controller.stop_autosave(discard_changes=self.is_interactive)
