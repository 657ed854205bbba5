"""Prepare MathML for ziamath: bound its layout time, and reserve space for missing glyphs."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, SubElement

_MAX_DEPTH = 24  # of elements
# The cost is a count of element layouts, of which each takes about 0.1 ms.
_BASE_COST, _COST_PER_CHARACTER, _MAX_COST = 200, 12, 3000
# A delimiter that stretches over a length takes time in proportion to it.
_MAX_LENGTHS = {"px": 400, "pt": 400, "mu": 400, "%": 400}
_MAX_OTHER_LENGTH = 30
_LENGTH_PATTERN = re.compile(r"(?<![#\w.])([\d.]+(?:e\+?\d+)?|inf|nan)(%|[a-z]*)", re.IGNORECASE)
_ZIAMATH_EM = 1.333  # ziamath's "1em", in font sizes
_FALLBACK_ATTRIBUTE = "data-fallback"


class FallbackText(NamedTuple):
    """Text that the math font lacks, such as Chinese. The renderer draws it in a system font."""

    text: str
    x: float
    y: float  # of the baseline
    width: float
    font_size: float


def is_layout_bounded(root: Element, tex_length: int) -> bool:
    """Return whether the depth, layout cost and lengths of `root` are within their limits."""
    max_cost = min(_BASE_COST + _COST_PER_CHARACTER * tex_length, _MAX_COST)
    total_cost, stack = 0, [(root, 0, 1)]
    while stack:
        element, depth, cost = stack.pop()
        total_cost += cost
        if depth > _MAX_DEPTH or total_cost > max_cost or _has_excessive_length(element):
            return False
        # ziamath lays out the children of a row twice. A table cell is a row too.
        is_row = element.tag.endswith(("mrow", "mtd", "mstyle", "mpadded", "mphantom", "msqrt"))
        stack += ((child, depth + 1, cost * (1 + is_row)) for child in element)
    return True


def _has_excessive_length(element: Element) -> bool:
    values = (value for name, value in element.attrib.items() if "color" not in name)
    return not all(
        float(number) <= _MAX_LENGTHS.get(unit, _MAX_OTHER_LENGTH)
        for value in values
        for number, unit in _LENGTH_PATTERN.findall(value)
    )


def reserve_fallback_space(root: Element, has_glyph: Callable[[str], bool]) -> None:
    """Replace each run of characters without a glyph by a space that records the characters."""
    for element in list(root.iter()):
        text = element.text or ""
        if len(element) or all(has_glyph(char) for char in text):
            continue
        tag, attributes = element.tag, dict(element.attrib)
        namespace = tag[: tag.rfind("}") + 1]
        element.tag, element.text, element.attrib = f"{namespace}mrow", None, {}
        for is_available, chars in groupby(text, has_glyph):
            run = "".join(chars)
            if is_available:
                SubElement(element, tag, attributes).text = run
                continue
            sizes = {"width": sum(map(_estimate_width, run)), "height": 0.8, "depth": 0.1}
            space = {name: f"{size / _ZIAMATH_EM:.4f}em" for name, size in sizes.items()}
            SubElement(element, f"{namespace}mspace", space | {_FALLBACK_ATTRIBUTE: run})


def _estimate_width(char: str) -> float:
    """Return the advance of `char` in font sizes."""
    if unicodedata.category(char) in ("Mn", "Cf"):
        return 0
    return 0.9 if unicodedata.east_asian_width(char) in "WF" else 0.55


def iter_fallback_texts(node: Any, x: float = 0, y: float = 0) -> Iterator[FallbackText]:
    """Yield the reserved runs under the ziamath `node`, whose origin is at (`x`, `y`)."""
    element = getattr(node, "element", None)
    if element is not None and (text := element.get(_FALLBACK_ATTRIBUTE)):
        yield FallbackText(text, x, y, node.width, 0.9 * node.glyphsize)
    children = zip(getattr(node, "nodes", ()), getattr(node, "nodexy", ()), strict=False)
    for child, (dx, dy) in children:
        yield from iter_fallback_texts(child, x + dx, y + dy)
