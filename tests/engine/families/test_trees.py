"""The tree families, against scikit-learn called directly."""

import numpy as np
import pytest
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestRegressor,
)
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import fdgui
from engine.core.progress import Cancelled, report_progress_to
from engine.core.random_streams import RandomStreams
from engine.experiments.runner import ExperimentRunner
from engine.families.estimator_model import draw_random_state
from engine.families.gradient_boosting import GradientBoosting
from engine.models.losses import TASK_LOSSES
from engine.models.parameters import ParameterContext
from fdgui.figures.marks import Line, TextLabel
from fdgui.figures.view_updates import generate_view_updates

BOOSTING_OPTIONS = {"max_iter": 50, "max_depth": 2, "min_samples_leaf": 6}


def make_data(task):
    rng = np.random.default_rng(2)
    x = rng.normal(size=(120, 3))
    y = np.sin(2 * x[:, 0]) + x[:, 1] + rng.normal(0, 0.2, 120)
    return x, y if task == "regression" else np.digitize(y, [-0.5, 0.5])


def fit_family(task, family, x, y):
    data = fdgui.Points.from_arrays(x, y, task=task)
    scene = fdgui.experiment(task=task, data=data, learners=[{"family": family}])
    return ExperimentRunner().get_evaluator(scene).fit(scene.learners[0]).model


@pytest.mark.parametrize(
    ("task", "family", "estimator"),
    [
        ("regression", {"kind": "tree"}, DecisionTreeRegressor(max_depth=3, random_state=0)),
        ("classification", {"kind": "tree"}, DecisionTreeClassifier(max_depth=3, random_state=0)),
        ("regression", {"kind": "boosting"}, HistGradientBoostingRegressor(**BOOSTING_OPTIONS)),
        (
            "classification",
            {"kind": "boosting"},
            HistGradientBoostingClassifier(**BOOSTING_OPTIONS),
        ),
    ],
)
def test_output_equals_scikit_learn(task, family, estimator):
    x, y = make_data(task)
    model, queries = fit_family(task, family, x, y), x[::-1] + 0.01
    estimator.fit(x, y)
    output = model.compute_output(queries)
    if task == "regression":
        assert output == pytest.approx(estimator.predict(queries), abs=1e-6)
    else:
        expected = estimator.predict_proba(queries)
        assert model.to_probabilities(output) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_pruned_forest_equals_trees_grown_to_that_size(task):
    x, y = make_data(task)
    order = np.argsort(x[:, 0])
    x, y = x[order, :1], y[order]
    model = fit_family(task, {"kind": "forest", "trees": 1, "node_size": 25}, x, y)
    draws = np.random.RandomState(draw_random_state(RandomStreams(1))).randint(120, size=120)
    tree_class = DecisionTreeRegressor if task == "regression" else DecisionTreeClassifier
    tree = tree_class(min_samples_split=26).fit(x, y, np.bincount(draws, minlength=120))
    expected = tree.predict(x) if task == "regression" else tree.predict_proba(x)
    assert model.compute_output(x) == pytest.approx(expected)
    assert model.complexity == tree.get_n_leaves()


def test_forest_predicts_like_scikit_learn():
    x, y = make_data("regression")
    model, queries = fit_family("regression", {"kind": "forest"}, x, y), 0.8 * x[::-1]
    first, second = (
        RandomForestRegressor(min_samples_split=6, random_state=seed).fit(x, y).predict(queries)
        for seed in (0, 1)
    )
    assert np.std(model.compute_output(queries) - first) < 1.5 * np.std(second - first)


@pytest.mark.parametrize(("offset", "scale"), [(1.7e9, 1), (0, 1e-12)])
def test_tree_separates_inputs_that_float32_cannot(offset, scale):
    steps = np.arange(16.0)
    x, y = offset + scale * steps, 1e-10 * (steps > 4)
    model = fit_family("regression", {"kind": "tree", "depth": 1}, x, y)
    assert model.compute_output(x[:, None]) == pytest.approx(y, rel=1e-9, abs=0)
    assert model.build_root().threshold == pytest.approx(offset + 4.5 * scale, abs=1e-6 * scale)


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_boosting_candidates_equal_separate_fits(task):
    sample = fdgui.experiment(task=task).sample_config.draw_sample()
    arguments = sample, TASK_LOSSES[task], RandomStreams(1)
    candidate = GradientBoosting().fit_candidates([2, 7, 20], *arguments)[1]
    expected = GradientBoosting(rounds=7).fit(*arguments).compute_output(sample.x)
    assert candidate.compute_output(sample.x) == pytest.approx(expected)


def test_long_fit_is_cancelled():
    def cancel(_fraction):
        raise Cancelled

    sample = fdgui.experiment(data={"n": 5000}).sample_config.draw_sample()
    with pytest.raises(Cancelled), report_progress_to(cancel):
        GradientBoosting(rounds=300).fit(sample, TASK_LOSSES["regression"], RandomStreams(1))


def test_splits_are_drawn_and_listed_with_category_names():
    x = [[size, site] for size in range(6) for site in ("north", "south")]
    y = [10 * (site == "south") + (size > 2) for size, site in x]
    data = fdgui.Points.from_arrays(x, y, task="regression", inputs=["size", "site"])
    learners = [{"family": {"kind": "tree", "depth": 2}}]
    view = {"picture": "tree", "along": ["size", "site"]}
    scene = fdgui.experiment(data=data, learners=learners, view=view)
    main, *_, side = generate_view_updates(scene, (300, 200), ExperimentRunner())
    marks = side.side.plots.grid.figures[0].marks
    texts = {mark.text for mark in marks if isinstance(mark, TextLabel)}
    assert {"site = south", "site = north", "size > 2.5: 11.0 (n = 3)"} <= texts
    (splits,) = (mark for mark in main.main.grid.figures[0].marks if mark.legend == "Splits")
    assert isinstance(splits, Line) and 2.5 in splits.x and 0.5 in splits.y
    fit = fdgui.fit(scene).learners[0]
    rule, count, value = fit.model.list_parameters(ParameterContext(fit.sample))[-3:]
    assert (rule.value, count.value, value.value) == ("site = south and size > 2.5", 3, 11)


def test_thresholds_have_the_digits_that_separate_the_points():
    x = {"year": np.tile([2021.1, 2021.2, 2021.3, 2021.4], 4), "pay": np.repeat([4e4, 5e4], 8)}
    y = 10 * (x["pay"] > 45_000) + (x["year"] > 2021.25)
    scene = fdgui.experiment(
        data=fdgui.Points.from_arrays(x, y, task="regression"),
        learners=[{"family": {"kind": "tree"}}],
        view={"picture": "tree"},
    )
    *_, update = generate_view_updates(scene, (300, 200), ExperimentRunner())
    texts = [m.text for m in update.side.plots[0].figures[0].marks if isinstance(m, TextLabel)]
    assert texts[1:3] == ["pay ≤ 45,000", "year ≤ 2021.25: 0 (n = 4)"]


def test_large_forest_is_grown_only_to_its_node_size():
    x = np.random.default_rng(0).normal(size=(10_001, 2))
    full, default = (
        fit_family("regression", {"kind": "forest", "trees": 1, "node_size": size}, x, x.sum(1))
        for size in (1, None)
    )
    assert 2 * len(default.grown_trees.sizes) < len(full.grown_trees.sizes)
    assert default.complexity == pytest.approx(full.grown_trees.count_leaves(5), rel=0.02)


@pytest.mark.parametrize(("bootstrap_size", "expected"), [(None, 3000), (8000, 8000)])
def test_bootstrap_size_of_a_wide_table_is_limited_by_default(bootstrap_size, expected):
    x = np.random.default_rng(0).normal(size=(12_000, 20))
    family = {"kind": "forest", "trees": 1, "bootstrap_size": bootstrap_size}
    (tree,) = fit_family("regression", family, x, x[:, 0]).grown_trees.trees
    assert tree.weighted_n_node_samples[0] == expected
