"""A text field that opens over the text that it edits."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, QPoint, QRect, QRectF, Qt
from PySide6.QtGui import QFocusEvent
from PySide6.QtWidgets import QLineEdit, QWidget

from fdgui.render.annotations import clamp_rect
from fdgui.render.exception_guard import report_exceptions

from .field_controls import FieldControl

_MIN_WIDTH = 32  # characters
_TEMPORARY_REASONS = Qt.FocusReason.PopupFocusReason, Qt.FocusReason.ActiveWindowFocusReason


class InlineEditor(FieldControl):
    """Enter, a click elsewhere or any command commits the text, and Escape discards it."""

    def __init__(self, parent: QWidget, default_focus: QWidget) -> None:
        """`default_focus` receives the focus when the editor closes."""
        super().__init__()
        self.setParent(parent)
        self.hide()
        self._host, self._default_focus = parent, default_focus
        self._on_commit: Callable[[str], None] | None = None
        self._initial_text = ""
        self.line_edit = QLineEdit()
        self.line_edit.setToolTip(r"TeX goes between dollar signs, as in $\lambda$.")
        self.line_edit.returnPressed.connect(self.commit_text)
        self.add_input_widget(self.line_edit, "inline_editor", "Text")

    def open_editor(
        self,
        widget: QWidget,
        box: QRect,
        text: str,
        placeholder: str,
        max_length: int,
        on_commit: Callable[[str], None],
    ) -> None:
        """Edit `text` over `box` of `widget`. `on_commit` is called only if the text changes."""
        self.commit_text()
        self.line_edit.setMaxLength(max_length)
        self.line_edit.setText(text)
        self.line_edit.setPlaceholderText(placeholder)
        self._on_commit, self._initial_text = on_commit, self.line_edit.text().strip()
        metrics = self.line_edit.fontMetrics()
        width = max(metrics.averageCharWidth() * _MIN_WIDTH, metrics.horizontalAdvance(text) + 40)
        rect = QRectF(0, 0, min(width, self._host.width()), self.line_edit.sizeHint().height())
        left_centre = widget.mapTo(self._host, QPoint(box.left() - 4, box.center().y()))
        rect.moveTo(left_centre.x(), left_centre.y() - rect.height() / 2)
        self.setGeometry(clamp_rect(rect, QRectF(self._host.rect())).toRect())
        self.show()
        self.raise_()
        self.activateWindow()  # after a context menu
        self.line_edit.setFocus()
        self.line_edit.selectAll()

    def commit_text(self) -> None:
        on_commit, text = self._on_commit, self.line_edit.text().strip()
        self.close_editor()
        if on_commit and text != self._initial_text:
            on_commit(text)

    def close_editor(self) -> None:
        self._on_commit = None
        if self.line_edit.hasFocus():  # otherwise Qt would focus the next control, and scroll to it
            self._default_focus.setFocus()
        self.hide()

    @report_exceptions
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        # `editingFinished` is not emitted for unchanged text, which would leave the field open.
        if (
            isinstance(event, QFocusEvent)
            and event.lostFocus()
            and event.reason() not in _TEMPORARY_REASONS
        ):
            self.commit_text()
        return super().eventFilter(watched, event)

    @property
    def _has_pending_text(self) -> bool:
        return self._on_commit is not None

    def _revert_text(self) -> None:
        self.close_editor()
