"""The `fdgui` command group, which imports its subcommands lazily."""

import errno
import io
import sys
from contextlib import suppress
from functools import cache
from typing import Any, NoReturn

import click

from engine.core.errors import Refusal

from .fast_imports import speed_up_imports


@cache
def _load_open_command() -> click.Command:
    with speed_up_imports():
        from .open_window import open_window
    return open_window


@cache
def _load_commands() -> dict[str, click.Command]:
    with speed_up_imports():
        from .commands import COMMANDS
    return {str(command.name): command for command in COMMANDS}


def _exit_after_stream_error(error: OSError) -> NoReturn:
    # A closed pipe is EINVAL on Windows. Elsewhere it is EPIPE, for which click exits silently.
    if not (sys.platform == "win32" and error.errno == errno.EINVAL):
        with suppress(OSError):
            click.echo(f"Error: The output could not be written: {error.strerror}.", err=True)
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:  # discard the buffer, or the interpreter's flush at exit would fail too
            with suppress(OSError):
                stream.close()
    sys.exit(1)


class _LazyCommandGroup(click.Group):
    """Defaults to the `open` command, and prints errors without a traceback or usage text."""

    def main(self, *args: Any, **kwargs: Any) -> Any:
        # On Windows, click would expand the file name data[1].csv as a glob, to data1.csv.
        kwargs["windows_expand_args"] = False
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):  # the Windows pipe encoding may lack σ and ∞
                stream.reconfigure(encoding="utf-8", errors=stream.errors)
        try:
            return super().main(*args, **kwargs)
        except OSError as error:
            if error.filename or not error.strerror:  # not a write to a standard stream
                raise
            _exit_after_stream_error(error)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_load_commands())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load_open_command() if cmd_name == "open" else _load_commands().get(cmd_name)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        has_command = bool(args) and (
            args[0] in ("open", "--help", "-h", "--version")
            or (not args[0].startswith("-") and args[0] in _load_commands())
        )
        return super().parse_args(ctx, args if has_command else ["open", *args])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Refusal as refusal:
            raise click.ClickException(str(refusal)) from None
        except click.UsageError as error:
            raise click.UsageError(error.format_message()) from None  # without the usage lines


@click.group(cls=_LazyCommandGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="fdgui", message="%(package)s %(version)s")
def main() -> None:
    """Explore how machines learn from finite data. With no command, open the window."""
