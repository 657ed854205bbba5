"""The network with one hidden layer, compared with scipy and scikit-learn."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.neural_network import MLPRegressor
from support.synthetic_samples import make_unscaled_sample

import fdgui
from engine.core.random_streams import RandomStreams
from engine.core.sample import ColumnNames, Sample
from engine.families.neural_network import NeuralNetwork
from engine.models.losses import LogisticLoss, SquaredLoss
from engine.selection.cross_validation import compute_empirical_risk


def test_weight_decay_fit_matches_scipy_minimum():
    sample = make_unscaled_sample("regression", 1)
    family = NeuralNetwork(hidden=3, epochs=1000)
    strength = 0.01
    (model,), (penalty,), _ = family.fit_path(
        "l2", [strength], sample, SquaredLoss(), RandomStreams(0)
    )
    x, y = ((v - v.mean()) / v.std() for v in (sample.x[:, 0], sample.y))

    def compute_penalized_risk(w):
        f = w[9] + np.tanh(w[0:3] + x[:, None] * w[3:6]) @ w[6:9]
        return sample.y.var() * (np.mean((y - f) ** 2) + strength * w[:9] @ w[:9])

    output_weights = (model.output_weights[0] - [sample.y.mean(), 0, 0, 0]) / sample.y.std()
    w = np.r_[model.hidden_weights.T.ravel(), output_weights[1:], output_weights[0]]
    actual = compute_empirical_risk(model, sample) + strength * penalty
    assert actual == pytest.approx(compute_penalized_risk(w))
    assert actual == pytest.approx(minimize(compute_penalized_risk, w).fun, rel=1e-6)
    family = NeuralNetwork(hidden=3, epochs=1000, strength=strength)
    model = family.fit(sample, SquaredLoss(), RandomStreams(0))
    norm_penalty = family.compute_norm_penalty(model, sample, SquaredLoss())
    assert compute_empirical_risk(model, sample) + np.prod(norm_penalty) == pytest.approx(actual)


@pytest.mark.parametrize("principle", ["erm", "srm", "mdl"])
def test_default_network_beats_constant_on_engel(principle):
    learner = {"family": {"kind": "network"}, "principle": {"kind": principle}}
    result = fdgui.fit(fdgui.experiment(data={"kind": "engel"}, learners=[learner]))
    assert result.learners[0].cross_validated_risk < 0.5 * result.sample.y.var()


def test_default_network_beats_constant_on_small_samples():
    learners = [{"family": {"kind": "network"}}, {"family": {"degree": 0}}]
    scene = fdgui.experiment(data={"formula": "2x", "n": 15}, learners=learners)
    network, constant = fdgui.study(scene, 64).learners
    assert np.mean(network.risks > constant.risks) < 0.05


def test_maximum_likelihood_has_no_weight_decay():
    def fit_network(principle, **fields):
        learner = {"family": {"kind": "network", **fields}, "principle": {"kind": principle}}
        scene = fdgui.experiment(learners=[learner])
        return [fdgui.fit(scene).learners[0].true_risk, *fdgui.study(scene, 3).learners[0].risks]

    assert fit_network("ml") == fit_network("erm", strength=0) != fit_network("erm")
    with pytest.raises(fdgui.Refusal, match="weight decay"):
        fit_network("ml", strength=0.1)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_training_risk_is_comparable_to_sklearn_mlp():
    sample = make_unscaled_sample("regression", 1, n=300)
    x, y = (sample.x - 5) / 3, sample.y - 10
    reference = MLPRegressor(
        hidden_layer_sizes=4, activation="tanh", solver="lbfgs", max_iter=100, random_state=0
    )
    reference_risk = np.mean((reference.fit(x, y).predict(x) - y) ** 2)
    assert (
        compute_empirical_risk(NeuralNetwork().fit(sample, SquaredLoss(), RandomStreams(0)), sample)
        < 1.02 * reference_risk
    )


def test_hidden_units_sum_to_output_and_steps_reduce_risk():
    sample = make_unscaled_sample("regression")
    steps = NeuralNetwork(strength=0).fit_steps(sample, SquaredLoss(), RandomStreams(0))
    model = NeuralNetwork(strength=0).fit(sample, SquaredLoss(), RandomStreams(0))
    assert (np.diff([compute_empirical_risk(step.model, sample) for step in steps]) <= 1e-6).all()
    np.testing.assert_array_equal(
        steps[-1].model.compute_output(sample.x), model.compute_output(sample.x)
    )
    summed_output = model.output_weights[0, 0] + model.compute_components(sample.x).sum(axis=0)
    np.testing.assert_allclose(summed_output, model.compute_output(sample.x))


@pytest.mark.parametrize("loss", [LogisticLoss(), SquaredLoss()])
def test_separates_eight_classes(loss):
    labels = np.arange(160) % 8
    x = np.c_[np.cos(labels * np.pi / 4), np.sin(labels * np.pi / 4)]
    x += 0.05 * np.random.default_rng(0).normal(size=x.shape)
    sample = Sample("classification", x, labels, ColumnNames.build_default(2, 8))
    assert (
        compute_empirical_risk(NeuralNetwork(hidden=8).fit(sample, loss, RandomStreams(0)), sample)
        == 0
    )


@pytest.mark.parametrize(
    ("fields", "loss"),
    [
        ({}, "squared"),
        ({}, "huber"),
        ({"data": {"kind": "engel"}}, "squared"),
        ({"task": "classification"}, "squared"),
        ({"task": "classification"}, "logistic"),
        ({"task": "classification", "data": {"kind": "iris"}}, "logistic"),
    ],
)
def test_grouped_fits_match_separate_fits(fields, loss, monkeypatch):
    learner = {"family": {"kind": "network", "epochs": 30}, "loss": {"kind": loss}}
    scene = fdgui.experiment(**fields, learners=[learner])

    def compute_risks():
        fold_risk = fdgui.fit(scene).learners[0].cross_validated_risk
        return np.r_[fdgui.study(scene, 7).learners[0].risks, fold_risk or 0]

    risks = compute_risks()
    monkeypatch.setattr(NeuralNetwork, "get_group_size", lambda *_: 1)
    np.testing.assert_allclose(risks, compute_risks(), rtol=1e-9)


def test_fused_logistic_loss_matches_scipy():
    rng = np.random.default_rng(0)
    scores, labels = rng.normal(0, [1, 30, 900], (2, 50, 3)), rng.integers(3, size=(2, 50))
    totals, gradient = LogisticLoss().compute_total_and_gradient("classification", labels, scores)
    one_hot = np.eye(3)[labels]
    np.testing.assert_allclose(totals, -(log_softmax(scores, -1) * one_hot).sum(axis=(1, 2)))
    np.testing.assert_allclose(gradient, softmax(scores, -1) - one_hot, atol=1e-14)
