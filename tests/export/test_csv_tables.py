"""CSV export of samples, fitted values and coefficients."""

import csv
import io
from copy import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.preprocessing import PolynomialFeatures
from support.exporting import EDGE_CASE_NAMES, list_supported_combinations
from support.tables import parse_table, to_points

import fdgui
from engine.experiments.experiment import Learner
from engine.experiments.results import run_and_score
from engine.experiments.runner import run_experiment
from fdgui.export.csv_tables import CSV_TABLES
from fdgui.storage.atomic_write import encode_csv


def make_learner_config(kind, loss=None, **family_fields):
    return {"family": {"kind": kind, **family_fields}, "loss": loss and {"kind": loss}}


def export_csv_rows(name, scene):
    text = encode_csv(CSV_TABLES[name](run_and_score(scene))).decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text)))


def extract_column(rows, name, part=None):
    return np.array([float(row[name]) for row in rows if part is None or row["part"] == part])


@given(
    st.lists(st.sampled_from(EDGE_CASE_NAMES), min_size=3, max_size=3, unique=True),
    st.lists(st.sampled_from(EDGE_CASE_NAMES), min_size=2, max_size=3, unique=True),
    st.lists(st.floats(-1e15, 1e15), min_size=12, max_size=12),
)
def test_sample_csv_round_trips_through_import(columns, classes, values):
    x, y, task = np.reshape(values, (6, 2)), classes * (6 // len(classes)), "classification"
    points = fdgui.Points.from_arrays(x, y, task=task, inputs=columns[:2], output=columns[2])
    snapshot = next(
        run_experiment(
            fdgui.experiment(task=task, data=points, learners=[make_learner_config("neighbours")])
        )
    )
    text = encode_csv(CSV_TABLES["sample"](snapshot)).decode("utf-8-sig")
    reimported = to_points(parse_table(text), task, columns[:2], columns[2])
    assert replace(reimported, name="") == points
    cells = [cell for row in csv.reader(io.StringIO(text)) for cell in row]
    assert not {"+", "-", "=1+1", "@a"} & set(cells)


@pytest.mark.parametrize("standardize", [False, True])
def test_bivariate_polynomial_coefficients_are_in_data_units(standardize):
    x = np.random.default_rng(0).uniform([10, -3], [14, 0], (40, 2))
    y = np.sin(x).sum(axis=1)
    points = fdgui.Points.from_arrays(x, y, task="regression", inputs=["a", "b"])
    scene = fdgui.experiment(data=points, standardize=standardize)
    assert extract_column(export_csv_rows("sample", scene), "a").tolist() == x[:, 0].tolist()
    features = PolynomialFeatures(3).fit(x)
    reference_model = LinearRegression(fit_intercept=False, tol=1e-14).fit(features.transform(x), y)
    term_names = [
        feature_name.replace(" ", " * ")
        for feature_name in features.get_feature_names_out(["a", "b"])
    ]
    coefficients = {
        row["parameter"]: float(row["value"]) for row in export_csv_rows("coefficients", scene)[:10]
    }
    assert coefficients == pytest.approx(
        dict(zip(["constant", *term_names[1:]], reference_model.coef_, strict=True))
    )
    fitted_values = extract_column(export_csv_rows("fitted", scene), "A: y")
    assert fitted_values == pytest.approx(reference_model.predict(features.transform(x)))


def test_probabilities_are_exported_only_for_probabilistic_models():
    learners = [make_learner_config("polynomial", loss, degree=1) for loss in ("logistic", "hinge")]
    scene = fdgui.experiment(task="classification", learners=learners)
    rows, sample = export_csv_rows("fitted", scene), scene.sample_config.draw_sample()
    reference_model = LogisticRegression(alpha=1e-12, tol=1e-10).fit(sample.x, sample.y)
    first_class, second_class = sample.names.classes
    assert list(rows[0])[3:] == ["A: y", f"A: P({first_class})", f"A: P({second_class})", "B: y"]
    expected_probabilities = reference_model.predict_proba(sample.x)[:, 1]
    assert extract_column(rows, f"A: P({second_class})") == pytest.approx(
        expected_probabilities, abs=1e-5
    )


@pytest.mark.parametrize("kind", ["trigonometric", "rbf", "network"])
def test_exported_coefficients_reproduce_fitted_values(kind):
    scene = fdgui.experiment(learners=[make_learner_config(kind)])
    rows, x = export_csv_rows("coefficients", scene), scene.sample_config.draw_sample().x[:, 0]
    constant, *weights = extract_column(rows, "value", "y")
    term_indices = range(1, len(weights) + 1)

    def extract_values(part):
        return extract_column(rows, "value", part)

    if kind == "trigonometric":
        u = 2 * np.pi * (x - extract_values("origin")) / extract_values("period")
        terms = [(np.cos, np.sin)[k % 2]((k + 1) // 2 * u) for k in term_indices]
    elif kind == "rbf":
        terms = [
            np.exp(-(((x - extract_values(f"centre {k}")) / extract_values("kernel")) ** 2) / 2)
            for k in term_indices
        ]
    else:
        terms = [np.tanh(np.polyval(extract_values(f"unit {k}")[::-1], x)) for k in term_indices]
    expected = extract_column(export_csv_rows("fitted", scene), "A: y")
    assert constant + np.dot(weights, terms) == pytest.approx(expected, abs=1e-8)


def test_gaussian_exports_sample_moments_and_neighbours_export_note():
    x = np.array([3.0, 50, 21, 8])
    points = fdgui.Points.from_arrays(x, task="density")
    learners = [make_learner_config("gaussian")]
    scene = fdgui.experiment(task="density", data=points, learners=learners, standardize=True)
    moments = extract_column(export_csv_rows("coefficients", scene), "value", "component 1")
    assert moments == pytest.approx([1, x.mean(), x.var()])
    densities = extract_column(export_csv_rows("fitted", scene), "A: density")
    assert densities == pytest.approx(norm.pdf(x, x.mean(), x.std()))
    (row,) = export_csv_rows(
        "coefficients", fdgui.experiment(learners=[make_learner_config("neighbours")])
    )
    assert "no coefficients" in row["note"]


def test_every_family_exports_rectangular_csv_tables():
    for task, family in {
        (entry.task, type(entry.family)) for entry in list_supported_combinations()
    }:
        scene = fdgui.experiment(task=task, data={"n": 24}, learners=[Learner(family())])
        snapshot = next(run_experiment(scene))
        for build_rows in CSV_TABLES.values():
            header, *body = build_rows(snapshot)
            assert {len(row) for row in body} == {len(header)}
