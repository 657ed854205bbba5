"""The options shared by the scene commands, and loading of the document that they specify."""

import os
from collections.abc import Callable, Iterable, Sequence
from copy import replace
from difflib import get_close_matches
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from engine.core.config_paths import replace_at_path
from engine.core.errors import Refusal
from engine.core.lazy_dataclass import dataclass
from engine.core.sample import TASKS, ColumnNames, Task
from engine.sources.points import Points
from fdgui.document.edit_parsing import parse_field_value, parse_toml_value
from fdgui.document.edit_rules import Edit, apply_edits
from fdgui.document.lessons import lesson, lesson_names
from fdgui.document.schema import Document, Scene
from fdgui.document.serialization import load
from fdgui.storage.output_paths import check_output_paths

from .table_options import (
    add_flag_hints_to_errors,
    add_table_options,
    append_flag_hints,
    pop_table_options,
)

if TYPE_CHECKING:  # the importer is loaded only for a command that names a table
    from fdgui.tables import ImportedTable, MatchedTable, MissingInputs

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@dataclass(frozen=True)
class LoadedDocument:
    document: Document
    scene_index: int
    original_document: Document  # before the command-line overrides
    path: Path | None
    table_path: Path | None  # of --data
    table_options: dict[str, Any]  # table options that also apply to --at
    table: ImportedTable | None = None  # of --data
    test_path: Path | None = None
    test_table: ImportedTable | None = None

    @property
    def scene(self) -> Scene:
        return self.document.scenes[self.scene_index]

    def check_outputs(self, output_paths: Iterable[Path], at_path: Path | None = None) -> None:
        """Raise `Refusal` if one of `output_paths` would replace an input or another output."""
        descriptions = {
            self.path: "the input FILE",
            self.table_path: "the input table of --data",
            self.test_path: "the input table of --test",
            at_path: "the input table of --at",
        }
        check_output_paths(
            output_paths, {path: text for path, text in descriptions.items() if path}
        )


def add_scene_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the shared options to `command`, and pass it a `LoadedDocument` as first argument."""

    @click.argument("name", required=False, metavar="[FILE | LESSON]")
    @click.option("--scene", default=1, metavar="N", help="Which scene of the file, from 1.")
    @click.option(
        "--set",
        "overrides",
        multiple=True,
        metavar="PATH=VALUE",
        help="Change a setting, as in learners.0.family.degree=5.",
    )
    @click.option("--data", type=EXISTING_FILE, metavar="TABLE", help="Learn from this table.")
    @click.option("--x", metavar="COLUMN[,COLUMN]", help="The table's input columns.")
    @click.option("--y", metavar="COLUMN", help="The table's output column.")
    @click.option(
        "--missing-inputs",
        type=click.Choice(["impute", "drop"]),
        help="What happens to a row with a missing input.",
    )
    @click.option(
        "--test",
        type=EXISTING_FILE,
        metavar="TABLE",
        help="Score the fits on this table. --test-sheet and so on apply to it alone.",
    )
    @add_table_options()
    @add_table_options("test-")
    @wraps(command)
    def load_and_run(
        name: str | None,
        scene: int,
        overrides: Sequence[str],
        data: Path | None,
        x: str | None,
        y: str | None,
        missing_inputs: MissingInputs | None,
        test: Path | None,
        **command_options: Any,
    ) -> None:
        document, document_path = _load_file_or_lesson(name)
        scenes = list(document.scenes)
        if not 1 <= scene <= len(scenes):
            raise Refusal(f"There is no scene {scene}: choose from 1 to {len(scenes)}.")
        if (x or y) and not data:
            raise Refusal("--x and --y name the columns of a table: give it with --data.")
        table_options = pop_table_options(command_options)
        test_options = pop_table_options(command_options, "test-")
        if test_options and not test:
            raise Refusal("A --test-… option was given without a table: give it with --test.")
        has_other_table = test or command_options.get("at")
        if not data and (missing_inputs or (table_options and not has_other_table)):
            raise Refusal("A table option was given without a table: give the table with --data.")
        table, read_data, shared_options = None, None, table_options
        if data:
            from fdgui.tables import ReadOptions, read_table
            from fdgui.tables.conversion import select_locale_options

            shared_options = select_locale_options(table_options)
            with add_flag_hints_to_errors():
                table = read_table(data, ReadOptions(**table_options))
            _print_notes(table.notes)  # first, since they may explain an error
            read_data = partial(_convert_to_points, table, x, y, missing_inputs)
        scenes[scene - 1] = _apply_overrides(scenes[scene - 1], overrides, read_data)
        test_table = None
        if test:
            options = shared_options | test_options
            scenes[scene - 1], test_table = _add_test_table(scenes[scene - 1], test, options)
        loaded = LoadedDocument(
            replace(document, scenes=tuple(scenes)),
            scene - 1,
            document,
            document_path,
            data,
            shared_options,
            table,
            test,
            test_table,
        )
        command(loaded, **command_options)

    return load_and_run


def parse_sweep_values(values: str | None) -> list[float] | None:
    try:
        return None if values is None else [float(value) for value in values.split(",")]
    except ValueError:
        raise Refusal(f"--values takes numbers, as in 5,10,500, not “{values}”.") from None


def _load_file_or_lesson(name: str | None) -> tuple[Document, Path | None]:
    """Load the file `name`, or else the lesson. A directory with a lesson's name is ignored."""
    if not name:
        return Document(), None
    if os.path.isfile(name):  # noqa: PTH113 - Path's raises for a name that is too long
        return load(name), Path(name)
    if name.lower() in lesson_names():
        return lesson(name), None
    close_matches = get_close_matches(
        name, [*lesson_names(), "run", "study", "export", "lessons"], 1
    )
    hint = (
        f"Did you mean “{close_matches[0]}”?"
        if close_matches
        else "`fdgui lessons` lists the lessons."
    )
    raise Refusal(f"There is no file, lesson or command called “{name}”. {hint}")


def read_prediction_table(
    path: Path, names: ColumnNames, loaded: LoadedDocument, at_options: dict[str, Any]
) -> MatchedTable:
    """Read the --at table, applying `at_options`, and match it to `names`."""
    from fdgui.tables import ReadOptions, match_table, read_table

    with add_flag_hints_to_errors("at-"):
        table = read_table(
            path, ReadOptions(**loaded.table_options | pop_table_options(at_options, "at-"))
        )
        matched = match_table(table, names, reads_outputs=False)
    _print_table_notes(path, matched.notes, "at-")
    return matched


def _add_test_table(
    scene: Scene, path: Path, options: dict[str, Any]
) -> tuple[Scene, ImportedTable]:
    from fdgui.tables import ReadOptions, attach_test_table, read_table

    if not isinstance(scene.data, Points):
        raise Refusal("--test needs a training table: give it with --data, or in FILE.")
    if reason := scene.data.without_test_rows().get_validation_error(scene.task):
        raise Refusal(reason)
    with add_flag_hints_to_errors("test-"):
        table = read_table(path, ReadOptions(**options))
        points, notes = attach_test_table(scene.data, table)
    _print_table_notes(path, notes, "test-")
    return apply_edits(scene, [("data", points)], is_scripted=True).scene, table


def _print_table_notes(path: Path, notes: Iterable[str], flag_prefix: str) -> None:
    for note in notes:
        click.echo(f"Note on {path.name}: {append_flag_hints(note, flag_prefix)}", err=True)


def _convert_to_points(
    table: ImportedTable,
    x: str | None,
    y: str | None,
    missing_inputs: MissingInputs | None,
    task: Task,
) -> Points:
    from fdgui.tables import convert_table, list_task_hints

    input_names = [x] if x and table.list_columns_named(x) else x.split(",") if x else []
    with add_flag_hints_to_errors():
        points, _, notes = convert_table(table, task, input_names, y, missing_inputs)
    _print_notes(notes if y else notes + list_task_hints(table, task))
    return points


def _print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        click.echo(f"Note: {append_flag_hints(note)}", err=True)


def _apply_overrides(
    scene: Scene, overrides: Sequence[str], read_data: Callable[[Task], Points] | None
) -> Scene:
    """Apply --set and --data as one edit, and print its notes."""
    assignments = list(map(_split_override, overrides))
    # The task determines how the table is read, and a field's type how its value is parsed.
    edits: list[Edit] = [(path, _parse_task(text)) for path, text in assignments if path == "task"]
    if read_data:
        edits.append(("data", read_data(edits[-1][1] if edits else scene.task)))
    pending_paths = [path for path, _ in assignments]
    preview = apply_edits(scene, edits, is_scripted=True, pending_paths=pending_paths).scene
    for path, text in assignments:
        if path != "task":
            value = parse_field_value(preview, path, text)
            edits.append((path, value))
            preview = replace_at_path(preview, path, value)
    result = apply_edits(scene, edits, is_scripted=True)
    _print_notes(result.notes)
    return result.scene


def _split_override(override: str) -> tuple[str, str]:
    path, equals_sign, text = override.partition("=")
    if not (equals_sign and path.strip()):
        raise Refusal(
            f"--set takes PATH=VALUE, as in learners.0.family.degree=5, not “{override}”."
        )
    return path.strip(), text.strip()


def _parse_task(text: str) -> Any:
    if (task := parse_toml_value(text)) not in TASKS:
        raise Refusal(f"task: choose from {', '.join(TASKS)}.")
    return task
