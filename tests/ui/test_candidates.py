"""Browsing a principle's candidate models and the steps of an iterative fit."""

import numpy as np
from PySide6.QtCore import Qt
from support.driver import find_control, wait_until, wait_until_idle

import fdgui

LEFT_BUTTON = Qt.MouseButton.LeftButton


def get_displayed_model(window):
    return window.workspace.snapshot.learner_results[0].model


def test_click_displays_candidate_and_edit_restores_selected_model(qtbot, open_window):
    window = open_window(learners=[{"principle": {"kind": "srm"}}])
    selected_model, side_plot = get_displayed_model(window), find_control(window, "side_plot")
    qtbot.mouseClick(
        side_plot.viewport(),
        LEFT_BUTTON,
        pos=side_plot.map_to_pixel(6, np.mean(side_plot.get_ranges()[1])),
    )
    wait_until_idle(window)
    (degree_six_fit,) = fdgui.fit(fdgui.experiment(learners=[{"family": {"degree": 6}}])).learners
    np.testing.assert_allclose(
        get_displayed_model(window).coefficients, degree_six_fit.coefficients, rtol=1e-7
    )
    assert "candidate degree 6" in window.workspace.risk_table.table.rows[0][0]
    find_control(window, "learners.0.principle.c").setValue(1.01)
    wait_until_idle(window)
    assert get_displayed_model(window).complexity == selected_model.complexity


def test_player_steps_rewinds_plays_and_reseeds(qtbot, open_window):
    window = open_window(task="quantization", learners=[{"family": {"k": 5, "restarts": 1}}])
    steps = window.workspace.snapshot.learner_results[0].principle_result.candidate_path.models

    def click_player_button(name):
        qtbot.mouseClick(find_control(window, f"player.{name}"), LEFT_BUTTON)
        wait_until_idle(window)
        return get_displayed_model(window)

    assert [click_player_button(name) for name in ("rewind", "step", "step", "back", "rewind")] == [
        steps[index] for index in (0, 1, 2, 1, 0)
    ]
    find_control(window, "view.candidate").setValue(len(steps) - 2)
    click_player_button("play")
    wait_until(lambda: get_displayed_model(window) is steps[-1])
    sample = window.workspace.snapshot.sample
    assert not np.array_equal(click_player_button("reseed").centres, steps[0].centres)
    assert window.workspace.snapshot.sample is sample


def test_dragged_centre_sets_initial_centres(qtbot, open_window):
    window = open_window(task="quantization")
    plot, original_centres = find_control(window, "plot"), get_displayed_model(window).centres
    qtbot.mousePress(plot.viewport(), LEFT_BUTTON, pos=plot.map_to_pixel(*original_centres[1]))
    qtbot.mouseMove(plot.viewport(), plot.map_to_pixel(0, 0))
    qtbot.mouseRelease(plot.viewport(), LEFT_BUTTON, pos=plot.map_to_pixel(0, 0))
    wait_until_idle(window)
    initial_centres = (
        window.workspace.snapshot.learner_results[0]
        .principle_result.candidate_path.models[0]
        .centres
    )
    np.testing.assert_allclose(
        initial_centres, [original_centres[0], (0, 0), original_centres[2]], atol=0.05
    )
