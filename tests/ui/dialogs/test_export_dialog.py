"""Exporting figures from the main window."""

import time
from xml.etree import ElementTree

import numpy as np
import pytest
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QGuiApplication, QImage
from PySide6.QtWidgets import QApplication, QProgressDialog, QPushButton
from support.driver import (
    answer_message_boxes,
    find_control,
    select_option,
    wait_until,
    wait_until_idle,
)

from fdgui.ui.app_storage import open_settings
from fdgui.ui.dialogs.figure_exporter import ExportSettings, FigureExporter

IMPORTED_DATA = {
    "kind": "points",
    "name": "secret.csv",
    "output": "y",
    "rows": "0 1\n1 3\n2 2\n3 5\n4 4",
}
LEFT_BUTTON = Qt.MouseButton.LeftButton


def run_in_export_dialog(window, callback, command="export"):
    """Trigger `command`, call `callback(dialog)` once the preview is ready, return its result."""
    results, deadline = [], time.perf_counter() + 30

    def run_callback():
        dialog = QApplication.activeModalWidget()
        try:
            wait_until(lambda: not find_control(dialog, "export.preview").pixmap().isNull(), 10)
            results.append(callback(dialog))
        finally:
            dialog.close()

    def run_when_idle():
        dialog = QApplication.activeModalWidget()
        is_ready = dialog and dialog.windowTitle() == "Export" and not dialog._is_busy
        if is_ready or time.perf_counter() > deadline:
            run_callback()
        else:
            QTimer.singleShot(5, run_when_idle)

    QTimer.singleShot(0, run_when_idle)
    window.commands[command].trigger()
    return results[0]


def read_svg_texts(path):
    return [node.text for node in ElementTree.parse(path).findall(".//{*}text")]


def test_export_options_persist_except_include_data(open_window, tmp_path):
    def drive_dialog(dialog):
        select_option(dialog, "export.theme", "dark")
        select_option(dialog, "export.size", "column")
        find_control(dialog, "export.own_data").setChecked(True)
        dialog.save_to(tmp_path / "a.svg")

    run_in_export_dialog(open_window(data=IMPORTED_DATA), drive_dialog)
    options = ExportSettings.load_last_used().options
    assert (options.theme, options.size, options.own_data) == ("dark", "column", False)
    assert "secret.csv" in "".join(read_svg_texts(tmp_path / "a.svg"))


def test_export_preserves_side_plot_zoom(qtbot, open_window):
    window = open_window()
    plot = find_control(window, "side_plot")
    initial_ranges = plot.get_ranges()
    qtbot.keyClick(plot, Qt.Key.Key_Plus)
    wait_until_idle(window)
    (side_figure,) = window.workspace.build_export_content().side_grid.figures
    assert (side_figure.x.range, side_figure.y.range) == plot.get_ranges() != initial_ranges


def test_stopped_study_is_labelled_unfinished(open_window, tmp_path):
    window = open_window(learners=[{"loss": {"kind": "absolute"}}], study={"repeats": 10_000})
    window.editor.set_field("view.repeat", True)
    wait_until(lambda: window.workspace.study_result)
    window.workspace.stop_computation()
    run_in_export_dialog(window, lambda dialog: dialog.save_to(tmp_path / "a.svg"))
    assert any(text.startswith("Unfinished study") for text in read_svg_texts(tmp_path / "a.svg"))


def test_stale_plot_is_recomputed_before_export(open_window, tmp_path):
    window = open_window()
    window.editor.set_field("data.n", 77)
    window.workspace.stop_computation()
    run_in_export_dialog(window, lambda dialog: dialog.save_to(tmp_path / "a.svg"))
    assert "n = 77" in "".join(read_svg_texts(tmp_path / "a.svg"))


@pytest.mark.parametrize("fields", [{}, {"data": IMPORTED_DATA}])
def test_window_export_requires_include_data_for_imported_table(open_window, tmp_path, fields):
    def drive_dialog(dialog):
        select_option(dialog, "export.plots", "window")
        dialog.save_to(tmp_path / "a.png")
        return find_control(dialog, "export.problem").text()

    status_message = run_in_export_dialog(open_window(**fields), drive_dialog)
    assert ("Include my data" in status_message) == bool(fields)
    assert QImage(tmp_path / "a.png").width() == (0 if fields else 1920)


def test_unwritable_path_is_reported(open_window, tmp_path):
    def drive_dialog(dialog):
        dialog.save_to(tmp_path / "missing" / "a.pdf")
        return find_control(dialog, "export.problem").text()

    assert "could not be written" in run_in_export_dialog(open_window(), drive_dialog, "export_all")


def test_directory_export_prompts_before_overwriting(open_window, tmp_path):
    existing_path = tmp_path / "01-scene.svg"
    existing_path.write_text("mine")

    def drive_dialog(dialog):
        select_option(dialog, "export.what", "svg")
        with answer_message_boxes("Cancel", "Replace"):
            dialog.save_to(tmp_path)
            text_after_cancel = existing_path.read_text()
            dialog.save_to(tmp_path)
        return text_after_cancel

    assert run_in_export_dialog(
        open_window(), drive_dialog
    ) == "mine" and "Sample" in read_svg_texts(existing_path)


def test_cancelled_export_writes_no_file(open_window, tmp_path):
    def cancel_export():
        if isinstance(progress_dialog := QApplication.activeModalWidget(), QProgressDialog):
            progress_dialog.findChild(QPushButton).click()

    def drive_dialog(dialog):
        poll_timer = QTimer(interval=5, timeout=cancel_export)
        poll_timer.start()
        dialog.save_to(tmp_path / "a.gif")
        poll_timer.stop()
        return find_control(dialog, "export.problem").text()

    assert "Cancelled" in run_in_export_dialog(open_window(), drive_dialog, "export_gif")
    assert not list(tmp_path.iterdir())


def test_exported_figure_opens_as_original_scene(open_window, tmp_path):
    first_window, second_window = open_window(seed=41), open_window()
    first_window.activateWindow()
    run_in_export_dialog(first_window, lambda dialog: dialog.save_to(tmp_path / "a.png"))
    second_window.file_controller.open_file(tmp_path / "a.png")
    wait_until_idle(second_window)
    assert second_window.editor.scene == first_window.editor.scene


def test_saved_and_copied_images_use_selected_size(qtbot, open_window, tmp_path):
    window = open_window()

    def set_size_and_save():
        dialog = QApplication.activeModalWidget()
        find_control(dialog, "export.width").setValue(900)
        find_control(dialog, "export.height").setValue(700)
        dialog.save_to(tmp_path / "figure.png")
        dialog.close()

    QTimer.singleShot(0, set_size_and_save)
    qtbot.mouseClick(find_control(window, "export"), LEFT_BUTTON)
    qtbot.mouseClick(find_control(window, "copy"), LEFT_BUTTON)
    saved, copied = QImage(tmp_path / "figure.png"), QGuiApplication.clipboard().image()
    QGuiApplication.clipboard().clear()
    assert saved.size().toTuple() == (900, 700)
    assert np.array_equal(copied.convertToFormat(saved.format()).constBits(), saved.constBits())


def test_closed_dialog_does_not_start_pending_preview(qtbot, open_window, monkeypatch):
    preview_calls = []

    def drive_dialog(dialog):
        monkeypatch.setattr(
            FigureExporter, "build_preview", lambda *args: preview_calls.append(args)
        )
        select_option(dialog, "export.theme", "dark")
        dialog.close()
        qtbot.wait(30)

    run_in_export_dialog(open_window(), drive_dialog)
    assert preview_calls == []


def test_theme_stored_under_its_former_key_is_loaded(qapp):
    open_settings().setValue("export", '{"options":{"paper":"dark"}}')
    assert ExportSettings.load_last_used().options.theme == "dark"
