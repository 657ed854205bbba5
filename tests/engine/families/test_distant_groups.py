"""Variance floors do not depend on the distance between groups of points."""

import numpy as np
import pytest
from support.fitting import fit_with_default_loss

from engine.core.sample import ColumnNames, Sample
from engine.families.discriminant import Discriminant
from engine.families.gaussian_mixture import MixtureDensity
from engine.families.half_known_mixture import HalfKnownMixture
from engine.solvers.group_spreads import compute_group_spreads


def fit_groups(family, groups):
    x = np.concatenate(groups)
    if not isinstance(family, Discriminant):
        sample = Sample("density", x, np.zeros(len(x)), ColumnNames.build_default(x.shape[1]))
    else:
        y = np.repeat(range(len(groups)), [len(group) for group in groups])
        sample = Sample("classification", x, y, ColumnNames.build_default(x.shape[1], len(groups)))
    return fit_with_default_loss(family, sample)


def draw_groups(sizes, sigmas, step):
    rng = np.random.default_rng(0)
    return [
        index * np.array(step) + sigma * rng.normal(size=(size, len(step)))
        for index, (size, sigma) in enumerate(zip(sizes, sigmas, strict=True))
    ]


@pytest.mark.parametrize("distance", [1e3, 1e6, 1e9])
@pytest.mark.parametrize("direction", [[1], [1, 0], [1, -2]], ids=str)
@pytest.mark.parametrize(
    ("sizes", "sigmas"),
    [((40, 40), (1, 1)), ((60, 30), (10, 1e-3)), ((500, 6, 20), (1, 0.5, 2))],
    ids=str,
)
def test_mixture_components_have_moments_of_their_groups(sizes, sigmas, direction, distance):
    groups = draw_groups(sizes, sigmas, distance * np.array(direction))
    model = fit_groups(MixtureDensity(len(groups)), groups)
    for group, index in zip(groups, model.means[:, 0].argsort(), strict=True):
        expected = np.atleast_2d(np.cov(group.T, bias=True))
        np.testing.assert_allclose(model.covariances[index], expected, atol=1e-3 * expected.max())
    assert model.notes == ()


def test_explicit_floor_is_fraction_of_total_variance():
    groups = draw_groups((40, 40), (1, 1), [1e4])
    model = fit_groups(MixtureDensity(2, variance_floor=1e-4), groups)
    np.testing.assert_allclose(model.covariances, 1e-4 * np.concatenate(groups).var())


def test_unimodal_samples_rarely_have_isolated_groups():
    samples = np.random.default_rng(0).normal(size=(200, 40, 1))
    assert np.mean([compute_group_spreads(x)[0] < 0.5 * x.std() for x in samples]) <= 0.02


def test_rounding_error_is_not_a_group_spread():
    x = np.array([0.3, 0.1 + 0.2, 0.7 - 0.4, 1, 2, 3])[:, None]
    assert compute_group_spreads(x) == pytest.approx(x.std())


@pytest.mark.parametrize("covariance", ["shared", "separate"])
def test_singular_discriminant_covariance_is_independent_of_class_distance(covariance):
    near, far = (
        fit_groups(
            Discriminant(covariance),
            [np.c_[x, np.zeros(len(x))] for x in draw_groups((20, 20, 1), (1, 2, 1), [step])],
        )
        for step in (10, 1e8)
    )
    np.testing.assert_allclose(far.covariances, near.covariances, rtol=1e-6)


def test_half_known_mixture_fits_distant_free_component():
    groups = draw_groups((20, 20), (1, 1), [1e8])
    model = fit_groups(HalfKnownMixture(), groups)
    assert np.exp(model.log_sigma) == pytest.approx(groups[1].std())
