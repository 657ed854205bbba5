"""What the window shows between a scene switch or an edit and the first fit."""

import threading

import pytest
from support.driver import find_control, wait_until, wait_until_idle
from support.main_window import list_legend_labels

import fdgui
from engine.core.progress import checkpoint
from engine.families.polynomial import Polynomial
from fdgui.ui import paint_gate


@pytest.fixture
def fit_event(monkeypatch):
    """An event that is initially set. While it is clear, polynomial fits block."""
    event, original_fit = threading.Event(), Polynomial.fit
    event.set()

    def fit_blocking(self, *args):
        while not event.wait(0.002):
            checkpoint(0.5)
        return original_fit(self, *args)

    monkeypatch.setattr(Polynomial, "fit", fit_blocking)
    return event


def open_scene(window, **fields):
    window.editor.open_document(fdgui.Document(scenes=(fdgui.experiment(**fields),)))


def test_new_scene_shows_its_sample_before_a_slow_fit(open_window, fit_event):
    window = open_window()
    workspace = window.workspace
    fit_event.clear()
    open_scene(window, data={"n": 77})
    wait_until(lambda: "n = 77" in workspace.plot.figure.title)
    assert not any("Polynomial" in label for label in list_legend_labels(window))
    assert not find_control(window, "side_plot").figure.marks
    assert not (workspace.risk_table.table.rows or workspace.formula_strip.formula)
    assert workspace.build_export_content() is None
    fit_event.set()
    wait_until_idle(window)
    assert "Polynomial" in list_legend_labels(window)[-1]


def test_preview_of_a_grid_has_every_panel_and_no_refusal(open_window, fit_event):
    window = open_window()
    fit_event.clear()
    open_scene(window, learners=[{}, {"family": {"degree": 5}}], view={"layout": "grid"})
    views = window.workspace.main_grid_view.views
    wait_until(lambda: len(views) == 2)
    assert all(view.figure.panel_title.risks != "no fit" for view in views)


@pytest.mark.parametrize(
    ("path", "has_preview"), [("data.n", True), ("learners.0.family.degree", False)]
)
def test_edit_has_a_preview_only_if_the_sample_changes(open_window, fit_event, path, has_preview):
    window = open_window()
    fit_event.clear()
    window.editor.set_field(path, 12)
    wait_until(find_control(window, "progress").isVisible)
    wait_until(lambda: window.workspace.state.main_plot.is_preview == has_preview, 10)


def test_previous_plot_is_not_repainted_after_a_scene_switch(open_window, monkeypatch):
    monkeypatch.setattr(paint_gate, "_TIMEOUT_MS", 30_000)
    window = open_window()
    plot, painted_titles = window.workspace.plot, []
    plot.painted.connect(lambda: painted_titles.append(plot.figure.title))
    open_scene(window, data={"n": 77})
    plot.viewport().update()
    wait_until_idle(window)
    assert painted_titles and all("n = 77" in title for title in painted_titles)
