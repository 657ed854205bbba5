"""The form rows of a whole scene, and the subset that `Scene.controls` features."""

from collections.abc import Iterator, Sequence
from copy import replace

from engine.experiments.experiment import format_learner_prefix
from engine.sources.gaussians import GaussiansSource
from fdgui.document.schema import Scene

from . import panel_rows
from .form_rows import FormRow
from .study_rows import iter_study_rows

_KIND_LABELS = {"data": "Source", "family": "Family", "loss": "Loss", "principle": "Principle"}
_ROW_BUILDERS = {
    "family": panel_rows.iter_family_rows,
    "loss": panel_rows.iter_loss_rows,
    "principle": panel_rows.iter_principle_rows,
}


def iter_scene_rows(
    scene: Scene, spread: float = 1.0, required_paths: Sequence[str] = ("",)
) -> Iterator[FormRow]:
    """Yield every row of `scene`, with labels prefixed by their class or learner.

    For speed, classes and learner components unrelated to `required_paths` may be omitted.
    """

    def is_required(component_path: str) -> bool:
        return any(
            path.startswith(component_path) or component_path.startswith(path)
            for path in required_paths
        )

    classes = scene.data.classes if isinstance(scene.data, GaussiansSource) else ()
    seen_paths = set()
    for index in [i for i in range(len(classes)) if is_required(f"data.classes.{i}")] or [0]:
        for row in panel_rows.iter_data_rows(scene, {"data.classes": index}):
            if row.path not in seen_paths and row.control_type != "items":
                seen_paths.add(row.path)
                yield _prefix_label(row, f"Class {index} " * row.path.startswith("data.classes."))
    for index in (
        range(len(scene.learners)) if scene.contest is None else [scene.focused_learner_index]
    ):
        learner_scene = replace(scene, view=replace(scene.view, learner=index))
        label_prefix = format_learner_prefix(index, len(scene.learners))
        for name, iter_rows in _ROW_BUILDERS.items():
            is_available = name != "principle" or scene.contest is None
            if is_available and is_required(f"learners.{index}.{name}"):
                yield from (_prefix_label(row, label_prefix) for row in iter_rows(learner_scene))
    yield from iter_study_rows(scene, spread)


def list_featured_rows(scene: Scene, spread: float) -> list[FormRow]:
    """Return the rows named by `scene.controls`, in that order.

    A path also selects its descendants, except those marked `rare`. A selector of a kind comes
    last with its fields, so that no other row moves when those change.
    """
    rows, featured_rows = list(iter_scene_rows(scene, spread, scene.controls)), {}
    for path in scene.controls:
        for row in rows:
            if row.path == path or (
                row.path.startswith((f"{path}.", f"{path}:")) and not row.hints.is_advanced
            ):
                featured_rows[row.path] = replace(row, hints=replace(row.hints, is_advanced=False))
    prefixes = tuple(path.removesuffix("kind") for path in featured_rows if path.endswith(".kind"))
    return sorted(
        featured_rows.values(),
        key=lambda row: row.path.startswith(prefixes) and row.path != "data.n",
    )


def _prefix_label(row: FormRow, label_prefix: str) -> FormRow:
    return replace(row, label=label_prefix + (row.label or _KIND_LABELS[row.path.split(".")[-2]]))
