"""The figure export commands. The export modules are imported lazily, for a faster start-up."""

from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QMainWindow

from engine.core.errors import Refusal
from engine.core.progress import Cancelled
from fdgui.ui.dialogs.export_targets import FIGURE_TARGET, GIF_TARGET, PAGES_TARGET
from fdgui.ui.editor import DocumentEditor
from fdgui.ui.jobs.modal_job import run_modal_job
from fdgui.ui.workspace import Workspace

from .file_commands import FileController
from .registry import ActionRegistry

if TYPE_CHECKING:
    from fdgui.export.options import ExportOptions
    from fdgui.ui.dialogs.figure_exporter import FigureExporter


class FigureExportController:
    def __init__(
        self,
        window: QMainWindow,
        editor: DocumentEditor,
        workspace: Workspace,
        file_controller: FileController,
        commands: ActionRegistry,
    ) -> None:
        self._window, self._editor, self._workspace = window, editor, workspace
        self._file_controller = file_controller
        for name, text, target, shortcut, help_text in (
            ("export", "&Export Figure…", FIGURE_TARGET, "Ctrl+E", "Save the figure for a slide."),
            (
                "export_gif",
                "Export Ani&mation…",
                GIF_TARGET,
                "",
                "Save the fit in motion, as a GIF.",
            ),
            ("export_all", "Export Every S&cene…", PAGES_TARGET, "", "Save slides or a handout."),
        ):
            commands.add_action(
                "file", name, text, partial(self._show_export_dialog, target), shortcut, help_text
            )
        commands["export"].setIconText("Export")
        help_text = "Put the figure on the clipboard, as it was last exported."
        commands.add_action(
            "edit", "copy", "&Copy Figure", self._copy_figure, "Ctrl+Shift+C", help_text
        )

    def _create_exporter(self, options: ExportOptions) -> FigureExporter:
        from fdgui.export.animation import list_animation_parameters
        from fdgui.export.content import ExportContent
        from fdgui.ui.dialogs.figure_exporter import FigureExporter

        scene, content = self._editor.scene, self._workspace.build_export_content()
        is_stale = self._workspace.is_busy or self._workspace.is_stopped
        # An unfinished study is exported as it is, with a caveat. Anything else is computed first.
        if not content or (is_stale and not self._workspace.study_result):
            job = partial(ExportContent.from_scene, scene, options)
            content = run_modal_job(self._window, "Finishing the figure…", job)
        assert content.snapshot
        return FigureExporter(
            self._window,
            self._editor.document,
            content,
            list_animation_parameters(scene, content.snapshot),
            self._file_controller.input_files,
        )

    def _show_export_dialog(self, target: str) -> None:
        from fdgui.export.options import ExportOptions
        from fdgui.ui.dialogs.export_dialog import ExportDialog
        from fdgui.ui.dialogs.figure_exporter import ExportSettings

        with suppress(Cancelled):
            try:
                dialog = ExportDialog(
                    self._create_exporter(ExportOptions(plots="both")),
                    ExportSettings.load_last_used(),
                    target,
                    self._window,
                )
            except Refusal as error:
                self._workspace.show_status_message(f"There is no figure to export. {error}")
                return
            if dialog.exec():
                dialog.export_settings.save_as_last_used()
                self._workspace.show_status_message(dialog.status_message)
            dialog.deleteLater()

    def _copy_figure(self) -> None:
        from fdgui.ui.dialogs.figure_exporter import ExportSettings

        with suppress(Cancelled):
            try:
                export_settings = ExportSettings.load_last_used()
                self._workspace.show_status_message(
                    self._create_exporter(export_settings.options).copy_to_clipboard(
                        self._window, export_settings
                    )
                )
            except Refusal as error:
                self._workspace.show_status_message(f"Nothing was copied. {error}")
