"""The commands that show, hide and order a scene's parts, and the bar that selects its step."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QButtonGroup, QHBoxLayout, QSizePolicy, QToolButton, QWidget

from fdgui.document.view_config import PARTS
from fdgui.ui.dialogs.reveal_dialog import PART_TITLES, RevealDialog, list_applicable_parts
from fdgui.ui.editor import DocumentEditor

from .registry import ActionRegistry


class StepBar(QWidget):
    """A button per step of the current scene. Hidden unless the scene has `reveal`."""

    def __init__(self, editor: DocumentEditor, commands: ActionRegistry) -> None:
        super().__init__()
        self._editor, self._commands = editor, commands
        self._is_presenting = False
        self._add_commands()
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 2, 0, 2)
        layout.setSpacing(4)
        self._step_buttons = QButtonGroup(self)
        for step_index in range(len(PARTS) + 1):
            button = _create_button(f"step.{step_index}", "Show this step.")
            button.setCheckable(True)
            button.setProperty("chip", True)
            self._step_buttons.addButton(button, step_index)
            layout.addWidget(button)
        self._step_buttons.idClicked.connect(editor.select_step)
        edit_button = _create_button("step.edit", "Choose what each step reveals.")
        edit_button.setText("Edit steps…")
        edit_button.setProperty("quiet", True)
        edit_button.clicked.connect(commands["scene.reveal"].trigger)
        layout.addWidget(edit_button)
        layout.addStretch()
        editor.changed.connect(self._refresh_controls)
        self._refresh_controls()

    def _add_commands(self) -> None:
        commands = self._commands
        help_text = "Hide parts of the scene, or make them appear step by step."
        commands.add_action(
            "scene", "scene.reveal", "&Hide and Reveal…", self._edit_steps, "Ctrl+F2", help_text
        )
        commands.menus["show"] = commands.menus["view"].addMenu("Sho&w")
        for part, title in PART_TITLES.items():
            callback = partial(self._editor.toggle_part, part)
            commands.add_action("show", f"show.{part}", title.title(), callback, checkable=True)

    def set_presenting(self, is_presenting: bool) -> None:
        self._is_presenting = is_presenting
        self._refresh_controls()

    def _refresh_controls(self) -> None:
        scene = self._editor.scene
        applicable_parts = list_applicable_parts(scene)
        for part in PARTS:
            action = self._commands[f"show.{part}"]
            action.setChecked(scene.is_shown(part))
            action.setVisible(part in applicable_parts)
        self.setVisible(bool(scene.reveal) and not self._is_presenting)
        if not scene.reveal:
            return
        titles = ["Start", *(f"+ {PART_TITLES[part]}" for part in scene.reveal)]
        for step_index, button in enumerate(self._step_buttons.buttons()):
            button.setVisible(step_index < len(titles))
            if step_index < len(titles):
                button.setText(f" {step_index + 1}  {titles[step_index]} ")
        self._step_buttons.button(scene.step_index).setChecked(True)

    def _edit_steps(self) -> None:
        dialog = RevealDialog(self._editor, self.window())
        dialog.exec()
        dialog.deleteLater()


def _create_button(name: str, tooltip: str) -> QToolButton:
    button = QToolButton()
    button.setObjectName(name)
    button.setAccessibleName(name.replace(".", " ").capitalize())
    button.setToolTip(tooltip)
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return button
