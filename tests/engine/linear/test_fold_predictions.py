"""Out-of-fold predictions by updating a fit, compared with a refit of each fold."""

from copy import replace

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression

import fdgui
from engine.core.random_streams import RandomStreams
from engine.core.sample import ColumnNames, Sample
from engine.core.splitting import split_folds, split_rows
from engine.evaluation.predictions import ConstantModel, predict_out_of_fold
from engine.families.polynomial import Polynomial
from engine.families.spline import Spline
from engine.models.losses import HuberLoss, LogisticLoss, SquaredLoss

STREAMS = RandomStreams(1)
LOSS_CASES = [
    (SquaredLoss(), 0),
    (HuberLoss(), 0),
    (HuberLoss(delta=0.3), 0),
    (LogisticLoss(), 2),
    (LogisticLoss(), 4),
]


def draw_sample(class_count, n=1000):
    rng = np.random.default_rng(3)
    x = rng.uniform(-1, 1, (n, 2))
    names = ColumnNames.build_default(2, class_count)
    if not class_count:
        return Sample("regression", x, np.sin(2 * x[:, 0]) + 0.3 * rng.standard_t(3, n), names)
    utilities = x @ rng.normal(size=(2, class_count)) + rng.gumbel(size=(n, class_count))
    return Sample("classification", x, utilities.argmax(axis=1), names)


def fit_family(family, sample, loss):
    return family.fit(sample, loss.resolve_defaults(sample), STREAMS)


def predict_folds(family, sample, loss, folds):
    model = fit_family(family, sample, loss)
    return family.predict_folds(model, sample, loss, RandomStreams(0), folds)


@pytest.mark.parametrize("family", [Polynomial(degree=2), Spline(knots=1)])
@pytest.mark.parametrize(("loss", "class_count"), LOSS_CASES)
def test_updates_match_refits(family, loss, class_count):
    sample = draw_sample(class_count)
    folds = split_folds(sample, 10, STREAMS, "folds")
    outputs = predict_folds(family, sample, loss, folds)
    assert sum(output is not None for output in outputs) >= 6
    for rows, output in zip(folds, outputs, strict=True):
        if output is not None:
            training, held_out = split_rows(sample, rows)
            expected = fit_family(family, training, loss).compute_output(held_out.x)
            np.testing.assert_allclose(output, expected, atol=2e-5)


@pytest.mark.parametrize(("loss", "class_count"), LOSS_CASES)
def test_held_out_row_does_not_change_its_fold(loss, class_count):
    sample, family, folds = draw_sample(class_count), Polynomial(degree=1), [np.arange(100)]
    x, y = sample.x.copy(), sample.y.copy()
    x[0], y[0] = 3, (y[0] + 1) % class_count if class_count else 50
    (expected,) = predict_folds(family, sample, loss, folds)
    (output,) = predict_folds(family, replace(sample, x=x, y=y), loss, folds)
    np.testing.assert_allclose(output[1:], expected[1:], atol=1e-6)


@pytest.mark.parametrize(("loss", "class_count"), LOSS_CASES)
def test_fold_that_alone_determines_a_weight_is_refitted(loss, class_count):
    sample = draw_sample(class_count)
    sample.x[50:, 1] = 0
    assert predict_folds(Polynomial(degree=1), sample, loss, [np.arange(100)]) == [None]


def test_far_held_out_target_does_not_change_its_fold():
    sample, family, loss = draw_sample(0, n=100), Polynomial(degree=1), SquaredLoss()
    sample = replace(sample, y=np.r_[1e15, sample.y[1:]])
    folds = list(np.arange(100).reshape(10, -1))
    model = fit_family(family, sample, loss)
    predictions = predict_out_of_fold(
        lambda training: fit_family(family, training, loss),
        sample,
        folds,
        lambda _: (model, predict_folds(family, sample, loss, folds)),
    )
    expected = LinearRegression().fit(sample.x[10:], sample.y[10:]).predict(sample.x[:10])
    np.testing.assert_allclose(predictions.values[:10], expected, atol=1e-9)


def test_fold_that_becomes_separable_is_refitted():
    sample = draw_sample(2, 200)
    sample.y[:] = (sample.x[:, 0] > 0) ^ (np.arange(200) < 3)
    assert predict_folds(Polynomial(degree=1), sample, LogisticLoss(), [np.arange(20)]) == [None]


def test_each_fold_resolves_its_automatic_degree(monkeypatch):
    rng = np.random.default_rng(5)
    x = rng.lognormal(size=(40, 1))
    data = fdgui.Points.from_arrays(x, np.log(x[:, 0]) + rng.normal(0, 0.3, 40), task="regression")
    scene = fdgui.experiment(data=data, learners=[{"family": {"kind": "polynomial"}}])
    risk = fdgui.fit(scene).learners[0].cross_validated_risk
    monkeypatch.setattr(Polynomial, "predict_folds", lambda *arguments: [None] * 10)
    assert risk == pytest.approx(fdgui.fit(scene).learners[0].cross_validated_risk)


@pytest.mark.parametrize("class_count", [0, 3])
def test_constant_model_shortcut_matches_refits(class_count):
    sample = draw_sample(class_count, 53)
    folds, model = split_folds(sample, 10, STREAMS, "folds"), ConstantModel.fit(sample)
    expected = predict_out_of_fold(ConstantModel.fit, sample, folds)
    actual = predict_out_of_fold(None, sample, folds, lambda f: model.predict_folds(sample, f))
    np.testing.assert_allclose(actual.values, expected.values)
    np.testing.assert_allclose(actual.probabilities, expected.probabilities)


def test_lasso_path_updates_match_refits():
    sample, strengths = draw_sample(0, 100), np.logspace(0, -3, 7)
    folds = split_folds(sample, 5, STREAMS, "folds")

    def fit_path(points):
        return Polynomial(degree=1).fit_path("l1", strengths, points, SquaredLoss(), STREAMS).models

    blocks = list(fit_path(sample).predict_held_out(folds))
    for rows, block in zip(folds, blocks, strict=True):
        training, held_out = split_rows(sample, rows)
        expected = [model.compute_output(held_out.x) for model in fit_path(training)]
        np.testing.assert_allclose(block.outputs, expected, atol=1e-10)


@pytest.mark.parametrize("separation", [1, 12], ids=["float32 steps", "float64 steps"])
def test_large_multinomial_fit_and_updates_match_scikit_learn(separation):
    rng = np.random.default_rng(8)
    x = rng.normal(size=(12_000, 7))
    utilities = separation * x @ rng.normal(0, 0.5, (7, 5)) + rng.gumbel(size=(len(x), 5))
    sample = Sample("classification", x, utilities.argmax(axis=1), ColumnNames.build_default(7, 5))
    family, rows = Polynomial(degree=1), np.arange(5, len(x), 10)
    model = fit_family(family, sample, LogisticLoss())
    (fold_scores,) = family.predict_folds(model, sample, LogisticLoss(), STREAMS, [rows])
    estimator = LogisticRegression(alpha=0, solver="newton-cholesky", tol=1e-12)
    for points, scores in (
        (sample, model.compute_output(x[rows])),
        (split_rows(sample, rows)[0], fold_scores),
    ):
        expected = estimator.fit(points.x, points.y).predict_proba(x[rows])
        np.testing.assert_allclose(model.to_probabilities(scores), expected, atol=2e-6)
