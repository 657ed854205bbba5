"""Closed-form held-out and batched risks, compared with evaluating each model separately."""

import numpy as np
import pytest

import fdgui
from engine.core.random_streams import RandomStreams
from engine.core.splitting import split_folds
from engine.families.polynomial import Polynomial
from engine.linear.design_matrix import DesignMatrix
from engine.linear.held_out import predict_held_out
from engine.models.losses import LogisticLoss, SquaredLoss
from engine.selection.cross_validation import (
    compute_empirical_risk,
    compute_empirical_risks,
    compute_leave_one_out_risks,
    cross_validate,
)
from engine.selection.principle import LearningProblem

STREAMS = RandomStreams(4)
SAMPLE_CONFIGS = {
    "curve": {"data": {"n": 203}},
    "long": {"data": {"n": 40_001}},
    "offset": {"data": {"n": 97, "formula": "1e6 + x1*x2"}},
    "two classes": {
        "task": "classification",
        "data": {"kind": "moons", "n": 301, "balanced": False},
    },
    "three classes": {"task": "classification", "data": {"kind": "penguins"}},
}


def fit_polynomial_path(name, loss):
    sample = fdgui.experiment(**SAMPLE_CONFIGS[name]).sample_config.draw_sample()
    problem = LearningProblem(Polynomial(), loss, sample, STREAMS)
    return problem, problem.fit_candidates(range(4 if sample.input_count > 1 else 10))


@pytest.mark.parametrize("name", SAMPLE_CONFIGS)
def test_closed_form_k_fold_matches_refitting(name):
    problem, candidates = fit_polynomial_path(name, SquaredLoss())
    fold_indices = split_folds(problem.sample, 7, STREAMS, "split")
    assert candidates.models.predict_held_out(fold_indices) is not None
    expected = cross_validate(
        lambda subsample: list(candidates.refit(subsample)), problem.sample, fold_indices
    )
    np.testing.assert_allclose(
        problem.cross_validate_candidates(candidates, fold_indices), expected, rtol=1e-7
    )


def test_closed_form_is_unavailable_when_folds_leave_too_few_points():
    sample = fdgui.experiment(data={"n": 12}).sample_config.draw_sample()
    models = Polynomial().fit_candidates(range(12), sample, SquaredLoss(), STREAMS)
    assert models.predict_held_out(split_folds(sample, 3, STREAMS, "split")) is None


@pytest.mark.parametrize("name", ["curve", "offset", "three classes"])
def test_closed_form_leave_one_out_matches_refitting(name):
    problem, candidates = fit_polynomial_path(name, SquaredLoss())
    sample, single_row_folds = problem.sample, np.arange(problem.sample.n)[:, None]
    expected = cross_validate(candidates.refit, sample, list(single_row_folds))
    for models in (candidates.models, list(candidates.models)):
        np.testing.assert_allclose(compute_leave_one_out_risks(models, sample), expected, rtol=1e-7)


@pytest.mark.parametrize(
    ("name", "loss"), [("long", SquaredLoss()), ("three classes", LogisticLoss())]
)
def test_batched_empirical_risks_match_individual_risks(name, loss):
    problem, candidates = fit_polynomial_path(name, loss)
    expected = [compute_empirical_risk(model, problem.sample) for model in candidates.models]
    np.testing.assert_allclose(compute_empirical_risks(candidates.models, problem.sample), expected)


def test_closed_form_k_fold_is_exact_on_a_prefix_of_a_singular_design():
    """Such a design is orthonormalized column by column, which can reverse a column's sign."""
    sample = fdgui.experiment(data={"n": 12}).sample_config.draw_sample()
    design = DesignMatrix(Polynomial(degree=15).build_basis(sample), sample)
    prefix = design.truncate_to_basis(Polynomial(degree=2).build_basis(sample))
    rows, x = np.arange(3), sample.x[:, 0]
    (block,) = predict_held_out(prefix, np.array([3]), np.eye(1), [rows])
    expected = np.polyval(np.polyfit(x[3:], sample.y[3:], 2), x[rows])
    np.testing.assert_allclose(block.outputs[0], expected)
