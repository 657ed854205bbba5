"""Parse the value of a `PATH=VALUE` edit, from the command line or a question's choice."""

import tomllib
from typing import Any

from engine.core.config_paths import get_value_at_path

from .schema import Scene


def parse_toml_value(text: str) -> Any:
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text  # a bare word or a formula needs no quotes


def parse_field_value(scene: Scene, path: str, text: str) -> Any:
    """Parse `text` as TOML, except that it stays text for a text field, as in data.formula=2."""
    value = parse_toml_value(text)
    is_text_field = path.endswith(".kind") or isinstance(get_value_at_path(scene, path), str)
    return text if is_text_field and not isinstance(value, str) else value
