"""A generated Python script reconstructs its scene."""

import ast
from copy import replace

from hypothesis import given
from hypothesis import strategies as st
from support.exporting import EDGE_CASE_NAMES, extract_script_scene, list_supported_combinations

import fdgui
from engine.experiments.experiment import Experiment, Learner
from fdgui.export.python_script import generate_script


def test_script_round_trips_every_supported_combination():
    for entry in list_supported_combinations():
        learners = (Learner(entry.family, entry.loss, entry.principle),)
        scene = fdgui.Scene(task=entry.task, learners=learners)
        assert extract_script_scene(generate_script(scene)) == scene


def test_script_omits_defaults_and_view():
    scene = fdgui.experiment(data={"n": 12}, view={"residuals": True}, study={"repeats": 5})
    assert generate_script(scene).split("\n\n")[1] == (
        'scene = fdgui.experiment(\n    task="regression",\n    seed=1,\n'
        '    data={"kind": "curve", "n": 12},\n'
        '    learners=[{"family": {"kind": "polynomial"}}],\n)'
    )


def test_script_preserves_non_default_experiment_fields():
    inverted_flags = {
        name: not default
        for name in Experiment.__struct_fields__
        if type(default := getattr(Experiment(), name)) is bool
    }
    scene = fdgui.experiment(irrelevant=2, repetition=3, contest=0, **inverted_flags)
    assert extract_script_scene(generate_script(scene)) == scene


@given(st.text(max_size=12) | st.sampled_from(EDGE_CASE_NAMES))
def test_script_escapes_arbitrary_strings(text):
    points = fdgui.Points.from_arrays([1, 2.5], [0, 1], task="classification")
    points = replace(points, name=text, inputs=(text,), classes=(text, text + "'"))
    scene = fdgui.experiment(task="classification", title=text, data=points)
    script = generate_script(scene)
    assert extract_script_scene(script) == scene
    assert len(ast.parse(script).body) == 4
