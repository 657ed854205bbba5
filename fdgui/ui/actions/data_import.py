"""Import tables and open documents from the menu, by drag and drop, or from the clipboard."""

from collections import deque
from contextlib import suppress
from copy import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QMimeData, QObject, Qt, QTimer
from PySide6.QtGui import QDropEvent, QGuiApplication, QKeySequence
from PySide6.QtWidgets import QMainWindow

from engine.core.errors import Refusal
from engine.core.progress import Cancelled
from engine.core.sample import ColumnNames, Task
from engine.sources.points import Points
from engine.sources.sample_edits import SampleEdits
from fdgui.document import stored_datasets
from fdgui.figures.interaction import RowTable
from fdgui.render.exception_guard import report_exceptions
from fdgui.ui.dialogs import prompts
from fdgui.ui.editor import DocumentEditor
from fdgui.ui.jobs.modal_job import run_modal_job

from .file_commands import OPENABLE_SUFFIXES, FileController
from .registry import ActionRegistry

if TYPE_CHECKING:
    from fdgui.tables import ImportedTable, ReadOptions
    from fdgui.ui.dialogs.match_dialog import MatchDialog

type _RetainedTable = tuple[ImportedTable, set[int]]

_MAX_RETAINED_TABLES = 3  # bounds the memory; an older table offers only its chosen columns
_TEST_TABLE_HELP = "Score the fits on a second table with the same column names."


class ImportController(QObject):
    def __init__(
        self,
        window: QMainWindow,
        editor: DocumentEditor,
        file_controller: FileController,
        commands: ActionRegistry,
    ) -> None:
        super().__init__(window)
        self._window, self._editor, self._file_controller = window, editor, file_controller
        # Each imported table, with the hashes of the `Points` that were chosen from it.
        self._retained_tables = deque[_RetainedTable](maxlen=_MAX_RETAINED_TABLES)
        # Likewise each test table, with the hashes of the `test_rows` that were matched from it.
        self._test_tables = deque[_RetainedTable](maxlen=_MAX_RETAINED_TABLES)
        help_text = "Learn from a table of your own."
        commands.add_action(
            "file", "import", "&Import…", self._prompt_import_file, "Ctrl+I", help_text
        )
        self._test_action = commands.add_action(
            "file", "test_table", "", self._toggle_test_table, help_text=_TEST_TABLE_HELP
        )
        editor.changed.connect(self._update_test_action)
        self._update_test_action()
        self._remove_table_menu = commands.menus["file"].addMenu("Remove a &Table")
        self._remove_table_menu.setObjectName("remove_table")
        commands.menus["file"].aboutToShow.connect(self._populate_remove_table_menu)
        commands.add_action(
            "edit", "paste", "&Paste Data…", self._paste_data, QKeySequence.StandardKey.Paste
        )
        window.setAcceptDrops(True)
        window.installEventFilter(self)

    def import_table(self, source: Path | str) -> None:
        from fdgui.ui.dialogs.import_dialog import ImportDialog

        dialog = ImportDialog(source, self._editor.scene.task, self._window)
        if dialog.exec() and dialog.points and dialog.table is not None:
            self._editor.set_imported_data(dialog.points, dialog.task)
            self.retain_table(dialog.table)
            if isinstance(source, Path):
                self._file_controller.record_imported_file(source)
        dialog.deleteLater()

    def retain_table(self, table: ImportedTable) -> None:
        """Keep `table`, the source of the current scene's data, for `choose_columns`."""
        if isinstance(points := self._editor.scene.data, Points):
            self._retained_tables.appendleft((table, {_hash_columns(points)}))

    def switch_task(self, task: Task) -> None:
        """Switch to `task`. If the table's columns cannot serve it, select columns that can."""
        scene = self._editor.scene
        points = scene.data
        if (
            not isinstance(points, Points)
            or points.get_validation_error(scene.task)
            or not points.get_validation_error(task)
            or any(state.task == task for state in scene.other_tasks)
        ):
            self._editor.set_task(task)
            return
        from fdgui.tables import convert_table

        entry = self._find_source_table(points)
        try:
            convert = partial(convert_table, entry[0], task)
            new_points = run_modal_job(self._window, "Choosing columns…", convert).points
            new_points, notes = self._rematch_test_table(points, new_points)
        except Refusal:
            self._editor.set_task(task)
        except Cancelled:
            pass
        else:
            self._retain_columns(entry, new_points)
            self._editor.set_task(task, new_points, [_format_columns_note(new_points), *notes])

    def _find_source_table(self, points: Points) -> _RetainedTable:
        """Return the entry of the imported table of `points`, or else one of its saved columns."""
        from fdgui.tables import build_saved_table

        key = _hash_columns(points)
        return _find_entry(self._retained_tables, key) or (build_saved_table(points), {key})

    def _retain_columns(self, entry: _RetainedTable, points: Points) -> None:
        entry[1].add(_hash_columns(points))
        if not any(entry is retained for retained in self._retained_tables):
            self._retained_tables.appendleft(entry)

    def choose_columns(self) -> None:
        """Reopen the choice of columns, on the imported table or else on the saved columns."""
        from fdgui.ui.dialogs.import_dialog import ImportDialog

        scene = self._editor.scene
        if not isinstance(points := scene.data, Points):
            return
        if points.rows.array.shape[1:] != (len(points.inputs) + bool(points.output),):
            self._editor.status_message_posted.emit(points.get_validation_error(scene.task))
            return
        entry = self._find_source_table(points)
        dialog = ImportDialog(entry[0], scene.task, self._window, current_points=points)
        old_choice = points.without_test_rows(), scene.task
        if dialog.exec() and dialog.points and (dialog.points, dialog.task) != old_choice:
            with suppress(Cancelled):
                new_points, notes = self._rematch_test_table(points, dialog.points)
                self._editor.replace_columns(new_points, dialog.task, notes)
                self._retain_columns(entry, new_points)
        dialog.deleteLater()

    def retain_test_table(self, table: ImportedTable) -> None:
        """Keep `table`, the source of the current scene's test rows, for `choose_columns`."""
        if isinstance(points := self._editor.scene.data, Points):
            self._test_tables.appendleft((table, {hash(points.test_rows)}))

    def identify_rows(self, rows: RowTable) -> RowTable:
        """Return `rows` with their file row numbers and IDs, if the imported table is retained."""
        scene = self._editor.scene
        if not isinstance(points := scene.data, Points):
            return rows
        from fdgui.ui.panels.row_identifiers import add_row_identifiers

        if rows.is_test:
            entry, edits = _find_entry(self._test_tables, hash(points.test_rows)), SampleEdits()
        else:
            entry, edits = _find_entry(self._retained_tables, _hash_columns(points)), scene.edits
        return add_row_identifiers(rows, entry[0], points, edits) if entry else rows

    def prompt_matching_table(
        self, title: str, training: Points | ColumnNames
    ) -> MatchDialog | None:
        """Ask for a table with the columns of `training`. Return its dialog, if accepted."""
        from fdgui.ui.dialogs.match_dialog import MatchDialog

        if not (path := self._prompt_table_path(title)):
            return None
        task, options = self._editor.scene.task, self._get_training_options()
        dialog = MatchDialog(path, training, task, options, self._window)
        is_accepted = dialog.exec()
        dialog.deleteLater()
        if not is_accepted:
            return None
        self._file_controller.record_imported_file(path)
        return dialog

    def _get_training_options(self) -> ReadOptions:
        from fdgui.tables import ReadOptions

        data = self._editor.scene.data
        entry = isinstance(data, Points) and _find_entry(self._retained_tables, _hash_columns(data))
        return entry[0].columns[0].context.options if entry else ReadOptions()

    def _update_test_action(self) -> None:
        data = self._editor.scene.data
        has_test_rows = isinstance(data, Points) and bool(data.test_rows)
        self._test_action.setText("Remove Test Ta&ble" if has_test_rows else "Add Test Ta&ble…")
        self._test_action.setEnabled(isinstance(data, Points) and bool(data.rows))

    def _toggle_test_table(self) -> None:
        scene = self._editor.scene
        if not isinstance(points := scene.data, Points):
            return
        if points.test_rows:
            self._editor.set_field("data", points.without_test_rows())
        elif reason := points.get_validation_error(scene.task):
            self._editor.status_message_posted.emit(reason)
        elif dialog := self.prompt_matching_table("Add a test table", points):
            assert dialog.points and dialog.table is not None
            self._editor.set_field("data", dialog.points)
            self.retain_test_table(dialog.table)

    def _rematch_test_table(self, old: Points, new: Points) -> tuple[Points, list[str]]:
        """Return `new` with the test table of `old`, or else without it and with the reason."""
        from fdgui.tables import attach_test_table, build_saved_table

        if not old.test_rows:
            return new, []
        entry = _find_entry(self._test_tables, hash(old.test_rows))
        if entry and entry[0].header_row_number:
            table = entry[0]
        else:  # a table with no header is matched by position, which is wrong for other columns
            table = build_saved_table(replace(old, rows=old.test_rows))
            table = replace(table, header_row_number=1)
        try:
            match = partial(attach_test_table, new, table)
            new = run_modal_job(self._window, "Matching the test table…", match)[0]
        except Refusal as error:
            return new, [f"The test table is removed; Undo brings it back. {error}"]
        if entry:
            entry[1].add(hash(new.test_rows))
        return new, []

    @report_exceptions
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not isinstance(event, QDropEvent) or not (sources := _extract_sources(event.mimeData())):
            return False
        event.setDropAction(Qt.DropAction.CopyAction)  # a move would delete the original
        event.accept()
        if event.type() == QEvent.Type.Drop:
            # Deferred, or the drag's source application would block until the dialog closes.
            QTimer.singleShot(0, self, partial(self.open_or_import, sources))
        return True

    def _populate_remove_table_menu(self) -> None:
        self._remove_table_menu.clear()
        for name, table in stored_datasets.collect_tables(*self._editor.document.scenes).items():
            action = self._remove_table_menu.addAction(name.replace("&", "&&"))
            action.triggered.connect(
                lambda _=False, selected_table=table: self._editor.remove_table(selected_table)
            )
        self._remove_table_menu.setEnabled(not self._remove_table_menu.isEmpty())

    def open_or_import(self, sources: list[Path | str]) -> None:
        source = sources[0]
        if len(sources) > 1:
            self._editor.status_message_posted.emit(
                f"That is {len(sources)} files. Bring in one at a time."
            )
        elif isinstance(source, Path) and source.suffix.lower() in OPENABLE_SUFFIXES:
            self._file_controller.open_file(source)
        else:
            self.import_table(source)

    def _prompt_import_file(self) -> None:
        if path := self._prompt_table_path("Import a table"):
            self.import_table(path)

    def _prompt_table_path(self, title: str) -> Path | None:
        from fdgui.tables import FILE_PATTERNS

        return prompts.prompt_open_path(self._window, title, f"Tables ({' '.join(FILE_PATTERNS)})")

    def _paste_data(self) -> None:
        if sources := _extract_sources(QGuiApplication.clipboard().mimeData()):
            self.open_or_import(sources)
        else:
            self._editor.status_message_posted.emit(
                "There is nothing to paste. Copy some cells first."
            )


def _format_columns_note(points: Points) -> str:
    output = f"Output: {points.output}. " * bool(points.output)
    return f"{output}Inputs: {', '.join(points.inputs)}. “Columns…” changes them."


def _hash_columns(points: Points) -> int:
    # The Data panel may change `missing` and the test table.
    return hash(replace(points.without_test_rows(), missing="impute"))


def _find_entry(entries: deque[_RetainedTable], key: int) -> _RetainedTable | None:
    return next((entry for entry in entries if key in entry[1]), None)


def _extract_sources(mime_data: QMimeData | None) -> list[Path | str]:
    """Return the local file paths in `mime_data`, or else its text. Remote URLs are ignored."""
    if mime_data is None:
        return []
    if mime_data.hasUrls():
        return [Path(url.toLocalFile()) for url in mime_data.urls() if url.isLocalFile()]
    return [mime_data.text()] if mime_data.text().strip() else []
