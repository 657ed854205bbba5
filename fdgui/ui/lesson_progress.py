"""Which scenes of each lesson the user has seen, stored in the settings."""

from fdgui.document.lessons import lesson

from .app_storage import open_settings


def _load_seen_indices(lesson_name: str) -> set[str]:
    return set(str(open_settings().value(f"seen/{lesson_name}", "")).split())


def record_seen_scene(lesson_name: str, scene_index: int) -> None:
    if str(scene_index) not in (indices := _load_seen_indices(lesson_name)):
        text = " ".join(sorted({*indices, str(scene_index)}))
        open_settings().setValue(f"seen/{lesson_name}", text)


def count_seen_scenes(lesson_name: str) -> int:
    valid_indices = map(str, range(len(lesson(lesson_name).scenes)))
    return len(_load_seen_indices(lesson_name).intersection(valid_indices))
