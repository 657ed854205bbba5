"""Detect a file that another process holds open, and describe a failed file operation."""

import errno
import os
import sys
import time
from pathlib import Path

# Virus scanners, indexers and cloud synchronization hold a new file open for a moment.
IN_USE_TIMEOUT = 1.0  # seconds
_POLL_INTERVAL = 0.05  # seconds
IN_USE_REASON = "it is open in another program. Close it there, and try again"
_ERROR_SHARING_VIOLATION = 32
_MAX_WINDOWS_PATH_LENGTH = 259  # unless an administrator has enabled long paths


def is_in_use(path: Path) -> bool:
    """Return whether another open handle keeps the regular file at `path` from being replaced."""
    if not os.path.isfile(path):  # noqa: PTH113 (`Path.is_file` can raise for a long name)
        return False
    try:
        if sys.platform == "win32":
            import _winapi

            # `open` reports a sharing violation as EACCES. Share mode 0 conflicts with any handle.
            _winapi.CloseHandle(
                _winapi.CreateFile(
                    str(path), _winapi.GENERIC_READ, 0, 0, _winapi.OPEN_EXISTING, 0, 0
                )
            )
        else:
            path.open("r+b").close()
    except OSError as error:
        return _is_sharing_violation(error)
    return False


def wait_until_released(path: Path) -> bool:
    """Return True once `path` is not in use, or False after `IN_USE_TIMEOUT`."""
    deadline = time.monotonic() + IN_USE_TIMEOUT
    while is_in_use(path):
        if time.monotonic() > deadline:
            return False
        time.sleep(_POLL_INTERVAL)
    return True


def replace_with_retry(source_path: Path, target_path: Path) -> None:
    """Rename a file or directory. Windows denies it while any file involved is open, so retry."""
    deadline = time.monotonic() + IN_USE_TIMEOUT
    while True:
        try:
            source_path.replace(target_path)
            return
        except PermissionError:
            if sys.platform != "win32" or time.monotonic() > deadline:
                raise
        time.sleep(_POLL_INTERVAL)


def describe_os_error(error: OSError, path: Path) -> str:
    """Return the reason for `error`, which an operation on `path` raised, without a full stop."""
    is_denied = isinstance(error, PermissionError)
    if _is_sharing_violation(error) or (is_denied and is_in_use(path)):
        return IN_USE_REASON
    if sys.platform == "win32":
        if is_denied and path.is_dir() and not error.winerror:  # `open` never gives EISDIR
            return os.strerror(errno.EISDIR)
        path_length = len(str(Path(error.filename2 or error.filename or path).absolute()))
        if isinstance(error, FileNotFoundError) and path_length > _MAX_WINDOWS_PATH_LENGTH:
            return f"Windows limits a path to {_MAX_WINDOWS_PATH_LENGTH} characters"
    return str(error.strerror)


def _is_sharing_violation(error: OSError) -> bool:
    """Linux and macOS report a sharing violation on a Windows network drive as EBUSY."""
    return error.errno == errno.EBUSY or getattr(error, "winerror", 0) == _ERROR_SHARING_VIOLATION
