"""Annotate and rename with the mouse, in the real window."""

import pytest
from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication
from support.driver import Mouse, find_control, wait_until_idle

from fdgui.document.annotations import Labels
from fdgui.export.content import ExportContent
from fdgui.export.options import ExportOptions
from fdgui.figures.grid_header import build_grid_header
from fdgui.figures.inline_tex import mark_tex, unmark_tex


def type_text(window, text, key=Qt.Key.Key_Return):
    line_edit = find_control(window, "inline_editor")
    assert line_edit.isVisible() and line_edit.hasFocus()
    line_edit.setText(text)
    QTest.keyClick(line_edit, key)
    assert not line_edit.isVisible()
    wait_until_idle(window)


def double_click(widget, position):
    window = widget.window()
    QTest.mouseDClick(
        window.windowHandle(), Qt.MouseButton.LeftButton, pos=widget.mapTo(window, position)
    )


def rename_text(window, widget, displayed_text, new_text):
    texts = window.drawing_controller.plot_menus.rename_controller.list_texts(widget)
    box = next(box for box, text in texts if unmark_tex(text.text).startswith(displayed_text))
    double_click(widget, box.center())
    type_text(window, new_text)


def drag_mouse(window, start, dx, dy):
    mouse = Mouse(window.workspace.plot.viewport())
    mouse.press_at(start)
    for _ in range(2):
        mouse.move_by(dx // 2, dy // 2)
    mouse.release_button()
    wait_until_idle(window)


def trigger_context_action(window, position, text):
    viewport = window.workspace.plot.viewport()
    reason = QContextMenuEvent.Reason.Mouse
    QApplication.sendEvent(viewport, QContextMenuEvent(reason, position, position))
    menu = QApplication.activePopupWidget()
    action = next(action for action in menu.actions() if action.text().replace("&", "") == text)
    QTest.mouseClick(menu, Qt.MouseButton.LeftButton, pos=menu.actionGeometry(action).center())
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    QApplication.processEvents()


def test_highlight_snaps_to_a_point_and_can_be_dragged_edited_and_deleted(open_window):
    window = open_window()
    editor, plot, sample = window.editor, window.workspace.plot, window.workspace.snapshot.sample
    point = sample.x[sample.y.argmax(), 0], sample.y.max()
    pixel = plot.map_to_pixel(*point)
    window.commands["annotate.highlight"].trigger()
    drag_mouse(window, pixel + QPoint(1, -2), 0, 0)
    type_text(window, "Ausreißer")
    (annotation,) = editor.scene.annotations
    assert (annotation.kind, annotation.x, annotation.y) == ("highlight", *point)

    double_click(plot.viewport(), pixel)
    type_text(window, "discarded", Qt.Key.Key_Escape)
    assert editor.scene.annotations == (annotation,)

    drag_mouse(window, pixel, 60, 100)
    assert editor.scene.annotations[0].x > point[0] and editor.scene.view.x is None
    editor.undo()
    wait_until_idle(window)
    assert editor.scene.annotations == (annotation,)

    trigger_context_action(window, pixel, "Delete")
    assert editor.scene.annotations == ()


def test_arrow_is_drawn_from_tail_to_tip_and_text_exists_only_while_not_empty(open_window):
    window = open_window()
    editor, plot = window.editor, window.workspace.plot
    window.commands["annotate.arrow"].trigger()
    drag_mouse(window, plot.map_to_pixel(0.5, 0.9), -80, 60)
    type_text(window, "")
    (arrow,) = editor.scene.annotations
    assert (arrow.text_x, arrow.text_y) == pytest.approx((0.5, 0.9), abs=0.02)
    assert arrow.x < arrow.text_x and arrow.y < arrow.text_y

    pixel = plot.map_to_pixel(0.8, 0.2)
    trigger_context_action(window, pixel, "Add Text")
    type_text(window, r"$\sigma$ groß")
    assert [annotation.kind for annotation in editor.scene.annotations] == ["arrow", "text"]
    double_click(plot.viewport(), pixel)
    type_text(window, "")
    assert editor.scene.annotations == (arrow,)

    QTest.mouseMove(window.windowHandle(), plot.mapTo(window, plot.map_to_pixel(arrow.x, arrow.y)))
    QTest.keyClick(plot, Qt.Key.Key_Delete)
    assert editor.scene.annotations == ()


def test_double_click_renames_each_text_and_an_empty_name_restores_it(open_window):
    window = open_window()
    editor, plot = window.editor, window.workspace.plot
    default_title, model = plot.figure.title, window.workspace.snapshot.learner_results[0].model
    for old_text, new_text in [
        (default_title, "Ein Ausreißer"),
        ("x", "Zeit $t$"),
        ("y", "Zeit $t$"),
        ("Sample", "Stichprobe"),
        ("Truth", "Wahrheit"),
        ("Polynomial", "Kubisch $f_3$"),
    ]:
        rename_text(window, plot.viewport(), old_text, new_text)
    assert editor.scene.labels == Labels(
        title="Ein Ausreißer", x="Zeit $t$", y="Zeit $t$", sample="Stichprobe", truth="Wahrheit"
    )
    assert window.workspace.risk_table.table.rows[0][0] == "Kubisch $f_3$"
    assert window.workspace.snapshot.learner_results[0].model is model

    rename_text(window, plot.viewport(), "Ein Ausreißer", "")
    assert plot.figure.title == default_title
    table = window.workspace.risk_table
    double_click(table.viewport(), table.visualItemRect(table.item(0, 0)).center())
    type_text(window, "")
    assert editor.scene.learners[0].name == ""

    side_view = window.workspace.side_pane.grid_view.views[0]
    rename_text(window, side_view.viewport(), side_view.figure.y.label, "Risiko")
    assert side_view.figure.y.label == "Risiko"


def test_double_click_renames_a_class(open_window):
    window = open_window(task="classification")
    rename_text(window, window.workspace.plot.viewport(), "Class 1", "krank")
    assert window.editor.scene.labels.classes == ("", "krank")


def test_side_zoom_and_risk_scale_are_saved_exported_and_undone(open_window):
    window = open_window(view={"picture": "complexity"})
    editor, view = window.editor, window.workspace.side_pane.grid_view.views[0]
    was_log = view.figure.y.log
    QTest.mouseClick(find_control(window, "view.log_risk"), Qt.MouseButton.LeftButton)
    wait_until_idle(window)
    assert view.figure.y.log is editor.scene.view.log_risk is (not was_log)

    default_ranges = view.get_ranges()
    QTest.keyClick(view, Qt.Key.Key_Plus)
    wait_until_idle(window)
    assert view.get_ranges() != default_ranges
    (figure,) = ExportContent.from_scene(
        editor.scene, ExportOptions(plots="both")
    ).side_grid.figures
    assert [*figure.x.range, *figure.y.range] == pytest.approx(sum(view.get_ranges(), ()))
    editor.undo()
    wait_until_idle(window)
    assert view.get_ranges() == default_ranges


def test_a_grid_is_renamed_through_its_header_and_annotated_per_panel(open_window):
    window = open_window(
        task="classification",
        learners=[{}, {"family": {"kind": "neighbours"}}],
        view={"layout": "grid"},
    )
    editor, grid_view = window.editor, window.workspace.main_grid_view
    rename_text(window, grid_view, grid_view.grid.figures[0].title, "Zwei Modelle")
    rename_text(window, grid_view, "Class 0", "gesund")
    rename_text(window, grid_view, "Misclassified", "Fehler")
    rename_text(window, grid_view.views[1].viewport(), "B: ", "$k$ Nachbarn")
    header = build_grid_header(grid_view.grid)
    assert header.title == "Zwei Modelle"
    assert {"gesund", "Fehler"} <= {mark.legend for mark in header.marks}
    assert editor.scene.learners[1].name == "$k$ Nachbarn"
    assert grid_view.grid.figures[1].panel_title.name == mark_tex("B: $k$ Nachbarn")

    pixel = window.workspace.plot.map_to_pixel(0, 0)
    trigger_context_action(window, pixel, "Add Text")
    type_text(window, "hier")
    assert [len(figure.annotations) for figure in grid_view.grid.figures] == [1, 0]
    trigger_context_action(window, pixel, "Show in Every Panel")
    wait_until_idle(window)
    assert [len(figure.annotations) for figure in grid_view.grid.figures] == [1, 1]
