"""Default settings give a usable fit on real and rescaled data, judged on held-out rows."""

from fractions import Fraction

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support.default_survey import (
    LOADERS,
    compute_baseline_risk,
    compute_test_risk,
    fit_learner,
    iterate_learners,
    split_dataset,
)
from support.fitting import fit_single_learner

from engine.experiments.experiment import Learner
from engine.families.kernel_smoother import KernelSmoother
from engine.families.polynomial import Polynomial
from engine.principles.local_estimation import LocalEstimation
from engine.principles.transduction import Transduction
from engine.sources.points import Points


def score_learner(split, learner):
    result = fit_learner(split, learner)
    assert not result.refusal, (learner, result.refusal)
    return compute_test_risk(result.principle_result.model, split)


@pytest.mark.parametrize(
    ("task", "name"),
    [
        ("regression", "engel"),
        ("regression", "penguins-2"),
        ("regression", "longley-1"),
        ("regression", "sine-rescaled"),
        ("classification", "moons-rescaled"),
        ("quantization", "wine-13"),
    ],
)
def test_every_default_learner_outperforms_the_constant_model(task, name):
    split = split_dataset(task, name)
    risks = {learner: score_learner(split, learner) for learner in iterate_learners(split)}
    baseline_risk = compute_baseline_risk(split)
    assert risks
    assert {learner: risk for learner, risk in risks.items() if not risk < baseline_risk} == {}


@pytest.mark.parametrize("name", sorted(LOADERS["regression"].keys() - {"diabetes-10"}))
def test_default_local_fit_outperforms_the_constant_model(name):
    """diabetes-10 has more terms than a local fit accepts."""
    split = split_dataset("regression", name)
    learner = Learner(family=Polynomial(), principle=LocalEstimation())
    assert score_learner(split, learner) < compute_baseline_risk(split)


def test_kernel_smoother_in_ten_inputs_is_close_to_scikit_learn_neighbours():
    split = split_dataset("regression", "diabetes-10")
    reference = make_pipeline(StandardScaler(), KNeighborsRegressor())
    predictions = reference.fit(split.training.x, split.training.y).predict(split.test.x)
    reference_risk = np.square(predictions - split.test.y).mean()
    assert score_learner(split, Learner(family=KernelSmoother())) < 1.2 * reference_risk


def test_transduction_in_many_inputs_halves_the_error_of_the_majority_class():
    splits = [split_dataset("classification", "wine-13", seed) for seed in range(5)]
    learner = Learner(family=Polynomial(), principle=Transduction())
    risks = [score_learner(split, learner) for split in splits]
    assert sum(risks) < sum(map(compute_baseline_risk, splits)) / 2


@pytest.mark.parametrize("seed", [1, 7])
def test_early_stopped_spline_on_engel_is_close_to_a_line(seed):
    learner = {"family": {"kind": "spline"}, "principle": {"kind": "early_stopping"}}
    sample, result = fit_single_learner(seed=seed, data={"kind": "engel"}, learners=[learner])
    residuals = sample.y - LinearRegression().fit(sample.x, sample.y).predict(sample.x)
    assert result.cross_validated_risk < 2 * np.square(residuals).mean()


def test_early_stopped_spline_in_two_inputs_outperforms_the_constant_model():
    split = split_dataset("regression", "crime-2")
    (learner,) = (
        learner
        for learner in iterate_learners(split)
        if (learner.family.get_kind(), learner.principle.get_kind()) == ("spline", "early_stopping")
    )
    assert score_learner(split, learner) < compute_baseline_risk(split)


def compute_exact_trigonometric_risk(phases, y, harmonics):
    """Return the minimum empirical risk, in rational arithmetic.

    With t = tan(u/2), the family is spanned by tʲ/(1 + t²)^harmonics for j up to 2·harmonics.
    """
    tangents = np.array([Fraction(t) for t in np.tan(phases / 2)])
    columns = [tangents**j / (1 + tangents**2) ** harmonics for j in range(2 * harmonics + 1)]
    columns.append(np.array([Fraction(value) for value in y]))
    while len(columns) > 1:
        pivot, *others = columns
        columns = [column - pivot * (column @ pivot / (pivot @ pivot)) for column in others]
    return float(columns[0] @ columns[0] / len(y))


@pytest.mark.parametrize(("outlier", "harmonics"), [(1e3, 3), (1e6, 2), (-1e9, 2)])
def test_trigonometric_fit_with_one_outlying_x_reaches_the_optimum(outlier, harmonics):
    x = np.r_[np.linspace(0, 1, 10), outlier]
    y = np.r_[np.sin(6 * x[:-1]) + np.random.default_rng(0).normal(0, 0.1, 10), 2]
    period = 1.5 * abs(outlier)
    family = {"kind": "trigonometric", "harmonics": harmonics, "period": period}
    data = Points.from_arrays(x, y, task="regression")
    _, result = fit_single_learner(data=data, learners=[{"family": family}])
    expected = compute_exact_trigonometric_risk(2 * np.pi * x / period, y, harmonics)
    assert result.empirical_risk == pytest.approx(expected, rel=1e-6)
