"""Which panels a scene shows, and the edit rules that keep a grid consistent with its scene.

The setting that `view.vary` names always equals the selected entry of `view.values`. So the
controls, the table and the side plot need not know of the grid: they show the selected panel.
"""

import math
from collections.abc import Collection
from contextlib import suppress
from copy import replace
from typing import Any

from engine.core.errors import Refusal
from engine.sources.sample_config import MAX_SEED

from .panel_defaults import get_learner_index, list_default_values
from .panel_values import PanelValue, apply_panel_value, read_panel_value
from .plotted_columns import has_column_choice
from .schema import Scene

_MAX_OVERLAID_CURVES = 4


def has_learner_panels(scene: Scene) -> bool:
    """Return whether each learner, or each compared principle, gets a panel of its own."""
    learner_count = scene.row_count_and_index[0]
    if learner_count == 1 or scene.view.layout:
        return learner_count > 1 and scene.view.layout == "grid"
    if scene.sample_config.get_validation_error() or has_column_choice(scene):
        return False
    # A plot can show only one learner's map of the plane.
    has_maps = scene.shape.input_count == 2 and (
        scene.task != "classification" or scene.view.posterior
    )
    return has_maps or learner_count > _MAX_OVERLAID_CURVES


def has_panels(scene: Scene) -> bool:
    return bool(scene.view.vary) or has_learner_panels(scene)


def features_side_plot(scene: Scene) -> bool:
    """Return whether `scene` is about its side plot, and does not merely have the default one."""
    has_study_or_comparison = scene.view.repeat or scene.contest is not None
    # With `view.vary`, their side plots describe only the selected panel.
    is_implied = has_study_or_comparison and not scene.view.vary
    return is_implied or bool(scene.view.picture) or "side" in scene.reveal


def freeze_layout(scene: Scene) -> Scene:
    """Return `scene` with its automatic layout made explicit, so that no setting changes it."""
    return _replace_view(scene, layout="grid" if has_learner_panels(scene) else "overlay")


def list_value_scenes(scene: Scene) -> list[Scene]:
    """Return `scene` as it would be with each entry of `view.values` selected."""
    if not scene.view.vary:
        return [scene]
    scene = normalize_grid(scene)
    return [
        scene if index == scene.view.panel else _select_value(scene, index)
        for index in range(len(scene.view.values))
    ]


def normalize_grid(scene: Scene) -> Scene:
    """Fill in default `view.values`, and apply the selected one. Raise `Refusal` if invalid."""
    if not (path := scene.view.vary):
        return scene
    current_value = read_panel_value(scene, path)
    if not scene.view.values:
        scene = _replace_view(scene, values=list_default_values(scene, path))
    index = min(scene.view.panel, len(scene.view.values) - 1)
    if (index, scene.view.values[index]) == (scene.view.panel, current_value):
        return scene
    return _select_value(scene, index)


def repair_grid(scene: Scene) -> Scene:
    """Like `normalize_grid`, but return an invalid grid unchanged, for the plot to report."""
    with suppress(Refusal):
        return normalize_grid(scene)
    return scene


def update_grid(
    previous: Scene, scene: Scene, edited_paths: Collection[str]
) -> tuple[Scene, list[str]]:
    """Make the grid of `scene` consistent after the edits of `edited_paths`, and return notes."""
    view, old_view = scene.view, previous.view
    if not view.vary:
        # The values are kept if they were set first, with `view.vary` still to come.
        return (_remove_grid(scene) if old_view.vary else scene), []
    if view.vary != old_view.vary or view.values != old_view.values:
        if old_view.vary and view.vary != old_view.vary and "view.values" not in edited_paths:
            scene = _replace_view(scene, values=())
        return _start_grid(scene, "view.panel" in edited_paths), []
    if view.panel != old_view.panel:
        return normalize_grid(scene), []
    with suppress(Refusal):
        if not _is_varied_learner_removed(previous, scene):
            return _store_selected_value(scene), []
    return _remove_grid(scene), [f"The grid over {view.vary} is off, since that setting is gone."]


def _start_grid(scene: Scene, keeps_selection: bool) -> Scene:
    """Validate new `view.values`, and select the one nearest to the current setting."""
    path = scene.view.vary
    current_value = read_panel_value(scene, path)
    values = scene.view.values or list_default_values(scene, path)
    # Reading a value back also converts it to the field's type.
    values = tuple(read_panel_value(apply_panel_value(scene, path, v), path) for v in values)
    index = scene.view.panel if keeps_selection else _find_nearest_index(values, current_value)
    return normalize_grid(_replace_view(scene, values=values, panel=index))


def _find_nearest_index(values: tuple[PanelValue, ...], value: PanelValue) -> int:
    """Return the index of `value`, or of the nearest number. For "auto" it is the middle one."""
    if value in values:
        return values.index(value)
    if isinstance(value, str):
        return len(values) // 2 if value == "auto" else 0
    distances = [math.inf if isinstance(other, str) else abs(other - value) for other in values]
    return distances.index(min(distances))


def _store_selected_value(scene: Scene) -> Scene:
    """Copy the varied setting to the selected entry. A new seed shifts every panel's seed."""
    view = scene.view
    values, value = list(view.values), read_panel_value(scene, view.vary)
    if view.panel >= len(values):
        return normalize_grid(scene)
    old_value, values[view.panel] = values[view.panel], value
    if view.vary == "seed":
        shift = int(value) - int(old_value)
        values = [(int(seed) + shift) % (MAX_SEED + 1) for seed in view.values]
    return _replace_view(scene, values=tuple(values))


def _select_value(scene: Scene, index: int) -> Scene:
    selected = apply_panel_value(scene, scene.view.vary, scene.view.values[index])
    if selected.seed != scene.seed and not scene.sample_config.is_real:
        selected = replace(selected, edits=scene.edits.adapt_to_new_sample())
    return _replace_view(selected, panel=index)


def _is_varied_learner_removed(previous: Scene, scene: Scene) -> bool:
    index = get_learner_index(scene.view.vary)
    if index is None or len(scene.learners) >= len(previous.learners):
        return False
    return scene.learners[index : index + 1] != previous.learners[index : index + 1]


def _remove_grid(scene: Scene) -> Scene:
    return _replace_view(scene, vary="", values=(), panel=0)


def _replace_view(scene: Scene, **changes: Any) -> Scene:
    return replace(scene, view=replace(scene.view, **changes))
