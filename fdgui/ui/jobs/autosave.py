"""Autosave files, from which unsaved work is recovered after a crash.

Each window locks its own file. A file whose lock can be acquired is therefore orphaned.
"""

import json
import secrets
import shutil
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path

import msgspec
from PySide6.QtCore import QLockFile

from engine.core.errors import Refusal
from fdgui.document.matrix_blocks import encode_matrix_block
from fdgui.document.schema import Document
from fdgui.document.serialization import encode_scenes, load_with_matrices
from fdgui.storage.atomic_write import write_atomically
from fdgui.ui.app_storage import get_data_directory


class AutosaveMetadata(msgspec.Struct, frozen=True):
    """A summary that identifies an autosave without loading the whole document."""

    name: str = "Untitled"
    origin: str = ""  # the path of the original document, if any
    task: str = ""
    source: str = ""
    n: int | None = None
    scenes: int | None = None


class AutosaveFile:
    """An autosaved document, with its metadata file and lock file.

    Each large matrix has a file of its own, so that it is written once and not after every edit.
    """

    def __init__(self, path: Path | None = None) -> None:
        self.path = path or get_data_directory() / "unsaved" / f"{secrets.token_hex(8)}.toml"
        self._metadata_path = self.path.with_suffix(".json")
        self._matrix_directory = self.path.with_suffix(".matrices")
        self._lock = QLockFile(str(self.path.with_suffix(".lock")))
        self._lock.setStaleLockTime(0)  # stale only once its process has exited

    def acquire_lock(self) -> bool:
        with suppress(OSError):  # the subsequent write reports the error
            self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
        return self._lock.isLocked() or self._lock.tryLock(0)

    def release_lock(self) -> None:
        self._lock.unlock()

    @property
    def metadata(self) -> AutosaveMetadata:
        with suppress(OSError, ValueError, msgspec.ValidationError):  # the document may be intact
            return msgspec.convert(json.loads(self._metadata_path.read_bytes()), AutosaveMetadata)
        return AutosaveMetadata()

    @property
    def modification_time(self) -> float:
        with suppress(OSError):  # its window may have just saved and deleted it
            return self.path.stat().st_mtime
        return 0

    def write_document(self, document: Document, metadata: AutosaveMetadata) -> None:
        # json, unlike msgspec, accepts a path that is not valid Unicode.
        write_atomically(self._metadata_path, json.dumps(msgspec.structs.asdict(metadata)).encode())
        contents, matrices = encode_scenes(document)
        for key, matrix in matrices.items():
            if not (matrix_path := self._matrix_directory / key).exists():
                with suppress(OSError):  # the write reports the error
                    self._matrix_directory.mkdir(exist_ok=True)
                write_atomically(matrix_path, encode_matrix_block(matrix))
        write_atomically(self.path, contents)
        with suppress(OSError):
            for matrix_path in self._matrix_directory.iterdir():
                if matrix_path.name not in matrices:
                    matrix_path.unlink()

    def read_document(self) -> Document:
        # A name that starts with a dot is a write that a crash interrupted.
        return load_with_matrices(self.path, self._matrix_directory.glob("[!.]*"))

    def delete_files(self) -> None:
        for path in (self.path, self._metadata_path):
            with suppress(OSError):
                path.unlink()
        shutil.rmtree(self._matrix_directory, ignore_errors=True)


def claim_orphaned_autosaves() -> list[AutosaveFile]:
    """Lock and return the autosaves that no running window owns, newest first."""
    autosave_directory = get_data_directory() / "unsaved"
    for matrix_directory in autosave_directory.glob("*.matrices"):
        unfinished = AutosaveFile(matrix_directory.with_suffix(".toml"))
        if unfinished.acquire_lock() and not unfinished.path.exists():  # its first write crashed
            unfinished.delete_files()
        unfinished.release_lock()
    autosaves = map(AutosaveFile, autosave_directory.glob("*.toml"))
    orphans = (
        autosave for autosave in autosaves if autosave.acquire_lock() and autosave.path.exists()
    )
    return sorted(orphans, key=lambda autosave: -autosave.modification_time)


class Autosaver:
    """Writes and deletes one window's autosave file on a background thread."""

    def __init__(self) -> None:
        self.autosave_file = AutosaveFile()
        self._executor = ThreadPoolExecutor(1, "recovery")
        self._last_future: Future[None] | None = None

    @property
    def is_busy(self) -> bool:
        return bool(self._last_future and not self._last_future.done())

    def schedule_write(self, document: Document, metadata: AutosaveMetadata) -> None:
        self.autosave_file.acquire_lock()
        self._last_future = self._executor.submit(
            self.autosave_file.write_document, document, metadata
        )

    def schedule_delete(self) -> None:
        self._last_future = self._executor.submit(self.autosave_file.delete_files)

    def adopt_file(self, autosave: AutosaveFile) -> None:
        self.schedule_delete()
        self.wait_for_last_job()
        self.autosave_file.release_lock()
        self.autosave_file = autosave

    def wait_for_last_job(self) -> str:
        """Wait for the last job. Return the message of its `Refusal`, or "" on success."""
        if not self._last_future:
            return ""
        wait([self._last_future])
        error, self._last_future = self._last_future.exception(), None
        if error and not isinstance(error, Refusal):
            raise error
        return str(error or "")

    def close(self) -> None:
        self._executor.shutdown()
        self.autosave_file.release_lock()
