"""Realizable labellings and exact fits agree with linear programming and brute force."""

from itertools import combinations_with_replacement, permutations, product

import numpy as np
import pytest
from scipy.optimize import linprog
from sklearn.preprocessing import PolynomialFeatures

from engine.core.errors import Refusal
from engine.core.random_streams import RandomStreams
from engine.core.sample import ColumnNames, Sample
from engine.families.polynomial import Polynomial
from engine.families.rectangle import MAX_RECTANGLE_POINTS, Rectangle
from engine.families.sine_sign import SineSign
from engine.models.losses import ZeroOneLoss
from engine.models.shattering import compute_sauer_bound, list_labellings


def build_sample(x, y=None):
    x = np.asarray(x, float).reshape(len(x), -1)
    labels = np.zeros(len(x), np.intp) if y is None else y
    return Sample("classification", x, labels, ColumnNames.build_default(x.shape[1], 2))


def find_verified_mask(family, x):
    """Return the mask of realizable labellings, after checking each realizing function."""
    sample = build_sample(x)
    mask, compute_values, _ = family.find_realizations(sample)
    assert np.array_equal(compute_values(sample.x)[mask] > 0, list_labellings(sample.n)[mask])
    return mask


def count_fit_errors(family, x, y):
    sample = build_sample(x, y)
    model = family.fit(sample, ZeroOneLoss(), RandomStreams(0))
    return (model.compute_output(sample.x).argmax(axis=1) != y).sum()


def list_box_subsets(x):
    intervals = (combinations_with_replacement(np.unique(column), 2) for column in x.T)
    boxes = np.array(list(product(*intervals)))
    masks = ((boxes[:, None, :, 0] <= x) & (x <= boxes[:, None, :, 1])).all(axis=2)
    return np.unique(np.vstack([masks, np.zeros(len(x), bool)]), axis=0)


@pytest.mark.parametrize(("degree", "input_count"), list(product(range(4), (1, 2))))
def test_polynomial_count_matches_cover_formula(degree, input_count):
    family, rng = Polynomial(degree=degree), np.random.default_rng(degree)
    h = family.compute_vc_dimension(input_count)
    for n in range(1, 9):
        count = find_verified_mask(family, rng.random((n, input_count))).sum()
        assert count == family.compute_growth(n, input_count) <= compute_sauer_bound(n, h)
        assert (count == 2**n) == (n <= h)


@pytest.mark.parametrize("degree", [1, 2])
@pytest.mark.parametrize(
    "x",
    [
        [[0, 0], [1, 1], [2, 2], [3, 3], [0, 2]],
        [[0, 0], [0, 0], [1, 0], [0, 1]],
        [[5, 0], [3, 4], [-3, 4], [-5, 0], [0, -5], [4, -3]],
    ],
    ids=["collinear", "duplicate", "concyclic"],
)
def test_degenerate_points_match_linear_programming(x, degree):
    features = PolynomialFeatures(degree).fit_transform(x)
    costs, bounds = np.zeros(features.shape[1]), -np.ones(len(x))
    expected = [
        linprog(
            costs, np.where(mask, -1, 1)[:, None] * features, bounds, bounds=(None, None)
        ).success
        for mask in list_labellings(len(x))
    ]
    assert find_verified_mask(Polynomial(degree=degree), 0.1 * np.array(x) + 7).tolist() == expected


@pytest.mark.parametrize("input_count", [1, 2])
def test_rectangle_labellings_and_fit_match_brute_force(input_count):
    rng = np.random.default_rng(0)
    for _ in range(30):
        x, y = rng.integers(5, size=(8, input_count)), rng.integers(2, size=8)
        subsets = list_box_subsets(x)
        realized = list_labellings(8)[find_verified_mask(Rectangle(), x)]
        assert np.array_equal(np.unique(realized, axis=0), subsets)
        assert count_fit_errors(Rectangle(), x, y) == (subsets != y).sum(axis=1).min()


@pytest.mark.parametrize("n", range(1, 7))
def test_rectangle_growth_is_maximum_over_arrangements(n):
    arrangements = (np.column_stack([range(n), ranks]) for ranks in permutations(range(n)))
    counts = [Rectangle().find_realizations(build_sample(x))[0].sum() for x in arrangements]
    assert Rectangle().compute_growth(n, 2) == max(counts) <= compute_sauer_bound(n, 4)
    assert Rectangle().compute_growth(n, 1) == len(list_box_subsets(np.arange(n)[:, None]))


@pytest.mark.parametrize("n", range(1, 9))
def test_sine_shatters_powers_of_two(n):
    assert find_verified_mask(SineSign(), 0.5 ** np.arange(n)).all()


def test_sine_labellings_and_fit_match_dense_scan():
    x, y = np.array([-0.7, 0, 0.2, 0.3, 0.4, 1]), np.array([1, 1, 0, 1, 1, 0])
    frequencies = (np.arange(20_000) + 0.5) / 20_000 * 2 * np.pi * 5
    expected = np.unique(np.sin(np.outer(frequencies, x)) > 0, axis=0)
    realized = list_labellings(6)[find_verified_mask(SineSign(periods=5), x)]
    assert np.array_equal(np.unique(realized, axis=0), expected)
    assert count_fit_errors(SineSign(periods=5), x, y) == (expected != y).sum(axis=1).min()


@pytest.mark.parametrize(
    ("family", "shape"), [(Rectangle(), (MAX_RECTANGLE_POINTS + 1, 2)), (SineSign(), (5000, 1))]
)
def test_exhaustive_fit_refuses_large_sample(family, shape):
    with pytest.raises(Refusal, match="fewer"):
        count_fit_errors(family, np.ones(shape), np.arange(shape[0]) % 2)
