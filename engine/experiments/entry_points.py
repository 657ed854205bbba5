"""Load and validate the families that other packages declare as entry points."""

import inspect
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, get_args, get_origin

from msgspec import structs

from engine.core.config import get_field_infos
from engine.core.decoding import validate_config
from engine.core.errors import Refusal
from engine.core.sample import TASKS
from engine.models.capabilities import Family, OrderedFamily
from engine.models.losses import Loss

ENTRY_POINT_GROUP = "fdgui.families"


class InstalledFamilies(NamedTuple):
    families: tuple[type[Family], ...]
    errors: tuple[str, ...]  # one message for each entry point that was rejected


def load_installed_families(
    built_in_families: Sequence[type[Family]], losses: Sequence[type[Loss]]
) -> InstalledFamilies:
    """Load the valid entry points in order of name, and log a warning for each invalid one."""
    if not any(map(_may_declare_group, sys.path)):
        return InstalledFamilies((), ())
    # These imports and the search take 20 ms, so a start without plug-ins skips them.
    import logging
    from importlib.metadata import entry_points

    families: list[type[Family]] = []
    errors: list[str] = []
    for entry_point in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda entry: entry.name):
        try:
            family = entry_point.load()
            _validate_class(family)
            _validate_kind(family, [*built_in_families, *families])
            _validate_losses(family, losses)
            _validate_fields(family)
        # A plug-in runs arbitrary code, and none of its failures may stop the application.
        except (Exception, SystemExit) as error:
            reason = str(error) if isinstance(error, Refusal) else _format_exception(error)
            errors.append(
                f"The {ENTRY_POINT_GROUP} entry point “{entry_point.name} = {entry_point.value}” "
                f"was not loaded: {reason}"
            )
            logging.getLogger("fdgui").warning(errors[-1])
        else:
            families.append(family)
    return InstalledFamilies(tuple(families), tuple(errors))


def _may_declare_group(path_entry: str) -> bool:
    """Return False if no distribution in `path_entry`, an item of `sys.path`, names the group."""
    try:
        names = os.listdir(path_entry or ".")  # noqa: PTH208 (no Path object for each name)
    except OSError:
        return Path(path_entry).is_file()  # an archive, which importlib.metadata can search
    for name in names:
        if name.lower().endswith((".dist-info", "egg-info")):
            with suppress(OSError):
                declarations = Path(path_entry, name, "entry_points.txt").read_bytes()
                if ENTRY_POINT_GROUP.encode() in declarations:
                    return True
    return False


def _format_exception(error: BaseException) -> str:
    if isinstance(error, ImportError) and (error.name or "").startswith(f"{__package__}."):
        return (
            f"it imports {error.name}, which is still loading. A family may import neither "
            f"fdgui nor {__package__}."
        )
    return f"{type(error).__name__}: {' '.join(str(error).split()).rstrip('.')}."


def _validate_class(family: object) -> None:
    if not (isinstance(family, type) and issubclass(family, Family)):
        raise Refusal(f"it is not a subclass of {Family.__module__}.Family.")
    if inspect.isabstract(family):
        raise Refusal(f"it does not implement {', '.join(sorted(family.__abstractmethods__))}.")
    for name in ("title", "losses"):
        if not getattr(family, name, None):
            raise Refusal(f"it does not set the class attribute `{name}`.")


def _validate_kind(family: type[Family], registered_families: Sequence[type[Family]]) -> None:
    struct_config = family.__struct_config__
    if not isinstance(struct_config.tag, str) or struct_config.tag_field != "kind":
        raise Refusal("its `tag` must be a string, and its `tag_field` must stay “kind”.")
    for other in registered_families:
        if other.get_kind() == family.get_kind():
            raise Refusal(
                f"its tag “{family.get_kind()}” is already that of "
                f"{other.__module__}.{other.__name__}."
            )


def _validate_losses(family: type[Family], losses: Sequence[type[Loss]]) -> None:
    for task, task_losses in family.losses.items():
        if task not in TASKS:
            raise Refusal(f"`losses` has the key {task!r}, and the tasks are {', '.join(TASKS)}.")
        if not task_losses or not all(
            loss in losses and task in loss.tasks for loss in task_losses
        ):
            raise Refusal(f"`losses[{task!r}]` must list built-in loss classes for that task.")


def _validate_fields(family: type[Family]) -> None:
    for field in structs.fields(family):
        if not _is_hashable_type(field.type):
            raise Refusal(
                f"its field `{field.name}` is not hashable, and results are cached by field "
                "values. Use a tuple in place of a list."
            )
        if field.name not in get_field_infos(family):
            raise Refusal(
                f"its field `{field.name}` must be declared as `Annotated[..., Param(...)]`, "
                "and not through a `type` alias."
            )
        if field.required:
            raise Refusal(f"its field `{field.name}` has no default.")
    default_family = validate_config(family())
    hash(default_family)
    if isinstance(default_family, OrderedFamily):
        field_name, *_ = default_family.complexity_path.split(".")
        if field_name not in family.__struct_fields__:
            raise Refusal("its `complexity_parameter` is not the name of one of its fields.")


def _is_hashable_type(annotation: Any) -> bool:
    base_type = get_origin(annotation) or annotation
    if isinstance(base_type, type) and base_type.__hash__ is None:
        return False
    return all(map(_is_hashable_type, get_args(annotation)))
