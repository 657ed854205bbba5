"""Tied class scores, which discrete inputs produce, must not be decided by a warm start."""

from typing import Any

import numpy as np
import pytest

import fdgui
from engine.core.sample import Array
from engine.experiments.results import Result

SVC = {"family": {"kind": "kernel_machine"}, "loss": {"kind": "hinge"}}
LOGISTIC = {"family": {"kind": "polynomial", "degree": 1}}


def fit_classifier(x: Array, y: Array, learner: dict[str, Any]) -> Result:
    points = fdgui.Points.from_arrays(x, y, task="classification")
    return fdgui.fit(fdgui.experiment(task="classification", data=points, learners=[learner]))


@pytest.mark.parametrize("learner", [SVC, LOGISTIC], ids=["svc", "logistic"])
@pytest.mark.parametrize("class_count", [2, 3])
def test_out_of_fold_classes_equal_those_of_cold_fits(
    learner: dict[str, Any], class_count: int
) -> None:
    generator = np.random.default_rng(0)
    x, y = generator.integers(0, 2, (30, 1)).astype(float), generator.permutation(30) % class_count
    risks = fit_classifier(x, y, learner).snapshot.learner_results[0].risks
    assert risks and risks.out_of_fold
    for rows in risks.out_of_fold.folds:
        (cold_fit,) = fit_classifier(np.delete(x, rows, 0), np.delete(y, rows), learner).learners
        expected = cold_fit.predict(x[rows]).astype(int)
        np.testing.assert_array_equal(risks.out_of_fold.values[rows], expected)


def test_svc_predicts_the_first_class_where_no_class_has_a_majority() -> None:
    x, y = np.repeat(np.arange(4.0), 6)[:, None], np.arange(24) % 3
    (fit,) = fit_classifier(x, y, SVC).learners
    for scores in (
        fit.model.compute_output(x),
        fit.model.compute_training_output(fit.sample),
        fit.model.compute_output_on_grid((np.arange(4.0),)),
    ):
        np.testing.assert_allclose(scores, -1, atol=1e-6)
        assert not scores.argmax(axis=-1).any()


def test_svc_separates_classes_under_a_strong_penalty() -> None:
    x, y = np.r_[0:10, 20:30].astype(float)[:, None], np.arange(20) // 10
    learner = {**SVC, "family": {"kind": "kernel_machine", "strength": 1e8}}
    assert fit_classifier(x, y, learner).learners[0].empirical_risk == 0
