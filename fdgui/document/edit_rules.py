"""The one function that edits a scene, for the window, the command line and `fdgui.edited`.

An edit sets a value, and then updates the state that depends on it. `is_scripted` changes the scene
in one way only: a replaced table or drawing is discarded, instead of being stored in `own_data` or
`other_tasks`, where a saved file would hold it unnoticed.
"""

from collections.abc import Collection, Iterable
from copy import replace
from typing import Any, NamedTuple

from engine.core.config_paths import get_value_at_path, is_within_path, replace_at_path
from engine.sources.points import Points
from engine.sources.sample_edits import SampleEdits
from engine.sources.synthetic import SyntheticSource

from .compatibility import (
    is_edited,
    repair_experiment,
    repair_sweep,
    reset_length_fields,
    reset_sweep_range,
)
from .erased_rows import DataOwner, renumber_erased_rows
from .held_out_table import has_only_new_test_rows, propagate_test_rows
from .hidden_data import VisibleData, describe_user_data, remove_inactive_data
from .label_rules import is_text_path, remove_axis_texts, remove_obsolete_labels
from .panel_rules import repair_grid, update_grid
from .plotted_columns import remove_unknown_columns
from .schema import Scene
from .stored_datasets import restore_active_dataset, store_previous_dataset
from .task_switching import switch_task

type Edit = tuple[str, Any]  # a field's dotted path, and its new value


class EditResult(NamedTuple):
    scene: Scene
    notes: tuple[str, ...] = ()  # a sentence for each side effect that the user must know of


def apply_edit(scene: Scene, path: str, value: Any, *, is_scripted: bool = False) -> EditResult:
    """Set `path` to `value` and update dependent fields. Raise `Refusal` if either is invalid."""
    return apply_edits(scene, [(path, value)], is_scripted=is_scripted)


def apply_edits(
    scene: Scene,
    edits: Iterable[Edit],
    *,
    is_scripted: bool = False,
    pending_paths: Collection[str] = (),
) -> EditResult:
    """Apply `edits` as one change: those of `task` first, and then the others in order.

    No side effect replaces a field that one of `edits` sets, or one in `pending_paths`, which the
    caller will set as part of the same change.
    """
    ordered_edits = sorted(edits, key=lambda edit: edit[0] != "task")
    edited_paths = [*(path for path, _ in ordered_edits), *pending_paths]
    notes: list[str] = []
    original = baseline = scene = repair_grid(scene)
    for path, value in ordered_edits:
        previous, scene = scene, replace_at_path(scene, path, value)
        if path == "task":
            scene, task_notes = switch_task(previous, scene.task, edited_paths, is_scripted)
            notes += task_notes
            baseline = scene  # `switch_task` makes its own repairs, and may renumber the learners
            continue
        if is_text_path(path):
            continue
        if has_only_new_test_rows(previous, scene):
            scene = propagate_test_rows(previous, scene)
            continue
        scene = _reset_dependent_fields(previous, scene, path, edited_paths)
        if scene.repetition != previous.repetition and path == "seed":
            notes.append(f"The new seed's own sample replaces repetition {previous.repetition}.")
        scene, data_notes = _update_data_state(previous, scene, path, edited_paths, is_scripted)
        scene, reset_notes = _reset_rescaled_settings(previous, scene, path, edited_paths)
        notes += data_notes + reset_notes
    scene = remove_unknown_columns(scene, edited_paths)
    scene, learner_notes = repair_experiment(scene, edited_paths, baseline)
    scene, sweep_notes = repair_sweep(scene, baseline, edited_paths)
    scene, grid_notes = update_grid(baseline, scene, edited_paths)
    notes += [*learner_notes.values(), *sweep_notes, *grid_notes]
    if is_scripted:
        scene, discard_notes = _discard_replaced_data(original, scene)
        notes += discard_notes
    return EditResult(scene, tuple(notes))


def _selects_new_inputs(scene: Scene, path: str) -> bool:
    """Return whether `path` selects a source, column or formula, as opposed to a number in one."""
    if not is_within_path(path, "data"):
        return path == "standardize"
    if path == "data.missing":  # selects rows, so the axes and units stay
        return False
    value = get_value_at_path(scene, path.removesuffix(".kind"))
    return not isinstance(value, int | float | tuple)


def _reset_dependent_fields(
    previous: Scene, scene: Scene, path: str, edited_paths: Collection[str]
) -> Scene:
    """Reset the fields that the edit of `path` makes obsolete, except those in `edited_paths`."""
    resets: dict[str, Any] = {}
    is_selection = path in ("view.learner", "view.candidate", "view.parameters")
    if is_selection or path.partition(".")[0] not in ("view", "reveal", "guess"):
        resets |= {"view.candidate": None, "view.parameters": None}
    if _selects_new_inputs(scene, path) or path in ("view.cdf", "data.inputs", "irrelevant"):
        resets |= {"view.x": None, "view.y": None, "view.query": None}
        resets["view.side_zooms"] = ()
    if path == "view.along":
        resets |= {"view.x": None, "view.y": None}
    if scene.seed != previous.seed:
        resets["repetition"] = 0
    if path == "study.sweep" and scene.study.sweep:
        resets["view.picture"] = "sweep"
    for reset_path, value in resets.items():
        if (
            not is_edited(reset_path, edited_paths)
            and get_value_at_path(scene, reset_path) != value
        ):
            scene = replace_at_path(scene, reset_path, value)
    return scene


def _update_data_state(
    previous: Scene, scene: Scene, path: str, edited_paths: Collection[str], is_scripted: bool
) -> tuple[Scene, list[str]]:
    """Store, drop or restore the sample edits, labels and pinned fit of one source."""
    has_data_changed = scene.data != previous.data
    notes: list[str] = []
    if not is_scripted:
        scene, notes = store_previous_dataset(previous, scene)
    if has_data_changed and (path == "data.inputs" or _selects_new_inputs(scene, path)):
        scene, label_notes = remove_obsolete_labels(previous, scene, edited_paths)
        notes += label_notes
    if path == "view.along" and scene.view.along != previous.view.along:
        scene, label_notes = remove_axis_texts(scene, edited_paths)
        notes += label_notes
    is_new_source = has_data_changed and path == "data"
    has_inherited_edits = scene.edits and scene.edits == previous.edits
    if has_inherited_edits and (is_new_source or _invalidates_sample_edits(previous, scene)):
        scene = replace(scene, edits=SampleEdits())
        message_suffix = ", and are gone." if is_scripted else "; Undo brings them back."
        notes.append(f"The edits belonged to the other data{message_suffix}")
    elif path == "data.missing" and scene.edits.erased:
        assert isinstance(previous.data, Points) and isinstance(scene.data, Points)
        scene = replace(scene, edits=renumber_erased_rows(scene.edits, previous.data, scene.data))
    elif scene.seed != previous.seed and not scene.sample_config.is_real:
        scene = replace(scene, edits=scene.edits.adapt_to_new_sample())
    if scene.ghost and not scene.has_same_input_space(scene.ghost):
        scene = replace(scene, ghost=None)
        notes.append("The ghost had other axes, and is gone.")
    if scene.guess and not is_edited("guess", edited_paths) and _has_new_axes(previous, scene):
        scene = replace(scene, guess=())
        notes.append("The guess had other axes, and is gone.")
    return (restore_active_dataset(scene) if has_data_changed else scene), notes


def _has_new_axes(previous: Scene, scene: Scene) -> bool:
    return not scene.has_same_input_space(replace(previous, irrelevant=scene.irrelevant))


def _invalidates_sample_edits(previous: Scene, scene: Scene) -> bool:
    """Return whether `scene` has another kind of source, other axes or fewer classes."""
    if type(scene.data) is not type(previous.data):
        return True
    if _has_new_axes(previous, scene):
        return True
    if any(state.data.get_validation_error(state.task) for state in (previous, scene)):
        return False
    return not scene.sample_config.is_real and scene.shape.class_count < previous.shape.class_count


def _reset_rescaled_settings(
    previous: Scene, scene: Scene, path: str, edited_paths: Collection[str]
) -> tuple[Scene, list[str]]:
    """Reset the settings whose units the edit of `path` changes: lengths, or a sweep's range."""
    if scene.study.sweep != previous.study.sweep and previous.study.sweep:
        return reset_sweep_range(scene, edited_paths)
    if (scene.data, scene.standardize) == (previous.data, previous.standardize):
        return scene, []
    can_change_units = path in ("data", "data.kind") or not isinstance(scene.data, SyntheticSource)
    can_change_units |= bool(scene.standardize) != bool(previous.standardize)
    if can_change_units and _selects_new_inputs(scene, path):
        return reset_length_fields(scene, edited_paths)
    return scene, []


def _discard_replaced_data(original: Scene, scene: Scene) -> tuple[Scene, list[str]]:
    """Remove from the other tasks the data that `original` showed and `scene` does not."""
    shown_before, shown_now = (
        VisibleData([state, state.ghost] if state.ghost else [state]) for state in (original, scene)
    )

    def is_table_replaced(owner: DataOwner) -> bool:
        return shown_now.lacks_table(owner) and not shown_before.lacks_table(owner)

    def is_replaced(owner: DataOwner) -> bool:
        return shown_now.lacks_data(owner) and not shown_before.lacks_data(owner)

    notes = [
        f"The stored set-up for {state.task} loses {describe_user_data(state)}, which the scene "
        "no longer shows."
        for state in scene.other_tasks
        if is_replaced(state)
    ]
    other_tasks = remove_inactive_data(scene, is_replaced, is_table_replaced).other_tasks
    return replace(scene, other_tasks=other_tasks), notes
