"""Families that are linear in their parameters: least squares, Huber, logistic and the lasso."""

import numpy as np
from benchmarks.table_fits import build_validation_case, compute_spread, draw_size, draw_table
from scipy.optimize import minimize
from sklearn.base import BaseEstimator
from sklearn.linear_model import LassoCV, LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    PolynomialFeatures,
    SplineTransformer,
    StandardScaler,
)

LINEAR_FAMILY = {"kind": "polynomial", "degree": 1}


class HuberLBFGS(BaseEstimator):
    """Linear regression under the Huber loss with a fixed or the default δ, by scipy's L-BFGS."""

    def __init__(self, delta=None):
        self.delta = delta

    def fit(self, x, y):
        features, delta = np.c_[np.ones(len(x)), x], self.delta or 0.4 * compute_spread(y)

        def evaluate_loss(weights):
            residuals = y - features @ weights
            clipped = residuals.clip(-delta, delta)
            return clipped @ (residuals - clipped / 2) / len(y), -clipped @ features / len(y)

        start = np.zeros(features.shape[1])
        self.weights_ = minimize(evaluate_loss, start, jac=True, method="L-BFGS-B", tol=1e-9).x
        return self

    def predict(self, x):
        return self.weights_[0] + x @ self.weights_[1:]


def multiply_spline_factors(factors):
    """Return the tensor product of two inputs' B-splines, which are side by side in `factors`."""
    first, second = np.hsplit(factors, 2)
    return (first[:, :, None] * second[:, None]).reshape(len(factors), -1)


def build_spline_classifier(knot_count):
    return make_pipeline(
        SplineTransformer(n_knots=knot_count + 2, degree=2, extrapolation="linear"),
        FunctionTransformer(multiply_spline_factors),
        LogisticRegression(alpha=0, fit_intercept=False, solver="newton-cholesky", tol=1e-6),
    )


def generate_least_squares_cases(rng):
    for low, high, degree in ((200, 2000, 1), (10_000, 100_000, 1), (2000, 20_000, 2)):
        x, y = draw_table(rng, draw_size(rng, low, high), draw_size(rng, 2, 20 // degree))
        learner, estimator = {"family": {**LINEAR_FAMILY, "degree": degree}}, LinearRegression()
        if degree > 1:
            estimator = make_pipeline(PolynomialFeatures(degree, include_bias=False), estimator)
        name = f"Least squares, degree {degree}"
        yield build_validation_case(name, 2, "regression", x, y, learner, estimator)


def generate_lasso_cases(rng):
    learner = {"family": LINEAR_FAMILY, "principle": {"kind": "penalization", "penalty": "l1"}}
    for low, high in ((200, 2000), (5000, 30_000)):
        x, y = draw_table(rng, draw_size(rng, low, high), draw_size(rng, 4, 20))
        # The same 17 strengths and 5 inner folds. The folds' rows differ, hence the tolerance.
        lasso = LassoCV(alphas=y.std() * np.logspace(0.5, -4, 17) / 2, cv=5)
        estimator = make_pipeline(StandardScaler(), lasso)
        yield build_validation_case("Lasso path", 2, "regression", x, y, learner, estimator, 0.03)


def generate_logistic_cases(rng):
    for name, target, class_count, n, input_count in (
        ("Multinomial logistic", 10, 8, draw_size(rng, 15_000, 25_000), draw_size(rng, 16, 20)),
        ("Logistic", 2, draw_size(rng, 2, 5), draw_size(rng, 500, 20_000), draw_size(rng, 2, 20)),
    ):
        x, y = draw_table(rng, n, input_count, class_count)
        # At its default tolerance of 1e-4, the peer predicts another class for a few points.
        for peer_tolerance, tolerance in ((1e-4, 0.01), (1e-8, 1e-3)):
            yield build_validation_case(
                f"{name}, peer's tol={peer_tolerance:.0e}",
                target,
                "classification",
                x,
                y,
                {"family": LINEAR_FAMILY},
                LogisticRegression(alpha=0, tol=peer_tolerance, max_iter=1000),
                tolerance,
            )
    knot_count = draw_size(rng, 1, 3)
    x, y = draw_table(rng, draw_size(rng, 2000, 20_000), 2, 2)
    pipeline = build_spline_classifier(knot_count)
    learner = {"family": {"kind": "spline", "knots": knot_count}}
    yield build_validation_case(
        "Spline logistic", 2, "classification", x, y, learner, pipeline, 0.02
    )


def generate_cases(rng):
    yield from generate_least_squares_cases(rng)
    yield from generate_lasso_cases(rng)
    yield from generate_logistic_cases(rng)
    x, y = draw_table(rng, draw_size(rng, 15_000, 25_000), draw_size(rng, 8, 12))
    delta = round(rng.uniform(0.2, 1), 2)
    learner = {"family": LINEAR_FAMILY, "loss": {"kind": "huber", "delta": delta}}
    yield build_validation_case(
        "Huber regression", 4, "regression", x, y, learner, HuberLBFGS(delta), 1e-4
    )
