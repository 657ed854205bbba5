"""Parse dates as decimal years and times as hours."""

import re
from datetime import date, datetime
from functools import lru_cache
from itertools import pairwise

import numpy as np

from engine.core.sample import Array
from engine.sources.input_cells import to_decimal_year

_MONTHS = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip
_DAY, _MONTH, _YEAR = r"(?P<d>\d\d?)(?:st|nd|rd|th)?", r"(?P<m>[a-z]{3,9})\.?", r"(?P<y>\d{4}|\d\d)"
_DATE_PATTERNS = [
    re.compile(pattern)
    for pattern in (
        r"(?P<y>\d{4})([-/.])(?P<m>\d\d?)\2(?P<d>\d\d?)",
        r"(?P<y>\d{4})-(?P<m>\d\d)",
        r"(?P<y>(?:19|20)\d\d)(?P<m>\d\d)(?P<d>\d\d)",
        r"(?P<m>\d\d?)/(?P<y>\d{4})",
        r"(?P<d>\d\d?)\.(?P<m>\d\d?)\." + _YEAR,
        r"(?P<a>\d\d?)/(?P<b>\d\d?)/" + _YEAR,
        r"(?P<a>\d\d?)-(?P<b>\d\d?)-(?P<y>\d{4})",
        rf"{_DAY}\.?[- ]{_MONTH}[- ]{_YEAR}",
        rf"{_MONTH}[- ]{_DAY},?[- ](?P<y>\d{{4}})",
        rf"{_MONTH}[- ](?P<y>\d{{4}})",
        rf"{_MONTH}-(?P<y>\d\d)",
    )
]
_TIME_PATTERN = re.compile(
    r"(?:^|,? |t)(?P<h>\d{1,4}):(?P<m>[0-5]\d)(?::(?P<s>[0-5]\d(?:[.,]\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|(?P<sign>[-+])(?P<zh>\d\d):?(?P<zm>\d\d)?)?$"
)


def parse_decimal_year(cell: str, day_first: bool) -> float | None:
    """Return the date in `cell` as a year plus its elapsed fraction, or None if not a date."""
    text, hours = cell.lower(), 0.0
    if ":" in text and (time_match := _TIME_PATTERN.search(text[-40:])):
        text, hours = text[: -len(time_match[0])], _convert_to_hours(time_match)
    day = _parse_date(text, day_first)
    return None if day is None else to_decimal_year(day, hours)


def find_ambiguous_date(cells: list[str]) -> str | None:
    """Return a cell such as Jan-20 if the next, such as Jan-21, suggests days as well as years."""
    matches = [re.fullmatch(r"([a-z]+)\.?-(\d\d)", cell, re.IGNORECASE) for cell in cells]
    short_dates = [match for match in matches if match]
    if not all(1 <= int(match[2]) <= 31 for match in short_dates):
        return None
    # Between different months, a year would change by at most one.
    steps = ((a[0], a[1] == b[1], abs(int(b[2]) - int(a[2]))) for a, b in pairwise(short_dates))
    return next((cell for cell, same_month, step in steps if step > (not same_month)), None)


def can_be_serial_dates(values: Array) -> bool:
    """Return whether all `values` could be spreadsheet serial dates from 1954 to 2064."""
    return not ((values < 20_000) | (values > 60_000)).any()


def convert_serials_to_years(days: Array, epoch: date) -> Array:
    years = np.arange(1950, 2075)
    year_starts = [(date(year, 1, 1) - epoch).days for year in years.tolist()]
    decimal_years: Array = np.interp(days, year_starts, years)
    return decimal_years


def parse_hours(cell: str) -> float | None:
    """Return a time of day or a duration, such as 10:30, in hours; None if `cell` is neither."""
    time_match = _TIME_PATTERN.fullmatch(cell.lower())
    return _convert_to_hours(time_match) if time_match else None


def is_date(cell: str) -> bool:
    return parse_decimal_year(cell, True) is not None or parse_decimal_year(cell, False) is not None


def is_time(cell: str) -> bool:
    return parse_hours(cell) is not None


def _convert_to_hours(time_match: re.Match[str]) -> float:
    hour = int(time_match["h"])
    if time_match["half"]:
        hour = hour % 12 + 12 * (time_match["half"] == "pm")
    utc_offset = int(time_match["zh"] or 0) + int(time_match["zm"] or 0) / 60
    if time_match["sign"] == "-":
        utc_offset = -utc_offset
    seconds = float((time_match["s"] or "0").replace(",", "."))
    return hour + int(time_match["m"]) / 60 + seconds / 3600 - utc_offset


@lru_cache(maxsize=4096)
def _parse_date(text: str, day_first: bool) -> datetime | None:
    match = next(filter(None, (pattern.fullmatch(text) for pattern in _DATE_PATTERNS)), None)
    if not match:
        return None
    fields = match.groupdict()
    if "a" in fields:
        fields["d"], fields["m"] = match.group("a", "b") if day_first else match.group("b", "a")
    matching_months = (i for i, name in enumerate(_MONTHS, 1) if name.startswith(fields["m"]))
    month = int(fields["m"]) if fields["m"].isdecimal() else next(matching_months, 0)
    year = int(fields["y"])
    if len(fields["y"]) == 2:
        year += 2000 if year < 50 else 1900
    try:
        return datetime(year, month, int(fields.get("d", 1)))
    except ValueError:
        return None
