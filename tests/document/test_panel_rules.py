"""A grid over a setting stays consistent with its scene through edits, saving and loading."""

import pytest

from engine.core.errors import Refusal
from fdgui.document import scene_commands
from fdgui.document.edit_rules import apply_edit, apply_edits
from fdgui.document.panel_commands import parse_panel_numbers
from fdgui.document.panel_rules import has_learner_panels, list_value_scenes
from fdgui.document.schema import Document, experiment, strip_selection
from fdgui.document.serialization import dumps, loads

DEGREE_PATH = "learners.0.family.degree"


def edit_scene(scene, *edits):
    for path, value in edits:
        scene = apply_edit(scene, path, value).scene
    return scene


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (DEGREE_PATH, (0, 1, 3, 9)),
        ("data.n", (10, 100, 1000)),
        ("seed", (1, 2, 3, 4)),
        ("data.noise.sigma", (0, 0.1, 0.3, 0.9)),
        ("learners.0.loss.kind", ("squared", "absolute", "huber", "epsilon_insensitive")),
    ],
)
def test_default_values(path, expected):
    assert edit_scene(experiment(), ("view.vary", path)).view.values == expected


@pytest.mark.parametrize("is_reversed", [False, True])
def test_setting_follows_the_selected_panel_and_edits_only_it(is_reversed):
    edits = [("view.vary", DEGREE_PATH), ("view.values", [2, 4, 6])]
    scene = edit_scene(experiment(), *edits[:: -1 if is_reversed else 1], ("view.panel", 2))
    assert scene.learners[0].family.degree == 6
    scene = edit_scene(scene, (DEGREE_PATH, 7), ("data.n", 50))
    panels = list_value_scenes(scene)
    assert [(each.learners[0].family.degree, each.data.n) for each in panels] == [
        (2, 50), (4, 50), (7, 50),
    ]  # fmt: skip


def test_selection_is_no_change_and_keeps_the_fields_of_each_kind():
    scene = edit_scene(
        experiment(),
        ("view.vary", "learners.0.loss.kind"),
        ("view.panel", 2),
        ("learners.0.loss.delta", 0.7),
    )
    other = edit_scene(scene, ("view.panel", 1))
    assert strip_selection(Document(scenes=(other,))) == strip_selection(Document(scenes=(scene,)))
    assert edit_scene(other, ("view.panel", 2)).learners[0].loss.delta == 0.7


def test_new_sample_replaces_every_panels_sample():
    scene = edit_scene(experiment(), ("view.vary", "seed"), ("view.panel", 1))
    scene = scene_commands.draw_new_sample(scene).scene
    assert (scene.view.values, scene.seed) == ((5, 6, 7, 8), 6)


def test_loading_applies_the_selected_value():
    scene = experiment(view={"vary": "data.n", "values": [10, 20], "panel": 1})
    (loaded,) = loads(dumps(Document(scenes=(scene,)))).scenes
    assert (loaded.data.n, loaded.view.values) == (20, (10, 20))


@pytest.mark.parametrize(
    "edit", [("learners.0.family.kind", "neighbours"), ("task", "density"), ("view.vary", "")]
)
def test_grid_ends_with_its_setting(edit):
    view = edit_scene(experiment(), ("view.vary", DEGREE_PATH), edit).view
    assert (view.vary, view.values, view.panel) == ("", (), 0)


@pytest.mark.parametrize(
    ("path", "values", "message"),
    [
        ("view.truth", [], "cannot differ between panels"),
        ("data.size", [], "no such setting"),
        ("data.noise", [], "Use data.noise.kind"),
        (DEGREE_PATH, [1, -1], "≥ 0"),
        (DEGREE_PATH, list(range(13)), "≤ 12"),
        ("learners.0.loss.kind", ["{"], "not valid JSON"),
    ],
)
def test_invalid_grid_is_refused(path, values, message):
    with pytest.raises(Refusal, match=message):
        apply_edits(experiment(), [("view.vary", path), ("view.values", values)])


def test_typed_values_are_parsed_by_the_fields_type():
    scene = edit_scene(experiment(), ("view.vary", DEGREE_PATH))
    assert parse_panel_numbers(scene, "0, 2; auto") == [0, 2, "auto"]
    with pytest.raises(Refusal, match="not a whole number"):
        parse_panel_numbers(scene, "1.5")


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"learners": [{}, {}]}, False),
        ({"learners": [{}, {}], "view": {"layout": "grid"}}, True),
        ({"contest": 0}, True),
        ({"contest": 0, "view": {"layout": "overlay"}}, False),
        ({"task": "classification"}, False),
        ({"task": "classification", "learners": [{}, {}]}, True),
        ({"task": "classification", "learners": [{}, {}], "view": {"posterior": False}}, False),
        ({"data": {"formula": "x1 + x2"}, "learners": [{}, {}]}, True),
    ],
)
def test_automatic_layout(fields, expected):
    assert has_learner_panels(experiment(**fields)) is expected
