"""VC bounds of structural risk minimization, compared with reference values and simulation."""

import math

import numpy as np
import pytest
from support.fitting import fit_family_with_principle, fit_principle

from engine.principles.srm import compute_classification_bound, compute_regression_bound

POLYNOMIAL = {"kind": "polynomial"}


@pytest.mark.parametrize(("n", "eta"), [(10, 0.99), (16, 0.99), (17, 4 / 17**0.5)])
def test_default_eta_is_below_one(n, eta):
    _, principle_result = fit_principle({"kind": "srm"}, data={"kind": "curve", "n": n})
    assert principle_result.principle.eta == pytest.approx(eta)


@pytest.mark.parametrize(("n", "bound"), [(20, 3.3238), (100, 1.0784), (1000, 0.3417)])
def test_classification_bound_matches_reference_values(n, bound):
    assert compute_classification_bound(
        np.array([0.15]), np.array([3.0]), n, 0.05, 4, 2
    ) == pytest.approx([bound], abs=5e-5)


def test_regression_bound_uses_practical_vc_factor():
    sample, principle_result = fit_family_with_principle(POLYNOMIAL, {"kind": "srm"})
    x, y = sample.x[:, 0], sample.y
    empirical = np.mean((np.polyval(np.polyfit(x, y, 2), x) - y) ** 2)
    assert principle_result.bounds[2] == pytest.approx(2.6458 * empirical, rel=2e-5)
    assert principle_result.selected_parameters == {"degree": np.argmin(principle_result.bounds)}
    stricter_bound = compute_regression_bound(
        np.array([empirical]), np.array([3.0]), 30, 0.01, 1, 1, 1
    )
    assert stricter_bound > principle_result.bounds[2]


@pytest.mark.parametrize(("n", "is_vacuous"), [(20, True), (1000, False)])
def test_vacuous_bound_adds_note(n, is_vacuous):
    _, principle_result = fit_family_with_principle(
        POLYNOMIAL,
        {"kind": "srm", "a1": 4, "a2": 2},
        task="classification",
        data={"kind": "gaussians", "n": n},
    )
    assert (
        (principle_result.facts["bound"] >= 1)
        == is_vacuous
        == any("vacuous" in note for note in principle_result.notes)
    )


def test_vc_bound_holds_uniformly_over_thresholds():
    """Thresholds on a line have h = 1, and with uniform x their true risk is known exactly."""
    rng, n, thresholds = np.random.default_rng(0), 200, np.linspace(0, 1, 101)
    x, is_flipped = rng.uniform(size=(400, n, 1)), rng.uniform(size=(400, n, 1)) < 0.1
    empirical = (((x > 0.5) ^ is_flipped) != (x > thresholds)).mean(axis=1)
    true_risks = 0.1 + 0.8 * np.abs(thresholds - 0.5)

    def compute_violation_rate(a1):
        return (
            (true_risks > compute_classification_bound(empirical, np.array(1.0), n, 0.05, a1, 2))
            .any(axis=1)
            .mean()
        )

    assert compute_violation_rate(4) <= 0.05 < compute_violation_rate(0.2)


def test_regression_bound_uses_all_configured_constants():
    principle = {"kind": "srm", "eta": 0.1, "a1": 0.5, "a2": 1.5, "c": 0.7}
    sample, principle_result = fit_family_with_principle(POLYNOMIAL, principle)
    _, (residual_sum_of_squares,), *_ = np.polyfit(sample.x[:, 0], sample.y, 3, full=True)
    epsilon = 0.5 * (4 * (math.log(1.5 * 30 / 4) + 1) - math.log(0.1 / 4)) / 30
    assert principle_result.bounds[3] == pytest.approx(
        residual_sum_of_squares / 30 / (1 - 0.7 * epsilon**0.5)
    )
