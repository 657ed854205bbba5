"""Writing and reading a file that another program holds open."""

import re
import threading
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from click.testing import CliRunner
from support.file_system import hold_file_open

import fdgui
from fdgui.cli import main
from fdgui.storage import file_errors
from fdgui.storage.atomic_write import write_files_atomically
from fdgui.ui.dialogs import prompts

IN_USE_TEXT = "it is open in another program. Close it there, and try again."


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(file_errors, "IN_USE_TIMEOUT", 0.01)


@contextmanager
def assert_files_unchanged(held_name, is_exclusive=False):
    """Create the file `held_name`, hold it open, and check that the block changes no file."""

    def read_files():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    (held_path := Path(held_name)).parent.mkdir(exist_ok=True)
    held_path.write_bytes(b"old")
    original_files = read_files()
    with hold_file_open(held_path, is_exclusive):
        yield
    assert read_files() == original_files


def format_expected_message(name):
    return f"{Path(name)}” could not be written: {IN_USE_TEXT}"


@pytest.mark.parametrize("is_exclusive", [False, True])
def test_save_is_refused_until_the_file_is_closed(is_exclusive):
    with assert_files_unchanged("work.toml", is_exclusive), pytest.raises(fdgui.Refusal) as error:
        fdgui.save(fdgui.Document(), "work.toml")
    assert str(error.value).endswith(format_expected_message("work.toml"))
    fdgui.save(fdgui.Document(), "work.toml")
    assert fdgui.load("work.toml") == fdgui.Document()


def test_no_file_of_a_set_is_replaced():
    Path("first.csv").write_bytes(b"old")
    with assert_files_unchanged("second.csv"), pytest.raises(fdgui.Refusal, match="second"):
        write_files_atomically({Path("first.csv"): b"new", Path("second.csv"): b"new"})


def test_file_that_is_opened_during_the_write_is_kept():
    (path := Path("table.csv")).write_bytes(b"old")
    with ExitStack() as stack:

        def generate_chunks():
            stack.enter_context(hold_file_open(path))
            yield b"new"

        with pytest.raises(fdgui.Refusal, match=re.escape(format_expected_message(path))):
            write_files_atomically({path: generate_chunks()})
    assert list(Path().iterdir()) == [path] and path.read_bytes() == b"old"


def test_save_waits_for_a_file_that_is_held_briefly(monkeypatch):
    monkeypatch.setattr(file_errors, "IN_USE_TIMEOUT", 30)
    (path := Path("work.toml")).touch()
    stack = ExitStack()
    stack.enter_context(hold_file_open(path))
    threading.Timer(0.1, stack.close).start()
    fdgui.save(fdgui.Document(), path)
    assert fdgui.load(path) == fdgui.Document()


@pytest.mark.parametrize(
    ("command_line", "held_name"),
    [
        ("run --csv sample sample.csv --csv risks risks.csv", "risks.csv"),
        ("study --csv study.csv", "study.csv"),
        ("export -o week.pptx", "week.pptx"),
        ("export -o week.tex", "week-figures.pdf"),
        ("export -o figures/", "figures/01-scene.png"),
    ],
)
def test_command_names_the_open_output(command_line, held_name):
    with assert_files_unchanged(held_name):
        result = CliRunner().invoke(main, command_line.split(), catch_exceptions=False)
    assert result.exit_code == 1 and format_expected_message(held_name) in result.stderr


@pytest.mark.parametrize("arguments", [["work.toml"], ["--data", "table.xlsx"]])
def test_command_names_the_open_input(arguments):
    with assert_files_unchanged(arguments[-1], is_exclusive=True):
        result = CliRunner().invoke(main, ["run", *arguments], catch_exceptions=False)
    assert result.exit_code == 1
    assert arguments[-1] in result.stderr and IN_USE_TEXT in result.stderr


def test_window_keeps_the_unsaved_document(open_window, monkeypatch):
    window, warnings = open_window(), []
    monkeypatch.setattr(prompts, "show_warning", lambda _, *texts: warnings.append(texts))
    window.editor.replace_scene(fdgui.experiment(seed=7))
    with assert_files_unchanged("work.toml"):
        assert not window.file_controller.save_to(Path("work.toml"))
    assert warnings == [("The document was not saved.", f"“{format_expected_message('work.toml')}")]
    assert window.isWindowModified()
    assert window.file_controller.save_to(Path("work.toml"))
    assert fdgui.load("work.toml").scenes[0].seed == 7


def test_window_names_the_open_table(open_window, monkeypatch):
    window, warnings = open_window(), []
    monkeypatch.setattr(prompts, "show_warning", lambda _, *texts: warnings.append(texts))
    monkeypatch.setattr(prompts, "prompt_save_path", lambda *_: Path("sample.csv"))
    with assert_files_unchanged("sample.csv"):
        window.commands["save_sample"].trigger()
    assert [detail for _, detail in warnings] == [f"“{format_expected_message('sample.csv')}"]
