"""Read and write the setting that `view.vary` names, as an entry of `view.values`.

An entry is the field's own value, except for a path that ends in `.kind`. That entry is the kind,
or a JSON object if the config has fields of its own that selecting another panel must not reset.
"""

import json
from typing import Any

from msgspec import structs

from engine.core.config import Config, FieldInfo, TaggedConfig, get_field_infos
from engine.core.config_paths import get_value_at_path, replace_at_path
from engine.core.decoding import to_builtins
from engine.core.errors import Refusal
from engine.experiments.experiment import Experiment, Learner

PanelValue = bool | int | float | str

KIND_SUFFIX = ".kind"
_VARIABLE_ROOTS = "data", "learners", "seed", "repetition", "irrelevant", "standardize"


def find_field_info(experiment: Experiment, path: str) -> FieldInfo:
    """Return the declaration of the innermost field on `path`. Raise `Refusal` if there is none."""
    if path.partition(".")[0] not in _VARIABLE_ROOTS:
        roots = ", ".join(_VARIABLE_ROOTS)
        raise Refusal(f"“{path}” cannot differ between panels. The path must begin with {roots}.")
    path = path.removesuffix(KIND_SUFFIX)
    get_value_at_path(experiment, path)
    while True:
        path, _, name = path.rpartition(".")
        if isinstance(parent := get_value_at_path(experiment, path), Config):
            return get_field_infos(type(parent))[name]


def get_setting(experiment: Experiment, path: str) -> Any:
    """Return the value at `path`, or for a kind its config, with a default loss resolved."""
    path = path.removesuffix(KIND_SUFFIX)
    parent_path, _, name = path.rpartition(".")
    if name == "loss" and isinstance(parent := get_value_at_path(experiment, parent_path), Learner):
        return parent.get_training_loss(experiment.task)
    return get_value_at_path(experiment, path)


def read_panel_value(experiment: Experiment, path: str) -> PanelValue:
    """Return the entry of `view.values` that represents the setting at `path`."""
    field_info, value = find_field_info(experiment, path), get_setting(experiment, path)
    if isinstance(value, TaggedConfig) and path.endswith(KIND_SUFFIX):
        is_default = value == type(value)()
        return value.get_kind() if is_default else json.dumps(to_builtins(value))
    if value is None and field_info.is_optional:
        return "auto"
    if not isinstance(value, PanelValue):
        hint = f" Use {path}{KIND_SUFFIX}." if field_info.kinds else ""
        raise Refusal(f"“{path}” is not a single number, text or choice.{hint}")
    return value


def apply_panel_value[E: Experiment](experiment: E, path: str, value: PanelValue) -> E:
    """Return `experiment` with `value` at `path`, without the side effects of an edit."""
    field_info = find_field_info(experiment, path)
    if not path.endswith(KIND_SUFFIX):
        is_automatic = value == "auto" and field_info.is_optional
        return replace_at_path(experiment, path, None if is_automatic else value)
    config_path, current = path.removesuffix(KIND_SUFFIX), get_setting(experiment, path)
    if not isinstance(current, TaggedConfig):
        raise Refusal(f"{path}: there is no such setting.")
    updated = replace_at_path(experiment, config_path, parse_kind_value(value))
    config = copy_shared_fields(current, get_value_at_path(updated, config_path))
    return replace_at_path(experiment, config_path, config)


def parse_kind_value(value: PanelValue) -> dict[str, Any]:
    """Return the fields, including `kind`, of an entry for a path that ends in `.kind`."""
    if not (isinstance(value, str) and value.startswith("{")):
        return {"kind": value}
    try:
        return dict(json.loads(value))
    except (ValueError, RecursionError) as error:
        raise Refusal(f"view.values: an entry is not valid JSON: {error}.") from None


def copy_shared_fields[C: Config](source: Config, target: C) -> C:
    """Return `target` with the fields of `source` that have equal hints, such as noise σ."""
    source_fields, target_fields = get_field_infos(type(source)), get_field_infos(type(target))
    shared_values = {
        name: getattr(source, name)
        for name, field_info in source_fields.items()
        if name in target_fields
        and field_info.hints == target_fields[name].hints
        and not field_info.hints.is_hidden
    }
    return structs.replace(target, **shared_values)
