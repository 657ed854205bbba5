"""File name handling in the save dialog."""

import pytest
from PySide6.QtWidgets import QFileDialog
from support.driver import answer_message_boxes

from fdgui.ui.dialogs import prompts


@pytest.mark.parametrize(
    ("typed_name", "exists", "expected_name"),
    [
        ("Figure 2.5", False, "Figure 2.5.png"),
        ("Figure 2.5", True, None),
        ("figure.SVG", False, "figure.SVG"),
    ],
)
def test_default_extension_is_appended_to_dotted_name(
    qapp, tmp_path, monkeypatch, typed_name, exists, expected_name
):
    monkeypatch.setattr(QFileDialog, "exec", lambda _: 1)
    monkeypatch.setattr(QFileDialog, "selectedFiles", lambda _: [str(tmp_path / typed_name)])
    if exists:
        (tmp_path / f"{typed_name}.png").touch()
    with answer_message_boxes(*["Cancel"] * exists):
        path = prompts.prompt_save_path(None, "Export", "a", "PNG (*.png)", "SVG (*.svg)")
    assert path == (expected_name and tmp_path / expected_name)
