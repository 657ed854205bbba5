"""A numeric control that combines a slider and a spin box."""

import math
import re
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QValidator
from PySide6.QtWidgets import QDoubleSpinBox, QSpinBox, QToolButton

from engine.core.config import FieldHints

from .field_controls import FieldControl
from .guarded_slider import GuardedSlider

_SLIDER_STEP_COUNT = 400


class _IntegerSpinBox(QSpinBox):
    """Also parses "1e6" and "10,000", from which QSpinBox would silently keep only the digits."""

    def valueFromText(self, text: str) -> int:
        try:
            return round(min(max(_parse_grouped_number(text), self.minimum()), self.maximum()))
        except ValueError:
            return self.value()

    def validate(self, text: str, position: int) -> tuple[QValidator.State, str, int]:
        is_acceptable = text.isdecimal() and self.minimum() <= float(text) <= self.maximum()
        state = QValidator.State.Acceptable if is_acceptable else QValidator.State.Intermediate
        return state, text, position

    def fixup(self, text: str) -> str:
        return str(self.valueFromText(text))


def _parse_grouped_number(text: str) -> float:
    is_grouped = re.fullmatch(r"\d{1,3}([,. ']\d{3})+", text.strip())
    return float(re.sub(r"\D", "", text) if is_grouped else text.replace(",", "."))


class _FloatSpinBox(QDoubleSpinBox):
    """Shows six significant digits. Parses scientific notation and either decimal mark."""

    def __init__(self, is_logarithmic: bool) -> None:
        super().__init__()
        self._is_logarithmic = is_logarithmic
        self.setDecimals(300)  # Qt rounds the stored value to this many decimals

    def textFromValue(self, value: float) -> str:
        return f"{value:.6g}"  # a decimal point in every locale, as in the plots and the table

    def valueFromText(self, text: str) -> float:
        if text == self.textFromValue(self.value()):
            return self.value()  # unedited text: keep the full precision
        return float(text.replace(",", ".").replace("−", "-"))

    def validate(self, text: str, position: int) -> tuple[QValidator.State, str, int]:
        try:
            is_acceptable = self.minimum() <= self.valueFromText(text) <= self.maximum()
        except ValueError:
            is_acceptable = False
        state = QValidator.State.Acceptable if is_acceptable else QValidator.State.Intermediate
        return state, text, position

    def fixup(self, text: str) -> str:
        try:
            value = self.valueFromText(text)
        except ValueError:
            return text
        return repr(min(max(value, self.minimum()), self.maximum()))

    def stepBy(self, steps: int) -> None:
        value = self.value()
        if not self._is_logarithmic:
            new_value = value + steps * self.singleStep()
        else:  # no factor would leave 0
            new_value = value * 1.1**steps if value else self.singleStep() * (steps > 0)
        self.setValue(float(f"{new_value:.3g}" if self._is_logarithmic else f"{new_value:.12g}"))


class NumberControl(FieldControl):
    def __init__(
        self, path: str, label: str, hints: FieldHints, is_integer: bool, is_optional: bool
    ) -> None:
        super().__init__()
        self._hints, self._is_integer = hints, is_integer
        low = -1e15 if hints.low is None else hints.low
        high = 1e15 if hints.high is None else hints.high
        self._limits = low, high
        self._slider_range = hints.slider or self._limits

        self.slider = GuardedSlider(self)
        self.slider.valueChanged.connect(self._on_slider_changed)
        self.slider.sliderPressed.connect(lambda: self.dragging_changed.emit(True))
        self.slider.sliderReleased.connect(lambda: self.dragging_changed.emit(False))
        self.spin_box: Any = _IntegerSpinBox() if is_integer else _FloatSpinBox(hints.log)
        self.spin_box.setRange(
            *((int(low), int(min(high, 2**31 - 1))) if is_integer else (low, high))
        )
        self.spin_box.setKeyboardTracking(False)
        self.spin_box.setAlignment(Qt.AlignmentFlag.AlignRight)
        self._width_template = "1000000"
        self.spin_box.valueChanged.connect(self.edited.emit)
        # Omit the slider for a very wide linear range, such as a seed's.
        if hints.slider or hints.log or high - low <= 1e4:
            self.add_input_widget(self.slider, f"{path}:slider", label, stretch=1)
        else:
            self.slider.hide()
            self._width_template = "2147483647 "
            self.row_layout.addStretch()
        self._resize_spin_box()
        self.auto_button = QToolButton() if is_optional else None
        if self.auto_button:
            self.auto_button.setText("auto")
            self.auto_button.setCheckable(True)
            self.auto_button.setToolTip("Work this out from the sample.")
            self.auto_button.clicked.connect(
                lambda is_checked: self.edited.emit(None if is_checked else self.spin_box.value())
            )
            self.add_input_widget(self.auto_button, f"{path}:auto", f"{label}: automatic")
        self.add_input_widget(self.spin_box, path, label)
        self.set_length_scale(1.0)

    def commit_text(self) -> None:
        if self._has_pending_text:
            self.spin_box.interpretText()

    def _revert_text(self) -> None:
        with QSignalBlocker(self.spin_box):
            self.spin_box.setValue(self.spin_box.value())

    @property
    def _has_pending_text(self) -> bool:
        return self.spin_box.text() not in ("", self.spin_box.textFromValue(self.spin_box.value()))

    def set_length_scale(self, spread: float) -> None:
        """Update the slider range. The range of a length field is in units of `spread`."""
        if self.slider.isSliderDown():
            return
        low, high = self._hints.slider or self._limits
        unit = spread if self._hints.is_length else 1.0
        self._slider_range = max(low * unit, self._limits[0]), min(high * unit, self._limits[1])
        with QSignalBlocker(self.slider):
            if self._is_identity_mapping:
                self.slider.setRange(int(low), int(min(high, 2**31 - 1)))
            else:
                self.slider.setRange(0, _SLIDER_STEP_COUNT)
                self.slider.setSingleStep(_SLIDER_STEP_COUNT // 50)
                self.slider.setPageStep(_SLIDER_STEP_COUNT // 10)
        if not self._is_integer:
            self.spin_box.setSingleStep(self._step_size)

    def show_value(self, value: float | None, resolved_value: float | None = None) -> None:
        if self.auto_button:
            self.auto_button.setChecked(value is None)
        if value is None:
            if resolved_value is None:
                # No fit resolves the value: there is none yet, or the learner was refused.
                with QSignalBlocker(self.spin_box):
                    if self.spin_box.value() == self.spin_box.minimum():
                        self.spin_box.setValue(self._slider_range[1])
                    self.spin_box.clear()
                return
            value = float(f"{resolved_value:.3g}")
        if value != self.spin_box.value() or not self.spin_box.text():
            with QSignalBlocker(self.spin_box):
                self.spin_box.setValue(value)
        self._resize_spin_box()
        # Several positions can round to one value; leave the handle where the user put it.
        if not self.slider.isSliderDown() and self._to_value(self.slider.value()) != value:
            with QSignalBlocker(self.slider):
                self.slider.setValue(self._to_slider_position(value))

    def _resize_spin_box(self) -> None:
        """Fit the spin box to seven digits or its text, except while the slider is dragged."""
        if not self.slider.isSliderDown():
            texts = self._width_template, self.spin_box.text()
            text_width = max(map(self.fontMetrics().horizontalAdvance, texts))
            self.spin_box.setFixedWidth(text_width + 26)

    @property
    def _is_identity_mapping(self) -> bool:
        return self._is_integer and not self._hints.log

    @property
    def _step_size(self) -> float:
        low, high = self._slider_range
        return float(10 ** math.floor(math.log10(abs(high - low) / 50 or 1)))

    def _on_slider_changed(self, position: int) -> None:
        self.edited.emit(self._to_value(position))

    def _to_value(self, position: int) -> float:
        """Return the value at slider `position`, rounded to few significant digits."""
        if self._is_identity_mapping:
            return position
        (low, high), fraction = self._slider_range, position / _SLIDER_STEP_COUNT
        if self._hints.log:
            value = float(f"{low * (high / low) ** fraction:.2g}")
        else:
            value = float(
                f"{round((low + fraction * (high - low)) / self._step_size) * self._step_size:.12g}"
            )
        value = min(max(value, self._limits[0]), self._limits[1])
        return round(value) if self._is_integer else value

    def _to_slider_position(self, value: float) -> int:
        if self._is_identity_mapping:
            return int(value)
        low, high = self._slider_range
        if not low < high:
            return 0
        value = min(max(value, low), high)
        is_logarithmic = self._hints.log
        fraction = (
            math.log(value / low, high / low) if is_logarithmic else (value - low) / (high - low)
        )
        return round(fraction * _SLIDER_STEP_COUNT)
