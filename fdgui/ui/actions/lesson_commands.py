"""Following a lesson: the first launch's offer, Next, Next lesson, Reset scene and lesson links."""

from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QFrame, QHBoxLayout, QLabel, QPushButton, QWidget

from fdgui.document.lessons import lesson, lesson_names
from fdgui.document.reveal import with_step
from fdgui.document.schema import Scene
from fdgui.figures.notes_parser import LESSON_LINK_PATTERN
from fdgui.ui.app_storage import open_settings
from fdgui.ui.editor import DocumentEditor
from fdgui.ui.lesson_progress import record_seen_scene
from fdgui.ui.panels.sidebar import Sidebar

from .file_commands import FileController
from .registry import ActionRegistry

_FIRST_LESSON = "overfitting"
_OFFER_SETTING = "start_offered"


class LessonController(QObject):
    """Owns `navigation_bar`, which only a lesson shows, and the first launch's `start_banner`."""

    def __init__(
        self,
        editor: DocumentEditor,
        file_controller: FileController,
        sidebar: Sidebar,
        commands: ActionRegistry,
    ) -> None:
        super().__init__(file_controller)
        self._editor, self._files, self._commands = editor, file_controller, commands
        self._question_card = sidebar.question_card
        self._is_presenting = False
        self._seen_location: tuple[str, int] | None = None
        self._return_location: tuple[str, int] | None = None  # of the last link that was followed
        self._linked_document_id = -1
        commands.add_action("help", "start_here", "&Start Here", self._open_first_lesson)
        commands.add_action("scene", "scene.reset", "Re&set Scene", self._reset_scene)
        commands.add_action("scene", "lesson.next", "Next Lesson", self._open_next_lesson)

        self.navigation_bar = QWidget()
        self._back_button = _create_button("lesson.back", "‹ Back", "Return to the link.")
        reset_button = _create_button("lesson.reset", "Reset scene", "Restore this scene.")
        self._next_button = _create_button(
            "lesson.continue", "Next lesson ›", "Continue the course."
        )
        # Reserve the longer text's width: a wider button would cover the current scene's tab.
        self._next_button.setMinimumWidth(self._next_button.sizeHint().width())
        layout = QHBoxLayout(self.navigation_bar)
        layout.setContentsMargins(6, 0, 0, 0)
        for button in (self._back_button, reset_button, self._next_button):
            layout.addWidget(button)
        self._back_button.clicked.connect(self._return_to_link)
        reset_button.clicked.connect(commands["scene.reset"].trigger)
        self._next_button.clicked.connect(self._continue_course)
        self.start_banner = self._create_start_banner()

        self._question_card.get_graded_scene = self._get_graded_scene
        sidebar.link_activated.connect(self._follow_link)
        editor.changed.connect(self._refresh_controls)
        editor.content_replaced.connect(self.start_banner.hide)
        file_controller.saved_state_changed.connect(self._refresh_controls)
        self._refresh_controls()

    def _create_start_banner(self) -> QFrame:
        banner = QFrame()
        banner.hide()
        banner.setObjectName("start")
        banner.setProperty("card", True)
        start_button = _create_button("start.open", "Start here", "Open the first lesson.")
        dismiss_button = _create_button("start.dismiss", "Not now", "It stays in the Help menu.")
        layout = QHBoxLayout(banner)
        text = "New to learning from data? A five-minute lesson shows what overfitting is."
        layout.addWidget(QLabel(text, wordWrap=True), 1)
        layout.addWidget(start_button)
        layout.addWidget(dismiss_button)
        start_button.clicked.connect(self._commands["start_here"].trigger)
        dismiss_button.clicked.connect(banner.hide)
        return banner

    def offer_first_lesson(self) -> None:
        """Show `start_banner`, unless an earlier launch has."""
        if not (settings := open_settings()).contains(_OFFER_SETTING):
            settings.setValue(_OFFER_SETTING, True)
            self.start_banner.show()

    def set_presenting(self, is_presenting: bool) -> None:
        self._is_presenting = is_presenting
        self.start_banner.hide()
        self._refresh_controls()

    def open_lesson(self, name: str, scene_index: int = 0) -> bool:
        """Open lesson `name` at `scene_index`. Return False if the user cancels."""
        document = lesson(name)
        return self._files.open_without_file(document, document.title, scene_index)

    def _open_first_lesson(self) -> None:
        names = lesson_names()
        self.open_lesson(_FIRST_LESSON if _FIRST_LESSON in names else names[0])

    def _find_next_lesson(self) -> str | None:
        names, name = lesson_names(), self._files.lesson_name
        return next(iter(names[names.index(name) + 1 :]), None) if name else None

    def _open_next_lesson(self) -> None:
        if name := self._find_next_lesson():
            self.open_lesson(name)

    @property
    def _is_at_last_step(self) -> bool:
        editor = self._editor
        is_last_scene = editor.scene_index == len(editor.document.scenes) - 1
        return is_last_scene and editor.scene.step_index == editor.scene.step_count - 1

    def _continue_course(self) -> None:
        self._commands["lesson.next" if self._is_at_last_step else "scene.next"].trigger()

    def _follow_link(self, link: str) -> None:
        if not (match := LESSON_LINK_PATTERN.fullmatch(link)):
            return
        name, scene_index = match[1], int(match[2] or 1) - 1
        origin_name, origin_index = self._files.lesson_name, self._editor.scene_index
        if name not in lesson_names() or scene_index >= len(lesson(name).scenes):
            message = f"There is no scene {scene_index + 1} in a lesson called “{name}”."
            self._editor.status_message_posted.emit(message)
        elif name == origin_name:
            self._editor.select_scene(scene_index)
        elif self.open_lesson(name, scene_index) and origin_name:
            self._return_location = origin_name, origin_index
            self._linked_document_id = self._editor.document_id
            self._refresh_controls()

    def _return_to_link(self) -> None:
        if self._return_location:
            self.open_lesson(*self._return_location)

    def _find_original_scene(self) -> Scene | None:
        """Return the current scene as it was opened or last saved, if it can be identified."""
        editor, original = self._editor, self._files.original_document
        scenes = original.scenes if original else ()
        if [scene.title for scene in scenes] == [scene.title for scene in editor.document.scenes]:
            return scenes[editor.scene_index]
        matches = [scene for scene in scenes if scene.title == editor.scene.title]
        return matches[0] if len(matches) == 1 and editor.scene.title else None

    def _get_graded_scene(self) -> Scene:
        scene, original = self._editor.scene, self._find_original_scene()
        return original if original and original.question == scene.question else scene

    def _reset_scene(self) -> None:
        if original := self._find_original_scene():
            self._question_card.clear_answer()
            message = "The scene is reset; Undo brings your changes back."
            self._editor.replace_scene(with_step(original, 0), [message])

    def _refresh_controls(self) -> None:
        editor, name = self._editor, self._files.lesson_name
        has_next_lesson = self._find_next_lesson() is not None
        self._commands["scene.reset"].setEnabled(self._find_original_scene() is not None)
        self._commands["lesson.next"].setVisible(has_next_lesson)
        self.navigation_bar.setVisible(bool(name) and not self._is_presenting)
        self._back_button.setVisible(self._linked_document_id == editor.document_id)
        self._next_button.setText("Next lesson ›" if self._is_at_last_step else "Next ›")
        self._next_button.setEnabled(has_next_lesson or not self._is_at_last_step)
        if name and (location := (name, editor.scene_index)) != self._seen_location:
            self._seen_location = location
            record_seen_scene(*location)


def _create_button(name: str, text: str, tooltip: str) -> QPushButton:
    button = QPushButton(text)
    button.setObjectName(name)
    button.setToolTip(tooltip)
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return button
