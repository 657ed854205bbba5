"""k-nearest neighbours, compared with scikit-learn and, for ties, a direct implementation."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from engine.core.errors import Refusal
from engine.core.random_streams import RandomStreams
from engine.core.sample import ColumnNames, Sample, SampleShape
from engine.families.nearest_neighbours import NearestNeighbours
from engine.models.base import build_grid_points
from engine.models.losses import TASK_LOSSES, SquaredLoss
from engine.solvers.nearest_neighbours import NeighbourSums


def make_supervised_sample(x, y, class_count=0):
    x = np.asarray(x, float).reshape(len(x), -1)
    task = "classification" if class_count else "regression"
    return Sample(
        task,
        x,
        np.asarray(y, int if class_count else float),
        ColumnNames.build_default(len(x.T), class_count),
    )


def fit_neighbours(sample, k):
    return NearestNeighbours(k=k).fit(sample, TASK_LOSSES[sample.task], RandomStreams(0))


def predict_with_ties(x, y, query, k):
    """Return the k-NN mean at `query`, averaging ties. `x` is integer, so ties are exact."""
    squared_distances = ((x - query) ** 2).sum(axis=1)
    kth_distance = np.sort(squared_distances)[k - 1]
    is_nearer = squared_distances < kth_distance
    return (
        y[is_nearer].sum() + (k - is_nearer.sum()) * y[squared_distances == kth_distance].mean()
    ) / k


@pytest.mark.parametrize("input_count", [1, 2, 7])
@pytest.mark.parametrize("k", [1, 4, 60])
def test_regression_matches_sklearn(input_count, k):
    rng = np.random.default_rng(0)
    x, y = rng.standard_t(2, (1200, input_count)), rng.normal(size=1200)
    queries = rng.standard_cauchy((1500, input_count))
    sample, reference = make_supervised_sample(x, y), KNeighborsRegressor(k).fit(x, y)
    model = fit_neighbours(sample, k)
    np.testing.assert_allclose(
        model.compute_output(queries), reference.predict(queries), atol=1e-12
    )
    np.testing.assert_allclose(
        model.compute_training_output(sample), reference.predict(x), atol=1e-12
    )
    np.testing.assert_allclose(model.predict_leave_one_out(), reference.predict(None), atol=1e-12)
    assert model.complexity == 1200 / k


@pytest.mark.parametrize("input_count", [1, 2])
@pytest.mark.parametrize("k", [1, 6, 40])
@pytest.mark.parametrize("heavy_tailed", [False, True])
def test_grid_probabilities_match_sklearn(input_count, k, heavy_tailed):
    rng = np.random.default_rng(1)
    x, y = rng.standard_t(1 if heavy_tailed else 30, (700, input_count)), rng.integers(3, size=700)
    axes = (np.linspace(-5, 4, 131), np.linspace(-2, 6, 70))[:input_count]
    expected = KNeighborsClassifier(k).fit(x, y).predict_proba(build_grid_points(axes))
    # The fourth class is empty.
    model = fit_neighbours(make_supervised_sample(x, y, class_count=4), k)
    probabilities = model.to_probabilities(model.compute_output_on_grid(axes))
    np.testing.assert_allclose(probabilities, np.pad(expected, ((0, 0), (0, 1))), atol=1e-12)
    assert (probabilities.argmax(axis=1) == expected.argmax(axis=1)).all()


@given(
    n=st.integers(2, 25),
    input_count=st.integers(1, 3),
    value_count=st.integers(1, 6),
    k=st.integers(1, 26),
    units=st.sampled_from([(1, 0), (0.1, 0.3), (1e-12, 0), (1e12, 0), (0.1, 1e9)]),
    seed=st.integers(0, 99),
)
def test_tied_neighbours_share_weight_at_any_scale(n, input_count, value_count, k, units, seed):
    rng = np.random.default_rng(seed)
    x, y = 2 * rng.integers(value_count, size=(n, input_count)), rng.normal(size=n)
    queries = rng.integers(-2, 2 * value_count, size=(20, input_count))
    scale, offset = units
    model = fit_neighbours(make_supervised_sample(x * scale + offset, y), k)
    expected = [predict_with_ties(x, y, q, min(k, n)) for q in queries]
    np.testing.assert_allclose(model.compute_output(queries * scale + offset), expected, atol=1e-12)
    leave_one_out_masks = ~np.eye(n, dtype=bool)
    refits = [
        predict_with_ties(x[o], y[o], q, min(k, n - 1))
        for o, q in zip(leave_one_out_masks, x, strict=True)
    ]
    np.testing.assert_allclose(model.predict_leave_one_out(), refits, atol=1e-12)
    assert bool(model.notes) == (k > n)


@pytest.mark.parametrize("k", [1, 7, 50])
def test_ties_are_preserved_across_blocks(k):
    rng = np.random.default_rng(2)
    x, y = 2 * rng.integers(40, size=(2000, 2)), rng.normal(size=2000)
    axes = (np.arange(-9, 90), np.arange(-5, 85))
    model = fit_neighbours(make_supervised_sample(x / 10, y), k)
    expected = [predict_with_ties(x, y, q, k) for q in build_grid_points(axes)[::13]]
    np.testing.assert_allclose(
        model.compute_output(build_grid_points(axes) / 10)[::13], expected, atol=1e-12
    )
    actual = model.compute_output_on_grid((axes[0] / 10, axes[1] / 10))
    np.testing.assert_allclose(actual[::13], expected, atol=1e-12)


@pytest.mark.parametrize("input_count", [1, 2])
def test_candidate_path_shares_one_search_and_matches_individual_fits(input_count, monkeypatch):
    rng = np.random.default_rng(3)
    sample = make_supervised_sample(
        rng.normal(size=(150, input_count)).round(1), rng.normal(size=150)
    )
    queries = rng.normal(size=(300, input_count))
    complexity_values = NearestNeighbours().list_complexity_values(sample)
    assert (complexity_values[0], complexity_values[-1]) == (150, 1)

    def collect_predictions(model):
        return np.r_[
            model.compute_training_output(sample),
            model.compute_output(queries),
            model.predict_leave_one_out(),
        ]

    expected = [collect_predictions(fit_neighbours(sample, k)) for k in complexity_values]
    search_calls = []
    original_search = NeighbourSums.evaluate_at
    monkeypatch.setattr(
        NeighbourSums, "evaluate_at", lambda *args: search_calls.append(1) or original_search(*args)
    )
    models = NearestNeighbours().fit_candidates(
        complexity_values, sample, SquaredLoss(), RandomStreams(0)
    )
    np.testing.assert_allclose(
        [collect_predictions(model) for model in models], expected, atol=1e-12
    )
    assert len(search_calls) <= 4
    queries += 1
    np.testing.assert_allclose(
        models[5].compute_output(queries),
        fit_neighbours(sample, complexity_values[5]).compute_output(queries),
    )


def test_one_neighbour_has_zero_training_error():
    rng = np.random.default_rng(4)
    sample = make_supervised_sample(rng.uniform(size=5000), 1e9 + rng.standard_cauchy(5000))
    assert (fit_neighbours(sample, 1).compute_training_output(sample) == sample.y).all()


@pytest.mark.parametrize("input_count", [1, 2])
def test_single_point_predicts_constant_and_refuses_leave_one_out(input_count):
    model = fit_neighbours(make_supervised_sample(np.ones((1, input_count)), [3.0]), 5)
    assert model.compute_output(np.zeros((2, input_count))).tolist() == [3, 3]
    assert model.compute_output(np.zeros((0, input_count))).shape == (0,)
    with pytest.raises(Refusal, match="only point"):
        model.predict_leave_one_out()


def test_expensive_search_is_refused():
    large_shape = SampleShape("regression", 1_000_000, 2)
    assert NearestNeighbours().get_validation_error(large_shape) is None
    assert (
        NearestNeighbours(k=100_000).get_validation_error(large_shape._replace(input_count=1))
        is None
    )
    assert NearestNeighbours(k=100_000).get_validation_error(large_shape._replace(n=10)) is None
    assert "k up to 50" in NearestNeighbours(k=200).get_validation_error(large_shape)
    assert "20,000" in NearestNeighbours().get_validation_error(large_shape._replace(input_count=3))


@pytest.mark.parametrize("k", [1, 3, 21])
def test_many_scattered_queries_match_sklearn(k):
    rng = np.random.default_rng(0)
    x, y, queries = rng.normal(size=(120, 2)), rng.normal(size=120), rng.standard_t(2, (5003, 2))
    expected = KNeighborsRegressor(k).fit(x, y).predict(queries)
    model = fit_neighbours(make_supervised_sample(x, y), k)
    np.testing.assert_allclose(model.compute_output(queries), expected, atol=1e-12)
