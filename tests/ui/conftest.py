import pytest


@pytest.fixture
def document_path(tmp_path, monkeypatch):
    """Patch the Save and Open dialogs to return one temporary path, and return that path."""
    path = tmp_path / "my &amp; work.toml"
    monkeypatch.setattr("fdgui.ui.dialogs.prompts.prompt_save_path", lambda *_: path)
    monkeypatch.setattr("fdgui.ui.dialogs.prompts.prompt_open_path", lambda *_: path)
    return path
