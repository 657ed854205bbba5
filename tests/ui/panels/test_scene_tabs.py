"""Renaming and reordering of scene tabs."""

from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtWidgets import QApplication, QLineEdit
from support.driver import press_key

LEFT_BUTTON = Qt.MouseButton.LeftButton
CTRL = Qt.KeyboardModifier.ControlModifier
KEY = Qt.Key


def test_scenes_can_be_renamed_and_reordered_by_drag(qtbot, open_window):
    window = open_window()
    press_key(qtbot, window, KEY.Key_T, CTRL)

    def rename_scene():
        dialog = QApplication.activeModalWidget()
        qtbot.keyClicks(dialog.findChild(QLineEdit), "R&D <i>two")
        qtbot.keyClick(dialog, KEY.Key_Return)

    QTimer.singleShot(0, rename_scene)
    press_key(qtbot, window, KEY.Key_F2)
    tabs = window.scene_tabs
    assert tabs.tabText(1) == "2  R&&D <i>two"
    start = tabs.tabRect(1).center()
    qtbot.mousePress(tabs, LEFT_BUTTON, pos=start)
    for x in range(start.x(), 0, -15):
        qtbot.mouseMove(tabs, QPoint(x, start.y()))
    qtbot.mouseRelease(tabs, LEFT_BUTTON, pos=QPoint(2, start.y()))
    assert [scene.title for scene in window.editor.document.scenes] == ["R&D <i>two", ""]
    assert window.editor.scene_index == 0 and tabs.tabText(0).startswith("1  R")
