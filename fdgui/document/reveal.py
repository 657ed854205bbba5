"""Which parts of a scene are shown, and its steps: each shows one more part of `Scene.reveal`."""

from copy import replace

from .edit_rules import Edit
from .schema import Document, Scene
from .view_config import Part


def with_step(scene: Scene, step_index: int | None) -> Scene:
    """Return `scene` at `step_index`, clamped to the steps that exist. None is the last step."""
    if step_index is not None:
        step_index = min(max(step_index, 0), scene.step_count - 1) if scene.reveal else None
    if step_index == scene.view.step:
        return scene
    return replace(scene, view=replace(scene.view, step=step_index))


def list_steps(scene: Scene) -> list[Scene]:
    """Return `scene` at each of its steps, in order. Without `reveal` it has one step."""
    return [with_step(scene, step_index) for step_index in range(scene.step_count)]


def strip_steps(document: Document) -> Document:
    """Return `document` without the displayed steps, so that it reopens at each first step."""
    return replace(document, scenes=tuple(with_step(scene, None) for scene in document.scenes))


def build_visibility_edits(scene: Scene, part: Part, is_shown: bool) -> list[Edit]:
    """Return the edits that show or hide `part` at every step."""
    hidden = tuple(other for other in scene.view.hidden if other != part)
    edits: list[Edit] = [("reveal", tuple(other for other in scene.reveal if other != part))]
    if part == "truth":  # it has a field of its own, with a check box above the plot
        return [*edits, ("view.hidden", hidden), ("view.truth", is_shown)]
    return [*edits, ("view.hidden", hidden if is_shown else (*hidden, part))]


def build_reveal_edits(scene: Scene, part: Part, index: int) -> list[Edit]:
    """Return the edits that move or insert `part` at `index` in `scene.reveal`."""
    edits = dict(build_visibility_edits(scene, part, is_shown=True))
    other_parts = edits["reveal"]
    return [*(edits | {"reveal": (*other_parts[:index], part, *other_parts[index:])}).items()]


def build_toggle_edits(scene: Scene, part: Part) -> list[Edit]:
    """Return the edits that show or hide `part`. A part in `reveal` only changes the step."""
    is_shown = scene.is_shown(part)
    if part in scene.reveal:
        return [("view.step", scene.reveal.index(part) + (not is_shown))]
    return build_visibility_edits(scene, part, not is_shown)
