"""An empty plot with more inputs than can be drawn."""

import pytest

import fdgui
from engine.core.sample import TASKS
from engine.experiments.runner import ExperimentRunner
from fdgui.figures.view_updates import generate_view_updates


@pytest.mark.parametrize("task", TASKS)
def test_empty_sample_of_many_inputs_shows_a_message(task):
    scene = fdgui.experiment(task=task, data={"kind": "blank"}, irrelevant=3)
    main_update, *_ = generate_view_updates(scene, (300, 200), ExperimentRunner())
    assert "irrelevant inputs" in main_update.main.grid.figures[0].message
