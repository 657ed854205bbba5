"""A file saved from the window holds only the data that a scene shows."""

import pytest
from support.driver import answer_message_boxes, find_control, wait_until

import fdgui
from fdgui.document.schema import MAX_SCENES
from fdgui.document.serialization import dumps

PRIVATE_VALUE = "0.123456"
TABLE = fdgui.Points.from_arrays(
    [1, 2, 3, 4, 5], [float(PRIVATE_VALUE), 1, 2, 4, 3], task="regression", name="grades.csv"
)
DRAWING = {"added": f"0.5 {PRIVATE_VALUE}\n0.7 1"}
HIDING_FIELDS = {
    "stored table": {"own_data": [{"data": TABLE}]},
    "stored drawing": {"own_data": [{"data": {"kind": "blank"}, "edits": DRAWING}]},
    "other task's table": {"task": "density", "other_tasks": [{"data": TABLE}]},
    "other task's drawing": {"task": "density", "other_tasks": [{"edits": DRAWING}]},
    "pinned table": {"ghost": {"data": TABLE}},
    "pinned drawing": {"ghost": {"edits": DRAWING}, "edits": {"added": "0.7 1"}},
    "other task's pinned fit": {"task": "density", "other_tasks": [{"ghost": {"edits": DRAWING}}]},
    "two locations": {"own_data": [{"data": TABLE}], "ghost": {"data": TABLE}},
}


@pytest.fixture
def open_scenes(open_window):
    """Return a function that opens a window on a default scene, followed by the given ones."""

    def open_document(*scene_fields):
        window = open_window()
        scenes = (fdgui.experiment(**fields) for fields in ({}, *scene_fields))
        window.editor.open_document(fdgui.Document(scenes=tuple(scenes)))
        return window

    return open_document


def save_with_answers(window, *answers):
    with answer_message_boxes(*answers) as messages:
        window.commands["save"].trigger()
    return messages


@pytest.mark.parametrize("fields", HIDING_FIELDS.values(), ids=HIDING_FIELDS)
def test_hidden_data_is_left_out_or_kept_as_scene(open_scenes, document_path, fields):
    window = open_scenes(fields)
    document = window.editor.document
    (message,) = save_with_answers(window, "Cancel")
    assert message.count("•") == 1 and "scene 2" in message
    assert not document_path.exists() and window.isWindowModified()

    save_with_answers(window, "Leave Out")
    text = document_path.read_text("utf-8")
    assert PRIVATE_VALUE not in text and "grades" not in text
    assert len(fdgui.load(document_path).scenes) == 2
    assert window.editor.document == document and not window.isWindowModified()

    with answer_message_boxes("Keep as Scenes"):
        window.file_controller.save_to(other_path := document_path.with_name("other.toml"))
    *old_scenes, new_scene = fdgui.load(other_path).scenes
    assert tuple(old_scenes) == document.scenes and not window.isWindowModified()
    assert float(PRIVATE_VALUE) in new_scene.sample_config.draw_sample().y
    window.editor.undo()
    assert window.editor.document == document


def test_data_that_another_scene_shows_needs_no_prompt(open_scenes, document_path):
    window = open_scenes(*HIDING_FIELDS.values(), {"data": TABLE}, {"edits": DRAWING})
    save_with_answers(window)
    assert fdgui.load(document_path) == window.editor.document


def test_only_newly_hidden_data_is_asked_about_again(open_scenes, document_path):
    window = open_scenes(HIDING_FIELDS["stored drawing"])
    save_with_answers(window, "Leave Out")
    window.editor.set_imported_data(TABLE, "regression")
    save_with_answers(window)
    window.editor.set_field("data.kind", "curve")
    assert "“grades.csv” (5 rows)" in save_with_answers(window, "Leave Out")[0]
    assert PRIVATE_VALUE not in document_path.read_text("utf-8")
    window.editor.undo()
    assert window.editor.scene.data == TABLE


def test_too_many_scenes_are_refused(open_scenes, document_path):
    window = open_scenes(HIDING_FIELDS["stored table"], *[{}] * (MAX_SCENES - 2))
    assert "201 scenes" in save_with_answers(window, "Keep as Scenes", "OK")[1]
    assert not document_path.exists()


def test_recovery_copy_and_script_keep_hidden_data(open_scenes, isolated_home, tmp_path):
    document = open_scenes(*HIDING_FIELDS.values()).editor.document
    wait_until(lambda: list(isolated_home.glob("unsaved/*.toml")))
    (autosave_path,) = isolated_home.glob("unsaved/*.toml")
    fdgui.save(fdgui.load(autosave_path), copy_path := tmp_path / "copy.toml")
    assert fdgui.load(copy_path) == document


def test_remove_table_covers_every_scene(open_scenes):
    table_fields = [fields for name, fields in HIDING_FIELDS.items() if "table" in name]
    window = open_scenes({"data": TABLE, "ghost": {"data": TABLE}}, *table_fields)
    document = window.editor.document
    window.commands.menus["file"].aboutToShow.emit()
    (action,) = find_control(window, "remove_table").actions()
    action.trigger()
    assert PRIVATE_VALUE not in dumps(window.editor.document)
    window.editor.undo()
    assert window.editor.document == document
