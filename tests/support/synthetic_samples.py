"""Seeded synthetic samples and query points."""

import numpy as np

from engine.core.sample import ColumnNames, Sample
from engine.sources.points import Points


def make_sine_sample(n, input_count, class_count=0):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (n, input_count))
    y = np.sin(3 * x.sum(axis=1)) + 0.3 * rng.normal(size=n)
    if class_count:
        y = y.argsort().argsort() * class_count // n
    task = "classification" if class_count else "regression"
    return Sample(task, x - x.mean(axis=0), y, ColumnNames.build_default(input_count, class_count))


def draw_uniform_queries(input_count, half_width=1.5):
    return np.random.default_rng(1).uniform(-half_width, half_width, (200, input_count))


def make_unscaled_sample(task, input_count=2, class_count=0, n=24):
    rng = np.random.default_rng(0)
    x = 5 + rng.normal(size=(n, input_count)) * [3, 0.5][:input_count]
    y = 10 + 4 * np.sin(x[:, 0] / 2) + rng.normal(size=n) if task == "regression" else np.zeros(n)
    if class_count:
        y = np.arange(n) % class_count
    return Sample(task, x, y, ColumnNames.build_default(input_count, class_count))


def make_sample(task, x, y=None, class_count=3):
    x = np.asarray(x, float).reshape(len(x), -1)
    names = ColumnNames.build_default(x.shape[1], class_count if task == "classification" else 0)
    return Sample(task, x, np.zeros(len(x)) if y is None else np.asarray(y), names)


def draw_sample(task, n, input_count, heavy_tailed=False, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.standard_t(2, (n, input_count)) if heavy_tailed else rng.normal(size=(n, input_count))
    y = np.sin(2 * x[:, 0]) + 0.3 * rng.normal(size=n)
    return make_sample(task, x, np.digitize(y, [-0.4, 0.4]) if task == "classification" else y)


def draw_legendre_features(n, rng):
    return np.polynomial.legendre.legvander(np.sort(rng.uniform(-1, 1, n)), 3).T.copy()


def draw_sine_arrays(input_count, class_count=0, n=80):
    rng = np.random.default_rng(input_count + class_count)
    x = rng.uniform(size=(n, input_count))
    y = np.sin(4 * x.sum(axis=1)) + rng.normal(size=n) * (1.5 if class_count else 0.3)
    return x, y.argsort().argsort() * class_count // n if class_count else y


def draw_correlated_points(n, input_count, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, input_count)) @ rng.normal(size=(input_count, input_count))


def make_unlabelled_sample(x, task="density"):
    return Sample(task, x, np.zeros(len(x)), ColumnNames.build_default(x.shape[1]))


def make_labelled_sample(class_sizes, input_count):
    y = np.repeat(np.arange(len(class_sizes)), class_sizes)
    x = draw_correlated_points(len(y), input_count) + 0.5 * y[:, None]
    return Sample("classification", x, y, ColumnNames.build_default(input_count, len(class_sizes)))


def make_labelled_points(x, y):
    return Points.from_arrays(np.asarray(x, float), y, task="classification")
