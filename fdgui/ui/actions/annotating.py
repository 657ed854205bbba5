"""The annotation tool: add, drag, edit and delete texts, arrows and highlights with the mouse."""

from copy import replace
from functools import partial

from PySide6.QtCore import QEvent, QObject, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QApplication

from fdgui.document.annotations import (
    MAX_ANNOTATION_LENGTH,
    MAX_ANNOTATIONS,
    Annotation,
    AnnotationKind,
)
from fdgui.document.label_edits import build_annotation_edits
from fdgui.render.drag_guard import DragGuard
from fdgui.render.exception_guard import report_exceptions
from fdgui.render.plot_view import PlotView
from fdgui.ui.controls.inline_editor import InlineEditor
from fdgui.ui.editor import DocumentEditor
from fdgui.ui.workspace import Workspace

from .annotation_drag import AnnotationDrag, PlotCanvas

_LEFT_BUTTON = Qt.MouseButton.LeftButton
_MIN_DRAG_DISTANCE = 5  # pixels


class AnnotationController(QObject):
    """Filters the main plot's events, and passes on those that concern no annotation."""

    pending_kind_changed = Signal()

    def __init__(
        self, editor: DocumentEditor, workspace: Workspace, inline_editor: InlineEditor
    ) -> None:
        super().__init__(workspace)
        self._editor, self._workspace, self._inline_editor = editor, workspace, inline_editor
        self._grid_view = workspace.main_grid_view
        self.pending_kind: AnnotationKind | None = None  # what the next click adds
        self._drag: AnnotationDrag | None = None
        self._hovered_index: int | None = None  # the annotation that the Delete key removes
        self._drag_guard = DragGuard(self._grid_view)
        self._drag_guard.interrupted.connect(self._end_drag)
        self._grid_view.add_event_filter(self)
        editor.about_to_leave_scene.connect(self._reset_state)
        editor.content_replaced.connect(self._reset_state)

    def set_pending_kind(self, kind: AnnotationKind | None) -> None:
        self.pending_kind = kind
        self.pending_kind_changed.emit()

    def _reset_state(self) -> None:
        self._hovered_index = None
        self.set_pending_kind(None)

    def get_annotation(self, index: int) -> Annotation | None:
        """Return the annotation at `index`, or None if the plot lags behind its deletion."""
        annotations = self._editor.scene.annotations
        return annotations[index] if index < len(annotations) else None

    def set_annotation(self, index: int, annotation: Annotation | None) -> None:
        """Put `annotation` at `index`, or delete the one there for None."""
        self._editor.apply_edits(build_annotation_edits(self._editor.scene, index, annotation))

    def get_panel_index(self, view: PlotView) -> int | None:
        """Return the `panel` of an annotation that only `view` shows."""
        return self._grid_view.views.index(view) if len(self._grid_view.views) > 1 else None

    def add_annotation(self, kind: AnnotationKind, canvas: PlotCanvas, pixel: QPointF) -> None:
        """Add an annotation at `pixel`, and open the editor for its text."""
        if drag := self._create_annotation(kind, canvas, pixel):
            self._finish_creation(drag)

    def edit_text(self, canvas: PlotCanvas, index: int, box: QRectF) -> None:
        """Open the editor over `box`, in the pixels of `canvas`, for the annotation at `index`."""
        if annotation := self.get_annotation(index):
            self._open_editor(canvas, index, annotation, box)

    def _open_editor(
        self, canvas: PlotCanvas, index: int, annotation: Annotation, box: QRectF
    ) -> None:
        self._inline_editor.open_editor(
            canvas.view.viewport(),
            box.translated(canvas.view.figure_item.area.topLeft()).toRect(),
            annotation.text,
            "Text, with $TeX$" if annotation.kind == "text" else "Optional text, with $TeX$",
            MAX_ANNOTATION_LENGTH,
            partial(self._set_text, index, annotation),
        )

    def _set_text(self, index: int, annotation: Annotation, text: str) -> None:
        """Set the text of `annotation`. Plain text exists only while it is not empty."""
        if self.get_annotation(index) in (annotation, None):
            is_empty = annotation.kind == "text" and not text
            self.set_annotation(index, None if is_empty else replace(annotation, text=text))

    def _create_annotation(
        self, kind: AnnotationKind, canvas: PlotCanvas, pixel: QPointF
    ) -> AnnotationDrag | None:
        """Return the drag of a new annotation that is not in the scene yet, or None if refused."""
        self.set_pending_kind(None)
        scene = self._editor.scene
        if len(scene.annotations) >= MAX_ANNOTATIONS:
            message = f"A scene may have up to {MAX_ANNOTATIONS} annotations."
        elif not scene.is_shown("annotations"):
            message = "The annotations are hidden. Show them to add one."
        else:
            x, y = canvas.map_to_data(pixel) if kind == "text" else canvas.snap_to_point(pixel)
            annotation = Annotation(kind=kind, x=x, y=y, panel=self.get_panel_index(canvas.view))
            index = len(scene.annotations)
            return AnnotationDrag(canvas, index, annotation, "point", pixel, pixel, pixel, True)
        self._workspace.show_status_message(message)
        return None

    def _finish_creation(self, drag: AnnotationDrag) -> None:
        annotation = self.get_annotation(drag.scene_index) or drag.annotation
        position = drag.press_pixel
        if annotation.kind != "text":
            self.set_annotation(drag.scene_index, annotation)
            position = position + QPointF(24, -24) * (annotation.text_x is None)
        self._open_editor(drag.canvas, drag.scene_index, annotation, QRectF(position, position))

    @report_exceptions
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent):
            return self._handle_key(event)
        if self._drag and event.type() == QEvent.Type.Hide:  # the panel is being removed
            self._end_drag()
        view = watched.parent() if isinstance(event, QMouseEvent) else None
        if not (isinstance(event, QMouseEvent) and isinstance(view, PlotView)):
            return False
        canvas = PlotCanvas(view)
        pixel = canvas.to_area_pixel(event.position())
        if self._drag:
            return self._continue_drag(self._drag, event, pixel)
        if self._grid_view.has_brush or not canvas.contains_pixel(pixel):
            self._hovered_index = None
            return False
        if event.type() == QEvent.Type.MouseMove:
            return not event.buttons() and self._update_hover(canvas, pixel)
        if event.button() != _LEFT_BUTTON or event.type() == QEvent.Type.MouseButtonRelease:
            return False
        return self._handle_press(canvas, pixel, event.type() == QEvent.Type.MouseButtonDblClick)

    def _handle_key(self, event: QKeyEvent) -> bool:
        index = self._hovered_index
        is_cancel = event.key() == Qt.Key.Key_Escape and self.pending_kind is not None
        is_delete = event.key() == Qt.Key.Key_Delete and index is not None and not self._drag
        if not (is_cancel or is_delete) or event.type() == QEvent.Type.KeyRelease:
            return False
        event.accept()  # takes precedence over the window's shortcut
        if event.type() == QEvent.Type.KeyPress:
            self._reset_state()
            if is_delete and index is not None:
                self.set_annotation(index, None)
        return True

    def _update_hover(self, canvas: PlotCanvas, pixel: QPointF) -> bool:
        hit = None if self.pending_kind else canvas.find_annotation(pixel)
        self._hovered_index = hit[0].annotation.scene_index if hit else None
        if not (hit or self.pending_kind):
            return False
        QApplication.sendEvent(canvas.view, QEvent(QEvent.Type.Leave))  # hides the readout
        cursor = Qt.CursorShape.SizeAllCursor if hit else Qt.CursorShape.CrossCursor
        canvas.view.viewport().setCursor(cursor)
        return True

    def _handle_press(self, canvas: PlotCanvas, pixel: QPointF, is_double_click: bool) -> bool:
        if self.pending_kind:
            self._drag = self._create_annotation(self.pending_kind, canvas, pixel)
        elif hit := canvas.find_annotation(pixel):
            layout, part = hit
            index = self._hovered_index = layout.annotation.scene_index
            if is_double_click:
                self.edit_text(canvas, index, layout.box)
            elif annotation := self.get_annotation(index):
                self._drag = AnnotationDrag(
                    canvas, index, annotation, part, pixel, layout.point, layout.box.center()
                )
        else:
            return False
        if self._drag:
            self._drag_guard.arm()
        return True

    def _continue_drag(self, drag: AnnotationDrag, event: QMouseEvent, pixel: QPointF) -> bool:
        if not event.buttons() & _LEFT_BUTTON:
            self._end_drag()
            if drag.is_new and event.type() == QEvent.Type.MouseButtonRelease:
                self._finish_creation(drag)
        elif event.type() == QEvent.Type.MouseMove:
            distance = (pixel - drag.press_pixel).manhattanLength()
            is_new_text = drag.is_new and drag.annotation.kind == "text"
            if not (drag.has_started or is_new_text) and distance >= _MIN_DRAG_DISTANCE:
                drag.has_started = True
                self._workspace.set_dragging(True)
            if drag.has_started:
                self.set_annotation(drag.scene_index, drag.move_annotation(pixel))
        return True

    def _end_drag(self) -> None:
        drag, self._drag = self._drag, None
        self._drag_guard.disarm()
        if drag and drag.has_started:
            self._workspace.set_dragging(False)
