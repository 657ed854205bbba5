"""Parse numbers with locale-specific separators, signs, currencies and percentages.

A column has few distinct formats: "$1,250.00" and "$3,499.95" both mask to "$9,999.99". Each format
is parsed once, and gives the position of the digits in its cells.
"""

import math
import re
from functools import lru_cache
from typing import NamedTuple

_ASCII_TRANSLATION = str.maketrans(
    "−–—‐‑－＋．，％’\xa0\u202f\u2009０１２３４５６７８９", "------+.,%'   0123456789"
)
_DIGIT_MASK_TRANSLATION = str.maketrans("012345678\0", "9999999990")
_UNIT = r"%|(?:US|[ACR])?\$|[€£¥₹₩₽₺₪]|USD|EUR|GBP|CHF|JPY|kr\.?|zł|Kč"
_NUMBER_PATTERN = re.compile(
    rf"(?P<before>(?:[-+( ]|{_UNIT})*)"
    r"(?P<digits>[.,]?[90](?:[9.,' ]*9)?\.?)(?P<power>[eEdD][-+]?9+)?"
    rf"(?P<after>(?:[-) ]|{_UNIT})*)"
)
_DIGIT_PATTERNS = {
    ".": re.compile(r"([90]*|9{1,3}([,' ])999(\2(999))*|9?9(,99)+,999)(\.9*)?"),
    ",": re.compile(r"([90]*|9{1,3}([.' ])999(\2(999))*)(,9+)?"),
}
_FLOAT_TRANSLATIONS = {
    ".": str.maketrans("dD", "ee", ",' "),
    ",": str.maketrans(",dD", ".ee", ".' "),
}
_MAX_NUMBER_LENGTH = 80


class NumberFormat(NamedTuple):
    """The layout of a written number: digit positions, sign, unit and separators."""

    start: int  # of the digits, including their separators and exponent
    stop: int
    sign: float
    unit: str  # a per cent sign or a currency
    decimal_marks: str  # the decimal marks for which the format is valid
    punctuation: str  # the point or comma in it, if there is exactly one
    is_plain: bool  # whether it is written as in Python

    @property
    def is_ambiguous(self) -> bool:
        """Whether the value depends on the decimal mark, as that of 1,234 does."""
        return len(self.decimal_marks) == 2 and bool(self.punctuation)


def normalize_symbols(text: str) -> str:
    """Return `text` with typographic signs, spaces and digits replaced one-to-one by ASCII."""
    return text if text.isascii() else text.translate(_ASCII_TRANSLATION)


def detect_formats(block: str) -> list[NumberFormat | None]:
    """Return the format of each line of `block`, or None for a line that is not a number."""
    # Each digit becomes 9, except the 0 of 0,125, which rules out thousands.
    marked = re.sub(r"0(?<![\d.,]0)(?=[.,])", "\0", normalize_symbols(block))
    return list(map(_parse_format, marked.translate(_DIGIT_MASK_TRANSLATION).split("\n")))


@lru_cache(maxsize=4096)
def _parse_format(masked_text: str) -> NumberFormat | None:
    if len(masked_text) > _MAX_NUMBER_LENGTH:
        return None
    if not (match := _NUMBER_PATTERN.fullmatch(masked_text)):
        return None
    affixes = match["before"] + match["after"]
    units, signs = re.findall(_UNIT, affixes), re.sub(f"{_UNIT}| ", "", affixes)
    digits = match["digits"]
    decimal_marks = "".join(
        mark for mark, pattern in _DIGIT_PATTERNS.items() if pattern.fullmatch(digits)
    )
    punctuation = "".join(re.findall("[.,]", digits))
    if not punctuation and re.match("[dD]9", match["power"] or ""):
        return None  # 3D4 is a code, unlike Fortran's 3.0D4 and 3D+04
    if match["power"] and punctuation:  # a mantissa never has thousands separators
        is_valid = len(punctuation) == 1 and punctuation in decimal_marks
        decimal_marks = punctuation if is_valid else ""
    if not decimal_marks or len(units) > 1 or signs not in ("", "+", "-", "()"):
        return None
    return NumberFormat(
        match.start("digits"),
        match.start("after"),
        -1.0 if signs in ("-", "()") else 1.0,
        "".join(units),
        decimal_marks,
        punctuation if len(punctuation) == 1 else "",
        bool(re.fullmatch(r"[-+]?[90.]+([eE][-+]?9+)?", masked_text)) and "." in decimal_marks,
    )


def is_number(cell: str) -> bool:
    return detect_formats(cell)[0] is not None


def is_error(cell: str) -> bool:
    """Return whether `cell` is a spreadsheet formula error, such as #DIV/0!."""
    return bool(re.fullmatch(r"#[^\W\d][\w/]*[!?]|Err:\d{3}", cell))


def parse_number(cell: str, number_format: NumberFormat | None, default_mark: str) -> float:
    """Return the value of `cell`, or NaN. `default_mark` applies if its format allows both."""
    if number_format is None:
        return math.nan
    mark = marks if len(marks := number_format.decimal_marks) == 1 else default_mark
    if number_format.is_plain and mark == "." and cell.isascii():
        return float(cell)
    digits = normalize_symbols(cell)[number_format.start : number_format.stop]
    mantissa, _, exponent = digits.translate(_FLOAT_TRANSLATIONS[mark]).lower().partition("e")
    # Adjusting the exponent of a percentage avoids a division's rounding error.
    power = int(exponent or 0) - 2 * (number_format.unit == "%")
    return number_format.sign * float(f"{mantissa}e{power}")


def format_float(value: float) -> str:
    """Return the shortest text for `value` that no locale reads as thousands: 1.2340 for 1.234."""
    text = repr(value).removesuffix(".0")
    return f"{text}0" if text[-4:-3] == "." and 1 <= abs(value) < 1000 else text
