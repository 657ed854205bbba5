"""What happens to labels and annotations when the task or the data changes."""

import pytest

import fdgui
from fdgui.document.annotations import Labels
from fdgui.document.edit_rules import apply_edit
from fdgui.document.serialization import load
from fdgui.export.content import build_embedded_scene
from fdgui.export.options import ExportOptions

FIELDS = {"labels": {"x": "Zeit"}, "annotations": [{"kind": "highlight", "x": 3.25, "y": 9.0}]}


@pytest.fixture
def table_scene(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("a,b\n1,2\n2,4\n3.25,9\n4,7\n5,8\n")
    return fdgui.experiment(data=fdgui.read_points(path, task="regression"), **FIELDS)


def get_texts(scene):
    return scene.labels, scene.annotations


@pytest.mark.parametrize(("path", "value"), [("data.n", 50), ("seed", 7), ("irrelevant", 1)])
def test_they_survive_a_change_of_settings(path, value):
    scene = fdgui.experiment(**FIELDS)
    assert get_texts(apply_edit(scene, path, value).scene) == get_texts(scene)


def test_they_stay_with_their_task():
    scene = fdgui.experiment(**FIELDS)
    other_scene = apply_edit(scene, "task", "density").scene
    assert get_texts(other_scene) == (Labels(), ())
    assert get_texts(apply_edit(other_scene, "task", "regression").scene) == get_texts(scene)


def test_they_stay_with_their_table(table_scene):
    other_scene = apply_edit(table_scene, "data", fdgui.experiment().data).scene
    assert get_texts(other_scene) == (Labels(), ())
    restored_scene = apply_edit(other_scene, "data", table_scene.data).scene
    assert get_texts(restored_scene) == get_texts(table_scene)


def test_renaming_keeps_the_displayed_candidate():
    scene = fdgui.experiment(learners=[{"principle": {"kind": "srm"}}], view={"candidate": 2})
    assert apply_edit(scene, "learners.0.name", "Kubisch").scene.view.candidate == 2


@pytest.mark.parametrize("own_data", [False, True])
def test_a_figure_embeds_them_only_with_the_table(table_scene, own_data, tmp_path):
    path = tmp_path / "figure.svg"
    element = build_embedded_scene(table_scene, ExportOptions(own_data=own_data))
    path.write_text(f"<svg>{element}</svg>")
    expected = get_texts(table_scene) if own_data else (Labels(), ())
    assert get_texts(load(path).scenes[0]) == expected
