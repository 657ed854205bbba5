"""Find, remove or expose the imported and drawn points that a document holds but does not show."""

from collections.abc import Callable, Iterator, Sequence
from copy import replace
from functools import cached_property
from typing import NamedTuple

from msgspec import structs

from engine.core.errors import Refusal
from engine.experiments.registry import DEFAULT_SOURCES
from engine.sources.points import Points
from engine.sources.sample_edits import SampleEdits

from .compatibility import repair_experiment, reset_length_fields
from .erased_rows import DataOwner, ErasedRows, delete_erased_rows
from .schema import MAX_SCENES, MAX_TITLE_LENGTH, Document, Scene, StoredDataset, TaskState
from .view_config import ViewConfig

type OwnerPredicate = Callable[[DataOwner], bool]


class HiddenData(NamedTuple):
    owner: DataOwner
    scene_index: int
    location: str  # within the scene, as in "the list of sources"


class VisibleData:
    """The tables and drawn points of the experiments that are displayed."""

    def __init__(self, displayed: Sequence[DataOwner]) -> None:
        self._displayed = displayed

    def lacks_table(self, owner: DataOwner) -> bool:
        has_table = isinstance(owner.data, Points) and bool(owner.data.rows)
        return has_table and all(other.data != owner.data for other in self._displayed)

    def lacks_data(self, owner: DataOwner) -> bool:
        """Return whether the table of `owner`, or any point that was drawn in it, is not shown."""
        drawn_rows = owner.edits.added.array
        return self.lacks_table(owner) or any(
            row.tobytes() not in self._drawn_rows for row in drawn_rows
        )

    def is_hidden(self, owner: DataOwner) -> bool:
        """Return whether `owner` lacks data, or is a pinned fit to rows that are now erased."""
        is_pinned_fit = not isinstance(owner, TaskState | StoredDataset)
        return self.lacks_data(owner) or (is_pinned_fit and self._erased_rows.is_used_by(owner))

    @cached_property
    def _erased_rows(self) -> ErasedRows:
        return ErasedRows(self._displayed)

    @cached_property
    def _drawn_rows(self) -> set[bytes]:
        return {row.tobytes() for other in self._displayed for row in other.edits.added.array}


def iterate_inactive_owners(scene: Scene) -> Iterator[tuple[DataOwner, str]]:
    """Yield everything in `scene` that has data other than its displayed sample, and where."""
    for state in scene.other_tasks:
        yield state, f"the set-up for {state.task}"
    for dataset in scene.own_data:
        yield dataset, "the list of sources"
    for state in (scene, *scene.other_tasks):
        if state.ghost:
            yield state.ghost, f"the pinned fit for {state.task}"


def find_hidden_data(document: Document) -> list[HiddenData]:
    """Return owners that, displayed beside the scenes, would show all the data in `document`."""
    candidates = [
        HiddenData(owner, scene_index, location)
        for scene_index, scene in enumerate(document.scenes)
        for owner, location in iterate_inactive_owners(scene)
    ]
    # Larger drawings come first, since they may contain the smaller ones.
    candidates.sort(key=lambda candidate: -len(candidate.owner.edits.added))
    hidden_items: list[HiddenData] = []
    visible_data = VisibleData(document.scenes)
    for candidate in candidates:
        if visible_data.is_hidden(candidate.owner):
            hidden_items.append(candidate)
            visible_data = VisibleData([*document.scenes, *(item.owner for item in hidden_items)])
    return sorted(hidden_items, key=lambda item: item.scene_index)


def describe_user_data(owner: DataOwner) -> str:
    """Return, for example, "“grades.csv” (30 rows) with 2 drawn points"."""
    drawn_count = len(owner.edits.added)
    drawing = f"{drawn_count:,} drawn point{'s' * (drawn_count != 1)}"
    if not isinstance(owner.data, Points):
        return drawing
    test_clause = f" and {len(owner.data.test_rows):,} test rows" * bool(owner.data.test_rows)
    table = f"“{owner.data.format_caption()}” ({len(owner.data.rows):,} rows{test_clause})"
    return f"{table} with {drawing}" if drawn_count else table


def strip_hidden_data(document: Document) -> Document:
    """Return `document` without the tables, erased rows and drawn points that no scene shows."""
    visible_data = VisibleData(document.scenes)
    scenes = (
        remove_inactive_data(scene, visible_data.is_hidden, visible_data.lacks_table)
        for scene in document.scenes
    )
    return replace(document, scenes=delete_erased_rows(list(scenes)))


def append_hidden_data_as_scenes(document: Document) -> Document:
    """Return `document` with a new last scene for each item of `find_hidden_data`."""
    new_scenes = [_build_scene(item.owner) for item in find_hidden_data(document)]
    if (scene_count := len(document.scenes) + len(new_scenes)) > MAX_SCENES:
        raise Refusal(f"That would make {scene_count} scenes, and the limit is {MAX_SCENES}.")
    return replace(document, scenes=(*document.scenes, *new_scenes))


def remove_inactive_data(
    scene: Scene, should_remove: OwnerPredicate, should_remove_table: OwnerPredicate
) -> Scene:
    """Remove data from the stored datasets, the other tasks and the pinned fits of `scene`.

    An owner for which `should_remove` is true loses its drawn points, and its table as well if
    `should_remove_table` is true. A pinned fit cannot exist without either, and is removed.
    """

    def strip_pinned_fit[S: TaskState](state: S) -> S:
        has_removed_data = state.ghost and should_remove(state.ghost)
        return structs.replace(state, ghost=None) if has_removed_data else state

    def strip_task_state(state: TaskState) -> TaskState:
        state = strip_pinned_fit(state)
        if not should_remove(state):
            return state
        if should_remove_table(state):  # the axis ranges and lengths are in the table's units
            state = replace(state, data=DEFAULT_SOURCES[state.task], ghost=None, view=ViewConfig())
            state = reset_length_fields(state)[0]
        return replace(state.strip_labels(), edits=SampleEdits())

    datasets = []
    for dataset in scene.own_data:
        if not should_remove(dataset):
            datasets.append(dataset)
        elif isinstance(dataset.data, Points) and not should_remove_table(dataset):
            datasets.append(replace(dataset, edits=SampleEdits()))
    other_tasks = tuple(map(strip_task_state, scene.other_tasks))
    return replace(strip_pinned_fit(scene), other_tasks=other_tasks, own_data=tuple(datasets))


def _build_scene(owner: DataOwner) -> Scene:
    fields = {
        name: getattr(owner, name)
        for name in owner.__struct_fields__
        if name in Scene.__struct_fields__
    }
    scene = Scene(**fields, title=owner.data.format_caption()[:MAX_TITLE_LENGTH])
    return repair_experiment(scene)[0]
