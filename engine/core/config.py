"""Config base classes and `Param`, which declares a field's validation, control and file entry."""

import inspect
from abc import ABC, ABCMeta, abstractmethod
from collections.abc import Mapping
from dataclasses import field
from functools import cache
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    ClassVar,
    Literal,
    Self,
    Union,
    dataclass_transform,
    get_args,
    get_origin,
)

import msgspec

from .lazy_dataclass import dataclass
from .sample import SampleShape


class _ConfigMeta(msgspec.StructMeta, ABCMeta):
    """Lets a struct have abstract methods."""


@dataclass_transform(frozen_default=True, kw_only_default=True)
class Config(msgspec.Struct, metaclass=_ConfigMeta, frozen=True, forbid_unknown_fields=True):
    """A frozen, hashable group of fields. The docstring's first paragraph is its tooltip."""

    def get_inactive_fields(self, shape: SampleShape) -> set[str]:
        """Return the fields that have no effect on data of `shape`, which the UI hides."""
        return set()

    @classmethod
    def get_default_kinds(cls, fields: Mapping[str, Any]) -> dict[str, str]:
        """Return the default `kind` by field name, at any depth, where it depends on `fields`."""
        return {}


class TextSerializable(ABC):
    """A large, immutable and hashable value that is serialized as one string."""

    @classmethod
    @abstractmethod
    def from_text(cls, text: str) -> Self:
        """Parse `text`. Raise `ValueError` with a user-facing message if it is invalid."""

    @abstractmethod
    def to_text(self) -> str: ...


class TaggedConfig(Config, tag_field="kind"):
    """One of several alternative configs, identified in a file by its `kind`."""

    title: ClassVar[str]

    @classmethod
    def get_kind(cls) -> str:
        return str(cls.__struct_config__.tag)

    @classmethod
    def get_summary(cls) -> str:
        return " ".join((inspect.getdoc(cls) or "").split("\n\n")[0].split())


@dataclass(frozen=True)
class FieldHints:
    """A field's bounds and presentation options, as documented in `Param`."""

    low: float | None = None
    high: float | None = None
    help: str = ""
    label: str = ""
    log: bool = False
    slider: tuple[float, float] | None = None
    is_length: bool = False
    is_distance: bool = False
    is_advanced: bool = False
    is_hidden: bool = False
    options: Mapping[str, str] = field(default_factory=dict)


def Param(
    low: float | None = None,
    high: float | None = None,
    *,
    help: str,
    label: str = "",
    log: bool = False,
    slider: tuple[float, float] | None = None,
    length: bool = False,
    distance: bool = False,
    rare: bool = False,
    hidden: bool = False,
    options: Mapping[str, str] | None = None,
    items: tuple[int, int] | None = None,
) -> msgspec.Meta:
    """Declare a field, as in `degree: Annotated[int, Param(0, 30, help="...")] = 3`.

    An optional number is computed from the sample when it is `None`.

    low, high: the inclusive bounds.
    label: the control's label; by default derived from the field name.
    log: the slider is logarithmic.
    slider: the slider's range, if narrower than the bounds.
    length: the value is in the units of x, and `slider` in multiples of the sample's spread.
    distance: the length is measured between scaled inputs, as a bandwidth is.
    rare: the control is collapsed by default.
    hidden: the field has no control.
    options: titles by value, for a `Literal`'s choices or a string's presets.
    items: the minimum and maximum length of a tuple or string.
    """
    hints = FieldHints(
        low, high, help, label, log, slider, length, distance, rare, hidden, options or {}
    )
    if items:
        return msgspec.Meta(min_length=items[0], max_length=items[1], extra={"hints": hints})
    return msgspec.Meta(ge=low, le=high, extra={"hints": hints})


@dataclass(frozen=True)
class FieldInfo:
    """Metadata of one declared field of a `Config`."""

    name: str
    annotation: Any
    is_optional: bool
    hints: FieldHints
    length_range: tuple[int, int]

    @property
    def label(self) -> str:
        return self.hints.label or self.name.replace("_", " ").capitalize()

    def format_value(self, value: object) -> str:
        """Return the label with `value`, such as "degree 3" or "λ = 0.01"."""
        text = str(value)
        if isinstance(value, int | float):
            text = f"{value:.3g}" if isinstance(value, float) else f"{value:,}"
        return f"{self.label} = {text}" if len(self.label) == 1 else f"{self.label.lower()} {text}"

    @property
    def choices(self) -> tuple[Any, ...]:
        """A `Literal`'s values."""
        return get_args(self.annotation) if get_origin(self.annotation) is Literal else ()

    @property
    def kinds(self) -> tuple[type[TaggedConfig], ...]:
        """The alternative types, if the field holds a `TaggedConfig`."""
        return tuple(
            option
            for option in _list_union_members(self.annotation)
            if inspect.isclass(option) and issubclass(option, TaggedConfig)
        )


def _list_union_members(annotation: Any) -> tuple[Any, ...]:
    return get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)


@cache
def get_field_infos(config_type: type[Config]) -> dict[str, FieldInfo]:
    """Return the fields of `config_type` declared with `Param`, by name, in declaration order."""
    field_infos = {}
    for struct_field in msgspec.structs.fields(config_type):
        alternatives = _list_union_members(struct_field.type)
        if get_origin(alternatives[0]) is Annotated:
            base_type, meta = get_args(alternatives[0])[:2]
            length_range = (meta.min_length or 0, meta.max_length or 0)
            field_infos[struct_field.name] = FieldInfo(
                struct_field.name,
                base_type,
                NoneType in alternatives,
                meta.extra["hints"],
                length_range,
            )
    return field_infos


_Coordinate = Annotated[float, msgspec.Meta(ge=-1e15, le=1e15)]
Vector = tuple[_Coordinate, ...]
Covariance = tuple[Vector, ...]
