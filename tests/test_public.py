"""The Python API raises `Refusal` for a value of the wrong type, naming its path and type."""

import re
from dataclasses import fields

import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor

import fdgui
from engine.families.polynomial import Polynomial
from fdgui.tables import ReadOptions

SCENE = fdgui.experiment()


class ColumnTable:
    """Like a data frame, it has `__getitem__` but is not a mapping."""

    def __getitem__(self, column):
        raise KeyError(column)


def build_points(**arguments):
    defaults = {"x": [1, 2], "y": [1, 2], "task": "regression"}
    return fdgui.Points.from_arrays(**defaults | arguments)


WRONG_VALUES = {
    "RandomForestRegressor": RandomForestRegressor(),
    "ColumnTable": ColumnTable(),
    "set": {1, 2},
    "generator": (number for number in (1, 2)),
    "bytes": b"12",
    "class Polynomial": Polynomial,
    "class ndarray": np.ndarray,
}
CALLS = [
    ("learners", lambda value: fdgui.experiment(learners=value)),
    ("learners.0", lambda value: fdgui.experiment(learners=[value])),
    ("learners.0.family", lambda value: fdgui.experiment(learners=[{"family": value}])),
    ("view", lambda value: fdgui.experiment(view=value)),
    ("task", lambda value: fdgui.experiment(task=value)),
    ("data.rows", lambda value: fdgui.experiment(data={"kind": "points", "rows": value})),
    ("scene", lambda value: fdgui.edited(value, "seed", 2)),
    ("path", lambda value: fdgui.edited(SCENE, value, 2)),
    ("learners.0", lambda value: fdgui.edited(SCENE, "learners.0", value)),
    ("data.kind", lambda value: fdgui.edited(SCENE, "data.kind", value)),
    ("task", lambda value: fdgui.edited(SCENE, "task", value)),
    ("scenes", lambda value: fdgui.Document(scenes=value)),
    ("scenes.0", lambda value: fdgui.Document(scenes=(value,))),
    ("title", lambda value: fdgui.Document(title=value)),
    ("document", lambda value: fdgui.save(value, "unused.toml")),
    ("path", lambda value: fdgui.save(fdgui.Document(), value)),
    (
        "scenes.0.view",
        lambda value: fdgui.save(fdgui.Document(scenes=(fdgui.Scene(view=value),)), "unused.toml"),
    ),
    ("path", fdgui.load),
    ("path", fdgui.read_points),
    *(
        (name, lambda value, name=name: fdgui.read_points("unused.csv", **{name: value}))
        for name in ("task", "x", "y", *(field.name for field in fields(ReadOptions)))
    ),
    ("name", fdgui.lesson),
    ("scene", fdgui.fit),
    ("data", lambda value: fdgui.fit(fdgui.Scene(data=value))),
    ("learners.0", lambda value: fdgui.fit(fdgui.Scene(learners=(value,)))),
    ("scene", fdgui.study),
    ("study.repeats", lambda value: fdgui.study(SCENE, value)),
    ("study.values", lambda value: fdgui.study(SCENE, sweep="data.n", values=value)),
    ("compare", lambda value: fdgui.study(SCENE, compare=value)),
    *(
        (name, lambda value, name=name: build_points(**{name: value}))
        for name in ("x", "y", "task", "inputs", "output", "classes", "name")
    ),
    ("y", lambda value: build_points(y=value, task="classification")),
    ("y", lambda value: build_points(y=["a", value], task="classification")),
    ("x", lambda value: build_points(x=[1, value])),
    ("x", lambda value: fdgui.fit(SCENE).learners[0].predict(value)),
]


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("type_name", WRONG_VALUES)
@pytest.mark.parametrize(("path", "call"), CALLS, ids=[path for path, _ in CALLS])
def test_foreign_object_is_refused(path, call, type_name):
    with pytest.raises(fdgui.Refusal, match=rf"^{re.escape(path)}[: ].*{type_name}"):
        call(WRONG_VALUES[type_name])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fdgui.experiment(seed=True), "seed: expected a whole number, got true or false"),
        (lambda: fdgui.experiment(data=None), "data: .*got None"),
        (lambda: fdgui.experiment(learners=[None]), "learners.0: .*got None"),
        (lambda: fdgui.experiment(learners=[Polynomial()]), "learners.0: .*Polynomial"),
        (lambda: fdgui.experiment(data={1: 2}), "data: expected text for each key, got int"),
        (lambda: fdgui.edited(SCENE, "data.n", np.True_), "data.n: .*got true or false"),
        (lambda: fdgui.Document(scenes=SCENE), "scenes: .*Scene"),
        (lambda: fdgui.save(SCENE, "unused.toml"), "document: .*got Scene"),
        (lambda: fdgui.fit(fdgui.Document()), "scene: .*got Document"),
        (lambda: fdgui.study(SCENE, True), "study.repeats: .*got true or false"),
        (lambda: fdgui.read_points(None), "path: .*got None"),
        (lambda: fdgui.read_points(3), "path: .*got int"),
        (lambda: fdgui.read_points("unused.csv", "regresion"), "task: choose from"),
        (lambda: fdgui.read_points("unused.csv", x=[1]), "x: .*got int"),
        (lambda: fdgui.read_points("unused.csv", header=True), "header: .*got True"),
        (lambda: fdgui.read_points("unused.csv", header=-1), "header: .*got -1"),
        (lambda: fdgui.read_points("unused.csv", decimal=";"), "decimal: "),
        (lambda: fdgui.read_points("unused.csv", sep=";"), "sep: there is no such option"),
        (lambda: fdgui.read_points("unused.csv", separator="::"), "separator: "),
        (lambda: fdgui.read_points("unused.csv", x=np.array(1)), "x: .*got ndarray"),
        (lambda: fdgui.load("a\0b"), "path: .*null character"),
        (lambda: fdgui.fit(SCENE).learners[0].predict_interval(1, 10**400), "level must"),
        (lambda: build_points(x=None), "x: .*got None"),
        (lambda: build_points(inputs="ab"), "inputs: .*got str"),
        (lambda: fdgui.fit(SCENE).learners[0].predict("1"), "x: .*got str"),
    ],
)
def test_builtin_value_of_wrong_type_is_refused(call, message):
    with pytest.raises(fdgui.Refusal, match=f"^{message}"):
        call()


def test_list_that_contains_itself_is_refused():
    learners = []
    learners.append(learners)
    with pytest.raises(fdgui.Refusal, match="contains itself"):
        fdgui.experiment(learners=learners)


def test_documented_parameter_names_and_numpy_values_are_accepted():
    scene = fdgui.edited(scene=fdgui.Experiment(), path="data.n", value=np.int64(12))
    fdgui.save(document=fdgui.Document(scenes=[scene]), path="saved.toml")
    assert fdgui.load(path="saved.toml").scenes == (scene,)
    (learner,) = fdgui.fit(scene=scene).learners
    assert learner.predict(x=0.5) == learner.predict(np.array([0.5]))
    assert fdgui.study(scene=scene, repeats=2).repeats == 2
