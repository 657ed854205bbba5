"""The manual's examples run, and its reference page and stated limits are current."""

import re
import runpy
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

import fdgui
from fdgui.cli import main
from fdgui.document import schema, serialization
from fdgui.document.serialization import loads
from fdgui.tables import limits

PROJECT_ROOT = Path(__file__).parents[2]
MANUAL_TEXT = "".join(
    page.read_text("utf-8")
    for page in (PROJECT_ROOT / "README.md", *sorted(PROJECT_ROOT.glob("docs/*.md")))
)


def find_code_blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", MANUAL_TEXT, re.DOTALL)


@pytest.mark.parametrize("code", find_code_blocks("python"), ids=len)
def test_python_examples_run_and_print_numbers(code, capsys):
    exec(code, {})
    assert re.search(r"\d", capsys.readouterr().out)


@pytest.mark.parametrize("text", find_code_blocks("toml"), ids=len)
def test_toml_examples_load_and_fit(text):
    assert all(fdgui.fit(scene).learners for scene in loads(text).scenes)


@pytest.mark.parametrize(
    "line", re.findall(r"^fdgui (.*)", "".join(find_code_blocks("sh")), re.MULTILINE)
)
def test_shell_examples_succeed(line, qapp, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    assert result.stdout or list(tmp_path.iterdir())


def test_reference_page_matches_generator_output():
    expected = runpy.run_path(str(PROJECT_ROOT / "docs" / "generate.py"))["build_reference"]()
    assert (PROJECT_ROOT / "docs" / "reference.md").read_text("utf-8") == expected


def test_manual_states_each_limit_once():
    manual = "".join(path.read_text("utf-8") for path in (PROJECT_ROOT / "docs").glob("*.md"))
    for statement in (
        f"{limits.MAX_ROWS:,}; {limits.MAX_COLUMNS:,}; {limits.MAX_CELLS // 10**6} million",
        f"{limits.MAX_LINES:,}; {limits.MAX_LINE_LENGTH:,}",
        f"{limits.MAX_BYTES // 10**6} MB; {limits.MAX_UNPACKED_BYTES // 10**6} MB",
        f"{schema.MAX_SCENES} scenes and {serialization.MAX_DOCUMENT_BYTES // 10**6} MB",
    ):
        assert " ".join(manual.split()).count(statement) == 1, statement
