"""Model selection by resampling, compared with scikit-learn."""

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.neighbors import KernelDensity, KNeighborsRegressor
from support.fitting import fit_family_with_principle

from engine.core.random_streams import RandomStreams
from engine.core.splitting import select_held_out_rows, split_folds
from fdgui import Points, Refusal, experiment, fit

POLYNOMIAL = {"kind": "polynomial"}


@pytest.mark.parametrize("method", ["loo", "k_fold", "hold_out"])
def test_held_out_risk_per_degree_matches_sklearn(method):
    sample, principle_result = fit_family_with_principle(
        POLYNOMIAL, {"kind": "resampling", "method": method}
    )
    held_out = {
        "loo": np.arange(30)[:, None],
        "k_fold": split_folds(sample, 5, RandomStreams(1), "split"),
        "hold_out": [select_held_out_rows(sample, 0.3, RandomStreams(1))],
    }[method]
    assert len(np.unique(np.concatenate(held_out))) == (9 if method == "hold_out" else 30)
    expected, standard_errors = [], []
    for degree in principle_result.candidate_path.values:
        powers, residuals = np.vander(sample.x[:, 0] - 0.5, degree + 1), []
        for rows in held_out:
            reference = LinearRegression(tol=0).fit(
                np.delete(powers, rows, 0), np.delete(sample.y, rows)
            )
            residuals += list(reference.predict(powers[rows]) - sample.y[rows])
        expected.append(np.mean(np.square(residuals)))
        standard_errors.append(stats.sem(np.square(residuals)))
    np.testing.assert_allclose(principle_result.estimates, expected, rtol=1e-7)
    np.testing.assert_allclose(principle_result.standard_errors, standard_errors, rtol=1e-7)
    assert principle_result.selected_parameters == {"degree": np.argmin(principle_result.estimates)}


def test_neighbours_leave_one_out_risk_matches_sklearn():
    sample, principle_result = fit_family_with_principle(
        {"kind": "neighbours"}, {"kind": "resampling", "method": "loo"}
    )
    reference = KNeighborsRegressor(principle_result.selected_parameters["k"])
    predicted = cross_val_predict(reference, sample.x, sample.y, cv=LeaveOneOut())
    assert principle_result.estimates.min() == pytest.approx(np.mean((predicted - sample.y) ** 2))


def test_kde_leave_one_out_likelihood_matches_sklearn():
    data = {"kind": "normal", "n": 25}
    sample, principle_result = fit_family_with_principle(
        {"kind": "kde"}, {"kind": "resampling", "method": "loo"}, task="density", data=data
    )
    reference = KernelDensity(bandwidth=principle_result.selected_parameters["bandwidth"])
    log_densities = [
        reference.fit(np.delete(sample.x, i, 0)).score(sample.x[[i]]) for i in range(25)
    ]
    assert principle_result.estimates.min() == pytest.approx(-np.mean(log_densities))


def test_tied_values_do_not_collapse_bandwidth():
    data = Points.from_arrays(np.random.default_rng(0).normal(0, 2, 200).round(), task="density")
    _, principle_result = fit_family_with_principle(
        {"kind": "kde"}, {"kind": "resampling", "method": "loo"}, task="density", data=data
    )
    assert principle_result.selected_parameters["bandwidth"] >= 1
    assert "Tied values" in principle_result.notes[0]


def test_histogram_selection_uses_integrated_squared_error():
    _, principle_result = fit_family_with_principle(
        {"kind": "histogram"}, {"kind": "resampling"}, task="density"
    )
    assert 5 <= principle_result.selected_parameters["bins"] <= 40
    assert "integrated squared error" in principle_result.notes[0]


def test_selection_at_range_boundary_adds_note():
    data = {"kind": "curve", "formula": "sin(8*pi*x^2)", "n": 2000}
    _, principle_result = fit_family_with_principle(
        POLYNOMIAL, {"kind": "resampling", "method": "gcv"}, data=data
    )
    assert principle_result.selected_parameters == {"degree": 15}
    assert "end of the range" in principle_result.notes[0]


def test_leave_one_out_without_closed_form_is_refused_for_large_sample():
    learner = {"loss": {"kind": "absolute"}, "principle": {"kind": "resampling", "method": "loo"}}
    with pytest.raises(Refusal, match="Use k-fold"):
        fit(experiment(data={"kind": "curve", "n": 100_000}, learners=[learner]))
