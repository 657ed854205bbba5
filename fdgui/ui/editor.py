"""The open document and its undo history. The edit rules are in `fdgui.document`."""

from collections.abc import Callable, Hashable, Sequence
from copy import replace
from typing import Any, Literal, NamedTuple

from PySide6.QtCore import QObject, Signal

from engine.core.config_paths import get_value_at_path
from engine.core.errors import Refusal
from engine.core.sample import Task
from engine.sources.base import DataSource
from engine.sources.points import Points
from fdgui.document import edit_rules, scene_commands
from fdgui.document.compatibility import repair_sweep
from fdgui.document.edit_rules import EditResult
from fdgui.document.history import UndoHistory
from fdgui.document.reveal import build_toggle_edits, with_step
from fdgui.document.schema import MAX_SCENES, Document, Scene, strip_selection
from fdgui.document.view_config import Part, ViewConfig
from fdgui.figures.interaction import SceneEdits
from fdgui.figures.marks import Camera, Range


class _EditorState(NamedTuple):
    document: Document
    scene_index: int


class _TypingSession(NamedTuple):
    location: tuple[int, str]  # (scene index, field path)
    initial_scene: Scene
    latest_scene: Scene


class DocumentEditor(QObject):
    changed = Signal()
    about_to_leave_scene = Signal()
    content_replaced = Signal()  # a document was opened or a table was imported
    status_message_posted = Signal(str)  # an edit's side effects, or why it was rejected

    def __init__(
        self, document: Document, scene_index: int = 0, parent: QObject | None = None
    ) -> None:
        super().__init__(parent)
        self.document = document
        self.scene_index = scene_index
        self.document_id = 0  # changes whenever another document is opened
        self.history: UndoHistory[_EditorState] = UndoHistory()
        self._typing_session: _TypingSession | None = None
        self._inherited_scene: Scene | None = None  # the result of the last first visit to a task
        self._resolve_default_step()

    @property
    def scene(self) -> Scene:
        return self.document.scenes[self.scene_index]

    def open_document(self, document: Document, scene_index: int = 0) -> None:
        self.document_id += 1
        self.document, self.scene_index, self.history = document, scene_index, UndoHistory()
        self._emit_changed()
        self.content_replaced.emit()

    def undo(self) -> None:
        if self.history.can_undo:
            self._restore_state(self.history.undo)

    def redo(self) -> None:
        if self.history.can_redo:
            self._restore_state(self.history.redo)

    def select_scene(self, scene_index: int, step_index: int = 0) -> None:
        if scene_index != self.scene_index and 0 <= scene_index < len(self.document.scenes):
            self.about_to_leave_scene.emit()
            self.scene_index = scene_index
            self._store_step(step_index)
            self._emit_changed()

    def select_step(self, step_index: int) -> None:
        """Show the step at `step_index`. Like any selection, that is not an unsaved change."""
        self._commit_result(EditResult(with_step(self.scene, step_index)))

    def move_step(self, offset: Literal[-1, 1]) -> None:
        """Show the next or previous step, which may be the first or last of an adjacent scene."""
        if 0 <= (step_index := self.scene.step_index + offset) < self.scene.step_count:
            self.select_step(step_index)
        elif 0 <= (scene_index := self.scene_index + offset) < len(self.document.scenes):
            last_index = self.document.scenes[scene_index].step_count - 1
            self.select_scene(scene_index, 0 if offset > 0 else last_index)

    def toggle_part(self, part: Part) -> None:
        self.apply_edits(dict(build_toggle_edits(self.scene, part)))

    def add_scene(self) -> None:
        """Insert a copy of the current scene after it."""
        self.about_to_leave_scene.emit()  # commits typed text, which the copy must include
        self.insert_scenes([self.scene])

    def add_blank_scene(self) -> None:
        self.insert_scenes([Scene(task=self.scene.task)])

    def insert_scenes(self, new_scenes: Sequence[Scene]) -> None:
        """Insert `new_scenes` after the current scene and select the first, if they all fit."""
        self.about_to_leave_scene.emit()
        scenes, new_index = list(self.document.scenes), self.scene_index + 1
        if (scene_count := len(scenes) + len(new_scenes)) > MAX_SCENES:
            self.status_message_posted.emit(
                f"Nothing was inserted. A document holds {MAX_SCENES} scenes, not {scene_count}."
            )
            return
        scenes[new_index:new_index] = (scene.strip_inactive_state() for scene in new_scenes)
        self._commit_scenes(scenes, new_index)

    def remove_scene(self) -> None:
        scenes = list(self.document.scenes)
        if len(scenes) > 1:
            del scenes[self.scene_index]
            self._commit_scenes(
                scenes,
                min(self.scene_index, len(scenes) - 1),
                ["The scene is gone; Undo brings it back."],
            )

    def move_scene(self, from_index: int, to_index: int) -> None:
        scenes = list(self.document.scenes)
        if 0 <= to_index < len(scenes):
            scenes.insert(to_index, scenes.pop(from_index))
            self._commit_scenes(scenes, to_index, merge_key="order")

    def toggle_field(self, path: str) -> None:
        self.set_field(path, not get_value_at_path(self.scene, path))

    def set_field(self, path: str, value: Any) -> None:
        self.apply_edits({path: value})

    def apply_typed_text(self, path: str, text: str) -> None:
        """Set `path` to `text` in the scene as it was before typing began.

        The side effects of a partly typed formula are thus undone by the next keystroke.
        """
        session = self._typing_session
        location = self.scene_index, path
        base_scene = self.scene
        if (
            session
            and session.location == location
            and session.latest_scene == _strip_view(base_scene)
        ):
            base_scene = session.initial_scene
            self.history.suspend_merge_timeout()
        if text == get_value_at_path(base_scene, path):
            self.replace_scene(base_scene, merge_key=(path,))
        else:
            self.apply_edits({path: text}, base_scene)
        self._typing_session = _TypingSession(location, base_scene, _strip_view(self.scene))

    def end_typing(self) -> None:
        self._typing_session = None

    def apply_edits(self, edits: SceneEdits, base_scene: Scene | None = None) -> None:
        """Apply `edits` to `base_scene` (default: the current one) and update dependent fields."""
        try:
            result = edit_rules.apply_edits(base_scene or self.scene, edits.items())
        except Refusal as error:
            self._emit_changed([f"That value was not taken. {error}"])  # resets the control
            return
        # Merge scalar edits into one undo step. A new source, seed or task is its own step.
        is_scalar = all(type(value) in (int, float, str) for value in edits.values())
        is_mergeable = is_scalar and edits.keys().isdisjoint({"seed", "task"})
        self._commit_result(result, tuple(edits) if is_mergeable else None)

    def set_task(self, task: Task, points: Points | None = None, notes: Sequence[str] = ()) -> None:
        """Switch to `task`, optionally with `points` as its data, and post `notes`.

        A set-up that was inherited and never edited is not stored.
        """
        old_scene = self.scene
        if task == old_scene.task:
            return
        edits: SceneEdits = {"task": task, "data": points} if points else {"task": task}
        scene, edit_notes = edit_rules.apply_edits(old_scene, edits.items())
        is_first_visit = len(scene.other_tasks) > len(old_scene.other_tasks)
        if old_scene is self._inherited_scene:
            own_states = (state for state in scene.other_tasks if state.task != old_scene.task)
            scene = replace(scene, other_tasks=tuple(own_states))
        self._inherited_scene = scene if is_first_visit else None
        self._commit_result(EditResult(scene, (*notes, *edit_notes)))

    def set_imported_data(self, data: DataSource, task: Task) -> None:
        self.apply_edits({"task": task, "data": data})
        self.content_replaced.emit()

    def replace_columns(self, points: Points, task: Task, notes: Sequence[str] = ()) -> None:
        """Replace the scene's table by `points`, which has other columns of it."""
        scene, edit_notes = scene_commands.replace_columns(self.scene, points, task)
        self._commit_result(EditResult(scene, (*notes, *edit_notes)))
        self.content_replaced.emit()

    def remove_table(self, table: Points) -> None:
        scenes = [scene_commands.remove_table(scene, table) for scene in self.document.scenes]
        message = f"“{table.format_caption()}” is gone from every scene; Undo brings it back."
        self._commit_scenes(scenes, self.scene_index, [message])

    def append_scenes(self, new_scenes: Sequence[Scene]) -> None:
        self._commit_scenes([*self.document.scenes, *new_scenes], self.scene_index)

    def draw_new_sample(self) -> None:
        self._commit_result(scene_commands.draw_new_sample(self.scene))

    def toggle_principle_comparison(self) -> None:
        self._commit_result(scene_commands.toggle_principle_comparison(self.scene))

    def find_start_seed_path(self) -> str:
        return scene_commands.find_start_seed_path(self.scene)

    def reseed_initialization(self) -> None:
        self._commit_result(scene_commands.reseed_initialization(self.scene))

    def duplicate_learner(self) -> None:
        self._commit_result(scene_commands.duplicate_learner(self.scene))

    def remove_learner(self) -> None:
        self._commit_result(scene_commands.remove_learner(self.scene))

    def set_axis_ranges(self, ranges: tuple[Range, Range] | None) -> None:
        scene = scene_commands.with_axis_ranges(self.scene, ranges)
        self.replace_scene(scene, merge_key=ranges and "ranges")

    def set_camera(self, camera: Camera) -> None:
        """Set the angles of the 3-D plots, as an undo step of its own."""
        edits = [(f"view.{name}", float(angle)) for name, angle in camera._asdict().items()]
        self._commit_result(edit_rules.apply_edits(self.scene, edits))

    def replace_scene(
        self, scene: Scene, messages: Sequence[str] = (), merge_key: Hashable = None
    ) -> None:
        """Replace the current scene with one that the caller has built."""
        scene, sweep_notes = repair_sweep(scene, self.scene)
        self._commit_result(EditResult(scene, (*messages, *sweep_notes)), merge_key)

    def _commit_result(self, result: EditResult, merge_key: Hashable = None) -> None:
        """Make `result.scene` current. Rapid changes with one `merge_key` form one undo step."""
        if result.scene != self.scene:
            scenes = list(self.document.scenes)
            scenes[self.scene_index] = result.scene
            scene_merge_key = merge_key and (self.scene_index, merge_key)
            self._commit_scenes(scenes, self.scene_index, result.notes, scene_merge_key)

    def _commit_scenes(
        self,
        scenes: list[Scene],
        scene_index: int,
        messages: Sequence[str] = (),
        merge_key: Hashable = None,
    ) -> None:
        previous_state = _EditorState(self.document, self.scene_index)
        self.document, self.scene_index = replace(self.document, scenes=tuple(scenes)), scene_index
        old_content = strip_selection(previous_state.document)
        new_content = strip_selection(self.document)
        if old_content != new_content:
            is_pan_or_zoom = _strip_axis_ranges(old_content) == _strip_axis_ranges(new_content)
            self.history.record_change(
                previous_state,
                _EditorState(self.document, scene_index),
                merge_key,
                preserve_redo=is_pan_or_zoom,
            )
        self._emit_changed(messages)

    def _restore_state(self, step_history: Callable[[_EditorState], _EditorState]) -> None:
        """Undo or redo with `step_history`, and select the scene that this changes."""
        old_scenes = strip_selection(self.document).scenes
        old_index, old_scene = self.scene_index, self.scene
        self.document, recorded_index = step_history(_EditorState(self.document, self.scene_index))
        new_scenes = strip_selection(self.document).scenes
        changed_indices = [
            i
            for i, (before, after) in enumerate(zip(old_scenes, new_scenes, strict=False))
            if before != after
        ]
        self.scene_index = (
            changed_indices[0]
            if len(changed_indices) == 1 and len(old_scenes) == len(new_scenes)
            else recorded_index
        )
        if (self.scene_index, self.scene.reveal) == (old_index, old_scene.reveal):
            self._store_step(old_scene.step_index)  # undoing an edit must not reveal an answer
        self._emit_changed()

    def _store_step(self, step_index: int) -> None:
        if (scene := with_step(self.scene, step_index)) is not self.scene:
            scenes = list(self.document.scenes)
            scenes[self.scene_index] = scene
            self.document = replace(self.document, scenes=tuple(scenes))

    def _resolve_default_step(self) -> None:
        """Start at the first step. In an export, a `view.step` of None is the last step instead."""
        self._store_step(self.scene.view.step or 0)

    def _emit_changed(self, messages: Sequence[str] = ()) -> None:
        self._resolve_default_step()
        self.status_message_posted.emit(" ".join(messages))
        self.changed.emit()


def _strip_view(scene: Scene) -> Scene:
    return replace(scene, view=ViewConfig())


def _strip_axis_ranges(document: Document) -> list[Scene]:
    return [
        replace(scene, view=replace(scene.view, x=None, y=None, side_zooms=()))
        for scene in document.scenes
    ]
