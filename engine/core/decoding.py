"""Decode and validate configs from built-in values, with errors that name the field's path.

A struct's constructor does not validate, so all user input passes through this module.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from difflib import get_close_matches
from enum import Enum
from operator import methodcaller
from typing import Any, get_args

import msgspec
from msgspec.structs import asdict

from .arguments import check_type
from .config import Config, TaggedConfig, TextSerializable, get_field_infos
from .errors import Refusal

_LEAF_TYPES = int | float | str | Enum | TextSerializable | None
_BUILTIN_LEAF_TYPES = frozenset({bool, int, float, str, type(None)})  # skip the slower ABC checks
_MAX_DEPTH = 32  # path segments; no config is half as deep


def parse_config[S: Config](raw: Any, config_type: type[S], location: str = "") -> S:
    """Build a `config_type` from built-in values. A `Refusal` names the path under `location`."""
    raw = _fill_default_kinds(raw, config_type, {})
    try:
        return msgspec.convert(raw, config_type, dec_hook=_decode_text)
    except msgspec.ValidationError as error:
        raise Refusal(_format_validation_error(str(error), location, raw, config_type)) from None


def to_builtins(
    config: Any, encode_text: Callable[[TextSerializable], str] = methodcaller("to_text")
) -> Any:
    """Convert `config` to dicts, lists, numbers and strings, omitting `None` values."""
    return _drop_none_values(msgspec.to_builtins(config, enc_hook=encode_text))


def validate_config[S: Config](config: S, location: str = "") -> S:
    """Return `config` as it would be parsed from a file, or raise `Refusal` if it is invalid."""
    return parse_config(normalize_value(asdict(config), location), type(config), location)


def normalize_value(value: Any, location: str = "") -> Any:
    """Convert a Python `value` for `parse_config`, validating any `Config` that it contains.

    Other objects raise `Refusal`. msgspec would read any that has `__getitem__` as an empty
    mapping, and so give a config with every field at its default.
    """
    if location.count(".") > _MAX_DEPTH:
        raise Refusal(f"{location}: this is nested too deeply, or contains itself.")
    if type(value) in _BUILTIN_LEAF_TYPES:
        return value
    if isinstance(value, Config):
        return validate_config(value, location)
    if isinstance(value, Mapping):
        for key in value:
            check_type(location, key, str, "text for each key")
        return {key: normalize_value(item, join_path(location, key)) for key, item in value.items()}
    if callable(getattr(type(value), "tolist", None)):  # arrays, series and numpy scalars
        value = value.tolist()
    if isinstance(value, tuple | list):
        return tuple(
            normalize_value(item, join_path(location, str(i))) for i, item in enumerate(value)
        )
    expected = "a value that a document can hold (a number, text, a list or a dict)"
    check_type(location, value, _LEAF_TYPES, expected)
    return value


def _fill_default_kinds(raw: Any, config_type: Any, default_kinds: dict[str, str]) -> Any:
    """Return `raw` with each missing `kind` set to that of the field's default."""
    if not (isinstance(raw, dict) and _is_config_type(config_type)):
        return raw
    default_kinds, filled = default_kinds | config_type.get_default_kinds(raw), dict(raw)
    for name, field_info in get_field_infos(config_type).items():
        if isinstance(value := raw.get(name), list | tuple):
            item_type = next(iter(get_args(field_info.annotation)), None)
            filled[name] = [
                _fill_default_kinds(element, item_type, default_kinds) for element in value
            ]
        elif isinstance(value, dict) and field_info.kinds:
            if "kind" not in value and (default := getattr(config_type(), name)):
                value = {"kind": default_kinds.get(name, default.get_kind()), **value}
            kind = next(
                (kind for kind in field_info.kinds if kind.get_kind() == value.get("kind")), None
            )
            filled[name] = _fill_default_kinds(value, kind, default_kinds)
    return filled


def _decode_text(expected_type: type, value: Any) -> Any:
    if isinstance(value, str) and issubclass(expected_type, TextSerializable):
        return expected_type.from_text(value)
    return value  # msgspec checks its type


def _drop_none_values(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _drop_none_values(item) for key, item in value.items() if item is not None}
    if isinstance(value, tuple | list):
        return [_drop_none_values(item) for item in value]
    return value


def join_path(location: str, segment: str) -> str:
    return f"{location}.{segment}" if location and segment else location or segment


_MESSAGE_REPLACEMENTS = {
    "Object contains unknown field": "there is no setting called",
    "Object missing required field": "this needs a",
    "Invalid enum value": "there is no choice called",
    "Invalid value": "there is no kind called",
    "Expected": "expected",
    " | null`": "`",
    "`null`": "None",
    "`int`": "a whole number",
    "`float`": "a number",
    "`str`": "text",
    "`bool`": "true or false",
    "`array`": "a list",
    "`object`": "a table",
    ">=": "≥",
    "<=": "≤",
}


def _format_validation_error(
    message: str, location: str, raw: Any, config_type: type[Config]
) -> str:
    """Rewrite msgspec's `message` with the field path first and without Python type names."""
    description, _, error_path = message.partition(" - at `$")
    error_path = re.sub(r"\[(\d+)\]", r".\1", error_path).strip("`.")
    value, valid_names = _inspect_path(
        raw, config_type, error_path.split(".") if error_path else []
    )
    hint = ""
    if unknown_match := re.match(
        r"(?:Object contains unknown field|Invalid.* value) [`'](.*).$", description
    ):
        hint = _format_suggestion(unknown_match[1], valid_names)
        if not hint and join_path(location, error_path).endswith("family.kind"):
            hint = " If a plug-in provides this family, install it beside fdgui."
    elif re.match(r"Expected `int.*got `float`", description):
        description = description.replace("`float`", repr(value))
        hint = " Leave out the decimal point." * (isinstance(value, float) and value.is_integer())
    for original, replacement in _MESSAGE_REPLACEMENTS.items():
        description = description.replace(original, replacement)
    path, description = join_path(location, error_path), f"{description.rstrip('.')}.{hint}"
    return f"{path}: {description}" if path else description


def _inspect_path(raw: Any, annotation: Any, segments: list[str]) -> tuple[Any, list[str]]:
    """Return the value at `segments` and the field names, kinds or choices valid there."""
    types = list(_iterate_leaf_types(annotation))
    config_types = [leaf_type for leaf_type in types if _is_config_type(leaf_type)]
    kinds = {
        leaf_type.get_kind(): leaf_type
        for leaf_type in config_types
        if issubclass(leaf_type, TaggedConfig)
    }
    if segments and isinstance(raw, list | tuple):
        return _inspect_path(raw[int(segments[0])], annotation, segments[1:])
    if not (config_types and isinstance(raw, dict)):
        return raw, [leaf_type for leaf_type in types if isinstance(leaf_type, str)]
    if segments == ["kind"]:
        return raw.get("kind"), list(kinds)
    config_type = kinds.get(str(raw.get("kind")), config_types[0])
    fields = {field.name: field.type for field in msgspec.structs.fields(config_type)}
    if not segments:
        return raw, [*fields, *["kind"] * bool(kinds)]
    return _inspect_path(raw.get(segments[0]), fields.get(segments[0]), segments[1:])


def _iterate_leaf_types(annotation: Any) -> Iterator[Any]:
    """Yield the classes and literal values nested in `annotation`."""
    if not get_args(annotation):
        yield annotation
    for argument in get_args(annotation):
        yield from _iterate_leaf_types(argument)


def _is_config_type(annotation: Any) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, Config)


def _format_suggestion(name: str, valid_names: Iterable[str]) -> str:
    matches = get_close_matches(name[:100].lower(), list(valid_names), 1)
    return f" Did you mean “{matches[0]}”?" if matches else ""
