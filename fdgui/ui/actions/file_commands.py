"""The document's file commands: new, open, save, autosave and recovery."""

from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent, QObject, QTimer, Signal
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QMainWindow

from engine.core.errors import Refusal
from engine.core.progress import Cancelled
from fdgui.document.erased_rows import ErasedRows
from fdgui.document.hidden_data import (
    HiddenData,
    append_hidden_data_as_scenes,
    describe_user_data,
    find_hidden_data,
    strip_hidden_data,
)
from fdgui.document.lesson_changes import has_authored_changes
from fdgui.document.lessons import find_lesson_name
from fdgui.document.reveal import strip_steps
from fdgui.document.schema import Document, strip_selection
from fdgui.document.serialization import load, save
from fdgui.render.exception_guard import report_exceptions
from fdgui.storage.embedded_scene import EMBEDDING_SUFFIXES
from fdgui.storage.output_paths import InputFiles, check_output_paths
from fdgui.ui.app_storage import open_settings
from fdgui.ui.controls.field_controls import commit_pending_text
from fdgui.ui.dialogs import prompts
from fdgui.ui.editor import DocumentEditor
from fdgui.ui.jobs.autosave import (
    AutosaveFile,
    AutosaveMetadata,
    Autosaver,
    claim_orphaned_autosaves,
)
from fdgui.ui.jobs.modal_job import run_modal_job

from .registry import ActionRegistry

DOCUMENT_FILTER = "fdgui document (*.toml)"
OPENABLE_SUFFIXES = (".toml", *EMBEDDING_SUFFIXES)
_OPEN_FILTER = f"Documents and exported figures (*{' *'.join(OPENABLE_SUFFIXES)})"
_MAX_RECENT_FILES = 10
_AUTOSAVE_DELAY_MS = 1000  # a crash loses at most this much work, plus the write time


class FileController(QObject):
    saved_state_changed = Signal()

    def __init__(
        self, window: QMainWindow, editor: DocumentEditor, commands: ActionRegistry
    ) -> None:
        super().__init__(window)
        self._window, self._editor = window, editor
        self.path: Path | None = None
        self._figure_path: Path | None = None  # an opened PNG or SVG, which Save cannot replace
        self._imported_files: dict[Path, str] = {}
        self._omitted_data: set[Hashable] = set()  # keys of what the last save left out
        self._fallback_name = "Untitled"
        self._saved_document: Document | None = strip_selection(editor.document)
        self.original_document: Document | None = editor.document  # as opened or last saved
        self.lesson_name: str | None = None  # set until the lesson is saved to a file
        # (mtime, size) at the last read or write
        self._file_signature: tuple[int, int] | None = None
        self._is_externally_changed = False  # deleted or modified by another program
        self._autosaver, self._autosaved_document = Autosaver(), editor.document
        self._autosave_timer = QTimer(self, singleShot=True, interval=_AUTOSAVE_DELAY_MS)
        self._autosave_timer.timeout.connect(self._write_autosave)

        standard_keys = QKeySequence.StandardKey
        commands.add_action("file", "new", "&New", self.create_document, standard_keys.New)
        commands.add_action("file", "open", "&Open…", self._prompt_open_file, standard_keys.Open)
        help_text = "Open one of the chapter's lessons."
        commands.add_action(
            "file", "lessons", "&Lessons…", self._prompt_open_lesson, "Ctrl+L", help_text
        )
        self._recent_menu = commands.menus["file"].addMenu("Open &Recent")
        self._recent_menu.setObjectName("recent")
        commands.menus["file"].aboutToShow.connect(self._populate_recent_menu)
        commands.add_action(
            "file", "recover", "Recover &Unsaved Work…", partial(self.offer_recovery, True)
        )
        commands.add_action("file", "save", "&Save", self.save_document, standard_keys.Save)
        commands.add_action("file", "save_as", "Save &As…", self.save_as, "Ctrl+Shift+S")
        commands.add_separator("file")
        editor.changed.connect(self._on_document_changed)
        window.installEventFilter(self)
        self._on_document_changed()

    @property
    def is_modified(self) -> bool:
        if self.lesson_name and self.original_document:
            return has_authored_changes(self._editor.document, self.original_document)
        return (
            self._is_externally_changed
            or strip_selection(self._editor.document) != self._saved_document
        )

    @property
    def display_name(self) -> str:
        return self.path.stem if self.path else self._fallback_name

    @property
    def input_files(self) -> InputFiles:
        """The files that no export may replace."""
        descriptions = {
            self.path: "the open document",
            self._figure_path: "the figure that the open document was read from",
        }
        return self._imported_files | {path: text for path, text in descriptions.items() if path}

    def record_imported_file(self, path: Path) -> None:
        self._imported_files[path.absolute()] = "a table that was imported in this window"

    @report_exceptions
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.WindowActivate:  # another program may have changed the file
            self._check_external_change()
        return False

    def set_saved_state(
        self,
        saved_document: Document | None,
        path: Path | None,
        name: str = "Untitled",
        *,
        defers_autosave: bool = False,
    ) -> None:
        """Record `saved_document` as the content of `path`.

        A lesson has a `name` but no `path`. The `path` of a figure does not become `self.path`.
        """
        path = path and path.absolute()
        is_figure = path and path.suffix.lower() in EMBEDDING_SUFFIXES
        self.path, self._figure_path = (None, path) if is_figure else (path, None)
        self._fallback_name, self._omitted_data = name, set()
        self._saved_document = saved_document and strip_selection(saved_document)
        self.original_document = saved_document
        self.lesson_name = None if path else find_lesson_name(saved_document)
        self._file_signature, self._is_externally_changed = _read_file_signature(self.path), False
        if self.path:
            _save_recent_paths([self.path, *_load_recent_paths()])
        self._on_document_changed()
        if defers_autosave:
            self._autosave_timer.start()
        else:
            self._write_autosave()
        self.saved_state_changed.emit()

    def create_document(self) -> None:
        self.open_without_file(Document(), "Untitled")

    def open_without_file(self, document: Document, name: str, scene_index: int = 0) -> bool:
        """Open `document`, which has no file, as `name`. Return False if the user cancels."""
        if is_confirmed := self.confirm_close():
            self.lesson_name = None  # or the new scene would count as seen in the old lesson
            self._editor.open_document(document, scene_index)
            self.set_saved_state(document, None, name)
        return is_confirmed

    def open_file(self, path: Path) -> None:
        if not (document := self._load_document(path)):
            return
        signature = _read_file_signature(path)
        if not self.confirm_close():
            return
        if signature != _read_file_signature(path):  # the prompt's Save has just overwritten it
            document = self._load_document(path)
        if not document:
            return
        self._editor.open_document(document)
        self.set_saved_state(document, path, path.stem)

    def save_document(self) -> bool:
        if not self.path:
            return self.save_as()
        if _read_file_signature(self.path) not in (None, self._file_signature):
            answer = prompts.prompt_choice(
                self._window,
                f"“{self.path.name}” has been changed since it was opened here.",
                "Saving will replace those changes.",
                ("Save As…", "Replace"),
            )
            if answer != "Replace":
                return bool(answer) and self.save_as()
        return self.save_to(self.path)

    def save_as(self) -> bool:
        path = prompts.prompt_save_path(
            self._window,
            "Save",
            str(self.path or prompts.to_file_name(self.display_name)),
            DOCUMENT_FILTER,
        )
        return bool(path and self.save_to(path))

    def save_to(self, path: Path) -> bool:
        """Save the data that the scenes show, after asking about any other."""
        document = self._editor.document
        hidden_items = find_hidden_data(document)
        try:
            check_output_paths([path], self._imported_files)
            if self._confirm_keeping_hidden_data(hidden_items, path):
                document, hidden_items = append_hidden_data_as_scenes(document), []
            write_file = partial(save, strip_steps(strip_hidden_data(document)), path)
            run_modal_job(self._window, f"Saving {path.name}…", write_file)
        except Refusal as error:
            prompts.show_warning(self._window, "The document was not saved.", str(error))
            return False
        except Cancelled:
            return False
        if new_scenes := document.scenes[len(self._editor.document.scenes) :]:
            self._editor.append_scenes(new_scenes)
        self.set_saved_state(document, path)
        self._omitted_data = _to_data_keys(hidden_items)
        descriptions = [describe_user_data(item.owner) for item in hidden_items]
        if row_count := ErasedRows(document.scenes).row_count:
            descriptions.append(f"{row_count:,} erased row{'s' * (row_count != 1)}")
        if descriptions:
            self._editor.status_message_posted.emit(f"Saved without {', '.join(descriptions)}.")
        return True

    def _confirm_keeping_hidden_data(self, hidden_items: list[HiddenData], path: Path) -> bool:
        """Return whether to keep `hidden_items` as scenes, or raise `Cancelled`.

        There is no second prompt about data that the last save left out of the same file.
        """
        from fdgui.ui.dialogs.hidden_data_prompt import KEEP_AS_SCENES, prompt_hidden_data

        if _to_data_keys(hidden_items) <= (self._omitted_data if path == self.path else set()):
            return False
        if not (answer := prompt_hidden_data(self._window, hidden_items)):
            raise Cancelled
        return answer == KEEP_AS_SCENES

    def confirm_close(self) -> bool:
        """Return whether the document may be closed, prompting to save any unsaved changes."""
        commit_pending_text(self._window)
        self._check_external_change()
        if not self.is_modified:
            return True
        detail = (
            "Its file has been deleted or changed by something else." * self._is_externally_changed
        )
        question = f"Save the changes to “{self.display_name}”?"
        answer = prompts.prompt_choice(self._window, question, detail, ("Save", "Don't Save"))
        return self.save_document() if answer == "Save" else bool(answer)

    def offer_recovery(self, is_user_requested: bool = False) -> None:
        if not (autosaves := claim_orphaned_autosaves()):
            if is_user_requested:
                self._editor.status_message_posted.emit("There is no unsaved work to recover.")
            return
        from fdgui.ui.dialogs.recovery_dialog import RecoveryDialog

        dialog = RecoveryDialog(autosaves, self._window)
        if dialog.exec():
            self._recover_autosave(dialog.selected_autosave)
        dialog.deleteLater()
        for autosave in autosaves:
            if autosave is not self._autosaver.autosave_file:
                autosave.release_lock()

    def _recover_autosave(self, autosave: AutosaveFile) -> None:
        document = self._load_document(autosave.path, autosave.read_document)
        if document and self.confirm_close():
            metadata = autosave.metadata
            original_path = Path(metadata.origin) if metadata.origin else None
            signature = _read_signature_if_older(original_path, autosave.path)
            self._autosaver.adopt_file(autosave)
            self._editor.open_document(document)
            self.set_saved_state(None, original_path, metadata.name)
            self._file_signature = signature

    def stop_autosave(self, discard_changes: bool) -> None:
        """Stop autosaving. Keep unsaved changes for recovery unless `discard_changes` is set."""
        self._window.removeEventFilter(self)
        self._check_external_change()
        self._autosave_timer.stop()
        self._editor.changed.disconnect(self._on_document_changed)
        if self.is_modified and not discard_changes:
            self._autosaver.schedule_write(self._editor.document, self._build_autosave_metadata())
        else:
            self._autosaver.schedule_delete()
        self._autosaver.close()

    def _load_document(
        self, path: Path, read_document: Callable[[], Document] | None = None
    ) -> Document | None:
        job = read_document or partial(load, path)
        try:
            return run_modal_job(self._window, f"Opening {path.name}…", job)
        except Refusal as error:
            prompts.show_warning(self._window, "The document was not opened.", str(error))
        except Cancelled:
            pass
        return None

    def _prompt_open_file(self) -> None:
        if path := prompts.prompt_open_path(self._window, "Open", _OPEN_FILTER):
            self.open_file(path)

    def prompt_read_document(self, title: str) -> Document | None:
        """Ask for a file and return its document, which is not opened."""
        path = prompts.prompt_open_path(self._window, title, _OPEN_FILTER)
        return self._load_document(path) if path else None

    def _prompt_open_lesson(self) -> None:
        from fdgui.ui.dialogs.lesson_dialog import prompt_lesson

        if document := prompt_lesson(self._window):
            self.open_without_file(document, document.title)

    def _on_document_changed(self) -> None:
        self._window.setWindowTitle(f"{self.display_name.replace('[*]', '[*][*]')}[*] — fdgui")
        self._window.setWindowModified(self.is_modified)
        if (
            not self._autosave_timer.isActive()
            and self._editor.document is not self._autosaved_document
        ):
            self._autosave_timer.start()

    def _check_external_change(self) -> None:
        is_externally_changed = (
            bool(self.path) and _read_file_signature(self.path) != self._file_signature
        )
        if is_externally_changed != self._is_externally_changed:
            self._is_externally_changed = is_externally_changed
            self._on_document_changed()
            self._autosave_timer.start()

    def _build_autosave_metadata(self) -> AutosaveMetadata:
        scene, scene_count = self._editor.scene, len(self._editor.document.scenes)
        n = None if scene.sample_config.get_validation_error() else scene.shape.n
        return AutosaveMetadata(
            self.display_name,
            str(self.path or ""),
            scene.task,
            scene.data.format_caption(),
            n,
            scene_count,
        )

    def _write_autosave(self) -> None:
        if self._autosaver.is_busy:
            self._autosave_timer.start()
            return
        if error_message := self._autosaver.wait_for_last_job():
            self._editor.status_message_posted.emit(
                f"No copy is being kept against a crash. {error_message}"
            )
        self._autosaved_document = self._editor.document
        if self.is_modified:
            self._autosaver.schedule_write(
                self._autosaved_document, self._build_autosave_metadata()
            )
        else:
            self._autosaver.schedule_delete()

    def _populate_recent_menu(self) -> None:
        self._recent_menu.clear()
        for path in _load_recent_paths():
            text = f"{path.name}  ({path.parent})".replace("&", "&&")
            self._recent_menu.addAction(text).triggered.connect(
                lambda _=False, recent_path=path: self.open_file(recent_path)
            )
        self._recent_menu.setEnabled(not self._recent_menu.isEmpty())


def _to_data_keys(hidden_items: list[HiddenData]) -> set[Hashable]:
    return {(item.owner.data, item.owner.edits.added) for item in hidden_items}


def _read_file_signature(path: Path | None) -> tuple[int, int] | None:
    with suppress(OSError):
        return (path.stat().st_mtime_ns, path.stat().st_size) if path else None
    return None


def _read_signature_if_older(path: Path | None, autosave_path: Path) -> tuple[int, int] | None:
    """Return the signature of `path`, or None if it is newer than `autosave_path`.

    None makes the next save ask before overwriting.
    """
    file_signature = _read_file_signature(path)
    autosave_signature = _read_file_signature(autosave_path)
    return (
        file_signature
        if file_signature and autosave_signature and file_signature[0] <= autosave_signature[0]
        else None
    )


def _load_recent_paths() -> list[Path]:
    entries = open_settings().value("recent", [], list)
    return [Path(entry) for entry in entries] if isinstance(entries, list) else []


def _save_recent_paths(paths: list[Path]) -> None:
    open_settings().setValue(
        "recent", [str(path) for path in dict.fromkeys(paths)][:_MAX_RECENT_FILES]
    )
