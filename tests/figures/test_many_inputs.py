"""The main plot of many inputs, and the held-out tabs."""

from copy import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from support.edge_cases import assert_views_valid
from support.mixed_table import make_mixed_scene

from engine.core.errors import Refusal
from engine.core.sample import TASKS
from engine.experiments.runner import ExperimentRunner
from engine.sources.points import Points
from fdgui.document.edit_rules import apply_edit
from fdgui.document.plotted_columns import has_column_choice, list_column_names
from fdgui.document.schema import experiment
from fdgui.figures.marks import Line
from fdgui.figures.view_updates import generate_view_updates
from fdgui.ui.controls.panel_rows import iter_view_rows

LINEAR = [{"family": {"kind": "polynomial", "degree": 1}}]


def draw_main_plot(scene, runner=None):
    updates = generate_view_updates(scene, (300, 200), runner or ExperimentRunner())
    return next(updates).main.list_plots()[0]


def draw_side_pane(scene):
    *_, update = generate_view_updates(scene, (300, 200), ExperimentRunner())
    return update.side, update.snapshot.learner_results[0].risks.held_out


def list_scenes(task):
    default = apply_edit(experiment(), "task", task).scene
    scenes = [apply_edit(default, "irrelevant", count).scene for count in (0, 1, 5)]
    is_supervised = task in ("regression", "classification")
    fields = {"learners": LINEAR} if is_supervised else {}
    text_inputs = [["district"], ["age", "garden"]] * is_supervised
    for inputs in (*text_inputs, ["noise", "age", "area"]):
        scenes.append(make_mixed_scene(task, 60, inputs=inputs, **fields))
    return [*scenes, apply_edit(scenes[-1], "view.along", ["age"]).scene]


@pytest.mark.parametrize("task", TASKS)
def test_every_offered_option_changes_the_plot(task):
    for scene in list_scenes(task):
        runner = ExperimentRunner()
        figure = draw_main_plot(scene, runner).figure
        assert any(m.role == "fit" or getattr(m, "colour", "") == "learner0" for m in figure.marks)
        for row in iter_view_rows(scene):
            if row.control_type == "switch":
                edit = (
                    row.build_edit(not row.value) if row.build_edit else (row.path, not row.value)
                )
                toggled = draw_main_plot(apply_edit(scene, *edit).scene, runner).figure
                assert toggled != figure, (row.path, scene.shape)


@pytest.mark.parametrize("task", TASKS)
def test_offered_columns_are_those_of_the_sample(task):
    scenes = list_scenes(task)
    for scene in filter(has_column_choice, [*scenes, replace(scenes[-1], irrelevant=2)]):
        columns = scene.sample_config.draw_sample().names.columns
        assert list_column_names(scene) == [column.name for column in columns]


def test_default_plot_omits_imputed_values_and_names_its_method():
    figure = draw_main_plot(make_mixed_scene("regression", learners=LINEAR)).figure
    assert (figure.x.label, figure.y.label) == ("area", "price")
    assert "partial dependence" in figure.title and "10 missing" in figure.title
    assert len(figure.marks[0].x) == 140


def test_boundary_of_separable_classes_is_straight():
    x = np.random.default_rng(0).normal(size=(60, 3))
    points = Points.from_arrays(x, x[:, 0] > 0.3 * x[:, 1], task="classification")
    scene = experiment(task="classification", data=points, learners=LINEAR)
    (line,) = (m for m in draw_main_plot(scene).figure.marks if isinstance(m, Line))
    vertices = np.column_stack([line.x, line.y])[np.isfinite(line.x)]
    length, width = np.linalg.svdvals(vertices - vertices.mean(axis=0))
    assert width < 1e-6 * length


def test_plot_of_two_inputs_marks_imputed_values():
    figure = draw_main_plot(make_mixed_scene("regression", inputs=["age", "area"])).figure
    assert [len(mark.x) for mark in figure.marks if mark.legend == "Imputed"] == [10]


def test_text_column_has_named_ticks_and_a_click_lists_the_row():
    scene = make_mixed_scene("regression", learners=LINEAR, view={"along": ["district"]})
    figure, interaction = draw_main_plot(scene)
    assert [text for _, text in figure.x.ticks] == ["east", "north", "south"]
    x, y = figure.marks[0].x[0], figure.marks[0].y[0]
    table = interaction.find_rows(x, y)
    row = dict(zip(table.headers, table.rows[0], strict=True))
    assert (row["Point"], row["area"], row["district"]) == ("1", "missing", "south")
    assert float(row["price"]) == pytest.approx(y) and "Fit A" in row
    assert interaction.find_rows(0.5, y) is None


def test_unknown_column_is_refused_and_a_stale_one_is_reset():
    scene = make_mixed_scene("regression", learners=LINEAR, view={"along": ["age"]})
    with pytest.raises(Refusal, match="“size” is not one of the inputs: noise, age"):
        apply_edit(scene, "view.along", ["size"])
    assert apply_edit(scene, "data", experiment().data).scene.view.along == ()


def test_other_columns_remove_the_axis_labels():
    scene = make_mixed_scene("regression", labels={"x": "Floor area", "title": "Prices"})
    scene, notes = apply_edit(scene, "view.along", ["age"])
    assert (scene.labels.x, scene.labels.title, len(notes)) == ("", "Prices", 1)


def test_confusion_matrix_is_the_default_tab_and_lists_a_cell():
    side, predictions = draw_side_pane(make_mixed_scene("classification", class_count=3))
    figure, interaction = side.plots.list_plots()[0]
    assert side.selected_tab_key == "confusion" and figure.title.endswith("out of fold")
    rows = interaction.find_rows(1, 2).rows
    assert len(rows) == np.sum((predictions.sample.y == 0) & (predictions.values == 1))
    assert {row[1:3] for row in rows} == {("cheap", "dear")}


def test_roc_tab_scores_each_class_on_the_test_table():
    scene = make_mixed_scene("classification", class_count=3, view={"picture": "roc"})
    scene = replace(scene, data=replace(scene.data, test_rows=scene.data.rows))
    side, predictions = draw_side_pane(scene)
    (figure,) = side.plots.grid.figures
    assert figure.title.endswith("on the test table")
    assert [mark.legend for mark in figure.marks[1:]] == [
        f"{name}: AUC {roc_auc_score(predictions.sample.y == c, scores):.3f}"
        for c, name in enumerate(["cheap", "dear", "luxury"])
        for scores in [predictions.probabilities[:, c]]
    ]


def test_calibration_needs_probabilities():
    scene = make_mixed_scene(
        "classification",
        40,
        learners=[{"family": {"kind": "kernel_machine"}, "loss": {"kind": "hinge"}}],
    )
    keys = [key for key, _ in draw_side_pane(scene)[0].tabs]
    assert "roc" in keys and "calibration" not in keys


@pytest.mark.parametrize("task", ["regression", "classification"])
@pytest.mark.parametrize("along", [["district"], ["area", "garden"]])
def test_views_of_a_grid_are_displayable(task, along):
    view = {"along": along, "layout": "grid"}
    assert_views_valid(make_mixed_scene(task, 40, learners=LINEAR * 2, view=view))


@pytest.mark.parametrize(("row_count", "is_subsampled"), [(40, False), (400, True)])
def test_title_says_when_partial_dependence_averages_a_subsample(row_count, is_subsampled):
    scene = make_mixed_scene("regression", row_count, learners=LINEAR)
    title = draw_main_plot(apply_edit(scene, "view.along", ["age"]).scene).figure.title
    assert ("mean of" in title) == is_subsampled


def test_default_axes_of_a_classifier_may_be_categories():
    scene = make_mixed_scene("classification", 300, inputs=["noise", "area", "district"])
    figure = draw_main_plot(scene).figure
    assert (figure.x.label, figure.y.label) == ("area", "district")
