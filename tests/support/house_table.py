"""A table of numbers, text and missing values, and scikit-learn's pipeline for it."""

import csv

import numpy as np

INPUT_NAMES = ("Area", "District", "Garden")


def draw_houses(row_count, seed):
    """Return the columns by name. NaN is a missing value."""
    rng = np.random.default_rng(seed)
    area = rng.uniform(40, 160, row_count).round(1)
    district = rng.choice(["east", "north", "west"], row_count, p=[0.2, 0.6, 0.2]).astype(object)
    garden = rng.choice(["FALSE", "TRUE"], row_count, p=[0.75, 0.25]).astype(object)
    price = 2 * area + 60 * (district == "west") + 30 * (garden == "TRUE")
    price += rng.normal(0, 15, row_count)
    area[3::11], district[5::13] = np.nan, np.nan
    return {
        "ID": np.array([f"{seed}{index:04}-H" for index in range(row_count)], object),
        "Area": area,
        "District": district,
        "Garden": garden,
        "Price": price.round(2),
    }


def write_columns(path, columns):
    rows = zip(*columns.values(), strict=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        cells = ([cell if cell == cell else "" for cell in row] for row in rows)
        csv.writer(file).writerows([columns, *cells])
    return path


def read_columns(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return {name: cells for name, *cells in zip(*csv.reader(file), strict=True)}


def stack_inputs(columns):
    return np.column_stack([columns[name] for name in INPUT_NAMES])


def build_pipeline(estimator):
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder

    encoder = make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder(drop="first"))
    transformer = make_column_transformer((SimpleImputer(), [0]), (encoder, [1, 2]))
    return make_pipeline(transformer, estimator)
