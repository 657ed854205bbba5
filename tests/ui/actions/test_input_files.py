"""No export or save from the window replaces a file that the window has read."""

import os

import pytest
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication
from support.driver import answer_message_boxes, wait_until_idle

from engine.core.errors import Refusal
from fdgui.export.options import ExportOptions
from fdgui.ui.dialogs.export_targets import FIGURE_TARGET, GIF_TARGET, PAGES_TARGET
from fdgui.ui.dialogs.figure_exporter import ExportSettings
from fdgui.ui.dialogs.import_dialog import ImportDialog

TABLE_TEXT = "x,y\n1,2\n2,4\n3,7\n4,6\n5,1\n"


def export_figure(window, target, path):
    wait_until_idle(window)
    exporter = window.figure_export_controller._create_exporter(ExportOptions())
    exporter.save_to_path(window, target, ExportSettings(), path, "")


def test_imported_table_is_not_replaced(open_window, tmp_path, document_path):
    def accept_dialog():
        dialog = QApplication.activeModalWidget()
        if isinstance(dialog, ImportDialog) and not dialog.is_busy:
            dialog.accept()

    (table_path := tmp_path / "mine.csv").write_text(TABLE_TEXT)
    window, poll_timer = open_window(), QTimer(interval=10)
    poll_timer.timeout.connect(accept_dialog)
    poll_timer.start()
    window.import_controller.import_table(table_path)
    poll_timer.stop()
    os.link(table_path, document_path)
    for command_name in ("save_sample", "save_risks", "save"):
        with answer_message_boxes("OK") as messages:
            window.commands[command_name].trigger()
        assert "was imported" in messages[0]
    os.link(table_path, figure_path := tmp_path / "01-scene.png")
    for target in (FIGURE_TARGET, GIF_TARGET, PAGES_TARGET, "png"):
        with pytest.raises(Refusal, match="was imported"):
            export_figure(window, target, tmp_path if target == "png" else figure_path)
    assert {path.read_text() for path in (table_path, document_path, figure_path)} == {TABLE_TEXT}


def test_opened_figure_is_replaceable_only_after_saving(open_window, tmp_path, document_path):
    window, figure_path = open_window(), tmp_path / "figure.png"
    export_figure(window, FIGURE_TARGET, figure_path)
    window.file_controller.open_file(figure_path)
    with pytest.raises(Refusal, match="was read from"):
        export_figure(window, FIGURE_TARGET, figure_path)
    assert window.file_controller.save_document() and document_path.exists()
    export_figure(window, FIGURE_TARGET, figure_path)
