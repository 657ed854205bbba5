"""Output, error messages and startup of the command-line interface."""

import csv
import io
import json
import os
import struct
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner
from support.exporting import extract_script_scene

import fdgui
from fdgui import Refusal, load
from fdgui.cli import main

DOCUMENT_TOML = """
format = 1

[[scenes]]
title = "A line"
seed = 7
data = { kind = "curve", formula = "x^2", n = 10, noise = { kind = "gaussian", sigma = 0.5 } }

[[scenes.learners]]
family = { kind = "polynomial", degree = 1 }
loss = { kind = "squared" }
principle = { kind = "erm" }

[[scenes]]
task = "density"
learners = [{ family = { kind = "histogram" } }]
"""


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "doc.toml").write_text(DOCUMENT_TOML)
    (tmp_path / "pets.csv").write_text(
        "kg,cm,pet\n3,25,Cat\n4,23,Cat\n5,26,Cat\n20,50,Dog\n30,60,Dog\n25,51,Dog\n"
    )
    (tmp_path / "at.csv").write_text("cm,kg\n24,4\n55,28\n")
    return tmp_path


def invoke_cli(command_line):
    return CliRunner().invoke(main, command_line.split(), catch_exceptions=False)


def invoke_json(command_line):
    result = invoke_cli(f"{command_line} --json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def run_headless_python(*arguments):
    display_variables = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM", "XDG_SESSION_TYPE")
    environment = {key: value for key, value in os.environ.items() if key not in display_variables}
    command = [sys.executable, *arguments]
    return subprocess.run(
        command, env=environment, capture_output=True, encoding="utf-8", timeout=120
    )


def test_run_matches_python_api_and_polyfit():
    (learner,) = invoke_json("run doc.toml --set learners.0.family.degree=2")["learners"]
    scene = fdgui.edited(fdgui.load("doc.toml").scenes[0], "learners.0.family.degree", 2)
    result = fdgui.fit(scene)
    assert learner["true_risk"] == result.learners[0].true_risk
    np.testing.assert_allclose(
        learner["coefficients"][::-1], np.polyfit(result.sample.x[:, 0], result.sample.y, 2)
    )
    assert (
        f"{learner['true_risk']:#.4g}"
        in invoke_cli("run doc.toml --set learners.0.family.degree=2").stdout
    )


def test_infinity_is_serialized_as_json_string():
    assert invoke_json("run doc.toml --scene 2")["learners"][0]["true_risk"] == "inf"


def test_classification_predictions_use_table_class_labels():
    command_line = "run --set task=classification --data pets.csv --x kg,cm --y pet --at at.csv"
    result = invoke_json(f"{command_line} --set learners.0.family.kind=discriminant")
    (learner,) = result["learners"]
    assert (result["n"], learner["true_risk"], learner["predictions"]) == (6, None, ["Cat", "Dog"])


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_document_that_is_not_utf8_is_rejected(working_directory, encoding):
    (working_directory / "old.toml").write_text(f"# Größe\n{DOCUMENT_TOML}", encoding)
    with pytest.raises(Refusal, match="Line 1 is not UTF-8"):
        load("old.toml")


def test_document_with_bom_and_crlf_loads(working_directory):
    (working_directory / "notepad.toml").write_bytes(
        DOCUMENT_TOML.replace("\n", "\r\n").encode("utf-8-sig")
    )
    assert invoke_json("run notepad.toml") == invoke_json("run doc.toml")


@pytest.mark.parametrize(
    ("command_line", "expected_message"),
    [
        ("run nowhere.toml", "nowhere.toml"),
        ("run pets.csv", "pets.csv"),
        ("run doc.toml --scene 3", "no scene 3"),
        ("run --set learners.0.family.degre=2", "learners.0.family.degre"),
        ("run --set learners.0.family.degree=99", "≤ 30"),
        ("run --set learners.4.family.degree=1", "learners.4"),
        ("run --set learners.0.family.kind=centres", "not regression"),
        ("run --set learners.0.loss.kind=cubic", "cubic"),
        ("run --set data.formula=1/x", "no finite value at x = 0"),
        ("run --set degree", "PATH=VALUE"),
        ("run --data pets.csv --x kg --y pet", "--set task=classification"),
        ("run --x kg", "--data"),
        ("run --data pets.csv --x mass --y cm", "mass"),
        ("export -o figure.png --size big", "1920x1080"),
        ("export -o nowhere/figure.png", "nowhere"),
    ],
)
def test_error_is_single_line_on_stderr(qapp, command_line, expected_message):
    result = invoke_cli(command_line)
    assert result.exit_code != 0
    assert not result.stdout
    assert expected_message in result.stderr
    assert len(result.stderr.splitlines()) == 1


@pytest.mark.parametrize(
    ("old", "new", "expected_message"),
    [
        (
            "degree = 1",
            "degre = 1",
            "Scene 1, learners.0.family: there is no setting called `degre`",
        ),
        ("sigma = 0.5", "sigma = nan", "Scene 1, data.noise.sigma"),
        ("format = 1", "format = 3", "newer"),
        ("seed = 7", "seed = ", "line 6"),
    ],
)
def test_invalid_document_error_reports_location(working_directory, old, new, expected_message):
    (working_directory / "doc.toml").write_text(DOCUMENT_TOML.replace(old, new))
    with pytest.raises(fdgui.Refusal, match=expected_message):
        fdgui.load("doc.toml")


def test_catalogue_reports_reason_for_unsupported_combinations():
    reasons = {
        (entry["task"], entry["family"], entry["loss"], entry["principle"]): entry["refusal"]
        for entry in invoke_json("catalogue")
    }
    assert reasons["regression", "polynomial", "absolute", "ml"] is None
    assert "classification" in reasons["regression", "polynomial", "hinge", "erm"]


def test_export_runs_without_display(working_directory):
    process = run_headless_python(
        "-m", "fdgui", "export", "doc.toml", "-o", "a.png", "--size", "800x600"
    )
    assert (process.returncode, process.stderr) == (0, "")
    assert struct.unpack(">II", (working_directory / "a.png").read_bytes()[16:24]) == (800, 600)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can run without a display")
def test_gui_without_display_exits_with_error_message():
    process = run_headless_python("-m", "fdgui")
    assert process.returncode == 1
    assert "no display" in process.stderr
    assert len(process.stderr.splitlines()) == 1


def test_missing_qt_libraries_exit_with_error_message():
    code = "import sys; sys.modules['PySide6.QtWidgets'] = None\n"
    code += "from fdgui.__main__ import main; main()"
    process = run_headless_python("-c", code)
    assert process.returncode == 1
    assert process.stderr.startswith("Error: Qt could not be loaded")


def test_default_fit_imports_neither_qt_nor_scipy():
    code = "import sys, fdgui; fdgui.fit(fdgui.experiment()); print(*sys.modules)"
    loaded_modules = set(run_headless_python("-c", code).stdout.split())
    assert "numpy" in loaded_modules
    assert not loaded_modules & {"PySide6", "pyqtgraph", "scipy", "fdgui.tables"}


def test_csv_output_has_full_precision(tmp_path):
    path = tmp_path / "risks.csv"
    result = CliRunner().invoke(main, ["run", "--csv", "risks", str(path), "--python"])
    (row,) = csv.DictReader(io.StringIO(path.read_text("utf-8-sig")))
    (fit,) = fdgui.fit(extract_script_scene(result.stdout)).learners
    assert float(row["empirical_risk"]) == fit.empirical_risk
    assert float(row["true_risk"]) == fit.true_risk
