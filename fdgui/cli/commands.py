"""The subcommands of `fdgui`, except `open` and those of export and homework."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from engine.core.errors import Refusal
from engine.experiments.registry import iterate_combinations
from engine.experiments.results import build_result, run_and_score
from fdgui.document.lessons import lesson, lesson_names
from fdgui.export.csv_tables import CSV_TABLES
from fdgui.export.prediction_table import build_prediction_columns, encode_prediction_csv
from fdgui.storage.atomic_write import encode_csv, write_atomically, write_files_atomically

from . import reports
from .export import export
from .homework import grade, homework
from .loading import (
    EXISTING_FILE,
    LoadedDocument,
    add_scene_options,
    parse_sweep_values,
    read_prediction_table,
)
from .open_window import open_window
from .progress_line import show_progress
from .table_options import add_table_options

_PREDICTIONS = "predictions"
_JSON_OPTION = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


@click.command()
@add_scene_options
@click.option(
    "--at",
    type=EXISTING_FILE,
    metavar="TABLE",
    help="Predict at this table's rows. --at-sheet, --at-header and so on apply to it alone.",
)
@add_table_options("at-")
@click.option(
    "--csv",
    "csv_outputs",
    multiple=True,
    type=(click.Choice([*CSV_TABLES, _PREDICTIONS]), click.Path(path_type=Path)),
    metavar="WHAT FILE",
    help=f"Save a table too: {', '.join(CSV_TABLES)}, or {_PREDICTIONS} with --at.",
)
@click.option("--python", "as_python", is_flag=True, help="Print the scene as a Python script.")
@_JSON_OPTION
def run(
    loaded: LoadedDocument,
    at: Path | None,
    csv_outputs: Sequence[tuple[str, Path]],
    as_python: bool,
    as_json: bool,
    **at_options: Any,
) -> None:
    """Fit a scene's learners and print their risks."""
    loaded.check_outputs((path for _, path in csv_outputs), at)
    saves_predictions = any(name == _PREDICTIONS for name, _ in csv_outputs)
    if saves_predictions and not at:
        raise Refusal(f"--csv {_PREDICTIONS} needs the rows to predict: give them with --at.")
    scene = loaded.scene
    with show_progress():
        snapshot = run_and_score(scene)
    result = build_result(snapshot)
    status_message = scene.status_message
    matched = read_prediction_table(at, snapshot.sample.names, loaded, at_options) if at else None
    with show_progress():
        csv_contents = {
            path: encode_prediction_csv(matched, build_prediction_columns(snapshot, matched))
            if matched and name == _PREDICTIONS
            else encode_csv(CSV_TABLES[name](snapshot))
            for name, path in csv_outputs
        }
    # The text report does not repeat predictions that are saved.
    prediction_inputs = matched.inputs if matched and (as_json or not saves_predictions) else None
    write_files_atomically(csv_contents)
    if as_python:
        from fdgui.export.python_script import generate_script

        click.echo(generate_script(scene), nl=False)
    elif as_json:
        click.echo(
            reports.format_json(reports.build_run_record(result, status_message, prediction_inputs))
        )
    else:
        click.echo(reports.format_run_report(snapshot, result, status_message, prediction_inputs))


@click.command()
@add_scene_options
@click.option("--repeats", type=int, metavar="N", help="How many samples.  [default: 1000]")
@click.option("--sweep", metavar="PATH", help="A setting to vary, such as data.n.")
@click.option("--values", metavar="A,B,…", help="The values to sweep.")
@click.option("--compare", is_flag=True, help="Let six principles compete on the first family.")
@click.option("--csv", type=click.Path(path_type=Path), help="Save the table in this file too.")
@_JSON_OPTION
def study(
    loaded: LoadedDocument,
    repeats: int | None,
    sweep: str | None,
    values: str | None,
    compare: bool,
    csv: Path | None,
    as_json: bool,
) -> None:
    """Repeat a scene on fresh samples, and print who wins."""
    from engine.studies.study import study as run_study
    from fdgui.figures.studies.summary_table import iter_study_csv_rows

    loaded.check_outputs([csv] if csv else [])
    sweep_values = parse_sweep_values(values)
    with show_progress():
        result = run_study(loaded.scene, repeats, sweep=sweep, values=sweep_values, compare=compare)
    try:
        click.echo(
            reports.format_json(reports.to_record(result))
            if as_json
            else reports.format_study_report(result)
        )
    finally:  # a study is slow, so the failure of either output must not lose the other
        if csv:
            write_atomically(csv, encode_csv(iter_study_csv_rows(result)))


@click.command()
def lessons() -> None:
    """List the lessons."""
    rows = [(name, lesson(name).title) for name in lesson_names()]
    click.echo("\n".join(reports.align_columns(rows, left_aligned_count=2)))


@click.command()
@_JSON_OPTION
def catalogue(as_json: bool) -> None:
    """List the families, losses and principles that go together."""
    entries = list(iterate_combinations())
    if as_json:
        click.echo(
            reports.format_json([reports.build_catalogue_record(entry) for entry in entries])
        )
    else:
        click.echo(reports.format_catalogue(entries))


COMMANDS = open_window, run, study, export, homework, grade, lessons, catalogue
