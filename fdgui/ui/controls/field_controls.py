"""Widgets that each display one config field and emit `edited` when the user changes it."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from html import escape
from typing import Any, NamedTuple

from PySide6.QtCore import QEvent, QObject, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QKeyEvent, QStandardItemModel
from PySide6.QtWidgets import (
    QAbstractSpinBox,
    QCheckBox,
    QComboBox,
    QHBoxLayout,
    QSizePolicy,
    QToolButton,
    QWidget,
)

from fdgui.render.exception_guard import report_exceptions

from .formula_validation import NOW_VALID_NOTICE, ErrorUnderline, TextDiagnostic


def format_tooltip(text: str) -> str:
    """Return `text` as an escaped HTML paragraph, so that Qt wraps it and shows it literally."""
    return f"<p>{escape(text)}</p>" if text else ""


class FieldControl(QWidget):
    edited = Signal(object)
    dragging_changed = Signal(bool)  # True when a drag starts, False when it ends

    def __init__(self) -> None:
        super().__init__()
        self.row_layout = QHBoxLayout(self)
        self.row_layout.setContentsMargins(0, 0, 0, 0)
        self.row_layout.setSpacing(4)
        self.input_widgets: list[QWidget] = []

    def add_input_widget(self, widget: QWidget, path: str, label: str, stretch: int = 0) -> None:
        widget.setObjectName(path)
        widget.setAccessibleName(label)
        if not isinstance(widget, QToolButton):
            widget.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
            widget.installEventFilter(self)
        else:  # a tool button does not take the focus, so pending text must be committed here
            widget.pressed.connect(partial(commit_pending_text, self))
        self.row_layout.addWidget(widget, stretch)
        self.input_widgets.append(widget)

    def commit_text(self) -> None:
        """Apply any pending typed text, as pressing Enter would."""

    @property
    def _has_pending_text(self) -> bool:
        return False

    def _revert_text(self) -> None:
        """Discard the pending typed text."""

    @report_exceptions
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        is_escape = isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Escape
        if is_escape and self._has_pending_text:  # takes precedence over the window's shortcut
            if event.type() == QEvent.Type.KeyPress:
                self._revert_text()
            event.accept()
            return True
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride:
            return _is_window_shortcut(event, watched)
        # Scrolling the panel must not change whichever control passes under the pointer.
        if (
            event.type() == QEvent.Type.Wheel
            and isinstance(watched, QWidget)
            and not watched.hasFocus()
        ):
            event.ignore()
            return True
        return False


def commit_pending_text(origin_widget: QWidget) -> None:
    """Commit the text in the focused control of `origin_widget`'s window, keeping the focus."""
    widget: QWidget | None = origin_widget.window().focusWidget()
    while widget and not isinstance(widget, FieldControl):
        widget = widget.parentWidget()
    if isinstance(widget, FieldControl):
        widget.commit_text()


def _is_window_shortcut(event: QKeyEvent, widget: QObject) -> bool:
    """Return whether `event` should trigger a window shortcut instead of going to `widget`.

    A text field would otherwise consume Undo, Redo and, on Linux, Ctrl+D and Ctrl+E. A spin box
    would also consume letters that cannot occur in a number.
    """
    if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
        return event.key() in (Qt.Key.Key_D, Qt.Key.Key_E, Qt.Key.Key_Z, Qt.Key.Key_Y)
    return (
        isinstance(widget, QAbstractSpinBox) and event.text().isalpha() and event.text() not in "eE"
    )


class CheckBoxControl(FieldControl):
    def __init__(self, path: str, label: str) -> None:
        super().__init__()
        self.check_box = QCheckBox(label)
        self.check_box.toggled.connect(self.edited.emit)
        self.add_input_widget(self.check_box, path, label)

    def show_value(self, value: bool) -> None:
        with QSignalBlocker(self.check_box):
            self.check_box.setChecked(value)


class ChoiceOption(NamedTuple):
    key: Any
    title: str
    help: str = ""
    disabled_reason: str | None = None  # if set, the option is disabled and this is its tooltip


def _create_combo_box() -> QComboBox:
    combo_box = QComboBox()
    combo_box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    combo_box.setMinimumContentsLength(8)
    combo_box.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
    combo_box.setMaxVisibleItems(24)
    return combo_box


class ChoiceControl(FieldControl):
    """A combo box. `edited` carries the selected option's key."""

    def __init__(self, path: str, label: str, placeholder: str = "") -> None:
        super().__init__()
        self._options: Sequence[ChoiceOption] = ()
        self.combo_box = _create_combo_box()
        self.combo_box.setPlaceholderText(placeholder)
        self.combo_box.currentIndexChanged.connect(self._on_index_changed)
        self.add_input_widget(self.combo_box, path, label)

    def show_value(self, key: Any, options: Sequence[ChoiceOption]) -> None:
        with QSignalBlocker(self.combo_box):
            if options != self._options:
                self._populate_options(options)
            index = next((i for i, option in enumerate(options) if option.key == key), -1)
            self.combo_box.setCurrentIndex(index)
        self.combo_box.setToolTip(format_tooltip(options[index].help) if index >= 0 else "")

    def _populate_options(self, options: Sequence[ChoiceOption]) -> None:
        self._options = options
        self.combo_box.clear()
        model = self.combo_box.model()
        assert isinstance(model, QStandardItemModel)
        for index, option in enumerate(options):
            self.combo_box.addItem(option.title, option.key)
            model.item(index).setToolTip(format_tooltip(option.disabled_reason or option.help))
            model.item(index).setEnabled(not option.disabled_reason)

    def _on_index_changed(self, index: int) -> None:
        self.edited.emit(self._options[index].key)


class TextControl(FieldControl):
    """An editable combo box of presets. Applies each keystroke that `validate_text` accepts."""

    editing_finished = Signal()

    def __init__(
        self,
        path: str,
        label: str,
        presets: Mapping[str, str],
        validate_text: Callable[[str], TextDiagnostic | None],
    ) -> None:
        super().__init__()
        self._validate_text, self._applied_text = validate_text, ""
        self._initial_text = ""  # the applied text when editing began
        self.combo_box = _create_combo_box()
        self.combo_box.setEditable(True)
        self.combo_box.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.combo_box.setCompleter(None)  # type: ignore[arg-type]
        for index, (text, title) in enumerate(presets.items()):
            self.combo_box.addItem(text)
            self.combo_box.setItemData(index, format_tooltip(title), Qt.ItemDataRole.ToolTipRole)
        self.combo_box.setCurrentIndex(-1)  # `addItem` selects the first preset
        self.combo_box.view().setMinimumWidth(self.combo_box.view().sizeHintForColumn(0) + 24)
        line_edit = self.combo_box.lineEdit()
        assert line_edit
        self.line_edit = line_edit
        self.underline = ErrorUnderline(line_edit)
        self.underline.message_label.setObjectName(f"{path}:mistake")
        self.combo_box.editTextChanged.connect(self._on_text_changed)
        self.combo_box.activated.connect(self._finish_editing)
        self.line_edit.editingFinished.connect(self._finish_editing)
        self.line_edit.returnPressed.connect(self._release_focus)
        self.add_input_widget(self.combo_box, path, label)

    def show_value(self, text: str) -> None:
        if text != self._applied_text:  # an unconditional update would overwrite partly typed text
            self._applied_text = self._initial_text = text
            self._set_text(text)
        elif self.underline.diagnostic:  # a change to another field may have made the text valid
            self.underline.set_diagnostic(
                self._validate_text(self.line_edit.text()) or NOW_VALID_NOTICE
            )

    @property
    def _has_pending_text(self) -> bool:
        return self.line_edit.text() != self._initial_text

    def _revert_text(self) -> None:
        self._set_text(self._initial_text)
        self._finish_editing()

    def _set_text(self, text: str) -> None:
        self.underline.set_diagnostic(None)
        with QSignalBlocker(self.combo_box):
            self.combo_box.setCurrentIndex(self.combo_box.findText(text))
            self.combo_box.setEditText(text)
            self.line_edit.setCursorPosition(0)

    def _apply_text(self, text: str) -> None:
        if text != self._applied_text:
            self._applied_text = text
            self.edited.emit(text)

    def _on_text_changed(self, text: str) -> None:
        self.underline.set_diagnostic(self._validate_text(text))
        if not self.underline.diagnostic:
            self._apply_text(text)

    def commit_text(self) -> None:
        if self._has_pending_text and self.underline.diagnostic != NOW_VALID_NOTICE:
            self._finish_editing()

    def _release_focus(self) -> None:
        """In full screen, clear the focus so that the next letter triggers its shortcut."""
        if self.window().isFullScreen() and not self.underline.diagnostic:
            self.window().setFocus()

    def _finish_editing(self) -> None:
        self._on_text_changed(self.line_edit.text())
        if self.underline.diagnostic:
            self._apply_text(self._initial_text)  # revert valid prefixes, such as "1" of "1/x"
        self._initial_text = self._applied_text
        self.editing_finished.emit()


class ListItemSelector(FieldControl):
    """A button per list item, plus add and remove buttons. `edited` carries the selected index."""

    add_requested = Signal()
    remove_requested = Signal()

    def __init__(self, path: str, label: str, item_labels: Sequence[str], item_noun: str) -> None:
        super().__init__()
        self.row_layout.setSpacing(2)
        self.buttons = [QToolButton() for _ in item_labels]
        for index, (button, item_label) in enumerate(zip(self.buttons, item_labels, strict=True)):
            button.setText(item_label)
            button.setCheckable(True)
            button.setAutoExclusive(True)
            button.setProperty("chip", True)
            button.clicked.connect(lambda _=False, index=index: self.edited.emit(index))
            self.add_input_widget(button, f"{path}.{index}", f"{label} {item_label}")
        self.row_layout.addStretch()
        self._add_button = self._create_button(
            "+", f"{path}:add", f"Add a copy of this {item_noun}."
        )
        self._remove_button = self._create_button(
            "−", f"{path}:remove", f"Remove this {item_noun}."
        )
        self._add_button.clicked.connect(self.add_requested)
        self._remove_button.clicked.connect(self.remove_requested)

    def _create_button(self, text: str, path: str, help_text: str) -> QToolButton:
        button = QToolButton()
        button.setText(text)
        button.setToolTip(help_text)
        button.setProperty("chip", True)
        self.add_input_widget(button, path, help_text)
        return button

    def show_value(self, selected_index: int, item_count: int, min_count: int = 1) -> None:
        for index, button in enumerate(self.buttons):
            button.setVisible(index < item_count)
        self.buttons[selected_index].setChecked(True)
        self._add_button.setEnabled(item_count < len(self.buttons))
        self._remove_button.setEnabled(item_count > min_count)
