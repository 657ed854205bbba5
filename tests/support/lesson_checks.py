"""Registry and utilities for the checks that recompute what each lesson scene states."""

import re

import numpy as np

import fdgui
from fdgui.figures.notes_parser import parse_terms

SCENE_CHECKS = {}
_NUMBER_PATTERN = r"\d+(?:,\d{3})*(?:\.\d+)?%?"
_NON_QUANTITY_PATTERN = r"(?:Examples?|Figures?|Sections?) \d\.\d|0/1|[Cc]lass \d|\b[xL]\d"


def register_scene_check(lesson_name, scene_number):
    """Return a decorator that registers the check for `scene_number` (1-based) of `lesson_name`.

    A check asserts the scene's qualitative statements, and returns a dict from each number in the
    scene's text to its computed value.
    """

    def register(check):
        SCENE_CHECKS[lesson_name, scene_number] = check
        return check

    return register


def find_stated_numbers(scene):
    """Return the numbers in the prose of `scene`, and those that its formulas state as values."""
    numbers = set()
    for term in parse_terms("\n\n".join([scene.title, scene.notes, scene.try_this])):
        numbers |= set(re.findall(_NUMBER_PATTERN, re.sub(_NON_QUANTITY_PATTERN, "", term.text)))
        tex = term.tex.replace("{,}", ",").replace(r"\%", "%")
        numbers |= set(re.findall(rf"(?:=|\\approx)\s*-?({_NUMBER_PATTERN})\s*$", tex))
        numbers |= set(re.findall(r"\d+\.\d+%?", tex))
    return numbers


def matches_rounded_text(value, text):
    digits = text.rstrip("%").replace(",", "")
    scaled_value = abs(value) * (100 if text.endswith("%") else 1)
    return f"{scaled_value:.{len(digits.partition('.')[2])}f}" == digits


def fit_learners(scene, edits=None):
    return fdgui.fit(apply_edits(scene, edits)).learners


def fit_selected_learner(scene, edits=None):
    """Return the fit of the learner selected in `scene.view`, after applying `edits`."""
    return fit_learners(scene, edits)[scene.view.learner]


def fit_each_value(scene, path, values):
    """Return the selected learner's fit with each of `values` at the config `path`."""
    return [fit_selected_learner(scene, {path: value}) for value in values]


def assert_typical_sample(scene, repeats=60):
    """Assert that each learner's true risk is between its 15th and 85th percentiles in a study."""
    summaries = fdgui.study(scene, repeats).learners
    for learner_fit, summary in zip(fit_learners(scene), summaries, strict=True):
        assert 0.15 < np.mean(summary.risks < learner_fit.true_risk) < 0.85


def run_study(scene, edits=None):
    return fdgui.study(apply_edits(scene, edits)).learners


def apply_edits(scene, edits):
    """Return `scene` with `edits`, a dict from config path to value, applied in order."""
    for path, value in (edits or {}).items():
        scene = fdgui.edited(scene, path, value)
    return scene
