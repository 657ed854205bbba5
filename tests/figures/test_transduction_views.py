"""Plots of transduction and of the inductive baseline."""

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier
from support.scene_builders import make_transduction_scene
from support.synthetic_samples import make_labelled_points

from engine.experiments.runner import ExperimentRunner
from fdgui.figures.view_updates import generate_view_updates

MOONS = {"kind": "moons", "n": 200, "spread": 0.1}


def test_both_plots_count_errors_on_same_query_points():
    main_update, table_update, _, side_update = generate_view_updates(
        make_transduction_scene(MOONS), (600, 400), ExperimentRunner()
    )
    model = main_update.snapshot.learner_results[0].model
    x, y, is_query = model.sample.x, model.sample.y, model.is_query
    inductive_labels = KNeighborsClassifier(1).fit(x[~is_query], y[~is_query]).predict(x[is_query])
    for figure, labels in [
        (main_update.main.grid.figures[0], model.labels[is_query]),
        (side_update.side.plots.grid.figures[0], inductive_labels),
    ]:
        assert f": {np.sum(labels != y[is_query])} of 194 wrong" in figure.title
    assert main_update.snapshot.learner_results[0].principle_result.facts[
        "nearest_error"
    ] == np.mean(inductive_labels != y[is_query])
    assert main_update.main.grid.figures[0].title.endswith("Moons,  n = 200")
    assert "training" not in [column.key for column in table_update.table.columns]


@pytest.mark.parametrize("tab_key", ["induction", "bandwidth"])
def test_edge_case_samples_have_finite_plots(tab_key):
    x, y = np.random.default_rng(0).normal(size=(24, 3)), np.arange(24) % 3
    for x_variant in (x, x[:, :1] * 1e-12, x[:, :2] + 1e9, np.ones((24, 2))):
        scene = make_transduction_scene(
            make_labelled_points(x_variant, y), view={"picture": tab_key}
        )
        main_update, table_update, _, side_update = generate_view_updates(
            scene, (300, 200), ExperimentRunner()
        )
        assert "nan" not in " ".join(table_update.table.rows[0][1:])
        for figure in (main_update.main.grid.figures[0], *side_update.side.plots.grid.figures):
            assert figure.marks and np.isfinite([*figure.x.range, *figure.y.range]).all()
