"""Kernel ridge, the Gaussian process, neighbours, and the other families that use distances."""

import numpy as np
from benchmarks.case import BenchmarkCase
from benchmarks.table_fits import build_repeat_case, build_validation_case, draw_size, draw_table
from sklearn import kernel_ridge
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.cluster import KMeans
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel
from sklearn.model_selection import KFold
from sklearn.neighbors import KernelDensity, KNeighborsClassifier, KNeighborsRegressor

import fdgui


class KernelRidge(kernel_ridge.KernelRidge):
    """Takes λ for `alpha`, and has the default bandwidth. The mean of y is its intercept."""

    def fit(self, x, y):
        self.offset_, self.alpha = y.mean(), len(x) * self.alpha
        self.gamma = self.gamma or 1 / x.var(axis=0).sum()
        return super().fit(x, y - self.offset_)

    def predict(self, x):
        return self.offset_ + super().predict(x)


class KernelSmoother(RegressorMixin, BaseEstimator):
    """Nadaraya–Watson on `rbf_kernel`, which is far faster than statsmodels' `KernelReg`."""

    def __init__(self, bandwidth):
        self.bandwidth = bandwidth

    def fit(self, x, y):
        self.x_, self.y_ = x, y
        return self

    def predict(self, x):
        weights = rbf_kernel(x, self.x_, gamma=0.5 / self.bandwidth**2)
        return weights @ self.y_ / weights.sum(axis=1)


class RadialBasis(RegressorMixin, BaseEstimator):
    """Least squares on Gaussians at the centres of `KMeans`."""

    def __init__(self, centre_count):
        self.centre_count = centre_count

    def fit(self, x, y):
        self.centres_ = KMeans(self.centre_count, n_init=2, random_state=0).fit(x).cluster_centers_
        self.gamma_ = 0.5 / np.sort(euclidean_distances(self.centres_))[:, 1].mean() ** 2
        self.regression_ = LinearRegression().fit(rbf_kernel(x, self.centres_, self.gamma_), y)
        return self

    def predict(self, x):
        return self.regression_.predict(rbf_kernel(x, self.centres_, self.gamma_))


class LocalLogistic(ClassifierMixin, BaseEstimator):
    """A `LogisticRegression` for each query, weighted by a Gaussian window."""

    def __init__(self, bandwidth):
        self.bandwidth = bandwidth

    def fit(self, x, y):
        self.x_, self.y_, self.classes_ = x, y, np.unique(y)
        return self

    def predict(self, x):
        windows = rbf_kernel(x, self.x_, gamma=0.5 / self.bandwidth**2)
        regression = LogisticRegression(alpha=1e-4, solver="newton-cholesky", warm_start=True)
        return np.concatenate(
            [
                regression.fit(self.x_, self.y_, weights / weights.sum()).predict(query[None])
                for query, weights in zip(x, windows, strict=True)
            ]
        )


def generate_cases(rng):
    yield from generate_ridge_cases(rng)
    yield from generate_process_cases(rng)
    yield from generate_neighbour_cases(rng)
    yield from generate_repeat_cases(rng)
    yield from generate_smoother_cases(rng)
    yield from generate_radial_basis_cases(rng)
    yield from generate_local_logistic_cases(rng)


def generate_ridge_cases(rng):
    for low, high, is_default in ((200, 1000, False), (1000, 2000, True), (1000, 2000, False)):
        x, y = draw_table(rng, draw_size(rng, low, high), draw_size(rng, 2, 10))
        family, estimator = {"kind": "kernel_machine"}, KernelRidge(0.003, kernel="rbf")
        if not is_default:
            bandwidth = x.shape[1] ** 0.5 * rng.uniform(0.4, 1.2)
            strength = 10 ** rng.uniform(-5, -2)
            family |= {"bandwidth": bandwidth, "strength": strength}
            estimator.set_params(alpha=strength, gamma=0.5 / bandwidth**2)
        name = "Kernel ridge" + ("" if is_default else f", λ = {strength:.0e}")
        # The peer does not optimize the intercept, hence the tolerance.
        yield build_validation_case(
            name, 2, "regression", x, y, {"family": family}, estimator, 0.03
        )


def generate_process_cases(rng):
    x, y = draw_table(rng, draw_size(rng, 200, 600), draw_size(rng, 2, 10))
    learner = {"family": {"kind": "kernel_machine"}, "principle": {"kind": "bayes"}}
    estimator = GaussianProcessRegressor(ConstantKernel() * RBF() + WhiteKernel(), normalize_y=True)
    # The peer maximizes the evidence over all bandwidths, and the engine over twelve.
    yield build_validation_case("Gaussian process", 5, "regression", x, y, learner, estimator, 0.1)


def generate_neighbour_cases(rng):
    for class_count in (0, draw_size(rng, 2, 8)):
        x, y = draw_table(rng, 10_000, draw_size(rng, 10, 20), class_count)
        k = draw_size(rng, 3, 30)
        task = "classification" if class_count else "regression"
        # The peer's default below 16 inputs, a k-d tree, is several times slower here.
        peer_type = KNeighborsClassifier if class_count else KNeighborsRegressor
        learner, estimator = (
            {"family": {"kind": "neighbours", "k": k}},
            peer_type(k, algorithm="brute"),
        )
        yield build_validation_case(f"Neighbours, k = {k}", 2.5, task, x, y, learner, estimator)


def generate_repeat_cases(rng):
    n, k = draw_size(rng, 50, 500), 2 * draw_size(rng, 1, 12) - 1
    learner = {"family": {"kind": "neighbours", "k": k}}
    yield build_repeat_case(f"Neighbours, k = {k}", n, learner, KNeighborsClassifier(k))


def generate_smoother_cases(rng):
    x, y = draw_table(rng, draw_size(rng, 500, 4000), draw_size(rng, 2, 10))
    bandwidth = x.shape[1] ** 0.5 * rng.uniform(0.15, 0.4)
    learner = {"family": {"kind": "kernel_smoother", "bandwidth": bandwidth}}
    yield build_validation_case(
        "Kernel smoother", 2, "regression", x, y, learner, KernelSmoother(bandwidth), 1e-4
    )
    data = fdgui.Points.from_arrays(x, task="density")
    learners = [{"family": {"kind": "kde", "bandwidth": bandwidth}}]
    scene = fdgui.experiment(task="density", data=data, learners=learners)

    def run_peer():
        estimator = KernelDensity(bandwidth=bandwidth, rtol=1e-4)
        estimator.fit(x).score(x)
        folds = KFold(10, shuffle=True, random_state=0).split(x)
        return -sum(estimator.fit(x[rows]).score(x[others]) for rows, others in folds) / len(x)

    yield BenchmarkCase(
        f"Kernel density, {len(x):,} × {x.shape[1]}",
        2,
        lambda: fdgui.fit(scene).learners[0].cross_validated_risk,
        {"KernelDensity": run_peer},
        0.02,  # the peer draws its own folds
    )


def generate_radial_basis_cases(rng):
    x, y = draw_table(rng, draw_size(rng, 500, 10_000), draw_size(rng, 2, 10))
    centre_count = draw_size(rng, 5, 30)
    learner = {"family": {"kind": "rbf", "centres": centre_count}}
    name, estimator = f"Radial basis, {centre_count} centres", RadialBasis(centre_count)
    # k-means has local minima, hence the tolerance.
    yield build_validation_case(name, 2, "regression", x, y, learner, estimator, 0.15)


def generate_local_logistic_cases(rng):
    x, y = draw_table(rng, draw_size(rng, 200, 400), 2, draw_size(rng, 2, 4))
    bandwidth = rng.uniform(0.5, 1)
    learner = {
        "family": {"kind": "polynomial", "degree": 1},
        "loss": {"kind": "logistic"},
        "principle": {"kind": "local", "bandwidth": bandwidth},
    }
    # The sides have different small ridge penalties, which change the class of a few points.
    yield build_validation_case(
        "Local logistic", 2, "classification", x, y, learner, LocalLogistic(bandwidth), 0.05
    )
