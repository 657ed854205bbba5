"""Support vector machines: one fit, the bandwidth search, the linear machine and Repeat."""

import numpy as np
from benchmarks.case import BenchmarkCase
from benchmarks.table_fits import (
    build_repeat_case,
    build_validation_case,
    compute_spread,
    draw_size,
    draw_table,
)
from sklearn.base import BaseEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC

import fdgui
from engine.experiments.runner import ExperimentRunner

DEFAULT_STRENGTH = 0.003
# libsvm stops at its default tolerance of 1e-3, which changes the class of a few points.
CLASSIFICATION_TOLERANCE, REGRESSION_TOLERANCE = 0.03, 1e-3


class Libsvm(BaseEstimator):
    """SVC or SVR, with the C, γ and ε that the kernel machine derives from the training rows."""

    def __init__(self, class_count=0, bandwidth=None, strength=None):
        self.class_count, self.bandwidth, self.strength = class_count, bandwidth, strength

    def fit(self, x, y):
        gamma = 1 / (2 * self.bandwidth**2 if self.bandwidth else x.var(axis=0).sum())
        if self.class_count:
            estimator = SVC(C=1 / (2 * len(x) * (self.strength or DEFAULT_STRENGTH)), gamma=gamma)
        else:
            spread = compute_spread(y)
            strength = self.strength or DEFAULT_STRENGTH / spread
            estimator = SVR(C=1 / (2 * len(x) * strength), gamma=gamma, epsilon=0.1 * spread)
        # SVC's own one-vs-one scheme is a different, smaller problem.
        self.estimator_ = OneVsRestClassifier(estimator) if self.class_count > 2 else estimator
        self.estimator_.fit(x, y)
        return self

    def predict(self, x):
        return self.estimator_.predict(x)


def build_learner(class_count, **settings):
    loss = {"kind": "hinge" if class_count else "epsilon_insensitive"}
    return {"family": {"kind": "kernel_machine", **settings}, "loss": loss}


def get_task_and_tolerance(class_count):
    if class_count:
        return "classification", CLASSIFICATION_TOLERANCE
    return "regression", REGRESSION_TOLERANCE


def build_fit_case(rng, n, class_count):
    x, y = draw_table(rng, n, draw_size(rng, 2, 10), class_count)
    name, settings = "SVM, SVC" if class_count else "SVM, SVR", {}
    if rng.random() < 0.5:
        bandwidth = (x.shape[1] / 2) ** 0.5 * 2 ** rng.uniform(-1, 1)
        settings = {"bandwidth": bandwidth, "strength": 10 ** rng.uniform(-3.5, -2)}
        name += f", bandwidth {bandwidth:.2g}, λ {settings['strength']:.1g}"
    task, tolerance = get_task_and_tolerance(class_count)
    learner, estimator = build_learner(class_count, **settings), Libsvm(class_count, **settings)
    return build_validation_case(name, 2, task, x, y, learner, estimator, tolerance)


def build_search_case(rng, n, class_count):
    """Compare each bandwidth's 10-fold risk. Neither side validates the search itself."""
    x, y = draw_table(rng, n, draw_size(rng, 2, 10), class_count)
    task, tolerance = get_task_and_tolerance(class_count)
    learner = {**build_learner(class_count), "principle": {"kind": "resampling", "folds": 10}}
    data = fdgui.Points.from_arrays(x, y, task=task)
    scene = fdgui.experiment(task=task, data=data, learners=[learner])

    def run_search():
        evaluator = ExperimentRunner().get_evaluator(scene)
        return evaluator, evaluator.fit(scene.learners[0]).principle_result

    def run_peer():
        folds = result.principle.select_held_out_rows(evaluator.sample, evaluator.streams)
        search = GridSearchCV(
            Libsvm(class_count),
            {"bandwidth": list(result.candidate_path.values)},
            scoring=compute_score,
            cv=[(np.delete(np.arange(n), rows), rows) for rows in folds],
        )
        return -search.fit(x, y).cv_results_["mean_test_score"]

    def compute_score(estimator, x, y):
        errors = estimator.predict(x) - y
        if class_count:
            return -np.mean(errors != 0)
        return -np.maximum(np.abs(errors) - 0.1 * evaluator.sample.output_spread, 0).mean()

    evaluator, result = run_search()
    classes = f", {class_count} classes" if class_count else ""
    name = f"SVM, bandwidth search, {n:,} × {x.shape[1]}{classes}"
    peers = {"GridSearchCV": run_peer}
    return BenchmarkCase(name, 2, lambda: run_search()[1].estimates, peers, tolerance)


def build_linear_case(rng, n, class_count):
    # Separate each class from the rest along its own input. Otherwise several one-vs-rest scores
    # are the constant −1, and each solver's rounding error decides between them.
    x, y = draw_table(rng, n, draw_size(rng, class_count, 10), class_count)
    if class_count > 2:
        x[np.arange(n), y] += 2
    principle = {"kind": "penalization", "strength": 1 / (2 * n)}
    family = {"kind": "polynomial", "degree": 1}
    learner = {"family": family, "loss": {"kind": "hinge"}, "principle": principle}
    # liblinear also penalizes the intercept, which changes the class of more points.
    estimator = make_pipeline(StandardScaler(), LinearSVC(loss="hinge", max_iter=100_000))
    return build_validation_case("SVM, linear", 2, "classification", x, y, learner, estimator, 0.1)


def generate_cases(rng):
    for low, high in ((200, 600), (600, 2000)):
        for class_count in (0, 2):
            yield build_fit_case(rng, draw_size(rng, low, high), class_count)
    yield build_fit_case(rng, draw_size(rng, 200, 1000), draw_size(rng, 3, 8))
    for class_count in (0, 2):
        yield build_search_case(rng, draw_size(rng, 200, 600), class_count)
    yield build_search_case(rng, draw_size(rng, 200, 300), draw_size(rng, 3, 4))
    yield build_linear_case(rng, draw_size(rng, 200, 20_000), 2)
    yield build_linear_case(rng, draw_size(rng, 200, 2000), draw_size(rng, 3, 8))
    yield build_repeat_case("SVM", draw_size(rng, 50, 500), build_learner(2), Libsvm(2))
