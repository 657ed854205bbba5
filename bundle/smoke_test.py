"""Checks of a built bundle, outside the default test run. docs/install.md has the command."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import pptx
import pytest
from click.testing import CliRunner
from support.workbooks import save_workbook

from engine.families.estimator_allow_list import ALLOWED_ESTIMATORS
from fdgui.cli import main

DEFAULT_EXECUTABLE = Path(__file__).parents[1] / "dist" / {
    "win32": "fdgui/fdgui-cli.exe", "darwin": "fdgui.app/Contents/MacOS/fdgui",
}.get(sys.platform, "fdgui/fdgui")  # fmt: skip
EXECUTABLE = os.environ.get("FDGUI_BUNDLE", DEFAULT_EXECUTABLE)


@pytest.fixture
def environment(tmp_path, monkeypatch):
    """Change to `tmp_path`, and return an environment without PATH or Python's variables."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FDGUI_WORKERS", "0")  # for the expected results
    system_variables = {key: os.environ[key] for key in os.environ.keys() & {"SYSTEMROOT"}}
    return system_variables | dict.fromkeys(("HOME", "USERPROFILE", "TEMP"), str(tmp_path))


def run_bundle(environment, *arguments):
    process = subprocess.run(
        [EXECUTABLE, *arguments], env=environment, capture_output=True, encoding="utf-8"
    )
    assert process.returncode == 0, process.stderr
    return process.stdout


def run_source(*arguments):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def test_version_and_lessons_match_source(environment):
    assert run_bundle(environment, "--version").split() == ["fdgui", version("fdgui")]
    assert run_bundle(environment, "lessons") == run_source("lessons")


def test_tree_on_xls_table_matches_source(environment):
    save_workbook(Path("table.xls"), {"S": [["x", "y"], *([i, i * i % 17] for i in range(40))]})
    arguments = "run", "--data", "table.xls", "--set", "learners.0.family.kind=tree"
    assert run_bundle(environment, *arguments) == run_source(*arguments)


def test_estimator_from_each_sklearn_module_matches_source(environment):
    names_by_module = {
        entry.module: name
        for name, entry in ALLOWED_ESTIMATORS.items()
        if entry.role == "classification"
    }
    names = list(names_by_module.values())
    for start in range(0, len(names), 6):  # a scene has at most 6 learners
        learners = ", ".join(
            f'{{family = {{kind = "estimator", estimator = "make_pipeline(PCA(), {name}())"}}}}'
            for name in names[start : start + 6]
        )
        arguments = "run", "--set", "task=classification", "--set", f"learners=[{learners}]"
        assert run_bundle(environment, *arguments) == run_source(*arguments)


@pytest.mark.parametrize(
    ("name", "signature"),
    [("a.png", b"\x89PNG"), ("a.svg", b"<svg"), ("a.pdf", b"%PDF"), ("a.html", b"image/webp")],
)
def test_export_has_format_signature(environment, name, signature):
    run_bundle(environment, "export", "example-2.7", "-o", name)
    assert signature in Path(name).read_bytes()


def test_pptx_export_has_speaker_notes(environment):
    run_bundle(environment, "export", "example-2.7", "-o", "deck.pptx")
    assert pptx.Presentation("deck.pptx").slides[0].notes_slide.notes_text_frame.text


def read_cpu_seconds(home_directory):
    """Map the (PID, command line) of each process with this HOME to its user CPU time."""
    seconds_by_process = {}
    for directory in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # it has exited, or belongs to another user
            if f"HOME={home_directory}\0".encode() in (directory / "environ").read_bytes():
                ticks = int((directory / "stat").read_text().rpartition(")")[2].split()[11])
                key = directory.name, (directory / "cmdline").read_text()
                seconds_by_process[key] = ticks / os.sysconf("SC_CLK_TCK")
    return seconds_by_process


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_study_runs_in_workers_and_leaves_no_process(environment, tmp_path):
    arguments = "study", "--set", "learners.0.family.kind=network", "--repeats", "2000", "--json"
    seconds_by_process = {}
    with Path("stdout").open("w") as stdout, Path("stderr").open("w") as stderr:
        process = subprocess.Popen(
            [EXECUTABLE, *arguments],
            env=environment | {"FDGUI_WORKERS": "2"},
            stdout=stdout,
            stderr=stderr,
        )
        while process.poll() is None:
            seconds_by_process |= read_cpu_seconds(tmp_path)
            time.sleep(0.2)
    assert (process.returncode, Path("stderr").read_text()) == (0, "")
    # The parent repeats what a worker fails to compute, so only CPU time shows that workers ran.
    worker_seconds = [
        seconds
        for (_, command_line), seconds in seconds_by_process.items()
        if "--multiprocessing-fork" in command_line
    ]
    assert len(worker_seconds) == 2
    assert min(worker_seconds) > max(seconds_by_process.values()) / 2
    assert json.loads(Path("stdout").read_text("utf-8")) == json.loads(run_source(*arguments))
    assert not read_cpu_seconds(tmp_path)
