"""Loading the scene embedded in an exported figure."""

import base64
import zlib
from pathlib import Path

import pytest

import fdgui
from fdgui import Refusal


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("contents", "expected_message"),
    [
        (b"", "carries no scene"),
        (b'<!DOCTYPE s [<!ENTITY a "&a;&a;">]><svg>&a;</svg>', "carries no scene"),
        (b"<fdgui:scene" * 100_000, "carries no scene"),
        (b"<fdgui:scene>&a;</fdgui:scene>", "damaged"),
        (b"<fdgui:scene>" + base64.b64encode(zlib.compress(b"#" * 10**7)), "damaged"),
        (b"<fdgui:scene>" + base64.b64encode(zlib.compress(b"[[scenes]]")[:-2]), "damaged"),
    ],
    ids=range(6),
)
def test_missing_or_corrupt_embedded_scene_is_rejected(contents, expected_message):
    Path("a.svg").write_bytes(contents)
    with pytest.raises(Refusal, match=expected_message):
        fdgui.load("a.svg")
