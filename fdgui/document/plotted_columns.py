"""Which columns a scene's main plot can be drawn along."""

from collections.abc import Collection
from copy import replace

from engine.core.errors import Refusal
from engine.core.sample import ColumnNames
from engine.sources.points import Points

from .schema import Scene


def has_column_choice(scene: Scene) -> bool:
    """Return whether the plot's axes are chosen columns, rather than all of the inputs."""
    if scene.sample_config.get_validation_error():
        return False
    has_categories = isinstance(scene.data, Points) and any(scene.data.categories)
    return has_categories or scene.shape.input_count > 2


def list_column_names(scene: Scene) -> list[str]:
    """Return the names that `view.along` may hold. It draws at most a small sample."""
    if not has_column_choice(scene):
        return []
    data, config = scene.data, scene.sample_config
    if not config.is_real:
        names = ColumnNames.build_default(data.get_shape(scene.task).input_count).inputs
        return [*names, *config.irrelevant_names]
    if isinstance(data, Points):
        return [*data.inputs, *config.irrelevant_names]
    return [column.name for column in config.get_unedited_sample().names.columns]


def remove_unknown_columns(scene: Scene, edited_paths: Collection[str]) -> Scene:
    """Reset `view.along` if the data lacks one of its columns, or refuse it if it was edited."""
    if not scene.view.along:
        return scene
    names = list_column_names(scene)
    if not (unknown := [name for name in scene.view.along if name not in names]):
        return scene
    if "view.along" not in edited_paths:
        return replace(scene, view=replace(scene.view, along=(), x=None, y=None))
    if not names:
        raise Refusal("view.along needs more than two inputs, or an input with categories.")
    raise Refusal(f"view.along: “{unknown[0]}” is not one of the inputs: {', '.join(names)}.")
