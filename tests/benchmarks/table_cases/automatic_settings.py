"""Learners that select their own settings, on tables whose inputs have different units."""

import numpy as np
from benchmarks.table_cases.distances import KernelRidge
from benchmarks.table_cases.linear_models import LINEAR_FAMILY, HuberLBFGS
from benchmarks.table_cases.support_vectors import Libsvm, build_learner
from benchmarks.table_fits import build_validation_case, draw_size, draw_table
from sklearn.linear_model import BayesianRidge, LogisticRegressionCV, QuantileRegressor, RidgeCV
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

# The sides select from different candidates, or scale by different estimates of the spread.
TOLERANCE = 0.05
STRENGTHS = np.logspace(1, -7, 17)


def build_case(rng, name, sizes, learner, estimator, class_count=0):
    x, y = draw_table(rng, draw_size(rng, *sizes), draw_size(rng, 3, 10), class_count)
    x *= np.geomspace(0.01, 100, x.shape[1])
    task = "classification" if class_count else "regression"
    pipeline = make_pipeline(StandardScaler(), estimator)
    return build_validation_case(
        f"Mixed units: {name}", 2, task, x, y, learner, pipeline, TOLERANCE
    )


def generate_linear_cases(rng):
    learner = {"family": LINEAR_FAMILY, "principle": {"kind": "penalization", "penalty": "l2"}}
    yield build_case(rng, "ridge path", (500, 20_000), learner, RidgeCV(1000 * STRENGTHS))
    estimator = LogisticRegressionCV(alphas=2 * STRENGTHS, scoring="neg_log_loss")
    yield build_case(rng, "logistic path", (500, 3000), learner, estimator, 2)
    learner = {"family": LINEAR_FAMILY, "principle": {"kind": "bayes", "models": "own"}}
    yield build_case(rng, "Bayesian linear", (500, 20_000), learner, BayesianRidge())
    learner = {"family": LINEAR_FAMILY, "loss": {"kind": "absolute"}}
    yield build_case(rng, "absolute loss", (200, 1000), learner, QuantileRegressor(alpha=0))
    learner = {"family": LINEAR_FAMILY, "loss": {"kind": "huber"}}
    yield build_case(rng, "Huber regression", (2000, 20_000), learner, HuberLBFGS())


def generate_distance_cases(rng):
    learner = {"family": {"kind": "neighbours", "k": 7}}
    yield build_case(rng, "neighbours", (2000, 10_000), learner, KNeighborsRegressor(7))
    learner = {"family": {"kind": "neighbours"}, "principle": {"kind": "resampling", "folds": 5}}
    grid = {"n_neighbors": [1, 2, 3, 5, 8, 13, 21, 34]}
    estimator = GridSearchCV(KNeighborsRegressor(), grid, scoring="neg_mean_squared_error")
    yield build_case(rng, "neighbours, search over k", (300, 1000), learner, estimator)
    learner = {"family": {"kind": "kernel_machine"}}
    yield build_case(rng, "kernel ridge", (500, 2000), learner, KernelRidge(0.003, kernel="rbf"))
    yield build_case(rng, "SVM, SVC", (500, 2000), build_learner(2), Libsvm(2), 2)


def generate_cases(rng):
    yield from generate_linear_cases(rng)
    yield from generate_distance_cases(rng)
