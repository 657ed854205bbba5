"""Every lesson scene is complete, renders, and states only results that the engine reproduces."""

import runpy
from pathlib import Path

import pytest
from support.lesson_checks import SCENE_CHECKS, find_stated_numbers, matches_rounded_text

import fdgui
from engine.core.config_paths import replace_at_path
from engine.experiments.runner import ExperimentRunner
from fdgui.figures.notes_parser import parse_terms
from fdgui.figures.typesetting import typeset_terms
from fdgui.figures.view_updates import generate_view_updates
from fdgui.ui.controls.scene_rows import iter_scene_rows

for checks_path in Path(__file__).parent.glob("checks_*.py"):
    runpy.run_path(str(checks_path))

SCENES = [
    pytest.param(name, number, scene, id=f"{name}-{number}")
    for name in fdgui.lesson_names()
    for number, scene in enumerate(fdgui.lesson(name).scenes, 1)
]


@pytest.mark.parametrize(("name", "number", "scene"), SCENES)
def test_stated_numbers_match_computed_values(name, number, scene):
    values = SCENE_CHECKS[name, number](scene) or {}
    assert set(values) == find_stated_numbers(scene)
    mismatches = {text: v for text, v in values.items() if not matches_rounded_text(v, text)}
    assert mismatches == {}


@pytest.mark.parametrize(("name", "number", "scene"), SCENES)
def test_scene_has_required_text_and_renders(name, number, scene):
    document = fdgui.lesson(name)
    assert all([document.title, document.summary, scene.title, scene.notes, scene.try_this])
    terms = [term for text in (scene.notes, scene.try_this) for term in parse_terms(text)]
    assert all(piece.outlines for piece in typeset_terms(term for term in terms if term.tex))
    assert "$" not in "".join(term.text for term in terms)
    paths = [row.path for row in iter_scene_rows(scene)]
    assert scene.controls and all(any(p.startswith(c) for p in paths) for c in scene.controls)

    short_study_scene = replace_at_path(scene, "study.repeats", 2)
    *_, last_update = generate_view_updates(short_study_scene, (600, 400), ExperimentRunner())
    if scene.view.picture:
        assert last_update.side.selected_tab_key == scene.view.picture
    assert not any(result.refusal for result in last_update.snapshot.learner_results)
