"""The `fdgui-gui` entry point, in a process without standard streams."""

import signal
import sys

import pytest

from fdgui.__main__ import main_windowed


@pytest.fixture
def run_windowed(monkeypatch):
    """Return a function that runs `main_windowed`, and returns its exit code and dialog texts."""
    messages = []
    monkeypatch.setattr("fdgui.ui.app.create_application", lambda: None)
    monkeypatch.setattr(
        "fdgui.ui.dialogs.prompts.show_warning", lambda _parent, _text, body: messages.append(body)
    )

    def run_command(*arguments):
        with monkeypatch.context() as patch:
            patch.setattr(signal, "signal", lambda *_: None)
            patch.setattr(sys, "argv", ["fdgui-gui", *map(str, arguments)])
            for name in ("stdout", "stderr", "__stdout__", "__stderr__"):
                patch.setattr(sys, name, None)
            with pytest.raises(SystemExit) as exit_info:
                main_windowed()
            sys.stdout.close()
            sys.stderr.close()
        return exit_info.value.code or 0, messages

    return run_command


@pytest.mark.parametrize(("command", "dialog_count"), [((), 1), (("open",), 1), (("run",), 0)])
def test_only_open_command_shows_error_dialog(run_windowed, tmp_path, command, dialog_count):
    (path := tmp_path / "corrupt.toml").write_text("[[scenes")
    exit_code, messages = run_windowed(*command, path)
    assert exit_code == 1
    assert ["corrupt.toml" in message for message in messages] == [True] * dialog_count


def test_command_writes_output_file(run_windowed, tmp_path):
    path = tmp_path / "study.csv"
    assert run_windowed("study", "--repeats", 3, "--csv", path) == (0, [])
    assert len(path.read_text("utf-8").splitlines()) > 1
