"""The window's commands on a scene, as functions of the scene."""

from copy import replace

from engine.core.config_paths import get_value_at_path
from engine.core.sample import Task
from engine.experiments.experiment import MAX_LEARNERS
from engine.experiments.registry import DEFAULT_SOURCES
from engine.sources.points import Points
from engine.sources.sample_config import MAX_SEED

from .edit_rules import Edit, EditResult, apply_edit, apply_edits
from .erased_rows import DataOwner
from .hidden_data import remove_inactive_data
from .schema import Scene

_START_SEED_COUNT = 1_000_000

type AxisRanges = tuple[tuple[float, float], tuple[float, float]]


def draw_new_sample(scene: Scene) -> EditResult:
    step = len(scene.view.values) if scene.view.vary == "seed" else 1  # fresh in every panel
    return apply_edits(scene, [("seed", (scene.seed + step) % (MAX_SEED + 1)), ("repetition", 0)])


def duplicate_learner(scene: Scene) -> EditResult:
    """Append a copy of the selected learner and select it, unless principles are compared."""
    learners = scene.learners
    if len(learners) == MAX_LEARNERS or scene.contest is not None:
        return EditResult(scene)
    extended = (*learners, learners[scene.focused_learner_index].strip_name())
    return apply_edits(scene, [("learners", extended), ("view.learner", len(learners))])


def remove_learner(scene: Scene) -> EditResult:
    """Remove the selected learner and select the previous one, unless principles are compared."""
    learners, index = scene.learners, scene.focused_learner_index
    if len(learners) == 1 or scene.contest is not None:
        return EditResult(scene)
    remaining = learners[:index] + learners[index + 1 :]
    return apply_edits(scene, [("learners", remaining), ("view.learner", max(index - 1, 0))])


def toggle_principle_comparison(scene: Scene) -> EditResult:
    """Start or end the comparison of principles. The scene's learners are preserved."""
    index = scene.focused_learner_index
    if scene.contest is None:
        return apply_edits(scene, [("contest", index), ("view.learner", 0)])
    return apply_edits(scene, [("contest", None), ("view.learner", index)])


def find_start_seed_path(scene: Scene) -> str:
    """Return the path of the selected learner's `start_seed` field, or "" if it has none."""
    index = scene.focused_learner_index
    for component_name in ("family", "principle"):
        if hasattr(getattr(scene.learners[index], component_name), "start_seed"):
            return f"learners.{index}.{component_name}.start_seed"
    return ""


def reseed_initialization(scene: Scene) -> EditResult:
    """Give the selected learner a new random start, and show its first step."""
    if not (path := find_start_seed_path(scene)):
        return EditResult(scene)
    start_seed = (get_value_at_path(scene, path) + 1) % _START_SEED_COUNT
    edits: list[Edit] = [(path, start_seed), ("view.candidate", 0)]
    index = scene.focused_learner_index
    if hasattr(scene.learners[index].family, "start"):
        edits.append((f"learners.{index}.family.start", ()))
    return apply_edits(scene, edits)


def remove_table(scene: Scene, table: Points) -> Scene:
    """Return `scene` without `table`, whether it is active, stored or in a pinned fit."""

    def has_table(owner: DataOwner) -> bool:
        return owner.data == table

    if has_table(scene):
        # Storing the table, as the edit does, could evict another from a full `own_data`.
        edited_scene = apply_edit(scene, "data", DEFAULT_SOURCES[scene.task]).scene
        scene = replace(edited_scene, own_data=scene.own_data)
    return remove_inactive_data(scene, has_table, has_table)


def replace_columns(scene: Scene, points: Points, task: Task) -> EditResult:
    """Return `scene` with `points` instead of its table, of which no stored copy remains."""
    return apply_edits(scene, [("task", task), ("data", points)], is_scripted=True)


def with_axis_ranges(scene: Scene, ranges: AxisRanges | None) -> Scene:
    """Return `scene` with fixed x and y `ranges`, or with automatic ones for None."""
    x, y = ((float(low), float(high)) for low, high in ranges) if ranges else (None, None)
    return replace(scene, view=replace(scene.view, x=x, y=y))
