"""New, Open, Save and Close, and their confirmation prompts."""

import errno
import os

import pytest
from PySide6.QtCore import Qt
from support.driver import answer_message_boxes, find_control, press_key, select_option
from support.main_window import (
    DEGREE_PATH,
    REGRESSION_POINTS,
    make_file_mime_data,
    read_degree,
    send_drop_event,
)

import fdgui
from fdgui.document.schema import Document
from fdgui.document.serialization import load, save

CTRL = Qt.KeyboardModifier.ControlModifier
KEY = Qt.Key


def test_reopened_document_restores_other_tasks_and_stored_datasets(
    qtbot, open_window, document_path
):
    window = open_window(data=REGRESSION_POINTS)
    select_option(window, "data.kind", "curve")
    press_key(qtbot, window, KEY.Key_2, CTRL)
    window.editor.set_field(DEGREE_PATH, 5)
    with answer_message_boxes("Keep as Scenes"):
        press_key(qtbot, window, KEY.Key_S, CTRL)
    assert not window.isWindowModified() and window.windowTitle().startswith("my &amp; work")

    second_window = open_window()
    second_window.commands.menus["file"].aboutToShow.emit()
    (recent_action,) = find_control(second_window, "recent").actions()
    recent_action.trigger()
    assert second_window.editor.document == window.editor.document
    press_key(qtbot, second_window, KEY.Key_1, CTRL)
    select_option(second_window, "data.kind", "points")
    assert second_window.editor.scene.data == REGRESSION_POINTS


@pytest.mark.parametrize(
    ("answer", "expected_degree", "is_saved"),
    [("Cancel", 9, False), ("Don't Save", 3, False), ("Save", 3, True)],
)
def test_new_document_prompts_for_unsaved_changes(
    qtbot, open_window, document_path, answer, expected_degree, is_saved
):
    window = open_window()
    window.editor.set_field(DEGREE_PATH, 9)
    with answer_message_boxes(answer) as messages:
        press_key(qtbot, window, KEY.Key_N, CTRL)
    assert (
        "Untitled" in messages[0]
        and read_degree(window) == expected_degree
        and document_path.exists() == is_saved
    )


@pytest.mark.parametrize(("answer", "is_open"), [("Cancel", True), ("Don't Save", False)])
def test_close_prompts_for_unsaved_changes(open_window, isolated_home, answer, is_open):
    window = open_window()
    window.editor.set_field(DEGREE_PATH, 9)
    window.is_interactive = True
    with answer_message_boxes(answer):
        window.windowHandle().close()
    window.is_interactive = False
    assert window.isVisible() == is_open
    assert is_open or not list(isolated_home.glob("unsaved/*"))


def test_full_disk_preserves_existing_file(open_window, document_path, monkeypatch):
    window = open_window()
    window.file_controller.save_document()
    original_bytes = document_path.read_bytes()
    window.editor.set_field(DEGREE_PATH, 9)

    def raise_disk_full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with answer_message_boxes("Save", "OK") as messages:
        window.commands["new"].trigger()
    assert "No space" in messages[1] and read_degree(window) == 9 and window.isWindowModified()
    assert document_path.read_bytes() == original_bytes and list(
        document_path.parent.iterdir()
    ) == [document_path]


def test_save_prompts_if_another_window_changed_file(open_window, document_path):
    first_window, second_window = open_window(), open_window()
    first_window.file_controller.save_document()
    second_window.file_controller.open_file(document_path)
    first_window.editor.set_field(DEGREE_PATH, 12)
    first_window.file_controller.save_document()
    second_window.editor.set_field(DEGREE_PATH, 1)
    with answer_message_boxes("Cancel"):
        assert not second_window.file_controller.save_document()
    assert load(document_path) == first_window.editor.document


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("[[scenes]]\nseed = = 3", "line 2"),
        ("[[scenes]]\n[[scenes.learners]]\nfamily = { degre = 2 }", "Did you mean “degree”?"),
        ("[[scenes]]\n[[scenes]]\nseed = -1", "Scene 2, seed: "),
        ("[[scenes]]\ntask = 'REGRESSION'", "Did you mean “regression”?"),
        ("[[scenes]]\ndata = { kind = 'curv' }", "Did you mean “curve”?"),
        (
            "[[scenes]]\nveiw = {}",
            "Scene 1: there is no setting called `veiw`. Did you mean “view”?",
        ),
        ("format = 1.5", "format: expected a whole number, got 1.5."),
        ("format = 3\nnovelty = true", "newer"),
        ("", "no scene"),
    ],
)
def test_invalid_document_reports_location_and_preserves_current_document(
    open_window, document_path, text, expected_message
):
    window = open_window()
    window.editor.set_field(DEGREE_PATH, 9)
    document_path.write_text(text)
    with answer_message_boxes("OK") as messages:
        send_drop_event(window, make_file_mime_data(document_path))
    assert expected_message in messages[0] and document_path.name in messages[0]
    assert (
        read_degree(window) == 9
        and window.file_controller.path is None
        and window.editor.history.can_undo
    )


def test_dropped_document_opens(open_window, document_path):
    save(Document(scenes=(fdgui.experiment(task="density"),)), document_path)
    window = open_window()
    send_drop_event(window, make_file_mime_data(document_path))
    assert window.editor.scene.task == "density" and window.file_controller.path == document_path


@pytest.mark.parametrize("modify_file", [os.remove, lambda path: path.write_text("other")])
def test_new_document_prompts_if_file_was_deleted_or_modified(
    qtbot, open_window, document_path, modify_file
):
    window = open_window(seed=5)
    window.file_controller.save_document()
    modify_file(document_path)
    with answer_message_boxes("Cancel") as messages:
        press_key(qtbot, window, KEY.Key_N, CTRL)
    assert "deleted or changed" in messages[0] and window.isWindowModified()
