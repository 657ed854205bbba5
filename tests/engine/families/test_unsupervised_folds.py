"""Out-of-fold outputs from downdated counts and moments, compared with a refit of each fold."""

from copy import replace

import numpy as np
import pytest

from engine.core.random_streams import RandomStreams
from engine.core.sample import ColumnNames, Sample
from engine.core.scaling import ScalingRule
from engine.core.splitting import split_folds, split_rows
from engine.families.gaussian import GaussianDensity
from engine.families.histogram import Histogram
from engine.families.principal_component import PrincipalComponents
from engine.models.losses import TASK_LOSSES

STREAMS = RandomStreams(1)
CASES = pytest.mark.parametrize(
    ("family", "task", "scaling"),
    [
        (Histogram(bins=7), "density", ScalingRule.OFF),
        (GaussianDensity(), "density", ScalingRule.OFF),
        (GaussianDensity(covariance="spherical"), "density", ScalingRule.OFF),
        (PrincipalComponents(), "quantization", ScalingRule.OFF),
        (PrincipalComponents(), "quantization", ScalingRule.STANDARD),
    ],
)


def draw_sample(task, scaling):
    x = np.random.default_rng(2).normal(size=(203, 2)) @ [[1, 3], [0, 5]]
    return Sample(task, x, np.zeros(len(x)), ColumnNames.build_default(2), scaling=scaling)


def assert_folds_match_refits(family, sample):
    """Return how many folds needed no refit."""
    loss, folds = TASK_LOSSES[sample.task], split_folds(sample, 10, STREAMS, "folds")
    outputs = family.predict_folds(family.fit(sample, loss, STREAMS), sample, loss, STREAMS, folds)
    for rows, output in zip(folds, outputs, strict=True):
        if output is not None:
            training, held_out = split_rows(sample, rows)
            expected = family.fit(training, loss, STREAMS).compute_output(held_out.x)
            np.testing.assert_allclose(output, expected, rtol=1e-10)
    return sum(output is not None for output in outputs)


@CASES
def test_downdates_match_refits(family, task, scaling):
    assert assert_folds_match_refits(family, draw_sample(task, scaling)) >= 6


@CASES
@pytest.mark.parametrize(("rows", "offset"), [(0, 3), (0, 1e9), (slice(None), 1e9)])
def test_outlier_or_offset_costs_no_precision(family, task, scaling, rows, offset):
    sample = draw_sample(task, scaling)
    x = sample.x.copy()
    x[rows] += offset
    assert_folds_match_refits(family, replace(sample, x=x))
