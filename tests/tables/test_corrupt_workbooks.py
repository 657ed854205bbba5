"""Corrupt workbooks raise `Refusal` instead of crashing the process."""

import struct
import subprocess
import sys
import zipfile
from io import BytesIO

import pytest
from support.file_fuzzer import SEED_ROWS, build_seed_workbook
from support.tables import to_points

from engine.core.errors import Refusal
from fdgui.tables import read_table

# The first bytes of BIFF8 records: the type and, if it is fixed, the length.
BOUNDSHEET_RECORD = b"\x85\x00"
DIMENSIONS_RECORD = b"\x00\x02\x0e\x00"
TEXT_CELL_RECORD = b"\xfd\x00\x0a\x00"


@pytest.mark.parametrize(
    ("kind", "old", "new", "expected_message"),
    [
        ("xlsx", b'r="B3"', b'r="B4000000000"', "1,048,576 lines"),
        ("xlsx", b'r="B3"', b'r="XFD1000000"', "row 1,000,000 and column 16,384"),
        ("xlsx", b'r="B3"', b'r="B' + b"9" * 5000 + b'"', "damaged"),
        ("ods", b"</table:table>", b"", "damaged"),
        ("ods", b'rows-repeated="2"', b'rows-repeated="4000000000"', "1,048,576 lines"),
    ],
    ids=["large row index", "distant cell", "long number", "missing end tag", "repeated rows"],
)
def test_corrupt_xlsx_or_ods_is_rejected(kind, old, new, expected_message, tmp_path):
    path = tmp_path / f"book.{kind}"
    with (
        zipfile.ZipFile(BytesIO(build_seed_workbook(kind))) as input_zip,
        zipfile.ZipFile(path, "w") as output_zip,
    ):
        for name in input_zip.namelist():
            output_zip.writestr(name, input_zip.read(name).replace(old, new))
    with pytest.raises(Refusal, match=expected_message):
        read_table(path)


def write_patched_xls(directory, record_header, offset, patch):
    """Write the seed xls file with `patch` at `offset` from its last `record_header`."""
    data = bytearray(build_seed_workbook("xls"))
    start = data.rindex(record_header) + offset
    data[start : start + len(patch)] = patch
    (path := directory / "book.xls").write_bytes(data)
    return path


def test_xls_with_sheet_offset_past_end_of_file_is_rejected(tmp_path):
    with pytest.raises(Refusal, match="damaged"):
        read_table(write_patched_xls(tmp_path, BOUNDSHEET_RECORD, 4, b"\xff\xff"))


def test_xls_with_oversized_declared_dimensions_is_read_correctly(tmp_path):
    last_row_and_columns = struct.pack("<IHH", 2**31 - 1, 0, 2**15 - 1)
    table = read_table(write_patched_xls(tmp_path, DIMENSIONS_RECORD, 8, last_row_and_columns))
    header, *rows = SEED_ROWS
    assert table.names == tuple(header)
    assert to_points(table, "regression", ["x"], "y").rows.array.tolist() == [
        row[:2] for row in rows
    ]
    assert list(table.find_column("kind").iterate_cells()) == [row[3] for row in rows]


def test_xls_cell_beyond_column_256_is_rejected(tmp_path):
    with pytest.raises(Refusal, match="damaged"):
        read_table(write_patched_xls(tmp_path, TEXT_CELL_RECORD, 4, struct.pack("<HH", 5, 300)))


@pytest.mark.skipif(sys.platform != "linux", reason="needs an enforced RLIMIT_AS")
def test_xls_that_exhausts_memory_is_rejected_without_abort(tmp_path):
    """Calamine allocates 3 GB for this cell address, and aborts its process if that fails."""
    path = write_patched_xls(tmp_path, TEXT_CELL_RECORD, 4, struct.pack("<HH", 65_535, 1_500))
    script = """
import resource, sys
from fdgui.tables import read_table
resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
read_table(sys.argv[1])
"""
    process = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True)
    assert process.returncode == 1  # an uncaught `Refusal`, not SIGABRT
    assert "it is damaged or too large" in process.stderr
