"""Distinguish a user's own work in a lesson from trying its controls."""

from collections.abc import Hashable, Iterator

from engine.sources.points import Points

from .annotations import Labels
from .schema import Document, Scene, StoredDataset, TaskState


def has_authored_changes(document: Document, original: Document) -> bool:
    """Return whether `document` has other scenes than `original`, or new texts or tables."""
    if len(document.scenes) != len(original.scenes):
        return True
    return any(
        not set(_iter_authored_items(scene)) <= set(_iter_authored_items(original_scene))
        for scene, original_scene in zip(document.scenes, original.scenes, strict=True)
        if scene is not original_scene
    )


def _iter_authored_items(scene: Scene) -> Iterator[Hashable]:
    yield scene.title
    for state in (scene, *scene.other_tasks):
        yield from filter(None, (state.notes, state.try_this, state.controls))
    owners: list[TaskState | StoredDataset] = [scene, *scene.other_tasks, *scene.own_data]
    for owner in owners:
        yield from owner.annotations
        if owner.labels != Labels():
            yield owner.labels
        if isinstance(owner.data, Points) and owner.data.rows:
            yield owner.data.rows
