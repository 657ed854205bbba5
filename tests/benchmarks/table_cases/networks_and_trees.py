"""Networks, trees, forests and boosting; and Repeat, with every core given to both sides."""

import warnings

import numpy as np
from benchmarks.case import BenchmarkCase
from benchmarks.table_fits import build_validation_case, draw_size, draw_table
from joblib import Parallel, delayed
from sklearn import ensemble, tree
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fdgui

# For fits whose random draws differ from the peer's: initial weights, or bootstrap samples.
RANDOMIZED_TOLERANCE = 0.15


def generate_cases(rng):
    for task in ("regression", "classification"):
        for name, target, sizes, draw_learner, tolerance in (
            ("Network", 2, (500, 3000), draw_network, RANDOMIZED_TOLERANCE),
            ("Tree", 1, (200, 20_000), draw_tree, 0.02),
            ("Forest", 1, (200, 1500), draw_forest, RANDOMIZED_TOLERANCE),
            ("Boosting", 1, (400, 5000), draw_boosting, 0.02),
        ):
            x, y = draw_task_table(rng, task, *sizes)
            family, estimator = draw_learner(rng, task)
            learner = {"family": family}
            yield build_validation_case(name, target, task, x, y, learner, estimator, tolerance)
    # Each study takes a few seconds, since a shorter one starts no worker processes.
    task = str(rng.choice(["regression", "classification"]))
    x, y = draw_task_table(rng, task, 200, 600)
    yield build_repeat_case("a network", task, x, y, *draw_network(rng, task), 300)
    task, family = "classification", {"kind": "polynomial", "degree": 1}
    x, y = draw_task_table(rng, task, 500, 5000)
    estimator = LogisticRegression(C=np.inf, max_iter=1000)
    yield build_repeat_case("logistic regression", task, x, y, family, estimator, 1000, 0.01)


def draw_task_table(rng, task, low, high):
    class_count = int(rng.integers(2, 6)) if task == "classification" else 0
    return draw_table(rng, draw_size(rng, low, high), draw_size(rng, 2, 10), class_count)


def draw_network(rng, task):
    hidden_count = draw_size(rng, 3, 8)
    estimator = (MLPRegressor if task == "regression" else MLPClassifier)(
        hidden_layer_sizes=hidden_count, activation="tanh", solver="lbfgs", alpha=0, tol=0,
        max_iter=100, random_state=0,
    )  # fmt: skip
    family = {"kind": "network", "hidden": hidden_count, "epochs": 100, "strength": 0}
    return family, make_pipeline(StandardScaler(), estimator)


def draw_tree(rng, task):
    depth = draw_size(rng, 2, 6)
    is_regression = task == "regression"
    estimator_class = tree.DecisionTreeRegressor if is_regression else tree.DecisionTreeClassifier
    return {"kind": "tree", "depth": depth}, estimator_class(max_depth=depth, random_state=0)


def draw_forest(rng, task):
    tree_count = draw_size(rng, 20, 50)
    estimator = (
        ensemble.RandomForestRegressor(tree_count, min_samples_split=6, random_state=0)
        if task == "regression"
        else ensemble.RandomForestClassifier(tree_count, random_state=0)
    )
    return {"kind": "forest", "trees": tree_count}, estimator


def draw_boosting(rng, task):
    round_count, depth = draw_size(rng, 15, 50), draw_size(rng, 1, 4)
    estimator = (
        ensemble.HistGradientBoostingRegressor
        if task == "regression"
        else ensemble.HistGradientBoostingClassifier
    )(max_iter=round_count, max_depth=depth, early_stopping=False)
    return {"kind": "boosting", "rounds": round_count, "depth": depth, "leaf_size": 20}, estimator


def build_repeat_case(name, task, x, y, family, estimator, repeats, tolerance=RANDOMIZED_TOLERANCE):
    """Return a case that compares the median risks over the same random splits."""
    data = fdgui.Points.from_arrays(x, y, task=task)
    scene = fdgui.experiment(task=task, data=data, learners=[{"family": family}])
    config = scene.sample_config
    samples = ((config.draw_sample(r), config.get_test_sample(r)) for r in range(1, repeats + 1))
    splits = [(training.x, training.y, test.x, test.y) for training, test in samples]

    def score_split(training_x, training_y, test_x, test_y):
        with warnings.catch_warnings(action="ignore"):
            predictions = clone(estimator).fit(training_x, training_y).predict(test_x)
        return np.mean(predictions != test_y if data.classes else (predictions - test_y) ** 2)

    def run_peer():
        return np.median(Parallel(n_jobs=-1)(delayed(score_split)(*split) for split in splits))

    classes = f", {len(data.classes)} classes" if data.classes else ""
    return BenchmarkCase(
        f"Repeat of {name} {repeats} times, {len(x):,} × {x.shape[1]}{classes}",
        2,
        lambda: fdgui.study(scene, repeats).learners[0].median_risk,
        {"scikit-learn on all cores": run_peer},
        tolerance,
    )
