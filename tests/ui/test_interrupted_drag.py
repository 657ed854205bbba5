"""A drag ends cleanly when a command, a dialog or a change to its widget interrupts it."""

from copy import replace

import numpy as np
import pytest
from PySide6.QtCore import QEvent, QPoint, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMessageBox
from support.driver import (
    Mouse,
    answer_message_boxes,
    find_control,
    find_slider_handle,
    press_key,
    select_option,
    wait_until_idle,
)
from support.view_comparison import list_stale_views

CONTROL = Qt.KeyboardModifier.ControlModifier
SIGMA_SLIDER = "data.noise.sigma:slider"


def start_drag(window, source):
    """Press and move the drag source named `source`. Return its widget and the mouse."""
    if source in ("handle", "stroke"):
        widget = find_control(window, "side_plot" if source == "handle" else "plot")
        if source == "stroke":
            window.commands["draw.spray"].trigger()
            wait_until_idle(window)
        x = 3 if source == "handle" else 0.5
        mouse = Mouse(widget.viewport())
        mouse.press_at(widget.map_to_pixel(x, np.mean(widget.get_ranges()[1])))
    else:
        widget = find_control(window, source)
        mouse = Mouse(widget)
        mouse.press_at(find_slider_handle(widget))
    initial_scene = window.editor.scene
    mouse.move_by(-40 if source == "view.candidate" else 40)
    assert window.editor.scene != initial_scene
    return widget, mouse


def check_drag_has_ended(window, mouse):
    """Check that the rest of the gesture edits nothing, and that the axes and Undo work."""
    editor, scene = window.editor, window.editor.scene
    assert window.workspace.state.drag is None
    mouse.move_by(15)
    QTest.qWait(120)  # longer than the spray interval
    mouse.release_button()
    assert editor.scene == scene
    editor.draw_new_sample()
    second_scene = editor.scene
    editor.draw_new_sample()
    editor.undo()
    assert editor.scene == second_scene
    wait_until_idle(window)
    assert list_stale_views(window.workspace, editor.scene, 30) == []


def test_task_shortcut_during_slider_drag_unfreezes_axes_and_is_its_own_undo_step(
    qtbot, open_window
):
    window = open_window()
    initial_scene = window.editor.scene
    _, mouse = start_drag(window, SIGMA_SLIDER)
    dragged_scene = window.editor.scene
    press_key(qtbot, window, Qt.Key.Key_2, CONTROL)
    mouse.release_button()
    select_option(window, "data.kind", "penguins")
    wait_until_idle(window)
    assert list_stale_views(window.workspace, window.editor.scene, 30) == []
    for _ in range(2):
        press_key(qtbot, window, Qt.Key.Key_Z, CONTROL)
    assert window.editor.scene == dragged_scene
    press_key(qtbot, window, Qt.Key.Key_Z, CONTROL)
    assert window.editor.scene == initial_scene


@pytest.mark.parametrize("source", [SIGMA_SLIDER, "handle", "stroke"])
@pytest.mark.parametrize(
    "interruption", ["task", "scene", "undo", "new", "dialog", "menu", "hide", "disable", "ungrab"]
)
def test_interruption_ends_drag(qtbot, open_window, source, interruption):
    window = open_window()
    window.editor.add_scene()
    wait_until_idle(window)
    widget, mouse = start_drag(window, source)
    match interruption:
        case "task":
            press_key(qtbot, window, Qt.Key.Key_3, CONTROL)
        case "scene":
            window.editor.select_scene(0)
        case "undo":
            press_key(qtbot, window, Qt.Key.Key_Z, CONTROL)
        case "new":
            with answer_message_boxes("Don't Save"):
                press_key(qtbot, window, Qt.Key.Key_N, CONTROL)
        case "dialog":
            message_box = QMessageBox(window)
            QTimer.singleShot(0, message_box.accept)
            message_box.exec()
        case "menu":
            window.commands.menus["file"].popup(QPoint())
            window.commands.menus["file"].close()
        case "hide":
            widget.hide()
            widget.show()
        case "disable":
            widget.setEnabled(False)
            widget.setEnabled(True)
        case "ungrab":
            QApplication.sendEvent(widget, QEvent(QEvent.Type.UngrabMouse))
    check_drag_has_ended(window, mouse)


def test_removing_dragged_control_ends_drag(open_window):
    window = open_window()
    _, mouse = start_drag(window, SIGMA_SLIDER)
    window.editor.replace_scene(replace(window.editor.scene, controls=("data.n",)))
    check_drag_has_ended(window, mouse)


def test_playback_slider_does_not_edit_next_scene(qtbot, open_window):
    window = open_window(task="quantization", learners=[{"family": {"k": 5}}])
    window.editor.add_scene()
    wait_until_idle(window)
    slider = find_control(window, "view.candidate")
    mouse = Mouse(slider)
    mouse.press_at(find_slider_handle(slider))
    press_key(qtbot, window, Qt.Key.Key_PageUp)
    mouse.move_by(-slider.width() // 2)
    assert not slider.isSliderDown()
    assert (window.editor.scene_index, window.editor.scene.view.candidate) == (0, None)
    check_drag_has_ended(window, mouse)


def test_step_button_stops_repeating_when_hidden(open_window):
    window = open_window(task="quantization")
    button = find_control(window, "player.back")
    mouse = Mouse(button)
    mouse.press_at(button.rect().center())
    assert button.isDown()
    window.workspace.playback_bar.hide()
    assert not button.isDown()
    mouse.release_button()


def test_brush_size_shortcut_does_not_end_stroke(qtbot, open_window):
    window = open_window()
    _, mouse = start_drag(window, "stroke")
    press_key(qtbot, window, Qt.Key.Key_BracketRight)
    assert find_control(window, "draw.brush").value() == 30
    mouse.move_by(30)
    mouse.release_button()
    window.editor.undo()
    assert not window.editor.scene.edits


def test_slider_that_removes_itself_ends_a_drag_begun_without_the_mouse(open_window):
    window = open_window(repetition=3)
    slider = find_control(window, "repetition:slider")
    slider.setSliderDown(True)
    assert window.workspace.state.drag
    slider.setValue(slider.minimum())
    assert window.editor.scene.repetition == 0
    assert not window.workspace.state.drag
