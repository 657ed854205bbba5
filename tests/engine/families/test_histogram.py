"""Histograms, compared with numpy and scipy."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support.synthetic_samples import draw_correlated_points, make_unlabelled_sample

from engine.core.errors import Refusal
from engine.core.random_streams import RandomStreams
from engine.core.sample import ColumnNames, Sample
from engine.families.histogram import Histogram
from engine.models.base import build_grid_points
from engine.models.losses import LogDensityLoss


def make_density_sample(x):
    x = np.asarray(x, float).reshape(len(x), -1)
    return Sample("density", x, np.zeros(len(x)), ColumnNames.build_default(x.shape[1]))


def fit_histogram(x, bins):
    return Histogram(bins=bins).fit(make_density_sample(x), LogDensityLoss(), RandomStreams(0))


@given(
    input_count=st.integers(1, 2),
    bins=st.integers(1, 60),
    decimals=st.sampled_from([1, 9]),  # rounded points fall on bin edges
    units=st.sampled_from([(1, 0), (1e-12, 0), (1e12, 0), (1, 1e9)]),
    seed=st.integers(0, 99),
)
def test_density_matches_numpy(input_count, bins, decimals, units, seed):
    x = (
        np.random.default_rng(seed).normal(size=(300, input_count)).round(decimals) * units[0]
        + units[1]
    )
    model = fit_histogram(x, bins)
    # The engine rounds an edge to the decimal that it stands for, and numpy does not.
    max_error = 4 * np.spacing(np.abs(x).max())
    np.testing.assert_allclose(model.cell_edges, np.histogramdd(x, bins)[1], 0, max_error)
    heights, edges = np.histogramdd(x, model.cell_edges, density=True)
    centres = build_grid_points(tuple((e[1:] + e[:-1]) / 2 for e in edges))
    np.testing.assert_allclose(np.exp(model.compute_output(centres)), heights.T.ravel(), rtol=1e-12)
    assert np.exp(model.compute_output(x)).mean() == pytest.approx(
        model.integrate_square(), abs=0, rel=1e-9
    )
    assert model.complexity == bins**input_count - 1
    assert bool(model.notes) == (heights == 0).any()


def test_cdf_matches_scipy():
    x, queries = np.random.default_rng(0).normal(size=50), np.linspace(-4, 4, 101)
    reference = stats.rv_histogram(np.histogram(x, 12), density=False)
    np.testing.assert_allclose(
        fit_histogram(x, 12).cdf(queries), reference.cdf(queries), atol=1e-12
    )


def test_zero_density_is_not_clipped():
    model = fit_histogram([0, 0.5, 3, 3], 3)
    queries = np.array([-1e30, -1e-9, 0, 1, 1.5, 2, 3, 3 + 1e-9, 1e30])[:, None]
    assert np.exp(model.compute_output(queries)) == pytest.approx(
        [0, 0, 0.5, 0, 0, 0.5, 0.5, 0, 0], abs=0
    )
    assert "1 of the 3" in model.notes[0]


@pytest.mark.parametrize("x", [[2.0], [0.1] * 5, [[0, 1], [2, 1]], [1e9, 1e9 + 2e-7]])
def test_sample_with_zero_range_is_refused(x):
    with pytest.raises(Refusal, match="span too little"):
        fit_histogram(x, 10)


@pytest.mark.parametrize("shape", [(2, 1), (1000, 1), (100_000, 2)])
def test_complexity_values_increase_from_one_bin(shape):
    complexity_values = Histogram().list_complexity_values(make_density_sample(np.zeros(shape)))
    assert complexity_values[0] == 1
    assert 12 <= len(complexity_values) <= 25
    assert (np.diff(complexity_values) > 0).all()


@pytest.mark.parametrize(("input_count", "bins"), [(1, 1), (1, 2), (1, 7), (2, 2), (2, 30)])
@pytest.mark.parametrize("n", [2, 127, 128, 1000])
def test_model_bits_encode_number_of_bin_count_combinations(n, input_count, bins):
    combination_count = math.comb(n + bins**input_count - 1, n)
    bits = Histogram(bins=bins).count_model_bits(
        make_unlabelled_sample(draw_correlated_points(n, input_count))
    )
    assert bits == pytest.approx(math.log2(combination_count))
