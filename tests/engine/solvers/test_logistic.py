"""The logistic regression solver, compared with scikit-learn."""

import numpy as np
import pytest
from scipy.linalg import eigh
from sklearn.linear_model import LogisticRegression
from support.synthetic_samples import draw_legendre_features

from engine.models.linear_model import build_coding_matrix
from engine.models.losses import LogisticLoss
from engine.solvers.logistic import minimize_logistic
from engine.solvers.normal_equations import IncrementalGram


@pytest.mark.parametrize("class_count", [2, 4])
def test_large_sample_fit_matches_sklearn(class_count):
    rng, n = np.random.default_rng(2), 12_000
    x = draw_legendre_features(n, rng)
    class_encoding = build_coding_matrix(class_count, LogisticLoss)
    utilities = rng.normal(size=(class_count, 4)) @ x + rng.gumbel(size=(class_count, n))
    labels = utilities.argmax(axis=0)
    fit = minimize_logistic(x, labels, class_encoding, np.zeros(4))
    reference = LogisticRegression(alpha=0, solver="newton-cholesky", tol=1e-10)
    reference.fit(x[1:].T, labels)
    scores = (class_encoding @ fit.weights @ x).T
    expected = reference.predict_log_proba(x[1:].T)
    np.testing.assert_allclose(np.diff(scores), np.diff(expected), atol=1e-6)
    assert not fit.is_unbounded


def test_large_sample_with_a_separable_term_is_unbounded():
    rng, n = np.random.default_rng(0), 12_000
    x = np.zeros((12, n))
    x[:11], x[11, 0] = rng.normal(size=(11, n)), n**0.5
    labels = (x[0] + rng.logistic(size=n) > 0).astype(int)
    fit = minimize_logistic(x, labels, build_coding_matrix(2, LogisticLoss), np.zeros(12))
    assert fit.is_unbounded


def test_incremental_gram_stays_within_its_tolerance_in_every_direction():
    rng = np.random.default_rng(4)
    x, weights = rng.normal(size=(5, 400)), rng.random(400)
    x[0, 10:] = 0  # the first direction depends on ten points, whose weights vanish
    incremental_gram = IncrementalGram(x)
    for _ in range(12):
        ratios = eigh(incremental_gram.compute_gram(weights), x * weights @ x.T)[0]
        np.testing.assert_allclose(ratios, 1, atol=0.05)
        weights = weights * np.r_[np.full(10, 0.3), np.full(390, 1.02)]
