"""The `fdgui export` subcommand."""

import os
import re
from pathlib import Path
from typing import Any, Literal

import click
from click.core import ParameterSource

from engine.core.errors import Refusal
from fdgui.document.reveal import with_step
from fdgui.document.schema import Scene
from fdgui.export.options import (
    COLUMN_PRESET,
    DECK_FORMATS,
    EXPORT_THEMES,
    FILE_FORMATS,
    PLOT_SELECTIONS,
    SIZE_PRESETS,
    TYPE_SIZE_RANGE,
    ExportOptions,
)
from fdgui.figures.evaluation_grid import Size

from .fast_imports import prepare_qt_imports
from .loading import LoadedDocument, add_scene_options, parse_sweep_values
from .progress_line import hide_progress, show_progress


@click.command(context_settings={"show_default": True})
@add_scene_options
@click.option(
    "-o", "--output", required=True, metavar="OUT",
    help="A .png, .svg, .gif, .pdf, .pptx, .tex or .html file, or a directory, as in figures/.",
)  # fmt: skip
@click.option(
    "--plots", type=click.Choice(PLOT_SELECTIONS), default="auto",
    help="auto is both for a scene about its side picture, and otherwise the fit.",
)  # fmt: skip
@click.option(
    "--size", default="16:9", help=f"WIDTHxHEIGHT, {', '.join(SIZE_PRESETS)} or {COLUMN_PRESET}."
)
@click.option(
    "--type-size", type=click.IntRange(*TYPE_SIZE_RANGE), default=100, help="In per cent."
)
@click.option("--theme", type=click.Choice(EXPORT_THEMES), default="light", help="The background.")
@click.option("--title/--no-title", default=True, help="The heading and the plots' titles.")
@click.option("--legend/--no-legend", default=True, help="The legends.")
@click.option(
    "--formula/--no-formula",
    default=None,
    help="What is minimized, and the fit.  [default: except under a grid]",
)
@click.option(
    "--table/--no-table",
    default=None,
    help="The table of risks.  [default: for 2 or 3 learners, if there is room]",
)
@click.option("--notes", is_flag=True, help="In a PDF, put each scene's notes below its figure.")
@click.option(
    "--include-data", "own_data", is_flag=True,
    help="Put imported or drawn points, and their file's name, in the figure's file.",
)  # fmt: skip
@click.option(
    "--format",
    "file_format",
    type=click.Choice(FILE_FORMATS),
    help="For a directory.  [default: png]",
)
@click.option(
    "--step", type=click.IntRange(min=1), metavar="N",
    help="The step of a scene that reveals its parts, from 1.  [default: the last for a figure; "
    "all for a deck or a directory]",
)  # fmt: skip
@click.option(
    "--sweep",
    metavar="PATH",
    help="The setting that a .gif varies, such as data.n; or rotation, for a 3-D plot.",
)
@click.option("--values", metavar="A,B,…", help="The values to sweep.")
@show_progress()
def export(
    loaded: LoadedDocument,
    output: str,
    size: str,
    file_format: str | None,
    step: int | None,
    sweep: str | None,
    values: str | None,
    **option_values: Any,
) -> None:
    """Save a figure, an animation, or a whole document as slides, a handout or a directory."""
    from fdgui.export.content import ExportContent

    path = Path(output)
    options = ExportOptions(size=_parse_size(size), **option_values)
    options.validate()
    # `Path.is_dir` can raise for a name that is too long.
    is_directory = output.endswith(("/", os.sep)) or os.path.isdir(output)  # noqa: PTH112
    suffix = "" if is_directory else path.suffix.lower()[1:]
    if not is_directory and suffix not in (*FILE_FORMATS, *DECK_FORMATS, "gif"):
        raise Refusal(
            f"“{output}” names no format. End it in .png, .svg, .gif, .pdf, .pptx, .tex or .html, "
            "or / for a directory."
        )
    if (sweep or values) and suffix != "gif":
        raise Refusal("--sweep and --values make an animation. End the output's name with .gif.")
    if options.notes and suffix not in DECK_FORMATS:
        raise Refusal("--notes is for a deck. End the output's name with .pdf.")
    if file_format and suffix not in ("", file_format):
        raise Refusal("--format is for a directory. The extension of a file sets its format.")
    with prepare_qt_imports():
        from fdgui.export import files
        from fdgui.export.animation import Animation

    has_scene_option = (
        click.get_current_context().get_parameter_source("scene") != ParameterSource.DEFAULT
    )
    scenes = dict(enumerate(loaded.document.scenes, 1))
    scene = loaded.scene if step is None else _select_step(loaded.scene, step)
    scenes = {loaded.scene_index + 1: scene} if has_scene_option or step else scenes
    all_steps = step is None
    file_format = file_format or "png"
    loaded.check_outputs(
        files.list_output_paths(path, scenes, file_format, all_steps=all_steps)
        if is_directory
        else files.list_deck_paths(path)
    )
    if is_directory:
        paths = files.save_to_directory(
            scenes, options, path, file_format, on_warning=_print_warning, all_steps=all_steps
        )
        with hide_progress():
            click.echo("\n".join(map(str, paths)))
    elif suffix in DECK_FORMATS:
        title = loaded.document.title
        files.save_deck(
            scenes, options, path, on_warning=_print_warning, all_steps=all_steps, title=title
        )
    elif suffix == "gif":
        animation = Animation(scene, sweep, parse_sweep_values(values) or ())
        files.save_animation(animation, options, path, on_warning=_print_warning)
    else:
        files.save_figure(
            ExportContent.from_scene(scene, options),
            options,
            path,
            on_warning=_print_warning,
        )


def _select_step(scene: Scene, step_number: int) -> Scene:
    if step_number > (count := scene.step_count):
        raise Refusal(
            f"--step is {step_number}, but the scene has {count} step{'s' * (count > 1)}."
        )
    return with_step(scene, step_number - 1)


def _print_warning(warning: str) -> None:
    if warning:
        with hide_progress():
            click.echo(warning, err=True)


def _parse_size(text: str) -> Size | Literal["column"]:
    name = text.strip().lower()
    if name == COLUMN_PRESET:
        return "column"
    if size_match := re.fullmatch(r"(\d{1,9})\s*[x×]\s*(\d{1,9})", name):
        return int(size_match[1]), int(size_match[2])
    if name not in SIZE_PRESETS:
        raise Refusal(
            f"--size takes pixels (1920x1080), {', '.join(SIZE_PRESETS)} or {COLUMN_PRESET}, "
            f"not “{text}”."
        )
    return SIZE_PRESETS[name]
