"""Parsing and committing of text typed into number controls."""

import pytest
from PySide6.QtCore import QLocale, Qt
from support.driver import answer_message_boxes, find_control, press_key
from support.main_window import enter_text

from fdgui.document.serialization import dumps, load

LEFT_BUTTON = Qt.MouseButton.LeftButton
CTRL = Qt.KeyboardModifier.ControlModifier
KEY = Qt.Key


def type_sample_size(qtbot, window, text):
    spin_box = find_control(window, "data.n")
    spin_box.setFocus()
    spin_box.selectAll()
    qtbot.keyClicks(spin_box, text)


def test_decimal_comma_locale_input_is_parsed(qtbot, open_window):
    QLocale.setDefault(QLocale(QLocale.Language.German))
    try:
        window = open_window()
        sigma_spin_box = find_control(window, "data.noise.sigma")
        n_spin_box = find_control(window, "data.n")
        assert sigma_spin_box.text() == "0.3"
        for spin_box, text in ((sigma_spin_box, "1,25"), (n_spin_box, "1.500")):
            spin_box.selectAll()
            qtbot.keyClicks(spin_box, text)
            qtbot.keyClick(spin_box, Qt.Key.Key_Return)
        assert (
            "sigma = 1.25" in dumps(window.editor.document) and window.editor.scene.data.n == 1500
        )
    finally:
        QLocale.setDefault(QLocale.system())


def test_pending_input_is_committed_before_command_tab_switch_or_close(
    qtbot, open_window, document_path
):
    window = open_window()
    type_sample_size(qtbot, window, "55")
    press_key(qtbot, window, KEY.Key_Escape)
    press_key(qtbot, window, KEY.Key_Return)
    assert not window.isWindowModified()
    type_sample_size(qtbot, window, "77")
    press_key(qtbot, window, KEY.Key_S, CTRL)
    assert load(document_path).scenes[0].data.n == 77
    press_key(qtbot, window, KEY.Key_T, CTRL)
    type_sample_size(qtbot, window, "88")
    press_key(qtbot, window, KEY.Key_PageUp)
    type_sample_size(qtbot, window, "99")
    qtbot.mouseClick(window.scene_tabs, LEFT_BUTTON, pos=window.scene_tabs.tabRect(1).center())
    window.workspace.plot.setFocus()
    assert [scene.data.n for scene in window.editor.document.scenes] == [99, 88]
    window.file_controller.save_document()
    type_sample_size(qtbot, window, "11")
    window.is_interactive = True
    with answer_message_boxes("Save"):
        window.close()
    assert load(document_path).scenes[1].data.n == 11


@pytest.mark.parametrize(("text", "n"), [("1e3", 1000), ("2,500", 2500), ("1", 2), ("many", 30)])
def test_integer_input_is_parsed_clamped_or_reverted(qtbot, open_window, text, n):
    window = open_window()
    qtbot.keyClick(
        find_control(window, "data.n"), Qt.Key.Key_A, Qt.KeyboardModifier.ControlModifier
    )
    qtbot.keyClick(find_control(window, "data.n"), Qt.Key.Key_Backspace)
    enter_text(qtbot, find_control(window, "data.n"), text)
    assert window.editor.scene.data.n == n
