"""Follow docs/tour.md in the main window and recompute each number that it states."""

from pathlib import Path

import pytest
from support.driver import find_control, select_option, wait_until_idle

import fdgui

TOUR_TEXT = " ".join((Path(__file__).parents[2] / "docs" / "tour.md").read_text("utf-8").split())


@pytest.fixture
def window(open_window):
    return open_window()


def set_control_value(window, path, value):
    find_control(window, path).setValue(value)
    wait_until_idle(window)


def fit_first_learner(window):
    return fdgui.fit(window.editor.scene).learners[0]


def test_overfitting_risks_match_tour(window):
    before = fit_first_learner(window)
    set_control_value(window, "learners.0.family.degree", 15)
    after = fit_first_learner(window)
    assert f"falls from {before.empirical_risk:.3f} to {after.empirical_risk:.3f}" in TOUR_TEXT
    assert f"rises from {before.true_risk:.3f} to {after.true_risk:.3f}" in TOUR_TEXT


def test_principle_results_match_tour(window):
    set_control_value(window, "learners.0.family.degree", 15)
    fits = {}
    for kind in ("penalization", "resampling", "srm"):
        select_option(window, "learners.0.principle.kind", kind)
        wait_until_idle(window)
        fits[kind] = fit_first_learner(window)
    penalized = fits["penalization"]
    assert f"true risk is {penalized.true_risk:.3f}" in TOUR_TEXT
    assert f"the noise, {penalized.noise:.3f}" in TOUR_TEXT
    assert (
        f"**Resampling**, which selects degree {fits['resampling'].chosen['degree']}" in TOUR_TEXT
    )
    assert f"minimization**, which selects {fits['srm'].chosen['degree']}" in TOUR_TEXT


def test_study_win_rates_match_tour(window):
    window.commands["duplicate"].trigger()
    set_control_value(window, "learners.1.family.degree", 9)
    assert f"wins {fdgui.study(window.editor.scene, 1000).learners[0].wins:.0%} of" in TOUR_TEXT
    set_control_value(window, "data.n", 1000)
    assert fdgui.study(window.editor.scene, 1000).learners[0].wins == 0


def test_real_data_has_cross_validated_risk_instead_of_true_risk(window):
    window.commands["task.classification"].trigger()
    select_option(window, "data.kind", "moons")
    select_option(window, "learners.0.family.kind", "neighbours")
    wait_until_idle(window)
    assert fit_first_learner(window).true_risk > 0
    select_option(window, "data.kind", "penguins")
    wait_until_idle(window)
    learner_fit = fit_first_learner(window)
    assert learner_fit.true_risk is None
    assert learner_fit.cross_validated_risk > 0
