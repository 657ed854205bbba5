"""Numerically difficult samples, and assertions that displayed content has no NaN or infinity."""

import re
from copy import replace
from dataclasses import fields, is_dataclass

import numpy as np

from engine.experiments.experiment import Learner
from engine.experiments.runner import ExperimentRunner
from engine.sources.frozen_matrix import FrozenMatrix
from engine.sources.points import SUPERVISED_TASKS, Points
from fdgui.document.schema import Scene
from fdgui.figures import marks
from fdgui.figures.plot_grid import InteractiveGrid
from fdgui.figures.view_updates import build_side_pane_content, generate_view_updates

PLOT_SIZE = 120, 90
_NON_FINITE_PATTERN = re.compile(r"(?<![a-z])(nan|inf)(?![a-z])", re.IGNORECASE)


def draw_baseline_sample(task, input_count, n=14):
    rng = np.random.default_rng(5)
    x = rng.normal(size=(n, input_count))
    y = np.sin(2 * x[:, 0]) + 0.4 * rng.normal(size=n)
    return x, (y > np.median(y)) * 1.0 if task == "classification" else y


def make_edge_case_samples(task):
    """Return a dict from the name of each edge case for `task` to its (x, y) arrays."""
    (x, y), (x_2d, y_2d) = draw_baseline_sample(task, 1), draw_baseline_sample(task, 2)
    extreme_indices = [y.argmin(), y.argmax()]
    samples_by_name = {
        "no points": (x[:0], y[:0]),
        "one point": (x[:1], y[:1]),
        "two points": (x[extreme_indices], y[extreme_indices]),
        "two points in a plane": (x_2d[extreme_indices], y[extreme_indices]),
        "duplicates": (x[extreme_indices].repeat(4, axis=0), y[extreme_indices].repeat(4)),
        "constant x": (np.full_like(x, 0.1), y),
        "one constant input": (x_2d * [1, 0] + [0, 0.1], y_2d),
        "collinear": (x * [1, 2], y),
        "x + 1e9": (x + 1e9, y),
        "x * 1e-12": (x * 1e-12, y),
        "x * 1e12": (x_2d * 1e12, y_2d),
        "unlike units": (x_2d * [1e-12, 1e12], y_2d),
    }
    if task == "classification":
        samples_by_name["one class"] = x, 0 * y
        samples_by_name["a class of one"] = x, np.arange(len(x)) == 3
    if task == "regression":
        samples_by_name["constant y"] = x, np.full_like(y, 0.1)
        samples_by_name["y = 0"] = x, 0 * y
        samples_by_name["on a line"] = x, 2 * x[:, 0] + 1
        samples_by_name["y + 1e9"] = x, y + 1e9
        samples_by_name["y * 1e-12"] = x, y * 1e-12
        samples_by_name["y * 1e12"] = x, y * 1e12
    return samples_by_name


def make_points_scene(combination, x, y):
    """Return a scene on the points (x, y), bypassing the validation in `Points.from_arrays`."""
    has_output = combination.task in SUPERVISED_TASKS
    data = Points(
        inputs=("a", "b")[: x.shape[1]],
        output="y" * has_output,
        classes=("p", "q") * (combination.task == "classification"),
        rows=FrozenMatrix(np.c_[x, y] if has_output else x),
    )
    learner = Learner(combination.family, combination.loss, combination.principle)
    return Scene(task=combination.task, data=data, learners=(learner,))


def assert_views_valid(scene, all_tabs=True):
    """Assert that every view of `scene` is displayable, and return the last update."""
    runner = ExperimentRunner()
    for update in generate_view_updates(scene, PLOT_SIZE, runner):
        assert_displayable([update.main, update.table, update.formula, update.side])
    for key, _ in update.side.tabs[1:] if all_tabs else ():
        tab_scene = replace(scene, view=replace(scene.view, picture=key))
        assert_displayable(build_side_pane_content(update.snapshot, tab_scene, runner))
    for learner_result in update.snapshot.learner_results:
        assert learner_result.principle_result or learner_result.refusal.endswith(".")
    return update


def assert_displayable(content):
    if isinstance(content, str):
        assert not _NON_FINITE_PATTERN.search(content), content
    elif isinstance(content, InteractiveGrid):
        assert_displayable(content.grid)
        for figure, (readout, *_) in zip(content.grid.figures, content.interactions, strict=True):
            if readout:
                assert_displayable(readout(np.mean(figure.x.range), np.mean(figure.y.range)))
    elif isinstance(content, list | tuple):
        for item in content:
            assert_displayable(item)
    elif is_dataclass(content):
        _assert_finite_coordinates(content)
        assert_displayable([getattr(content, field.name) for field in fields(content)])


def _assert_finite_coordinates(content):
    match content:
        case marks.Axis(label, (start, end), log):
            assert np.isfinite([start, end]).all() and start != end, (
                f"axis “{label}” has an empty or non-finite range: {start} to {end}"
            )
            assert not log or min(start, end) > 0, f"log axis “{label}” has a bound ≤ 0"
        case marks.ColourScale(low, high):
            assert np.isfinite([low, high]).all(), f"non-finite colour scale: {low} to {high}"
        case marks.TextLabel(x, y, text):
            assert not np.isnan([x, y]).any(), text


# Keyword arguments of `predict_transformed` that reorder, shift or rescale the sample.
SAMPLE_TRANSFORMS = {
    "rows reversed": {"rows": slice(None, None, -1)},
    "x + 1e9": {"x_origin": 1e9},
    "x * 1e-12": {"x_unit": 1e-12},
    "x * 1e12": {"x_unit": 1e12},
    "y + 1e9": {"y_origin": 1e9},
    "y * 1e-12": {"y_unit": 1e-12},
    "y * 1e12": {"y_unit": 1e12},
}


def predict_transformed(combination, rows=slice(None), x_origin=0, x_unit=1, y_origin=0, y_unit=1):
    """Fit the transformed baseline sample and return its training outputs in the original units."""
    x, y = draw_baseline_sample(combination.task, 1)
    # Round to the spacing of floats at 1e9, so that every shift leaves the same sample.
    x, y = (x + 1e9) - 1e9, (y + 1e9) - 1e9
    x = x * x_unit + x_origin
    scene = make_points_scene(combination, x[rows], (y * y_unit + y_origin)[rows])
    (learner_result,) = next(ExperimentRunner().run(scene)).learner_results
    assert learner_result.principle_result, learner_result.refusal
    output = learner_result.model.compute_output(x)
    if combination.task == "classification":
        return output - output.mean(axis=-1, keepdims=True)
    if combination.task == "density":
        return np.exp(output) * abs(x_unit)
    origin, unit = (y_origin, y_unit) if combination.task == "regression" else (x_origin, x_unit)
    return (output - origin) / unit
