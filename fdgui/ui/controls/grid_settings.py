"""The grid that each control offers over its setting. Creates no widgets."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from engine.core.errors import Refusal
from engine.experiments.experiment import MAX_LEARNERS
from fdgui.document.panel_commands import build_learner_grid_edits, build_value_grid_edits
from fdgui.document.panel_defaults import list_default_values
from fdgui.document.panel_values import (
    KIND_SUFFIX,
    PanelValue,
    find_field_info,
    read_panel_value,
)
from fdgui.document.schema import Scene
from fdgui.figures.number_format import format_compact

from . import panel_rows
from .form_rows import FormRow

_LEARNER_KIND_PATTERN = re.compile(r"learners\.\d+\.(family|principle)\.kind")
# A control for a standard deviation edits the variance on a covariance matrix's diagonal.
_VARIANCE_SUFFIXES = {"sigma": ".0.0", "sigma1": ".0.0", "sigma2": ".1.1"}
_MAX_SUMMARY_LENGTH = 60


class GridOffer(NamedTuple):
    path: str
    label: str
    summary: str  # the values that the panels would show
    edits: dict[str, Any]


def iter_grid_offers(scene: Scene) -> Iterator[GridOffer]:
    """Yield an offer for each setting of the selected learner and of the data, except the seed."""
    for rows in (
        panel_rows.iter_family_rows(scene),
        panel_rows.iter_loss_rows(scene),
        panel_rows.iter_principle_rows(scene) if scene.contest is None else (),
        panel_rows.iter_data_rows(scene, {}),
    ):
        offers = (build_grid_offer(scene, row) for row in rows if row.path != "seed")
        yield from filter(None, offers)


def build_grid_offer(scene: Scene, row: FormRow) -> GridOffer | None:
    """Return the default grid over the setting of `row`, or None if it has no two values."""
    path, _, component = row.path.partition(":")
    is_source = path == "data.kind"  # another source has other axes, and may have other inputs
    if is_source or (component and component not in _VARIANCE_SUFFIXES):
        return None
    try:
        if _LEARNER_KIND_PATTERN.fullmatch(path):
            return _build_learner_offer(scene, row)
        path += _VARIANCE_SUFFIXES.get(component, "")
        read_panel_value(scene, path)  # refuses a list
        values = list_default_values(scene, path)
    except Refusal:
        return None
    label = f"{row.label}²" if component else row.label or find_field_info(scene, path).label
    summary = _join_titles([_format_value(row, value) for value in values])
    edits = build_value_grid_edits(path, values)
    return GridOffer(path, label, summary, edits) if len(values) > 1 else None


def _build_learner_offer(scene: Scene, row: FormRow) -> GridOffer | None:
    if scene.contest is not None or len(scene.learners) == MAX_LEARNERS or not row.build_edit:
        return None
    keys = [o.key for o in row.options if not o.disabled_reason and o.key != row.value]
    edits = build_learner_grid_edits(scene, list(map(row.build_edit, keys)))
    name = row.path.removesuffix(KIND_SUFFIX).rpartition(".")[2]
    titles = [getattr(learner, name).title for learner in edits["learners"]]
    offer = GridOffer(row.path, name.capitalize(), _join_titles(titles), edits)
    return offer if len(titles) > len(scene.learners) else None


def _format_value(row: FormRow, value: PanelValue) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, str):
        return next((option.title for option in row.options if option.key == value), value)
    return format_compact(value)


def _join_titles(titles: list[str]) -> str:
    text = ",  ".join(dict.fromkeys(titles))
    return text if len(text) <= _MAX_SUMMARY_LENGTH else f"{text[:_MAX_SUMMARY_LENGTH]}…"
