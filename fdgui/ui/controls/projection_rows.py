"""The view controls of 3-D plots."""

from copy import replace

from engine.core.config import get_field_infos
from engine.core.sample import Task
from fdgui.document.view_config import ViewConfig

from .form_rows import FormRow

_PATH = "view.projection"


def build_projection_row(view: ViewConfig) -> FormRow:
    """Return a check box for `view.projection`."""
    field_info = get_field_infos(ViewConfig)["projection"]
    return FormRow(
        _PATH,
        "switch",
        field_info.label,
        field_info.hints,
        view.projection == "3d",
        build_edit=_build_projection_edit,
    )


def _build_projection_edit(is_checked: bool) -> tuple[str, str]:
    return _PATH, "3d" if is_checked else "2d"


def adapt_surface_row(row: FormRow, task: Task) -> FormRow:
    """Return the `view.surface` row for a 3-D plot. Only regression has an error surface."""
    if task == "regression":
        return replace(row, label="Surface")
    options = [o._replace(title=o.key.capitalize()) for o in row.options if o.key != "error"]
    value = "truth" if row.value == "truth" else "fit"
    return replace(row, label="Surface", options=options, value=value)
