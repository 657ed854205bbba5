"""Size limits for imported tables."""

from engine.core.errors import Refusal
from engine.core.sample import MAX_POINTS

MAX_ROWS = MAX_POINTS
MAX_LINES = 2**20  # a spreadsheet's row limit, since empty rows may be saved too
MAX_COLUMNS = 1_000
MAX_CELLS = 25_000_000
MAX_LINE_LENGTH = 100_000
MAX_BYTES = 250_000_000
MAX_UNPACKED_BYTES = 500_000_000


def check_limit(count: int, limit: int, unit_name: str) -> None:
    if count > limit:
        raise Refusal(
            f"The table has more than {limit:,} {unit_name}, which is the limit. "
            "Save the part that you need as a file of its own."
        )
