"""No output of a command replaces one of its inputs."""

import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from support.file_system import create_link

from fdgui.cli import main


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("doc.toml").write_text("[[scenes]]\n")
    Path("mine.csv").write_text("x,y\n" + "".join(f"{i},{i * i % 7}\n" for i in range(12)))
    Path("at.csv").write_text("x\n1\n2\n")
    Path("out").mkdir()


def read_files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def assert_refused(command_line, expected_text):
    original_files = read_files()
    result = CliRunner().invoke(main, command_line.split(), catch_exceptions=False)
    assert result.exit_code == 1 and expected_text in result.stderr
    assert read_files() == original_files


@pytest.mark.parametrize("input_name", ["doc.toml", "mine.csv", "at.csv"])
@pytest.mark.parametrize("prefix", ["", "./", "out/../", "missing/../"])
def test_run_refuses_input_as_output(input_name, prefix):
    outputs = f"--csv sample new.csv --csv risks {prefix}{input_name}"
    assert_refused(f"run doc.toml --data mine.csv --at at.csv {outputs}", "is the input")


@pytest.mark.parametrize("create", [os.symlink, os.link])
@pytest.mark.parametrize("input_name", ["doc.toml", "mine.csv"])
@pytest.mark.parametrize(
    ("command", "link_name"),
    [
        ("run --csv risks link.csv", "link.csv"),
        ("study --repeats 2 --csv link.csv", "link.csv"),
        ("export -o link.png", "link.png"),
        ("export -o link.pdf", "link.pdf"),
        ("export -o link.gif", "link.gif"),
        ("export -o out/ --format svg", "out/01-scene.svg"),
    ],
)
def test_link_to_input_is_refused(create, input_name, command, link_name):
    create_link(create, input_name, link_name)
    assert_refused(f"{command} doc.toml --data mine.csv", "is the input")


def test_two_outputs_with_one_name_are_refused():
    assert_refused("run --csv risks new.csv --csv sample out/../new.csv", "two outputs")


def test_source_figure_is_protected_and_other_files_are_replaced(qapp):
    for _ in range(2):
        assert CliRunner().invoke(main, ["export", "-o", "out/"]).exit_code == 0
    assert_refused("export out/01-scene.png -o out/01-scene.png", "is the input")
    assert_refused("export out/01-scene.png -o out/", "is the input")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_named_pipe_is_not_replaced():
    os.mkfifo("pipe")
    assert_refused("run --csv risks pipe", "not a regular file")
