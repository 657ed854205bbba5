"""Local logistic fits in a batch, compared with a fit at each query alone."""

import numpy as np
import pytest

from engine.core.sample import ColumnNames, Sample
from engine.families.polynomial import Polynomial
from engine.linear.local_model import LocalModel
from engine.models.base import softmax
from engine.models.kernels import KERNELS
from engine.models.losses import LogisticLoss
from engine.solvers.interpolation import MAX_EXACT_POINTS


def build_model(class_count, degree, bandwidth):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(100, 2))
    utilities = x @ rng.normal(size=(2, class_count)) + rng.gumbel(size=(100, class_count))
    names = ColumnNames.build_default(2, class_count)
    return LocalModel(
        sample=Sample("classification", x, utilities.argmax(axis=1), names),
        family=Polynomial(degree=degree),
        loss=LogisticLoss(),
        kernel=KERNELS["gaussian"],
        bandwidth=bandwidth,
    )


@pytest.mark.parametrize(
    ("class_count", "degree", "bandwidth"), [(2, 1, 0.5), (2, 2, 0.15), (4, 1, 0.3)]
)
def test_batch_matches_single_queries(class_count, degree, bandwidth):
    model = build_model(class_count, degree, bandwidth)
    queries = 1.5 * np.random.default_rng(1).normal(size=(80, 2))
    expected = np.concatenate([model.fit_at_query(q).compute_output(q[None]) for q in queries])
    np.testing.assert_allclose(softmax(model.compute_output(queries)), softmax(expected), atol=1e-4)


def test_interpolated_probabilities_of_many_classes_match_exact_fits():
    model, queries = build_model(6, 1, 0.6), np.random.default_rng(1).uniform(-2, 2, (10_000, 2))
    expected = softmax(model.compute_output(queries[:MAX_EXACT_POINTS]))
    actual = softmax(model.compute_output(queries)[:MAX_EXACT_POINTS])
    assert 0 < np.abs(actual - expected).max() < 0.005
