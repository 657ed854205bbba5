"""Store a scene's imported tables and drawings, with their edits, while they are inactive."""

from collections import Counter
from copy import replace

from engine.sources.blank import BlankSource
from engine.sources.points import Points
from engine.sources.sample_edits import SampleEdits

from .annotations import Labels
from .hidden_data import iterate_inactive_owners
from .schema import MAX_STORED_DATASETS, Scene, StoredDataset


def collect_tables(*scenes: Scene) -> dict[str, Points]:
    """Return every active or stored table of `scenes`, keyed by a unique display name."""
    inactive_owners = (owner for scene in scenes for owner, _ in iterate_inactive_owners(scene))
    unique_tables = {
        owner.data for owner in (*scenes, *inactive_owners) if isinstance(owner.data, Points)
    }
    caption_counts = Counter(table.format_caption() for table in unique_tables)
    tables_by_name: dict[str, Points] = {}
    for table in sorted(
        unique_tables, key=lambda t: (t.format_caption(), len(t.rows), t.inputs, hash(t))
    ):
        name = table.format_caption()
        if caption_counts[name] > 1:
            columns = ", ".join(filter(None, (*table.inputs, table.output)))
            name += f" ({columns}; n = {len(table.rows):,})"
        while name in tables_by_name:
            name += "′"
        tables_by_name[name] = table
    return tables_by_name


def find_stored_drawing(scene: Scene) -> StoredDataset | None:
    """Return the most recently stored drawing for the scene's task, or None."""
    drawings = (
        dataset
        for dataset in scene.own_data
        if dataset.task == scene.task and isinstance(dataset.data, BlankSource)
    )
    return next(drawings, None)


def store_previous_dataset(old_scene: Scene, new_scene: Scene) -> tuple[Scene, list[str]]:
    """Return `new_scene` with the table or drawing of `old_scene` stored, and status messages."""
    data = old_scene.data
    if data == new_scene.data or not isinstance(data, Points | BlankSource):
        return new_scene, []
    new_data = new_scene.data
    if (
        isinstance(data, Points)
        and isinstance(new_data, Points)
        and replace(data, missing=new_data.missing) == new_data
    ):
        return new_scene, []  # only a setting of the table has changed
    if not (old_scene.edits or (isinstance(data, Points) and data.rows)):
        return new_scene, []
    datasets = (
        StoredDataset(
            task=old_scene.task,
            data=data,
            edits=old_scene.edits,
            labels=old_scene.labels,
            annotations=old_scene.annotations,
        ),
        *new_scene.own_data,
    )
    name = f"“{data.format_caption()}”" if isinstance(data, Points) else "The drawing"
    messages = [f"{name} is kept in the list of sources."]
    if len(datasets) > MAX_STORED_DATASETS:
        oldest_caption = datasets[-1].data.format_caption()
        messages.append(f"The list is full, so “{oldest_caption}” is gone; Undo brings it back.")
    stored_datasets = datasets[:MAX_STORED_DATASETS]
    if (new_scene.labels, new_scene.annotations) == (old_scene.labels, old_scene.annotations):
        new_scene = new_scene.strip_labels()
    return replace(new_scene, edits=SampleEdits(), own_data=stored_datasets), messages


def restore_active_dataset(scene: Scene) -> Scene:
    """Return `scene` with its active data removed from `own_data` and its state restored."""
    edits, remaining_datasets = scene.edits, []
    for dataset in scene.own_data:
        if dataset.data != scene.data or (dataset.task != scene.task and dataset.edits):
            remaining_datasets.append(dataset)
            continue
        edits = dataset.edits or edits
        if dataset.task == scene.task:
            labels = scene.labels if dataset.labels == Labels() else dataset.labels
            annotations = dataset.annotations or scene.annotations
            scene = replace(scene, labels=labels, annotations=annotations)
    return replace(scene, edits=edits, own_data=tuple(remaining_datasets))
