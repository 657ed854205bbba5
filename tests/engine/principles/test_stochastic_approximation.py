"""Stochastic approximation: update steps, step-size schedules, stopping and drift."""

import numpy as np
import pytest
from sklearn.linear_model import SGDRegressor
from support.fitting import fit_descent
from support.reference_formulas import compute_centred_features

from engine.core.sample import ColumnNames, Sample
from engine.experiments.results import fit
from engine.experiments.runner import ExperimentRunner
from engine.principles.drift import compute_drift_unit
from engine.principles.stochastic_approximation import StochasticApproximation
from fdgui.document.schema import experiment

LINE = {"kind": "polynomial", "degree": 1}


@pytest.mark.parametrize(
    ("task", "family"),
    [("regression", {**LINE, "degree": 0}), ("quantization", {"kind": "centres", "k": 1})],
)
def test_inverse_k_step_size_yields_running_mean(task, family):
    snapshot, principle_result = fit_descent(
        "stochastic", family, task, a=1, b=0, p=1, steps=200, points="fresh"
    )
    for step_index, model in principle_result.run.steps[1:]:
        mean = principle_result.run.points.target[:step_index].mean(axis=0)
        np.testing.assert_allclose(model.compute_output(snapshot.sample.x[:1])[0], mean, atol=1e-12)


def test_weights_match_sklearn_sgd():
    snapshot, principle_result = fit_descent("stochastic", a=0.1, b=0, p=0.6, steps=300)
    sample, trajectory = snapshot.sample, principle_result.run
    x = np.c_[
        np.ones(300), compute_centred_features(principle_result.model, trajectory.points, sample)
    ]
    reference = SGDRegressor(
        penalty=None,
        fit_intercept=False,
        eta0=0.1,
        power_t=0.6,
        max_iter=1,
        tol=None,
        shuffle=False,
    )
    y = (trajectory.points.y - sample.y.mean()) / sample.y.std()
    reference.fit(x, y, coef_init=trajectory.weights[0].copy())
    np.testing.assert_allclose(trajectory.weights[-1], reference.coef_, rtol=1e-9)


def test_epoch_visits_each_point_once_and_fresh_points_are_unique():
    snapshot, recycled = fit_descent("stochastic", steps=90)
    for epoch in recycled.run.points.y.reshape(3, 30):
        assert sorted(epoch) == sorted(snapshot.sample.y)
    _, fresh = fit_descent("stochastic", steps=90, points="fresh")
    assert len({*fresh.run.points.y, *snapshot.sample.y}) == 120


@pytest.mark.parametrize("points", ["fresh", "recycled"])
@pytest.mark.parametrize("task", ["regression", "classification"])
def test_shorter_run_is_prefix_of_longer_run(task, points):
    short_run, long_run = (
        fit_descent("stochastic", task=task, steps=steps, points=points)[1].run
        for steps in (150, 2100)
    )
    np.testing.assert_array_equal(long_run.points.x[:150], short_run.points.x)
    assert short_run.a == long_run.a
    assert short_run.gradient_norms == pytest.approx(
        {k: long_run.gradient_norms[k] for k in short_run.gradient_norms}
    )
    assert points == "recycled" or len(np.unique(long_run.points.x[:, 0])) == 2100


@pytest.mark.parametrize(
    ("p", "expected_conditions"),
    [(0, (0, 1, 0)), (0.5, (1, 1, 0)), (0.51, (1, 1, 1)), (1.01, (1, 0, 1))],
)
def test_robbins_monro_conditions_follow_decay_exponent(p, expected_conditions):
    assert StochasticApproximation(p=p).convergence_conditions == expected_conditions


def test_stops_at_first_gradient_below_tolerance_or_adds_note():
    _, principle_result = fit_descent("stochastic", stop=True, tolerance=0.01)
    *earlier_gradients, (step, gradient_norm) = principle_result.run.gradient_norms.items()
    assert principle_result.selected_parameters == {"step": step}
    assert gradient_norm < 0.01 <= min(g for _, g in earlier_gradients)
    assert (
        "never got that small" in fit_descent("stochastic", stop=True, tolerance=1e-9)[1].notes[0]
    )


def test_constant_step_size_tracks_drift_and_decaying_step_size_lags():
    def compute_lag(**schedule):
        snapshot, principle_result = fit_descent(
            "stochastic", {**LINE, "degree": 0}, drift=4, **schedule
        )
        return (
            snapshot.sample.y.mean() - principle_result.model.weights.item()
        ) / snapshot.sample.y.std()

    # The running mean lags by half the total drift; a constant step size γ lags by (1 − γ)/γ steps.
    assert compute_lag(a=1, b=0, steps=3000) == pytest.approx(2, abs=0.01)
    assert compute_lag(a=0.01, p=0, steps=3000) == pytest.approx(99 * 4 / 3000, abs=0.02)


@pytest.mark.parametrize("task", ["regression", "classification", "density", "quantization"])
def test_risk_under_drift_uses_distribution_at_each_step(task):
    family = {"density": {"kind": "gaussian"}, "quantization": {"kind": "centres"}}.get(task, LINE)
    snapshot, principle_result = fit_descent("stochastic", family, task, drift=3, p=0)
    evaluator = ExperimentRunner().get_evaluator(snapshot.experiment)
    validation_curve = evaluator.get_validation_curve(principle_result.candidate_path)
    assert np.median(validation_curve.risk[30:60]) < 1.25 * np.median(validation_curve.risk[-20:])
    assert np.median(validation_curve.empirical[30:60]) > 1.25 * np.median(
        validation_curve.empirical[-20:]
    )


def test_online_quantization_approaches_lloyd_optimum():
    learners = [
        {"family": {"kind": "centres"}, "principle": {"kind": k}} for k in ("erm", "stochastic")
    ]
    lloyd, online = fit(experiment(task="quantization", learners=learners)).learners
    assert lloyd.empirical_risk <= online.empirical_risk < 1.01 * lloyd.empirical_risk


def test_network_classifies_moons_with_stochastic_updates():
    learner = {"family": {"kind": "network"}, "principle": {"kind": "stochastic"}}
    moons = {"task": "classification", "data": {"kind": "moons"}, "learners": [learner]}
    risks = [fit(experiment(seed=seed, **moons)).learners[0].true_risk for seed in range(4)]
    assert np.median(risks) < 0.07  # a linear boundary has risk 0.11


def fit_with_erm_and_stochastic(task, data, family, loss, seed=0, **principle):
    """Return the scored results of ERM and of stochastic approximation on one sample."""
    learners = [
        {"family": family, "loss": {"kind": loss}, "principle": fields}
        for fields in ({"kind": "erm"}, {"kind": "stochastic", **principle})
    ]
    scene = experiment(task=task, data=data, seed=seed, learners=learners)
    *_, snapshot = ExperimentRunner(training_only=data.get("kind") == "engel").run(scene)
    return [result.risks for result in snapshot.learner_results]


@pytest.mark.parametrize("loss", ["logistic", "hinge", "squared"])
def test_default_schedule_matches_erm_risk_on_moons(loss):
    problem = "classification", {"kind": "moons"}, {**LINE, "degree": 3}, loss
    results = [fit_with_erm_and_stochastic(*problem, seed) for seed in range(5)]
    assert np.median([online.true.value / erm.true.value for erm, online in results]) < 1.1
    assert np.median([online.training_loss - erm.training_loss for erm, online in results]) < 0.04


@pytest.mark.parametrize("loss", ["squared", "absolute", "huber", "epsilon_insensitive"])
@pytest.mark.parametrize(
    ("data", "family"),
    [
        ({"kind": "engel"}, {**LINE, "degree": 3}),
        ({}, {**LINE, "degree": 6}),
        ({}, {"kind": "spline"}),
        ({}, {"kind": "rbf"}),
        ({}, {"kind": "trigonometric"}),
    ],
    ids=str,
)
def test_default_schedule_reaches_minimum_regression_loss(data, family, loss):
    erm, online = fit_with_erm_and_stochastic("regression", data, family, loss)
    assert online.training_loss < 1.05 * erm.training_loss


def test_extreme_points_after_calibration_do_not_cause_divergence():
    problem = "classification", {"kind": "moons"}, {"kind": "spline", "knots": 4}, "squared"
    for seed in range(3):
        _, online = fit_with_erm_and_stochastic(*problem, seed, points="fresh", steps=20_000)
        assert online.training_loss < 0.5  # f = 0 has loss 1


@pytest.mark.parametrize(("second_input", "expected"), [([-2, 2, -2, 2], 2**0.5), ([7] * 4, 1)])
def test_constant_first_input_has_nonzero_drift_unit(second_input, expected):
    x = np.c_[np.full(4, 0.1), second_input]
    sample = Sample("density", x, np.zeros(4), ColumnNames.build_default(2))
    assert compute_drift_unit(sample) == pytest.approx(expected)
