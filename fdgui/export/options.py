"""Export options and their limits. This module does not import Qt."""

from copy import replace
from typing import Literal, get_args

from msgspec import Struct

from engine.core.errors import Refusal
from fdgui.document.panel_rules import features_side_plot, has_panels
from fdgui.document.schema import Scene
from fdgui.figures.evaluation_grid import Size

PlotSelection = Literal["auto", "fit", "side", "both"]
ExportTheme = Literal["light", "dark", "transparent", "transparent-dark"]
PLOT_SELECTIONS: tuple[PlotSelection, ...] = get_args(PlotSelection)
EXPORT_THEMES: tuple[ExportTheme, ...] = get_args(ExportTheme)
FILE_FORMATS = ("png", "svg", "pdf")
DECK_FORMATS = ("pdf", "pptx", "tex", "html")  # of every scene in one file

SIZE_PRESETS: dict[str, Size] = {
    "16:9": (1920, 1080),
    "4k": (3840, 2160),
    "4:3": (1600, 1200),
    "square": (1400, 1400),
}
COLUMN_PRESET = "column"
COLUMN_WIDTH_MM, COLUMN_DPI = 85, 600
COLUMN_WIDTH_PIXELS = round(COLUMN_WIDTH_MM / 25.4 * COLUMN_DPI)
MIN_SIDE_LENGTH, MAX_SIDE_LENGTH = 120, 8192  # pixels on a side
MAX_ASPECT_RATIO = 5  # of the longer side to the shorter
TYPE_SIZE_RANGE = 50, 200  # per cent
MAX_NAMED_LEARNERS = 3  # limit for full names in the legend, and for the default table


def requires_table(scene: Scene) -> bool:
    """Return whether the table is the point of `scene`, so that it is exported by default."""
    return "table" in scene.reveal or bool(scene.guess)


class ExportOptions(Struct, frozen=True, kw_only=True):
    plots: PlotSelection = "auto"
    size: Size | Literal["column"] = SIZE_PRESETS["16:9"]  # a column's height fits its content
    type_size: int = 100
    theme: ExportTheme = "light"
    title: bool = True
    legend: bool = True
    formula: bool | None = None  # None leaves it to `has_formula`
    table: bool | None = None  # None leaves it to `has_table`
    notes: bool = False  # whether a PDF deck has each scene's notes below its figure
    own_data: bool = False  # whether to embed the user's points and their file name

    def validate(self) -> None:
        if isinstance(self.size, tuple):
            shorter_side, longer_side = sorted(self.size)
            max_side = min(MAX_SIDE_LENGTH, MAX_ASPECT_RATIO * shorter_side)
            if shorter_side < MIN_SIDE_LENGTH or longer_side > max_side:
                raise Refusal(
                    f"A figure cannot be {self.size[0]}×{self.size[1]}. Give each side"
                    f" {MIN_SIDE_LENGTH} to {MAX_SIDE_LENGTH:,} pixels, and neither more than"
                    f" {MAX_ASPECT_RATIO} times the other."
                )
        if not TYPE_SIZE_RANGE[0] <= self.type_size <= TYPE_SIZE_RANGE[1]:
            raise Refusal("The type size can be from {}% to {}%.".format(*TYPE_SIZE_RANGE))

    @property
    def dpi(self) -> int:
        return COLUMN_DPI if self.size == COLUMN_PRESET else 96

    @property
    def is_dark(self) -> bool:
        return self.theme.endswith("dark")

    @property
    def is_transparent(self) -> bool:
        return self.theme.startswith("transparent")

    def without_transparency(self) -> ExportOptions:
        """Return a copy without transparency: a GIF's 1-bit alpha would make edges jagged."""
        return replace(self, theme="dark" if self.is_dark else "light")

    def has_formula(self, scene: Scene) -> bool:
        """Return `formula` if set; by default False for a grid, since it describes one panel."""
        if not scene.is_shown("formula"):
            return False
        if self.formula is not None:
            return self.formula
        return "formula" in scene.reveal or not has_panels(scene)

    def has_table(self, scene: Scene) -> bool:
        """Return `table` if set; by default, True if a few learners are compared with a legend."""
        if not scene.is_shown("table"):
            return False
        if self.table is not None:
            return self.table
        if requires_table(scene):
            return True
        has_few_learners = scene.contest is None and 1 < len(scene.learners) <= MAX_NAMED_LEARNERS
        has_few_learners &= not has_panels(scene)  # whose titles show the risks
        return has_few_learners and self.legend and self.size != COLUMN_PRESET

    def needs_risks(self, scene: Scene) -> bool:
        """Return whether risks other than the training risk, which formulas show, are needed."""
        has_risks = scene.view.repeat or self.has_table(scene) or has_panels(scene)
        return has_risks or self.resolve_plots(scene) != "fit"

    def resolve_plots(self, scene: Scene) -> PlotSelection:
        """Return `plots`, resolving "auto" to "both" if `scene` features a side plot, or "fit"."""
        if self.plots != "side" and not scene.is_shown("side"):
            return "fit"
        if self.plots != "auto":
            return self.plots
        return "both" if features_side_plot(scene) else "fit"
