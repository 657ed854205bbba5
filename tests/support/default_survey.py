"""Score every family and principle at its defaults on held-out rows of real and rescaled data."""

from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import NamedTuple

import numpy as np
from scipy.stats import norm
from sklearn import datasets

from engine.core.sample import Array, Sample
from engine.experiments.experiment import Experiment, Learner
from engine.experiments.registry import BUILT_IN_FAMILIES, PRINCIPLES, get_validation_error
from engine.experiments.runner import run_experiment
from engine.selection.cross_validation import compute_point_losses
from engine.sources.points import Points
from fdgui import experiment

MAX_TRAINING_ROWS, MAX_TEST_ROWS = 200, 300


class Split(NamedTuple):
    experiment: Experiment  # its data are the training rows
    training: Sample
    test: Sample


def draw_sample(task, **fields):
    return next(run_experiment(experiment(task=task, **fields))).sample


def load_source(task, x_scale=1, x_offset=0, y_scale=1, **data):
    sample = draw_sample(task, data=data)
    is_supervised = task in ("regression", "classification")
    return sample.x * x_scale + x_offset, sample.y * y_scale if is_supervised else None


def load_sklearn(name, columns=slice(None)):
    x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    return x[:, columns], y


def load_statsmodels(name, inputs, output=None):
    table = import_module(f"statsmodels.datasets.{name}").load_pandas().data.dropna()
    if name == "co2":
        table = table.assign(timestamp=table.index.astype("datetime64[s]").astype("int64"))
    return table[inputs.split()].to_numpy(float), output and table[output].to_numpy(float)


def load_penguins(task, x1, x2="none", **fields):
    return load_source(task, kind="penguins", x1=x1, x2=x2, **fields)


LOADERS = {
    "regression": {
        "engel": lambda task: load_source(task, kind="engel"),
        "penguins-1": lambda task: load_penguins(task, "flipper_length", y="body_mass"),
        "penguins-2": lambda task: load_penguins(task, "bill_length", "body_mass", y="bill_depth"),
        "iris-1": lambda task: load_source(
            task, kind="iris", x1="petal_length", x2="none", y="petal_width"
        ),
        "diabetes-2": lambda _: load_sklearn("diabetes", [2, 8]),
        "diabetes-10": lambda _: load_sklearn("diabetes"),
        "stackloss": lambda _: load_statsmodels(
            "stackloss", "AIRFLOW WATERTEMP ACIDCONC", "STACKLOSS"
        ),
        "longley-1": lambda _: load_statsmodels("longley", "YEAR", "TOTEMP"),
        "longley-6": lambda _: load_statsmodels(
            "longley", "GNPDEFL GNP UNEMP ARMED POP YEAR", "TOTEMP"
        ),
        "co2": lambda _: load_statsmodels("co2", "timestamp", "co2"),
        "crime-2": lambda _: load_statsmodels("statecrime", "poverty hs_grad", "murder"),
        "sine-rescaled": lambda task: load_source(task, 1e-6, 1, 1e6, n=60),
    },
    "classification": {
        "penguins-2": lambda task: load_penguins(task, "bill_length", "body_mass"),
        "iris-1": lambda _: load_sklearn("iris", [2]),
        "wine-13": lambda _: load_sklearn("wine"),
        "cancer-2": lambda _: load_sklearn("breast_cancer", [3, 27]),
        "cancer-10": lambda _: load_sklearn("breast_cancer", slice(10)),
        "moons-rescaled": lambda task: load_source(task, [1e5, 1e-3], 2000, kind="moons", n=150),
    },
    "density": {
        "engel": lambda _: load_statsmodels("engel", "income"),
        "penguins-2": lambda task: load_penguins(task, "bill_length", "body_mass"),
        "iris-4": lambda _: load_sklearn("iris"),
        "cancer-2": lambda _: load_sklearn("breast_cancer", [3, 27]),
        "mixture-rescaled": lambda task: load_source(task, 1e-5, 3, kind="mixture", n=150),
    },
    "quantization": {
        "penguins-2": lambda task: load_penguins(task, "bill_length", "body_mass"),
        "wine-13": lambda _: load_sklearn("wine"),
    },
}


@cache
def split_dataset(task, name, seed=0) -> Split:
    """Return up to 70% of the rows for training, and others for testing."""
    x, y = LOADERS[task][name](task)
    y = y if task in ("regression", "classification") else None
    order = np.random.default_rng(seed).permutation(len(x))
    n = min(round(0.7 * len(x)), MAX_TRAINING_ROWS)

    def build_points(rows):
        labels = None if y is None else y[rows]
        return Points.from_arrays(x[rows], labels, task="density" if y is None else task)

    training, test = build_points(np.sort(order[:n])), build_points(order[n:][:MAX_TEST_ROWS])
    training_sample, test_sample = (draw_sample(task, data=rows) for rows in (training, test))
    assert training_sample.names.classes == test_sample.names.classes
    return Split(experiment(task=task, data=training), training_sample, test_sample)


def iterate_learners(split: Split) -> Iterator[Learner]:
    for family in BUILT_IN_FAMILIES:
        for principle in PRINCIPLES:
            if not get_validation_error(split.experiment.shape, family(), None, principle()):
                yield Learner(family=family(), principle=principle())


def fit_learner(split: Split, learner: Learner):
    config = Experiment(task=split.experiment.task, data=split.experiment.data, learners=(learner,))
    return next(run_experiment(config)).learner_results[0]


def compute_test_risk(model, split: Split) -> float:
    return float(compute_point_losses(model, split.test).mean())


def compute_baseline_risk(split: Split) -> float:
    """Return the test risk of the mean, the majority class, or independent normal densities."""
    training, test = split.training, split.test
    centre: Array = training.x.mean(axis=0)
    match training.task:
        case "regression":
            losses = np.square(test.y - training.y.mean())
        case "classification":
            losses = test.y != np.bincount(training.y.astype(int)).argmax()
        case "density":
            losses = -norm.logpdf(test.x, centre, training.x.std(axis=0)).sum(axis=1)
        case _:
            losses = np.square(test.x - centre).sum(axis=1)
    return float(losses.mean())
