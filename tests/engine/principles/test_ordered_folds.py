"""Blocked k-fold and forward validation, against scikit-learn's splitters."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, TimeSeriesSplit, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

import fdgui
from engine.experiments.runner import run_experiment

ESTIMATORS = {
    "polynomial": lambda degree: make_pipeline(PolynomialFeatures(degree), LinearRegression()),
    "neighbours": KNeighborsRegressor,
}


def learn(method, family, **settings):
    principle = {"kind": "resampling", "method": method}
    learners = [{"family": {"kind": family}, "principle": principle}]
    snapshot = next(run_experiment(fdgui.experiment(learners=learners, **settings)))
    return snapshot.sample, snapshot.learner_results[0]


@pytest.mark.parametrize("family", ESTIMATORS)
@pytest.mark.parametrize(("method", "splitter"), [("blocked", KFold), ("forward", TimeSeriesSplit)])
def test_estimates_match_sklearn(method, splitter, family):
    sample, learner_result = learn(method, family, data={"n": 83})
    result, order = learner_result.principle_result, sample.x[:, 0].argsort()
    x, y = sample.x[order], sample.y[order]
    sizes = [len(rows) for _, rows in splitter(5).split(x)]
    values = result.candidate_path.values
    for index in (values.index(1), values.index(2)):
        estimator = ESTIMATORS[family](values[index])
        risks = -cross_val_score(estimator, x, y, cv=splitter(5), scoring="neg_mean_squared_error")
        assert result.estimates[index] == pytest.approx(np.average(risks, weights=sizes))
        assert result.standard_errors[index] == pytest.approx(risks.std(ddof=1) / 5**0.5)


@pytest.mark.parametrize("n", [2, 7, 40])
@pytest.mark.parametrize("method", ["blocked", "forward"])
@pytest.mark.parametrize(
    ("task", "family"),
    [("regression", "polynomial"), ("classification", "neighbours"), ("density", "kde")],
)
def test_small_samples_select_a_candidate(task, family, method, n):
    _, result = learn(method, family, task=task, data={"n": n})
    assert result.principle_result.selected_index is not None
