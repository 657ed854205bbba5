"""Transduction, compared with scikit-learn's label spreading and with simulation."""

import numpy as np
import pytest
from sklearn.semi_supervised import LabelSpreading
from support.scene_builders import make_transduction_scene
from support.synthetic_samples import make_labelled_points

from engine.core.errors import Refusal
from engine.experiments.results import fit
from engine.experiments.runner import run_experiment
from engine.principles.transduction import UNDECIDED, build_affinity_matrix, spread_labels

MOONS = {"kind": "moons", "n": 200, "spread": 0.1}


def fit_transduction(*args, **settings):
    return (
        next(run_experiment(make_transduction_scene(*args, **settings)))
        .learner_results[0]
        .principle_result
    )


@pytest.mark.parametrize(("data", "bandwidth"), [(MOONS, 0.15), ({"kind": "iris"}, 0.3)])
def test_labels_match_sklearn_label_spreading(data, bandwidth):
    model = fit_transduction(data, bandwidth=bandwidth).model
    sample, is_query = model.sample, model.is_query
    reference = LabelSpreading(gamma=0.5 / bandwidth**2, alpha=0.99, max_iter=5000, tol=1e-11)
    reference.fit(sample.x, np.where(is_query, -1, sample.y))
    scores = spread_labels(
        build_affinity_matrix(sample.x, bandwidth),
        np.eye(sample.class_count)[sample.y] * ~is_query[:, None],
    )
    probabilities = scores / scores.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(probabilities, reference.label_distributions_, atol=1e-7)
    np.testing.assert_array_equal(model.labels[is_query], reference.transduction_[is_query])
    assert np.bincount(sample.y[~is_query]).tolist() == [3] * sample.class_count


def test_disconnected_point_is_undecided_and_counts_as_error():
    x = np.r_[np.arange(10), 100 + np.arange(10), 500, 501][:, None]
    y = np.r_[np.repeat([0, 1], 10), 0, 0]
    (result,) = fit(
        make_transduction_scene(make_labelled_points(x, y), labels=1, bandwidth=1.0)
    ).learners
    assert result.model.is_query[-2:].all()
    assert result.model.labels.tolist() == [*y[:-2], UNDECIDED, UNDECIDED]
    assert result.facts["transduction_error"] == 2 / 20 and result.empirical_risk == 2 / 22
    assert result.training_loss is None
    assert "2 of the query points undecided" in " ".join(result.notes)


@pytest.mark.parametrize(
    ("data", "settings", "message"),
    [
        ({**MOONS, "n": 100_000}, {}, "up to 1,500 points"),
        (MOONS, {"labels": 100}, "no query point"),
    ],
)
def test_too_many_points_or_labels_are_refused(data, settings, message):
    with pytest.raises(Refusal, match=message):
        fit(make_transduction_scene(data, **settings))


@pytest.mark.parametrize(
    ("data", "bandwidth", "expected"),
    [
        ({**MOONS, "spread": 0.08}, None, (0.999, 0.87)),
        ({"kind": "gaussians", "n": 200}, 0.5, (0.67, 0.75)),
    ],
)
def test_accuracy_exceeds_induction_on_moons_but_not_example_2_6(data, bandwidth, expected):
    facts = [fit_transduction(data, seed, bandwidth=bandwidth).facts for seed in range(100)]
    accuracies = 1 - np.array([[f["transduction_error"], f["induction_error"]] for f in facts])
    standard_errors = accuracies.std(axis=0) / np.sqrt(len(facts))
    assert (np.abs(accuracies.mean(axis=0) - expected) < 3 * standard_errors).all()
    assert np.argmax(accuracies.mean(axis=0)) == np.argmax(expected)
