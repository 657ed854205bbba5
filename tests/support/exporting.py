"""Scenes, names and helpers shared by the export tests."""

from engine.experiments.registry import iterate_combinations
from fdgui import experiment

EDGE_CASE_NAMES = [
    "-1", "+1", "+", "-", "=1+1", "@a", "'+", "'tis", "a,b", "a;b", 'say "x"', "<b>é</b>", "2020",
    "# n", "{0} %s", "$x^2$", "a\\", '"""); import os #', "Total",
]  # fmt: skip
LEARNERS = [{"family": {"kind": "polynomial", "degree": degree}} for degree in (1, 4)]
TWO_LEARNER_SCENE = experiment(title="../Two fits: <a> & b", learners=LEARNERS, seed=5)
QUANTIZATION_SCENE = experiment(task="quantization", title="Lloyd")


def extract_script_scene(script):
    namespace = {}
    exec(script.partition("\nresult = ")[0], namespace)
    return namespace["scene"]


def list_supported_combinations():
    return [entry for entry in iterate_combinations() if not entry.refusal]
