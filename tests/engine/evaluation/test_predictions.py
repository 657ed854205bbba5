"""Out-of-fold and test scores, against scikit-learn and scipy."""

from copy import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.metrics import confusion_matrix, mean_squared_error, r2_score
from sklearn.model_selection import cross_val_predict

import fdgui
from engine.evaluation.predictions import compute_paired_p_value
from engine.experiments.results import run_and_score
from engine.sources.frozen_matrix import FrozenMatrix


def make_data(n=80, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, 3))
    return x, x[:, 0] - x[:, 1] ** 2 + rng.normal(0, 0.5, n)


def run_polynomials(data, *degrees):
    learners = [{"family": {"kind": "polynomial", "degree": degree}} for degree in degrees]
    return run_and_score(fdgui.experiment(data=data, learners=learners))


def list_splits(predictions):
    rows = np.arange(predictions.sample.n)
    return [(np.delete(rows, fold), fold) for fold in predictions.folds]


def test_regression_scores_equal_scikit_learn():
    x, y = make_data()
    snapshot = run_polynomials(fdgui.Points.from_arrays(x, y, task="regression"), 1)
    predictions = snapshot.learner_results[0].risks.out_of_fold
    expected = cross_val_predict(LinearRegression(), x, y, cv=list_splits(predictions))
    assert predictions.values == pytest.approx(expected)
    assert fdgui.fit(snapshot.experiment).learners[0].r_squared == pytest.approx(
        r2_score(y, expected)
    )
    expected = cross_val_predict(DummyRegressor(), x, y, cv=list_splits(predictions))
    assert snapshot.baseline.out_of_fold.values == pytest.approx(expected)


def test_confusion_matrix_equals_scikit_learn():
    x, y = make_data()
    y = np.digitize(y, [-1.5, 0])
    estimator = LinearDiscriminantAnalysis()
    scene = fdgui.experiment(
        task="classification",
        data=fdgui.Points.from_arrays(x, y, task="classification"),
        learners=[{"family": fdgui.wrap_estimator(estimator)}],
    )
    snapshot = run_and_score(scene)
    predictions = snapshot.learner_results[0].risks.out_of_fold
    splits = list_splits(predictions)
    expected = confusion_matrix(y, cross_val_predict(estimator, x, y, cv=splits))
    np.testing.assert_array_equal(fdgui.fit(scene).learners[0].confusion_matrix, expected)
    expected = cross_val_predict(estimator, x, y, cv=splits, method="predict_proba")
    assert predictions.probabilities == pytest.approx(expected)
    expected = cross_val_predict(DummyClassifier(), x, y, cv=splits)
    np.testing.assert_array_equal(snapshot.baseline.out_of_fold.values, expected)


def test_test_table_is_scored_with_the_training_imputation():
    (x, y), (test_x, test_y) = make_data(), make_data(30, seed=1)
    test_x[0, 1] = np.nan
    data = fdgui.Points.from_arrays(x, y, task="regression")
    data = replace(data, test_rows=FrozenMatrix(np.column_stack([test_x, test_y])))
    fit = fdgui.fit(run_polynomials(data, 1).experiment).learners[0]
    test_x[0, 1] = x[:, 1].mean()
    expected = LinearRegression().fit(x, y).predict(test_x)
    assert fit.test_risk == pytest.approx(mean_squared_error(test_y, expected))
    assert fit.r_squared == pytest.approx(r2_score(test_y, expected))


def test_paired_p_value_is_the_corrected_t_test():
    snapshot = run_polynomials(fdgui.Points.from_arrays(*make_data(), task="regression"), 2, 3)
    first, second = (result.risks.out_of_fold for result in snapshot.learner_results)
    fold_risks = ([each.losses[rows].mean() for rows in each.folds] for each in (first, second))
    t = stats.ttest_rel(*fold_risks).statistic / np.sqrt(1 + 10 / 9)
    assert compute_paired_p_value(first, second) == pytest.approx(2 * stats.t.sf(abs(t), 9))


@pytest.mark.parametrize(("degrees", "best_index"), [((1, 2), 1), ((2, 2), None), ((2,), None)])
def test_best_learner_is_marked_only_if_significant(degrees, best_index):
    data = fdgui.Points.from_arrays(*make_data(600), task="regression")
    assert run_polynomials(data, *degrees).best_index == best_index


def test_no_learner_is_marked_best_on_noise():
    rng = np.random.default_rng(0)
    tables = (rng.normal(size=(2, 40)) for _ in range(20))
    samples = (fdgui.Points.from_arrays(x, y, task="regression") for x, y in tables)
    assert sum(run_polynomials(data, 1, 2).best_index is not None for data in samples) <= 1
