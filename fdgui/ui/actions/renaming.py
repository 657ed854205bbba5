"""Rename a title, axis, legend entry, learner or column heading in place."""

from copy import replace
from functools import partial

from PySide6.QtCore import QEvent, QModelIndex, QObject, QPoint, QPointF, QRect
from PySide6.QtGui import QMouseEvent, QPixmap, QRegion
from PySide6.QtWidgets import QWidget

from fdgui.document.annotations import MAX_LABEL_LENGTH
from fdgui.document.label_edits import build_rename_edits, build_replacement_edits, get_user_text
from fdgui.figures.grid_header import build_grid_header
from fdgui.figures.inline_tex import unmark_tex
from fdgui.figures.interaction import EditableText
from fdgui.figures.labels import mask_numbers
from fdgui.render.exception_guard import report_exceptions
from fdgui.render.grid_view import PlotGridView
from fdgui.render.text_recorder import record_texts
from fdgui.ui.controls.inline_editor import InlineEditor
from fdgui.ui.editor import DocumentEditor
from fdgui.ui.workspace import Workspace

_HIT_MARGIN = 4  # pixels


class RenameController(QObject):
    """Opens `inline_editor` on a double click. It filters the events of every plot."""

    def __init__(self, editor: DocumentEditor, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._editor, self._workspace = editor, workspace
        self._grid_views = workspace.main_grid_view, workspace.side_pane.grid_view
        self.inline_editor = InlineEditor(workspace, workspace.plot)
        editor.about_to_leave_scene.connect(self.inline_editor.commit_text)
        editor.content_replaced.connect(self.inline_editor.close_editor)
        for grid_view in self._grid_views:
            grid_view.add_event_filter(self)
            grid_view.installEventFilter(self)  # it paints the header of a grid
        workspace.risk_table.doubleClicked.connect(self._rename_row)
        workspace.risk_table.horizontalHeader().sectionDoubleClicked.connect(self._rename_column)

    @report_exceptions
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() != QEvent.Type.MouseButtonDblClick:
            return False
        assert isinstance(watched, QWidget) and isinstance(event, QMouseEvent)
        if match := self.find_text(watched, event.position()):
            self.rename_text(watched, *match)
        return match is not None

    def find_text(self, widget: QWidget, pixel: QPointF) -> tuple[QRect, EditableText] | None:
        """Return the editable text that `widget` paints at `pixel`, and its box, or None."""
        for box, text in self.list_texts(widget):
            hit_box = box.adjusted(-_HIT_MARGIN, -_HIT_MARGIN, _HIT_MARGIN, _HIT_MARGIN)
            if hit_box.contains(pixel.toPoint()):
                return box, text
        return None

    def list_texts(self, widget: QWidget) -> list[tuple[QRect, EditableText]]:
        """Return the editable texts that `widget`, a part of a `PlotGridView`, paints."""
        grid_view = next(v for v in self._grid_views if v is widget or v.isAncestorOf(widget))
        candidates = _list_candidates(grid_view, widget)
        with record_texts() as records:
            flags = QWidget.RenderFlag.DrawWindowBackground  # without the children
            widget.render(QPixmap(widget.size()), QPoint(), QRegion(), flags)
        texts = []
        for record in records:
            # Both axes may have one label, and the orientation then tells them apart.
            other_path = "labels.x" if record.is_vertical else "labels.y"
            matches = (c for c in candidates if c.text == record.text and c.path != other_path)
            if record.text and (match := next(matches, None)):
                texts.append((record.box.toAlignedRect(), match))
        return texts

    def rename_text(self, widget: QWidget, box: QRect, text: EditableText) -> None:
        """Open the editor for `text` over `box` of `widget`."""
        scene, path, default = self._editor.scene, text.path, unmark_tex(text.default)
        if path.startswith("learners."):
            index = int(path.split(".")[1])
            if scene.contest is not None or index >= len(scene.learners):
                path = ""  # the entry is a principle's
            default = default.partition(": ")[2] if path and default[1:3] == ": " else default
        if path:
            user_text, on_commit = get_user_text(scene, path), partial(self._set_text, path)
        else:
            key, default = mask_numbers(text.default), mask_numbers(default)
            replacements = {item.default: item.text for item in scene.labels.replacements}
            user_text, on_commit = replacements.get(key, ""), partial(self._set_replacement, key)
        self.inline_editor.open_editor(
            widget, box, user_text or default, "The default", MAX_LABEL_LENGTH, on_commit
        )

    def _set_text(self, path: str, text: str) -> None:
        self._editor.apply_edits(build_rename_edits(self._editor.scene, path, text))

    def _set_replacement(self, default: str, text: str) -> None:
        self._editor.apply_edits(build_replacement_edits(self._editor.scene, default, text))

    def _rename_row(self, index: QModelIndex) -> None:
        table = self._workspace.risk_table
        if index.column() == 0 and index.row() < len(table.table.rows):  # not a reference row
            name = table.table.rows[index.row()][0]
            text = EditableText(name, name, f"learners.{index.row()}.name")
            self.rename_text(table.viewport(), table.visualRect(index), text)

    def _rename_column(self, column_index: int) -> None:
        table = self._workspace.risk_table
        header, column = table.horizontalHeader(), table.table.columns[column_index]
        box = QRect(header.sectionViewportPosition(column_index), 0, 1, header.height())
        text = EditableText(column.title, column.default_title or column.title, "")
        self.rename_text(header, box, text)


def _list_candidates(grid_view: PlotGridView, widget: QWidget) -> list[EditableText]:
    """Return the texts of every view, starting with those of the view that contains `widget`."""
    views = sorted(grid_view.views, key=lambda view: not view.isAncestorOf(widget))
    texts = [text for view in views for text in view.interaction.texts]
    if widget is not grid_view:
        return texts
    header = build_grid_header(grid_view.grid)
    default_header = build_grid_header(replace(grid_view.grid, replacements=()))
    derived_entries = (
        EditableText(mark.legend, default_mark.legend, "")
        for mark, default_mark in zip(header.marks, default_header.marks, strict=True)
    )
    return [*texts, EditableText(header.title, header.title, "labels.title"), *derived_entries]
