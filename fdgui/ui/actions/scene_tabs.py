"""The scene tab bar, and the commands that add, insert, rename, move and remove scenes."""

from PySide6.QtCore import QPoint, QSignalBlocker, Qt
from PySide6.QtWidgets import QInputDialog, QTabBar

from fdgui.document.schema import MAX_SCENES, MAX_TITLE_LENGTH, Document, Scene
from fdgui.ui.controls.field_controls import format_tooltip
from fdgui.ui.editor import DocumentEditor

from .file_commands import FileController
from .registry import ActionRegistry

_MAX_TAB_TITLE_LENGTH = 28  # characters


def format_scene_title(scene: Scene) -> str:
    """Return the title of `scene` on one line, or the name of its task if it has none."""
    return " ".join(scene.title.split()) or scene.task.capitalize()


class SceneTabBar(QTabBar):
    """Hidden while there is only one scene."""

    def __init__(
        self, editor: DocumentEditor, commands: ActionRegistry, file_controller: FileController
    ) -> None:
        super().__init__(expanding=False, drawBase=False, movable=True)
        self._editor, self._commands = editor, commands
        self._file_controller = file_controller
        self._is_presenting = False
        self.setObjectName("scenes")
        self.setAccessibleName("Scenes")
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        for name, text, callback, shortcut in (
            ("previous", "&Previous Step or Scene", lambda: editor.move_step(-1), "PgUp"),
            ("next", "&Next Step or Scene", lambda: editor.move_step(1), "PgDown"),
            ("add", "&Add a Copy of This Scene", editor.add_scene, "Ctrl+T"),
            ("blank", "Add a &Blank Scene", editor.add_blank_scene, "Ctrl+Shift+T"),
            ("insert_lesson", "&Insert from a Lesson…", self._insert_from_lesson, ""),
            ("insert_file", "Insert from a &Document…", self._insert_from_file, ""),
            ("rename", "&Rename Scene…", self._rename_scene, "F2"),
            ("notes", "Edit N&otes…", self._edit_notes, "Shift+F2"),
            ("earlier", "Move &Earlier", lambda: self._move_scene(-1), "Ctrl+Shift+PgUp"),
            ("later", "Move &Later", lambda: self._move_scene(1), "Ctrl+Shift+PgDown"),
            ("remove", "Re&move Scene", editor.remove_scene, ""),
        ):
            commands.add_action("scene", f"scene.{name}", text, callback, shortcut)
        self.currentChanged.connect(editor.select_scene)
        self.tabMoved.connect(editor.move_scene)
        self.tabBarDoubleClicked.connect(
            lambda i: self._rename_scene() if i >= 0 else editor.add_scene()
        )
        self.customContextMenuRequested.connect(self._show_context_menu)
        editor.changed.connect(self.refresh_tabs)
        self.refresh_tabs()

    def set_presenting(self, is_presenting: bool) -> None:
        self._is_presenting = is_presenting
        self.refresh_tabs()

    def refresh_tabs(self) -> None:
        scenes, current_index = self._editor.document.scenes, self._editor.scene_index
        with QSignalBlocker(self):
            while self.count() > len(scenes):
                self.removeTab(self.count() - 1)
            for tab_index, scene in enumerate(scenes):
                title = format_scene_title(scene)
                truncated_title = (
                    title
                    if len(title) <= _MAX_TAB_TITLE_LENGTH
                    else f"{title[: _MAX_TAB_TITLE_LENGTH - 1].rstrip()}…"
                )
                text = f"{tab_index + 1}  {truncated_title}".replace("&", "&&")
                if tab_index == self.count():
                    self.addTab("")
                if text != self.tabText(tab_index):
                    self.setTabText(tab_index, text)
                    self.setTabToolTip(tab_index, format_tooltip(title))
            self.setCurrentIndex(current_index)
        self.setVisible(len(scenes) > 1 and not self._is_presenting)
        is_single_step = len(scenes) == 1 and not (self._is_presenting or scenes[0].reveal)
        adding_names = "add", "blank", "insert_lesson", "insert_file"
        is_first, is_last = current_index == 0, current_index == len(scenes) - 1
        for name, is_disabled in {
            # Enabled at either end too, or Page Up and Page Down would move the focused slider.
            "previous": is_single_step, "next": is_single_step,
            "earlier": is_first, "later": is_last,
            **dict.fromkeys(adding_names, len(scenes) == MAX_SCENES), "remove": len(scenes) == 1,
        }.items():  # fmt: skip
            self._commands[f"scene.{name}"].setEnabled(not is_disabled)

    def _insert_from_lesson(self) -> None:
        from fdgui.ui.dialogs.lesson_dialog import prompt_lesson

        if document := prompt_lesson(self.window()):
            self._insert_scenes(document)

    def _insert_from_file(self) -> None:
        if document := self._file_controller.prompt_read_document("Insert scenes"):
            self._insert_scenes(document)

    def _insert_scenes(self, document: Document) -> None:
        """Insert the scenes of `document`, after asking which if it has several."""
        from fdgui.ui.dialogs.scene_picker import ScenePickerDialog

        scenes = list(document.scenes)
        if len(scenes) > 1:
            dialog = ScenePickerDialog(list(map(format_scene_title, scenes)), self.window())
            scenes = [scenes[index] for index in dialog.selected_indices] if dialog.exec() else []
            dialog.deleteLater()
        if scenes:
            self._editor.insert_scenes(scenes)

    def _move_scene(self, offset: int) -> None:
        self._editor.move_scene(self._editor.scene_index, self._editor.scene_index + offset)

    def _rename_scene(self) -> None:
        old_title = self._editor.scene.title
        title, is_accepted = QInputDialog.getText(
            self.window(), "Rename scene", "Title", text=old_title
        )
        if is_accepted:
            self._editor.set_field("title", title.strip()[:MAX_TITLE_LENGTH])

    def _edit_notes(self) -> None:
        from fdgui.ui.dialogs.notes_dialog import NotesDialog

        dialog = NotesDialog(self._editor, self.window())
        dialog.exec()
        dialog.deleteLater()

    def _show_context_menu(self, position: QPoint) -> None:
        if self.tabAt(position) >= 0:
            self._editor.select_scene(self.tabAt(position))
        self._commands.menus["scene"].popup(self.mapToGlobal(position))
