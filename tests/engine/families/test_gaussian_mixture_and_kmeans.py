"""Gaussian mixtures and k-means centres, compared with scikit-learn, scipy and published values."""

import numpy as np
import pytest
from scipy import integrate, special, stats
from scipy.cluster.vq import kmeans2, vq
from sklearn.cluster import KMeans as SklearnKMeans
from sklearn.datasets import load_iris
from sklearn.mixture import GaussianMixture
from support.fitting import fit_with_default_loss
from support.synthetic_samples import draw_correlated_points, make_unlabelled_sample

from engine.core.decoding import parse_config, to_builtins, validate_config
from engine.core.errors import Refusal
from engine.core.progress import Cancelled, report_progress_to
from engine.core.random_streams import RandomStreams
from engine.core.sample import ColumnNames, Sample
from engine.families.gaussian import GaussianDensity
from engine.families.gaussian_mixture import MixtureDensity
from engine.families.kmeans import KMeans
from engine.solvers import restarts

IRIS = load_iris().data
parametrize_families = pytest.mark.parametrize("kind", [MixtureDensity, KMeans])


def make_fit_arguments(family, x, seed=0):
    """Return the (sample, loss, streams) arguments of `family.fit` for the points `x`."""
    x = np.asarray(x, float)
    ((task, (loss,)),) = family.losses.items()
    return (
        Sample(task, x, np.zeros(len(x)), ColumnNames.build_default(x.shape[1])),
        loss(),
        RandomStreams(seed),
    )


def fit_array(family, x, seed=0):
    return family.fit(*make_fit_arguments(family, x, seed))


def compute_risk(model, x):
    output = model.compute_output(np.asarray(x, float))
    return -output.mean() if output.ndim == 1 else np.square(x - output).sum(axis=1).mean()


def draw_clusters(n, input_count=2, k=3, seed=0):
    rng = np.random.default_rng(seed)
    means = 3 * rng.normal(size=(k, input_count))
    covariance_factors = 0.6 * np.eye(input_count) + rng.normal(
        size=(k, input_count, input_count)
    ) / (5 * input_count**0.5)
    assignments = rng.integers(0, k, n)
    return means[assignments] + np.matvec(
        covariance_factors[assignments], rng.normal(size=(n, input_count))
    )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("input_count", [1, 2, 20])
def test_em_steps_match_sklearn_from_same_start(input_count):
    x = np.random.default_rng(0).gamma(3, size=(1500, input_count))
    family = MixtureDensity(3)
    steps = family.fit_steps(*make_fit_arguments(family, x))
    start = steps[0].model
    for step_index in (1, 2, 9):
        reference = GaussianMixture(
            3, max_iter=step_index, tol=0, reg_covar=0, init_params="random",
            weights_init=start.weights, means_init=start.means,
            precisions_init=np.linalg.inv(start.covariances),
        ).fit(x)  # fmt: skip
        model = steps[step_index].model
        np.testing.assert_allclose(model.weights, reference.weights_, atol=1e-10)
        np.testing.assert_allclose(model.means, reference.means_, atol=1e-9)
        np.testing.assert_allclose(model.covariances, reference.covariances_, atol=1e-9)
        for query_points in (x, 1e8 * x):
            np.testing.assert_allclose(
                model.compute_output(query_points), reference.score_samples(query_points), rtol=1e-8
            )
    assert model.complexity == reference._n_parameters()


@pytest.mark.parametrize(
    ("x", "k"), [(IRIS, 3), (draw_clusters(600, 2, 5), 5), (draw_clusters(9000, 1), 3)]
)
def test_mixture_matches_best_sklearn_restart(x, k):
    reference = GaussianMixture(k, n_init=3, tol=1e-7, max_iter=1000, random_state=0).fit(x)
    assert compute_risk(fit_array(MixtureDensity(k), x), x) == pytest.approx(
        -reference.score(x), abs=1e-4
    )


def test_single_component_mixture_equals_gaussian():
    x = draw_clusters(5000)
    np.testing.assert_allclose(
        fit_array(MixtureDensity(1), x).compute_output(x),
        fit_array(GaussianDensity(), x).compute_output(x),
    )


def test_mixture_cdf_and_squared_integral_match_quadrature():
    model = fit_array(MixtureDensity(3), draw_clusters(300, 1))
    query_points = np.linspace(-15, 15, 6001)
    density = np.exp(model.compute_output(query_points[:, None]))
    expected = integrate.cumulative_simpson(density, x=query_points, initial=0)
    np.testing.assert_allclose(model.cdf(query_points), expected, atol=1e-8)
    assert model.integrate_square() == pytest.approx(integrate.simpson(density**2, x=query_points))
    bivariate_model, axis = fit_array(MixtureDensity(3), draw_clusters(300)), query_points[::20]
    squared_density = np.exp(2 * bivariate_model.compute_output_on_grid((axis, axis)))
    assert bivariate_model.integrate_square() == pytest.approx(squared_density.sum() * 0.1**2)


@pytest.mark.parametrize("variance_floor", [1e-8, 1e-4])
def test_variance_floor_applies_to_tied_points_with_note(variance_floor):
    x = np.append(np.random.default_rng(0).normal(size=80), [9.0] * 20)[:, None]
    model = fit_array(MixtureDensity(2, variance_floor=variance_floor), x)
    np.testing.assert_allclose(
        np.sort(model.covariances.ravel()), [variance_floor * x.var(), x[:80].var()]
    )
    assert ["floor stops 1 component " in note for note in model.notes] == [True]
    assert (
        fit_array(MixtureDensity(2, variance_floor=variance_floor), draw_clusters(200)).notes == ()
    )


@pytest.mark.parametrize("seed", range(10))
def test_iris_three_centre_distortion_matches_published_value(seed):
    assert 150 * compute_risk(fit_array(KMeans(), IRIS, seed), IRIS) == pytest.approx(
        78.85144, abs=5e-6
    )


@pytest.mark.parametrize(("k", "distortion"), [(2, "0.3634"), (4, "0.1175"), (8, "0.03455")])
def test_normal_quantizer_matches_lloyd_max_values(k, distortion):
    # Quantiles underweight the tails, so use the mean of each equal-probability interval.
    n = 100_000
    x = -n * np.diff(stats.norm.pdf(special.ndtri(np.linspace(0, 1, n + 1))))[:, None]
    model = fit_array(KMeans(k), x)
    assert f"{compute_risk(model, x):.4g}" == distortion
    if k == 4:
        levels = np.sort(model.centres.ravel())
        np.testing.assert_allclose(levels, [-1.510, -0.4528, 0.4528, 1.510], atol=1e-3)


@pytest.mark.parametrize(("n", "input_count"), [(300, 1), (20_000, 2), (3000, 20)])
def test_lloyd_steps_match_scipy_from_same_start(n, input_count):
    x = np.random.default_rng(0).normal(size=(n, input_count))
    family = KMeans(5, start=tuple(map(tuple, x[:5])))
    steps = family.fit_steps(*make_fit_arguments(family, x))
    np.testing.assert_allclose(steps[0].model.centres, x[:5])
    for step_index in (1, 5):
        expected, _ = kmeans2(x, x[:5].copy(), iter=step_index, minit="matrix")
        np.testing.assert_allclose(steps[step_index].model.centres, expected, atol=1e-12)
    for query_points in (x, 1e8 * x):
        assert (steps[5].model.assign_cells(query_points) == vq(query_points, expected)[0]).all()


@pytest.mark.parametrize(("n", "input_count", "k"), [(500, 2, 8), (10_000, 2, 8), (3000, 20, 6)])
def test_centres_match_best_sklearn_restart(n, input_count, k):
    x = draw_clusters(n, input_count, k)
    reference = SklearnKMeans(k, n_init=10, tol=0, random_state=0).fit(x)
    assert n * compute_risk(fit_array(KMeans(k), x), x) == pytest.approx(
        reference.inertia_, rel=1e-4
    )


@pytest.mark.parametrize("start", [((0.0, 0.0),) * 2, ((0.0,),) * 3, ((0.0, 0.0), (1.0,), ())])
def test_start_with_wrong_shape_is_ignored(start):
    x = draw_clusters(100)
    assert (fit_array(KMeans(3, start=start), x).centres == fit_array(KMeans(3), x).centres).all()


@pytest.mark.parametrize("start", [((0.0, 0.0),) * 3, ((0.0, 0.0), (1e15, 0.0), (0.0, -1e15))])
def test_empty_cells_are_reseeded(start):
    x = draw_clusters(200)
    model = fit_array(KMeans(3, start=start), x)
    cells = model.assign_cells(x)
    np.testing.assert_allclose(model.centres, [x[cells == j].mean(axis=0) for j in range(3)])


def test_remote_outlier_does_not_reduce_centre_precision():
    x = draw_clusters(200)
    x_with_outlier = np.vstack([x, [1e10, 1e10]])
    assert compute_risk(fit_array(KMeans(4), x_with_outlier), x) == pytest.approx(
        compute_risk(fit_array(KMeans(3), x), x)
    )


@parametrize_families
def test_weighted_subsample_retains_rare_distant_cluster(kind):
    x = np.random.default_rng(0).normal(size=(50_000, 2))
    x[:10] += 60
    model = fit_array(kind(2), x)
    centres = model.means if kind is MixtureDensity else model.centres
    np.testing.assert_allclose(centres.max(axis=0), x[:10].mean(axis=0))


@parametrize_families
def test_steps_reduce_risk_and_end_at_fit(kind):
    x = np.random.default_rng(0).uniform(size=(1500, 2))
    family = kind(7)
    steps = family.fit_steps(*make_fit_arguments(family, x))
    step_indices = [step.number for step in steps]
    assert step_indices[:5] == [0, 1, 2, 3, 4]
    assert (np.diff(step_indices) > 0).all()
    assert (np.diff([compute_risk(step.model, x) for step in steps]) < 0).all()
    assert (steps[-1].model.compute_output(x) == fit_array(family, x).compute_output(x)).all()


@parametrize_families
def test_subsampled_steps_have_note_and_final_fit_uses_all_points(kind):
    family = kind(3)
    steps = family.fit_steps(*make_fit_arguments(family, draw_clusters(5000)))
    assert "this step saw" in steps[1].model.notes[0]
    assert steps[-1].model.notes == ()


@parametrize_families
def test_iteration_limit_adds_note(kind, monkeypatch):
    monkeypatch.setattr(restarts, "_MAX_FULL_BUDGET_POINTS", 2)
    x = np.random.default_rng(0).uniform(size=(500, 2))
    assert "Stopped after" in fit_array(kind(6, restarts=1), x).notes[0]


@parametrize_families
@pytest.mark.parametrize("x", [IRIS[:, 2:], draw_clusters(400), draw_clusters(400, 1)], ids=len)
def test_training_risk_decreases_with_complexity(kind, x):
    sample, loss, streams = make_fit_arguments(kind, x)
    models = kind().fit_candidates(kind().list_complexity_values(sample), sample, loss, streams)
    assert len(models) >= 8
    assert (np.diff([compute_risk(model, x) for model in models]) < 0).all()


@pytest.mark.parametrize("seed", range(4))
def test_mixture_path_is_monotonic_and_matches_individual_fit(seed):
    x = IRIS[:, 2:3]
    models = MixtureDensity().fit_candidates(
        range(1, 9), *make_fit_arguments(MixtureDensity, x, seed)
    )
    assert (np.diff([compute_risk(model, x) for model in models]) < 0).all()
    assert (models[-1].means == fit_array(MixtureDensity(8), x, seed).means).all()


@pytest.mark.usefixtures("active_cache")
def test_mixtures_sharing_a_sample_do_not_share_cached_fits():
    x = IRIS[:, 2:3]
    shared_arguments = make_fit_arguments(MixtureDensity, x)
    for family in (
        MixtureDensity(3),
        MixtureDensity(4, variance_floor=0.1),
        MixtureDensity(3, start_seed=1),
    ):
        assert (family.fit(*shared_arguments).means == fit_array(family, x).means).all()


@parametrize_families
@pytest.mark.parametrize("x", [IRIS[:, 2:], IRIS[:, :1], draw_clusters(3000)], ids=np.size)
@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e12, 0), (1e-12, 0), (2.54, 100)])
def test_fit_is_invariant_to_units_and_row_order(kind, x, scale, offset):
    # With one start and 7 components, any difference would lead to a different local optimum.
    family = kind(7, restarts=1)
    transformed = x * scale + offset
    output = fit_array(family, np.random.default_rng(0).permutation(transformed)).compute_output(
        transformed
    )
    restored = (
        output + x.shape[1] * np.log(scale) if kind is MixtureDensity else (output - offset) / scale
    )
    np.testing.assert_allclose(restored, fit_array(family, x).compute_output(x), atol=1e-6)


@parametrize_families
def test_large_offset_changes_risk_only_by_rounding(kind):
    x = draw_clusters(500)
    shifted_risk = compute_risk(fit_array(kind(3), x + 1e9), x + 1e9)
    assert shifted_risk == pytest.approx(compute_risk(fit_array(kind(3), x), x), abs=1e-6)


def test_mixture_is_invariant_to_per_input_scaling():
    x = draw_clusters(500)
    transformed = x * [1e12, 1e-12]
    np.testing.assert_allclose(
        fit_array(MixtureDensity(4), transformed).compute_output(transformed),
        fit_array(MixtureDensity(4), x).compute_output(x),
    )


@parametrize_families
def test_start_seed_changes_initialization(kind):
    x = draw_clusters(100)
    first, repeated, other = (
        compute_risk(
            kind(3, restarts=1, start_seed=seed).fit_steps(*make_fit_arguments(kind, x))[0].model, x
        )
        for seed in (0, 0, 1)
    )
    assert first == repeated != other


@parametrize_families
@pytest.mark.parametrize(
    "x",
    [[[0.1]], [[0.1, 0.7], [0.3, 0.2]], [[0.1, 1e9]] * 9, [[0.1, 2], [0.7, 2], [0.3, 2]] * 2000],
)
def test_more_components_than_distinct_points_adds_note(kind, x):
    model, distinct_points = fit_array(kind(5), x), np.unique(x, axis=0)
    assert "than distinct points" in model.notes[0]
    assert np.isfinite(model.compute_output(1e8 * distinct_points)).all()
    if kind is KMeans:
        assert (len(model.centres), compute_risk(model, x)) == (len(distinct_points), 0)
    else:
        np.testing.assert_allclose(np.unique(model.means, axis=0), distinct_points)


def test_collinear_clusters_are_recovered_with_note():
    t = np.random.default_rng(0).normal(size=(2, 150)) + np.array([[0], [20]])
    model = fit_array(MixtureDensity(2), np.column_stack([t.ravel(), 5 - 2 * t.ravel()]))
    np.testing.assert_allclose(np.sort(model.means[:, 0]), t.mean(axis=1))
    assert "floor stops 2 components" in model.notes[0]


@parametrize_families
def test_empty_sample_is_refused(kind):
    with pytest.raises(Refusal, match="no points"):
        fit_array(kind(), np.empty((0, 2)))


@parametrize_families
@pytest.mark.usefixtures("active_cache")
def test_progress_is_monotonic_and_cancellation_preserves_results(kind):
    x, fractions = draw_clusters(30_000), []
    with report_progress_to(fractions.append):
        model = fit_array(kind(), x)
    assert np.diff(fractions).min() > -1e-6
    assert 0.8 < fractions[-1] <= 1
    sample, loss, streams = make_fit_arguments(kind, x)

    def raise_cancelled(fraction):
        if fraction > 0.8:
            raise Cancelled

    with pytest.raises(Cancelled), report_progress_to(raise_cancelled):
        kind().fit(sample, loss, streams)
    assert (kind().fit(sample, loss, streams).compute_output(x) == model.compute_output(x)).all()


@pytest.mark.parametrize("family", [MixtureDensity(4, restarts=2), KMeans(1, start=((1.0, 2.0),))])
def test_config_round_trips_through_serialization(family):
    assert parse_config(to_builtins(family), type(family)) == validate_config(family) == family


def test_mixture_components_sum_to_density():
    model = fit_with_default_loss(
        MixtureDensity(components=3), make_unlabelled_sample(draw_correlated_points(90, 2))
    )
    query_points = draw_correlated_points(20, 2, 1)
    assert model.compute_components(query_points).shape == (3, 20)
    np.testing.assert_allclose(
        model.compute_components(query_points).sum(axis=0),
        np.exp(model.compute_output(query_points)),
    )
