"""Empirical risk minimization, compared with statsmodels and scikit-learn."""

import numpy as np
import pytest
import statsmodels.api as sm
from sklearn.cluster import KMeans
from support.fitting import fit_single_learner


def test_empirical_risk_matches_least_squares_residuals():
    sample, learner = fit_single_learner(learners=[{"family": {"kind": "polynomial", "degree": 3}}])
    reference = sm.OLS(sample.y, np.vander(sample.x[:, 0], 4)).fit()
    assert learner.empirical_risk == pytest.approx(reference.ssr / sample.n)


def test_iterative_fit_runs_to_convergence():
    start = [[0.0, 0.0], [0.1, 0.0], [0.0, 0.1]]
    family = {"kind": "centres", "k": 3, "start": start}
    sample, learner = fit_single_learner(task="quantization", learners=[{"family": family}])
    reference = KMeans(3, init=np.array(start), n_init=1, tol=0).fit(sample.x)
    np.testing.assert_allclose(learner.model.centres, reference.cluster_centers_, atol=1e-12)
    assert learner.empirical_risk == pytest.approx(reference.inertia_ / sample.n)
