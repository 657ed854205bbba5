"""Fitting the candidates of a learning problem."""

import pytest

import fdgui
from engine.experiments.runner import ExperimentRunner
from engine.families.polynomial import Polynomial


def build_default_problem():
    scene = fdgui.experiment()
    return ExperimentRunner().get_evaluator(scene).build_problem(scene.learners[0])


def test_candidates_that_all_reject_the_loss_are_refused(monkeypatch):
    monkeypatch.setattr(Polynomial, "get_loss_error", lambda *_: "No degree supports this loss.")
    with pytest.raises(fdgui.Refusal, match="No degree supports this loss"):
        build_default_problem().fit_candidates()


def test_empty_candidate_list_is_refused():
    with pytest.raises(fdgui.Refusal, match="no candidate models"):
        build_default_problem().fit_candidates([])
