"""A study's error rates, compared with closed forms and with single runs."""

import numpy as np
import pytest
from scipy import stats
from support.scene_builders import make_example_2_6_scene

import fdgui
from engine.sources.base import MAX_QUADRATURE_LEVEL

HALF_LAST_DIGIT = 5e-4  # error rates are shown to three decimals


def fit_repetition(scene, repetition):
    return fdgui.fit(fdgui.edited(scene, "repetition", repetition)).learners


def test_linear_error_rates_match_closed_form():
    scene = make_example_2_6_scene()
    linear, _ = fdgui.study(scene, 40).learners
    for repetition, risk in enumerate(linear.risks, 1):
        scores = fit_repetition(scene, repetition)[0].model.compute_output(np.eye(3, 2, -1))
        intercept, *others = scores[:, 1] - scores[:, 0]
        w = np.subtract(others, intercept)
        errors = [
            stats.norm.cdf(sign * (intercept + w @ c.mean) / np.sqrt(w @ c.covariance @ w))
            for sign, c in zip((1, -1), scene.data.classes, strict=True)
        ]
        assert risk == pytest.approx(np.mean(errors), abs=HALF_LAST_DIGIT / 2)


@pytest.mark.parametrize(
    ("data", "learner"),
    [
        ({"n": 8}, {"family": {"kind": "discriminant", "covariance": "separate"}}),
        ({"n": 100}, {"family": {"kind": "neighbours", "k": 1}}),
        ({"n": 20_000, "label_noise": 0.02}, {"family": {"kind": "neighbours", "k": 1}}),
        ({"kind": "moons"}, {"family": {"degree": 0}}),
        ({"kind": "moons"}, {"family": {"degree": 3}}),
        ({"kind": "moons"}, {"family": {"kind": "trigonometric"}, "loss": {"kind": "squared"}}),
        ({"kind": "spirals", "classes": 3}, {"family": {"kind": "discriminant"}}),
        (
            {"classes": [{"mean": [m], "covariance": [[1]], "prior": 0.5} for m in (0, 2)]},
            {"family": {"kind": "discriminant", "covariance": "separate"}},
        ),
    ],
)
def test_error_rate_matches_single_run(data, learner):
    scene = fdgui.experiment(task="classification", data=data, learners=[learner])
    (summary,) = fdgui.study(scene, 8).learners
    expected = [fit_repetition(scene, repetition)[0].true_risk for repetition in range(1, 9)]
    np.testing.assert_allclose(summary.risks, expected, rtol=0, atol=1e-9)
    # The finest rule, evaluated at every node, is the reference for both.
    truth, model = scene.sample_config.truth, fit_repetition(scene, 1)[0].model
    rule = truth.get_quadrature_rule(MAX_QUADRATURE_LEVEL)
    predictions = model.compute_output(rule.x).argmax(axis=1)
    error_rate = rule.weights @ (1 - rule.true_output[np.arange(len(rule.x)), predictions])
    assert summary.risks[0] == pytest.approx(error_rate, abs=HALF_LAST_DIGIT)
