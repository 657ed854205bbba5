"""The light and dark colour themes."""

from PySide6.QtGui import QColor

from engine.core.lazy_dataclass import dataclass
from fdgui.figures.marks import Colour


@dataclass(frozen=True)
class Theme:
    """A colour palette. Learner colours have higher contrast than the class colours under them.

    The colours were spaced in Oklab under simulated protanopia, deuteranopia and tritanopia.
    """

    is_dark: bool
    background: str
    foreground: str
    muted: str
    grid: str
    truth: str
    sample: str
    warning: str
    learners: tuple[str, ...]
    classes: tuple[str, ...]
    diverging: tuple[str, ...]  # from low to high

    def get_colour(self, name: Colour, opacity: float = 1) -> QColor:
        """Return the colour for `name`, which is a colour name from `marks` or "grid"."""
        series = {"learner": self.learners, "class": self.classes}.get(name[:-1])
        colour = QColor(series[int(name[-1])] if series else getattr(self, name))
        colour.setAlphaF(opacity)
        return colour


LIGHT_THEME = Theme(
    is_dark=False,
    background="#ffffff",
    foreground="#1c2128",
    muted="#626b78",
    grid="#e7eaee",
    truth="#3c4048",
    sample="#71839b",
    warning="#b93a06",
    learners=("#d51853", "#2614ba", "#067f9f", "#643506", "#a145ed", "#386e08"),
    classes=(
        "#4395da", "#f09000", "#3ac196", "#f58fc5", "#a49aff", "#b2b05f", "#ad795f", "#31c4e1",
    ),
    diverging=("#2a6cb3", "#8fbfe6", "#f6f5f1", "#f5bc7a", "#c9620c"),
)  # fmt: skip

DARK_THEME = Theme(
    is_dark=True,
    background="#16191f",
    foreground="#eceff3",
    muted="#9ba4b1",
    grid="#292e37",
    truth="#c4c8d0",
    sample="#7b8ca5",
    warning="#ff9a62",
    learners=("#ff6d99", "#8271eb", "#a1feff", "#fda906", "#ecb1ff", "#fefb57"),
    classes=(
        "#2a79c1", "#cf7700", "#05ab83", "#ba5a96", "#6d57cd", "#b4a940", "#96654d", "#40b4ca",
    ),
    diverging=("#6db4f2", "#2c5f94", "#24272d", "#94571b", "#f7a545"),
)  # fmt: skip
