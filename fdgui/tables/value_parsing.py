"""Parse the cells of one column as numbers, dates or times."""

import re
from collections.abc import Callable, Collection, Iterable
from functools import partial
from itertools import repeat
from typing import NamedTuple

import numpy as np

from engine.core.progress import map_with_progress, track_subtask
from engine.core.sample import Array
from engine.sources.frozen_matrix import MAX_MAGNITUDE

from . import dates
from .cells import CellColumn
from .labels import normalize_name
from .messages import CORRECTION_ADVICE, TableError, TableNote, quote_cell
from .missing_values import MAX_CERTAIN_SENTINEL, MIN_LONE_OUTLIER, find_sentinels
from .number_formats import NumberFormat, detect_formats, parse_number

_MARK_NAMES = {".": "point", ",": "comma"}
_ADD_CODE_ADVICE = "add it to the missing-value codes"


class ParsedColumn(NamedTuple):
    """A column's numeric values, with NaN for missing cells."""

    values: Array
    notes: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()  # set if `values` are indices into these labels
    decimal_mark: str = ""  # empty unless some cell has a point or a comma


def parse_values(column: CellColumn) -> ParsedColumn:
    """Return the values as they are written, raising `TableError` for an invalid cell."""
    if column.kind == "dates":
        return _parse_dates(column)
    if column.kind == "times":
        values = _parse_cells(column, dates.parse_hours)
        _validate_finite(column, values, f"is not a time. {CORRECTION_ADVICE}")
        note = f"{quote_cell(column.name)} is read as hours and minutes, in hours."
        return ParsedColumn(values, (note,))
    return _parse_numbers(column)


def interpret_numbers(column: CellColumn, parsed: ParsedColumn) -> ParsedColumn:
    """Return `parsed` with sentinels as NaN, and with day numbers as years."""
    values, notes, _, mark = parsed
    name = quote_cell(column.name)
    for sentinel in find_sentinels(values) if column.context.missing_codes.has_markers else ():
        index = int(np.argmax(is_sentinel := values == sentinel))
        if sentinel <= MAX_CERTAIN_SENTINEL:
            values = np.where(is_sentinel, np.nan, values)
            reading = "a missing value. To keep it, set the missing-value codes to none"
        elif sentinel >= MIN_LONE_OUTLIER and is_sentinel.sum() == 1:
            reading = f"a number. If it means no value, {_ADD_CODE_ADVICE}"
        else:
            reason = "is far from the other values, so it could be a code for a missing value. "
            advice = "Add it to the missing-value codes, or set those to none."
            raise column.build_cell_error(index, reason + advice, "missing")
        cell = quote_cell(column.get_cell(index))
        notes += (TableNote(f"{cell} in {name} is read as {reading}.", "missing"),)
    if normalize_name(column.name) in ("date", "datum") and dates.can_be_serial_dates(values):
        values = dates.convert_serials_to_years(values, column.context.epoch)
        notes += (f"{name} is read as a spreadsheet's day numbers, and given in years.",)
    elif np.count_nonzero(values > 0) > 4 and np.isclose(np.nansum(values), 2 * values[-1], atol=0):
        notes += (f"The last value of {name} is the sum of the rest: a total?",)
    return ParsedColumn(values, notes, decimal_mark=mark)


def list_decimal_marks(
    formats: Iterable[NumberFormat], is_workbook: bool
) -> dict[str, NumberFormat]:
    """Return each decimal mark that `formats` require, with the first that requires it.

    A workbook's numeric cells have a point in any locale, so there a plain number is no evidence.
    """
    marks: dict[str, NumberFormat] = {}
    for number_format in formats:
        if len(number_format.decimal_marks) == 1 and not (is_workbook and number_format.is_plain):
            marks.setdefault(number_format.decimal_marks, number_format)
    return marks


def _parse_numbers(column: CellColumn) -> ParsedColumn:
    codes = column.context.missing_codes
    cell_formats: list[NumberFormat | None] = []  # None for a missing cell
    first_cells: dict[NumberFormat, str] = {}
    with track_subtask(0, 2):
        for block in column.iterate_blocks():
            cells, formats = block.split("\n"), detect_formats(codes.clear_codes(block))
            for cell, number_format in zip(cells, formats, strict=True):
                if number_format:
                    first_cells.setdefault(number_format, cell)
                elif not codes.is_missing_number(cell):
                    raise _build_number_error(column, cell)
            cell_formats += formats
    mark, notes = _infer_decimal_mark(column, first_cells)
    with track_subtask(1, 2):
        numbers = map(parse_number, column.iterate_cells(), cell_formats, repeat(mark))
        values = np.fromiter(numbers, float)
    values[np.isin(values, codes.numbers)] = np.nan
    reason = f"is beyond the limit of ±{MAX_MAGNITUDE:g}. Use a larger unit, or {_ADD_CODE_ADVICE}."
    _validate_finite(column, np.where(np.abs(values) > MAX_MAGNITUDE, np.inf, values), reason)
    if any(number_format.unit for number_format in first_cells):
        notes += _validate_units(column, cell_formats, values)
    has_mark = any(f.punctuation or len(f.decimal_marks) == 1 for f in first_cells)
    return ParsedColumn(values, notes, decimal_mark=mark * has_mark)


def _build_number_error(column: CellColumn, cell: str) -> TableError:
    if re.search("[ÂÃâ]", cell):  # typical of UTF-8 decoded as Windows-1252
        reason = "is not a number. If it looks garbled, choose the encoding UTF-8."
        return column.build_cell_error(cell, reason, "encoding")
    if column.kind == "text":
        reason = "is not a number. Choose another column, or the task Classification."
        return column.build_cell_error(cell, reason, "columns", "task")
    return column.build_cell_error(cell, f"is not a number. {CORRECTION_ADVICE}", "missing")


def _infer_decimal_mark(
    column: CellColumn, first_cells: dict[NumberFormat, str]
) -> tuple[str, tuple[str, ...]]:
    """Return the mark for cells such as 1,234, and a note if it makes them thousands."""
    context = column.context
    required = list_decimal_marks(first_cells, context.separator is None)
    mark: str = context.options.decimal or [*required, ""][0]
    if other_mark := next((other for other in required if other != mark), None):
        cell = first_cells[required[other_mark]]
        if context.options.decimal:
            reason = f"is not a number with a decimal {_MARK_NAMES[mark]}. Choose the other mark."
            raise column.build_cell_error(cell, reason, "decimal")
        reason = (
            f"needs a decimal {_MARK_NAMES[other_mark]}, but "
            f"{column.describe_cell(first_cells[required[mark]])} needs a decimal "
            f"{_MARK_NAMES[mark]}. Write them alike."
        )
        raise column.build_cell_error(cell, reason)
    if not mark and len(marks := context.decimal_marks) == 1 and context.separator not in marks:
        (mark,) = marks
    ambiguous = {f.punctuation: cell for f, cell in reversed(first_cells.items()) if f.is_ambiguous}
    is_doubtful = "," in ambiguous or (
        ambiguous and _can_points_group_thousands(column, first_cells)
    )
    if is_doubtful and not mark:
        punctuation = min(ambiguous)  # a comma, if there is one
        reason = f"could have a decimal {_MARK_NAMES[punctuation]} or be in the thousands. "
        advice = "Choose the decimal mark, or save it with no thousands mark."
        raise column.build_cell_error(ambiguous[punctuation], reason + advice, "decimal")
    mark = mark or "."
    thousands_cell = None if context.options.decimal else ambiguous.get("," if mark == "." else ".")
    notes = (
        [f"{column.describe_cell(thousands_cell)} is read as thousands."] if thousands_cell else []
    )
    return mark, tuple(notes)


def _can_points_group_thousands(column: CellColumn, formats: Collection[NumberFormat]) -> bool:
    """Return whether 1.250 may mean 1250, given semicolons, decimal commas or integers."""
    if column.context.separator == ";" or "," in column.context.decimal_marks:
        return True
    has_integers = not all(number_format.punctuation for number_format in formats)
    has_decimal_points = any(number_format.decimal_marks == "." for number_format in formats)
    return has_integers and not has_decimal_points and column.context.separator != ","


def _validate_units(
    column: CellColumn, cell_formats: list[NumberFormat | None], values: Array
) -> tuple[str, ...]:
    """Raise `TableError` for mixed currencies or percentages; return a note on percentages."""
    first_indices: dict[str, int] = {}
    for index, (number_format, value) in enumerate(zip(cell_formats, values, strict=True)):
        if number_format and abs(value) > 0:  # 0 needs no unit
            first_indices.setdefault(number_format.unit, index)
    if "%" not in first_indices:
        first_indices.pop("", None)  # a currency symbol often appears in only one cell
    if len(first_indices) > 1:
        first, second, *_ = first_indices.values()
        reason = f"is not in the same unit as {column.describe_cell(first)}. Write them alike."
        raise column.build_cell_error(second, reason)
    note = f"{quote_cell(column.name)} is read as fractions: 50% is 0.5."
    return (note,) if "%" in first_indices else ()


def _parse_dates(column: CellColumn) -> ParsedColumn:
    orders = [True, False] if (order := column.context.options.day_first) is None else [order]
    if not any(re.search(r"(?m)^\d\d?[-/]\d", block) for block in column.iterate_blocks()):
        del orders[1:]  # no cell depends on the day/month order
    parsers = [partial(dates.parse_decimal_year, day_first=order) for order in orders]
    candidates = map_with_progress(partial(_parse_cells, column), parsers)
    values, *others = sorted(candidates, key=lambda years: int(np.isinf(years).sum()))
    reason = f"is not a date, or not in the order of the others. {CORRECTION_ADVICE}"
    _validate_finite(column, values, reason)
    for other in others:
        if not np.isinf(other).any() and (differs := np.abs(values - other) > 0).any():
            reason = "could have the day or the month first. "
            advice = "Choose the order, or write dates as 2024-01-31."
            raise column.build_cell_error(int(differs.argmax()), reason + advice, "day_first")
    if cell := dates.find_ambiguous_date(column.sample_cells):
        reason = "could end in a day or in a year. Write dates as 2024-01-31, or months as 2024-01."
        raise column.build_cell_error(cell, reason)
    index = int(np.isfinite(values).argmax())
    note = f"Dates are read as years: {column.describe_cell(index)} is {values[index]:.3f}."
    return ParsedColumn(values, (note,))


def _parse_cells(column: CellColumn, parse_cell: Callable[[str], float | None]) -> Array:
    """Return `parse_cell` of each cell: NaN if it is missing, and infinity if it is invalid."""

    def convert_cell(cell: str) -> float:
        if column.context.missing_codes.is_missing_number(cell):
            return np.nan
        return np.inf if (number := parse_cell(cell)) is None else number

    return column.map_cells(convert_cell)


def _validate_finite(column: CellColumn, values: Array, reason: str) -> None:
    if (is_invalid := np.isinf(values)).any():
        raise column.build_cell_error(int(is_invalid.argmax()), reason, "missing")
