"""The risks of a sketched guess, against scipy's quadrature and closed forms."""

import numpy as np
import pytest
from scipy import integrate, stats

import fdgui
from engine.diagnostics.guess_risks import get_guess_risks
from engine.experiments.runner import ExperimentRunner
from engine.models.guess import Stroke, build_guess_model, merge_curve_strokes

TWO_GAUSSIANS = {
    "kind": "gaussians",
    "n": 200,
    "classes": [
        {"mean": [-1, 0], "covariance": [[1, 0], [0, 1]]},
        {"mean": [1, 1], "covariance": [[1, 0], [0, 1]]},
    ],
}


def compute_risks(scene):
    return get_guess_risks(ExperimentRunner().get_evaluator(scene), scene.guess)


def test_curve_risks_match_adaptive_quadrature():
    x, y = [0.1, 0.3, 0.7, 0.95], [0.5, 1.1, -0.9, -0.2]
    data = {"formula": "sin(2*pi*x)", "noise": {"sigma": 0.3}}
    scene = fdgui.experiment(data=data, guess=[{"x": x, "y": y}])
    excess, _ = integrate.quad(
        lambda t: (np.interp(t, x, y) - np.sin(2 * np.pi * t)) ** 2, 0, 1, points=x
    )
    sample, risks = scene.sample_config.draw_sample(0), compute_risks(scene)
    assert risks.true.value == pytest.approx(0.09 + excess, rel=1e-3)
    assert risks.empirical == pytest.approx(
        np.mean((np.interp(sample.x[:, 0], x, y) - sample.y) ** 2)
    )


@pytest.mark.parametrize("direction", [(0, 1), (0, -1), (1, 0), (-1, 0), (1, -2)])
def test_short_straight_boundary_has_error_rate_of_whole_line(direction):
    start, direction = np.array([0.2, 0.4]), np.array(direction)
    x, y = np.transpose([start, start + 0.1 * direction]).tolist()
    scene = fdgui.experiment(task="classification", data=TWO_GAUSSIANS, guess=[{"x": x, "y": y}])
    normal = np.array([direction[1], -direction[0]]) / np.linalg.norm(direction)
    distances = np.abs((np.array([[-1, 0], [1, 1]]) - start) @ normal)
    assert compute_risks(scene).true.value == pytest.approx(
        stats.norm.sf(distances).mean(), abs=1e-3
    )


def test_nearly_closed_boundary_encloses_a_class():
    angles = np.linspace(0, 6.2, 200)
    stroke = {"x": (1 + 1.5 * np.cos(angles)).tolist(), "y": (1 + 1.5 * np.sin(angles)).tolist()}
    scene = fdgui.experiment(task="classification", data=TWO_GAUSSIANS, guess=[stroke])
    expected = (stats.chi2.sf(1.5**2, 2) + stats.ncx2.cdf(1.5**2, 2, 5)) / 2
    assert compute_risks(scene).true.value == pytest.approx(expected, abs=1e-3)


def test_crossing_boundaries_give_each_region_its_majority_class():
    x = np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]])
    points = fdgui.Points.from_arrays(x, np.array([0, 1, 2, 1]), task="classification")
    strokes = [{"x": [0, 0], "y": [0, 1]}, {"x": [0, 1], "y": [0, 0]}]
    scene = fdgui.experiment(task="classification", data=points, guess=strokes)
    model = build_guess_model(scene.guess, scene.sample_config.draw_sample(0))
    assert model.compute_output(50.0 * x).argmax(axis=1).tolist() == [0, 1, 2, 1]
    risks = compute_risks(scene)
    assert (risks.empirical, risks.true, risks.cross_validated) == (0, None, None)


def test_later_stroke_replaces_its_range_and_ignores_backtracking():
    strokes = Stroke(x=(0, 1, 2, 3), y=(0, 0, 0, 0)), Stroke(x=(2.5, 1.5, 1.8, 1.2), y=(1, 2, 9, 3))
    expected = [[0, 0], [1, 0], [1.2, 3], [1.5, 2], [2.5, 1], [3, 0]]
    assert merge_curve_strokes(strokes).tolist() == expected


@pytest.mark.parametrize("y", [[0], [0, 1, 2], [0, 1e200], "ab"])
def test_invalid_stroke_is_refused(y):
    with pytest.raises(fdgui.Refusal, match="guess"):
        fdgui.experiment(guess=[{"x": [0, 1], "y": y}])
