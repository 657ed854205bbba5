"""Shortens the SVG of a 3-D surface, in which Qt repeats the whole painter state per polygon."""

import re

# A group of polygons that are filled and outlined in one colour.
_GROUP_PATTERN = re.compile(
    r'(?P<clip><g clip-path="[^"]*">)<g fill="(?P<colour>#\w{6})" fill-opacity="1" '
    r'stroke="(?P=colour)"(?P<state>[^<>]*)>\s*'
    r"(?P<polygons>(?:<polygon [^<>]*/>\s*)+)</g>\s*</g>\s*"
)
_RUN_PATTERN = re.compile(f"(?:{_GROUP_PATTERN.pattern})+")


def merge_polygon_groups(svg_text: str) -> str:
    """Merge consecutive polygon groups that differ only in colour, keeping the painting order."""
    return _RUN_PATTERN.sub(_merge_run, svg_text)


def _merge_run(run: re.Match[str]) -> str:
    parts, open_tags = [], ""
    for group in _GROUP_PATTERN.finditer(run[0]):
        if (tags := f"{group['clip']}<g{group['state']}>\n") != open_tags:
            parts.append("</g></g>\n" * bool(open_tags) + tags)
            open_tags = tags
        colour = group["colour"]
        for points in re.findall(r' points="([^"]*)"', group["polygons"]):
            # Tenths of a page unit are far below the outline's width.
            path = " ".join(f"{float(value):.1f}" for value in re.split("[ ,]", points.strip()))
            parts.append(f'<path fill="{colour}" stroke="{colour}" d="M{path}z"/>\n')
    return "".join(parts) + "</g></g>\n"
