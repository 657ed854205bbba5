"""Keyboard navigation, shortcuts, focus indicators and accessible names."""

import re

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractButton, QApplication, QWidget
from support.driver import find_control, wait_until_idle


def test_menu_mnemonics_are_unique(open_window):
    for name, menu in open_window().commands.menus.items():
        mnemonics = re.findall(r"&(\w)", " ".join(item.text() for item in menu.actions()).lower())
        assert len(set(mnemonics)) == len(mnemonics), name


@pytest.mark.parametrize(
    "fields", [{}, {"task": "density", "view": {"repeat": True}, "study": {"repeats": 2}}]
)
def test_focusable_widgets_have_accessible_names(open_window, fields):
    for widget in open_window(**fields).findChildren(QWidget):
        is_internal = widget.objectName().startswith("qt_") or widget.focusProxy()
        if (
            widget.isVisible()
            and widget.focusPolicy() & Qt.FocusPolicy.TabFocus
            and not is_internal
        ):
            text = widget.text() if isinstance(widget, QAbstractButton) else ""
            assert widget.accessibleName() or text, widget


def test_plot_shows_focus_indicator_only_for_tab_focus(open_window):
    window = open_window()
    plot = window.workspace.plot
    plot.clearFocus()
    unfocused_image = plot.grab().toImage()
    plot.setFocus(Qt.FocusReason.TabFocusReason)
    assert plot.grab().toImage() != unfocused_image
    plot.clearFocus()
    plot.setFocus(Qt.FocusReason.MouseFocusReason)
    assert plot.grab().toImage() == unfocused_image


def test_shortcuts_work_while_spin_box_has_focus(qtbot, open_window):
    window = open_window()
    find_control(window, "data.n").setFocus()
    qtbot.keyClick(window.windowHandle(), Qt.Key.Key_N)
    qtbot.keyClick(window.windowHandle(), Qt.Key.Key_D, Qt.KeyboardModifier.ControlModifier)
    assert (window.editor.scene.seed, len(window.editor.scene.learners)) == (2, 2)


@pytest.mark.parametrize("task", ["regression", "density"])
def test_tab_order_matches_layout(qtbot, open_window, task):
    window = open_window(task="quantization")
    window.editor.set_task(task)
    wait_until_idle(window)
    find_control(window, "data.kind").setFocus()
    visited = []
    while len(visited) < 99 and "data.kind" not in visited:
        qtbot.keyClick(QApplication.focusWidget(), Qt.Key.Key_Tab)
        visited.append(QApplication.focusWidget().objectName())
    expected = ["data.n:slider", "data.n", "seed", "learners.0.family.kind", "learners.0.loss.kind"]
    expected += ["view.truth", "plot", "side_plot", "table", "new_sample", "data.kind"]
    assert [name for name in visited if name in expected] == expected
