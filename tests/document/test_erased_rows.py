"""A written file lacks the table rows that were erased."""

import numpy as np
import pytest

import fdgui
from engine.sources.frozen_matrix import FrozenMatrix
from fdgui.document.hidden_data import (
    append_hidden_data_as_scenes,
    find_hidden_data,
    strip_hidden_data,
)
from fdgui.document.serialization import dumps
from fdgui.export.content import build_embedded_scene
from fdgui.export.options import ExportOptions
from fdgui.storage.embedded_scene import extract_scene_text

PRIVATE_VALUE = "0.123456"
X, Y = [1, 2, 3, 4, 5], [7, float(PRIVATE_VALUE), 2, 4, 3]
TABLE = fdgui.Points.from_arrays(X, Y, task="regression")
INCOMPLETE_TABLE = fdgui.Points(
    output="y", rows=FrozenMatrix(np.c_[[np.nan, *X], [9, *Y]]), missing="drop"
)
ERASED = {"data": TABLE, "edits": {"erased": "1"}}
DOCUMENTS = {
    "one scene": [ERASED],
    "moved point": [{"data": TABLE, "edits": {"erased": "1", "added": "2 5"}}],
    "renumbered": [ERASED, {"data": TABLE, "edits": {"erased": "1\n3"}}],
    "inactive owners": [ERASED | {"own_data": [{"data": TABLE}], "ghost": ERASED}],
    "pinned fit": [ERASED | {"ghost": {"data": TABLE}}],
    "incomplete row": [ERASED | {"data": INCOMPLETE_TABLE}],
    "one row left": [{"data": TABLE, "edits": {"erased": "0\n1\n2\n3", "added": "2 5\n3 1"}}],
}


def build_document(scene_fields):
    return fdgui.Document(scenes=tuple(fdgui.experiment(**fields) for fields in scene_fields))


@pytest.mark.parametrize("scene_fields", DOCUMENTS.values(), ids=DOCUMENTS)
def test_erased_row_is_deleted_and_samples_are_unchanged(scene_fields, tmp_path):
    document = build_document(scene_fields)
    fdgui.save(strip_hidden_data(document), path := tmp_path / "saved.toml")
    assert PRIVATE_VALUE in dumps(document) and PRIVATE_VALUE not in path.read_text("utf-8")
    for scene, saved_scene in zip(document.scenes, fdgui.load(path).scenes, strict=True):
        expected, actual = (s.sample_config.draw_sample() for s in (scene, saved_scene))
        np.testing.assert_array_equal(np.c_[actual.x, actual.y], np.c_[expected.x, expected.y])


def test_row_that_another_scene_shows_is_kept():
    document = build_document([ERASED, {"data": TABLE}])
    assert strip_hidden_data(document) == document


def test_pinned_fit_to_erased_row_is_listed_and_can_be_kept():
    document = build_document(DOCUMENTS["pinned fit"])
    (item,) = find_hidden_data(document)
    assert "pinned fit" in item.location
    extended = append_hidden_data_as_scenes(document)
    assert strip_hidden_data(extended) == extended


def test_figure_with_own_data_lacks_erased_row():
    element = build_embedded_scene(fdgui.experiment(**ERASED), ExportOptions(own_data=True))
    text = extract_scene_text(element.encode(), 10**6)
    assert "rows" in text and PRIVATE_VALUE not in text


@pytest.mark.parametrize("name", [name for name in DOCUMENTS if name != "one row left"])
def test_irrelevant_inputs_are_unchanged_by_saving(name, tmp_path):
    document = build_document([fields | {"irrelevant": 2} for fields in DOCUMENTS[name]])
    path = tmp_path / "saved.toml"
    for _ in range(2):  # the second pass erases another row of the reopened table
        fdgui.save(strip_hidden_data(document), path)
        assert PRIVATE_VALUE not in path.read_text("utf-8")
        saved_scenes = fdgui.load(path).scenes
        for scene, saved_scene in zip(document.scenes, saved_scenes, strict=True):
            expected, actual = (s.sample_config.draw_sample() for s in (scene, saved_scene))
            np.testing.assert_allclose(actual.x, expected.x, rtol=1e-14)
        document = build_document([ERASED | {"data": saved_scenes[0].data, "irrelevant": 2}])


@pytest.mark.parametrize("deleted_rows", ["99", "-1\n0.5", "2\n2\n7", "nan", "1e15"])
def test_invalid_deleted_rows_are_ignored(deleted_rows):
    scene = fdgui.edited(fdgui.experiment(data=TABLE), "data.deleted_rows", deleted_rows)
    assert fdgui.fit(fdgui.edited(scene, "irrelevant", 1)).sample.x.shape == (5, 2)
