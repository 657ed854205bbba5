"""The Columns button changes the inputs and the output without importing again."""

from support.driver import find_control, wait_until_idle
from support.import_dialog import accept_import_dialog
from support.tables import build_sales_csv

import fdgui


def test_columns_change_from_retained_table_and_then_from_saved_columns(open_window, tmp_path):
    (path := tmp_path / "sales.csv").write_text(build_sales_csv(), "utf-8")
    window = open_window()
    assert not find_control(window, "data:columns").isVisible()
    with accept_import_dialog():
        window.import_controller.import_table(path)
    path.unlink()
    window.editor.set_field("data.missing", "drop")
    imported_scene = window.editor.scene
    assert "8 rows with a missing value left out" in find_control(window, "data:credit").text()

    with accept_import_dialog("Visits") as offered_names:
        find_control(window, "data:columns").click()
    scene = window.editor.scene
    assert len(offered_names) == 10
    assert (scene.data.inputs, scene.data.output) == (("Region", "Member", "Age"), "Visits")
    assert (scene.data.missing, scene.own_data) == ("drop", ())
    fdgui.save(window.editor.document, document_path := tmp_path / "sales.toml")
    assert "Price" not in document_path.read_text("utf-8")
    window.commands["undo"].trigger()
    assert window.editor.scene == imported_scene

    window = open_window()
    window.file_controller.open_file(document_path)
    with accept_import_dialog("Age") as offered_names:
        find_control(window, "data:columns").click()
    wait_until_idle(window)
    assert offered_names == ["Region", "Member", "Age", "Visits"]
    assert (window.editor.scene.data.output, window.editor.scene.data.left_out) == ("Age", 8)
