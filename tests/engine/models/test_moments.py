"""Class moments, direct and downdated for a fold, compared with numpy's."""

from copy import replace

import numpy as np
import pytest
from support.synthetic_samples import make_labelled_sample

from engine.core.splitting import open_fold
from engine.models.moments import compute_class_moments


def assert_moments_match_numpy(sample):
    counts, means, covariances = compute_class_moments(sample)
    for label in range(sample.class_count):
        points = sample.x[sample.y == label]
        assert counts[label] == len(points)
        if not len(points):
            assert not means[label].any()
            assert not covariances[label].any()
            continue
        offsets = points - points[0]  # exact for a constant input
        np.testing.assert_allclose(means[label], points[0] + offsets.mean(axis=0), rtol=1e-9)
        expected = np.cov(offsets.T, bias=True)
        np.testing.assert_allclose(covariances[label], expected, rtol=1e-10, atol=1e-30)
        assert ((covariances[label].diagonal() == 0) == (expected.diagonal() == 0)).all()


@pytest.mark.parametrize("class_sizes", [(30, 20, 0), (5000, 3000, 0), (5000, 3000, 1)])
@pytest.mark.parametrize("offset", [0, 1e9])
def test_moments_of_nested_folds_match_numpy(class_sizes, offset):
    sample = make_labelled_sample(class_sizes, 4)
    sample = replace(sample, x=sample.x + offset)
    assert_moments_match_numpy(sample)
    with open_fold(sample, np.arange(0, sample.n, 10)) as (fold, _):
        assert_moments_match_numpy(fold)
        with open_fold(fold, np.arange(0, fold.n, 10)) as (inner_fold, _):
            assert_moments_match_numpy(inner_fold)


@pytest.mark.parametrize("value", [0.1, 3.0, 1e12])
@pytest.mark.parametrize("is_input_constant", [False, True])
def test_held_out_row_does_not_influence_fold_moments(value, is_input_constant):
    sample = make_labelled_sample((5000, 3000), 4)
    if is_input_constant:
        sample.x[:, 1] = 0.1
    sample.x[0], sample.y[0] = value, 1
    with open_fold(sample, np.arange(0, sample.n, 10)) as (fold, _):
        assert_moments_match_numpy(fold)
