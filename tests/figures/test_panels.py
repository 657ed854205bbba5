"""The main grid's panels: their fits, titles, common axes and header, and their reuse."""

import numpy as np
import pytest

from engine.core.sample import TASKS
from engine.experiments.runner import ExperimentRunner, run_experiment
from fdgui.document.edit_rules import apply_edit
from fdgui.document.schema import experiment
from fdgui.export.animation import Animation
from fdgui.export.options import ExportOptions
from fdgui.figures.grid_arrangement import GridShape, choose_column_count
from fdgui.figures.grid_header import build_grid_header
from fdgui.figures.view_updates import generate_view_updates

DEGREE_GRID = {"vary": "learners.0.family.degree", "values": [0, 1, 3, 9]}


def compute_grid(scene, runner=None):
    updates = generate_view_updates(scene, (300, 200), runner or ExperimentRunner())
    return [update.main.grid for update in updates if update.main][-1]


def get_fit_line(figure):
    (line,) = (mark for mark in figure.marks if mark.role == "fit")
    return line


def test_each_panel_has_its_own_fit_and_empirical_risk():
    scene = experiment(view=DEGREE_GRID)
    sample = next(run_experiment(scene)).sample
    x, y = sample.x[:, 0], sample.y
    for degree, figure in zip(DEGREE_GRID["values"], compute_grid(scene).figures, strict=True):
        polynomial, line = np.polynomial.Polynomial.fit(x, y, degree), get_fit_line(figure)
        np.testing.assert_allclose(line.y, polynomial(line.x), atol=1e-6)
        assert figure.panel_title.name == f"Polynomial, degree {degree}"
        risk = np.mean((polynomial(x) - y) ** 2)
        assert figure.panel_title.risks.startswith(f"R_{{emp}} = {risk:.3f},  R = ")


@pytest.mark.parametrize("is_repeated", [False, True])
@pytest.mark.parametrize("task", TASKS)
def test_sample_sizes_share_axes_and_one_header(task, is_repeated):
    view = {"vary": "data.n", "values": [20, 60], "repeat": is_repeated}
    grid = compute_grid(experiment(task=task, view=view, study={"repeats": 2}))
    first, second = grid.figures
    assert [first.panel_title.name, second.panel_title.name] == ["n = 20", "n = 60"]
    assert (first.x, first.y) == (second.x, second.y)
    assert first.panel_title.risks.startswith("median R") == is_repeated
    header = build_grid_header(grid)
    assert header.title and "n =" not in header.title


def test_inner_panels_omit_tick_labels():
    grid = compute_grid(experiment(view=DEGREE_GRID)).fit_columns(800, 500)
    flags = [(f.x.has_tick_labels, f.y.has_tick_labels) for f in grid.list_labelled_figures()]
    assert flags == [(False, True), (False, False), (True, True), (True, False)]


def test_header_has_each_entry_once_and_no_learner_names():
    learners = [{"family": {"kind": "neighbours", "k": k}} for k in (1, 15)]
    header = build_grid_header(compute_grid(experiment(task="classification", learners=learners)))
    names = sorted(mark.legend for mark in header.marks)
    assert names == ["Bayes boundary", "Class 0", "Class 1", "Misclassified"]


@pytest.mark.parametrize(
    ("view", "expected_terms"),
    [({"truth": False}, 1), ({"truth": False, "repeat": True}, 0), ({"hidden": ["fits"]}, 0)],
)
def test_titles_omit_hidden_risks(view, expected_terms):
    grid = compute_grid(experiment(view=DEGREE_GRID | view, study={"repeats": 2}))
    assert {figure.panel_title.risks.count("=") for figure in grid.figures} == {expected_terms}


@pytest.mark.parametrize(
    ("fields", "path", "value"),
    [
        ({"view": {"vary": "data.n", "values": [20, 30, 40]}}, "data.n", 21),
        ({"learners": [{}] * 3, "view": {"layout": "grid"}}, "learners.0.family.degree", 5),
    ],
)
def test_only_the_edited_panel_is_redrawn(fields, path, value):
    scene, runner = experiment(**fields), ExperimentRunner()
    scene = apply_edit(apply_edit(scene, "view.x", (0, 1)).scene, "view.y", (-2, 2)).scene
    grids = [compute_grid(each, runner) for each in (scene, apply_edit(scene, path, value).scene)]
    before, after = (map(get_fit_line, grid.figures) for grid in grids)
    assert [a is b for a, b in zip(before, after, strict=True)] == [False, True, True]


@pytest.mark.parametrize(
    ("panel_count", "size", "expected"),
    [
        (4, (1200, 600), 2),
        (4, (600, 900), 2),
        (2, (1200, 500), 2),
        (2, (500, 900), 1),
        (6, (1200, 650), 3),
        (6, (700, 900), 2),
        (12, (1200, 750), 4),
    ],
)
def test_column_count_follows_the_shape(panel_count, size, expected):
    assert choose_column_count(GridShape(panel_count, 1.4), *size) == expected


def test_every_frame_of_an_animation_has_the_same_panels():
    scene = experiment(task="classification", learners=[{}, {}], data={"n": 20})
    frames, _ = Animation(scene, "irrelevant", [0, 1]).build_frames(ExportOptions())
    assert [len(frame.draw_main((300, 200)).figures) for frame in frames] == [2, 2]
