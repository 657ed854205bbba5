"""Minimum window size, and persistence of layout, theme and font size."""

import pytest
from support.driver import find_control, wait_until_idle

from fdgui.render.theme import DARK_THEME, LIGHT_THEME
from fdgui.ui.main_window import MainWindow


def test_layout_persists_across_windows(qtbot, open_window):
    window = open_window()
    window.resize(window.minimumSizeHint().width(), 700)
    window.workspace.splitter.setSizes([1, 9])
    wait_until_idle(window)
    plot_width_fraction = window.workspace.plot.width() / window.workspace.width()
    window.close()
    qtbot.addWidget(reopened_window := MainWindow())
    reopened_window.show()
    wait_until_idle(reopened_window)
    assert reopened_window.height() == 700
    assert (
        reopened_window.workspace.plot.width() / reopened_window.workspace.width()
        == pytest.approx(plot_width_fraction, abs=0.03)
    )


def test_minimum_window_width_fits_1024_pixels(open_window):
    window = open_window(learners=[{"family": {"kind": "rbf"}, "principle": {"kind": "bayes"}}])
    assert window.minimumSizeHint().width() <= 1024


def test_six_learners_fit_full_hd_screen_at_double_scale(open_window):
    window = open_window(contest=0)
    table = window.workspace.risk_table
    assert not table.verticalScrollBar().maximum()
    assert window.minimumSizeHint().height() <= 510


def test_theme_and_font_size_persist_across_windows(open_window):
    window = open_window()
    default_font_height = find_control(window, "data.n").fontMetrics().height()
    assert window.appearance.theme is LIGHT_THEME
    for name in ("theme.dark", "larger", "larger"):
        window.commands[name].trigger()
    window.close()
    reopened_window = open_window()
    assert reopened_window.workspace.plot.grab().toImage().pixelColor(
        2, 2
    ) == DARK_THEME.get_colour("background")
    assert (
        find_control(reopened_window, "data.n").fontMetrics().height() > 1.2 * default_font_height
    )
    for name in ("theme.system", "smaller", "smaller"):
        reopened_window.commands[name].trigger()
