"""The widget palette and style sheets, derived from the plot theme."""

from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFontInfo, QGuiApplication, QPalette
from PySide6.QtWidgets import QWidget

from engine.experiments.experiment import MAX_LEARNERS
from fdgui.render.theme import DARK_THEME, LIGHT_THEME, Theme

_MIN_REDUCED_FONT_SIZE = 12  # pixels


class _WidgetColours(NamedTuple):
    background: str
    foreground: str
    muted: str
    faint: str
    window: str  # behind the cards
    border: str
    input_background: str


def _derive_widget_colours(theme: Theme) -> _WidgetColours:
    background, foreground = theme.get_colour("background"), theme.get_colour("foreground")

    def blend_colours(foreground_fraction: float) -> str:
        channels = (
            (get_channel(background), get_channel(foreground))
            for get_channel in (QColor.redF, QColor.greenF, QColor.blueF)
        )
        return QColor.fromRgbF(
            *(start + (end - start) * foreground_fraction for start, end in channels)
        ).name()

    # Qt draws frames darker than their contents, so input fields need a lighter dark-theme fill.
    input_background = blend_colours(0.13 if theme is DARK_THEME else 0)
    return _WidgetColours(
        background.name(),
        foreground.name(),
        blend_colours(0.68),
        blend_colours(0.38),
        blend_colours(0.05),
        blend_colours(0.17),
        input_background,
    )


def detect_system_theme() -> Theme:
    return (
        DARK_THEME
        if QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
        else LIGHT_THEME
    )


def build_palette(theme: Theme) -> QPalette:
    colours = _derive_widget_colours(theme)
    palette = QPalette(QColor(colours.window), QColor(colours.window))
    role = QPalette.ColorRole
    for colour_role in (role.WindowText, role.Text, role.ButtonText, role.ToolTipText):
        palette.setColor(colour_role, QColor(colours.foreground))
        disabled_colour = QColor(colours.foreground)
        disabled_colour.setAlphaF(0.4)
        palette.setColor(QPalette.ColorGroup.Disabled, colour_role, disabled_colour)
    for colour_role in (role.ToolTipBase, role.HighlightedText):
        palette.setColor(colour_role, QColor(colours.background))
    for colour_role in (role.Highlight, role.Accent, role.PlaceholderText):
        palette.setColor(colour_role, QColor(colours.muted))
    palette.setColor(role.Link, theme.get_colour("learner0"))
    palette.setColor(role.Base, QColor(colours.input_background))
    palette.setColor(role.AlternateBase, QColor(colours.window))
    return palette


def build_style_sheet(theme: Theme, scale: float) -> str:
    colours = _derive_widget_colours(theme)
    groove_height = 2 * round(2 * scale)
    handle_radius = round(7 * scale)
    learner_slider_styles = (
        _build_slider_style(theme, f"learner{i}", f'[learner="{i}"] ') for i in range(MAX_LEARNERS)
    )
    return f"""
        QFrame[card=true] {{
            background: {colours.background}; border: 1px solid {colours.border}; border-radius: 6px
        }}
        QLabel[heading=true] {{ font-weight: bold; padding: 3px 0 1px }}
        QToolButton[heading=true] {{ font-weight: bold; border: none; margin-left: -4px }}
        QToolButton[heading=true]:focus {{ background: {colours.border} }}
        QLabel[warning=true] {{ color: {theme.warning} }}
        QLabel[quiet=true] {{ color: {colours.muted} }}
        QToolButton[quiet=true] {{
            color: {colours.muted}; border: 1px solid transparent; padding: 0
        }}
        QToolButton[chip=true] {{
            border: 1px solid {colours.border}; border-radius: 4px; padding: 2px 0; min-width: 1.1em
        }}
        QToolButton[chip=true]:hover {{ background: {colours.window} }}
        QToolButton[chip=true]:checked {{
            background: {colours.muted}; color: {colours.background}
        }}
        QToolBar {{
            background: {colours.background}; border: none;
            border-bottom: 1px solid {colours.border};
            padding: 4px 6px; spacing: 3px
        }}
        QToolBar QToolButton {{
            border: 1px solid transparent; border-radius: 5px; padding: 4px 9px
        }}
        QToolBar QToolButton#qt_toolbar_ext_button {{ padding: 0; background: {colours.faint} }}
        QToolBar QToolButton:hover {{ background: {colours.border} }}
        QToolBar QToolButton:checked {{
            background: {colours.foreground}; color: {colours.background}
        }}
        QToolBar QToolButton[raised=true] {{ border-color: {colours.muted} }}
        QToolButton[chip=true]:focus, QToolButton[quiet=true]:focus, QToolBar QToolButton:focus {{
            border: 1px dotted {colours.foreground}
        }}
        QTabBar::tab {{
            color: {colours.muted}; padding: 4px 8px; border-bottom: 2px solid {colours.background}
        }}
        QTabBar::tab:hover {{ color: {colours.foreground} }}
        QTabBar::tab:selected {{
            color: {colours.foreground}; border-bottom-color: {colours.foreground}
        }}
        QDialogButtonBox QPushButton {{ qproperty-icon: url() }}
        QTextEdit#notes, QTextEdit[notes=true] {{ background: {colours.background} }}
        QScrollBar {{ background: transparent }}
        QScrollBar:vertical {{ width: {2 * handle_radius}px }}
        QScrollBar:horizontal {{ height: {2 * handle_radius}px }}
        QScrollBar::handle {{ background: {colours.faint}; border-radius: 3px; margin: 3px }}
        QScrollBar::handle:vertical {{ min-height: 24px }}
        QScrollBar::handle:horizontal {{ min-width: 24px }}
        QScrollBar::handle:hover {{ background: {colours.muted} }}
        QScrollBar::add-line, QScrollBar::sub-line {{ width: 0; height: 0 }}
        QScrollBar::add-page, QScrollBar::sub-page {{ background: none }}
        QSplitter::handle {{ background: {colours.background} }}
        QTableView {{
            border: none; background: {colours.background};
            selection-background-color: {colours.window}; selection-color: {colours.foreground}
        }}
        QTableView:disabled {{ selection-color: {colours.muted} }}
        QHeaderView, QTableCornerButton::section {{
            background: {colours.background}; border: none
        }}
        QHeaderView::section {{
            background: {colours.background}; color: {colours.muted}; border: none;
            border-bottom: 1px solid {colours.border}; padding: 2px 4px
        }}
        QSlider {{ min-height: {3 * handle_radius - 1}px }}
        QSlider::groove {{
            height: {groove_height}px; border-radius: 2px; background: {colours.border}
        }}
        QSlider::handle {{
            width: {2 * handle_radius}px; margin: {groove_height // 2 - handle_radius}px 0;
            border-radius: {handle_radius}px
        }}
        QSlider::handle:focus {{
            width: {2 * handle_radius - 4}px; border: 2px solid {colours.foreground}
        }}
        QCheckBox::indicator {{ width: {2 * handle_radius}px; height: {2 * handle_radius}px }}
        QCheckBox::indicator:unchecked, QListView::indicator:unchecked {{
            width: {2 * handle_radius - 2}px; height: {2 * handle_radius - 2}px;
            border: 1px solid {colours.muted}; border-radius: 2px; background: {colours.background}
        }}
        QLabel#slide_title {{ font-size: {round(19 * scale)}px; font-weight: bold }}
        {_build_slider_style(theme, "sample")} {"".join(learner_slider_styles)}
    """


def _build_slider_style(theme: Theme, colour_name: str, selector_prefix: str = "") -> str:
    """Return a style sheet that colours sliders like the plot element that they control."""
    foreground = theme.get_colour(colour_name).name()
    return f"""
        {selector_prefix}QSlider::handle {{ background: {foreground} }}
        {selector_prefix}QSlider::sub-page {{ background: {foreground}; border-radius: 2px }}
    """


def build_chip_style(theme: Theme, colour_name: str) -> str:
    foreground = theme.get_colour(colour_name).name()
    background = theme.get_colour("background").name()
    return f"""
        QToolButton {{ color: {foreground}; border-color: {foreground}; font-weight: bold }}
        QToolButton:checked {{ color: {background}; background: {foreground} }}
    """


def set_relative_font_size(widget: QWidget, factor: float | None) -> None:
    """Scale the font of `widget` and its children by `factor`; None restores the application's."""
    base_size = QFontInfo(QGuiApplication.font()).pixelSize()
    font_size = max(round((factor or 1) * base_size), min(base_size, _MIN_REDUCED_FONT_SIZE))
    style_sheet = f"QWidget {{ font-size: {font_size}px }}" if factor else ""
    if style_sheet != widget.styleSheet():
        widget.setStyleSheet(style_sheet)
    widget.ensurePolished()
