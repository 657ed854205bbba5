"""Empirical and true risk over a plane of two model parameters."""

import numpy as np
import pytest
from scipy import integrate, stats
from support.fitting import fit_with_evaluator

from engine.evaluation.risk_surface import RiskSurface
from engine.evaluation.risks import add_true_risks, compute_training_risks
from engine.sources.gaussians import GaussiansSource
from fdgui.document.schema import experiment

LINE = {"kind": "polynomial", "degree": 1}
UNIVARIATE_SOURCE = GaussiansSource.list_presets("classification")["One input"]


def compute_true_risk_surface(task, family, data):
    evaluator, problem, principle_result = fit_with_evaluator(task, family, data=data)
    plane = problem.family.build_parameter_plane(evaluator.sample, problem.loss)
    surface = RiskSurface.from_truth(plane, evaluator.truth, task, problem.loss)
    search_radius = np.ptp(plane.compute_display_ranges(principle_result.model), axis=1) / 10
    return surface, surface.find_minimum(
        plane.extract_parameters(principle_result.model), search_radius
    )


@pytest.mark.parametrize(
    ("task", "family", "loss", "scene_fields"),
    [
        ("regression", LINE, "squared", {}),
        ("regression", LINE, "absolute", {}),
        ("classification", LINE, "zero_one", {"data": UNIVARIATE_SOURCE}),
        ("density", {"kind": "gaussian"}, None, {}),
        ("density", {"kind": "laplace"}, None, {}),
        ("quantization", {"kind": "centres", "k": 2}, None, {"data": UNIVARIATE_SOURCE}),
    ],
)
def test_surface_values_match_model_risks(task, family, loss, scene_fields):
    evaluator, problem, principle_result = fit_with_evaluator(task, family, loss, **scene_fields)
    plane = problem.family.build_parameter_plane(evaluator.sample, problem.loss)
    low, high = np.transpose(plane.compute_display_ranges(principle_result.model))
    pairs = np.random.default_rng(0).uniform(low, high, (4, 2))
    empirical_surface = RiskSurface.from_sample(plane, evaluator.sample, problem.loss)
    population_surface = RiskSurface.from_truth(plane, evaluator.truth, task, problem.loss)
    precise_surface = RiskSurface.from_truth(
        plane, evaluator.truth, task, problem.loss, is_precise=True
    )
    for pair, empirical_risk, true_risk in zip(
        pairs,
        empirical_surface.compute_risks(pairs),
        population_surface.compute_risks(pairs),
        strict=True,
    ):
        model = plane.build_model(*pair)
        risks = compute_training_risks(model, evaluator.sample, problem.loss)
        assert empirical_risk == pytest.approx(risks.training_loss)
        # A discontinuity between quadrature nodes causes an error of up to one node's weight.
        abs_tolerance = population_surface.weights.max() if loss == "zero_one" else 0
        expected = add_true_risks(risks, model, task, evaluator.truth).true.value
        assert true_risk == pytest.approx(expected, rel=5e-3, abs=abs_tolerance)
        assert precise_surface.compute_risks(pair[None]) == pytest.approx(expected, rel=1e-4)
    fitted_risk = empirical_surface.compute_risks(
        np.array([plane.extract_parameters(principle_result.model)])
    )
    assert fitted_risk == pytest.approx(
        empirical_surface.find_minimum(
            plane.extract_parameters(principle_result.model), (high - low) / 10
        ).risk
    )


def test_true_risk_minimum_is_best_linear_fit_to_parabola():
    data = {"kind": "curve", "formula": "x^2", "noise": {"kind": "gaussian", "sigma": 0.5}}
    _, minimum = compute_true_risk_surface("regression", LINE, data)
    assert minimum == pytest.approx((-1 / 6, 1, 0.25 + 1 / 180), rel=1e-3)


def test_gaussian_true_risk_equals_cross_entropy():
    surface, minimum = compute_true_risk_surface(
        "density", {"kind": "gaussian"}, {"kind": "normal"}
    )
    risk, _ = integrate.quad(lambda x: -stats.norm.pdf(x) * stats.norm.logpdf(x, 1, 2), -9, 9)
    assert surface.compute_risks(np.array([[1.0, 2.0]])) == pytest.approx(risk, rel=1e-3)
    assert minimum[:2] == pytest.approx((0, 1), abs=5e-3)


def test_uniform_true_risk_is_finite_only_when_covering_support():
    surface, _ = compute_true_risk_surface("density", {"kind": "uniform"}, {"kind": "normal"})
    assert surface.compute_risks(np.array([[-20.0, 20.0]])) == np.inf
    data = {"kind": "uniform", "n": 10}
    _, minimum = compute_true_risk_surface("density", {"kind": "uniform"}, data)
    ((low, high),) = experiment(task="density", data=data).sample_config.truth.bounds
    assert minimum == pytest.approx((low, high, np.log(high - low)), abs=1e-5)
