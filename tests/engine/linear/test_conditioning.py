"""Polynomial fits to unevenly spread points, compared with exact rational arithmetic."""

from decimal import Decimal, localcontext
from fractions import Fraction
from itertools import product
from math import prod

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.optimize import linprog
from support.fitting import fit_family

from engine.core.random_streams import RandomStreams
from engine.core.sample import ColumnNames, Sample
from engine.families.polynomial import Polynomial
from engine.models.losses import AbsoluteLoss, HuberLoss, LogisticLoss, SquaredLoss


def build_sample(x, y, class_count=0):
    task = "classification" if class_count else "regression"
    return Sample(task, x, y, ColumnNames.build_default(x.shape[-1], class_count))


def compute_exact_features(x, degree, number_type=Fraction):
    """Return (n, terms) orthonormal polynomials, by Gram-Schmidt on exact monomials."""
    points, columns = [list(map(number_type, row)) for row in x.tolist()], []
    for powers in product(range(degree + 1), repeat=x.shape[1]):
        if sum(powers) <= degree:
            column = np.array([prod(map(pow, point, powers, strict=True)) for point in points])
            for previous, squared_norm in columns:
                column = column - previous * (previous @ column / squared_norm)
            if column.any():
                columns.append((column, column @ column))
    features = np.array([column / np.abs(column).max() for column, _ in columns], float).T
    return features / np.linalg.norm(features, axis=0)


def draw_outlier_sample(outliers):
    """Return 40 points near the origin, of which the first are replaced by `outliers`."""
    rng = np.random.default_rng(0)
    x = rng.integers(-40, 40, (40, len(outliers[0]))) / 4
    y = np.sin(x.sum(axis=1) / 3) + rng.normal(0, 0.2, 40)
    x[: len(outliers)] = outliers
    return build_sample(x, y)


OUTLIER_CASES = [
    ([[999_999]], 3),
    ([[1e12]], 8),
    ([[-1e7], [1e5], [1e5], [1e5 + 1]], 7),
    ([[999_999, 2]], 4),
    ([[999_999, 2], [999_999, -3], [999_999, 7]], 4),
    ([[1e6, 2], [3, -1e6]], 3),
    ([[999_999, 999_999]], 4),
    ([[1e7, -3e6, 5e6]], 3),
]


@pytest.mark.parametrize(("outliers", "degree"), OUTLIER_CASES, ids=str)
def test_least_squares_reaches_exact_optimum_with_outlying_inputs(outliers, degree):
    sample = draw_outlier_sample(outliers)
    q = compute_exact_features(sample.x, degree)
    model = fit_family(Polynomial(degree=degree), sample)
    np.testing.assert_allclose(model.compute_output(sample.x), q @ (sample.y @ q), atol=1e-6)
    assert model.complexity == q.shape[1]


@pytest.mark.parametrize(("outliers", "degree"), OUTLIER_CASES[::3], ids=str)
def test_other_losses_reach_optimum_with_outlying_inputs(outliers, degree):
    sample, family = draw_outlier_sample(outliers), Polynomial(degree=degree)
    q = compute_exact_features(sample.x, degree)
    # The dual of least absolute deviations: maximize y·d subject to Qᵀd = 0 and |d| ≤ 1.
    dual = linprog(-sample.y, A_eq=q.T, b_eq=np.zeros(q.shape[1]), bounds=(-1, 1))
    residuals = sample.y - fit_family(family, sample, AbsoluteLoss()).compute_output(sample.x)
    assert np.abs(residuals).sum() == pytest.approx(-dual.fun, rel=1e-6)
    # A smooth convex loss is minimal where its gradient is orthogonal to every polynomial.
    residuals = sample.y - fit_family(family, sample, HuberLoss(delta=0.1)).compute_output(sample.x)
    np.testing.assert_allclose(residuals.clip(-0.1, 0.1) @ q, 0, atol=1e-5)
    labels = np.arange(sample.n) % 2
    model = fit_family(family, build_sample(sample.x, labels, 2), LogisticLoss())
    probabilities = model.to_probabilities(model.compute_output(sample.x))[:, 1]
    np.testing.assert_allclose((labels - probabilities) @ q, 0, atol=1e-4)


def test_engel_at_degree_20_reaches_exact_optimum():
    engel = sm.datasets.engel.load().data
    sample = build_sample(engel.income.to_numpy()[:, None], engel.foodexp.to_numpy())
    with localcontext(prec=120):  # rational arithmetic is too slow at this size
        q = compute_exact_features(sample.x, 20, Decimal)
    actual = fit_family(Polynomial(degree=20), sample).compute_output(sample.x)
    np.testing.assert_allclose(actual, q @ (sample.y @ q), rtol=1e-8)


def test_candidates_and_batches_reach_exact_optimum_with_outlying_input():
    samples = [draw_outlier_sample([[outlier]]) for outlier in (1, 1e6)]
    batch = build_sample(np.array([s.x for s in samples]), np.array([s.y for s in samples]))
    batch_outputs = fit_family(Polynomial(degree=5), batch).compute_output(batch.x)
    for sample, batch_output in zip(samples, batch_outputs, strict=True):
        q = compute_exact_features(sample.x, 5)
        fits = np.cumsum(q * (sample.y @ q), axis=1).T
        models = Polynomial().fit_candidates(range(6), sample, SquaredLoss(), RandomStreams(0))
        np.testing.assert_allclose([m.compute_output(sample.x) for m in models], fits, atol=1e-8)
        np.testing.assert_allclose(batch_output, fits[-1], atol=1e-8)


def test_collinear_inputs_and_rounding_errors_add_no_terms():
    celsius = np.random.default_rng(0).normal(15, 5, 40)
    collinear = build_sample(np.c_[celsius, 1.8 * celsius + 32], np.sin(celsius))
    assert fit_family(Polynomial(degree=3), collinear).complexity == 4
    tied = build_sample(np.array([[0.3], [0.1 + 0.2], [1], [1], [2]]), np.arange(5.0))
    assert fit_family(Polynomial(degree=3), tied).complexity == 3
