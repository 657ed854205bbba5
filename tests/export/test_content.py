"""The tables, formulas and side plots selected for export."""

import pytest
from support.exporting import TWO_LEARNER_SCENE

import fdgui
from fdgui import experiment
from fdgui.export.content import ExportContent
from fdgui.export.options import ExportOptions
from fdgui.figures.typesetting import join_plain_text

pytestmark = pytest.mark.usefixtures("qapp")


def test_multiple_learners_add_table_and_formula_prefixes():
    single_learner, two_learners = (
        ExportContent.from_scene(scene, ExportOptions()).apply_options(ExportOptions())
        for scene in (experiment(), TWO_LEARNER_SCENE)
    )
    assert (len(single_learner.table.rows), len(two_learners.table.rows)) == (0, 2)
    assert [join_plain_text(part)[:2] for part in two_learners.formula] == ["A:", "A:"]
    assert ":" not in join_plain_text(single_learner.formula.equation)


def test_linear_model_posterior_plot_shows_slope():
    scene = fdgui.lesson("bayes").scenes[0]
    (figure,) = ExportContent.from_scene(scene, ExportOptions()).side_grid.figures
    slope = fdgui.fit(scene).learners[0].coefficients[1]
    assert figure.x.label.startswith(f"Slope = {slope:.3g} ±")
