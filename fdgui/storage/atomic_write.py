"""Atomic file writes, and CSV encoding that is safe to open in a spreadsheet."""

import csv
import io
import os
import re
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from .file_errors import describe_os_error, replace_with_retry, wait_until_released
from .interrupts import defer_interrupts
from .output_paths import build_write_refusal, check_writable

# Leading apostrophes match, so that escaping is reversible.
_FORMULA_PATTERN = re.compile(r"'*\s*[-+=@]")
_SIGNED_NUMBER_PATTERN = re.compile(r"'?[-+]([0-9]+([.,][0-9]+)?|\.[0-9]+)([eE][-+]?[0-9]+)?%?")

type FileContents = bytes | Iterable[bytes]  # whole, or in chunks


def write_atomically(path: str | Path, contents: FileContents) -> None:
    """Write `contents` to `path`. A failure leaves the old file unchanged."""
    write_files_atomically({Path(path): contents})


@defer_interrupts()
def write_files_atomically(contents_by_path: Mapping[Path, FileContents]) -> None:
    """Write each file under a temporary name, and rename them only if all were written."""
    renames: list[tuple[Path, Path, Path]] = []
    try:
        for path, contents in contents_by_path.items():
            with translate_write_errors(path):
                check_writable(path)
                target_path = Path(os.path.realpath(path))  # write through symbolic links
                temporary_path = generate_temporary_path(target_path)
                renames.append((path, temporary_path, target_path))
                _write_temporary_file(temporary_path, target_path, contents)
        for path, temporary_path, target_path in renames:
            with translate_write_errors(path):
                replace_with_retry(temporary_path, target_path)
    finally:
        for _, temporary_path, _ in renames:
            with suppress(OSError):
                wait_until_released(temporary_path)
                temporary_path.unlink()


def generate_temporary_path(target_path: Path) -> Path:
    """Return an unused path in the directory of `target_path`, so that a rename is atomic."""
    return target_path.parent / f".{secrets.token_hex(6)}.part"


@contextmanager
def translate_write_errors(path: Path) -> Iterator[None]:
    """Convert an `OSError` in the block to a `Refusal` that names `path`."""
    try:
        yield
    except OSError as error:
        raise build_write_refusal(path, describe_os_error(error, path)) from None


def _write_temporary_file(temporary_path: Path, target_path: Path, contents: FileContents) -> None:
    if target_path.exists():
        target_path.open("r+b").close()  # a rename would bypass read-only permissions
    with temporary_path.open("xb") as file:
        if target_path.exists():
            shutil.copymode(target_path, temporary_path)
        file.writelines([contents] if isinstance(contents, bytes) else contents)
        file.flush()
        os.fsync(file.fileno())


def encode_csv(rows: Iterable[Sequence[object]]) -> bytes:
    """Encode `rows` as CSV in UTF-8, with the byte-order mark that Excel needs to detect it."""
    buffer = io.BytesIO()  # a `StringIO` of short rows takes several times the memory
    with io.TextIOWrapper(buffer, "utf-8-sig", newline="") as text:
        csv.writer(text).writerows(map(_escape_cell, row) for row in rows)
        text.flush()
        return buffer.getvalue()


def is_spreadsheet_formula(text: str) -> bool:
    """Return True if a spreadsheet would evaluate `text`. Signed numbers, like -1, are exempt."""
    return bool(_FORMULA_PATTERN.match(text)) and not _SIGNED_NUMBER_PATTERN.fullmatch(text)


def _escape_cell(cell: object) -> object:
    """Prefix formula-like text with an apostrophe to prevent evaluation, and map NaN to None."""
    if isinstance(cell, str):
        return f"'{cell}" if is_spreadsheet_formula(cell) else cell
    return None if cell != cell else cell
