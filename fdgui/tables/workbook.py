"""Read a sheet of an xlsx, xls or ods workbook into a grid of cells."""

import re
import struct
import subprocess
import sys
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from datetime import timedelta
from io import BytesIO
from itertools import chain, repeat
from typing import TYPE_CHECKING
from xml.etree.ElementTree import ParseError

from engine.core.errors import Refusal
from engine.core.progress import checkpoint

from . import limits
from .grid import CellGrid, GridRow, ReadOptions
from .labels import is_value
from .messages import TableError, TableNote, quote_cell, quote_cells
from .number_formats import format_float, is_number
from .workbook_details import WorkbookDetails

if TYPE_CHECKING:
    from python_calamine import CalamineWorkbook

_ZIP_SIGNATURE, _OLE_SIGNATURE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
# The exceptions that the libraries raise for a corrupt file.
_CORRUPT_FILE_ERRORS = (
    zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError, LookupError,
    ParseError, struct.error,
)  # fmt: skip
# An xls sheet has at most 256 columns. A corrupt cell address beyond them makes calamine allocate
# gigabytes, and a failed allocation aborts the process.
_PROBE_SCRIPT = """
import io, os, sys, python_calamine
os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
book = python_calamine.load_workbook(io.BytesIO(data))
sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names)
sys.exit(2 if any(sheet.width > 256 for sheet in sheets) else 0)
"""


def is_workbook(data: bytes) -> bool:
    """Check the signature of `data`: exports often give text an .xls extension, and the reverse."""
    return data.startswith((_ZIP_SIGNATURE, _OLE_SIGNATURE))


def read_workbook_grid(data: bytes, name: str, options: ReadOptions) -> CellGrid:
    """Read `options.sheet` or, by default, the first visible sheet that contains numbers."""
    from python_calamine import CalamineError, PasswordError, load_workbook

    try:
        if data.startswith(_OLE_SIGNATURE):
            _probe_xls_in_subprocess(data)
        details = WorkbookDetails(data)
        with load_workbook(BytesIO(data)) as book:
            sheets, first_grid = tuple(book.sheet_names), None
            for sheet in _list_candidate_sheets(book, options.sheet):
                rows = _iterate_rows(book, sheets.index(sheet), details)
                grid = CellGrid(name, rows, epoch=details.epoch, sheets=sheets, sheet=sheet)
                if len(sheets) > 1 and options.sheet is None:
                    note = f"Read from the sheet {quote_cell(sheet)}, of {len(sheets)}."
                    grid.notes.append(TableNote(note, "sheet"))
                if any(is_number(cell) for row in grid.head for cell in row.cells):
                    return grid
                first_grid = first_grid or grid
            return first_grid or CellGrid(name, iter(()), sheets=sheets)
    except PasswordError:
        raise Refusal("The workbook has a password. Save a copy without one.") from None
    except Refusal:
        raise
    except BaseException as error:
        is_panic = type(error).__name__ == "PanicException"  # from Rust; not importable
        if not (is_panic or isinstance(error, (CalamineError, *_CORRUPT_FILE_ERRORS))):
            raise
        raise Refusal(
            "This is not an xlsx, xls or ods workbook, or it is damaged or too large. "
            "If it is an archive, unpack it; otherwise open it and save it again."
        ) from None


def _probe_xls_in_subprocess(data: bytes) -> None:
    """Raise `RuntimeError` if loading xls `data` aborts a subprocess or gives an invalid size."""
    if getattr(sys, "frozen", False):  # `sys.executable` is not Python: see `freeze_support`
        from multiprocessing import get_context

        # A function of this package as `target` would make the child import numpy.
        process = get_context("spawn").Process(target=exec, args=(_PROBE_SCRIPT, {"data": data}))
        process.start()
        process.join()
        exit_code = process.exitcode
    else:  # "spawn" would rerun a user's script that has no `__main__` guard
        script = f"import sys; data = sys.stdin.buffer.read(){_PROBE_SCRIPT}"
        command = sys.executable, "-Pc", script
        exit_code = subprocess.run(command, input=data, capture_output=True).returncode
    if exit_code not in (0, 1):  # 1 is an exception, which the real load will report
        raise RuntimeError(f"The xls probe exited with code {exit_code}.")


def _list_candidate_sheets(book: CalamineWorkbook, specified_sheet: str | None) -> list[str]:
    from python_calamine import SheetVisibleEnum

    if specified_sheet is None:
        return [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    if specified_sheet not in book.sheet_names:
        names = quote_cells(book.sheet_names, 30)
        message = f"There is no sheet {quote_cell(specified_sheet)}. The sheets are {names}."
        raise TableError(message, "sheet")
    return [specified_sheet]


def _iterate_rows(
    book: CalamineWorkbook, sheet_index: int, details: WorkbookDetails
) -> Iterator[GridRow]:
    """Yield nonempty rows, marking failed formulas and filling merged ranges downwards."""
    sheet = book.get_sheet_by_index(sheet_index, load_merged_cells=not details.is_ods)
    merged_ranges = details.ods_merges[sheet_index] if details.is_ods else sheet.merged_cell_ranges
    failed_cells = details.failed_cells[sheet_index]
    if sheet.start is None or sheet.end is None:
        return
    (_, left), (bottom, right) = sheet.start, sheet.end
    formula_columns: dict[int, list[int]] = {}  # by row
    for row, column in failed_cells:
        formula_columns.setdefault(row, []).append(column)
        left, right, bottom = min(left, column), max(right, column), max(bottom, row)
    limits.check_limit(right + 1 - left, limits.MAX_COLUMNS, "columns")
    limits.check_limit(bottom, limits.MAX_LINES, "lines")
    merges: dict[int, list[tuple[int, int]]] = {}  # by first row: the column and the last row
    for (top, column), (last_row, _) in merged_ranges or ():
        if last_row > top and left <= column <= right:
            merges.setdefault(top, []).append((column - left, last_row))
    active_merges: dict[int, tuple[int, str]] = {}  # by column: the last row and the text
    left_padding, right_padding = [""] * (sheet.start[1] - left), [""] * (right - sheet.end[1])
    empty_rows = repeat([""] * sheet.width, bottom - sheet.end[0])
    rows: Iterator[Sequence[object]] = chain(sheet.iter_rows(preserve_errors=True), empty_rows)
    for index, values in enumerate(rows):
        if index % 256 == 0:
            checkpoint(index / (bottom + 1))
        cells = [*left_padding, *map(_format_cell, values), *right_padding]
        for column in formula_columns.get(index, ()):
            cells[column - left] = failed_cells[index, column]
        active_merges = {c: merge for c, merge in active_merges.items() if merge[0] >= index}
        if active_merges and any(map(is_value, cells)):  # a name may be merged over a row of units
            for column, (_, text) in active_merges.items():
                cells[column] = text
        for column, last_row in merges.get(index, ()):
            active_merges[column] = last_row, cells[column]
        if any(cells):
            yield GridRow(index + 1, cells)


def _format_cell(value: object) -> str:
    if isinstance(value, float):
        return format_float(value)
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, timedelta):
        minutes, seconds = divmod(value.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    return re.sub(r"[\r\n]+", " ", str(value)).strip()
