"""A class with no training point is never predicted, so its held-out points are errors."""

import numpy as np
import pytest

from engine.core.random_streams import RandomStreams
from engine.core.sample import ColumnNames, Sample
from engine.experiments.registry import iterate_combinations
from engine.families.polynomial import Polynomial
from engine.models.losses import SquaredLoss
from engine.selection.cross_validation import compute_leave_one_out_risks
from engine.selection.principle import LearningProblem
from fdgui import Points, experiment, fit

COMBINATIONS = {
    f"{entry.family.get_kind()}-{entry.loss.get_kind()}-{entry.principle.get_kind()}": entry
    for entry in iterate_combinations()
    if entry.task == "classification" and not entry.refusal
}


def make_sample(labels, class_count, input_count=2):
    """Return well separated classes, whose means lie on a parabola."""
    y = np.array(labels)
    means = np.c_[4.0 * y, 2.0 * (y - 1) ** 2]
    x = means + 0.3 * np.random.default_rng(0).normal(size=means.shape)
    names = ColumnNames.build_default(input_count, class_count)
    return Sample("classification", x[:, :input_count], y, names)


@pytest.mark.parametrize("name", COMBINATIONS)
def test_absent_class_is_never_predicted(name):
    entry = COMBINATIONS[name]
    input_count = min(entry.family.max_inputs, 2)
    queries = np.random.default_rng(1).normal(size=(60, input_count))
    queries *= np.geomspace(1, 100, len(queries))[:, None]
    for labels, class_count in ([1, 2, 3] * 5, 4), ([1] * 8, 2):
        sample = make_sample(labels, class_count, input_count)
        if entry.family.get_loss_error(entry.loss, sample.shape):
            continue  # the exact 0/1 minimizer takes two classes
        family = entry.family.resolve_defaults(sample)
        problem = LearningProblem(family, entry.loss, sample, RandomStreams(0))
        scores = entry.principle.learn(problem).model.compute_output(queries)
        assert scores.argmax(axis=-1).min() > 0


@pytest.mark.parametrize("loss", ["logistic", "hinge", "squared"])
def test_cross_validation_counts_only_point_of_class_as_error(loss):
    sample = make_sample([0, 1] * 10 + [2], 3)
    sample.x[-1] = 2, -60  # far enough for an unconstrained linear score to win
    data = Points.from_arrays(sample.x, sample.y, task="classification")
    learners = [{"family": {"kind": "polynomial", "degree": 1}, "loss": {"kind": loss}}]
    (result,) = fit(experiment(task="classification", data=data, learners=learners)).learners
    assert result.cross_validated_risk == pytest.approx(1 / sample.n)


@pytest.mark.parametrize(
    "name",
    [n for n, e in COMBINATIONS.items() if n.endswith("-erm") and e.family.is_smoother(e.loss)],
)
@pytest.mark.parametrize("lone_class", [0, 2])
def test_leave_one_out_never_predicts_class_of_only_point(name, lone_class):
    entry = COMBINATIONS[name]
    sample = make_sample(
        [1, 2 - lone_class] * 20 + [lone_class], 3, min(entry.family.max_inputs, 2)
    )
    model = entry.family.resolve_defaults(sample).fit(sample, entry.loss, RandomStreams(0))
    scores = model.predict_leave_one_out()[-1]
    assert np.isnan(scores).any() or scores.argmax() != lone_class  # NaN counts as an error


def test_closed_form_folds_count_only_point_of_class_as_error():
    sample = make_sample([0, 1] * 10 + [2], 3)
    problem = LearningProblem(Polynomial(), SquaredLoss(), sample, RandomStreams(0))
    path = problem.fit_candidates([0, 1])
    assert (problem.cross_validate_candidates(path, [np.array([20])]).values == 1).all()
    assert (compute_leave_one_out_risks(path.models, sample).values >= 1 / sample.n).all()
