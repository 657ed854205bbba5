"""Queries and simulated input shared by the tests of the main window."""

from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication
from support.driver import find_control

import fdgui

DEGREE_PATH = "learners.0.family.degree"
LEFT_BUTTON = Qt.MouseButton.LeftButton
REGRESSION_POINTS = fdgui.Points.from_arrays([1, 2, 3, 4], [0.1, 1 / 3, 2, 1e-9], task="regression")


def read_degree(window):
    return window.editor.scene.learners[0].family.order


def send_drop_event(window, mime_data):
    position = QPointF(600, 300)
    drop_action = Qt.DropAction.CopyAction
    modifiers = Qt.KeyboardModifier.NoModifier
    for event_class in (QDragEnterEvent, QDropEvent):
        QApplication.sendEvent(
            window, event_class(position, drop_action, mime_data, LEFT_BUTTON, modifiers)
        )
    QApplication.processEvents()


def make_file_mime_data(*paths):
    mime_data = QMimeData()
    mime_data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
    return mime_data


def read_notes(window):
    return find_control(window, "notes").toPlainText()


def list_legend_labels(window):
    return [
        mark.legend
        for mark in window.workspace.plot.figure.marks
        if mark.legend not in ("", "Sample")
    ]


def enter_text(qtbot, widget, text):
    qtbot.keyClick(widget, Qt.Key.Key_A, Qt.KeyboardModifier.ControlModifier)
    qtbot.keyClicks(widget, text)
    qtbot.keyClick(widget, Qt.Key.Key_Return)
