"""The choosers of the columns that a plot of many inputs is drawn along."""

from collections.abc import Iterator

from engine.core.config import get_field_infos
from engine.sources.points import SUPERVISED_TASKS
from fdgui.document.plotted_columns import list_column_names
from fdgui.document.schema import Scene
from fdgui.document.view_config import ViewConfig

from .field_controls import ChoiceOption
from .form_rows import FormRow

_PATH = "view.along"


def iter_column_rows(scene: Scene) -> Iterator[FormRow]:
    """Yield a chooser of the first column and, once that is chosen, one of the second."""
    if len(names := list_column_names(scene)) < 2:
        return
    chosen = tuple(name for name in scene.view.along if name in names)
    hints, is_supervised = (
        get_field_infos(ViewConfig)["along"].hints,
        scene.task in SUPERVISED_TASKS,
    )
    is_principal = not is_supervised and scene.sample_config.is_real
    default = ChoiceOption("", "Principal plane" if is_principal else "Automatic", hints.help)

    def choose_first(name: str) -> tuple[str, tuple[str, ...]]:
        if not name:
            return _PATH, ()
        # Choosing the second column as the first swaps them.
        return _PATH, chosen[::-1] if name in chosen[1:] else (name, *chosen[1:])

    def choose_second(name: str) -> tuple[str, tuple[str, ...]]:
        return _PATH, (chosen[0], name) if name else chosen[:1]

    options = [ChoiceOption(name, name, hints.help) for name in names]
    first = chosen[0] if chosen else ""
    yield FormRow(
        _PATH, "choice", "Along", hints, first, [default, *options], build_edit=choose_first
    )
    if chosen:
        options = [ChoiceOption("", "No other", hints.help)] * is_supervised + [
            option for option in options if option.key != first
        ]
        second = chosen[1] if len(chosen) > 1 else options[0].key
        yield FormRow(
            f"{_PATH}:2", "choice", "and", hints, second, options, build_edit=choose_second
        )


def list_inert_options(scene: Scene) -> set[str]:
    """Return the `ViewConfig` fields that draw nothing along the chosen columns."""
    column_count = len(set(scene.view.along))
    if not column_count:
        config = scene.sample_config
        relevant_count = scene.shape.input_count - config.irrelevant_count
        column_count = len(list_column_names(scene)) if config.is_real else relevant_count
    is_curve = column_count == 1 and scene.task in SUPERVISED_TASKS
    return {"posterior"} if is_curve else set()
