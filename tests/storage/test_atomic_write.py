"""Saving through symlinks and to unwritable paths."""

import os
import sys

import pytest
from support.file_system import create_link

import fdgui
from fdgui.document.schema import Document
from fdgui.ui.dialogs.prompts import to_file_name


def test_save_follows_symlink_and_preserves_permissions(tmp_path):
    target, link = tmp_path / "real.toml", tmp_path / "link.toml"
    target.touch(0o600)
    create_link(os.symlink, target, link)
    fdgui.save(Document(), link)
    assert link.is_symlink() and fdgui.load(target) == Document()
    assert os.name != "posix" or target.stat().st_mode & 0o777 == 0o600


def test_save_error_names_missing_directory(tmp_path):
    with pytest.raises(fdgui.Refusal, match=r"gone.*could not be written"):
        fdgui.save(Document(), tmp_path / "gone" / "work.toml")


def test_save_error_names_directory_as_target(tmp_path):
    with pytest.raises(fdgui.Refusal, match="could not be written: Is a directory"):
        fdgui.save(Document(), tmp_path)


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows reserves file names")
@pytest.mark.parametrize("name", ["con.toml", "NUL", "week:3.toml", "why?.toml"])
def test_reserved_name_is_refused(tmp_path, name):
    with pytest.raises(fdgui.Refusal, match="on Windows a name cannot"):
        fdgui.save(Document(), tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows has this limit")
def test_missing_long_path_is_reported_as_too_long(tmp_path):
    path = tmp_path / ("a" * 150) / ("b" * 150) / "work.toml"
    with pytest.raises(fdgui.Refusal, match="Windows limits a path to 259 characters"):
        fdgui.save(Document(), path)


def test_suggested_name_is_valid_on_windows():
    assert [to_file_name(title) for title in ("Aux", "Why? λ: 2.5")] == ["Aux-1", "Why-λ-2-5"]
