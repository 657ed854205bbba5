"""The batched folds of a linear support vector machine, compared with a refit of each fold."""

from copy import replace

import numpy as np
import pytest
from support.synthetic_samples import make_sample

from engine.core.random_streams import RandomStreams
from engine.core.splitting import split_folds, split_rows
from engine.families.polynomial import Polynomial
from engine.linear import hinge_folds
from engine.models.losses import HingeLoss
from engine.principles.penalization import Penalization
from engine.selection.principle import LearningProblem

STREAMS = RandomStreams(1)


def draw_classes(class_count, n=303):
    x, y = np.random.default_rng(0).normal(size=(n, 4)), np.arange(n) % class_count
    x[np.arange(n), y] += 2
    return make_sample("classification", 100 + x * [1, 10, 0.1, 1], y, class_count)


def assert_folds_match_refits(sample, folds, strength, degree=1):
    """Return how many of `folds` needed no refit."""
    principle = Penalization(strength=strength)
    problem = LearningProblem(Polynomial(degree=degree), HingeLoss(), sample, STREAMS)
    outputs = principle.predict_folds(principle.learn(problem).model, problem, folds)
    for rows, output in zip(folds, outputs, strict=True):
        if output is not None:
            training, held_out = split_rows(sample, rows)
            model = principle.learn(problem.with_sample(training)).model
            np.testing.assert_allclose(output, model.compute_output(held_out.x), atol=5e-5)
    return sum(output is not None for output in outputs)


@pytest.mark.parametrize(
    ("class_count", "strength", "degree"), [(2, 1e-3, 1), (2, 1e-5, 2), (4, 1e-2, 1)]
)
def test_batched_folds_match_refits(class_count, strength, degree):
    sample = draw_classes(class_count)
    folds = split_folds(sample, 10, STREAMS, "folds")
    assert assert_folds_match_refits(sample, folds, strength, degree) >= 5


def test_class_with_a_constant_score_needs_no_refit():
    sample = draw_classes(2)
    labels = np.where(np.arange(sample.n) % 7, sample.y, 2)  # class 2 is independent of x
    sample = make_sample("classification", sample.x, labels, 3)
    assert assert_folds_match_refits(sample, split_folds(sample, 10, STREAMS, "folds"), 1e-3) >= 5


def test_misassigned_points_are_unpooled(monkeypatch):
    monkeypatch.setattr(hinge_folds, "_SUBSET_FACTOR", 0.5)
    sample = draw_classes(2)
    assert assert_folds_match_refits(sample, split_folds(sample, 10, STREAMS, "folds"), 1e-3) >= 5


def test_held_out_outlier_does_not_affect_its_fold():
    sample, folds = draw_classes(2, n=300), list(np.arange(300).reshape(10, -1))
    x, y = sample.x.copy(), sample.y.copy()
    x[0], y[0] = x[0] + 5, 1 - y[0]
    assert assert_folds_match_refits(replace(sample, x=x, y=y), folds[:1], 1e-3) == 1


def test_fold_without_a_unique_intercept_is_refitted():
    # Equal classes, with every point inside the margin.
    sample, folds = draw_classes(2, n=300), list(np.arange(300).reshape(10, -1))
    assert assert_folds_match_refits(sample, folds, 10.0) == 0
