"""The one title, legend and colour bar of a grid, derived from those of its panels."""

import re
from collections.abc import Sequence
from copy import replace
from typing import NamedTuple

from .inline_tex import mark_tex
from .labels import find_replacement
from .marks import ColourScale, Figure, Line, Mark, Markers, ScalarField
from .plot_grid import PlotGrid

MEAN_FIT_NAMES = "mean fit", "majority vote"  # the second is for classification
_TITLE_SEPARATOR = re.compile(r"(,?  )")
# A count that is particular to a panel, as in "12 misclassified (5 ringed)".
_COUNT_PATTERN = re.compile(r"^[\d,]+ (?=[^\W\d])| \([\d,]+ \w+\)$")
_LEARNER_PREFIX_PATTERN = re.compile(r"[A-Z](?=: )")


class GridHeader(NamedTuple):
    title: str = ""
    marks: tuple[Mark, ...] = ()  # those with a legend entry
    colour_scale: ColourScale | None = None


def build_grid_header(grid: PlotGrid) -> GridHeader:
    """Return the header above `grid`, which is empty unless `grid.has_panels`."""
    if not grid.has_panels:
        return GridHeader()
    figures = grid.figures
    scales = [scale for figure in figures if (scale := figure.colour_bar_scale)]
    scale = scales[0] if scales else None
    if scale and any(other.colour != scale.colour for other in scales):
        scale = replace(scale, colour="muted")
    marks = (
        replace(mark, legend=mark_tex(text))
        if (text := find_replacement(mark.legend, grid.replacements))
        else mark
        for mark in _merge_legends(figures)
    )
    return GridHeader(_merge_titles([f.title for f in figures]), tuple(marks), scale)


def _merge_titles(titles: Sequence[str]) -> str:
    """Return the parts that all `titles` have, such as the source but not a varied n."""
    first, *others = (["", *_TITLE_SEPARATOR.split(title)] for title in titles)
    pairs = zip(first[::2], first[1::2], strict=True)
    common = [pair for pair in pairs if all(pair[1] in parts for parts in others)]
    return type(titles[0])("".join(map("".join, common)).lstrip(", "))


def _merge_legends(figures: Sequence[Figure]) -> tuple[Mark, ...]:
    """Return a mark per legend entry and mark type, without what the panel titles already say."""
    common_names = set.intersection(*({mark.legend for mark in f.marks} for f in figures))
    entries: dict[tuple[str, type], Mark] = {}
    for figure in figures:
        fit_count = len({mark.legend for mark in figure.marks if _is_fit(mark)})
        for mark in figure.marks:
            name = _generalize_name(mark, fit_count, mark.legend in common_names)
            if not name:
                continue
            first = entries.setdefault((name, type(mark)), mark)
            if isinstance(first, Line | Markers) and first.colour != getattr(mark, "colour", None):
                entries[name, type(mark)] = replace(first, colour="muted")
    return tuple(
        replace(mark, legend=name)
        for (name, mark_type), mark in entries.items()
        if (f"{name}s", mark_type) not in entries  # "Centre" beside "Centres"
    )


def _is_fit(mark: Mark) -> bool:
    return bool(mark.legend) and (
        mark.role == "fit"
        or isinstance(mark, ScalarField)
        or bool(_LEARNER_PREFIX_PATTERN.match(mark.legend))
    )


def _generalize_name(mark: Mark, fit_count: int, is_common: bool) -> str:
    """Return the legend entry of `mark` that holds for every panel, or "" to omit it."""
    name = mark.legend
    if _is_fit(mark) and not is_common:
        letter = _LEARNER_PREFIX_PATTERN.match(name)
        if letter and fit_count > 1:
            return letter[0]
        # A study's entry ends in what its line is, as in "A: Polynomial, degree 3: mean fit".
        return next(
            (each.capitalize() for each in MEAN_FIT_NAMES if name.endswith(f": {each}")), ""
        )
    # Counts that are equal only by chance must not change the legend under a slider.
    is_count = isinstance(mark, Markers) and mark.symbol == "ring"
    return name if is_common and not is_count else _strip_counts(name)


def _strip_counts(name: str) -> str:
    general_name = _COUNT_PATTERN.sub("", name)
    return name if general_name == name else general_name[:1].upper() + general_name[1:]


def describe_header(header: GridHeader) -> object:
    """Return a value that is equal for headers that look alike, ignoring the marks' coordinates."""
    styles = [
        [value for value in vars(mark).values() if isinstance(value, str | float | ColourScale)]
        for mark in header.marks
    ]
    return header.title, styles, header.colour_scale
