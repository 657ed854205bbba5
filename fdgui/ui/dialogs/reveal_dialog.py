"""The dialog that hides a scene's parts and orders its steps. The main window previews it."""

from functools import partial

from PySide6.QtWidgets import QComboBox, QDialog, QDialogButtonBox, QFormLayout, QLabel, QWidget

from fdgui.document.reveal import build_reveal_edits, build_visibility_edits
from fdgui.document.schema import Scene
from fdgui.document.view_config import Part
from fdgui.ui.editor import DocumentEditor

PART_TITLES: dict[Part, str] = {
    "sample": "Sample",
    "fits": "Fits",
    "truth": "Truth",
    "annotations": "Annotations",
    "side": "Side plot",
    "formula": "Formula",
    "table": "Table",
    "legend": "Legend",
    "sidebar": "Sidebar",
}
_CONSTANT_CHOICES = ("Shown", "Hidden")
_HINT = "The scene opens at step 1. Each press of the clicker, or Page Down, adds the next part."


def list_applicable_parts(scene: Scene) -> list[Part]:
    """Return the parts that `scene` has, and any others that it hides or reveals."""
    is_absent = {"truth": scene.sample_config.is_real, "annotations": not scene.annotations}
    return [
        part
        for part in PART_TITLES
        if not is_absent.get(part) or part in scene.reveal or not scene.is_shown(part)
    ]


class RevealDialog(QDialog):
    def __init__(self, editor: DocumentEditor, parent: QWidget) -> None:
        super().__init__(parent)
        self._editor, self._original_scene = editor, editor.scene
        self.setWindowTitle("Hide and reveal")
        layout = QFormLayout(self)
        layout.addRow(QLabel(_HINT, wordWrap=True))
        self._combo_boxes = {part: QComboBox() for part in list_applicable_parts(editor.scene)}
        for part, combo_box in self._combo_boxes.items():
            combo_box.setObjectName(f"reveal.{part}")
            combo_box.setAccessibleName(PART_TITLES[part])
            combo_box.activated.connect(partial(self._apply_choice, part))
            layout.addRow(PART_TITLES[part], combo_box)
        button_box = QDialogButtonBox(
            QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel
        )
        button_box.accepted.connect(self.accept)
        button_box.rejected.connect(self.reject)
        layout.addRow(button_box)
        self._refresh_choices()
        editor.history.set_grouping(True)

    def _refresh_choices(self) -> None:
        scene = self._editor.scene
        for part, combo_box in self._combo_boxes.items():
            position_count = len(scene.reveal) + (part not in scene.reveal)
            combo_box.clear()
            combo_box.addItems(_CONSTANT_CHOICES)
            combo_box.addItems([f"Appears at step {i + 2}" for i in range(position_count)])
            combo_box.setCurrentIndex(
                len(_CONSTANT_CHOICES) + scene.reveal.index(part)
                if part in scene.reveal
                else int(not scene.is_shown(part))
            )

    def _apply_choice(self, part: Part, choice_index: int) -> None:
        scene, reveal_index = self._editor.scene, choice_index - len(_CONSTANT_CHOICES)
        edits = (
            build_reveal_edits(scene, part, reveal_index)
            if reveal_index >= 0
            else build_visibility_edits(scene, part, is_shown=choice_index == 0)
        )
        self._editor.apply_edits(dict(edits))
        self._refresh_choices()

    def done(self, result: int) -> None:
        if not result:
            self._editor.replace_scene(self._original_scene)
        self._editor.history.set_grouping(False)
        super().done(result)
