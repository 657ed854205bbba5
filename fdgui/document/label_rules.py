"""The edit rules for labels, annotations and side plot ranges, which belong to a plot's axes."""

import re
from collections.abc import Collection
from copy import replace

from engine.core.config_paths import replace_at_path

from .annotations import Labels
from .compatibility import is_edited
from .schema import Scene

_TEXT_PATH_PATTERN = re.compile(r"(labels|annotations)(\..*)?|learners\.\d+\.name")


def is_text_path(path: str) -> bool:
    """Return whether `path` names a label, an annotation or a name, which affects no result."""
    return bool(_TEXT_PATH_PATTERN.fullmatch(path))


def remove_obsolete_labels(
    previous: Scene, scene: Scene, edited_paths: Collection[str]
) -> tuple[Scene, list[str]]:
    """Remove what described the data of `previous`, except the fields in `edited_paths`.

    Labels remain between generators with equally many inputs, whose axes have no units.
    """
    has_same_axes = scene.has_same_input_space(replace(previous, irrelevant=scene.irrelevant))
    if has_same_axes and type(scene.data) is type(previous.data):
        return scene, []
    removed_fields = []
    if scene.annotations and not is_edited("annotations", edited_paths):
        scene = replace(scene, annotations=())
        removed_fields.append("annotations")
    if not has_same_axes and scene.labels != Labels() and not is_edited("labels", edited_paths):
        scene = replace(scene, labels=Labels())
        removed_fields.append("labels")
    if not removed_fields:
        return scene, []
    return scene, [f"The {' and '.join(removed_fields)} belonged to the other data, and are gone."]


def remove_axis_texts(scene: Scene, edited_paths: Collection[str]) -> tuple[Scene, list[str]]:
    """Remove what described the plotted columns, except the fields in `edited_paths`."""
    previous = scene
    for path, default in (("labels.x", ""), ("labels.y", ""), ("annotations", ())):
        if not is_edited(path, edited_paths):
            scene = replace_at_path(scene, path, default)
    is_changed = (scene.labels, scene.annotations) != (previous.labels, previous.annotations)
    return scene, ["The axis labels and annotations had other axes, and are gone."] * is_changed
