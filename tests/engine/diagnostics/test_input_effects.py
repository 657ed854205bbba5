import numpy as np
from sklearn.decomposition import PCA
from sklearn.inspection import partial_dependence
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from support.mixed_table import make_mixed_scene

from engine.diagnostics.input_effects import (
    PrincipalPlane,
    build_slice_inputs,
    compute_partial_dependence,
    select_informative_columns,
)


def draw_table(task="regression", **options):
    return make_mixed_scene(task, **options).sample_config.draw_sample()


def test_partial_dependence_matches_scikit_learn():
    sample = draw_table()
    estimator = KNeighborsRegressor().fit(sample.x, sample.y)
    expected = partial_dependence(estimator, sample.x, [1], grid_resolution=12)
    column, nodes = sample.names.columns[1], expected["grid_values"][0]
    actual = compute_partial_dependence(estimator.predict, sample.x, column, nodes)
    np.testing.assert_allclose(actual, expected["average"][0])


def test_partial_dependence_on_categories_differs_by_their_coefficients():
    sample = draw_table()
    estimator, column = LinearRegression().fit(sample.x, sample.y), sample.names.columns[3]
    levels = compute_partial_dependence(estimator.predict, sample.x, column, np.arange(3))
    np.testing.assert_allclose(levels[1:] - levels[0], estimator.coef_[column.inputs])


def test_principal_plane_matches_scikit_learn():
    sample = draw_table("density", inputs=["noise", "age", "area"])
    plane, expected = PrincipalPlane.fit(sample), PCA(2).fit(sample.scaled.x)
    np.testing.assert_allclose(plane.project_inputs(sample.x), expected.transform(sample.scaled.x))
    np.testing.assert_allclose(plane.variance_fractions, expected.explained_variance_ratio_)


def test_conditional_slice_follows_regression_on_plotted_columns():
    sample = draw_table(inputs=["noise", "age", "area"])
    points = sample.x[:5, :2]
    x = build_slice_inputs(sample, sample.names.columns[:2], points, is_conditional=True)
    expected = LinearRegression().fit(sample.x[:, :2], sample.x[:, 2]).predict(points)
    np.testing.assert_allclose(x, np.column_stack([points, expected]))


def test_selected_columns_are_those_that_generated_the_output():
    sample = draw_table()
    names = [c.name for c in select_informative_columns(sample, sample.names.columns, 3)]
    assert names[0] == "area" and set(names[1:]) == {"age", "district"}
