"""The annotation tool's button and commands, and the context menu of the plots."""

from collections.abc import Callable
from copy import replace
from functools import partial

from PySide6.QtCore import QEvent, QObject, QPointF, Qt
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtWidgets import QMenu, QToolButton, QWidget

from fdgui.document.annotations import AnnotationKind, Labels
from fdgui.render.exception_guard import report_exceptions
from fdgui.render.plot_view import PlotView
from fdgui.render.theme import Theme
from fdgui.ui.controls.icons import create_tool_icon
from fdgui.ui.editor import DocumentEditor
from fdgui.ui.workspace import Workspace

from .annotating import AnnotationController
from .annotation_drag import PlotCanvas
from .registry import ActionRegistry
from .renaming import RenameController

# The menu text, shortcut and instruction of each kind.
_KINDS: dict[AnnotationKind, tuple[str, str, str]] = {
    "text": ("Add &Text", "Shift+T", "Click where the text goes."),
    "arrow": ("Add an Arro&w", "Shift+A", "Click a point, or drag from the tail to the tip."),
    "highlight": ("H&ighlight a Point", "Shift+H", "Click the point to highlight."),
}
_RENAME_TITLES = {"labels.title": "the Title", "labels.x": "the x Axis", "labels.y": "the y Axis"}
_TOOLTIP = "Add text, an arrow or a highlight. Double-click any text of a plot to rename it."


class PlotMenus(QObject):
    def __init__(
        self,
        editor: DocumentEditor,
        workspace: Workspace,
        commands: ActionRegistry,
        select_pan_tool: Callable[[], None],
    ) -> None:
        super().__init__(workspace)
        self._editor, self._workspace, self._commands = editor, workspace, commands
        self._select_pan_tool = select_pan_tool
        self.rename_controller = RenameController(editor, workspace)
        self.annotation_controller = AnnotationController(
            editor, workspace, self.rename_controller.inline_editor
        )
        self._button = QToolButton()
        self._add_commands()
        for grid_view in (workspace.main_grid_view, workspace.side_pane.grid_view):
            grid_view.add_event_filter(self)
        self.annotation_controller.pending_kind_changed.connect(self._refresh_commands)
        editor.changed.connect(self._refresh_commands)
        workspace.snapshot_shown.connect(self._refresh_commands)

    def set_theme(self, theme: Theme) -> None:
        self._button.setIcon(create_tool_icon("annotate", theme))

    def _add_commands(self) -> None:
        add_action, button = partial(self._commands.add_action, "draw"), self._button
        self._commands.add_separator("draw")
        menu = QMenu(button)
        for kind, (text, shortcut, help_text) in _KINDS.items():
            callback = partial(self._select_kind, kind)
            menu.addAction(add_action(f"annotate.{kind}", text, callback, shortcut, help_text))
        menu.addSeparator()
        for name, text, edits in (
            ("annotate.clear", "Delete All A&nnotations", {"annotations": ()}),
            ("labels.reset", "Restore the Default La&bels", {"labels": Labels()}),
        ):
            menu.addAction(add_action(name, text, partial(self._editor.apply_edits, edits)))
        button.setMenu(menu)
        button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        button.setCheckable(True)
        button.clicked.connect(self._refresh_commands)  # only `pending_kind` checks it
        button.setObjectName("annotate")
        button.setAccessibleName("Annotate")
        button.setToolTip(_TOOLTIP)
        button.setProperty("chip", True)
        button.setStyleSheet("QToolButton { min-width: 20px } ::menu-indicator { image: none }")
        button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._workspace.tool_layout.addWidget(button)

    def _select_kind(self, kind: AnnotationKind) -> None:
        self._select_pan_tool()
        self.annotation_controller.set_pending_kind(kind)
        self._workspace.show_status_message(f"{_KINDS[kind][2]} Esc cancels.")
        self._workspace.plot.setFocus()

    def _refresh_commands(self) -> None:
        scene, commands = self._editor.scene, self._commands
        self._button.setChecked(self.annotation_controller.pending_kind is not None)
        for kind in _KINDS:
            commands[f"annotate.{kind}"].setEnabled(
                PlotCanvas(self._workspace.plot).accepts_annotations
            )
        commands["annotate.clear"].setEnabled(bool(scene.annotations))
        commands["labels.reset"].setEnabled(scene.labels != Labels())

    @report_exceptions
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        view = watched.parent() if isinstance(event, QContextMenuEvent) else None
        if not (isinstance(view, PlotView) and isinstance(event, QContextMenuEvent)):
            return False
        is_main = view in self._workspace.main_grid_view.views
        if is_main and self._workspace.main_grid_view.has_brush:  # the right button pans
            return False
        menu, pixel = QMenu(self._workspace), QPointF(event.pos())
        menu.aboutToHide.connect(menu.deleteLater)
        if is_main:
            self._add_annotation_items(menu, PlotCanvas(view), pixel)
        self._add_rename_items(menu, view.viewport(), pixel)
        menu.addSeparator()
        side_pane = self._workspace.side_pane
        if not is_main and side_pane.log_action.isEnabled():
            menu.addAction(side_pane.log_action)
        menu.addActions([self._commands[name] for name in ("labels.reset", "reset_views")])
        menu.popup(event.globalPos())
        return True

    def _add_annotation_items(
        self, menu: QMenu, canvas: PlotCanvas, viewport_pixel: QPointF
    ) -> None:
        controller = self.annotation_controller
        pixel = canvas.to_area_pixel(viewport_pixel)
        if not canvas.contains_pixel(pixel):
            return
        if hit := canvas.find_annotation(pixel):
            index = hit[0].annotation.scene_index
            menu.addAction(
                "&Edit the Text", partial(controller.edit_text, canvas, index, hit[0].box)
            )
            menu.addAction("&Delete", partial(controller.set_annotation, index, None))
            panel_index = controller.get_panel_index(canvas.view)
            if panel_index is not None and (annotation := controller.get_annotation(index)):
                is_shared = annotation.panel is None
                toggled = replace(annotation, panel=panel_index if is_shared else None)
                text = "Show Only in This &Panel" if is_shared else "Show in Every &Panel"
                menu.addAction(text, partial(controller.set_annotation, index, toggled))
            menu.addSeparator()
        for kind, (text, *_) in _KINDS.items():
            menu.addAction(text, partial(controller.add_annotation, kind, canvas, pixel))
        menu.addSeparator()

    def _add_rename_items(self, menu: QMenu, viewport: QWidget, pixel: QPointF) -> None:
        controller = self.rename_controller
        items = [
            (f"Rename {_RENAME_TITLES[text.path]}", box, text)
            for box, text in controller.list_texts(viewport)
            if text.path in _RENAME_TITLES
        ]
        if (match := controller.find_text(viewport, pixel)) and match[1].path not in _RENAME_TITLES:
            items.insert(0, ("&Rename", *match))
        for title, box, text in items:
            menu.addAction(title, partial(controller.rename_text, viewport, box, text))
