"""The options bar of the drawing tools: the class or y of new points, and the brush size."""

from PySide6.QtWidgets import (
    QButtonGroup,
    QDoubleSpinBox,
    QHBoxLayout,
    QLabel,
    QSizePolicy,
    QToolButton,
    QWidget,
)

from engine.core.sample import MAX_CLASSES, SampleShape
from engine.sources.frozen_matrix import MAX_MAGNITUDE
from fdgui.figures.tasks.classification import format_class_name
from fdgui.render.theme import Theme
from fdgui.ui import style
from fdgui.ui.controls.field_controls import format_tooltip
from fdgui.ui.controls.guarded_slider import GuardedSlider

BRUSH_TOOLS = ("spray", "erase", "relabel")
_CURVE_HINT = "Drag to sketch the curve, and again to correct a part. "
_BOUNDARY_HINT = "Each drag adds a boundary; a region takes its majority class. "
_CLASS_GLYPHS = "●▲■◆▼✚★⬢"  # match the class markers on the plot


class DrawingOptionsBar(QWidget):
    def __init__(self) -> None:
        super().__init__()
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 2, 8, 2)
        layout.setSpacing(4)
        self._value_label = QLabel()
        self._brush_label = QLabel(" Brush")
        self._hint_label = QLabel()
        layout.addWidget(self._value_label)
        self.class_buttons = QButtonGroup(self)
        for class_index in range(MAX_CLASSES):
            button = QToolButton()
            button.setCheckable(True)
            button.setObjectName(f"draw.class.{class_index}")
            button.setProperty("chip", True)
            button.setMinimumWidth(24)
            self.class_buttons.addButton(button, class_index)
            layout.addWidget(button)
        self.class_buttons.button(0).setChecked(True)
        self.output_spin_box = QDoubleSpinBox(
            decimals=3, minimum=-MAX_MAGNITUDE, maximum=MAX_MAGNITUDE
        )
        self.output_spin_box.setObjectName("draw.y")
        self.output_spin_box.setAccessibleName("y")
        self.output_spin_box.setToolTip("The output that drawn points get.")
        self.output_spin_box.setFixedWidth(self.fontMetrics().horizontalAdvance("0" * 13))
        self.brush_slider = GuardedSlider()
        self.brush_slider.setRange(6, 120)
        self.brush_slider.setValue(24)
        self.brush_slider.setObjectName("draw.brush")
        self.brush_slider.setAccessibleName("Brush size")
        self.brush_slider.setToolTip("The size of the brush ([ and ]).")
        self.brush_slider.setFixedWidth(80)
        self._hint_label.setProperty("quiet", True)
        self._hint_label.setIndent(6)
        self._hint_label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        for widget in (self.output_spin_box, self._brush_label, self.brush_slider):
            layout.addWidget(widget)
        self.clear_guess_button = QToolButton()
        self.clear_guess_button.setObjectName("draw.clear_guess:button")
        self.clear_guess_button.setText("Clear the guess")
        self.clear_guess_button.setProperty("raised", True)
        layout.addWidget(self.clear_guess_button)
        layout.addWidget(self._hint_label, 1)
        self.setFixedHeight(self.fontMetrics().height() + 14)

    def set_theme(self, theme: Theme) -> None:
        for class_index, button in enumerate(self.class_buttons.buttons()):
            button.setStyleSheet(style.build_chip_style(theme, f"class{class_index}"))

    def show_tool_options(self, tool: str, shape: SampleShape) -> None:
        """Show the options that apply to `tool`. Only real data can be given a new class."""
        assigns_output = tool not in ("erase", "guess")
        button_count = min(shape.class_count + shape.is_real, MAX_CLASSES) * bool(shape.class_count)
        for class_index, button in enumerate(self.class_buttons.buttons()):
            button.setVisible(assigns_output and class_index < button_count)
            button.setText(_CLASS_GLYPHS[class_index] if class_index < shape.class_count else "New")
        if self.class_buttons.checkedId() >= button_count > 0:
            self.class_buttons.button(0).setChecked(True)
        has_output = shape.task == "regression" and shape.input_count == 2
        self.output_spin_box.setVisible(assigns_output and has_output)
        self._value_label.setText("y" if has_output else "Class")
        self._value_label.setVisible(assigns_output and (has_output or button_count > 0))
        self._brush_label.setVisible(tool in BRUSH_TOOLS)
        self.brush_slider.setVisible(tool in BRUSH_TOOLS)
        hint = "Click to add a point, or drag one. " * (tool == "add")
        if shape.input_count == 1 and shape.class_count:
            hint = (
                "The row is the class. "
                if tool in ("add", "spray")
                else "Acts on the nearest row. "
            )
        self.clear_guess_button.setVisible(tool == "guess")
        if tool == "guess":
            hint = _BOUNDARY_HINT if shape.class_count else _CURVE_HINT
        self._hint_label.setText(f"{hint}Right-drag pans.")

    def set_class_names(self, class_names: tuple[str, ...]) -> None:
        for class_index, button in enumerate(self.class_buttons.buttons()):
            name = (
                format_class_name(class_names[class_index])
                if class_index < len(class_names)
                else "A new class"
            )
            button.setToolTip(format_tooltip(f"{name} ({class_index + 1})"))
            button.setAccessibleName(name)

    def select_class(self, class_index: int) -> None:
        if self.class_buttons.button(class_index).isVisible():
            self.class_buttons.button(class_index).setChecked(True)
