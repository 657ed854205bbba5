"""Selection of the penalty strength."""

import numpy as np
import pytest
from sklearn.linear_model import RidgeCV

from engine.core.random_streams import RandomStreams
from engine.experiments.runner import run_experiment
from engine.families.polynomial import Polynomial
from fdgui import Points, experiment

CURVE_SAMPLE = experiment().data.draw_sample("regression", RandomStreams(1))
N = CURVE_SAMPLE.n


def fit_with_selected_strength(data, **settings):
    learner = {"family": Polynomial(degree=12), **settings}
    return (
        next(run_experiment(experiment(data=data, learners=[learner])))
        .learner_results[0]
        .principle_result
    )


def test_leave_one_out_strength_matches_sklearn_ridge_cv():
    principle_result = fit_with_selected_strength(
        {"kind": "curve"}, principle={"kind": "penalization", "penalty": "l2"}
    )
    features = (
        Polynomial(degree=12).build_basis(CURVE_SAMPLE).compute_features(CURVE_SAMPLE.x)[1:].T
    )
    reference = RidgeCV(
        N * np.array(principle_result.candidate_path.values), store_cv_results=True
    ).fit(features, CURVE_SAMPLE.y)
    np.testing.assert_allclose(
        principle_result.estimates.values, reference.cv_results_.mean(axis=0), rtol=1e-5
    )
    assert principle_result.selected_parameters["strength"] == pytest.approx(reference.alpha_ / N)


@pytest.mark.parametrize(
    ("loss", "penalty"), [("squared", "l1"), ("absolute", "l2"), ("squared", "roughness")]
)
def test_selected_fit_is_invariant_to_units(loss, penalty):
    settings = {"loss": {"kind": loss}, "principle": {"kind": "penalization", "penalty": penalty}}
    fits = []
    for scale in (1, 1e6):
        data = Points.from_arrays(CURVE_SAMPLE.x / scale, CURVE_SAMPLE.y * scale, task="regression")
        fits.append(
            fit_with_selected_strength(data, **settings).model.compute_output(
                CURVE_SAMPLE.x / scale
            )
            / scale
        )
    np.testing.assert_allclose(*fits, atol=1e-5)
