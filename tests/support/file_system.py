"""File system conditions that each operating system provides differently."""

import errno
import os
import sys
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

import pytest


def create_link(create, target_path, link_path):
    """Call `create`, which is `os.link` or `os.symlink`, or skip the test if it has no effect."""
    with suppress(OSError):  # Windows requires a privilege for symbolic links
        create(Path(target_path).absolute(), link_path)
    if not os.path.lexists(link_path):
        pytest.skip("This account cannot create links.")


@contextmanager
def hold_file_open(path, is_exclusive=False):
    """Hold `path` open as another program would. If `is_exclusive`, reading it fails too.

    Only Windows enforces this. Elsewhere, simulate a Windows network drive, which gives EBUSY.
    """
    if sys.platform == "win32":
        import _winapi

        share_mode = 0 if is_exclusive else 3  # FILE_SHARE_READ | FILE_SHARE_WRITE
        handle = _winapi.CreateFile(
            str(path), _winapi.GENERIC_READ, share_mode, 0, _winapi.OPEN_EXISTING, 0, 0
        )
        try:
            yield
        finally:
            _winapi.CloseHandle(handle)
        return
    open_path, replace_path = Path.open, Path.replace

    def raise_if_held(other_path):
        if other_path.resolve() == path.resolve():
            raise OSError(errno.EBUSY, os.strerror(errno.EBUSY), str(other_path))

    def open_unless_held(self, mode="r", *args, **kwargs):
        if is_exclusive or "+" in mode:
            raise_if_held(self)
        return open_path(self, mode, *args, **kwargs)

    def replace_unless_held(self, target_path):
        raise_if_held(target_path)
        return replace_path(self, target_path)

    with patch.multiple(Path, open=open_unless_held, replace=replace_unless_held):
        yield
