"""Parsing of table text, for the tests of the table importer."""

from fdgui.tables import ReadOptions, build_table, convert_table, read_grid


def parse_table(text, options=None):
    options = options or ReadOptions()
    return build_table(read_grid(text, options), options)


def to_points(table, task, x=(), y=None):
    return convert_table(table, task, x, y).points


def list_import_notes(table, task):
    return [*table.notes, *convert_table(table, task).notes]


def parse_points(text, task="regression", x=(), y=None, **options):
    return to_points(parse_table(text, ReadOptions(**options)), task, x, y)


def build_sales_csv(row_count=40):
    """Return an ordinary ten-column spreadsheet, with an empty "Age" in every fifth row."""
    lines = ["Order No,Customer,SKU,Region,Member,Age,Price (€),Visits,Country,Notes"]
    for i in range(row_count):
        age, region = "" if i % 5 == 0 else 20 + i * 7 % 41, ("north", "east", "west")[i % 3]
        lines.append(
            f"{1001 + i},Name {chr(65 + i % 26)}{i},{700 + i * 13}-X{i % 4},{region},"
            f"{str(i % 2 == 0).upper()},{age},{10.5 + i * 11 % 29},{i * 3 % 8},PL,"
            + "call back"
            * (i % 9 == 0)
        )
    return "\n".join(lines)
