"""Divergence and unsupported losses in stochastic approximation and early stopping."""

import numpy as np
import pytest
from support.scene_builders import make_descent_scene

from engine.core.errors import Refusal
from engine.experiments.results import fit

LINE = {"kind": "polynomial", "degree": 1}


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("stochastic", {"a": 1e4}),
        ("early_stopping", {"rate": 50}),
        ("early_stopping", {"rate": 50, "momentum": 0.5}),
    ],
)
def test_divergence_returns_result_with_note(kind, settings):
    (learner,) = fit(make_descent_scene(kind, **settings)).learners
    assert "diverged" in learner.notes[0] and np.isfinite(learner.true_risk)


@pytest.mark.parametrize("kind", ["stochastic", "early_stopping"])
def test_zero_one_loss_is_refused(kind):
    with pytest.raises(Refusal, match="gradient points nowhere"):
        fit(make_descent_scene(kind, LINE, "classification", "zero_one"))
