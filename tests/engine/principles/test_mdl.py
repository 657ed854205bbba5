"""Code lengths and risk bounds of the minimum description length principle."""

import math

import numpy as np
import pytest
from scipy import integrate, optimize, stats
from support.fitting import fit_family_with_principle

from engine.models.losses import AbsoluteLoss, EpsilonInsensitiveLoss, HuberLoss, SquaredLoss
from engine.principles.mdl import compute_residual_nats, compute_risk_bound, count_error_bits
from fdgui import experiment, fit

POLYNOMIAL = {"kind": "polynomial"}


@pytest.mark.parametrize("risk", [0.02, 2.0])
@pytest.mark.parametrize(
    "loss",
    [SquaredLoss(), AbsoluteLoss(), HuberLoss(delta=0.3), EpsilonInsensitiveLoss(epsilon=0.1)],
    ids=repr,
)
def test_residual_code_length_is_minimal_over_scale(loss, risk):
    r = np.linspace(0, 150, 60_001)
    losses = loss.compute_losses("regression", r, 0 * r)

    def compute_code_length(s):
        return risk / s + np.log(2 * integrate.simpson(np.exp(-losses / s), x=r))

    optimum = optimize.minimize_scalar(compute_code_length, bounds=(risk / 2, 5 * risk))
    assert compute_residual_nats(loss, risk) == pytest.approx(optimum.fun, abs=1e-5)


@pytest.mark.parametrize(
    ("error_count", "bits", "bound"),
    [(0, 11, 0.2124), (1, 19, 0.3233), (2, 22, 0.3649), (5, 41, 0.6283), (10, 60, 0.8917)],
)
def test_code_length_and_bound_match_reference_values(error_count, bits, bound):
    assert 8 + count_error_bits(100, error_count) == bits
    assert compute_risk_bound(np.array(bits), 100, 0.05) == pytest.approx(bound, abs=5e-5)


@pytest.mark.parametrize("class_count", [2, 3])
def test_error_code_satisfies_kraft_inequality(class_count):
    kraft_terms = (
        math.comb(60, e) * (class_count - 1) ** e * 2.0 ** -count_error_bits(60, e, class_count)
        for e in range(61)
    )
    assert sum(kraft_terms) <= 1


def test_error_code_length_is_exact_for_large_sample():
    assert count_error_bits(20_000, 777) == (math.comb(20_000, 777) - 1).bit_length() + 10 + 7


def test_label_table_code_length_is_exact():
    data = {"kind": "xor", "n": 200}
    sample, principle_result = fit_family_with_principle(
        {"kind": "label_table"}, {"kind": "mdl"}, task="classification", data=data
    )
    error_count = int(
        (principle_result.model.compute_output(sample.x).argmax(axis=1) != sample.y).sum()
    )
    assert principle_result.selected_parameters == {"cells": 2}
    assert principle_result.facts["bits"] == 4 + count_error_bits(200, error_count)
    assert principle_result.facts["compression"] == principle_result.facts["bits"] / 200


def test_two_part_code_length_differences_match_bic():
    sample, principle_result = fit_family_with_principle(POLYNOMIAL, {"kind": "mdl"})
    x, y, bits = sample.x[:, 0], sample.y, []
    for degree in range(8):
        residuals = np.polyval(np.polyfit(x, y, degree), x) - y
        likelihood = stats.norm.logpdf(residuals, 0, residuals.std()).sum()
        bits.append(((degree + 1) / 2 * np.log(30) - likelihood) / np.log(2))
    np.testing.assert_allclose(np.diff(principle_result.total_bits[:8]), np.diff(bits), atol=1e-6)
    assert principle_result.facts["compression"] < 1


def test_histogram_code_length_matches_exact_enumerative_code():
    sample, result = fit_family_with_principle(
        {"kind": "histogram"}, {"kind": "mdl"}, task="density", data={"kind": "mixture", "n": 100}
    )
    n, expected_bits = sample.n, []
    for m in result.candidate_path.values:
        counts = np.histogram(sample.x[:, 0], m)[0].tolist()
        assignment_count = math.factorial(n) // math.prod(map(math.factorial, counts))
        message_count = math.comb(n + m - 1, m - 1) * assignment_count
        expected_bits.append(math.log2(message_count) - n * math.log2(m))
    np.testing.assert_allclose(result.total_bits - result.raw_bits, expected_bits, atol=1e-8)
    assert result.selected_parameters["bins"] > 1


@pytest.mark.parametrize("loss", ["squared", "absolute", "huber", "epsilon_insensitive"])
@pytest.mark.parametrize("noise", ["gaussian", "laplace"])
def test_pure_noise_does_not_compress(noise, loss):
    learner = {"loss": {"kind": loss}, "principle": {"kind": "mdl"}}
    data = {"formula": "5", "n": 500, "noise": {"kind": noise}}
    (result,) = fit(experiment(data=data, learners=[learner])).learners
    assert result.facts["compression"] == pytest.approx(1, abs=0.005)
