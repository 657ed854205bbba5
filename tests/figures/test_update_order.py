"""A grid's fits are drawn before risks that may be slow."""

import math

from engine.experiments.runner import ExperimentRunner
from fdgui import edited, experiment
from fdgui.figures import panel_runs
from fdgui.figures.view_updates import generate_view_updates

SCENE = experiment(learners=[{}, {"family": {"degree": 5}}], view={"layout": "grid"})


def list_has_risks(scene, runner):
    """Return whether each update of the main plot has the risks."""
    updates = generate_view_updates(scene, (200, 150), runner)
    return [bool(update.snapshot.learner_results[0].risks) for update in updates if update.main]


def test_fits_precede_the_risks_unless_the_previous_risks_were_fast(monkeypatch):
    runner = ExperimentRunner()
    monkeypatch.setattr(panel_runs, "_MAX_FAST_SCORING_TIME", 60)
    assert list_has_risks(SCENE, runner) == [False, True]
    assert list_has_risks(edited(SCENE, "seed", 2), runner) == [True]
    assert list_has_risks(edited(SCENE, "data.n", 1000), runner) == [False, True]
    monkeypatch.setattr(panel_runs, "_MAX_FAST_SCORING_TIME", -math.inf)
    assert list_has_risks(edited(SCENE, "data.n", 1001), runner) == [False, True]
