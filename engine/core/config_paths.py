"""Read and replace config fields by dotted path, such as `learners.0.family.degree`."""

from typing import Any

from msgspec.structs import asdict

from .arguments import check_type
from .config import Config, TaggedConfig
from .decoding import join_path, normalize_value, parse_config
from .errors import Refusal


def is_within_path(path: str, ancestor_path: str) -> bool:
    """Return whether `path` is `ancestor_path` or one of its descendants."""
    return f"{path}.".startswith(f"{ancestor_path}.")


def get_value_at_path(config: Config, path: str) -> Any:
    value: Any = config
    segments = path.split(".") if path else []
    for depth, segment in enumerate(segments):
        value = _get_child(value, segment, ".".join(segments[: depth + 1]))
    return value


def replace_at_path[S: Config](config: S, path: str, value: Any) -> S:
    """Return a validated copy with `value` at `path`. A new `kind` starts from its defaults."""
    result: S = _replace_descendant(config, path.split("."), value, "")
    return result


def _replace_descendant(parent: Any, segments: list[str], value: Any, location: str) -> Any:
    if not segments:
        return normalize_value(value, location)
    segment, child_path = segments[0], join_path(location, segments[0])
    if segments == ["kind"] and isinstance(parent, TaggedConfig | None):
        check_type(child_path, value, str, "text")
        return parent if parent and parent.get_kind() == value else {"kind": str(value)}
    child = _replace_descendant(
        _get_child(parent, segment, child_path), segments[1:], value, child_path
    )
    if isinstance(parent, tuple):
        return (*parent[: int(segment)], child, *parent[int(segment) + 1 :])
    return parse_config({**asdict(parent), segment: child}, type(parent), location)


def _get_child(parent: Any, segment: str, location: str) -> Any:
    if isinstance(parent, Config):
        if segment in parent.__struct_fields__:
            return getattr(parent, segment)
        field_names = ", ".join(parent.__struct_fields__) or "none"
        raise Refusal(
            f"{location}: there is no such setting. The settings here are: {field_names}."
        )
    if isinstance(parent, tuple):
        if segment.isdecimal() and int(segment) < len(parent):
            return parent[int(segment)]
        raise Refusal(f"{location}: this list has {len(parent)} item(s), numbered from 0.")
    raise Refusal(f"{location}: there is no such setting.")
