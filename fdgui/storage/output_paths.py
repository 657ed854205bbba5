"""Check that output files can be written, and replace no input file or other output."""

import os
import stat
import sys
from collections.abc import Hashable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from engine.core.errors import Refusal

from .file_errors import IN_USE_REASON, wait_until_released

type InputFiles = Mapping[Path, str]  # each path's description, such as "the open document"

_RESERVED_NAME_REASON = (
    'on Windows a name cannot contain < > : " | ? *, end in a dot or a space, or be that of a '
    "device, such as CON or AUX"
)


def check_output_paths(output_paths: Iterable[Path], input_files: InputFiles) -> None:
    """Raise `Refusal` if any of `output_paths` is one of `input_files`, or if two are one file.

    It also applies `check_writable`, so that a long computation does not end in that refusal.
    """
    descriptions = {_identify_file(path): text for path, text in input_files.items()}
    for path in output_paths:
        file_id = _identify_file(path)
        if description := descriptions.get(file_id):
            raise Refusal(f"“{path.name}” is {description}. Choose another name for the output.")
        descriptions[file_id] = "the file of two outputs"
        check_writable(path)


def check_writable(path: Path) -> None:
    """Raise `Refusal` if `path` cannot name a regular file, or another program holds it open."""
    if sys.platform == "win32" and os.path.isreserved(path.name):
        raise build_write_refusal(path, _RESERVED_NAME_REASON)
    real_path = Path(os.path.realpath(path))
    with suppress(OSError):
        mode = real_path.stat().st_mode
        if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):  # a rename would delete it
            raise Refusal(f"“{path}” is a device or a pipe, not a regular file.")
    if not wait_until_released(real_path):
        raise build_write_refusal(path, IN_USE_REASON)


def build_write_refusal(path: Path, reason: str) -> Refusal:
    return Refusal(f"“{path}” could not be written: {reason}.")


def _identify_file(path: Path) -> Hashable:
    """Return a key that is equal for all paths of one file, whether or not it exists yet."""
    real_path = os.path.realpath(path)  # as in `write_atomically`, which accepts "missing/../a"
    with suppress(OSError):
        if (status := Path(real_path).stat()).st_ino:  # some network file systems report 0
            return status.st_dev, status.st_ino
    return real_path.casefold() if sys.platform in ("win32", "darwin") else real_path
