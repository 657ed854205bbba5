"""Fits that share distances with their folds: the answers, and independence of held-out rows."""

from copy import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.neighbors import KNeighborsRegressor
from support.synthetic_samples import make_sine_sample

from engine.core.cache import ResultCache
from engine.core.random_streams import RandomStreams
from engine.core.scaling import ScalingRule
from engine.core.splitting import open_fold, split_folds, split_rows
from engine.families.kernel_machine import KernelMachine
from engine.families.kernel_smoother import KernelSmoother
from engine.families.nearest_neighbours import NearestNeighbours
from engine.models.losses import SquaredLoss
from engine.solvers.nearest_neighbours import NeighbourSums

HELD_OUT_ROWS = np.arange(0, 500, 10)
FOLD_SHARING_FAMILIES = [
    KernelMachine(bandwidth=1.0),
    KernelMachine(bandwidth=1.0, strength=1e-7),
    KernelMachine(kernel="laplace", bandwidth=2.0),
    KernelSmoother(bandwidth=0.2),
]


def predict_fold(family, sample):
    """Return the training part and the held-out outputs, after a fit to all of `sample`."""
    arguments = SquaredLoss(), RandomStreams(0)
    with ResultCache().activate():
        family.fit(sample, *arguments).compute_training_output(sample)
        with open_fold(sample, HELD_OUT_ROWS) as (training, held_out):
            return training, family.fit(training, *arguments).compute_output(held_out.x)


@pytest.mark.parametrize("scaling", [ScalingRule.OFF, ScalingRule.STANDARD])
@pytest.mark.parametrize(
    "family", [NearestNeighbours(k=7), KernelMachine(), KernelMachine(bandwidth=1.0)]
)
def test_held_out_row_does_not_affect_its_fold(family, scaling):
    sample = replace(make_sine_sample(500, 6), scaling=scaling)
    x, y = sample.x.copy(), sample.y.copy()
    x[0], y[0] = x[10] + 1e-3, 1e3  # next to another held-out row
    _, expected = predict_fold(family, sample)
    _, actual = predict_fold(family, replace(sample, x=x, y=y))
    np.testing.assert_allclose(actual[1:], expected[1:], atol=1e-12)


def predict_shared_folds(family, sample, folds):
    arguments = sample, SquaredLoss(), RandomStreams(0)
    family = family.resolve_defaults(sample)
    return family.predict_folds(family.fit(*arguments), *arguments, folds)


@pytest.mark.parametrize("class_count", [0, 2, 3])
@pytest.mark.parametrize("family", FOLD_SHARING_FAMILIES)
def test_shared_fold_outputs_match_refits(family, class_count):
    sample = make_sine_sample(203, 4, class_count)
    folds = split_folds(sample, 10, RandomStreams(0), "folds")
    for rows, output in zip(folds, predict_shared_folds(family, sample, folds), strict=True):
        training, held_out = split_rows(sample, rows)
        expected = family.fit(training, SquaredLoss(), RandomStreams(0)).compute_output(held_out.x)
        np.testing.assert_allclose(output, expected, atol=1e-8)


@pytest.mark.parametrize("family", FOLD_SHARING_FAMILIES)
def test_held_out_row_does_not_affect_shared_fold_outputs(family):
    sample, folds = make_sine_sample(200, 4), list(np.arange(200).reshape(10, -1))
    x, y = sample.x.copy(), sample.y.copy()
    x[0], y[0] = x[1] + 1e-3, 1e9  # next to another held-out row
    expected = predict_shared_folds(family, sample, folds)[0]
    actual = predict_shared_folds(family, replace(sample, x=x, y=y), folds)[0]
    np.testing.assert_allclose(actual[1:], expected[1:], atol=1e-8)


@pytest.mark.parametrize("family_type", [KernelMachine, KernelSmoother])
@pytest.mark.parametrize(
    ("bandwidth", "scaling"), [(None, ScalingRule.OFF), (1.0, ScalingRule.STANDARD)]
)
def test_fold_with_its_own_bandwidth_or_scales_is_refitted(family_type, bandwidth, scaling):
    sample = replace(make_sine_sample(200, 4), scaling=scaling)
    folds = list(np.arange(200).reshape(10, -1))
    assert predict_shared_folds(family_type(bandwidth=bandwidth), sample, folds) == [None] * 10


@pytest.mark.parametrize("k", [1, 7, 80])
def test_fold_neighbours_match_sklearn(k):
    sample = make_sine_sample(500, 12)
    training, outputs = predict_fold(NearestNeighbours(k=k), sample)
    reference = KNeighborsRegressor(k).fit(training.x, training.y)
    np.testing.assert_allclose(outputs, reference.predict(sample.x[HELD_OUT_ROWS]), atol=1e-12)


@pytest.mark.parametrize("k", [1, 7])
def test_fold_neighbours_with_ties_and_duplicates_match_a_separate_fit(k):
    sample = make_sine_sample(500, 6)
    sample = replace(sample, x=np.random.default_rng(0).integers(3, size=(500, 6)) * 1.0)
    training, outputs = predict_fold(family := NearestNeighbours(k=k), sample)
    model = family.fit(replace(training), SquaredLoss(), RandomStreams(0))
    np.testing.assert_allclose(outputs, model.compute_output(sample.x[HELD_OUT_ROWS]), atol=1e-12)


@pytest.mark.parametrize("offset", [0, 300, 1e9, 1e25])
@pytest.mark.parametrize("distant_count", [1, 300])
def test_screening_is_exact_beside_distant_points(distant_count, offset):
    x = np.random.default_rng(0).normal(size=(600, 9))
    x[:distant_count, 0] += offset
    table = NeighbourSums(x, np.empty((0, 600))).find_table(x, 6)
    np.testing.assert_allclose(table.distances, np.sort(cdist(x, x))[:, :6], rtol=1e-12)
