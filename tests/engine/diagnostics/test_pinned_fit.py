"""The pinned fit is cached by the runner that is passed in."""

import numpy as np

import fdgui
from engine.diagnostics.pinned_fit import get_pinned_model
from engine.experiments.evaluator import CandidateSelection
from engine.experiments.runner import ExperimentRunner


def test_pinned_fit_is_cached_beside_current_sample_until_cleared():
    runner, selection = ExperimentRunner(), CandidateSelection(0)
    current, pinned = fdgui.experiment(seed=1), fdgui.experiment(seed=2)
    evaluator = runner.get_evaluator(current)
    pinned_model = get_pinned_model(runner, pinned, selection)
    expected = fdgui.fit(pinned).learners[0].coefficients
    np.testing.assert_array_equal(pinned_model.model.coefficients, expected)
    assert get_pinned_model(runner, pinned, selection) is pinned_model
    assert runner.get_evaluator(current) is evaluator
    runner.clear()
    assert get_pinned_model(runner, pinned, selection) is not pinned_model
