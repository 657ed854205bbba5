"""Exact minimization of the 0/1 loss, compared with exhaustive search."""

import itertools

import numpy as np
import pytest
from scipy.optimize import linprog
from sklearn.svm import SVC

from engine.core.errors import Refusal
from engine.experiments.results import fit
from engine.solvers.zero_one_loss import minimize_zero_one_loss
from fdgui.document.schema import experiment

LINEAR_LEARNER = {"family": {"kind": "polynomial", "degree": 1}, "loss": {"kind": "zero_one"}}


def count_errors(x, is_positive):
    w = minimize_zero_one_loss(x, is_positive)
    return np.count_nonzero((w[0] + x @ w[1:] > 0) != is_positive)


def find_min_errors_by_brute_force(grid, is_positive):
    """Return the minimum error count of any linear boundary on the integer points `grid`.

    The order of the projections changes only when the direction crosses the normal of a pair.
    """
    if grid.shape[1] == 1:
        directions = np.array([[1], [-1]])
    else:
        differences = (grid[:, None] - grid).reshape(-1, 2)
        normals = 10**6 * differences[:, ::-1] * [1, -1]
        directions = np.r_[normals + differences, normals - differences]
    projections = directions @ grid.T
    is_error = (projections[:, None] > projections[..., None]) != is_positive
    return min(is_error.sum(axis=-1).min(), np.count_nonzero(~is_positive))


@pytest.mark.parametrize("input_count", [1, 2])
@pytest.mark.parametrize("grid_size", [2, 4, 10, 500])  # small grids have tied, collinear points
def test_error_count_matches_brute_force(grid_size, input_count):
    rng = np.random.default_rng(grid_size)
    for _ in range(40):
        grid = rng.integers(grid_size, size=(rng.integers(2, 26), input_count))
        is_positive = rng.random(len(grid)) < rng.random()
        expected = find_min_errors_by_brute_force(grid, is_positive)
        assert count_errors(grid / grid_size - 0.3, is_positive) == expected


def test_no_larger_subset_is_linearly_separable():
    rng = np.random.default_rng(0)
    x, is_positive = rng.normal(size=(11, 2)), np.arange(11) % 2 == 0
    rows = np.where(is_positive, -1, 1)[:, None] * np.c_[np.ones(11), x]

    def is_separable(indices):
        constraints = rows[list(indices)]
        upper_bounds = -np.ones(len(constraints))
        return linprog(np.zeros(3), constraints, upper_bounds, bounds=(None, None)).success

    correct_count = 11 - count_errors(x, is_positive)
    assert correct_count < 11
    assert not any(map(is_separable, itertools.combinations(range(11), correct_count + 1)))


def test_separable_classes_yield_maximum_margin():
    rng = np.random.default_rng(1)
    is_positive = np.arange(30) < 15
    x = rng.normal(size=(30, 2)) / 5 + is_positive[:, None]
    w = minimize_zero_one_loss(x, is_positive)
    reference = SVC(kernel="linear", C=1e6, tol=1e-8).fit(x, is_positive)
    margin = np.abs(w[0] + x @ w[1:]).min()
    assert margin == pytest.approx(1 / np.linalg.norm(reference.coef_), rel=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_empirical_risk_is_at_most_discriminant_and_hinge_risk(seed):
    other_learners = [
        {"family": {"kind": "discriminant"}},
        {**LINEAR_LEARNER, "loss": {"kind": "hinge"}},
    ]
    scene = experiment(task="classification", seed=seed, learners=[LINEAR_LEARNER, *other_learners])
    exact, *other_fits = fit(scene).learners
    assert exact.empirical_risk <= min(learner.empirical_risk for learner in other_fits)


def test_too_many_points_are_refused():
    data = {"kind": "gaussians", "n": 100_000}
    with pytest.raises(Refusal, match="5,000"):
        fit(experiment(task="classification", data=data, learners=[LINEAR_LEARNER]))
