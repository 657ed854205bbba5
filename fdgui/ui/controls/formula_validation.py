"""Validate a typed formula and underline the error in its line edit."""

import re
from typing import NamedTuple

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QFontMetricsF, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QHBoxLayout, QLabel, QLineEdit, QWidget

from engine.core.config_paths import get_value_at_path, replace_at_path
from engine.core.errors import Refusal
from engine.models.capabilities import Family
from engine.sources.formula import FormulaError, parse_formula
from fdgui.document.schema import Scene
from fdgui.render.exception_guard import report_exceptions

_TOKEN_PATTERN = re.compile(r"[^\W\d_]+|[\d.]+|.?", re.DOTALL)


class TextDiagnostic(NamedTuple):
    message: str
    start: int = 0
    end: int = 0


NOW_VALID_NOTICE = TextDiagnostic("This can be used now. Press Enter in the box.")


def diagnose_formula(scene: Scene, path: str, text: str) -> TextDiagnostic | None:
    """Return the error in `text` as the formula at `path`, or None if it is valid.

    A syntax error spans one token, and an evaluation error spans the whole text.
    """
    try:
        parent_path = path.rpartition(".")[0]
        if isinstance(get_value_at_path(scene, parent_path), Family):  # such as an estimator
            family = get_value_at_path(replace_at_path(scene, path, text), parent_path)
            reason = family.get_validation_error(scene.shape)
        else:
            parse_formula(text)
            reason = replace_at_path(scene, path, text).data.get_validation_error(scene.task)
    except FormulaError as error:
        token = _TOKEN_PATTERN.match(text, error.position)
        message = error.reason[0].upper() + error.reason[1:]
        return TextDiagnostic(message, error.position, token.end() if token else error.position)
    except Refusal as validation_error:
        reason = str(validation_error)
    return TextDiagnostic(reason, 0, len(text)) if reason else None


class ErrorUnderline(QWidget):
    """A wavy underline drawn over a line edit. The caller adds `message_label` to a layout."""

    def __init__(self, line_edit: QLineEdit) -> None:
        super().__init__(line_edit)
        self._line_edit = line_edit
        self.diagnostic: TextDiagnostic | None = None
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        overlay_layout = QHBoxLayout(line_edit)
        overlay_layout.setContentsMargins(0, 0, 0, 0)
        overlay_layout.addWidget(self)
        self.message_label = QLabel(line_edit, wordWrap=True, textFormat=Qt.TextFormat.PlainText)
        self.message_label.setProperty("warning", True)
        self.message_label.hide()

    def set_diagnostic(self, diagnostic: TextDiagnostic | None) -> None:
        if diagnostic != self.diagnostic:
            self.diagnostic = diagnostic
            self.message_label.setText(diagnostic.message if diagnostic else "")
            self.message_label.setVisible(diagnostic is not None)
            self._line_edit.setAccessibleDescription(self.message_label.text())
            self.update()

    @report_exceptions
    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.diagnostic or self.diagnostic == NOW_VALID_NOTICE:
            return
        text, metrics = self._line_edit.text(), QFontMetricsF(self._line_edit.font())
        # The text can scroll horizontally; only the cursor rectangle reveals the offset.
        cursor_rect = self._line_edit.inputMethodQuery(Qt.InputMethodQuery.ImCursorRectangle)
        text_origin_x = cursor_rect.center().x() - metrics.horizontalAdvance(
            text, self._line_edit.cursorPosition()
        )
        left, right = (
            text_origin_x + metrics.horizontalAdvance(text[:i]) for i in self.diagnostic[1:]
        )
        y = min(cursor_rect.bottom(), self.height() - 2) - 1.5
        vertex_indices = range(max(round((right - left) / 2), 4) + 1)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(self.message_label.palette().windowText(), 1.4))
            painter.drawPolyline([QPointF(left + 2 * i, y + 2 * (i % 2)) for i in vertex_indices])
