"""True risks, compared with closed forms and numerical integration."""

import numpy as np
import pytest
from numpy.polynomial import Polynomial as NumpyPolynomial
from scipy import stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from support.fitting import fit_single_learner
from support.scene_builders import make_learners

import fdgui
from engine.selection.cross_validation import Estimate
from fdgui import experiment, fit
from fdgui.figures.number_format import format_number

PARABOLA = {"kind": "curve", "formula": "x^2", "n": 10, "noise": {"kind": "gaussian", "sigma": 0.5}}


@pytest.mark.parametrize("degree", [0, 1, 2, 6])
def test_regression_risk_matches_exact_integral(degree):
    _, learner = fit_single_learner(
        data=PARABOLA, learners=[{"family": {"kind": "polynomial", "degree": degree}}]
    )
    difference = NumpyPolynomial(learner.coefficients) - NumpyPolynomial([0, 0, 1])
    expected = (difference**2).integ()(1)
    assert (learner.noise, learner.approximation_error) == pytest.approx((0.25, expected), rel=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_linear_classifier_risk_is_accurate_to_displayed_digits(seed):
    data = {"kind": "gaussians", "n": 20}
    sample, learner = fit_single_learner(
        task="classification", seed=seed, data=data, learners=[{"family": {"kind": "discriminant"}}]
    )
    reference = LinearDiscriminantAnalysis().fit(sample.x, sample.y)
    w, b = reference.coef_[0], reference.intercept_[0]
    class_0_error = stats.norm.cdf(b / np.linalg.norm(w))
    class_1_error = stats.norm.cdf(-(2 * w[0] + b) / np.sqrt(w @ [[1, 0.5], [0.5, 1]] @ w))
    formatted_risk = format_number(Estimate(learner.true_risk, learner.true_risk_error))
    assert len(formatted_risk) >= len("0.123")
    assert float(formatted_risk) == pytest.approx(
        (class_0_error + class_1_error) / 2, abs=10.0 ** (2 - len(formatted_risk))
    )
    assert learner.noise == pytest.approx(1 - 0.8504, abs=5e-5)


def test_density_risk_equals_entropy_plus_kl_divergence():
    sample, learner = fit_single_learner(
        task="density",
        data={"kind": "normal", "n": 15},
        learners=[{"family": {"kind": "gaussian"}}],
    )
    mean, variance = sample.x.mean(), sample.x.var()
    divergence = (np.log(variance) + (1 + mean**2) / variance - 1) / 2
    assert (learner.noise, learner.approximation_error) == pytest.approx(
        (stats.norm.entropy(), divergence)
    )


def test_cauchy_noise_has_infinite_risk_and_finite_approximation_error():
    _, learner = fit_single_learner(data={"kind": "curve", "noise": {"kind": "cauchy"}})
    assert learner.true_risk == np.inf
    assert 0 < learner.approximation_error < np.inf
    assert "no finite variance" in learner.notes[0]


def test_histogram_has_infinite_risk_and_finite_integrated_squared_error():
    _, learner = fit_single_learner(
        task="density", data={"kind": "normal"}, learners=[{"family": {"kind": "histogram"}}]
    )
    x = np.linspace(-8, 8, 400_001)
    expected = np.trapezoid((learner.predict(x) - stats.norm.pdf(x)) ** 2, x)
    assert learner.true_risk == np.inf
    assert learner.integrated_squared_error == pytest.approx(expected, rel=5e-3)


def test_integrated_squared_error_is_computed_for_all_learners_with_histogram():
    learners = [{"family": {"kind": kind}} for kind in ("kde", "gaussian", "histogram")]
    scene = experiment(task="density", data={"kind": "normal"}, learners=learners)
    x = np.linspace(-8, 8, 4001)
    for learner in fit(scene).learners[:2]:
        expected = np.trapezoid((learner.predict(x) - stats.norm.pdf(x)) ** 2, x)
        assert learner.integrated_squared_error == pytest.approx(expected, rel=5e-3)


@pytest.mark.parametrize("task", ["density", "quantization"])
def test_true_risk_with_irrelevant_inputs_matches_test_sample(task):
    family = {"kind": "gaussian"} if task == "density" else {}
    scene = fdgui.experiment(task=task, irrelevant=4, learners=make_learners(family))
    (fit,), x = fdgui.fit(scene).learners, scene.sample_config.draw_fresh_points(0, 100_000).x
    output = fit.model.compute_output(x)
    losses = -output if task == "density" else np.square(x - output).sum(axis=1)
    assert fit.true_risk == pytest.approx(losses.mean(), rel=0.01)
