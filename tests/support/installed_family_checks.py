"""Checks of the family in docs/extending.md, run in a process where it is installed."""

import csv
import os
import runpy
import traceback
from pathlib import Path

import numpy as np
from click.testing import CliRunner
from PySide6.QtCore import Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLineEdit
from sklearn.linear_model import Ridge
from support.driver import find_control, select_option, wait_until_idle
from support.main_window import read_notes

import fdgui
from fdgui.cli import main
from fdgui.ui.app import create_application, launch_application
from fdgui.ui.main_window import MainWindow

DOCS_DIRECTORY = Path(__file__).parents[2] / "docs"
EXPECTED_PRINCIPLES = {
    "erm", "ml", "stochastic", "penalization", "early_stopping", "srm", "bayes", "mdl",
    "resampling",
}  # fmt: skip


def check_window():
    (window,) = (w for w in QApplication.topLevelWidgets() if isinstance(w, MainWindow))
    wait_until_idle(window)
    assert "“invalid = invalid:Invalid”" in read_notes(window)

    select_option(window, "learners.0.family.kind", "ramps")
    wait_until_idle(window)
    text_box = find_control(window, "learners.0.family.ramps").findChild(QLineEdit)
    text_box.selectAll()
    QTest.keyClicks(text_box, "5")
    QTest.keyClick(text_box, Qt.Key.Key_Return)
    find_control(window, "view.parts").setChecked(True)
    wait_until_idle(window)
    legends = {mark.legend for mark in window.workspace.plot.figure.marks}
    assert {"Ramps, ramps 5", "Knots"} <= legends, legends
    scene = window.editor.scene
    assert scene.learners[0].family.ramps == 5
    fdgui.save(fdgui.Document(scenes=(scene,)), "saved.toml")
    assert fdgui.load("saved.toml").scenes == (scene,)

    validation_curve = window.workspace.side_pane.grid_view.views[0].figure
    assert validation_curve.x.label.startswith("Ramps"), validation_curve.x.label
    assert any(np.array_equal(getattr(m, "x", ()), range(1, 13)) for m in validation_curve.marks)

    combo_box = find_control(window, "learners.0.principle.kind")
    enabled_principles = {
        combo_box.itemData(index)
        for index in range(combo_box.count())
        if combo_box.model().item(index).isEnabled()
    }
    assert enabled_principles == EXPECTED_PRINCIPLES, enabled_principles
    for principle in sorted(enabled_principles):
        select_option(window, "learners.0.principle.kind", principle)
        wait_until_idle(window)
        (learner_result,) = window.workspace.snapshot.learner_results
        assert learner_result.learner.principle.get_kind() == principle
        assert np.isfinite(learner_result.risks.true.value), principle


def check_exports():
    (scene,) = fdgui.load("saved.toml").scenes
    for arguments in ("export saved.toml -o figure.png", "run saved.toml --csv coefficients w.csv"):
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.stderr
    assert fdgui.load("figure.png").scenes[0].learners == scene.learners

    with Path("w.csv").open(encoding="utf-8-sig") as file:
        constant_row, *ramp_rows = csv.DictReader(file)
    knots = [float(row["parameter"].removeprefix("max(0, x - ")[:-1]) for row in ramp_rows]
    sample = fdgui.fit(scene).sample
    features = np.c_[np.ones(sample.n), np.maximum(sample.x - knots, 0)]
    assert len(knots) == 5
    np.testing.assert_allclose(
        [float(row["value"]) for row in (constant_row, *ramp_rows)],
        np.linalg.lstsq(features, sample.y)[0],
    )


def check_default_penalty():
    """A strong default penalty must shrink every ramp, as ridge regression does."""
    principle = {"kind": "penalization", "strength": 1000}
    learners = [{"family": {"kind": "ramps", "ramps": 12}, "principle": principle}]
    result = fdgui.fit(fdgui.experiment(learners=learners))
    x, y = result.sample.x, result.sample.y
    features = np.maximum(x - np.quantile(x, np.arange(12) / 12), 0)
    ridge = Ridge(alpha=1000 * len(y)).fit(features, y)
    np.testing.assert_allclose(result.learners[0].predict(x), ridge.predict(features))
    assert result.learners[0].complexity < 1.01


def check_reference():
    reference = runpy.run_path(str(DOCS_DIRECTORY / "generate.py"))["build_reference"]()
    assert "ramps" not in reference.lower()


def run_checks():
    """Run every check and exit, since the application would only log a failed assertion."""
    try:
        check_window()
        check_exports()
        check_default_penalty()
        check_reference()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


if __name__ == "__main__":
    QTimer.singleShot(0, create_application(), run_checks)
    document = fdgui.Document()
    launch_application(document, 0, document, None)
