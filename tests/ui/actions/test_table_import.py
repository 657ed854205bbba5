"""Importing tables by drop or paste, and removing them."""

from xml.etree import ElementTree

import pytest
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QApplication
from support.driver import find_control, press_key, wait_until_idle
from support.main_window import make_file_mime_data, send_drop_event

import fdgui
from fdgui.document.serialization import dumps
from fdgui.export.files import save_figure
from fdgui.export.options import ExportOptions

CTRL = Qt.KeyboardModifier.ControlModifier
KEY = Qt.Key


def test_markup_in_pasted_names_is_exported_literally_to_svg(qtbot, open_window, tmp_path):
    names = ["<b>a</b> &c", "$\\frac{x}$ {0}", "<i>u</i>", "%s &amp; v_1"]
    rows = [f"{i},5\t{i * i % 7},25\t{names[2 + i % 2]}" for i in range(12)]
    window = open_window(task="classification")
    QGuiApplication.clipboard().setText("\r\n".join(["\t".join([*names[:2], "kind"]), *rows]))

    def accept_dialog():
        dialog = QApplication.activeModalWidget()
        qtbot.waitUntil(lambda: not dialog.is_busy)
        qtbot.keyClick(dialog, Qt.Key.Key_Return)

    QTimer.singleShot(0, accept_dialog)
    qtbot.keyClick(window.workspace.plot, Qt.Key.Key_V, Qt.KeyboardModifier.ControlModifier)
    wait_until_idle(window)
    assert window.workspace.snapshot.sample.x[3].tolist() == [3.5, 2.25]
    content = window.workspace.build_export_content()
    save_figure(content, ExportOptions(), tmp_path / "a.svg")
    text = "".join(ElementTree.parse(tmp_path / "a.svg").getroot().itertext())
    assert [name for name in names if name not in text] == []


@pytest.mark.parametrize("import_method", ["drop", "paste"])
def test_table_is_imported_by_drop_or_paste(qtbot, open_window, tmp_path, import_method):
    window, table_path = open_window(), tmp_path / "t.csv"
    table_path.write_text(text := "Dose\tEffect\n1,5\t2\n2,5\t4\n3,5\t7\n")

    def accept_dialog():
        if (dialog := QApplication.activeModalWidget()) and dialog.points:
            qtbot.keyClick(dialog, KEY.Key_Return)

    poll_timer = QTimer(interval=10)
    poll_timer.timeout.connect(accept_dialog)
    poll_timer.start()
    if import_method == "drop":
        send_drop_event(window, make_file_mime_data(table_path))
    else:
        QGuiApplication.clipboard().setText(text)
        press_key(qtbot, window, KEY.Key_V, CTRL)
    poll_timer.stop()
    assert window.editor.scene.data.rows.array.tolist() == [[1.5, 2], [2.5, 4], [3.5, 7]]


def test_imported_tables_are_listed_by_name_and_removable(qtbot, open_window):
    window = open_window()
    for name, y in (("a.csv", 0.123456), ("b.csv", 0.654321)):
        points = fdgui.Points.from_arrays([1, 2, 3], [y, 1, 2], task="regression", name=name)
        window.editor.set_imported_data(points, "regression")
    assert "“a.csv” is kept" in find_control(window, "notes").toPlainText()
    source_combo_box = find_control(window, "data.kind")
    assert source_combo_box.currentText() == "b.csv"
    source_combo_box.setFocus()
    press_key(qtbot, window, KEY.Key_Up)
    assert window.editor.scene.data.name == "a.csv"
    for name, digits in (("a.csv", "0.123456"), ("b.csv", "0.654321")):
        assert digits in dumps(window.editor.document)
        window.commands.menus["file"].aboutToShow.emit()
        find_control(window, "remove_table").actions()[0].trigger()
        assert digits not in dumps(window.editor.document) and source_combo_box.findText(name) < 0
    press_key(qtbot, window, KEY.Key_Z, CTRL)
    assert source_combo_box.findText("b.csv") >= 0
