"""The theme and font scale preferences, and their commands in the View menu."""

from functools import cache, partial

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QActionGroup, QFont, QGuiApplication, QKeySequence
from PySide6.QtWidgets import QApplication, QMainWindow

from fdgui.render.theme import DARK_THEME, LIGHT_THEME, Theme
from fdgui.ui import style
from fdgui.ui.app_storage import open_settings

from .registry import ActionRegistry

_THEME_LABELS = {"system": "Follow the &System", "light": "&Light", "dark": "&Dark"}
_MIN_WINDOW_SIZE = (840, 540)  # in pixels, at font scale 1
_SHORT_SCREEN_HEIGHT = 620  # shorter screens (full HD at 200%) default to a smaller font
_FONT_SCALES = (0.85, 1.0, 1.15, 1.3, 1.5, 1.75, 2.0)


class AppearanceController(QObject):
    """Applies the theme and font. Create it before the widgets, which measure the font."""

    changed = Signal()

    def __init__(self, window: QMainWindow) -> None:
        super().__init__(window)
        self._window = window
        self._default_font = _get_default_font()
        saved_settings = open_settings()
        self._theme_name = str(saved_settings.value("theme", "system"))
        default_scale = (
            _FONT_SCALES[0] if window.screen().size().height() < _SHORT_SCREEN_HEIGHT else 1.0
        )
        self._user_scale = next(
            (scale for scale in _FONT_SCALES if str(scale) == saved_settings.value("scale")),
            default_scale,
        )
        self._presentation_scale: float | None = None
        self._apply_theme_and_font()
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._apply_theme_and_font)

    @property
    def theme(self) -> Theme:
        return {"light": LIGHT_THEME, "dark": DARK_THEME}.get(
            self._theme_name
        ) or style.detect_system_theme()

    @property
    def font_scale(self) -> float:
        return self._presentation_scale or self._user_scale

    def add_commands(self, commands: ActionRegistry) -> None:
        standard_keys, theme_group = QKeySequence.StandardKey, QActionGroup(self)
        commands.add_action(
            "view", "larger", "&Larger Type", partial(self._step_font_scale, 1), "Ctrl++; Ctrl+="
        )
        commands.add_action(
            "view",
            "smaller",
            "S&maller Type",
            partial(self._step_font_scale, -1),
            standard_keys.ZoomOut,
        )
        commands.menus["theme"] = commands.menus["view"].addMenu("T&heme")
        for theme_name, text in _THEME_LABELS.items():
            callback = partial(self._select_theme, theme_name)
            action = commands.add_action(
                "theme", f"theme.{theme_name}", text, callback, checkable=True
            )
            action.setChecked(theme_name == self._theme_name)
            theme_group.addAction(action)

    def set_presentation_scale(self, scale: float | None) -> None:
        """Override the font scale without saving it. None restores the user's scale."""
        self._presentation_scale = scale
        self._apply_theme_and_font()

    def _select_theme(self, theme_name: str) -> None:
        self._theme_name = theme_name
        open_settings().setValue("theme", theme_name)
        self._apply_theme_and_font()

    def _step_font_scale(self, direction: int) -> None:
        screen_size = self._window.screen().size()
        max_scale = min(
            screen_size.width() / _MIN_WINDOW_SIZE[0], screen_size.height() / _MIN_WINDOW_SIZE[1]
        )
        if self._presentation_scale:
            self._presentation_scale = max(
                min(self._presentation_scale * 1.07**direction, max_scale), 0.85
            )
        else:
            scale_index = min(
                max(_FONT_SCALES.index(self._user_scale) + direction, 0), len(_FONT_SCALES) - 1
            )
            self._user_scale = (
                _FONT_SCALES[scale_index]
                if direction < 0 or _FONT_SCALES[scale_index] <= max(max_scale, 1.3)
                else self._user_scale
            )
            open_settings().setValue("scale", str(self._user_scale))
        self._apply_theme_and_font()

    def _apply_theme_and_font(self) -> None:
        font = QFont(self._default_font)
        font.setPointSizeF(font.pointSizeF() * self.font_scale)
        if font != QApplication.font():
            QApplication.setFont(font)
        QApplication.setPalette(style.build_palette(self.theme))
        self._window.setStyleSheet(style.build_style_sheet(self.theme, self.font_scale))
        self.changed.emit()


@cache
def _get_default_font() -> QFont:
    return QApplication.font()
