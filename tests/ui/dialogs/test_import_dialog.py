"""The table import dialog."""

import gc
import threading

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QComboBox, QDialog, QLabel, QProgressBar
from support.driver import find_control, wait_until
from support.workbooks import save_workbook

from engine.core.progress import checkpoint
from fdgui.ui.dialogs.import_dialog import ImportDialog
from fdgui.ui.jobs import table_importer

BIRDS_CSV = (
    "Survey\n\nwing;mass;beak;<b>kind</b>\n"
    "1,5;10;7;gull\n2,5;NA;8;tern\n3,5;30;9;gull\n4,5;1.040;6;tern\n"
)


@pytest.fixture
def open_dialog(qtbot):
    def create_dialog(source, task="regression", wait=True):
        dialog = ImportDialog(source, task)
        qtbot.addWidget(dialog)
        dialog.show()
        if wait:
            wait_for_import(dialog)
        return dialog

    # As in the app, the reading thread must not collect Qt objects that other tests dropped.
    was_enabled = gc.isenabled()
    gc.disable()
    yield create_dialog
    if was_enabled:
        gc.enable()


def wait_for_import(dialog):
    wait_until(lambda: not dialog.is_busy, 20)


def get_status(dialog):
    return find_control(dialog, "status").text()


def get_notes(dialog):
    return find_control(dialog, "notes").text()


def select_with_keys(dialog, name, title):
    """Use the arrow keys to select the item of combo box `name` that starts with `title`."""
    combo_box = find_control(dialog, name)
    assert combo_box.isVisible()
    step_count = combo_box.findText(title, Qt.MatchFlag.MatchStartsWith) - combo_box.currentIndex()
    for _ in range(abs(step_count)):
        QTest.keyClick(combo_box, Qt.Key.Key_Down if step_count > 0 else Qt.Key.Key_Up)
    wait_for_import(dialog)
    assert combo_box.currentText().startswith(title)


def toggle_input(dialog, row):
    input_list = find_control(dialog, "inputs")
    input_list.setCurrentRow(row)
    QTest.keyClick(input_list, Qt.Key.Key_Space)
    wait_for_import(dialog)


def read_preview_column(dialog, column):
    preview = find_control(dialog, "preview")
    return [preview.item(row, column).text() for row in range(preview.rowCount())]


def test_selected_columns_are_imported(open_dialog, tmp_path):
    (tmp_path / "birds.csv").write_text(BIRDS_CSV)
    dialog = open_dialog(tmp_path / "birds.csv")
    select_with_keys(dialog, "output", "mass")
    assert get_status(dialog) == "3 points; 1 row with a missing value left out."
    assert read_preview_column(dialog, 1) == ["10", "missing", "30", "1040"]
    assert "“1.040” in row 7 is read as thousands." in find_control(dialog, "notes").text()
    assert find_control(dialog, "header").currentText() == "Automatic: row 3"
    assert find_control(dialog, "separator").currentText() == "Automatic: semicolons"
    assert dialog.points.inputs == ("wing", "beak", "<b>kind</b>")
    toggle_input(dialog, 3)
    QTest.mouseClick(find_control(dialog, "import"), Qt.MouseButton.LeftButton)
    assert dialog.result() == QDialog.DialogCode.Accepted
    assert (dialog.points.name, dialog.points.inputs) == ("birds.csv", ("wing", "beak"))
    assert dialog.points.rows.array.tolist() == [[1.5, 7, 10], [3.5, 9, 30], [4.5, 6, 1040]]


def test_changing_task_updates_output_column(open_dialog):
    dialog = open_dialog(BIRDS_CSV, "density")
    assert not find_control(dialog, "output").isVisible()
    select_with_keys(dialog, "task", "Classification")
    QTest.keyClick(dialog, Qt.Key.Key_Return)
    assert (dialog.result(), dialog.task) == (QDialog.DialogCode.Accepted, "classification")
    assert (dialog.points.output, dialog.points.classes) == ("<b>kind</b>", ("gull", "tern"))


def test_import_requires_at_least_one_input(open_dialog):
    dialog = open_dialog("a,b\n1,2\n3,4\n")
    toggle_input(dialog, 0)
    QTest.keyClick(dialog, Qt.Key.Key_Return)
    assert (get_status(dialog), dialog.isVisible()) == ("Tick at least one input.", True)
    select_with_keys(dialog, "output", "a")
    assert (dialog.points.inputs, dialog.points.output) == (("b",), "a")


@pytest.mark.parametrize(
    ("text", "expected_message", "option", "title", "expected_first_value"),
    [
        ("v\t\n1,234\t\n2,500\t\n", "in the thousands", "decimal", "Comma", 1.234),
        ("v\n1,5\n2,5\n", "one number or two", "separator", "None", 1.5),
        ("x,1\n2,3\n4,5\n6,7\n", "header or data", "header", "Row 1", 2),
        ("v\n07/02/2024\n07/03/2024\n", "month first", "day_first", "Month", 2024.5),
    ],
)
def test_each_ambiguity_is_resolved_by_its_option(
    open_dialog, text, expected_message, option, title, expected_first_value
):
    dialog = open_dialog(text, "density")
    assert expected_message in get_status(dialog)
    assert not find_control(dialog, "import").isEnabled()
    assert read_preview_column(dialog, 0)
    select_with_keys(dialog, option, title)
    assert dialog.points.rows.array[0, 0] == pytest.approx(expected_first_value, abs=0.002)


def test_pasted_decimal_comma_column_requires_explicit_separator(open_dialog):
    dialog = open_dialog("1,5\r\n2,25\r\n3,5\r\n", "density")
    assert "one number or two" in get_status(dialog)
    select_with_keys(dialog, "separator", "None")
    assert dialog.points.rows.array.tolist() == [[1.5], [2.25], [3.5]]


def test_selected_encoding_is_applied(open_dialog, tmp_path):
    (tmp_path / "t.csv").write_bytes("рост,вес\n1,2\n3,4\n".encode("cp1251"))
    dialog = open_dialog(tmp_path / "t.csv")
    assert "not Unicode, so it is read as Windows-1252: “ðîñò”" in get_notes(dialog)
    select_with_keys(dialog, "encoding", "Cyrillic: рост,вес")
    assert (dialog.points.inputs, get_notes(dialog)) == (("рост",), "")


def test_encodings_are_previewed_if_a_byte_is_not_in_the_default(open_dialog, tmp_path):
    (tmp_path / "t.csv").write_bytes("Źródło,y\n1,2\n3,4\n".encode("cp1250"))
    dialog = open_dialog(tmp_path / "t.csv")
    assert "not Unicode" in get_status(dialog) and "ród³o" in get_status(dialog)
    select_with_keys(dialog, "encoding", "Central European: Źródło")
    assert dialog.points.inputs == ("Źródło",)


def test_missing_codes_and_missing_inputs_are_applied(open_dialog):
    dialog = open_dialog("a,b,y\n1.5,7,2\n2.5,M,3\n3.5,8,-1\n4.5,6,5\n5.5,9,4\n")
    assert "“M” is not a number" in get_status(dialog)
    QTest.keyClicks(find_control(dialog, "missing"), "M -1")
    wait_for_import(dialog)
    assert get_status(dialog).startswith("4 points; 1 missing value imputed; 1 row with")
    select_with_keys(dialog, "missing_inputs", "Leave")
    assert get_status(dialog) == "3 points; 2 rows with a missing value left out."


def test_selected_sheet_is_imported(open_dialog, tmp_path):
    sheets = {"First": [[1]], "Second": [["u", "v"], [1, 2], [3, 4]]}
    dialog = open_dialog(save_workbook(tmp_path / "b.xlsx", sheets))
    assert dialog.points is None
    assert not find_control(dialog, "separator").isVisible()
    select_with_keys(dialog, "sheet", "Second")
    assert dialog.points.rows.array.tolist() == [[1, 2], [3, 4]]


def test_invalid_cell_is_selected_in_preview_as_plain_text(open_dialog):
    dialog = open_dialog("x,y\n" + "1,2\n" * 500 + "3,<i>4</i>\n")
    preview = find_control(dialog, "preview")
    assert get_status(dialog).startswith("Row 502, column “y”: “<i>4</i>” is not a number.")
    assert find_control(dialog, "status").textFormat() == Qt.TextFormat.PlainText
    assert preview.item(preview.currentRow(), 1).text() == "<i>4</i>"


def test_missing_file_is_reported_in_status(open_dialog, tmp_path):
    assert "“gone.csv” cannot be read" in get_status(open_dialog(tmp_path / "gone.csv"))


def test_slow_read_shows_progress_and_escape_cancels(open_dialog, qtbot, monkeypatch):
    threads = []

    def read_until_cancelled(source, options):
        threads.append(threading.current_thread())
        for _ in range(10_000):  # 20 s
            checkpoint(0.5)
            threading.Event().wait(0.002)

    monkeypatch.setattr(table_importer, "read_grid", read_until_cancelled)
    dialog = open_dialog(BIRDS_CSV, wait=False)
    progress_bar = dialog.findChild(QProgressBar)
    qtbot.waitUntil(lambda: progress_bar.isVisible() and progress_bar.value() == 25)
    QTest.keyClick(dialog, Qt.Key.Key_Escape)
    assert threads[0] is not threading.main_thread()
    assert not threads[0].is_alive()
    assert (dialog.isVisible(), dialog.points) == (False, None)


def test_dialog_fits_small_screen_and_is_keyboard_accessible(open_dialog):
    names = ",".join(f"{'long name ' * 20}{chr(65 + i)}" for i in range(26))
    dialog = open_dialog(f"{names}\n" + ("1," * 25 + "2\n") * 3)
    assert dialog.width() <= 1366
    assert dialog.height() <= 700
    focus_chain, widget = [], find_control(dialog, "task")
    while widget not in focus_chain:
        focus_chain.append(widget)
        widget = widget.nextInFocusChain()
    tab_stops = [
        w for w in focus_chain if w.isVisible() and w.focusPolicy() & Qt.FocusPolicy.TabFocus
    ]
    assert [w.objectName() for w in tab_stops if w.objectName()] == [
        *("task", "inputs", "output", "header", "separator", "decimal", "day_first"),
        *("row_names", "skip_totals", "missing", "preview", "import"),
    ]
    buddies = {label.buddy() for label in dialog.findChildren(QLabel)}
    assert all(
        combo_box.accessibleName() and combo_box in buddies
        for combo_box in dialog.findChildren(QComboBox)
    )


def test_automatic_options_show_detected_values_after_ambiguity_is_resolved(open_dialog, tmp_path):
    (tmp_path / "t.csv").write_bytes("x;Größe\n1;2,5;9\n2;3,5;8\n3;5,5;7\n".encode("cp1252"))
    dialog = open_dialog(tmp_path / "t.csv")
    assert "row names" in get_status(dialog)
    select_with_keys(dialog, "row_names", "Off")
    select_with_keys(dialog, "output", "Größe")
    assert dialog.points.rows.array[0].tolist() == [1, 2.5]
    assert find_control(dialog, "decimal").currentText() == "Automatic: comma"
    assert find_control(dialog, "encoding").currentText() == "Automatic: Windows-1252"
