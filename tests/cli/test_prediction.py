"""Test tables and predictions, on the command line and in Python."""

import json

import numpy as np
import pytest
import statsmodels.api as sm
from click.testing import CliRunner
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import confusion_matrix, mean_squared_error, r2_score
from support.exporting import extract_script_scene
from support.house_table import (
    INPUT_NAMES,
    build_pipeline,
    draw_houses,
    read_columns,
    stack_inputs,
    write_columns,
)

import fdgui
from fdgui.cli import main

TRAINING, TEST = draw_houses(120, 1), draw_houses(40, 2)
LINE = {"family": {"kind": "polynomial", "degree": 1}}
RUN = "run --data houses.csv --set learners.0.family.degree=1"

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # notes on the skipped ID column


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_columns(tmp_path / "houses.csv", TRAINING)
    write_columns(tmp_path / "test.csv", dict(reversed(TEST.items())))


def invoke_cli(command_line):
    return CliRunner().invoke(main, command_line.split(), catch_exceptions=False)


def test_run_scores_and_predicts_like_scikit_learn_and_statsmodels(tmp_path):
    outputs = "--csv predictions out.csv --csv risks risks.csv"
    record = json.loads(invoke_cli(f"{RUN} --test test.csv --at test.csv {outputs} --json").stdout)
    pipeline = build_pipeline(LinearRegression()).fit(stack_inputs(TRAINING), TRAINING["Price"])
    expected, (learner,) = pipeline.predict(stack_inputs(TEST)), record["learners"]
    assert learner["predictions"] == pytest.approx(expected)
    assert learner["test_risk"] == pytest.approx(mean_squared_error(TEST["Price"], expected))
    assert record["imputed_rows"] == [3, 5, 14, 18, 25, 31, 36]
    risks = read_columns(tmp_path / "risks.csv")
    assert float(risks["r_squared"][0]) == pytest.approx(r2_score(TEST["Price"], expected))
    assert float(risks["rmse"][0]) ** 2 == pytest.approx(learner["test_risk"])
    assert risks["name"][1] == "Constant baseline"
    x, new_x = (sm.add_constant(pipeline[0].transform(stack_inputs(c))) for c in (TRAINING, TEST))
    limits = sm.OLS(TRAINING["Price"], x).fit().get_prediction(new_x).conf_int(obs=True)
    upper_limits = read_columns(tmp_path / "out.csv")["A: upper 95%"]
    assert np.array(upper_limits, float) == pytest.approx(limits[:, 1])
    report = invoke_cli(f"{RUN} --test test.csv --at test.csv").stdout
    assert all(text in report for text in ("Test RMSE", "Constant baseline", "(imputed)"))


@pytest.mark.parametrize(
    ("command_line", "expected_message"),
    [
        ("run --test test.csv", "needs a training table"),
        (f"{RUN} --csv predictions out.csv", "give them with --at"),
        (f"{RUN} --test test.csv --csv risks test.csv", "input table of --test"),
        (f"{RUN} --test unlabelled.csv", "needs values of the output “Price”"),
        (f"{RUN} --test-header 2", "give it with --test"),
    ],
)
def test_invalid_command_is_refused(tmp_path, command_line, expected_message):
    write_columns(tmp_path / "unlabelled.csv", {name: TEST[name] for name in INPUT_NAMES})
    result = invoke_cli(command_line)
    assert result.exit_code and expected_message in result.stderr


def test_sample_csv_and_script_reproduce_a_mixed_table():
    script = invoke_cli(f"{RUN} --test test.csv --csv sample sample.csv --python").stdout
    points = fdgui.read_points("houses.csv", test="test.csv")
    assert extract_script_scene(script).data == points
    exported = fdgui.read_points("sample.csv")
    assert (exported.rows, exported.columns) == (points.rows, points.columns)


def test_dropping_incomplete_rows_applies_to_the_test_table():
    points = fdgui.read_points("houses.csv", missing_inputs="drop", test="test.csv")
    snapshot = fdgui.fit(fdgui.experiment(data=points, learners=[LINE])).snapshot
    assert snapshot.baseline.test.sample.n == 33


def test_named_columns_give_the_probabilities_of_scikit_learn(tmp_path):
    y, test_y = (np.where(c["Price"] > 220, "dear", "cheap") for c in (TRAINING, TEST))
    points = fdgui.Points.from_arrays(
        TRAINING, y, task="classification", inputs=INPUT_NAMES, missing="impute"
    )
    frame = {**dict(reversed(TEST.items())), "Garden": TEST["Garden"] == "TRUE"}
    learner = {**LINE, "loss": {"kind": "logistic"}}
    data = points.with_test_data(frame, test_y)
    result = fdgui.fit(fdgui.experiment(task="classification", data=data, learners=[learner]))
    pipeline = build_pipeline(LogisticRegression(alpha=0, solver="newton-cholesky", tol=1e-12))
    expected = pipeline.fit(stack_inputs(TRAINING), y).predict_proba(stack_inputs(TEST))
    (fit,) = result.learners
    assert fit.predict_probabilities(frame) == pytest.approx(expected, abs=1e-6)
    expected_counts = confusion_matrix(test_y, pipeline.predict(stack_inputs(TEST)))
    np.testing.assert_array_equal(fit.confusion_matrix, expected_counts)
    columns = fdgui.predict_table(result, "test.csv", "out.csv")
    assert columns["A: P(dear)"] == pytest.approx(expected[:, 1], abs=1e-6)
    assert read_columns(tmp_path / "out.csv")["ID"] == list(TEST["ID"])
    with pytest.raises(fdgui.Refusal, match="no column “District”"):
        fit.predict({"Area": [50]})
    with pytest.raises(fdgui.Refusal, match="input table"):
        fdgui.predict_table(result, "test.csv", "test.csv")
