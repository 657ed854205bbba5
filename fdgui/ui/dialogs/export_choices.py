"""The keys and labels of the Export dialog's choices."""

from typing import NamedTuple

from fdgui.export.options import COLUMN_PRESET

from .export_targets import FIGURE_TARGET, GIF_TARGET, PAGES_TARGET

CUSTOM_SIZE_KEY, WINDOW_KEY = "custom", "window"
TARGET_LABELS = {
    FIGURE_TARGET: "This scene",
    GIF_TARGET: "This scene, animated (GIF)",
    PAGES_TARGET: "Every scene, as PDF, PowerPoint, Beamer or a web page",
    "png": "Every scene, as a folder of PNG",
    "svg": "Every scene, as a folder of SVG",
    "pdf": "Every scene, as a folder of PDF",
}
PLOT_LABELS = {
    "auto": "To suit the scene",
    "fit": "The fit",
    "side": "The picture beside it",
    "both": "Both",
    WINDOW_KEY: "The whole window",
}
SIZE_LABELS = {
    "16:9": "Slide, 16:9",
    "4k": "Slide, 16:9, 4K",
    "4:3": "Slide, 4:3",
    "square": "Square",
    COLUMN_PRESET: "Print column, 85 mm",
    CUSTOM_SIZE_KEY: "Custom",
}
VISIBILITY_LABELS = {"auto": "To suit the scene", "on": "Always", "off": "Never"}
VISIBILITY_VALUES = {"auto": None, "on": True, "off": False}
VISIBILITY_HELP_TEXTS = {
    "formula": "What the selected learner minimizes, and its fit.",
    "table": "The table of risks, under the plots.",
}
BACKGROUND_LABELS = {
    "light": "Light",
    "dark": "Dark",
    "transparent": "Transparent, for light slides",
    "transparent-dark": "Transparent, for dark slides",
}


class CheckBoxText(NamedTuple):
    label: str
    help: str


CHECK_BOX_TEXTS = {
    "title": CheckBoxText("&Title", "The scene's heading, and each plot's title."),
    "legend": CheckBoxText("&Legend", "What each line and symbol is."),
    "notes": CheckBoxText("&Notes", "In a PDF, each scene's notes below its figure."),
    "own_data": CheckBoxText(
        "&Include my data",
        "Anyone who has the PNG or SVG can then read your points and their file's name from it.",
    ),
}
