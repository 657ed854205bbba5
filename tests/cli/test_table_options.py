"""The table options that parse errors suggest."""

import json

import pytest
from click.testing import CliRunner

import fdgui
from fdgui.cli import main


def test_suggested_table_options_work_in_cli_and_python_api(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.csv").write_text("Lab\nx;y\n1;1,500\n2;3,000\n3;4,500\n4;6,000\n")
    (tmp_path / "at.csv").write_text("x;z\n2,500;1\n")

    def invoke_run(extra_arguments):
        return CliRunner().invoke(main, f"run --data t.csv --json {extra_arguments}".split())

    assert "--decimal point|comma" in invoke_run("").output
    arguments = "--set learners.0.family.degree=1 --decimal comma --header 2 --at at.csv"
    assert json.loads(invoke_run(arguments).stdout)["learners"][0]["predictions"] == pytest.approx(
        [3.75]
    )
    assert "--at-header" in invoke_run(arguments + " --at-header 9").output
    with pytest.warns(UserWarning, match="1 row of titles"):
        assert fdgui.read_points("t.csv", x="x", decimal=",").rows.array[0].tolist() == [1, 1.5]


def test_run_names_columns_and_predicts_from_categories(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [
        f"r{i},{i * i % 7},{'NA' if i % 2 else 'EU'},{i * i % 7 + 3 * (i % 2)}" for i in range(12)
    ]
    (tmp_path / "t.csv").write_text("\n".join([",größe,site,y", *rows, "r,1,EU,M"]), "cp1252")
    (tmp_path / "at.csv").write_text("site,größe\nNA,10\n", "utf-8")
    arguments = "run --data t.csv --x 1,2 --set learners.0.family.degree=1 --at at.csv"
    failure = CliRunner().invoke(main, arguments)
    assert "“größe”. If that is garbled" in failure.stderr
    assert "--encoding NAME" in failure.stderr
    assert "--missing CODE" in failure.stderr
    arguments += " --missing none --missing M"
    result = CliRunner().invoke(main, arguments)
    assert "Inputs: größe, site. Output: y." in result.stdout
    assert "row names, so column 1 is “größe”" in result.stderr
    record = json.loads(CliRunner().invoke(main, f"{arguments} --json").stdout)
    assert (record["n"], record["inputs"], record["output"]) == (12, ["größe", "site"], "y")
    assert record["learners"][0]["predictions"] == pytest.approx([13])


def test_missing_inputs_option_works_in_cli_and_python_api(tmp_path):
    (path := tmp_path / "t.csv").write_text("a,b,y\n1,5,2\n2,-1,3\n4,8,1\n7,6,5\n")
    for option, expected_count in [([], 4), (["--missing-inputs", "drop"], 3)]:
        result = CliRunner().invoke(
            main, ["run", "--data", path, "--missing=-1", "--json", *option]
        )
        assert json.loads(result.stdout)["n"] == expected_count
    points = fdgui.read_points(path, missing=-1, missing_inputs="drop")
    assert (len(points.rows), len(points.used_rows)) == (4, 3)
