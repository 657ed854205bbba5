"""The Export dialog: the export options and a live preview."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

import msgspec
from PySide6.QtCore import QSignalBlocker, Qt, QTimer
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QGridLayout,
    QHBoxLayout,
    QLabel,
    QPushButton,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)

from engine.core.errors import Refusal
from engine.core.progress import Cancelled
from fdgui.export.options import (
    COLUMN_PRESET,
    MAX_SIDE_LENGTH,
    MIN_SIDE_LENGTH,
    SIZE_PRESETS,
    TYPE_SIZE_RANGE,
    ExportOptions,
)
from fdgui.figures.evaluation_grid import Size

from . import prompts
from .export_choices import (
    BACKGROUND_LABELS,
    CHECK_BOX_TEXTS,
    CUSTOM_SIZE_KEY,
    PLOT_LABELS,
    SIZE_LABELS,
    TARGET_LABELS,
    VISIBILITY_HELP_TEXTS,
    VISIBILITY_LABELS,
    VISIBILITY_VALUES,
    WINDOW_KEY,
)
from .export_preview import render_thumbnail
from .export_targets import FIGURE_TARGET, GIF_TARGET, PAGES_TARGET
from .figure_exporter import ExportSettings, FigureExporter

_PREVIEW_SIZE = 720, 470  # pixels
_NON_PREVIEW_WIDTH = 400  # the width of the controls, the margins and the window's frame


class ExportDialog(QDialog):
    def __init__(
        self,
        exporter: FigureExporter,
        export_settings: ExportSettings,
        target: str,
        parent: QWidget,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export")
        self._exporter, options = exporter, export_settings.options
        self._is_busy = self._is_closed = False
        self.status_message = ""  # describes the completed export
        self._preview_timer = QTimer(self, singleShot=True, interval=0)
        self._preview_timer.timeout.connect(self._show_preview)

        plots_key = WINDOW_KEY if export_settings.is_window else options.plots
        preset_key = next(
            (name for name, size in SIZE_PRESETS.items() if size == options.size), CUSTOM_SIZE_KEY
        )
        self._target_combo = self._create_combo_box(
            "what", TARGET_LABELS, target, "A figure, an animation or the document."
        )
        self._animation_combo = self._create_combo_box(
            "motion", exporter.animation_parameters, "", "What changes from frame to frame."
        )
        # A long field label must not widen the dialog.
        policies = QComboBox.SizeAdjustPolicy
        self._animation_combo.setSizeAdjustPolicy(policies.AdjustToMinimumContentsLengthWithIcon)
        self._plots_combo = self._create_combo_box(
            "plots", PLOT_LABELS, plots_key, "Which plots go on the figure."
        )
        self._size_combo = self._create_combo_box(
            "size",
            SIZE_LABELS,
            COLUMN_PRESET if options.size == COLUMN_PRESET else preset_key,
            "The figure's shape.",
        )
        self._background_combo = self._create_combo_box(
            "theme", BACKGROUND_LABELS, options.theme, "The colour behind the plots."
        )
        visibility_keys = {value: key for key, value in VISIBILITY_VALUES.items()}
        self._visibility_combos = {
            name: self._create_combo_box(
                name, VISIBILITY_LABELS, visibility_keys[getattr(options, name)], help_text
            )
            for name, help_text in VISIBILITY_HELP_TEXTS.items()
        }
        size = options.size if isinstance(options.size, tuple) else SIZE_PRESETS["16:9"]
        self._size_spin_boxes = [
            self._create_spin_box(
                name, (MIN_SIDE_LENGTH, MAX_SIDE_LENGTH), value, " px", f"The {name} of a PNG."
            )
            for name, value in zip(("width", "height"), size, strict=True)
        ]
        self._font_size_spin_box = self._create_spin_box(
            "type_size",
            TYPE_SIZE_RANGE,
            options.type_size,
            "%",
            "The size of type, lines and symbols.",
        )
        self._font_size_spin_box.setSingleStep(10)
        self._check_boxes = {
            name: self._create_check_box(name, getattr(options, name)) for name in CHECK_BOX_TEXTS
        }
        self._size_combo.currentIndexChanged.connect(self._apply_size_preset)
        for spin_box in self._size_spin_boxes:
            spin_box.valueChanged.connect(self._select_matching_preset)

        self._preview_label, self._message_label = QLabel(), QLabel()
        self._preview_label.setObjectName("export.preview")
        self._preview_label.setAccessibleName("Preview")
        available_width = parent.screen().availableGeometry().width() - _NON_PREVIEW_WIDTH
        self._preview_label.setFixedSize(
            min(max(available_width, 320), _PREVIEW_SIZE[0]), _PREVIEW_SIZE[1]
        )
        self._preview_label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._message_label.setObjectName("export.problem")
        self._message_label.setTextFormat(Qt.TextFormat.PlainText)
        self._message_label.setAlignment(Qt.AlignmentFlag.AlignTop)
        self._message_label.setWordWrap(True)
        self._build_layout()
        self._update_control_states()
        self._preview_timer.start()

    def _create_combo_box(
        self, name: str, titles: dict[str, str], selected_key: str, help_text: str
    ) -> QComboBox:
        combo_box = QComboBox()
        combo_box.setObjectName(f"export.{name}")
        combo_box.setToolTip(help_text)
        for key, title in titles.items():
            combo_box.addItem(title, key)
        combo_box.setCurrentIndex(max(combo_box.findData(selected_key), 0))
        combo_box.currentIndexChanged.connect(self._on_option_changed)
        return combo_box

    def _create_spin_box(
        self, name: str, limits: Size, value: int, suffix: str, help_text: str
    ) -> QSpinBox:
        spin_box = QSpinBox(minimum=limits[0], maximum=limits[1], suffix=suffix)
        spin_box.setObjectName(f"export.{name}")
        spin_box.setAccessibleName(help_text)
        spin_box.setToolTip(help_text)
        spin_box.setKeyboardTracking(False)
        spin_box.setValue(value)
        spin_box.valueChanged.connect(self._on_option_changed)
        return spin_box

    def _create_check_box(self, name: str, is_checked: bool) -> QCheckBox:
        check_box = QCheckBox(CHECK_BOX_TEXTS[name].label)
        check_box.setObjectName(f"export.{name}")
        check_box.setToolTip(CHECK_BOX_TEXTS[name].help)
        check_box.setChecked(is_checked)
        check_box.toggled.connect(self._on_option_changed)
        return check_box

    def _build_layout(self) -> None:
        self._size_layout, check_box_layout = QHBoxLayout(), QGridLayout()
        for widget, stretch in (
            (self._size_spin_boxes[0], 1),
            (QLabel("×"), 0),
            (self._size_spin_boxes[1], 1),
        ):
            self._size_layout.addWidget(widget, stretch)
        for index, check_box in enumerate(self._check_boxes.values()):
            check_box_layout.addWidget(check_box, *divmod(index, 2), 1, 2 if index == 2 else 1)
        form_layout = self._form_layout = QFormLayout()
        form_layout.setVerticalSpacing(9)
        form_layout.addRow("&Export", self._target_combo)
        form_layout.addRow("&Animate", self._animation_combo)
        form_layout.addRow("&Plots", self._plots_combo)
        form_layout.addRow("Si&ze", self._size_combo)
        form_layout.addRow("Pixels", self._size_layout)
        form_layout.addRow("T&ype size", self._font_size_spin_box)
        form_layout.addRow("&Background", self._background_combo)
        form_layout.addRow("&Formula", self._visibility_combos["formula"])
        form_layout.addRow("&Risk table", self._visibility_combos["table"])
        form_layout.addRow("Show", check_box_layout)
        button_box = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        button_box.rejected.connect(self.reject)
        self._copy_button, save_button = (
            button_box.addButton(text, QDialogButtonBox.ButtonRole.ActionRole)
            for text in ("&Copy", "&Save…")
        )
        for button, name, callback in (
            (self._copy_button, "copy", self._copy_figure),
            (save_button, "save", self._prompt_and_save),
        ):
            button.setObjectName(f"export.{name}")
            button.clicked.connect(callback)
        controls_layout, main_layout = QVBoxLayout(), QHBoxLayout(self)
        controls_layout.setSpacing(12)
        controls_layout.addLayout(form_layout)
        controls_layout.addWidget(self._message_label, 1)
        controls_layout.addWidget(button_box)
        main_layout.setSpacing(16)
        main_layout.addWidget(self._preview_label)
        main_layout.addLayout(controls_layout)
        for push_button in button_box.findChildren(QPushButton):
            push_button.setAutoDefault(False)
        save_button.setDefault(True)

    @property
    def export_settings(self) -> ExportSettings:
        plots_key = self._plots_combo.currentData()
        is_column = self._size_combo.currentData() == COLUMN_PRESET
        size: Size | Literal["column"] = (
            self._size_spin_boxes[0].value(),
            self._size_spin_boxes[1].value(),
        )
        fields = {
            "plots": "auto" if plots_key == WINDOW_KEY else plots_key,
            "size": COLUMN_PRESET if is_column else size,
            "type_size": self._font_size_spin_box.value(),
            "theme": self._background_combo.currentData(),
            **{
                name: VISIBILITY_VALUES[combo_box.currentData()]
                for name, combo_box in self._visibility_combos.items()
            },
            **{name: check_box.isChecked() for name, check_box in self._check_boxes.items()},
        }
        return ExportSettings(msgspec.convert(fields, ExportOptions), plots_key == WINDOW_KEY)

    def done(self, result: int) -> None:
        self._is_closed = True
        super().done(result)

    def _apply_size_preset(self) -> None:
        for spin_box, value in zip(
            self._size_spin_boxes,
            SIZE_PRESETS.get(self._size_combo.currentData(), ()),
            strict=False,
        ):
            with QSignalBlocker(spin_box):
                spin_box.setValue(value)

    def _select_matching_preset(self) -> None:
        size = tuple(spin_box.value() for spin_box in self._size_spin_boxes)
        name = next((name for name in SIZE_PRESETS if SIZE_PRESETS[name] == size), CUSTOM_SIZE_KEY)
        self._size_combo.setCurrentIndex(self._size_combo.findData(name))

    def _on_option_changed(self) -> None:
        self._update_control_states()
        self._preview_timer.start()

    def _update_control_states(self) -> None:
        target = self._target_combo.currentData()
        window_index = self._plots_combo.findData(WINDOW_KEY)
        if target == FIGURE_TARGET and window_index < 0:
            self._plots_combo.addItem(PLOT_LABELS[WINDOW_KEY], WINDOW_KEY)
        elif target != FIGURE_TARGET and window_index >= 0:
            if self._plots_combo.currentIndex() == window_index:
                self._plots_combo.setCurrentIndex(0)
            self._plots_combo.removeItem(self._plots_combo.findData(WINDOW_KEY))
        self._form_layout.setRowVisible(self._animation_combo, target == GIF_TARGET)
        self._form_layout.setRowVisible(
            self._size_layout, self._size_combo.currentData() != COLUMN_PRESET
        )
        self._copy_button.setVisible(target == FIGURE_TARGET)
        self._check_boxes["notes"].setVisible(target == PAGES_TARGET)
        self._check_boxes["own_data"].setVisible(self._exporter.has_user_data(target))
        content_check_boxes = [
            check_box for name, check_box in self._check_boxes.items() if name != "own_data"
        ]
        for control in (
            self._font_size_spin_box,
            self._background_combo,
            *self._visibility_combos.values(),
            *content_check_boxes,
        ):
            control.setEnabled(self._plots_combo.currentData() != WINDOW_KEY)

    def _run_operation(self, operation: Callable[[], None]) -> None:
        """Run `operation` and show any error. Retry later if another operation is running.

        Operations process Qt events, so this method can be re-entered.
        """
        if self._is_closed:  # it is about to be deleted, with any job that it would own
            return
        if self._is_busy:
            QTimer.singleShot(20, self, lambda: self._run_operation(operation))
            return
        self._is_busy = True
        try:
            operation()
        except Refusal as error:
            self._message_label.setText(str(error))
        except Cancelled:
            self._message_label.setText("Cancelled. Nothing was written.")
        finally:
            self._is_busy = False

    def _show_preview(self) -> None:
        def render_preview() -> None:
            target = self._target_combo.currentData()
            animation_parameter = self._animation_combo.currentData()
            try:
                page, message = self._exporter.build_preview(
                    self, target, self.export_settings, animation_parameter
                )
            except Refusal:
                self._preview_label.clear()
                raise
            self._preview_label.setPixmap(render_thumbnail(page, self._preview_label))
            self._message_label.setText(message)

        self._run_operation(render_preview)

    def _run_and_accept(self, operation: Callable[[], str]) -> None:
        def run_and_accept() -> None:
            self.status_message = operation()
            self.accept()

        self._preview_timer.stop()  # the preview's message would overwrite an error message
        self._run_operation(run_and_accept)

    def _copy_figure(self) -> None:
        self._run_and_accept(lambda: self._exporter.copy_to_clipboard(self, self.export_settings))

    def _prompt_and_save(self) -> None:
        target = self._target_combo.currentData()
        default_name = prompts.to_file_name(self._exporter.suggest_file_name(target))
        name_filters = {
            FIGURE_TARGET: ("PNG image (*.png)", "SVG drawing (*.svg)", "PDF (*.pdf)"),
            GIF_TARGET: ("Animated GIF (*.gif)",),
            PAGES_TARGET: (
                "PDF (*.pdf)",
                "PowerPoint (*.pptx)",
                "Beamer source (*.tex)",
                "Interactive handout (*.html)",
            ),
        }.get(target)
        if (
            path := prompts.prompt_save_path(self, "Export", default_name, *name_filters)
            if name_filters
            else prompts.prompt_directory(self, "Export")
        ):
            self.save_to(path)

    def save_to(self, path: Path) -> None:
        target = self._target_combo.currentData()
        animation_parameter = self._animation_combo.currentData()
        self._run_and_accept(
            lambda: self._exporter.save_to_path(
                self, target, self.export_settings, path, animation_parameter
            )
        )
