"""The command as a process: its arguments, interrupts and failing standard streams."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import click
import pytest
from PIL import Image

from fdgui.cli import main

COMMAND = sys.executable, "-m", "fdgui"
# The C runtime of Windows exits with 3 for a signal that has no handler.
INTERRUPTED_EXIT_CODE = 3 if sys.platform == "win32" else -signal.SIGINT


def test_windows_arguments_are_not_expanded(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, row_count in (("data[1].csv", 7), ("data1.csv", 9)):
        Path(name).write_text("x,y\n" + "".join(f"{i},{i * i % 5}\n" for i in range(row_count)))
    monkeypatch.setattr(click.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr(sys, "argv", ["fdgui", "run", "--data", "data[1].csv", "--json"])
    click.Group.main(main, standalone_mode=False)  # click's default shows that the simulation works
    assert json.loads(capsys.readouterr().out)["n"] == 9
    main(standalone_mode=False)
    assert json.loads(capsys.readouterr().out)["n"] == 7


@pytest.mark.parametrize(
    ("event", "argument", "expected_file_count"),
    [
        ("import", "click", 0),
        ("import", "numpy", 0),
        ("import", "PySide6.QtGui", 0),
        ("open", ".part", 2),
        ("os.rename", ".part", 2),
    ],
)
def test_interrupt_leaves_no_partial_output(tmp_path, event, argument, expected_file_count):
    script = f"""
import runpy, signal, sys
def interrupt(event, arguments):
    if event == {event!r} and str(arguments[0]).endswith({argument!r}):
        signal.raise_signal(signal.SIGINT)
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(interrupt)
runpy.run_module("fdgui", run_name="__main__")
"""
    (document_path := tmp_path / "doc.toml").write_text("[[scenes]]\n[[scenes]]\n")
    output_directory = tmp_path / "out"
    command = sys.executable, "-c", script, "export", document_path, "-o", f"{output_directory}/"
    result = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    assert (result.returncode, result.stderr) == (INTERRUPTED_EXIT_CODE, "")
    paths = list(output_directory.glob("*"))
    assert len(paths) == expected_file_count
    for path in paths:
        with Image.open(path) as image:
            image.verify()


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("argument", ["run", "--help"])
def test_full_standard_output_gives_one_message(argument):
    with Path("/dev/full").open("w") as full_device:
        result = subprocess.run(
            [*COMMAND, argument],
            stdout=full_device,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            check=False,
        )
    assert result.returncode == 1
    assert result.stderr == "Error: The output could not be written: No space left on device.\n"


def test_closed_pipe_is_silent_and_study_is_saved(tmp_path):
    read_descriptor, write_descriptor = os.pipe()
    os.close(read_descriptor)
    command = *COMMAND, "study", "--repeats", "2", "--csv", tmp_path / "study.csv"
    result = subprocess.run(command, stdout=write_descriptor, stderr=subprocess.PIPE, check=False)
    os.close(write_descriptor)
    assert (result.returncode, result.stderr) == (1, b"") and (tmp_path / "study.csv").exists()


@pytest.mark.parametrize(
    ("arguments", "stream_name"), [(["study", "--help"], "stdout"), (["run", "σ….toml"], "stderr")]
)
def test_redirected_output_is_utf8_under_a_legacy_code_page(arguments, stream_name):
    environment = os.environ | {"PYTHONIOENCODING": "cp437"}
    result = subprocess.run([*COMMAND, *arguments], capture_output=True, env=environment)
    assert "…" in getattr(result, stream_name).decode("utf-8")
