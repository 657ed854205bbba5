"""Delete from the imported tables the rows that the user erased, for a file that is written."""

from collections.abc import Iterable, Sequence
from copy import replace

import numpy as np
from msgspec import structs

from engine.core.random_streams import RandomStreams
from engine.core.sample import Array, Task
from engine.experiments.experiment import Experiment
from engine.sources.frozen_matrix import FrozenMatrix
from engine.sources.points import Points
from engine.sources.sample_edits import SampleEdits, extend_class_names
from engine.studies.sweep import IRRELEVANT_INPUTS_PATH

from .schema import Scene, StoredDataset, TaskState

type DataOwner = Experiment | StoredDataset


class ErasedRows:
    """For each table, the rows that every one of `owners` that has it has erased."""

    def __init__(self, owners: Iterable[DataOwner]) -> None:
        self._masks: dict[FrozenMatrix, Array] = {}
        self._tables_with_irrelevant_inputs: set[FrozenMatrix] = set()
        for owner in owners:
            if isinstance(data := owner.data, Points):
                if isinstance(owner, Experiment) and _uses_irrelevant_inputs(owner):
                    self._tables_with_irrelevant_inputs.add(data.rows)
                mask = _build_erased_mask(data, owner.edits)
                self._masks[data.rows] = mask & self._masks.get(data.rows, mask)

    @property
    def row_count(self) -> int:
        return sum(int(mask.sum()) for mask in self._masks.values())

    def is_used_by(self, owner: DataOwner) -> bool:
        """Return whether any of these rows is in the sample of `owner`."""
        data = owner.data
        if not (isinstance(data, Points) and data.rows in self._masks):
            return False
        return bool((self._masks[data.rows] & ~_build_erased_mask(data, owner.edits)).any())

    def delete_from[O: DataOwner](self, owner: O) -> O:
        """Return `owner` without these rows, and with its other erased rows renumbered."""
        data, edits = owner.data, owner.edits
        if not (isinstance(data, Points) and np.any(self._masks.get(data.rows, False))):
            return owner
        is_kept = ~self._masks[data.rows]
        is_erased = _build_erased_mask(data, edits)
        table = replace(data, rows=FrozenMatrix(data.rows.array[is_kept]))
        if data.rows in self._tables_with_irrelevant_inputs or len(data.deleted_rows):
            table = _record_deletion(table, data, is_kept, owner.task)
        erased_indices = np.flatnonzero(is_erased[is_kept & _build_used_mask(data)])
        edits = replace(edits, erased=FrozenMatrix(erased_indices[:, None]))
        if len(edits.added) and not data.categories and table.get_validation_error(owner.task):
            # Too few points or classes remain for a valid table, so the drawn ones join it.
            table = _append_rows(data, data.rows.array[is_kept & ~is_erased], edits.added.array)
            edits = SampleEdits()
        return structs.replace(owner, data=table, edits=edits)


def delete_erased_rows(scenes: Sequence[Scene]) -> tuple[Scene, ...]:
    """Return `scenes` without the table rows that none of them, and no pinned fit, uses."""
    states = [state for scene in scenes for state in (scene, *scene.other_tasks)]
    erased_rows = ErasedRows([*scenes, *(state.ghost for state in states if state.ghost)])
    if not erased_rows.row_count:
        return tuple(scenes)

    def delete_from_state[S: TaskState](state: S) -> S:
        ghost = state.ghost and erased_rows.delete_from(state.ghost)
        return structs.replace(erased_rows.delete_from(state), ghost=ghost)

    return tuple(
        structs.replace(
            delete_from_state(scene),
            other_tasks=tuple(map(delete_from_state, scene.other_tasks)),
            own_data=tuple(map(erased_rows.delete_from, scene.own_data)),
        )
        for scene in scenes
    )


def _uses_irrelevant_inputs(experiment: Experiment) -> bool:
    return bool(experiment.irrelevant) or experiment.study.sweep == IRRELEVANT_INPUTS_PATH


def _record_deletion(table: Points, original: Points, is_kept: Array, task: Task) -> Points:
    """Return `table`, the `is_kept` rows of `original`, with the irrelevant inputs they had."""
    if original.get_validation_error(task):
        return table
    is_retained = original.build_retained_mask()
    is_retained[np.flatnonzero(is_retained)] = is_kept[_build_used_mask(original)]
    spread = original.original_spread or original.draw_sample(task, RandomStreams(0)).spread
    deleted_rows = FrozenMatrix(np.flatnonzero(~is_retained)[:, None])
    return replace(table, deleted_rows=deleted_rows, original_spread=spread)


def renumber_erased_rows(edits: SampleEdits, old_data: Points, new_data: Points) -> SampleEdits:
    """Return `edits` for `new_data`, which differs from `old_data` only in `missing`."""
    is_erased = _build_erased_mask(old_data, edits)[_build_used_mask(new_data)]
    return replace(edits, erased=FrozenMatrix(np.flatnonzero(is_erased)[:, None]))


def _build_used_mask(data: Points) -> Array:
    """Return a mask of the rows that form the sample, which `SampleEdits.erased` indexes."""
    if len(data.used_rows) == len(data.rows):
        return np.ones(len(data.rows), bool)
    return np.asarray(~np.isnan(data.rows.array).any(axis=1))


def _build_erased_mask(data: Points, edits: SampleEdits) -> Array:
    mask, used_indices = np.zeros(len(data.rows), bool), np.flatnonzero(_build_used_mask(data))
    mask[used_indices[edits.get_erased_rows(len(used_indices))]] = True
    return mask


def _append_rows(data: Points, rows: Array, added: Array) -> Points:
    """Return `data` with `rows` and the drawn points `added`, which may lack an unused output."""
    if added.shape[1] < rows.shape[1]:
        test_rows = FrozenMatrix(data.test_rows.array[:, :-1])
        rows, data = rows[:, :-1], replace(data, output="", classes=(), test_rows=test_rows)
    elif data.classes:
        class_count = max(len(data.classes), int(added[:, -1].max()) + 1)
        data = replace(data, classes=extend_class_names(data.classes, class_count))
    if added.shape[1] > rows.shape[1]:  # drawn against an irrelevant input, which is not stored
        added = np.delete(added, len(data.inputs), axis=1)
    return replace(data, rows=FrozenMatrix(np.vstack([rows, added])))
