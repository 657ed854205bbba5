"""Construction, validation and serialization of `Points`."""

import tomllib

import numpy as np
import pytest
import tomli_w

from engine.core.decoding import parse_config, to_builtins, validate_config
from engine.core.errors import Refusal
from engine.core.random_streams import RandomStreams
from engine.core.sample import SampleShape
from engine.sources.points import Points

STREAMS = RandomStreams(0)


def test_points_round_trip_through_toml():
    points = Points.from_arrays(
        [[0.1, 2], [1 / 3, 4], [5, None], [6, 7]],
        ["b", "<a>", "b", "b"],
        task="classification",
        name=r"C:\marks/term 1.csv",
    )
    text = tomli_w.dumps(to_builtins(points))
    assert parse_config(tomllib.loads(text), Points) == validate_config(points) == points
    assert points.name == "term 1.csv"
    assert points.format_note("classification") == "3 points; 1 row with a missing value left out."


@pytest.mark.parametrize(
    ("labels", "class_names"),
    [
        ([10, -1, 2, -3], ("-3", "-1", "2", "10")),
        ([1.0, 0.0, 0.5, 1.0], ("0", "0.5", "1")),
        (["group 10", "Group 2", "alpha", "Group 2"], ("alpha", "Group 2", "group 10")),
    ],
)
def test_classes_are_sorted_in_natural_order(labels, class_names):
    points = Points.from_arrays(range(4), labels, task="classification")
    y = points.draw_sample("classification", STREAMS).y
    assert points.classes == class_names
    expected = [str(label).removesuffix(".0") for label in labels]
    assert [class_names[index] for index in y] == expected


def test_class_only_in_dropped_rows_is_removed():
    points = Points.from_arrays([1, 2, np.nan, 4], ["a", "c", "b", None], task="classification")
    assert (points.classes, points.left_out) == (("a", "c"), 2)


def test_density_task_ignores_output_column():
    points = Points.from_arrays([1, 2, 3], ["a", "b", "a"], task="classification")
    sample = points.draw_sample("density", STREAMS)
    assert (sample.x.tolist(), sample.y.tolist()) == ([[1], [2], [3]], [0, 0, 0])
    assert sample.shape == points.get_shape("density") == SampleShape("density", 3, 1)
    assert points.draw_sample("density", RandomStreams(0, range(5))).x.shape == (5, 3, 1)


@pytest.mark.parametrize(
    ("x", "y", "task", "message"),
    [
        ([1, 2], None, "regression", "no output column"),
        ([1, 2], [1], "regression", "one value for each of the 2 rows"),
        ([1, 2], ["a", "b"], "regression", "y must hold real numbers"),
        ([1j, 2], None, "density", "x must hold real numbers"),
        ([[1, 2], [3]], None, "density", "equal length"),
        ([], [], "classification", "at least 2 points"),
        ([1, np.nan], None, "density", "1 point; 1 row with a missing value"),
        ([1, np.inf], None, "density", "Row 2 holds inf"),
        ([1, 2], ["a", "a"], "classification", "Every point is in the class “a”"),
        (range(9), range(9), "classification", "9 different values"),
        (np.zeros((2, 21)), None, "density", "21 inputs"),
    ],
)
def test_invalid_arrays_are_refused(x, y, task, message):
    with pytest.raises(Refusal, match=message):
        Points.from_arrays(x, y, task=task)


@pytest.mark.parametrize(
    ("fields", "task", "message"),
    [
        ({}, "density", "Each row has 2 value"),
        ({"output": "y"}, "classification", "read as numbers"),
        ({"output": "y", "classes": ["a", "b", "c"]}, "regression", "holds classes"),
        ({"output": "y", "classes": ["a", "b"]}, "classification", "in class 2"),
        ({"output": "y", "classes": ["a", "b", "a"]}, "classification", "same label"),
        ({"inputs": ["u", "v"], "classes": ["a"]}, "density", "no output column"),
    ],
)
def test_inconsistent_fields_report_validation_error(fields, task, message):
    points = parse_config({"rows": "1 0\n2 2", **fields}, Points)
    assert message in points.get_validation_error(task)
    with pytest.raises(Refusal, match=message):
        points.draw_sample(task, STREAMS)
