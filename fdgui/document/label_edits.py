"""Build the edits that rename a text, or add, change or delete an annotation."""

from typing import Any

from engine.core.config_paths import get_value_at_path

from .annotations import Annotation, TextReplacement
from .schema import Scene

_CLASS_PATH_PREFIX = "labels.classes."


def get_user_text(scene: Scene, path: str) -> str:
    """Return the text at `path`, which may name a class that has no entry yet."""
    if not path.startswith(_CLASS_PATH_PREFIX):
        return str(get_value_at_path(scene, path))
    index, names = int(path.removeprefix(_CLASS_PATH_PREFIX)), scene.labels.classes
    return names[index] if index < len(names) else ""


def build_rename_edits(scene: Scene, path: str, text: str) -> dict[str, Any]:
    """Return the edits that set `path` to `text`. An empty `text` restores the default."""
    if not path.startswith(_CLASS_PATH_PREFIX):
        return {path: text}
    index = int(path.removeprefix(_CLASS_PATH_PREFIX))
    names = [*scene.labels.classes, *[""] * (index + 1)]
    names[index] = text
    while names and not names[-1]:
        names.pop()
    return {"labels.classes": tuple(names)}


def build_replacement_edits(scene: Scene, default: str, text: str) -> dict[str, Any]:
    """Return the edits that show `text` instead of `default`, or `default` again if it is empty."""
    replacements = [item for item in scene.labels.replacements if item.default != default]
    replacements += [TextReplacement(default=default, text=text)] * (text not in ("", default))
    return {"labels.replacements": tuple(replacements)}


def build_annotation_edits(
    scene: Scene, index: int, annotation: Annotation | None
) -> dict[str, Any]:
    """Return the edits that put `annotation` at `index`, which may be the end. None deletes."""
    before, after = scene.annotations[:index], scene.annotations[index + 1 :]
    return {"annotations": (*before, *filter(None, [annotation]), *after)}
