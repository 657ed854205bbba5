"""File > Homework: write the students' samples, and grade what they hand in."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QWidget

from engine.core.errors import Refusal
from engine.core.progress import Cancelled
from fdgui.ui.dialogs import prompts
from fdgui.ui.editor import DocumentEditor
from fdgui.ui.jobs.modal_job import run_modal_job

from .registry import ActionRegistry


def add_homework_commands(
    window: QWidget, editor: DocumentEditor, commands: ActionRegistry
) -> None:
    def run_job[T](progress_text: str, function: Callable[[], T]) -> T | None:
        """Return the result of `function`, or None after reporting its refusal or cancellation."""
        try:
            return run_modal_job(window, progress_text, function)
        except Refusal as refusal:
            prompts.show_warning(window, "Nothing was written.", str(refusal))
        except Cancelled:
            editor.status_message_posted.emit("Cancelled. Nothing was written.")
        return None

    def create_homework() -> None:
        from fdgui.homework.assignment import write_homework
        from fdgui.homework.roster import Roster
        from fdgui.tables import FILE_PATTERNS
        from fdgui.ui.dialogs.homework_dialog import HomeworkDialog

        table_filter, scene = f"Tables ({' '.join(FILE_PATTERNS)})", editor.scene
        if not (roster_path := prompts.prompt_open_path(window, "Open the Roster", table_filter)):
            return
        if not (roster := run_job("Reading the roster…", partial(Roster.load, roster_path))):
            return
        dialog = HomeworkDialog(roster, window)
        is_accepted = dialog.exec()
        student_ids, title = dialog.student_ids, dialog.title
        dialog.deleteLater()
        if not (
            is_accepted and (directory := prompts.prompt_directory(window, "Save Homework In"))
        ):
            return
        if any(directory.glob("*")):
            directory /= prompts.to_file_name(title)
        write_files = partial(write_homework, scene, student_ids, directory, title)
        if summary := run_job("Writing the homework…", write_files):
            editor.status_message_posted.emit(summary)

    def grade_homework() -> None:
        from fdgui.homework.grading import write_grades

        if not (directory := prompts.prompt_directory(window, "The Folder with the Answer Key")):
            return
        if not (submissions := prompts.prompt_directory(window, "The Folder of Submissions")):
            return
        if not (path := prompts.prompt_save_path(window, "Save Grades", "grades", "CSV (*.csv)")):
            return
        if summary := run_job("Grading…", partial(write_grades, directory, submissions, path)):
            editor.status_message_posted.emit(summary)

    action = commands.add_action(
        "file", "homework", "Create Home&work…", create_homework,
        help_text="Give each student a sample of their own from this scene's generator.",
    )  # fmt: skip
    commands.add_action(
        "file", "grade", "&Grade Homework…", grade_homework,
        help_text="Score the submissions against the truth.",
    )  # fmt: skip
    commands.menus["file"].aboutToShow.connect(
        lambda: action.setEnabled(not editor.scene.sample_config.is_real)
    )
