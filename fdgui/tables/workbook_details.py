"""What calamine does not report: uncalculated formulas, the epoch, and ods merges and errors.

The same pass rejects an xlsx or ods file that would hang calamine or exhaust memory.
"""

import re
import struct
import zipfile
from collections import defaultdict
from datetime import date
from io import BytesIO
from itertools import product
from typing import IO
from xml.etree import ElementTree

from engine.core.errors import Refusal
from engine.core.progress import checkpoint

from . import limits
from .grid import DEFAULT_EPOCH, UNSAVED_FORMULA
from .number_formats import is_error

type CellIndex = tuple[int, int]  # row and column, from 0

_EPOCH_1904 = date(1904, 1, 1)
_FILLED_CELL = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>/]*>\s*<[vfi]')
_VALUELESS_FORMULA = re.compile(  # with t="str", the cached value is ""
    rb'<c r="([A-Z]+)(\d+)"(?![^>]*t="str")[^>/]*>\s*(?:<f[^>]*/>|<f[^>]*>[^<]*</f>)\s*'
    rb"(?:<v\s*/>|<v></v>)?\s*</c>"
)
_ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_ODS_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"
# BIFF8: the start of the workbook stream, record types, and parts of a formula record.
_XLS_START = b"\x09\x08\x10\x00\x00\x06\x05\x00"
_XLS_FORMULA, _XLS_DATE_MODE, _XLS_BOF, _XLS_EOF = 0x06, 0x22, 0x809, 0x0A
_XLS_EMPTY_RESULT, _XLS_EMPTY_STRING_TOKEN = b"\x03\0\0\0\0\0\xff\xff", b"\x17\0\0"


class WorkbookDetails:
    """The details of the workbook `data`. Sheets are given by their index."""

    def __init__(self, data: bytes) -> None:
        self.epoch = DEFAULT_EPOCH
        self.failed_cells: dict[int, dict[CellIndex, str]] = defaultdict(dict)  # the text of each
        self.ods_merges: dict[int, list[tuple[CellIndex, CellIndex]]] = defaultdict(list)
        self.is_ods = False
        if not data.startswith(b"PK"):
            self._read_xls(data)
            return
        with zipfile.ZipFile(BytesIO(data)) as archive:
            unpacked_bytes = sum(member.file_size for member in archive.infolist())
            limits.check_limit(unpacked_bytes, limits.MAX_UNPACKED_BYTES, "bytes when unpacked")
            if "content.xml" in archive.namelist():
                self._read_ods(archive.open("content.xml"))
            elif "xl/workbook.xml" in archive.namelist():
                self._read_xlsx(archive)

    def _read_xlsx(self, archive: zipfile.ZipFile) -> None:
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        if any(e.get("date1904") in ("1", "true") for e in book.iterfind("{*}workbookPr")):
            self.epoch = _EPOCH_1904
        relationships = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        targets = {element.get("Id"): element.get("Target", "") for element in relationships}
        for sheet_index, sheet in enumerate(book.iterfind("{*}sheets/{*}sheet")):
            target = next((targets[v] for key, v in sheet.items() if key.endswith("}id")), "")
            member = "xl/" + target.removeprefix("/").removeprefix("xl/")
            if member in archive.namelist():
                self._read_xlsx_sheet(archive.open(member), sheet_index)

    def _read_xlsx_sheet(self, file: IO[bytes], sheet_index: int) -> None:
        """Limit the extent too: a sheet loads as a dense array, so one cell can exhaust memory."""
        width, height, remainder = 0, 0, b""
        while chunk := file.read(1 << 18):
            checkpoint()
            xml, end_tag, remainder = (remainder + chunk).rpartition(b"</c>")
            remainder = remainder[-limits.MAX_LINE_LENGTH :]
            if cells := _FILLED_CELL.findall(xml):
                columns, rows = zip(*cells, strict=True)
                width = max(width, *map(_parse_column_letters, set(columns)))
                height = max(height, *map(int, set(rows)))
            limits.check_limit(height, limits.MAX_LINES, "lines")
            if width * height > limits.MAX_CELLS:
                raise Refusal(
                    f"A sheet reaches row {height:,} and column {width:,}, and the limit is "
                    f"{limits.MAX_CELLS:,} cells. Delete any stray cells far from the table."
                )
            for letters, row in _VALUELESS_FORMULA.findall(xml + end_tag) if b"<f" in xml else ():
                index = int(row) - 1, _parse_column_letters(letters) - 1
                self.failed_cells[sheet_index][index] = UNSAVED_FORMULA

    def _read_ods(self, file: IO[bytes]) -> None:
        """Parsing validates the XML too: calamine hangs on a missing end tag."""
        self.is_ods, sheet_index, row = True, 0, 0
        for _, element in ElementTree.iterparse(file):
            match element.tag.removeprefix(_ODS_TABLE):
                case "null-date" if epoch := element.get(f"{_ODS_TABLE}date-value"):
                    self.epoch = date.fromisoformat(epoch[:10])
                case "table":
                    sheet_index, row = sheet_index + 1, 0
                case "table-row":
                    checkpoint()
                    rows = range(row, row := row + _get_ods_count(element, "rows-repeated"))
                    self._read_ods_row(element, sheet_index, rows)
                    element.clear()

    def _read_ods_row(self, element: ElementTree.Element, sheet_index: int, rows: range) -> None:
        column, failed_cells = 0, self.failed_cells[sheet_index]
        for cell in element:
            columns = range(column, column := column + _get_ods_count(cell, "columns-repeated"))
            if (row_span := _get_ods_count(cell, "rows-spanned")) > 1:
                self.ods_merges[sheet_index] += [
                    ((rows.start, index), (rows.start + row_span - 1, index))
                    for index in columns[: limits.MAX_COLUMNS]
                ]
            if f"{_ODS_TABLE}formula" not in cell.attrib and "error" not in cell.attrib.values():
                continue
            # The value of a failed formula is "" or 0, and only its displayed text has the error.
            lines = cell.findall("{*}p")
            text = "".join(part for line in lines for part in line.itertext())
            if is_error(text) or text == "#N/A" or not (lines or _ODS_VALUE_TYPE in cell.attrib):
                cell_count = len(failed_cells) + len(rows) * len(columns)
                limits.check_limit(cell_count, limits.MAX_LINES, "failed formulas")
                failed_cells |= dict.fromkeys(product(rows, columns), text or UNSAVED_FORMULA)

    def _read_xls(self, data: bytes) -> None:
        """An uncalculated formula is stored like one whose result is "".

        It is recognized only while no formula has a result or contains "".
        """
        offset, depth, sheet_index = data.find(_XLS_START), 0, -1  # the globals precede sheet 0
        while 0 <= offset <= len(data) - 4:
            record_type, length = struct.unpack_from("<HH", data, offset)
            record = data[offset + 4 : (offset := offset + 4 + length)]
            depth += (record_type == _XLS_BOF) - (record_type == _XLS_EOF)
            if record_type == _XLS_EOF and not depth:
                sheet_index += 1
            elif record_type == _XLS_DATE_MODE and sheet_index < 0 and record == b"\x01\0":
                self.epoch = _EPOCH_1904
            elif record_type == _XLS_FORMULA:
                if record[6:14] != _XLS_EMPTY_RESULT or _XLS_EMPTY_STRING_TOKEN in record[22:]:
                    self.failed_cells.pop(sheet_index, None)
                    return
                self.failed_cells[sheet_index][struct.unpack_from("<HH", record)] = UNSAVED_FORMULA


def _parse_column_letters(letters: bytes) -> int:
    """Return the 1-based number of the column `letters`: 27 for AA."""
    return sum((letter - ord("@")) * 26**power for power, letter in enumerate(reversed(letters)))


def _get_ods_count(element: ElementTree.Element, name: str) -> int:
    count = int(element.get(f"{_ODS_TABLE}number-{name}", 1))
    limits.check_limit(count, limits.MAX_LINES, "lines")  # calamine expands repeats
    return count
