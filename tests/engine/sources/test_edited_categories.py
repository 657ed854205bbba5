"""Drawing, erasing and polynomials, on a table with categories and missing values."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import PolynomialFeatures
from support.house_table import INPUT_NAMES, draw_houses

import fdgui
from engine.families.polynomial import Polynomial
from engine.models.parameters import ParameterContext

HOUSES = draw_houses(120, 1)


def fit_polynomial(degree, inputs=INPUT_NAMES, **fields):
    points = fdgui.Points.from_arrays(
        HOUSES, HOUSES["Price"], task="regression", inputs=inputs, missing="impute"
    )
    learner = {"family": {"kind": "polynomial", "degree": degree}}
    return fdgui.fit(fdgui.experiment(data=points, learners=[learner], **fields)).learners[0]


def format_erased_rows(mask):
    return "\n".join(map(str, np.flatnonzero(mask)))


def test_erased_rows_do_not_affect_the_imputed_value():
    is_erased = HOUSES["Area"] > 100
    sample = fit_polynomial(1, edits={"erased": format_erased_rows(is_erased)}).sample
    expected = np.nanmean(HOUSES["Area"][~is_erased])
    assert sample.x[sample.missing_mask[:, 0], 0] == pytest.approx(expected)


def test_prediction_distinguishes_categories_after_the_reference_is_erased():
    is_erased = HOUSES["District"] == "east"
    fit = fit_polynomial(1, ["District", "Garden"], edits={"erased": format_erased_rows(is_erased)})
    rows = {name: HOUSES[name][~is_erased] for name in INPUT_NAMES}
    expected = LinearRegression().fit(fit.sample.x, fit.sample.y).predict(fit.sample.x)
    assert fit.predict(rows) == pytest.approx(expected)


def test_drawn_point_takes_the_nearest_category():
    fit = fit_polynomial(1, ["Area", "Garden"], edits={"added": "50.5 0.7 100\n60 0.2 100"})
    assert fit.sample.x[-2:].tolist() == [[50.5, 1], [60, 0]]


@pytest.mark.parametrize("degree", range(5))
def test_distinct_term_count_is_the_rank_over_all_categories(degree):
    area, district, garden = np.indices((6, 3, 2)).reshape(3, -1)
    columns = {
        "area": area,
        "district": np.take(list("abc"), district),
        "garden": np.take(list("ny"), garden),
    }
    points = fdgui.Points.from_arrays(columns, area, task="regression")
    sample = fdgui.experiment(data=points).sample_config.draw_sample()
    rank = np.linalg.matrix_rank(PolynomialFeatures(degree).fit_transform(sample.x))
    assert Polynomial(degree=degree).count_distinct_terms(sample.shape) == rank


def test_quadratic_lists_each_distinct_term_once():
    fit = fit_polynomial(2)
    features = PolynomialFeatures(2).fit(fit.sample.x)
    powers = features.powers_  # of area, north, west and garden
    is_distinct = (powers[:, 1:] <= 1).all(axis=1) & (powers[:, 1:3].sum(axis=1) <= 1)
    design = features.transform(fit.sample.x)[:, is_distinct]
    expected = np.linalg.lstsq(design, fit.sample.y)[0]
    values = {p.name: p.value for p in fit.model.list_parameters(ParameterContext(fit.sample))}
    assert sorted(values.values()) == pytest.approx(sorted(expected))
    assert "Area * [District = west]" in values


@pytest.mark.parametrize("has_outlier", [False, True])
def test_redundant_terms_do_not_count_toward_the_limit(has_outlier):
    """A cubic in these 30 inputs has 5,456 terms, of which 91 are distinct."""
    rng = np.random.default_rng(0)
    x, codes, y = rng.normal(size=600), np.arange(600) % 30, rng.normal(size=600)
    x[0] = 1e4 if has_outlier else x[0]
    columns = {"x": x, "site": [f"site {code:02}" for code in codes]}
    points = fdgui.Points.from_arrays(columns, y, task="regression")
    learner = {"family": {"kind": "polynomial", "degree": 3}}
    fit = fdgui.fit(fdgui.experiment(data=points, learners=[learner])).learners[0]
    site_terms = [(codes == code) * x**power for code in range(30) for power in range(3)]
    q = np.linalg.qr(np.column_stack([*site_terms, x**3]))[0]
    assert fit.model.basis.size == 91
    assert fit.predict(columns) == pytest.approx(q @ (q.T @ y), abs=1e-5)


def test_quadratic_in_one_indicator_predicts_the_group_means():
    fit = fit_polynomial(2, ["Garden"])
    x, y = fit.sample.x, fit.sample.y
    assert fit.model.compute_output(x) == pytest.approx(LinearRegression().fit(x, y).predict(x))
