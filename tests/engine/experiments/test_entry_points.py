"""Families installed through the `fdgui.families` entry-point group."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import fdgui
from engine.experiments.entry_points import load_installed_families
from engine.experiments.registry import BUILT_IN_FAMILIES, LOSSES
from fdgui.document.serialization import loads

PROJECT_ROOT = Path(__file__).parents[3]
MANUAL_PAGE = (PROJECT_ROOT / "docs" / "extending.md").read_text("utf-8")
EXAMPLE_SOURCE, EXAMPLE_ENTRY_POINT = (
    re.search(pattern, MANUAL_PAGE, re.DOTALL)[1].replace('"ramps:Ramps"', "ramps:Ramps")
    for pattern in (r"```py\n(.*?)```", r'"fdgui.families"]\n(.*?)```')
)
SUBCLASS_HEADER = "from ramps import *\nclass Invalid(Ramps, tag='invalid'):\n    "


def install_distribution(directory, invalid_source):
    """Install the manual's example, and the entry point `invalid:Invalid` of `invalid_source`."""
    (directory / "ramps.py").write_text(EXAMPLE_SOURCE, "utf-8")
    (directory / "invalid.py").write_text(invalid_source, "utf-8")
    metadata_directory = directory / "ramps-1.0.dist-info"
    metadata_directory.mkdir()
    (metadata_directory / "METADATA").write_text("Metadata-Version: 2.1\nName: ramps\nVersion: 1.0")
    (metadata_directory / "entry_points.txt").write_text(
        f"[fdgui.families]\ninvalid = invalid:Invalid\n{EXAMPLE_ENTRY_POINT}"
    )


def load_and_unload_modules():
    """Return the result of loading the entry points, and remove their modules from the cache."""
    try:
        return load_installed_families(BUILT_IN_FAMILIES, LOSSES)
    finally:
        for module_name in ("ramps", "invalid"):
            sys.modules.pop(module_name, None)


def test_installed_family_works_throughout_application(tmp_path):
    install_distribution(tmp_path, "from engine.experiments.experiment import Learner")
    search_path = [tmp_path, PROJECT_ROOT, PROJECT_ROOT / "assets", PROJECT_ROOT / "tests"]
    process = subprocess.run(
        [sys.executable, "-m", "support.installed_family_checks"],
        env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, search_path)), "PYTHONUTF8": "1"},
        cwd=tmp_path,
        capture_output=True,
        encoding="utf-8",
        timeout=120,
    )
    assert process.returncode == 0, process.stderr
    assert process.stderr.count("“invalid = invalid:Invalid” was not loaded: it imports") == 1
    assert "Traceback" not in process.stderr
    with pytest.raises(fdgui.Refusal, match=r"no kind called 'ramps'\. If a plug-in provides"):
        fdgui.load(tmp_path / "saved.toml")


@pytest.mark.parametrize(
    ("source", "expected_reason"),
    [
        ("import absent_library", "ModuleNotFoundError: No module named 'absent_library'."),
        ("def", "SyntaxError"),
        ("raise SystemExit(2)", "SystemExit: 2."),
        ("", "has no attribute 'Invalid'"),
        ("Invalid = 3", "not a subclass of engine.models.capabilities.Family"),
        ("from engine.models.capabilities import Family as Invalid", "does not implement fit."),
        (SUBCLASS_HEADER + "title = ''", "does not set the class attribute `title`"),
        (SUBCLASS_HEADER.replace("'invalid'", "7") + "pass", "`tag` must be a string"),
        (SUBCLASS_HEADER.replace("invalid", "spline") + "pass", "engine.families.spline.Spline"),
        (SUBCLASS_HEADER + "losses = {'ranking': ()}", "the key 'ranking'"),
        (SUBCLASS_HEADER + "losses = {'regression': (abs,)}", "built-in loss classes"),
        (
            SUBCLASS_HEADER + "knots: Annotated[list[float], Param(help='.')] | None = None",
            "`knots` is not hashable",
        ),
        (SUBCLASS_HEADER + "width: float = 1.0", "`width` must be declared as"),
        (
            SUBCLASS_HEADER.replace("tag=", "kw_only=True, tag=")
            + "width: Annotated[int, Param(help='.')]",
            "`width` has no default",
        ),
        (SUBCLASS_HEADER + "width: Annotated[int, Param(1, 2, help='.')] = 3", "width: expected"),
        (SUBCLASS_HEADER + "complexity_parameter = 'depth'", "`complexity_parameter` is not"),
    ],
)
def test_invalid_entry_point_is_skipped_with_one_message(
    source, expected_reason, tmp_path, monkeypatch, caplog
):
    install_distribution(tmp_path, source)
    monkeypatch.syspath_prepend(tmp_path)
    (family,), (error,) = load_and_unload_modules()
    assert family.get_kind() == "ramps"
    assert "“invalid = invalid:Invalid”" in error and expected_reason in error
    assert caplog.messages == [error]


def test_family_is_loaded_from_zip_archive(tmp_path, monkeypatch):
    (source_directory := tmp_path / "source").mkdir()
    install_distribution(source_directory, SUBCLASS_HEADER + "pass")
    monkeypatch.syspath_prepend(shutil.make_archive(tmp_path / "plug_in", "zip", source_directory))
    families, errors = load_and_unload_modules()
    assert [family.get_kind() for family in families] == ["invalid", "ramps"] and not errors


def test_search_is_skipped_without_plug_ins(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [str(tmp_path), str(tmp_path / "absent.zip")])
    monkeypatch.setitem(sys.modules, "importlib.metadata", None)  # importing it would raise
    assert load_installed_families(BUILT_IN_FAMILIES, LOSSES) == ((), ())


def test_misspelled_family_gets_suggestion_instead_of_plug_in_hint():
    with pytest.raises(fdgui.Refusal, match=r"'splin'\. Did you mean “spline”\?$"):
        loads('[[scenes]]\nlearners = [{ family = { kind = "splin" } }]')
