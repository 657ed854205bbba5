"""A scene's title, notes and "try this", with their formulas typeset."""

import math
import threading
from functools import partial

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QMouseEvent, QTextOption
from PySide6.QtWidgets import QApplication, QFrame, QTextEdit

from engine.core.progress import checkpoint
from fdgui.document.schema import Scene
from fdgui.render.exception_guard import report_exceptions
from fdgui.render.theme import Theme
from fdgui.ui.jobs.job import Job, JobQueue

from .notes_text import NotesText, TypesetFragments, write_notes

_ENLARGEMENT_FACTORS = (1.6, 1.45, 1.32, 1.2, 1.1, 1)
_PLOT_TIMEOUT = 0.25  # seconds for which typesetting waits for a new scene's plot


class NotesView(QTextEdit):
    """A read-only text view whose height follows its content."""

    link_activated = Signal(str)

    def __init__(
        self, theme: Theme, name: str = "scene_notes", accessible_name: str = "About this scene"
    ) -> None:
        super().__init__(readOnly=True)
        self._theme, self._texts = theme, ("", "", "")
        self._target_height = 0
        self._text = NotesText()
        self._fragments: TypesetFragments = {}
        self._plot_painted_event = threading.Event()
        self._typeset_queue = JobQueue("typeset", self)  # too slow for the GUI thread
        self._typeset_queue.job_finished.connect(self._show_typeset_text)
        self.setObjectName(name)
        self.setProperty("notes", True)
        self.viewport().setMouseTracking(True)
        self.setAccessibleName(accessible_name)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setAcceptDrops(False)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.document().setDocumentMargin(0)
        self.document().documentLayout().documentSizeChanged.connect(
            lambda size: self.setFixedHeight(math.ceil(size.height()) + 2)
        )

    @property
    def is_typesetting(self) -> bool:
        return self._typeset_queue.is_busy

    @property
    def has_text(self) -> bool:
        return any(self._texts)

    @property
    def column_count(self) -> int:
        """The number of columns of the widest table, or 0."""
        return max((p.cell[1] + 1 for p in self._text.paragraphs if p.cell), default=0)

    @report_exceptions
    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        super().mouseMoveEvent(event)
        is_link = bool(self.anchorAt(event.position().toPoint()))
        shapes = Qt.CursorShape
        self.viewport().setCursor(shapes.PointingHandCursor if is_link else shapes.ArrowCursor)

    @report_exceptions
    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        is_click = (
            event.button() == Qt.MouseButton.LeftButton and not self.textCursor().hasSelection()
        )
        if is_click and (link := self.anchorAt(event.position().toPoint())):
            self.link_activated.emit(link)

    def show_scene(self, scene: Scene, with_title: bool) -> None:
        # The title goes with the notes, which another task may hold.
        has_stored_notes = not scene.notes and any(state.notes for state in scene.other_tasks)
        title = scene.title * (with_title and not has_stored_notes)
        self.show_texts(title, scene.notes, scene.try_this)

    def show_texts(self, title: str, notes: str, exercise: str = "") -> None:
        texts = title, notes, exercise
        if texts == self._texts:
            return
        self._texts, self._text, self._fragments = texts, NotesText.parse(*texts), {}
        self._typeset_queue.cancel_jobs()
        self._plot_painted_event.set()  # releases the cancelled job
        if self._text.list_tex_terms():
            event = self._plot_painted_event = threading.Event()
            self._typeset_queue.submit_job(Job(partial(_typeset_after_plot, self._text, event)))
        self._render_text()

    def report_plot_painted(self) -> None:
        self._plot_painted_event.set()

    def set_theme(self, theme: Theme) -> None:
        self._theme = theme
        self._render_text()

    def _show_typeset_text(self, job: Job[TypesetFragments]) -> None:
        if not job.is_cancelled:
            self._fragments = job.get_result()
            self._render_text()
            # Each ancestor's layout takes one event pass, and until the last the text overlaps
            # the widgets below it.
            ancestor = self.parentWidget()
            while ancestor:
                QApplication.sendPostedEvents(ancestor, QEvent.Type.LayoutRequest)
                ancestor = ancestor.parentWidget()

    def set_target_height(self, target_height: int) -> None:
        """Enlarge the text to fill about `target_height` pixels. 0 restores the default size."""
        if target_height != self._target_height:
            self._target_height = target_height
            self._render_text()

    def _render_text(self) -> None:
        # A table's narrow columns would otherwise break words.
        modes = QTextOption.WrapMode
        self.setWordWrapMode(
            modes.WordWrap if self.column_count else modes.WrapAtWordBoundaryOrAnywhere
        )
        for enlargement in _ENLARGEMENT_FACTORS if self._target_height else (1,):
            write_notes(self, self._text, self._fragments, self._theme, enlargement)
            size = self.document().size()
            fits_width = size.width() <= self.viewport().width()
            if fits_width and size.height() <= self._target_height:
                break
        if not fits_width:
            self.setWordWrapMode(modes.WrapAtWordBoundaryOrAnywhere)


def _typeset_after_plot(text: NotesText, plot_painted_event: threading.Event) -> TypesetFragments:
    """Wait for the plot first, since typesetting would compete with it for the GIL."""
    plot_painted_event.wait(_PLOT_TIMEOUT)
    checkpoint()
    return text.typeset_formulas()
