"""Benchmark cases that compare the engine with reference libraries on identical inputs."""

import warnings
from copy import replace

import numpy as np
import statsmodels.api as sm
from benchmarks.case import BenchmarkCase
from benchmarks.reference_studies import build_example_2_6_case, build_example_2_7_case
from benchmarks.table_cases.linear_models import build_spline_classifier
from scipy.cluster.vq import kmeans2
from sklearn import (
    cluster,
    kernel_ridge,
    linear_model,
    mixture,
    neighbors,
    neural_network,
    preprocessing,
    svm,
)

from engine.core.random_streams import RandomStreams
from engine.families.kde import KernelDensity
from engine.families.kernel_machine import KernelMachine
from engine.families.kmeans import KMeans
from engine.families.nearest_neighbours import NearestNeighbours
from engine.families.neural_network import NeuralNetwork
from engine.families.polynomial import Polynomial
from engine.families.spline import Spline
from engine.models.base import build_grid_points
from engine.models.losses import (
    DistortionLoss,
    HingeLoss,
    LogDensityLoss,
    LogisticLoss,
    SquaredLoss,
    ZeroOneLoss,
)
from engine.principles.resampling import Resampling
from engine.principles.stochastic_approximation import StochasticApproximation
from engine.selection.cross_validation import compute_leave_one_out_risks
from engine.selection.principle import LearningProblem
from engine.solvers.em import (
    VarianceFloor,
    build_em_solver,
    build_spherical_states,
    compute_component_parameters,
)
from engine.solvers.weighted_points import WeightedPoints
from fdgui import experiment

RANDOM_STREAMS = RandomStreams(5)


def draw_sample(task, n, **data):
    return experiment(task=task, data={"n": n, **data}).data.draw_sample(task, RANDOM_STREAMS)


def copy_sample(sample):
    """Return a copy of `sample`, so that no cache entry from an earlier fit applies."""
    return replace(sample)


def fit_uncached(family, sample, loss):
    return family.fit(copy_sample(sample), loss, RANDOM_STREAMS)


def build_grid_axes(sample, grid_size):
    return tuple(np.linspace(low, high, grid_size) for low, high in sample.bounds)


def build_cross_validation_case(n):
    sample, principle = draw_sample("regression", n), Resampling(folds=10)
    x, y = sample.x[:, 0] * 2 - 1, sample.y

    held_out = principle.select_held_out_rows(sample, RANDOM_STREAMS)

    def run_engine():
        problem = LearningProblem(Polynomial(), SquaredLoss(), copy_sample(sample), RANDOM_STREAMS)
        return principle.learn(problem).estimates

    def run_polyfit():
        squared_errors = np.zeros(16)
        for rows in held_out:
            training_data = np.delete(x, rows), np.delete(y, rows)
            for degree in range(16):
                residuals = np.polyval(np.polyfit(*training_data, degree), x[rows]) - y[rows]
                squared_errors[degree] += residuals @ residuals
        return squared_errors / n

    case_name = f"Degrees 0–15 with 10-fold validation, n = {n:,}"
    return BenchmarkCase(case_name, 20, run_engine, {"polyfit": run_polyfit})


def build_ridge_path_case(n):
    sample = draw_sample("regression", n)
    family = Polynomial(degree=15)
    strengths = np.logspace(0, -6, 50)

    def run_engine():
        sample_copy = copy_sample(sample)
        fits = family.fit_path("l2", strengths, sample_copy, SquaredLoss(), RANDOM_STREAMS)
        return compute_leave_one_out_risks(fits.models, sample_copy).values

    def run_ridge_cv():
        features = family.build_basis(sample).compute_features(sample.x)[1:].T
        ridge = linear_model.RidgeCV(n * strengths, store_cv_results=True)
        return ridge.fit(features, sample.y).cv_results_.mean(axis=0)

    return BenchmarkCase(
        f"50 values of λ with leave-one-out, n = {n:,}", 8, run_engine, {"RidgeCV": run_ridge_cv}
    )


def build_mixture_em_case(n, step_count=30):
    x = draw_sample("quantization", n).x
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    initial_means, floor = x[:3], VarianceFloor(1e-8, np.ones(2))

    def run_engine():
        weighted_points = WeightedPoints.from_array(x, isotropic=False)
        run_step = build_em_solver(floor).build_step(weighted_points, 3)
        state = build_spherical_states(initial_means[None], np.ones(1))
        for _ in range(step_count):
            _, state = run_step(state)
        return compute_component_parameters(state[0], floor)[1]

    def run_gaussian_mixture():
        estimator = mixture.GaussianMixture(
            3,
            means_init=initial_means,
            weights_init=[1 / 3] * 3,
            precisions_init=[np.eye(2)] * 3,
            init_params="random_from_data",
            max_iter=step_count,
            tol=0,
            reg_covar=0,
        )
        return estimator.fit(x).means_

    case_name = f"Mixture EM, {step_count} iterations, n = {n:,}"
    return BenchmarkCase(case_name, 5, run_engine, {"GaussianMixture": run_gaussian_mixture})


def build_logistic_case(n):
    sample = draw_sample("classification", n)
    x, y = sample.x, sample.y

    def run_engine():
        scores = fit_uncached(Polynomial(degree=1), sample, LogisticLoss()).compute_output(x[:20])
        return scores[:, 1] - scores[:, 0]

    def run_statsmodels():
        design = sm.add_constant(x)
        return design[:20] @ sm.Logit(y, design).fit(disp=0).params

    def run_sklearn():
        return linear_model.LogisticRegression(alpha=0).fit(x, y).decision_function(x[:20])

    references = {"statsmodels": run_statsmodels, "scikit-learn": run_sklearn}
    return BenchmarkCase(f"Logistic fit, n = {n:,}", 3, run_engine, references, 2e-3)


def build_spline_classifier_case(n, knot_count=2):
    sample = draw_sample("classification", n)
    query_points = sample.x[:1000]

    def run_engine():
        model = fit_uncached(Spline(knots=knot_count), sample, LogisticLoss())
        return model.to_probabilities(model.compute_output(query_points))

    def run_sklearn():
        classifier = build_spline_classifier(knot_count).fit(sample.x, sample.y)
        return classifier.predict_proba(query_points)

    case_name = f"Spline logistic fit, n = {n:,}"
    return BenchmarkCase(case_name, 2, run_engine, {"Pipeline": run_sklearn}, 2e-3)


def build_kernel_density_case(input_count, n, bandwidth=0.2):
    from KDEpy import FFTKDE

    sample = draw_sample("density", n, kind="skewed", inputs=input_count)
    grid_size = 1024 if input_count == 1 else 180
    axes = tuple(np.linspace(low - 1, high + 1, grid_size) for low, high in sample.bounds)

    def run_engine():
        model = fit_uncached(KernelDensity(bandwidth=bandwidth), sample, LogDensityLoss())
        return np.exp(model.compute_output_on_grid(axes))

    def run_kdepy():
        points = np.stack(np.meshgrid(*axes, indexing="ij"), -1).reshape(-1, input_count)
        values = FFTKDE(bw=bandwidth).fit(sample.x).evaluate(points)
        return values.reshape([grid_size] * input_count).T.ravel()

    def run_statsmodels():
        estimate = sm.nonparametric.KDEUnivariate(sample.x[:, 0])
        estimate.fit(bw=bandwidth, gridsize=grid_size)
        return np.interp(axes[0], estimate.support, estimate.density)

    references = {"KDEpy": run_kdepy}
    if input_count == 1:
        references["statsmodels"] = run_statsmodels
    case_name = f"Kernel density on the plot's grid, {input_count}-D, n = {n:,}"
    target_speedup = 1 if input_count == 1 else 5
    # The tolerance is wide because the references bin the points.
    return BenchmarkCase(case_name, target_speedup, run_engine, references, tolerance=2e-2)


def build_neighbours_case(n):
    sample = draw_sample("classification", n)
    axes = build_grid_axes(sample, 180)

    def run_engine():
        model = fit_uncached(NearestNeighbours(k=5), sample, ZeroOneLoss())
        return model.compute_output_on_grid(axes).argmax(axis=-1)

    def run_sklearn():
        classifier = neighbors.KNeighborsClassifier(5).fit(sample.x, sample.y)
        return classifier.predict(build_grid_points(axes))

    return BenchmarkCase(
        f"k-neighbour boundary, n = {n:,}", 3, run_engine, {"KNeighborsClassifier": run_sklearn}
    )


def build_lloyd_case(n):
    sample = draw_sample("quantization", n)
    initial_centres = sample.x[:8]
    family = KMeans(k=8, start=tuple(map(tuple, initial_centres)))
    step_count = family.fit_steps(copy_sample(sample), DistortionLoss(), RANDOM_STREAMS)[-1].number

    def run_engine():
        return fit_uncached(family, sample, DistortionLoss()).centres

    def run_scipy():
        return kmeans2(sample.x, initial_centres, step_count, minit="matrix")[0]

    def run_sklearn():
        estimator = cluster.KMeans(8, init=initial_centres, max_iter=step_count, tol=0)
        return estimator.fit(sample.x).cluster_centers_

    references = {"kmeans2": run_scipy, "KMeans": run_sklearn}
    return BenchmarkCase(f"Lloyd, {step_count} iterations, n = {n:,}", 1, run_engine, references)


def build_network_case(n, hidden_units=10, epochs=100):
    sample = draw_sample("regression", n)
    family = NeuralNetwork(hidden=hidden_units, epochs=epochs, strength=0)
    x, y = preprocessing.scale(sample.x), sample.y

    def run_engine():
        return fit_uncached(family, sample, SquaredLoss()).compute_output(sample.x)

    def run_mlp():
        estimator = neural_network.MLPRegressor(
            hidden_layer_sizes=hidden_units,
            activation="tanh",
            solver="lbfgs",
            alpha=0,
            tol=0,
            max_iter=epochs,
            random_state=0,
        )
        return estimator.fit(x, y).predict(x)

    case_name = f"Network, {hidden_units} units, {epochs} epochs of L-BFGS, n = {n:,}"
    # The tolerance is wide because the initial weights differ.
    return BenchmarkCase(case_name, 2, run_engine, {"MLPRegressor": run_mlp}, tolerance=0.1)


def build_sgd_case(step_count, degree=3):
    sample, family = draw_sample("regression", 1000), Polynomial(degree=degree)
    principle = StochasticApproximation(a=0.05, b=0, p=0.5, steps=step_count)

    def run_principle():
        problem = LearningProblem(family, SquaredLoss(), copy_sample(sample), RANDOM_STREAMS)
        return principle.learn(problem).run

    trajectory = run_principle()
    differentiable_model = family.build_differentiable_model(sample, SquaredLoss(), RANDOM_STREAMS)

    def run_sgd():
        inputs, targets = differentiable_model.encode_batch(trajectory.points)
        parameters = {"eta0": 0.05, "power_t": 0.5, "max_iter": 1, "tol": None, "shuffle": False}
        estimator = linear_model.SGDRegressor(penalty=None, fit_intercept=False, **parameters)
        return estimator.fit(inputs.T, targets, coef_init=trajectory.weights[0].copy()).coef_

    case_name = f"{step_count:,} one-sample gradient steps"
    return BenchmarkCase(
        case_name, 1, lambda: run_principle().weights[-1], {"SGDRegressor": run_sgd}
    )


def build_svm_case(n):
    sample, family = draw_sample("classification", n), KernelMachine(bandwidth=1.0, strength=0.003)
    axes = build_grid_axes(sample, 180)

    def run_engine():
        scores = fit_uncached(family, sample, HingeLoss()).compute_output_on_grid(axes)
        return scores[:, 1] - scores[:, 0]

    def run_svc():
        classifier = svm.SVC(C=1 / (2 * n * family.strength), gamma=0.5).fit(sample.x, sample.y)
        return classifier.decision_function(build_grid_points(axes))

    return BenchmarkCase(
        f"Support vector boundary, n = {n:,}", None, run_engine, {"SVC": run_svc}, 5e-3
    )


def build_kernel_ridge_case(n):
    sample, family = draw_sample("regression", n), KernelMachine(bandwidth=0.2, strength=1e-5)
    query_points = np.linspace(0, 1, 800)[:, None]

    def run_sklearn():
        ridge = kernel_ridge.KernelRidge(n * family.strength, kernel="rbf", gamma=12.5)
        return ridge.fit(sample.x, sample.y).predict(query_points)

    def run_engine():
        return fit_uncached(family, sample, SquaredLoss()).compute_output(query_points)

    references = {"KernelRidge": run_sklearn}
    # The tolerance allows for the intercept, which only the engine fits.
    return BenchmarkCase(f"Kernel ridge, n = {n:,}", None, run_engine, references, tolerance=2e-3)


def generate_cases():
    warnings.simplefilter("ignore")  # fixed iteration counts cause convergence warnings
    for build_case, sizes in (
        (build_cross_validation_case, (100, 100_000)),
        (build_ridge_path_case, (100, 100_000)),
        (build_mixture_em_case, (1000, 100_000)),
        (build_logistic_case, (200,)),
        (build_spline_classifier_case, (1_000_000,)),
        (build_neighbours_case, (1000,)),
        (build_lloyd_case, (1000, 100_000)),
        (build_network_case, (1000, 10_000)),
        (build_sgd_case, (1000, 100_000)),
        (build_svm_case, (1000,)),
        (build_kernel_ridge_case, (1000,)),
    ):
        yield from map(build_case, sizes)
    yield build_kernel_density_case(1, 100_000)
    yield build_kernel_density_case(2, 10_000)
    yield build_example_2_7_case()
    yield build_example_2_6_case()
