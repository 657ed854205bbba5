"""Import text and spreadsheet tables as `Points`, raising `Refusal` if that is not possible.

        text or workbook -> cell grid -> layout (header and data) -> columns -> selection -> points

The libraries for encodings, dialects and workbooks are imported only when a file needs them.
"""

from .column import TableColumn
from .column_selection import ColumnSelection, infer_selection, list_task_hints
from .conversion import MissingInputs, convert_table, read_points
from .grid import CellGrid, ReadOptions
from .matching import MatchedTable, attach_test_table, match_table
from .messages import TableError, get_options
from .saved_table import build_saved_table
from .table import FILE_PATTERNS, ImportedTable, build_table, read_grid, read_table

__all__ = [
    "FILE_PATTERNS",
    "CellGrid",
    "ColumnSelection",
    "ImportedTable",
    "MatchedTable",
    "MissingInputs",
    "ReadOptions",
    "TableColumn",
    "TableError",
    "attach_test_table",
    "build_saved_table",
    "build_table",
    "convert_table",
    "get_options",
    "infer_selection",
    "list_task_hints",
    "match_table",
    "read_grid",
    "read_points",
    "read_table",
]
