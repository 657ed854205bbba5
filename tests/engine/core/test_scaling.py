"""Input scaling in distance-based learners, compared with scikit-learn and statsmodels."""

from copy import replace

import numpy as np
import pytest
from scipy.stats import multivariate_normal, norm
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from statsmodels.nonparametric.kernel_density import KDEMultivariate
from support.synthetic_samples import make_sample

import fdgui
from engine.core.scaling import ScalingRule, compute_rounding_step, compute_scales
from engine.families.kde import KernelDensity
from engine.models.base import build_grid_points
from engine.models.parameters import ParameterContext

NEIGHBOURS = {"family": {"kind": "neighbours"}}
KDE = {"family": {"kind": "kde"}}
DISTANCE_LEARNERS = [
    ("regression", NEIGHBOURS),
    ("regression", {"family": {"kind": "kernel_smoother"}}),
    ("regression", {"family": {"kind": "kernel_machine"}}),
    ("regression", {"family": {"kind": "rbf"}}),
    ("regression", {"family": {"degree": 1}, "principle": {"kind": "local"}}),
    ("classification", {"family": {"kind": "plug_in"}}),
    ("classification", NEIGHBOURS | {"principle": {"kind": "transduction"}}),
    ("density", KDE),
    ("density", KDE | {"principle": {"kind": "resampling"}}),
]


def draw_arrays(task, units=(1, 1000), n=80):
    """Return correlated inputs multiplied by `units`, and an output that depends on the first."""
    rng = np.random.default_rng(0)
    z = rng.uniform(-1, 1, (n, 2)) @ [[1, 0.4], [0, 1]]
    y = np.sin(3 * z[:, 0]) + rng.normal(0, 0.1, n)
    return z * units, {"regression": y, "classification": (y > 0).astype(int)}.get(task)


def fit_learner(task, learner, x, y=None, **fields):
    data = fdgui.Points.from_arrays(x, y, task=task)
    return fdgui.fit(fdgui.experiment(task=task, data=data, learners=[learner], **fields)).learners[
        0
    ]


@pytest.mark.parametrize("standardize", [None, True])
def test_scaled_neighbours_match_sklearn_pipeline(standardize):
    x, y = draw_arrays("classification")
    fit = fit_learner("classification", NEIGHBOURS, x, y, standardize=standardize)
    reference = make_pipeline(StandardScaler(), KNeighborsClassifier(5)).fit(x, y)
    assert (fit.predict(0.9 * x).astype(int) == reference.predict(0.9 * x)).all()


@pytest.mark.parametrize(("units", "standardize"), [((1, 3), None), ((1, 1000), False)])
def test_similar_spreads_or_disabled_scaling_use_data_units(units, standardize):
    x, y = draw_arrays("regression", units)
    fit = fit_learner("regression", NEIGHBOURS, x, y, standardize=standardize)
    assert fit.predict(0.9 * x) == pytest.approx(KNeighborsRegressor(5).fit(x, y).predict(0.9 * x))


@pytest.mark.parametrize("standardize", [None, True])
def test_held_out_row_does_not_influence_scales(standardize):
    # With 10 points, 10-fold cross-validation holds out each point in turn.
    x, y = draw_arrays("regression", n=10)
    x[0, 0] = 6
    learner = {"family": {"kind": "neighbours", "k": 2}}
    fit = fit_learner("regression", learner, x, y, standardize=standardize)

    def compute_risk(select_scaling_rows):
        squared_errors = []
        for is_held_out in np.eye(10, dtype=bool):
            z = StandardScaler().fit(x[select_scaling_rows(is_held_out)]).transform(x)
            model = KNeighborsRegressor(2).fit(z[~is_held_out], y[~is_held_out])
            squared_errors.append((model.predict(z[is_held_out]) - y[is_held_out]) ** 2)
        return np.mean(squared_errors)

    assert fit.cross_validated_risk == pytest.approx(compute_risk(np.logical_not))
    assert fit.cross_validated_risk != pytest.approx(compute_risk(np.ones_like))


@pytest.mark.parametrize(("task", "learner"), DISTANCE_LEARNERS)
def test_default_fit_is_independent_of_each_inputs_unit(task, learner):
    # The ratio is a power of 10, so bandwidths that are rounded to 3 digits correspond exactly.
    outputs = []
    for units in np.array([[1, 100], [1e-3, 1e4]]):
        fit = fit_learner(task, learner, *draw_arrays(task, units))
        axes = tuple(np.linspace(-0.8, 0.8, 7) * unit for unit in units)
        output = fit.model.compute_output(build_grid_points(axes))
        np.testing.assert_allclose(fit.model.compute_output_on_grid(axes), output, 3e-3, 1e-3)
        if task == "density":
            output = output + np.log(units).sum()
        elif task == "classification":
            output = fit.model.to_probabilities(output)
        outputs.append(output)
    np.testing.assert_allclose(*outputs, atol=1e-6)


@pytest.mark.parametrize(("task", "learner"), DISTANCE_LEARNERS)
def test_warning_appears_only_if_scaling_is_off(task, learner):
    for standardize in (None, False):
        fit = fit_learner(task, learner, *draw_arrays(task), standardize=standardize)
        assert ("hardly counts" in " ".join(fit.notes)) == (standardize is False)


@pytest.mark.parametrize("units", [(1, 2), (1, 1000)])
def test_kernel_density_has_bandwidth_for_each_input(units):
    x, _ = draw_arrays("density", units)
    fit = fit_learner("density", KDE, x)
    bandwidths = x.std(axis=0) * len(x) ** (-1 / 6)  # Scott's rule
    reference = KDEMultivariate(x, "cc", bw=bandwidths, rng=0)
    assert fit.predict(0.9 * x) == pytest.approx(reference.pdf(0.9 * x))
    assert fit.empirical_risk == pytest.approx(-np.log(reference.pdf(x)).mean())
    assert all(f"{bandwidth:.3g} for" in " ".join(fit.notes) for bandwidth in bandwidths)
    convolution = KDEMultivariate(x, "cc", bw=np.sqrt(2) * bandwidths, rng=0)
    assert fit.model.integrate_square() == pytest.approx(convolution.pdf(x).mean())


@pytest.mark.parametrize("input_count", [1, 2])
def test_explicit_bandwidth_is_in_standard_deviations_or_data_units(input_count):
    x = draw_arrays("density", (5, 1000))[0][:, :input_count]
    learner = {"family": {"kind": "kde", "bandwidth": 0.5}}
    for standardize, scales in (True, x.std(axis=0)), (False, np.ones(input_count)):
        fit = fit_learner("density", learner, x, standardize=standardize)
        reference = KDEMultivariate(x, "c" * input_count, bw=0.5 * scales, rng=0)
        assert fit.predict(x) == pytest.approx(reference.pdf(x))


@pytest.mark.parametrize("standardize", [None, False, True])
def test_quantizers_match_sklearn_and_are_scaled_only_on_request(standardize):
    x, _ = draw_arrays("quantization")
    scaler = StandardScaler(with_std=bool(standardize)).fit(x)
    z = scaler.transform(x)
    k_means, pca = KMeans(3, init=z[:3], tol=0).fit(z), PCA(1).fit(z)
    for family, scaled_output in (
        ({"kind": "centres", "start": x[:3].tolist()}, k_means.cluster_centers_[k_means.labels_]),
        ({"kind": "principal_line"}, pca.inverse_transform(pca.transform(z))),
    ):
        fit = fit_learner("quantization", {"family": family}, x, standardize=standardize)
        expected = scaler.inverse_transform(scaled_output)
        np.testing.assert_allclose(fit.predict(x), expected)
        assert fit.empirical_risk == pytest.approx(np.square(x - expected).sum(axis=1).mean())


def test_exported_kernel_parameters_reproduce_fit_in_data_units():
    x, y = draw_arrays("regression")
    fit = fit_learner("regression", {"family": {"kind": "rbf", "centres": 3}}, x, y)
    values = np.array(
        [row.value for row in fit.model.list_parameters(ParameterContext(fit.sample))]
    )
    bandwidths, centres, weights = values[:2], values[2:8].reshape(3, 2), values[8:]
    features = np.exp(-np.square((x[:, None] - centres) / bandwidths).sum(axis=-1) / 2)
    assert fit.predict(x) == pytest.approx(weights[0] + features @ weights[1:])


def test_standardizing_leaves_other_families_in_data_units():
    x, y = draw_arrays("regression", (50, 1000))
    fit = fit_learner("regression", {"family": {"degree": 3}}, x[:, 0], y, standardize=True)
    np.testing.assert_allclose(fit.coefficients[::-1], np.polyfit(x[:, 0], y, 3))
    fit = fit_learner("density", {"family": {"kind": "gaussian"}}, x, standardize=True)
    normal = multivariate_normal(x.mean(axis=0), np.cov(x.T, bias=True))
    assert fit.empirical_risk == pytest.approx(-normal.logpdf(x).mean())


def test_outlier_or_constant_input_does_not_trigger_scaling():
    x = np.column_stack([draw_arrays("density", (1, 1))[0], np.full(80, 0.1)])
    x[0, 0] = 1e6
    assert (compute_scales(x, ScalingRule.AUTOMATIC) == 1).all()


@pytest.mark.parametrize(("ratio", "expected_scale"), [(3.99, 1), (4.01, 1 / 4.01)])
def test_automatic_scaling_starts_at_spread_ratio_of_4(ratio, expected_scale):
    x = np.linspace(0, 1, 50)[:, None] * [1, ratio]
    assert compute_scales(x, ScalingRule.AUTOMATIC) == pytest.approx([expected_scale, 1])


def test_rounding_step_is_that_of_coarsest_measured_input():
    x = np.random.default_rng(0).normal(0, 3, (500, 2))
    rounded_x = np.column_stack([x[:, 0].round(1), x[:, 1].round()])
    assert compute_rounding_step(x) == 0
    assert compute_rounding_step(rounded_x) == 1
    assert compute_rounding_step(np.column_stack([rounded_x[:, 0], x[:, 1] > 0])) == pytest.approx(
        0.1
    )
    # The step is converted to the units of the bandwidth: those of the widest input.
    sample = replace(make_sample("density", rounded_x * [1000, 1]), scaling=ScalingRule.AUTOMATIC)
    assert sample.rounding_step == pytest.approx(np.divide(*sample.x.std(axis=0)))
    assert min(KernelDensity().list_complexity_values(sample)) == pytest.approx(
        sample.rounding_step
    )


def test_standardized_half_known_mixture_is_change_of_variable():
    x = 30 + draw_arrays("density", (5, 1))[0][:, 0]
    family = {"kind": "half_known_mixture", "snap": True, "log_sigma": 0}
    model = fit_learner("density", {"family": family}, x, standardize=True).model
    free, known, grid = norm(x.min(), 1), norm(x.mean(), x.std()), np.linspace(0, 60, 6001)
    assert model.cdf(x) == pytest.approx((free.cdf(x) + known.cdf(x)) / 2)
    density = (free.pdf(grid) + known.pdf(grid)) / 2
    assert model.integrate_square() == pytest.approx(np.trapezoid(density**2, grid))


def test_generated_data_is_standardized_on_request():
    learners = [NEIGHBOURS, {"family": {"kind": "trigonometric"}, "loss": {"kind": "squared"}}]
    scene = fdgui.experiment(
        task="classification",
        data={"kind": "moons"},
        learners=learners,
        standardize=True,
        repetition=1,
    )
    result, queries = fdgui.fit(scene), draw_arrays("density", units=(1, 1))[0]
    reference = make_pipeline(StandardScaler(), KNeighborsClassifier(scene.learners[0].family.k))
    expected = reference.fit(result.sample.x, result.sample.y).predict(queries)
    np.testing.assert_array_equal(
        result.learners[0].model.compute_output(queries).argmax(1), expected
    )
    study_risks = [summary.risks[0] for summary in fdgui.study(scene, 3).learners]
    assert study_risks == pytest.approx([learner.true_risk for learner in result.learners])


@pytest.mark.parametrize("spread_ratio", [1, 3.5, 3.99, 4.01, 6])
@pytest.mark.parametrize("outlier", [0, 30])
def test_automatic_scales_follow_the_robust_spreads(spread_ratio, outlier):
    column = np.random.default_rng(0).normal(size=200)
    x = np.c_[column * spread_ratio, column]
    x[0, 1] += outlier
    ordered = np.sort(x, axis=0)
    spreads = np.minimum(x.std(axis=0), (ordered[-11] - ordered[10]) / 2)
    expected = spreads / spreads.max() if spreads.max() > 4 * spreads.min() else np.ones(2)
    np.testing.assert_allclose(compute_scales(x, ScalingRule.AUTOMATIC), expected)
