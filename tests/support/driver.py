"""Helpers that drive the main window in tests and benchmarks."""

import time
from contextlib import contextmanager

from PySide6.QtCore import QEventLoop, QPoint, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMessageBox, QStyle, QStyleOptionSlider, QWidget


def wait_until(condition, timeout=60):
    """Run the event loop until `condition()` is true; raise TimeoutError after `timeout` seconds.

    The loop blocks between events, as it does in the app.
    """
    deadline = time.perf_counter() + timeout
    wakeup_timer = QTimer(interval=20)
    wakeup_timer.start()
    while not condition():
        if time.perf_counter() > deadline:
            raise TimeoutError(f"The condition was still false after {timeout} s.")
        QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)


def wait_until_idle(window, timeout=60):
    """Wait until the plots and the results table reflect the current scene."""

    def is_busy():
        sidebar = window.sidebar
        is_sidebar_busy = sidebar.notes_view.is_typesetting or sidebar.question_card.is_busy
        return window.workspace.is_busy or is_sidebar_busy

    def stays_idle():
        if not is_busy():
            QApplication.processEvents()  # a pending layout may resize the plot, causing a redraw
        return not is_busy()

    wait_until(stays_idle, timeout)


def find_control(window, name):
    widget = window.findChild(QWidget, name)
    assert widget is not None, f"No widget has the object name {name!r}."
    return widget


def press_key(qtbot, window, key, modifiers=Qt.KeyboardModifier.NoModifier):
    window.activateWindow()
    qtbot.waitUntil(window.isActiveWindow)
    qtbot.keyClick(window.focusWidget() or window, key, modifiers)


class Mouse:
    """Sends events through the window, so that Qt selects the receiver as it does for a real mouse.

    Positions are relative to `widget` as it was placed at construction: it may be deleted later.
    """

    def __init__(self, widget):
        self._window_handle = widget.window().windowHandle()
        self._origin = self._position = widget.mapTo(widget.window(), QPoint())

    def press_at(self, position):
        self._position = self._origin + position
        QTest.mousePress(self._window_handle, Qt.MouseButton.LeftButton, pos=self._position)

    def move_by(self, dx, dy=0):
        self._position = self._position + QPoint(dx, dy)
        QTest.mouseMove(self._window_handle, self._position)

    def release_button(self):
        QTest.mouseRelease(self._window_handle, Qt.MouseButton.LeftButton, pos=self._position)


def find_slider_handle(slider):
    """Return the centre of the handle of `slider`, in its own coordinates."""
    option = QStyleOptionSlider()
    slider.initStyleOption(option)
    handle_rect = slider.style().subControlRect(
        QStyle.ComplexControl.CC_Slider, option, QStyle.SubControl.SC_SliderHandle, slider
    )
    return handle_rect.center()


def select_option(window, name, key):
    combo_box = find_control(window, name)
    index = combo_box.findData(key)
    assert index >= 0 and combo_box.model().item(index).isEnabled(), (
        f"{name}: no enabled item {key!r}."
    )
    combo_box.setCurrentIndex(index)


@contextmanager
def answer_message_boxes(*answers):
    """Click the buttons labelled `answers` on successive message boxes; yield the boxes' texts."""
    pending_answers, texts = list(answers), []

    def answer_active_box():
        message_box = QApplication.activeModalWidget()
        if isinstance(message_box, QMessageBox):
            texts.append(message_box.text())
            button_label = pending_answers.pop(0) if pending_answers else None
            buttons = [
                button
                for button in message_box.buttons()
                if button.text().replace("&", "") == button_label
            ]
            if buttons:
                QTest.mouseClick(buttons[0], Qt.MouseButton.LeftButton)
            else:
                message_box.reject()

    poll_timer = QTimer(interval=5)
    poll_timer.timeout.connect(answer_active_box)
    poll_timer.start()
    yield texts
    poll_timer.stop()
    assert len(texts) == len(answers), texts
