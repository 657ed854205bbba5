"""Command-line options for reading a table, equivalent to those of the import dialog."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import click

from engine.core.errors import Refusal

CommandFunction = Callable[..., None]


class _TableOption(NamedTuple):
    flag: str
    accepted_values: str | dict[str, Any]  # a metavar, or a mapping from choice to value
    help: str

    @property
    def metavar(self) -> str:
        return (
            self.accepted_values
            if isinstance(self.accepted_values, str)
            else "|".join(self.accepted_values)
        )


_SEPARATORS = {
    "comma": ",", "semicolon": ";", "tab": "\t", "bar": "|", "space": " ", "wide": "  ", "none": ""
}  # fmt: skip
_TABLE_OPTIONS = {
    "sheet": _TableOption("sheet", "NAME", "The workbook's sheet."),
    "header": _TableOption("header", "ROW", "The row of names, or 0 for none."),
    "separator": _TableOption("separator", _SEPARATORS, "What parts the columns."),
    "decimal": _TableOption("decimal", {"point": ".", "comma": ","}, "The decimal mark."),
    "day_first": _TableOption(
        "dates", {"day-first": True, "month-first": False}, "How to read 01/02."
    ),
    "encoding": _TableOption("encoding", "NAME", "Such as utf-8 or cp1251."),
    "row_names": _TableOption(
        "row-names", {"yes": True, "no": False}, "Whether rows start with a name."
    ),
    "skip_totals": _TableOption(
        "totals", {"skip": True, "keep": False}, "Rows that may be totals."
    ),
    "missing": _TableOption(
        "missing", "CODE", "A code for a missing value; repeatable. none keeps NA and the like."
    ),
}
_SELECTION_FLAGS = {"columns": "--x and --y", "task": "--set task=classification"}


def add_table_options(prefix: str = "") -> Callable[[CommandFunction], CommandFunction]:
    """Return a decorator that adds the table options; with a `prefix`, they are hidden in help."""

    def add_options(command: CommandFunction) -> CommandFunction:
        for field, option in reversed(_TABLE_OPTIONS.items()):
            value_type: Any = click.IntRange(0) if field == "header" else str
            if isinstance(option.accepted_values, dict):
                value_type = click.Choice(list(option.accepted_values), case_sensitive=False)
            command = click.option(
                f"--{prefix}{option.flag}",
                prefix.replace("-", "_") + field,
                type=value_type,
                metavar=option.metavar,
                help=option.help,
                multiple=field == "missing",
                hidden=bool(prefix),
            )(command)
        return command

    return add_options


def pop_table_options(arguments: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Remove the table options from `arguments`; return those set, as `ReadOptions` fields."""
    table_options = {}
    for field, option in _TABLE_OPTIONS.items():
        if (value := arguments.pop(prefix.replace("-", "_") + field)) not in (None, ()):
            table_options[field] = (
                option.accepted_values[value] if isinstance(option.accepted_values, dict) else value
            )
    return table_options


def append_flag_hints(message: str | Refusal, prefix: str = "") -> str:
    """Return the note or error `message`, followed by the flags of the options that it names."""
    from fdgui.tables import get_options

    flags = []
    for name in get_options(message):
        if option := _TABLE_OPTIONS.get(name):
            flags.append(f"--{prefix}{option.flag} {option.metavar}")
        elif not prefix:
            flags.append(_SELECTION_FLAGS[name])
    return f"{message} (Use {', or '.join(flags)}.)" if flags else str(message)


@contextmanager
def add_flag_hints_to_errors(prefix: str = "") -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise Refusal(append_flag_hints(refusal, prefix)) from None
