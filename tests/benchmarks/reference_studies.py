"""Benchmark cases that compare a study with a loop over samples in a reference library."""

import numpy as np
from benchmarks.case import BenchmarkCase
from sklearn import (
    linear_model,
    pipeline,
    preprocessing,
)
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis

from fdgui import experiment, study


def make_study_callable(scene):
    """The references draw their own samples, so results agree only within Monte Carlo error."""
    return lambda: [summary.median_risk for summary in study(scene).learners]


def build_example_2_7_case(repeats=1000):
    data = {"formula": "x^2", "n": 10, "noise": {"sigma": 0.5}}
    scene = experiment(data=data, learners=[{"family": {"degree": d}} for d in (0, 1, 2)])
    nodes, weights = np.polynomial.legendre.leggauss(8)  # exact for this integrand, and fast
    nodes, weights = (nodes + 1) / 2, weights / 2

    def run_repetitions(predict):
        rng, risks = np.random.default_rng(0), np.empty((repeats, 3))
        for row in risks:
            x = rng.random(10)
            y = x * x + rng.normal(0, 0.5, 10)
            row[:] = [0.25 + weights @ (predict(x, y, d) - nodes**2) ** 2 for d in (0, 1, 2)]
        return np.median(risks, axis=0)

    def run_sklearn(x, y, degree):
        steps = preprocessing.PolynomialFeatures(degree), linear_model.LinearRegression()
        return pipeline.make_pipeline(*steps).fit(x[:, None], y).predict(nodes[:, None])

    def run_polyfit(x, y, degree):
        return np.polyval(np.polyfit(x, y, degree), nodes)

    references = {
        "scikit-learn loop": lambda: run_repetitions(run_sklearn),
        "polyfit loop": lambda: run_repetitions(run_polyfit),
    }
    case_name = f"Example 2.7, {repeats:,} repetitions"
    target_speedups = {"scikit-learn loop": 50, "polyfit loop": 5}
    return BenchmarkCase(case_name, target_speedups, make_study_callable(scene), references, 0.03)


def build_example_2_6_case(repeats=1000):
    families = [{"kind": "discriminant", "covariance": c} for c in ("shared", "separate")]
    scene = experiment(
        task="classification", data={"n": 20}, learners=[{"family": f} for f in families]
    )
    classifier_classes = LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
    rule = scene.sample_config.truth.get_quadrature_rule(0)
    labels = np.repeat([0, 1], 10)
    cholesky_factor = np.linalg.cholesky([[1, 0.5], [0.5, 1]]).T

    def run_sklearn():
        rng, risks = np.random.default_rng(0), np.empty((repeats, 2))
        for row in risks:
            x = rng.normal(size=(20, 2))
            x[10:] = x[10:] @ cholesky_factor + [2, 0]
            for i, classifier_class in enumerate(classifier_classes):
                predictions = classifier_class().fit(x, labels).predict(rule.x)
                row[i] = rule.weights @ np.where(predictions, *rule.true_output.T)
        return np.median(risks, axis=0)

    case_name = f"Example 2.6, {repeats:,} repetitions"
    return BenchmarkCase(
        case_name, 50, make_study_callable(scene), {"scikit-learn loop": run_sklearn}, 0.03
    )
