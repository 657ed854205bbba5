"""`wrap_estimator`, and the estimators that a document may name."""

import inspect
import subprocess
import sys

import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import Ridge, TheilSenRegressor
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.svm import SVC

import fdgui
from engine.core.random_streams import RandomStreams
from engine.core.splitting import split_folds
from engine.families import estimator_allow_list as allow_list
from engine.families.estimator_text import Step
from fdgui.document.serialization import dumps, loads


class FailingRegressor(RegressorMixin, BaseEstimator):
    def __init__(self, stage="fit"):
        self.stage = stage

    def fit(self, x, y):
        if self.stage == "fit":
            raise RuntimeError("no licence")
        return self

    def predict(self, x):
        raise SystemExit("no licence")


def build_scene(family, task="regression", principle="erm", **fields):
    learner = {"family": family, "principle": {"kind": principle}}
    return fdgui.experiment(task=task, learners=[learner], **fields)


def test_cross_validated_risk_equals_scikit_learn():
    pipeline = make_pipeline(StandardScaler(), SVC(C=3))
    scene = build_scene(fdgui.wrap_estimator(pipeline), "classification", data={"kind": "iris"})
    fit = fdgui.fit(scene).learners[0]
    x, y = fit.sample.x, fit.sample.y
    folds = split_folds(fit.sample, 10, RandomStreams(scene.seed), "assessment")
    splits = [(np.delete(np.arange(len(y)), rows), rows) for rows in folds]
    expected = np.mean(cross_val_predict(pipeline, x, y, cv=splits) != y)
    assert fit.cross_validated_risk == pytest.approx(expected)


@pytest.mark.parametrize("extra", [{}, {"order": "F"}], ids=["named", "live"])
def test_resampling_selects_a_pipeline_parameter(extra):
    pipeline = Pipeline([("terms", PolynomialFeatures(**extra)), ("fit", Ridge(alpha=1e-9))])
    family = fdgui.wrap_estimator(pipeline, "terms__degree", range(1, 6))
    assert (family.live is not None) == bool(extra)
    data = {"formula": "x^3 - x", "n": 60, "noise": {"sigma": 0.0}}
    fit = fdgui.fit(build_scene(family, principle="resampling", data=data)).learners[0]
    assert fit.chosen["value"] == 3 and fit.true_risk < 1e-9


def test_allowed_estimator_is_saved_and_repeated():
    scene = build_scene(fdgui.wrap_estimator(KNeighborsRegressor(3)))
    document = fdgui.Document(scenes=(scene,))
    assert 'estimator = "KNeighborsRegressor(n_neighbors=3)"' in dumps(document)
    assert loads(dumps(document)) == document
    built_in = build_scene({"kind": "neighbours", "k": 3})
    risks = [fdgui.study(s, 5).learners[0].mean_risk for s in (scene, built_in)]
    assert risks[0] == pytest.approx(risks[1])


@pytest.mark.parametrize(
    ("estimator", "reason"),
    [
        (TheilSenRegressor(), "TheilSenRegressor is not an estimator that a document may name"),
        (KNeighborsRegressor(weights=np.ones_like), "`weights` must be True, False, None or"),
        (type("Ridge", (Ridge,), {})(), "Ridge is not an estimator that a document may name"),
    ],
)
def test_other_estimator_runs_but_is_not_saved(estimator, reason, tmp_path):
    scene = build_scene(fdgui.wrap_estimator(estimator))
    assert fdgui.fit(scene).learners[0].true_risk < 1
    with pytest.raises(fdgui.Refusal, match=f"cannot be saved.*{reason}"):
        fdgui.save(fdgui.Document(scenes=(scene,)), tmp_path / "scene.toml")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"estimator": "__import__('os').getcwd()"}, "Write an estimator as in Python"),
        ({"estimator": "os.system"}, "Write an estimator as in Python"),
        ({"estimator": "Ridge(alpha=print(1))"}, "Write an estimator as in Python"),
        ({"estimator": "(" * 500}, "Write an estimator as in Python"),
        ({"estimator": "Rigde()"}, "Did you mean Ridge"),
        ({"estimator": "Ridge(memory='cache')"}, "`memory` is not a parameter"),
        ({"estimator": "SVR(kernel='/tmp/file')"}, "one lower-case word"),
        ({"estimator": "ExtraTreesRegressor(n_estimators=1000000)"}, "from 1 to 1000"),
        ({"estimator": "StandardScaler()"}, "then a regressor or classifier"),
        ({"estimator": "SVC()"}, "SVC is for classification"),
        (
            {"estimator": f"make_pipeline({'PolynomialFeatures(degree=20), ' * 2}Ridge())"},
            "would make .* features",
        ),
        ({"estimator": "Ridge()", "parameter": "n_jobs", "values": [4]}, "`n_jobs` is not"),
        ({"estimator": "Ridge(kernel='rbf')"}, "failed with TypeError"),
        ({"live": "pickle"}, "cannot hold a live estimator"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_disallowed_estimator_is_refused(fields, message):
    with pytest.raises(fdgui.Refusal, match=message):
        fdgui.fit(build_scene({"kind": "estimator", **fields}))


@pytest.mark.parametrize("stage", ["fit", "predict"])
def test_estimator_that_raises_is_a_refusal(stage):
    with pytest.raises(fdgui.Refusal, match=r"Learner A: The estimator failed .*no licence"):
        fdgui.fit(build_scene(fdgui.wrap_estimator(FailingRegressor(stage))))


def test_allow_list_agrees_with_scikit_learn():
    known_parameters = set()
    for name, entry in allow_list.ALLOWED_ESTIMATORS.items():
        parameters = inspect.signature(Step(name, {}).get_class()).parameters
        known_parameters |= set(parameters)
        if entry.complexity:
            assert parameters[entry.complexity.parameter].default != "deprecated", name
    assert {*allow_list.NUMBER_LIMITS, *allow_list.CHOICE_PARAMETERS} <= known_parameters


def test_scikit_learn_is_imported_only_on_demand():
    code = (
        "import sys, fdgui; fdgui.fit(fdgui.experiment()); import fdgui.ui.main_window;"
        "sys.exit('sklearn' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
