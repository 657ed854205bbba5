"""The main plot of a regression with one relevant input and several irrelevant ones."""

import numpy as np

import fdgui
from engine.experiments.results import run_and_score
from fdgui.figures.main_figure import draw_main_figure
from fdgui.figures.studies.summary_table import build_study_table


def build_marks_by_legend(**fields):
    scene = fdgui.experiment(irrelevant=4, learners=[{"family": {"degree": 1}}], **fields)
    figure = draw_main_figure(run_and_score(scene), scene, (600, 400)).figure
    return {mark.legend: mark for mark in figure.marks}


def test_predictions_at_new_points_are_plotted_against_relevant_input():
    marks = build_marks_by_legend(data={"formula": "2*x + 1", "noise": {"kind": "none"}})
    assert len(marks) == 3 and all(np.allclose(mark.y, 2 * mark.x + 1) for mark in marks.values())
    assert not np.isin(marks["Polynomial, degree 1, at new points"].x, marks["Sample"].x).any()


def test_target_function_is_omitted_when_view_truth_is_false():
    assert "Truth g(x)" in build_marks_by_legend() and "Truth g(x)" not in build_marks_by_legend(
        view={"truth": False}
    )


def test_study_table_omits_digits_that_a_finer_rule_changes():
    scene = fdgui.experiment(irrelevant=1)
    result = fdgui.study(scene, 20)
    table = build_study_table(result)
    cells = dict(zip((column.key for column in table.columns), table.rows[0], strict=True))
    risks = [
        fdgui.fit(fdgui.edited(scene, "repetition", number)).learners[0].true_risk
        for number in range(1, 21)
    ]
    quantiles = np.quantile(risks, [0.05, 0.95])
    for text, expected in zip(cells["range"].split(" to "), quantiles, strict=True):
        assert abs(float(text) - expected) <= 10.0 ** -len(text.partition(".")[2])
    assert len(cells["variance"].lstrip("0.")) < 3
