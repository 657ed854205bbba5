"""The `homework` and `grade` commands."""

from pathlib import Path

import click

from fdgui.storage.interrupts import defer_interrupts

from .loading import EXISTING_FILE, LoadedDocument, add_scene_options
from .progress_line import show_progress

_EXISTING_DIRECTORY = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command()
@add_scene_options
@click.option(
    "--roster", type=EXISTING_FILE, required=True, metavar="TABLE", help="The students' IDs."
)
@click.option("--id-column", metavar="COLUMN", help="The roster's column of IDs.")
@click.option("--title", default="Homework", help="The heading of the task sheet.")
@click.option(
    "-o",
    "--output",
    "output_directory",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    metavar="DIR",
    help="A new directory.",
)
def homework(
    loaded: LoadedDocument, roster: Path, id_column: str | None, title: str, output_directory: Path
) -> None:
    """Write each student a sample of their own from a scene, and an answer key."""
    from fdgui.homework.assignment import write_homework
    from fdgui.homework.roster import read_roster

    student_ids = read_roster(roster, id_column)
    with show_progress(), defer_interrupts():
        summary = write_homework(loaded.scene, student_ids, output_directory, title)
    click.echo(summary)


@click.command()
@click.argument("homework_directory", type=_EXISTING_DIRECTORY, metavar="DIR")
@click.argument("submission_directory", type=_EXISTING_DIRECTORY, metavar="SUBMISSIONS")
@click.option(
    "-o",
    "--output",
    "output_path",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The CSV file to write; by default grades.csv in DIR.",
)
def grade(homework_directory: Path, submission_directory: Path, output_path: Path | None) -> None:
    """Score the submissions to the homework in DIR against the truth."""
    from fdgui.homework.grading import GRADES_FILE_NAME, write_grades

    output_path = output_path or homework_directory / GRADES_FILE_NAME
    with show_progress():
        summary = write_grades(homework_directory, submission_directory, output_path)
    click.echo(f"{summary} See {output_path}.")
