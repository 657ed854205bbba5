"""Text formats that declare their columns: ARFF, Orange's .tab, and a header labelled "Data:"."""

import re
from collections.abc import Iterator
from itertools import chain, islice, zip_longest

from .grid import HEAD_ROW_COUNT, DeclaredHeader
from .messages import TableError
from .number_formats import is_number

_ARFF_ATTRIBUTE = re.compile(r"""@attribute\s+('[^']*'|"[^"]*"|[^\s{]+)\s*(.*)""", re.IGNORECASE)
_ARFF_CELL = re.compile(r"""\s*('(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[^,\t]+)""")
_ORANGE_TYPE = re.compile(r"|[cdst]|continuous|discrete|string|text|time|\S+( \S+)+")
_ORANGE_FLAGS = re.compile(r"(?:(?:[cmiw]|class|meta|ignore|weight|\S+=\S+)(?: |$))*+")
_ORANGE_PREFIX = re.compile(r"(?<![^\t,])([cmiw]?[CDST]|[CDST]?[cmiw])#(?=([^\t,]+))")
_LABELLED_HEADER = re.compile(r"\s*(?:data|columns?|variables?|fields?) ?:\s*(\S.*)", re.IGNORECASE)
_TOKEN = re.compile(r"[^\s,;]+")


def extract_declared_header(lines: Iterator[str]) -> tuple[DeclaredHeader, Iterator[str]]:
    """Return the declarations in `lines`, and `lines` as a plain table with the same numbering."""
    head: list[str] = []
    for line in lines:  # an ARFF file may start with any number of comments
        head.append(line)
        if line.lstrip().lower().startswith("@relation"):
            return _extract_arff_header(lines, len(head))
        if line.strip()[:1] not in ("", "%"):
            break
    head += islice(lines, HEAD_ROW_COUNT)
    header = _extract_orange_header(head) or _extract_labelled_header(head)
    return header or DeclaredHeader(), chain(head, lines)


def _extract_arff_header(lines: Iterator[str], count: int) -> tuple[DeclaredHeader, Iterator[str]]:
    """Parse the attributes that follow `count` lines, and convert the data to tab-separated."""
    flags: dict[str, str] = {}
    for line in map(str.strip, lines):
        count += 1
        if attribute := _ARFF_ATTRIBUTE.fullmatch(line):
            flags[attribute[1].strip("'\"")] = "D" * attribute[2].startswith("{")
        elif line.lower().startswith("@data"):
            break
    if not flags:
        raise TableError("This ARFF file has no @attribute line.")

    def convert_line(line: str) -> str:
        if line.lstrip().startswith("{"):
            raise TableError("This is a sparse ARFF file. Save it as dense ARFF or as CSV.")
        cells = [] if line.lstrip().startswith("%") else _ARFF_CELL.findall(line)
        return "\t".join(cell.strip().strip("'\"") for cell in cells)

    table_lines = chain([""] * (count - 1), ["\t".join(flags)], map(convert_line, lines))
    return DeclaredHeader(count, "\t", flags), table_lines


def _extract_orange_header(head: list[str]) -> DeclaredHeader | None:
    """Parse prefixes, as in cD#species, or rows of types and flags; remove them from `head`."""
    if head and (matches := _ORANGE_PREFIX.findall(head[0])):
        head[0] = _ORANGE_PREFIX.sub("", head[0])
        return DeclaredHeader(1, None, {name: prefix for prefix, name in matches})
    if len(head) < 3 or "\t" not in head[0]:
        return None
    names, types, roles = ([cell.strip() for cell in line.split("\t")] for line in head[:3])
    has_keyword = any(kind and " " not in kind for kind in types)
    is_valid = all(map(_ORANGE_TYPE.fullmatch, types)) and all(map(_ORANGE_FLAGS.fullmatch, roles))
    if not (has_keyword and is_valid) or any(map(is_number, names)):
        return None
    head[1:3] = "", ""
    flags = {
        name: "D" * (kind[:1] == "d" or " " in kind)
        + "".join(word[0] for word in role.split() if "=" not in word)
        for name, kind, role in zip_longest(names, types, roles, fillvalue="")
    }
    return DeclaredHeader(1, "\t", flags)


def _extract_labelled_header(head: list[str]) -> DeclaredHeader | None:
    """Find a header such as NIST's "Data: y x", and turn its preamble in `head` into comments."""
    for index, line in enumerate(head):
        if not (match := _LABELLED_HEADER.fullmatch(line)):
            continue
        names = _TOKEN.findall(match[1])
        cells = _TOKEN.findall(next((row for row in head[index + 1 :] if row.strip(" \t-=")), ""))
        is_data = len(cells) == len(names) and 2 * sum(map(is_number, cells)) > len(cells)
        if is_data and not any(map(is_number, names)):
            head[: index + 1] = *(row.strip() and "#" for row in head[:index]), match[1]
            return DeclaredHeader(index + 1)
    return None
