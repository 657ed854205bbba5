"""The lesson documents bundled with the app, in the chapter's order."""

import re
from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable

from engine.core.arguments import check_type
from engine.core.errors import Refusal

from .schema import Document
from .serialization import loads

_LESSON_DIRECTORY = files("fdgui_assets") / "lessons"
_loaded_lessons: dict[str, Document] = {}


@cache
def _find_lesson_files() -> dict[str, Traversable]:
    """Return the lesson files by name, without the numeric prefix that sets their order."""
    lesson_files = sorted(
        (entry for entry in _LESSON_DIRECTORY.iterdir() if entry.name.endswith(".toml")),
        key=lambda entry: entry.name,
    )
    return {re.sub(r"^\d+-", "", file.name.removesuffix(".toml")): file for file in lesson_files}


def lesson_names() -> list[str]:
    return list(_find_lesson_files())


def lesson(name: str) -> Document:
    """Load the lesson called `name`, as listed by `fdgui lessons`."""
    check_type("name", name, str, "text")
    if not (file := _find_lesson_files().get(name.lower())):
        raise Refusal(f"There is no lesson called “{name}”. `fdgui lessons` lists them.")
    if name.lower() not in _loaded_lessons:
        _loaded_lessons[name.lower()] = loads(file.read_text("utf-8"))
    return _loaded_lessons[name.lower()]


def find_lesson_name(document: Document | None) -> str | None:
    """Return the name for which `lesson` has returned `document`, if any."""
    return next((name for name, loaded in _loaded_lessons.items() if loaded == document), None)


def read_thumbnail(name: str) -> bytes:
    """Return the PNG thumbnail of the first scene of lesson `name`."""
    return (_LESSON_DIRECTORY / "thumbnails" / f"{name}.png").read_bytes()
