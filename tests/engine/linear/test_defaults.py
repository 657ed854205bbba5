"""Default sizes, structures and penalties of the linear families, judged by their risk."""

from unittest.mock import Mock

import numpy as np
import pytest
from sklearn.linear_model import Lasso, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

import fdgui
from engine.core.random_streams import RandomStreams
from engine.core.sample import SampleShape
from engine.families.polynomial import Polynomial
from engine.linear import factorization
from engine.models.losses import SquaredLoss
from engine.principles.early_stopping import EarlyStopping
from engine.principles.penalization import Penalization
from engine.selection.principle import LearningProblem
from engine.sources.points import Points

GRID = (np.arange(200)[:, None] + 0.5) / 200


def fit_learner(data, **learner):
    return fdgui.fit(fdgui.experiment(data=data, learners=[learner])).learners[0]


def fit_points(x, y, **learner):
    return fit_learner(Points.from_arrays(x, y, task="regression"), **learner)


@pytest.mark.parametrize("principle", [Penalization(), EarlyStopping()], ids=str)
@pytest.mark.parametrize(("n", "max_fraction"), [(15, 0.08), (30, 0.025)])
def test_regularized_polynomial_is_rarely_worse_than_constant(principle, n, max_fraction):
    source, truth = fdgui.experiment(data={"n": n}).data, np.sin(2 * np.pi * GRID[:, 0])
    errors = []
    for streams in map(RandomStreams, range(120)):
        sample = source.draw_sample("regression", streams)
        problem = LearningProblem(Polynomial(degree=12), SquaredLoss(), sample, streams)
        errors.append(np.mean((principle.learn(problem).model.compute_output(GRID) - truth) ** 2))
    assert np.mean(np.array(errors) > truth.var()) <= max_fraction
    assert max(errors) < 10 * truth.var()


def test_penalization_fits_detail_of_nearly_noiseless_sample():
    x = np.random.default_rng(0).uniform(size=20)
    fit = fit_points(x, np.sin(9 * x), family={"degree": 12}, principle={"kind": "penalization"})
    inside = np.linspace(x.min(), x.max())
    np.testing.assert_allclose(fit.predict(inside), np.sin(9 * inside), atol=0.01)


@pytest.mark.parametrize("principle", ["srm", "mdl", "resampling", "bayes"])
@pytest.mark.parametrize("family", ["polynomial", "spline", "trigonometric", "rbf"])
def test_selected_model_beats_constant_on_engel(family, principle):
    fit = fit_learner({"kind": "engel"}, family={"kind": family}, principle={"kind": principle})
    assert fit.cross_validated_risk < fit.sample.y.var() / 2


def test_structure_ends_before_one_point_determines_a_term():
    sample = fdgui.experiment().sample_config.draw_sample()
    designs = [np.polynomial.legendre.legvander(2 * sample.x[:, 0] - 1, d) for d in range(16)]
    noise = min(np.linalg.lstsq(a, sample.y)[1][0] / (sample.n - a.shape[1]) for a in designs)

    def compute_max_held_out_variance(design):
        rows = enumerate(design)
        return max(
            np.square(row @ np.linalg.pinv(np.delete(design, i, 0))).sum() for i, row in rows
        )

    variances = noise * np.array(list(map(compute_max_held_out_variance, designs)))
    expected = range(np.argmax(variances > 10 * sample.y.var()))
    assert Polynomial().list_supported_values(sample) == expected


def test_structure_includes_exact_polynomial_on_few_points():
    x = np.random.default_rng(1).uniform(-1, 1, 12)
    assert fit_points(x, x**5 - x, principle={"kind": "srm"}).chosen["degree"] == 5


def test_penalized_spline_reaches_noise_variance():
    x = np.linspace(0, 1, 150)
    y = np.sin(20 * x) + np.random.default_rng(0).normal(0, 0.2, 150)
    principle = {"kind": "penalization"}
    fit = fit_points(x, y, family={"kind": "spline"}, principle=principle)
    assert fit.cross_validated_risk < 1.5 * 0.2**2
    assert f"{fit.chosen['knots']} knots" in fit.name
    assert (
        fit_points(x, y, family={"kind": "spline", "knots": 2}, principle=principle).complexity <= 5
    )


@pytest.mark.parametrize(
    ("input_count", "learner"),
    [
        (8, {}),
        (13, {"principle": {"kind": "srm"}}),
        (13, {"family": {"degree": 9}, "principle": {"kind": "resampling"}}),
        (13, {"family": {"degree": 9}, "principle": {"kind": "bayes", "models": "best"}}),
    ],
    ids=str,
)
def test_many_inputs_reach_noise_variance(input_count, learner):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(100, input_count))
    fit = fit_points(x, x.sum(axis=1) + rng.normal(size=100), **learner)
    assert fit.chosen["degree"] == 1
    assert fit.cross_validated_risk < 1.8


@pytest.mark.parametrize("degree", [1, 2])
@pytest.mark.parametrize(
    ("penalty", "reference"), [("l2", Ridge(60 * 0.3)), ("l1", Lasso(0.3 / 2, tol=1e-12))]
)
def test_several_inputs_are_standardized_like_sklearn(penalty, reference, degree):
    rng = np.random.default_rng(0)
    z, queries = rng.exponential(size=(2, 60, 3))
    y, units = z @ [1, -2, 0.1] + rng.normal(size=60), np.array([1, 1e4, 1e-3])
    principle = {"kind": "penalization", "penalty": penalty, "strength": 0.3}
    fit = fit_points(z * units, y, family={"degree": degree}, principle=principle)
    powers = PolynomialFeatures(degree, include_bias=False)
    pipeline = make_pipeline(StandardScaler(), powers, StandardScaler(), reference).fit(z, y)
    np.testing.assert_allclose(fit.predict(queries * units), pipeline.predict(queries), atol=1e-7)


@pytest.mark.parametrize("far_x", [2, 3, 50])
@pytest.mark.parametrize("principle", ["srm", "mdl"])
def test_far_point_does_not_end_candidates_before_a_clear_curve(principle, far_x):
    rng = np.random.default_rng(0)
    x = np.r_[rng.random(60), far_x]
    y = np.sin(2 * np.pi * x) + rng.normal(0, 0.3, len(x))
    # The noise variance is 0.09, and the best line leaves 0.2 more.
    assert fit_points(x, y, principle={"kind": principle}).empirical_risk < 0.15


@pytest.mark.parametrize("family", ["trigonometric", "rbf"])
@pytest.mark.parametrize("principle", ["penalization", "early_stopping"])
def test_automatic_size_does_not_limit_a_regularized_fit(family, principle):
    data = {"kind": "curve", "formula": "sin(6*pi*x)", "n": 200}
    fit = fit_learner(data, family={"kind": family}, principle={"kind": principle})
    assert fit.approximation_error < 0.05  # a constant has 0.5


def test_spline_in_many_inputs_is_refused_for_its_input_count():
    x = np.random.default_rng(0).normal(size=(50, 8))
    with pytest.raises(fdgui.Refusal, match="up to 2 inputs"):
        fit_points(x, x[:, 0], family={"kind": "spline"})


def test_automatic_degree_on_engel_is_close_to_a_line():
    fit = fit_learner({"kind": "engel"})
    line_residual_sum = np.polyfit(fit.sample.x[:, 0], fit.sample.y, 1, full=True)[1][0]
    assert fit.chosen["degree"] == 2
    assert fit.cross_validated_risk < 1.2 * line_residual_sum / fit.sample.n


def test_explicit_degree_is_not_limited_by_the_sample():
    fit = fit_learner({"kind": "engel"}, family={"degree": 3})
    residual_sum = np.polyfit(fit.sample.x[:, 0], fit.sample.y, 3, full=True)[1][0]
    assert fit.empirical_risk == pytest.approx(residual_sum / fit.sample.n)


def test_automatic_degree_is_cubic_on_a_generator_and_on_evenly_spread_points():
    assert fit_learner({"n": 6, "formula": "0"}).chosen["degree"] == 3
    sample = fdgui.experiment().sample_config.draw_sample()
    assert fit_points(sample.x, sample.y).chosen["degree"] == 3


@pytest.mark.parametrize("principle", ["penalization", "early_stopping"])
def test_regularized_polynomial_has_a_higher_degree_only_where_supported(principle):
    fit = fit_learner({"formula": "sin(4*pi*x)", "n": 200}, principle={"kind": principle})
    assert fit.approximation_error < 0.03  # the best cubic has 0.36
    assert fit_learner({"kind": "engel"}, principle={"kind": principle}).chosen["degree"] == 3


@pytest.mark.parametrize("principle", ["srm", "mdl", "resampling", "bayes"])
def test_shortened_structure_adds_note(principle):
    notes = fit_learner({"kind": "engel"}, principle={"kind": principle}).notes
    assert any(note.startswith("The candidates end at degree 2") for note in notes)


def test_selection_factorizes_the_design_once(monkeypatch):
    factorize = Mock(wraps=factorization.compute_r_factor)
    monkeypatch.setattr(factorization, "compute_r_factor", factorize)
    fit_learner({}, principle={"kind": "resampling"})
    assert factorize.call_count == 1


@pytest.mark.parametrize("seed", [8, 10, 39])  # samples that pass the relaxed variance limit
def test_penalized_polynomial_on_lognormal_inputs_stays_cubic_without_decisive_gain(seed):
    rng, new_x = np.random.default_rng(seed), np.exp(np.linspace(-2, 2.5, 50))
    x = rng.lognormal(size=30)
    y = np.log(x) + 0.3 * rng.normal(size=30)
    automatic, cubic = (
        fit_points(x, y, family=family, principle={"kind": "penalization"}).predict(new_x)
        for family in ({}, {"degree": 3})
    )
    assert np.ptp(automatic - np.log(new_x)) < 1.01 * np.ptp(cubic - np.log(new_x))


@pytest.mark.parametrize(
    ("row_count", "input_count", "expected_degree"),
    [(10_000, 25, 2), (100_000, 25, 1), (1_000_000, 3, 3)],
)
def test_automatic_degree_bounds_the_work_on_a_large_table(row_count, input_count, expected_degree):
    shape = SampleShape("regression", row_count, input_count, 0)
    assert Polynomial().select_order(shape, is_regularized=False) == expected_degree
