"""Discriminants, plug-in classifiers, densities and quantizers."""

import numpy as np
from benchmarks.case import BenchmarkCase
from benchmarks.table_fits import build_validation_case, draw_size, draw_table
from scipy.cluster.vq import kmeans2
from sklearn.cluster import KMeans as SklearnKMeans
from sklearn.covariance import EmpiricalCovariance
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.mixture import GaussianMixture
from sklearn.naive_bayes import GaussianNB
from support.synthetic_samples import make_unlabelled_sample

import fdgui
from engine.core.random_streams import RandomStreams
from engine.core.splitting import split_folds
from engine.families.kmeans import KMeans
from engine.models.losses import DistortionLoss

SIZE_RANGES = (500, 2000), (10_000, 100_000)


def generate_cases(rng):
    for low, high in SIZE_RANGES:
        yield from generate_classifier_cases(rng, draw_size(rng, low, high))
        yield from generate_unsupervised_cases(rng, draw_size(rng, low, high))
        yield build_lloyd_case(rng, draw_size(rng, low, high))
    yield build_mixture_case(rng, draw_size(rng, 200, 1500))
    yield build_centres_case(rng, draw_size(rng, 500, 10_000))


def generate_classifier_cases(rng, n):
    class_count = draw_size(rng, 2, 8)
    # QuadraticDiscriminantAnalysis rejects a class with fewer points than inputs.
    input_count = draw_size(rng, 2, min(20, n // (10 * class_count)))
    x, y = draw_table(rng, n, input_count, class_count)
    shared, separate = ({"kind": "discriminant", "covariance": c} for c in ("shared", "separate"))
    diagonal, full = (
        {"kind": "plug_in", "density": {"kind": "gaussian", "covariance": covariance}}
        for covariance in ("diagonal", "full")
    )
    for name, family, estimator in (
        ("Linear discriminant", shared, LinearDiscriminantAnalysis(solver="lsqr")),
        ("Quadratic discriminant", separate, QuadraticDiscriminantAnalysis()),
        ("Plug-in, diagonal Gaussians", diagonal, GaussianNB(var_smoothing=0)),
        ("Plug-in, full Gaussians", full, QuadraticDiscriminantAnalysis()),
    ):
        yield build_validation_case(name, 2, "classification", x, y, {"family": family}, estimator)


def draw_clusters(rng, n, input_count, cluster_count):
    """Return points from separated normal clusters, each with its own covariance."""
    means = rng.normal(size=(cluster_count, input_count))
    means[:, 0] = 2 * rng.permutation(cluster_count)
    roots = np.eye(input_count) + rng.normal(
        0, 0.3 / input_count**0.5, (cluster_count, input_count, input_count)
    )
    labels = rng.integers(cluster_count, size=n)
    return 3 * means[labels] + np.matvec(roots[labels], rng.normal(size=(n, input_count)))


def build_unsupervised_case(name, task, x, learner, peer_name, fit_peer, tolerance=1e-6):
    """Compare cross-validated risks. `fit_peer(x)` returns a function from points to their risk."""
    data = fdgui.Points.from_arrays(x, task=task)
    scene = fdgui.experiment(task=task, data=data, learners=[learner])
    folds = split_folds(scene.sample_config.draw_sample(), 10, RandomStreams(1), "assessment")

    def run_peer():
        fit_peer(x)(x)
        risks = [fit_peer(np.delete(x, rows, axis=0))(x[rows]) for rows in folds]
        return np.average(risks, weights=list(map(len, folds)))

    return BenchmarkCase(
        f"{name}, {len(x):,} × {x.shape[1]}",
        2,
        lambda: fdgui.fit(scene).learners[0].cross_validated_risk,
        {peer_name: run_peer},
        tolerance,
    )


def generate_unsupervised_cases(rng, n):
    x, bin_count = draw_table(rng, n, draw_size(rng, 2, 20))[0], draw_size(rng, 3, 6)

    def fit_gaussian(training):
        estimator = EmpiricalCovariance().fit(training)
        return lambda points: -estimator.score(points)

    def fit_line(training):
        pca = PCA(1, svd_solver="covariance_eigh").fit(training)
        return lambda u: np.square(u - pca.inverse_transform(pca.transform(u))).sum(axis=1).mean()

    def fit_histogram(training):
        densities, edges = np.histogramdd(training, bin_count, density=True)
        return lambda u: -np.vdot(np.histogramdd(u, edges)[0], np.log(densities)) / len(u)

    gaussian, line = ({"family": {"kind": kind}} for kind in ("gaussian", "principal_line"))
    yield build_unsupervised_case(
        "Gaussian", "density", x, gaussian, "EmpiricalCovariance", fit_gaussian
    )
    yield build_unsupervised_case("Principal line", "quantization", x, line, "PCA", fit_line)
    # Clipping ties the extremes, so that no held-out point is outside the bins, at infinite loss.
    clipped = rng.uniform(-0.1, 1.1, (n, draw_size(rng, 1, 2))).clip(0, 1)
    histogram = {"family": {"kind": "histogram", "bins": bin_count}}
    yield build_unsupervised_case(
        "Histogram", "density", clipped, histogram, "histogramdd", fit_histogram
    )


def build_mixture_case(rng, n):
    """MDL's code length for a density is BIC, up to a constant and a factor."""
    x = draw_clusters(rng, n, draw_size(rng, 1, 5), draw_size(rng, 2, 5))

    def fit_mixture(training):
        # The engine's tolerance and iteration limit, but one start against its 16.
        candidates = [
            GaussianMixture(k, tol=1e-6, max_iter=300, random_state=0).fit(training)
            for k in range(1, 9)
        ]
        selected = min(candidates, key=lambda candidate: candidate.bic(training))
        return lambda points: -selected.score(points)

    learner = {"family": {"kind": "mixture"}, "principle": {"kind": "mdl"}}
    return build_unsupervised_case(
        "Mixture by BIC", "density", x, learner, "GaussianMixture", fit_mixture, 1e-2
    )


def build_centres_case(rng, n):
    x, k = draw_table(rng, n, draw_size(rng, 2, 10))[0], draw_size(rng, 3, 12)

    def fit_centres(training):
        estimator = SklearnKMeans(k, n_init=KMeans().restarts, random_state=0).fit(training)
        return lambda points: -estimator.score(points) / len(points)

    learner = {"family": {"kind": "centres", "k": k}}
    # The sides make equally many starts, but reach different local minima.
    name = f"k centres, k = {k}"
    return build_unsupervised_case(name, "quantization", x, learner, "KMeans", fit_centres, 0.05)


def build_lloyd_case(rng, n):
    x, k = draw_table(rng, n, draw_size(rng, 2, 20))[0], draw_size(rng, 3, 12)
    family = KMeans(k, start=tuple(map(tuple, x[:k])))

    def build_arguments():
        return make_unlabelled_sample(x, "quantization"), DistortionLoss(), RandomStreams(1)

    step_count = family.fit_steps(*build_arguments())[-1].number
    estimator = SklearnKMeans(k, init=x[:k], max_iter=step_count, tol=0)
    return BenchmarkCase(
        f"Lloyd, {step_count} iterations, {n:,} × {x.shape[1]}, k = {k}",
        1,
        lambda: family.fit(*build_arguments()).centres,
        {
            "kmeans2": lambda: kmeans2(x, x[:k].copy(), step_count, minit="matrix")[0],
            "KMeans": lambda: estimator.fit(x).cluster_centers_,
        },
    )
