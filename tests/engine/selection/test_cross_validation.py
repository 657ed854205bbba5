"""Cross-validated risk and analytic penalty factors."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_predict
from support.fitting import fit_single_learner

from engine.core.random_streams import RandomStreams
from engine.core.splitting import split_folds
from engine.selection.penalization_factors import PENALIZATION_FACTORS, apply_penalization_factor


def test_cross_validated_risk_matches_sklearn():
    sample, learner = fit_single_learner(
        data={"kind": "engel"}, learners=[{"family": {"kind": "polynomial", "degree": 1}}]
    )
    held_out = split_folds(sample, 10, RandomStreams(1), "assessment")
    splits = [(np.setdiff1d(np.arange(sample.n), rows), rows) for rows in held_out]
    predicted = cross_val_predict(LinearRegression(), sample.x, sample.y, cv=splits)
    assert learner.cross_validated_risk == pytest.approx(np.mean((predicted - sample.y) ** 2))
    assert learner.true_risk is None


@pytest.mark.parametrize(
    ("name", "expected_factor"),
    [("vc", 2.6458), ("fpe", 1.2222), ("gcv", 1.2346), ("shibata", 1.2), ("schwarz", 1.3779)],
)
def test_analytic_penalty_factors_match_reference_values(name, expected_factor):
    risk = apply_penalization_factor(
        np.array([1.0, 0.0, 0.0]), np.array([3.0, 30.0, 31.0]), 30, PENALIZATION_FACTORS[name]
    )
    assert risk.tolist() == [pytest.approx(expected_factor, abs=5e-5), np.inf, np.inf]
