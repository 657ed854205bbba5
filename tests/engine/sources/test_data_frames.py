"""pandas data frames as training data, as points to predict at, and in pipelines."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from support.house_table import draw_houses

import fdgui


def fit_learner(x, y, family):
    points = fdgui.Points.from_arrays(x, y, task="regression")
    return fdgui.fit(fdgui.experiment(data=points, learners=[{"family": family}])).learners[0]


@pytest.mark.parametrize(
    "convert",
    [
        lambda dates: dates,
        lambda dates: dates.to_numpy("datetime64[ns]"),
        lambda dates: dates.dt.tz_localize("UTC").dt.tz_convert("Etc/GMT-3"),
    ],
)
def test_dates_are_decimal_years(convert):
    dates = pd.Series(pd.to_datetime(["2020-07-02 00:00", None, "2021-07-02 12:00"]))
    points = fdgui.Points.from_arrays({"day": convert(dates)}, [1, 2, 3], task="regression")
    assert points.rows.array.tolist() == [[2020.5, 1], [2021.5, 3]]
    assert points.with_test_data({"day": convert(dates)}, [4, 5, 6]).test_rows.array[2, 0] == 2021.5


def test_series_name_their_columns():
    frame = pd.DataFrame({"area": [1, 2, 4], "price": [3, 5, 9]})
    points = fdgui.Points.from_arrays(frame["area"], frame["price"], task="regression")
    assert (points.inputs, points.output) == (("area",), "price")


def test_categorical_numbers_are_categories():
    frame = pd.DataFrame({"zone": pd.Categorical([1, 2, 3] * 4)})
    learner = fit_learner(frame, [5, 0, 7] * 4, {"kind": "polynomial", "degree": 1})
    assert learner.predict({"zone": [2, 3]}) == pytest.approx([0, 7], abs=1e-9)


@pytest.mark.parametrize("selector", [["Area"], make_column_selector(dtype_include="number")])
def test_pipeline_selects_columns_by_name(selector):
    frame = pd.DataFrame(draw_houses(60, 1)).dropna()
    x = frame[["Area", "District"]].assign(Garden=frame["Garden"] == "TRUE")
    transformer = make_column_transformer(
        (StandardScaler(), selector), (OneHotEncoder(), ["District"]), remainder="passthrough"
    )
    pipeline = make_pipeline(transformer, Ridge())
    learner = fit_learner(x, frame["Price"], fdgui.wrap_estimator(pipeline))
    np.testing.assert_allclose(learner.predict(x), pipeline.fit(x, frame["Price"]).predict(x))
