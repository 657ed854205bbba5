"""Unexpected exceptions are reported and leave the window usable."""

import re
from pathlib import Path

import pytest
from PySide6.QtGui import QGuiApplication
from support.driver import find_control, wait_until, wait_until_idle
from support.main_window import list_legend_labels, read_notes

import fdgui
from engine.families.polynomial import Polynomial
from fdgui.ui.error_reporter import get_log_path


@pytest.mark.parametrize("origin", ["command", "worker"])
def test_unhandled_exception_is_displayed_logged_and_recoverable(open_window, monkeypatch, origin):
    window = open_window()
    window.editor.set_field("seed", 5)
    window.error_reporter.install_hooks()
    try:
        if origin == "command":
            window.commands.add_action("help", "fault", "Fault", lambda: 1 / 0).trigger()
        else:
            monkeypatch.setattr(Polynomial, "fit", lambda *_: 1 / 0)
            window.editor.set_field("data.n", 50)
        wait_until(lambda: window.error_reporter.message_box)
    finally:
        window.error_reporter.uninstall_hooks()
    next(
        button for button in window.error_reporter.message_box.buttons() if "Copy" in button.text()
    ).click()
    assert "ZeroDivisionError" in QGuiApplication.clipboard().text()
    assert "ZeroDivisionError" in get_log_path().read_text("utf-8")
    monkeypatch.undo()
    window.editor.set_field("data.n", 60)
    wait_until_idle(window)
    assert window.workspace.snapshot.sample.n == 60 and window.editor.scene.seed == 5


def test_every_qt_event_handler_is_guarded():
    """PySide may crash if an exception propagates out of a Qt event handler."""
    for path in Path(fdgui.__file__).parent.rglob("*.py"):
        unguarded_handler_pattern = (
            r"(?<!@report_exceptions\n)    def (\w+Event|event|eventFilter)\("
        )
        assert not re.findall(unguarded_handler_pattern, path.read_text("utf-8")), path


def test_side_plot_exception_preserves_main_plot(open_window, monkeypatch, caplog):
    monkeypatch.setattr(
        "fdgui.figures.view_updates.build_side_pane_content", lambda *_, **__: 1 / 0
    )
    window = open_window()
    assert window.workspace.plot.figure.marks
    assert "ZeroDivisionError" in find_control(window, "notes").toPlainText()


def test_engine_exception_leaves_window_usable(open_window, monkeypatch):
    window = open_window()
    with monkeypatch.context() as patch:
        patch.setattr(Polynomial, "fit", lambda *_: 1 / 0)
        find_control(window, "learners.0.family.degree").setValue(4)
        wait_until_idle(window)
    assert "could not be computed" in read_notes(window)
    find_control(window, "learners.0.family.degree").setValue(5)
    wait_until_idle(window)
    assert list_legend_labels(window)[-1] == "Polynomial, degree 5"
