"""Presentation mode."""

from PySide6.QtCore import Qt
from support.driver import find_control, press_key, wait_until, wait_until_idle

KEY = Qt.Key


def press_and_wait(qtbot, window, key):
    qtbot.keyClick(window.focusWidget(), key)
    wait_until_idle(window)


def test_repeated_escape_from_presentation_does_not_stop_computation(qtbot, open_window):
    window = open_window()
    window.commands["present"].trigger()
    for _ in range(2):
        press_key(qtbot, window, Qt.Key.Key_Escape)
        window.workspace.refresh_scene()
    assert (
        not window.presentation_bar.is_presenting
        and window.commands["stop_computing"].shortcut().isEmpty()
    )
    wait_until(lambda: not window.commands["stop_computing"].shortcut().isEmpty(), 10)


def test_presentation_is_controlled_by_keyboard(qtbot, open_window):
    window = open_window(title="One", controls=["data.n"], view={"truth": False})
    window.editor.add_scene()
    window.editor.set_field("title", "Two")
    window.editor.select_scene(0)
    press_and_wait(qtbot, window, KEY.Key_F5)
    assert window.isFullScreen() and not window.commands.toolbar.isVisible()
    assert "sin" not in window.workspace.plot.figure.title

    find_control(window, "data.n:slider").setFocus()
    for _ in range(2):  # on the last scene, Page Down must not reach the slider
        press_and_wait(qtbot, window, KEY.Key_PageDown)
    assert find_control(window, "slide_title").text() == "Two" and window.editor.scene.data.n == 30
    press_and_wait(qtbot, window, KEY.Key_T)
    press_and_wait(qtbot, window, KEY.Key_N)
    assert "sin(2πx)" in window.workspace.plot.figure.title and window.editor.scene.seed == 2
    press_and_wait(qtbot, window, KEY.Key_PageUp)
    assert window.editor.scene_index == 0
    press_and_wait(qtbot, window, KEY.Key_Escape)
    assert not window.isFullScreen() and window.commands.toolbar.isVisible()
