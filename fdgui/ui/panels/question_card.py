"""The card with a scene's question: its choices, and after an answer the engine's verdict."""

import re
import time
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QButtonGroup,
    QFrame,
    QHBoxLayout,
    QLabel,
    QPushButton,
    QSizePolicy,
    QVBoxLayout,
)

from engine.core.errors import Refusal
from fdgui.document.question import MAX_CHOICES, STUDY_MEASURES, Question
from fdgui.document.question_grading import Grading, grade_question
from fdgui.document.schema import Scene
from fdgui.figures.inline_tex import mark_tex, to_plain_text
from fdgui.figures.number_format import format_number
from fdgui.render.theme import Theme
from fdgui.ui.editor import DocumentEditor
from fdgui.ui.jobs.job import Job, JobQueue

from .notes_view import NotesView

GRADING_TIMEOUT = 30  # seconds


class _ChoiceButton(QPushButton):
    """A button whose text wraps, with room for a measured value."""

    def __init__(self, index: int) -> None:
        super().__init__()
        self.setObjectName(f"question.choice.{index}")
        self.setCheckable(True)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._text_label, self._value_label = QLabel(wordWrap=True), QLabel()
        layout = QHBoxLayout(self)
        layout.setContentsMargins(8, 5, 8, 5)
        for label, stretch in (self._text_label, 1), (self._value_label, 0):
            label.setTextFormat(Qt.TextFormat.PlainText)
            label.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
            layout.addWidget(label, stretch)

    def show_choice(self, text: str, value_text: str) -> None:
        self._text_label.setText(text)
        self._value_label.setText(value_text)
        self.setAccessibleName(f"{text} {value_text}".strip())


class QuestionCard(QFrame):
    """Hidden unless the scene has a question."""

    link_activated = Signal(str)
    feedback_resized = Signal()

    def __init__(self, editor: DocumentEditor, theme: Theme) -> None:
        super().__init__()
        self._editor = editor
        self.get_graded_scene: Callable[[], Scene] = lambda: editor.scene
        self._question: Question | None = None
        self._question_key: object = None
        self._grading: Grading | None = None
        self._queue = JobQueue("question", self)
        self._queue.job_finished.connect(self._on_job_finished)
        self.setProperty("card", True)
        self.setObjectName("question")
        self._text_view = NotesView(theme, "question.text", "Question")
        self._feedback_view = NotesView(theme, "question.feedback", "Result")
        self._buttons = [_ChoiceButton(index) for index in range(MAX_CHOICES)]
        self._button_group = QButtonGroup(self)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(10, 8, 10, 10)
        layout.setSpacing(5)
        for widget in (self._text_view, *self._buttons, self._feedback_view):
            layout.addWidget(widget)
        for index, button in enumerate(self._buttons):
            self._button_group.addButton(button, index)
        self._button_group.idClicked.connect(self._submit_answer)
        for view in (self._text_view, self._feedback_view):
            view.link_activated.connect(self.link_activated)
        self._feedback_view.document().documentLayout().documentSizeChanged.connect(
            self.feedback_resized
        )

    @property
    def is_busy(self) -> bool:
        views = self._text_view, self._feedback_view
        return self._queue.is_busy or any(view.is_typesetting for view in views)

    @property
    def is_answered(self) -> bool:
        return self._button_group.checkedId() >= 0

    def set_theme(self, theme: Theme) -> None:
        self._text_view.set_theme(theme)
        self._feedback_view.set_theme(theme)

    def refresh_question(self) -> None:
        editor = self._editor
        question = editor.scene.question
        self.setVisible(question is not None)
        if (key := (editor.document_id, editor.scene_index, question)) != self._question_key:
            self._question_key, self._question = key, question
            self.clear_answer()

    def clear_answer(self) -> None:
        self._queue.cancel_jobs()
        self._grading = None
        self._button_group.setExclusive(False)  # an exclusive group cannot be unchecked
        for button in self._buttons:
            button.setChecked(False)
        self._button_group.setExclusive(True)
        self._text_view.show_texts(
            "", f"**Question:** {self._question.text}" if self._question else ""
        )
        self._show_feedback("")

    def _submit_answer(self) -> None:
        if self._grading:
            self._show_verdict()
            return
        deadline = time.monotonic() + GRADING_TIMEOUT
        function = partial(grade_question, self.get_graded_scene())
        self._queue.submit_job(Job(function, partial(_check_deadline, deadline)))
        self._show_feedback("Measuring each choice…")

    def _on_job_finished(self, job: Job[Grading]) -> None:
        if job.is_cancelled:
            return
        try:
            self._grading = job.get_result()
        except Refusal as refusal:
            self._show_feedback(f"**This question cannot be checked.** {refusal}")
        else:
            self._show_verdict()

    def _show_verdict(self) -> None:
        question, grading = self._question, self._grading
        assert question and grading
        is_correct = self._button_group.checkedId() in grading.correct_indices
        verdict = "**Correct.**" if is_correct else "**Incorrect.** The answer is marked ✓."
        is_study = question.measure in STUDY_MEASURES
        scope = f" over {question.repeats:,} samples" * is_study
        title = re.sub(r"^[A-Z](?=[a-z])", lambda match: match[0].lower(), question.measure_title)
        self._show_feedback(
            f"{verdict} Measured above: {title}{scope}, from the scene's original settings."
            f"\n\n{question.explanation}"
        )

    def _show_feedback(self, text: str) -> None:
        choices = self._question.choices if self._question else ()
        for index, button in enumerate(self._buttons):
            button.setVisible(index < len(choices))
            if index < len(choices):
                choice_text = to_plain_text(mark_tex(choices[index].text))
                button.show_choice(choice_text, self._format_result(index))
        self._feedback_view.setVisible(bool(text))
        self._feedback_view.show_texts("", text)

    def _format_result(self, index: int) -> str:
        if not (grading := self._grading):
            return ""
        mark = "✗" * (index == self._button_group.checkedId())
        mark = "✓" if index in grading.correct_indices else mark
        value = grading.values[index]
        is_count = value.is_integer() and abs(value) < 1e9
        return f"{mark}  {f'{value:,.0f}' if is_count else format_number(value)}"


def _check_deadline(deadline: float) -> None:
    if time.monotonic() > deadline:
        raise Refusal(f"Measuring the choices takes more than {GRADING_TIMEOUT} seconds.")
