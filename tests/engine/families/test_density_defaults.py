"""The default kernel density and histogram on grouped and rounded data."""

import numpy as np
import pytest
from support.fitting import fit_single_learner

from engine.sources.points import Points


def fit_density(x, **family):
    data = Points.from_arrays(x, task="density")
    return fit_single_learner(task="density", data=data, learners=[{"family": family}])[1]


@pytest.mark.parametrize("distance", [20, 1e3, 1e7])
@pytest.mark.parametrize("group_count", [2, 5])
def test_bandwidth_does_not_grow_with_the_distance_between_groups(distance, group_count):
    x = np.random.default_rng(0).normal(size=100) + distance * (np.arange(100) % group_count)
    # The asymptotically optimal bandwidth for equal, separate, standard normal groups.
    expected = 1.06 * (100 / group_count) ** -0.2
    assert fit_density(x, kind="kde").chosen["bandwidth"] == pytest.approx(expected, rel=0.35)


def test_groups_along_one_input_keep_both_bandwidths_narrow():
    x = np.random.default_rng(0).normal(size=(200, 2))
    x[::2, 0] += 1000
    entropy = np.log(2 * np.pi * np.e) + np.log(2)
    assert fit_density(x, kind="kde").cross_validated_risk == pytest.approx(entropy, abs=0.2)


def test_caption_names_the_bandwidth_of_each_input():
    x = np.random.default_rng(0).normal(size=(50, 1)) * [1, 1000]
    name = fit_density(x, kind="kde", bandwidth=7100).name
    assert name == "Kernel density, bandwidth 7.1 in x1 and 7,100 in x2"


@pytest.mark.parametrize("divisor", [1, 10, 1000])
def test_histogram_counts_a_point_on_an_edge_in_the_bin_above(divisor):
    integers = np.arange(20, 45)
    fit = fit_density(integers / divisor, kind="histogram", bins=12)
    expected = np.histogram(integers, 12, density=True)[0] * divisor
    np.testing.assert_allclose(fit.predict(np.arange(21, 45, 2) / divisor), expected)
