"""Read the students' IDs, which name their directories, from a course site's or any other table."""

import ntpath
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, Self

from engine.core.errors import Refusal
from fdgui.tables import ReadOptions, read_grid
from fdgui.tables.grid import GridRow
from fdgui.tables.labels import normalize_name

MAX_STUDENTS = 5000
_MAX_TITLE_ROWS = 10
# In order of preference. A table's first match is the ID that its site puts in file names.
_ID_HEADER_PATTERNS = (
    re.compile(
        r"(.*[ _-]|student|user|net|orgdefined|[su])?id( ?number)?|identifier"
        r"|student[ _]?(number|no\.?)|user ?name|login"
    ),
    re.compile(r"e-?mail( address)?"),
)
_NAME_HEADER_PATTERN = re.compile(r"((first|last|full|student)[ _]?|sur)?names?|students?")
_POINTS_ROW_LABEL = "Points Possible"  # ends the rows below the header of a Canvas gradebook
# Brightspace writes "#" before an ID, and pandas may write ".0" after a numeric one.
_ID_AFFIX_PATTERN = re.compile(r"^#|^(\d+)\.0$")
# A name that is one directory on every system: no separator or leading dot.
_ID_PATTERN = re.compile(r"\w([\w.@+' -]{0,98}\w)?")


class Roster(NamedTuple):
    column_names: Sequence[str]
    rows: Sequence[GridRow]

    @classmethod
    def load(cls, path: Path, id_column_name: str | None = None) -> Self:
        """Read the cells as text: a table's import would take "#0012" for a comment."""
        grid = read_grid(path, ReadOptions())
        rows = list(islice(chain(grid.head, grid.rows), MAX_STUDENTS + 2 * _MAX_TITLE_ROWS))
        if not rows:
            raise Refusal(f"“{path.name}” is empty.")
        header_index = _find_header_index(rows, id_column_name)
        header = rows[header_index] if header_index >= 0 else GridRow(0, [])
        rows = rows[header_index + 1 :]
        labels = [row.get_cell(0) for row in rows[:_MAX_TITLE_ROWS]]
        if _POINTS_ROW_LABEL in labels:
            rows = rows[labels.index(_POINTS_ROW_LABEL) + 1 :]
        columns = sorted({index for row in (header, *rows) for index in row.nonempty_columns})
        return cls(
            [header.get_cell(index) or f"Column {index + 1}" for index in columns],
            [GridRow(row.number, list(map(row.get_cell, columns))) for row in rows],
        )

    def find_column_index(self, name_or_number: str) -> int:
        """Return the index of a column from its name, or from its number from 1."""
        numbers = [str(index + 1) for index in range(len(self.column_names))]
        for keys in (list(map(normalize_name, self.column_names)), numbers):
            if normalize_name(name_or_number) in keys:
                return keys.index(normalize_name(name_or_number))
        names = ", ".join(f"“{name}”" for name in self.column_names[:30])
        raise Refusal(f"The roster has no column “{name_or_number}”. Its columns are {names}.")

    def detect_id_column_index(self) -> int:
        """Return the first ID-like column whose IDs are valid, or else the likeliest column."""
        indices = [
            index
            for pattern in _ID_HEADER_PATTERNS
            for index, name in enumerate(self.column_names)
            if pattern.fullmatch(normalize_name(name))
        ] or [0]
        for index in indices:
            with suppress(Refusal):
                self.list_student_ids(index)
                return index
        return indices[0]

    def list_student_ids(self, column_index: int) -> list[str]:
        student_ids = [_ID_AFFIX_PATTERN.sub(r"\1", row.cells[column_index]) for row in self.rows]
        _check_student_ids(student_ids, [row.number for row in self.rows])
        return student_ids


def read_roster(path: Path, column_name: str | None = None) -> list[str]:
    """Return the IDs in the column `column_name`, else the one named like an ID, else the first."""
    roster = Roster.load(path, column_name)
    return roster.list_student_ids(
        roster.find_column_index(column_name) if column_name else roster.detect_id_column_index()
    )


def _find_header_index(rows: Sequence[GridRow], id_column_name: str | None) -> int:
    """Return the index in `rows` of the header, or -1 if the first row is a student's."""
    patterns = [*_ID_HEADER_PATTERNS, _NAME_HEADER_PATTERN]
    if id_column_name and not id_column_name.isdigit():
        patterns.insert(0, re.compile(re.escape(normalize_name(id_column_name))))
    head = rows[:_MAX_TITLE_ROWS]
    for pattern in patterns:
        for index, row in enumerate(head):
            # "Sid" may be a student's name, so only a row above the first number can be a header.
            if _has_id_value(row):
                break
            if any(pattern.fullmatch(normalize_name(cell)) for cell in row.cells):
                return index
    # In a list of names, an extra student is less harmful than a lost one.
    is_list_of_names = len(head[0].nonempty_columns) == 1 and not any(map(_has_id_value, head))
    return -1 if _has_id_value(head[0]) or is_list_of_names else 0


def _has_id_value(row: GridRow) -> bool:
    """Return whether the first cell of `row` is like "s123" or an email address, unlike a title."""
    return bool(re.fullmatch(r"\S*[\d@]\S*", row.cells[row.nonempty_columns[0]]))


def _check_student_ids(student_ids: Sequence[str], row_numbers: Sequence[int]) -> None:
    if not 1 <= len(student_ids) <= MAX_STUDENTS:
        count_text = "more" if student_ids else "none"
        raise Refusal(f"A roster has 1 to {MAX_STUDENTS:,} students, and this has {count_text}.")
    first_rows: dict[str, int] = {}
    for student_id, row_number in zip(student_ids, row_numbers, strict=True):
        if not student_id:
            raise Refusal(f"Row {row_number} has no ID. Add one, or choose another column.")
        if not _ID_PATTERN.fullmatch(student_id):
            raise Refusal(
                f"Row {row_number}: “{student_id[:40]}” cannot name a directory. An ID has letters "
                "and digits, and may have . @ + ' _ - or spaces between them."
            )
        if ntpath.isreserved(student_id):  # on every system, since students may use Windows
            raise Refusal(
                f"Row {row_number}: “{student_id}” cannot name a directory. Windows reserves that "
                "name for a device."
            )
        if (first_row := first_rows.setdefault(fold_name(student_id), row_number)) != row_number:
            raise Refusal(f"Rows {first_row} and {row_number} have the same ID, “{student_id}”.")


def fold_name(name: str) -> str:
    """Return a key that is equal for names that some file system does not tell apart."""
    return unicodedata.normalize("NFC", name).casefold()
