"""Normalize column names and labels, and escape those that could be misread as values."""

import re
import unicodedata

from fdgui.storage.atomic_write import is_spreadsheet_formula

from . import dates
from .missing_values import is_missing
from .number_formats import is_number, normalize_symbols


def is_value(cell: str) -> bool:
    return is_number(cell) or dates.is_date(cell) or dates.is_time(cell)


def _needs_escaping(name: str) -> bool:
    """Return whether a header that contains `name` could be misread as data or as a comment."""
    return bool(name) and (is_value(name) or is_missing(name) or name.startswith("#"))


def escape_header(name: str) -> str:
    """Escape the column `name` for `encode_csv`, which itself escapes formula-like names."""
    return f"'{name}" if _needs_escaping(name) and not is_spreadsheet_formula(name) else name


def unescape_cell(cell: str) -> str:
    """Remove an escaping apostrophe from `cell`; keep a literal one, as in 's-Hertogenbosch."""
    unescaped = cell[1:]
    is_ambiguous = is_spreadsheet_formula(unescaped) or _needs_escaping(unescaped)
    return unescaped if cell.startswith("'") and is_ambiguous else cell


def normalize_text(cell: str) -> str:
    return " ".join(unicodedata.normalize("NFC", cell).split())


def normalize_name(name: str) -> str:
    """Return a comparison key for `name` that ignores case, spacing and character width."""
    return unicodedata.normalize("NFKC", normalize_text(name)).casefold()


def format_label(cell: str) -> str:
    """Return `cell` normalized, shortening an integer written as 1.000000000000000000e+00."""
    if re.fullmatch(r"-?\d\.\d0{5,}e\+0\d", cell):
        return f"{float(cell):g}"
    return unescape_cell(normalize_text(cell))


def normalize_label(cell: str) -> str:
    """Return a comparison key under which "+1" equals "1.0", and "red-oak" equals "Red oak."."""
    key = normalize_symbols(normalize_name(format_label(cell)))
    key = key.rstrip(" .,;:") or key
    key = re.sub(r"(?<=[^\W\d])[-_](?=[^\W\d])", " ", key)
    return re.sub(r"^\+?(-?\d+)(?:[.,]00?)?$", r"\1", key)
