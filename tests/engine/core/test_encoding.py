"""Indicators and imputation, against scikit-learn's pipelines and statsmodels."""

import numpy as np
import pytest
import statsmodels.api as sm
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import fdgui
from engine.core.cache import ResultCache
from engine.core.random_streams import RandomStreams
from engine.core.splitting import split_folds, split_rows
from engine.experiments.evaluator import ExperimentEvaluator
from engine.models.losses import SquaredLoss
from engine.principles.resampling import Resampling
from fdgui.document.serialization import dumps, loads

LINE = {"family": {"kind": "polynomial", "degree": 1}}


def make_table(n=60, missing_fraction=0.15):
    """Return object rows (size, site, age) and outputs. The reference site occurs only once."""
    rng = np.random.default_rng(5)
    size, age = rng.normal(size=(2, n))
    site = rng.choice(["north", "south", "west"], n, p=[0.2, 0.5, 0.3]).astype(object)
    y = 2 * size - age + 3 * (site == "south") + rng.normal(0, 0.3, n)
    x = np.column_stack([size, site, age])
    x[rng.random(x.shape) < missing_fraction] = np.nan
    x[0] = 0.5, "east", 0.1
    is_kept = (x == x).any(axis=1)
    return x[is_kept], y[is_kept]


def build_points(x, y, **options):
    inputs = ["size", "site", "age"]
    return fdgui.Points.from_arrays(
        x, y, task="regression", inputs=inputs, **{"missing": "impute", **options}
    )


def learn_principle(scene):
    (learner,) = scene.learners
    return ExperimentEvaluator(scene.sample_config, 0, ResultCache()).fit(learner).principle_result


def build_pipeline(estimator):
    indicators = make_pipeline(
        SimpleImputer(strategy="most_frequent"),
        OneHotEncoder(drop="first", handle_unknown="ignore", sparse_output=False),
    )
    columns = make_column_transformer((SimpleImputer(), [0, 2]), (indicators, [1]))
    return make_pipeline(columns, estimator)


@pytest.mark.filterwarnings("ignore:Found unknown categories")
@pytest.mark.parametrize(
    ("learner", "estimator"),
    [
        (LINE, LinearRegression()),
        ({"family": {"kind": "neighbours", "k": 3}}, KNeighborsRegressor(3)),
    ],
)
def test_cross_validated_risk_equals_a_pipeline_fitted_in_each_fold(learner, estimator):
    x, y = make_table()
    scene = fdgui.experiment(data=build_points(x, y), learners=[learner], standardize=False)
    fit = fdgui.fit(scene).learners[0]
    pipeline, predictions = build_pipeline(estimator), np.empty(len(y))
    for rows in split_folds(fit.sample, 10, RandomStreams(scene.seed, 0), "assessment"):
        pipeline.fit(np.delete(x, rows, axis=0), np.delete(y, rows))
        predictions[rows] = pipeline.predict(x[rows])
    assert fit.cross_validated_risk == pytest.approx(np.mean((predictions - y) ** 2), rel=1e-9)
    new_rows = [[0.3, "west", np.nan], [1.0, np.nan, 2.0]]
    expected = pipeline.fit(x, y).predict(np.array(new_rows, object))
    assert fit.predict(new_rows) == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore:Found unknown categories")
@pytest.mark.parametrize(
    ("family", "value", "estimator"),
    [("polynomial", 1, LinearRegression()), ("neighbours", 3, KNeighborsRegressor(3))],
)
def test_leave_one_out_imputes_without_the_held_out_row(family, value, estimator):
    x, y = make_table(40)
    learner = {"family": {"kind": family}, "principle": {"kind": "resampling", "method": "loo"}}
    scene = fdgui.experiment(data=build_points(x, y), learners=[learner], standardize=False)
    result = learn_principle(scene)
    predictions = cross_val_predict(build_pipeline(estimator), x, y, cv=LeaveOneOut())
    estimate = result.estimates[list(result.candidate_path.values).index(value)]
    assert estimate == pytest.approx(np.mean((predictions - y) ** 2), rel=1e-9)


@pytest.mark.parametrize("missing", ["impute", "drop"])
def test_closed_form_leave_one_out_requires_complete_rows(missing):
    points = build_points(*make_table(1000), missing=missing)
    learner = {**LINE, "principle": {"kind": "penalization"}}
    scene = fdgui.experiment(data=points, learners=[learner])
    assert learn_principle(scene).uses_leave_one_out == (missing == "drop")
    resampling, (line,) = Resampling(method="loo"), scene.learners
    error = resampling.get_size_error(line.family, SquaredLoss(), scene.shape)
    assert ("leave out the rows with missing inputs" in (error or "")) == (missing == "impute")


def test_held_out_rows_do_not_change_the_training_part():
    x, y = make_table()
    rows = np.arange(20)
    altered_x = x.copy()
    altered_x[rows] = 1e6, "west", -1e6
    altered_x[1, 1] = "east"
    samples = [fdgui.experiment(data=build_points(t, y)).sample_config for t in (x, altered_x)]
    parts = [split_rows(config.draw_sample(), rows)[0].x for config in samples]
    assert np.isnan(x[20:, 0].astype(float)).any()
    np.testing.assert_array_equal(*parts)


def test_indicator_coefficients_equal_statsmodels():
    x, y = make_table(missing_fraction=0)
    fit = fdgui.fit(fdgui.experiment(data=build_points(x, y), learners=[LINE])).learners[0]
    assert fit.sample.names.inputs == ("size", "site = north", "site = south", "site = west", "age")
    indicators = x[:, [1]] == np.array(["north", "south", "west"])
    design = sm.add_constant(np.column_stack([x[:, 0], indicators, x[:, 2]]).astype(float))
    assert fit.predict(x) == pytest.approx(sm.OLS(y, design).fit().fittedvalues)


def test_rows_with_a_missing_input_can_be_left_out():
    x, y = make_table()
    is_complete = (x == x).all(axis=1)
    scene = fdgui.experiment(data=build_points(x, y), learners=[LINE])
    assert f"{(x != x).sum()} missing values imputed" in scene.status_message
    scene = fdgui.edited(scene, "data.missing", "drop")
    assert f"{(~is_complete).sum()} rows with a missing value left out" in scene.status_message
    np.testing.assert_array_equal(fdgui.fit(scene).sample.y, y[is_complete])
    assert build_points(x, y, missing="drop").left_out == (~is_complete).sum()


def test_missing_values_and_categories_are_saved():
    document = fdgui.Document(scenes=(fdgui.experiment(data=build_points(*make_table())),))
    assert loads(dumps(document)) == document


def test_unseen_category_is_named():
    fit = fdgui.fit(fdgui.experiment(data=build_points(*make_table()), learners=[LINE])).learners[0]
    with pytest.raises(fdgui.Refusal, match=r"“site” holds “mars”.*east, north, south, west"):
        fit.predict([[0.0, "mars", 0.0]])


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"rows": "1 2\n3 nan\n4 5"}, "Row 2 has no value for the output"),
        ({"rows": "nan 2\nnan 3"}, "“x” is missing in every row"),
        ({"rows": "0 2\n2 3", "categories": [["a", "b"]]}, "is in category 2"),
        ({"rows": "0 2\n1 3", "categories": [["a", "a"]]}, "same label"),
        ({"rows": "0 2\n1 3", "categories": [list(map(str, range(200)))]}, "200 categories"),
    ],
)
def test_invalid_table_is_refused(fields, message):
    with pytest.raises(fdgui.Refusal, match=message):
        fdgui.fit(fdgui.experiment(data={"kind": "points", "output": "y", **fields}))
