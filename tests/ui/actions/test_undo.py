"""Undo and redo."""

from PySide6.QtCore import QPoint, Qt
from support.driver import find_control, press_key, select_option, wait_until_idle
from support.main_window import DEGREE_PATH, REGRESSION_POINTS, read_degree

from fdgui.document import history

LEFT_BUTTON = Qt.MouseButton.LeftButton
CTRL = Qt.KeyboardModifier.ControlModifier
SHIFT = Qt.KeyboardModifier.ShiftModifier
KEY = Qt.Key


def test_slider_drag_is_single_undo_step(qtbot, open_window, monkeypatch):
    monkeypatch.setattr(history, "_MERGE_TIMEOUT", 0)  # no time-based merging of undo steps
    window = open_window()
    slider = find_control(window, f"{DEGREE_PATH}:slider")
    start = QPoint(7 + (slider.width() - 14) * 3 // 15, slider.height() // 2)
    qtbot.mousePress(slider, LEFT_BUTTON, pos=start)
    for offset in (20, 40, 60):
        qtbot.mouseMove(slider, start + QPoint(offset, 0))
    qtbot.mouseRelease(slider, LEFT_BUTTON, pos=start + QPoint(60, 0))
    dragged_degree = read_degree(window)
    assert dragged_degree > 6 and window.isWindowModified()
    press_key(qtbot, window, KEY.Key_Z, CTRL)
    wait_until_idle(window)
    assert read_degree(window) == slider.value() == 3
    assert not window.isWindowModified() and not window.commands["undo"].isEnabled()
    press_key(qtbot, window, KEY.Key_Z, CTRL | SHIFT)
    assert read_degree(window) == dragged_degree


def test_undo_and_redo_restore_document_for_each_edit_type(qtbot, open_window):
    window = open_window()
    editor, states = window.editor, []
    for apply_edit in (
        lambda: press_key(qtbot, window, KEY.Key_N),
        lambda: press_key(qtbot, window, KEY.Key_D, CTRL),
        lambda: select_option(window, "learners.1.family.kind", "spline"),
        lambda: editor.set_imported_data(REGRESSION_POINTS, "density"),
        lambda: press_key(qtbot, window, KEY.Key_T, CTRL),
        lambda: press_key(qtbot, window, KEY.Key_2, CTRL),
        lambda: qtbot.keyClick(window.workspace.plot, KEY.Key_Plus),
        lambda: press_key(qtbot, window, KEY.Key_PageUp, CTRL | SHIFT),
        window.commands["scene.remove"].trigger,
    ):
        states.append(editor.document)
        apply_edit()
        wait_until_idle(window)
        assert editor.document != states[-1]
    final_document = editor.document
    find_control(window, "seed").setFocus()  # a focused spin box must not consume Ctrl+Z
    for state in reversed(states):
        press_key(qtbot, window, KEY.Key_Z, CTRL)
        assert editor.document == state
    for _ in states:
        press_key(qtbot, window, KEY.Key_Z, CTRL | SHIFT)
    assert editor.document == final_document


def test_undo_activates_affected_scene(qtbot, open_window):
    window = open_window()
    press_key(qtbot, window, KEY.Key_T, CTRL)
    window.editor.set_field(DEGREE_PATH, 8)
    qtbot.mouseClick(window.scene_tabs, LEFT_BUTTON, pos=window.scene_tabs.tabRect(0).center())
    assert read_degree(window) == 3
    window.editor.undo()
    assert (
        window.editor.scene_index == window.scene_tabs.currentIndex() == 1
        and read_degree(window) == 3
    )


def test_zoom_preserves_redo_and_selection_adds_no_undo_step(qtbot, open_window):
    window = open_window(learners=[{}, {}])
    window.editor.set_field(DEGREE_PATH, 9)
    press_key(qtbot, window, KEY.Key_Z, CTRL)
    qtbot.mouseClick(find_control(window, "learners.1"), LEFT_BUTTON)
    assert (
        window.editor.scene.focused_learner_index == 1 and not window.commands["undo"].isEnabled()
    )
    qtbot.keyClick(window.workspace.plot, KEY.Key_Plus)
    assert window.editor.scene.view.x
    press_key(qtbot, window, KEY.Key_Z, CTRL | SHIFT)
    assert read_degree(window) == 9
