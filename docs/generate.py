"""Generates reference.md from the config classes, the manual's images and the lesson thumbnails.

uv run python docs/generate.py
"""

import os
import sys
import tempfile
from pathlib import Path
from typing import get_args

from engine.core.config import Config, TaggedConfig, TextSerializable, get_field_infos
from engine.experiments.experiment import Learner, StudyConfig
from engine.experiments.registry import (
    BUILT_IN_FAMILIES,
    FAMILIES,
    LOSSES,
    PRINCIPLES,
    SOURCES,
    iterate_combinations,
)
from engine.sources.sample_edits import SampleEdits
from fdgui.document.annotations import Annotation, Labels, SideZoom, TextReplacement
from fdgui.document.lessons import lesson, lesson_names
from fdgui.document.schema import Document, Scene, StoredDataset, experiment
from fdgui.document.view_config import ViewConfig
from fdgui.export.options import ExportOptions

DOCS_DIRECTORY = Path(__file__).parent
INSTALLED_FAMILIES = set(FAMILIES) - set(BUILT_IN_FAMILIES)  # omitted from the reference
OTHER_FIELDS_NOTE = (
    "Besides these, the top level has `format`, and a scene has `task`, `view` and `ghost`.\n"
    "A `ghost` is a pinned fit: the experiment of one learner that made it."
)
DOCUMENT_SECTIONS = {
    "The top level": Document,
    "Each of `scenes`": Scene,
    "Each of `learners`": Learner,
    "`view`": ViewConfig,
    "Each of `view.side_zooms`": SideZoom,
    "`labels`": Labels,
    "Each of `labels.replacements`": TextReplacement,
    "Each of `annotations`": Annotation,
    "`study`": StudyConfig,
    "`edits`": SampleEdits,
    "Each of `own_data`": StoredDataset,
}


def format_default(value, is_hidden):
    if isinstance(value, TaggedConfig):
        return f"`{value.get_kind()}`"
    if value is None:
        return "unset" if is_hidden else "automatic"
    if isinstance(value, tuple | TextSerializable | Config) or value == "":
        return ""
    return f"`{str(value).lower() if isinstance(value, bool) else value}`"


def format_allowed_values(field_info):
    hints = field_info.hints
    kinds = [kind.get_kind() for kind in field_info.kinds if kind not in INSTALLED_FAMILIES]
    if names := field_info.choices or kinds:
        return ", ".join(f"`{name}`" for name in names)
    if hints.low is None or hints.high is None:
        return ""
    return f"{hints.low:.10g} to {hints.high:.10g}"


def build_fields_table(config_class):
    rows = []
    for name, field_info in get_field_infos(config_class).items():
        default = format_default(getattr(config_class(), name), field_info.hints.is_hidden)
        meaning = field_info.hints.help.replace("|", "\\|")
        rows.append(f"| `{name}` | {default} | {format_allowed_values(field_info)} | {meaning} |")
    return (
        ["| Setting | Default | Values | Meaning |", "|---|---|---|---|", *rows, ""] if rows else []
    )


def build_sections(title, config_classes):
    lines, nested_sections = [f"## {title}", ""], {}
    for config_class in config_classes:
        lines += [
            f"### `{config_class.get_kind()}`: {config_class.title}",
            "",
            config_class.get_summary(),
            "",
            *build_fields_table(config_class),
        ]
        for name, field_info in get_field_infos(config_class).items():
            item_type = next(iter(get_args(field_info.annotation)), None)
            if field_info.kinds:
                nested_sections[f"Kinds of `{name}`"] = field_info.kinds
            elif isinstance(item_type, type) and issubclass(item_type, Config):
                lines += [f"Each of `{name}`:", "", *build_fields_table(item_type)]
    return lines + [line for pair in nested_sections.items() for line in build_sections(*pair)]


def build_compatibility_table():
    valid_combinations = {}
    for combination in iterate_combinations():
        if not combination.refusal and type(combination.family) not in INSTALLED_FAMILIES:
            principles_by_loss = valid_combinations.setdefault(
                (combination.task, combination.family.get_kind()), {}
            )
            principles_by_loss.setdefault(combination.loss_name, []).append(
                combination.principle.get_kind()
            )
    lines = ["| Task | Family | Losses | Principles |", "|---|---|---|---|"]
    for (task, family), principles_by_loss in valid_combinations.items():
        for principles in dict.fromkeys(map(tuple, principles_by_loss.values())):
            losses = [
                loss
                for loss, loss_principles in principles_by_loss.items()
                if tuple(loss_principles) == principles
            ]
            lines.append(f"| {task} | {family} | {', '.join(losses)} | {', '.join(principles)} |")
    return ["## What goes together", "", *lines, ""]


def build_reference():
    lines = ["# Reference", "", "Generated from the declarations by `docs/generate.py`.", ""]
    lines += build_compatibility_table()
    lines += build_sections("Families", BUILT_IN_FAMILIES) + build_sections("Losses", LOSSES)
    lines += build_sections("Principles", PRINCIPLES) + build_sections("Sources", SOURCES)
    lines += ["## The parts of a document", "", OTHER_FIELDS_NOTE, ""]
    for title, config_class in DOCUMENT_SECTIONS.items():
        lines += [f"### {title}", "", *build_fields_table(config_class)]
    return "\n".join(lines)


def save_screenshots():
    sys.path.insert(0, str(DOCS_DIRECTORY.parent / "tests"))
    from support.driver import wait_until_idle

    from fdgui.ui.app import create_application
    from fdgui.ui.main_window import MainWindow

    create_application()
    families = {"kind": "polynomial", "degree": 3}, {"kind": "discriminant"}
    scene = experiment(
        task="classification",
        data={"kind": "moons", "n": 150, "spread": 0.28},
        learners=[{"family": family} for family in families],
    )
    for name, document, index in (
        ("window", Document(scenes=(scene,)), 0),
        ("lesson", lesson("example-2.7"), 1),
    ):
        window = MainWindow(document, index)
        window.resize(1366, 730)
        window.show()
        wait_until_idle(window)
        window.grab().save(str(DOCS_DIRECTORY / f"{name}.png"))
        window.close()


def export_scene(scene, options, path):
    from fdgui.export.content import ExportContent
    from fdgui.export.files import save_figure

    save_figure(ExportContent.from_scene(scene, options), options, path)


def save_grid_figure():
    view = {"vary": "learners.0.family.degree", "values": [0, 1, 3, 9]}
    scene = experiment(data={"n": 15}, view=view)
    export_scene(scene, ExportOptions(), DOCS_DIRECTORY / "grid.png")


def save_thumbnails():
    """Save each lesson's first scene as a 128-colour PNG, to keep the package small."""
    from PIL import Image

    options = ExportOptions(
        size=(448, 252), title=False, legend=False, formula=False, type_size=130
    )
    output_directory = DOCS_DIRECTORY.parent / "assets" / "fdgui_assets" / "lessons" / "thumbnails"
    output_directory.mkdir(exist_ok=True)
    for name in lesson_names():
        path = output_directory / f"{name}.png"
        export_scene(lesson(name).scenes[0], options, path)
        with Image.open(path) as image:
            image.convert("RGB").quantize(128).save(path, optimize=True)


if __name__ == "__main__":
    (DOCS_DIRECTORY / "reference.md").write_text(build_reference(), encoding="utf-8")
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    with tempfile.TemporaryDirectory() as os.environ["FDGUI_HOME"]:
        save_screenshots()
        save_grid_figure()
        save_thumbnails()
