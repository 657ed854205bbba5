"""Random features, against numpy's minimum-norm solution and scikit-learn's ridge."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, Ridge

import fdgui


@pytest.mark.parametrize("strength", [0, 1e-4])
@pytest.mark.parametrize("feature_count", [10, 300])
def test_weights_equal_scikit_learn(feature_count, strength):
    family = {"kind": "random_features", "features": feature_count, "strength": strength}
    scene = fdgui.experiment(data={"formula": "x1 * x2", "n": 40}, learners=[{"family": family}])
    fit = fdgui.fit(scene).learners[0]
    values = fit.model.features.compute_values(fit.sample.x)
    # LinearRegression takes the solution of minimum norm, with a free intercept.
    reference = (Ridge(40 * strength) if strength else LinearRegression()).fit(values, fit.sample.y)
    assert fit.model.weights == pytest.approx(reference.coef_, abs=1e-6)
    assert fit.predict(fit.sample.x) == pytest.approx(reference.predict(values), abs=1e-8)


def test_median_risk_descends_twice():
    learners = [{"family": {"kind": "random_features", "features": p}} for p in (2, 16, 39, 500)]
    data = {"formula": "sin(2*pi*x1) * sin(pi*x2)", "n": 40, "noise": {"sigma": 0.02}}
    study = fdgui.study(fdgui.experiment(data=data, learners=learners), 15)
    underfit, first_minimum, peak, second_minimum = (s.median_risk for s in study.learners)
    assert np.all(np.diff([second_minimum * 4, first_minimum, underfit, peak]) > 0)
