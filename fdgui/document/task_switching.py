"""The edit rule for `task`: a task resumes its stored state, or else inherits what it can use."""

import re
from collections.abc import Collection
from copy import replace
from operator import attrgetter

from msgspec.structs import asdict

from engine.core.config_paths import is_within_path
from engine.core.sample import Task
from engine.experiments.experiment import Experiment, Learner
from engine.experiments.registry import DEFAULT_SOURCES
from engine.sources.blank import BlankSource
from engine.sources.points import Points
from engine.sources.sample_edits import SampleEdits

from .compatibility import is_learner_incompatible, repair_learner, repair_sweep
from .schema import Scene, TaskState


def switch_task(
    scene: Scene, task: Task, edited_paths: Collection[str], is_scripted: bool
) -> tuple[Scene, list[str]]:
    """Return `scene` switched to `task`, with its current state stored, and notes.

    There is no note on a field in `edited_paths`, since another edit is about to set it.
    """
    if task == scene.task:
        return scene, []
    current_state = TaskState(
        **{name: getattr(scene, name) for name in TaskState.__struct_fields__}
    )
    # The step belongs to the scene, like `reveal`.
    current_state = replace(current_state, view=replace(scene.view, step=None))
    states_by_task = {state.task: state for state in scene.other_tasks}
    target_state = states_by_task.pop(task, None)
    is_prepared = _is_prepared_for_task(current_state, task)
    if not is_prepared:
        states_by_task[scene.task] = current_state
    notes_by_path: dict[str, str] = {}
    if is_prepared or target_state is None:
        edits_learners = any(is_within_path(path, "learners") for path in edited_paths)
        target_state, notes_by_path = _inherit_state(current_state, task, not edits_learners)
        if not is_prepared:  # they describe the data of `current_state`, which is stored
            target_state = replace(target_state, notes="", try_this="", question=None, controls=())
            if scene.notes or scene.try_this or scene.question:
                notes_by_path["notes"] = f"The notes stay with {scene.task}."
        if is_scripted and current_state.edits.added:
            del notes_by_path["edits"]  # a scripted edit discards them, with its own note
    elif is_scripted:
        notes_by_path["other_tasks"] = f"The scene's stored set-up for {task} is used."
    target_state = replace(target_state, view=replace(target_state.view, step=scene.view.step))
    other_states = tuple(sorted(states_by_task.values(), key=attrgetter("task")))
    replaced_paths = [path.removesuffix(".kind") for path in edited_paths]
    notes = [
        note
        for path, note in notes_by_path.items()
        if not any(is_within_path(path, replaced_path) for replaced_path in replaced_paths)
    ]
    return replace(scene, **asdict(target_state), other_tasks=other_states), notes


def _is_prepared_for_task(state: TaskState, task: Task) -> bool:
    """Return whether a script has already set a source or family that is valid only in `task`."""
    data = state.data
    is_other_tasks_source = state.task not in data.tasks or (
        isinstance(data, Points) and data.get_validation_error(state.task)
    )
    if is_other_tasks_source and not data.get_validation_error(task):
        return True
    return any(
        state.task not in learner.family.losses and task in learner.family.losses
        for learner in state.learners
    )


def _inherit_state(
    state: TaskState, task: Task, merge_learners: bool
) -> tuple[TaskState, dict[str, str]]:
    """Return `state` with defaults for whatever `task` cannot use, and notes by field path."""
    defaults = Experiment(task=state.task)
    data, notes = state.data, {}
    # An unmodified example or an empty canvas is not worth keeping in place of the task's example.
    if data == defaults.data or isinstance(data, BlankSource):
        data = DEFAULT_SOURCES[task]
    elif reason := data.get_validation_error(task):
        data = DEFAULT_SOURCES[task]
        notes["data"] = f"The source is now “{data.title}”. {reason}"
    if state.edits:
        notes["edits"] = f"The edits stay with {state.task}."
    view = replace(state.view, candidate=None, parameters=None, query=None, x=None, y=None)
    view = replace(view, vary="", values=(), panel=0)
    inherited = replace(state, task=task, data=data, edits=SampleEdits(), ghost=None, view=view)
    inherited = inherited.strip_labels()
    if state.annotations or state.labels != inherited.labels:
        notes["labels"] = f"The labels and annotations stay with {state.task}."
    learners: list[Learner] = []
    new_indices: list[int] = []  # of each old learner in `learners`
    for index, old_learner in enumerate(state.learners):
        learner, learner_notes = old_learner, dict[str, str]()
        # An already incompatible one stays: a later edit completes it, or fitting refuses.
        if not is_learner_incompatible(state, index):
            learner, learner_notes = repair_learner(old_learner, len(learners), inherited.shape)
        merge_targets = [
            new_index
            for earlier_learner, new_index in zip(state.learners, new_indices, strict=False)
            if learners[new_index] == learner and earlier_learner != old_learner
        ]
        if merge_learners and merge_targets:
            new_indices.append(merge_targets[0])
            notes["learners"] = f"Learners that are identical in {task} are merged."
            continue
        new_indices.append(len(learners))
        learners.append(learner)
        if old_learner not in defaults.learners:
            notes |= learner_notes
    inherited = replace(inherited, learners=tuple(learners))
    if len(learners) < len(state.learners):
        inherited = _renumber_learner_references(inherited, new_indices)
    repaired, sweep_notes = repair_sweep(inherited, state)
    if sweep_notes:
        notes["study.sweep"] = " ".join(sweep_notes)
    return repaired, notes


def _renumber_learner_references(state: TaskState, new_indices: list[int]) -> TaskState:
    """Return `state` with its selection, comparison and sweep mapped through `new_indices`."""

    def get_new_index(old_index: int) -> int:
        return new_indices[min(old_index, len(new_indices) - 1)]

    sweep = re.sub(
        r"(?<=^learners\.)\d+", lambda match: str(get_new_index(int(match[0]))), state.study.sweep
    )
    state = replace(state, study=replace(state.study, sweep=sweep))
    if state.contest is not None:  # `view.learner` then selects a principle
        return replace(state, contest=get_new_index(state.contest))
    return replace(state, view=replace(state.view, learner=get_new_index(state.view.learner)))
