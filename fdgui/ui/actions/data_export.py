"""The commands that export a scene's data and results as CSV or as a Python script."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QMainWindow

from engine.core.errors import Refusal
from engine.core.progress import Cancelled, track_subtask
from engine.experiments.runner import ExperimentRunner
from engine.experiments.snapshot import RunSnapshot
from fdgui.document.schema import Scene
from fdgui.document.serialization import save
from fdgui.storage.atomic_write import encode_csv, write_atomically
from fdgui.storage.output_paths import check_output_paths
from fdgui.ui.dialogs import prompts
from fdgui.ui.editor import DocumentEditor
from fdgui.ui.jobs.modal_job import run_modal_job
from fdgui.ui.workspace import Workspace

from .data_import import ImportController
from .file_commands import FileController
from .registry import ActionRegistry

_CSV_FILTER = "Table (*.csv)"
_TABLE_TITLES = {
    "sample": "&Sample",
    "fitted": "&Fitted Values",
    "coefficients": "&Coefficients",
    "risks": "Table of &Risks",
}


class DataExportController:
    def __init__(
        self,
        window: QMainWindow,
        editor: DocumentEditor,
        workspace: Workspace,
        file_controller: FileController,
        import_controller: ImportController,
        commands: ActionRegistry,
    ) -> None:
        self._window, self._editor, self._workspace = window, editor, workspace
        self._file_controller, self._import_controller = file_controller, import_controller
        help_text = "Save each learner's predictions for the rows of a table."
        commands.add_action(
            "file", "predict", "Predict &for a Table…", self._save_predictions, help_text=help_text
        )
        help_text = "Copy a script that gives this scene's numbers."
        commands.add_action(
            "file", "copy_python", "Copy as P&ython", self._copy_script, help_text=help_text
        )
        commands.menus["csv"] = commands.menus["file"].addMenu("Save as CS&V")
        for name, title in _TABLE_TITLES.items():
            commands.add_action(
                "csv", f"save_{name}", f"{title}…", partial(self._save_csv_table, name)
            )
        commands.add_action("csv", "save_study", "Study's &Table…", self._save_study)

    def _copy_script(self) -> None:
        from fdgui.export.python_script import build_data_document, generate_script, needs_data_file

        scene, path = self._editor.scene, None
        status_message = "Copied the scene as a Python script."
        if needs_data_file(scene):
            title = "The points are too many to copy: save them for the script"
            if not (
                path := prompts.prompt_save_path(self._window, title, "points", "Document (*.toml)")
            ):
                return
            if not self._run_write_job(path, partial(save, build_data_document(scene), path)):
                return
            status_message += f" It reads the points from {path.name}."
        QGuiApplication.clipboard().setText(
            generate_script(scene, self._get_current_snapshot(), path)
        )
        self._workspace.show_status_message(status_message)

    def _save_csv_table(self, table_name: str) -> None:
        from fdgui.export.csv_tables import CSV_TABLES

        scene, title = self._editor.scene, _TABLE_TITLES[table_name].replace("&", "").lower()
        if reason := scene.sample_config.get_validation_error():
            self._workspace.show_status_message(f"There is nothing to save. {reason}")
        elif path := prompts.prompt_save_path(
            self._window, f"Save the {title}", table_name, _CSV_FILTER
        ):
            # A study does not compute the risks of the displayed sample.
            displayed_snapshot = (
                None
                if table_name == "risks" and scene.view.repeat
                else self._get_current_snapshot()
            )

            def write_table() -> None:
                with track_subtask(0, 2):
                    snapshot = displayed_snapshot or _compute_snapshot(scene, table_name)
                with track_subtask(1, 2):
                    write_atomically(path, encode_csv(CSV_TABLES[table_name](snapshot)))

            if self._run_write_job(path, write_table):
                self._workspace.show_status_message(f"Saved the {title} in {path.name}.")

    def _save_predictions(self) -> None:
        from fdgui.export.prediction_table import build_prediction_columns, encode_prediction_csv

        scene = self._editor.scene
        if reason := scene.sample_config.get_validation_error():
            self._workspace.show_status_message(f"There is no fit to predict with. {reason}")
            return
        displayed_snapshot = self._get_current_fits()
        names = (displayed_snapshot or _compute_snapshot(scene, "sample")).sample.names
        dialog = self._import_controller.prompt_matching_table("Predict for a table", names)
        if not (dialog and (matched := dialog.matched)):
            return
        name = f"{prompts.to_file_name(Path(matched.table.name).stem)}-predictions"
        path = prompts.prompt_save_path(self._window, "Save the predictions", name, _CSV_FILTER)
        if not path:
            return
        displayed_snapshot = self._get_current_fits()  # they may have finished meanwhile

        def write_predictions() -> None:
            with track_subtask(0, 3):
                snapshot = displayed_snapshot or _compute_snapshot(scene, "fitted")
            with track_subtask(1, 3):
                columns = build_prediction_columns(snapshot, matched)
            with track_subtask(2, 3):
                write_atomically(path, encode_prediction_csv(matched, columns))

        if self._run_write_job(path, write_predictions):
            self._workspace.show_status_message(f"Saved the predictions in {path.name}.")

    def _save_study(self) -> None:
        from fdgui.figures.studies.summary_table import iter_study_csv_rows

        if not (result := self._workspace.study_result):
            self._workspace.show_status_message("There is no study to save. Turn on Repeat first.")
        elif (
            path := prompts.prompt_save_path(
                self._window, "Save the study's table", "study", _CSV_FILTER
            )
        ) and self._run_write_job(
            path, partial(write_atomically, path, encode_csv(iter_study_csv_rows(result)))
        ):
            self._workspace.show_status_message(
                f"Saved {path.name}, with {result.repeats:,} repetitions."
            )

    def _get_current_snapshot(self) -> RunSnapshot | None:
        """Return the displayed snapshot, or None if it may be stale."""
        workspace = self._workspace
        return None if workspace.is_busy or workspace.is_stopped else workspace.snapshot

    def _get_current_fits(self) -> RunSnapshot | None:
        """Return a snapshot with the current scene's fits, whose risks may still be pending."""
        update = self._workspace.state.updates.get("main")
        return self._get_current_snapshot() or (update.snapshot if update else None)

    def _run_write_job(self, path: Path, job: Callable[[], None]) -> bool:
        try:
            check_output_paths([path], self._file_controller.input_files)
            with suppress(Cancelled):
                run_modal_job(self._window, f"Saving {path.name}…", job)
                return True
        except Refusal as error:
            prompts.show_warning(self._window, "Nothing was saved.", str(error))
        return False


def _compute_snapshot(scene: Scene, table_name: str) -> RunSnapshot:
    """Run `scene` only as far as the CSV table `table_name` requires."""
    runner = ExperimentRunner()
    if table_name == "sample":
        return runner.get_evaluator(scene).build_snapshot(scene)
    resolved_scene = runner.expand_comparison(scene)
    snapshots = runner.run(
        resolved_scene, None if scene.view.repeat else resolved_scene.candidate_selection
    )
    fit_snapshot = next(snapshots)
    return next(snapshots) if table_name == "risks" else fit_snapshot
