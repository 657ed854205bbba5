"""Gaussian densities and discriminants, compared with scipy, scikit-learn and closed forms."""

import numpy as np
import pytest
from scipy import stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from engine.core.errors import Refusal
from engine.core.random_streams import RandomStreams
from engine.core.sample import ColumnNames, Sample
from engine.families.discriminant import Discriminant
from engine.families.gaussian import GaussianDensity
from engine.models.losses import LogDensityLoss
from engine.sources.datasets import Penguins

GAUSSIANS = [GaussianDensity(covariance) for covariance in ("spherical", "diagonal", "full")]
DISCRIMINANTS = [Discriminant("shared"), Discriminant("separate")]


def fit_arrays(family, x, y=None, class_count=0):
    x = np.asarray(x, float)
    task, y = (
        ("classification", np.asarray(y)) if class_count else ("density", np.zeros(x.shape[:-1]))
    )
    sample = Sample(task, x, y, ColumnNames.build_default(x.shape[-1], class_count))
    return family.fit(sample, LogDensityLoss(), RandomStreams(0))


def draw_gaussian_classes(n, input_count, class_count, seed=0):
    """Return (x, y) from Gaussian classes with unequal priors and covariances."""
    rng = np.random.default_rng(seed)
    priors = np.arange(2.0, class_count + 2)
    y = rng.choice(class_count, n, p=priors / priors.sum())
    covariance_factors = np.eye(input_count) + rng.normal(
        size=(class_count, input_count, input_count)
    ) / (3 * input_count**0.5)
    means = rng.normal(size=(class_count, input_count))
    return means[y] + np.matvec(covariance_factors[y], rng.normal(size=(n, input_count))), y


def compute_ml_covariance(x):
    return np.atleast_2d(np.cov(x.T, bias=True))


@pytest.mark.parametrize("input_count", [1, 2, 20])
@pytest.mark.parametrize("family", GAUSSIANS, ids=GaussianDensity.format_caption)
def test_gaussian_log_density_matches_scipy_including_tails(family, input_count):
    x, _ = draw_gaussian_classes(5000, input_count, 2)
    full_covariance = compute_ml_covariance(x)
    covariance, covariance_parameter_count = {
        "spherical": (np.trace(full_covariance) / input_count * np.eye(input_count), 1),
        "diagonal": (np.diag(np.diag(full_covariance)), input_count),
        "full": (full_covariance, len(np.triu_indices(input_count)[0])),
    }[family.covariance]
    query_points = x * np.logspace(0, 8, len(x))[:, None]
    model = fit_arrays(family, x)
    expected = stats.multivariate_normal(x.mean(axis=0), covariance).logpdf(query_points)
    np.testing.assert_allclose(model.compute_output(query_points), expected, rtol=1e-10)
    np.testing.assert_allclose(model.covariances, [covariance], atol=1e-12)
    assert (model.complexity, model.notes) == (input_count + covariance_parameter_count, ())


def test_gaussian_cdf_and_squared_integral_match_closed_forms():
    model = fit_arrays(GaussianDensity(), [[1], [5]])
    query_points = np.array([-1e9, 0, 3, 4, 1e9])
    np.testing.assert_allclose(model.cdf(query_points), stats.norm(3, 2).cdf(query_points))
    assert model.integrate_square() == pytest.approx(1 / (2 * 2 * np.sqrt(np.pi)))


def test_univariate_gaussian_has_one_candidate():
    univariate_sample, bivariate_sample = (
        Sample("density", np.eye(3, d), np.zeros(3), ColumnNames.build_default(d)) for d in (1, 2)
    )
    assert len(GaussianDensity().list_complexity_values(univariate_sample)) == 1
    assert GaussianDensity().get_inactive_fields(univariate_sample.shape) == {"covariance"}
    assert GaussianDensity().get_inactive_fields(bivariate_sample.shape) == set()
    models = GaussianDensity().fit_candidates(
        GaussianDensity().list_complexity_values(bivariate_sample),
        bivariate_sample,
        LogDensityLoss(),
        RandomStreams(0),
    )
    assert (
        np.diff([model.compute_training_output(bivariate_sample).mean() for model in models])
        > -1e-12
    ).all()


@pytest.mark.parametrize(("input_count", "class_count"), [(1, 2), (2, 2), (2, 8), (20, 3)])
def test_linear_discriminant_matches_sklearn(input_count, class_count):
    x, y = draw_gaussian_classes(3000, input_count, class_count)
    reference = LinearDiscriminantAnalysis(solver="lsqr").fit(x, y)
    model = fit_arrays(Discriminant(), x, y, class_count)
    np.testing.assert_allclose(
        model.to_probabilities(model.compute_output(x)), reference.predict_proba(x), atol=1e-10
    )
    np.testing.assert_allclose(model.priors, reference.priors_)
    np.testing.assert_allclose(model.means, reference.means_)
    np.testing.assert_allclose(model.covariances, [reference.covariance_] * class_count, atol=1e-12)
    assert (model.compute_output(x * 1e8).argmax(axis=-1) == reference.predict(x * 1e8)).all()


@pytest.mark.parametrize(("input_count", "class_count"), [(1, 2), (2, 2), (2, 8), (20, 3)])
def test_quadratic_scores_equal_log_joint_density_including_tails(input_count, class_count):
    x, y = draw_gaussian_classes(3000, input_count, class_count)
    query_points = x * np.logspace(0, 8, len(x))[:, None]
    scores = fit_arrays(Discriminant("separate"), x, y, class_count).compute_output(query_points)
    for label in range(class_count):
        class_points = x[y == label]
        density = stats.multivariate_normal(
            class_points.mean(axis=0), compute_ml_covariance(class_points)
        )
        expected = np.log(len(class_points) / len(x)) + density.logpdf(query_points)
        np.testing.assert_allclose(scores[:, label], expected, rtol=1e-10)


@pytest.mark.parametrize(
    ("covariance", "error_count", "h"), [("shared", 13, 6), ("separate", 11, 12)]
)
def test_penguins_training_error_counts_match_reference(covariance, error_count, h):
    sample = Penguins().draw_sample("classification", RandomStreams(0))
    model = Discriminant(covariance).fit(sample, LogDensityLoss(), RandomStreams(0))
    assert (model.compute_training_output(sample).argmax(axis=-1) != sample.y).sum() == error_count
    assert model.complexity == h


@pytest.mark.parametrize(
    "family", GAUSSIANS + DISCRIMINANTS, ids=lambda family: family.format_caption()
)
def test_batch_fit_matches_individual_fits(family):
    rng = np.random.default_rng(1)
    x, y = rng.normal(size=(3, 5, 12, 2)), rng.integers(0, 3, (3, 5, 12))
    x[0, 1, :, 1] = 7  # one singular sample, one with an absent class, one in other units
    y[1, 2] %= 2
    x[2, 3] *= 1e12
    query_points = rng.normal(size=(3000, 2))
    class_count = 3 if family in DISCRIMINANTS else 0
    batch = fit_arrays(family, x, y, class_count)
    query_output, training_output = batch.compute_output(query_points), batch.compute_output(x)
    for index in np.ndindex(3, 5):
        single = fit_arrays(family, x[index], y[index], class_count)
        np.testing.assert_allclose(
            query_output[index], single.compute_output(query_points), rtol=1e-9
        )
        np.testing.assert_allclose(
            training_output[index], single.compute_output(x[index]), rtol=1e-9
        )


@pytest.mark.parametrize(
    ("scales", "offset"),
    [((1, 1), 1e9), ((1e12, 1e12), 0), ((1e-12, 1e-12), 0), ((1e12, 1e-12), 0)],
)
@pytest.mark.parametrize("family", GAUSSIANS[1:] + DISCRIMINANTS, ids=lambda f: f.format_caption())
def test_rescaling_shifts_output_by_log_jacobian(family, scales, offset):
    x, y = draw_gaussian_classes(200, 2, 2)
    class_count = 2 if family in DISCRIMINANTS else 0
    transformed = x * scales + offset
    model = fit_arrays(family, transformed, y, class_count)
    expected = fit_arrays(family, x, y, class_count).compute_output(x) - np.log(scales).sum()
    np.testing.assert_allclose(
        model.compute_output(transformed), expected, atol=1e-5 if offset else 1e-11
    )
    assert model.notes == ()


@pytest.mark.parametrize("family", DISCRIMINANTS, ids=Discriminant.format_caption)
def test_empty_class_has_zero_probability_and_no_effect(family):
    x, y = draw_gaussian_classes(100, 2, 2)
    model = fit_arrays(family, x, 2 * y, 3)
    scores = model.compute_output(x * 1e8)
    assert np.isneginf(scores[:, 1]).all()
    np.testing.assert_allclose(scores[:, ::2], fit_arrays(family, x, y, 2).compute_output(x * 1e8))
    assert np.isfinite(model.to_probabilities(scores)).all()
    assert ["no points of class “1”" in note for note in model.notes] == [True]


@pytest.mark.parametrize(
    "make_redundant_column", [lambda x: 0 * x + 0.1, lambda x: 1e6 - 3 * x], ids=["tied", "line"]
)
@pytest.mark.parametrize("family", DISCRIMINANTS, ids=Discriminant.format_caption)
def test_redundant_input_adds_note_and_preserves_posterior(family, make_redundant_column):
    x, y = draw_gaussian_classes(100, 1, 3)
    augmented_x = np.hstack([x, make_redundant_column(x)])
    model, baseline = fit_arrays(family, augmented_x, y, 3), fit_arrays(family, x, y, 3)
    expected = baseline.to_probabilities(baseline.compute_output(x))
    np.testing.assert_allclose(
        model.to_probabilities(model.compute_output(augmented_x)), expected, atol=1e-8
    )
    assert ["singular" in note for note in model.notes] == [True]


def test_small_variance_class_is_not_treated_as_singular():
    x, y = draw_gaussian_classes(100, 2, 2)
    x[y == 0] *= 1e-9
    model = fit_arrays(Discriminant("separate"), x, y, 2)
    np.testing.assert_allclose(model.covariances[0], compute_ml_covariance(x[y == 0]), rtol=1e-9)
    assert model.notes == ()


@pytest.mark.parametrize(
    "x", [[[0.1, 0.7]], [[0, 1], [2, 5]], [[0.1, 1e9 + 0.1]] * 7, [[1, 0.3], [2, 0.3], [4, 0.3]]]
)
@pytest.mark.parametrize(
    "family", [GaussianDensity(), *DISCRIMINANTS], ids=lambda f: f.format_caption()
)
def test_singular_covariance_yields_finite_fit_with_note(family, x):
    model = fit_arrays(family, x, np.zeros(len(x), int), 2 if family in DISCRIMINANTS else 0)
    output = model.compute_output(np.array([*x, [1e8, -1e8]])).reshape(len(x) + 1, -1)
    assert np.isfinite(output[:, 0]).all()
    assert "widened" in model.notes[-1]
    np.testing.assert_allclose(model.means[0], np.mean(x, axis=0))


def test_variance_floor_applies_only_to_degenerate_direction():
    model = fit_arrays(GaussianDensity(), [[-2, 5], [2, 5]])
    np.testing.assert_allclose(model.covariances[0], np.diag([4, 1e-4 * 2]))


def test_empty_sample_is_refused_and_empty_query_is_allowed():
    with pytest.raises(Refusal, match="no points"):
        fit_arrays(GaussianDensity(), np.empty((0, 2)))
    assert fit_arrays(Discriminant(), *draw_gaussian_classes(20, 2, 3), 3).compute_output(
        np.empty((0, 2))
    ).shape == (0, 3)
