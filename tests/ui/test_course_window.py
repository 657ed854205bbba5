"""Following a lesson in the window: questions, navigation, links and help."""

import re

import pytest
from PySide6.QtCore import QPoint
from support.driver import answer_message_boxes, find_control, wait_until, wait_until_idle
from support.main_window import LEFT_BUTTON, REGRESSION_POINTS

import fdgui
from fdgui.document.glossary import find_entries
from fdgui.ui.dialogs.help_windows import GlossaryWindow
from fdgui.ui.lesson_progress import count_seen_scenes

QUESTION = {
    "text": "Which fits the sample better?",
    "measure": "empirical_risk",
    "choices": [{"text": f"Degree {d}", "set": [f"learners.0.family.degree={d}"]} for d in (1, 5)],
    "explanation": "The sets are nested.",
}


def click_text(qtbot, view, text):
    cursor = view.document().find(text)
    cursor.setPosition(cursor.selectionStart() + 1)
    qtbot.mouseClick(view.viewport(), LEFT_BUTTON, pos=view.cursorRect(cursor).center())


def read_feedback(window):
    wait_until_idle(window)
    return find_control(window, "question.feedback").toPlainText()


def test_question_is_graded_on_original_scene(qtbot, open_window):
    window = open_window(question=QUESTION)
    expected_risk = fdgui.fit(fdgui.experiment(learners=[{"family": {"degree": 1}}]))
    window.editor.set_field("data.noise.sigma", 3.0)
    button = find_control(window, "question.choice.0")
    qtbot.mouseClick(button, LEFT_BUTTON)
    assert read_feedback(window).startswith("Incorrect.")
    displayed_risk = float(button.accessibleName().split()[-1])
    assert displayed_risk == pytest.approx(expected_risk.learners[0].empirical_risk, rel=0.01)
    qtbot.mouseClick(find_control(window, "question.choice.1"), LEFT_BUTTON)
    assert read_feedback(window).startswith("Correct.")
    assert read_feedback(window).endswith("The sets are nested.")


def test_grading_stops_at_timeout(qtbot, open_window, monkeypatch):
    monkeypatch.setattr("fdgui.ui.panels.question_card.GRADING_TIMEOUT", -1)
    window = open_window(question=QUESTION)
    qtbot.mouseClick(find_control(window, "question.choice.0"), LEFT_BUTTON)
    assert "cannot be checked" in read_feedback(window)


def test_first_launch_leads_through_first_lesson(qtbot, open_window):
    window = open_window()
    window.lesson_controller.offer_first_lesson()
    qtbot.mouseClick(find_control(window, "start.open"), LEFT_BUTTON)
    document = fdgui.lesson("overfitting")
    window.lesson_controller.offer_first_lesson()
    assert not find_control(window, "start").isVisible()
    for _ in range(sum(scene.step_count for scene in document.scenes)):
        assert window.file_controller.lesson_name == "overfitting"
        qtbot.mouseClick(find_control(window, "lesson.continue"), LEFT_BUTTON)
    assert window.file_controller.lesson_name == fdgui.lesson_names()[1]
    assert count_seen_scenes("overfitting") == len(document.scenes)
    assert count_seen_scenes(fdgui.lesson_names()[1]) == 1


def test_only_authored_changes_to_lesson_prompt_to_save(qtbot, open_window):
    window = open_window()
    window.lesson_controller.open_lesson("example-2.7")
    editor, original_scene = window.editor, window.editor.scene
    editor.set_field("data.n", 77)
    editor.set_task("classification")
    assert not window.sidebar.notes_view.isVisible()
    editor.set_task("regression")
    assert editor.scene.notes == original_scene.notes and not window.isWindowModified()
    for edits in ({"notes": "Mine"}, {"data": REGRESSION_POINTS}):
        editor.apply_edits(edits)
        with answer_message_boxes("Cancel"):
            assert not window.file_controller.confirm_close()
        qtbot.mouseClick(find_control(window, "lesson.reset"), LEFT_BUTTON)
        assert editor.scene == original_scene


def test_table_cell_opens_linked_scene(qtbot, open_window):
    window = open_window(notes="|a|b|\n|-|-|\n|[one](lesson:no/1)|[two](lesson:example-2.7/2)|")
    click_text(qtbot, window.sidebar.notes_view, "one")
    assert window.file_controller.lesson_name is None
    click_text(qtbot, window.sidebar.notes_view, "two")
    assert (window.file_controller.lesson_name, window.editor.scene_index) == ("example-2.7", 1)


def test_glossary_opens_from_notes_formula_and_table(qtbot, open_window):
    window = open_window(notes="This is overfitting.")
    workspace = window.workspace
    click_text(qtbot, window.sidebar.notes_view, "overfitting")
    browser = find_control(window, "glossary.text")
    assert browser.toPlainText().startswith("Overfitting")
    qtbot.mouseClick(workspace.formula_strip, LEFT_BUTTON)
    assert "Empirical risk" in browser.toPlainText()
    header = workspace.risk_table.horizontalHeader()
    position = QPoint(header.sectionViewportPosition(2) + 20, 5)
    qtbot.mouseClick(header.viewport(), LEFT_BUTTON, pos=position)
    wait_until(lambda: browser.toPlainText().startswith("True risk"), 5)
    assert all(find_entries(column.title) for column in workspace.risk_table.table.columns)
    window.findChild(GlossaryWindow).close()


def test_acronym_is_linked_only_in_upper_case(open_window):
    window = open_window(notes="The map shows MAP.")
    html = window.sidebar.notes_view.toHtml()
    assert re.findall(r"<a href.*?>(\w+)</span></a>", html) == ["MAP"]


def test_manual_lists_developer_pages_last(open_window):
    window = open_window()
    window.commands["manual"].trigger()
    page_list = find_control(window, "manual.pages")
    titles = [page_list.item(row).text() for row in range(page_list.count())]
    assert titles[0] == "A ten-minute tour"
    assert set(titles[-3:]) == {"Architecture", "Adding a family", "Performance"}
    page_list.window().close()


def test_manual_search_shows_matching_page(qtbot, open_window):
    window = open_window()
    window.commands["manual"].trigger()
    find_control(window, "manual.search").setText("Predict, then reveal")
    browser = find_control(window, "manual.text")
    assert browser.textCursor().selectedText().casefold() == "predict, then reveal"
    browser.window().close()
