"""The Grid menu's commands, as the edits that they make to a scene."""

from collections.abc import Sequence
from copy import replace
from typing import Any

from engine.core.errors import Refusal
from engine.experiments.experiment import MAX_LEARNERS
from engine.sources.sample_config import MAX_SEED

from .edit_rules import Edit, apply_edit
from .panel_defaults import DEFAULT_PANEL_COUNT, is_value_valid, list_choices
from .panel_values import KIND_SUFFIX, PanelValue, find_field_info, parse_kind_value
from .schema import Scene

SAMPLE_PATHS = "seed", "repetition"


def get_sample_path(scene: Scene) -> str:
    """Return the setting that gives fresh samples: for real data, its random subsets."""
    return "repetition" if scene.sample_config.is_real else "seed"


def build_value_grid_edits(path: str, values: Sequence[PanelValue] = ()) -> dict[str, Any]:
    """Return the edits for a grid over `path`, with default values if `values` is empty."""
    return {"view.vary": path, "view.values": tuple(values)}


def build_learner_grid_edits(scene: Scene, variations: Sequence[Edit]) -> dict[str, Any]:
    """Return edits that add a copy of the selected learner for each of `variations`.

    A family or a principle has settings of its own, which only a whole learner can hold.
    """
    index, learners = scene.focused_learner_index, list(scene.learners)
    max_count = min(max(DEFAULT_PANEL_COUNT, len(learners) + 1), MAX_LEARNERS)
    for edit in variations:
        learner = replace(apply_edit(scene, *edit).scene.learners[index], name="")
        if len(learners) < max_count and learner not in learners:
            learners.append(learner)
    return {"learners": tuple(learners), "view.vary": "", "view.layout": "grid"}


def build_add_panel_edits(scene: Scene) -> dict[str, Any]:
    """Append and select a panel: a fresh sample, an unused choice or a copy of the selected one."""
    path, values = scene.view.vary, scene.view.values
    value = values[scene.view.panel]
    if path.endswith(SAMPLE_PATHS):
        value = (max(map(int, values)) + 1) % (MAX_SEED + 1)
    is_kind = path.endswith(KIND_SUFFIX)
    used_values = [parse_kind_value(used)["kind"] if is_kind else used for used in values]
    unused_choices = (
        choice
        for choice in list_choices(scene, path)
        if choice not in used_values and is_value_valid(scene, path, choice)
    )
    return {"view.values": (*values, next(unused_choices, value)), "view.panel": len(values)}


def build_remove_panel_edits(scene: Scene) -> dict[str, Any]:
    """Remove the selected panel, unless it is the only one, and select the previous one."""
    index, values = scene.view.panel, scene.view.values
    remaining = values[:index] + values[index + 1 :]
    return {"view.values": remaining or values, "view.panel": max(index - 1, 0)}


def parse_panel_numbers(scene: Scene, text: str) -> list[PanelValue]:
    """Parse `text`, which lists values of the number that `view.vary` names."""
    is_integer = find_field_info(scene, scene.view.vary).annotation is int
    values: list[PanelValue] = []
    for word in text.replace(",", " ").replace(";", " ").replace("−", "-").split():
        try:
            values.append(word if word == "auto" else int(word) if is_integer else float(word))
        except ValueError:
            expected = "a whole number" if is_integer else "a number"
            raise Refusal(f"“{word}” is not {expected}.") from None
    return values
